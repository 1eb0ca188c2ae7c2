package api_test

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/erase"
	"github.com/crosswalk/crosswalk/internal/ops/feedops"
	"github.com/crosswalk/crosswalk/internal/ops/messageops"
	"github.com/crosswalk/crosswalk/internal/target/api"
	"github.com/crosswalk/crosswalk/internal/testkit"
	"github.com/crosswalk/crosswalk/internal/testkit/crm"
)

func TestALostReplyIsSettledByFindOrByTheKey(t *testing.T) {
	for name, c := range map[string]struct {
		config string
		calls  []string
	}{
		"find": {find, []string{"GET /contacts", "POST /contacts", "GET /contacts", "PATCH /contacts/1"}},
		"key":  {idempotent, []string{"POST /contacts", "POST /contacts"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, c.config)
			s.once(http.MethodPost, crm.LoseReply)
			s.say(`ERP contact ERP:1 {"name": "Ada"}`)
			s.rest()
			require.Equal(t, c.calls, s.crm.Calls())
			require.Len(t, s.crm.Records("contacts"), 1)
			require.Equal(t, s.id("contact", "ERP:1"), s.id("contact", "CRM:1"))
		})
	}
}

func TestFindIsNotBelievedWhileTheCreateMayStillBeUnderWay(t *testing.T) {
	testkit.Slow(t)
	s := newSite(t, find)
	// The target hangs up, and does the work only after it has been asked twice more.
	var late atomic.Pointer[func()]
	var finds atomic.Int64
	s.crm.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		if r.Method == http.MethodPost && late.CompareAndSwap(nil, new(func() { serve(httptest.NewRecorder(), r) })) {
			panic(http.ErrAbortHandler)
		}
		if r.Method == http.MethodGet && finds.Add(1) == 4 {
			(*late.Load())()
		}
		serve(w, r)
	})
	s.say(`ERP contact ERP:1`)
	s.rest()
	require.EqualValues(t, 4, finds.Load())
	require.Len(t, s.crm.Records("contacts"), 1)
}

func TestACreateThatNeverArrivedIsMadeOnceTheTargetIsQuiet(t *testing.T) {
	s := newSite(t, find+hasty)
	s.once(http.MethodPost, func(http.ResponseWriter, *http.Request, http.HandlerFunc) { panic(http.ErrAbortHandler) })
	s.say(`ERP contact ERP:1`)
	s.rest()
	require.Len(t, s.crm.Records("contacts"), 1)
}

func TestWithNeitherAPersonNamesTheIDAndTheHookWaitsForThat(t *testing.T) {
	for name, fault := range map[string]crm.Intercept{
		"lost": crm.LoseReply,
		"500": func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
			serve(httptest.NewRecorder(), r)
			w.WriteHeader(http.StatusInternalServerError)
		},
		"no id": func(_ http.ResponseWriter, r *http.Request, serve http.HandlerFunc) { serve(httptest.NewRecorder(), r) },
		"too large": func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
			serve(w, r)
			_, _ = w.Write(bytes.Repeat([]byte(" "), 9<<20))
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, "")
			s.once(http.MethodPost, fault)
			s.say(`ERP contact ERP:1`)
			s.rest()
			object := []string{"contact/" + s.id("contact", "ERP:1")}
			echo, stranger := s.say(`CRM contact CRM:1`), s.say(`CRM contact CRM:99`)
			s.say(`ERP contact ERP:1 {"name": "changed"}`)
			s.resend(feedops.OutboxRequest{})
			_, err := feedops.On(s.ops).DiscardOutbound(t.Context(), feedops.OutboxRequest{Target: "CRM", MessageIDs: object})
			require.ErrorIs(t, err, ops.ErrRefused)
			require.Equal(t, []string{"POST /contacts"}, s.crm.Calls())
			s.Is(status.Waiting, echo, stranger)
			node, err := messageops.On(s.ops).Why(t.Context(), echo)
			require.NoError(t, err)
			require.Contains(t, node.Note, "the outcome of creating "+object[0]+" at CRM")
			require.Equal(t, api.Unknown, node.Unsent[0].Status)

			s.resend(feedops.OutboxRequest{MessageIDs: object, ID: "1"})
			s.Is(status.Done, echo, stranger)
			require.Equal(t, s.id("contact", "ERP:1"), s.id("contact", "CRM:1"))
			require.Equal(t, 2, s.Count(`crosswalk.objects`))
			require.Equal(t, "changed", s.crm.Record("1").Name)
		})
	}
}

