package e2e

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"github.com/crosswalk/crosswalk/internal/app"
	"github.com/crosswalk/crosswalk/internal/apply"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/handler/docstore"
	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/erase"
	"github.com/crosswalk/crosswalk/internal/ops/sendops"
	"github.com/crosswalk/crosswalk/internal/ops/setup"
	"github.com/crosswalk/crosswalk/internal/step"
	"github.com/crosswalk/crosswalk/internal/testkit"
	"github.com/crosswalk/crosswalk/internal/testkit/pgtest"
)

// Every table is in one of the three lists, so that a new one cannot be forgotten.

// personal lists the tables that have the person's values or identifiers, in plain, before the erasure.
const personal = `public.customers public.phones public.orders crosswalk.messages crosswalk.bodies crosswalk.records crosswalk.replayed
	crosswalk.items crosswalk.claims crosswalk.needs crosswalk.later_waits crosswalk.signals crosswalk.wakeups crosswalk.objects
	crosswalk.identifiers crosswalk.marks crosswalk.tombstones crosswalk.contributions crosswalk.chosen crosswalk.edits
	crosswalk.merges crosswalk.merged_identifiers crosswalk.export_members crosswalk.documents crosswalk.audit
	crosswalk.new_events crosswalk.events crosswalk.outbox crosswalk.consumers crosswalk.targets crosswalk.subscribers
	crosswalk.index_documents crosswalk.index_terms crosswalk.index_updates crosswalk.erasure_requests
	crosswalk.unsent crosswalk.held crosswalk.clocks crosswalk.findings crosswalk.deleted_records
	crosswalk.sayings crosswalk.history crosswalk.kept_rows crosswalk.withheld
	crosswalk.names crosswalk.name_words crosswalk.loads crosswalk.refused_rows`

// derived lists those that stand for the person by a hash or a number, with a query for such rows.
var derived = map[string]string{
	"crosswalk.mentions": `crosswalk.mentions where keys && array[
		crosswalk.mention('customer', 'CRM', 'quill-crm-7', false), crosswalk.mention('customer', 'CRM', 'quill-crm-7', true)]`,
	"crosswalk.tombstone_marks": `crosswalk.tombstone_marks`,
	"crosswalk.index_sync":      `crosswalk.index_sync where message = (select number from queued_about_her)`,
}

// impersonal gives the reason why each other table cannot hold anything about an object.
var impersonal = map[string]string{
	"public.effects":              "the tests' own, and emptied",
	"public.queued_about_her":     "this test's own",
	"crosswalk.unlearned":         "none of hers here; internal/ops tests their erasure",
	"crosswalk.alike_types":       "weights and counts",
	"crosswalk.named_types":       "types' names and their settings",
	"crosswalk.alerts":            "counts, and the configuration's names",
	"crosswalk.due":               "none of hers here; internal/ops tests their erasure",
	"crosswalk.alike_profiles":    "the same",
	"crosswalk.alike_keys":        "the same",
	"crosswalk.alike_pairs":       "the same",
	"crosswalk.left_by_undo":      "numbers, and refusals that an erasure empties if they quote her",
	"crosswalk.sources":           "sources' names and watermarks",
	"crosswalk.source_runs":       "counts, and problems that an erasure empties if they quote her",
	"crosswalk.source_files":      "hashes of whole files",
	"crosswalk.export_seen":       "numbers",
	"crosswalk.reconciliations":   "counts, and problems that an erasure empties if they quote her",
	"crosswalk.schema_version":    "one number",
	"crosswalk.holds":             "items' numbers, which go with their item",
	"crosswalk.create_waits":      "an item's number, a target and a type, which go with the item",
	"crosswalk.ring_tries":        "an item's number and a fingerprint, which go with the item",
	"crosswalk.pending_actions":   "numbers and a status",
	"crosswalk.notices":           "a message's number and status",
	"crosswalk.bulk_actions":      "counts, numbers and a mapping's name",
	"crosswalk.traffic":           "counts by hour, source and type",
	"crosswalk.arrivals":          "counts by hour, source and type",
	"crosswalk.periodic_jobs":     "jobs' names and times",
	"crosswalk.feed":              "two numbers",
	"crosswalk.index_service":     "a switch",
	"crosswalk.reindexes":         "the channels and days of a reindex",
	"crosswalk.backfill":          "a random id and a time",
	"crosswalk.lanes":             "an item's number",
	"crosswalk.listing":           "two times",
	"crosswalk.readers":           "queues' names, and the offset and digest of a stream's last delivery, which the next replaces",
	"crosswalk.forms":             "systems' names",
	"crosswalk.choosing":          "types' and columns' names",
	"crosswalk.exports":           "mappings' names and export ids",
	"crosswalk.sign_ins":          "who is signed in",
	"crosswalk.task_queues":       "task queues' names",
	"crosswalk.revisions":         "the configuration",
	"crosswalk.workers":           "workers' names and revisions",
	"crosswalk.erasure_key":       "a random key",
	"crosswalk.erased":            "the keyed hashes that are meant to stay",
	"crosswalk.erasure_workflows": "empty once an erasure has ended, which this test requires",
}

