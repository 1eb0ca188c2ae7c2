package ops_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/feed"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/messageops"
	"github.com/crosswalk/crosswalk/internal/ops/objectops"
	"github.com/crosswalk/crosswalk/internal/ops/operate"
	"github.com/crosswalk/crosswalk/internal/ops/repair"
	"github.com/crosswalk/crosswalk/internal/ops/sendops"
	"github.com/crosswalk/crosswalk/internal/ops/setup"
	"github.com/crosswalk/crosswalk/internal/ops/undo"
	"github.com/crosswalk/crosswalk/internal/step"
	"github.com/crosswalk/crosswalk/internal/testkit"
)

// hub is a Crosswalk with its own handlers, and no Temporal.
type hub struct {
	*testkit.Local
	t *testing.T
}

func newHub(t *testing.T, schema, yaml string) *hub {
	t.Helper()
	h := &hub{Local: testkit.NewLocal(t, server, yaml), t: t}
	if schema != "" {
		h.Exec(schema)
	}
	h.useHandlers()
	return h
}

func (h *hub) useHandlers() {
	h.t.Helper()
	engine, err := setup.Engine(h.t.Context(), h.Pool, h.Config)
	require.NoError(h.T, err)
	h.Runner.Engine = engine
}

func (h *hub) ops() *ops.Ops { return ops.New(h.Pool, h.Config) }

var ann = ops.Author{Actor: "ann", Why: "a test"}

func keyOf(typ, id string) ops.Key {
	system, entity, _ := strings.Cut(id, ":")
	return ops.Key{Type: typ, System: system, Entity: entity}
}

func (h *hub) tryRepair(req step.Repair) (step.Repaired, error) {
	req.ID, req.By = uuid.NewString(), ann
	return repair.Run(h.t.Context(), h.Runner.Engine, req)
}

func (h *hub) repair(req step.Repair) step.Repaired {
	h.T.Helper()
	done, err := h.tryRepair(req)
	require.NoError(h.T, err)
	h.Settle()
	return done
}

func (h *hub) tryUndo(req messageops.UndoRequest) (messageops.Undone, error) {
	req.By = ann
	id, err := messageops.On(h.ops()).StartUndo(h.t.Context(), req)
	for more := err == nil; more && err == nil; {
		more, err = undo.ContinueOldest(h.t.Context(), h.Runner.Engine)
	}
	if err != nil {
		return messageops.Undone{}, err
	}
	h.Settle()
	return messageops.On(h.ops()).UndoProgress(h.t.Context(), id)
}

// undo requires all to be taken back, and returns the audit entry.
func (h *hub) undo(req messageops.UndoRequest) int64 {
	h.T.Helper()
	done, err := h.tryUndo(req)
	require.NoError(h.T, err)
	require.Equal(h.T, messageops.Undone{AuditID: done.AuditID, Finished: true, Selected: done.Selected, Undone: done.Selected}, done)
	return done.AuditID
}

func named(names ...string) messageops.UndoRequest { return messageops.UndoRequest{Names: names} }

func (h *hub) correct(key ops.Key, set map[string]json.RawMessage, release ...string) (objectops.Corrected, error) {
	return objectops.On(h.ops()).Correct(h.t.Context(), objectops.CorrectRequest{Key: key, Set: set, Release: release, By: ann})
}

func (h *hub) file(mapping, export, content string, c sendops.Completeness) sendops.Input {
	in := input(sendops.Format{Mapping: mapping, Export: export}, content)
	in.Completeness = c
	return in
}

func (h *hub) load(mapping, export, content string, c sendops.Completeness) *sendops.Sent {
	h.T.Helper()
	sent, err := sendops.On(h.ops()).Backfill(h.t.Context(), h.file(mapping, export, content, c))
	require.NoError(h.T, err)
	require.Empty(h.T, sent.Refusals)
	require.NoError(h.T, h.Runner.Backfill(h.t.Context()))
	h.Settle()
	return sent
}

// rows returns those of a query, each as PostgreSQL writes a row.
func (h *hub) rows(query string) []string {
	h.T.Helper()
	return h.Texts(`select r::text from (` + query + `) r order by 1`)
}

func (h *hub) history(typ, id string) (lines []string) {
	h.T.Helper()
	changes, err := objectops.On(h.ops()).History(h.t.Context(), keyOf(typ, id), "")
	require.NoError(h.T, err)
	for _, c := range changes {
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s %s>%s %s %s", c.Field, c.From, c.To, c.Source, c.By)))
	}
	return lines
}

