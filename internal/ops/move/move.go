// Package move takes objects from the document store to their tables, or back.
package move

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/crosswalk/crosswalk/internal/apply"
	"github.com/crosswalk/crosswalk/internal/choose"
	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/handler/table"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/journal/audit"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/ops/revision"
	"github.com/crosswalk/crosswalk/internal/ops/setup"
	"github.com/crosswalk/crosswalk/internal/owner"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// moving is the work of taking types from the document store to their tables, or back, with the revision that says so.
type moving struct {
	from, to *apply.Engine
	auditID  int64
	// renaming has the types whose objects may yet get other ids, and renamed the new ids.
	renaming map[string]bool
	renamed  map[handler.Ref]bool
}

const movePage = 500

func refuse(err error) error { return fmt.Errorf("%w: %w", revision.ErrRefused, err) }

// Objects takes those of all types that change between documents and a table. No commit may pass meanwhile.
func Objects(ctx context.Context, tx pgx.Tx, pool *pgxpool.Pool, by audit.Author, own *config.Config, inForce *config.Revision) error {
	if inForce == nil {
		return refuse(errors.New("no configuration is in force, so nothing says where the objects are now"))
	}
	before, err := own.Follow(inForce)
	if err != nil {
		return err
	}
	m := &moving{renaming: map[string]bool{}, renamed: map[handler.Ref]bool{}}
	var types []string
	for _, typ := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Keys(before.Types)), slices.Collect(maps.Keys(own.Types)))))) {
		if revision.Movable(&before.File, &own.File, typ) {
			types, m.renaming[typ] = append(types, typ), own.Types[typ].Table != nil
		}
	}
	if len(types) == 0 {
		return nil
	}
	if m.from, err = setup.Engine(ctx, pool, before); err != nil {
		return refuse(err)
	}
	if m.to, err = setup.Engine(ctx, pool, own); err != nil {
		return refuse(err)
	}
	if m.auditID, err = audit.Record(ctx, tx, by, "move", audit.Details{Selection: strings.Join(types, " ")}, ""); err != nil {
		return err
	}
	err = m.all(ctx, tx, types, inForce.Number)
	if handler.AtFault(err, false) {
		return refuse(fmt.Errorf("nothing was moved: %w", err))
	}
	return err
}

func (m *moving) all(ctx context.Context, tx pgx.Tx, types []string, number int) error {
	objects := map[string][]identity.Object{}
	for _, typ := range types {
		// All are seen first, while their references still have the old ids.
		for after := ""; ; {
			page, err := identity.ObjectsAfter(ctx, tx, typ, after, movePage)
			if err != nil {
				return err
			}
			if len(page) == 0 {
				break
			}
			if err := m.see(ctx, tx, typ, page); err != nil {
				return err
			}
			objects[typ], after = append(objects[typ], page...), page[len(page)-1].ID
		}
	}
	var again []message.Parsed
	for left := slices.Clone(types); len(left) > 0; {
		// A type comes after those that it refers to, where it can.
		i := max(0, slices.IndexFunc(left, func(typ string) bool {
			t := m.to.Config.Types[typ].Table
			return t == nil || !slices.ContainsFunc(t.Fields(), func(f config.Field) bool { return f.Target() != typ && m.renaming[f.Target()] })
		}))
		more, err := m.moveType(ctx, tx, left[i], objects[left[i]], number)
		if err != nil {
			return err
		}
		again, m.renaming[left[i]] = append(again, more...), false
		left = slices.Delete(left, i, i+1)
	}
	_, err := m.to.ApplyRepairs(ctx, tx, again...)
	return err
}

func (m *moving) see(ctx context.Context, tx pgx.Tx, typ string, page []identity.Object) error {
	states, err := m.from.States(ctx, tx, typ, page...)
	if err != nil {
		return err
	}
	var b pgx.Batch
	for _, s := range states {
		if err := choose.Save(&b, s); err != nil {
			return err
		}
	}
	return pg.Send(ctx, tx, &b)
}

// moveType returns the messages that write the references which had to be left empty.
func (m *moving) moveType(ctx context.Context, tx pgx.Tx, typ string, objects []identity.Object, number int) (again []message.Parsed, _ error) {
	keeps, err := m.keeper(ctx, tx, typ, number)
	if err != nil {
		return nil, err
	}
	for page := range slices.Chunk(objects, movePage) {
		var live []string
		kept := map[string]bool{}
		for _, o := range page {
			if kept[o.ID], err = keeps(o); err != nil {
				return nil, err
			}
			if !o.Deleted {
				live = append(live, o.ID)
			} else if err := m.moveDeleted(ctx, tx, typ, o.ID, kept[o.ID]); err != nil {
				return nil, err
			}
		}
		states, err := choose.LoadObjects(ctx, tx, m.to.Config.SystemID, typ, live...)
		if err != nil {
			return nil, err
		}
		incomplete := false
		ids, err := m.to.Remake(ctx, tx, states, func(s *choose.State) bool { return kept[s.ObjectID] }, func(r handler.Ref) bool {
			pending := m.renaming[r.Type] && !m.renamed[handler.Ref{Type: r.Type, ID: r.ID}]
			incomplete = incomplete || pending
			return pending
		})
		if err != nil {
			return nil, err
		}
		for i, id := range ids {
			if err := m.leave(ctx, tx, typ, live[i], id); err != nil {
				return nil, err
			}
			if m.renamed[handler.Ref{Type: typ, ID: id}] = true; incomplete {
				again = append(again, apply.ChooseAgain(m.to.Config, typ, id))
				again[len(again)-1].Intent.Whole = true
			}
		}
		if err := audit.Count(ctx, tx, m.auditID, int64(len(ids))); err != nil {
			return nil, err
		}
	}
	return again, nil
}

