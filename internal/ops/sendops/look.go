package sendops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/apply"
	"github.com/crosswalk/crosswalk/internal/choose"
	"github.com/crosswalk/crosswalk/internal/format/spool"
	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/intake/export"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/setup"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// Looked is what sending some input would do to the objects.
type Looked struct {
	Records int `json:"records"`
	// Duplicates counts the messages that were accepted before, and Refused the records that cannot be read.
	Duplicates int      `json:"duplicates"`
	Refused    int      `json:"refused"`
	Refusals   []Remark `json:"refusals,omitempty"`
	choose.Tally
	// Missing and Problem are as for a complete export.
	Missing int    `json:"missing"`
	Problem string `json:"problem,omitempty"`
	// TooMany says that more would change than the limit on changes allows.
	TooMany string `json:"too_many,omitempty"`
}

func (l *Looked) refusal() error {
	if l.TooMany == "" {
		return nil
	}
	return ops.Refusedf("nothing was stored, since %s; a dry run shows the changes", l.TooMany)
}

// looking is the work on a dry run.
type looking struct {
	*Ops
	Looked
	Completeness
	engine    *apply.Engine
	foresight *apply.Foresight
	// export is nil unless the input is a complete one.
	export *export.Export
	each   func(*intake.Record)
}

func (o *Ops) newLooking(ctx context.Context, f Format, c Completeness) (l *looking, err error) {
	if err := c.Check(f); err != nil {
		return nil, err
	}
	l = &looking{Ops: o, Completeness: c, foresight: apply.NewForesight()}
	if c.Complete {
		if l.export, err = o.newExport(f, &c); err != nil {
			return nil, err
		}
		l.export.Transact = func(ctx context.Context, fn func(pgx.Tx) error) error { return pg.InTx(ctx, o.Pool, fn) }
		l.export.BeginLook()
	}
	l.engine, err = setup.Engine(ctx, o.Pool, o.Config)
	return l, err
}

// Look is a dry run of Send or Backfill. It stores nothing.
func (o *Ops) Look(ctx context.Context, in Input) (*Looked, error) {
	l, err := o.newLooking(ctx, in.Format, in.Completeness)
	if err != nil {
		return nil, err
	}
	l.each = in.each
	reader, err := in.dryReader(o.Config)
	if err != nil {
		return nil, err
	}
	for _, file := range in.Files {
		refuse := func(line int, cause error) { l.refuse(in.refuse(file.Name, line, cause)) }
		r, err := file.Open()
		if err != nil {
			refuse(0, err)
			continue
		}
		for batch := range intake.Batches(ctx, reader(ctx, r)) {
			if err = l.add(ctx, batch, refuse); err != nil {
				break
			}
		}
		_ = r.Close()
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
	}
	return l.finish(ctx)
}

// LookAt is Look for records that have been read, of a complete export or not.
func (o *Ops) LookAt(ctx context.Context, req ExportRequest) (*Looked, error) {
	l, err := o.newLooking(ctx, req.Format, req.Completeness)
	if err != nil {
		return nil, err
	}
	for batch := range slices.Chunk(req.Records, 1000) {
		if err := l.add(ctx, batch, func(line int, cause error) { l.refuse(Remark{Line: line, Cause: cause.Error()}) }); err != nil {
			return nil, err
		}
	}
	return l.finish(ctx)
}

func (l *looking) refuse(r Remark) {
	if l.Refused++; len(l.Refusals) < ops.ListedRemarks {
		l.Refusals = append(l.Refusals, r)
	}
}

func (l *looking) add(ctx context.Context, records []intake.Record, refuse func(line int, cause error)) error {
	l.Records += len(records)
	return pg.InTx(ctx, l.Pool, func(tx pgx.Tx) error {
		records, err := intake.Screen(ctx, tx, l.Config, records)
		if err != nil {
			return err
		}
		var messages []*message.Parsed
		for i := range records {
			if l.each != nil {
				l.each(&records[i])
			}
			if r := &records[i]; r.Err != nil {
				refuse(r.Line, r.Err)
			} else {
				messages = append(messages, r.Messages...)
			}
		}
		if l.export != nil {
			var unchanged int
			if messages, unchanged, err = l.export.Look(ctx, tx, records); err != nil {
				return err
			}
			l.foresight.Unchanged += unchanged
		}
		fresh, err := journal.Unnamed(ctx, tx, messages)
		if err != nil {
			return err
		}
		l.Duplicates += len(messages) - len(fresh)
		return l.engine.Foresee(ctx, tx, l.foresight, fresh)
	})
}

func (l *looking) finish(ctx context.Context) (*Looked, error) {
	if l.export != nil {
		err := l.export.LookAtMissing(ctx, func(tx pgx.Tx, deletes []*message.Parsed) error {
			return l.engine.Foresee(ctx, tx, l.foresight, deletes)
		})
		if err != nil {
			return nil, err
		}
		l.Looked.Missing, l.Problem = l.export.Summary.Missing, l.export.Summary.Problem
	}
	l.Tally = l.foresight.Tally
	changed := l.Changed + l.Deleted + l.Restored
	if limit, set := export.ParseLimit(l.MaxChanged); set && !limit.Allows(changed, changed+l.Unchanged) {
		l.TooMany = fmt.Sprintf("the export changes %d of %d objects, which is more than the limit of %s", changed, changed+l.Unchanged, limit)
	}
	return &l.Looked, nil
}

// checkChanged refuses an export that changes too much. Its refused records are told of when it is stored.
func (o *Ops) checkChanged(ctx context.Context, in Input) error {
	in.Warn = nil
	looked, err := o.Look(ctx, in)
	if err != nil {
		return err
	}
	return looked.refusal()
}

// hold has each file copied when it is first opened, and read from that copy.
func (in *Input) hold() (release func()) {
	copies := make([]spool.Buffer, len(in.Files))
	in.Files = slices.Clone(in.Files)
	for i, file := range in.Files {
		take := sync.OnceValue(func() error {
			r, err := file.Open()
			if err != nil {
				return err
			}
			_, err = io.Copy(&copies[i], r)
			return errors.Join(err, r.Close())
		})
		in.Files[i].Open = func() (io.ReadCloser, error) {
			err := take()
			return io.NopCloser(copies[i].Reader()), err
		}
	}
	return func() {
		for i := range copies {
			copies[i].Close()
		}
	}
}
