// Package runner does for all that is read from outside what is the same for each: the lease, the stored position,
// batches, waiting out an outage, and the counts.
package runner

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/loop"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// Backend is one kind of thing to read from, such as a broker.
type Backend interface {
	// Read hands what it gets to the run, until ctx ends or something fails. With more, it is called again at once.
	Read(ctx context.Context, run *Run) (more bool, err error)
	// Check says what keeps it from being read, and takes nothing. The run's Pool may be nil.
	Check(ctx context.Context, run *Run) error
}

// Kind is a key of the configuration, whose entries are back ends.
type Kind struct {
	Key, Title string
	Entries    func(*config.Config) iter.Seq[string]
	// New checks an entry, and connects to nothing.
	New func(cfg *config.Config, name string) (Backend, error)
}

// Runner reads one entry.
type Runner struct {
	Backend
	// Way names the entry among the ways in, as "rabbitmq:erp".
	Way    string
	Config *config.Config

	Pool *pgxpool.Pool
	Log  *slog.Logger
	// Stored is called after each commit.
	Stored func(way string, counts intake.Counts)
}

// Open returns the runner of an entry. The caller sets the rest of its fields.
func (k Kind) Open(cfg *config.Config, name string) (*Runner, error) {
	backend, err := k.New(cfg, name)
	if err != nil {
		return nil, fmt.Errorf("%s.%s: %w", k.Key, name, err)
	}
	return &Runner{Backend: backend, Way: k.Key + ":" + name, Config: cfg}, nil
}

// Pass is that of the runner's loop, which backs off after an error.
func (r *Runner) Pass(ctx context.Context) (more bool, err error) {
	return r.Read(ctx, &Run{Runner: r})
}

// Try is the back end's Check.
func (r *Runner) Try(ctx context.Context) error { return r.Check(ctx, &Run{Runner: r}) }

// Run is one call of a back end. It gathers a batch, and commits that.
type Run struct {
	*Runner
	lease *lease

	batch         []*intake.Received
	size, skipped int
	reached       Places
}

const (
	batchBytes   = 4 << 20
	storeTimeout = 2 * time.Minute
	storeGrace   = 2 * time.Second
)

// Add reads a delivery into the batch.
func (r *Run) Add(ctx context.Context, d intake.Delivery) {
	d.Way = r.Way
	r.add(intake.Receive(ctx, r.Config, d))
}

func (r *Run) add(received *intake.Received) {
	r.batch, r.size = append(r.batch, received), r.size+received.Size()
}

// Lost adds a failed message that tells of deliveries which cannot be had. place says where they were.
func (r *Run) Lost(place string, why error) { r.add(intake.Lost(r.Way, place, why)) }

// Skip counts a delivery that means nothing.
func (r *Run) Skip() { r.skipped++ }

// Full reports whether the batch should be committed before more is added.
func (r *Run) Full() bool { return r.size >= batchBytes }

// Commit stores the batch together with a position, unless that is nil. The back end may then acknowledge it.
//
// It waits out an outage of the database, since handing deliveries back would reorder them. So it fails only once ctx ends.
func (r *Run) Commit(ctx context.Context, position json.RawMessage) error {
	var outcomes []intake.Outcome
	if len(r.batch) > 0 || len(r.reached) > 0 || r.lease != nil {
		err := loop.Until(ctx, r.Log, "store what "+r.Way+" has read", func(ctx context.Context) (err error) {
			// A batch that is committed as its worker stops must still be acknowledged, or it comes again.
			storing, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
			defer cancel()
			defer context.AfterFunc(ctx, func() { time.AfterFunc(storeGrace, cancel) })()
			outcomes, err = pg.FromTx(storing, r.Pool, func(tx pgx.Tx) ([]intake.Outcome, error) { return r.store(storing, tx, position) })
			return err
		})
		if err != nil {
			return context.Cause(ctx)
		}
	}
	counts := intake.Account(ctx, r.Log, outcomes)
	counts.Empty += r.skipped
	r.Stored(r.Way, counts)
	r.batch, r.size, r.skipped, r.reached = nil, 0, 0, nil
	return nil
}

func (r *Run) store(ctx context.Context, tx pgx.Tx, position json.RawMessage) ([]intake.Outcome, error) {
	var outcomes []intake.Outcome
	err := r.Storing(ctx, tx, func() (_ json.RawMessage, err error) {
		if outcomes, err = intake.StoreReceived(ctx, tx, r.Config, r.batch); err != nil {
			return nil, err
		}
		return position, r.storePlaces(ctx, tx, r.reached)
	})
	return outcomes, err
}

// Storing is for a back end that stores its records itself. store returns the position that goes with them, or nil.
func (r *Run) Storing(ctx context.Context, tx pgx.Tx, store func() (json.RawMessage, error)) error {
	// A worker that has been given up on may still be storing. Beside its successor, it could give its deliveries
	// higher numbers than those that follow them.
	if err := pg.Lock(ctx, tx, "read", r.Way); err != nil {
		return err
	}
	position, err := store()
	if err != nil || r.lease == nil {
		return err
	}
	return r.lease.update(ctx, tx, `, problem = '', position = coalesce($4::json, position)`, position)
}
