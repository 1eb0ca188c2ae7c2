// Package journal keeps every accepted message, and what became of it.
package journal

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/queue"
	"github.com/crosswalk/crosswalk/internal/trace"
)

// Result is what became of a message on its way in.
type Result string

// The results.
const (
	Accepted  Result = "accepted"
	Duplicate Result = "duplicate" // The same name and content were accepted before.
	Refused   Result = "refused"
	Empty     Result = "empty"     // The record yields no message.
	Unchanged Result = "unchanged" // A complete export's record says what its source last said.
)

// Receipt answers the sender of one message.
type Receipt struct {
	// Number is that of the stored message of this name.
	Number int64
	// Result is Refused when that message has other content, or the message's record is refused.
	Result Result
}

// New is a message on its way in.
type New struct {
	*message.Parsed
	// Number is one that Draw has given, or 0 to have it drawn.
	Number int64
	// Record is the id of its record, or 0. A record's messages are neighbours, and are stored together or not at all.
	Record int64
	// Repeat says that its record's name is taken, so it is either a duplicate or refused.
	Repeat bool
	// Place is as in queue.Item.
	Place int64
}

// Draw returns the next n numbers in the order of acceptance.
func Draw(ctx context.Context, db pg.DB, n int) ([]int64, error) {
	var numbers []int64
	err := db.QueryRow(ctx, `select array(select nextval('crosswalk.numbers') from generate_series(1, $1::integer))`, n).
		Scan(&numbers)
	return numbers, err
}

// Accept stores the messages in the given order, each with its queue item.
// backfillID, unless it is empty, is the handler id of the backfill that takes them.
func Accept(ctx context.Context, tx pgx.Tx, cfg *config.Config, messages []New, backfillID string) (_ []Receipt, err error) {
	messages, end := traced(ctx, messages, backfillID != "")
	defer func() { end(err) }()
	if err := identity.CheckForms(ctx, tx, cfg.Forms()); err != nil {
		return nil, err
	}
	for _, m := range messages {
		if err := cfg.AgreesFor(m.Type); err != nil {
			return nil, err
		}
	}
	receipts, err := takeNames(ctx, tx, cfg, messages)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(receipts, func(r Receipt) bool { return r.Result != Accepted }) ||
		slices.ContainsFunc(messages, func(m New) bool { return m.Repeat }) {
		if receipts, err = settleNames(ctx, tx, cfg, messages, receipts); err != nil {
			return nil, err
		}
	}
	var fresh []queue.NewMessage
	for i, m := range messages {
		if receipts[i].Result == Accepted {
			m.Number = receipts[i].Number
			fresh = append(fresh, m.queued(cfg))
		}
	}
	return receipts, storeBodies(ctx, tx, fresh, backfillID)
}

func (m New) queued(cfg *config.Config) queue.NewMessage {
	return queue.NewMessage{Number: m.Number, Place: m.Place, RootBox: cfg.RootBox(m.Box), Parsed: m.Parsed}
}

// takeNames adds the journal's row for each message whose name is free. The others get no result.
func takeNames(ctx context.Context, tx pgx.Tx, cfg *config.Config, messages []New) ([]Receipt, error) {
	if len(messages) == 0 {
		return nil, nil
	}
	var sources, ids, types, operations, roots, boxes, rootBoxes, channels []string
	var numbers, records, places []int64
	var digests [][]byte
	var indexed []bool
	for _, m := range messages {
		channel := cfg.Channel(m.Parsed)
		sources, ids, digests = append(sources, m.Source), append(ids, m.MessageID), append(digests, m.Digest)
		types, operations, roots = append(types, m.Type), append(operations, string(m.Operation)), append(roots, m.RootMessageID)
		boxes, rootBoxes, channels = append(boxes, m.Box), append(rootBoxes, cfg.RootBox(m.Box)), append(channels, channel)
		numbers, records, places = append(numbers, m.Number), append(records, m.Record), append(places, m.Place)
		indexed = append(indexed, cfg.Index.Allows(channel))
	}

	// Numbers are drawn in the sender's order. Rows go in by name, so that two senders of one file cannot deadlock.
	type numbered struct {
		Position int
		Number   int64
	}
	receipts := make([]Receipt, len(messages))
	err := pg.Each(ctx, tx, func(n numbered) error {
		receipts[n.Position-1] = Receipt{Number: n.Number, Result: Accepted}
		return nil
	}, `
		with sent as materialized (
			select coalesce(nullif(number, 0), nextval('crosswalk.numbers')) as id, *
			from unnest($1::text[], $2::text[], $3::bytea[], $4::text[], $5::text[], $6::text[], $7::text[], $8::text[],
				$9::text[], $10::boolean[], $11::bigint[], $12::bigint[], $13::bigint[])
			with ordinality s(source, message_id, digest, type, operation, root, box, root_box, channel, indexed,
				number, record, place, n)
		), stored as (
			insert into crosswalk.messages (id, source, message_id, digest, type, operation, root_message_id, box, root_box,
				channel, indexed, record, place)
			select id, source, message_id, digest, type, operation, nullif(root, ''), box, root_box, channel, indexed,
				nullif(record, 0), nullif(place, 0)
			from sent s where record = 0 or not exists (
				select from crosswalk.replayed r where (r.source, r.message_id) = (s.source, s.message_id) offset 0)
			order by source collate "C", message_id collate "C", n
			on conflict (source, message_id) do nothing returning id
		)
		select n, id from sent join stored using (id)`,
		sources, ids, digests, types, operations, roots, boxes, rootBoxes, channels, indexed, numbers, records, places)
	return receipts, err
}

// traced gives each message a span. One whose sender has no trace begins its own, unless it is one of a backfill's many.
func traced(ctx context.Context, messages []New, inBackfill bool) (_ []New, end func(error)) {
	var ends []func(error)
	messages = slices.Clone(messages)
	for i, m := range messages {
		if ctx := trace.From(ctx, m.Intent.Trace); trace.In(ctx) || trace.On() && !inBackfill {
			ctx, end := trace.Start(ctx, "accept", "crosswalk.type", m.Type, "crosswalk.source", m.Source)
			own := *m.Parsed
			own.Intent.Trace, messages[i].Parsed, ends = trace.Of(ctx), &own, append(ends, end)
		}
	}
	return messages, func(err error) {
		for _, end := range ends {
			end(err)
		}
	}
}