const eraseConfig = `
types:
  customer:
    choose: {}
    table:
      name: customers
      key: email
      deleted: gone
      columns: {email: email, name: name}
      children: [{name: phones, parent: customer, rows: phones, columns: {phone: phone}}]
  order: {choose: {}, table: {name: orders, columns: {customer: {ref: customer}}}}
mappings:
  crm: {format: csv, source: CRM, type: customer, ids: {CRM: id}, data: {email: email, name: name}}
  shop:
    format: json
    source: SHOP
    message_id: .event
    jq: |
      select(.buyer) | {Type: "customer", Id: {SHOP: .buyer, CRM: .crm}, Data: {name: (.nick // null), phones: [{phone}]}},
        {Type: "order", Id: {SHOP: .order}, Refs: {customer: {Id: {SHOP: .buyer}}}}
`

// her values and identifiers all have one of these in them.
var her = []string{"quill", "Quillfeather", "555-0199-77"}

func TestAfterAnErasureNeitherDatabaseNorTemporalHasThePerson(t *testing.T) {
	e := newEnv(t, eraseConfig)
	e.Exec(`
		create table customers (email text primary key, name text, gone boolean not null default false);
		create table phones (customer text not null references customers, phone text);
		create table orders (id serial primary key, customer text references customers)`)
	e.starter("feed", "watch", "customers", "--key", "email", "--type", "customer")
	stop := e.worker()
	e.liveHerLife()
	e.indexed()
	e.named()
	stop()
	e.leaveHerOnTheWay()

	tables := slices.Concat(strings.Fields(personal), slices.Collect(maps.Keys(derived)), slices.Collect(maps.Keys(impersonal)))
	require.ElementsMatch(t, tables, slices.Collect(maps.Keys(testkit.Dump(t, e.Pool))), "list a new table, and have erase clean it")
	require.ElementsMatch(t, strings.Fields(personal), slices.Collect(maps.Keys(testkit.Traces(t, e.Pool, her...))))
	for table, rows := range derived {
		require.Positive(t, e.Count(rows), table)
	}
	eventually(t, "Temporal lists her runs", func() bool { return len(e.runsWith(her)) > 8 })
	digests := e.Texts(`
		select encode(digest, 'hex') from crosswalk.messages join crosswalk.bodies using (id) where envelope::text ~ 'quill'
		and source <> 'crosswalk:repair'`)

	// A worker would drain the passing tables first, so the first step runs here. The workflow then finds it done.
	const request = "request-1"
	engine := &apply.Engine{Pool: e.Pool, Config: e.Config, Handlers: &handler.Registry{Default: docstore.Handler()}}
	require.NoError(t, setup.AddTables(t.Context(), e.Pool, e.Config, engine.Handlers))
	require.NoError(t, erase.Submit(t.Context(), e.Pool, request, erase.Request{
		Type: "customer", Identifier: testkit.IDs("CRM:quill-crm-7")[0], By: ops.Author{Actor: "dpo", Why: "quill-crm-7 has asked"},
	}))
	auditID, err := erase.Run(t.Context(), engine, request)
	require.NoError(t, err)
	require.NotZero(t, auditID, e.Texts(`select report::text from crosswalk.erasure_requests where report is not null`))
	require.Equal(t, []string{"crosswalk.erasure_workflows"}, slices.Collect(maps.Keys(testkit.Traces(t, e.Pool, her...))),
		"%v", testkit.Traces(t, e.Pool, her...))
	for table, rows := range derived {
		require.Zero(t, e.Count(rows), table)
	}

	e.worker()
	run, err := e.temporal.ExecuteWorkflow(t.Context(), client.StartWorkflowOptions{TaskQueue: e.Config.TaskQueue},
		step.EraseWorkflow, request)
	require.NoError(t, err)
	e.eraseAnotherByCommand()
	require.NoError(t, run.Get(t.Context(), nil))
	e.keep(step.EraseWorkflow, run.GetID(), run.GetRunID())
	e.until(status.Done, "SHOP/waits", "SHOP/behind")

	late := e.file("late.csv", "id,email,name\nquill-crm-7,quill@example.org,Quillfeather\n8,bo@example.org,Bo\n")
	require.Contains(t, e.starter("send", "--wait", "--mapping", "crm", "--complete", late), "1 refused")
	e.starter("send", "--wait", e.messages("ERP/new-order order ERP:9 customer>customer/ERP:quill-erp-3"))
	e.indexed()
	require.Empty(t, testkit.Traces(t, e.Pool, append(digests, her...)...))
	require.Zero(t, e.Count("crosswalk.erasure_workflows"))
	require.Empty(t, e.runsWith(append(her, "wren-crm-5")))
	for _, database := range []string{"temporal", "temporal_visibility"} {
		for table := range testkit.Traces(t, pgtest.Connect(t, shared.DatabaseURL(database)), her...) {
			// Its tasks name their workflow until they are due, and no call removes or shows them.
			require.Regexp(t, `tasks(_v2)?$`, table)
		}
	}
	require.Equal(t, []string{"bo@example.org"}, e.Texts(`select email from customers`))
	require.Regexp(t, `dpo +erase .* customer +\(erased\) has asked`, e.starter("audit"))
}

