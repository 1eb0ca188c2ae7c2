package export

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/choose"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/message/status"
)

// subject is one source's view of an object, under one identifier.
type subject struct {
	Source, Type, System, Entity string
	// Identify asks about identify messages, which say nothing of the object and are compared only with one another.
	Identify bool
}

func subjectOf(m *message.Parsed, id message.Identifier) subject {
	return subject{m.Source, m.Type, id.SystemID, id.EntityID, m.Operation == message.Identify}
}

// memberOf names a message's object by its source's own identifier, or else by its first.
func memberOf(m *message.Parsed) subject {
	own := slices.IndexFunc(m.ID, func(id message.Identifier) bool { return id.SystemID == m.Source })
	return subjectOf(m, m.ID[max(own, 0)])
}

// subjects holds a list of them as the columns that SQL's unnest takes.
type subjects struct {
	sources, types, systems, entities []string
	identify                          []bool
}

func columnsOf(all []subject) (c subjects) {
	for _, s := range all {
		c.sources, c.types, c.identify = append(c.sources, s.Source), append(c.types, s.Type), append(c.identify, s.Identify)
		c.systems, c.entities = append(c.systems, s.System), append(c.entities, s.Entity)
	}
	return c
}

// said is the last message of a subject's source about its object. Its Number is 0 if there is none.
type said struct {
	Number  int64
	Digest  []byte
	Status  status.Status
	Deletes bool
}

// standing is all that is known about a subject.
type standing struct {
	// Member is 0 if the mapping's exports have not had it.
	Member     int64
	Reported   bool
	RecordHash []byte
	ObjectID   string
	said
	// overwritten means that its source may have had other values since it said that.
	overwritten bool
}

// These queries are about a subject k, and take our own system's id as $2.
//
// They may be planned while a table is empty, and any index looks as good as another. So a range of one value stands
// where only the right index should give the order, and || ” where a column should choose none.
const (
	objectOf = `
		select case when k.system_id = $2 then k.entity_id collate "C" else (
			select object_id from crosswalk.identifiers i
			where (i.type, i.system_id, i.entity_id) = (k.type, k.system_id, k.entity_id) limit 1) end as object_id
		offset 0`
	// lastFinished needs that object as o. Where the source's record is remembered, its own last message counts.
	// A discarded message has no object, and so is not found. Nor is one that a replay made in vain, or that is undone.
	lastFinished = `
		(select id, digest, status, operation from crosswalk.messages where not k.identify and id = (
			select last from crosswalk.contributions c
			where (c.type, c.system_id, c.entity_id, c.source) = (k.type, k.system_id, k.entity_id, k.source) and exists (
				select from crosswalk.chosen g where (g.type, g.object_id) = (k.type, o.object_id) and ` + choose.Current + ` offset 0)))
		union all
		(select id, digest, status, operation from crosswalk.messages m
		where m.object_id between o.object_id and o.object_id and m.type = k.type and m.source = k.source
			and (m.operation = 'identify') = k.identify and (m.status = 'done' or m.place is null) and undone_by is null
		order by m.object_id desc, m.id desc limit 1)
		limit 1`
)

// standings reads the finished messages and the queue in one statement, so that none is missed as it finishes.
func (e *Export) standings(ctx context.Context, tx pgx.Tx, all []subject) ([]standing, error) {
	if len(all) == 0 {
		return nil, nil
	}
	c := columnsOf(all)
	rows, _ := tx.Query(ctx, `
		select coalesce(member.id, 0), member.reported is not null, member.record_hash, coalesce(o.object_id, ''),
			coalesce(last.id, 0), last.digest, coalesce(last.status, ''), coalesce(last.operation = 'delete', false)
		from unnest($3::text[], $4::text[], $5::text[], $6::text[], $7::boolean[])
			with ordinality k(source, type, system_id, entity_id, identify, n)
		left join lateral (
			select id, reported, record_hash from crosswalk.export_members m
			where (m.type, m.system_id, m.entity_id, m.source) = (k.type, k.system_id, k.entity_id, k.source)
				and m.mapping || '' = $1 offset 0
		) member on true
		cross join lateral (`+objectOf+`) o
		left join lateral (
			(`+lastFinished+`)
			union all
			select id, digest, status, operation from crosswalk.messages where o.object_id is null and id = (
				select message from crosswalk.tombstone_marks where source = k.source and tombstone = (
					select tombstone from crosswalk.tombstones t
					where (t.type, t.system_id, t.entity_id) = (k.type, k.system_id, k.entity_id)))
			union all
			select m.id, m.digest, (select status from crosswalk.items where id between m.id and m.id order by id), m.operation
			from (
				select k.system_id, k.entity_id
				union all
				select $2, o.object_id
				union all
				select system_id, entity_id from crosswalk.identifiers a where (a.type, a.object_id) = (k.type, o.object_id)
			) alias cross join lateral (
				select item_id from crosswalk.claims c
				where (c.type, c.system_id, c.entity_id) = (k.type, alias.system_id, alias.entity_id) offset 0
			) c cross join lateral (
				select id, source, digest, operation from crosswalk.messages where id = c.item_id offset 0
			) m
			where m.source = k.source and (m.operation = 'identify') = k.identify
			order by 1 desc limit 1
		) last on true
		order by k.n`, // The rows carry the error.
		e.Mapping, e.Config.SystemID, c.sources, c.types, c.systems, c.entities, c.identify)
	found := make([]standing, 0, len(all))
	var s standing
	columns := []any{&s.Member, &s.Reported, &s.RecordHash, &s.ObjectID, &s.Number, &s.Digest, &s.Status, &s.Deletes}
	_, err := pgx.ForEachRow(rows, columns, func() error { found = append(found, s); return nil })
	return found, err
}

// standingsOf is standings for messages. Where the map does not know a message's object, its other identifiers
// may lead to one, or to a message in the queue.
func (e *Export) standingsOf(ctx context.Context, tx pgx.Tx, messages []*message.Parsed) ([]standing, error) {
	members := make([]subject, len(messages))
	for i, m := range messages {
		members[i] = memberOf(m)
	}
	found, err := e.standings(ctx, tx, members)
	if err != nil {
		return nil, err
	}
	var others []subject
	var owners []int
	for i, m := range messages {
		for _, id := range m.ID {
			if other := subjectOf(m, id); found[i].ObjectID == "" && other != members[i] {
				others, owners = append(others, other), append(owners, i)
			}
		}
	}
	more, err := e.standings(ctx, tx, others)
	for i, s := range more {
		if own := &found[owners[i]]; s.Number > own.Number {
			own.ObjectID, own.said = s.ObjectID, s.said
		}
	}
	return found, err
}
