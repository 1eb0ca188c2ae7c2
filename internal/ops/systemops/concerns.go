package systemops

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"time"

	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/ops/alikeops"
	"github.com/crosswalk/crosswalk/internal/ops/sendops"
	"github.com/crosswalk/crosswalk/internal/queue"
	"github.com/crosswalk/crosswalk/internal/temporal/cluster"
	"github.com/crosswalk/crosswalk/internal/text"
)

// Concern is something that needs a person. It has counts and the configuration's names, and no value of any object.
type Concern struct {
	// Key is the same for as long as it lasts.
	Key   string `json:"key"`
	Text  string `json:"text"`
	Count int64  `json:"count"`
	// Page is the console's.
	Page string `json:"page"`
	// Lingers means that it neither begins nor ends, as while messages that had failed are tried again.
	Lingers bool `json:"-"`
}

// slow is how long something may fail or stand still before that needs a person.
const slow = 5 * time.Minute

// stuckAfter failures in a row, a target has been failing for some minutes.
const stuckAfter = 10

// concerns lists them for a dashboard.
func (o *Ops) concerns(ctx context.Context, d *Dashboard) (all []Concern, _ error) {
	add := func(key string, count int64, page, format string, args ...any) {
		if count > 0 {
			all = append(all, Concern{Key: key, Text: fmt.Sprintf(format, args...), Count: count, Page: page})
		}
	}
	patient, stop := context.WithTimeout(ctx, 2*time.Second)
	defer stop()
	if o.WithTemporal(patient, func(c *cluster.Cluster) error { return c.Ping(patient) }) != nil {
		add("temporal", 1, "/", "Temporal is out of reach, so messages are stored but nothing moves")
	}
	n, longest, renewed := d.Unfinished, time.Duration(0), false
	if n[status.Retrying]+n[status.Received] > 0 {
		var err error
		if longest, renewed, err = queue.Retried(ctx, o.Pool); err != nil {
			return nil, err
		}
	}
	// One outage takes its messages from retrying to failed, so the two are one concern.
	if stopped := n[status.Failed] + n[status.Terminated]; stopped > 0 || longest > slow {
		stopped += n[status.Retrying]
		add("messages", stopped, "/messages?status=failed,terminated,retrying", "%s failed, or keep failing", text.Plural(stopped, "message"))
	} else if n[status.Retrying] > 0 || renewed {
		all = append(all, Concern{Key: "messages", Lingers: true})
	}
	for _, t := range d.Targets {
		page := "/target?name=" + url.QueryEscape(t.Name)
		if add("target "+t.Name, t.Refused, page, "%s set aside for the target %s", text.Plural(t.Refused, "change"), t.Name); t.Refused == 0 && t.LastError != "" && t.Failures >= stuckAfter {
			add("target "+t.Name, t.Due, page+"&due=true", "The target %s keeps failing, with %s in line", t.Name, text.Plural(t.Due, "change"))
		} else if t.Refused == 0 && t.Due > 0 && t.LastError != "" {
			all = append(all, Concern{Key: "target " + t.Name, Lingers: true})
		}
	}
	for _, c := range d.Consumers {
		if c.LastError != "" && time.Since(c.UpdatedAt) > slow {
			add("feed "+c.Name, max(c.Lag, 1), "/targets#feeds", "The feed %s is stuck", c.Name)
		}
	}
	for _, s := range d.Quiet {
		add("quiet "+s.Source, 1, "/messages?source="+url.QueryEscape(s.Source), "%s has sent nothing for longer than usual", s.Source)
	}
	sources, err := sendops.On(o.Ops).Sources(ctx)
	for _, s := range sources {
		if s.Problem != "" && !s.Paused {
			add("source "+s.Name, 1, "/sources", "The last run of the source %s has failed", s.Name)
		}
	}
	for _, typ := range o.Config.AlikeTypes() {
		open, failure := alikeops.On(o.Ops).Open(ctx, typ)
		add("alike "+typ, int64(open), "/review?type="+url.QueryEscape(typ), "Look-alikes of the type %s wait for review", typ)
		err = cmp.Or(err, failure)
	}
	return all, err
}
