package waits

import (
	"context"

	"github.com/crosswalk/crosswalk/internal/pg"
)

// Missing is an object that parked messages need.
type Missing struct {
	Type        string   `json:"type"`
	Identifiers []string `json:"identifiers"`
	// Blocks counts the messages that need it, and those in line behind them.
	Blocks int64 `json:"blocks"`
}

// MostMissed returns the missing objects that block the most messages.
func MostMissed(ctx context.Context, db pg.DB, limit int) ([]Missing, error) {
	return pg.All[Missing](ctx, db, `
		with recursive blocked as (
			select type, array_agg(system_id || ':' || entity_id order by system_id, entity_id) as ids, item_id
			from crosswalk.needs group by item_id, need, type
			union
			select b.type, b.ids, h.item_id from blocked b
			cross join lateral (select item_id from crosswalk.holds where behind = b.item_id offset 0) h
		)
		select type, ids, count(*) from blocked group by 1, 2 order by 3 desc, 1, 2 limit $1`, limit)
}
