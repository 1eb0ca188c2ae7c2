package sendops

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// Deliver stores what a sender cannot mend, whatever its mapping makes of it. An error means that nothing was stored.
func (o *Ops) Deliver(ctx context.Context, deliveries ...intake.Delivery) ([]intake.Outcome, error) {
	var received []*intake.Received
	for _, d := range deliveries {
		received = append(received, intake.Receive(ctx, o.Config, d))
	}
	return pg.FromTx(ctx, o.Pool, func(tx pgx.Tx) ([]intake.Outcome, error) {
		return intake.StoreReceived(ctx, tx, o.Config, received)
	})
}
