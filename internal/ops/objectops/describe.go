package objectops

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/apply"
	"github.com/crosswalk/crosswalk/internal/choose"
	"github.com/crosswalk/crosswalk/internal/format/jsonpath"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/identity/names"
	"github.com/crosswalk/crosswalk/internal/journal/audit"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/messageops"
	"github.com/crosswalk/crosswalk/internal/ops/naming"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// ObjectState is an object as it stands.
type ObjectState struct {
	Type        string           `json:"type"`
	ObjectID    string           `json:"object_id"`
	Deleted     bool             `json:"deleted"`
	Identifiers []identity.Entry `json:"identifiers"`
	// Title is its name, if it has one.
	Title string `json:"name,omitempty"`
	// Data is what its handler holds. It is absent if the handler cannot tell, or has deleted it.
	Data json.RawMessage `json:"data,omitempty"`
	// Values has each field by its path. For a type with choose it has the sources, and otherwise only Data's values.
	Values []Value `json:"values"`
	// Refers lists the objects that it refers to.
	Refers []Relation `json:"refers"`
	// Explanation is set for a type with choose.
	Explanation *Explanation `json:"explanation,omitempty"`
	// Unread says why its handler could not be asked.
	Unread string `json:"unread,omitempty"`
}

// Value is one field. Its Source is empty unless rules have chosen it.
type Value struct {
	Path string `json:"path"`
	choose.Reason
	// Held is what the handler has, if that is not the chosen value.
	Held json.RawMessage `json:"held,omitempty"`
}

// Relation is an object at the other end of a reference.
type Relation struct {
	// Name is the reference's. It is empty for an object that refers to this one.
	Name     string `json:"name,omitempty"`
	Type     string `json:"type"`
	ObjectID string `json:"object_id"`
	// Identifiers has a few of its own, as SYSTEM:ENTITY, to know it by.
	Identifiers []string `json:"identifiers"`
}

// Described is all that is known of an object.
type Described struct {
	ObjectState
	// Merged lists the ids that merges have redirected to it.
	Merged []string `json:"merged"`
	// Referrers lists some of the objects that refer to it, and MoreReferrers says that there are others.
	// Only the document store and mapped tables can tell.
	Referrers     []Relation `json:"referrers"`
	MoreReferrers bool       `json:"more_referrers"`
	// Messages and Audit are the first pages of its history. Filter.Object and audit.Filter select the rest.
	Messages *messageops.MessagePage `json:"messages"`
	Audit    *ops.AuditPage          `json:"audit"`
	// Version is for Seen in a link, an unlink, an unmerge or a split of it.
	Version string `json:"version"`
}

const (
	listedReferrers = 50
	listedHistory   = 20
)

// Describe returns an object by our own id. The id of one that a merge has dropped leads to the one that was kept.
func (o *Ops) Describe(ctx context.Context, typ, objectID string) (*Described, error) {
	engine, err := o.Engine(ctx)
	if err := cmp.Or(err, ops.CheckTexts(typ, objectID)); err != nil {
		return nil, err
	}
	return ops.Read(ctx, o.Ops, func(tx pgx.Tx) (_ *Described, err error) {
		d := &Described{}
		if d.ObjectState, err = o.state(ctx, tx, engine, typ, objectID); err != nil {
			return nil, err
		}
		if err := o.history(ctx, tx, d); err != nil {
			return nil, err
		}
		var referrers []handler.Ref
		problem, err := askHandler(ctx, tx, func(tx pgx.Tx) (err error) {
			referrers, err = engine.Referrers(ctx, tx, typ, d.ObjectID, listedReferrers+1)
			return err
		})
		if err != nil {
			return nil, err
		}
		d.Unread, d.Referrers, d.MoreReferrers = cmp.Or(d.Unread, problem), []Relation{}, len(referrers) > listedReferrers
		for _, r := range referrers[:min(len(referrers), listedReferrers)] {
			d.Referrers = append(d.Referrers, Relation{Type: r.Type, ObjectID: r.ID})
		}
		return d, label(ctx, tx, d.Referrers)
	})
}

func (o *Ops) history(ctx context.Context, tx pgx.Tx, d *Described) (err error) {
	if d.Version, err = identity.Version(ctx, tx, d.Type, d.ObjectID); err != nil {
		return err
	}
	if d.Merged, err = identity.MergedInto(ctx, tx, d.Type, d.ObjectID); err != nil {
		return err
	}
	if d.Messages, err = messageops.On(o.Ops).MessagesIn(ctx, tx, ops.Filter{Type: d.Type, Object: d.ObjectID}, 0, listedHistory); err != nil {
		return err
	}
	d.Audit, err = ops.AuditPageIn(ctx, tx, audit.Filter{Type: d.Type, ObjectID: d.ObjectID}, listedHistory)
	return err
}

