package systemops

import (
	"context"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/feedops"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/queue"
	"github.com/crosswalk/crosswalk/internal/queue/waits"
)

// Backlog is all that is unfinished.
type Backlog struct {
	// At is when it was counted.
	At time.Time `json:"at"`
	// Unfinished counts the messages that have not ended, and Failures the failed ones by reason.
	Unfinished map[status.Status]int64 `json:"unfinished"`
	Failures   map[status.Reason]int64 `json:"failures"`
	// Missing lists the objects that block the most messages.
	Missing     []waits.Missing `json:"missing"`
	MoreMissing bool            `json:"more_missing"`
	// Queues counts the items of application queues.
	Queues map[string]map[status.Status]int64 `json:"queues"`
	feedops.FeedStatus
}

// Backlog counts it, unless that has just been done and took long.
func (o *Ops) Backlog(ctx context.Context) (Backlog, error) {
	return ops.Kept[backlogCache](o.Ops).get(func() (Backlog, error) { return o.countBacklog(ctx) })
}

func (o *Ops) countBacklog(ctx context.Context) (Backlog, error) {
	feeds, err := feedops.On(o.Ops).FeedStatus(ctx)
	if err != nil {
		return Backlog{}, err
	}
	return ops.Read(ctx, o.Ops, func(tx pgx.Tx) (Backlog, error) {
		b := Backlog{At: time.Now(), FeedStatus: feeds}
		err := b.read(ctx, tx, o.Config.SystemID)
		return b, err
	})
}

func (b *Backlog) read(ctx context.Context, db pg.DB, own string) (err error) {
	if b.Failures, err = queue.Failures(ctx, db); err != nil {
		return err
	}
	const listed = 10
	if b.Missing, err = waits.MostMissed(ctx, db, own, nil, listed+1); err != nil {
		return err
	}
	b.Missing, b.MoreMissing = b.Missing[:min(len(b.Missing), listed)], len(b.Missing) > listed
	depths, err := queue.Depths(ctx, db)
	b.Queues = map[string]map[status.Status]int64{}
	for _, d := range depths {
		if b.Queues[d.Queue] == nil {
			b.Queues[d.Queue] = map[status.Status]int64{}
		}
		b.Queues[d.Queue][d.Status] = d.Items
	}
	b.Unfinished = b.Queues[queue.Messages]
	delete(b.Queues, queue.Messages)
	return err
}

// backlogCache keeps a large backlog from being counted for every visitor. A small one is always counted afresh.
type backlogCache struct {
	mu    sync.Mutex
	last  Backlog
	until time.Time
}

func (c *backlogCache) get(count func() (Backlog, error)) (Backlog, error) {
	const large, longest = 2000, time.Minute
	c.mu.Lock()
	defer c.mu.Unlock()
	began := time.Now()
	if began.Before(c.until) {
		return c.last, nil
	}
	b, err := count()
	var size int64
	for _, n := range b.Unfinished {
		size += n
	}
	if err == nil && size > large {
		// Counting then takes a small share of one connection's time.
		c.last, c.until = b, time.Now().Add(min(50*time.Since(began), longest))
	}
	return b, err
}
