package queue

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// NewMessage is a message that the journal has just numbered.
type NewMessage struct {
	Number int64
	// Place is 0 unless a replay has made it.
	Place   int64
	RootBox string
	*message.Parsed
}

// AddMessages gives each message its item, and its claims on its identifiers.
// backfillID, unless it is empty, is the handler id of the backfill that takes them.
func AddMessages(b *pgx.Batch, messages []NewMessage, backfillID string) {
	var (
		ids, places, claimants                                      []int64
		names, types, boxes, rootBoxes, sources, groups, operations []string
		versions                                                    []*int64
		times                                                       []*time.Time
		creates                                                     []bool
		claims                                                      message.Keys
	)
	for _, m := range messages {
		ids, names, types = append(ids, m.Number), append(names, m.Name()), append(types, m.Type)
		boxes, rootBoxes, sources = append(boxes, m.Box), append(rootBoxes, m.RootBox), append(sources, m.Source)
		groups, operations = append(groups, cmp.Or(m.RootMessageID, m.MessageID)), append(operations, string(m.Operation))
		versions, creates = append(versions, m.Version), append(creates, m.Creates)
		places = append(places, m.Place)
		at := message.TimeOf(&m.Message)
		if at == nil && !m.Time.IsZero() {
			at = new(time.Now())
		}
		times = append(times, at)
		if message.Reserved(m.Source) {
			continue // It holds no other back.
		}
		claims.Add(m.Type, m.ID...)
		for range m.ID {
			claimants = append(claimants, m.Number)
		}
	}
	b.Queue(`
		insert into crosswalk.items (queue, bulk, handler_id, id, external_id, type, box, root_box, source, group_id, operation, version, creates,
			place, time)
		select $1::text, $12::text <> '', nullif($12, ''), * from unnest($2::bigint[], $3::text[], $4::text[], $5::text[], $6::text[], $7::text[], $8::text[],
			$9::text[], $10::bigint[], $11::boolean[], $13::bigint[], $14::timestamptz[])`,
		Messages, ids, names, types, boxes, rootBoxes, sources, groups, operations, versions, creates, backfillID, places, times)
	b.Queue(`
		insert into crosswalk.claims (type, system_id, entity_id, item_id)
		select * from unnest($1::text[], $2::text[], $3::text[], $4::bigint[])`,
		claims.Types, claims.Systems, claims.Entities, claimants)
}

// AddInvalid adds the failed item of a delivery that could not be read.
func AddInvalid(ctx context.Context, db pg.DB, number int64, name, fault string) error {
	_, err := db.Exec(ctx,
		`insert into crosswalk.items (id, queue, external_id, status, reason, note) values ($1, $2, $3, $4, $5, $6)`,
		number, Messages, name, status.Failed, status.Invalid, fault)
	return err
}

// Payload returns what an application's item was enqueued with.
func Payload(ctx context.Context, db pg.DB, id int64) (payload []byte, box, rootBox string, err error) {
	err = db.QueryRow(ctx, `select payload, box, root_box from crosswalk.items where id = $1`, id).Scan(&payload, &box, &rootBox)
	if errors.Is(err, pgx.ErrNoRows) {
		err = ErrFenced
	}
	return payload, box, rootBox, err
}
