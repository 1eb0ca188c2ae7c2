package apply

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/text"
)

// A repair changes objects through messages of Crosswalk's own, so that it has the engine's rules, locks and retries.
// Such a message depends on no other, and so neither waits its turn nor holds one back. The same goes for a correction.

func (f *facts) isRepair() bool { return message.Reserved(f.Source) }

// ChooseAgain returns the message that gives an object the values which its contributions now come to.
func ChooseAgain(cfg *config.Config, typ, objectID string) message.Parsed {
	return message.Parsed{Message: message.Message{
		Source: message.RepairSource, Type: typ, Operation: message.Update,
		ID: []message.Identifier{{SystemID: cfg.SystemID, EntityID: objectID}},
	}}
}

// By has the history name a person as the cause of some messages.
func By(actor string, messages []message.Parsed) []message.Parsed {
	for i := range messages {
		messages[i].Intent.By = text.Clip(actor, 256)
	}
	return messages
}

// QueueRepairs stores such messages, and returns their numbers. backfillID is as for journal.Accept.
func QueueRepairs(
	ctx context.Context, tx pgx.Tx, cfg *config.Config, messages []message.Parsed, backfillID string,
) (numbers []int64, err error) {
	if len(messages) == 0 {
		return nil, nil
	}
	fresh := make([]journal.New, len(messages))
	for i, m := range messages {
		id := uuid.Must(uuid.NewV7())
		m.MessageID, m.Digest = cmp.Or(m.MessageID, id.String()), id[:]
		fresh[i].Parsed = &m
	}
	receipts, err := journal.Accept(ctx, tx, cfg, fresh, backfillID)
	for _, r := range receipts {
		numbers = append(numbers, r.Number)
	}
	return numbers, err
}

// ApplyRepairs applies such messages in the caller's transaction, and fails unless it can apply them all. Only those of
// an external handler are queued instead, since its effects cannot be rolled back. It returns their numbers.
func (e *Engine) ApplyRepairs(ctx context.Context, tx pgx.Tx, messages ...message.Parsed) (queued []int64, err error) {
	var now, later []message.Parsed
	for _, m := range messages {
		if e.Handlers.For(m.Type).External {
			later = append(later, m)
		} else {
			now = append(now, m)
		}
	}
	const batch = 1000
	for some := range slices.Chunk(now, batch) {
		if err := e.applyNow(ctx, tx, some); err != nil {
			return nil, err
		}
	}
	return QueueRepairs(ctx, tx, e.Config, later, "")
}

// applyNow is a backfill that begins and ends in one transaction.
func (e *Engine) applyNow(ctx context.Context, tx pgx.Tx, messages []message.Parsed) error {
	numbers, err := QueueRepairs(ctx, tx, e.Config, messages, uuid.NewString())
	if err != nil {
		return err
	}
	bodies, err := journal.Bodies(ctx, tx, true, numbers...)
	if err != nil {
		return err
	}
	var left []*member
	for _, body := range bodies {
		left = append(left, e.newMember(body))
	}
	for len(left) > 0 {
		if err := (&pass{Engine: e, caller: inBatch, members: left}).run(ctx, tx); err != nil {
			if m := culprit(left, err); m != nil {
				return fmt.Errorf("%s %s: %w", m.Type, m.ID[0].EntityID, err)
			}
			return err
		}
		for _, m := range left {
			switch m.decision.action {
			case park:
				return &handler.Fault{Err: handler.Failf("%s %s %s", m.Type, m.ID[0].EntityID, m.decision.waitNote())}
			case fail:
				return &handler.Fault{Err: handler.Failf("%s %s: %s", m.Type, m.ID[0].EntityID, m.decision.failure.Note)}
			default:
			}
		}
		left = slices.DeleteFunc(left, func(m *member) bool { return m.acted })
	}
	return nil
}
