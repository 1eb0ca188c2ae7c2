package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/loop"
	"github.com/crosswalk/crosswalk/internal/pg"
)

const batchBytes = 4 << 20

// batch is what one transaction stores.
type batch struct {
	received []*intake.Received
	size     int
	// skipped counts the tombstones that are passed over.
	skipped int
	// through has the records whose offsets may be committed afterwards.
	through []*kgo.Record
}

func (b *batch) add(r *intake.Received) { b.received, b.size = append(b.received, r), b.size+r.Size() }

// store waits out an outage of the database, and returns an error only if ctx ends first.
func (in *Intake) store(ctx context.Context, client *kgo.Client, o *offsets, fetches kgo.Fetches) error {
	b := &batch{}
	for _, fetch := range fetches {
		for _, t := range fetch.Topics {
			for _, p := range t.Partitions {
				if err := in.addPartition(ctx, client, o, b, t.Topic, p); err != nil {
					return err
				}
			}
		}
	}
	return in.flush(ctx, client, o, b)
}

func (in *Intake) addPartition(
	ctx context.Context, client *kgo.Client, o *offsets, b *batch, topic string, p kgo.FetchPartition,
) error {
	id := o.ids[topic]
	position, back := o.wentBack(topic, p)
	if lost := o.advance(topic, p); lost != nil {
		b.add(intake.Lost(in.way(), fmt.Sprintf("%x", id), lost))
	}
	for _, r := range p.Records {
		b.through = append(b.through, r)
		switch {
		case r.Attrs.IsControl():
		case r.Value == nil && in.kafka.SkipTombstones:
			b.skipped++
		default:
			b.add(intake.Receive(ctx, in.config, in.delivery(id, r)))
		}
		if b.size < batchBytes {
			continue
		}
		if err := in.flush(ctx, client, o, b); err != nil {
			return err
		}
	}
	if back {
		return in.moveBack(ctx, client, o, b, map[string]map[int32]kgo.EpochOffset{topic: {p.Partition: position}})
	}
	large, ok := errors.AsType[*kgo.ErrDecompressTooLarge](p.Err)
	if !ok {
		return nil
	}
	b.add(intake.Lost(in.way(), fmt.Sprintf("%x", id), fmt.Errorf(
		"the offsets %d to %d in partition %d of the topic %s unpack to more than the limit of %d bytes "+
			"(CROSSWALK_MAX_REQUEST_BYTES); have them sent again in smaller batches",
		large.Offset, large.NextOffset-1, p.Partition, topic, in.mostUnpacked())))
	if err := in.flush(ctx, client, o, b); err != nil {
		return err
	}
	past := map[string]map[int32]kgo.EpochOffset{topic: {p.Partition: {Epoch: large.Epoch, Offset: large.NextOffset}}}
	client.SetOffsets(past)
	client.MarkCommitOffsets(past)
	return nil
}

// moveBack commits an earlier offset. Marks only move forward, so the group's offset would stay ahead of the log, and
// the next worker would skip what has been written up to there.
func (in *Intake) moveBack(ctx context.Context, client *kgo.Client, o *offsets, b *batch, to map[string]map[int32]kgo.EpochOffset) error {
	if err := in.flush(ctx, client, o, b); err != nil {
		return err
	}
	client.SetOffsets(to)
	client.CommitOffsetsSync(kgo.PreCommitFnContext(ctx, o.labelCommit), to, in.reportCommit(ctx))
	return nil
}

// flush stores and empties a batch, and only then lets its offsets be committed.
func (in *Intake) flush(ctx context.Context, client *kgo.Client, o *offsets, b *batch) error {
	var outcomes []intake.Outcome
	if len(b.received) > 0 {
		err := loop.Until(ctx, in.Log, "store the records of kafka."+in.name, func(ctx context.Context) (err error) {
			outcomes, err = in.storeOnce(ctx, b.received)
			return err
		})
		if err != nil {
			return err
		}
	}
	o.stored(b.through)
	client.MarkCommitRecords(b.through...)
	counts := intake.Account(ctx, in.Log, outcomes)
	counts.Empty += b.skipped
	in.Stored(in.way(), counts)
	*b = batch{}
	return nil
}

func (in *Intake) storeOnce(ctx context.Context, received []*intake.Received) ([]intake.Outcome, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	return pg.FromTx(ctx, in.Pool, func(tx pgx.Tx) ([]intake.Outcome, error) {
		// A worker that the group has given up on may still be storing. Side by side with its successor, it could
		// give records higher numbers than those that follow them.
		if err := pg.Lock(ctx, tx, "kafka", in.name); err != nil {
			return nil, err
		}
		return intake.StoreReceived(ctx, tx, in.config, received)
	})
}
