package choose

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// A contribution's sayings are read only when their order matters: for a message that is late or replayed, and for an undo.

// follow adds a saying to the contribution. If that is not its last, the log must have been read.
func (c *Contribution) follow(r *Rules, s *saying) {
	before := c.sum
	switch {
	case c.void() && !c.Logged:
		first := *s
		c.First, c.sum = &first, r.plus(sum{}, s)
		first.Patch = nil
	case c.hasLog:
		c.record(s)
		c.log = append(c.log, s)
		c.sum = r.sumOf(c.log)
	default:
		c.record(s)
		c.sum = r.plus(c.sum, s)
	}
	c.noteChange(before)
}

func (c *Contribution) noteChange(before sum) {
	c.unsaved = true
	if c.Revision == 0 || before.Deleted != c.Deleted || diff(live(before.said), live(c.said)) != nil {
		c.revise()
	}
}

// live returns a tree without the values that have gone with a delete.
func live(said *node) *node {
	if said == nil || said.every(func(leaf *node) bool { return !leaf.Gone }) {
		return said
	}
	return said.changed(func(leaf node) *node {
		if leaf.Gone {
			return nil
		}
		return &leaf
	})
}

// unlogged returns the saying that the contribution is, if it has no rows of its own.
func (c *Contribution) unlogged() *saying {
	switch {
	case c.Logged || c.void():
		return nil
	case c.First == nil:
		return &saying{Base: new(c.sum), Patch: c.said}
	}
	first := *c.First
	first.Number = first.Stamp.Message
	first.Patch = c.said.changed(func(leaf node) *node {
		if leaf.Gone = false; !first.Stamped {
			leaf.Stamp = Stamp{}
		}
		return &leaf
	})
	return &first
}

// startLog gives the contribution's only saying a row.
func (c *Contribution) startLog() {
	if first := c.unlogged(); first != nil {
		c.First, c.Logged, c.unsaved = nil, true, true
		c.record(first)
	}
}

// record has Save write a saying.
func (c *Contribution) record(s *saying) {
	c.startLog()
	if s.Patch != nil && !s.Stamped && s.Base == nil {
		digest := sha256.Sum256(s.Patch.json())
		if bytes.Equal(c.Digest, digest[:12]) {
			s.Same = c.Patched
		} else {
			c.Patched, c.Digest = s.Number, digest[:12]
		}
	}
	c.added = append(c.added, s)
}

const ofRecord = `(type, system_id, entity_id, source) = ($1, $2, $3, $4)`

// storedSaying is a row of crosswalk.sayings.
type storedSaying struct {
	Number int64
	Undone bool
	Saying []byte
}

func (r storedSaying) read() (*saying, error) {
	s := &saying{Number: r.Number, Undone: r.Undone}
	return s, json.Unmarshal(r.Saying, s)
}

// ReadLogs reads the sayings that Late has asked for.
func ReadLogs(ctx context.Context, db pg.DB, states ...*State) error {
	var wanted []*Contribution
	var keys message.Keys
	var sources []string
	for _, s := range states {
		for _, c := range s.wanted {
			if !c.hasLog && c.Logged {
				wanted, sources = append(wanted, c), append(sources, c.Source)
				keys.Add(s.Aliases.Type, c.Record)
			} else if first := c.unlogged(); !c.hasLog && first != nil {
				c.log = []*saying{first}
			}
			c.hasLog = true
		}
		s.wanted = nil
	}
	if len(wanted) == 0 {
		return nil
	}
	type row struct {
		Owner int
		storedSaying
	}
	err := pg.Each(ctx, db, func(r row) error {
		s, err := r.read()
		wanted[r.Owner-1].log = append(wanted[r.Owner-1].log, s)
		return err
	}, `
		select k.n, s.* from unnest($1::text[], $2::text[], $3::text[], $4::text[]) with ordinality k(type, system_id, entity_id, source, n)
		cross join lateral (
			select message, undone, saying from crosswalk.sayings s
			where (s.type, s.system_id, s.entity_id, s.source) = (k.type, k.system_id, k.entity_id, k.source) offset 0) s`,
		keys.Types, keys.Systems, keys.Entities, sources)
	for _, c := range wanted {
		c.log = append(c.log, c.added...)
		completeLog(c.log)
	}
	return err
}

// completeLog sorts stored sayings, and gives each its patch.
func completeLog(log []*saying) {
	slices.SortFunc(log, func(a, b *saying) int { return cmp.Compare(a.Number, b.Number) })
	for _, s := range log {
		if first := find(log, s.Same); s.Same != 0 && first != nil {
			s.Patch = first.Patch
		}
	}
}

// find returns a message's saying in a log that is sorted, or nil.
func find(log []*saying, number int64) *saying {
	if i, ok := slices.BinarySearchFunc(log, number, func(s *saying, n int64) int { return cmp.Compare(s.Number, n) }); ok {
		return log[i]
	}
	return nil
}

// sayingRows holds sayings as the columns that unnest takes.
type sayingRows struct {
	keys                     message.Keys
	sources, sayings, refers []string
	numbers                  []int64
	undone                   []bool
}

func (r *sayingRows) add(typ string, c *Contribution, s *saying) error {
	stored := *s
	if s.Same != 0 {
		stored.Patch = nil
	}
	raw, err := json.Marshal(&stored)
	r.keys.Add(typ, c.Record)
	r.sources, r.numbers, r.undone = append(r.sources, c.Source), append(r.numbers, s.Number), append(r.undone, s.Undone)
	r.sayings, r.refers = append(r.sayings, string(raw)), append(r.refers, pg.ArrayOf(stored.Patch.refers()))
	return err
}

func (r *sayingRows) write(b *pgx.Batch) {
	if len(r.sources) == 0 {
		return
	}
	b.Queue(`
		insert into crosswalk.sayings (type, system_id, entity_id, source, message, undone, saying, refers)
		select type, system_id, entity_id, source, message, undone, saying::json, nullif(refers, '{}')::bigint[]
		from unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::bigint[], $6::boolean[], $7::text[], $8::text[])
			n(type, system_id, entity_id, source, message, undone, saying, refers)
		on conflict (type, system_id, entity_id, source, message)
		do update set (undone, saying, refers) = (excluded.undone, excluded.saying, excluded.refers)`,
		r.keys.Types, r.keys.Systems, r.keys.Entities, r.sources, r.numbers, r.undone, r.sayings, r.refers)
}

// changeSayings lets change alter the references in the stored sayings that meet a condition.
func changeSayings(ctx context.Context, tx pgx.Tx, change func(*message.Reference), condition string, args ...any) error {
	type row struct {
		Type, System, Entity, Source string
		storedSaying
	}
	var changed sayingRows
	err := pg.Each(ctx, tx, func(r row) error {
		s, err := r.read()
		if err != nil || !s.Patch.changeRefs(change) {
			return err
		}
		return changed.add(r.Type, &Contribution{Source: r.Source, Record: message.Identifier{SystemID: r.System, EntityID: r.Entity}}, s)
	}, `select type, system_id, entity_id, source, message, undone, saying from crosswalk.sayings where `+condition, args...)
	if err != nil {
		return err
	}
	var b pgx.Batch
	changed.write(&b)
	return pg.Send(ctx, tx, &b)
}
