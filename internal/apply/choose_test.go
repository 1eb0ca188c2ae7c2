package apply_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/choose"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/objectops"
	"github.com/crosswalk/crosswalk/internal/ops/repair"
	"github.com/crosswalk/crosswalk/internal/step"
	"github.com/crosswalk/crosswalk/internal/testkit"
	"github.com/crosswalk/crosswalk/internal/testkit/pgtest"
)

const chooseCustomers = `
types:
  t:
    choose:
      fields: {name: [ERP, CRM], phone: [CRM, "*"], address: newest}
  order: {choose: {}}
`

func hasData(l *testkit.Local, id, want string) {
	l.T.Helper()
	require.JSONEq(l.T, want, string(l.Object("t", id).Data))
}

func TestAHandlerSeesTheChosenValuesAndWhichHaveChanged(t *testing.T) {
	l := configured(t, chooseCustomers)
	l.Send(`CRM/1 t CRM:1 {"name":"Crm","address":{"street":"Quay 1","city":"Kiel"}}`,
		`SHOP/1 t SHOP:1 CRM:1 {"name":"Shop","phone":"1"}`)
	var got handler.Delivery
	l.On("ERP/1", func(_ context.Context, d *handler.Delivery) error { got = *d; return nil })
	l.Send(`ERP/1 t ERP:1 CRM:1 {"name":"Erp","phone":"1","address":{"city":"Ulm"}}`)

	require.JSONEq(t, `{"name":"Erp","phone":"1","address":{"city":"Ulm","street":null}}`, string(got.Message.Data))
	require.Equal(t, []string{"address.city", "address.street", "name"}, got.Choice.Fields)
	require.Contains(t, string(got.Choice.Sent.Message.Data), `"phone":"1"`)

	l.Send(`ERP/2 t ERP:1 {"name":null}`, `CRM/2 t CRM:1 {"address":{"street":"Quay 1","city":"Kiel"}}`)
	hasData(l, "CRM:1", `{"name":"Crm","phone":"1","address":{"city":"Ulm"}}`)
	l.Send(`CRM/3 t CRM:1 delete`, `ERP/3 t ERP:1 delete`)
	hasData(l, "CRM:1", `{"phone":"1"}`)
	l.Send(`SHOP/2 t SHOP:1 delete`)
	require.True(t, l.Object("t", "CRM:1").Deleted)
}

func TestWithoutTimesTheLastAcceptedIsNewestAlsoWithinOneSend(t *testing.T) {
	l := configured(t, "defaults: {choose: {}}")
	l.Send(`A/1 t K:1 {"n":"a"}`, `B/1 t K:1 {"n":"b"}`, `A/2 t K:1 {"n":"a"}`, `A/3 t K:2 {"n":1}`)
	hasData(l, "K:1", `{"n":"b"}`)
	// Its first contribution hung on K:1, and is the same record.
	l.Send(`B/2 t B:7 K:1 {"n":null}`)
	hasData(l, "K:1", `{"n":"a"}`)
	require.Equal(t, 3, l.Count(`crosswalk.contributions`))
}

func TestAnObjectOlderThanTheRulesKeepsItsValuesAndItsSources(t *testing.T) {
	l := local(t)
	l.Send(`ERP/1 t ERP:1 v5 {"name":"Erp","vat":"DE1"}`, `CRM/1 t CRM:1 ERP:1 {"phone":"1","note":"n"}`)
	l.Config.Types = testkit.Config(t, chooseCustomers).Types
	l.Send(`SHOP/1 t CRM:1 {"name":"not allowed"}`, `CRM/2 t CRM:1 {"phone":"2","note":null}`, `ERP/old t ERP:1 v4 {"vat":"x"}`)
	l.Is(status.Superseded, "ERP/old")
	hasData(l, "ERP:1", `{"name":"Erp","vat":"DE1","phone":"2"}`)
	l.Send(`CRM/3 t CRM:1 delete`, `SHOP/2 t CRM:1 delete`)
	require.False(t, l.Object("t", "ERP:1").Deleted, "the ERP has its record still")
	l.Send(`ERP/2 t ERP:1 delete`)
	require.True(t, l.Object("t", "ERP:1").Deleted)
}

