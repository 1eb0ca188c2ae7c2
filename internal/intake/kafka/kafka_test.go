package kafka_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/intake/kafka"
	"github.com/crosswalk/crosswalk/internal/intake/runner"
	"github.com/crosswalk/crosswalk/internal/loop"
	"github.com/crosswalk/crosswalk/internal/testkit"
	"github.com/crosswalk/crosswalk/internal/testkit/pgtest"
	"github.com/crosswalk/crosswalk/internal/testkit/process"
)

var server *pgtest.Server

func TestMain(m *testing.M) { pgtest.Main(m, &server) }

const mappings = `
mappings:
  m:
    format: json
    source: S
    jq: |
      {Type: "t", Id: {S: ($headers["kafka-key"] // "all")}}
      + if . == null then {Operation: "delete"} else {Data: {n: (.n + 0), headers: $headers}} end
`

// site is a cluster with the topic "in" of two partitions, and a Crosswalk that reads it as the group "g".
type site struct {
	testkit.Store
	t       *testing.T
	cluster *kfake.Cluster
	log     process.Output

	mu     sync.Mutex
	counts intake.Counts
}

func newSite(t *testing.T, keys string, options ...kfake.Opt) *site {
	t.Helper()
	t.Parallel()
	cluster, err := kfake.NewCluster(append(options, kfake.NumBrokers(1), kfake.SeedTopics(2, "in"))...)
	require.NoError(t, err)
	t.Cleanup(cluster.Close)
	s := &site{t: t, cluster: cluster, Store: testkit.Store{T: t, Pool: server.Migrated(t)}}
	s.configure(keys)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(s.log.String())
		}
	})
	return s
}

func (s *site) configure(keys string) {
	s.Config = testkit.Config(s.t, mappings+
		fmt.Sprintf("kafka: {k: {brokers: %q, topics: [in], group: g, %s}}", s.cluster.ListenAddrs()[0], keys))
}

func (s *site) intake() *runner.Runner {
	s.t.Helper()
	in, err := kafka.Kind.Open(s.Config, "k")
	require.NoError(s.t, err)
	in.Pool, in.Log = s.Pool, slog.New(slog.NewTextHandler(&s.log, nil))
	in.Stored = func(_ string, t intake.Counts) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.counts.Accepted += t.Accepted
		s.counts.Duplicates += t.Duplicates
		s.counts.Refused += t.Refused
		s.counts.Empty += t.Empty
	}
	return in
}

func (s *site) worker() (stop func()) {
	in := s.intake()
	ctx, cancel := context.WithCancel(s.t.Context())
	var running sync.WaitGroup
	running.Go(func() { loop.Loop{Name: "consume", Pass: in.Pass}.Run(ctx, in.Log) })
	stop = func() {
		cancel()
		running.Wait()
	}
	s.t.Cleanup(stop)
	return stop
}

func (s *site) client(options ...kgo.Opt) *kgo.Client {
	s.t.Helper()
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(s.cluster.ListenAddrs()...), kgo.DefaultProduceTopic("in"),
		kgo.RecordPartitioner(kgo.ManualPartitioner()))...)
	require.NoError(s.t, err)
	s.t.Cleanup(client.Close)
	return client
}

func (s *site) produce(records ...*kgo.Record) {
	s.t.Helper()
	require.NoError(s.t, s.client().ProduceSync(s.t.Context(), records...).FirstErr())
}

// numbered returns records for partition 0 that differ in nothing but their numbers.
func numbered(numbers ...int) (records []*kgo.Record) {
	for _, n := range numbers {
		records = append(records, &kgo.Record{Value: fmt.Appendf(nil, `{"n":%d}`, n), Timestamp: time.Unix(1e9, 0)})
	}
	return records
}

func (s *site) until(what string, holds func() bool) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), process.Patience)
	defer cancel()
	require.NoError(s.t, loop.Poll(ctx, 20*time.Millisecond, func() (bool, error) { return holds(), nil }), what)
}

func (s *site) counted(want intake.Counts) {
	s.t.Helper()
	s.until(fmt.Sprintf("%+v are counted", want), func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.counts == want
	})
}

func (s *site) logged(words string) {
	s.t.Helper()
	s.until("the log says "+words, func() bool { return strings.Contains(s.log.String(), words) })
}

// stored returns the numbers in the order of acceptance.
func (s *site) stored() string {
	return strings.Join(s.Texts(`select data->>'n' from crosswalk.bodies where data is not null order by id`), " ")
}

// committed returns the group's offset in partition 0.
func (s *site) committed() (offset int64, label *string) {
	s.t.Helper()
	request := kmsg.NewPtrOffsetFetchRequest()
	request.Group, request.Topics = "g", []kmsg.OffsetFetchRequestTopic{{Topic: "in", Partitions: []int32{0}}}
	response, err := request.RequestWith(s.t.Context(), s.client())
	require.NoError(s.t, err)
	if len(response.Topics) == 0 {
		return -1, nil
	}
	return response.Topics[0].Partitions[0].Offset, response.Topics[0].Partitions[0].Metadata
}

