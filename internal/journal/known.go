package journal

import (
	"context"

	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// Senders returns the types and the sources of the stored messages, each sorted.
func Senders(ctx context.Context, db pg.DB) (types, sources []string, err error) {
	err = db.QueryRow(ctx, `
		with sent as (
			select type from `+senders+` s
			union select type from `+pg.Distinct("type", "crosswalk.claims", "true")+` c)
		select array(select type from sent where type <> '' order by 1),
			array(select source from `+pg.Distinct("source", "crosswalk.messages", "true")+` s order by 1)`).Scan(&types, &sources)
	return types, sources, err
}

// Unnamed returns those of some messages whose names are free.
func Unnamed(ctx context.Context, db pg.DB, messages []*message.Parsed) (fresh []*message.Parsed, err error) {
	sources, ids := make([]string, len(messages)), make([]string, len(messages))
	for i, m := range messages {
		sources[i], ids[i] = m.Source, m.MessageID
	}
	err = pg.Each(ctx, db, func(r struct{ N int }) error { fresh = append(fresh, messages[r.N-1]); return nil }, `
		select n from unnest($1::text[], $2::text[]) with ordinality k(source, message_id, n)
		where not exists (select from crosswalk.messages m where (m.source, m.message_id) = (k.source, k.message_id) offset 0)
		order by n`, sources, ids)
	return fresh, err
}

// LastData returns, for each object, the Data of the last few messages that were applied to it, newest first.
func LastData(ctx context.Context, db pg.DB, typ string, objectIDs []string) ([][][]byte, error) {
	type row struct {
		N    int
		Data []byte
	}
	all := make([][][]byte, len(objectIDs))
	return all, pg.Each(ctx, db, func(r row) error { all[r.N-1] = append(all[r.N-1], r.Data); return nil }, `
		select n, b.data from unnest($2::text[]) with ordinality k(object_id, n) cross join lateral (
			select id from crosswalk.messages m where m.object_id = k.object_id and type || '' = $1 and status || '' = 'done'
			order by m.object_id desc, id desc limit 5) m
		cross join lateral (select data from crosswalk.bodies where id = m.id and data is not null offset 0) b
		order by n, m.id desc`, typ, objectIDs)
}

// LastTrace returns the trace of the last message that was applied to an object, or "".
func LastTrace(ctx context.Context, db pg.DB, typ, objectID string) (trace string, err error) {
	err = db.QueryRow(ctx, `
		select coalesce((select intent ->> 'trace' from crosswalk.bodies where id = (
			select id from crosswalk.messages where object_id = $2 and type || '' = $1 order by object_id desc, id desc limit 1)), '')`,
		typ, objectID).Scan(&trace)
	return trace, err
}

// ByMessageID returns the numbers of the messages of any source that have an id.
func ByMessageID(ctx context.Context, db pg.DB, id string) ([]int64, error) {
	return pg.Column[int64](ctx, db, `
		select m.id from `+pg.Distinct("source", "crosswalk.messages", "true")+` s cross join lateral (
			select id from crosswalk.messages where (source, message_id) = (s.source, $1) offset 0) m`, id)
}

// TypesFrom returns those of the finished messages of a source.
func TypesFrom(ctx context.Context, db pg.DB, source string) ([]string, error) {
	return pg.Column[string](ctx, db, `
		select type from `+pg.Distinct("type, source", "crosswalk.messages", "status is not null")+` s where source = $1`, source)
}
