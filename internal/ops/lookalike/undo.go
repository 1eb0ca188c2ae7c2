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
	"github.com/crosswalk/crosswalk/internal/apply"
	"github.com/crosswalk/crosswalk/internal/choose"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/ops/repair"
	"github.com/crosswalk/crosswalk/internal/step"
)

// Withdraw is for states from which an undo has taken messages, so far only in memory. It unmerges what was joined
// unasked and is no longer sure, and reports whether there was any.
func Withdraw(ctx context.Context, tx pgx.Tx, engine *apply.Engine, typ, actor string, states []*choose.State) (some bool, _ error) {
	f, byID := For(engine, typ), map[string]*choose.State{}
	for _, s := range states {
		if s.ObjectID != "" {
			byID[s.ObjectID] = s
		}
	}
	ids := slices.Sorted(maps.Keys(byID))
	joined, err := alike.JoinedInto(ctx, tx, typ, ids)
	if err != nil || f == nil && len(joined) == 0 {
		return false, err
	}
	// Locks of types come before that of the look-alikes.
	if err := repair.Lock(ctx, tx, engine.Config, typ); err != nil {
		return false, err
	}
	if err := alike.Void(ctx, tx, typ, ids...); err != nil {
		return false, err
	}
	unasked := map[string][]string{}
	for _, j := range joined {
		unasked[j.A] = append(unasked[j.A], j.B)
	}
	for _, id := range slices.Sorted(maps.Keys(unasked)) {
		parts, err := identity.Parts(ctx, tx, typ, id)
		if err != nil {
			return false, err
		}
		together, err := f.regroup(ctx, tx, byID[id], parts, unasked[id])
		if err != nil {
			return false, err
		}
		for _, p := range slices.Backward(parts) {
			if !slices.Contains(unasked[id], p.ObjectID) || together(p.ObjectID, p.KeptID) {
				continue
			}
			by := step.Author{Actor: actor, Why: "the join rested on messages that are undone"}
			if err := repair.Unmerge(ctx, tx, engine, step.Repair{By: by, Type: typ, From: p.ObjectID, Unmerge: true, Planned: true}); err != nil {
				return false, err
			}
			some = true
		}
	}
	return some, nil
}

// regroup weighs the objects that one was made of, as they are without the messages, and says which would still be joined.
// Without settings to weigh by, none would.
func (f *Finder) regroup(
	ctx context.Context, tx pgx.Tx, s *choose.State, parts []identity.Part, unasked []string,
) (together func(a, b string) bool, _ error) {
	into := map[string]string{}
	root := func(id string) string {
		for into[id] != "" {
			id = into[id]
		}
		return id
	}
	together = func(a, b string) bool { return root(a) == root(b) }
	if f == nil {
		return together, nil
	}
	for _, p := range parts {
		if !slices.Contains(unasked, p.ObjectID) {
			into[p.ObjectID] = p.KeptID
		}
	}
	profiles := map[string]*weigh.Profile{}
	for _, said := range s.Statements() {
		id := s.ObjectID
		if i := slices.IndexFunc(parts, func(p identity.Part) bool { return f.brought(p, said.Record) }); i >= 0 {
			id = root(parts[i].ObjectID)
		}
		if profiles[id] == nil {
			profiles[id] = &weigh.Profile{ID: id}
		}
		profiles[id].Add(f.record(said.Data))
	}
	state, err := f.Model(ctx, tx)
	if errors.Is(err, ErrUnscanned) {
		state.Model = f.schema.Defaults(state.Objects)
	} else if err != nil {
		return nil, err
	}
	var all []*weigh.Profile
	for _, id := range slices.Sorted(maps.Keys(profiles)) {
		f.schema.Prepare(profiles[id])
		all = append(all, profiles[id])
	}
	n, _, err := f.around(ctx, tx, &state, all, nil, func(weigh.Use, int) bool { return false })
	if err != nil {
		return nil, err
	}
	for _, p := range all {
		n.Add(p, true)
	}
	for _, j := range n.Settle(ctx, true).Joins() {
		into[j.B] = j.A
	}
	return together, cmp.Or(n.err, ctx.Err())
}

// brought reports whether a record has come with a part.
func (f *Finder) brought(p identity.Part, record message.Identifier) bool {
	for i, system := range p.Systems {
		if system == record.SystemID && p.Entities[i] == record.EntityID {
			return true
		}
	}
	return record.SystemID == f.Config.SystemID && record.EntityID == message.Normalize(p.ObjectID)
}
