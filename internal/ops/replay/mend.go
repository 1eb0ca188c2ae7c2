package replay

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/apply/backfill"
	"github.com/crosswalk/crosswalk/internal/apply/lifecycle"
	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/queue"
	"github.com/crosswalk/crosswalk/internal/queue/waits"
	"github.com/crosswalk/crosswalk/internal/text"
)

// mend brings one record's messages in line with today's result. It leaves storing the record itself to its caller.
func (r *Replay) mend(ctx context.Context, tx pgx.Tx, t *task, standings map[int64]journal.Standing) error {
	t.result = Result{Record: r.nameOf(t, standings), Mapping: t.Mapping}
	checked, err := intake.Screen(ctx, tx, r.Engine.Config, []intake.Record{t.today})
	if err != nil {
		return err
	}
	t.today = checked[0]
	if t.today.Redacted {
		// Only today's mapping shows that it names an erased object.
		t.result.Record = r.nameOf(t, standings)
		if err := journal.DropRecord(ctx, tx, t.ID); err != nil {
			return err
		}
	}
	if t.today.Err != nil {
		t.result.Error = t.today.Err.Error()
		return nil //nolint:nilerr // The record is refused, and the replay goes on.
	}
	if slices.EqualFunc(t.Messages, t.today.Messages, func(number int64, m *message.Parsed) bool {
		return standings[number].Name == journal.NameOf(m) && bytes.Equal(standings[number].Digest, m.Digest)
	}) {
		return nil
	}
	holders, free, err := t.checkNames(ctx, tx)
	if err != nil || !free {
		return err
	}
	olds, err := loadOld(ctx, tx, t.Messages)
	if err != nil {
		return err
	}
	t.Key = t.today.Key()
	return r.store(ctx, tx, t, match(olds, t.today.Messages), holders)
}

func (r *Replay) nameOf(t *task, standings map[int64]journal.Standing) string {
	switch {
	case t.today.Name != "":
		return message.Name(intake.SourceOf(r.Engine.Config, t.Mapping), t.today.Name)
	case len(t.Messages) > 0:
		first := standings[t.Messages[0]]
		return message.Name(first.Source, first.MessageID)
	}
	return fmt.Sprintf("%s:%s#%d", t.Mapping, t.Export, t.Number)
}

// checkNames reports whether no other record has this one's names. If one has, this is a repeat of it, and an error
// unless it says the same.
func (t *task) checkNames(ctx context.Context, tx pgx.Tx) (_ map[journal.Name][]journal.Holder, free bool, err error) {
	names := make([]journal.Name, len(t.today.Messages))
	for i, m := range t.today.Messages {
		names[i] = journal.NameOf(m)
	}
	holders, err := journal.Holders(ctx, tx, names)
	if err != nil {
		return nil, false, err
	}
	free = true
	if key := t.today.Key(); key != nil && !bytes.Equal(key, t.Key) {
		others, err := journal.RecordsByKey(ctx, tx, [][]byte{key})
		if err != nil {
			return nil, false, err
		}
		free = len(others) == 0
	}
	repeat := true
	for i, name := range names {
		all := holders[name]
		free = free && (len(all) == 0 || all[0].Record == t.ID)
		repeat = repeat && slices.ContainsFunc(all, func(h journal.Holder) bool {
			return bytes.Equal(h.Digest, t.today.Messages[i].Digest)
		})
	}
	if !free && !repeat {
		t.result.Error = t.today.NameTaken().Error()
	}
	return holders, free, nil
}

// loadOld locks the items first, so that none of the messages finishes meanwhile.
func loadOld(ctx context.Context, tx pgx.Tx, numbers []int64) ([]*old, error) {
	if len(numbers) == 0 {
		return nil, nil
	}
	items, err := queue.Lock(ctx, tx, numbers...)
	if err != nil {
		return nil, err
	}
	standings, err := journal.Standings(ctx, tx, numbers)
	if err != nil {
		return nil, err
	}
	bodies, err := journal.Bodies(ctx, tx, true, numbers...)
	if err != nil {
		return nil, err
	}
	olds, byNumber := make([]*old, len(numbers)), map[int64]*old{}
	for i, number := range numbers {
		olds[i] = &old{Standing: standings[number]}
		byNumber[number] = olds[i]
	}
	for i := range items {
		byNumber[items[i].ID].item = &items[i]
	}
	for _, body := range bodies {
		byNumber[body.Number].body = body
	}
	return olds, nil
}

// mending collects what is to be stored for one record.
type mending struct {
	*task
	config  *config.Config
	holders map[journal.Name][]journal.Holder
	// numbers has some to spare, for the messages in fresh.
	numbers []int64
	fresh   []journal.New
	batch   pgx.Batch
}

