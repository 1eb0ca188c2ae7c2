package action

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/objectops"
	"github.com/crosswalk/crosswalk/internal/text"
)

type correcting struct {
	Key
	Set     values   `arg:"FIELD=VALUE" doc:"The values by their fields." json:"set"`
	Release []string `doc:"Ends the correction of a field, so that the sources count again." json:"release"`
}

// values come as JSON, or as a person has typed them.
type values map[string]json.RawMessage

// typed comes before a value that is yet to be read. No JSON begins so.
const typed = "="

func (v *values) setAll(texts []string) error {
	*v = values{}
	for _, pair := range texts {
		field, value, ok := strings.Cut(pair, "=")
		if _, twice := (*v)[field]; !ok || twice {
			return ops.Invalidf("%q must be FIELD=VALUE, once for each field", text.Clip(pair, 60))
		}
		(*v)[field] = json.RawMessage(typed + value)
	}
	return nil
}

func init() {
	add(Def[correcting, objectops.Corrected, None]{
		About: About{
			Command: "correct", Args: keyArgs + " [FIELD=VALUE...]", Route: "POST identifiers/correct", Right: Operate,
			Summary: "Set values that beat every source, until they are released",
			Help: `Sets values that beat every source, until --release ends that. A FIELD is a path in Data, or a column.
A VALUE is text, unless it is null, quoted, a list or an object, or a number or boolean for a field that holds no text.`,
			Example: `starter correct customer CRM 42 name="Harbour Bakery Ltd" credit_limit=5000 --why "per the register"
starter correct customer CRM 42 --release credit_limit`,
		},
		Do: func(ctx context.Context, c Call, in correcting) (objectops.Corrected, error) {
			objects := objectops.On(c.Ops)
			for field, value := range in.Set {
				if written, isTyped := strings.CutPrefix(string(value), typed); isTyped {
					now, err := objects.Held(ctx, in.key(), field)
					if err != nil {
						return objectops.Corrected{}, err
					}
					in.Set[field] = objectops.ValueOf(written, now)
				}
			}
			return objects.Correct(ctx, objectops.CorrectRequest{Key: in.key(), Set: in.Set, Release: in.Release, By: c.By})
		},
		Tell: func(r *Report, _ correcting, done objectops.Corrected) {
			if done.Queued {
				r.say("The correction of %s %s is queued, as %s.", done.Type, done.ObjectID, done.Message)
			} else {
				r.say("%s %s is corrected, by %s.", done.Type, done.ObjectID, done.Message)
			}
		},
	})
}