// commit sets that offset, as an operator would.
func (s *site) commit(offset int64, label *string) {
	s.t.Helper()
	s.commitIn(-1, offset, label)
}

func (s *site) commitIn(epoch int32, offset int64, label *string) {
	s.t.Helper()
	request := kmsg.NewPtrOffsetCommitRequest()
	request.Group, request.Topics = "g", []kmsg.OffsetCommitRequestTopic{{
		Topic: "in", TopicID: s.cluster.TopicInfo("in").TopicID,
		Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Offset: offset, LeaderEpoch: epoch, Metadata: label}},
	}}
	response, err := request.RequestWith(s.t.Context(), s.client())
	require.NoError(s.t, err)
	require.Zero(s.t, response.Topics[0].Partitions[0].ErrorCode)
}

func (s *site) recreate() {
	s.t.Helper()
	require.NoError(s.t, errors.Join(s.cluster.DeleteTopic("in"), s.cluster.CreateTopic("in", 2, nil)))
}

func TestAnOffsetIsCommittedOnlyAfterTheStoreAndARedeliveryIsADuplicate(t *testing.T) {
	s := newSite(t, "mapping: m")
	s.produce(numbered(1, 2, 1)...)
	s.Exec(`alter table crosswalk.bodies rename to away`)
	stop := s.worker()
	s.logged("cannot store")
	stop()
	offset, _ := s.committed()
	require.LessOrEqual(t, offset, int64(0))

	s.Exec(`alter table crosswalk.away rename to bodies`)
	stop = s.worker()
	s.counted(intake.Counts{Accepted: 3})
	stop()
	offset, _ = s.committed()
	require.EqualValues(t, 3, offset)

	s.commit(1, nil)
	s.worker()
	s.counted(intake.Counts{Accepted: 3, Duplicates: 2})
	require.Equal(t, "1 2 1", s.stored())
}

func TestATopicThatIsMadeAgainIsReadFromItsStart(t *testing.T) {
	s := newSite(t, "mapping: m")
	s.produce(numbered(1, 2)...)
	stop := s.worker()
	s.counted(intake.Counts{Accepted: 2})
	s.recreate()
	s.produce(numbered(1, 3)...)
	s.counted(intake.Counts{Accepted: 4})
	stop()

	// Older brokers let a late commit land on the new topic.
	offset, label := s.committed()
	require.EqualValues(t, 2, offset)
	s.recreate()
	s.produce(numbered(4, 5, 6)...)
	s.commit(offset, label)
	s.worker()
	s.counted(intake.Counts{Accepted: 7})
	require.Equal(t, "1 2 1 3 4 5 6", s.stored())
}

func TestAMirrorGoesOnWhereTheOriginalWasLeft(t *testing.T) {
	for name, c := range map[string]struct {
		cluster  string
		mirrored []int
		offset   int64
		relabel  func(string) string
		says     string
	}{
		"the offset is translated short": {"kfake", []int{2, 3, 4, 5}, 1, strings.Clone, "this is a copy"},
		"the last record was not copied": {"mirror", []int{1, 2, 3, 5}, 3, strings.Clone, "taken as translated"},
		"the label has only the topic's id": {"kfake", []int{1, 2, 3, 4, 5}, 4, func(l string) string { return l[:len("crosswalk:")+32] },
			"taken as translated"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, "mapping: m")
			s.produce(numbered(1, 2, 3, 4)...)
			stop := s.worker()
			s.counted(intake.Counts{Accepted: 4})
			stop()
			_, label := s.committed()

			mirror, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(2, "in"), kfake.ClusterID(c.cluster))
			require.NoError(t, err)
			t.Cleanup(mirror.Close)
			s.cluster = mirror
			s.configure("mapping: m")
			s.produce(numbered(c.mirrored...)...)
			s.commit(c.offset, new(c.relabel(*label)))
			s.worker()
			s.counted(intake.Counts{Accepted: 5})
			require.Equal(t, "1 2 3 4 5", s.stored())
			s.logged(c.says)
		})
	}
}

func TestTheOffsetGoesBackWithALogThatHasLostItsEnd(t *testing.T) {
	for _, epoch := range []int32{0, -1} {
		t.Run(fmt.Sprint("committed in epoch ", epoch), func(t *testing.T) {
			s := newSite(t, "mapping: m")
			s.produce(numbered(1, 2)...)
			s.cluster.ShufflePartitionLeaders()
			s.produce(numbered(3)...)
			// The group had read ten records of a leader whose successor has only two of them.
			s.commitIn(epoch, 10, nil)
			stop := s.worker()
			s.until("the last record is stored", func() bool { return strings.HasSuffix(s.stored(), "3") })
			stop()
			offset, _ := s.committed()
			require.EqualValues(t, 3, offset)
		})
	}
}

