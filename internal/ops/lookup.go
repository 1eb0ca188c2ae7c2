package ops

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/handler/docstore"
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

// Key is one identifier of an object of a type, as a user wrote it.
type Key struct{ Type, System, Entity string }

// Lookup returns the object that an identifier leads to. The system may be our own.
func (o *Ops) Lookup(ctx context.Context, key Key) (*Object, error) {
	id, err := o.Config.Rules().Identifier(key.System, key.Entity)
	if err != nil {
		return nil, Invalid(err)
	}
	if !Storable(key.Type) {
		return nil, NotFoundf("no object can have this type")
	}
	ref := message.Reference{Type: key.Type, ID: []message.Identifier{id}}
	return pg.FromTx(ctx, o.Pool, func(tx pgx.Tx) (*Object, error) {
		found, err := identity.Known(o.Config.SystemID).Find(ctx, tx, ref)
		if err != nil {
			return nil, err
		}
		r := &found[0]
		if err := CheckFound(ref, r); err != nil {
			return nil, err
		}
		object := &Object{Type: key.Type, ObjectID: r.Object.ID, Deleted: r.Object.Deleted}
		object.ID, err = identity.Entries(ctx, tx, key.Type, object.ObjectID)
		if err != nil {
			return nil, err
		}
		doc, err := docstore.Get(ctx, tx, key.Type, object.ObjectID)
		if doc != nil {
			object.Data, object.Refs = doc.Data, doc.Refs
		}
		return object, err
	})
}

// CheckFound says why a reference does not lead to one object.
func CheckFound(ref message.Reference, r *identity.Resolution) error {
	if r.Broken() {
		return fmt.Errorf("%w: %s", ErrAmbiguous, r.Explain())
	}
	if r.Verdict == identity.NotFound {
		return NotFoundf("no such object: %s", ref)
	}
	return nil
}