// keeper returns a test for the objects that keep their ids: all that become documents, those whose table takes UUIDs,
// and those that go back to the row that they came from.
func (m *moving) keeper(ctx context.Context, tx pgx.Tx, typ string, number int) (func(identity.Object) (bool, error), error) {
	to := m.to.Config.Types[typ].Table
	if to == nil {
		return func(identity.Object) (bool, error) { return true, nil }, nil
	}
	if slices.ContainsFunc(to.Fields(), func(f config.Field) bool { return len(f.Sources) > 0 }) {
		return nil, refuse(fmt.Errorf("types.%s: its documents have the paths of all sources side by side; add sources to the table after the move", typ))
	}
	var from *config.Table
	for ; number > 0 && from == nil; number-- {
		r, err := revision.Get(ctx, tx, number)
		if err != nil {
			return nil, err
		}
		if earlier, err := m.to.Config.Follow(r); err == nil {
			from = earlier.Types[typ].Table
		}
	}
	returns, takesUUIDs := from != nil && from.Name == to.Name, table.TakesUUIDs(ctx, tx, typ, to)
	return func(o identity.Object) (bool, error) {
		if isUUID := uuid.Validate(o.ID) == nil; isUUID && takesUUIDs || !returns {
			return isUUID && takesUUIDs, nil
		}
		return m.to.Map().Exists(ctx, tx, typ, o.ID, true)
	}, nil
}

// moveDeleted sees to it that a deleted object has no row, and that an upsert can bring it back.
func (m *moving) moveDeleted(ctx context.Context, tx pgx.Tx, typ, id string, kept bool) error {
	if m.to.Config.Types[typ].Table == nil {
		return nil
	}
	if err := m.from.Handlers.For(typ).Erase(ctx, tx, typ, id); err != nil {
		return err
	}
	if !kept {
		var b pgx.Batch
		identity.Release(&b, typ, id)
		return pg.Send(ctx, tx, &b)
	}
	d := &handler.Delivery{Message: message.Message{Type: typ, Operation: message.Delete}, Object: &handler.Object{ID: id}}
	return m.to.Guard(ctx, tx, typ, func(ctx context.Context, tx pgx.Tx) error {
		_, err := m.to.Handlers.For(typ).Apply(ctx, tx, d)
		return err
	})
}

// leave removes an object's document, and leaves a redirect if its id has changed. A table's rows are the user's, and stay.
func (m *moving) leave(ctx context.Context, tx pgx.Tx, typ, from, to string) error {
	if m.to.Config.Types[typ].Table == nil {
		return m.copyRow(ctx, tx, typ, from)
	}
	if err := m.from.Handlers.For(typ).Erase(ctx, tx, typ, from); err != nil || from == to {
		return err
	}
	if _, known, err := identity.Follow(ctx, tx, typ, to); err != nil || known {
		return cmp.Or(err, refuse(fmt.Errorf("nothing was moved: %s %s would get the row %s, which is another object's; merge the two first", typ, from, to)))
	}
	repointing := []handler.Applier{m.to.Handlers.Default}
	for _, other := range m.to.Handlers.Types() {
		if _, moves := m.renaming[other]; !moves && m.to.Config.Types[other].Table != nil {
			repointing = append(repointing, m.to.Handlers.For(other))
		}
	}
	for _, h := range repointing {
		err := m.to.Guard(ctx, tx, typ, func(ctx context.Context, tx pgx.Tx) error {
			return h.Merge(ctx, tx, handler.Merge{Type: typ, Keep: to, Drop: from})
		})
		if err != nil {
			return err
		}
	}
	var b pgx.Batch
	choose.Rename(&b, typ, from, to)
	if err := pg.Send(ctx, tx, &b); err != nil {
		return err
	}
	return (&owner.Merging{Config: m.to.Config, AuditID: m.auditID, Type: typ, Keep: to, Drop: from}).Do(ctx, tx)
}

// copyRow gives a new document what its row holds, with any edits that nobody has told us of.
func (m *moving) copyRow(ctx context.Context, tx pgx.Tx, typ, id string) error {
	row, err := m.from.Read(ctx, tx, typ, id)
	if err != nil || row == nil {
		return err
	}
	_, err = m.to.Handlers.For(typ).ApplySet(ctx, tx, []*handler.Delivery{{
		Message: message.Message{Type: typ, Operation: message.Upsert}, Object: &handler.Object{ID: id}, Choice: &handler.Choice{Patch: row.Data},
	}})
	return err
}
