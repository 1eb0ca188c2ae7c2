package journal

import (
	"cmp"
	"context"
	"regexp"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// Undoable is a finished message that an undo may take back.
type Undoable struct {
	Number             int64
	Name, Source, Type string
	Operation          message.Operation
	Status             status.Status
	// ObjectID is where it has ended, and UndoneBy the audit entry of the undo that has taken it back, or 0.
	ObjectID string
	UndoneBy int64
}

// Undoables returns those of the messages that have finished, newest first.
func Undoables(ctx context.Context, db pg.DB, numbers []int64) ([]Undoable, error) {
	return pg.All[Undoable](ctx, db, `
		select id, source || '/' || message_id, source, type, operation, status, coalesce(object_id, ''), coalesce(undone_by, 0)
		from crosswalk.messages where id = any($1::bigint[]) and status is not null order by id desc`, numbers)
}

// undoneNote stands before the note of a message that is undone.
const undoneNote = `undone by audit entry `

// MarkUndone notes which undo has taken messages back or, with 0, that they count again.
func MarkUndone(b *pgx.Batch, numbers []int64, auditID int64) {
	b.Queue(`
		update crosswalk.messages set undone_by = nullif($2::bigint, 0), note = concat_ws('; ',
			$3::text || nullif($2::bigint, 0), nullif(regexp_replace(note, '^' || $3 || '\d+(; )?', ''), ''))
		where id = any($1::bigint[])`, numbers, auditID, undoneNote)
}

// SelectUndoable returns a query for the numbers and statuses of the messages that pass a filter, that came through the
// selection's mapping and export, and that have had an effect or may yet have one.
func SelectUndoable(f Filter, s Selection) (string, pgx.NamedArgs) {
	where, args := f.where()
	from := entries
	if s.Mapping+s.Export != "" {
		// A complete export numbers its files and its attempts. Its deletes have no record, and are known by their names.
		// Messages have no index by record. They are grouped with the records, since a join that is planned before a load has
		// statistics compares each with each.
		from = `(
			with picked as materialized (
				select id from crosswalk.records r
				where @mapping in ('', r.mapping) and (@export in ('', r.export) or r.export ~ @files or r.export ~ @parts
					and exists (select from crosswalk.exports x where (x.mapping, x.export) = (r.mapping, @export))
					and not exists (select from crosswalk.exports x where (x.mapping, x.export) = (r.mapping, r.export))))
			select unnest(array_remove(array_agg(number), null)) from (
				select id, null::bigint from picked
				union all
				select record, id from crosswalk.messages where record between (select min(id) from picked) and (select max(id) from picked)
			) together(record, number) group by record having bool_or(number is null)
			union all
			select id from crosswalk.messages where operation = 'delete' and record is null and message_id ~ @deletes
		) k(number) cross join lateral (select * from ` + entries + ` where id = k.number offset 0) e`
		mapping, export := cmp.Or(regexp.QuoteMeta(s.Mapping), `.+`), cmp.Or(regexp.QuoteMeta(s.Export), `.+`)
		args["mapping"], args["export"] = s.Mapping, s.Export
		args["parts"], args["deletes"] = `^`+export+`(\.\d+)?(~\d+)?$`, `^`+mapping+`:`+export+`(@[0-9a-f]{8})?#missing-\d+$`
		args["files"] = `^` + export + `@[0-9a-f]{8}$` // Each of a folder's is an export of its own.
	}
	args["repair"] = message.RepairSource
	return `select id, status from ` + from + ` where ` + where + ` and status <> 'discarded' and source <> @repair
		and (select undone_by from crosswalk.messages u where u.id = e.id) is null`, args
}

// SelectUndone returns such a query for the messages that an undo has taken back.
func SelectUndone(auditID int64) (string, pgx.NamedArgs) {
	return `select id, status from crosswalk.messages where undone_by = @undo`, pgx.NamedArgs{"undo": auditID}
}

// StillNaming returns, for each key of Mention, the messages that have it and count.
func StillNaming(ctx context.Context, tx pgx.Tx, keys []int64) (naming map[int64][]int64, err error) {
	type row struct{ Key, Number int64 }
	naming = map[int64][]int64{}
	return naming, pg.WithBitmapScans(ctx, tx, func() error {
		return pg.Each(ctx, tx, func(r row) error { naming[r.Key] = append(naming[r.Key], r.Number); return nil }, `
			select key, message from unnest($1::bigint[]) key cross join lateral (
				select message from crosswalk.mentions where keys && array[key] offset 0) n
			where exists (select from crosswalk.messages where id = message and undone_by is null and status is distinct from 'discarded')`, keys)
	})
}
