// Package lookup translates an identifier into its object, for operators and other systems.
package lookup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/crosswalk/crosswalk/internal/docstore"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// Object is an object with its foreign identifiers and, if it is in the document store, its document.
type Object struct {
	Type     string           `json:"type"`
	ObjectID string           `json:"object_id"`
	Deleted  bool             `json:"deleted"`
	ID       []identity.Entry `json:"Id"`
	Data     json.RawMessage  `json:"data,omitempty"`
	Refs     json.RawMessage  `json:"refs,omitempty"`
}

// The reasons why an identifier has no one object.
var (
	ErrNotFound  = errors.New("no such object")
	ErrAmbiguous = errors.New("ambiguous")
)

// Find returns the object that an identifier leads to. own is our system's id.
func Find(ctx context.Context, pool *pgxpool.Pool, own, typ string, id message.Identifier) (*Object, error) {
	ref := message.Reference{Type: typ, ID: []message.Identifier{id}}
	return pg.FromTx(ctx, pool, func(tx pgx.Tx) (*Object, error) {
		found, err := identity.Known(own).Find(ctx, tx, ref)
		if err != nil {
			return nil, err
		}
		r := &found[0]
		if r.Broken() {
			return nil, fmt.Errorf("%w: %s", ErrAmbiguous, r.Explain())
		}
		if r.Verdict == identity.NotFound {
			return nil, fmt.Errorf("%w: %s", ErrNotFound, ref)
		}
		o := &Object{Type: typ, ObjectID: r.Object.ID, Deleted: r.Object.Deleted}
		if o.ID, err = identity.Entries(ctx, tx, typ, o.ObjectID); err != nil {
			return nil, err
		}
		doc, err := docstore.Get(ctx, tx, typ, o.ObjectID)
		if doc != nil {
			o.Data, o.Refs = doc.Data, doc.Refs
		}
		return o, err
	})
}
