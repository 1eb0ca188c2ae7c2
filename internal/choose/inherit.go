package choose

import (
	"cmp"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/message"
)

// An object may be older than what is remembered of it: a row that was in its table, or one that an earlier release
// has written. Its values are then the contribution of an unknown source, each until a known one sends that field.

// Unseen reports whether the object may have such values. See has to come before anything else is done to it.
func (s *State) Unseen() bool { return s.ObjectID != "" && !s.given.Seen }

// See takes the object as its handler has it. row is nil if the handler cannot tell.
func (s *State) See(r *Rules, row *message.Message, deleted bool) {
	s.given.Seen = true
	if deleted {
		return
	}
	held, err := r.patchOf(cmp.Or(row, &message.Message{}))
	if err != nil {
		held = &node{} // Data that is no object has no fields.
	}
	s.row = held
	gave := &node{Members: map[string]*node{dataKey: s.givenData(), refsKey: {Members: map[string]*node{}}}}
	for name := range s.given.Refs {
		gave.Members[refsKey].Members[name] = &node{Value: null}
	}
	rest := cmp.Or(held.without(gave), &node{})
	s.inherit(rest)
	s.given.Data = overlay(parseData(rest.get(dataKey).json()), s.givenData()).json()
	for _, name := range keysOf(rest.get(refsKey)) {
		s.giveRef(name, s.rowLinks(name))
	}
}

// Inherit takes values of no known source that the handler does not have yet. A null ends one.
func (s *State) Inherit(r *Rules, m *message.Message) error {
	patch, err := r.patchOf(&message.Message{Data: m.Data, Refs: m.Refs})
	if err != nil {
		return err
	}
	for _, c := range s.Contributions {
		if c.speaks() {
			patch = patch.without(c.said)
		}
	}
	if len(keysOf(patch.get(dataKey), patch.get(refsKey))) > 0 {
		s.inherit(patch)
	}
	return nil
}

func (s *State) inherit(values *node) {
	i := slices.IndexFunc(s.Contributions, func(c *Contribution) bool {
		return c.Source == message.UnknownSource && c.Record == s.ownRecord()
	})
	if i < 0 {
		c := &Contribution{Source: message.UnknownSource, Record: s.ownRecord(), sum: earlier(identity.Mark{}, false, &node{})}
		i, s.Contributions = len(s.Contributions), append(s.Contributions, c)
	}
	c := s.Contributions[i]
	c.said, c.unsaved = overlay(c.said, values), true
}

func (s *State) ownRecord() message.Identifier {
	return message.Identifier{SystemID: s.own, EntityID: message.Normalize(s.ObjectID)}
}

func (s *State) giveRef(name string, links Links) {
	refs := map[string]Links{name: links}
	for other, links := range s.given.Refs {
		if other != name {
			refs[other] = links
		}
	}
	s.given.Refs = refs
}

// addEarlier notes a source that has written to the object before it was remembered. What it said is not known, but
// it has a record, which keeps the object from being deleted by the others.
func (s *State) addEarlier(source string, mark identity.Mark, deleted bool) {
	if slices.ContainsFunc(s.Contributions, func(c *Contribution) bool { return c.Source == source }) {
		return
	}
	records := slices.DeleteFunc(slices.Clone(s.Aliases.ID), func(id message.Identifier) bool { return id.SystemID != source })
	if len(records) == 0 || source == s.own {
		records = []message.Identifier{s.ownRecord()}
	}
	for _, id := range records {
		id.SystemName = ""
		s.Contributions = append(s.Contributions,
			&Contribution{Source: source, Record: id, sum: earlier(mark, deleted, &node{}), unsaved: true})
	}
}

// forgetAll is for an object that has been written past what is remembered of it.
func (s *State) forgetAll() {
	for _, c := range s.Contributions {
		if c.Source != message.CorrectionSource {
			s.outdated = append(s.outdated, c)
		}
	}
	s.Contributions = slices.DeleteFunc(s.Contributions, func(c *Contribution) bool { return c.Source != message.CorrectionSource })
	s.given = given{}
}

// Bypass notes that objects have been written without their contributions, as by a Go handler without choose.
func Bypass(b *pgx.Batch, objects []identity.Applied) {
	var types, ids []string
	for _, o := range objects {
		types, ids = append(types, o.Type), append(ids, o.ObjectID)
	}
	if len(ids) > 0 {
		b.Queue(`
			update crosswalk.chosen set given = $3::text::json where ctid = any(array(
				select c.ctid from unnest($1::text[], $2::text[]) k(type, object_id) cross join lateral (
					select ctid from crosswalk.chosen c where (c.type, c.object_id) = (k.type, k.object_id) and given::text <> $3 offset 0) c))`,
			types, ids, stale)
	}
}

// stale is stored for such an object in the place of what its handler was given.
const stale = `{"stale":true}`

// Current is the condition that a row of crosswalk.chosen is not.
const Current = `given::text <> '` + stale + `'`
