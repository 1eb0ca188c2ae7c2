package apply

import (
	"cmp"
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/target/api"
)

// targetFacts is what a pass knows about a message that may come of our own call to an API target.
type targetFacts struct {
	// unsettled is a create that may have made the message's record.
	unsettled *api.Create
	// echo is set for a message that such a target has sent about a known object.
	echo *api.Echo
	// sifted is the message without its late echoes, if it has any.
	sifted *message.Message
}

// said returns the message without its late echoes.
func (f *facts) said() *message.Message { return cmp.Or(f.sifted, &f.Message) }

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

// siftEchoes keeps a target's echo of an earlier call from undoing what has changed here since.
func (p *pass) siftEchoes(ctx context.Context, tx pgx.Tx) error {
	var members []*member
	var echoes []*api.Echo
	for _, m := range p.members {
		due := p.isDue(m) && m.subject.Verdict == identity.Found
		if due && m.handler.Read != nil && p.Config.Feed.APIs(m.Type)[m.Source] != nil {
			m.echo = api.NewEcho(m.sent(tx), m.item.AcceptedAt, m.chooses)
			members, echoes = append(members, m), append(echoes, m.echo)
		}
	}
	err := api.Sift(ctx, tx, echoes, func(typ, objectID string) (now *handler.Snapshot, err error) {
		err = p.Guard(ctx, tx, typ, func(ctx context.Context, tx pgx.Tx) (err error) {
			now, err = p.Handlers.For(typ).Read(ctx, tx, typ, objectID)
			return err
		})
		return now, err
	})
	if err != nil {
		return err
	}
	for _, m := range members {
		if !m.echo.Superseded && len(m.echo.Late) > 0 {
			sifted, err := m.echo.WithoutLate()
			if err != nil {
				return err
			}
			m.sifted = &sifted
		}
	}
	return nil
}

// recordEchoes notes what targets have told us.
func recordEchoes(b *pgx.Batch, ended []*member) {
	for _, m := range ended {
		switch {
		case m.echo == nil:
		case m.decision.action == invoke:
			m.echo.Record(b, m.delivered, m.deletes())
		default:
			m.echo.Record(b, nil, false)
		}
	}
}
