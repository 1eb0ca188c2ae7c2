// Package kafka takes records from Kafka's topics, as a consumer group.
package kafka

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/intake/runner"
	"github.com/crosswalk/crosswalk/internal/loop"
)

const (
	// mostPolled bounds the records that a rebalance has to wait for.
	mostPolled = 200
	fetchBytes = 4 << 20
	// leastUnpacked is what a producer's batch may unpack to, unless a request may be larger.
	leastUnpacked = 64 << 20
	watchEvery    = 2 * time.Second
)

// Kind is the entries under kafka.
var Kind = runner.Kind{
	Key: "kafka", Title: "Kafka", New: open,
	Entries: func(c *config.Config) iter.Seq[string] { return maps.Keys(c.Kafka) },
}

// entry is one of them.
type entry struct {
	name       string
	kafka      config.Kafka
	connection []kgo.Opt
}

// reader is an entry while it is read. Kafka's group takes the place of a lease.
type reader struct {
	*entry
	*runner.Run
	// through has the records whose offsets may be committed after the run's batch.
	through []*kgo.Record
}

func open(cfg *config.Config, name string) (runner.Backend, error) {
	connection, err := connectionOptions(cfg.Kafka[name])
	return &entry{name: name, kafka: cfg.Kafka[name], connection: connection}, err
}

// newProbe returns a client that only asks. It gives up soon enough to say why.
func (in *reader) newProbe() (*kgo.Client, error) {
	return kgo.NewClient(slices.Concat(in.connection, []kgo.Opt{
		kgo.DialTimeout(brokerTimeout), kgo.RetryTimeout(brokerTimeout), kgo.RequestRetries(3),
	})...)
}

var errTopicsChanged = errors.New("a topic was created or deleted")

// Read works until ctx ends, the cluster fails, or a topic comes or goes. The client never follows a topic that
// is made again, so each call has a new one.
func (e *entry) Read(ctx context.Context, run *runner.Run) (more bool, err error) {
	in := &reader{entry: e, Run: run}
	probe, err := in.newProbe()
	if err != nil {
		return false, err
	}
	defer probe.Close()
	found, err := in.findTopics(ctx, probe)
	if err != nil {
		return false, err
	}
	if len(found.ids) == 0 {
		return false, found.problem
	}
	if err := errors.Join(found.problem, in.checkGroup(ctx, probe)); err != nil {
		in.Log.WarnContext(ctx, "kafka."+in.name+" is read only in part", "error", err)
	}

	ctx, stop := context.WithCancelCause(ctx)
	var tasks sync.WaitGroup
	defer tasks.Wait()
	defer stop(nil)
	tasks.Go(func() { stop(in.watch(ctx, probe, found)) })
	err = in.consume(ctx, in.newOffsets(found))
	if errors.Is(err, errTopicsChanged) {
		return true, nil
	}
	return false, err
}

// watch returns when the topics change or the cluster is out of reach. A consumer would wait for either in silence.
func (in *reader) watch(ctx context.Context, probe *kgo.Client, known topics) error {
	return loop.Poll(ctx, watchEvery, func() (bool, error) {
		found, err := in.findTopics(ctx, probe)
		if err != nil {
			return false, err
		}
		if !maps.Equal(found.ids, known.ids) {
			return false, errTopicsChanged
		}
		return false, nil
	})
}

// consume is one membership of the group.
func (in *reader) consume(ctx context.Context, o *offsets) error {
	client, leave, err := in.join(ctx, o)
	if err != nil {
		return err
	}
	defer leave()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var giveUp sync.Once
	for {
		fetches := client.PollRecords(ctx, mostPolled)
		if ctx.Err() != nil || in.store(ctx, client, o, fetches) != nil {
			return context.Cause(ctx)
		}
		client.AllowRebalance()
		if err := in.fetchProblem(ctx, fetches); err != nil {
			// The client may have dropped a partition for good. The others go on for a while before it is replaced.
			giveUp.Do(func() { time.AfterFunc(brokerTimeout, func() { stop(err) }) })
		}
	}
}

// join returns a client that commits only what has been marked: each second, and before it gives a partition up.
func (in *reader) join(ctx context.Context, o *offsets) (client *kgo.Client, leave func(), err error) {
	// The client outlives ctx, to make its last commit.
	own, abandon := context.WithCancel(context.WithoutCancel(ctx))
	client, err = kgo.NewClient(slices.Concat(in.connection, []kgo.Opt{
		kgo.WithContext(kgo.PreCommitFnContext(own, o.labelCommit)),
		kgo.ConsumerGroup(in.kafka.Group), kgo.ConsumeTopics(slices.Collect(maps.Keys(o.ids))...),
		kgo.OnOffsetsFetched(o.fetched), kgo.AdjustFetchOffsetsFn(o.adjust),
		kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()), kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		// The markers of transactions have offsets too. Left uncommitted, they would look like records that were lost.
		kgo.KeepControlRecords(),
		kgo.BlockRebalanceOnPoll(), kgo.AutoCommitMarks(), kgo.AutoCommitInterval(time.Second),
		kgo.AutoCommitCallback(in.reportCommit(ctx)),
		kgo.FetchMaxWait(time.Second), kgo.FetchMaxBytes(fetchBytes), kgo.MaxDecompressBatchBytes(in.mostUnpacked()),
	})...)
	if err != nil {
		abandon()
		return nil, nil, err
	}
	return client, func() {
		defer abandon()
		defer time.AfterFunc(brokerTimeout, abandon).Stop()
		client.CloseAllowingRebalance()
	}, nil
}

func (in *reader) mostUnpacked() int { return max(leastUnpacked, in.Config.MaxRequestBytes) }

func (in *reader) reportCommit(ctx context.Context) func(*kgo.Client, *kmsg.OffsetCommitRequest, *kmsg.OffsetCommitResponse, error) {
	return func(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, r *kmsg.OffsetCommitResponse, err error) {
		if err := commitProblem(r, err); err != nil && !errors.Is(err, context.Canceled) {
			in.Log.WarnContext(ctx, "cannot commit the offsets of kafka."+in.name, "error", err)
		}
	}
}

func commitProblem(response *kmsg.OffsetCommitResponse, err error) error {
	if err != nil {
		return err
	}
	for _, t := range response.Topics {
		for _, p := range t.Partitions {
			if p.ErrorCode != 0 {
				return kerr.ErrorForCode(p.ErrorCode)
			}
		}
	}
	return nil
}

// fetchProblem returns the errors that neither the client nor store has got past.
func (in *reader) fetchProblem(ctx context.Context, fetches kgo.Fetches) (problem error) {
	fetches.EachError(func(topic string, number int32, err error) {
		_, lost := errors.AsType[*kgo.ErrDataLoss](err)
		_, skipped := errors.AsType[*kgo.ErrDecompressTooLarge](err)
		switch {
		case skipped:
		case lost:
			in.Log.WarnContext(ctx, "Kafka has lost records that were read already", "error", err)
		case topic == "":
			problem = errors.Join(problem, fmt.Errorf("the group %s: %w", in.kafka.Group, err))
		default:
			problem = errors.Join(problem, fmt.Errorf("partition %d of the topic %s: %w", number, topic, err))
		}
	})
	return problem
}
