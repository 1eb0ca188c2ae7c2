package main

import (
	"context"
	"fmt"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/crosswalk/crosswalk/internal/loop"
	"github.com/crosswalk/crosswalk/internal/testkit/process"
)

// running is a site with the stock worker, as it is configured by default.
type running struct {
	*site
	worker *process.Process
}

func (s *site) variables() []string {
	return []string{
		"CROSSWALK_DATABASE_URL=" + s.config.DatabaseURL, "CROSSWALK_TEMPORAL_ADDRESS=" + s.config.TemporalAddress,
		"CROSSWALK_TASK_QUEUE=" + s.name, "CROSSWALK_HTTP_ADDRESS=off", "CROSSWALK_CONFIG=" + s.file,
	}
}

// withCrosswalk lends fn a running worker. settings override its variables.
func (l *lab) withCrosswalk(ctx context.Context, fn func(running) error, settings ...string) error {
	return l.onSite(ctx, func(s *site) error { return s.withWorker(ctx, fn, settings...) })
}

func (s *site) withWorker(ctx context.Context, fn func(running) error, settings ...string) error {
	worker, err := process.Launch("the worker is ready", append(s.variables(), settings...), s.program("worker"))
	if err != nil {
		return err
	}
	defer worker.Stop(os.Interrupt)
	if err := s.quiet(ctx); err != nil {
		return err
	}
	return fn(running{s, worker})
}

// configure gives the commands that start from now on a configuration file.
func (s *site) configure(yaml string) error {
	s.file = filepath.Join(s.dir, s.name+".yaml")
	return os.WriteFile(s.file, []byte(yaml), 0o600)
}

// require fails a case unless a query says true.
func (s *site) require(ctx context.Context, query string) error {
	var holds bool
	if err := s.pool.QueryRow(ctx, query).Scan(&holds); err != nil || holds {
		return err
	}
	return fmt.Errorf("this does not hold: %s", query)
}

// start times the starter with a file of messages, from its start to its end.
func (r running) start(ctx context.Context, args []string, parts ...iter.Seq[string]) (time.Duration, *os.ProcessState, error) {
	file, err := r.write(parts...)
	if err != nil {
		return 0, nil, err
	}
	return r.command(ctx, append(args, file)...)
}

// command times the starter.
func (r running) command(ctx context.Context, args ...string) (time.Duration, *os.ProcessState, error) {
	cmd := exec.CommandContext(ctx, r.program("starter"), args...) //nolint:gosec // Our own program.
	cmd.Env = append(os.Environ(), r.variables()...)
	began := time.Now()
	if out, err := cmd.CombinedOutput(); err != nil {
		return 0, nil, fmt.Errorf("%w\n%s%s", err, out, &r.worker.Output)
	}
	return time.Since(began), cmd.ProcessState, nil
}

func (r running) send(ctx context.Context, parts ...iter.Seq[string]) (time.Duration, error) {
	took, _, err := r.start(ctx, []string{"send", "--wait"}, parts...)
	return took, err
}

// measure sends a load in order, and records its rate under a name.
func (r running) measure(ctx context.Context, name string, l load) error {
	took, err := r.send(ctx, l.parents(), l.children())
	if err != nil {
		return err
	}
	r.figures.addRate(name, l.size(), took)
	return l.verify(ctx, r.pool, "crosswalk")
}

// until waits for an SQL condition.
func (s *site) until(ctx context.Context, every time.Duration, condition string) error {
	return loop.Poll(ctx, every, func() (holds bool, err error) {
		err = s.pool.QueryRow(ctx, `select `+condition).Scan(&holds)
		return holds, err
	})
}

func inOrder(ctx context.Context, l *lab) error {
	return l.withCrosswalk(ctx, func(r running) error { return r.measure(ctx, "crosswalk", newLoad("", l.messages)) })
}

func childrenFirst(ctx context.Context, l *lab) error {
	return l.withCrosswalk(ctx, func(r running) error {
		load := newLoad("", l.messages)
		took, err := r.send(ctx, load.children(), load.parents())
		if err != nil {
			return err
		}
		l.figures.addRate("children first", load.size(), took)
		return load.verify(ctx, r.pool, "crosswalk")
	})
}

// backfill has two figures, since the index gives way to it and the peers keep none.
func backfill(ctx context.Context, l *lab) error {
	return l.withCrosswalk(ctx, func(r running) error {
		load := newLoad("", l.bulk)
		took, _, err := r.start(ctx, []string{"backfill", "--wait"}, load.parents(), load.children())
		if err != nil {
			return err
		}
		applied := time.Now()
		l.figures.addRate("backfill", load.size(), took)
		if err := r.until(ctx, 50*time.Millisecond, `not exists (select from crosswalk.index_sync union all select from crosswalk.due)`); err != nil {
			return err
		}
		l.figures.addRate("backfill, until indexed", load.size(), took+time.Since(applied))
		return load.verify(ctx, r.pool, "crosswalk")
	})
}

// namelessBackfill shows what the index of names costs, by a trigger that keeps every object from it.
func namelessBackfill(ctx context.Context, l *lab) error {
	return l.withCrosswalk(ctx, func(r running) error {
		_, err := r.pool.Exec(ctx, `
			create function skip() returns trigger language plpgsql as 'begin return null; end';
			create trigger skip before insert on crosswalk.due for each row execute function skip()`)
		if err != nil {
			return err
		}
		load := newLoad("", l.bulk)
		took, _, err := r.start(ctx, []string{"backfill", "--wait"}, load.parents(), load.children())
		if err != nil {
			return err
		}
		l.figures.addRate("backfill without names", load.size(), took)
		return load.verify(ctx, r.pool, "crosswalk")
	})
}
