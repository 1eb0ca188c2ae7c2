package alikeops

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/alike"
	"github.com/crosswalk/crosswalk/internal/alike/weigh"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/journal/audit"
	"github.com/crosswalk/crosswalk/internal/loop"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/temporal/cluster"
	"github.com/crosswalk/crosswalk/internal/text"
)

// mostPairs bounds one request.
const mostPairs = 100_000

// Decision is a person's word on some pairs. An id that has been merged means the object that it is in now.
type Decision struct {
	Type  string
	Pairs []alike.Names
	By    ops.Author
}

// Decided is what has come of it.
type Decided struct {
	// Settled counts the pairs that are now as the person has said.
	Settled int `json:"settled"`
	// Left has the others.
	Left    []Unsettled `json:"left,omitempty"`
	AuditID int64       `json:"audit_id"`
}

// Unsettled is a pair that could not be settled.
type Unsettled struct {
	A   string `json:"a"`
	B   string `json:"b"`
	Why string `json:"why"`
}

func (o *Ops) check(d Decision) error {
	_, err := o.finder(d.Type)
	if err == nil && len(d.Pairs) > mostPairs {
		err = ops.Invalidf("at most %d pairs can be settled at once", mostPairs)
	}
	for _, p := range d.Pairs {
		if err = cmp.Or(err, ops.CheckTexts(p.A, p.B)); err == nil && (p.A == "" || p.B == "" || p.A == p.B) {
			err = ops.Invalidf("a pair needs the ids of two objects, and has %q and %q", text.Clip(p.A, 100), text.Clip(p.B, 100))
		}
	}
	return err
}

func idsOf(pairs []alike.Names) (ids []string) {
	for _, p := range pairs {
		ids = append(ids, p.A, p.B)
	}
	return ids
}

// record audits a decision, and returns each pair once, as it stands now and with its evidence. same has those that are one object.
func (o *Ops) record(ctx context.Context, tx pgx.Tx, d Decision, action string, r *Decided) (open []weigh.Pair, same []alike.Names, _ error) {
	if err := alike.Lock(ctx, tx, d.Type); err != nil {
		return nil, nil, err
	}
	holders, err := identity.Holders(ctx, tx, d.Type, idsOf(d.Pairs))
	if err != nil {
		return nil, nil, err
	}
	if err := o.exist(ctx, tx, d.Type, slices.Compact(slices.Sorted(maps.Values(holders)))); err != nil {
		return nil, nil, err
	}
	var names []alike.Names
	known := map[alike.Names]weigh.Pair{}
	for _, p := range d.Pairs {
		now := alike.Names{A: holders[p.A], B: holders[p.B]}.Sorted()
		if _, twice := known[now]; now.A == now.B {
			same = append(same, p)
		} else if !twice {
			names, known[now] = append(names, now), weigh.Pair{A: holders[p.A], B: holders[p.B]}
		}
	}
	stored, err := alike.Named(ctx, tx, d.Type, names)
	if err != nil {
		return nil, nil, err
	}
	for _, p := range stored {
		known[alike.NamesOf(p.Pair).Sorted()] = p.Pair
	}
	for _, n := range names {
		open = append(open, known[n])
	}
	details := audit.Details{Type: d.Type, Selection: text.Plural(len(d.Pairs), "pair")}
	if len(d.Pairs) == 1 {
		details = audit.Details{Type: d.Type, ObjectID: holders[d.Pairs[0].A], From: []string{holders[d.Pairs[0].B]}}
	}
	if r.AuditID, err = audit.Record(ctx, tx, d.By, action, details, ""); err != nil {
		return nil, nil, err
	}
	return open, same, audit.Count(ctx, tx, r.AuditID, int64(len(open)))
}