func TestOnlyMessagesAfterTheCreateWaitAndNotForEver(t *testing.T) {
	s := newSite(t, "types: {contact: {wait_limit: 1h}}")
	s.once(http.MethodPost, crm.LoseReply)
	s.say(`ERP contact ERP:1`)
	s.Accept(`CRM/before contact CRM:50`)
	for more := true; more; {
		more, _ = s.senders[0].Deliver(t.Context(), s.Pool) // The message's status shows the outcome.
	}
	s.Backfill(`CRM/after contact CRM:51`, `CRM/other company CRM:52`)
	s.Is(status.Done, "CRM/before", "CRM/other")
	s.Is(status.Waiting, "CRM/after")
	s.Exec(`update crosswalk.items set waiting_since = now() - interval '2 hours'`)
	s.FireTimer("CRM/after")
	require.Contains(t, s.Failed("CRM/after", status.DependencyTimeout), "the outcome of creating contact/")
}

func TestAWorkerThatLostItsLeaseStillBringsTheID(t *testing.T) {
	s := newSite(t, "")
	arrived, release := make(chan struct{}), make(chan struct{})
	s.once(http.MethodPost, func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		close(arrived)
		<-release
		serve(w, r)
	})
	s.say(`ERP contact ERP:1`)
	_, err := s.newSender("CRM").Deliver(t.Context(), s.Pool)
	require.NoError(t, err)
	<-arrived
	s.Exec(`update crosswalk.unsent set due_at = now()`)
	s.rest()
	require.Equal(t, []string{"contact unknown the worker stopped during the call"}, s.outbox())

	close(release)
	s.until(func() bool { return s.Count(`crosswalk.unsent`) == 0 })
	require.Len(t, s.crm.Records("contacts"), 1)
	require.Equal(t, s.id("contact", "ERP:1"), s.id("contact", "CRM:1"))
}

func TestAWorkerThatLostItsLeaseBeginsNoCreate(t *testing.T) {
	s := newSite(t, find)
	arrived, release := make(chan struct{}), make(chan struct{})
	s.once(http.MethodGet, func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		serve(w, r)
		close(arrived)
		<-release
	})
	s.say(`ERP contact ERP:1`)
	slow := s.newSender("CRM")
	_, err := slow.Deliver(t.Context(), s.Pool)
	require.NoError(t, err)
	<-arrived
	s.Exec(`update crosswalk.unsent set due_at = now()`)
	s.rest()
	close(release)
	s.senders = append(s.senders, slow)
	s.rest()
	require.Len(t, s.crm.Records("contacts"), 1)
}

func TestAnIDGetsItsSystemsFormAndNeverJoinsTwoObjects(t *testing.T) {
	s := newSite(t, "systems: {CRM: {form: integer}}")
	s.crm.Intercept(answer(http.StatusCreated, `{"result": {"id": "007"}}`))
	s.say(`CRM contact CRM:7 update {"name": "waits"}`)
	s.say(`ERP contact ERP:1`)
	s.rest()
	require.Equal(t, "waits", s.name("ERP:1"))
	s.say(`ERP contact ERP:2`)
	s.rest()
	require.Contains(t, s.outbox()[0], "refused its record CRM:7 is that of contact "+s.id("contact", "ERP:1"))
}

