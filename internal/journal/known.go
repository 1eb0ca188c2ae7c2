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