func TestEachPartitionKeepsItsOrderWhileWorkersComeAndGo(t *testing.T) {
	testkit.Slow(t)
	s := newSite(t, "mapping: m")
	var want []string
	send := func() {
		var records []*kgo.Record
		for range 150 {
			pair := numbered(len(want), len(want))
			pair[1].Partition = 1
			want, records = append(want, strconv.Itoa(len(want))), append(records, pair...)
		}
		s.produce(records...)
	}
	stop := s.worker()
	send()
	s.worker()
	send()
	_, err := s.cluster.WaitGroupStable(t.Context(), "g", 2)
	require.NoError(t, err)
	send()
	stop()
	send()
	s.until("all are stored", func() bool { return s.Count(`crosswalk.bodies`) >= 2*len(want) })
	for _, partition := range []string{"0", "1"} {
		require.Equal(t, want, s.Texts(`
			select data->>'n' from crosswalk.bodies where data->'headers'->>'kafka-partition' = $1 order by id`, partition))
	}
}

func TestUnreadableRecordsAreKeptAndThePartitionGoesOn(t *testing.T) {
	s := newSite(t, "mapping: m")
	for _, value := range []string{`{"n":1}`, "\x00\x00\x00\x00\x07\xff", `{"n":"x"}`, `{"n":"x"}`, "", `{"n":2}`} {
		s.produce(&kgo.Record{Value: []byte(value)})
	}
	s.worker()
	s.counted(intake.Counts{Accepted: 2, Refused: 4})
	require.Equal(t, "1 2", s.stored())
	require.Equal(t, 4, s.Count(`crosswalk.items where reason = 'invalid'`))
}

func TestATombstoneIsMappedKeptOrSkipped(t *testing.T) {
	for keys, want := range map[string]intake.Counts{
		"mapping: m": {Accepted: 2}, "": {Refused: 2}, "mapping: m, skip_tombstones: true": {Empty: 2},
	} {
		t.Run(keys, func(t *testing.T) {
			s := newSite(t, keys)
			s.produce(&kgo.Record{Key: []byte("a")}, &kgo.Record{Key: []byte("b")})
			s.worker()
			s.counted(want)
			require.Equal(t, want.Accepted, s.Count(`crosswalk.messages where operation = 'delete'`))
			require.Equal(t, want.Refused, s.Count(`crosswalk.items where reason = 'invalid'`))
		})
	}
}

func TestEnvelopesNeedNoMappingAndNoMessageID(t *testing.T) {
	s := newSite(t, "")
	s.produce(kgo.StringRecord(`{"Type":"t","Id":[{"SystemID":"A","EntityID":1}]}`))
	stop := s.worker()
	s.counted(intake.Counts{Accepted: 1})
	stop()
	s.commit(0, nil)
	s.worker()
	s.counted(intake.Counts{Accepted: 1, Duplicates: 1})
}

func TestOnlyCommittedTransactionsAreReadAndLostOffsetsAreNamed(t *testing.T) {
	s := newSite(t, "mapping: m")
	producer := s.client(kgo.TransactionalID("tx"))
	for n, end := range []kgo.TransactionEndTry{kgo.TryAbort, kgo.TryCommit} {
		require.NoError(t, producer.BeginTransaction())
		require.NoError(t, producer.ProduceSync(t.Context(), &kgo.Record{Value: numbered(n)[0].Value}).FirstErr())
		require.NoError(t, producer.EndTransaction(t.Context(), end))
	}
	stop := s.worker()
	s.counted(intake.Counts{Accepted: 1})
	stop()

	s.produce(numbered(4, 5, 6)...)
	require.NoError(t, s.cluster.DeleteRecords("in", 0, 6))
	s.worker()
	s.counted(intake.Counts{Accepted: 2, Refused: 1})
	require.Equal(t, "1 6", s.stored())
	require.Contains(t, s.Texts(`select note from crosswalk.items where reason = 'invalid'`)[0], "the offsets 4 to 5")
}

func TestABatchThatUnpacksPastTheLimitIsNamedAndPassedOver(t *testing.T) {
	s := newSite(t, "mapping: m")
	producer := s.client(kgo.ProducerBatchMaxBytes(80<<20), kgo.ProducerBatchCompression(kgo.ZstdCompression()))
	require.NoError(t, producer.ProduceSync(t.Context(), numbered(1)...).FirstErr())
	require.NoError(t, producer.ProduceSync(t.Context(), kgo.SliceRecord(make([]byte, 65<<20))).FirstErr())
	s.produce(numbered(2)...)
	s.worker()
	s.counted(intake.Counts{Accepted: 2, Refused: 1})
	require.Contains(t, s.Texts(`select note from crosswalk.items where reason = 'invalid'`)[0], "offsets 1 to 1")
}

func TestItPassesTheRunnersSuite(t *testing.T) {
	s := newSite(t, "")
	s.ReadsInOrder(testkit.Outside{Start: s.worker, Put: func(bodies ...string) {
		var records []*kgo.Record
		for _, body := range bodies {
			records = append(records, &kgo.Record{Value: []byte(body)})
		}
		s.produce(records...)
	}})
}
