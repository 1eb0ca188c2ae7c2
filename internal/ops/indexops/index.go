package indexops

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/crosswalk/crosswalk/internal/index"
	"github.com/crosswalk/crosswalk/internal/journal/audit"
	"github.com/crosswalk/crosswalk/internal/loop"
	"github.com/crosswalk/crosswalk/internal/ops"
)

// IndexStatus says how far behind the index is, and what it has set aside.
func (o *Ops) IndexStatus(ctx context.Context) (index.Status, error) {
	return index.ReadStatus(ctx, o.Pool, &o.Config.Index)
}

// IndexAside streams the answers whose target has not come, oldest first.
func (o *Ops) IndexAside(ctx context.Context, emit func(index.Aside) error) error {
	return index.EachAside(ctx, o.Pool, &o.Config.Index, emit)
}

// PauseIndex stops the index or lets it go on. Entries wait in the sync table meanwhile.
func (o *Ops) PauseIndex(ctx context.Context, by ops.Author, paused bool) error {
	action := "index resume"
	if paused {
		action = "index pause"
	}
	return o.Audited(ctx, by, action, audit.Details{}, func() (int64, error) { return 0, index.Pause(ctx, o.Pool, paused) })
}

// Touch sets a message's timestamp in the index to now, which restarts its age in work lists. It returns its full name.
func (o *Ops) Touch(ctx context.Context, by ops.Author, name string) (touched string, err error) {
	e, err := o.Message(ctx, name)
	if err != nil {
		return "", err
	}
	s, err := index.StandingOf(ctx, o.Pool, &o.Config.Index, &e.Entry)
	if err != nil {
		return "", err
	}
	if !s.Handed {
		return "", ops.Refusedf("%s is not in the index: %s", e.Name, s.Why)
	}
	return e.Name, o.Audited(ctx, by, "index touch", audit.Details{Selection: e.Name}, func() (int64, error) {
		return 0, index.Restamp(ctx, o.Pool, &e.Entry)
	})
}

// ReindexRequest selects stored messages. An empty field selects all.
type ReindexRequest struct {
	Channel, Type string
	// Since and Until are days or moments of acceptance, in UTC. Since is included and Until is not.
	Since, Until string
	By           ops.Author
	Progress     ops.Progress
}

// Check says what is wrong with the request, without a database.
func (req ReindexRequest) Check() error {
	_, err := req.selection()
	return err
}

func (req ReindexRequest) selection() (index.Selection, error) {
	since, sinceErr := ops.Moment("since", req.Since)
	until, untilErr := ops.Moment("until", req.Until)
	if err := cmp.Or(sinceErr, untilErr); err != nil {
		return index.Selection{}, err
	}
	if since != nil && until != nil && !since.Before(*until) {
		return index.Selection{}, ops.Invalidf("%s must be before %s", ops.Field("since"), ops.Field("until"))
	}
	return index.Selection{Channel: req.Channel, Type: req.Type, Since: since, Until: until}, nil
}

// Reindex hands stored messages to the index, and counts them. The same request goes on where it was interrupted.
func (o *Ops) Reindex(ctx context.Context, req ReindexRequest) (handed int64, err error) {
	if err := o.Config.Agrees("index", "channels"); err != nil {
		return 0, err
	}
	s, err := req.selection()
	if err != nil {
		return 0, err
	}
	cfg := &o.Config.Index
	allowsNone := cfg.Allow != nil && len(cfg.Allow) == 0
	if allowsNone || s.Channel != "" && !cfg.Allows(s.Channel) {
		return 0, ops.Refusedf("only the channels under index.allow are indexed, which are %q", cfg.Allow)
	}
	selection := ops.Filter{Channel: req.Channel, Type: req.Type, Since: *cmp.Or(s.Since, &time.Time{}), Until: *cmp.Or(s.Until, &time.Time{})}
	details := audit.Details{Selection: strings.Join(ops.FilterTerms(selection), " ")}
	err = o.Audited(ctx, req.By, "reindex", details, func() (int64, error) {
		for {
			p, err := index.Reindex(ctx, o.Pool, cfg, s)
			handed = max(handed, p.Handed)
			if err != nil || p.Done {
				return handed, err
			}
			req.Progress.Report(p.Reached, p.Newest)
		}
	})
	return handed, err
}

// WaitForIndex returns once workers have indexed all that was handed over before the call.
func (o *Ops) WaitForIndex(ctx context.Context) error {
	newest, err := index.Newest(ctx, o.Pool)
	if err != nil {
		return err
	}
	return loop.Poll(ctx, 100*time.Millisecond, func() (bool, error) { return index.Reached(ctx, o.Pool, newest) })
}
