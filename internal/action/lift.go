package action

import (
	"context"

	"github.com/crosswalk/crosswalk/internal/ops/objectops"
)

func init() {
	add(Def[Key, objectops.Lifted, None]{
		About: About{
			Command: "erasures lift", Args: keyArgs, Route: "POST erasures/lift", Right: Erase,
			Summary: "Accept an erased object again, under all the identifiers that it had",
			Example: `starter erasures lift customer CRM 42 --why "has signed up again"`,
		},
		Do: func(ctx context.Context, c Call, in Key) (objectops.Lifted, error) {
			return objectops.On(c.Ops).Lift(ctx, in.key(), c.By)
		},
		Tell: func(r *Report, _ Key, _ objectops.Lifted) {
			r.say("Its identifiers are accepted again. Nothing that was erased has come back.")
		},
	})
}
