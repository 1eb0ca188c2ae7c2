package console

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/sendops"
	"github.com/crosswalk/crosswalk/internal/source"
	"github.com/crosswalk/crosswalk/internal/step"
)

// fetching is a source that Crosswalk fetches from.
type fetching struct {
	source.Status
	Mapping, Way string
	Runs         []source.Run
	Keeps        bool
}

// fetchings returns those whose types the caller sees.
func (c *Console) fetchings(r *request) (all []fetching, _ error) {
	const runs = 10
	statuses, err := sendops.On(c.Ops).Sources(r.Context())
	for _, s := range statuses {
		f := fetching{Status: s, Mapping: c.Ops.Config.Sources[s.Name].Mapping, Way: source.Way(s.Name)}
		types, err := sendops.On(c.Ops).TypesOf(r.Context(), f.Mapping)
		if err != nil {
			return nil, err
		}
		if f.Keeps = r.caller.Keeps().Has(types...); !r.caller.Sees().Has(types...) {
			continue
		}
		if f.Runs, err = source.Runs(r.Context(), c.Ops.Pool, s.Name, runs); err != nil {
			return nil, err
		}
		all = append(all, f)
	}
	return all, err
}

func (c *Console) sources(r *request) error {
	all, err := c.fetchings(r)
	if err != nil {
		return err
	}
	// A run that was just asked for is about to show.
	if r.done != nil && r.done.Action == "sources run" && time.Since(r.done.At) < time.Minute {
		r.refresh = slices.ContainsFunc(all, func(f fetching) bool {
			return f.Name == r.done.Details.Selection && (f.Running || f.Last == nil || f.Last.Began.Before(r.done.At))
		})
	}
	return c.show(r, "sources", "Sources", all)
}

func (c *Console) steerSource(r *request) error {
	all, err := c.fetchings(r)
	name, do := r.PostForm.Get("name"), r.PostForm.Get("do")
	if err != nil || !slices.ContainsFunc(all, func(f fetching) bool { return f.Name == name && f.Keeps }) {
		return cmp.Or(err, errNotYours)
	}
	return c.atOnce(r, "/sources", func(ctx context.Context, by ops.Author) (err error) {
		if do == "run" {
			_, err = sendops.On(c.Ops).RunSource(ctx, by, step.Fetch{Source: name}, false)
			return err
		}
		return sendops.On(c.Ops).PauseSource(ctx, by, name, do == "pause")
	})
}
