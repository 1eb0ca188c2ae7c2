package app

import (
	"context"
	"errors"
	"log/slog"

	"github.com/crosswalk/crosswalk/internal/pg"
)

// quiet is a generation's log. Work that a new revision has cut short is taken up at once, and is worth no warning.
type quiet struct{ slog.Handler }

func (q quiet) Handle(ctx context.Context, r slog.Record) error {
	for a := range r.Attrs {
		if err, ok := a.Value.Any().(error); ok && errors.Is(err, pg.ErrOutOfForce) {
			r.Level = slog.LevelDebug
		}
	}
	if !q.Enabled(ctx, r.Level) {
		return nil
	}
	return q.Handler.Handle(ctx, r)
}

func (q quiet) WithAttrs(attrs []slog.Attr) slog.Handler { return quiet{q.Handler.WithAttrs(attrs)} }
