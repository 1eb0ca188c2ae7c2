package choose

import (
	"bytes"
	"context"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/owner"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// stored is a row of crosswalk.contributions.
type stored struct {
	Source, System, Entity string
	Deleted                bool
	identity.Mark
	Said     []byte
	Revision int64
	Last     int64
	Standing []byte
}

// storedStanding is the column of that name.
type storedStanding struct {
	standing
	upkeep
}

const storedColumns = `source, system_id, entity_id, deleted, version, message, time, said, revision, coalesce(last, 0), standing`

func (r *stored) read() (*Contribution, error) {
	c := &Contribution{Source: r.Source, Record: message.Identifier{SystemID: r.System, EntityID: r.Entity}, Revision: r.Revision}
	var said *node
	if err := json.Unmarshal(r.Said, &said); err != nil {
		return nil, err
	}
	if r.Standing == nil {
		// Before schema 032, only the values said which messages they were from.
		said.every(func(leaf *node) bool { r.Message = max(r.Message, leaf.Message); return true })
		c.sum = earlier(r.Mark, r.Deleted, said)
		c.Since = untold
		return c, nil
	}
	var s storedStanding
	err := json.Unmarshal(r.Standing, &s)
	c.sum, c.upkeep = sum{Deleted: r.Deleted, Mark: r.Mark, Last: r.Last, standing: s.standing, said: said}, s.upkeep
	return c, err
}

// Load reads the states of any number of subjects in one round trip. own is our system's id.
// Whoever loads them may go on to write chosen values, so it also calls Writing.
func Load(ctx context.Context, db pg.DB, own string, subjects []Subject) ([]*State, error) {
	states := make([]*State, len(subjects))
	var keys message.Keys
	var keyOwners, objectOwners []int
	var types, objectIDs []string
	for i, s := range subjects {
		states[i] = &State{Subject: s, own: own}
		seen := map[message.Identifier]bool{}
		ids, some, err := states[i].needed(ctx, db)
		if err != nil {
			return nil, err
		}
		states[i].partial = some
		for _, id := range ids {
			id = message.Identifier{SystemID: id.SystemID, EntityID: message.Normalize(id.EntityID)}
			if !seen[id] {
				seen[id], keyOwners = true, append(keyOwners, i)
				keys.Add(s.Aliases.Type, id)
			}
		}
		if s.ObjectID != "" {
			objectOwners, types, objectIDs = append(objectOwners, i), append(types, s.Aliases.Type), append(objectIDs, s.ObjectID)
		}
	}
	var b pgx.Batch
	Writing(&b)
	type contribution struct {
		Owner int
		stored
	}
	pg.QueueEach(&b, func(r contribution) error {
		c, err := r.read()
		states[r.Owner].Contributions = append(states[r.Owner].Contributions, c)
		return err
	}, `
		select k.owner, c.* from unnest($1::integer[], $2::text[], $3::text[], $4::text[]) k(owner, type, system_id, entity_id)
		cross join lateral (
			select `+storedColumns+` from crosswalk.contributions c
			where (c.type, c.system_id, c.entity_id) = (k.type, k.system_id, k.entity_id) offset 0) c`,
		keyOwners, keys.Types, keys.Systems, keys.Entities)
	if len(objectOwners) > 0 {
		loadGiven(&b, states, objectOwners, types, objectIDs)
	}
	return states, pg.Send(ctx, db, &b)
}

// loadGiven reads what each object's handler was given or, for one that is not remembered, who has written to it.
func loadGiven(b *pgx.Batch, states []*State, owners []int, types, objectIDs []string) {
	type row struct {
		Owner   int
		Given   []byte
		Source  string
		Deleted bool
		Version *int64
		Message int64
		Time    *time.Time
	}
	pg.QueueEach(b, func(r row) error {
		s := states[r.Owner]
		if r.Given == nil {
			s.addEarlier(r.Source, identity.Mark{Version: r.Version, Message: r.Message, Time: r.Time}, r.Deleted)
			return nil
		}
		if s.stored = r.Given; string(r.Given) == stale {
			s.forgetAll()
			return nil
		}
		return json.Unmarshal(r.Given, &s.given)
	}, `
		select k.owner, g.* from unnest($1::integer[], $2::text[], $3::text[]) k(owner, type, object_id)
		cross join lateral (
			with chosen as (select given from crosswalk.chosen c where (c.type, c.object_id) = (k.type, k.object_id))
			select given, '', false, null::bigint, 0::bigint, null::timestamptz from chosen
			union all
			select null, source, (select deleted from crosswalk.objects o where (o.type, o.object_id) = (k.type, k.object_id)),
				version, message, time
			from crosswalk.marks m
			where (m.type, m.object_id) = (k.type, k.object_id) and source <> $4 and not exists (select from chosen where given::text <> $5)
		) g`, owners, types, objectIDs, message.RepairSource, stale)
	pg.QueueEach(b, func(r struct{ Owner int }) error { states[r.Owner].Edited = true; return nil }, `
		select k.owner from unnest($1::integer[], $2::text[], $3::text[]) k(owner, type, object_id)
		where exists (select from crosswalk.edits e where (e.type, e.object_id) = (k.type, k.object_id) offset 0)`,
		owners, types, objectIDs)
}

// LoadObjects is Load for objects that are known by their ids.
func LoadObjects(ctx context.Context, db pg.DB, own, typ string, objectIDs ...string) ([]*State, error) {
	objects := make([]*identity.Resolution, len(objectIDs))
	for i, id := range objectIDs {
		objects[i] = &identity.Resolution{Type: typ, Verdict: identity.Found, Object: identity.Object{ID: id}}
	}
	aliases, err := identity.Known(own).Aliases(ctx, db, objects)
	if err != nil {
		return nil, err
	}
	subjects := make([]Subject, len(objectIDs))
	for i, id := range objectIDs {
		subjects[i] = Subject{Aliases: aliases[i], ObjectID: id}
	}
	return Load(ctx, db, own, subjects)
}

// Save writes the contributions that have changed, and what each object's handler has been given.
func Save(b *pgx.Batch, states ...*State) error {
	var rows contributionRows
	var types, objectIDs, givens []string
	var events eventRows
	for _, s := range states {
		for _, c := range s.outdated {
			c.remove(b, s.Aliases.Type, c.Record, "contributions", "sayings")
		}
		s.outdated = nil
		if err := events.add(s); err != nil {
			return err
		}
		for _, c := range s.Contributions {
			if err := rows.add(b, s.Aliases.Type, c); err != nil {
				return err
			}
		}
		if len(s.taken) > 0 {
			b.Queue(`delete from crosswalk.edits where id = any($1::bigint[])`, s.taken)
		}
		if s.ObjectID == "" {
			continue
		}
		raw, err := json.Marshal(&s.given, json.Deterministic(true))
		if err != nil {
			return err
		}
		if bytes.Equal(raw, s.stored) {
			continue
		}
		s.stored = raw
		types, objectIDs, givens = append(types, s.Aliases.Type), append(objectIDs, s.ObjectID), append(givens, string(raw))
	}
	rows.write(b)
	events.write(b)
	if len(types) > 0 {
		b.Queue(`
			insert into crosswalk.chosen (type, object_id, given)
			select type, object_id, given::json from unnest($1::text[], $2::text[], $3::text[]) n(type, object_id, given)
			on conflict (type, object_id) do update set given = excluded.given`,
			types, objectIDs, givens)
	}
	return nil
}

// remove deletes the rows that some tables have for the contribution under an identifier.
func (c *Contribution) remove(b *pgx.Batch, typ string, on message.Identifier, tables ...string) {
	for _, table := range tables {
		b.Queue(`delete from crosswalk.`+table+` where `+ofRecord, typ, on.SystemID, on.EntityID, c.Source)
	}
}

// contributionRows holds contributions as the columns that unnest takes.
type contributionRows struct {
	keys                             message.Keys
	sources, said, refers, standings []string
	deleted                          []bool
	versions                         []*int64
	messages, revisions, lasts       []int64
	times                            []*time.Time
	sayings                          sayingRows
}

func (r *contributionRows) add(b *pgx.Batch, typ string, c *Contribution) error {
	if !c.unsaved {
		return nil
	}
	if c.hungOn != nil {
		c.remove(b, typ, *c.hungOn, "contributions")
		b.Queue(`update crosswalk.sayings set (system_id, entity_id) = ($5, $6) where `+ofRecord,
			typ, c.hungOn.SystemID, c.hungOn.EntityID, c.Source, c.Record.SystemID, c.Record.EntityID)
	}
	if c.restarts {
		c.remove(b, typ, c.Record, "sayings")
	}
	for _, s := range c.added {
		if err := r.sayings.add(typ, c, s); err != nil {
			return err
		}
	}
	c.unsaved, c.hungOn, c.restarts, c.added = false, nil, false, nil
	if c.void() {
		c.remove(b, typ, c.Record, "contributions")
		return nil
	}
	said, err := c.said.MarshalJSON()
	if err != nil {
		return err
	}
	standing, err := json.Marshal(&storedStanding{c.standing, c.upkeep})
	r.keys.Add(typ, c.Record)
	r.sources, r.said, r.deleted = append(r.sources, c.Source), append(r.said, string(said)), append(r.deleted, c.Deleted)
	r.versions, r.messages = append(r.versions, c.Mark.Version), append(r.messages, c.Mark.Message)
	r.times, r.revisions, r.refers = append(r.times, c.Mark.Time), append(r.revisions, c.Revision), append(r.refers, pg.ArrayOf(c.said.refers()))
	r.lasts, r.standings = append(r.lasts, c.Last), append(r.standings, string(standing))
	return err
}

func (r *contributionRows) write(b *pgx.Batch) {
	r.sayings.write(b)
	if len(r.sources) == 0 {
		return
	}
	const values = `deleted, version, message, time, said, revision, last, standing, refers`
	b.Queue(`
		insert into crosswalk.contributions (type, source, system_id, entity_id, `+values+`)
		select type, source, system_id, entity_id, deleted, version, message, time, said::json, revision, nullif(last, 0), standing::json,
			nullif(refers, '{}')::bigint[]
		from unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::boolean[], $6::bigint[], $7::bigint[], $8::timestamptz[],
			$9::text[], $10::bigint[], $11::bigint[], $12::text[], $13::text[]) n(type, source, system_id, entity_id, `+values+`)
		on conflict (type, system_id, entity_id, source)
		do update set (`+values+`) = (excluded.`+strings.ReplaceAll(values, ", ", ", excluded.")+`)`,
		r.keys.Types, r.sources, r.keys.Systems, r.keys.Entities, r.deleted, r.versions, r.messages, r.times, r.said,
		r.revisions, r.lasts, r.standings, r.refers)
}

// Object names one by its type and id.
type Object = owner.Object

// Referrers returns the objects with a contribution that refers to any of the identifiers, sorted.
func Referrers(ctx context.Context, db pg.DB, own string, to message.Reference) ([]Object, error) {
	return pg.All[Object](ctx, db, `
		select distinct c.type, o.object_id from crosswalk.contributions c cross join lateral (
			select object_id from crosswalk.identifiers i
			where (i.type, i.system_id, i.entity_id) = (c.type, c.system_id, c.entity_id)
			union all
			select coalesce(merged_into, object_id) from crosswalk.objects o
			where c.system_id = $2 and o.type = c.type and o.object_id in (c.entity_id, upper(c.entity_id))
		) o where c.refers && $1::bigint[] order by 1, 2`, referenceKeys(to), own)
}

// WithContributions returns the objects of those rows of the id map on which a contribution hangs, sorted.
func WithContributions(ctx context.Context, db pg.DB, rows []identity.Row) ([]Object, error) {
	var keys message.Keys
	var objectIDs []string
	for _, r := range rows {
		keys.Add(r.Type, r.Identifier)
		objectIDs = append(objectIDs, r.ID)
	}
	return pg.All[Object](ctx, db, `
		select distinct type, object_id from unnest($1::text[], $2::text[], $3::text[], $4::text[]) k(type, system_id, entity_id, object_id)
		where exists (select from crosswalk.contributions c where (c.type, c.system_id, c.entity_id) = (k.type, k.system_id, k.entity_id) offset 0)
		order by 1, 2`, keys.Types, keys.Systems, keys.Entities, objectIDs)
}
