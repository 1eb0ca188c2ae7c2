package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/alike"
	"github.com/crosswalk/crosswalk/internal/loop"
	"github.com/crosswalk/crosswalk/internal/step"
	"github.com/crosswalk/crosswalk/internal/testkit/crm"
	"github.com/crosswalk/crosswalk/internal/testkit/process"
)

// ownAPI has a CRM with companies and contacts. It finds the one, and takes a key for the other.
const ownAPI = `
types:
  company: {table: {name: companies, columns: {name: name, boss_id: {ref: boss, type: contact}}}}
  contact: {table: {name: contacts, columns: {name: name, company_id: {ref: company}}}}
http:
  hooks:
    crm: {mapping: crm, verify: {scheme: basic, secrets: "crm:hook"}}
mappings:
  crm:
    format: json
    source: CRM
    jq: |
      {Type: .type, Id: {CRM: .id}, Data: {name},
       Refs: (if .type == "company" then {boss: {Type: "contact", Id: {CRM: .contact_id}}}
              else {company: {Id: {CRM: .company_id}}} end)}
feed:
  targets:
    CRM:
      types: [company, contact]
      url: %s
      headers: {X-Api-Key: the-api-key}
      rate: 200/s
      timeout: 5s
      api:
        company:
          body: '{name: .Data.name, contact_id: .Refs.boss, external_id: .local_id}'
          create: {request: POST /companies, id: .result.id}
          update: {request: "PATCH /companies/{id}"}
          find: {request: "GET /companies?external_id={local_id}", id: ".results[0].id"}
        contact:
          body: '{name: .Data.name, company_id: .Refs.company, external_id: .local_id}'
          create: {request: POST /contacts, id: .result.id, idempotent: true}
          update: {request: "PATCH /contacts/{id}"}
`

func newOwnAPI(t *testing.T) (*env, *crm.Server) {
	t.Helper()
	target := crm.Start()
	t.Cleanup(target.Close)
	e := newEnv(t, fmt.Sprintf(ownAPI, target.URL))
	e.Config.HTTPAddress = freeAddress(t)
	e.Exec(`
		create table companies (id serial primary key, name text, boss_id integer);
		create table contacts (id serial primary key, name text, company_id integer references companies);
		alter table companies add foreign key (boss_id) references contacts`)
	require.Contains(t, e.starter("check"), "companies is not watched")
	return e, target
}

// atRest waits until all that can be sent has been, and every message is applied.
func (e *env) atRest() {
	e.t.Helper()
	eventuallyWithin(e.t, 3*process.Patience, "the exchange is at rest", func() bool {
		return e.Count(`crosswalk.consumers, crosswalk.feed where name = 'outbound' and watermark = newest
			and not exists (select from crosswalk.new_events) and not exists (select from crosswalk.items where active)
			and not exists (select from crosswalk.due where follower = 'alike') and not exists (
				select from crosswalk.unsent u where status = 'due' or (status, parent_type) = ('waiting', '') and not `+
			alike.Holds("u.type", "u.object_id")+`)`) == 1
	})
	require.Empty(e.t, e.Texts(`select note from crosswalk.items`))
}

// announceTo has the CRM call our hook, and report whether that took the record.
func announceTo(ctx context.Context, address, kind string, r crm.Record) bool {
	body, _ := json.Marshal(struct { // It holds only text.
		crm.Record
		Type string `json:"type"`
	}{r, map[string]string{"companies": "company", "contacts": "contact"}[kind]})
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://crm:hook@"+address+"/v1/hooks/crm", bytes.NewReader(body))
	if err != nil {
		return false
	}
	response, err := http.DefaultClient.Do(request)
	return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusAccepted
}