// exist refuses an id that is neither in the map nor among the rows that have been looked at.
func (o *Ops) exist(ctx context.Context, tx pgx.Tx, typ string, ids []string) error {
	met, err := identity.Ages(ctx, tx, typ, ids)
	if err != nil {
		return err
	}
	ids = slices.DeleteFunc(ids, func(id string) bool { return met[id].ID != "" })
	rows, err := alike.Profiles(ctx, tx, typ, ids)
	for _, p := range rows {
		met[p.ID] = identity.Age{ID: p.ID}
	}
	if i := slices.IndexFunc(ids, func(id string) bool { return met[id].ID == "" }); i >= 0 && err == nil {
		return ops.NotFoundf("there is no %s %s; nothing has been settled", typ, text.Clip(ids[i], 100))
	}
	return err
}

// Reject notes that each pair is two things. It is never proposed or joined again.
func (o *Ops) Reject(ctx context.Context, d Decision) (Decided, error) {
	if err := o.check(d); err != nil {
		return Decided{}, err
	}
	return pg.FromTx(ctx, o.Pool, func(tx pgx.Tx) (r Decided, _ error) {
		open, same, err := o.record(ctx, tx, d, "alike reject", &r)
		if err != nil {
			return r, err
		}
		for _, p := range same {
			r.Left = append(r.Left, Unsettled{p.A, p.B, "they are one object by now, which has to be unmerged"})
		}
		r.Settled = len(d.Pairs) - len(same)
		return r, alike.Part(ctx, tx, d.Type, open...)
	})
}

// Accept has a worker merge each pair into its older object, and returns when it has.
func (o *Ops) Accept(ctx context.Context, d Decision) (r Decided, err error) {
	if err := o.check(d); err != nil {
		return r, err
	}
	if err := o.WithTemporal(ctx, func(c *cluster.Cluster) error { return ops.RequireWorker(ctx, c, "a merge") }); err != nil {
		return r, err
	}
	var waiting []alike.Names
	refusals := map[alike.Names]string{}
	f, _ := o.finder(d.Type) // It has been checked.
	err = pg.InTx(ctx, o.Pool, func(tx pgx.Tx) error {
		open, _, err := o.record(ctx, tx, d, "alike accept", &r)
		if err != nil {
			return err
		}
		now, err := f.Standing(ctx, tx, idsOf(d.Pairs))
		waiting, open = nil, slices.DeleteFunc(open, func(p weigh.Pair) bool {
			refusals[alike.NamesOf(p).Sorted()] = now.Obstacle(p.A, p.B)
			return now.Obstacle(p.A, p.B) != ""
		})
		for _, p := range open {
			waiting = append(waiting, alike.NamesOf(p))
		}
		var b pgx.Batch
		return cmp.Or(err, alike.Put(&b, d.Type, alike.Accepted, r.AuditID, open...), pg.Send(ctx, tx, &b))
	})
	if err == nil {
		err = o.awaitJoins(ctx, d.Type, waiting, refusals)
	}
	if err != nil {
		return r, err
	}
	holders, err := identity.Holders(ctx, o.Pool, d.Type, idsOf(d.Pairs))
	for _, p := range d.Pairs {
		if now := (alike.Names{A: holders[p.A], B: holders[p.B]}); now.A == now.B {
			r.Settled++
		} else {
			r.Left = append(r.Left, Unsettled{p.A, p.B, cmp.Or(refusals[now.Sorted()], "one of them has gone or changed meanwhile")})
		}
	}
	return r, err
}

// awaitJoins notes why those that have failed did.
func (o *Ops) awaitJoins(ctx context.Context, typ string, waiting []alike.Names, refusals map[alike.Names]string) error {
	const watched = 1000
	for some := range slices.Chunk(waiting, watched) {
		err := loop.Poll(ctx, 50*time.Millisecond, func() (bool, error) {
			pairs, err := ops.Read(ctx, o.Ops, func(tx pgx.Tx) ([]alike.Pair, error) { return alike.Named(ctx, tx, typ, some) })
			for _, p := range pairs {
				if p.Status == alike.Stuck {
					refusals[alike.NamesOf(p.Pair)] = p.Doubt
				}
			}
			return !slices.ContainsFunc(pairs, func(p alike.Pair) bool { return p.Status == alike.Accepted }), err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
