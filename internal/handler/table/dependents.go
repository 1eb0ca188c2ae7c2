package table

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// Dependents says why the rows of some objects cannot be removed: other rows refer to them, and would stop the delete, or
// be deleted or changed by it. It leaves out the rows of which spared is told the mapping and the key, and says so.
func Dependents(
	ctx context.Context, db pg.DB, types map[string]config.Type, typ string, ids []string, spared func(typ, id string) bool,
) (map[string]string, error) {
	cfg := types[typ].Table
	if cfg == nil || cfg.Deleted != "" || len(ids) == 0 {
		return nil, nil //nolint:nilnil // No row is removed.
	}
	t, found := bind(ctx, db, typ, cfg)
	if err := errors.Join(found.fatal...); err != nil {
		return nil, err
	}
	keys, err := t.foreignKeys(ctx, db)
	if err != nil || len(keys) == 0 {
		return nil, err
	}
	// holders has, by a mapped table, its type and the columns with the id of the object that a row belongs to.
	type holder struct {
		typ string
		key key
	}
	holders := map[uint32]holder{}
	for name, other := range types {
		if other.Table == nil {
			continue
		}
		if o, found := bind(ctx, db, name, other.Table); len(found.fatal) == 0 {
			holders[o.OID] = holder{name, o.key}
			for _, c := range o.children {
				holders[c.OID] = holder{name, c.parent}
			}
		}
	}
	why := map[string]string{}
	var b pgx.Batch
	for _, k := range keys {
		h, belongs := holders[k.OID], `''`
		if h.key != nil {
			belongs = `coalesce(` + h.key.id() + `, '')`
		}
		for i := 0; k.Readable && i < len(ids); i++ {
			own, err := t.key.cells(t.relation, ids[i])
			if err != nil {
				return nil, err
			}
			var s statement
			sql := `select distinct ` + belongs + ` from ` + k.Table + ` as t where ` + k.pointingAt(t.SQL, s.equal(own))
			pg.QueueEach(&b, func(r struct{ ID string }) error {
				if h.key == nil || (h.typ != typ || r.ID != ids[i]) && !spared(h.typ, r.ID) {
					why[ids[i]] = fmt.Sprintf("%s %s would be deleted, and rows of %s refer to it by a foreign key", typ, ids[i], k.Table)
				}
				return nil
			}, sql, s.args...)
		}
	}
	return why, pg.Send(ctx, db, &b)
}