const (
	customersTable = `create table customers (
		id serial primary key, name text, phone text, credit numeric(8, 2) not null default 100, note text);`
	customersConfig = `
mappings:
  erp: {format: csv, source: ERP, type: customer, ids: {ERP: id}, version: rev, data: {name: name, credit: credit}}
  bad: {format: json, source: SHOP, jq: '{Type: "customer", Id: {SHOP: .id}, Data: {name: (.nick // null), phone}}'}
  good: {format: json, source: SHOP, jq: '{Type: "customer", Id: {SHOP: .id}, Data: {name, phone}}'}
types:
  order: {table: {name: orders, columns: {customer_id: {ref: customer}}}}
  customer:
    table: {name: customers, columns: {name: name, phone: phone, credit: credit}}
`
	ordersTable = `create table orders (id serial primary key, customer_id int references customers on delete cascade);`
	contacts    = `select name, phone from customers`
)

func newCustomers(t *testing.T, more string) *hub {
	t.Helper()
	return newHub(t, customersTable+ordersTable, customersConfig+more)
}

func TestAnEmptyCellClearsOnlyWhatItsOwnSourceSaidOrNobodyIsKnownFor(t *testing.T) {
	h := newCustomers(t, "")
	h.Send(`CRM/1 customer CRM:1 K:1 {"name":"Ann","phone":"111"}`, `ERP/1 customer ERP:1 K:1 {"name":"Ann Ltd","phone":null}`)
	require.Equal(t, []string{`("Ann Ltd",111)`}, h.rows(contacts))
	h.Send(`CRM/2 customer CRM:1 {"phone":null}`)
	require.Equal(t, []string{`("Ann Ltd",)`}, h.rows(contacts))

	h.Exec(`insert into customers (id, name, phone) values (7, 'Old', '777')`)
	h.Send(`ERP/2 customer ERP:7 local:7 {"phone":null}`)
	require.Equal(t, []string{`("Ann Ltd",)`, `(Old,)`}, h.rows(contacts))
	h.undo(named("ERP/2"))
	require.Equal(t, []string{`("Ann Ltd",)`, `(Old,777)`}, h.rows(contacts), "a row that was there before stays, as it was")
	require.Nil(t, h.Find("customer", "ERP:7"), "and loses the identifier that only that message gave it")
}

func TestTheLastMessageWinsAlsoAgainstAnEditOfAnUnwatchedTable(t *testing.T) {
	h := newCustomers(t, "")
	h.Send(`CRM/1 customer CRM:1 {"name":"Ann","phone":"111"}`)
	h.Exec(`update customers set name = 'typed', phone = 'typed'`)
	h.Send(`CRM/2 customer CRM:1 {"phone":"111"}`)
	require.Equal(t, []string{`(typed,111)`}, h.rows(contacts))
}

func TestDeletingAMergedDuplicateLeavesTheObjectAndEachRecordKeepsItsVersion(t *testing.T) {
	h := newCustomers(t, "")
	h.Send(`ERP/1 customer ERP:1 v3 {"name":"Ann"}`)
	h.Send(`ERP/2 customer ERP:2 v50 {"name":"Ann dup","phone":"2"}`)
	h.repair(step.Repair{Type: "customer", To: "1", From: "2"})
	require.Equal(t, []string{`(Ann,2)`}, h.rows(contacts))
	h.Send(`ERP/3 customer ERP:2 delete`, `ERP/4 customer ERP:1 v4 {"name":"Ann NEW"}`)
	require.Equal(t, []string{`("Ann NEW",)`}, h.rows(contacts))
	h.Send(`ERP/5 customer ERP:1 delete`)
	require.Empty(t, h.rows(contacts))
}

func TestAnUnmergeLeavesAValueThatALaterMergeHasBroughtToo(t *testing.T) {
	h := newCustomers(t, "")
	for n, data := range []string{`{"name":"Ann"}`, `{"phone":"2"}`, `{"phone":"2"}`} {
		h.Send(fmt.Sprintf(`ERP/%d customer ERP:%[1]d %s`, n+1, data))
	}
	h.repair(step.Repair{Type: "customer", To: "1", From: "2"})
	h.repair(step.Repair{Type: "customer", To: "1", From: "3"})
	h.Exec(`update customers set name = 'typed'`)
	h.repair(step.Repair{Type: "customer", From: "2", Unmerge: true})
	require.Equal(t, []string{`(,2)`, `(typed,2)`}, h.rows(contacts))
}

func TestARecordThatChangesItsIDIsStillOneRecord(t *testing.T) {
	h := newCustomers(t, "")
	h.Send(`ERP/1 customer ERP:1 {"name":"Ann"}`, `ERP/2 customer ERP:1 ERP:9 {"name":"Ann"}`, `ERP/3 customer ERP:9 delete`)
	require.Empty(t, h.rows(contacts))
}

