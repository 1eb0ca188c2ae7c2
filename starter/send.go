package main

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/spf13/cobra"

	"github.com/crosswalk/crosswalk/internal/cluster"
	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/dispatch"
	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/queue"
)

const (
	// smallSend is how many workflows the command starts itself. Workers start the rest at their own pace.
	smallSend = 100
	// listedRefusals bounds the refusals in the JSON result. Standard error has them all.
	listedRefusals = 1000
)

// sending is a send under way, and its result.
type sending struct {
	Accepted     int       `json:"accepted"`
	Duplicates   int       `json:"duplicates"`
	Refused      int       `json:"refused"`
	GeneratedIDs int       `json:"generated_ids"`
	Refusals     []refusal `json:"refusals,omitempty"`
	// Warnings is about messages that were accepted all the same.
	Warnings []refusal `json:"warnings,omitempty"`
	// Messages counts the statuses at the end of a wait.
	Messages map[queue.Status]int64 `json:"messages,omitempty"`

	store   func(context.Context, *pgxpool.Pool, *config.Config, []intake.Record) ([]intake.Receipt, error)
	numbers []int64
	first   []int64
}

type refusal struct {
	File  string `json:"file"`
	Line  int    `json:"line,omitempty"`
	Cause string `json:"cause"`
}

func (a *app) send() *cobra.Command {
	var input mapped
	var w waiting
	cmd := &cobra.Command{
		Use:   "send FILE...",
		Short: "Store messages and start their workflows",
		Long: `Stores messages and starts their workflows. A file holds JSON Lines, an array, or pretty-printed
objects, or EDIFACT; - is standard input. A bad record is reported with its line, and the others go on.
Sending a file again is safe for every message that has a MessageID.`,
		Example: `  starter send --wait --timeout 5m customers.jsonl orders.jsonl
  starter send --mapping erp-customers --export 2026-05-01 customers.csv
  echo '{"Type":"customer","Id":[{"SystemID":"CRM","EntityID":42}]}' | starter send -`,
		Args: cobra.MinimumNArgs(1),
		RunE: a.online(func(ctx context.Context, files []string) error {
			s := sending{store: intake.Store}
			if err := a.sendFiles(ctx, &s, &input, files); err != nil {
				return err
			}
			if a.startFirst(ctx, s.first, s.Accepted > smallSend); !w.wait {
				return a.conclude(ctx, &s, 0, nil)
			}
			return a.conclude(ctx, &s, w.timeout, func(ctx context.Context) error { return a.watch(ctx, s.numbers, queue.Unfinished) })
		}),
	}
	input.addFlags(cmd)
	w.addFlags(cmd, true)
	return cmd
}

func (a *app) sendFiles(ctx context.Context, s *sending, input *mapped, files []string) error {
	reader, err := input.reader(a.config, files)
	if err != nil {
		return err
	}
	for _, file := range files {
		if err := a.sendFile(ctx, s, file, reader); err != nil {
			warn("Stopped in %s after %d messages were accepted. Send it again to go on.", file, s.Accepted)
			return err
		}
	}
	slices.Sort(s.numbers)
	s.numbers = slices.Compact(s.numbers)
	return nil
}

func (a *app) sendFile(ctx context.Context, s *sending, file string, reader intake.Reader) error {
	r, done, err := openInput(file)
	if err != nil {
		s.refuse(file, 0, err)
		return nil
	}
	defer done()
	empty := true
	for batch := range intake.Batches(ctx, reader(r)) {
		receipts, err := s.store(ctx, a.pool, a.config, batch)
		if err != nil {
			return err
		}
		empty = false
		for i := range receipts {
			s.count(file, &receipts[i])
		}
	}
	if empty && ctx.Err() == nil {
		warn("%s holds no message.", file)
	}
	return ctx.Err()
}

func (s *sending) count(file string, r *intake.Receipt) {
	switch r.Result {
	case journal.Refused:
		s.refuse(file, r.Line, r.Err)
		return
	case journal.Duplicate:
		s.Duplicates++
	case journal.Accepted:
		if s.Accepted++; len(s.first) < smallSend {
			s.first = append(s.first, r.Number)
		}
	}
	for _, w := range r.Warnings {
		if warn("%s:%d: warning: %s", file, r.Line, w); len(s.Warnings) < listedRefusals {
			s.Warnings = append(s.Warnings, refusal{File: file, Line: r.Line, Cause: w})
		}
	}
	if s.numbers = append(s.numbers, r.Number); r.Message.Generated {
		s.GeneratedIDs++
	}
}

func (s *sending) refuse(file string, line int, cause error) {
	if s.Refused++; len(s.Refusals) < listedRefusals {
		s.Refusals = append(s.Refusals, refusal{File: file, Line: line, Cause: cause.Error()})
	}
	if line > 0 {
		file = fmt.Sprintf("%s:%d", file, line)
	}
	warn("%s: %v", file, cause)
}

// startFirst makes a small send visible in Temporal even while no worker runs.
func (a *app) startFirst(ctx context.Context, numbers []int64, large bool) {
	if len(numbers) == 0 {
		return
	}
	err := a.withTemporal(func(c *cluster.Cluster) error {
		if err := c.Prepare(ctx, 3*time.Second); err != nil {
			return err
		}
		// A worker starts workflows eagerly, which costs Temporal less.
		if large && c.Polled(ctx) {
			return nil
		}
		d := dispatch.Dispatcher{Pool: a.pool, Cluster: c, Log: slog.New(slog.DiscardHandler)}
		return d.StartThese(ctx, numbers)
	})
	if err != nil {
		warn("The messages are stored, and will start by themselves once a worker reaches Temporal at %s (%v).", a.config.TemporalAddress, err)
	}
}

// conclude waits if it is given a way to, prints the result, and chooses the exit status.
func (a *app) conclude(ctx context.Context, s *sending, timeout time.Duration, wait func(context.Context) error) (err error) {
	if s.GeneratedIDs > 0 {
		warn("%d of the messages had no MessageID and were given one, so repeats of them will not be recognised.", s.GeneratedIDs)
	}
	var outcome error
	if wait != nil {
		if s.Messages, outcome = a.await(ctx, s.numbers, timeout, wait); s.Messages == nil {
			return outcome
		}
	}
	err = a.report(s, func() {
		a.say("%d accepted, %d duplicates, %d refused", s.Accepted, s.Duplicates, s.Refused)
		if wait != nil && len(s.numbers) > 0 {
			a.say("%s", tally(s.Messages))
		}
	})
	switch {
	case err != nil:
		return err
	case outcome == nil && s.Refused > 0:
		return errReported
	}
	return outcome
}
