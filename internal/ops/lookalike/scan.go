package lookalike

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/alike"
	"github.com/crosswalk/crosswalk/internal/alike/weigh"
	"github.com/crosswalk/crosswalk/internal/identity/due"
	"github.com/crosswalk/crosswalk/internal/ops/setup"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/step"
)

// scanning is the work on one scan. One that is cut off begins again, and finds little left to write.
type scanning struct {
	*Finder
	// name is empty in a dry run.
	name   string
	ids    []string
	model  *weigh.Model
	result step.Scanned
}

// Scan learns, looks at every object, and makes the joins.
func (f *Finder) Scan(ctx context.Context, dryRun bool) (step.Scanned, error) {
	s := &scanning{Finder: f, result: step.Scanned{Type: f.Type}}
	if dryRun {
		err := s.lookAtAll(ctx)
		return s.result, err
	}
	s.name = uuid.NewString()
	turn, err := alike.LastTurn(ctx, f.Pool)
	if err != nil {
		return s.result, err
	}
	covered, err := pg.FromTx(ctx, f.Pool, func(tx pgx.Tx) (due.Taken, error) { return alike.BeginScan(ctx, tx, f.Type, s.name) })
	for _, stage := range []func(context.Context) error{f.JoinAll, s.lookAtAll, func(ctx context.Context) error { return s.catchUp(ctx, covered) }} {
		if err == nil {
			err = stage(ctx)
		}
	}
	if err != nil {
		return s.result, err
	}
	if s.result.Joined, err = alike.JoinedSince(ctx, f.Pool, f.Type, turn); err != nil {
		return s.result, err
	}
	s.result.Proposals, err = alike.CountProposals(ctx, f.Pool, f.Type, math.MaxInt32)
	return s.result, err
}

var errOvertaken = errors.New("another scan has begun")

// write runs a transaction that may write the type's profiles and pairs.
func (s *scanning) write(ctx context.Context, fn func(pgx.Tx, *alike.State) error) error {
	return pg.InTx(ctx, s.Pool, func(tx pgx.Tx) error {
		if err := alike.Lock(ctx, tx, s.Type); err != nil {
			return err
		}
		state, err := alike.ReadState(ctx, tx, s.Type)
		if err == nil && s.name != "" && state.Scan != s.name {
			err = errOvertaken
		}
		if err != nil {
			return err
		}
		state.Model = s.model
		return fn(tx, &state)
	})
}

// afterJoins is write for a look, which must not see an object whose join is only planned.
func (s *scanning) afterJoins(ctx context.Context, fn func(pgx.Tx, *alike.State) error) error {
	if err := s.JoinAll(ctx); err != nil {
		return err
	}
	return s.write(ctx, fn)
}

func (s *scanning) lookAtAll(ctx context.Context) (err error) {
	if s.ids, err = setup.LiveObjects(ctx, s.Pool, s.Config, s.Type); err != nil {
		return err
	}
	slices.Sort(s.ids)
	s.result.Objects = len(s.ids)
	if s.name != "" {
		if err := s.dropGone(ctx); err != nil {
			return err
		}
	}
	if len(s.ids) > s.AtOnce {
		return s.byPages(ctx)
	}
	return s.atOnce(ctx)
}

// dropGone is for the rows that have been deleted behind Crosswalk's back.
func (s *scanning) dropGone(ctx context.Context) error {
	for after := ""; ; {
		ids, err := alike.ProfiledAfter(ctx, s.Pool, s.Type, after, 10*page)
		if err != nil || len(ids) == 0 {
			return err
		}
		after = ids[len(ids)-1]
		ids = slices.DeleteFunc(ids, func(id string) bool { _, live := slices.BinarySearch(s.ids, id); return live })
		if len(ids) == 0 {
			continue
		}
		err = s.write(ctx, func(tx pgx.Tx, _ *alike.State) error { _, _, err := s.index(ctx, tx, ids, false); return err })
		if err != nil {
			return err
		}
	}
}

// atOnce holds all objects in one pool, which needs no index.
func (s *scanning) atOnce(ctx context.Context) error {
	pool := weigh.NewPool(s.schema, s.schema.Defaults(len(s.ids)), 0, nil)
	var apart []alike.Names
	for ids := range slices.Chunk(s.ids, page) {
		err := pg.InTx(ctx, s.Pool, func(tx pgx.Tx) error {
			profiles, _, err := s.read(ctx, tx, ids)
			if err != nil {
				return err
			}
			for _, p := range profiles {
				pool.Add(p, true)
			}
			some, err := alike.ApartFrom(ctx, tx, s.Type, ids)
			apart = append(apart, some...)
			return err
		})
		if err != nil {
			return err
		}
	}
	proposed, err := alike.Proposals(ctx, s.Pool, s.Type, 0)
	if err != nil {
		return err
	}
	tell(pool, apart, proposed)
	pool.Learn()
	found := s.settle(ctx, pool, proposed)
	s.model, s.result.Joined, s.result.Proposals = pool.Model, len(found.joins()), len(found.proposals)
	if s.name == "" || ctx.Err() != nil {
		return ctx.Err()
	}
	// Proposals come first and go last, so that no object is ever without the one that holds it back.
	var parts []findings
	for some := range slices.Chunk(found.proposals, 10*page) {
		parts = append(parts, findings{proposals: some})
	}
	for some := range slices.Chunk(found.groups, page) {
		parts = append(parts, findings{groups: some})
	}
	for _, part := range append(parts, findings{withdrawn: found.withdrawn}) {
		if err := s.write(ctx, func(tx pgx.Tx, state *alike.State) error { return s.storeValid(ctx, tx, state, part) }); err != nil {
			return err
		}
	}
	return nil
}

