package owner

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/step"
)

// Retainer is Retain or Untouched.
type Retainer interface{ retaining() Retain }

// Retain has an owner's part in retention. docs/operate/retention.md has the rules.
type Retain struct {
	// Setting is the key under retention that bounds the tables, and Keep reads it. Zero is for ever.
	Setting string
	Keep    func(config.Retention) time.Duration
	// Prune removes what is older, in small batches, and counts it.
	Prune func(context.Context, Pruning) (int64, error)
	// Before has, by the name of another's table, what to do before numbered rows of that go. It returns those that must stay.
	Before Needs
}

func (r Retain) retaining() Retain  { return r }
func (Untouched) retaining() Retain { return Retain{} }

// Pruning is one run of retention for one setting.
type Pruning struct {
	Pool   *pgxpool.Pool
	Config *config.Config
	Keep   time.Duration
}

// Batch is how many rows retention looks at in one transaction.
const Batch = 2000

// Prune applies every setting.
func Prune(ctx context.Context, pool *pgxpool.Pool, cfg *config.Config) (step.Pruned, error) {
	pruned := step.Pruned{}
	return pruned, each(func(t Tables) error {
		r := t.Retain.retaining()
		if r.Prune == nil || r.Keep(cfg.Retention) == 0 {
			return nil
		}
		n, err := r.Prune(ctx, Pruning{Pool: pool, Config: cfg, Keep: r.Keep(cfg.Retention)})
		if n > 0 {
			pruned[r.Setting] = n
		}
		return err
	})
}

// Walk gives remove the expired rows of a table that no other owner needs, a page to a transaction.
//
// The query gets the number to start after, Keep and the page's size. For each row it gives the number, whether the row
// was made long enough ago, and whether it may go. Numbers follow time, so the walk ends at a page with nothing old.
func (p Pruning) Walk(ctx context.Context, table, query string, remove func(pgx.Tx, []int64) (int64, error)) (removed int64, err error) {
	type candidate struct {
		Number       int64
		Old, Expired bool
	}
	for after := int64(0); ; {
		var page []candidate
		n, err := pg.FromTx(ctx, p.Pool, func(tx pgx.Tx) (_ int64, err error) {
			if page, err = pg.All[candidate](ctx, tx, query, after, p.Keep, Batch); err != nil {
				return 0, err
			}
			var expired []int64
			for _, c := range page {
				if c.Expired {
					expired = append(expired, c.Number)
				}
			}
			if expired, err = p.release(ctx, tx, table, expired); err != nil || len(expired) == 0 {
				return 0, err
			}
			return remove(tx, expired)
		})
		removed += n
		if err != nil || !slices.ContainsFunc(page, func(c candidate) bool { return c.Old }) {
			return removed, err
		}
		after = page[len(page)-1].Number
	}
}

// release asks the owners from the last to the first, so that those which only read a table are asked before those which it feeds.
func (p Pruning) release(ctx context.Context, tx pgx.Tx, table string, numbers []int64) ([]int64, error) {
	for _, t := range slices.Backward(all) {
		if before := t.Retain.retaining().Before[table]; before != nil && len(numbers) > 0 {
			needed, err := before(ctx, tx, p.Config, numbers)
			if err != nil {
				return nil, err
			}
			numbers = slices.DeleteFunc(numbers, func(n int64) bool { return slices.Contains(needed, n) })
		}
	}
	return numbers, nil
}

// Needs is the type of Retain.Before.
type Needs = map[string]func(context.Context, pgx.Tx, *config.Config, []int64) ([]int64, error)

// Those makes an entry of Needs of a query, which gets the numbers and returns those that must stay.
func Those(query string) func(context.Context, pgx.Tx, *config.Config, []int64) ([]int64, error) {
	return func(ctx context.Context, tx pgx.Tx, _ *config.Config, numbers []int64) ([]int64, error) {
		return pg.Column[int64](ctx, tx, query, numbers)
	}
}

// Space is what one kind of data takes on disk, with its indexes.
type Space struct {
	What  string `json:"what"`
	Bytes int64  `json:"bytes"`
	// Setting is the one that bounds it, if any does.
	Setting string `json:"setting,omitempty"`
}

// Spaces lists what takes the space, largest first.
func Spaces(ctx context.Context, db pg.DB) (spaces []Space, err error) {
	var b pgx.Batch
	for _, t := range all {
		at := slices.IndexFunc(spaces, func(s Space) bool { return s.What == t.Holds })
		if at < 0 {
			at, spaces = len(spaces), append(spaces, Space{What: t.Holds})
		}
		if setting := t.Retain.retaining().Setting; setting != "" {
			spaces[at].Setting = "retention." + setting
		}
		pg.QueueEach(&b, func(r struct{ Bytes int64 }) error { spaces[at].Bytes += r.Bytes; return nil }, `
			select coalesce(pg_total_relation_size(to_regclass('crosswalk.' || name)), 0) from unnest($1::text[]) name`, t.Names)
	}
	err = pg.Send(ctx, db, &b)
	slices.SortStableFunc(spaces, func(a, b Space) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return spaces, err
}
