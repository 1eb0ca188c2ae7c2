package inbox

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/queue"
)

// longestWave is how long a wave starts further handlers. Live messages of its types wait for it.
const longestWave = 500 * time.Millisecond

// wave is one transaction over messages that could have run side by side.
type wave struct {
	*Inbox
	// present holds the members that are in the backfill afterwards.
	present  map[int64]bool
	parked   map[int64]*decision
	enriched []*facts
	ended    []*result
	failing  []int64
	// working is the member whose handler runs, and so is to blame for an error.
	working *result
}

func (w *wave) run(ctx context.Context, tx pgx.Tx, due []*member) error {
	all, err := w.load(ctx, tx, due)
	if err == nil && len(all) > 0 {
		err = w.gather(ctx, tx, nil, all...)
	}
	if err != nil {
		return err
	}
	if w.sort(all); len(w.failing) > 0 {
		err = queue.LetGo(ctx, tx, w.failing)
	}
	if err == nil {
		err = w.apply(ctx, tx)
	}
	for _, r := range w.ended {
		delete(w.present, r.Number)
	}
	return err
}

func (w *wave) apply(ctx context.Context, tx pgx.Tx) error {
	err := w.invokeAll(ctx, tx)
	if err == nil && len(w.enriched) > 0 {
		err = learn(ctx, tx, w.enriched...)
	}
	if err == nil && len(w.ended) > 0 {
		err = commit(ctx, tx, w.ended...)
	}
	return err
}

// load locks the members' types, and returns those that are still the backfill's.
func (w *wave) load(ctx context.Context, tx pgx.Tx, due []*member) (all []*facts, err error) {
	numbers, messages := make([]int64, len(due)), make([]*message.Message, len(due))
	byNumber := make(map[int64]*member, len(due))
	for i, m := range due {
		numbers[i], messages[i], byNumber[m.Number] = m.Number, &m.Message, m
	}
	if err := identity.LockMany(ctx, tx, messages); err != nil {
		return nil, err
	}
	items, err := queue.Get(ctx, tx, numbers...)
	w.present, w.parked = make(map[int64]bool, len(items)), map[int64]*decision{}
	for i := range items {
		if m := byNumber[items[i].ID]; items[i].Bulk {
			f := w.newFacts(m.Body, &items[i])
			f.hints, w.present[m.Number], all = m.hints, true, append(all, f)
		}
	}
	return all, err
}

// sort decides about each member. Of those that a step's locks would have kept apart, it takes only the first.
func (w *wave) sort(all []*facts) {
	var taken identity.Locks
	for _, f := range all {
		switch d := f.decide(); {
		case d.action == park:
			w.parked[f.Number] = &d
		case !taken.Reserve(&f.subject, &f.Message):
		case d.action == fail:
			w.failing = append(w.failing, f.Number)
			delete(w.present, f.Number)
		case d.action == enrich:
			w.enriched = append(w.enriched, f)
		default:
			w.ended = append(w.ended, &result{facts: f, decision: d})
		}
	}
}

func (w *wave) invokeAll(ctx context.Context, tx pgx.Tx) error {
	sets := map[string][]*result{}
	var singles []*result
	for _, r := range w.ended {
		switch {
		case r.decision.action != invoke:
		case w.goesInSets(r):
			sets[r.Type] = append(sets[r.Type], r)
		default:
			singles = append(singles, r)
		}
	}
	for _, set := range sets {
		if err := w.invokeSet(ctx, tx, set); err != nil {
			return err
		}
	}
	if len(singles) == 0 {
		return nil
	}
	return pg.Unpinned(ctx, tx, w.Config.LongestTimeout(), func() error { return w.invokeEach(ctx, tx, singles) })
}

// invokeEach runs handlers one by one. Those that it has no time left for stay due.
func (w *wave) invokeEach(ctx context.Context, tx pgx.Tx, singles []*result) error {
	for began := time.Now(); len(singles) > 0 && time.Since(began) < longestWave; singles = singles[1:] {
		w.working, singles[0].unpinned = singles[0], true
		if err := w.invoke(ctx, tx, w.working); err != nil {
			return err
		}
	}
	w.working, w.ended = nil, slices.DeleteFunc(w.ended, func(r *result) bool { return slices.Contains(singles, r) })
	return nil
}
