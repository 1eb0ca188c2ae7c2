package table

import (
	"context"
	"errors"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// Part is a table or a view that holds some of an object.
type Part struct {
	// Name is quoted by PostgreSQL.
	Name        string
	Child, View bool
	key         key
}

// ID returns the SQL for the id of the object that a trigger's row belongs to. It is null if there is no such row.
func (p Part) ID(row string) string {
	return `(case when ` + row + `.` + p.key[0].sql() + ` is not null then ` + p.key.idIn(row) + ` end)`
}

// KeyIs reports whether that column alone holds the object's id.
func (p Part) KeyIs(column string) bool { return len(p.key) == 1 && p.key[0].Name == column }

// Parts returns a mapping's table, and then its children.
func Parts(ctx context.Context, db pg.DB, typ string, cfg *config.Table) ([]Part, error) {
	t, found := bind(ctx, db, typ, cfg)
	if len(found.fatal) > 0 {
		return nil, errors.Join(found.fatal...)
	}
	parts := []Part{{Name: t.SQL, View: t.view(), key: t.key}}
	for _, c := range t.children {
		parts = append(parts, Part{Name: c.SQL, Child: true, View: c.view(), key: c.parent})
	}
	return parts, nil
}
