// Package docstore is the default handler: one JSON document an object, merged from every source.
package docstore

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// Handler returns the store as a handler for any type.
func Handler() handler.Applier {
	return handler.Applier{Remembered: true, Own: true, ReadAll: readAll, Referrers: referrers, Unlink: unlink, Handler: handler.Handler{
		ApplySet: apply, Exists: exists, Complete: complete, Deferrable: []string{"*"},
		Merge: merge, Split: split, Read: read, Erase: erase,
	}}
}

// Document is a stored object.
type Document struct {
	Data    json.RawMessage `json:"data"`
	Refs    json.RawMessage `json:"refs"`
	Deleted bool            `json:"deleted"`
}

// Get returns a document, or nil.
func Get(ctx context.Context, db pg.DB, typ, id string) (*Document, error) {
	return pg.First[Document](ctx, db, `select data, refs, deleted from crosswalk.documents where type = $1 and id = $2`, typ, id)
}

func exists(ctx context.Context, tx pgx.Tx, typ, id string) (bool, error) {
	doc, err := Get(ctx, tx, typ, id)
	return doc != nil, err
}

func newID() string { return uuid.Must(uuid.NewV7()).String() }

func apply(ctx context.Context, tx pgx.Tx, all []*handler.Delivery) ([]string, error) {
	typ := all[0].Message.Type
	ids, data, refs, deleted := make([]string, len(all)), make([]string, len(all)), make([]string, len(all)), make([]bool, len(all))
	var found []string
	for i, d := range all {
		if d.Object == nil {
			ids[i] = newID()
		} else {
			ids[i], found = d.Object.ID, append(found, d.Object.ID)
		}
	}
	stored, err := storedDocuments(ctx, tx, typ, found)
	for i := 0; err == nil && i < len(all); i++ {
		// An imported map can name an object that has no document yet.
		old := stored[ids[i]]
		if data[i], err = patched(cmp.Or(old.Data, `{}`), all[i].Choice.Patch); err == nil {
			refs[i], err = links(old.Refs, all[i])
		}
		deleted[i] = all[i].Deletes()
	}
	if err != nil {
		return nil, err
	}
	_, err = tx.Exec(ctx, `
		insert into crosswalk.documents as d (type, id, data, refs, deleted)
		select $1, id, data::json, refs::jsonb, deleted from unnest($2::text[], $3::text[], $4::text[], $5::boolean[]) n(id, data, refs, deleted)
		on conflict (type, id) do update set data = excluded.data, refs = excluded.refs, deleted = excluded.deleted, updated_at = now()
		where (d.data::text, d.refs, d.deleted) <> (excluded.data::text, excluded.refs, excluded.deleted)`,
		typ, ids, data, refs, deleted)
	return ids, err
}

// stored is a document that is about to be changed.
type stored struct{ ID, Data, Refs string }

// storedDocuments locks them, since a merge of other objects may be repointing their references.
func storedDocuments(ctx context.Context, db pg.DB, typ string, ids []string) (map[string]stored, error) {
	all := make(map[string]stored, len(ids))
	if len(ids) == 0 {
		return all, nil
	}
	return all, pg.Each(ctx, db, func(s stored) error { all[s.ID] = s; return nil }, `
		select k.id, d.data::text, d.refs::text from unnest($2::text[]) k(id)
		cross join lateral (select data, refs from crosswalk.documents where (type, id) = ($1, k.id) for no key update) d`, typ, ids)
}

func patched(document string, patch []byte) (string, error) {
	if len(patch) == 0 {
		return document, nil
	}
	if patch[0] != '{' {
		return "", handler.Failf("the document store needs Data to be a JSON object")
	}
	merged, err := mergePatch([]byte(document), patch)
	if err != nil {
		return "", handler.Fail(err)
	}
	return string(merged), nil
}

func complete(ctx context.Context, tx pgx.Tx, d *handler.Delivery) error {
	_, err := apply(ctx, tx, []*handler.Delivery{d})
	return err
}

// Link is a reference as it is stored.
type Link struct {
	Type string `json:"type"`
	ID   string `json:"id"`
}

// links returns a document's references with those that have changed. An empty one is null.
func links(old string, d *handler.Delivery) (string, error) {
	fields := map[string]json.RawMessage{}
	if old != "" {
		if err := json.Unmarshal([]byte(old), &fields); err != nil {
			return "", err
		}
	}
	for _, name := range d.Choice.Refs {
		refs := d.Refs[name]
		if _, said := d.Message.Refs[name]; !said {
			delete(fields, name)
			continue
		}
		list := make([]*Link, len(refs))
		for i, r := range refs {
			if r.ID != "" {
				list[i] = &Link{Type: r.Type, ID: r.ID}
			}
		}
		raw, err := json.Marshal(list)
		if err != nil {
			return "", err
		}
		if !d.Message.Refs[name].List {
			raw = raw[1 : len(raw)-1]
		}
		fields[name] = raw
	}
	raw, err := json.Marshal(fields)
	return string(raw), err
}
