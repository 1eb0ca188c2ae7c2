package ops_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/messageops"
	"github.com/crosswalk/crosswalk/internal/ops/sendops"
	"github.com/crosswalk/crosswalk/internal/ops/systemops"
	"github.com/crosswalk/crosswalk/internal/step"
	"github.com/crosswalk/crosswalk/internal/testkit"
)

var deleting = sendops.Completeness{Complete: true, Missing: "delete", MaxMissing: "100%"}

func erpFile(rows ...string) string { return "id,rev,name,credit\n" + strings.Join(rows, "\n") + "\n" }

const everything = `select c::text from customers c union all select o::text from orders o`

func TestUndoingAFileKeepsWhatCameLaterAndCanItselfBeUndone(t *testing.T) {
	h := newCustomers(t, "")
	h.load("erp", "mon", erpFile("1,1,Ann,10", "2,1,Bo,20", "3,1,Cy,30"), deleting)
	h.Send(`SHOP/o order SHOP:1 customer>customer/ERP:3`)
	h.Exec(`update customers set note = 'typed ' || id`)

	bad := h.file("erp", "tue", erpFile("1,2,Ann,0", "2,2,Bob,0", "4,1,Di,0"), deleting)
	looked, err := sendops.On(h.ops()).Look(t.Context(), bad)
	require.NoError(t, err)
	require.Equal(t, []int{1, 2, 0, 1, 2, 1},
		[]int{looked.New, looked.Changed, looked.Unchanged, looked.Deleted, looked.Fields["credit"].Changes, looked.Fields["name"].Changes})
	bad.MaxChanged = "20%"
	_, err = sendops.On(h.ops()).Backfill(t.Context(), bad)
	require.ErrorContains(t, err, "changes 3 of 3 objects")
	require.Equal(t, 4, h.Count("crosswalk.messages"), "neither has stored anything")

	h.load("erp", "tue", erpFile("1,2,Ann,0", "2,2,Bob,0", "4,1,Di,0"), deleting)
	h.Send(`CRM/1 customer ERP:1 {"phone":"111"}`)
	_, err = h.correct(keyOf("customer", "ERP:2"), map[string]json.RawMessage{"credit": []byte("25")})
	require.NoError(t, err)
	with, tuesday := h.rows(everything), messageops.UndoRequest{Mapping: "erp", Export: "tue"}

	plan, err := messageops.On(h.ops()).PlanUndo(t.Context(), tuesday)
	require.NoError(t, err)
	require.Equal(t, []int{4, 2, 1, 1}, []int{plan.Messages, plan.Changed, plan.Deleted, plan.Restored})
	require.Equal(t, with, h.rows(everything))

	id := h.undo(tuesday)
	require.Equal(t, []string{`1 Ann 111 10.00 typed 1`, `2 Bo 25.00 typed 2`, `3 Cy 30.00 typed 3`},
		h.Texts(`select concat_ws(' ', id, name, phone, credit, note) from customers order by id`))
	require.Equal(t, []string{"(1,3)"}, h.rows(`table orders`), "the row that went with its customer is back")
	_, err = h.tryUndo(tuesday)
	require.ErrorIs(t, err, ops.ErrNotFound)

	h.undo(messageops.UndoRequest{Revert: id})
	require.Equal(t, with, h.rows(everything))
	h.undo(tuesday)

	// The exports go on from Monday's.
	again := h.load("erp", "wed", erpFile("1,1,Ann,10", "2,2,Bob,22", "3,1,Cy,30"), deleting)
	require.Equal(t, []int{0, 1, 2, 0}, []int{again.New, again.Changed, again.Unchanged, again.Missing})
}

