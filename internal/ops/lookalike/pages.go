package lookalike

import (
	"cmp"
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/alike"
	"github.com/crosswalk/crosswalk/internal/alike/weigh"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// scanPage is larger than page, since the objects of one page share the work of reading their neighbours.
const scanPage = 4 * page

// byPages indexes all objects, learns from a sample, and then looks at each page as at objects that have changed.
func (s *scanning) byPages(ctx context.Context) error {
	for ids := range slices.Chunk(s.ids, page) {
		err := s.write(ctx, func(tx pgx.Tx, _ *alike.State) error { _, _, err := s.index(ctx, tx, ids, false); return err })
		if err != nil {
			return err
		}
	}
	const sampled = 1000
	var sample []string
	for i := 0; i < len(s.ids); i += max(len(s.ids)/sampled, 1) {
		sample = append(sample, s.ids[i])
	}
	s.model = s.schema.Defaults(len(s.ids))
	err := s.inPool(ctx, sample, nil, func(pool *weigh.Pool) {
		pool.Learn()
		s.model = pool.Model
	})
	if err != nil {
		return err
	}
	if s.name == "" {
		return s.foresee(ctx)
	}
	for ids := range slices.Chunk(s.ids, scanPage) {
		if err := s.afterJoins(ctx, func(tx pgx.Tx, state *alike.State) error { return s.look(ctx, tx, state, ids, true) }); err != nil {
			return err
		}
	}
	return nil
}

// foresee counts what the looks at all pages would find.
func (s *scanning) foresee(ctx context.Context) error {
	dropped := map[string]bool{}
	// The proposals are many, so each is kept as its objects' places in s.ids.
	var proposals [][2]int32
	for ids := range slices.Chunk(s.ids, scanPage) {
		err := s.inPool(ctx, ids, dropped, func(pool *weigh.Pool) {
			found := pool.Settle(ctx, s.config.Join)
			for _, j := range found.Joins() {
				dropped[j.B] = true
			}
			for _, p := range found.Proposals {
				a, scannedA := slices.BinarySearch(s.ids, p.A)
				if b, scannedB := slices.BinarySearch(s.ids, p.B); scannedA && scannedB {
					proposals = append(proposals, [2]int32{int32(a), int32(b)}) //nolint:gosec // Memory ends far sooner.
				}
			}
		})
		if err != nil {
			return err
		}
	}
	proposals = slices.DeleteFunc(proposals, func(p [2]int32) bool { return dropped[s.ids[p[0]]] || dropped[s.ids[p[1]]] })
	slices.SortFunc(proposals, func(p, q [2]int32) int { return slices.Compare(p[:], q[:]) })
	s.result.Joined, s.result.Proposals = len(dropped), len(slices.Compact(proposals))
	return nil
}

// inPool gives fn the pool of some objects that have been indexed. It writes nothing.
func (s *scanning) inPool(ctx context.Context, ids []string, skip map[string]bool, fn func(*weigh.Pool)) error {
	return pg.InTx(ctx, s.Pool, func(tx pgx.Tx) error {
		focus, err := alike.Profiles(ctx, tx, s.Type, ids)
		if err != nil {
			return err
		}
		for _, p := range focus {
			s.schema.Prepare(p)
		}
		n, err := s.poolFor(ctx, tx, &alike.State{Model: s.model, Objects: len(s.ids)}, focus, skip)
		if err != nil {
			return err
		}
		fn(n.Pool)
		return cmp.Or(n.err, ctx.Err())
	})
}
