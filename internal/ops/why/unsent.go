package why

import (
	"context"
	"strings"

	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/target/api"
)

// The statuses of a node that stands for an object, and not for a message.
const (
	NotSent status.Status = "unsent"
	Sent    status.Status = "sent"
)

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

// ExplainObject returns the tree under an object that is written TYPE/ID, or nil if no API target has it or lacks it.
func ExplainObject(ctx context.Context, db pg.DB, name string) (*Node, error) {
	entries, err := api.Named(ctx, db, name)
	if err != nil {
		return nil, err
	}
	if len(entries) > 0 {
		unsent, err := describe(ctx, db, entries)
		return &Node{Name: name, Status: NotSent, Unsent: unsent}, err
	}
	typ, id, _ := strings.Cut(name, "/")
	records, err := api.Records(ctx, db, typ, id)
	if err != nil || len(records) == 0 {
		return nil, err
	}
	var places []string
	for _, r := range records {
		if r.Deleted {
			places = append(places, "its record "+r.ID+" at "+r.Target+" is deleted")
		} else {
			places = append(places, r.Target+" has it as "+r.ID)
		}
	}
	return &Node{Name: name, Status: Sent, Note: strings.Join(places, "; ")}, nil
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