// liveHerLife sends her through the ways in, and through an operator's repairs.
func (e *env) liveHerLife() {
	e.starter("send", "--wait", "--mapping", "crm", "--complete",
		e.file("crm.csv", "id,email,name\nquill-crm-7,quill@example.org,Ida Quillfeather\n8,bo@example.org,Bo\n"))
	e.starter("send", "--wait", "--mapping", "shop", e.file("shop.json", `
		{"event":"quill-1","buyer":"quill-shop-2","crm":"quill-crm-7","name":"Quillfeather","phone":"555-0199-77","order":"1"}
		{"event":"2","newsletter":"quill-shop-2"}`))
	mended := strings.Replace(eraseConfig, ".nick", ".name", 1)
	require.NoError(e.t, os.WriteFile(e.Config.Config, []byte(mended), 0o600))
	e.starter("config", "apply", e.Config.Config)
	e.starter("replay", "--mapping", "shop", "--wait")
	e.starter("send", "--wait", e.messages(
		`ERP/quill-erp-3 customer ERP:quill-erp-3 {"email":"i.quill@example.org","name":"I. Quillfeather"}`,
		"ERP/letter letter ERP:1 to>customer/ERP:quill-erp-3 root=quill-erp-3",
		"OLD/deleted customer OLD:quill-old-4 delete"))
	e.starter("ids", "merge", "customer", "quill@example.org", "i.quill@example.org", "--why", "both are Ida Quillfeather")
	e.starter("ids", "link", "customer", "HR", "quill-hr-5", "quill@example.org")

	e.Accept("SHOP/waits order SHOP:2 customer>customer/NEW:quill-new-6", "SHOP/behind order SHOP:2",
		`ERP/conflict customer ERP:quill-erp-3 CRM:8`)
	e.until(status.Waiting, "SHOP/waits", "SHOP/behind")
	e.until(status.Failed, "ERP/conflict")
	e.starter("retry", "ERP/conflict", "--why", "is this Quillfeather?")
	eventually(e.t, "it has failed in a second run", func() bool {
		return e.Count(`crosswalk.items where status = 'failed' and renewed`) == 1
	})
	_, err := sendops.On(ops.New(e.Pool, e.Config)).Deliver(e.t.Context(), intake.Delivery{
		Way: "hook:shop", Mapping: "shop", Body: []byte(`{"buyer":"quill-shop-2","name":"Quillfeather"`),
	})
	require.NoError(e.t, err)
}

