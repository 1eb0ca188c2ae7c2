package api

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/format/jq"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/queue"
	"github.com/crosswalk/crosswalk/internal/target/held"
)

// object is what a body and a request's placeholders are made of. It is stored with a create.
type object struct {
	Type    string `json:"Type"`
	LocalID string `json:"local_id"`
	// ID is the target's, or nil.
	ID   *string         `json:"id"`
	Data json.RawMessage `json:"Data"`
	// Refs holds the target's ids for each name: a string, nil, or a list of strings.
	Refs map[string]jq.Value `json:"Refs"`
	// held and key are the variables of those names.
	held []byte
	key  string
}

// deepest is far above what a message may nest.
const deepest = 1000

// input returns a value of the caller's own, since jq may change one.
func (o object) input() (jq.Input, error) {
	raw, err := json.Marshal(o)
	if err != nil {
		return jq.Input{}, err
	}
	v, err := jq.Decode(raw, deepest)
	in := jq.Input{Value: v, Bytes: len(raw) + len(o.held), Variables: []jq.Value{nil, nil}}
	if err == nil && o.held != nil {
		in.Variables[0], err = jq.Decode(o.held, deepest)
	}
	if o.key != "" {
		in.Variables[1] = strings.Trim(o.key, `"`)
	}
	return in, err
}

// state is an object as it is now.
type state struct {
	Key
	// now is nil if the object is deleted or merged away.
	now    *handler.Snapshot
	merged bool
	// ids lists the target's records of it. Updates and references go to the first.
	ids []string
	// records has the deleted ones too.
	records []record
	shape   *held.Shape
	// coming has the target's edits that are on their way to the object, and so must not be overwritten.
	coming held.Values
	// parents holds the target's id for each object that it refers to, or "" for one that is deleted and has none.
	// An object that the target does not know yet is absent.
	parents map[Key]string

	// mergedCreate means that an object which was merged into this one has a create that is not settled.
	mergedCreate bool
}

// reader reads objects through their handlers.
type reader struct {
	config   *config.Config
	handlers *handler.Registry
}

func (r reader) snapshot(ctx context.Context, tx pgx.Tx, k Key) (now *handler.Snapshot, err error) {
	read := r.handlers.For(k.Type).Read
	if read == nil {
		return nil, fmt.Errorf("the handler of %s has no Read", k.Type)
	}
	limit := time.Duration(r.config.Policy(k.Type).Timeout)
	err = handler.Guard(ctx, tx, limit, func(ctx context.Context, tx pgx.Tx) (err error) {
		now, err = read(ctx, tx, k.Type, k.ObjectID)
		return err
	})
	return now, err
}

// read takes the records before the object, so that it never has an edit in the one and not in the other.
func (r reader) read(ctx context.Context, tx pgx.Tx, k Key) (*state, error) {
	s := &state{Key: k, parents: map[Key]string{}, shape: held.ShapeOf(r.config, k.Type, k.Target)}
	var b pgx.Batch
	queueRecords(&b, k, &s.records)
	b.Queue(`
		select exists (select from crosswalk.objects where (type, object_id) = ($1, $2) and merged_into is not null),
			exists (select from crosswalk.objects o where (type, merged_into) = ($1, $2) and exists (
				select from crosswalk.unsent
				where (type, object_id, target) = ($1, o.object_id, $3) and create_number is not null offset 0))`, k.args()...,
	).QueryRow(func(row pgx.Row) error { return row.Scan(&s.merged, &s.mergedCreate) })
	if err := pg.Send(ctx, tx, &b); err != nil || s.merged {
		return s, err
	}
	if err := cmp.Or(s.readComing(ctx, tx), r.readObject(ctx, tx, s)); err != nil {
		return nil, err
	}
	for i := range s.records {
		if !s.records[i].Deleted {
			s.ids = append(s.ids, s.records[i].ID)
		}
	}
	for i := range s.records {
		if s.records[i].inherited() {
			s.takeOver(ctx, r.config.Feed.APIs(k.Type)[k.Target], &s.records[i])
		}
	}
	return s, nil
}

func (s *state) readComing(ctx context.Context, tx pgx.Tx) error {
	s.coming = held.Values{}
	for _, r := range s.records {
		coming := r.Coming()
		if len(coming) == 0 {
			continue
		}
		items, err := queue.Get(ctx, tx, slices.Collect(maps.Keys(coming))...)
		if err != nil {
			return err
		}
		for _, item := range items {
			for _, name := range coming[item.ID] {
				s.coming[name] = r.Holds()[name]
			}
		}
	}
	return nil
}

