package sendops

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/journal/audit"
	"github.com/crosswalk/crosswalk/internal/loop"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/source"
	"github.com/crosswalk/crosswalk/internal/step"
	"github.com/crosswalk/crosswalk/internal/temporal/cluster"
)

// Sources returns where each is.
func (o *Ops) Sources(ctx context.Context) ([]source.Status, error) {
	return source.Statuses(ctx, o.Pool, o.Config)
}

func checkSource(cfg *config.Config, name string) error {
	if _, known := cfg.Sources[name]; !known {
		return ops.NotFoundf("there is no source %q in the configuration, which has %v", name, slices.Sorted(maps.Keys(cfg.Sources)))
	}
	return nil
}

// Ran is the result of RunSource.
type Ran struct {
	Source   string `json:"source"`
	Workflow string `json:"workflow"`
	// Run is nil unless that was waited for. Unfinished then counts the messages of the source that wait or have failed.
	*source.Run
	Unfinished int64 `json:"unfinished,omitempty"`
}

// RunSource has a worker make a run now, or once the one that is open has ended.
// With wait, it returns when the run's messages have gone as far as they can.
func (o *Ops) RunSource(ctx context.Context, by ops.Author, f step.Fetch, wait bool) (ran Ran, _ error) {
	if err := checkSource(o.Config, f.Source); err != nil {
		return ran, err
	}
	if f.Complete && o.Config.Sources[f.Source].Mapping == "" {
		return ran, ops.Invalidf("%s needs a source with a mapping", ops.Field("complete"))
	}
	f.ByHand, ran.Source = true, f.Source
	var done step.Fetched
	err := o.WithTemporal(ctx, func(c *cluster.Cluster) error {
		var run client.WorkflowRun
		err := o.Audited(ctx, by, "sources run", audit.Details{Selection: f.Source}, func() (_ int64, err error) {
			if err = ops.RequireWorker(ctx, c, "a source"); err == nil {
				ran.Workflow = step.SystemWorkflowID(c.TaskQueue, step.SourceSchedule(f.Source)+" "+uuid.NewString())
				run, err = c.ExecuteWorkflow(ctx, client.StartWorkflowOptions{ID: ran.Workflow, TaskQueue: c.TaskQueue}, step.FetchWorkflow, f)
			}
			return 0, err
		})
		if err != nil || !wait {
			return err
		}
		err = run.Get(ctx, &done)
		if failure, ok := errors.AsType[*temporal.ApplicationError](err); ok && failure.Type() == step.SourceFailed {
			return failure.Details(&done)
		}
		return err
	})
	if err != nil || !wait {
		return ran, err
	}
	return ran.settled(pg.Fenced(ctx, nil), o, done)
}

func (ran Ran) settled(ctx context.Context, o *Ops, done step.Fetched) (Ran, error) {
	const recent = 20
	runs, err := source.Runs(ctx, o.Pool, ran.Source, recent)
	if err != nil {
		return ran, err
	}
	// A run that has found nothing is forgotten once the next has ended.
	ran.Run = &source.Run{ID: done.Run}
	if i := slices.IndexFunc(runs, func(r source.Run) bool { return r.ID == done.Run }); i >= 0 {
		ran.Run = &runs[i]
	}
	ran.Records, ran.Messages = done.Records, done.Messages
	var last int64
	if err := o.Pool.QueryRow(ctx, `select coalesce(max(id), 0) from crosswalk.items`).Scan(&last); err != nil {
		return ran, err
	}
	system := o.Config.SystemOf(ran.Source)
	err = loop.Poll(ctx, 200*time.Millisecond, func() (still bool, err error) {
		// One that waits may be about to be woken.
		err = o.Pool.QueryRow(ctx, `
			select not exists (select from crosswalk.items where $1 in ('', source) and id <= $2 and (status = 'received' or status = 'waiting' and (
				exists (select from crosswalk.backfill) or exists (select from crosswalk.wakeups) or exists (select from crosswalk.signals))))`, system, last).Scan(&still)
		return still, err
	})
	if err == nil {
		err = o.Pool.QueryRow(ctx, `select count(*) from crosswalk.items where source = $1 and id <= $2`, system, last).Scan(&ran.Unfinished)
	}
	return ran, err
}

// PauseSource keeps a source from running by itself, or ends that. A run that is open goes on.
func (o *Ops) PauseSource(ctx context.Context, by ops.Author, name string, paused bool) error {
	if err := checkSource(o.Config, name); err != nil {
		return err
	}
	action := map[bool]string{true: "sources pause", false: "sources resume"}[paused]
	return o.Audited(ctx, by, action, audit.Details{Selection: name}, func() (int64, error) {
		err := o.WithTemporal(ctx, func(c *cluster.Cluster) error { return c.PauseSchedule(ctx, step.SourceSchedule(name), paused) })
		// A pause holds without Temporal, since each run asks for it.
		if err != nil && !paused {
			return 0, err
		}
		return 1, source.SetPaused(ctx, o.Pool, name, paused)
	})
}

// SeekSource sets a source's watermark.
func (o *Ops) SeekSource(ctx context.Context, by ops.Author, name, to string) error {
	if err := checkSource(o.Config, name); err != nil {
		return err
	}
	if o.Config.Sources[name].Watermark == nil {
		return ops.Refusedf("the source %s has no watermark", name)
	}
	err := o.Audited(ctx, by, "sources seek", audit.Details{Selection: name + " " + to}, func() (int64, error) {
		return 1, pg.InTx(ctx, o.Pool, func(tx pgx.Tx) error { return source.Seek(ctx, tx, o.Config, name, to) })
	})
	if _, unfit := errors.AsType[*source.SeekError](err); unfit {
		return ops.Invalid(err)
	}
	if errors.Is(err, source.ErrRunning) {
		return ops.Refusedf("the source %s cannot be moved: %v", name, err)
	}
	return err
}

// TrySource streams what a source's mapping makes of its first records, and counts the refused. It needs no server of ours.
func TrySource(ctx context.Context, cfg *config.Config, name string, emit func(*Tried) error) (refused int, _ error) {
	if err := checkSource(cfg, name); err != nil {
		return 0, err
	}
	s, err := source.New(cfg, name)
	if err != nil {
		return 0, err
	}
	err = s.Try(ctx, func(r intake.Record) error {
		t := tried(name, &r)
		refused += min(len(t.Error), 1)
		return emit(t)
	})
	return refused, err
}

// TypesOf returns those that a mapping makes: the one that it names, or else those that its source has sent.
func (o *Ops) TypesOf(ctx context.Context, mapping string) ([]string, error) {
	m := o.Config.Mappings[mapping]
	if m.JQ == nil && m.Type != "" {
		return []string{m.Type}, nil
	}
	return ops.Read(ctx, o.Ops, func(tx pgx.Tx) ([]string, error) {
		types, err := journal.TypesFrom(ctx, tx, message.Normalize(string(m.Source)))
		return slices.DeleteFunc(types, func(typ string) bool { return typ == "" }), err
	})
}
