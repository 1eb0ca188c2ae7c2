package lookalike

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/alike"
	"github.com/crosswalk/crosswalk/internal/alike/weigh"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/journal/audit"
	"github.com/crosswalk/crosswalk/internal/ops/repair"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/step"
	"github.com/crosswalk/crosswalk/internal/text"
)

// Actor is the author of the merges that nobody has asked for.
const Actor = "crosswalk:alike"

// mostJoins bounds those of one transaction, for which the type's messages wait.
const mostJoins = 100

// Join makes some of the joins that are planned or accepted, and reports whether there was any.
func (f *Finder) Join(ctx context.Context) (some bool, _ error) {
	if waiting, err := alike.ToJoin(ctx, f.Pool, f.Type, 1); err != nil || len(waiting) == 0 {
		return false, err
	}
	most := mostJoins
	// What an external handler has done stays done if another merge of the transaction fails.
	if slices.ContainsFunc(f.Handlers.External(), func(typ string) bool { return f.Handlers.For(typ).Merge != nil }) {
		most = 1
	}
	for {
		var tried []alike.Pair
		err := pg.InTx(ctx, f.Pool, func(tx pgx.Tx) (err error) {
			tried = nil
			if err := cmp.Or(repair.Lock(ctx, tx, f.Config, f.Type), alike.Lock(ctx, tx, f.Type)); err != nil {
				return err
			}
			var merges []step.Repair
			if tried, merges, err = f.nextJoins(ctx, tx, most); err != nil || len(merges) == 0 {
				return err
			}
			return f.merge(ctx, tx, merges)
		})
		switch {
		case len(tried) == 0 || !errors.Is(err, repair.ErrRefused) && !handler.AtFault(err, true):
			return true, err
		case len(tried) == 1:
			return true, pg.InTx(ctx, f.Pool, func(tx pgx.Tx) error { return f.leave(ctx, tx, tried[0], err.Error()) })
		}
		most = len(tried) / 2
	}
}

// JoinAll makes them all.
func (f *Finder) JoinAll(ctx context.Context) (err error) {
	for more := true; more && err == nil; {
		more, err = f.Join(ctx)
	}
	return err
}

func (f *Finder) merge(ctx context.Context, tx pgx.Tx, merges []step.Repair) error {
	done, err := repair.MergeAll(ctx, tx, f.Engine, merges...)
	if err != nil {
		return err
	}
	return pg.Pipeline(ctx, tx, len(done), func(i int, tx pgx.Tx) error { return repair.Account(ctx, tx, &done[i]) })
}

// leave makes a proposal of a pair that cannot be joined, unless somebody has settled it meanwhile.
func (f *Finder) leave(ctx context.Context, tx pgx.Tx, p alike.Pair, why string) error {
	if err := alike.Lock(ctx, tx, f.Type); err != nil {
		return err
	}
	now, err := alike.Named(ctx, tx, f.Type, []alike.Names{alike.NamesOf(p.Pair)})
	if err != nil || !slices.ContainsFunc(now, func(other alike.Pair) bool { return other.Status == p.Status }) {
		return err
	}
	if err := alike.Void(ctx, tx, f.Type, p.A, p.B); err != nil {
		return err
	}
	var b pgx.Batch
	p.Doubt = text.Clip(weigh.Refused+": "+strings.TrimPrefix(why, repair.ErrRefused.Error()+": "), 1000)
	return cmp.Or(alike.Put(&b, f.Type, alike.Stuck, 0, p.Pair), pg.Send(ctx, tx, &b))
}

// nextJoins takes pairs out of the line of which no two share an object, and returns them with their merges.
func (f *Finder) nextJoins(ctx context.Context, tx pgx.Tx, most int) (taken []alike.Pair, merges []step.Repair, _ error) {
	waiting, err := alike.ToJoin(ctx, tx, f.Type, most)
	if err != nil {
		return nil, nil, err
	}
	var ids []string
	for _, p := range waiting {
		ids = append(ids, p.A, p.B)
	}
	now, err := f.Standing(ctx, tx, ids)
	if err != nil {
		return nil, nil, err
	}
	var b pgx.Batch
	var joined []weigh.Pair
	var settled []alike.Names
	busy, authors := map[string]bool{}, map[int64]audit.Author{0: {Actor: Actor}}
	for _, p := range waiting {
		keep, drop := now.holders[p.A], now.holders[p.B]
		later := busy[keep] || busy[drop]
		busy[keep], busy[drop] = true, true
		obstacle := now.Obstacle(keep, drop)
		switch {
		case later:
			continue
		case p.Status == alike.Sure && (!f.config.Join || keep != p.A || drop != p.B || obstacle != "" || now.apart[alike.Names{A: keep, B: drop}]):
			err = alike.Void(ctx, tx, f.Type, p.A, p.B)
		case keep == drop:
			settled = append(settled, alike.NamesOf(p.Pair))
		case obstacle != "":
			err = f.leave(ctx, tx, p, obstacle)
		default:
			if p.Status == alike.Sure {
				joined = append(joined, p.Pair)
			} else if settled = append(settled, alike.NamesOf(p.Pair)); now.ages[drop].Since.Before(now.ages[keep].Since) {
				keep, drop = drop, keep
			}
			if _, known := authors[p.AuditID]; !known {
				authors[p.AuditID], err = audit.AuthorOf(ctx, tx, p.AuditID)
			}
			taken, merges = append(taken, p), append(merges, step.Repair{
				By: authors[p.AuditID], Type: f.Type, To: keep, From: drop, Planned: p.Status == alike.Sure, Evidence: p.Why(),
			})
		}
		if err != nil {
			return nil, nil, err
		}
	}
	alike.Remove(&b, f.Type, settled, alike.Accepted)
	return taken, merges, cmp.Or(alike.Put(&b, f.Type, alike.Joined, 0, joined...), pg.Send(ctx, tx, &b))
}

// Standing is how some objects are now.
type Standing struct {
	holders map[string]string
	ages    map[string]identity.Age
	apart   map[alike.Names]bool
	// distinct has the systems under distinct of which each has an id.
	distinct map[string][]string
}

// Standing reads it.
func (f *Finder) Standing(ctx context.Context, tx pgx.Tx, ids []string) (s Standing, err error) {
	if s.holders, err = identity.Holders(ctx, tx, f.Type, ids); err != nil {
		return s, err
	}
	ids, s.apart, s.distinct = slices.Compact(slices.Sorted(maps.Values(s.holders))), map[alike.Names]bool{}, map[string][]string{}
	for _, system := range f.config.Systems() {
		entries, err := identity.EntriesOf(ctx, tx, f.Type, system, ids)
		if err != nil {
			return s, err
		}
		for i, id := range ids {
			if len(entries[i]) > 0 {
				s.distinct[id] = append(s.distinct[id], system)
			}
		}
	}
	apart, err := alike.ApartFrom(ctx, tx, f.Type, ids)
	if err != nil {
		return s, err
	}
	for _, p := range apart {
		s.apart[p] = true
	}
	s.ages, err = identity.Ages(ctx, tx, f.Type, ids)
	return s, err
}

// Obstacle says why two objects cannot be joined, whoever asks.
func (s Standing) Obstacle(keep, drop string) string {
	if s.ages[keep].Gone || s.ages[drop].Gone {
		return "one of them has been deleted"
	}
	for _, system := range s.distinct[keep] {
		if slices.Contains(s.distinct[drop], system) {
			return "each has an id of " + system + ", two of which are never one thing"
		}
	}
	return ""
}