// askHandler runs users' code under a savepoint that it rolls back. That also restores the planner's settings.
// A fault of the code is returned as a problem, since the rest of the page is still worth showing.
func askHandler(ctx context.Context, tx pgx.Tx, fn func(pgx.Tx) error) (problem string, err error) {
	inner, err := tx.Begin(ctx)
	if err != nil {
		return "", err
	}
	err = fn(inner)
	if _, fault := errors.AsType[*handler.Fault](err); fault {
		problem, err = err.Error(), nil
	}
	return problem, cmp.Or(err, inner.Rollback(ctx))
}

func (o *Ops) state(ctx context.Context, tx pgx.Tx, engine *apply.Engine, typ, objectID string) (s ObjectState, err error) {
	object, known, err := identity.Follow(ctx, tx, typ, objectID)
	if err != nil {
		return s, err
	}
	s = ObjectState{Type: typ, ObjectID: object.ID, Deleted: object.Deleted, Refers: []Relation{}}
	var held *handler.Snapshot
	s.Unread, err = askHandler(ctx, tx, func(tx pgx.Tx) (err error) {
		held, err = engine.Read(ctx, tx, typ, object.ID)
		return err
	})
	if err != nil {
		return s, err
	}
	if !known && held == nil {
		return s, ops.NotFoundf("there is no %s %s", typ, objectID)
	}
	if s.Identifiers, err = identity.Entries(ctx, tx, typ, object.ID); err != nil {
		return s, err
	}
	if engine.Remembers(typ) {
		if s.Explanation, err = o.explain(ctx, tx, choose.RulesFor(o.Config, typ), typ, object); err != nil {
			return s, err
		}
	}
	s.take(cmp.Or(held, &handler.Snapshot{}))
	named, err := names.Read(ctx, tx, typ, []string{object.ID})
	if s.Title = cmp.Or(naming.Title(o.Config.Types[typ], s.Data), named[object.ID].Name); err != nil {
		return s, err
	}
	return s, label(ctx, tx, s.Refers)
}

// take lists the chosen values, then the handler's others, and its references.
func (s *ObjectState) take(held *handler.Snapshot) {
	s.Data, s.Values = held.Data, []Value{}
	var chosen map[string]*choose.Reason
	if s.Explanation != nil {
		chosen = s.Explanation.Fields
	}
	for path, reason := range chosen {
		v := Value{Path: path, Reason: *reason}
		if now := jsonpath.New(held.Data).Get(path); now != nil && !choose.Alike(now.Value, reason.Value) {
			v.Held = json.RawMessage(now.Value)
		}
		s.Values = append(s.Values, v)
	}
	var walk func(path string, value json.RawMessage)
	walk = func(path string, value json.RawMessage) {
		var members map[string]json.RawMessage
		_ = json.Unmarshal(value, &members) // Anything but an object has no members.
		switch {
		case chosen[path] != nil:
		case len(members) > 0 || path == "" && members != nil:
			for key, member := range members {
				walk(strings.TrimPrefix(path+"."+strings.ReplaceAll(key, ".", `\.`), "."), member)
			}
		case len(value) > 0:
			reason := choose.Reason{Said: choose.Said{Value: value}, Others: []choose.Said{}}
			s.Values = append(s.Values, Value{Path: cmp.Or(path, "."), Reason: reason})
		}
	}
	walk("", held.Data)
	slices.SortFunc(s.Values, func(a, b Value) int { return cmp.Compare(a.Path, b.Path) })

	for _, name := range slices.Sorted(maps.Keys(held.Refs)) {
		for _, r := range held.Refs[name].Refs {
			if r.ID != "" {
				s.Refers = append(s.Refers, Relation{Name: name, Type: r.Type, ObjectID: r.ID})
			}
		}
	}
}

// label gives each relation its first identifiers.
func label(ctx context.Context, db pg.DB, relations []Relation) error {
	const most = 3
	byType, ids := map[string][]*Relation{}, map[string][]string{}
	for i := range relations {
		r := &relations[i]
		byType[r.Type], ids[r.Type] = append(byType[r.Type], r), append(ids[r.Type], r.ObjectID)
	}
	for typ, some := range byType {
		entries, err := identity.EntriesOf(ctx, db, typ, "", ids[typ])
		if err != nil {
			return err
		}
		for i, r := range some {
			r.Identifiers = []string{}
			for _, e := range entries[i][:min(len(entries[i]), most)] {
				r.Identifiers = append(r.Identifiers, e.String())
			}
		}
	}
	return nil
}

// Now returns the value that the object has.
func (v Value) Now() json.RawMessage {
	if v.Held != nil {
		return v.Held
	}
	return v.Value
}