func TestFindIsAskedAgainIfItGivesTheRecordOfAnotherObject(t *testing.T) {
	s := newSite(t, find)
	s.say(`ERP contact ERP:1`)
	s.rest()
	s.once(http.MethodGet, answer(http.StatusOK, `{"results": [{"id": "`+s.crm.Records("contacts")[0].ID+`"}]}`))
	s.say(`ERP contact ERP:2`)
	s.rest()
	require.Empty(t, s.outbox())
	require.Len(t, s.crm.Records("contacts"), 2)
}

func TestAnErasureWaitsUntilACreateIsSettled(t *testing.T) {
	s := newSite(t, "")
	s.once(http.MethodPost, crm.LoseReply)
	s.say(`ERP contact ERP:1`)
	s.rest()
	erases := func(request string) bool {
		require.NoError(t, erase.Submit(t.Context(), s.Pool, request, erase.Request{Type: "contact", Identifier: testkit.IDs("ERP:1")[0]}))
		auditID, err := erase.Run(t.Context(), s.Runner.Engine, request)
		require.NoError(t, err)
		return auditID != 0
	}
	require.False(t, erases("first"))
	s.resend(feedops.OutboxRequest{MessageIDs: []string{"contact/" + s.id("contact", "ERP:1")}, ID: "1"})
	require.True(t, erases("second"))

	s.crm.Intercept(answer(http.StatusCreated, `{"result": {"id": 1}}`))
	s.say(`ERP contact ERP:2`)
	s.rest()
	require.Contains(t, s.outbox()[0], "has been erased")
}

func TestALostReplyIsNotHiddenByTheAnswerToARepeat(t *testing.T) {
	s := newSite(t, idempotent)
	// The first create leaves a connection open. On such a one, net/http may repeat a request without telling.
	var posts atomic.Int64
	s.crm.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		switch posts.Add(1) {
		case 2:
			crm.LoseReply(w, r, serve)
		case 3:
			w.WriteHeader(http.StatusTooManyRequests)
		default:
			serve(w, r)
		}
	})
	for _, contact := range []string{`ERP contact ERP:1`, `ERP contact ERP:2`} {
		s.say(contact)
		s.rest()
	}
	require.Len(t, s.crm.Records("contacts"), 2)
	require.Equal(t, s.id("contact", "ERP:2"), s.id("contact", "CRM:2"))
}

func TestAnErasureNamesTheRecordThatATargetKeepsAndWaitsForADelete(t *testing.T) {
	testkit.Slow(t)
	s := newSite(t, "")
	s.say(`ERP contact ERP:1`)
	s.rest()
	look := func() *erase.Report {
		id := uuid.NewString()
		require.NoError(t, erase.Submit(t.Context(), s.Pool, id, erase.Request{Type: "contact", Identifier: testkit.IDs("ERP:1")[0], DryRun: true}))
		_, err := erase.Run(t.Context(), s.Runner.Engine, id)
		require.NoError(t, err)
		report, err := erase.Collect(t.Context(), s.Pool, id)
		require.NoError(t, err)
		return report
	}
	require.Equal(t, []string{"its record at the target CRM, which an erasure at the targets deletes"}, look().Left)

	s.crm.Intercept(answer(http.StatusUnprocessableEntity, ""))
	s.say(`ERP contact ERP:1 delete`)
	require.Contains(t, look().Blockers[0], "its delete has not gone out to the target CRM", "in the feed")
	s.rest()
	require.Contains(t, look().Blockers[0], "its delete has not gone out to the target CRM", "refused")
	s.crm.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) { serve(w, r) })
	s.resend(feedops.OutboxRequest{MessageIDs: []string{"contact/" + s.id("contact", "ERP:1")}})
	s.rest()
	require.Empty(t, s.crm.Records("contacts"))
	require.Empty(t, append(look().Blockers, look().Left...))
}
