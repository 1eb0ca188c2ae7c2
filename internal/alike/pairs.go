package alike

import (
	"cmp"
	"context"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/alike/weigh"
	"github.com/crosswalk/crosswalk/internal/identity/due"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// Status is where a pair stands.
type Status string

// The statuses.
const (
	Proposed Status = "proposed"
	Stuck    Status = "stuck"    // Proposed, after its merge has failed.
	Sure     Status = "sure"     // To be joined unasked.
	Accepted Status = "accepted" // To be joined for a person.
	Joined   Status = "joined"   // Joined unasked.
	Apart    Status = "apart"
)

// Pair is two objects and where they stand.
type Pair struct {
	weigh.Pair
	Status  Status
	AuditID int64
}

// Names is a pair's two objects.
type Names struct {
	A string `json:"a"`
	B string `json:"b"`
}

// Sorted has the lesser first, as for a pair that is not to be joined.
func (n Names) Sorted() Names { return Names{min(n.A, n.B), max(n.A, n.B)} }

// NamesOf returns those of a pair.
func NamesOf(p weigh.Pair) Names { return Names{p.A, p.B} }

const (
	pairColumns = `a, b, status, bits, doubt, evidence, coalesce(audit_id, 0)`
	isProposal  = `status in ('proposed', 'stuck')`
	isToJoin    = `status in ('sure', 'accepted')`
	// ofObjects is the pairs of the type $1 that have any of the objects $2.
	ofObjects = `ctid = any(array(
		select p.ctid from unnest($2::text[]) k(id) cross join lateral (
			select ctid, type from crosswalk.alike_pairs where a = k.id union all
			select ctid, type from crosswalk.alike_pairs where b = k.id offset 0) p where type = $1))`
	proposedOf = ofObjects + ` and status || '' in ('proposed', 'stuck')`
	// named is those whose objects are in $2 and $3, in either order.
	named = `ctid = any(array(
		select p.ctid from unnest($2::text[] || $3::text[], $3::text[] || $2::text[]) k(a, b) cross join lateral (
			select ctid from crosswalk.alike_pairs p where (p.a, p.b, p.type) = (k.a, k.b, $1) offset 0) p))`
)

func readPairs(ctx context.Context, db pg.DB, rest string, args ...any) (all []Pair, err error) {
	type row struct {
		A, B     string
		Status   Status
		Bits     float64
		Doubt    string
		Evidence []byte
		AuditID  int64
	}
	err = pg.Each(ctx, db, func(r row) error {
		p := Pair{Pair: weigh.Pair{A: r.A, B: r.B, Bits: r.Bits, Doubt: r.Doubt}, Status: r.Status, AuditID: r.AuditID}
		p.Probability = (&weigh.Verdict{Bits: r.Bits}).Probability()
		err := json.Unmarshal(r.Evidence, &p.Fields)
		all = append(all, p)
		return err
	}, `select `+pairColumns+` from crosswalk.alike_pairs where `+rest, args...)
	return all, err
}

func sides(pairs []Names) (as, bs []string) {
	for _, p := range pairs {
		as, bs = append(as, p.A), append(bs, p.B)
	}
	return as, bs
}

// Named returns the stored ones among some pairs.
func Named(ctx context.Context, db pg.DB, typ string, pairs []Names) ([]Pair, error) {
	as, bs := sides(pairs)
	return readPairs(ctx, db, named, typ, as, bs)
}

// Proposals returns the likeliest. A limit of 0 means all.
func Proposals(ctx context.Context, db pg.DB, typ string, limit int64) ([]Pair, error) {
	return readPairs(ctx, db, `type = $1 and `+isProposal+` order by type, bits desc, a, b limit nullif($2::bigint, 0)`, typ, limit)
}

// ProposalsOf returns those of some objects.
func ProposalsOf(ctx context.Context, db pg.DB, typ string, objectIDs []string) ([]Pair, error) {
	return readPairs(ctx, db, proposedOf+` order by bits desc`, typ, objectIDs)
}

// Open is a proposal without its evidence.
type Open struct {
	weigh.Proposal
	Stuck bool
}

const selectOpen = `select a, b, status = 'stuck' from crosswalk.alike_pairs where `

// EachOpen goes through all of a type's.
func EachOpen(ctx context.Context, db pg.DB, typ string, fn func(Open)) error {
	return pg.Each(ctx, db, func(o Open) error { fn(o); return nil }, selectOpen+`type = $1 and `+isProposal, typ)
}

// OpenOf returns those of some objects.
func OpenOf(ctx context.Context, db pg.DB, typ string, objectIDs []string) ([]Open, error) {
	return pg.All[Open](ctx, db, selectOpen+proposedOf, typ, objectIDs)
}

// CountProposals stops at most.
func CountProposals(ctx context.Context, db pg.DB, typ string, most int) (n int, err error) {
	err = db.QueryRow(ctx, `select count(*) from (select from crosswalk.alike_pairs where type = $1 and `+isProposal+` limit $2) p`, typ, most).Scan(&n)
	return n, err
}

// ToJoin returns the oldest pairs that are to be joined.
func ToJoin(ctx context.Context, db pg.DB, typ string, most int) ([]Pair, error) {
	return readPairs(ctx, db, `type = $1 and `+isToJoin+` order by type, turn limit $2`, typ, most)
}

// withMerged is the objects $2 of the type $1, as holder, each with its own id and those that were merged into it.
const withMerged = `(
	select k.holder, m.id from unnest($2::text[]) k(holder) cross join lateral (
		select k.holder as id union all
		select object_id from crosswalk.objects o where (o.type, o.merged_into) = ($1, k.holder) offset 0) m)`

// JoinedInto returns the ids of the objects that have been joined unasked, and are now in one of those given.
func JoinedInto(ctx context.Context, db pg.DB, typ string, objectIDs []string) ([]Names, error) {
	return pg.All[Names](ctx, db, `
		select holder, id from `+withMerged+` m
		where exists (select from crosswalk.alike_pairs where b = id and (type, status) = ($1, 'joined') offset 0)`, typ, objectIDs)
}

// ApartFrom returns, for some objects, the others that they are not, under the ids that those have now.
func ApartFrom(ctx context.Context, db pg.DB, typ string, objectIDs []string) ([]Names, error) {
	return pg.All[Names](ctx, db, `
		select holder, coalesce((select merged_into from crosswalk.objects o where (o.type, o.object_id) = ($1, other)), other)
		from `+withMerged+` m cross join lateral (
			select b, type, status from crosswalk.alike_pairs where a = id union all
			select a, type, status from crosswalk.alike_pairs where b = id offset 0) p(other, type, status)
		where (type, status) = ($1, 'apart')`, typ, objectIDs)
}

// Remove deletes those of some pairs that have one of the statuses.
func Remove(b *pgx.Batch, typ string, pairs []Names, statuses ...Status) {
	if as, bs := sides(pairs); len(pairs) > 0 {
		b.Queue(`delete from crosswalk.alike_pairs where `+named+` and status || '' = any($4::text[])`, typ, as, bs, statuses)
	}
}

// Put stores pairs. What was found unasked does not replace a person's word, nor a proposal the cause of a failed merge.
func Put(b *pgx.Batch, typ string, status Status, auditID int64, pairs ...weigh.Pair) error {
	if len(pairs) == 0 {
		return nil
	}
	var names []Names
	var bits []float64
	var doubts, evidence []string
	for _, p := range pairs {
		raw, err := json.Marshal(p.Fields)
		if err != nil {
			return err
		}
		n := NamesOf(p)
		if status == Proposed || status == Stuck || status == Apart {
			n = n.Sorted()
		}
		names, bits, doubts, evidence = append(names, n), append(bits, p.Bits), append(doubts, p.Doubt), append(evidence, string(raw))
	}
	conflict := `do nothing`
	switch status {
	case Proposed:
		conflict = `do update set bits = excluded.bits, evidence = excluded.evidence,
			doubt = case p.status when 'stuck' then p.doubt else excluded.doubt end where p.` + isProposal
	case Sure:
		Remove(b, typ, names, Proposed)
	case Stuck, Accepted, Joined, Apart:
		Remove(b, typ, names, Proposed, Stuck, Sure, Accepted, Joined, Apart)
	}
	as, bs := sides(names)
	b.Queue(`
		insert into crosswalk.alike_pairs as p (type, a, b, status, bits, doubt, evidence, audit_id)
		select $1, a, b, $4, bits, doubt, evidence::json, nullif($8::bigint, 0)
		from unnest($2::text[], $3::text[], $5::float8[], $6::text[], $7::text[]) n(a, b, bits, doubt, evidence)
		on conflict (a, b, type) `+conflict, typ, as, bs, status, bits, doubts, evidence, auditID)
	return nil
}

// Void has objects looked at afresh. The joins that were planned for them are dropped, also by a scan that is under way.
func Void(ctx context.Context, tx pgx.Tx, typ string, objectIDs ...string) error {
	_, err := void(ctx, tx, typ, objectIDs, nil)
	return err
}

// void returns the joins that it has dropped. The erased do not go in line.
func void(ctx context.Context, tx pgx.Tx, typ string, objectIDs, erased []string) (dropped []Names, err error) {
	if err := Lock(ctx, tx, typ); err != nil {
		return nil, err
	}
	var b pgx.Batch
	all := slices.Clone(objectIDs)
	// The other joins of an object that is kept may have rested on the one that goes.
	for some := objectIDs; len(some) > 0; {
		planned, err := pg.All[Names](ctx, tx, `delete from crosswalk.alike_pairs where `+ofObjects+` and status || '' = 'sure' returning a, b`, typ, some)
		if err != nil {
			return nil, err
		}
		as, bs := sides(planned)
		dropped, all, some = append(dropped, planned...), slices.Concat(all, as, bs), as
	}
	all = slices.Compact(slices.Sorted(slices.Values(all)))
	hashes := make([]int64, len(all))
	for i, id := range all {
		hashes[i] = pg.LockKey(id)
	}
	b.Queue(`update crosswalk.alike_types set voided = voided || $2::bigint[] where type = $1 and scan is not null`, typ, hashes)
	Reopen(&b, typ, slices.DeleteFunc(all, func(id string) bool { return slices.Contains(erased, id) })...)
	return dropped, pg.Send(ctx, tx, &b)
}

// Reopen has objects looked at, whether they have changed or not.
func Reopen(b *pgx.Batch, typ string, objectIDs ...string) {
	b.Queue(`update crosswalk.alike_profiles set looked = false where type = $1 and object_id = any($2::text[])`, typ, objectIDs)
	due.Alike.Add(b, typ, objectIDs...)
}

// Part notes that pairs are not one thing.
func Part(ctx context.Context, tx pgx.Tx, typ string, pairs ...weigh.Pair) error {
	var ids []string
	for _, p := range pairs {
		ids = append(ids, p.A, p.B)
	}
	if err := Void(ctx, tx, typ, ids...); err != nil {
		return err
	}
	var b pgx.Batch
	return cmp.Or(Put(&b, typ, Apart, 0, pairs...), pg.Send(ctx, tx, &b))
}

// RemoveOpen deletes the proposals of objects that are gone.
func RemoveOpen(b *pgx.Batch, typ string, objectIDs []string) {
	if len(objectIDs) > 0 {
		b.Queue(`delete from crosswalk.alike_pairs where `+proposedOf, typ, objectIDs)
	}
}

// LastTurn returns a number above those of all pairs so far.
func LastTurn(ctx context.Context, db pg.DB) (turn int64, err error) {
	err = db.QueryRow(ctx, `select nextval(pg_get_serial_sequence('crosswalk.alike_pairs', 'turn'))`).Scan(&turn)
	return turn, err
}

// JoinedSince counts the pairs that have been joined unasked after a turn.
func JoinedSince(ctx context.Context, db pg.DB, typ string, turn int64) (n int, err error) {
	err = db.QueryRow(ctx, `select count(*) from crosswalk.alike_pairs where (type, status) = ($1, 'joined') and turn > $2`, typ, turn).Scan(&n)
	return n, err
}

// TakeNext returns the likeliest proposal that no other desk has and the reviewer has not put off, or nil. It is then that desk's for a while.
func TakeNext(ctx context.Context, tx pgx.Tx, typ, reviewer, desk string) (*Pair, error) {
	taken, err := pg.All[Names](ctx, tx, `
		update crosswalk.alike_pairs set taken_by = $3, taken_until = now() + interval '10 minutes' where ctid = (
			select ctid from crosswalk.alike_pairs where type = $1 and `+isProposal+` and $2 <> all(put_off)
			  and (taken_by is null or taken_by = $3 or taken_until < now()) order by type, bits desc, a, b limit 1 for update skip locked)
		returning a, b`, typ, reviewer, desk)
	pairs, failure := Named(ctx, tx, typ, taken)
	if len(pairs) == 0 {
		return nil, cmp.Or(err, failure)
	}
	return &pairs[0], nil
}

// PutOff leaves a proposal to other reviewers.
func PutOff(ctx context.Context, db pg.DB, typ, reviewer string, pair Names) error {
	_, err := db.Exec(ctx, `update crosswalk.alike_pairs set put_off = put_off || $4::text, taken_by = null where `+named,
		typ, []string{pair.A}, []string{pair.B}, reviewer)
	return err
}

// TakeUp ends that for all that a reviewer has put off.
func TakeUp(ctx context.Context, db pg.DB, typ, reviewer string) error {
	_, err := db.Exec(ctx, `update crosswalk.alike_pairs set put_off = array_remove(put_off, $2) where type = $1 and `+isProposal+` and $2 = any(put_off)`,
		typ, reviewer)
	return err
}
