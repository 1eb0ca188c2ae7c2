package api_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/config"
)

func TestIDsAreEscapedInPathsAndQueries(t *testing.T) {
	s := newSite(t, `          find: {request: "GET /é/{Data.name}?q={Data.name}", id: .id}`)
	var mu sync.Mutex
	var got []string
	s.crm.Intercept(func(w http.ResponseWriter, r *http.Request, _ http.HandlerFunc) {
		mu.Lock()
		defer mu.Unlock()
		got = append(got, r.RequestURI)
		_, _ = io.WriteString(w, `{"id": "found"}`)
	})
	s.say(`ERP contact ERP:1 CRM:..`, `ERP contact ERP:2 CRM:.`, `ERP contact ERP:3 CRM:../a?b#c%2F`, `ERP contact ERP:4 {"name": "a b/&c=+"}`)
	s.rest()
	require.ElementsMatch(t, []string{
		"/contacts/%2E%2E", "/contacts/%2E", "/contacts/..%2Fa%3Fb%23c%252F",
		"/%C3%A9/a%20b%2F%26c%3D%2B?q=a%20b%2F%26c%3D%2B", "/contacts/found",
	}, got)
}

func TestATokenIsRenewedAndNoSecretIsKeptOrFollowsARedirect(t *testing.T) {
	t.Setenv("TEST_CRM_KEY", "the-key")
	s := siteWith(t, `      headers: {X-Key: "key ${TEST_CRM_KEY}"}
      oauth2: {token_url: "CRM_URL/token", client_id: us, client_secret: the-secret}`)
	elsewhere := newCRM(t)
	var tokens, creates atomic.Int64
	s.crm.Intercept(func(w http.ResponseWriter, r *http.Request, _ http.HandlerFunc) {
		switch {
		case r.URL.Path == "/token":
			w.Header().Set("Content-Type", "application/json")
			_, _ = fmt.Fprintf(w, `{"access_token": "token-%d", "expires_in": 3600}`, tokens.Add(1))
		case r.Header.Get("Authorization") != "Bearer token-2":
			w.WriteHeader(http.StatusUnauthorized)
		case creates.Add(1) == 1:
			http.Redirect(w, r, elsewhere.URL+"/contacts", http.StatusTemporaryRedirect)
		default:
			http.Error(w, r.Header.Get("X-Key")+", "+r.Header.Get("Authorization")+", the-secret", http.StatusBadRequest)
		}
	})
	s.say(`ERP contact ERP:1`)
	s.rest()
	require.Equal(t, []string{"contact refused the target answered 400 Bad Request: key (secret), Bearer (secret), (secret)"}, s.outbox())
	require.EqualValues(t, 2, tokens.Load())
	require.Empty(t, elsewhere.Calls())
}

func TestRetryAfterPausesEveryWorkerAndItsErrorHasNoReply(t *testing.T) {
	s := newSite(t, "")
	s.once(http.MethodPost, func(w http.ResponseWriter, _ *http.Request, _ http.HandlerFunc) {
		w.Header().Set("Retry-After", "3600")
		http.Error(w, "Ada has to wait", http.StatusTooManyRequests)
	})
	s.say(`ERP contact ERP:1`)
	s.until(func() bool { return len(s.outbox()) == 1 })
	s.say(`ERP contact ERP:2`)
	_, err := s.newSender("CRM").Deliver(t.Context(), s.Pool)
	require.EqualError(t, err, "contact: the target answered 429 Too Many Requests")
	require.Len(t, s.crm.Calls(), 1)

	s.Exec(`update crosswalk.targets set not_before = now()`)
	s.senders[0] = s.newSender("CRM")
	s.rest()
	require.Len(t, s.crm.Records("contacts"), 2)
}

func TestATargetThatIsDownSetsNothingAside(t *testing.T) {
	s := newSite(t, "")
	s.crm.Close()
	s.say(`ERP contact ERP:1`, `ERP contact ERP:2`)
	s.until(func() bool {
		_, err := s.senders[0].Deliver(t.Context(), s.Pool)
		return err != nil && strings.Contains(err.Error(), "the target did not answer")
	})
	require.Equal(t, 2, s.Count(`crosswalk.unsent where status = 'due' and create_number is null`))
}

func TestWorkersShareTheRateAndHoldNoConnectionDuringACall(t *testing.T) {
	s := newSite(t, "      rate: 20/s")
	s.senders = append(s.senders, s.newSender("CRM"))
	// No call is answered before all have arrived, which are more than the senders have connections.
	const objects = 24
	var arrived atomic.Int64
	all := make(chan struct{})
	s.crm.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		if arrived.Add(1) == objects {
			close(all)
		}
		<-all
		serve(w, r)
	})
	for i := range objects {
		s.say(fmt.Sprintf(`ERP contact ERP:%d`, i))
	}
	began := time.Now()
	s.rest()
	require.Len(t, s.crm.Records("contacts"), objects)
	require.Greater(t, time.Since(began), (objects-1)*time.Second/20)
}

func TestAConfigurationThatWouldFailLaterIsRefused(t *testing.T) {
	for change, want := range map[[2]string]string{
		{"POST /contacts", "/contacts"}:                    "line 14: feed.targets.CRM.api.contact.create.request: must be a method",
		{"PATCH /contacts/{id}", "PATCH /contacts/{ID}"}:   "{ID} is not one of",
		{"DELETE /contacts/{id}", "DELETE /contacts"}:      "api.contact.delete would be the same for every object",
		{"POST /contacts, id: .result.id", "POST /x"}:      "api.contact.create needs an id",
		{".Refs.company,", ".Refs.company | nosuch,"}:      "line 13: feed.targets.CRM: api.contact.body",
		{"[company, contact]", "[company, contact, lead]"}: "api has no calls for the type lead",
		{"      api:", "      rate: 10\n      api:"}:       `"10" is not a rate`,
	} {
		yaml := "feed:\n  targets:\n    CRM:\n      url: ${URL}" + strings.Replace(calls, change[0], change[1], 1)
		_, err := config.ReadFile("test.yaml", strings.NewReader(yaml))
		require.ErrorContains(t, err, want)
	}
}
