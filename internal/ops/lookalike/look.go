package lookalike

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/alike"
	"github.com/crosswalk/crosswalk/internal/alike/weigh"
	"github.com/crosswalk/crosswalk/internal/identity/due"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// neighbours is a pool of some objects and those that share their keys, which asks the index what it needs.
type neighbours struct {
	*weigh.Pool
	// counts has how many objects have each key. While wanted is set, a key that it lacks is only noted there.
	counts map[int64]int
	wanted map[int64]bool
	ask    func(keys []int64)
	err    error
}

func (n *neighbours) count(key int64) int {
	if _, known := n.counts[key]; !known && n.wanted != nil {
		n.wanted[key] = true
	} else if !known {
		n.ask([]int64{key})
	}
	return n.counts[key]
}

// prefetch asks at once for all counts that fn turns out to need.
func (n *neighbours) prefetch(fn func()) {
	n.wanted = map[int64]bool{}
	fn()
	n.ask(slices.Collect(maps.Keys(n.wanted)))
	n.wanted = nil
}

// around returns the objects that may be like some, and those named in also. leads says which keys are followed.
func (f *Finder) around(
	ctx context.Context, tx pgx.Tx, s *alike.State, some []*weigh.Profile, also []string, leads func(weigh.Use, int) bool,
) (*neighbours, []*weigh.Profile, error) {
	n, uses := &neighbours{counts: map[int64]int{}}, map[int64]weigh.Use{}
	n.Pool = weigh.NewPool(f.schema, s.Model, s.Objects, n.count)
	fetch := func(keys []int64, listed bool) []alike.Sharing {
		found, err := alike.Sharers(ctx, tx, f.Type, keys, listed)
		for _, key := range keys {
			n.counts[key] = 0
		}
		for _, k := range found {
			n.counts[k.Key] = k.Objects
		}
		n.err = cmp.Or(n.err, err)
		return found
	}
	n.ask = func(keys []int64) { fetch(keys, false) }
	for _, p := range some {
		for _, k := range p.Keys() {
			uses[k.Hash] = k.Use
		}
	}
	others := map[string]bool{}
	for _, k := range fetch(slices.Collect(maps.Keys(uses)), true) {
		if leads(uses[k.Key], k.Objects) {
			also = append(also, k.ObjectIDs...)
		}
	}
	for _, id := range also {
		others[id] = true
	}
	for _, p := range some {
		delete(others, p.ID)
	}
	profiles, err := alike.Profiles(ctx, tx, f.Type, slices.Collect(maps.Keys(others)))
	for _, p := range profiles {
		f.schema.Prepare(p)
	}
	return n, profiles, cmp.Or(n.err, err)
}

// poolFor returns the pool in which some objects are to be looked at. It leaves out those for which skip holds.
func (f *Finder) poolFor(ctx context.Context, tx pgx.Tx, s *alike.State, focus []*weigh.Profile, skip map[string]bool) (*neighbours, error) {
	proposed, err := alike.OpenOf(ctx, tx, f.Type, idsOf(focus))
	if err != nil {
		return nil, err
	}
	var partners []string
	for _, p := range proposed {
		partners = append(partners, p.A, p.B)
	}
	n, others, err := f.around(ctx, tx, s, focus, partners, weigh.Use.Leads)
	if err != nil {
		return nil, err
	}
	for i, p := range slices.Concat(focus, others) {
		if !skip[p.ID] {
			n.Add(p, i < len(focus))
		}
	}
	apart, err := alike.ApartFrom(ctx, tx, f.Type, idsOf(focus))
	for _, p := range apart {
		n.Part(p.A, p.B)
	}
	for _, p := range proposed {
		n.Recall(p.Proposal, p.Stuck)
	}
	n.prefetch(func() { n.Rehearse(ctx) })
	return n, cmp.Or(err, n.err)
}

