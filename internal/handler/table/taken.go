package table

import (
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/crosswalk/crosswalk/internal/pg"
)

// holder returns the object whose row has the value that a unique index has refused, or "" if that cannot be told.
// Only the error's detail has the value as defaults, triggers and expressions have made it.
func (t *table) holder(ctx context.Context, tx pgx.Tx, r *relation, e *pgconn.PgError) (id string) {
	owner := t.key
	if i := slices.IndexFunc(t.children, func(c *child) bool { return c.relation == r }); i >= 0 {
		owner = t.children[i].parent
	}
	_, written, ok := strings.Cut(e.Detail[:max(strings.LastIndex(e.Detail, ")"), 0)], ")=(")
	if !ok {
		return ""
	}
	// The index may be on a table behind a view, under other names. The refusal then stands as it is.
	_ = pgx.BeginFunc(ctx, tx, func(tx pgx.Tx) error {
		var parts []string
		var where string
		err := tx.QueryRow(ctx, `
			select array(select pg_get_indexdef(indexrelid, k, true) from generate_series(1, indnkeyatts) k),
				coalesce(pg_get_expr(indpred, indrelid), 'true')
			from pg_index where indexrelid = to_regclass(format('%I.%I', $1::text, $2::text))`,
			e.SchemaName, e.ConstraintName).Scan(&parts, &where)
		values := strings.SplitN(written, ", ", len(parts))
		if err != nil || len(values) != len(parts) {
			return err
		}
		var s statement
		for i, part := range parts {
			where += ` and (` + part + `) = ` + s.arg(values[i])
		}
		ids, err := pg.Column[string](ctx, tx, `select `+owner.id()+` from `+r.from()+` where `+where+` limit 1`, s.args...)
		if len(ids) > 0 {
			id = ids[0]
		}
		return err
	})
	return id
}
