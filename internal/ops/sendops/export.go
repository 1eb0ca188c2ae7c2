package sendops

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/apply/backfill"
	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/intake/export"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/pg"
)

type (
	// Exported is the result of a complete export.
	Exported = export.Summary
	// MissingRecord is one that its source has sent, and that the export lacks.
	MissingRecord = export.Missing
)

// Completeness says whether an input is all that its source has, and what to do about the records that it lacks.
type Completeness struct {
	Complete bool
	// Missing is "report", the default, or "delete".
	Missing string
	// MaxMissing is a share such as "10%", the default, or a number of records.
	MaxMissing string
	// MaxChanged, if set, is the most of the objects that are there which it may change or delete. It is written likewise.
	MaxChanged string
	// Report, if set, is told of every missing record.
	Report func(MissingRecord)
}

// Check refuses what cannot be done with a format.
func (c *Completeness) Check(f Format) error {
	_, err := c.options(f)
	return err
}

func (c *Completeness) options(f Format) (export.Options, error) {
	limit, readable := export.ParseLimit(cmp.Or(c.MaxMissing, export.DefaultLimit))
	o := export.Options{Delete: c.Missing == "delete", Limit: limit, Report: c.Report}
	_, changedReadable := export.ParseLimit(cmp.Or(c.MaxChanged, "0"))
	switch {
	case !c.Complete && c.MaxChanged != "":
		return o, ops.Invalidf("the limit on changes goes with %s", ops.Field("complete"))
	case !changedReadable:
		return o, ops.Invalidf("the limit on changes is a share such as 20%%, or a number of objects")
	case !c.Complete && c.Missing+c.MaxMissing != "":
		return o, ops.Invalidf("what to do about missing records goes with %s", ops.Field("complete"))
	case c.Complete && f.Mapping == "":
		return o, ops.Invalidf("%s goes with %s, whose previous export this one is compared with", ops.Field("complete"), ops.Field("mapping"))
	case c.Missing != "" && c.Missing != "report" && !o.Delete:
		return o, ops.Invalidf("%s is report or delete", ops.Field("missing"))
	case !readable:
		return o, ops.Invalidf("the limit on missing records is a share such as 10%%, or a number of records")
	}
	return o, nil
}

// NewExportID names a complete export that has no id. Sending one again is safe without it.
func NewExportID() string {
	return time.Now().UTC().Format("20060102T150405Z-") + uuid.NewString()[:8]
}

func (o *Ops) newExport(f Format, c *Completeness) (*export.Export, error) {
	options, err := c.options(f)
	return &export.Export{Config: o.Config, Mapping: f.Mapping, ID: f.Export, Options: options, Store: intake.StoreTx}, err
}

// storeExport stores files that are one complete export, in batches.
func (o *Ops) storeExport(ctx context.Context, in *Input, s *Sent) error {
	format := in.Format
	format.Export = cmp.Or(format.Export, NewExportID())
	s.export = format.Export
	if in.MaxChanged != "" {
		// It is read twice, and must be the same both times.
		release := in.hold()
		defer release()
		if err := o.checkChanged(ctx, *in); err != nil {
			return err
		}
	}
	e, err := o.newExport(format, &in.Completeness)
	if err != nil {
		return err
	}
	e.Transact = func(ctx context.Context, fn func(pgx.Tx) error) error { return pg.InTx(ctx, o.Pool, fn) }
	if s.Backfill {
		e.Store = backfill.StoreTx
	}
	readers, err := o.exportReaders(in, format)
	if err != nil {
		return err
	}
	if err := e.Begin(ctx); err != nil {
		return ops.Classify(err)
	}
	for i, file := range in.Files {
		records := s.Records
		e.Stored = func(receipts []intake.Receipt) { s.addAll(in, file.Name, receipts) }
		if err := o.storeFile(ctx, in, s, file, readers[i], e.Add); err != nil {
			return ops.Classify(err)
		}
		if s.Records == records {
			e.Summary.Problem = cmp.Or(e.Summary.Problem, file.Name+" is empty, or could not be read")
		}
	}
	s.Exported = &e.Summary
	return ops.Classify(e.Finish(ctx))
}

// exportReaders returns one for each file. Each numbers its rows from 1, so they need export ids of their own.
func (o *Ops) exportReaders(in *Input, format Format) (readers []intake.Reader, err error) {
	if err := in.checkExportID(); err != nil {
		return nil, err
	}
	for i := range in.Files {
		part := format
		if len(in.Files) > 1 {
			part.Export += "." + strconv.Itoa(i+1)
		}
		mapper, err := intake.NewMapper(o.Config, part)
		if err != nil {
			return nil, ops.Invalid(err)
		}
		readers = append(readers, mapper.ReadUnmapped)
	}
	return readers, nil
}

// ExportRequest is a complete export whose records have been read, under the format's export id.
type ExportRequest struct {
	Format Format
	Completeness
	Records []intake.Record
	// MaySendAs, if set, says as which sources the sender may delete.
	MaySendAs func(source string) bool
}

// StoreExport takes an export in one transaction. It returns a receipt for each record, and then for each delete.
func (o *Ops) StoreExport(ctx context.Context, req ExportRequest) (receipts []intake.Receipt, _ *Exported, _ error) {
	e, err := o.newExport(req.Format, &req.Completeness)
	if err != nil {
		return nil, nil, err
	}
	if req.MaxChanged != "" {
		looked, err := o.LookAt(ctx, req)
		if err == nil {
			err = looked.refusal()
		}
		if err != nil {
			return nil, nil, err
		}
	}
	e.MayDelete = req.MaySendAs
	e.Stored = func(more []intake.Receipt) { receipts = append(receipts, more...) }
	err = pg.InTx(ctx, o.Pool, func(tx pgx.Tx) error {
		receipts = nil
		e.Transact = func(_ context.Context, fn func(pgx.Tx) error) error { return fn(tx) }
		if err := e.Begin(ctx); err != nil {
			return err
		}
		if err := e.Add(ctx, slices.Clone(req.Records)); err != nil {
			return err
		}
		return e.Finish(ctx)
	})
	if err != nil {
		return nil, nil, ops.Classify(err)
	}
	return receipts, &e.Summary, nil
}