func (r *Replay) store(
	ctx context.Context, tx pgx.Tx, t *task, pairs []pair, holders map[journal.Name][]journal.Holder,
) (err error) {
	m := &mending{task: t, config: r.Engine.Config, holders: holders}
	if slices.ContainsFunc(pairs, func(p pair) bool { return p.today != nil && !p.same() }) {
		if m.numbers, err = journal.Draw(ctx, tx, len(pairs)); err != nil {
			return err
		}
	}
	t.Messages = nil
	// If today's mapping gives a stopped message another type or other ids, it looks like a new one.
	disguised := slices.ContainsFunc(pairs, func(p pair) bool { return p.today == nil && stopped(p.old.Status, p.old.item) }) &&
		slices.ContainsFunc(pairs, func(p pair) bool { return p.old == nil })
	for _, p := range pairs {
		switch {
		case p.old == nil && disguised:
			continue
		case p.old == nil || p.today != nil && p.same():
		case p.today == nil && disguised && stopped(p.old.Status, p.old.item), p.today != nil && p.old.Status == status.Discarded:
			m.Messages, t.result.Left = append(m.Messages, p.old.Number), append(t.result.Left, message.Name(p.old.Source, p.old.MessageID))
			continue
		}
		if err := m.take(p); err != nil {
			return err
		}
	}
	if err := r.accept(ctx, tx, m.fresh); err != nil {
		return err
	}
	return pg.Send(ctx, tx, &m.batch)
}

// stopped reports whether a person has discarded or suspended a message, which a replay must not get round.
func stopped(finished status.Status, item *queue.Item) bool {
	return finished == status.Discarded || item != nil && item.Status == status.Suspended
}

func (m *mending) take(p pair) (err error) {
	if p.today == nil {
		m.drop(p.old)
		return nil
	}
	var change Change
	var stored journal.New
	switch {
	case p.same():
		stored = m.renamed(p.today, p.old.MessageID, p.old.Number, 0)
	case p.old == nil:
		change.Action, stored = Add, m.add(p.today, m.Place)
	case p.old.item == nil:
		change.Action, stored = Follow, m.add(following(p.today, p.old.Number), p.old.Place)
	default:
		change.Action, stored = Replace, m.renamed(p.today, p.old.MessageID, p.old.Number, p.old.Place)
		waits.WakeNow(&m.batch, stored.Number)
		waits.Clear(&m.batch, stored.Number)
		if err := journal.Replace(&m.batch, m.config, stored); err != nil {
			return err
		}
		if p.old.item.Status == status.Suspended {
			change.Note = "it stays suspended until it is retried"
			queue.Suspend(&m.batch, stored.Number, p.old.item.Note)
		}
	}
	m.Messages = append(m.Messages, stored.Number)
	// The journal alone recognises a repeat only of a message that has its own name, and no stand-in.
	if all := m.holders[journal.NameOf(p.today)]; len(all) > 1 ||
		stored.MessageID != p.today.MessageID && (!p.same() || len(all) == 0 || all[0].Number != stored.Number) {
		journal.Remember(&m.batch, p.today, stored.Number)
	}
	if p.same() {
		return nil
	}
	change.Message, change.Number = stored.Name(), stored.Number
	switch {
	case p.old == nil:
		change.Differences, err = message.Differences(message.Message{}, p.today.Message)
	case p.old.body != nil:
		change.Differences, err = message.Differences(p.old.body.Message, p.today.Message)
	}
	m.result.Changes = append(m.result.Changes, change)
	return err
}

func (m *mending) renamed(today *message.Parsed, id string, number, place int64) journal.New {
	renamed := *today
	renamed.MessageID = id
	return journal.New{Parsed: &renamed, Number: number, Record: m.ID, Place: place}
}

// add gives a message its own name if that is free, and else adds its number to that.
func (m *mending) add(today *message.Parsed, place int64) journal.New {
	number, id := m.numbers[0], today.MessageID
	m.numbers = m.numbers[1:]
	if len(m.holders[journal.NameOf(today)]) > 0 {
		suffix := "~" + strconv.FormatInt(number, 10)
		id = text.Clip(id, m.config.MaxIDBytes-len(suffix)) + suffix
	}
	m.fresh = append(m.fresh, m.renamed(today, id, number, place))
	return m.fresh[len(m.fresh)-1]
}

// drop ends a message that has not finished. One that was applied goes on standing for the record,
// and is reported by every replay.
func (m *mending) drop(o *old) {
	change := Change{Action: Drop, Message: message.Name(o.Source, o.MessageID)}
	switch {
	case o.item != nil:
		change.Note = fmt.Sprintf("it was %s, and is discarded", o.item.Status)
		lifecycle.End(&m.batch, journal.Ending{
			Item: o.item, Status: status.Discarded, Note: "discarded by a replay, since its record no longer yields it",
		})
	case o.Status == status.Done:
		change.Note = "it has been applied, and that is not undone"
		m.Messages = append(m.Messages, o.Number)
	default:
		m.Messages = append(m.Messages, o.Number)
		return
	}
	m.result.Changes = append(m.result.Changes, change)
}

func (r *Replay) accept(ctx context.Context, tx pgx.Tx, fresh []journal.New) (err error) {
	if len(fresh) == 0 {
		return nil
	}
	handlerID := ""
	if r.Backfill {
		if handlerID, err = backfill.Open(ctx, tx); err != nil {
			return err
		}
	}
	receipts, err := journal.Accept(ctx, tx, r.Engine.Config, fresh, handlerID)
	if err == nil && receipts[0].Result != journal.Accepted {
		return fmt.Errorf("%s has just arrived by another way; run the replay again", fresh[0].Name())
	}
	return err
}

// following returns a message that takes the place of an applied one in its source's contribution.
func following(today *message.Parsed, old int64) *message.Parsed {
	follower := *today
	follower.Intent.Follows = old
	return &follower
}
