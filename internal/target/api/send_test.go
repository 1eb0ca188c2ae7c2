package api_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/feedops"
	"github.com/crosswalk/crosswalk/internal/ops/messageops"
	"github.com/crosswalk/crosswalk/internal/ops/repair"
	"github.com/crosswalk/crosswalk/internal/ops/why"
	"github.com/crosswalk/crosswalk/internal/step"
	"github.com/crosswalk/crosswalk/internal/target/api"
	"github.com/crosswalk/crosswalk/internal/testkit/crm"
)

func TestAnObjectIsCreatedAfterItsParentThenUpdatedAndDeleted(t *testing.T) {
	s := newSite(t, "")
	s.say(`ERP company ERP:c {"name": "Mill"}`, `ERP product ERP:p`)
	// The company is not in line, and the body does not use the product.
	s.Exec(`delete from crosswalk.unsent`)
	s.say(`ERP contact ERP:1 company>company/ERP:c likes>product/ERP:p {"name": "a"}`)
	s.say(`ERP contact ERP:1 {"name": "Ada"}`)
	s.rest()
	require.Equal(t, []string{"POST /companies", "POST /contacts"}, s.crm.Calls())
	require.Equal(t, []crm.Record{{ID: "2", Name: "Ada", CompanyID: "1", ExternalID: s.id("contact", "CRM:2")}}, s.crm.Records("contacts"))

	s.say(`ERP contact ERP:1 {"unsent": 1}`)
	s.rest()
	require.Empty(t, s.crm.Calls(), "the body is the same")

	s.say(`CRM contact CRM:2 {"name": "theirs"}`)
	s.rest()
	require.Empty(t, s.crm.Calls(), "a change is not sent back")
	s.say(`ERP contact ERP:1 {"name": "Ada"}`)
	s.rest()
	require.Equal(t, []string{"PATCH /contacts/2"}, s.crm.Calls(), "the target has changed its record since")

	s.say(`ERP company ERP:c delete`, `ERP contact ERP:1 delete`)
	s.rest()
	require.Empty(t, append(s.crm.Records("contacts"), s.crm.Records("companies")...))

	s.say(`ERP contact ERP:1 {"name": "back"}`)
	s.rest()
	require.Equal(t, []crm.Record{{ID: "3", Name: "back", ExternalID: s.id("contact", "CRM:2")}}, s.crm.Records("contacts"))
	require.Empty(t, s.outbox())
}

func TestARingIsCreatedFromTheMemberThatCanDoWithoutItsReference(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	s := newSite(t, "")
	s.crm.Refuse(func(kind string, r crm.Record) bool { return kind == "contacts" && r.CompanyID == "" })
	for i := range 8 {
		s.say(fmt.Sprintf(`ERP company ERP:%d boss>contact/ERP:%[1]d`, i), fmt.Sprintf(`ERP contact ERP:%d company>company/ERP:%[1]d`, i))
	}
	s.rest()
	require.Empty(t, s.outbox())
	require.Len(t, s.crm.Records("contacts"), 8)
	for _, company := range s.crm.Records("companies") {
		require.Equal(t, company.ID, s.crm.Record(company.ContactID).CompanyID)
	}

	s.crm.Refuse(func(string, crm.Record) bool { return true })
	s.say(`ERP company ERP:x boss>contact/ERP:x`, `ERP contact ERP:x company>company/ERP:x`)
	s.rest()
	require.Contains(t, strings.Join(s.outbox(), "\n"), "refused no object of its ring can be created without the others: the target answered 422")
}

func TestARefusalSetsOneObjectAsideUntilItIsMended(t *testing.T) {
	s := newSite(t, "")
	s.crm.Refuse(func(_ string, r crm.Record) bool { return r.Name == "bad" })
	s.say(`ERP company ERP:c {"name": "bad"}`, `ERP contact ERP:2`)
	child := s.say(`ERP contact ERP:1 company>company/ERP:c`)
	s.rest()
	company := "company/" + s.id("company", "ERP:c")
	const reply = "the target answered 422 Unprocessable Entity: bad is not allowed"
	require.Equal(t, []string{"company refused " + reply, "contact waiting waits for CRM's id of " + company}, s.outbox())
	status, err := feedops.On(s.ops).FeedStatus(t.Context())
	require.NoError(t, err)
	require.Equal(t, []feedops.TargetStanding{{Name: "CRM", Refused: 1, Held: 1, LastRefusal: company + ": " + reply}}, status.Targets)
	for _, name := range []string{child, "contact/" + s.id("contact", "ERP:1")} {
		node, err := messageops.On(s.ops).Why(t.Context(), name)
		require.NoError(t, err)
		require.Equal(t, &why.Unsent{Target: "CRM", Object: company, Status: api.Refused, Note: reply}, node.Unsent[0].On)
	}

	s.say(`ERP company ERP:c {"name": "good"}`, `ERP contact ERP:2 {"name": "bad"}`)
	s.rest()
	require.Len(t, s.crm.Records("contacts"), 2)
	n, err := feedops.On(s.ops).DiscardOutbound(t.Context(), feedops.OutboxRequest{Target: "CRM", All: true})
	require.NoError(t, err)
	require.EqualValues(t, 1, n)
	require.Empty(t, s.outbox())
}