func TestAnIdentifierComesBackWithItsMessageWhateverWasMergedMeanwhile(t *testing.T) {
	merge, unmerge := step.Repair{Type: "customer", To: "1", From: "2"}, step.Repair{Type: "customer", From: "2", Unmerge: true}
	for name, c := range map[string]struct {
		between []step.Repair
		owner   string
	}{
		"nothing":       {nil, "1"},
		"an unmerge":    {[]step.Repair{unmerge}, "2"},
		"another merge": {[]step.Repair{{Type: "customer", To: "3", From: "1"}}, "3"},
	} {
		t.Run(name, func(t *testing.T) {
			h := newCustomers(t, "")
			h.Send(`CRM/1 customer CRM:1 {"name":"Ann"}`)
			h.load("erp", "mon", erpFile("7,1,Anne,10"), sendops.Completeness{})
			h.Send(`CRM/3 customer CRM:3 {"name":"Annie"}`)
			h.repair(merge)
			id := h.undo(messageops.UndoRequest{Mapping: "erp", Export: "mon"})
			require.Nil(t, h.Find("customer", "ERP:7"))
			for _, repair := range c.between {
				h.repair(repair)
			}
			h.undo(messageops.UndoRequest{Revert: id})
			require.Equal(t, c.owner, h.Object("customer", "ERP:7").ObjectID)
			require.Equal(t, []string{c.owner}, h.Texts(`select id::text from customers where credit = 10`))
		})
	}
}

func TestAnUndoThatWouldBreakAForeignKeyIsRefusedByName(t *testing.T) {
	h := newCustomers(t, "")
	h.Send(`ERP/1 customer ERP:1 {"name":"Ann"}`, `SHOP/o order SHOP:1 customer>customer/ERP:1`, `ERP/2 customer ERP:2 {"name":"Bo"}`)
	before := h.rows(everything)
	_, err := h.tryUndo(named("ERP/1", "ERP/2"))
	require.ErrorContains(t, err, "rows of orders refer to it")
	require.Equal(t, before, h.rows(everything))
	h.undo(named("ERP/1", "ERP/2", "SHOP/o"))
	require.Empty(t, h.rows(everything))
}

func TestAnObjectThatFailsInAnUndoIsListedAndTheRestGoOn(t *testing.T) {
	h := newCustomers(t, "")
	h.load("erp", "mon", erpFile("1,1,Ann,10", "2,1,Bo,20", "3,1,Cy,30"), deleting)
	h.load("erp", "tue", erpFile("1,2,Ann,0", "2,2,Bo,0", "3,2,Cy,0"), deleting)
	h.Send(`ERP/w customer ERP:9 update {"name":"waits"}`)
	h.Exec(`alter table customers add constraint not_twenty check (credit <> 20)`)
	done, err := h.tryUndo(messageops.UndoRequest{Filter: ops.Filter{Since: h.Entry("ERP/erp:tue#1").AcceptedAt}})
	require.NoError(t, err)
	require.Equal(t, []int64{4, 3, 1}, []int64{done.Selected, done.Undone, done.LeftCount})
	require.Equal(t, "ERP/erp:tue#2", done.Left[0].Message)
	require.Contains(t, done.Left[0].Why, "not_twenty")
	require.Equal(t, []string{"(Ann,10.00)", "(Bo,0.00)", "(Cy,30.00)"}, h.rows(`select name, credit from customers`))
	h.Is(status.Discarded, "ERP/w")
}

func TestAColumnThatNobodySpeaksOfAnyMoreHasItsDefault(t *testing.T) {
	h := newCustomers(t, "")
	h.Send(`ERP/1 customer ERP:1 {"name":"Ann"}`, `ERP/2 customer ERP:1 {"credit":0}`)
	h.undo(named("ERP/2"))
	require.Equal(t, []string{"(100.00)"}, h.rows(`select credit from customers`))
}

