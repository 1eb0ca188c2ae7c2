package apply_test

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/objectops"
	"github.com/crosswalk/crosswalk/internal/ops/repair"
	"github.com/crosswalk/crosswalk/internal/testkit"
)

func TestAnEarlierTimeIsSupersededAndAnEqualOneApplies(t *testing.T) {
	l := local(t)
	l.Send(`S/1 t A:1 @20 {"n":1}`, `S/late t A:1 @10 {"n":2}`, `S/tie t A:1 @20 {"n":3}`, `T/other t A:1 @5 {"m":1}`)
	l.Is(status.Superseded, "S/late")
	require.Contains(t, l.Entry("S/late").Note, "2020-01-01T00:00:10Z is earlier than 2020-01-01T00:00:20Z")
	require.JSONEq(t, `{"n":3,"m":1}`, string(l.Object("t", "A:1").Data))

	l.Send("S/v1 t A:2 v1 @20", "S/v2 t A:2 v2 @10", "S/gone t A:3 delete @20", "S/old t A:3 @10")
	l.Is(status.Done, "S/v2")
	l.Is(status.Superseded, "S/old")
}

func TestSettingAFormOnAFilledMapNeedsARewriteThatSplitsNothing(t *testing.T) {
	l := local(t)
	l.Send("S/1 t A:007 B:1", "S/2 t A:08", "S/3 t A:8", "S/4 t A:x", "S/5 t A:09 A:9",
		"S/6 t A:010 delete v5", "S/7 t A:10 C:1 delete v2", "S/waits u U:1 r>t/A:7", "S/later u U:2 r>t/A:011")
	l.Is(status.Waiting, "S/waits", "S/later")
	old := *l.Config
	l.Config.Systems = testkit.Config(t, "systems: {A: {form: integer}}").Systems
	require.NoError(t, repair.AdoptForms(t.Context(), l.Pool, l.Config.Forms()))
	_, err := intake.Store(t.Context(), l.Pool, l.Config, l.Records("S/early t A:7"))
	require.ErrorContains(t, err, "starter ids rewrite")

	o := ops.New(l.Pool, l.Config)
	dry, err := objectops.On(o).Rewrite(t.Context(), objectops.RewriteRequest{DryRun: true})
	require.NoError(t, err)
	require.Equal(t, 1, l.Count(`crosswalk.identifiers where entity_id = '007'`))
	done, err := objectops.On(o).Rewrite(t.Context(), objectops.RewriteRequest{})
	require.NoError(t, err)
	dry.AuditID = done.AuditID
	require.Equal(t, dry, done)
	require.EqualValues(t, 5, done.Changed)
	require.Equal(t, []string{"A:x"}, done.MisfitExamples)
	require.Len(t, done.Collisions, 1)
	require.ElementsMatch(t, []string{l.Entry("S/2").ObjectID, l.Entry("S/3").ObjectID}, done.Collisions[0].ObjectIDs)

	l.Send("S/8 t A:0007", "S/9 t A:8", "S/10 t C:1 v3", "S/11 t A:11")
	require.Equal(t, l.Entry("S/1").ObjectID, l.Entry("S/8").ObjectID)
	l.Failed("S/9", status.Ambiguous)
	l.Is(status.Superseded, "S/10")
	l.Is(status.Done, "S/waits", "S/later")
	require.Len(t, l.Object("t", "A:+9").ID, 1)

	_, err = intake.Store(t.Context(), l.Pool, &old, l.Records("S/stale t A:7"))
	require.ErrorContains(t, err, "is not set here, and integer", "a process with the old configuration stores nothing")
}

// in2099 is a Time in the notation.
const in2099 = "@2500000000"

func TestATimeInTheFutureCountsAsTheTimeOfAcceptance(t *testing.T) {
	t.Parallel()
	for _, yaml := range []string{"", "defaults: {choose: {}}", "defaults: {order: latest}"} {
		l := testkit.NewLocal(t, server, yaml)
		l.Send(`S/future t A:1 ` + in2099 + ` {"n":1,"m":1}`)
		require.Contains(t, l.Entry("S/future").Note, "counts as the time of acceptance")
		soon := fmt.Sprint("@", int(time.Since(testkit.Epoch).Seconds())+60)
		l.Send(`S/old t A:1 @10 {"n":2}`, `T/other t A:1 {"m":3}`, `S/next t A:1 `+soon+` {"n":4}`)
		l.Is(status.Superseded, "S/old")
		require.JSONEq(t, `{"n":4,"m":3}`, string(l.Object("t", "A:1").Data), yaml)
	}
}

func TestTheMigrationFreesRecordsThatATimeInTheFutureHasBlocked(t *testing.T) {
	l := configured(t, "types: {chosen: {choose: {}}}")
	l.Send(`S/1 plain A:1 @1 {"n":1}`, `S/2 chosen A:1 @1 {"n":1,"m":1}`, `S/3 gone A:1 delete @1`)
	l.Exec(`
		update crosswalk.marks set time = '2099-01-01Z';
		update crosswalk.tombstone_marks set time = '2099-01-01Z';
		update crosswalk.contributions set time = '2099-01-01Z', said = regexp_replace(said::text, '"t":\d+', '"t":4070908800000000', 'g')::json`)
	migration, err := os.ReadFile("../../schema/029_future_times.sql")
	require.NoError(t, err)
	l.Exec(string(migration))

	soon := fmt.Sprint(" @", int(time.Since(testkit.Epoch).Seconds())+60)
	l.Send(`S/4 plain A:1`+soon+` {"n":2}`, `T/5 chosen A:1 {"m":2}`, `S/6 chosen A:1`+soon+` {"n":2}`, `S/7 gone A:1`+soon)
	l.Is(status.Done, "S/4", "S/6", "S/7")
	require.JSONEq(t, `{"n":2,"m":2}`, string(l.Object("chosen", "A:1").Data))
}

func TestATypeThatIsNearlyAListedOneFails(t *testing.T) {
	l := configured(t, "types: {customer: {}, company: {}, address1: {}, tax: {}}")
	for typ, meant := range map[string]string{
		"Customer": "customer", "customers": "customer", "cutsomer": "customer", "custmer": "customer", "companies": "company", "taxes": "tax",
	} {
		l.Send("S/"+typ+" "+typ+" A:1", "S/to-"+typ+" order A:"+typ+" to>"+typ+"/A:1")
		for _, name := range []string{"S/" + typ, "S/to-" + typ} {
			l.Failed(name, status.Invalid)
			require.Contains(t, l.Entry(name).Note, `a slip for "`+meant+`"`)
		}
	}
	l.Send("S/1 consumer A:1", "S/2 address2 A:1", "S/3 tag A:1")
	require.Equal(t, 3, l.Count(`crosswalk.documents`))
}
