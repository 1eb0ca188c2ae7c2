package apply

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// Read asks an object's handler what it holds. It returns nil if the handler cannot tell, or has no such live object.
func (e *Engine) Read(ctx context.Context, tx pgx.Tx, typ, objectID string) (s *handler.Snapshot, err error) {
	h := e.Handlers.For(typ)
	if h.Read == nil {
		return nil, nil //nolint:nilnil // There is nothing to read.
	}
	err = e.Guard(ctx, tx, typ, func(ctx context.Context, tx pgx.Tx) (err error) {
		s, err = h.Read(ctx, tx, typ, objectID)
		return err
	})
	return s, err
}

// Referrers is that of the handlers, under the type's timeout.
func (e *Engine) Referrers(ctx context.Context, tx pgx.Tx, typ, objectID string, most int) ([]handler.Ref, error) {
	all, err := e.ReferrersOfEach(ctx, tx, typ, []string{objectID}, most)
	return all[0], err
}

// ReferrersOfEach is Referrers for several objects.
func (e *Engine) ReferrersOfEach(ctx context.Context, tx pgx.Tx, typ string, objectIDs []string, most int) ([][]handler.Ref, error) {
	all := make([][]handler.Ref, len(objectIDs))
	return all, e.Guard(ctx, tx, typ, func(ctx context.Context, tx pgx.Tx) error {
		return pg.Pipeline(ctx, tx, len(objectIDs), func(i int, tx pgx.Tx) (err error) {
			all[i], err = e.Handlers.Referrers(ctx, tx, typ, objectIDs[i], most)
			return err
		})
	})
}

// ReadAll is Read for several objects.
func (e *Engine) ReadAll(ctx context.Context, tx pgx.Tx, typ string, objectIDs []string) (held []*handler.Snapshot, err error) {
	if h := e.Handlers.For(typ); h.Remembered && len(objectIDs) > 1 {
		err = e.Guard(ctx, tx, typ, func(ctx context.Context, tx pgx.Tx) error {
			held, err = h.ReadAll(ctx, tx, typ, objectIDs)
			return err
		})
		return held, err
	}
	held = make([]*handler.Snapshot, len(objectIDs))
	for i := 0; i < len(objectIDs) && err == nil; i++ {
		held[i], err = e.Read(ctx, tx, typ, objectIDs[i])
	}
	return held, err
}
