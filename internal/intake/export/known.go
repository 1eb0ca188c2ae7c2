package export

import (
	"context"
	"crypto/sha256"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/intake"
)

// Mapping a record costs several times as much as reading it. So a member remembers a hash of the last record that
// yielded its message alone, with that message's digest. That stays true whatever happens to the object.

// mostQueued bounds the work of leaving out the objects that have a message in the queue.
// With a longer queue every record is mapped.
const mostQueued = 3000

// hash stands for a record and the mapping as it is today.
func (e *Export) hash(r *intake.Record) []byte {
	sum := sha256.New()
	sum.Write(e.fingerprint)
	sum.Write(r.Original.Headers)
	sum.Write(r.Original.JSON)
	return sum.Sum(nil)[:16]
}

// known is a record that is unchanged, as things stand before its batch. Member is 0 for any other.
type known struct {
	Member   int64
	ObjectID string
}

// findKnown finds the unmapped records whose message is plainly what its source last said:
// it is done, and nothing about its object is in the queue. The others are for judge.
func (e *Export) findKnown(ctx context.Context, tx pgx.Tx, records []intake.Record) ([]known, error) {
	hashes, some := make([][]byte, len(records)), false
	for i := range records {
		if records[i].Unmapped() {
			hashes[i], some = e.hash(&records[i]), true
		}
	}
	found := make([]known, len(records))
	source := intake.SourceOf(e.Config, e.Mapping)
	if !some || e.isTarget(source) {
		return found, nil
	}
	rows, _ := tx.Query(ctx, `
		with queued as materialized (
			select id from crosswalk.items where source = $3 order by source, group_id, id limit $4
		), busy as materialized (
			select o.object_id from queued q
			cross join lateral (select * from crosswalk.claims c where c.item_id = q.id offset 0) k
			cross join lateral (`+objectOf+`) o
			where o.object_id is not null
		)
		select h.n, k.id, o.object_id from unnest($1::bytea[]) with ordinality h(hash, n)
		cross join lateral (
			select id, source, type, system_id, entity_id, digest, false as identify from crosswalk.export_members
			where record_hash = h.hash and source = $3 and reported is null limit 1) k
		cross join lateral (`+objectOf+`) o
		cross join lateral (`+lastFinished+`) last
		where (select count(*) < $4 from queued) and last.digest = k.digest and last.status = 'done'
			and o.object_id not in (select object_id from busy)`,
		hashes, e.Config.SystemID, source, mostQueued) // The rows carry the error.
	var position int
	var k known
	_, err := pgx.ForEachRow(rows, []any{&position, &k.Member, &k.ObjectID}, func() error { found[position-1] = k; return nil })
	return found, err
}

// forgetTouched forgets the known records whose objects the batch has news about, since the order of the
// two then counts. It reports whether there was one.
func forgetTouched(all []known, verdicts []verdict) bool {
	touched := map[string]bool{}
	for i := range verdicts {
		for _, s := range verdicts[i].standings {
			touched[s.ObjectID] = touched[s.ObjectID] || !verdicts[i].unchanged
		}
	}
	some := false
	for i, k := range all {
		if k.Member != 0 && touched[k.ObjectID] {
			all[i], some = known{}, true
		}
	}
	return some
}
