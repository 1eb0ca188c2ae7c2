package objectops

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/choose"
	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// Change is one change of one value.
type Change struct {
	Time time.Time `json:"time"`
	// Field is a path in Data, "Refs.NAME" for a reference, or "(deleted)".
	Field string `json:"field"`
	// From and To are null for no value.
	From    json.RawMessage `json:"from"`
	To      json.RawMessage `json:"to"`
	Source  string          `json:"source"`
	Message string          `json:"message"`
	// By is the person who has made it, if one has.
	By string `json:"by,omitempty"`
}

// History returns the changes of an object, oldest first. field, unless it is empty, keeps those at or inside one path.
func (o *Ops) History(ctx context.Context, key ops.Key, field string) ([]Change, error) {
	_, _, events, err := o.past(ctx, key, time.Now().Add(-o.Config.Retention.KeepHistory()))
	if err != nil {
		return nil, err
	}
	numbers := make([]int64, len(events))
	for i, e := range events {
		numbers[i] = e.Message
	}
	names, err := messageNames(ctx, o.Pool, numbers)
	changes := []Change{}
	for _, e := range events {
		for _, c := range e.Changes {
			if field == "" || config.Overlap(c.Field, field) || c.Field == choose.RefField+field {
				changes = append(changes, Change{
					Time: e.At.UTC(), Field: c.Field, From: json.RawMessage(c.From), To: json.RawMessage(c.To),
					Source: e.Source, Message: names[e.Message], By: e.By,
				})
			}
		}
	}
	return changes, err
}

// LookupAt is Lookup with the values that the object had at a time. Its identifiers are today's.
func (o *Ops) LookupAt(ctx context.Context, key ops.Key, at time.Time) (*ops.Object, error) {
	if keep := o.Config.Retention.KeepHistory(); time.Since(at) > keep {
		return nil, ops.Refusedf("the history goes back %s, as retention.history says", config.Duration(keep))
	}
	object, state, later, err := o.past(ctx, key, at)
	if err != nil {
		return nil, err
	}
	switch {
	case len(later) > 0 && later[0].Creates:
		return nil, ops.NotFoundf("%s %s did not exist yet at %s", key.Type, object.ObjectID, at.Format(time.RFC3339))
	case !state.Remembered():
		return nil, ops.Refusedf("no history is kept of %s %s yet: it begins with the next message, and a handler of your own needs choose",
			key.Type, object.ObjectID)
	}
	past := state.Before(later, object.Deleted)
	object.Deleted, object.Data = past.Deleted, json.RawMessage(past.Data)
	refs := map[string]json.RawMessage{}
	for name, ids := range past.Refs {
		refs[name] = json.RawMessage(ids)
	}
	object.Refs, err = json.Marshal(refs)
	return object, err
}

// past reads an object and its events since a time, as of one moment.
func (o *Ops) past(ctx context.Context, key ops.Key, since time.Time) (object *ops.Object, state *choose.State, events []choose.Event, err error) {
	if object, err = o.Lookup(ctx, key); err != nil {
		return nil, nil, nil, err
	}
	err = pgx.BeginTxFunc(ctx, o.Pool, pgx.TxOptions{IsoLevel: pgx.RepeatableRead}, func(tx pgx.Tx) error {
		states, err := choose.LoadObjects(ctx, tx, o.Config.SystemID, key.Type, object.ObjectID)
		if err != nil {
			return err
		}
		state = states[0]
		events, err = state.History(ctx, tx, since)
		return err
	})
	return object, state, events, err
}

// messageNames looks up the names of messages. One that retention has taken goes by its number.
func messageNames(ctx context.Context, db pg.DB, numbers []int64) (map[int64]string, error) {
	names := map[int64]string{}
	for _, number := range numbers {
		names[number] = fmt.Sprint("#", number)
	}
	entries, err := journal.ByNumber(ctx, db, numbers...)
	for _, entry := range entries {
		names[entry.Number] = entry.Name
	}
	return names, err
}