func TestAnUndoLeavesARowThatWasAdoptedByItsValues(t *testing.T) {
	h := newHub(t, customersTable+`insert into customers (name, phone) values ('Ann', 'old')`,
		`types: {customer: {table: {name: customers, match: [name], columns: {name: name, phone: phone}}}}`)
	lines := []string{`ERP/1 customer ERP:1 {"name":"Ann","phone":"new"}`, `ERP/2 customer ERP:2 {"name":"Bo"}`}
	looked, err := sendops.On(h.ops()).LookAt(t.Context(), sendops.ExportRequest{Records: h.Records(lines...)})
	require.NoError(t, err)
	require.Equal(t, []int{1, 1}, []int{looked.New, looked.Changed})
	h.Backfill(lines...)
	require.Equal(t, []string{`phone "old">"new" ERP`}, h.history("customer", "ERP:1"))
	h.undo(named("ERP/1", "ERP/2"))
	require.Equal(t, []string{"(Ann,old)"}, h.rows(contacts))
}

func TestAnUndoSaysBeforehandWhatRetentionHasTaken(t *testing.T) {
	h := newCustomers(t, "")
	h.Send(`ERP/1 customer ERP:1 {"name":"An"}`, `ERP/2 customer ERP:1 {"name":"Ann"}`, `ERP/3 customer ERP:1 {"name":"Ann"}`,
		`ERP/4 customer ERP:1 {"name":"Ann"}`, `ERP/5 customer ERP:1 {"name":"Bad"}`)
	h.Exec(`update crosswalk.sayings set at = at - interval '401 days' where message <= $1`, h.Entry("ERP/2").Number)
	h.Exec(`update crosswalk.history set at = at - interval '401 days' where message <= $1`, h.Entry("ERP/2").Number)
	h.PruneBodies(0)
	require.Equal(t, []int{1, 4}, []int{h.Count("crosswalk.history"), h.Count("crosswalk.sayings")})

	req := named("ERP/2", "ERP/3", "ERP/5")
	_, err := h.tryUndo(req)
	require.ErrorContains(t, err, "1 of the 3 messages cannot be taken back, such as ERP/2")
	require.Equal(t, []string{"(Bad,)"}, h.rows(contacts))
	req.Partly = true
	done, err := h.tryUndo(req)
	require.NoError(t, err)
	require.Equal(t, []int64{2, 1}, []int64{done.Undone, done.LeftCount})
	require.Equal(t, []string{"(Ann,)"}, h.rows(contacts), "the bodies are not needed")
}

func TestNothingOfAnErasedPersonIsLeftInHistoryOrComesBack(t *testing.T) {
	h := newCustomers(t, "")
	h.Send(`ERP/1 customer ERP:1 {"name":"Ann"}`)
	h.Send(`CRM/1 customer CRM:zelda {"name":"Zelda Quux","phone":"555-0199"}`, `CRM/2 customer CRM:zelda {"name":"Zelda Q."}`)
	h.Send(`SHOP/1 customer CRM:zelda SHOP:zq {"name":"Zeldy"}`, `SHOP/o order SHOP:1 customer>customer/CRM:zelda`)
	h.Send(`SHOP/p order SHOP:1 customer>customer/ERP:1`)
	id := h.undo(named("SHOP/1"))
	h.repair(step.Repair{Type: "customer", To: "1", From: "2"})
	h.repair(step.Repair{Type: "customer", From: "2", Unmerge: true})
	h.Send(`CRM/3 customer CRM:zelda delete`)
	mustErase(h.Local, "customer", "CRM:zelda")
	requireGone(h.Local, "zelda", "Zeld", "555-0199", "zq")
	_, err := h.tryUndo(messageops.UndoRequest{Revert: id})
	require.ErrorIs(t, err, ops.ErrNotFound)
	h.undo(named("SHOP/p"))
	require.Equal(t, []string{"(1,)"}, h.rows(`table orders`))
}

