package erase

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/owner"
)

func init() {
	owner.Register(owner.Tables{
		Names: []string{"erasure_requests", "erasure_workflows", "task_queues"}, Holds: "erasures",
		// A command that was stopped may have left the request, or the listing, of a dry run.
		Erase: owner.Erase{Finish: owner.Batched(func(b *pgx.Batch, e *owner.Erasure) {
			keys := message.KeysOf(e.Named)
			b.Queue(`
				delete from crosswalk.erasure_requests where id <> $4 and request ->> 'type' = $1
				and (request #>> '{identifier,SystemID}', request #>> '{identifier,EntityID}') in (select * from unnest($2::text[], $3::text[]))`,
				e.Named.Type, keys.Systems, keys.Entities, e.RequestID)
		})},
		Merge: owner.Current, Respell: owner.Current,
		Retain: owner.Retain{
			Keep: func(config.Retention) time.Duration { return 2 * time.Hour },
			Prune: func(ctx context.Context, p owner.Pruning) (int64, error) {
				_, err := p.Pool.Exec(ctx, `delete from crosswalk.erasure_requests where at < now() - $1::interval`, p.Keep)
				return 0, err
			},
		},
	})
}
