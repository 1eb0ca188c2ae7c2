// Package loads keeps the files that people have sent through a mapping: who sent each, and what became of it.
package loads

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/choose"
	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/owner"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/text"
)

func init() {
	const asSent = owner.Untouched("they tell of files as those were")
	owner.Register(owner.Tables{
		Names: []string{"loads", "refused_rows"}, Holds: "loads", Merge: asSent, Respell: asSent,
		Erase:  owner.Erase{Finish: owner.Batched(erase)},
		Retain: owner.Retain{Setting: "bodies", Keep: config.Retention.KeepBodies, Prune: prune},
	})
}

// erase cannot look into a file that waits for its confirmation, nor know whom a refused row is about.
func erase(b *pgx.Batch, e *owner.Erasure) {
	const concerned = `($1 = any(types) or types = '{}')`
	b.Queue(`delete from crosswalk.refused_rows where load_id in (select id from crosswalk.loads where `+concerned+`)`, e.Named.Type)
	b.Queue(`
		update crosswalk.loads set status = 'refused', body = null, examples = null, problem = 'an erasure has removed it; send it again'
		where status <> 'stored' and status <> 'storing' and `+concerned, e.Named.Type)
	b.Queue(`
		update crosswalk.loads set file_name = '(erased)', problem = ''
		where exists (select from unnest($1::text[]) word where strpos(file_name || problem, word) > 0)`, e.Words)
}

func prune(ctx context.Context, p owner.Pruning) (int64, error) {
	tag, err := p.Pool.Exec(ctx, `
		delete from crosswalk.loads where at < now() - case when status in ('stored', 'storing') then $1::interval else '1 day' end`, p.Keep)
	return tag.RowsAffected(), err
}

// Status is where a load stands.
type Status string

// The statuses.
const (
	Checking Status = "checking"
	Checked  Status = "checked" // It waits for its confirmation.
	Refused  Status = "refused"
	Storing  Status = "storing"
	Stored   Status = "stored"
)

// Outcome counts what a load does.
type Outcome struct {
	Records    int `json:"records"`
	Messages   int `json:"messages"`
	Duplicates int `json:"duplicates"`
	Refused    int `json:"refused"`
	// Objects is what its dry run has found, if it has had one. It has no examples.
	Objects *choose.Tally `json:"objects,omitempty"`
	// Its messages' numbers are between these.
	First int64 `json:"first,omitempty"`
	Last  int64 `json:"last,omitempty"`
}

// Load is one file.
type Load struct {
	ID                           int64
	At                           time.Time
	Actor, File, Mapping, Export string
	// Complete means that it is all that its source has, so that what it lacks is deleted.
	Complete bool
	Status   Status
	// Allowed is nil if it may have any type.
	Allowed, Types []string
	Outcome        Outcome
	Problem        string
	Examples       map[string]*choose.FieldTally
}

const columns = `id, at, actor, file_name, mapping, export, complete, status, allowed, types, outcome, problem, examples`

// Add stores one, and sets its ID.
func Add(ctx context.Context, db pg.DB, l *Load, body []byte) error {
	return db.QueryRow(ctx, `
		insert into crosswalk.loads (actor, file_name, mapping, export, complete, status, allowed, types, outcome, body)
		values ($1, $2, $3, $4, $5, $6, $7, coalesce($8::text[], '{}'), $9, $10) returning id`,
		text.Clip(l.Actor, 256), text.Clip(l.File, 256), l.Mapping, l.Export, l.Complete, l.Status, l.Allowed, l.Types, l.Outcome, body).Scan(&l.ID)
}

// Get returns nil if there is none.
func Get(ctx context.Context, db pg.DB, id int64) (*Load, error) {
	return pg.First[Load](ctx, db, `select `+columns+` from crosswalk.loads where id = $1`, id)
}

// Page returns the newest below an id, but for the refused. Unless types is nil, it keeps those that have no other.
func Page(ctx context.Context, db pg.DB, types []string, before int64, most int) ([]Load, error) {
	return pg.All[Load](ctx, db, `
		select `+columns+` from crosswalk.loads where ($1::bigint = 0 or id < $1) and status <> 'refused'
		  and ($2::text[] is null or types <@ $2 and types <> '{}') order by id desc limit $3`, before, types, most)
}

// Due finds one that a worker has to go on with.
const Due = `from crosswalk.loads where status in ('checking', 'storing') and (leased_until is null or leased_until < now()) order by id`

// Lease is how long a load is one worker's without a word from that.
const Lease = 30 * time.Second

// Take leases the oldest that is due, and returns it with its file. It returns nil if there is none.
func Take(ctx context.Context, db pg.DB) (*Load, []byte, error) {
	type row struct {
		Load
		Body []byte
	}
	r, err := pg.First[row](ctx, db, `
		update crosswalk.loads set leased_until = now() + $1::interval where id = (select id `+Due+` limit 1 for update skip locked)
		returning `+columns+`, body`, Lease)
	if r == nil {
		return nil, nil, err
	}
	return &r.Load, r.Body, nil
}

// Renew extends a lease.
func Renew(ctx context.Context, db pg.DB, id int64) error {
	_, err := db.Exec(ctx, `update crosswalk.loads set leased_until = now() + $2::interval where id = $1 and leased_until is not null`, id, Lease)
	return err
}

// Move stores a load as it is now, if it still has a status. Another status ends its lease.
func Move(ctx context.Context, db pg.DB, l *Load, from Status) (moved bool, _ error) {
	tag, err := db.Exec(ctx, `
		update crosswalk.loads set status = $3, types = coalesce($4::text[], '{}'), outcome = $5, problem = $6, export = $8, actor = $9,
			leased_until = case when $3 = $2 then leased_until end,
			examples = case when $3 = 'checked' then $7::json end, body = case when $3 not in ('stored', 'refused') then body end
		where id = $1 and status = $2`, l.ID, from, l.Status, l.Types, l.Outcome, text.Clip(l.Problem, 2000), l.Examples, l.Export, l.Actor)
	return tag.RowsAffected() > 0, err
}

// Row is a record that was refused.
type Row struct {
	Line  int
	Cause string
	// Record is JSON, or empty if it could not be read.
	Record string
}

// SetRefused replaces a load's.
func SetRefused(b *pgx.Batch, id int64, rows []Row) {
	b.Queue(`delete from crosswalk.refused_rows where load_id = $1`, id)
	for i, r := range rows {
		b.Queue(`insert into crosswalk.refused_rows values ($1, $2, $3, $4, $5)`, id, i, r.Line, r.Cause, r.Record)
	}
}

// RefusedRows returns the first, or with 0 all.
func RefusedRows(ctx context.Context, db pg.DB, id int64, most int) ([]Row, error) {
	return pg.All[Row](ctx, db, `
		select line, cause, record from crosswalk.refused_rows where load_id = $1 order by number limit nullif($2::bigint, 0)`, id, most)
}

// Unfinished counts a stored load's messages that are still in the queue, by their status.
func Unfinished(ctx context.Context, db pg.DB, l *Load) (counts map[string]int64, err error) {
	err = db.QueryRow(ctx, `
		select coalesce(json_object_agg(status, n), '{}') from (
			select status, count(*) as n from crosswalk.items i where id between $1 and $2 and exists (
				select from crosswalk.messages m left join crosswalk.records r on r.id = m.record
				where m.id = i.id and (r.mapping = $3 and starts_with(r.export, $4) or starts_with(message_id, $3 || ':' || $4)) offset 0)
			group by status) c`, l.Outcome.First, l.Outcome.Last, l.Mapping, l.Export).Scan(&counts)
	return counts, err
}
