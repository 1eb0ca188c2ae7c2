package e2e

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk"
	"github.com/crosswalk/crosswalk/internal/step"
)

func TestAFailingConsumerShowsItsEventAndHoldsUpNoOther(t *testing.T) {
	e := newEnv(t, `
feed:
  consumers:
    called: {call: note_page, start: oldest, interval: 50ms, kinds: [created]}
    queued: {enqueue: q, start: oldest, interval: 50ms, groups: [north]}`)
	e.Config.HTTPAddress = freeAddress(t)
	e.Exec(`create table things (id text primary key, tenant text);
		create function note_page(page json) returns void language sql as
		$$ insert into effects (name) select 'called/' || (e->>'object_id') from json_array_elements(page) e $$`)
	e.starter("feed", "watch", "things", "--key", "id", "--type", "thing", "--group", "tenant")
	require.Empty(t, e.starter("feed", "read", "shell", "--json"))
	e.Exec(`insert into things values ('a', 'north'), ('poison', 'south'), ('c', 'south')`)
	require.NoError(t, pgx.BeginFunc(t.Context(), e.Pool, func(tx pgx.Tx) error {
		return crosswalk.EmitTx(t.Context(), tx, crosswalk.Event{Kind: crosswalk.Modified, ObjectType: "deadline", ObjectID: "d"})
	}))

	e.library(func(w *crosswalk.Worker) {
		w.Consume(crosswalk.Consumer{
			Name: "picky", FromOldest: true, Interval: 50 * time.Millisecond,
			Handle: func(ctx context.Context, tx pgx.Tx, page []crosswalk.Event) error {
				for _, event := range page {
					if event.ObjectID == "poison" {
						return errors.New("cannot digest it")
					}
					if err := leaveEffect(ctx, tx, crosswalk.Item{Queue: "picky", ExternalID: event.ObjectID}); err != nil {
						return err
					}
				}
				return nil
			},
		})
	})
	eventually(t, "the error names its event", func() bool { return strings.Contains(e.starter("feed", "status"), "event 2: cannot digest it") })
	eventually(t, "the others have caught up", func() bool { return e.Count(`crosswalk.consumers where watermark = 4`) == 2 })
	require.Equal(t, []string{"a"}, e.Texts(`select external_id from crosswalk.items where queue = 'q'`))
	_, metrics := get(t, "http://"+e.Config.HTTPAddress+"/metrics")
	require.Contains(t, metrics, `crosswalk_feed_lag_events{consumer="picky"} 3`)
	require.Equal(t, 3, strings.Count(e.starter("feed", "read", "picky", "--json"), "\n"), "it only peeks")
	require.Equal(t, 3, strings.Count(e.starter("feed", "read", "passer-by", "--peek", "--start", "oldest", "--json"), "\n")-1)
	require.Zero(t, e.Count(`crosswalk.consumers where name = 'passer-by'`))

	e.starter("feed", "skip", "picky", "2", "--why", "broken")
	eventually(t, "it has caught up", func() bool { return e.Count(`crosswalk.consumers where watermark = 4 and last_error = ''`) == 3 })
	require.ElementsMatch(t, []string{"called/a", "called/poison", "called/c", "picky/a", "picky/c", "picky/d"}, e.Effects())
	e.keep(step.FollowWorkflow, step.SystemWorkflowID(e.Config.TaskQueue, step.ConsumerName("picky")), "")

	require.Contains(t, e.starter("feed", "read", "shell", "--json"), `{"number":1,"kind":"created","object_type":"thing","object_id":"a"`)
	require.Empty(t, e.starter("feed", "read", "shell", "--json"))
	e.starter("feed", "seek", "shell", "3")
	require.Equal(t, "d", ask[map[string]any](e, "feed", "read", "shell")["object_id"])
	e.starter("feed", "drop", "shell")
	e.try(1, "feed", "seek", "shell", "oldest")
	e.starter("feed", "unwatch", "things")
	e.try(1, "feed", "unwatch", "things")
}
