package ops_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/objectops"
	"github.com/crosswalk/crosswalk/internal/ops/repair"
	"github.com/crosswalk/crosswalk/internal/ops/systemops"
	"github.com/crosswalk/crosswalk/internal/testkit"
)

func overview(l *testkit.Local) systemops.Overview {
	l.T.Helper()
	v, err := systemops.On(ops.New(l.Pool, l.Config)).Status(l.T.Context())
	require.NoError(l.T, err)
	return v
}

func TestAWordForNothingJoinsNoRecordsUnlessItIsARealID(t *testing.T) {
	l := testkit.NewLocal(t, server, "systems: {PAY: {real_ids: [None]}}")
	for i, id := range []string{"CRM:NULL", "CRM:undefined", "CRM:#N/A", "CRM:None"} {
		l.Send(fmt.Sprintf("S/a%d dropped ERP:a%[1]d %s", i, id), fmt.Sprintf("S/b%d dropped ERP:b%[1]d %s", i, id))
	}
	for i, id := range []string{"ISO:NA", "IATA:NAN", "PAY:None"} {
		l.Send(fmt.Sprintf("S/c%d real ERP:c%[1]d %s", i, id), fmt.Sprintf("S/d%d real %s", i, id))
	}
	l.Send("S/order order ERP:1 customer>dropped/CRM:NULL")
	v := overview(l)
	require.Equal(t, map[string]int64{"dropped": 8, "real": 3, "order": 1}, v.Objects)
	require.Empty(t, v.Placeholders)

	_, err := l.Config.Rules().Check(new(testkit.Message("S/1 t CRM:NULL")))
	require.ErrorContains(t, err, "systems.CRM.real_ids")
}

func TestAWordThatWasStoredKeepsItsMessagesNameAndCanLeaveTheMap(t *testing.T) {
	l := testkit.NewLocal(t, server, `systems: {CRM: {real_ids: ["NULL"]}}`)
	const withoutSource = "/1 t CRM:NULL ERP:1"
	l.Send(withoutSource, "S/2 t SHOP:0")
	object := l.Object("t", "ERP:1").ObjectID
	l.Config.Systems = map[string]config.System{"SHOP": {Placeholders: []config.Text{"0"}}}

	l.Send(withoutSource, "S/3 t CRM:NULL ERP:2")
	require.Equal(t, []string{"CRM/1", "S/2", "S/3"},
		l.Texts(`select source || '/' || message_id from crosswalk.messages order by id`))
	require.NotEqual(t, object, l.Object("t", "ERP:2").ObjectID)
	found := overview(l).Placeholders
	require.Len(t, found, 2)
	require.Equal(t, identity.Placeholder{Type: "t", ObjectID: object, System: "CRM", Entity: "NULL"}, found[0])

	o := ops.New(l.Pool, l.Config)
	for _, p := range found {
		req := objectops.LinkRequest{Key: ops.Key{Type: "t", System: p.System, Entity: p.Entity}, ObjectID: p.ObjectID}
		require.Error(t, errorOf(objectops.On(o).Translate(t.Context(), req.Key, "")))
		require.NoError(t, errorOf(objectops.On(o).Unlink(t.Context(), req)))
		require.ErrorContains(t, errorOf(objectops.On(o).Link(t.Context(), req)), "placeholder")
	}
	require.Empty(t, overview(l).Placeholders)
}

func TestStatusNamesAnIdentifierThatJoinsManyRecords(t *testing.T) {
	l := testkit.NewLocal(t, server, "")
	l.Send("S/aliases t ERP:a ERP:b ERP:c ERP:d ERP:e ERP:f")
	for i := range 5 {
		require.Empty(t, overview(l).Crowded)
		l.Send(fmt.Sprintf("S/%d t ERP:%[1]d CRM:9999", i))
	}
	want := identity.Crowd{
		Type: "t", ObjectID: l.Object("t", "CRM:9999").ObjectID, System: "ERP", Records: 5, Identifier: "CRM:9999",
	}
	require.Equal(t, []identity.Crowd{want}, overview(l).Crowded)
	l.Exec(`update crosswalk.identifiers set created_at = created_at - interval '31 days'`)
	require.Empty(t, overview(l).Crowded)
}

func TestACellLikeAFloatIsNoIDUnlessItsSystemSaysSo(t *testing.T) {
	l := testkit.NewLocal(t, server, `
systems: {ICD: {decimal_ids: true}}
mappings:
  in: {format: csv, source: ERP, type: t, ids: {ERP: no, ICD: code}, refs: {r: {ids: {CRM: crm}}}}`)
	reader, err := intake.NewReader(l.Config, intake.Format{Mapping: "in", Export: "e"})
	require.NoError(t, err)
	records, err := intake.Collect(reader(t.Context(), strings.NewReader("no;code;crm\n42.0;;\n42;;7,00\n4.10;250.0;1.05\n")))
	require.NoError(t, err)
	require.ErrorContains(t, records[0].Err, "no is 42.0, a whole number")
	require.ErrorContains(t, records[1].Err, "systems.CRM.decimal_ids")
	require.NoError(t, records[2].Err)

	var refused []int
	im := repair.Import{Pool: l.Pool, Config: l.Config, Report: func(line int, _ error) { refused = append(refused, line) }}
	_, err = im.Run(t.Context(), strings.NewReader(
		"type,system_id,entity_id,object_id\nt,ERP,42.0,1\nt,ERP,NULL,1\nt,ERP,1,1.0\nt,ERP,2,NULL\nt,ICD,250.0,1\n"))
	require.NoError(t, err)
	require.Equal(t, []int{2, 3, 4, 5}, refused)
}

func TestUnknownTypesCanBeRefused(t *testing.T) {
	const yaml = "unknown_types: refuse\ntypes: {customer: {}, order: }\n"
	cfg := testkit.Config(t, yaml)
	check := func(line string) error { return errorOf(cfg.Rules().Check(new(testkit.Message(line)))) }
	require.NoError(t, check("S/1 order A:1 customer>customer/A:2"))
	require.ErrorContains(t, check("S/1 Order A:1"), `the type "Order" is unknown`)
	require.ErrorContains(t, check("S/1 order A:1 customer>custmer/A:2"), `the reference customer: the type "custmer"`)

	reader, err := intake.NewReader(cfg, intake.Format{})
	require.NoError(t, err)
	records, err := intake.Collect(reader(t.Context(), strings.NewReader(testkit.Interchange("A>B/1", "ORDERS:1"))))
	require.NoError(t, err)
	require.ErrorContains(t, records[0].Err, `the type "ORDERS" is unknown`)

	_, err = config.ReadFile("f", strings.NewReader(yaml+"mappings: {m: {format: csv, source: S, type: ordr, ids: {S: id}}}"))
	require.ErrorContains(t, err, `f: line 3: mappings.m: the type "ordr" is unknown`)
}