// store writes what has been found in a pool, and each group as it will be once it is joined. It needs alike.Lock.
func (f *Finder) store(ctx context.Context, tx pgx.Tx, pool *weigh.Pool, found weigh.Findings) error {
	var profiles []*weigh.Profile
	var dropped []string
	var withdrawn []alike.Names
	proposals, joins := pool.Explain(found.Proposals), found.Joins()
	for _, g := range found.Groups {
		profiles = append(profiles, g.Profile)
	}
	for _, j := range joins {
		dropped = append(dropped, j.B)
	}
	for _, p := range found.Withdrawn {
		withdrawn = append(withdrawn, alike.Names(p))
	}
	if len(profiles) > 0 {
		if _, err := alike.Save(ctx, tx, f.Type, profiles, dropped, true); err != nil {
			return err
		}
	}
	var b pgx.Batch
	alike.Remove(&b, f.Type, withdrawn, alike.Proposed)
	return cmp.Or(alike.Put(&b, f.Type, alike.Proposed, 0, proposals...), alike.Put(&b, f.Type, alike.Sure, 0, joins...), pg.Send(ctx, tx, &b))
}

// index brings the profiles of some objects up to date. It returns them all, and those that have changed. It needs alike.Lock.
func (f *Finder) index(ctx context.Context, tx pgx.Tx, ids []string, looked bool) (all, news []*weigh.Profile, _ error) {
	all, gone, err := f.read(ctx, tx, ids)
	if err != nil {
		return nil, nil, err
	}
	if news, err = alike.Save(ctx, tx, f.Type, all, gone, looked); err != nil {
		return nil, nil, err
	}
	var b pgx.Batch
	alike.RemoveOpen(&b, f.Type, gone)
	return all, news, pg.Send(ctx, tx, &b)
}

// look weighs some objects: those that have changed or, with every, all. It needs alike.Lock.
func (f *Finder) look(ctx context.Context, tx pgx.Tx, s *alike.State, ids []string, every bool) error {
	all, focus, err := f.index(ctx, tx, ids, true)
	if every {
		focus = all
	}
	if err != nil || len(focus) == 0 {
		return err
	}
	// The count of objects is from before these were indexed.
	s.Objects = max(s.Objects, len(all))
	n, err := f.poolFor(ctx, tx, s, focus, nil)
	if err != nil {
		return err
	}
	found := n.Settle(ctx, f.config.Join)
	found.Groups = slices.DeleteFunc(found.Groups, func(g weigh.Group) bool { return len(g.Joins) == 0 })
	if err := cmp.Or(n.err, ctx.Err()); err != nil {
		return err
	}
	return f.store(ctx, tx, n.Pool, found)
}

// lookAtDue returns how many it has taken out of the line. It needs alike.Lock.
func (f *Finder) lookAtDue(ctx context.Context, tx pgx.Tx, s *alike.State) (int, error) {
	taken, err := due.Alike.Oldest(ctx, tx, f.Type, page)
	if err != nil {
		return 0, err
	}
	if err := f.look(ctx, tx, s, taken.ObjectIDs, false); err != nil {
		return 0, err
	}
	return len(taken.ObjectIDs), taken.Done(ctx, tx)
}

// ErrUnscanned means that the index is not ready.
var ErrUnscanned = errors.New("its objects are still being indexed under the present settings")

// Model returns what the last scan has learnt.
func (f *Finder) Model(ctx context.Context, db pg.DB) (alike.State, error) {
	s, err := alike.ReadState(ctx, db, f.Type)
	if err == nil && s.Settings != f.settings() {
		err = ErrUnscanned
	}
	return s, err
}

// Like returns the objects that are like some values, each as the B of a pair.
func (f *Finder) Like(ctx context.Context, tx pgx.Tx, values map[string]string) (pairs []weigh.Pair, _ error) {
	s, err := f.Model(ctx, tx)
	if err != nil {
		return nil, err
	}
	one := &weigh.Profile{}
	one.Add(f.schema.Read(func(field string) []string { return []string{values[field]} }))
	f.schema.Prepare(one)
	// A common name alone still gives some who have it.
	for _, leads := range []func(weigh.Use, int) bool{weigh.Use.Leads, func(weigh.Use, int) bool { return true }} {
		n, others, err := f.around(ctx, tx, &s, []*weigh.Profile{one}, nil, leads)
		if err != nil {
			return nil, err
		}
		for _, p := range others {
			n.Add(p, false)
		}
		n.prefetch(func() { n.Like(one) })
		if pairs = n.Like(one); len(pairs) > 0 || n.err != nil || len(values) > 1 {
			return pairs, n.err
		}
	}
	return nil, nil
}
