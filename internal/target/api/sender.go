package api

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/crosswalk/crosswalk/internal/caller"
	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/loop"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// Connections is how many of the pool's a sender's objects use at once.
const Connections = 4

const (
	// stuckAfter failures in a row, one call at a time is tried, and Temporal shows the failure and spaces the tries.
	stuckAfter = 3
	// longPause is a Retry-After that is shown in the same way.
	longPause = 5 * time.Second
	tidyEvery = 2 * time.Second
)

// Sender makes one target's calls. They outlast the pass that has started them, so that a slow one holds up no other.
type Sender struct {
	reader
	system  string
	apis    map[string]*config.API
	mappers mappers
	client  *caller.Client
	pace    caller.Pace
	// most bounds the objects under way, and mostAhead those of them that are not in a call.
	most, mostAhead int64
	connections     chan struct{}

	// running ends when no further call may begin, and alive when those under way are cut off.
	running, alive context.Context
	stop, cutOff   context.CancelFunc
	jobs           sync.WaitGroup
	busy, calling  atomic.Int64
	progress       loop.Notifier
	pausedUntil    atomic.Pointer[time.Time]
	// trouble is an error of the database that a job has met, for the next pass to report.
	trouble atomic.Pointer[error]

	// mu is held for a pass.
	mu       sync.Mutex
	tidied   time.Time
	wasStuck bool
}

// concurrency is high where a rate protects the target.
func concurrency(t config.Target) int {
	if t.Rate.Calls > 0 {
		return cmp.Or(int(t.Concurrency), 64)
	}
	return cmp.Or(int(t.Concurrency), 8)
}

// NewSender checks a target. Its errors show no secret. handlers is not used until it delivers.
func NewSender(cfg *config.Config, handlers *handler.Registry, name string) (*Sender, error) {
	t := cfg.Feed.Targets[name]
	c, err := newClient(t)
	mappers, unmapped := newMappers(cfg, message.Normalize(name))
	if err = cmp.Or(err, unmapped); message.Normalize(name) == cfg.SystemID {
		err = errors.New("a target cannot have our own system's id")
	}
	if err != nil {
		return nil, fmt.Errorf("feed.targets.%s: %w", name, err)
	}
	s := &Sender{
		reader: reader{cfg, handlers}, system: message.Normalize(name), apis: t.API, mappers: mappers, client: c, pace: caller.NewPace(cfg.RateOf(message.Normalize(name))),
		most: int64(concurrency(t)), connections: make(chan struct{}, Connections), progress: loop.NewNotifier(),
	}
	s.mostAhead = s.most
	if s.pace.Interval > 0 {
		s.mostAhead = 1 + int64(horizon/s.pace.Interval)
	}
	s.alive, s.cutOff = context.WithCancel(context.Background()) //nolint:gosec // Stopping the sender calls it.
	s.running, s.stop = context.WithCancel(s.alive)              //nolint:gosec // Stop calls it.
	return s, nil
}

// URL returns what the requests' paths are below. It may hold a secret.
func (s *Sender) URL() *url.URL { return s.client.URL() }

// CheckLogin asks for an OAuth2 token, if the target takes one.
func (s *Sender) CheckLogin(ctx context.Context) error {
	_, err := s.client.Login(ctx, "")
	return err
}

// Stop begins no further call, and gives those under way some time to end.
func (s *Sender) Stop(patience time.Duration) {
	s.stop()
	defer time.AfterFunc(patience, s.cutOff).Stop()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.jobs.Wait()
	s.client.Close()
}

// leaseTime covers a call, and as long again for the target to end its work on one that we have given up.
func (s *Sender) leaseTime() time.Duration { return 2*s.client.Timeout + horizon }

// Deliver starts on the objects that are due, and reports whether any is under way. It fails while the target is stuck.
func (s *Sender) Deliver(ctx context.Context, pool *pgxpool.Pool) (more bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if trouble := s.trouble.Swap(nil); trouble != nil {
		return false, *trouble
	}
	select {
	case <-s.running.Done():
		return false, nil
	default:
	}
	if err := s.tidy(ctx, pool); err != nil {
		return false, err
	}
	// A job that ends during the pass may leave work that the pass has not seen.
	busy := s.busy.Load()
	var h health
	var jobs []*job
	err = pg.InTx(ctx, pool, func(tx pgx.Tx) (err error) {
		if h, err = s.health(ctx, tx); err != nil {
			return err
		}
		if jobs, err = s.claim(ctx, tx, s.room(h)); err != nil {
			return err
		}
		return releaseMessages(ctx, tx, s.system, slices.Collect(maps.Keys(s.apis)))
	})
	if err != nil {
		return false, err
	}
	for _, j := range jobs {
		j.othersPass = h.LastError == ""
		s.start(pool, pg.FenceOf(ctx), j)
	}
	recovered := s.wasStuck && !h.stuck()
	s.wasStuck = h.stuck()
	switch idle := busy == 0 && len(jobs) == 0; {
	case idle && h.stuck():
		return false, errors.New(h.LastError)
	case idle || recovered:
		// To report no more work also has Temporal begin its back-off afresh.
		return false, nil
	}
	s.awaitRoom(ctx)
	return true, nil
}

