// Package export takes a complete export: it stores the records that are news, and finds those that are missing.
// docs/connect/exports.md has the rules.
//
// What a source last said is read from the journal and the queue, so no other way in has anything to keep up to date.
// A record that is no news costs no write.
package export

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// The errors of an export that may not go on.
var (
	ErrOvertaken = errors.New("another complete export of the mapping has begun, so this one has stopped")
	ErrOutdated  = errors.New("has been followed by another complete export, and is not taken again")
)

// Export is one attempt at a complete export. Call Begin, Add for each batch, and Finish.
type Export struct {
	Config      *config.Config
	Mapping, ID string
	Options
	// Transact runs a part of the work in a transaction.
	Transact func(context.Context, func(pgx.Tx) error) error
	// Store is intake.StoreTx, or the same for a backfill.
	Store func(context.Context, pgx.Tx, *config.Config, []intake.Record) ([]intake.Receipt, error)
	// Stored is given the receipts of each transaction: those of the records in their order, and then of the deletes.
	Stored func([]intake.Receipt)

	Summary Summary

	began, run  int64
	fingerprint []byte
	// seen has a bit for the id of each member that it has had.
	seen bits
	// unkept has those of them that a resumable export has yet to store.
	unkept []int64
	// confirms means that an earlier export has left a lack to be confirmed.
	confirms bool
	// looked has, in a dry run, a hash of each record that it has had.
	looked map[int64]bool
}

// Summary is the result of an export.
type Summary struct {
	Export string `json:"export"`
	// These count the records that yield a message. A new one is about objects that its source has not spoken of,
	// or has deleted.
	New       int `json:"new"`
	Changed   int `json:"changed"`
	Unchanged int `json:"unchanged"`
	Missing   int `json:"missing"`
	// Lacking counts the records that a later export has yet to confirm as missing.
	Lacking int `json:"lacking,omitempty"`
	// Deleted counts the deletes that were sent for missing records.
	Deleted int `json:"deleted"`
	// MissingRecords lists the first of them.
	MissingRecords []Missing `json:"missing_records,omitempty"`
	// Problem says why nothing was done about missing records, if it was not.
	Problem string `json:"problem,omitempty"`
}

// Begin stops any other attempt at an export of the mapping.
func (e *Export) Begin(ctx context.Context) (err error) {
	if e.fingerprint, err = e.Config.Fingerprint(e.Mapping); err != nil {
		return err
	}
	if e.Summary, e.seen = (Summary{Export: e.ID}), (bits{}); e.Partial {
		return nil
	}
	return e.Transact(ctx, func(tx pgx.Tx) error {
		if err := pg.Lock(ctx, tx, "export", e.Mapping); err != nil {
			return err
		}
		err := tx.QueryRow(ctx, `
			insert into crosswalk.exports as e (mapping, export, began, run)
			select $1, $2, n, n from nextval('crosswalk.numbers') n
			on conflict (mapping, export) do update set run = excluded.run
			where not exists (select from crosswalk.exports where mapping = $1 and run > e.run and last_member is not null)
			returning began, run`, e.Mapping, e.ID).Scan(&e.began, &e.run)
		if errors.Is(err, pgx.ErrNoRows) {
			return fmt.Errorf("the export %s %w", e.ID, ErrOutdated)
		}
		if err != nil {
			return err
		}
		return cmp.Or(e.recall(ctx, tx), e.findLacks(ctx, tx))
	})
}

// transact runs fn unless another attempt has begun, and keeps one from beginning meanwhile.
func (e *Export) transact(ctx context.Context, fn func(pgx.Tx) error) error {
	return e.Transact(ctx, func(tx pgx.Tx) error {
		if e.run == looking || e.Partial {
			return fn(tx)
		}
		if err := pg.Lock(ctx, tx, "export", e.Mapping); err != nil {
			return err
		}
		var latest int64
		if err := tx.QueryRow(ctx, `select max(run) from crosswalk.exports where mapping = $1`, e.Mapping).Scan(&latest); err != nil {
			return err
		}
		if latest != e.run {
			return ErrOvertaken
		}
		if err := identity.CheckForms(ctx, tx, e.Config.Forms()); err != nil {
			return err
		}
		return fn(tx)
	})
}

