package messageops

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/journal/bulk"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/operate"
)

// Action is what an operator does to unfinished messages.
type Action = operate.Action

// The actions.
const (
	Retry   = operate.Retry
	Suspend = operate.Suspend
	Discard = operate.Discard
)

var pastTense = map[Action]string{Retry: "retried", Suspend: "suspended", Discard: "discarded"}

// Past returns an action's word in "3 retried".
func Past(a Action) string { return pastTense[a] }

// ActRequest is an action on the messages that have one of the names, if there are any, and pass the filter.
type ActRequest struct {
	Action Action
	Names  []string
	Filter ops.Filter
	// All must be set to take every message, so that a name or filter that got lost does no harm.
	All bool
	// Force lets a retried message apply although a newer one has.
	Force bool
	// Strict refuses the request if the action does not apply to a message that it names.
	Strict   bool
	Seen     ops.Seen
	By       ops.Author
	Warn     ops.Warn
	Progress ops.Progress
}

// Acted is the result of Act.
type Acted struct {
	Action   Action `json:"action"`
	Selected int64  `json:"selected"`
	// Changed is less than Selected if some messages moved on in the meantime.
	Changed int64 `json:"changed"`
	AuditID int64 `json:"audit_id"`
	// Unfit counts the named messages whose status the action does not apply to.
	Unfit int `json:"-"`
}

// Act retries, suspends or discards messages. Once it has recorded the request, a worker finishes it if need be.
func (o *Ops) Act(ctx context.Context, req ActRequest) (Acted, error) {
	result, err := o.submit(ctx, &req)
	if err != nil {
		return Acted{}, err
	}
	for more := true; more; {
		result.Changed, more, err = operate.Continue(ctx, o.Pool, result.AuditID)
		if err != nil {
			req.Warn.Printf("The %s of %d messages is recorded, and a worker will finish it.", req.Action, result.Selected)
			return result, err
		}
		req.Progress.Report(result.Changed, result.Selected)
	}
	return result, nil
}

// submit records a request with the messages that it selects, unless they are not those that its author saw.
func (o *Ops) submit(ctx context.Context, req *ActRequest) (Acted, error) {
	r, unfit, err := o.selection(ctx, req)
	if err != nil {
		return Acted{}, err
	}
	result := Acted{Action: req.Action, Unfit: unfit}
	err = pgx.BeginFunc(ctx, o.Pool, func(tx pgx.Tx) (err error) {
		if result.AuditID, result.Selected, err = operate.Submit(ctx, tx, r); err != nil {
			return err
		}
		return req.Seen.Check(ctx, tx, "messages", bulk.Pending, result.AuditID)
	})
	return result, err
}

// DryRun streams the messages that Act would take, and changes nothing. unfit is as in Acted.
func (o *Ops) DryRun(ctx context.Context, req ActRequest, emit func(journal.Traced) error) (unfit int, err error) {
	r, unfit, err := o.selection(ctx, &req)
	if err != nil {
		return 0, err
	}
	return unfit, o.list(ctx, r.Targets(), 0, emit)
}

// selection checks a request, and puts its named messages into the filter. One that does not exist
// stops everything, since the name may be mistyped. One that is past the action is only reported.
func (o *Ops) selection(ctx context.Context, req *ActRequest) (r operate.Request, unfit int, err error) {
	if Past(req.Action) == "" {
		return r, 0, ops.Invalidf("%s is retry, suspend or discard", ops.Field("action"))
	}
	if err := ops.CheckFilter(req.Filter); err != nil {
		return r, 0, err
	}
	terms := append(slices.Clone(req.Names), ops.FilterTerms(req.Filter)...)
	if len(terms) == 0 && !req.All {
		return r, 0, ops.Invalidf("name the messages, or give a filter or %s", ops.Field("all"))
	}
	r = operate.Request{
		Action: req.Action, Filter: req.Filter, Force: req.Force, By: req.By,
		Selection: cmp.Or(strings.Join(terms, " "), "--all"),
	}
	r.Filter.Numbers = slices.Clone(r.Filter.Numbers)
	for _, name := range req.Names {
		e, err := o.Message(ctx, name)
		if err != nil {
			return r, 0, err
		}
		if err := req.Seen.CheckStatus(&e.Entry); err != nil {
			return r, 0, err
		}
		r.Filter.Numbers = append(r.Filter.Numbers, e.Number)
		if !slices.Contains(r.Targets().Statuses, string(e.Status)) {
			if req.Strict {
				return r, 0, ops.Refusedf("%s is %s, and cannot be %s", e.Name, e.Status, Past(req.Action))
			}
			req.Warn.Printf("%s is %s, and is not %s.", e.Name, e.Status, Past(req.Action))
			unfit++
		}
	}
	return r, unfit, nil
}