func TestAWaitEndsWhenAMessageBringsTheParentsID(t *testing.T) {
	s := newSite(t, "")
	s.crm.Add("companies", crm.Record{Name: "theirs"})
	s.once(http.MethodPost, answer(http.StatusConflict, "it exists"))
	s.say(`ERP company ERP:c`, `ERP contact ERP:1 company>company/ERP:c`)
	s.rest()
	s.say(`ERP company ERP:c CRM:1 identify`)
	s.until(func() bool { return len(s.crm.Records("contacts")) == 1 })
	require.Equal(t, "1", s.crm.Record("2").CompanyID)
}

func TestARecordThatIsGoneIsCreatedAgainOnlyOnAPersonsWord(t *testing.T) {
	s := newSite(t, "")
	s.say(`ERP contact ERP:1 CRM:77`, `ERP contact ERP:2 CRM:78`)
	s.say(`ERP contact ERP:2 delete`)
	s.rest()
	s.resend(feedops.OutboxRequest{})
	require.Len(t, s.outbox(), 1, "a record that is gone counts as deleted")
	require.Contains(t, s.outbox()[0], "CRM may have deleted its record 77")
	require.Empty(t, s.crm.Records("contacts"))

	s.resend(feedops.OutboxRequest{MessageIDs: []string{"contact/" + s.id("contact", "ERP:1")}, Create: true})
	require.Equal(t, s.id("contact", "CRM:77"), s.id("contact", "CRM:1"))
	require.Empty(t, s.outbox())
}

func TestAMergeDeletesNoRecordAndADeleteTakesBoth(t *testing.T) {
	s := newSite(t, "")
	for _, line := range []string{`ERP contact ERP:1 {"name": "dropped"}`, `ERP contact ERP:2 {"name": "kept"}`} {
		s.say(line)
		s.rest()
	}
	merge := step.Repair{ID: "m", Type: "contact", From: s.id("contact", "ERP:1"), To: s.id("contact", "ERP:2")}
	_, err := repair.Run(t.Context(), s.Runner.Engine, merge)
	require.NoError(t, err)
	s.say(`ERP contact ERP:1 {"name": "one"}`)
	s.rest()
	require.Equal(t, []string{"POST /contacts", "POST /contacts", "PATCH /contacts/2"}, s.crm.Calls())
	s.say(`ERP contact ERP:1 delete`)
	s.rest()
	require.Len(t, s.crm.Records("contacts"), 2)
	s.say(`ERP contact ERP:2 delete`)
	s.rest()
	require.Empty(t, s.crm.Records("contacts"))
}

func TestAFirstSyncAdoptsWhatTheTargetHasAndADryRunShowsIt(t *testing.T) {
	s := newSite(t, find)
	s.say(`ERP company ERP:c`, `ERP contact ERP:1 company>company/ERP:c {"name": "Ada"}`)
	s.Exec(`delete from crosswalk.unsent`)
	id := s.id("contact", "ERP:1")
	s.crm.Add("contacts", crm.Record{Name: "old", ExternalID: id})

	var plan []string
	require.NoError(t, feedops.On(s.ops).PlanPublish(t.Context(), "contact", func(p feedops.PlannedRequest) error {
		plan = append(plan, fmt.Sprint(p.Request, " ", string(p.Body), p.After))
		return nil
	}))
	require.Equal(t, []string{
		"GET /contacts?external_id=" + id + " []",
		`POST /contacts {"company_id":"987654321","external_id":"` + id + `","name":"Ada"}[company/` + s.id("company", "ERP:c") + "]",
	}, plan)
	require.Empty(t, s.crm.Calls())

	for range 2 {
		_, err := feedops.On(s.ops).Publish(t.Context(), ops.Author{}, "contact")
		require.NoError(t, err)
		s.rest()
	}
	require.Equal(t, []string{"POST /companies", "GET /contacts", "PATCH /contacts/1"}, s.crm.Calls())
	require.Equal(t, []crm.Record{{ID: "1", Name: "Ada", CompanyID: "2", ExternalID: id}}, s.crm.Records("contacts"))
}

func TestAnUpdateThatGotNoAnswerCannotOvertakeTheNext(t *testing.T) {
	s := newSite(t, hasty)
	s.say(`ERP contact ERP:1 {"name": "one"}`)
	s.rest()
	var first, second atomic.Int64
	s.crm.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		if first.CompareAndSwap(0, time.Now().UnixMilli()) {
			s.Accept(`ERP/later contact ERP:1 {"name": "three"}`)
			crm.LoseReply(w, r, serve)
		}
		serve(w, r)
		second.Store(time.Now().UnixMilli())
	})
	s.say(`ERP contact ERP:1 {"name": "two"}`)
	s.until(func() bool { return s.crm.Record("1").Name == "three" })
	require.GreaterOrEqual(t, second.Load()-first.Load(), int64(700))
}

func TestAReferenceIsWaitedForWhateverDefaultTheBodyGivesIt(t *testing.T) {
	for _, fallback := range []string{"0", "1", "-1"} {
		t.Run(fallback, func(t *testing.T) {
			s := newSite(t, "    SHOP:\n      url: CRM_URL"+strings.Replace(calls, ".Refs.company", "(.Refs.company // "+fallback+" | tonumber)", 1))
			s.crm.Refuse(func(string, crm.Record) bool { return true })
			s.say(`ERP company ERP:c`, `ERP contact ERP:1 company>company/ERP:c`)
			s.rest()
			require.NotContains(t, s.crm.Calls(), "POST /contacts")
		})
	}
}