// storeValid leaves out what concerns an object that has been erased, merged or parted from another since it was read.
func (s *scanning) storeValid(ctx context.Context, tx pgx.Tx, state *alike.State, found findings) error {
	var again []string
	void := func(ids ...string) bool {
		if !slices.ContainsFunc(ids, state.Voided) {
			return false
		}
		again = append(again, slices.DeleteFunc(ids, state.Voided)...)
		return true
	}
	found.proposals = slices.DeleteFunc(slices.Clone(found.proposals), func(p weigh.Pair) bool { return void(p.A, p.B) })
	found.groups = slices.DeleteFunc(slices.Clone(found.groups), func(g weigh.Group) bool {
		ids := []string{g.ID}
		for _, j := range g.Joins {
			ids = append(ids, j.B)
		}
		return void(ids...)
	})
	if len(again) > 0 {
		if err := alike.Void(ctx, tx, s.Type, again...); err != nil {
			return err
		}
	}
	return s.store(ctx, tx, found)
}

// byPages indexes all objects, learns from a sample, and then looks at each page as at objects that have changed.
func (s *scanning) byPages(ctx context.Context) error {
	var sample []string
	for ids := range slices.Chunk(s.ids, page) {
		err := s.write(ctx, func(tx pgx.Tx, _ *alike.State) error { _, _, err := s.index(ctx, tx, ids, false); return err })
		if err != nil {
			return err
		}
	}
	const sampled = 1000
	for i := 0; i < len(s.ids); i += max(len(s.ids)/sampled, 1) {
		sample = append(sample, s.ids[i])
	}
	s.model = s.schema.Defaults(len(s.ids))
	err := s.inPool(ctx, sample, nil, func(n *neighbours, _ []alike.Pair) {
		n.Learn()
		s.model = n.Model
	})
	dropped, proposals := map[string]bool{}, map[alike.Names]bool{}
	for ids := range slices.Chunk(s.ids, page) {
		switch {
		case err != nil:
			return err
		case s.name != "":
			err = s.afterJoins(ctx, func(tx pgx.Tx, state *alike.State) error { return s.look(ctx, tx, state, ids, true) })
		default:
			err = s.inPool(ctx, ids, dropped, func(n *neighbours, proposed []alike.Pair) {
				found := s.settle(ctx, n.Pool, proposed)
				for _, j := range found.joins() {
					dropped[j.B] = true
				}
				for _, p := range found.proposals {
					proposals[alike.NamesOf(p)] = true
				}
			})
		}
	}
	maps.DeleteFunc(proposals, func(p alike.Names, _ bool) bool { return dropped[p.A] || dropped[p.B] })
	s.result.Joined, s.result.Proposals = len(dropped), len(proposals)
	return err
}

// inPool gives fn the pool of some objects that have been indexed. It writes nothing.
func (s *scanning) inPool(ctx context.Context, ids []string, skip map[string]bool, fn func(*neighbours, []alike.Pair)) error {
	return pg.InTx(ctx, s.Pool, func(tx pgx.Tx) error {
		focus, err := alike.Profiles(ctx, tx, s.Type, ids)
		if err != nil {
			return err
		}
		for _, p := range focus {
			s.schema.Prepare(p)
		}
		n, proposed, err := s.poolFor(ctx, tx, &alike.State{Model: s.model, Objects: len(s.ids)}, focus, skip)
		if err != nil {
			return err
		}
		fn(n, proposed)
		return cmp.Or(n.err, ctx.Err())
	})
}

// catchUp looks at what the joins and others have changed meanwhile, and ends the scan.
func (s *scanning) catchUp(ctx context.Context, covered due.Taken) error {
	left := 0
	err := s.afterJoins(ctx, func(tx pgx.Tx, _ *alike.State) (err error) {
		if err := covered.Done(ctx, tx); err != nil {
			return err
		}
		left, err = due.Alike.Compact(ctx, tx, s.Type, page)
		return err
	})
	// Each join makes its object due again, but under steady traffic the line is never empty.
	for rounds := 2*left/page + 5; err == nil && left > 0 && rounds > 0; rounds-- {
		err = s.afterJoins(ctx, func(tx pgx.Tx, state *alike.State) (err error) {
			left, err = s.lookAtDue(ctx, tx, state)
			return err
		})
	}
	if err != nil {
		return err
	}
	return s.afterJoins(ctx, func(tx pgx.Tx, _ *alike.State) error {
		var b pgx.Batch
		return cmp.Or(alike.EndScan(&b, s.Type, s.settings(), s.model), pg.Send(ctx, tx, &b))
	})
}
