package outbound

import (
	"cmp"
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/choose"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/message"
)

// addContributions gives a message what each source says.
func (b builder) addContributions(ctx context.Context, tx pgx.Tx, m *message.Message, objectID string) error {
	states, err := choose.LoadObjects(ctx, tx, b.config.SystemID, m.Type, objectID)
	if err != nil {
		return err
	}
	m.Contributions = states[0].Share()
	for _, c := range m.Contributions {
		// It may hang on our id of an object that was merged into this one.
		if !m.Subject().Has(c.Record) {
			m.ID = append(m.ID, c.Record)
		}
	}
	// The receiver may know a referred object under another identifier than its source has named.
	for _, ref := range message.AllRefs(m) {
		found, err := identity.Known(b.config.SystemID).Find(ctx, tx, *ref)
		if err != nil {
			return err
		}
		objectID := found[0].Object.ID
		if len(found[0].Foreign) == 0 && len(ref.ID) > 0 {
			objectID = cmp.Or(objectID, ref.ID[0].EntityID)
		}
		if objectID == "" {
			continue
		}
		all, _, err := b.reference(ctx, tx, ref.Type, objectID)
		if err != nil {
			return err
		}
		ref.ID = append(ref.ID, slices.DeleteFunc(all.ID, ref.Has)...)
	}
	return nil
}