func TestAMergeAndAnUnmergeLeaveEveryTableAsItWas(t *testing.T) {
	h := newHub(t, customersTable+ordersTable+`
		create table addresses (id serial primary key, customer_id int references customers, city text, checked boolean);
		create table tags (id serial primary key, customer_id int references customers on delete cascade, tag text, unique (customer_id, tag));
		create table tag_notes (tag_id int references tags on delete cascade, note json);
		create table visits (customer_id int references customers, day date);
		create table invoices (customer_id int references customers, number int, total int, unique (customer_id, number));`,
		strings.TrimSuffix(customersConfig, "}\n")+
			`, children: [{name: addresses, parent: customer_id, rows: addresses, columns: {city: city}}]}`)
	h.Send(`ERP/1 customer ERP:1 {"name":"Ann"}`)
	h.Send(`CRM/1 customer CRM:1 {"name":"Anne","phone":"1","addresses":[{"city":"Kiel"}]}`)
	h.Send(`SHOP/o order SHOP:1 customer>customer/CRM:1`, `SHOP/d deal SHOP:1 customer>customer/CRM:1 all>>customer/ERP:1 all>>customer/CRM:1`)
	h.Exec(`
		update customers set note = 'typed ' || id, credit = 7.50;
		update addresses set checked = true;
		insert into orders (customer_id) values (2);
		insert into tags (customer_id, tag) values (1, 'vip'), (2, 'vip'), (2, 'b2b');
		insert into tag_notes values (2, '{"b":  1.10}');
		insert into visits values (1, '2026-01-01'), (2, '2026-01-01'), (2, '2026-01-01');
		insert into invoices values (1, 1, 10), (2, 1, 99)`)
	merge := step.Repair{Type: "customer", To: "1", From: "2"}
	_, err := h.tryRepair(merge)
	require.ErrorContains(t, err, "both objects have a row in invoices")
	h.Exec(`update invoices set number = 2 where total = 99`)

	all := everything + ` union all select (id, refs)::text from crosswalk.documents`
	for _, table := range []string{"addresses", "tags", "tag_notes", "visits", "invoices"} {
		all += ` union all select t::text from ` + table + ` t`
	}
	before := h.rows(all)
	h.repair(merge)
	require.Equal(t, []string{"(Ann,1)"}, h.rows(contacts))
	require.Equal(t, []string{"(1,b2b)", "(1,vip)"}, h.rows(`select customer_id, tag from tags`))
	require.Empty(t, h.repair(step.Repair{Type: "customer", From: "2", Unmerge: true}).Left)
	require.Equal(t, before, h.rows(all))

	// What is said in between goes with its record, also where it only repeats what the merge has made.
	h.repair(merge)
	h.Send(`ERP/2 customer ERP:1 {"phone":"1"}`, `CRM/2 customer CRM:1 {"name":"Annette"}`, `SHOP/p order SHOP:1 customer>customer/ERP:1`)
	h.repair(step.Repair{Type: "customer", From: "2", Unmerge: true})
	require.Equal(t, []string{"(Ann,1)", "(Annette,1)"}, h.rows(contacts))
	require.Equal(t, []string{"(1,1)", "(2,2)"}, h.rows(`table orders`))
}

func TestAnExportDeletesEachRecordOfAMergedObjectByItself(t *testing.T) {
	for _, rules := range []string{"", "    choose: {deleted_by: [ERP]}"} {
		h, both := newCustomers(t, rules), erpFile("1,,Ann,1", "2,,DUPLICATE,0", "3,,Cy,3")
		h.load("erp", "", both, deleting)
		h.repair(step.Repair{Type: "customer", To: h.Object("customer", "ERP:1").ObjectID, From: h.Object("customer", "ERP:2").ObjectID})
		require.Equal(t, 3, h.load("erp", "", both, deleting).Unchanged)
		require.Equal(t, 1, h.load("erp", "", erpFile("1,,Ann,1", "3,,Cy,3"), deleting).Deleted)
		require.Equal(t, []string{"(Ann,)", "(Cy,)"}, h.rows(contacts))
		h.load("erp", "", erpFile("3,,Cy,3"), deleting)
		require.Equal(t, []string{"(Cy,)"}, h.rows(contacts))
	}
}

func TestTheWholeFileMendsWhatACutOneDid(t *testing.T) {
	h := newCustomers(t, "")
	h.load("erp", "", erpFile("1,1,Ann,100", "2,1,Bo,100"), deleting)
	h.load("erp", "", erpFile("1,2,Ann,25"), deleting)
	h.load("erp", "", erpFile("1,2,Ann,25000", "2,1,Bo,100"), deleting)
	require.Equal(t, []string{"(Ann,25000.00)", "(Bo,100.00)"}, h.rows(`select name, credit from customers`))
}

