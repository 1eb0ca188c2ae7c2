package objectops

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/text"
)

// MostTranslated is how many entities one request may have.
const MostTranslated = 10_000

// TranslateRequest names entities of one type and system. The system may be our own.
type TranslateRequest struct {
	Type, System string
	Entities     []string
	// To, unless it is empty, keeps only that system's identifiers.
	To string
}

// Translation answers for one entity.
type Translation struct {
	// Entity is as it was asked for.
	Entity   string           `json:"entity"`
	Found    bool             `json:"found"`
	ObjectID string           `json:"object_id,omitempty"`
	Deleted  bool             `json:"deleted"`
	ID       []identity.Entry `json:"Id"`
	// Error is set for one that is no identifier, or that leads to several objects.
	Error string `json:"error,omitempty"`

	err error
}

// TranslateAll answers for each entity, in order, with a few statements for them all.
func (o *Ops) TranslateAll(ctx context.Context, req TranslateRequest) ([]Translation, error) {
	rules := o.Config.Rules()
	if req.Type == "" || strings.TrimSpace(req.System) == "" || rules.CheckText(req.Type) != nil {
		return nil, ops.Invalidf("%s and %s must name a type and a system", ops.Field("type"), ops.Field("system"))
	}
	if len(req.Entities) > MostTranslated {
		return nil, &intake.TooLargeError{Err: fmt.Errorf("%d entities are over the limit of %d", len(req.Entities), MostTranslated)}
	}
	all := make([]Translation, len(req.Entities))
	var asked []*Translation
	var refs []message.Reference
	for i, entity := range req.Entities {
		all[i] = Translation{Entity: entity, ID: []identity.Entry{}}
		id, err := translatable(rules, req.System, entity)
		if err != nil {
			all[i].refuse(ops.Invalid(err))
			continue
		}
		asked, refs = append(asked, &all[i]), append(refs, message.Reference{Type: req.Type, ID: []message.Identifier{id}})
	}
	return all, pg.InTx(ctx, o.Pool, func(tx pgx.Tx) error {
		resolutions, err := identity.Known(o.Config.SystemID).Find(ctx, tx, refs...)
		if err != nil {
			return err
		}
		var found []*Translation
		var objectIDs []string
		for i, t := range asked {
			t.take(refs[i], &resolutions[i])
			if t.Found {
				found, objectIDs = append(found, t), append(objectIDs, t.ObjectID)
			}
		}
		entries, err := identity.EntriesOf(ctx, tx, req.Type, text.Clip(message.Normalize(req.To), 2*rules.MaxIDBytes), objectIDs)
		for i, t := range found {
			t.ID = entries[i]
		}
		return err
	})
}

func translatable(rules message.Rules, system, entity string) (message.Identifier, error) {
	id, err := rules.Identifier(system, entity)
	if err != nil {
		return id, err
	}
	// Lookup shows an operator where such a word leads. A program must not take that object for its own.
	return id, rules.CheckWord(message.Identifier{SystemID: message.Normalize(system), EntityID: message.Normalize(entity)})
}

func (t *Translation) refuse(err error) { t.err, t.Error = err, err.Error() }

func (t *Translation) take(ref message.Reference, r *identity.Resolution) {
	t.err = ops.CheckFound(ref, r)
	t.Found, t.ObjectID, t.Deleted = t.err == nil, r.Object.ID, r.Object.Deleted
	if r.Broken() {
		t.refuse(t.err)
	}
}

// Translate is TranslateAll for one identifier, which must lead to an object.
func (o *Ops) Translate(ctx context.Context, key ops.Key, to string) (*ops.Object, error) {
	rules := o.Config.Rules()
	if _, err := rules.Identifier(key.System, key.Entity); err != nil || key.Type == "" || rules.CheckText(key.Type) != nil {
		return nil, ops.Invalidf("%s, %s and %s must name an identifier", ops.Field("type"), ops.Field("system"), ops.Field("entity"))
	}
	all, err := o.TranslateAll(ctx, TranslateRequest{Type: key.Type, System: key.System, Entities: []string{key.Entity}, To: to})
	if err != nil {
		return nil, err
	}
	if t := all[0]; t.Found {
		return &ops.Object{Type: key.Type, ObjectID: t.ObjectID, Deleted: t.Deleted, ID: t.ID}, nil
	}
	return nil, all[0].err
}
