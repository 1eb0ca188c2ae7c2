package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"
)

// store waits out an outage of the database, and returns an error only if ctx ends first.
func (in *reader) store(ctx context.Context, client *kgo.Client, o *offsets, fetches kgo.Fetches) error {
	for _, fetch := range fetches {
		for _, t := range fetch.Topics {
			for _, p := range t.Partitions {
				if err := in.addPartition(ctx, client, o, t.Topic, p); err != nil {
					return err
				}
			}
		}
	}
	return in.flush(ctx, client, o)
}

func (in *reader) addPartition(
	ctx context.Context, client *kgo.Client, o *offsets, topic string, p kgo.FetchPartition,
) error {
	id, part := o.ids[topic], o.part(partition{topic, p.Partition})
	position, back := o.wentBack(topic, p)
	if lost := o.advance(topic, p); lost != nil {
		in.Lost(fmt.Sprintf("%x", id), lost)
	}
	for _, r := range p.Records {
		in.through = append(in.through, r)
		in.Reach(part, r.Offset+1)
		switch {
		case r.Attrs.IsControl():
		case r.Value == nil && in.kafka.SkipTombstones:
			in.Skip()
		default:
			in.Add(ctx, in.delivery(id, r))
		}
		if !in.Full() {
			continue
		}
		if err := in.flush(ctx, client, o); err != nil {
			return err
		}
	}
	if back {
		return in.moveBack(ctx, client, o, map[string]map[int32]kgo.EpochOffset{topic: {p.Partition: position}})
	}
	large, ok := errors.AsType[*kgo.ErrDecompressTooLarge](p.Err)
	if !ok {
		return nil
	}
	in.Lost(fmt.Sprintf("%x", id), fmt.Errorf(
		"the offsets %d to %d in partition %d of the topic %s unpack to more than the limit of %d bytes "+
			"(CROSSWALK_MAX_REQUEST_BYTES); have them sent again in smaller batches",
		large.Offset, large.NextOffset-1, p.Partition, topic, in.mostUnpacked()))
	in.Reach(part, large.NextOffset)
	if err := in.flush(ctx, client, o); err != nil {
		return err
	}
	past := map[string]map[int32]kgo.EpochOffset{topic: {p.Partition: {Epoch: large.Epoch, Offset: large.NextOffset}}}
	client.SetOffsets(past)
	client.MarkCommitOffsets(past)
	return nil
}

// moveBack commits an earlier offset. Marks only move forward, so the group's offset would stay ahead of the log, and
// the next worker would skip what has been written up to there.
func (in *reader) moveBack(ctx context.Context, client *kgo.Client, o *offsets, to map[string]map[int32]kgo.EpochOffset) error {
	if err := in.flush(ctx, client, o); err != nil {
		return err
	}
	client.SetOffsets(to)
	client.CommitOffsetsSync(kgo.PreCommitFnContext(ctx, o.labelCommit), to, in.reportCommit(ctx))
	return nil
}

// flush stores and empties a batch, and only then lets its offsets be committed.
func (in *reader) flush(ctx context.Context, client *kgo.Client, o *offsets) error {
	if err := in.Commit(ctx, nil); err != nil {
		return err
	}
	o.stored(in.through)
	client.MarkCommitRecords(in.through...)
	in.through = nil
	return nil
}
