package replay

import (
	"cmp"
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/apply/lifecycle"
	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/queue"
)

// delivery reads a failed delivery again from its bytes, since the mistake may have been in how it was cut into records.
func (r *Replay) delivery(ctx context.Context, k journal.Kept) error {
	entries, err := journal.ByNumber(ctx, r.Engine.Pool, k.Failure)
	if err != nil || len(entries) == 0 {
		return err
	}
	if s := entries[0].Status; s == status.Discarded || s == status.Suspended {
		return r.transact(ctx, func(pgx.Tx) ([]*task, error) {
			return []*task{{result: Result{ID: k.ID, Record: entries[0].Name, Mapping: k.Mapping, Left: []string{entries[0].Name}}}}, nil
		})
	}
	records, err := r.reread(ctx, &k)
	if err != nil {
		return err
	}
	return r.transact(ctx, func(tx pgx.Tx) ([]*task, error) {
		locked, err := journal.LockRecords(ctx, tx, []int64{k.ID})
		if err != nil || len(locked) == 0 {
			return nil, err
		}
		locked[0].Mapping = k.Mapping
		return r.storeRefused(ctx, tx, &locked[0], entries[0].Name, records)
	})
}

func (r *Replay) reread(ctx context.Context, k *journal.Kept) ([]intake.Record, error) {
	if k.JSON != nil {
		k.Number = max(k.Number, 1)
		t := r.remap(ctx, *k)
		k.Mapping = t.Mapping
		return []intake.Record{t.today}, nil
	}
	raw, err := journal.Raw(ctx, r.Engine.Pool, k.Failure)
	if err != nil {
		return nil, err
	}
	return r.read(ctx, k, raw), nil
}

// read returns a fault of the whole as one record.
func (r *Replay) read(ctx context.Context, k *journal.Kept, raw []byte) []intake.Record {
	mapper, err := r.mapper(k)
	if err != nil {
		return []intake.Record{{Err: err}}
	}
	records, err := mapper.ReadDelivery(ctx, raw)
	if err != nil {
		return []intake.Record{{Err: err}}
	}
	return records
}

// storeRefused stores the records of a delivery that were refused. Once none is left, its failed message ends.
func (r *Replay) storeRefused(
	ctx context.Context, tx pgx.Tx, delivery *journal.Kept, name string, records []intake.Record,
) (done []*task, err error) {
	cause, redacted := "", false
	for _, record := range records {
		t := &task{Kept: journal.Kept{Place: delivery.ID, Original: delivery.Original, Name: record.Name}, today: record}
		if record.Original != nil {
			place, known := delivery.Places[record.Original.Number]
			if known && place == 0 {
				continue
			}
			t.Original, t.Place = *record.Original, cmp.Or(place, delivery.ID)
		}
		if err := r.storeNew(ctx, tx, t); err != nil {
			return nil, err
		}
		t.result.ID = delivery.ID
		done, redacted = append(done, t), redacted || t.today.Redacted
		if t.result.Error != "" && !t.today.Erased() {
			cause = cmp.Or(cause, fmt.Sprintf("line %d: %s", max(record.Line, 1), t.result.Error))
			t.result.Record = fmt.Sprintf("%s:%d", name, max(record.Line, 1))
			continue
		}
		delivery.Places[t.Number] = 0
	}
	if cause == "" {
		return done, endFailure(ctx, tx, delivery, redacted)
	}
	var b pgx.Batch
	journal.UpdateRecord(&b, delivery)
	return done, cmp.Or(pg.Send(ctx, tx, &b), journal.Refault(ctx, tx, delivery.Failure, cause))
}

// storeNew mends a record that is not yet kept by itself, and keeps it unless it is a repeat.
func (r *Replay) storeNew(ctx context.Context, tx pgx.Tx, t *task) error {
	ids, err := journal.Draw(ctx, tx, 1)
	if err != nil {
		return err
	}
	t.ID = ids[0]
	if err := r.mend(ctx, tx, t, nil); err != nil {
		return err
	}
	if t.result.Error != "" || t.today.Redacted || len(t.Messages) == 0 && len(t.today.Messages) > 0 {
		return nil
	}
	return journal.Keep(ctx, tx, []journal.Kept{t.Kept})
}

func endFailure(ctx context.Context, tx pgx.Tx, delivery *journal.Kept, redacted bool) error {
	last, err := journal.ForgetDelivery(ctx, tx, delivery)
	if err != nil || !last {
		return err
	}
	items, err := queue.Lock(ctx, tx, delivery.Failure)
	if err != nil || len(items) == 0 {
		return err
	}
	var b pgx.Batch
	if redacted {
		journal.DropRaw(&b, delivery.Failure)
	}
	lifecycle.End(&b, journal.Ending{Item: &items[0], Status: status.Superseded, Note: "a replay has read its records"})
	return pg.Send(ctx, tx, &b)
}
