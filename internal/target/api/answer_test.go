package api_test

import (
	"net/http"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/ops/feedops"
)

// refusing returns a site with two contacts, whose target then answers the first one's next calls in a given way.
func refusing(t *testing.T, settings string, code int, body string, times int32) *site {
	t.Helper()
	s := newSite(t, settings)
	for _, line := range []string{`ERP contact ERP:1 {"name": "a"}`, `ERP contact ERP:2 {"name": "a"}`} {
		s.say(line)
		s.rest()
	}
	var calls atomic.Int32
	s.crm.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		if r.URL.Path == "/contacts/1" && calls.Add(1) <= times {
			http.Error(w, body, code)
		} else {
			serve(w, r)
		}
	})
	return s
}

func TestARefusalSetsOnlyItsObjectAside(t *testing.T) {
	for name, c := range map[string]struct {
		settings string
		code     int
		body     string
	}{
		"ok is false":      {"", 200, `{"ok": false, "error": "name_taken"}`},
		"success is false": {"", 200, `{"success": false}`},
		"errors":           {"", 200, `{"errors": [{"message": "no"}]}`},
		"failed":           {"          failed: .data.userErrors[0].message\n", 200, `{"data": {"userErrors": [{"message": "no"}]}}`},
		"a login page":     {"", 200, `<html>Sign in</html>`},
		"an id twice":      {"", 300, `["/contacts/1", "/contacts/9"]`},
	} {
		t.Run(name, func(t *testing.T) {
			s := refusing(t, c.settings, c.code, c.body, 1)
			s.say(`ERP contact ERP:1 {"name": "b"}`, `ERP contact ERP:2 {"name": "b"}`)
			s.rest()
			require.Len(t, s.outbox(), 1)
			require.Contains(t, s.outbox()[0], "contact refused")
			require.Contains(t, s.outbox()[0], c.body)
			require.Equal(t, "b", s.crm.Record("2").Name)
			s.resend(feedops.OutboxRequest{})
			require.Equal(t, "b", s.crm.Record("1").Name)
		})
	}
}

func TestAFailureThatPassesIsTriedAgain(t *testing.T) {
	for name, c := range map[string]struct {
		settings string
		code     int
		body     string
	}{
		"throttled":     {"", 200, `{"errors": [{"message": "Throttled", "extensions": {"code": "THROTTLED"}}]}`},
		"row locked":    {"", 400, `[{"errorCode": "UNABLE_TO_LOCK_ROW"}]`},
		"retry":         {"          retry: '.code == 17'\n", 422, `{"code": 17}`},
		"a frozen shop": {"", 402, `{"errors": "Unavailable Shop"}`},
		"gone":          {"", 410, `retired`},
	} {
		t.Run(name, func(t *testing.T) {
			s := refusing(t, c.settings, c.code, c.body, 1)
			s.say(`ERP contact ERP:1 {"name": "b"}`)
			s.rest()
			require.Empty(t, s.outbox())
			require.Equal(t, "b", s.crm.Record("1").Name)
		})
	}
}

func TestADeleteIsNotDoneWhileTheTargetSaysNo(t *testing.T) {
	for code, body := range map[int]string{410: "this version is retired", 200: `{"ok": false}`} {
		t.Run(strconv.Itoa(code), func(t *testing.T) {
			s := refusing(t, "", code, body, 1)
			s.say(`ERP contact ERP:1 delete`)
			s.rest()
			require.Len(t, s.crm.Records("contacts"), 1)
		})
	}
}

func TestOneRecordsFailuresDoNotSlowItsTarget(t *testing.T) {
	s := refusing(t, "", 500, "", 100)
	s.say(`ERP contact ERP:1 {"name": "b"}`)
	s.until(func() bool {
		s.Exec(`update crosswalk.unsent set due_at = now(), quiet_at = null where lease is null`)
		return s.Count(`crosswalk.unsent where failures > 4`) == 1
	})
	require.Zero(t, s.Count(`crosswalk.targets where failures > 1`))
}

func TestTheTokenEndpointsPauseHoldsForTheTarget(t *testing.T) {
	s := newSite(t, "      oauth2: {token_url: CRM_URL/token, client_id: a, client_secret: secret}\n")
	s.crm.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.HandlerFunc) {
		w.Header().Set("Retry-After", "600.0")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	s.say(`ERP contact ERP:1`)
	s.until(func() bool { return s.Count(`crosswalk.targets where not_before > now() + interval '9 minutes'`) == 1 })
}
