package lookalike

import (
	"cmp"
	"context"
	"errors"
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
	for _, p := range apart {
		pool.Part(p.A, p.B)
	}
	if err := alike.EachOpen(ctx, s.Pool, s.Type, func(p alike.Open) { pool.Recall(p.Proposal, p.Stuck) }); err != nil {
		return err
	}
	pool.Learn()
	found := pool.Settle(ctx, s.config.Join)
	s.model, s.result.Joined, s.result.Proposals = pool.Model, len(found.Joins()), len(found.Proposals)
	if s.name == "" || ctx.Err() != nil {
		return ctx.Err()
	}
	// Proposals come first and go last, so that no object is ever without the one that holds it back.
	var parts []weigh.Findings
	for some := range slices.Chunk(found.Proposals, 10*page) {
		parts = append(parts, weigh.Findings{Proposals: some})
	}
	for some := range slices.Chunk(found.Groups, page) {
		parts = append(parts, weigh.Findings{Groups: some})
	}
	for _, part := range append(parts, weigh.Findings{Withdrawn: found.Withdrawn}) {
		if err := s.write(ctx, func(tx pgx.Tx, state *alike.State) error { return s.storeValid(ctx, tx, state, pool, part) }); err != nil {
			return err
		}
	}
	return nil
}

// storeValid leaves out what concerns an object that has been erased, merged or parted from another since it was read.
func (s *scanning) storeValid(ctx context.Context, tx pgx.Tx, state *alike.State, pool *weigh.Pool, found weigh.Findings) error {
	var again []string
	void := func(ids ...string) bool {
		if !slices.ContainsFunc(ids, state.Voided) {
			return false
		}
		again = append(again, slices.DeleteFunc(ids, state.Voided)...)
		return true
	}
	found.Proposals = slices.DeleteFunc(slices.Clone(found.Proposals), func(p weigh.Proposal) bool { return void(p.A, p.B) })
	found.Groups = slices.DeleteFunc(slices.Clone(found.Groups), func(g weigh.Group) bool {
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
	return s.store(ctx, tx, pool, found)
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