func TestEventsThatEachCarryOneFieldEndRightInAnyOrder(t *testing.T) {
	for _, rules := range []string{"", "    choose: {}"} {
		h := newCustomers(t, rules)
		h.Send(`CRM/2 customer CRM:1 @20 {"phone":"2"}`, `CRM/1 customer CRM:1 @10 {"name":"Ann","phone":"1"}`,
			`CRM/0 customer CRM:1 @5 boss>customer/CRM:404 {"name":"An"}`, `CRM/3 customer CRM:1 @30 boss>customer/CRM:`)
		h.Operate(operate.Request{Action: operate.Discard}, "CRM/0")
		h.Send(`CRM/4 customer CRM:1 @6 boss>customer/CRM:404 {"name":"A"}`)
		require.Equal(t, []string{`(Ann,2)`}, h.rows(contacts))
		h.Is(status.Done, "CRM/1", "CRM/2")
		h.Is(status.Superseded, "CRM/4")
	}
}

func TestBlankTextIsNoValueWhereARuleListsSources(t *testing.T) {
	h := newCustomers(t, "    choose: {fields: {phone: [CRM, ERP]}}")
	h.Send(`ERP/1 customer K:1 {"name":"Ann","phone":"0123"}`, `CRM/1 customer K:1 {"name":"","phone":" "}`)
	require.Equal(t, []string{`("",0123)`}, h.rows(contacts))
}

func TestSourcesAreRememberedWhileChooseIsOff(t *testing.T) {
	h := newCustomers(t, "    choose: {}")
	chosen := h.Config.Types["customer"]
	h.Send(`CRM/1 customer CRM:7 v5 {"phone":"222"}`)
	h.Config.Types["customer"] = config.Type{Table: chosen.Table}
	h.Send(`CRM/2 customer CRM:7 v9 {"name":"v9","phone":"888"}`)
	h.Config.Types["customer"] = chosen
	h.Send(`CRM/3 customer CRM:7 v6 {"name":"v6"}`, `CRM/4 customer CRM:7 v10 {"phone":"222"}`)
	require.Equal(t, []string{`(v9,222)`}, h.rows(contacts))
}

func TestAHandlerThatWroteWithoutChooseIsReadAgainOnceThatIsBack(t *testing.T) {
	l := testkit.NewLocal(t, server, "types: {t: {choose: {}}}")
	l.Send(`A/1 t A:1 {"a":1,"b":1}`)
	delete(l.Config.Types, "t")
	l.Send(`A/2 t A:1 {"a":2,"b":2}`)
	l.Config.Types["t"] = config.Type{Policy: config.Policy{Choose: &config.Choose{}}}
	l.Send(`A/3 t A:1 {"a":1}`)
	require.JSONEq(t, `{"a":1,"b":2}`, string(l.Object("t", "A:1").Data))
}

func (h *hub) mend() {
	h.T.Helper()
	_, err := messageops.On(h.ops()).Replay(h.t.Context(), messageops.ReplayRequest{Mapping: "bad", Through: "good", By: ann})
	require.NoError(h.T, err)
	h.Settle()
}

const shopFile = `{"id":"a","name":"Al","phone":"1"}` + "\n" + `{"id":"b","name":"Bo","phone":"2"}`

func TestAReplayLeavesLocalEditsAndDeletesAsTheyAre(t *testing.T) {
	for _, watched := range []bool{true, false} {
		h := newCustomers(t, "")
		if watched {
			require.NoError(t, feed.Install(t.Context(), h.Pool, feed.Watch{Table: "customers", Type: "customer", Key: "id"}))
			_, err := h.Runner.NoteEdits(t.Context())
			require.NoError(t, err)
		}
		h.load("bad", "e", shopFile, sendops.Completeness{})
		h.Exec(`update customers set phone = 'EDITED' where phone = '1'; delete from customers where phone = '2'`)
		h.mend()
		require.Equal(t, []string{`(Al,EDITED)`}, h.rows(contacts))
	}
}

func TestAReplayMendsEachRecordOfAMergedObject(t *testing.T) {
	h := newCustomers(t, "    choose: {}")
	h.load("bad", "e", shopFile, sendops.Completeness{})
	h.repair(step.Repair{Type: "customer", To: "1", From: "2"})
	h.mend()
	h.repair(step.Repair{Type: "customer", From: "2", Unmerge: true})
	require.Equal(t, []string{`(Al,1)`, `(Bo,2)`}, h.rows(contacts))
}

