package ops

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/crosswalk/crosswalk/internal/index"
	"github.com/crosswalk/crosswalk/internal/index/document"
	"github.com/crosswalk/crosswalk/internal/journal/audit"
	"github.com/crosswalk/crosswalk/internal/loop"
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
func (o *Ops) PauseIndex(ctx context.Context, by Author, paused bool) error {
	action := "index resume"
	if paused {
		action = "index pause"
	}
	return o.audited(ctx, by, action, audit.Details{}, func() (int64, error) { return 0, index.Pause(ctx, o.Pool, paused) })
}

// Touch sets a message's timestamp in the index to now, which restarts its age in work lists. It returns its full name.
func (o *Ops) Touch(ctx context.Context, by Author, name string) (touched string, err error) {
	e, err := o.Message(ctx, name)
	if err != nil {
		return "", err
	}
	s, err := index.StandingOf(ctx, o.Pool, &o.Config.Index, &e.Entry)
	if err != nil {
		return "", err
	}
	if !s.Handed {
		return "", refusedf("%s is not in the index: %s", e.Name, s.Why)
	}
	return e.Name, o.audited(ctx, by, "index touch", audit.Details{Selection: e.Name}, func() (int64, error) {
		return 0, index.Restamp(ctx, o.Pool, &e.Entry)
	})
}

// ReindexRequest selects stored messages. An empty field selects all.
type ReindexRequest struct {
	Channel, Type string
	// Since and Until are days or moments of acceptance, in UTC. Since is included and Until is not.
	Since, Until string
	By           Author
	Progress     Progress
}

// Check says what is wrong with the request, without a database.
func (req ReindexRequest) Check() error {
	_, err := req.selection()
	return err
}

func (req ReindexRequest) selection() (index.Selection, error) {
	since, sinceErr := moment("since", req.Since)
	until, untilErr := moment("until", req.Until)
	if err := cmp.Or(sinceErr, untilErr); err != nil {
		return index.Selection{}, err
	}
	if since != nil && until != nil && !since.Before(*until) {
		return index.Selection{}, invalidf("%s must be before %s", field("since"), field("until"))
	}
	return index.Selection{Channel: req.Channel, Type: req.Type, Since: since, Until: until}, nil
}

func moment(name field, written string) (*time.Time, error) {
	if written == "" {
		return nil, nil //nolint:nilnil // No bound.
	}
	date, _ := document.Date(written, time.UTC)
	for _, layout := range []string{time.DateOnly, time.RFC3339} {
		if t, err := time.Parse(layout, date); err == nil {
			return &t, nil
		}
	}
	return nil, invalidf("%s is %q; write it as 2026-05-01 or 2026-05-01T08:00:00Z", name, written)
}

// Reindex hands stored messages to the index, and counts them. The same request goes on where it was interrupted.
func (o *Ops) Reindex(ctx context.Context, req ReindexRequest) (handed int64, err error) {
	if err := o.Config.Alike("index", "channels"); err != nil {
		return 0, err
	}
	s, err := req.selection()
	if err != nil {
		return 0, err
	}
	cfg := &o.Config.Index
	allowsNone := cfg.Allow != nil && len(cfg.Allow) == 0
	if allowsNone || s.Channel != "" && !cfg.Allows(s.Channel) {
		return 0, refusedf("only the channels under index.allow are indexed, which are %q", cfg.Allow)
	}
	selection := Filter{Channel: req.Channel, Type: req.Type, Since: *cmp.Or(s.Since, &time.Time{}), Until: *cmp.Or(s.Until, &time.Time{})}
	details := audit.Details{Selection: strings.Join(filterTerms(selection), " ")}
	err = o.audited(ctx, req.By, "reindex", details, func() (int64, error) {
		for {
			p, err := index.Reindex(ctx, o.Pool, cfg, s)
			handed = max(handed, p.Handed)
			if err != nil || p.Done {
				return handed, err
			}
			req.Progress.report(p.Reached, p.Newest)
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
