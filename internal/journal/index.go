package journal

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/text"
)

// SizeOf is a query for the bytes in the body of the message whose number is in a column.
func SizeOf(column string) string {
	return `
		select octet_length(envelope::text) + coalesce(octet_length(data::text), 0) + coalesce(octet_length(raw), 0)
		from crosswalk.bodies b where b.id = ` + column
}

// Interchanges returns messages that were sent as EDIFACT, by their numbers.
func Interchanges(ctx context.Context, db pg.DB, numbers []int64) (map[int64]*message.Interchange, error) {
	sent := make(map[int64]*message.Interchange, len(numbers))
	if len(numbers) == 0 {
		return sent, nil
	}
	type row struct {
		Number int64
		message.Interchange
	}
	return sent, pg.Each(ctx, db, func(r row) error { sent[r.Number] = &r.Interchange; return nil },
		`select id, raw, charset from crosswalk.bodies where id = any($1::bigint[])`, numbers)
}

// SetIndexFault records why messages could not be indexed. "" takes that back.
func SetIndexFault(ctx context.Context, db pg.DB, fault string, numbers ...int64) error {
	_, err := db.Exec(ctx, `
		update crosswalk.messages set index_fault = nullif($2, '') where id = any($1::bigint[]) and coalesce(index_fault, '') <> $2`,
		numbers, text.Clip(fault, 2000))
	return err
}

// MarkIndexed notes that messages have been handed to the index.
func MarkIndexed(b *pgx.Batch, numbers []int64) {
	// A change of status that is under way would not see the mark. It has to commit first, so that the index sees it.
	b.Queue(`select from crosswalk.items where id = any($1::bigint[]) order by id for share`, numbers)
	b.Queue(`update crosswalk.messages set indexed = true where id = any($1::bigint[]) and not indexed`, numbers)
}
