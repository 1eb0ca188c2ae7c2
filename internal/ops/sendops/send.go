package sendops

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/apply/backfill"
	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/intake/export"
	"github.com/crosswalk/crosswalk/internal/intake/loads"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/temporal/cluster"
	"github.com/crosswalk/crosswalk/internal/temporal/dispatch"
)

const (
	// smallSend is how many workflows a send starts itself. Workers start the rest at their own pace.
	smallSend = 100
)

// Store accepts records in one transaction, and returns a receipt for each. A worker starts them.
func (o *Ops) Store(ctx context.Context, records []intake.Record) ([]intake.Receipt, error) {
	return intake.Store(ctx, o.Pool, o.Config, records)
}

// StoreTx is Store in the caller's transaction.
func (o *Ops) StoreTx(ctx context.Context, tx pgx.Tx, records []intake.Record) ([]intake.Receipt, error) {
	return intake.StoreTx(ctx, tx, o.Config, records)
}

// Sent is the result of Send or Backfill. Wait takes it.
type Sent struct {
	intake.Counts
	// Exported is set for a complete export.
	*Exported
	GeneratedIDs int      `json:"generated_ids"`
	Refusals     []Remark `json:"refusals,omitempty"`
	// Warnings is about messages that were accepted all the same.
	Warnings []Remark `json:"warnings,omitempty"`

	ops.Stored `json:"-"`
	// first has the first few messages that were new.
	first []int64
	// types has those of its messages, and export the id of a complete export.
	types  []string
	export string
}

// Send stores the messages of files, in batches, and starts the workflows of the first few.
// A bad record is counted, and the others go on.
func (o *Ops) Send(ctx context.Context, in Input) (*Sent, error) {
	s := &Sent{}
	ctx = o.Sending(ctx, in.Format.Mapping)
	if err := o.storeFiles(ctx, &in, s); err != nil {
		return nil, err
	}
	if err := o.startFirst(ctx, s); err != nil {
		in.Warn.Printf("The messages are stored, and will start by themselves once a worker reaches Temporal at %s (%v).",
			o.Config.TemporalAddress, err)
	}
	return s, nil
}

// Backfill stores messages as Send does, for workers to apply in batches.
func (o *Ops) Backfill(ctx context.Context, in Input) (*Sent, error) {
	s := &Sent{Stored: ops.Stored{Backfill: true}}
	ctx = o.Sending(ctx, in.Format.Mapping)
	if err := o.storeFiles(ctx, &in, s); err != nil {
		return nil, err
	}
	if err := backfill.Seal(ctx, o.Pool); err != nil {
		return nil, err
	}
	return s, nil
}

func (o *Ops) storeFiles(ctx context.Context, in *Input, s *Sent) error {
	if err := in.Check(in.Format); err != nil {
		return err
	}
	store := o.storeEach
	if in.Complete {
		store = o.storeExport
	}
	if err := store(ctx, in, s); err != nil || in.By == "" || in.Format.Mapping == "" || s.Accepted == 0 {
		return err
	}
	l := &loads.Load{
		Actor: in.By, File: filepath.Base(in.Files[0].Name), Mapping: in.Format.Mapping, Export: cmp.Or(s.export, in.Format.Export),
		Complete: in.Complete, Status: loads.Stored, Types: s.types,
	}
	s.count(&l.Outcome)
	return loads.Add(ctx, o.Pool, l, nil)
}

func (s *Sent) count(o *loads.Outcome) {
	o.Records, o.Messages, o.Duplicates, o.Refused = s.Records, s.Accepted, s.Duplicates, s.Refused
	o.First, o.Last = s.Span()
}

// storeBatch stores records of a file, and adds them to the result.
type storeBatch func(context.Context, []intake.Record) error

func (o *Ops) storeEach(ctx context.Context, in *Input, s *Sent) error {
	reader, err := in.reader(o.Config)
	if err != nil {
		return err
	}
	store := intake.Store
	if s.Backfill {
		store = backfill.Store
	}
	for _, file := range in.Files {
		err := o.storeFile(ctx, in, s, file, reader, func(ctx context.Context, records []intake.Record) error {
			receipts, err := store(ctx, o.Pool, o.Config, records)
			if err != nil {
				return err
			}
			s.addAll(in, file.Name, receipts)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (o *Ops) storeFile(ctx context.Context, in *Input, s *Sent, file ops.File, reader intake.Reader, store storeBatch) (err error) {
	defer func() {
		if err != nil && !errors.Is(err, export.ErrOvertaken) {
			in.Warn.Printf("Stopped in %s after %d messages were accepted. Send it again to go on.", file.Name, s.Accepted)
		}
	}()
	r, err := file.Open()
	if err != nil {
		s.add(in, file.Name, &intake.Receipt{Record: intake.Record{Err: err}, Result: journal.Refused})
		return nil
	}
	defer func() { _ = r.Close() }()
	empty := true
	for batch := range intake.Batches(ctx, reader(ctx, r)) {
		if err := store(ctx, batch); err != nil {
			return err
		}
		empty = false
	}
	if empty && ctx.Err() == nil {
		in.Warn.Printf("%s holds no message.", file.Name)
	}
	return ctx.Err()
}

func (s *Sent) addAll(in *Input, file string, receipts []intake.Receipt) {
	for i := range receipts {
		s.add(in, file, &receipts[i])
	}
}

func (s *Sent) add(in *Input, file string, r *intake.Receipt) {
	s.Count(r)
	if r.Result == journal.Refused {
		s.addRefusal(in.refuse(file, r.Line, r.Err))
		return
	}
	if r.Result == journal.Accepted {
		s.first = append(s.first, r.Numbers[:min(len(r.Numbers), smallSend-len(s.first))]...)
	}
	for _, w := range r.Warnings {
		in.Warn.Printf("%s:%d: warning: %s", file, r.Line, w)
		if len(s.Warnings) < ops.ListedRemarks {
			s.Warnings = append(s.Warnings, Remark{File: file, Line: r.Line, Cause: w})
		}
	}
	s.Add(r.Numbers...)
	for _, m := range r.Messages {
		if !slices.Contains(s.types, m.Type) {
			s.types = append(s.types, m.Type)
		}
		if m.Generated {
			s.GeneratedIDs++
		}
	}
}

func (s *Sent) addRefusal(r Remark) {
	if len(s.Refusals) < ops.ListedRemarks {
		s.Refusals = append(s.Refusals, r)
	}
}

// startFirst makes a small send visible in Temporal even while no worker runs.
func (o *Ops) startFirst(ctx context.Context, s *Sent) error {
	if len(s.first) == 0 {
		return nil
	}
	return o.WithTemporal(ctx, func(c *cluster.Cluster) error {
		if err := c.Prepare(ctx, 3*time.Second); err != nil {
			return err
		}
		// A worker starts workflows eagerly, which costs Temporal less.
		if s.Accepted > smallSend && c.Polled(ctx) {
			return nil
		}
		d := dispatch.Dispatcher{Pool: o.Pool, Cluster: c, Log: slog.New(slog.DiscardHandler)}
		return d.StartThese(ctx, s.first)
	})
}
