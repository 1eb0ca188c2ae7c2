package waits

import (
	"cmp"
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/pg"
)

// InMap is the SQL condition that the identifier in a row's type, system_id and entity_id is in the id map.
func InMap(row string) string {
	return `exists (select from crosswalk.identifiers m
		where (m.type, m.system_id, m.entity_id) = (` + row + `.type, ` + row + `.system_id, ` + row + `.entity_id) offset 0)`
}

// Claimants is a query for the active messages that carry a row's identifier, or one that shares its tombstone.
// Its columns are id and brings, which says that the message can create its object or has one.
// own is the SQL for our system's id.
func Claimants(row, own string) string {
	return `
		select i.id, i.creates and not i.deferred or exists (
			select from crosswalk.claims c where c.item_id = i.id and (` + InMap("c") + ` or c.system_id = ` + own + `::text and exists (
				select from crosswalk.objects o where (o.type, o.object_id) = (c.type, c.entity_id) offset 0)) offset 0) as brings
		from (
			select distinct c.item_id
			from (
				select ` + row + `.system_id, ` + row + `.entity_id
				union all
				select system_id, entity_id from crosswalk.tombstones where tombstone = (
					select tombstone from crosswalk.tombstones t
					where (t.type, t.system_id, t.entity_id) = (` + row + `.type, ` + row + `.system_id, ` + row + `.entity_id))
			) alias cross join lateral (
				select item_id from crosswalk.claims c
				where (c.type, c.system_id, c.entity_id) = (` + row + `.type, alias.system_id, alias.entity_id) offset 0) c
		) claimant cross join lateral (select * from crosswalk.items where id = claimant.item_id and active offset 0) i`
}

// Missing is an object that parked messages need, and that no queued message brings.
type Missing struct {
	Type        string   `json:"type"`
	Identifiers []string `json:"identifiers"`
	// Blocks counts the messages that need it, and all that wait on those in turn.
	Blocks int64 `json:"blocks"`
	// Stopped, unless it is 0, is the number of a message that has brought it, and has failed or been stopped.
	Stopped int64 `json:"stopped,omitempty"`
}

// MostMissed returns the missing objects that block the most messages. own is our system's id.
// Unless types is nil, it keeps those.
func MostMissed(ctx context.Context, db pg.DB, own string, types []string, limit int) ([]Missing, error) {
	all, err := pg.All[Missing](ctx, db, `
		with recursive awaited as (`+awaited+`
		), coming as materialized (
			select k.*, `+InMap("k")+` or exists (select from (`+Claimants("k", "$1")+`) s where brings) as coming
			from (select distinct type, system_id, entity_id from awaited) k
		), blocked as (
			select type, array_agg(system_id || ':' || entity_id order by system_id, entity_id) as ids, item_id
			from awaited join coming using (type, system_id, entity_id) group by item_id, need, type
			having not bool_or(coming and system_id <> $1)
			union
			select b.type, b.ids, next.item_id from blocked b cross join lateral (`+behind+`) next
		)
		select type, ids, count(*), 0 from blocked where $3::text[] is null or type = any($3)
		group by 1, 2 order by 3 desc, 1, 2 limit $2`, own, 2*limit, types)
	// Messages may know one object by more or fewer of its identifiers. It gets one row, with the count of its list.
	var objects []Missing
	var b pgx.Batch
	for _, m := range all {
		i := slices.IndexFunc(objects, func(o Missing) bool { return o.Type == m.Type && slices.Contains(m.Identifiers, o.Identifiers[0]) })
		j := slices.IndexFunc(objects, func(o Missing) bool { return o.Type == m.Type && slices.Contains(o.Identifiers, m.Identifiers[0]) })
		switch {
		case i < 0 && j >= 0:
			objects[j].Identifiers = slices.Concat(m.Identifiers[:1], slices.DeleteFunc(objects[j].Identifiers, func(id string) bool { return id == m.Identifiers[0] }))
		case i < 0 && len(objects) < limit:
			objects = append(objects, m)
		}
	}
	for i := range objects {
		m := &objects[i]
		b.Queue(`
			select (select count(*) from (`+BlockedBy("$1", "$2")+`) b), coalesce((
				select max(c.item_id) from unnest($3::text[]) id, generate_series(1, length(id)) colon cross join lateral (
					select item_id from crosswalk.claims where (type, system_id, entity_id) = ($1, left(id, colon - 1), substr(id, colon + 1)) offset 0) c
				where substr(id, colon, 1) = ':' and (select creates and not active from crosswalk.items i where i.id = c.item_id)), 0)`,
			m.Type, m.Identifiers[0], m.Identifiers).QueryRow(func(row pgx.Row) error { return row.Scan(&m.Blocks, &m.Stopped) })
	}
	err = cmp.Or(err, pg.Send(ctx, db, &b))
	return append([]Missing{}, objects...), err
}

// awaited is a query for the identifiers that items wait for.
const awaited = `
	select item_id, need::text, type, system_id, entity_id from crosswalk.needs
	union all
	select item_id, 'later ' || name, type, system_id, entity_id from crosswalk.later_waits l
	where name <> '' and not exists (select from crosswalk.needs n where n.item_id = l.item_id and kind <> 'object' offset 0)`

// behind is a query for the items that wait on the item b.item_id.
const behind = `
	select item_id from crosswalk.holds where behind = b.item_id
	union all
	select n.item_id from crosswalk.claims c cross join lateral (
		select item_id from crosswalk.needs n
		where (n.type, n.system_id, n.entity_id) = (c.type, c.system_id, c.entity_id) offset 0) n
	where c.item_id = b.item_id and (select creates from crosswalk.items where id = b.item_id)`

// BlockedBy is a query for the items that wait for an identifier, and all that wait on those in turn. Its arguments are
// the SQL for a type, and for SYSTEM:ENTITY, of which both parts may hold colons.
func BlockedBy(typ, identifier string) string {
	return `
		with recursive blocked as (
			select a.item_id from (select ` + identifier + `::text as id) written, generate_series(1, length(id)) colon
			cross join lateral (
				select item_id from (` + awaited + `) a
				where (type, system_id, entity_id) = (` + typ + `, left(id, colon - 1), substr(id, colon + 1)) offset 0) a
			where substr(id, colon, 1) = ':'
			union
			select next.item_id from blocked b cross join lateral (` + behind + `) next
		) table blocked`
}
