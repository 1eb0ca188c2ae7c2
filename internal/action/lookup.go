package action

import (
	"context"
	"strconv"

	"github.com/crosswalk/crosswalk/internal/ops"
)

func init() {
	add(Def[Key, *ops.Object, None]{
		About: About{
			Command: "lookup", Args: keyArgs, Route: "GET identifiers/lookup", Right: Read,
			Summary: "Find the object behind an identifier, with all its other identifiers",
			Example: "starter lookup customer CRM 42\nstarter lookup customer local 17    # by our own id",
		},
		Do:   func(ctx context.Context, c Call, in Key) (*ops.Object, error) { return c.Lookup(ctx, in.key()) },
		Tell: tellObject,
	})
}

func tellObject(t *Report, _ Key, o *ops.Object) {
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
