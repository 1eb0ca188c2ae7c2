package setup

import (
	"context"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/handler/table"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// LiveQuery returns a query for the ids of a type's objects, which may take the type as $2. A table's rows count, whoever has made them.
func LiveQuery(ctx context.Context, db pg.DB, cfg *config.Config, typ string) (string, error) {
	if t := cfg.Types[typ].Table; t != nil {
		return table.IDs(ctx, db, typ, t)
	}
	return identity.LiveObjects, nil
}

// LiveObjects returns those ids.
func LiveObjects(ctx context.Context, db pg.DB, cfg *config.Config, typ string) ([]string, error) {
	query, err := LiveQuery(ctx, db, cfg, typ)
	if err != nil {
		return nil, err
	}
	// The query need not use the type, and PostgreSQL must know the kind of every argument.
	return pg.Column[string](ctx, db, `select id from (`+query+`) ids(id) where $1::text = $2::text`, typ, typ)
}
