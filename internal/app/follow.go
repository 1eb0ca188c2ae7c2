package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/journal/audit"
	"github.com/crosswalk/crosswalk/internal/loop"
	"github.com/crosswalk/crosswalk/internal/ops/revision"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/text"
	"github.com/crosswalk/crosswalk/schema"
)

// standing is where a worker stands at one moment.
type standing struct {
	// generation is the one at work, or the last that was.
	*generation
	// end stops it.
	end context.CancelFunc
	// problem says why the worker cannot follow the revision in force. It then takes no work.
	problem string
	// replaced is closed once there is a later standing.
	replaced chan struct{}
}

func (s *Service) stand(next standing) {
	next.replaced = make(chan struct{})
	if last := s.standing.Swap(&next); last != nil {
		close(last.replaced)
	}
}

func workerName() string {
	host, _ := os.Hostname() // The process id still tells it apart.
	return fmt.Sprintf("%d@%s", os.Getpid(), host)
}

// propose puts the worker's own file in force, if it has one.
func (s *Service) propose(ctx context.Context, own *generation) error {
	if !s.Config.HasFile() {
		return nil
	}
	earlier, err := revision.Start(ctx, s.pool(), revision.Proposal{
		Own: s.Config, By: audit.Author{Actor: "worker " + workerName()}, InGo: s.Handlers,
	}, func() error { return own.check(ctx, s.pool()) })
	if earlier > 0 {
		s.Log.WarnContext(ctx, "this worker's file is an earlier revision, so it goes by the one in force; "+
			"'starter config apply' would bring the file back", "file", s.Config.Config, "file_revision", earlier)
	}
	return err
}

// changeOver starts a generation for the revision in force. The last one ends beside it, since it can commit nothing.
func (s *Service) changeOver(ctx context.Context) error {
	for {
		limited, cancel := context.WithTimeout(ctx, passLimit)
		g, err := s.nextGeneration(limited)
		cancel()
		if errors.Is(err, pg.ErrOutOfForce) {
			continue
		}
		if err != nil {
			return err
		}
		running, end := context.WithCancel(pg.Fenced(ctx, g.fence(func() {})))
		s.stand(standing{generation: g, end: end})
		s.tasks.Go(func() {
			defer end()
			g.run(running)
		})
		s.report(ctx)
		return nil
	}
}

func (s *Service) nextGeneration(ctx context.Context) (*generation, error) {
	cfg, err := revision.Follow(ctx, s.pool(), s.Config)
	if err != nil {
		return nil, err
	}
	// A worker goes by the revision in force, whatever its own file says.
	cfg = new(*cfg)
	cfg.Unlike = nil
	g, err := s.plan(cfg)
	if err != nil {
		return nil, err
	}
	if err := s.widenPool(ctx, g.connections()); err != nil {
		return nil, err
	}
	if err := g.check(ctx, s.pool()); err != nil {
		return nil, err
	}
	return g, g.prepare(pg.Fenced(ctx, revision.Fence(cfg)))
}

// fence keeps the generation from committing under a later revision. passed is told when it has.
func (g *generation) fence(passed func()) *pg.Fence {
	f := revision.Fence(g.config)
	f.Passed = func(context.Context) *pg.Fence {
		passed()
		g.service.notifiers.revision.Notify()
		return nil
	}
	return f
}

// watch follows the revision in force until ctx ends.
func (s *Service) watch(ctx context.Context) {
	var reported time.Time
	tried := 0
	pass := func(ctx, limited context.Context) error {
		news, err := revision.Ask(limited, s.pool(), s.id)
		if err != nil {
			return err
		}
		if news.Schema > schema.Version() {
			s.stop(fmt.Errorf("%w: start the new release", schema.ErrTooNew))
		}
		due := time.Since(reported) > revision.Beat
		// What a revision lacked, such as a table, may be there by now.
		if now := s.standing.Load(); news.InForce != now.config.Revision && (news.InForce != tried || due) {
			tried = news.InForce
			s.follow(ctx, now, news.InForce)
		}
		if due {
			reported = time.Now()
			s.report(ctx)
		}
		if news.Trial == "" {
			return nil
		}
		return revision.Answer(limited, s.pool(), s.id, news.Trial, func(r *config.Revision) error { return s.try(limited, r) })
	}
	loop.Loop{
		Name: "follow the configuration", Every: 500 * time.Millisecond, Gap: 10 * time.Millisecond, Notifier: s.notifiers.revision,
		Limit: askLimit, Pass: func(limited context.Context) (bool, error) { return false, pass(ctx, limited) },
	}.Run(ctx, s.Log)
}

func (s *Service) follow(ctx context.Context, now *standing, inForce int) {
	now.end()
	err := s.changeOver(ctx)
	if err == nil {
		s.Log.InfoContext(ctx, "the worker has changed over", "revision", s.standing.Load().config.Revision)
		return
	}
	problem := text.Line(fmt.Sprintf("revision %d: %v", inForce, err))
	if problem != now.problem && ctx.Err() == nil {
		s.Log.ErrorContext(ctx, "the worker cannot follow the configuration in force, and takes no work", "error", problem)
		s.stand(standing{generation: now.generation, end: now.end, problem: problem})
		s.report(ctx)
	}
}

// try says whether the worker could follow a revision.
func (s *Service) try(ctx context.Context, r *config.Revision) error {
	cfg, err := s.Config.Follow(r)
	if err != nil {
		return err
	}
	g, err := s.plan(cfg)
	if err != nil {
		return err
	}
	return g.check(ctx, s.pool())
}

// report is repeated, so one that fails does no harm.
func (s *Service) report(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, revision.Beat)
	defer cancel()
	now := s.standing.Load()
	err := revision.Report(ctx, s.pool(), s.id, revision.Worker{Name: workerName(), Revision: now.config.Revision, Problem: now.problem})
	if err != nil {
		s.Log.DebugContext(ctx, "cannot report the worker's revision", "error", err)
	}
}