// leaveHerOnTheWay fills the tables that a worker empties, and those that only an outage or a ring would fill.
func (e *env) leaveHerOnTheWay() {
	e.Exec(`
		with her as (select type, object_id, 'CRM' as target from crosswalk.objects where object_id ~ 'quill'),
		unsent as (insert into crosswalk.unsent (type, object_id, target) select * from her),
		held as (insert into crosswalk.held values ('customer', 'CRM', 'quill-crm-7', '{}')),
		findings as (insert into crosswalk.findings values ('customer', 'CRM', 'quill-crm-7', '', 'extra', '{}')),
		withheld as (insert into crosswalk.withheld select type, object_id, '{}' from her),
		load as (
			insert into crosswalk.loads (actor, file_name, mapping, export, complete, status, body)
			values ('ana', 'crm.csv', 'crm', 'x', false, 'checked', 'quill-crm-7,,') returning id),
		refused as (insert into crosswalk.refused_rows select id, 1, 2, 'no email', '{"id": "quill-crm-7"}' from load),
		clocks as (insert into crosswalk.clocks select type, object_id, '{}' from her),
		child as (
			insert into crosswalk.unsent (type, object_id, target, status, note, parent_type, parent_id)
			select 'order', '1', target, 'waiting', object_id, type, object_id from her limit 1)
		insert into crosswalk.deleted_records values ('customer', 'CRM', 'quill-crm-7')`)
	e.Accept("NEW/quill-queued customer NEW:quill-new-6 OLD:quill-old-4 CRM:quill-crm-7")
	e.Exec(`
		update customers set name = 'Dr Quillfeather' where email = 'quill@example.org';
		insert into crosswalk.edits (type, object_id, relation, inserted, changed)
		values ('order', '1', 'orders', false, '{"customer": "quill@example.org"}');
		create table queued_about_her as select max(id) as number from crosswalk.messages;
		insert into crosswalk.signals (item_id, queue, external_id) select number, 'message', 'NEW/quill-queued' from queued_about_her;
		insert into crosswalk.index_updates select number, 1, 'UDD', 'id', 'quill', '{}', '{}', now() from queued_about_her;
		insert into crosswalk.later_waits select item_id, 0, type, system_id, entity_id, name from crosswalk.needs;
		insert into crosswalk.wakeups (type, object_ids) values ('customer', '{quill@example.org}');
		insert into crosswalk.consumers (name, watermark, driven, last_error) values ('c', 0, false, 'customer quill@example.org: no');
		insert into crosswalk.targets (name, last_error) values ('T', 'cannot take CRM:quill-crm-7');
		insert into crosswalk.subscribers values ('s', 'cannot take NEW/quill-queued')`)
	for objectID, line := range map[string]string{
		"quill@example.org": `local/event-1 customer local:quill@example.org {"name":"Quillfeather"}`,
		"1":                 "local/event-2 order local:1 customer>customer/local:quill@example.org,CRM:quill-crm-7",
	} {
		e.Exec(`insert into crosswalk.outbox (target, message_id, body, object_type, object_id) values ('T', 'event', $1, $2, $3)`,
			jsonLines(e.t, line), testkit.Message(line).Type, objectID)
	}
	require.NoError(e.t, erase.Submit(e.t.Context(), e.Pool, "left", erase.Request{
		Type: "customer", Identifier: testkit.IDs("HR:quill-hr-5")[0], DryRun: true,
	}))
	e.Exec(`truncate effects`)
}