func TestHistoryHasEachChangeOnceAndShowsTheObjectAsItWas(t *testing.T) {
	h := newCustomers(t, "")
	at := func(when time.Time) (string, error) {
		o, err := objectops.On(h.ops()).LookupAt(t.Context(), keyOf("customer", "ERP:1"), when)
		if err != nil {
			return "", err
		}
		return fmt.Sprint(string(o.Data), o.Deleted), nil
	}
	never := time.Now()
	h.Send(`ERP/1 customer ERP:1 {"name":"Ann","credit":5}`)
	require.Equal(t, []string{"credit null>5 ERP", `name null>"Ann" ERP`}, h.history("customer", "ERP:1"))
	first := time.Now()
	h.Send(`ERP/2 customer ERP:1 {"name":"Ann","credit":5}`, `ERP/3 customer ERP:1 {"name":"Ann","credit":5}`)
	require.Zero(t, h.Count("crosswalk.history"), "a repeat writes none")
	h.Send(`ERP/4 customer ERP:1 {"credit":0}`)
	_, err := h.correct(keyOf("customer", "ERP:1"), map[string]json.RawMessage{"name": []byte(`"Anne"`)})
	require.NoError(t, err)
	h.Send(`ERP/5 customer ERP:1 delete`)
	require.Equal(t, []string{
		"credit null>5 ERP", `name null>"Ann" ERP`, "credit 5>0 ERP", `name "Ann">"Anne" crosswalk:correction ann`, "(deleted) false>true ERP",
	}, h.history("customer", "ERP:1"))

	past, err := at(first)
	require.NoError(t, err)
	require.Equal(t, `{"credit":5,"name":"Ann"}false`, past) //nolint:testifylint // It is more than JSON.
	_, err = at(never)
	require.ErrorIs(t, err, ops.ErrNotFound)
	_, err = at(never.AddDate(-2, 0, 0))
	require.ErrorContains(t, err, "retention.history")
}

func TestACorrectionBeatsEverySourceUntilItIsReleased(t *testing.T) {
	h, key := newCustomers(t, ""), keyOf("customer", "ERP:1")
	h.Send(`ERP/1 customer ERP:1 {"name":"Ann","phone":"1"}`)
	_, err := h.correct(key, map[string]json.RawMessage{"name": []byte(`"Anne"`), "phone": []byte(`null`)})
	require.NoError(t, err)
	h.Send(`ERP/2 customer ERP:1 {"name":"Annie","phone":"2"}`)
	require.Equal(t, []string{`(Anne,)`}, h.rows(contacts))
	e, err := objectops.On(h.ops()).Explain(t.Context(), key)
	require.NoError(t, err)
	name := e.Fields["name"]
	require.Equal(t, []string{"correction", `"Anne"`, `"Annie"`, "ERP/2"},
		[]string{name.Rule, string(name.Value), string(name.Others[0].Value), name.Others[0].Message})

	before := h.rows(`select id from crosswalk.messages union all select id from crosswalk.audit`)
	for field, want := range map[string]string{"credit": "the column credit", "nmae": "no column of customers"} {
		_, err = h.correct(key, map[string]json.RawMessage{field: []byte(`"lots"`)})
		require.ErrorContains(t, err, want)
	}
	_, err = h.correct(key, nil, "credit")
	require.ErrorContains(t, err, "is not corrected")
	require.Equal(t, before, h.rows(`select id from crosswalk.messages union all select id from crosswalk.audit`))

	_, err = h.correct(key, nil, "name")
	require.NoError(t, err)
	require.Equal(t, []string{`(Annie,)`}, h.rows(contacts))
}

func TestOwnerIsRefusedWithTheChooseThatSaysTheSame(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f.yaml")
	require.NoError(t, os.WriteFile(path, []byte("types: {t: {table: {name: t, columns: {a: {path: x.a, owner: ERP}, b: {ref: b, owner: CRM}}}}}"), 0o600))
	t.Setenv("CROSSWALK_CONFIG", path)
	_, err := config.Load()
	require.ErrorContains(t, err, `choose: {default: last, fields: {"x.a": ["ERP"]}, refs: {"b": ["CRM"]}}`)
}

func TestAnObjectWithManyRecordsIsChosenAsOneWithFew(t *testing.T) {
	h := newHub(t, "", "types: {t: {choose: {fields: {a: [A, B]}}}}")
	var lines []string
	for i := range 50 {
		lines = append(lines, fmt.Sprintf(`B/%d t B:%[1]d H:1 v9 {"a":%[1]d,"b":%[1]d}`, i))
	}
	h.Send(slices.Concat([]string{`A/0 t A:0 H:1 {"a":"first"}`}, lines, []string{`B/low t B:low H:1 v1 {"c":1}`})...)
	require.JSONEq(t, `{"a":"first","b":49,"c":1}`, string(h.Object("t", "H:1").Data))
	h.Send(`A/1 t A:0 {"a":null}`, `B/again t B:3 v10 {"c":2}`, `B/gone t B:49 delete`, `B/more t B:more H:1 {"d":1}`)
	require.JSONEq(t, `{"a":48,"b":48,"c":2,"d":1}`, string(h.Object("t", "H:1").Data))
}
