package journal

import (
	"context"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/queue"
)

// Selection picks kept records. An empty field picks all.
type Selection struct {
	IDs             []int64
	Mapping, Export string
}

// Select returns a query for the ids of the picked records. Unless f is nil, one of each record's messages must pass it.
func (s Selection) Select(f *Filter) (string, pgx.NamedArgs) {
	from, args := `crosswalk.records`, pgx.NamedArgs{}
	if f != nil {
		var passing string
		passing, args = f.Select("id")
		from = `(
			select distinct r.* from (` + passing + `) e cross join lateral (
				select id, mapping, export from crosswalk.records
				where id = (select record from crosswalk.messages m where m.id = e.id) and e.id = any(messages)
				union all
				select id, mapping, export from crosswalk.records where failure = e.id offset 0) r) r`
	}
	sql := `select id from ` + from + ` where @mapping in ('', mapping) and @export in ('', export)`
	if len(s.IDs) > 0 {
		sql += ` and id = any(@records::bigint[])`
	}
	args["mapping"], args["export"], args["records"] = s.Mapping, s.Export, s.IDs
	return sql, args
}

// LastRecord returns the highest id of a kept record, or 0.
func LastRecord(ctx context.Context, db pg.DB) (id int64, err error) {
	err = db.QueryRow(ctx, `select coalesce(max(id), 0) from crosswalk.records`).Scan(&id)
	return id, err
}

// NextRecords returns the selected records in a range of ids, in order, up to a number and a size.
func NextRecords(ctx context.Context, db pg.DB, s Selection, after, upTo int64, most, mostBytes int) ([]Kept, error) {
	byID := `$3::bigint[] is null`
	if len(s.IDs) > 0 {
		byID = `id = any($3::bigint[])`
	}
	return pg.All[Kept](ctx, db, `
		select `+keptColumns+` from (
			select *, sum(octet_length(body)) over (order by id rows between unbounded preceding and 1 preceding) as before
			from (
				select * from crosswalk.records
				where id > $1 and id <= $2 and `+byID+` and $4 in ('', mapping) and $5 in ('', export) order by id limit $6) page
		) r where coalesce(before, 0) < $7 order by id`, after, upTo, s.IDs, s.Mapping, s.Export, most, mostBytes)
}

// LockRecords returns those of the records that are still kept, without their JSON, and keeps other replays off them.
func LockRecords(ctx context.Context, tx pgx.Tx, ids []int64) ([]Kept, error) {
	return pg.All[Kept](ctx, tx, `
		select `+strings.Replace(keptColumns, "r.body", "null::bytea", 1)+` from crosswalk.records r
		where id = any($1::bigint[]) order by id for update`, ids)
}

// UpdateRecord stores what a replay may change about a record.
func UpdateRecord(b *pgx.Batch, k *Kept) {
	b.Queue(`
		update crosswalk.records set mapping = $2, messages = $3::text::bigint[], key = $4, places = convert_from($5, 'UTF8')::json
		where id = $1`, k.ID, k.Mapping, pg.ArrayOf(k.Messages), k.Key, k.placesJSON())
}

// ForgetDelivery removes the entry of a failed delivery all of whose records are stored. It reports whether
// its failed message stands for no other.
func ForgetDelivery(ctx context.Context, tx pgx.Tx, k *Kept) (last bool, err error) {
	err = tx.QueryRow(ctx, `
		with gone as (delete from crosswalk.records where id = $1)
		select not exists (select from crosswalk.records where failure = $2 and id <> $1)`, k.ID, k.Failure).Scan(&last)
	return last, err
}

// Standing is a message that stands for a record.
type Standing struct {
	Number int64
	Name
	Type   string
	Digest []byte
	// Place is where it stands in the order of acceptance.
	Place int64
	// Status is empty until it has finished. One that is undone counts as discarded.
	Status status.Status
}

// Standings returns the messages by their numbers.
func Standings(ctx context.Context, db pg.DB, numbers []int64) (map[int64]Standing, error) {
	all := make(map[int64]Standing, len(numbers))
	return all, pg.Each(ctx, db, func(s Standing) error { all[s.Number] = s; return nil }, `
		select id, source, message_id, type, digest, coalesce(place, id),
			case when undone_by is null then coalesce(status, '') else 'discarded' end
		from crosswalk.messages where id = any($1::bigint[])`, numbers)
}

// Remember has a later repeat of m recognised as a duplicate of the message with that number.
func Remember(b *pgx.Batch, m *message.Parsed, number int64) {
	b.Queue(`
		insert into crosswalk.replayed (source, message_id, digest, message) values ($1, $2, $3, $4)
		on conflict (source, message_id) do update set digest = excluded.digest, message = excluded.message`,
		m.Source, m.MessageID, m.Digest, number)
}

// Replace gives an unfinished message other content, and a fresh start. It keeps its name and number.
// The caller holds the lock on its item.
func Replace(b *pgx.Batch, cfg *config.Config, m New) error {
	envelope, err := encodeEnvelope(m.Parsed)
	if err != nil {
		return err
	}
	channel, numbers := cfg.Channel(m.Parsed), []int64{m.Number}
	b.Queue(`
		update crosswalk.messages set digest = $2, type = $3, operation = $4, root_message_id = nullif($5, ''), box = $6,
			root_box = $7, channel = $8, indexed = $9, place = $10
		where id = $1`, m.Number, m.Digest, m.Type, m.Operation, m.RootMessageID, m.Box,
		cfg.RootBox(m.Box), channel, cfg.Index.Allows(channel), m.Place)
	b.Queue(`update crosswalk.bodies set envelope = $2::text::json, data = nullif($3::text, '')::json where id = $1`,
		m.Number, string(envelope), string(m.Data))
	SetMentions(b, m.Number, &m.Message)
	queue.Drop(b, numbers)
	queue.AddMessages(b, []queue.NewMessage{m.queued(cfg)}, "")
	// The dispatcher replaces a run that is still open.
	queue.Retry(b, numbers, false)
	b.Queue(publishNew, numbers, status.Received, "")
	return nil
}

// DropRecord removes a kept record, and leaves its messages.
func DropRecord(ctx context.Context, db pg.DB, id int64) error {
	_, err := db.Exec(ctx, `delete from crosswalk.records where id = $1`, id)
	return err
}

// DropRaw removes the bytes of a failed delivery.
func DropRaw(b *pgx.Batch, number int64) {
	b.Queue(`update crosswalk.bodies set raw = '' where id = $1`, number)
}