// eraseAnotherByCommand follows the manual.
func (e *env) eraseAnotherByCommand() {
	file := e.messages(`CRM/wren-crm-5's\ customer CRM:wren-crm-5 {"email":"wren@example.org"}`)
	e.starter("send", "--wait", file)
	e.Exec(`create table letters (customer text references customers); insert into letters values ('wren@example.org')`)
	blocked := e.try(1, "erase", "customer", "CRM", "wren-crm-5", "--dry-run").stdout
	require.Regexp(e.t, `(?s)CRM:wren-crm-5.*In the way .*letters`, blocked)
	e.Exec(`drop table letters`)
	erased := e.starter("erase", "customer", "CRM", "wren-crm-5", "--by", "dpo", "--why", "request 2")
	require.Contains(e.t, erased, "workflow runs: 1")
	require.Contains(e.t, e.try(1, "send", file).stderr, "has been erased")
	require.Regexp(e.t, `dpo +customer +true +0 +request 2`, e.starter("erasures", "list"))
	e.starter("erasures", "lift", "customer", "CRM", "wren-crm-5")
	require.Regexp(e.t, `dpo +customer +false`, e.starter("erasures", "list"))
}

// runsWith returns the runs whose entry in Temporal's list, or whose history, has one of the values.
func (e *env) runsWith(values []string) (found []string) {
	e.t.Helper()
	listed, err := e.temporal.ListWorkflow(e.t.Context(), &workflowservice.ListWorkflowExecutionsRequest{
		Query: "TaskQueue = '" + e.Config.TaskQueue + "'", PageSize: 1000,
	})
	require.NoError(e.t, err)
	for _, info := range listed.GetExecutions() {
		all := fmt.Sprint(info, e.history(info.GetExecution().GetWorkflowId(), info.GetExecution().GetRunId()))
		if slices.ContainsFunc(testkit.Spellings(values...), func(s string) bool { return strings.Contains(all, s) }) {
			found = append(found, info.GetExecution().GetWorkflowId())
		}
	}
	return found
}

func TestAnErasureReachesEarlierTaskQueuesAndAMergesReason(t *testing.T) {
	e := newEnv(t, "")
	first := e.Config.TaskQueue
	for i, taskQueue := range []string{first, first + "-second"} {
		e.Config.TaskQueue = taskQueue
		stop := e.worker(documents)
		e.starter("send", "--wait", e.messages(fmt.Sprintf("S/wren-%d customer S:wren-%[1]d", i)))
		eventually(t, "Temporal lists the run and the task queue", func() bool {
			queues, err := e.temporal.TaskQueues(t.Context())
			runs, _ := e.temporal.ListedRuns(t.Context(), []string{fmt.Sprintf("%s:S/wren-%d", taskQueue, i)})
			return err == nil && slices.Contains(queues, taskQueue) && len(runs) == 1
		})
		stop()
	}
	// The first was in use before an upgrade.
	e.Exec(`update crosswalk.task_queues set name = '' where name = $1`, first)
	e.Config.TaskQueue = first + "-third"
	e.worker(documents)
	e.Accept("S/both customer S:wren-0 S:wren-1")
	e.until(status.Failed, "S/both")
	e.starter("ids", "merge", "customer", e.Object("customer", "S:wren-0").ObjectID, e.Object("customer", "S:wren-1").ObjectID,
		"--retry", "--why", "both are Jo Wren")
	e.until(status.Done, "S/both")

	e.starter("erase", "customer", "S", "wren-0")
	runs, err := e.temporal.RunsOf(t.Context(), []string{first + ":S/wren-0", first + "-second:S/wren-1"})
	require.NoError(t, err)
	require.Empty(t, runs)
	require.Empty(t, testkit.Traces(t, e.Pool, "Wren", "wren"))
}

func documents(s *app.Service) { s.Handlers.Default = docstore.Handler() }
