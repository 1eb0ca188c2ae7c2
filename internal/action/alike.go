package action

import (
	"context"
	"math"
	"strconv"
	"strings"

	"github.com/crosswalk/crosswalk/internal/alike"
	"github.com/crosswalk/crosswalk/internal/alike/weigh"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/alikeops"
	"github.com/crosswalk/crosswalk/internal/step"
	"github.com/crosswalk/crosswalk/internal/text"
)

type ofType struct {
	Type string `arg:"TYPE" json:"type" path:"type"`
}

type scanning struct {
	ofType
	DryRun bool `doc:"Says what it would join and propose, and changes neither." json:"dry_run"`
}

type listingAlike struct {
	ofType
	Limit int64 `doc:"Lists only so many." json:"limit"`
}

type deciding struct {
	ofType
	A     ID    `arg:"A" json:"a"`
	B     ID    `arg:"B" json:"b"`
	Pairs pairs `arg:"-" doc:"Several, in the place of a and b." json:"pairs"`
}

type pairs []alike.Names

// setAll takes lines.
func (p *pairs) setAll(lines []string) error {
	*p = pairs{}
	for i, line := range lines {
		ids := strings.FieldsFunc(line, func(r rune) bool { return r == '\t' })
		if len(ids) != 2 {
			ids = strings.Fields(line)
		}
		if len(ids) == 2 {
			*p = append(*p, alike.Names{A: ids[0], B: ids[1]})
		} else if len(ids) > 0 {
			return ops.Invalidf("line %d must have two ids, with a space or a tab between them; nothing has been settled", i+1)
		}
	}
	return nil
}

func (in deciding) decision(c Call) alikeops.Decision {
	d := alikeops.Decision{Type: in.Type, Pairs: in.Pairs, By: c.By}
	if in.Pairs == nil || in.A != "" || in.B != "" {
		d.Pairs = append(d.Pairs, alike.Names{A: string(in.A), B: string(in.B)})
	}
	return d
}

type finding struct {
	ofType
	Values texts `arg:"FIELD=VALUE" doc:"The values by their fields." json:"values"`
}

type texts map[string]string

func (t *texts) setAll(written []string) error {
	var v values
	err := v.setAll(written)
	*t = texts{}
	for field, value := range v {
		(*t)[field] = strings.TrimPrefix(string(value), typed)
	}
	return err
}

func percent(probability float64) string {
	return strconv.FormatFloat(math.Floor(1000*min(probability, .9999))/10, 'f', 1, 64) + "%"
}

func init() {
	add(Def[scanning, step.Scanned, None]{
		About: About{
			Command: "alike scan", Args: "TYPE", Route: "POST alike/{type}/scan", Right: Operate,
			Summary: "Learn from all objects of a type, and look at each", Example: "starter alike scan customer --dry-run",
			Help: "Has a worker learn the weights anew and look at every object. It returns when that and the joins are done.",
		},
		Do: func(ctx context.Context, c Call, in scanning) (step.Scanned, error) {
			return alikeops.On(c.Ops).Scan(ctx, c.By, step.Scan{Type: in.Type, DryRun: in.DryRun})
		},
		Tell: func(r *Report, in scanning, s step.Scanned) {
			r.say("%s: %d %s joined to others; %s.", text.Plural(s.Objects, "object"), s.Joined,
				map[bool]string{true: "would be", false: "have been"}[in.DryRun], text.Plural(s.Proposals, "proposal"))
		},
	})
	add(Def[listingAlike, []alikeops.Proposal, None]{
		About: About{
			Command: "alike list", Args: "TYPE", Route: "GET alike/{type}", Right: Read,
			Summary: "List the open proposals, likeliest first", Example: "starter alike list customer --limit 20",
		},
		Do: func(ctx context.Context, c Call, in listingAlike) ([]alikeops.Proposal, error) {
			return alikeops.On(c.Ops).List(ctx, in.Type, in.Limit)
		},
		Tell: func(r *Report, _ listingAlike, all []alikeops.Proposal) {
			r.row("A", "B", "LIKELY", "FOR AND AGAINST", "DOUBT")
			for _, p := range all {
				r.row(p.A, p.B, percent(p.Probability), p.Why(), p.Doubt)
			}
		},
	})
	addDecision("accept", "Merge two look-alikes, keeping the older", "joined", (*alikeops.Ops).Accept)
	addDecision("reject", "Say that two look-alikes are two things, for good", "kept apart", (*alikeops.Ops).Reject)
	add(Def[finding, []alikeops.Likeness, None]{
		About: About{
			Command: "alike find", Args: "TYPE FIELD=VALUE...", Route: "POST alike/{type}/find", Right: Read,
			Summary: "List the objects that are like some values", Example: `starter alike find customer name="Harbor Bakery" zip=20457`,
		},
		Do: func(ctx context.Context, c Call, in finding) ([]alikeops.Likeness, error) {
			return alikeops.On(c.Ops).Find(ctx, in.Type, in.Values)
		},
		Tell: func(r *Report, _ finding, all []alikeops.Likeness) {
			r.row("OBJECT", "LIKELY", "FOR AND AGAINST")
			for _, l := range all {
				r.row(l.ObjectID, percent(l.Probability), weigh.Pair{Fields: l.Fields}.Why())
			}
		},
	})
	add(Def[ofType, *weigh.Model, None]{
		About: About{
			Command: "alike model", Args: "TYPE", Route: "GET alike/{type}/model", Right: Read,
			Summary: "Say what has been learnt of a type's data", Example: "starter alike model customer",
		},
		Do: func(ctx context.Context, c Call, in ofType) (*weigh.Model, error) {
			return alikeops.On(c.Ops).Model(ctx, in.Type)
		},
		Tell: func(r *Report, _ ofType, m *weigh.Model) { r.Lines = m.InWords() },
	})
}

func addDecision(verb, summary, done string, do func(*alikeops.Ops, context.Context, alikeops.Decision) (alikeops.Decided, error)) {
	add(Def[deciding, alikeops.Decided, None]{
		About: About{
			Command: "alike " + verb, Args: "TYPE A [B]", Route: "POST alike/{type}/" + verb, Right: Operate, Summary: summary,
			Help:    "With - for A and B it reads a pair from each line of standard input. A merged id means the object that it is in now.",
			Example: "starter alike " + verb + " customer 17 23\nstarter alike " + verb + " customer - < pairs.txt",
		},
		Do: func(ctx context.Context, c Call, in deciding) (alikeops.Decided, error) {
			return do(alikeops.On(c.Ops), ctx, in.decision(c))
		},
		Tell: func(r *Report, _ deciding, d alikeops.Decided) {
			r.say("%s %s.", text.Plural(d.Settled, "pair"), done)
			for _, left := range d.Left {
				r.say("Not %s and %s: %s.", left.A, left.B, left.Why)
			}
			r.Failed = len(d.Left) > 0
		},
	})
}