func TestAThousandObjectsEndOnceEachAtATargetThatLosesReplies(t *testing.T) {
	e, target := newOwnAPI(t)
	var calls, announcing atomic.Int64
	target.Refuse(func(_ string, r crm.Record) bool { return strings.HasPrefix(r.Name, "bad") })
	target.Announce(func(kind string, r crm.Record) {
		announcing.Add(1)
		defer announcing.Add(-1)
		_ = loop.Poll(t.Context(), 100*time.Millisecond, func() (bool, error) { // It ends with the test.
			return announceTo(t.Context(), e.Config.HTTPAddress, kind, r), nil
		})
	})
	target.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		switch n := calls.Add(1); {
		case n%300 == 0:
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		case n%23 == 0:
			crm.LoseReply(w, r, serve)
		default:
			serve(w, r)
		}
	})
	// Each company has four contacts. In every second one, a contact is its boss.
	e.Exec(`
		insert into companies (name) select case when n % 50 = 0 then 'bad ' else '' end || 'company ' || n from generate_series(1, 200) n;
		insert into contacts (name, company_id) select 'contact ' || n, 1 + (n - 1) % 200 from generate_series(1, 800) n;
		update companies set boss_id = id where id % 2 = 0`)
	e.starter("feed", "publish", "contact")
	e.starter("feed", "publish", "company")

	worker := e.launch(bin + "worker")
	for _, at := range []int64{250, 800} {
		eventuallyWithin(t, 2*process.Patience, "the sync has got further", func() bool { return calls.Load() > at })
		worker.Stop(os.Kill)
		worker = e.launch(bin + "worker")
	}
	e.atRest()
	require.Regexp(t, `CRM +0 +\d+ +\d+ +.*bad company \d+ is not allowed`, e.starter("feed", "status"))
	require.Regexp(t, `(?s)contact/250 at CRM is waiting.*company/50 at CRM is refused`, e.starter("why", "contact/250"))
	target.Refuse(func(string, crm.Record) bool { return false })
	e.starter("feed", "resend", "CRM")
	eventuallyWithin(t, 2*process.Patience, "all is sent", func() bool {
		e.atRest()
		return e.Count(`crosswalk.unsent`) == 0 && announcing.Load() == 0
	})

	var there []string
	for _, r := range slices.Concat(target.Records("companies"), target.Records("contacts")) {
		there = append(there, r.Name+" > "+target.Record(r.CompanyID+r.ContactID).Name)
	}
	here := e.Texts(`
		select concat(c.name, ' > ', b.name) from companies c left join contacts b on b.id = boss_id
		union all select concat(p.name, ' > ', c.name) from contacts p left join companies c on c.id = company_id`)
	require.Len(t, here, 1000)
	require.Equal(t, slices.Sorted(slices.Values(here)), slices.Sorted(slices.Values(there)))
	require.Equal(t, 100, e.Count(`companies where boss_id = id`))
	require.Equal(t, 800, e.Count(`contacts where company_id = 1 + (id - 1) % 200`))
	require.Equal(t, 1000, e.Count(`crosswalk.identifiers`))
	require.GreaterOrEqual(t, e.Count(`crosswalk.messages where source = 'CRM'`), 1000)
}

func TestTemporalShowsAStuckTargetWithoutItsReplyOrSecret(t *testing.T) {
	e, target := newOwnAPI(t)
	target.Intercept(func(w http.ResponseWriter, r *http.Request, _ http.HandlerFunc) {
		http.Error(w, "no room for Ada, says "+r.Header.Get("X-Api-Key"), http.StatusServiceUnavailable)
	})
	e.worker()
	e.Exec(`insert into contacts (name) values ('Ada')`)
	var failure string
	eventually(t, "the activity is pending with a failure", func() bool {
		run, err := e.temporal.DescribeWorkflowExecution(t.Context(), step.SystemWorkflowID(e.Config.TaskQueue, "target CRM"), "")
		if err == nil && len(run.GetPendingActivities()) > 0 {
			failure = run.GetPendingActivities()[0].GetLastFailure().GetMessage()
		}
		return failure != ""
	})
	require.Equal(t, "contact: the target answered 503 Service Unavailable", failure)
	require.Contains(t, e.starter("feed", "outbox"), "no room for Ada, says (secret)")
	require.NotRegexp(t, "Ada|the-api-key", e.log.String())
	require.Contains(t, e.starter("feed", "publish", "contact", "--dry-run"),
		`CRM contact/1: POST /contacts {"company_id":null,"external_id":"1","name":"Ada"}`)

	target.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) { serve(w, r) })
	e.atRest()
	require.Len(t, target.Records("contacts"), 1)

	misspelt := e.file("misspelt.yaml", strings.Replace(readFile(t, e.Config.Config), ".Refs.boss", ".Refs.bos", 1))
	checked := execute(t, append(e.variables(), "CROSSWALK_CONFIG="+misspelt), "", bin+"starter", "check")
	require.Contains(t, checked.stdout, "api.company reads .Refs.bos, and its table has only .Data.name, .Refs.boss")
}