// health is how a target's calls have gone.
type health struct {
	Failures  int
	LastError string
	Pause     time.Duration
	Pending   bool
}

func (h health) stuck() bool { return h.Pending && (h.Failures >= stuckAfter || h.Pause > longPause) }

func (s *Sender) health(ctx context.Context, tx pgx.Tx) (h health, err error) {
	err = tx.QueryRow(ctx, `
		select failures, last_error, greatest(not_before - clock_timestamp(), interval '0'),
			exists (select from crosswalk.unsent where target = $1 and status = 'due')
		from crosswalk.targets where name = $1`, s.system).Scan(&h.Failures, &h.LastError, &h.Pause, &h.Pending)
	return h, err
}

// room is how many more objects may be started.
func (s *Sender) room(h health) int64 {
	busy := s.busy.Load()
	switch {
	case h.Pause > 0 || s.paused():
		return 0
	case h.stuck():
		return 1 - busy
	}
	return min(s.most-busy, s.mostAhead-(busy-s.calling.Load()))
}

// awaitRoom returns once a pass is worth its while.
func (s *Sender) awaitRoom(ctx context.Context) {
	const longest = 100 * time.Millisecond
	for limit := time.After(longest); ; {
		select {
		case <-s.progress:
			if s.busy.Load() == 0 || 2*s.room(health{}) >= min(s.most, s.mostAhead) {
				return
			}
		case <-limit:
			return
		case <-ctx.Done():
			return
		}
	}
}

// claim leases objects: first the creates that messages may be waiting for, then changes, then a first sync.
func (s *Sender) claim(ctx context.Context, tx pgx.Tx, room int64) (jobs []*job, _ error) {
	for _, line := range []string{
		// The empty text keeps the planner from reading the whole line through its index.
		`status || '' = 'due' and create_number is not null order by type, create_number`,
		`status = 'due' and first_sync = false order by first_sync, due_at`,
		`status = 'due' and first_sync = true order by first_sync, due_at`,
	} {
		if int64(len(jobs)) >= room {
			break
		}
		err := pg.Each(ctx, tx, func(c claim) error {
			jobs = append(jobs, &job{claim: c, Sender: s, api: s.apis[c.Type]})
			return nil
		}, `
			update crosswalk.unsent set lease = $2, due_at = clock_timestamp() + $3::interval, changed = false
			where ctid = any(array(
				select ctid from crosswalk.unsent where target = $1 and due_at <= now() and `+line+`
				limit $4 for update skip locked))
			returning `+claimColumns, s.system, rand.Text(), s.leaseTime(), room-int64(len(jobs)))
		if err != nil {
			return nil, err
		}
	}
	return jobs, nil
}

func (s *Sender) start(pool *pgxpool.Pool, fence *pg.Fence, j *job) {
	j.pool = pool
	s.busy.Add(1)
	s.jobs.Go(func() {
		defer s.progress.Notify()
		defer s.busy.Add(-1)
		if err := j.run(pg.Fenced(s.alive, fence)); err != nil {
			s.trouble.Store(new(fmt.Errorf("%s: %w", j.Name(), err)))
		}
	})
}

// tidy sees to what no job of this worker does.
func (s *Sender) tidy(ctx context.Context, pool *pgxpool.Pool) error {
	if time.Since(s.tidied) < tidyEvery {
		return nil
	}
	var created []string
	for typ, a := range s.apis {
		if a.Create != nil {
			created = append(created, typ)
		}
	}
	err := pg.InTx(ctx, pool, func(tx pgx.Tx) error {
		var b pgx.Batch
		b.Queue(`
			insert into crosswalk.targets (name, last_error) select $1::text, ''
			where not exists (select from crosswalk.targets where name = $1) on conflict do nothing`, s.system)
		wakeOverdue(&b, s.system, created)
		wakeLookedAt(&b, s.config, s.system)
		return pg.Send(ctx, tx, &b)
	})
	if err == nil {
		s.tidied = time.Now()
	}
	return err
}
