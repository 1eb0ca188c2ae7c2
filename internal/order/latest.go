package order

import (
	"context"

	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// Snapshots is a message's neighbours from its own source, for a type with "order: latest".
type Snapshots struct {
	// Older is the nearest earlier one, which must look again now that it has a successor. 0 means none.
	Older int64
	// Newer names a later one that is on its way and makes this one pointless.
	Newer string
}

// Neighbours finds them. Where both have a Version, it says which is newer. Only an upsert can
// stand in for a message whose object is not live, since the others would never create it.
func Neighbours(ctx context.Context, db pg.DB, p Place, live bool) (s Snapshots, err error) {
	const sameSource = `
		from unnest($1::text[], $2::text[], $3::text[]) k(type, system_id, entity_id) cross join lateral (
			select i.id, i.external_id
			from crosswalk.claims c cross join lateral (select * from crosswalk.items where id = c.item_id offset 0) i
			where (c.type, c.system_id, c.entity_id) = (k.type, k.system_id, k.entity_id)
			and i.source = $4 and i.status in ('received', 'waiting', 'retrying') and i.operation <> 'identify'`
	keys := message.KeysOf(p.Aliases)
	err = db.QueryRow(ctx, `
		select coalesce((select max(id) `+sameSource+` and c.item_id < $5 order by c.item_id desc limit 1) i), 0),
			coalesce((select external_id `+sameSource+` and c.item_id > $5 and coalesce(i.version > $6::bigint, true)
				and (i.creates or $7 and (i.operation <> 'update' or $8 <> 'delete')) order by c.item_id limit 1) i limit 1), '')`,
		keys.Types, keys.Systems, keys.Entities, p.Source, p.Number, p.Version, live, p.Operation).Scan(&s.Older, &s.Newer)
	return s, err
}
