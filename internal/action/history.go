package action

import (
	"context"

	"github.com/crosswalk/crosswalk/internal/ops/objectops"
	"github.com/crosswalk/crosswalk/internal/text"
)

type looking struct {
	Key
	Field string `doc:"Keeps the changes of one field, and of those inside it." json:"field"`
}

func init() {
	add(Def[looking, []objectops.Change, None]{
		About: About{
			Command: "history", Args: keyArgs, Route: "GET identifiers/history", Right: Read,
			Summary: "List each change of an object's values, oldest first",
			Example: "starter history customer CRM 42 --field credit_limit",
		},
		Do: func(ctx context.Context, c Call, in looking) ([]objectops.Change, error) {
			return objectops.On(c.Ops).History(ctx, in.key(), in.Field)
		},
		Tell: func(r *Report, _ looking, changes []objectops.Change) {
			if len(changes) == 0 {
				r.say("No change is remembered.")
				return
			}
			r.row("TIME", "FIELD", "FROM", "TO", "SOURCE", "MESSAGE", "BY")
			for _, c := range changes {
				r.row(clock(c.Time), c.Field, text.Clip(string(c.From), 40), text.Clip(string(c.To), 40), c.Source, c.Message, c.By)
			}
		},
	})
}
