package api

import (
	"cmp"
	"context"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/target/held"
)

// A row of crosswalk.held is locked after the engine's locks, and before any row of crosswalk.unsent.

// record is one of an object's at a target.
type record struct {
	ID      string
	Deleted bool
	*held.Record
	// noted is false if nothing is stored of it.
	noted bool
	// told is the number of the message that tells of it, if one does.
	told int64
}

type storedRecord struct {
	ID              string
	Deleted, Echoes bool
	Record          []byte
}

// selectRecords goes with Key.args. A record that has no row yet may be that of a create which is not settled.
const selectRecords = `
	select i.entity_id, exists (
			select from crosswalk.deleted_records d where (d.type, d.system_id, d.entity_id) = ($1, $3, i.entity_id)),
		exists (select from crosswalk.targets where name = $3 and $1 = any(echoes)),
		coalesce(
			(select record::text from crosswalk.held h where (h.type, h.system_id, h.entity_id) = ($1, $3, i.entity_id)),
			(select create_record from crosswalk.unsent where` + isKey + `))
	from crosswalk.identifiers i where (i.type, i.object_id) = ($1, $2) and i.system_id || '' = $3` + inOrder

func queueRecords(b *pgx.Batch, k Key, into *[]record) {
	*into = nil
	pg.QueueEach(b, func(s storedRecord) (err error) {
		r := record{ID: s.ID, Deleted: s.Deleted, Record: &held.Record{Unknown: s.Record == nil}, noted: s.Record != nil}
		if r.noted {
			err = json.Unmarshal(s.Record, r.Record)
		}
		r.Echoes, *into = s.Echoes, append(*into, r)
		return err
	}, selectRecords, k.args()...)
}

// lockRecord gives an identifier a row unless it has been erased, and locks that.
func lockRecord(b *pgx.Batch, typ string, id message.Identifier) {
	b.Queue(`
		insert into crosswalk.held as h (type, system_id, entity_id)
		select $1::text, $2::text, $3::text where exists (
			select from crosswalk.identifiers where (type, system_id, entity_id) = ($1, $2, $3))
		on conflict (type, system_id, entity_id) do update set untold = h.untold where false`, typ, id.SystemID, id.EntityID)
}

func (r record) save(b *pgx.Batch, k Key) error {
	raw, err := json.Marshal(r.Record)
	b.Queue(`
		insert into crosswalk.held as h (type, system_id, entity_id, record, untold, told)
		values ($1, $2, $3, $4::text::json, $5, nullif($6::bigint, 0))
		on conflict (type, system_id, entity_id) do update set record = excluded.record, untold = $5, told = coalesce(excluded.told, h.told)`,
		k.Type, k.Target, r.ID, string(raw), r.Untold, r.told)
	return err
}

func (k Key) identifier(entity string) message.Identifier {
	return message.Identifier{SystemID: k.Target, EntityID: entity}
}

func named(records []record, id string) *record {
	if i := slices.IndexFunc(records, func(r record) bool { return r.ID == id }); i >= 0 {
		return &records[i]
	}
	return nil
}

func (r record) inherited() bool { return r.Before != nil && !r.Before.Taken }

// takeOver works out what a record of an earlier release holds. That has kept only a digest of its last body.
func (s *state) takeOver(ctx context.Context, a *config.API, r *record) {
	r.Before.Taken, r.Object = true, held.Digest(s.ObjectID)
	if a == nil || s.now == nil {
		return
	}
	c := &config.Call{Body: a.Body}
	d, err := s.draft(ctx, c, nil)
	if err != nil {
		return
	}
	// A create's body had no id.
	before := s.object()
	before.ID = nil
	first, _ := render(ctx, c, before) // After an error it matches nothing.
	sure := slices.Contains([]string{held.Digest(r.ID, d.body), held.Digest(r.ID, first.body)}, r.Before.Sent)
	if r.Assume(d.sent, sure); sure {
		r.Program = held.Digest(a.Body.Source())
	}
}

// Inherited is a record that an earlier release has written to.
type Inherited struct {
	Key
	Entity string
	// Made means that we have created or found it, and so its target has not brought it up.
	Made bool
}

// AnyInherited is a query that has a row while any is left.
const AnyInherited = `from crosswalk.held where inherited`

// NextInherited returns some, all of one type.
func NextInherited(ctx context.Context, db pg.DB) ([]Inherited, error) {
	return pg.All[Inherited](ctx, db, `
		select h.type, coalesce(i.object_id, ''), h.system_id, h.entity_id, i.taught_by is null
		from (select * from crosswalk.held where inherited and type = (select min(type) from crosswalk.held where inherited) limit 100) h
		left join lateral (
			select object_id, taught_by from crosswalk.identifiers i
			where (i.type, i.system_id, i.entity_id) = (h.type, h.system_id, h.entity_id) limit 1) i on true`)
}

// TakeOver notes what such a record holds, before its object changes. The caller has locked the type.
func (i Inherited) TakeOver(ctx context.Context, tx pgx.Tx, cfg *config.Config, handlers *handler.Registry) error {
	var b pgx.Batch
	_, err := tx.Exec(ctx, `update crosswalk.held set inherited = false where (type, system_id, entity_id) = ($1, $2, $3)`,
		i.Type, i.Target, i.Entity)
	if err != nil || cfg.Feed.APIs(i.Type)[i.Target] == nil {
		return err
	}
	s, err := reader{cfg, handlers}.read(ctx, tx, i.Key)
	if err != nil || named(s.records, i.Entity) == nil {
		return err
	}
	return cmp.Or(named(s.records, i.Entity).save(&b, i.Key), pg.Send(ctx, tx, &b))
}
