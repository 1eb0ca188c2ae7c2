package kafka_test

import (
	"encoding/pem"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/intake"
)

func (s *site) kcat(input string, args ...string) {
	s.t.Helper()
	if _, err := exec.LookPath("kcat"); err != nil {
		require.Empty(s.t, os.Getenv("CI"), "kcat is not installed")
		s.t.Skip("kcat is not installed")
	}
	cmd := exec.CommandContext(s.t.Context(), "kcat", append([]string{
		"-P", "-b", s.cluster.ListenAddrs()[0], "-t", "in", "-p", "0", "-X", "message.timeout.ms=30000",
	}, args...)...)
	cmd.Stdin = strings.NewReader(input)
	output, err := cmd.CombinedOutput()
	require.NoError(s.t, err, string(output))
}

func TestTheMappingSeesTheKeysHeadersAndTombstonesOfKcat(t *testing.T) {
	s := newSite(t, "mapping: m")
	s.kcat("a|{\"n\":1}\n\xff|{\"n\":2}\na|\n", "-K|", "-Z", "-z", "gzip",
		"-H", "Event=Made", "-H", "Authorization=SECRET", "-H", "Kafka-Key=forged")
	s.worker()
	s.counted(intake.Counts{Accepted: 3})
	require.Equal(t, []string{"upsert", "upsert", "delete"}, s.Texts(`select operation from crosswalk.messages order by id`))
	seen := s.Texts(`select data->>'headers' from crosswalk.bodies where data is not null order by id`)
	require.Regexp(t, `^{"event":"Made","kafka-key":"a","kafka-offset":"0","kafka-partition":"0",`+
		`"kafka-timestamp":"20[^"]+Z","kafka-topic":"in"}$`, seen[0])
	require.Contains(t, seen[1], `{"event":"Made","kafka-key-base64":"/w==","kafka-offset":"1"`)
}

func TestEachLoginWorksOverTLS(t *testing.T) {
	// Only its certificate is wanted.
	web := httptest.NewTLSServer(nil)
	web.Close()
	ca := filepath.Join(t.TempDir(), "ca.pem")
	require.NoError(t, os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: web.Certificate().Raw}), 0o600))

	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
		t.Run(mechanism, func(t *testing.T) {
			login := "sasl: {mechanism: " + mechanism + ", user: u, password: SECRET}"
			keys := "mapping: m, tls: {ca_file: " + ca + "}, " + login
			s := newSite(t, keys, kfake.TLS(web.TLS), kfake.EnableSASL(), kfake.Superuser(mechanism, "u", "SECRET"))
			require.NoError(t, s.intake().Try(t.Context()))
			stop := s.worker()
			_, err := s.cluster.WaitGroupStable(t.Context(), "g", 1)
			require.NoError(t, err)
			stop()

			s.configure(strings.Replace(keys, "SECRET", "SECRET2", 1))
			err = s.intake().Try(t.Context())
			require.ErrorContains(t, err, "connect to Kafka")
			require.NotContains(t, err.Error(), "SECRET")
			s.configure("tls: true, " + login)
			require.ErrorContains(t, s.intake().Try(t.Context()), "certificate")
		})
	}
}

func TestCheckAndTheLogSayWhatKeepsATopicFromBeingRead(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	s := newSite(t, "mapping: m")
	entry := s.Config.Kafka["k"]
	entry.Topics = append(entry.Topics, "late")
	s.Config.Kafka["k"] = entry
	require.ErrorContains(t, s.intake().Try(t.Context()), "the topic late does not exist")

	s.worker()
	s.produce(numbered(1)...)
	s.counted(intake.Counts{Accepted: 1})
	s.logged("the topic late does not exist")
	require.NoError(t, s.cluster.CreateTopic("late", 1, nil))
	s.produce(&kgo.Record{Topic: "late", Value: []byte(`{"n":2}`)})
	s.counted(intake.Counts{Accepted: 2})
	require.NoError(t, s.intake().Try(t.Context()))

	other := s.client(kgo.ConsumerGroup("g"), kgo.ConsumeTopics("in"), kgo.ClientID("reports"))
	_, err := s.cluster.WaitGroupStable(t.Context(), "g", 2)
	require.NoError(t, err)
	require.ErrorContains(t, s.intake().Try(t.Context()), `another consumer, "reports"`)
	other.Close()

	s.cluster.Close()
	s.logged("connect to Kafka")
}

func TestAnEntryThatCannotWorkIsAConfigurationError(t *testing.T) {
	const entry = "brokers: b, topics: [t], group: g"
	for yaml, want := range map[string]string{
		"k: {brokers: b, topics: [t]}":               "needs brokers, topics and a group",
		"k: {brokers: b, topics: ['t.*'], group: g}": "no topic's name",
		"k: {" + entry + ", mapping: none}":          "not under mappings",
		"k: {" + entry + ", sasl: {user: u}}":        "sasl needs",
		"k: {" + entry + ", tls: {cert_file: c}}":    "go together",
		"k: {" + entry + ", tls: {ca: c}}":           `unknown field "ca"`,
		"k: {" + entry + "}, other: {" + entry + "}": "the same group",
	} {
		_, err := config.ReadFile("test.yaml", strings.NewReader("kafka: {"+yaml+"}"))
		require.ErrorContains(t, err, want)
	}
}

func TestCheckFindsATopicThatMayBeSeenButNotRead(t *testing.T) {
	describe := kfake.ACL{
		Resource: kmsg.ACLResourceTypeTopic, Name: "in", Pattern: kmsg.ACLResourcePatternTypeLiteral,
		Operation: kmsg.ACLOperationDescribe, Allow: true,
	}
	s := newSite(t, "sasl: {mechanism: plain, user: u, password: p}",
		kfake.EnableSASL(), kfake.EnableACLs(), kfake.User("PLAIN", "u", "p", describe))
	err := s.intake().Try(t.Context())
	require.ErrorContains(t, err, "the topic in may not be read")
	require.ErrorContains(t, err, "GROUP_AUTHORIZATION_FAILED")
}

func TestAPartitionThatFailsIsReportedAndCaughtUpWhileTheOthersGoOn(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	s := newSite(t, "mapping: m")
	fault := s.cluster.Fault(kfake.Fault{
		Keys: []kmsg.Key{kmsg.Fetch}, Topic: "in", Partitions: []int32{0}, Err: kerr.TopicAuthorizationFailed, Count: -1,
	})
	records := numbered(1, 2)
	records[1].Partition = 1
	s.produce(records...)
	s.worker()
	s.counted(intake.Counts{Accepted: 1})
	s.logged("partition 0 of the topic in: TOPIC_AUTHORIZATION_FAILED")
	fault.Remove()
	s.counted(intake.Counts{Accepted: 2})
	require.Equal(t, "2 1", s.stored())
}
