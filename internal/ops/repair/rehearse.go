package repair

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/apply"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/step"
)

// A rehearsal is the repair itself, in a transaction that is rolled back.

// Look reads the state of things in a rehearsal. r is nil before the repair.
type Look func(tx pgx.Tx, r *step.Repaired) error

// longestWait bounds a rehearsal's wait for a lock, since the type's messages queue up behind it.
const longestWait = 2 * time.Second

// Rehearse tries a merge, an unmerge or a split, and calls look before and after it.
func Rehearse(ctx context.Context, engine *apply.Engine, req step.Repair, look Look) error {
	engine = withoutEffects(engine)
	return rehearse(ctx, engine, req.Type, withHandlers(ctx, engine, req), look)
}

// Rehearse tries a link or an unlink, together with the choosing that a worker would do after it.
func (e Edit) Rehearse(ctx context.Context, engine *apply.Engine, look Look) error {
	return rehearse(ctx, engine, e.Row.Type, func(tx pgx.Tx, r *step.Repaired) (err error) {
		if err := e.change(ctx, engine.Config)(tx, r); err != nil {
			return err
		}
		_, err = engine.ApplyRepairs(ctx, tx, chooseAgain(engine, r.Type, r.ObjectID)...)
		return err
	}, look)
}

var errRehearsed = errors.New("a rehearsal")

func rehearse(ctx context.Context, engine *apply.Engine, typ string, fn change, look Look) error {
	err := pg.InTx(ctx, engine.Pool, func(tx pgx.Tx) error {
		return pg.WithLockTimeout(ctx, tx, longestWait, func() error {
			if err := Lock(ctx, tx, engine.Config, typ); err != nil {
				return err
			}
			if err := look(tx, nil); err != nil {
				return err
			}
			r := step.Repaired{Type: typ}
			if err := fn(tx, &r); err != nil {
				return err
			}
			// The commit would check these.
			if _, err := tx.Exec(ctx, `set constraints all immediate`); err != nil {
				return &handler.Fault{Err: err}
			}
			return cmp.Or(look(tx, &r), errRehearsed)
		})
	})
	if errors.Is(err, errRehearsed) {
		return nil
	}
	return err
}

// withoutEffects leaves out what external handlers do in a repair, which no rollback would undo.
func withoutEffects(engine *apply.Engine) *apply.Engine {
	handlers := engine.Handlers.With(func(h *handler.Applier) {
		if h.External && h.Merge != nil {
			h.Merge = func(context.Context, pgx.Tx, handler.Merge) error { return nil }
		}
		if h.External && h.Split != nil {
			h.Split = func(context.Context, pgx.Tx, string, string) (string, error) { return "(new)", nil }
		}
	})
	return &apply.Engine{Pool: engine.Pool, Config: engine.Config, Handlers: handlers}
}
