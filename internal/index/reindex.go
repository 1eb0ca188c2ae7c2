package index

import (
	"context"
	"encoding/json"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// Selection is the messages to index again. An empty field selects all.
type Selection struct {
	Channel, Type string
	// Since is included and Until is not.
	Since, Until *time.Time
}

// Progress is how far a reindex has got.
type Progress struct {
	// Reached is the number of the last message that it looked at, and Newest the journal's last.
	Reached, Newest int64
	Handed          int64
	Done            bool
}

// reindexBatch is how many messages one transaction looks at.
const reindexBatch = 5000

// Reindex hands the next of the selected messages to the index, if their channel is allowed.
// Its progress commits with them, so the same selection goes on wherever it was interrupted.
func Reindex(ctx context.Context, pool *pgxpool.Pool, cfg *config.Index, s Selection) (Progress, error) {
	key, err := json.Marshal(struct {
		Selection
		Allow []config.Text
	}{s, cfg.Allow})
	if err != nil {
		return Progress{}, err
	}
	return pg.FromTx(ctx, pool, func(tx pgx.Tx) (p Progress, err error) {
		err = tx.QueryRow(ctx, `
			insert into crosswalk.reindexes as r (selection) values ($1) on conflict (selection) do update set reached = r.reached
			returning reached, handed, (select coalesce(max(id), 0) from crosswalk.messages)`, string(key)).Scan(&p.Reached, &p.Handed, &p.Newest)
		if err != nil {
			return p, err
		}
		var numbers []int64
		err = tx.QueryRow(
			ctx,
			`
			select count(*) < $2, coalesce(max(id), $1), array_agg(id) filter (where
				$3 in ('', name) and $4 in ('', type) and accepted_at <@ tstzrange($5, $6) and coalesce(name = any($7::text[]), true))
			from (select *, coalesce(nullif(channel, ''), $8) as name from crosswalk.messages where id > $1 order by id limit $2) m`,
			p.Reached,
			reindexBatch,
			s.Channel,
			s.Type,
			s.Since,
			s.Until,
			cfg.Allow,
			config.DefaultChannel,
		).Scan(&p.Done, &p.Reached, &numbers)
		if err != nil {
			return p, err
		}
		p.Handed += int64(len(numbers))
		var b pgx.Batch
		journal.MarkIndexed(&b, numbers)
		b.Queue(`
			insert into crosswalk.index_sync (message, index_name, operation)
			select id, channel, $2 from crosswalk.messages where id = any($1::bigint[])`, numbers, Add)
		if p.Done {
			b.Queue(`delete from crosswalk.reindexes where selection = $1`, string(key))
		} else {
			b.Queue(`update crosswalk.reindexes set reached = $2, handed = $3 where selection = $1`,
				string(key), p.Reached, p.Handed)
		}
		return p, pg.Send(ctx, tx, &b)
	})
}

// Newest returns the last entry of the sync table, or 0.
func Newest(ctx context.Context, db pg.DB) (id int64, err error) {
	err = db.QueryRow(ctx, `select coalesce(max(id), 0) from crosswalk.index_sync`).Scan(&id)
	return id, err
}

// Reached reports whether every entry up to that one has been applied.
func Reached(ctx context.Context, db pg.DB, id int64) (reached bool, err error) {
	err = db.QueryRow(ctx, `select coalesce(min(id) > $1, true) from crosswalk.index_sync`, id).Scan(&reached)
	return reached, err
}
