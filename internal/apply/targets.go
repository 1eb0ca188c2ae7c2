package apply

import (
	"cmp"
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/target/api"
	"github.com/crosswalk/crosswalk/internal/target/held"
	"github.com/crosswalk/crosswalk/internal/target/outbound"
)

// targetFacts is what a pass knows about a message that may come of our own call to an API target.
type targetFacts struct {
	// unsettled is a create that may have made the message's record.
	unsettled *api.Create
	// sifted is what is left of a message from a system that we also write to, and record notes what that has told us.
	sifted held.Sifted
	record func(b *pgx.Batch, objectID string) error
}

// said returns the message without what is not its source's own word.
func (f *facts) said() *message.Message { return cmp.Or(f.sifted.Message, &f.Message) }

// findCreates needs the locks: only they keep a create from being settled between the look at the map and this one.
func (p *pass) findCreates(ctx context.Context, tx pgx.Tx) error {
	oldest := map[[2]string]*api.Create{}
	for _, m := range p.members {
		// Any other waits for its object anyway.
		if m.subject.Verdict != identity.NotFound || !m.item.Creates && m.Operation != message.Delete {
			continue
		}
		apis := p.Config.Feed.APIs(m.Type)
		for _, id := range m.ID {
			key := [2]string{id.SystemID, m.Type}
			if _, asked := oldest[key]; !asked && apis[id.SystemID] != nil {
				create, err := api.OldestCreate(ctx, tx, id.SystemID, m.Type)
				if err != nil {
					return err
				}
				oldest[key] = create
			}
			// A create that began after the message cannot be its cause, so a long first sync starves none.
			if create := oldest[key]; create != nil && create.Number < m.Number {
				m.unsettled = create
			}
		}
	}
	return nil
}

func (e *Engine) isReport(m *member) bool { return e.Config.Feed.APIs(m.Type)[m.Source] != nil }
func (e *Engine) isPeer(m *member) bool   { return outbound.IsPeer(e.Config, &m.Message) }

// sift keeps what we have sent to a system from coming back as that system's word.
func (p *pass) sift(ctx context.Context, tx pgx.Tx) error {
	if len(p.Config.Feed.Targets) == 0 {
		return nil
	}
	var members []*member
	var reports []*api.Report
	for _, m := range p.members {
		switch {
		case !p.isDue(m) || m.handler.Read == nil:
		case p.isReport(m):
			members, reports = append(members, m), append(reports, &api.Report{
				Message: m.Message, Intent: m.Intent, Number: m.Number, ObjectID: m.subject.Object.ID,
				Replayed: m.item.Place != 0, Remembered: m.remembered,
			})
		case p.isPeer(m):
			peer := &outbound.Peer{
				Message: m.Message, Stamps: m.stamps, ObjectID: m.subject.Object.ID, Remembered: m.remembered,
				Read: func(objectID string) (*handler.Snapshot, error) { return p.Read(ctx, tx, m.Type, objectID) },
			}
			if err := peer.Hear(ctx, tx, p.Config); err != nil {
				return err
			}
			m.sifted, m.record = peer.Sifted, peer.Record
		}
	}
	err := api.Hear(ctx, tx, p.Config, p.Handlers, reports)
	for i, m := range members {
		m.sifted, m.record = reports[i].Sifted, reports[i].Record
	}
	return err
}

// recordSifted notes what those systems have told us.
func recordSifted(b *pgx.Batch, ended []*member) error {
	for _, m := range ended {
		if m.record != nil {
			if err := m.record(b, m.outcome.ObjectID); err != nil {
				return err
			}
		}
	}
	return nil
}
