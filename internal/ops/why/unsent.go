package why

import (
	"context"

	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/target/api"
)

// NotSent is the status of a node that stands for an object, and not for a message.
const NotSent status.Status = "unsent"

// Unsent is an object that an API target has yet to be told of.
type Unsent struct {
	Target string `json:"target"`
	// Object is written TYPE/ID.
	Object string     `json:"object"`
	Status api.Status `json:"status"`
	// Note has the target's reply, or says what the object waits for.
	Note string `json:"note,omitempty"`
	// TargetError is the target's last failure, for an object that is in line.
	TargetError string `json:"target_error,omitempty"`
	// On is the object that it waits for, at the end of any chain.
	On *Unsent `json:"on,omitempty"`
}

// ExplainObject returns the tree under an object that is written TYPE/ID, or nil if no API target lacks it.
func ExplainObject(ctx context.Context, db pg.DB, name string) (*Node, error) {
	entries, err := api.Named(ctx, db, name)
	if err != nil || len(entries) == 0 {
		return nil, err
	}
	unsent, err := describe(ctx, db, entries)
	return &Node{Name: name, Status: NotSent, Unsent: unsent}, err
}

func unsentOf(ctx context.Context, db pg.DB, e *journal.Entry) (_ []Unsent, err error) {
	var entries []api.Entry
	if e.Status == status.Waiting {
		entries, err = api.HeldBy(ctx, db, e.Number)
	} else if e.ObjectID != "" {
		entries, err = api.Of(ctx, db, e.Type, e.ObjectID)
	}
	if err != nil {
		return nil, err
	}
	return describe(ctx, db, entries)
}

func describe(ctx context.Context, db pg.DB, entries []api.Entry) (all []Unsent, _ error) {
	for _, e := range entries {
		cause, err := api.Cause(ctx, db, e)
		if err != nil {
			return nil, err
		}
		end := unsent(cause)
		if cause.Status == api.Due {
			if end.TargetError, err = api.LastError(ctx, db, e.Target); err != nil {
				return nil, err
			}
		}
		u := end
		if cause.Key != e.Key {
			u = unsent(e)
			u.On = &end
		}
		all = append(all, u)
	}
	return all, nil
}

func unsent(e api.Entry) Unsent {
	return Unsent{Target: e.Target, Object: e.Name(), Status: e.Status, Note: e.Note}
}
