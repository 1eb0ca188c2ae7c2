package action

import (
	"context"
	"strings"

	"github.com/crosswalk/crosswalk/internal/ops/objectops"
)

type browsing struct {
	ofType
	Words   string `arg:"WORDS" doc:"Keeps those whose names or email addresses have words that begin so." json:"words"`
	Field   string `doc:"Keeps those that have the value in this field." json:"field"`
	Value   string `doc:"A part of that field's text, in any letter case. Without it, the field must be empty." json:"value"`
	Deleted bool   `doc:"Lists the deleted ones." json:"deleted"`
	After   string `doc:"Goes on after the page that gave this as next." json:"after"`
}

func init() {
	add(Def[browsing, *objectops.Browsed, None]{
		About: About{
			Command: "objects", Args: "TYPE [WORDS]", Route: "GET names/{type}", Right: Read,
			Summary: "List a type's objects by their names", Example: `starter objects customer "harb bak"`,
		},
		Do: func(ctx context.Context, c Call, in browsing) (*objectops.Browsed, error) {
			const page = 100
			return objectops.On(c.Ops).Browse(ctx, objectops.BrowseRequest{
				Type: in.Type, Words: in.Words, Field: in.Field, Value: in.Value, Deleted: in.Deleted, After: in.After, Limit: page,
			})
		},
		Tell: func(r *Report, _ browsing, p *objectops.Browsed) {
			r.row("OBJECT", "NAME", "IDENTIFIERS")
			for _, o := range p.Objects {
				var ids []string
				for _, id := range o.Identifiers {
					ids = append(ids, id.String())
				}
				r.row(o.ObjectID, o.Name, strings.Join(ids, " "))
			}
			if p.Next != "" {
				r.note("There are more, with --after %q.", p.Next)
			}
		},
	})
}
