package action

import (
	"context"
	"strings"
	"time"

	"github.com/crosswalk/crosswalk/internal/ops/sendops"
	"github.com/crosswalk/crosswalk/internal/source"
	"github.com/crosswalk/crosswalk/internal/step"
	"github.com/crosswalk/crosswalk/internal/text"
)

type named struct {
	Name string `arg:"NAME" json:"name" path:"name"`
}

type running struct {
	named
	Wait     bool `doc:"Returns when the run has ended and its messages are applied." json:"wait"`
	Complete bool `doc:"Reads all that the source has, and looks for what it lacks."   json:"complete"`
	Backfill bool `doc:"Applies its messages in batches, however few they are."        json:"backfill"`
}

type seeking struct {
	named
	Time string `arg:"TIME" json:"time"`
}

// changedSource is the result of an action that only sets something.
type changedSource struct {
	Source string `json:"source"`
}

func init() {
	add(Def[None, []source.Status, None]{
		About: About{
			Command: "sources list", Route: "GET sources", Right: Read,
			Summary: "Say how each source is: its last good run, its lag, and why it fails", Example: "starter sources list",
		},
		Do: func(ctx context.Context, c Call, _ None) ([]source.Status, error) {
			return sendops.On(c.Ops).Sources(ctx)
		},
		Tell: func(r *Report, _ None, all []source.Status) {
			r.row("SOURCE", "KIND", "RUNS", "STATE", "LAST GOOD RUN", "LAG", "WATERMARK", "PROBLEM")
			for _, s := range all {
				last, lag := "", ""
				if s.LastGood != nil {
					last, lag = clock(*s.LastGood), (time.Duration(s.LagSeconds) * time.Second).String()
				}
				r.row(s.Name, s.Kind, s.Schedule, s.State(), last, lag, s.Watermark, s.Problem)
			}
		},
	})
	add(Def[running, sendops.Ran, None]{
		About: About{
			Command: "sources run", Args: "NAME", Route: "POST sources/{name}/run", Right: Operate,
			Summary: "Have a worker fetch from a source now", Example: "starter sources run companies --wait",
		},
		Do: func(ctx context.Context, c Call, in running) (sendops.Ran, error) {
			return sendops.On(c.Ops).RunSource(ctx, c.By, step.Fetch{Source: in.Name, Complete: in.Complete, Backfill: in.Backfill}, in.Wait)
		},
		Tell: tellRan,
	})
	for verb, paused := range map[string]bool{"pause": true, "resume": false} {
		add(Def[named, changedSource, None]{
			About: About{
				Command: "sources " + verb, Args: "NAME", Route: "POST sources/{name}/" + verb, Right: Operate,
				Summary: strings.ToUpper(verb[:1]) + verb[1:] + " the scheduled runs of a source", Example: "starter sources " + verb + " companies",
			},
			Do: func(ctx context.Context, c Call, in named) (changedSource, error) {
				return changedSource{in.Name}, sendops.On(c.Ops).PauseSource(ctx, c.By, in.Name, paused)
			},
			Tell: func(r *Report, in named, _ changedSource) { r.say("The source %s is %sd.", in.Name, verb) },
		})
	}
	add(Def[seeking, changedSource, None]{
		About: About{
			Command: "sources seek", Args: "NAME TIME", Route: "POST sources/{name}/seek", Right: Operate,
			Summary: "Set a source's watermark, to read again from there or to skip what is before",
			Example: "starter sources seek companies 2026-05-01T00:00:00Z",
		},
		Do: func(ctx context.Context, c Call, in seeking) (changedSource, error) {
			return changedSource{in.Name}, sendops.On(c.Ops).SeekSource(ctx, c.By, in.Name, in.Time)
		},
		Tell: func(r *Report, in seeking, _ changedSource) {
			r.say("The next run reads from %s, less its overlap.", in.Time)
		},
	})
}

func tellRan(r *Report, _ running, ran sendops.Ran) {
	if ran.Run == nil {
		r.say("The run of %s has been started.", ran.Source)
		return
	}
	r.say("%s: %d unchanged, %d refused; %s.", text.Plural(ran.Records, "record"), ran.Unchanged, ran.Refused, text.Plural(ran.Messages, "message"))
	if ran.Missing+ran.Lacking > 0 {
		r.say("%d missing, %d deleted; %d more are lacking, which a later complete run must confirm.", ran.Missing, ran.Deleted, ran.Lacking)
	}
	if ran.Unfinished > 0 {
		r.say("%d of the source's messages wait or have failed.", ran.Unfinished)
	}
	if ran.Problem != "" {
		r.say("The run has a problem: %s", ran.Problem)
	}
	r.Failed = ran.Problem != "" || ran.Refused > 0
}
