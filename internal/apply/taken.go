package apply

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/apply/order"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/intake/export"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/queue/waits"
)

// freeing is what may yet free a unique value that a message needs, and that another object holds.
type freeing struct {
	// freer is a queued message about that object.
	freer *waits.Hold
	// export names the mapping whose complete export is still being read, and may end by deleting that object.
	export string
}

func (e *Engine) findFreeing(ctx context.Context, tx pgx.Tx, m *member) (err error) {
	m.freeing = freeing{}
	if m.taken == nil || m.taken.Holder == "" {
		return nil
	}
	own := message.Identifier{SystemID: e.Config.SystemID, EntityID: m.taken.Holder}
	found, err := identity.Known(e.Config.SystemID).Find(ctx, tx, message.Reference{Type: m.Type, ID: []message.Identifier{own}})
	if err != nil {
		return err
	}
	aliases, err := e.Map().Aliases(ctx, tx, []*identity.Resolution{&found[0]})
	if err != nil {
		return err
	}
	// An export stores its deletes before it ends. Asked in this order, one of the two shows them.
	if m.export, err = export.Open(ctx, tx, aliases[0], m.Source, m.Number); err != nil {
		return err
	}
	m.freer, err = order.Freer(ctx, tx, order.Place{Body: m.Body, Aliases: aliases[0]}, m.subject.Verdict == identity.NotFound)
	return err
}
