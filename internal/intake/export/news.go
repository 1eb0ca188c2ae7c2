package export

import (
	"bytes"
	"context"
	"math"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/message/status"
)

// verdict is what an export makes of one record.
type verdict struct {
	// unchanged means that each of its messages is what its source last said. queued has those that are unfinished.
	unchanged bool
	queued    []int64
	// known means that its source has spoken of one of its objects.
	known bool
	// follows means that this attempt has stored another message about one of them.
	follows bool
	// standings has one for each message.
	standings []standing
}

// judge compares each record with what was said before it, in this batch too. One that is unmapped is known.
func (e *Export) judge(ctx context.Context, tx pgx.Tx, records []intake.Record) ([]verdict, error) {
	var messages []*message.Parsed
	for i := range records {
		if records[i].Err == nil {
			messages = append(messages, records[i].Messages...)
		}
	}
	standings, err := e.standingsOf(ctx, tx, messages)
	if err != nil {
		return nil, err
	}
	if err := e.addReports(ctx, tx, messages, standings); err != nil {
		return nil, err
	}
	verdicts, news := make([]verdict, len(records)), batchNews{}
	for i := range records {
		r, v := &records[i], &verdicts[i]
		if r.Err != nil || len(r.Messages) == 0 {
			v.unchanged = r.Unmapped()
			continue
		}
		v.unchanged, v.standings, standings = true, standings[:len(r.Messages)], standings[len(r.Messages):]
		for j, m := range r.Messages {
			stored := v.standings[j]
			last := news.last(m, stored)
			v.unchanged = v.unchanged && !stored.overwritten && bytes.Equal(last.Digest, m.Digest) && e.counts(m.Type, last.Status)
			v.known = v.known || last.Number != 0 && !last.Deletes
			v.follows = v.follows || last.Number > e.run
			if last.Number == stored.Number && (last.Status.Running() || last.Status == status.Suspended) {
				v.queued = append(v.queued, last.Number)
			}
		}
		for j := 0; j < len(r.Messages) && !v.unchanged; j++ {
			news.add(r.Messages[j], v.standings[j].ObjectID)
		}
	}
	return verdicts, nil
}

// counts reports whether a message with that status has been said. A snapshot may have been superseded by one that was
// only on its way, and never applied.
func (e *Export) counts(typ string, s status.Status) bool {
	return !s.Stopped() && (s != status.Superseded || e.Config.Policy(typ).Order != config.Latest)
}

// batchNews has the messages that a batch is about to store, under each of their identifiers and their object's id.
type batchNews struct {
	by map[subject]said
	n  int64
}

func keysOf(m *message.Parsed, objectID string) []subject {
	var keys []subject
	for _, id := range m.ID {
		keys = append(keys, subjectOf(m, id))
	}
	if objectID != "" {
		keys = append(keys, subjectOf(m, message.Identifier{EntityID: objectID}))
	}
	return keys
}

func (b *batchNews) add(m *message.Parsed, objectID string) {
	if b.by == nil {
		b.by = map[subject]said{}
	}
	// They will be numbered after all that is stored.
	b.n++
	s := said{Number: math.MaxInt64/2 + b.n, Digest: m.Digest, Status: status.Received, Deletes: m.Operation == message.Delete}
	for _, key := range keysOf(m, objectID) {
		b.by[key] = s
	}
}

func (b *batchNews) last(m *message.Parsed, stored standing) said {
	last := stored.said
	for _, key := range keysOf(m, stored.ObjectID) {
		if s := b.by[key]; s.Number > last.Number {
			last = s
		}
	}
	return last
}
