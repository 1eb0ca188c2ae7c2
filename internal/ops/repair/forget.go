package repair

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/identity/erased"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// ForgetInMerges takes an erased object out of what other objects' merges have kept, where an unmerge would refer to it.
func ForgetInMerges(ctx context.Context, tx pgx.Tx, gone handler.Ref) error {
	merges, err := identity.MergesWith(ctx, tx, link(gone))
	if err != nil {
		return err
	}
	isGone := func(r handler.Ref) bool { return r.Type == gone.Type && r.ID == gone.ID }
	var b pgx.Batch
	for _, m := range merges {
		var was before
		if err := json.Unmarshal(m.Before, &was); err != nil {
			return err
		}
		was.Referrers = slices.DeleteFunc(was.Referrers, isGone)
		for _, s := range []*handler.Snapshot{was.Dropped, was.Kept} {
			if s == nil {
				continue
			}
			for _, links := range s.Refs {
				for i, r := range links.Refs {
					if isGone(r) {
						links.Refs[i] = handler.Ref{}
					}
				}
			}
		}
		if m.Before, err = json.Marshal(was); err != nil {
			return err
		}
		m.SaveBefore(&b)
	}
	return pg.Send(ctx, tx, &b)
}

// link is how a reference begins in a merge's JSON.
func link(r handler.Ref) string {
	raw, _ := json.Marshal(struct{ Type, ID string }{r.Type, r.ID}) // Texts can always be written.
	return string(raw[:len(raw)-1])
}

// erasedRows says of each row whether its identifier or its object has been erased.
func erasedRows(ctx context.Context, tx pgx.Tx, rules message.Rules, rows []identity.Row) ([]bool, error) {
	var ids []erased.ID
	for _, r := range rows {
		own := rules.Forms.Spell(message.Identifier{SystemID: rules.Own, EntityID: message.Normalize(r.ID)})
		ids = append(ids, erased.Of(r.Type, r.Identifier), erased.Of(r.Type, own))
	}
	gone, err := erased.Check(ctx, tx, rules.Forms, ids...)
	barred := make([]bool, len(rows))
	for i := range rows {
		barred[i] = gone[ids[2*i]] || gone[ids[2*i+1]]
	}
	return barred, err
}
