package objectops

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/apply"
	"github.com/crosswalk/crosswalk/internal/choose"
	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/format/jsonpath"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/journal/audit"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/text"
)

// CorrectRequest sets values that beat every source, and ends earlier corrections.
type CorrectRequest struct {
	Key ops.Key
	// Set is keyed by paths in Data, or by the names of a table's columns. Release has such names too.
	Set     map[string]json.RawMessage
	Release []string
	By      ops.Author
}

// Corrected is the result of Correct.
type Corrected struct {
	Type     string `json:"type"`
	ObjectID string `json:"object_id"`
	// Message names the one that carries it.
	Message string `json:"message"`
	// Queued means that a worker has yet to apply it, since the type's handler is there.
	Queued  bool  `json:"queued"`
	AuditID int64 `json:"audit_id"`
}

// Correct applies a correction at once if its type's handler is at hand. What a column cannot hold is refused.
func (o *Ops) Correct(ctx context.Context, req CorrectRequest) (done Corrected, _ error) {
	object, err := o.Lookup(ctx, req.Key)
	if errors.Is(err, ops.ErrNotFound) && req.Key.System == o.Config.SystemID && o.Config.Types[req.Key.Type].Table != nil {
		// It may be a row that no message has touched.
		if row, failure := o.Compare(ctx, req.Key.Type, req.Key.Entity); failure == nil {
			object, err = &ops.Object{Type: req.Key.Type, ObjectID: row.Objects[0].ObjectID}, nil
		}
	}
	if err != nil {
		return done, err
	}
	done.Type, done.ObjectID = object.Type, object.ObjectID
	if object.Deleted {
		return done, ops.Refusedf("%s %s is deleted", done.Type, done.ObjectID)
	}
	m, fields, err := o.correction(&req, object)
	if err != nil {
		return done, err
	}
	engine, err := o.Engine(ctx)
	if err != nil {
		return done, err
	}
	// Only a worker has the handlers that are written in Go.
	elsewhere := o.Handlers == nil && o.Config.Types[done.Type].Table == nil && object.Data == nil
	done.Queued = elsewhere || engine.Handlers.For(done.Type).External
	if !o.Config.Chooses(done.Type) && (elsewhere || !engine.Remembers(done.Type)) {
		return done, ops.Refusedf("the handler of %s gets each message as it was sent, so a correction would not stand; give the type a choose", done.Type)
	}
	done.Message = m.Name()
	err = pg.InTx(ctx, o.Pool, func(tx pgx.Tx) (err error) {
		if err := o.checkReleased(ctx, tx, object, m.Intent.Release); err != nil {
			return err
		}
		details := audit.Details{Type: done.Type, ObjectID: done.ObjectID, Selection: strings.Join(fields, " ")}
		if done.AuditID, err = audit.Record(ctx, tx, req.By, "correct", details, ""); err != nil {
			return err
		}
		if err := audit.Count(ctx, tx, done.AuditID, int64(len(fields))); err != nil {
			return err
		}
		var queued []int64
		if done.Queued {
			queued, err = apply.QueueRepairs(ctx, tx, o.Config, []message.Parsed{m}, "")
		} else {
			queued, err = engine.ApplyRepairs(ctx, tx, m)
		}
		if err != nil {
			return err
		}
		return audit.Follow(ctx, tx, done.AuditID, queued)
	})
	if handler.AtFault(err, false) {
		return done, ops.Refusedf("nothing was corrected: %v", err)
	}
	return done, ops.Classify(err)
}