func (r reader) readObject(ctx context.Context, tx pgx.Tx, s *state) (err error) {
	if s.now, err = r.snapshot(ctx, tx, s.Key); err != nil || s.now == nil {
		return err
	}
	for _, links := range s.now.Refs {
		for i, ref := range links.Refs {
			if ref.ID == "" {
				continue
			}
			if links.Refs[i].ID, err = r.parent(ctx, tx, s, ref); err != nil {
				return err
			}
		}
	}
	return nil
}

var noSnapshot = &handler.Snapshot{}

// first returns the record that updates go to, or nil.
func (s *state) first() *record {
	if len(s.ids) == 0 {
		return nil
	}
	return named(s.records, s.ids[0])
}

// values returns the object's, with the target's ids for its references.
func (s *state) values() held.Values {
	o := s.object()
	return s.shape.Values(o.Data, o.Refs)
}

// objectAt is object for another of its records.
func (s *state) objectAt(r *record) object {
	o := s.object()
	o.ID, o.held = &r.ID, r.Reply
	return o
}

// parent looks up an object that s refers to, and returns the local id that it has after any merge.
func (r reader) parent(ctx context.Context, tx pgx.Tx, s *state, ref handler.Ref) (string, error) {
	o, _, err := identity.Follow(ctx, tx, ref.Type, ref.ID)
	if err != nil {
		return "", err
	}
	k := Key{ref.Type, o.ID, s.Target}
	ids, err := pg.Column[string](ctx, tx, recordsOf, k.args()...)
	switch {
	case err != nil:
	case len(ids) > 0:
		s.parents[k] = ids[0]
	case o.Deleted:
		s.parents[k] = ""
	case r.config.Feed.APIs(k.Type)[k.Target] != nil:
		// Nothing would ever be sent for a row that has gone.
		var now *handler.Snapshot
		if now, err = r.snapshot(ctx, tx, k); now == nil {
			s.parents[k] = ""
		}
	}
	return o.ID, err
}

// standIn takes the place of a value, to see whether a request depends on it. It passes for a number, and is
// none that a program would give as its default.
const standIn = "987654321"

// object returns s for jq. A reference that the target does not know is left out, or is standIn if its name is listed.
func (s *state) object(standIns ...string) object {
	o := object{Type: s.Type, LocalID: s.ObjectID, Refs: map[string]jq.Value{}}
	if len(s.ids) > 0 {
		o.ID = &s.ids[0]
	}
	if r := s.first(); r != nil {
		o.held = r.Reply
	}
	if s.now == nil {
		return o
	}
	o.Data = s.now.Data
	for name, links := range s.now.Refs {
		ids := []jq.Value{}
		for _, ref := range links.Refs {
			id, known := s.parents[Key{ref.Type, ref.ID, s.Target}]
			if !known && ref.ID != "" && slices.Contains(standIns, name) {
				id = standIn
			}
			if id != "" {
				ids = append(ids, id)
			}
		}
		o.Refs[name] = held.OneOrList(ids, links.List)
	}
	if len(s.coming) > 0 {
		values := s.shape.Values(o.Data, o.Refs)
		maps.Copy(values, s.coming)
		tree := values.Tree()
		refs, _ := tree[held.Refs].(map[string]jq.Value)
		o.Data = json.RawMessage(held.Spell(tree[held.Data]))
		maps.Copy(o.Refs, refs)
	}
	return o
}

// unknown returns, by their names, the references that the target does not know.
func (s *state) unknown() map[string][]Key {
	unknown := map[string][]Key{}
	for name, links := range s.now.Refs {
		for _, ref := range links.Refs {
			k := Key{ref.Type, ref.ID, s.Target}
			if _, known := s.parents[k]; !known && ref.ID != "" {
				unknown[name] = append(unknown[name], k)
			}
		}
	}
	return unknown
}

// missing returns the objects whose ids the calls need, and the target does not know. A reference that makes no
// difference to the requests holds nothing up. The error is that of a request which has all its references.
func (s *state) missing(ctx context.Context, calls ...*config.Call) (missing []Key, _ error) {
	unknown := s.unknown()
	names := slices.Sorted(maps.Keys(unknown))
	for _, c := range calls {
		if c == nil || len(names) == 0 {
			continue
		}
		whole, err := render(ctx, c, s.object(names...))
		if err != nil {
			return nil, err
		}
		for i, name := range names {
			without, err := render(ctx, c, s.object(slices.Delete(slices.Clone(names), i, i+1)...))
			if err != nil || without != whole {
				missing = append(missing, unknown[name]...)
			}
		}
	}
	return missing, nil
}
