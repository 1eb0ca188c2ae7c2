package export

import (
	"bytes"
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/choose"
	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// enrolment is the members that a batch adds or changes, as columns.
type enrolment struct {
	subjects        []subject
	hashes, digests [][]byte
	// places has that of each subject. The last record about it counts.
	places map[subject]int
}

func (en *enrolment) add(s subject, hash, digest []byte) {
	if at, ok := en.places[s]; ok {
		en.hashes[at], en.digests[at] = hash, digest
		return
	}
	en.places[s] = len(en.subjects)
	en.subjects, en.hashes, en.digests = append(en.subjects, s), append(en.hashes, hash), append(en.digests, digest)
}

// enrol notes that the export has had the records' objects, and makes members of those that were none.
func (e *Export) enrol(ctx context.Context, tx pgx.Tx, receipts []intake.Receipt, verdicts []verdict) error {
	en := enrolment{places: map[subject]int{}}
	for i := range receipts {
		r := &receipts[i]
		for j, s := range verdicts[i].standings {
			if r.Err != nil || r.Messages[j].Operation == message.Identify {
				continue
			}
			var hash []byte
			if len(r.Messages) == 1 && !r.Redacted {
				hash = e.hash(&r.Record)
			}
			if s.Member == 0 || s.Reported || !bytes.Equal(hash, s.RecordHash) {
				en.add(memberOf(r.Messages[j]), hash, r.Messages[j].Digest)
			} else {
				e.see(s.Member)
			}
		}
	}
	if len(en.subjects) == 0 {
		return nil
	}
	c := columnsOf(en.subjects)
	ids, err := pg.Column[int64](ctx, tx, `
		insert into crosswalk.export_members (mapping, source, type, system_id, entity_id, record_hash, digest)
		select $1, * from unnest($2::text[], $3::text[], $4::text[], $5::text[], $6::bytea[], $7::bytea[])
		on conflict (type, system_id, entity_id, mapping, source)
		do update set reported = null, record_hash = excluded.record_hash, digest = excluded.digest returning id`,
		e.Mapping, c.sources, c.types, c.systems, c.entities, en.hashes, en.digests)
	for _, id := range ids {
		e.see(id)
	}
	return err
}

// Forget is for records that their sources have never sent after all. No export can then lack them.
func Forget(b *pgx.Batch, records message.Keys, sources []string) {
	if len(sources) > 0 {
		b.Queue(`
			delete from crosswalk.export_members where ctid = any(array(
				select m.ctid from unnest($1::text[], $2::text[], $3::text[], $4::text[]) k(type, system_id, entity_id, source)
				cross join lateral (
					select ctid from crosswalk.export_members m
					where (m.type, m.system_id, m.entity_id, m.source) = (k.type, k.system_id, k.entity_id, k.source) offset 0) m))`,
			records.Types, records.Systems, records.Entities, sources)
	}
}

// enrolOthers makes members of the records that the source has sent in other ways, so that the export can lack those too.
// Where other mappings export parts of the same type, a record must have been there when each of them last began.
// A mapping with several types says nothing of which it has whole.
func (e *Export) enrolOthers(ctx context.Context, tx pgx.Tx) error {
	if e.Config.Mappings[e.Mapping].Partial {
		return nil
	}
	return pg.Unpinned(ctx, tx, 0, pg.LockKey("enrol"), func() error {
		_, err := tx.Exec(ctx, `
			with kinds as materialized (select distinct mapping, source, type, system_id from crosswalk.export_members),
			own as materialized (
				select source, type, system_id, least($2, (
					select min(coalesce((select max(began) from crosswalk.exports where mapping = o.mapping and last_member is not null), 0))
					from kinds o where (o.source, o.type) = (k.source, k.type) and o.mapping <> $1)) as before
				from kinds k where mapping = $1 and (select count(distinct type) from kinds where mapping = $1) = 1
			), others as materialized (
				select own.*, i.entity_id, i.object_id from own join crosswalk.identifiers i using (type, system_id) where not exists (
					select from crosswalk.export_members m
					where (m.type, m.system_id, m.entity_id, m.source) = (i.type, i.system_id, i.entity_id, own.source))
			)
			insert into crosswalk.export_members (mapping, source, type, system_id, entity_id)
			select distinct $1, source, type, system_id, entity_id from others r
			where exists (select from crosswalk.objects o where (o.type, o.object_id) = (r.type, r.object_id) and not deleted) and case
				when exists (select from crosswalk.chosen g where (g.type, g.object_id) = (r.type, r.object_id) and `+choose.Current+`)
				then exists (
					select from crosswalk.contributions c
					where (c.type, c.system_id, c.entity_id, c.source) = (r.type, r.system_id, r.entity_id, r.source)
						and not deleted and message < r.before)
				else exists (select from crosswalk.marks m where (m.type, m.object_id, m.source) = (r.type, r.object_id, r.source) and message < r.before)
					and not exists (
						select from crosswalk.identifiers i join crosswalk.export_members m using (type, system_id, entity_id)
						where (i.type, i.object_id, m.source) = (r.type, r.object_id, r.source))
			end`, e.Mapping, e.began)
		return err
	})
}
