package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/crosswalk/crosswalk/internal/config"
)

const (
	brokerTimeout = 5 * time.Second
	clientID      = "crosswalk"
)

// connectionOptions says how to reach the cluster and log in.
func connectionOptions(k config.Kafka) ([]kgo.Opt, error) {
	var brokers []string
	for _, entry := range k.Brokers {
		list, err := entry.Reveal()
		if err != nil {
			return nil, err
		}
		brokers = append(brokers, strings.Fields(strings.ReplaceAll(list, ",", " "))...)
	}
	if len(brokers) == 0 || strings.ContainsAny(strings.Join(brokers, ""), "/@") {
		return nil, errors.New("write each of the brokers as HOST:PORT")
	}
	options := []kgo.Opt{kgo.SeedBrokers(brokers...), kgo.ClientID(clientID), kgo.DisableClientMetrics()}
	if k.TLS.On {
		tls, err := k.TLS.Load("tls.ca_file", "tls.cert_file and tls.key_file")
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.DialTLSConfig(tls))
	}
	if k.SASL != nil {
		mechanism, err := login(k.SASL)
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.SASL(mechanism))
	}
	return options, kgo.ValidateOpts(options...)
}

func login(s *config.SASL) (sasl.Mechanism, error) {
	user, userErr := s.User.Reveal()
	password, passwordErr := s.Password.Reveal()
	if err := errors.Join(userErr, passwordErr); err != nil {
		return nil, err
	}
	switch s.Mechanism {
	case config.SCRAM256:
		return scram.Auth{User: user, Pass: password}.AsSha256Mechanism(), nil
	case config.SCRAM512:
		return scram.Auth{User: user, Pass: password}.AsSha512Mechanism(), nil
	default:
		return plain.Auth{User: user, Pass: password}.AsMechanism(), nil
	}
}

// topicID tells a topic from an earlier one of its name. It is zero before Kafka 2.8.
type topicID = [16]byte

// topics is what the cluster says of the entry's topics.
type topics struct {
	// ids has those that can be read, and problem says why the others cannot.
	ids     map[string]topicID
	problem error
	cluster string
}

func (in *reader) findTopics(ctx context.Context, client *kgo.Client) (topics, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*brokerTimeout)
	defer cancel()
	request := kmsg.NewPtrMetadataRequest()
	request.IncludeTopicAuthorizedOperations = true
	for _, name := range in.kafka.Topics {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return topics{}, fmt.Errorf("connect to Kafka (start it, or mend brokers, tls or sasl): %w", err)
	}
	found := topics{ids: map[string]topicID{}, cluster: *cmp.Or(response.ClusterID, new(""))}
	for _, t := range response.Topics {
		if t.Topic == nil {
			continue
		}
		if err := topicProblem(t); err != nil {
			found.problem = errors.Join(found.problem, fmt.Errorf("the topic %s %w", *t.Topic, err))
			continue
		}
		found.ids[*t.Topic] = t.TopicID
	}
	return found, nil
}

func topicProblem(t kmsg.MetadataResponseTopic) error {
	switch err := kerr.ErrorForCode(t.ErrorCode); {
	case errors.Is(err, kerr.UnknownTopicOrPartition):
		return errors.New("does not exist, and Crosswalk does not create it")
	case err != nil:
		return fmt.Errorf("cannot be read: %w", err)
	// A broker that does not say what is allowed sends a negative number.
	case t.AuthorizedOperations > 0 && t.AuthorizedOperations&(1<<kmsg.ACLOperationRead) == 0:
		return errors.New("may not be read by this user")
	}
	return nil
}

// logEnd returns the offset that a partition's next record will get.
func logEnd(ctx context.Context, client *kgo.Client, at partition) (int64, error) {
	latest := kmsg.NewListOffsetsRequestTopicPartition()
	latest.Partition, latest.Timestamp = at.number, -1
	request := kmsg.NewPtrListOffsetsRequest()
	request.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: at.topic, Partitions: []kmsg.ListOffsetsRequestTopicPartition{latest}}}
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return 0, err
	}
	for _, t := range response.Topics {
		for _, p := range t.Partitions {
			return p.Offset, kerr.ErrorForCode(p.ErrorCode)
		}
	}
	return 0, kerr.UnknownTopicOrPartition
}
