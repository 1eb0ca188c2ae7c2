package objectops

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/apply"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/text"
)

// Comparison is objects of one type side by side.
type Comparison struct {
	Objects []ObjectState `json:"objects"`
	// Rows has the identifiers by system, then the values by path, and then the references by name.
	Rows []ComparedRow `json:"rows"`
}

// ComparedRow is one thing about each of the objects.
type ComparedRow struct {
	// Kind is identifier, value or reference.
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Type is that of a reference's objects.
	Type string `json:"type,omitempty"`
	// Cells has one for each object: a value, or a list of entity ids or object ids. It is null where that has none.
	Cells   []json.RawMessage `json:"cells"`
	Differs bool              `json:"differs"`
}

// MostCompared is how many objects can stand side by side.
const MostCompared = 8

// Compare puts objects side by side.
func (o *Ops) Compare(ctx context.Context, typ string, objectIDs ...string) (*Comparison, error) {
	if typ == "" || len(objectIDs) < 1 || len(objectIDs) > MostCompared {
		return nil, ops.Invalidf("a comparison needs a type, and up to %d objects", MostCompared)
	}
	engine, err := o.Engine(ctx)
	if err := cmp.Or(err, ops.CheckTexts(typ), ops.CheckTexts(objectIDs...)); err != nil {
		return nil, err
	}
	return ops.Read(ctx, o.Ops, func(tx pgx.Tx) (*Comparison, error) { return o.compare(ctx, tx, engine, typ, objectIDs) })
}

// compare shows an object once, even if several of the ids lead to it.
func (o *Ops) compare(ctx context.Context, tx pgx.Tx, engine *apply.Engine, typ string, objectIDs []string) (*Comparison, error) {
	c := &Comparison{Objects: []ObjectState{}, Rows: []ComparedRow{}}
	for _, id := range objectIDs {
		s, err := o.state(ctx, tx, engine, typ, id)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(c.Objects, func(other ObjectState) bool { return other.ObjectID == s.ObjectID }) {
			c.Objects = append(c.Objects, s)
		}
	}
	c.addRows("identifier", func(s *ObjectState) map[string]json.RawMessage {
		return lists(s.Identifiers, func(e identity.Entry) (string, string) { return e.SystemID, e.EntityID })
	})
	c.addRows("value", func(s *ObjectState) map[string]json.RawMessage {
		cells := map[string]json.RawMessage{}
		for _, v := range s.Values {
			cells[v.Path] = v.Now()
		}
		return cells
	})
	c.addRows("reference", func(s *ObjectState) map[string]json.RawMessage {
		return lists(s.Refers, func(r Relation) (string, string) { return r.Name, r.ObjectID })
	})
	for _, s := range c.Objects {
		for _, r := range s.Refers {
			c.Rows[slices.IndexFunc(c.Rows, func(row ComparedRow) bool { return row.Kind == "reference" && row.Name == r.Name })].Type = r.Type
		}
	}
	return c, nil
}

// lists groups texts by name, each group as a JSON array.
func lists[T any](all []T, split func(T) (name, text string)) map[string]json.RawMessage {
	groups, cells := map[string][]string{}, map[string]json.RawMessage{}
	for _, one := range all {
		name, text := split(one)
		groups[name] = append(groups[name], text)
	}
	for name, texts := range groups {
		cells[name], _ = json.Marshal(texts) //nolint:errchkjson // Strings cannot fail.
	}
	return cells
}

func (c *Comparison) addRows(kind string, cellsOf func(*ObjectState) map[string]json.RawMessage) {
	rows := map[string][]json.RawMessage{}
	for i := range c.Objects {
		for name, cell := range cellsOf(&c.Objects[i]) {
			if rows[name] == nil {
				rows[name] = slices.Repeat([]json.RawMessage{json.RawMessage("null")}, len(c.Objects))
			}
			rows[name][i] = cell
		}
	}
	for _, name := range slices.Sorted(maps.Keys(rows)) {
		cells := rows[name]
		differs := slices.ContainsFunc(cells, func(cell json.RawMessage) bool { return !bytes.Equal(plain(cell), plain(cells[0])) })
		c.Rows = append(c.Rows, ComparedRow{Kind: kind, Name: name, Cells: cells, Differs: differs})
	}
}

// plain takes the spacing, the escapes and the order of keys out of JSON. Numbers keep their digits.
func plain(raw json.RawMessage) []byte {
	v := jsontext.Value(bytes.Clone(raw))
	if v.Format(jsontext.ReorderRawObjects(true)) != nil {
		return raw
	}
	return v
}

// Name is what a person would know an object by.
func (o ObjectState) Name() string {
	if o.Title != "" {
		return text.Clip(o.Title, 100)
	}
	if len(o.Identifiers) > 0 {
		return text.Clip(o.Identifiers[0].String(), 100)
	}
	return text.ShortID(o.ObjectID)
}

// Name returns what to call one of the objects that stand side by side. Two that look alike get their ids too.
func (c *Comparison) Name(objectID string) string {
	i := slices.IndexFunc(c.Objects, func(o ObjectState) bool { return o.ObjectID == objectID })
	if i < 0 {
		return text.ShortID(objectID)
	}
	name := c.Objects[i].Name()
	if slices.ContainsFunc(c.Objects, func(o ObjectState) bool { return o.ObjectID != objectID && o.Name() == name }) {
		return name + " (" + text.ShortID(objectID) + ")"
	}
	return name
}
