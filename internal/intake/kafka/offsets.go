package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/crosswalk/crosswalk/internal/loop"
)

type partition struct {
	topic  string
	number int32
}

// fromStart stands for the offset of a partition that is read from its start.
const fromStart = -1

// offsets guards the group's offsets against another topic of the same name, and against a log or a database that has
// lost records.
type offsets struct {
	topics
	in *reader

	mu sync.Mutex
	// next has the offset that each partition should go on with. It lacks those that are read from their start.
	next map[partition]int64
	// labels has those of the offsets that adjust has yet to look into.
	labels map[partition]label
	// read has the last record of each fetch that has not been committed yet, and of the last that has.
	read map[partition][]mark
}

type mark struct {
	offset      int64
	fingerprint string
}

func (in *reader) newOffsets(found topics) *offsets {
	return &offsets{
		topics: found, in: in, next: map[partition]int64{}, labels: map[partition]label{}, read: map[partition][]mark{},
	}
}

func (o *offsets) id(topic string) string { return fmt.Sprintf("%x", o.ids[topic]) }

// part names a partition in the database.
func (o *offsets) part(at partition) string {
	return fmt.Sprintf("%s %s %s %d", o.in.kafka.Group, at.topic, o.id(at.topic), at.number)
}

// stored notes the last record of each partition among those that may now be committed.
func (o *offsets) stored(records []*kgo.Record) {
	last := map[partition]*kgo.Record{}
	for _, r := range records {
		if !r.Attrs.IsControl() {
			last[partition{r.Topic, r.Partition}] = r
		}
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	for at, r := range last {
		earlier := slices.DeleteFunc(o.read[at], func(m mark) bool { return m.offset >= r.Offset })
		o.read[at] = append(earlier, mark{r.Offset, fingerprint(r)})
	}
}

func (o *offsets) labelCommit(request *kmsg.OffsetCommitRequest) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, t := range request.Topics {
		if o.ids[t.Topic] == (topicID{}) {
			continue
		}
		for i, p := range t.Partitions {
			at, l := partition{t.Topic, p.Partition}, label{topicID: o.id(t.Topic), cluster: o.cluster}
			for j, m := range slices.Backward(o.read[at]) {
				if m.offset < p.Offset {
					l.last, o.read[at] = m.fingerprint, o.read[at][j:]
					break
				}
			}
			t.Partitions[i].Metadata = new(l.String())
		}
	}
	return nil
}

// fetched notes the group's offsets for partitions that have been assigned.
func (o *offsets) fetched(_ context.Context, _ *kgo.Client, response *kmsg.OffsetFetchResponse) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, group := range response.Groups {
		for _, t := range group.Topics {
			topic := o.name(t)
			for _, p := range t.Partitions {
				at := partition{topic, p.Partition}
				o.next[at] = p.Offset
				delete(o.read, at)
				delete(o.labels, at)
				if l, ours := parseLabel(p.Metadata); p.Offset < 0 {
					delete(o.next, at)
				} else if ours {
					o.labels[at] = l
				}
			}
		}
	}
	return nil
}

// name finds a topic's name, which newer brokers leave out.
func (o *offsets) name(t kmsg.OffsetFetchResponseGroupTopic) string {
	for name, id := range o.ids {
		if t.Topic == "" && id == t.TopicID {
			return name
		}
	}
	return t.Topic
}

// adjust says where each partition is read from, if that is not the group's offset.
func (o *offsets) adjust(
	ctx context.Context, assigned map[string]map[int32]kgo.Offset,
) (map[string]map[int32]kgo.Offset, error) {
	for topic, partitions := range assigned {
		for number := range partitions {
			at := partition{topic, number}
			o.mu.Lock()
			offset, known := o.next[at]
			l, ours := o.labels[at]
			o.mu.Unlock()
			if !known {
				offset = fromStart
			}
			from, err := o.begin(ctx, at, offset, l, ours)
			if err != nil {
				return nil, err
			}
			o.goOn(at, from)
			if from == fromStart {
				partitions[number] = kgo.NewOffset().AtStart()
			} else if from != offset || ours && l.topicID != o.id(topic) {
				partitions[number] = kgo.NewOffset().At(from)
			}
		}
	}
	return assigned, nil
}

// begin returns where to go on from the group's offset, and notes that in the database. An offset that a worker has
// committed is ahead of the database only if that has been restored since. One that an operator has set stands.
func (o *offsets) begin(ctx context.Context, at partition, offset int64, l label, ours bool) (from int64, err error) {
	if ours && l.topicID != o.id(at.topic) {
		if offset, err = o.in.resume(ctx, o, at, offset, l); err != nil {
			return 0, err
		}
		ours = false
	}
	err = loop.Until(ctx, o.in.Log, "look up how far "+o.in.Way+" has read", func(ctx context.Context) error {
		from = offset
		stored, err := o.in.Place(ctx, o.part(at))
		switch {
		case err != nil:
			return err
		case !ours || stored == nil:
			return o.in.SetPlace(ctx, o.part(at), offset)
		case *stored < offset:
			from = *stored
			o.in.Log.WarnContext(ctx, "the database is behind the group's offset, as after a restore; what it lacks is read again",
				"entry", o.in.Way, "topic", at.topic, "partition", at.number, "offset", max(from, 0))
		}
		return nil
	})
	return from, err
}

func (o *offsets) goOn(at partition, offset int64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.labels, at)
	if o.next[at] = offset; offset == fromStart {
		delete(o.next, at)
	}
}

// wentBack returns where the client stands after a fetch, if it has gone back because the log has lost its end.
func (o *offsets) wentBack(topic string, p kgo.FetchPartition) (_ kgo.EpochOffset, back bool) {
	at := partition{topic, p.Partition}
	if loss, ok := errors.AsType[*kgo.ErrDataLoss](p.Err); ok {
		o.goOn(at, loss.ResetTo)
		return kgo.EpochOffset{Epoch: loss.ResetToEpoch, Offset: loss.ResetTo}, true
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(p.Records) == 0 || p.Records[0].Offset >= o.next[at] {
		return kgo.EpochOffset{}, false
	}
	last := p.Records[len(p.Records)-1]
	return kgo.EpochOffset{Epoch: last.LeaderEpoch, Offset: last.Offset + 1}, true
}

// advance moves past the records of a fetch. It returns an error if the log had lost others before them.
// Offsets are also skipped by compaction and by aborted transactions, but those leave the log's start where it is.
func (o *offsets) advance(topic string, p kgo.FetchPartition) error {
	if len(p.Records) == 0 {
		return nil
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	at := partition{topic, p.Partition}
	expected, known := o.next[at]
	o.next[at] = p.Records[len(p.Records)-1].Offset + 1
	if resumed := min(p.LogStartOffset, p.Records[0].Offset); known && resumed > expected {
		return fmt.Errorf("partition %d of the topic %s removed the offsets %d to %d before they were read; "+
			"have them sent again", p.Partition, topic, expected, resumed-1)
	}
	return nil
}
