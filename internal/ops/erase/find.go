package erase

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/identity/erased"
	"github.com/crosswalk/crosswalk/internal/index"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/text"
)

// found is the messages and records that an erasure reaches.
type found struct {
	// deliveries has the unreadable ones that name the object.
	deliveries []int64
	// own has the messages that are removed, and others those that stay and are changed.
	own    []entry
	others []*other
	// unmentioned has those that only the index still shows to have referred to it.
	unmentioned []int64
	// records has the ids of those that are removed.
	records []int64
	// oldNames has the names of the messages that are removed or renamed.
	oldNames []string
	// again means that the request's identifier has been erased before.
	again bool
}

// entry is a row of the journal.
type entry struct {
	Number                                        int64
	Source, MessageID, Root, Type, ObjectID, Note string
	Digest                                        []byte
	Record                                        int64
	Keys                                          []int64
}

func (m *entry) name() string { return message.Name(m.Source, m.MessageID) }

// other is a message about another object.
type other struct {
	entry
	// refers means that it has a reference to the erased object, and asked that its handler waits for that.
	refers, asked bool
	// newID and newRoot are its MessageID and RootMessageID from now on.
	newID, newRoot string
}

func entries(ctx context.Context, tx pgx.Tx, numbers []int64) ([]entry, error) {
	return pg.All[entry](ctx, tx, `
		select id, source, message_id, coalesce(root_message_id, ''), type, coalesce(object_id, ''), coalesce(note, ''), digest,
			coalesce(record, 0), (select keys from crosswalk.mentions where message = m.id)
		from crosswalk.messages m where id = any($1::bigint[]) order by id`, numbers)
}

func (e *erasure) findMessages(ctx context.Context, tx pgx.Tx) error {
	id := erased.Of(e.Type, e.Identifier)
	before, err := e.key.Among(ctx, tx, e.Config.Forms(), []erased.ID{id})
	if err != nil {
		return err
	}
	e.again = before[id]
	if err := e.findOwn(ctx, tx); err != nil {
		return err
	}
	if err := e.findOthers(ctx, tx); err != nil {
		return err
	}
	l := &Listing{ObjectIDs: append([]string{}, e.objectIDs...), Messages: []string{}, Referring: []string{}}
	for _, id := range e.named.ID {
		l.Identifiers = append(l.Identifiers, id.String())
	}
	for i := range e.own {
		l.Messages = append(l.Messages, e.own[i].name())
	}
	for _, m := range e.others {
		l.Referring = append(l.Referring, m.name())
	}
	e.report.Listing = l
	return nil
}

func (e *erasure) findOwn(ctx context.Context, tx pgx.Tx) error {
	naming, err := journal.Mentioning(ctx, tx, journal.Mentions(e.named, journal.About))
	if err != nil {
		return err
	}
	indexed, err := index.Unmentioned(ctx, tx, "id", e.named.ID)
	if err != nil {
		return err
	}
	ended, err := pg.Column[int64](ctx, tx, `
		select id from crosswalk.messages where object_id = any($2::text[]) and object_id is not null and type = $1
		union
		select id from crosswalk.messages where id = any($3::bigint[]) and type = $1`, e.Type, e.objectIDs, indexed)
	if err != nil {
		return err
	}
	e.own, err = entries(ctx, tx, slices.Concat(naming, ended, e.deliveries, e.Also))
	for i := range e.own {
		e.oldNames = append(e.oldNames, e.own[i].name())
	}
	return err
}

func (f *found) ownNumbers() []int64 {
	numbers := make([]int64, len(f.own))
	for i := range f.own {
		numbers[i] = f.own[i].Number
	}
	return numbers
}

func (f *found) otherNumbers() []int64 {
	numbers := make([]int64, len(f.others))
	for i, m := range f.others {
		numbers[i] = m.Number
	}
	return numbers
}