// Add stores those of the records that are news, and gives Stored a receipt for each record. It maps those that are
// unmapped if it must, and clears each record once it is done with it.
func (e *Export) Add(ctx context.Context, records []intake.Record) error {
	var found []known
	err := e.transact(ctx, func(tx pgx.Tx) (err error) {
		found, err = e.findKnown(ctx, tx, records)
		return err
	})
	for err == nil && len(records) > 0 {
		var taken int
		taken, err = e.addSome(ctx, records, found)
		clear(records[:taken])
		records, found = records[taken:], found[taken:]
	}
	return err
}

// addSome takes as many of the records as fit one transaction. It takes none if it has found that more must be mapped.
func (e *Export) addSome(ctx context.Context, records []intake.Record, found []known) (taken int, err error) {
	for load := (intake.Load{}); taken < len(records) && !load.Full(); taken++ {
		if found[taken].Member == 0 {
			records[taken].Map(ctx)
			load.Add(&records[taken])
		}
	}
	records = records[:taken]
	var verdicts []verdict
	var receipts []intake.Receipt
	again := false
	err = e.transact(ctx, func(tx pgx.Tx) error {
		checked, err := intake.Screen(ctx, tx, e.Config, records)
		if err != nil {
			return err
		}
		if verdicts, err = e.judge(ctx, tx, checked); err != nil {
			return err
		}
		again = forgetTouched(found, verdicts) || again
		if again {
			return nil
		}
		if receipts, err = e.storeNews(ctx, tx, checked, verdicts); err != nil {
			return err
		}
		if e.Partial {
			return nil
		}
		for _, k := range found[:taken] {
			e.see(k.Member)
		}
		return cmp.Or(e.enrol(ctx, tx, receipts, verdicts), e.keepSeen(ctx, tx))
	})
	if err != nil || again {
		return 0, err
	}
	e.count(receipts, verdicts)
	e.Stored(receipts)
	return taken, nil
}

func (e *Export) count(receipts []intake.Receipt, verdicts []verdict) {
	for i := range receipts {
		switch result := receipts[i].Result; {
		case receipts[i].Erased():
		case result == journal.Refused:
			e.Summary.Problem = "the export has a refused record, or could not be read to its end"
		case result == journal.Unchanged || result == journal.Duplicate:
			e.Summary.Unchanged++
		case result == journal.Accepted && verdicts[i].known:
			e.Summary.Changed++
		case result == journal.Accepted:
			e.Summary.New++
		}
	}
}

func (e *Export) storeNews(ctx context.Context, tx pgx.Tx, records []intake.Record, verdicts []verdict) ([]intake.Receipt, error) {
	var news []intake.Record
	for i, r := range records {
		if verdicts[i].unchanged {
			continue
		}
		// An earlier attempt may have stored it. As a duplicate it would leave the last word to a row before it.
		if e.run != e.began && !r.Redacted {
			follows, err := e.followsRow(ctx, tx, &r, &verdicts[i])
			if err != nil {
				return nil, err
			}
			if follows {
				r = r.InExport(ctx, e.Config, fmt.Sprint(r.Original.Export, "~", e.run))
			}
		}
		news = append(news, restating(r))
	}
	var stored []intake.Receipt
	if len(news) > 0 {
		var err error
		if stored, err = e.Store(ctx, tx, e.Config, news); err != nil {
			return nil, err
		}
	}
	receipts := make([]intake.Receipt, len(records))
	for i, r := range records {
		if verdicts[i].unchanged {
			receipts[i] = intake.Receipt{Record: r, Result: journal.Unchanged, Numbers: verdicts[i].queued}
		} else {
			receipts[i], stored = stored[0], stored[1:]
		}
	}
	return receipts, nil
}

// bits is a set of ids that lie close together.
type bits map[int64]uint64

func (b bits) add(id int64)      { b[id/64] |= 1 << (id % 64) }
func (b bits) has(id int64) bool { return b[id/64]&(1<<(id%64)) != 0 }

// restating returns a record whose word stands also at a Version that has been seen, so that it mends what a cut file did.
func restating(r intake.Record) intake.Record {
	for _, m := range r.Messages {
		m.Intent.Restates = true
	}
	return r
}
