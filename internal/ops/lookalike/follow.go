package lookalike

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/alike"
	"github.com/crosswalk/crosswalk/internal/apply"
	"github.com/crosswalk/crosswalk/internal/apply/backfill"
	"github.com/crosswalk/crosswalk/internal/identity/due"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// Follower keeps up with the engine, for all types.
type Follower struct {
	Engine *apply.Engine
	// StartScan sees to it that a scan of a type is under way.
	StartScan func(ctx context.Context, typ string) error
	// started has when it last did, and looked is when it last took a page during a backfill.
	started map[string]time.Time
	looked  time.Time
}

// Pass does a step for each type, and reports whether more is left.
func (w *Follower) Pass(ctx context.Context) (more bool, err error) {
	types := w.Engine.Config.AlikeTypes()
	for _, typ := range types {
		left, failure := w.step(ctx, For(w.Engine, typ))
		more, err = more || left, errors.Join(err, failure)
	}
	stored, failure := alike.Types(ctx, w.Engine.Pool)
	if i := slices.IndexFunc(stored, func(typ string) bool { return !slices.Contains(types, typ) }); i >= 0 {
		more, failure = true, pg.InTx(ctx, w.Engine.Pool, func(tx pgx.Tx) error { return alike.Clear(ctx, tx, stored[i]) })
	}
	return more, errors.Join(err, failure)
}

func (w *Follower) step(ctx context.Context, f *Finder) (more bool, _ error) {
	if some, err := f.Join(ctx); some || err != nil {
		return some, err
	}
	// It gives way to a backfill, after which one scan does the work sooner.
	const seldom = 5 * time.Second
	busy, err := backfill.Running(ctx, f.Pool)
	if err != nil || busy && time.Since(w.looked) < seldom {
		return false, err
	}
	w.looked = time.Now()
	scan := false
	err = pg.InTx(ctx, f.Pool, func(tx pgx.Tx) error {
		if got, err := alike.TryLock(ctx, tx, f.Type); !got {
			return err
		}
		state, err := alike.ReadState(ctx, tx, f.Type)
		if err != nil {
			return err
		}
		if scan, err = f.needsScan(ctx, tx, &state, busy); scan || err != nil {
			return err
		}
		if planned, err := alike.ToJoin(ctx, tx, f.Type, 1); len(planned) > 0 || err != nil {
			return err
		}
		n, err := f.lookAtDue(ctx, tx, &state)
		more = n >= page
		return err
	})
	// Starting it again does nothing, unless somebody has terminated it.
	if !scan || err != nil || time.Since(w.started[f.Type]) < time.Second {
		return more, err
	}
	if w.started == nil {
		w.started = map[string]time.Time{}
	}
	w.started[f.Type] = time.Now()
	return false, w.StartScan(ctx, f.Type)
}

// needsScan holds under new settings, when the objects have doubled since the last, and when a good part of them is due.
func (f *Finder) needsScan(ctx context.Context, tx pgx.Tx, s *alike.State, busy bool) (bool, error) {
	const fewest = 100
	if s.Scan != "" || s.Settings != f.settings() {
		return true, nil
	}
	if busy {
		return false, nil
	}
	backlog, err := due.Alike.Length(ctx, tx, f.Type)
	return s.Objects > 2*s.Model.Objects+fewest || backlog > max(2*page, s.Objects/4), err
}
