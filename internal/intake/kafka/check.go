package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/crosswalk/crosswalk/internal/intake/runner"
)

// Check joins no group.
func (e *entry) Check(ctx context.Context, run *runner.Run) error {
	in := &reader{entry: e, Run: run}
	client, err := in.newProbe()
	if err != nil {
		return err
	}
	defer client.Close()
	found, err := in.findTopics(ctx, client)
	if err != nil {
		return err
	}
	return errors.Join(found.problem, in.checkGroup(ctx, client))
}

// checkGroup finds a member that is not a worker, which would take some of the partitions.
func (in *reader) checkGroup(ctx context.Context, client *kgo.Client) error {
	ctx, cancel := context.WithTimeout(ctx, 2*brokerTimeout)
	defer cancel()
	request := kmsg.NewPtrDescribeGroupsRequest()
	request.Groups = []string{in.kafka.Group}
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return fmt.Errorf("find the group %s: %w", in.kafka.Group, err)
	}
	for _, group := range response.Groups {
		// The first worker creates the group.
		if err := kerr.ErrorForCode(group.ErrorCode); err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
			return fmt.Errorf("find the group %s: %w", in.kafka.Group, err)
		}
		for _, member := range group.Members {
			if member.ClientID != clientID {
				return fmt.Errorf("the group %s has another consumer, %q, which takes some of its records; "+
					"stop that one, or give Crosswalk a group of its own", in.kafka.Group, member.ClientID)
			}
		}
	}
	return nil
}
