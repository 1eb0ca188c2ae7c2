package owner

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// Respeller is Respell or Untouched.
type Respeller interface{ respelling() Respell }

// Respell has an owner's part in bringing stored ids to new forms.
type Respell struct {
	// Rows has the tables whose system_id and entity_id are simply rewritten, each with the rest of its key.
	// Of rows that would become one, the first stays.
	Rows map[string]string
	// IDs is a query for any other ids of the system $1 that the owner holds.
	IDs string
	// Before comes before a system's rows are rewritten, while pg_temp.spellings has each old and new id.
	Before Step[string]
	// After comes once, when those of all systems have been.
	After Step[message.Forms]
}

func (r Respell) respelling() Respell { return r }
func (Untouched) respelling() Respell { return Respell{} }

// StoredIDs returns a query for the ids of the system $1, wherever they are stored.
func StoredIDs() string {
	var queries []string
	for _, t := range all {
		r := t.Respell.respelling()
		for _, table := range slices.Sorted(maps.Keys(r.Rows)) {
			queries = append(queries, `select entity_id from crosswalk.`+table+` where system_id = $1`)
		}
		if r.IDs != "" {
			queries = append(queries, r.IDs)
		}
	}
	return strings.Join(queries, " union all ")
}

// RespellSystem gives a system's ids the spellings in pg_temp.spellings.
func RespellSystem(ctx context.Context, tx pgx.Tx, system string) error {
	return each(func(t Tables) error {
		r := t.Respell.respelling()
		if err := r.Before.run(ctx, tx, system); err != nil {
			return err
		}
		var b pgx.Batch
		for table, key := range r.Rows {
			b.Queue(`
				delete from crosswalk.`+table+` where ctid = any(array(
					select place from (
						select t.ctid as place, row_number() over (partition by `+key+`, coalesce(new, entity_id) order by new nulls first) as n
						from crosswalk.`+table+` t left join pg_temp.spellings on old = entity_id where system_id = $1) t
					where n > 1))`, system)
			b.Queue(`update crosswalk.`+table+` set entity_id = new from pg_temp.spellings where system_id = $1 and entity_id = old`, system)
		}
		return pg.Send(ctx, tx, &b)
	})
}

// FinishRespelling has each owner rewrite what is more than a row's key.
func FinishRespelling(ctx context.Context, tx pgx.Tx, forms message.Forms) error {
	return each(func(t Tables) error { return t.Respell.respelling().After.run(ctx, tx, forms) })
}
