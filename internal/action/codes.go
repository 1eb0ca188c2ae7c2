package action

import (
	"context"
	"fmt"
	"strings"

	"github.com/crosswalk/crosswalk/internal/ops/objectops"
	"github.com/crosswalk/crosswalk/internal/text"
)

type importingCodes struct {
	ofType
	Rows codeRows `arg:"-" doc:"The entries, each with its codes by system." json:"rows"`
}

type codeRows []objectops.CodeRow

// setAll takes the lines of a file.
func (c *codeRows) setAll(lines []string) (err error) {
	*c, err = objectops.ReadCodes(strings.NewReader(strings.Join(lines, "\n")))
	return err
}

func init() {
	add(Def[Key, objectops.Linked, None]{
		About: About{
			Command: "ids prefer", Args: keyArgs, Route: "POST identifiers/prefer", Right: Operate,
			Summary: "Say which of an object's ids in one system is sent out", Example: "starter ids prefer country SHOP Germany",
		},
		Do: func(ctx context.Context, c Call, in Key) (objectops.Linked, error) {
			return objectops.On(c.Ops).Prefer(ctx, in.key(), c.By)
		},
		Tell: func(r *Report, _ Key, l objectops.Linked) {
			r.say("%s is sent out for %s %s", l.Identifier, l.Type, l.ObjectID)
		},
	})
	run := func(dryRun bool) func(context.Context, Call, importingCodes) (objectops.CodesImported, error) {
		return func(ctx context.Context, c Call, in importingCodes) (objectops.CodesImported, error) {
			return objectops.On(c.Ops).ImportCodes(ctx, objectops.CodesRequest{Type: in.Type, Rows: in.Rows, DryRun: dryRun, By: c.By})
		}
	}
	add(Def[importingCodes, objectops.CodesImported, objectops.CodesImported]{
		About: About{
			Command: "ids codes", Args: "TYPE -", Route: "POST codes/{type}", Right: Operate,
			Summary: "Add to a code list from CSV with a column for each system", Example: "starter ids codes country - < countries.csv",
		},
		Do: run(false), Preview: run(true),
		Tell: func(r *Report, _ importingCodes, done objectops.CodesImported) { r.say("%s", CodesInWords(done)) },
		Confirm: func(_ importingCodes, p objectops.CodesImported) Confirmation {
			return Confirmation{Points: []string{CodesInWords(p)}}
		},
	})
}

// CodesInWords tells of an import.
func CodesInWords(i objectops.CodesImported) string {
	return fmt.Sprintf("%d new and %d known entries, with %s of %s.", i.New, i.Known, text.Plural(i.Codes, "new code"), text.List(i.Systems, 20))
}
