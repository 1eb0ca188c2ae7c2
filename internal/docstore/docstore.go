// Package docstore is the default handler: one JSON document an object, merged from every source.
package docstore

import (
	"context"
	"encoding/json"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// Handler returns the store as a handler for any type.
func Handler() handler.Handler {
	return handler.Handler{
		Apply: apply, Exists: exists, Complete: complete, Deferrable: []string{"*"}, Merge: merge, Split: split, Read: read,
	}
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

func apply(ctx context.Context, tx pgx.Tx, d *handler.Delivery) (string, error) {
	m, id, data := &d.Message, "", json.RawMessage(`{}`)
	if d.Object == nil {
		id = newID()
	} else {
		id = d.Object.ID
		// An imported map can name an object that has no document yet.
		doc, err := Get(ctx, tx, m.Type, id)
		if err != nil {
			return "", err
		}
		if doc != nil {
			data = doc.Data
		}
	}
	if len(m.Data) > 0 {
		if m.Data[0] != '{' {
			return "", handler.Failf("the document store needs Data to be a JSON object")
		}
		patched, err := mergePatch([]byte(data), []byte(m.Data))
		if err != nil {
			return "", handler.Fail(err)
		}
		data = json.RawMessage(patched)
	}
	refs, err := links(d)
	if err != nil {
		return "", err
	}
	_, err = tx.Exec(ctx, `
		insert into crosswalk.documents as d (type, id, data, refs, deleted) values ($1, $2, $3::text::json, $4::text::jsonb, $5)
		on conflict (type, id) do update
		set data = excluded.data, refs = d.refs || excluded.refs, deleted = excluded.deleted, updated_at = now()
		where (d.data::text, d.refs, d.deleted) <> (excluded.data::text, d.refs || excluded.refs, excluded.deleted)`,
		m.Type, id, string(data), refs, d.Deletes())
	return id, err
}

func complete(ctx context.Context, tx pgx.Tx, d *handler.Delivery) error {
	refs, err := links(d)
	if err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `update crosswalk.documents set refs = refs || $3::text::jsonb where type = $1 and id = $2`,
		d.Message.Type, d.Object.ID, refs)
	return err
}

// Link is a reference as it is stored.
type Link struct {
	Type string `json:"type"`
	ID   string `json:"id"`
}

// links writes the references that the message sent. An empty one is null.
func links(d *handler.Delivery) (string, error) {
	fields := make(map[string]json.RawMessage, len(d.Refs))
	for name, refs := range d.Refs {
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
