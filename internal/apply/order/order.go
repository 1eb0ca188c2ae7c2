// Package order decides which queued message holds another back.
package order

import (
	"context"
	"slices"

	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/queue/waits"
)

// Place is a message in line.
type Place struct {
	*journal.Body
	// Aliases holds every identifier under which another message could reach the same object.
	Aliases message.Reference
}

// Earlier is a queued message that stands before another.
type Earlier struct {
	waits.Hold
	// Creates says whether it could create a missing object.
	Creates bool
}

// An item is before a place if it is active and older, unless it is a child of the place's own group.
const (
	earlierColumns = `'predecessor', i.id, i.external_id, i.revision, i.creates and not i.deferred`
	before         = `i.active and (i.source, i.group_id) <> (k.source, k.message_id)`
)

// manyAliases is how many a place must have for contested to be worth a round trip.
const manyAliases = 100

// contested leaves out aliases that no earlier message claims, if there are fewer claims to read than aliases to ask about.
func (p Place) contested(ctx context.Context, db pg.DB) ([]message.Identifier, error) {
	all := p.Aliases.ID
	if len(all) <= manyAliases {
		return all, nil
	}
	type claim struct{ Type, System, Entity string }
	earlier, err := pg.All[claim](ctx, db, `
		select type, system_id, entity_id from crosswalk.claims where item_id < $1 order by item_id desc limit $2`, p.Number, len(all))
	if err != nil || len(earlier) == len(all) {
		return all, err
	}
	claimed := map[claim]bool{}
	for _, c := range earlier {
		claimed[c] = true
	}
	return slices.DeleteFunc(slices.Clone(all), func(id message.Identifier) bool { return !claimed[claim{p.Type, id.SystemID, id.EntityID}] }), nil
}

// Nearest returns, for each place, the last message before it that shares an alias, or nil.
func Nearest(ctx context.Context, db pg.DB, places []Place) ([]*Earlier, error) {
	var keys message.Keys
	var owners []int
	var numbers []int64
	var sources, ids []string
	for i, p := range places {
		aliases, err := p.contested(ctx, db)
		if err != nil {
			return nil, err
		}
		keys.Add(p.Type, aliases...)
		for range aliases {
			owners, numbers = append(owners, i), append(numbers, p.Number)
			sources, ids = append(sources, p.Source), append(ids, p.MessageID)
		}
	}
	type row struct {
		Owner int
		Earlier
	}
	nearest := make([]*Earlier, len(places))
	err := pg.Each(ctx, db, func(r row) error {
		if e := nearest[r.Owner]; e == nil || e.Behind < r.Behind {
			nearest[r.Owner] = &r.Earlier
		}
		return nil
	}, `
		select k.owner, e.*
		from unnest($1::text[], $2::text[], $3::text[], $4::integer[], $5::bigint[], $6::text[], $7::text[])
			k(type, system_id, entity_id, owner, number, source, message_id)
		cross join lateral (
			select `+earlierColumns+`
			from crosswalk.claims c cross join lateral (select * from crosswalk.items where id = c.item_id offset 0) i
			where (c.type, c.system_id, c.entity_id) = (k.type, k.system_id, k.entity_id) and c.item_id < k.number and `+before+`
			order by c.type desc, c.system_id desc, c.entity_id desc, c.item_id desc limit 1
		) e`, keys.Types, keys.Systems, keys.Entities, owners, numbers, sources, ids)
	return nearest, err
}