func TestExplainAndRecomputeFollowAChangeOfRules(t *testing.T) {
	l := configured(t, chooseCustomers)
	l.Send(`ERP/1 t ERP:1 @1 {"name":"Erp"}`, `CRM/1 t CRM:1 ERP:1 @2 {"name":"Crm"}`, `CRM/2 t CRM:2 {"name":"Alone"}`)
	o := ops.New(l.Pool, l.Config)
	e, err := objectops.On(o).Explain(t.Context(), ops.Key{Type: "t", System: "CRM", Entity: "1"})
	require.NoError(t, err)
	raw, err := json.Marshal(e.Fields)
	require.NoError(t, err)
	require.JSONEq(t, `{"name":{"value":"Erp","source":"ERP","record":"ERP:1","message":"ERP/1","time":"2020-01-01T00:00:01Z",
		"rule":"[ERP, CRM]","others":[{"value":"Crm","source":"CRM","record":"CRM:1","message":"CRM/1","time":"2020-01-01T00:00:02Z"}]}}`,
		string(raw))
	require.Nil(t, e.Pending)

	l.Config.Types = testkit.Config(t, "types: {t: {choose: {}}}").Types
	var shown []objectops.Difference
	r, err := objectops.On(o).Recompute(t.Context(), objectops.RecomputeRequest{
		Type: "t", DryRun: true, Each: func(d objectops.Difference) error { shown = append(shown, d); return nil },
	})
	require.NoError(t, err)
	require.EqualValues(t, 2, r.Objects)
	require.Equal(t, []objectops.Difference{{ObjectID: e.ObjectID, Operation: message.Update,
		Fields: map[string]objectops.ValueChange{"name": {From: []byte(`"Erp"`), To: []byte(`"Crm"`)}}}}, shown)
	require.Zero(t, l.Count(`crosswalk.items`))

	// A message that waits for good holds the recompute back as little as that holds live traffic.
	l.Send(`ERP/stuck t ERP:1 r>x/X:1`)
	for range 2 {
		_, err = objectops.On(o).Recompute(t.Context(), objectops.RecomputeRequest{Type: "t"})
		require.NoError(t, err)
	}
	l.Backfill()
	hasData(l, "CRM:1", `{"name":"Crm"}`)
	require.Equal(t, 1, l.Count(`effects where name like 'crosswalk:repair/%'`))
}

func TestContributionsAndReferencesFollowTheirIdentifier(t *testing.T) {
	l := configured(t, chooseCustomers)
	l.Send(`CRM/1 t CRM:1 {"name":"Crm","phone":"1"}`, `ERP/1 t ERP:1 CRM:1 {"name":"Erp","vat":"DE1"}`, `SHOP/1 t SHOP:1 {"web":"w"}`,
		"ERP/o1 order ERP:1 to>t/ERP:1,CRM:1", "CRM/o2 order CRM:2 to>t/CRM:1")
	refersTo := func(order, customer string) {
		t.Helper()
		require.Contains(t, string(l.Object("order", order).Refs), l.Object("t", customer).ObjectID)
	}
	_, err := repair.Run(t.Context(), l.Runner.Engine,
		step.Repair{Type: "t", From: l.Entry("CRM/1").ObjectID, Split: []step.Identifier{{SystemID: "ERP", EntityID: "1"}}})
	require.NoError(t, err)
	hasData(l, "CRM:1", `{"name":"Crm","phone":"1"}`)
	hasData(l, "ERP:1", `{"name":"Erp","vat":"DE1"}`)
	refersTo("ERP:1", "ERP:1")
	refersTo("CRM:2", "CRM:1")

	_, err = repair.Edit{Row: row("CRM:1", ""), Unlink: true}.Run(t.Context(), l.Pool, l.Config)
	require.NoError(t, err)
	l.Settle()
	hasData(l, "local:"+l.Entry("CRM/1").ObjectID, `{}`)
	refersTo("CRM:2", "local:"+l.Entry("CRM/1").ObjectID)
	_, err = repair.Edit{Row: row("CRM:1", l.Entry("SHOP/1").ObjectID)}.Run(t.Context(), l.Pool, l.Config)
	require.NoError(t, err)
	l.Settle()
	hasData(l, "SHOP:1", `{"name":"Crm","phone":"1","web":"w"}`)
	refersTo("CRM:2", "SHOP:1")

	// An import does as a link does.
	_, err = repair.Edit{Row: row("CRM:1", ""), Unlink: true}.Run(t.Context(), l.Pool, l.Config)
	require.NoError(t, err)
	l.Settle()
	im := repair.Import{Pool: l.Pool, Config: l.Config}
	_, err = im.Run(t.Context(), strings.NewReader("type,system_id,entity_id,object_id\nt,CRM,1,"+l.Object("t", "ERP:1").ObjectID))
	require.NoError(t, err)
	l.Settle()
	require.Contains(t, string(l.Object("t", "ERP:1").Data), `"phone":"1"`)
	refersTo("CRM:2", "ERP:1")
}

