package source

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/apply/backfill"
	"github.com/crosswalk/crosswalk/internal/caller"
	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/format"
	"github.com/crosswalk/crosswalk/internal/format/jq"
	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/intake/export"
	"github.com/crosswalk/crosswalk/internal/journal"
)

// backfillAbove is the number of messages beyond which a run's go in batches.
const backfillAbove = 1000

// open prepares for records under an export id. With resumable, what an earlier attempt has had counts.
func (r *run) open(ctx context.Context, id string, resumable bool) (err error) {
	s, cfg := r.source, r.by.Config
	if r.mapper, err = intake.NewMapper(cfg, intake.Format{Mapping: s.Mapping, Export: id}); err != nil {
		return err
	}
	c := cmp.Or(s.Complete, &config.Complete{})
	r.export = &export.Export{
		Config: cfg, Mapping: s.Mapping, ID: id, Store: r.storeTx, Stored: func([]intake.Receipt) {},
		Options: export.Options{Partial: !r.Complete, Resumable: resumable, Delete: c.Missing == config.DeleteMissing, Limit: limit(c)},
		Transact: func(ctx context.Context, fn func(pgx.Tx) error) error {
			if r.tx != nil {
				return fn(r.tx)
			}
			return r.commit(ctx, fn)
		},
	}
	return r.export.Begin(ctx)
}

func (r *run) storeTx(ctx context.Context, tx pgx.Tx, cfg *config.Config, records []intake.Record) ([]intake.Receipt, error) {
	for i := range records {
		for _, m := range records[i].Messages {
			m.Intent.Fetched = true
		}
	}
	if r.Backfill = r.Backfill || r.Messages+len(records) > backfillAbove; r.Backfill {
		return backfill.StoreTx(ctx, tx, cfg, records)
	}
	return intake.StoreTx(ctx, tx, cfg, records)
}

// take numbers records on from those before, and gives them their messages. The watermarks go to stamped.
// A complete run that is not the first maps only those that have changed.
func (r *run) take(ctx context.Context, records iter.Seq[format.Record], stamped func(watermark, error)) iter.Seq[intake.Record] {
	s, numbered, lazy := r.source, r.Numbered, r.Complete && r.position.Loaded
	mapping := s.config.Mappings[s.Mapping]
	notation := mapping.Notation()
	cut := func(yield func(format.Record) bool) {
		for in := range records {
			numbered++
			if in.Number = numbered; s.Watermark != nil && in.Err == nil {
				// A record that cannot be read is refused by its mapping.
				if v, err := jq.Decode(in.JSON, s.config.MaxDepth); err == nil {
					values, err := s.Watermark.Code.Run(ctx, jq.Input{Value: v, Bytes: len(in.JSON)})
					w, unfit := readWatermark(append(values, nil)[0], notation)
					stamped(w, cmp.Or(blamed(ctx, "watermark has failed", err), unfit))
				}
			}
			if !yield(in) {
				return
			}
		}
	}
	return func(yield func(intake.Record) bool) {
		for record := range r.mapper.Unmapped(ctx, cut) {
			if !lazy {
				record.Map(ctx)
			}
			if !yield(record) {
				return
			}
		}
	}
}

// gauge gathers watermarks, and the first fault among them.
type gauge struct {
	stamps
	began   time.Time
	records int
	found   bool
	err     error
}

func (r *run) gauge() *gauge {
	g := &gauge{stamps: r.Stamps, began: r.Began}
	g.Unit = cmp.Or(g.Unit, r.position.Watermark.unit(r.Began))
	return g
}

func (g *gauge) note(w watermark, err error) {
	g.records, g.found, g.err = g.records+1, g.found || !w.isZero(), cmp.Or(g.err, err)
	g.add(w, g.began)
}

// fault lets single records be without a watermark.
func (g *gauge) fault() error {
	if g.err == nil && g.records > 0 && !g.found {
		return caller.Failf("watermark yields null for every record; its field may have been renamed")
	}
	return g.err
}

// store adds a batch in the transaction of the position.
func (r *run) store(ctx context.Context, tx pgx.Tx, batch []intake.Record) error {
	var receipts []intake.Receipt
	var err error
	// A record that names itself may say the same twice, as two equal payments do.
	if mapping, mapped := r.source.config.Mappings[r.source.Mapping]; !mapped || mapping.MessageID != "" && !r.Complete {
		receipts, err = r.storeTx(ctx, tx, r.by.Config, batch)
	} else {
		r.export.Stored = func(more []intake.Receipt) { receipts = append(receipts, more...) }
		err = r.export.Add(ctx, batch)
	}
	if err != nil {
		return err
	}
	// A mapping that fits no record at all is mended, and the run goes on from here.
	const mostRefused = 20
	if len(receipts) >= mostRefused && !slices.ContainsFunc(receipts, func(r intake.Receipt) bool { return r.Err == nil || r.Erased() }) {
		return &caller.Failure{Cause: "the mapping refuses every record; a field may have been renamed", Detail: receipts[0].Err.Error()}
	}
	r.Numbered += len(receipts)
	r.count(receipts)
	return intake.KeepRefused(ctx, tx, r.by.Config, r.by.Way, receipts)
}

func (r *run) count(receipts []intake.Receipt) {
	for i := range receipts {
		r.stored.Count(&receipts[i])
		r.Records++
		switch receipt := &receipts[i]; {
		case receipt.Result == journal.Accepted:
			r.Messages += len(receipt.Messages)
		case receipt.Result == journal.Unchanged || receipt.Result == journal.Duplicate:
			r.Unchanged++
		case receipt.Err != nil && !receipt.Erased():
			r.Refused++
		}
	}
}

// storeAll stores records in batches. If that fails, the run is as it was after the last one.
func (r *run) storeAll(ctx context.Context, records iter.Seq[intake.Record]) error {
	for batch := range intake.Batches(ctx, records) {
		if err := r.commitOrUndo(ctx, func(tx pgx.Tx) error { return r.store(ctx, tx, batch) }); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (r *run) commitOrUndo(ctx context.Context, fn func(pgx.Tx) error) error {
	before := *r.progress
	err := r.commit(ctx, fn)
	if err != nil {
		*r.progress = before
	}
	return err
}

// finishExport deals with the records that a complete run lacks.
func (r *run) finishExport(ctx context.Context) error {
	e := r.export
	if r.export = nil; !r.Complete {
		return nil
	}
	e.Twice = r.source.HTTP != nil && (r.source.HTTP.Next != nil || r.Pages > 1)
	e.Thrice = r.Shifted
	if e.Resumable {
		// The attempts before this one count too.
		if e.Summary.Unchanged += r.Records; r.Refused > 0 {
			e.Summary.Problem = "the run has a refused record"
		}
	}
	e.Stored = func(receipts []intake.Receipt) {
		r.Messages += len(receipts)
		r.by.Stored(r.by.Way, intake.Counts{Accepted: len(receipts)})
	}
	err := e.Finish(ctx)
	r.Lacking, r.Missing, r.Deleted = r.Lacking+e.Summary.Lacking, r.Missing+e.Summary.Missing, r.Deleted+e.Summary.Deleted
	if e.Summary.Problem != "" {
		r.Unsound = "nothing is taken for missing, since " + e.Summary.Problem
	}
	return err
}
