package objectops

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// FoundObject is an object in a list.
type FoundObject struct {
	Type     string `json:"type"`
	ObjectID string `json:"object_id"`
	Deleted  bool   `json:"deleted"`
	// Name is empty if it has none, or has not been given it yet.
	Name string `json:"name,omitempty"`
	// Identifiers has all its foreign ones.
	Identifiers []identity.Entry `json:"identifiers"`
	// Matched is the identifier that a search has found it by.
	Matched string `json:"matched,omitempty"`
}

// ObjectQuery looks for objects by an identifier. Type and System narrow it, if they are set.
type ObjectQuery struct {
	// Text is an entity id, SYSTEM:ENTITY, or one of our own ids.
	Text, Type, System string
}

const mostFound = 100

// FindObjects returns up to 100 objects that a text could identify.
func (o *Ops) FindObjects(ctx context.Context, q ObjectQuery) ([]FoundObject, error) {
	if strings.TrimSpace(q.Text) == "" {
		return nil, ops.Invalidf("give an identifier to look for")
	}
	if err := ops.CheckTexts(q.Text, q.Type, q.System); err != nil {
		return nil, err
	}
	return ops.Read(ctx, o.Ops, func(tx pgx.Tx) ([]FoundObject, error) {
		keys, err := o.readings(ctx, tx, q)
		if err != nil {
			return nil, err
		}
		hits, err := identity.Hits(ctx, tx, o.Config.SystemID, keys)
		if err != nil {
			return nil, err
		}
		found := []FoundObject{}
		for _, h := range hits {
			id := message.Identifier{SystemID: keys.Systems[h.Key], EntityID: keys.Entities[h.Key]}
			f := FoundObject{Type: keys.Types[h.Key], ObjectID: h.ID, Deleted: h.Deleted, Matched: id.String()}
			same := func(other FoundObject) bool { return other.Type == f.Type && other.ObjectID == f.ObjectID }
			if len(found) == mostFound || slices.ContainsFunc(found, same) {
				continue
			}
			if f.Identifiers, err = identity.Entries(ctx, tx, f.Type, f.ObjectID); err != nil {
				return nil, err
			}
			found = append(found, f)
		}
		return found, nil
	})
}

// readings returns every identifier that a query could mean. Trying each type and system spares the map a third index.
func (o *Ops) readings(ctx context.Context, db pg.DB, q ObjectQuery) (keys message.Keys, err error) {
	kinds, err := identity.Kinds(ctx, db)
	if err != nil {
		return keys, err
	}
	types, err := identity.Types(ctx, db)
	for _, typ := range types {
		kinds = append(kinds, identity.Kind{Type: typ, System: o.Config.SystemID})
	}
	forms, whole := o.Config.Forms(), strings.TrimSpace(q.Text)
	for _, k := range kinds {
		if q.Type != "" && q.Type != k.Type || q.System != "" && message.Normalize(q.System) != k.System {
			continue
		}
		entities := []string{whole}
		if prefix := k.System + ":"; len(whole) > len(prefix) && strings.EqualFold(whole[:len(prefix)], prefix) {
			entities = append(entities, whole[len(prefix):])
		}
		for _, entity := range entities {
			for _, spelt := range message.Spellings(message.Normalize(entity)) {
				keys.Add(k.Type, forms.Spell(message.Identifier{SystemID: k.System, EntityID: spelt}))
			}
		}
	}
	return keys, err
}

// ObjectPage is a page of one type's objects, in the order of their ids.
type ObjectPage struct {
	Objects []FoundObject `json:"objects"`
	// Next is the value of after for the next page, if there is one.
	Next string `json:"next,omitempty"`
}

// Objects returns those of a type whose ids come after one.
func (o *Ops) Objects(ctx context.Context, typ, after string, limit int) (*ObjectPage, error) {
	if err := cmp.Or(ops.CheckLimit(limit), ops.CheckTexts(typ, after)); err != nil {
		return nil, err
	}
	return ops.Read(ctx, o.Ops, func(tx pgx.Tx) (*ObjectPage, error) {
		objects, err := identity.ObjectsAfter(ctx, tx, typ, after, limit+1)
		if err != nil {
			return nil, err
		}
		p := &ObjectPage{Objects: []FoundObject{}}
		if len(objects) > limit {
			objects, p.Next = objects[:limit], objects[limit-1].ID
		}
		ids := make([]string, len(objects))
		for i, object := range objects {
			ids[i] = object.ID
		}
		entries, err := identity.EntriesOf(ctx, tx, typ, "", ids)
		for i, object := range objects {
			p.Objects = append(p.Objects, FoundObject{Type: typ, ObjectID: object.ID, Deleted: object.Deleted, Identifiers: entries[i]})
		}
		return p, err
	})
}