func TestADeleteThatCameFirstCountsOnceAnIdentifyJoinsIt(t *testing.T) {
	l := configured(t, "types: {t: {choose: {deleted_by: [ERP]}}}")
	l.Send("ERP/1 t ERP:1 delete", `CRM/1 t CRM:1 {"n":1}`, "X/1 t ERP:1 CRM:1 identify")
	require.True(t, l.Object("t", "CRM:1").Deleted)
	l.Send("ERP/2 t ERP:1")
	require.False(t, l.Object("t", "CRM:1").Deleted)
	hasData(l, "CRM:1", `{"n":1}`)
}

func TestChosenReferencesInARingAndToItselfAreCompleted(t *testing.T) {
	l := configured(t, "defaults: {choose: {}}")
	l.Send("A/1 t K:1 r>t/K:2", `B/1 t K:1 {"n":1}`, "A/2 t K:2 r>t/K:1", "A/3 t K:3 r>t/K:3")
	for from, to := range map[string]string{"K:1": "K:2", "K:2": "K:1", "K:3": "K:3"} {
		require.Contains(t, string(l.Object("t", from).Refs), l.Object("t", to).ObjectID)
	}
	r, err := objectops.On(ops.New(l.Pool, l.Config)).Recompute(t.Context(), objectops.RecomputeRequest{Type: "t", DryRun: true})
	require.NoError(t, err)
	require.Zero(t, r.Differ)
}

func TestAnUnmergeWithoutChooseGivesBackWhatTheMergeTookAndListsTheRest(t *testing.T) {
	l := local(t)
	l.Send("S/b b B:1", `S/1 t A:1 {"name":"kept"}`, `S/2 t A:2 r>b/B:1 {"name":"dropped","city":"Ulm"}`, `S/3 t A:3 {"zip":"1"}`,
		"S/o1 order O:1 to>t/A:1", "S/o2 order O:2 to>t/A:2")
	one, two, three := l.Entry("S/1").ObjectID, l.Entry("S/2").ObjectID, l.Entry("S/3").ObjectID
	run := func(req step.Repair) (step.Repaired, error) {
		req.Type = "t"
		return repair.Run(t.Context(), l.Runner.Engine, req)
	}
	for _, merge := range []step.Repair{{From: three, To: two}, {From: two, To: one}} {
		_, err := run(merge)
		require.NoError(t, err)
	}
	l.Send(`S/4 t A:2 N:2 {"since":true}`, "S/5 t A:1 A:2 N:9")

	r, err := run(step.Repair{From: two, Unmerge: true})
	require.NoError(t, err)
	hasData(l, "A:1", `{"name":"kept","since":true}`)
	hasData(l, "N:2", `{"name":"dropped","city":"Ulm","zip":"1"}`)
	require.JSONEq(t, `{"r":null}`, string(l.Object("t", "A:1").Refs))
	require.Contains(t, string(l.Object("t", "A:2").Refs), l.Entry("S/b").ObjectID)
	require.Equal(t, two, l.Object("t", "local:"+three).ObjectID)
	require.Equal(t, []string{"the identifier N:9, whose message named both objects"}, r.Left)

	_, err = run(step.Repair{From: two, Unmerge: true})
	require.ErrorIs(t, err, repair.ErrRefused)
	_, err = run(step.Repair{From: three, Unmerge: true})
	require.NoError(t, err)
	hasData(l, "A:2", `{"name":"dropped","city":"Ulm"}`)
	hasData(l, "A:3", `{"zip":"1"}`)
}