// findOthers finds the messages that refer to the object, those of the same records, and then those that name any of
// all these as their root, or have waited behind one.
func (e *erasure) findOthers(ctx context.Context, tx pgx.Tx) error {
	keys := journal.Mentions(e.named, journal.Refers)
	referring, err := journal.Mentioning(ctx, tx, keys)
	if err != nil {
		return err
	}
	if err := e.addOthers(ctx, tx, referring); err != nil {
		return err
	}
	if e.unmentioned, err = index.Unmentioned(ctx, tx, "ref", e.named.ID); err != nil {
		return err
	}
	shared := map[int64]bool{}
	for i := range e.own {
		shared[e.own[i].Record], e.records = e.own[i].Record != 0, append(e.records, e.own[i].Record)
	}
	for _, m := range e.others {
		m.refers, e.records = true, append(e.records, m.Record)
	}
	e.records = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(e.records))), func(id int64) bool { return id == 0 })
	// Once a record is gone, its messages are known by their numbers, which follow its id.
	siblings, err := pg.Column[int64](ctx, tx, `
		select unnest(coalesce((select messages from crosswalk.records where id = k.id), array(
			select id from crosswalk.messages where id between k.id and k.id + 1000 and record = k.id)))
		from unnest($1::bigint[]) k(id)`, e.records)
	if err != nil {
		return err
	}
	if err := e.addOthers(ctx, tx, siblings); err != nil {
		return err
	}
	for _, m := range e.others {
		if shared[m.Record] || erased.Spells(m.MessageID, e.spelt(m)) {
			m.newID, e.oldNames = e.key.Name(m.Source, m.MessageID), append(e.oldNames, m.name())
		}
	}
	if err := e.findFollowers(ctx, tx); err != nil {
		return err
	}
	for _, m := range e.others {
		if m.Root != "" && (slices.Contains(e.oldNames, message.Name(m.Source, m.Root)) || erased.Spells(m.Root, e.spelt(m))) {
			m.newRoot = e.key.Name(m.Source, m.Root)
		}
	}
	return e.findAsking(ctx, tx)
}

// spelt returns the identifiers that a message's name may spell by more than chance.
func (e *erasure) spelt(m *other) []message.Identifier {
	ids := e.distinctive()
	for _, id := range e.named.ID {
		if slices.Contains(m.Keys, journal.Mention(e.Type, id, journal.Refers)) {
			ids = append(ids, id)
		}
	}
	return ids
}

// findFollowers finds the messages whose root, note or workflow may have a name that goes.
func (e *erasure) findFollowers(ctx context.Context, tx pgx.Tx) error {
	var roots, going []int64
	add := func(m *entry) {
		going, roots = append(going, m.Number), append(roots, journal.RootMention(m.Source, m.MessageID))
		if m.Root != "" {
			roots = append(roots, journal.RootMention(m.Source, m.Root))
		}
	}
	for i := range e.own {
		add(&e.own[i])
	}
	for _, m := range e.others {
		if m.newID != m.MessageID {
			add(&m.entry)
		}
	}
	grouped, err := journal.Mentioning(ctx, tx, roots)
	if err != nil {
		return err
	}
	held, err := pg.Column[int64](ctx, tx, `select item_id from crosswalk.holds where behind = any($1::bigint[])`, going)
	if err != nil {
		return err
	}
	type failure struct {
		Number int64
		Note   string
	}
	err = pg.Each(ctx, tx, func(f failure) error {
		if slices.ContainsFunc(e.oldNames, func(name string) bool { return text.HasWord(f.Note, name) }) {
			held = append(held, f.Number)
		}
		return nil
	}, `
		select id, note from crosswalk.items where reason <> '' and queue = 'message'
		and exists (select from unnest($1::text[]) name where strpos(note, name) > 0)`, e.oldNames)
	if err != nil {
		return err
	}
	return e.addOthers(ctx, tx, append(grouped, held...))
}

// findAsking finds the messages whose handler has asked to wait for the object.
func (e *erasure) findAsking(ctx context.Context, tx pgx.Tx) error {
	keys := message.KeysOf(e.named)
	asking, err := pg.Column[int64](ctx, tx, `
		select n.item_id from unnest($1::text[], $2::text[], $3::text[]) k(type, system_id, entity_id) cross join lateral (
			select item_id from crosswalk.needs n
			where (n.type, n.system_id, n.entity_id) = (k.type, k.system_id, k.entity_id) and kind = 'handler' offset 0) n`,
		keys.Types, keys.Systems, keys.Entities)
	if err != nil {
		return err
	}
	err = e.addOthers(ctx, tx, asking)
	for _, m := range e.others {
		m.asked = slices.Contains(asking, m.Number)
	}
	return err
}

// addOthers adds those of the messages that have not been found yet.
func (f *found) addOthers(ctx context.Context, tx pgx.Tx, numbers []int64) error {
	known := map[int64]bool{}
	for _, n := range append(f.ownNumbers(), f.otherNumbers()...) {
		known[n] = true
	}
	fresh, err := entries(ctx, tx, slices.DeleteFunc(slices.Clone(numbers), func(n int64) bool { return known[n] }))
	for _, m := range fresh {
		f.others = append(f.others, &other{entry: m, newID: m.MessageID, newRoot: m.Root})
	}
	return err
}
