package ops_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/ops/repair"
	"github.com/crosswalk/crosswalk/internal/owner"
	"github.com/crosswalk/crosswalk/internal/step"
	"github.com/crosswalk/crosswalk/internal/testkit"
)

func TestRetentionTakesOnlyWhatIsSetOldAndNoLongerNeeded(t *testing.T) {
	l := testkit.NewLocal(t, server, "")
	prune := func(settings string) step.Pruned {
		pruned, err := owner.Prune(t.Context(), l.Pool, testkit.Config(t, "retention: {"+settings+"}"))
		require.NoError(t, err)
		return pruned
	}
	l.Send("S/old t A:1", "S/last t A:1", "S/other t A:2", "S/waits t A:3 r>x/X:1", "S/gone t A:4 delete", "S/gone2 t A:5 delete",
		"S/pia t A:pia")
	l.Accept("S/late t A:5")
	_, err := repair.Run(t.Context(), l.Runner.Engine, step.Repair{
		Type: "t", From: l.Entry("S/other").ObjectID, To: l.Entry("S/last").ObjectID,
	})
	require.NoError(t, err)
	mustErase(l, "t", "A:pia")
	l.Index()
	l.Exec(`
		insert into crosswalk.audit (actor, action, why, details) values ('', 'replay', '', '{}');
		insert into crosswalk.bulk_actions (audit_id, selected) select id, 1 from crosswalk.audit where action = 'replay';
		insert into crosswalk.pending_actions select audit_id, 1, '' from crosswalk.bulk_actions`)

	const all = "messages: 1d, index: 1d, audit: 1d, tombstones: 1d, merges: 1d"
	require.Empty(t, prune(all), "nothing is old")
	l.Exec(`
		update crosswalk.messages set accepted_at = accepted_at - interval '2 days', finished_at = finished_at - interval '2 days';
		update crosswalk.index_documents set at = at - interval '2 days';
		update crosswalk.audit set at = at - interval '2 days';
		update crosswalk.tombstones set created_at = created_at - interval '2 days';
		update crosswalk.merges set merged_at = merged_at - interval '2 days'`)
	require.Empty(t, prune(""), "the defaults keep it all")
	require.Equal(t, step.Pruned{"index": 5, "audit": 1, "tombstones": 1, "merges": 1}, prune(all), "a row outlives its body")
	require.Equal(t, step.Pruned{"bodies": 5, "messages": 3}, prune(all+", bodies: 1d"))

	require.Equal(t, []string{"last", "other", "waits", "late"}, l.Texts(`select message_id from crosswalk.messages order by id`))
	require.Equal(t, 2, l.Count(`(select distinct message from crosswalk.index_terms) m`))
	require.Equal(t, []string{"erase", "replay"}, l.Texts(`select action from crosswalk.audit order by id`))
	require.Equal(t, []string{"5"}, l.Texts(`select entity_id from crosswalk.tombstones`))

	space := overview(l).Space
	require.True(t, slices.ContainsFunc(space, func(s owner.Space) bool { return s.Setting == "retention.messages" && s.Bytes > 0 }))
}
