package waits

import (
	"context"

	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// Of returns what an item waits for.
func Of(ctx context.Context, db pg.DB, item int64) (hold *Hold, needs []Need, err error) {
	hold, err = pg.First[Hold](ctx, db, `
		select kind, behind, external_id, h.revision from crosswalk.holds h join crosswalk.items i on i.id = behind
		where item_id = $1`, item)
	if err != nil {
		return nil, nil, err
	}
	type row struct {
		Need                       int
		Kind                       NeedKind
		Name, Type, System, Entity string
	}
	last := -1
	err = pg.Each(ctx, db, func(r row) error {
		if r.Need != last {
			needs, last = append(needs, Need{Kind: r.Kind, Name: r.Name, Reference: message.Reference{Type: r.Type}}), r.Need
		}
		n := &needs[len(needs)-1]
		n.ID = append(n.ID, message.Identifier{SystemID: r.System, EntityID: r.Entity})
		return nil
	}, `select need, kind, name, type, system_id, entity_id from crosswalk.needs where item_id = $1 order by need, system_id, entity_id`, item)
	return hold, needs, err
}

// Edge says that an item waits on another. On is 0 for a need that no queued message can meet.
type Edge struct {
	Item, On int64
	// Why is the kind of hold or need, and Name the reference's.
	Why, Name string
	// Revision is a hold's.
	Revision int
}

// Edges returns what the given items wait on, or all parked items if there is none given.
//
// A need waits on the first message that could create its object or, failing that, on the first that
// carries its identifier and may teach it. An item that is held back waits for its own object only in passing.
func Edges(ctx context.Context, db pg.DB, items []int64) ([]Edge, error) {
	scope := `item_id = any($1::bigint[])`
	if len(items) == 0 {
		scope = `$1::bigint[] is null`
	}
	return pg.All[Edge](ctx, db, `
		select item_id, behind, kind, '', revision from crosswalk.holds where `+scope+`
		union all
		select item_id, unnest(coalesce(array_agg(distinct supplier) filter (where supplier > 0), '{0}')), min(kind), min(name), 0
		from crosswalk.needs n
		left join lateral (
			select i.id as supplier
			from crosswalk.claims c cross join lateral (select * from crosswalk.items where id = c.item_id offset 0) i
			where (c.type, c.system_id, c.entity_id) = (n.type, n.system_id, n.entity_id) and i.active and i.id <> n.item_id
			and (n.kind <> 'object' or i.creates and not i.deferred)
			order by i.creates and not i.deferred desc, i.id limit 1
		) s on true
		where `+scope+` and (kind <> 'object' or not exists (select from crosswalk.holds h where h.item_id = n.item_id offset 0))
		group by item_id, need`, items)
}
