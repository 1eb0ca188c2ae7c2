package action

import (
	"context"
	"strings"

	"github.com/crosswalk/crosswalk/internal/ops/feedops"
	"github.com/crosswalk/crosswalk/internal/step"
	"github.com/crosswalk/crosswalk/internal/text"
)

type reconciling struct {
	Target string `arg:"TARGET" json:"target" path:"name"`
	Repair bool   `doc:"Mends what it finds, by the rules. It deletes no extra record." json:"repair"`
	NoWait bool   `doc:"Only starts the comparison."                                    json:"no_wait"`
}

func init() {
	add(Def[reconciling, *feedops.Reconciled, None]{
		About: About{
			Command: "feed reconcile", Args: "TARGET", Route: "POST targets/{name}/reconcile", Right: Operate,
			Summary: "Report what is missing, extra or different at a target",
			Help:    "Has a worker read the target's lists, and compare them with our objects. The exit status is 1 if anything is found.",
			Example: "starter feed reconcile CRM\nstarter feed reconcile CRM --repair",
		},
		Do: func(ctx context.Context, c Call, in reconciling) (*feedops.Reconciled, error) {
			return feedops.On(c.Ops).Reconcile(ctx, c.By, step.Reconcile{Target: in.Target, Repair: in.Repair}, !in.NoWait)
		},
		Tell: func(r *Report, in reconciling, found *feedops.Reconciled) {
			if in.NoWait {
				r.say("The comparison with %s has been started.", in.Target)
				return
			}
			r.say("%s at %s: %d missing, %d extra, %d different.",
				text.Plural(found.Records, "record"), in.Target, found.Missing, found.Extra, found.Different)
			for _, f := range found.Findings {
				object := ""
				if f.ObjectID != "" {
					object = f.Type + "/" + f.ObjectID
				}
				r.row(f.Kind, object, strings.TrimSuffix(in.Target+":"+f.ID, in.Target+":"), strings.Join(f.Fields, ", "))
			}
			if found.Problem != "" {
				r.note("It has stopped short: %s", found.Problem)
			} else if found.Repaired && found.Found() > 0 {
				r.note("The workers are mending that by the rules.")
			}
			r.Failed = found.Problem != "" || found.Found() > 0 && !found.Repaired
		},
	})
}
