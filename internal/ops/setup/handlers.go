package setup

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/crosswalk/crosswalk/internal/apply"
	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/handler/docstore"
	"github.com/crosswalk/crosswalk/internal/handler/table"
	"github.com/crosswalk/crosswalk/internal/handler/webhook"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// AddHandlers registers the configured handlers that need no database.
func AddHandlers(cfg *config.Config, handlers *handler.Registry) error {
	return addHandlers(cfg, handlers, func(typ string) (*webhook.Endpoint, error) { return webhook.New(cfg, typ) })
}

// Handlers returns those for a program that applies no message, and so needs no webhook's secret.
// The document store takes every other type.
func Handlers(cfg *config.Config) (*handler.Registry, error) {
	handlers := &handler.Registry{Default: docstore.Handler()}
	return handlers, addHandlers(cfg, handlers, func(string) (*webhook.Endpoint, error) { return &webhook.Endpoint{}, nil })
}

func addHandlers(cfg *config.Config, handlers *handler.Registry, endpointOf func(typ string) (*webhook.Endpoint, error)) error {
	for typ, t := range cfg.Types {
		h := docstore.Handler()
		switch {
		case t.Deferrable != nil:
			h.Deferrable = *t.Deferrable
		case t.Webhook != nil:
			endpoint, err := endpointOf(typ)
			if err != nil {
				return err
			}
			h = handler.Applier{Handler: endpoint.Handler()}
		default:
			continue
		}
		if err := handlers.Add(typ, h); err != nil {
			return err
		}
	}
	return nil
}

// AddTables checks the configured tables against the database, and registers their handlers.
func AddTables(ctx context.Context, db pg.DB, cfg *config.Config, handlers *handler.Registry) error {
	var errs []error
	for typ, t := range cfg.Types {
		if t.Table == nil {
			continue
		}
		h, err := table.Open(ctx, db, typ, t.Table)
		if err == nil {
			err = handlers.Add(typ, h)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// Engine returns one for a program that has no worker's handlers. It can write tables and documents.
func Engine(ctx context.Context, pool *pgxpool.Pool, cfg *config.Config) (*apply.Engine, error) {
	handlers, err := Handlers(cfg)
	if err == nil {
		err = AddTables(ctx, pool, cfg, handlers)
	}
	return &apply.Engine{Pool: pool, Config: cfg, Handlers: handlers}, err
}
