// Package setup makes what a configuration describes: its database, its handlers and its consumers.
// Workers and operations both begin with it.
package setup

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/ops/repair"
	"github.com/crosswalk/crosswalk/internal/ops/revision"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/schema"
)

// Open connects to the database and migrates it.
func Open(ctx context.Context, cfg *config.Config, connections int) (*pgxpool.Pool, error) {
	pool, err := pg.Open(ctx, cfg.DatabaseURL, connections)
	if err != nil {
		return nil, err
	}
	if err := prepare(ctx, cfg, pool); err != nil {
		pool.Close()
		return nil, err
	}
	return pool, nil
}

// Database is Open, unless the user has lent a pool, which it then migrates. done closes only a pool of our own.
func Database(
	ctx context.Context, cfg *config.Config, lent *pgxpool.Pool, connections int,
) (pool *pgxpool.Pool, done func(), err error) {
	if lent == nil {
		pool, err = Open(ctx, cfg, connections)
		if err != nil {
			return nil, nil, err
		}
		return pool, pool.Close, nil
	}
	// In these modes pgx guesses each argument's type, and cannot send a struct as JSON.
	mode := lent.Config().ConnConfig.DefaultQueryExecMode
	if mode == pgx.QueryExecModeExec || mode == pgx.QueryExecModeSimpleProtocol {
		return nil, nil, fmt.Errorf("the pool's query mode is %q; behind a pooler, use pgx.QueryExecModeCacheDescribe", mode)
	}
	if err := pg.CheckClientEncoding(ctx, lent); err != nil {
		return nil, nil, err
	}
	if err := prepare(ctx, cfg, lent); err != nil {
		return nil, nil, err
	}
	return lent, func() {}, nil
}

func prepare(ctx context.Context, cfg *config.Config, pool *pgxpool.Pool) error {
	if err := schema.Migrate(ctx, pool); err != nil {
		return err
	}
	// Once a configuration is in force, the forms change only with that.
	if inForce, err := revision.InForce(ctx, pool); err != nil || inForce != nil {
		return err
	}
	return repair.AdoptForms(ctx, pool, cfg.Forms())
}