func TestAnExportLacksWhatItsSourceHasSentInOtherWays(t *testing.T) {
	for partial, missing := range map[bool]int{false: 1, true: 0} {
		h := newCustomers(t, "")
		mapping := h.Config.Mappings["erp"]
		h.Config.Mappings["part"] = mapping
		mapping.Partial = partial
		h.Config.Mappings["erp"] = mapping
		h.load("erp", "", erpFile("1,,Ann,1"), deleting)
		h.load("part", "", erpFile("5,,Ed,1"), deleting)
		h.Send(`ERP/hook customer ERP:2 {"name":"Bo"}`, `CRM/1 customer ERP:3 {"name":"not from the ERP"}`)
		require.Zero(t, h.load("erp", "", erpFile("1,,Ann,1"), deleting).Missing, "it may belong to the other part")
		h.Config.Mappings["part"] = mapping
		sent := h.load("part", "", erpFile("5,,Ed,1"), deleting)
		require.Equal(t, []int{missing, missing, 4 - missing}, []int{sent.Missing, sent.Deleted, h.Count("customers")})
	}
}

func TestATypeMovesFromDocumentsToATableAndBack(t *testing.T) {
	h := newHub(t, customersTable+ordersTable+`alter table customers add boss int references customers`, "")
	apply := func(yaml string, move bool) error {
		cfg := testkit.Config(t, yaml)
		_, err := systemops.On(ops.New(h.Pool, cfg)).ApplyConfig(t.Context(), ann, cfg, move)
		if err == nil {
			h.Config = cfg
			h.useHandlers()
		}
		return err
	}
	tables := strings.Replace(customersConfig, "columns: {name: name,", "columns: {boss: {ref: boss, type: customer}, name: name,", 1)
	require.NoError(t, apply("types: {deal: {}}", false))
	h.Send(`ERP/1 customer ERP:1 {"name":"Ann","extra":1}`)
	h.Send(`ERP/2 customer ERP:2 boss>customer/ERP:1 {"name":"Bo"}`, `ERP/3 customer ERP:2 {"phone":"2"}`)
	h.Send(`ERP/4 customer ERP:4 {"name":"Di"}`, `ERP/5 customer ERP:4 delete`)
	h.Send(`SHOP/o order SHOP:1 customer>customer/ERP:2`, `SHOP/d deal SHOP:1 customer>customer/ERP:2`)

	require.ErrorContains(t, apply(tables, false), "--move")
	require.NoError(t, apply(tables, true))
	require.Equal(t, []string{"(1,Ann,,)", "(2,Bo,2,1)"}, h.rows(`select id, name, phone, boss from customers`))
	require.Equal(t, []string{"(1,2)"}, h.rows(`table orders`))
	require.Equal(t, []string{`deal 2`}, h.Texts(`select type || ' ' || (refs #>> '{customer,id}') from crosswalk.documents`))
	h.undo(named("ERP/3"))
	require.Subset(t, h.history("customer", "ERP:2"), []string{`name null>"Bo" ERP`, `phone "2">null crosswalk:repair ann`})
	h.Send(`ERP/6 customer ERP:4 {"name":"Di"}`)
	h.Exec(`update customers set phone = 'typed' where id = 1`)

	require.NoError(t, apply("types: {deal: {}}", true))
	require.JSONEq(t, `{"name":"Ann","phone":"typed","credit":100.00,"extra":1}`, string(h.Object("customer", "ERP:1").Data))
	h.Send(`ERP/7 customer ERP:4 delete`, `ERP/8 customer ERP:2 {"name":"Bob"}`)
	require.NoError(t, apply(tables, true))
	require.Equal(t, []string{"(1,Ann)", "(2,Bob)"}, h.rows(`select id, name from customers`))
}
