package ops

import (
	"context"
	"time"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/ops/revision"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// Following returns the operations by the configuration in force. o must have the program's own.
func (o *Ops) Following(ctx context.Context) (*Ops, error) {
	cfg, err := revision.Follow(ctx, o.Pool, o.Config)
	if err != nil {
		return nil, err
	}
	return New(o.Pool, cfg), nil
}

// Fenced returns a context under which nothing commits once another configuration is in force.
func (o *Ops) Fenced(ctx context.Context) context.Context {
	return pg.Fenced(ctx, revision.Fence(o.Config))
}

// Sending is Fenced for a send, which may take hours. It goes on under a new revision that accepts its messages alike.
func (o *Ops) Sending(ctx context.Context, mapping string) context.Context {
	if f := pg.FenceOf(ctx); f == nil || f.Passed != nil {
		return ctx
	}
	f := revision.Fence(o.Config)
	f.Passed = func(ctx context.Context) *pg.Fence {
		r, _ := revision.InForce(ctx, o.Pool) // Without an answer, the send ends.
		if r == nil || !o.Config.AcceptsTheSame(r, mapping) {
			return nil
		}
		return &pg.Fence{Schema: f.Schema, Revision: r.Number, Passed: f.Passed}
	}
	return pg.Fenced(ctx, f)
}

// OwnOrInForce returns a program's own configuration unless it has no file and can read the one in force. It migrates nothing.
func OwnOrInForce(ctx context.Context, own *config.Config) *config.Config {
	if own.HasFile() {
		return own
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	pool, err := pg.Open(ctx, own.DatabaseURL, 1)
	if err != nil {
		return own
	}
	defer pool.Close()
	if cfg, err := revision.Follow(ctx, pool, own); err == nil {
		return cfg
	}
	return own
}
