package action

import (
	"context"
	"strconv"

	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/objectops"
)

type lookingUp struct {
	Key
	At string `doc:"Shows the values as they were at this time." json:"at"`
}

func init() {
	add(Def[lookingUp, *ops.Object, None]{
		About: About{
			Command: "lookup", Args: keyArgs, Route: "GET identifiers/lookup", Right: Read,
			Summary: "Find the object behind an identifier, with all its other identifiers",
			Example: "starter lookup customer CRM 42\nstarter lookup customer local 17    # by our own id\nstarter lookup customer CRM 42 --at 2026-03-01T12:00:00Z",
		},
		Do: func(ctx context.Context, c Call, in lookingUp) (*ops.Object, error) {
			at, err := ops.Moment(ops.Field("at"), in.At)
			if err != nil {
				return nil, err
			}
			if at != nil {
				return objectops.On(c.Ops).LookupAt(ctx, in.key(), *at)
			}
			return c.Lookup(ctx, in.key())
		},
		Tell: tellObject,
	})
}

func tellObject(t *Report, _ lookingUp, o *ops.Object) {
	t.row("Object", o.Type+" "+o.ObjectID)
	if o.Deleted {
		t.row("Deleted", strconv.FormatBool(o.Deleted))
	}
	label := "Identifiers"
	for _, id := range o.ID {
		if id.TaughtBy == "" {
			t.row(label, id.String())
		} else {
			t.row(label, id.String()+" (from "+id.TaughtBy+")")
		}
		label = ""
	}
	t.field("Data", string(o.Data))
	t.field("Refs", string(o.Refs))
}