// correction returns the message, and the fields that it is about.
func (o *Ops) correction(req *CorrectRequest, object *ops.Object) (m message.Parsed, fields []string, err error) {
	if len(req.Set)+len(req.Release) == 0 {
		return m, nil, ops.Invalidf("give a field and its value, or %s", ops.Field("release"))
	}
	m = apply.ChooseAgain(o.Config, object.Type, object.ObjectID)
	m.MessageID, m.Intent.By = uuid.Must(uuid.NewV7()).String(), text.Clip(req.By.Actor, 256)
	var data jsonpath.Tree
	for i, name := range slices.Concat(slices.Sorted(maps.Keys(req.Set)), req.Release) {
		path, err := correctable(o.Config.Types[object.Type].Table, name)
		if err != nil {
			return m, nil, err
		}
		if slices.ContainsFunc(fields, func(other string) bool { return config.Overlap(path, other) }) {
			return m, nil, ops.Invalidf("%s is named twice", path)
		}
		if fields = append(fields, path); i >= len(req.Set) {
			m.Intent.Release = append(m.Intent.Release, path)
		} else if !json.Valid(req.Set[name]) {
			return m, nil, ops.Invalidf("the value for %s is no JSON", name)
		} else {
			data.Set(path, req.Set[name])
		}
	}
	if len(req.Set) > 0 {
		if m.Data, err = data.MarshalJSON(); err != nil {
			return m, nil, ops.Invalid(err)
		}
	}
	// The checks of any message hold for it too, but they refuse Crosswalk's own sources.
	m.Source = o.Config.SystemID
	if _, err := o.Config.Rules().Check(&m.Message); err != nil {
		return m, nil, ops.Invalid(err)
	}
	m.Source = message.CorrectionSource
	return m, fields, nil
}

// correctable returns the path that a name stands for. One that no column takes would be corrected in vain.
func correctable(table *config.Table, name string) (string, error) {
	if name == "" || name == "." || !ops.Storable(name) {
		return "", ops.Invalidf("%q is no path in Data", name)
	}
	if table == nil {
		return name, nil
	}
	var paths []string
	for _, f := range table.Fields() {
		if f.Ref == "" {
			paths = append(paths, f.From(""))
		}
	}
	path := name
	if f, isColumn := table.Columns[name]; isColumn && !slices.Contains(paths, name) && f.Ref == "" {
		path = f.From("")
	}
	for _, key := range table.Key {
		if table.Columns[key].From("") == path {
			return "", ops.Refusedf("%s is in the key of %s, which is the object's id and cannot change", name, table.Name)
		}
	}
	if !slices.ContainsFunc(paths, func(mapped string) bool { return config.Overlap(path, mapped) }) {
		return "", ops.Invalidf("no column of %s takes a value from %s; the fields are %s", table.Name, name, text.List(paths, 20))
	}
	return path, nil
}

func (o *Ops) checkReleased(ctx context.Context, tx pgx.Tx, object *ops.Object, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	states, err := choose.LoadObjects(ctx, tx, o.Config.SystemID, object.Type, object.ObjectID)
	if err != nil {
		return err
	}
	corrected := states[0].Choose(choose.RulesFor(o.Config, object.Type)).Corrected()
	for _, path := range paths {
		if !slices.ContainsFunc(corrected, func(other string) bool { return config.Overlap(path, other) }) {
			return ops.Refusedf("%s of %s %s is not corrected", path, object.Type, object.ObjectID)
		}
	}
	return nil
}

// ValueOf reads a value as a person types it for a field. It is JSON if it is quoted, a list, an object or null. A number
// or a boolean is one unless the field holds text now. Anything else is text.
func ValueOf(typed string, now json.RawMessage) json.RawMessage {
	if json.Valid([]byte(typed)) && typed == strings.TrimSpace(typed) &&
		(strings.ContainsAny(typed[:1], `"[{n`) || !bytes.HasPrefix(now, []byte(`"`))) {
		return json.RawMessage(typed)
	}
	quoted, _ := json.Marshal(typed) // Text can always be written.
	return quoted
}

// Held returns an object's value at a path as Crosswalk has last written it, or nil.
func (o *Ops) Held(ctx context.Context, key ops.Key, name string) (json.RawMessage, error) {
	object, state, _, err := o.past(ctx, key, time.Now())
	if err != nil {
		return nil, err
	}
	path, err := correctable(o.Config.Types[key.Type].Table, name)
	if held := jsonpath.New(object.Data).Get(path); held != nil {
		return json.RawMessage(held.Value), err
	}
	return state.Given(jsonpath.Split(path)), err
}
