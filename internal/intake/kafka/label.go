package kafka

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
)

const labelPrefix = "crosswalk:"

// label is stored with an offset, and says where that is from. An offset may come to stand on another topic in two ways.
// Before Kafka 4.2, a late commit for a deleted topic lands on its successor, and then means nothing. And MirrorMaker
// translates offsets for a copy of the topic, which goes on from there.
type label struct {
	topicID string
	// last is the fingerprint of the last record before the offset, if that is known.
	last, cluster string
}

func (l label) String() string { return labelPrefix + l.topicID + ":" + l.last + ":" + l.cluster }

// parseLabel returns false for an offset that an operator has set.
func parseLabel(metadata *string) (l label, ours bool) {
	if metadata == nil {
		return l, false
	}
	rest, ours := strings.CutPrefix(*metadata, labelPrefix)
	l.topicID, rest, _ = strings.Cut(rest, ":")
	l.last, l.cluster, _ = strings.Cut(rest, ":")
	return l, ours
}

// fingerprint is the same for a record and its copy on another cluster.
func fingerprint(r *kgo.Record) string {
	h := sha256.New()
	_, _ = fmt.Fprintf(h, "%d %x ", r.Timestamp.UnixMilli(), r.Key) // A hash cannot fail.
	h.Write(r.Value)
	return hex.EncodeToString(h.Sum(nil)[:8])
}

// mostSearched bounds the search for a record. MirrorMaker's translation falls short by far fewer.
const mostSearched = 100_000

// resume returns where to go on from an offset with another topic's label, or fromStart.
func (in *reader) resume(ctx context.Context, o *offsets, at partition, offset int64, l label) (int64, error) {
	found, within, err := in.search(ctx, at, offset-1, l.last)
	if err != nil {
		return 0, fmt.Errorf("look into partition %d of the topic %s: %w", at.number, at.topic, err)
	}
	say := func(what string, from int64) (int64, error) {
		in.Log.WarnContext(ctx, "the group's offset is from another topic of this name, "+what,
			"entry", in.Way, "topic", at.topic, "partition", at.number, "offset", max(from, 0))
		return from, nil
	}
	switch {
	case found >= 0:
		return say("of which this is a copy; reading goes on after the last record that was read there", found+1)
	case within && l.cluster != o.cluster:
		return say("on another cluster; it is taken as translated, and reading goes on there", offset)
	}
	return say("which has been deleted; the new one is read from its start", fromStart)
}

// search returns the first offset since from whose record has the fingerprint, or -1. within says that the log reaches from.
func (in *reader) search(ctx context.Context, at partition, from int64, wanted string) (found int64, within bool, _ error) {
	from = max(from, 0)
	client, err := kgo.NewClient(slices.Concat(in.connection, []kgo.Opt{
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{at.topic: {at.number: kgo.NewOffset().At(from)}}),
		kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()), kgo.KeepControlRecords(),
		kgo.FetchMaxBytes(fetchBytes), kgo.MaxDecompressBatchBytes(in.mostUnpacked()),
	})...)
	if err != nil {
		return -1, false, err
	}
	defer client.Close()
	end, err := logEnd(ctx, client, at)
	if err != nil || from >= end || wanted == "" {
		return -1, from < end, err
	}
	for next := from; next < min(end, from+mostSearched); {
		// Retention or compaction may have left nothing to fetch.
		poll, cancel := context.WithTimeout(ctx, 2*brokerTimeout)
		records := client.PollFetches(poll).Records()
		cancel()
		if len(records) == 0 {
			break
		}
		if i := slices.IndexFunc(records, func(r *kgo.Record) bool { return fingerprint(r) == wanted }); i >= 0 {
			return records[i].Offset, true, nil
		}
		next = records[len(records)-1].Offset + 1
	}
	return -1, true, ctx.Err()
}
