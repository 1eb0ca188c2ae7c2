package choose

import (
	"context"
	"slices"

	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// An undo marks sayings, and adds up the others again. Nothing is removed, so it can itself be undone.

// Undoing is the work on the contributions of some objects.
type Undoing struct {
	States []*State
	// Found has the numbers of the messages that have a saying there.
	Found map[int64]bool
}

// Undo has the sayings of some messages no longer count or, without undone, count again. Save has to follow.
func Undo(ctx context.Context, db pg.DB, r *Rules, states []*State, numbers map[int64]bool, undone bool) (*Undoing, error) {
	if !undone {
		if err := addVoid(ctx, db, states); err != nil {
			return nil, err
		}
	}
	for _, s := range states {
		s.wanted = slices.Clone(s.Contributions)
	}
	if err := ReadLogs(ctx, db, states...); err != nil {
		return nil, err
	}
	u := &Undoing{Found: map[int64]bool{}}
	for _, s := range states {
		touched := false
		for _, c := range s.Contributions {
			if c.mark(numbers, undone, u.Found) {
				before := c.sum
				c.sum, touched = r.sumOf(c.log), true
				c.noteChange(before)
			}
		}
		if touched {
			u.States = append(u.States, s)
		}
	}
	return u, nil
}

// mark reports whether it has changed any saying.
func (c *Contribution) mark(numbers map[int64]bool, undone bool, found map[int64]bool) (changed bool) {
	for _, s := range c.log {
		if found[s.Number] = found[s.Number] || numbers[s.Number]; !numbers[s.Number] || s.Undone == undone {
			continue
		}
		s.Undone, changed = undone, true
		if c.First, c.Logged = nil, true; !slices.Contains(c.added, s) {
			c.added = append(c.added, s)
		}
	}
	return changed
}

// addVoid gives states the contributions all of whose sayings are undone, and which so have no row.
func addVoid(ctx context.Context, db pg.DB, states []*State) error {
	var keys message.Keys
	var owners []*State
	for _, s := range states {
		keys.Add(s.Aliases.Type, s.Aliases.ID...)
		owners = append(owners, slices.Repeat([]*State{s}, len(s.Aliases.ID))...)
	}
	type row struct {
		Key    int
		Source string
	}
	return pg.Each(ctx, db, func(r row) error {
		s, record := owners[r.Key-1], message.Identifier{SystemID: keys.Systems[r.Key-1], EntityID: keys.Entities[r.Key-1]}
		i := slices.IndexFunc(s.Contributions, func(c *Contribution) bool { return c.Source == r.Source && c.Record == record })
		if i < 0 {
			i, s.Contributions = len(s.Contributions), append(s.Contributions, &Contribution{Source: r.Source, Record: record})
		}
		// A contribution that has begun anew knows nothing of the earlier rows.
		s.Contributions[i].startLog()
		s.Contributions[i].Logged = true
		return nil
	}, `
		select k.n, s.source from unnest($1::text[], $2::text[], $3::text[]) with ordinality k(type, system_id, entity_id, n)
		cross join lateral (
			select distinct source from crosswalk.sayings s
			where (s.type, s.system_id, s.entity_id) = (k.type, k.system_id, k.entity_id) and undone) s`,
		keys.Types, keys.Systems, keys.Entities)
}

// Emptied returns the contributions that an undo has left nothing of.
func (s *State) Emptied() []*Contribution {
	return slices.DeleteFunc(slices.Clone(s.Contributions), func(c *Contribution) bool { return !c.void() })
}

// Uses reports whether a contribution that counts hangs on an identifier, or knows its record by it.
func (s *State) Uses(id message.Identifier) bool {
	return slices.ContainsFunc(s.Contributions, func(c *Contribution) bool {
		return !c.void() && (c.Record.Same(id) || c.Source == id.SystemID && slices.Contains(c.Also, id.EntityID))
	})
}

// Made reports whether any message that counts could have made the object, or it was there before them.
func (s *State) Made() bool { return made(s.Contributions) }

func made(contributions []*Contribution) bool {
	return slices.ContainsFunc(contributions, func(c *Contribution) bool { return c.Upserted > 0 && c.Source != message.CorrectionSource })
}
