package order

import (
	"cmp"
	"context"

	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/queue/waits"
)

// Freer returns the next message about the object that holds a unique value, if the one at p may wait for it. The
// place has that object's aliases.
//
// It may wait for an earlier one. The rows of an export have no order, so it may also wait for a later one that cannot
// be waiting for it in turn: a delete, or any if its own object is new and so holds no value.
func Freer(ctx context.Context, db pg.DB, p Place, isNew bool) (*waits.Hold, error) {
	keys := message.KeysOf(p.Aliases)
	holds, err := pg.All[waits.Hold](ctx, db, `
		select 'value', i.id, i.external_id, i.revision from (
			select i.* from unnest($1::text[], $2::text[], $3::text[]) k(type, system_id, entity_id) cross join lateral (
				select i.* from crosswalk.claims c cross join lateral (select * from crosswalk.items where id = c.item_id offset 0) i
				where (c.type, c.system_id, c.entity_id) = (k.type, k.system_id, k.entity_id) and i.active and i.id <> $4
				order by c.type, c.system_id, c.entity_id, c.item_id limit 1) i
			order by i.id limit 1) i
		where (i.id < $4 or (i.source, i.group_id) <> ($6, $7) and ($5 or i.operation = 'delete'))
		and not exists (select from crosswalk.holds where item_id = i.id and behind = $4)`,
		keys.Types, keys.Systems, keys.Entities, p.Number, isNew, p.Source, cmp.Or(p.RootMessageID, p.MessageID))
	if err != nil || len(holds) == 0 {
		return nil, err
	}
	return &holds[0], nil
}
