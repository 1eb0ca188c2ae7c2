package mapping

import (
	"context"
	"maps"
	"strings"
	"time"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/format"
	"github.com/crosswalk/crosswalk/internal/format/debezium"
	"github.com/crosswalk/crosswalk/internal/message"
)

const opHeader = "debezium-op"

// byChange is Messages for a change event. The mapping sees the row, and the event gives the operation and the time.
func (m *Mapping) byChange(
	ctx context.Context, r format.Record, name string, headers map[string]string,
) (string, []*message.Parsed, error) {
	if _, err := m.rules.WellFormed(r.JSON); err != nil {
		return name, nil, err
	}
	change, err := debezium.Read(r.JSON, m.Schemas())
	if err != nil || change == nil {
		return name, nil, err
	}
	headers = maps.Collect(maps.All(headers))
	headers["debezium-table"], headers[opHeader], headers["debezium-source"] = change.Table, change.Op, string(change.Source)
	of := func(row []byte, deletes bool) (string, []*message.Parsed, error) {
		own := *m
		if r.JSON, own.changedAt = row, change.Time.Format(time.RFC3339Nano); change.Time.IsZero() {
			own.changedAt = ""
		}
		if deletes {
			// A program that looks at the event's kind says for itself what a delete means.
			own.Operation, own.deletes = config.Operation(message.Delete), m.JQ == nil || !strings.Contains(m.JQ.Source(), opHeader)
		}
		return own.byRecord(ctx, r, name, headers)
	}
	named, messages, err := of(change.Row, change.Deletes())
	if err != nil || change.Old == nil {
		return named, messages, err
	}
	// An old row may lack the columns that name it, and then says nothing of a changed key.
	_, old, _ := of(change.Old, true)
	return named, append(m.rekeyed(old, messages), messages...), nil
}

// rekeyed returns the deletes of an update's old row, if its key has changed. That is how Debezium itself sends a new primary key.
func (m *Mapping) rekeyed(old, now []*message.Parsed) (deletes []*message.Parsed) {
	if len(old) != len(now) {
		return nil
	}
	for i, was := range old {
		if was.Operation == message.Delete && was.Type == now[i].Type && !was.Subject().Overlaps(now[i].Subject()) {
			if was.MessageID == now[i].MessageID {
				was.MessageID += ":old"
			}
			deletes = append(deletes, was)
		}
	}
	return deletes
}