func TestARewriteJoinsTheContributionsOfOneRecord(t *testing.T) {
	l := configured(t, "defaults: {choose: {}}")
	l.Send(`A/1 t A:07 K:1 {"a":1,"b":1}`, `A/2 t A:7 K:1 {"b":2}`, "A/o order A:001 to>t/A:07")
	l.Config.Systems = testkit.Config(t, "systems: {A: {form: integer}}").Systems
	_, err := objectops.On(ops.New(l.Pool, l.Config)).Rewrite(t.Context(), objectops.RewriteRequest{})
	require.NoError(t, err)
	l.Send(`A/3 t A:7 {"b":null}`)
	hasData(l, "A:7", `{"a":1}`)
	referrers, err := choose.Referrers(t.Context(), l.Pool, "local", testkit.Reference("t", "A:7"))
	require.NoError(t, err)
	require.Equal(t, []choose.Object{{Type: "order", ID: l.Entry("A/o").ObjectID}}, referrers)
}

func TestADatabaseOfTheReleaseTakesChooseAndUndoesItsMerge(t *testing.T) {
	t.Parallel()
	s := testkit.Store{T: t, Pool: pgtest.Connect(t, server.Empty(t))}
	s.MigrateAround("010_rings.sql", func() {
		s.Exec(`
			insert into crosswalk.objects (type, object_id, merged_into) values ('t', 'keep', null), ('t', 'drop', 'keep');
			insert into crosswalk.audit (actor, action, why, details)
			values ('ops', 'merge', '', '{"type":"t","object_id":"keep","from":["drop"],"identifiers":["CRM:a:1"]}');
			insert into crosswalk.identifiers (type, system_id, entity_id, object_id, audit_id)
			values ('t', 'ERP', '1', 'keep', null), ('t', 'CRM', 'a:1', 'keep', 1);
			insert into crosswalk.marks values ('t', 'keep', 'ERP', 5, 1), ('t', 'keep', 'CRM', null, 2);
			insert into crosswalk.documents (type, id, data, refs)
			values ('t', 'keep', '{"name":"Erp","address":{"city":"Kiel"},"n":1.10}', '{"boss":{"type":"t","id":"keep"}}');
			select setval('crosswalk.numbers', 2)`)
	})
	l := testkit.LocalOn(t, s.Pool, chooseCustomers)
	l.Send(`CRM/3 t CRM:a:1 {"phone":"1"}`)
	hasData(l, "ERP:1", `{"address":{"city":"Kiel"},"n":1.10,"name":"Erp","phone":"1"}`)
	require.Contains(t, string(l.Object("t", "ERP:1").Data), "1.10")
	require.Contains(t, string(l.Object("t", "ERP:1").Refs), "boss")

	r, err := repair.Run(t.Context(), l.Runner.Engine, step.Repair{Type: "t", From: "drop", Unmerge: true})
	require.NoError(t, err)
	require.Contains(t, r.Left[0], "the merge kept no copy")
	hasData(l, "ERP:1", `{"address":{"city":"Kiel"},"n":1.10,"name":"Erp"}`)
	hasData(l, "CRM:a:1", `{"phone":"1"}`)
}
