package httpapi_test

import (
	"bytes"
	"compress/gzip"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/messageops"
	"github.com/crosswalk/crosswalk/internal/testkit"
)

const hooks = `
mappings:
  m:
    format: json
    source: S
    jq: |
      select(.skip | not) | {Type: "t", Source: (.source // "S"), Id: {S: 1}, Data: {n: (.n + 0), headers: $headers}}
  page: {format: json, records: value, source: S, jq: '{Type: "t", Id: {S: .id}, Data: .}'}
  form: {format: form, source: S, jq: '{Type: "t", Id: {S: .id}, Data: .}'}
http:
  tokens: {crm: {token: ` + crm + `, sources: [CRM]}}
  hooks:
    github: {mapping: m, verify: {scheme: github, secrets: [SECRET]}}
    stripe: {mapping: m, verify: {scheme: stripe, secrets: [SECRET]}}
    own: {mapping: m, verify: {scheme: hmac, header: X-Proof, encoding: hex, secrets: [SECRET]}}
    slack: {mapping: m, verify: {scheme: slack, secrets: [SECRET]}}
    xero: {mapping: page, verify: {scheme: xero, secrets: [SECRET]}}
    graph: {mapping: page, verify: {scheme: microsoft_graph, secrets: [SECRET]}}
    woo: {mapping: m, verify: {scheme: woocommerce, secrets: [SECRET]}}
    form: {mapping: form, verify: {scheme: token, field: key, secrets: [SECRET]}, answer: {status: 200, body: "[accepted]"}}
    asks: {mapping: m, verify: {scheme: basic, secrets: ["u:SECRET"]}, handshake: {jq: '.body.challenge | values | {echo: .}'}}
    login: {mapping: m, verify: {scheme: basic, secrets: ["u:SECRET"]}}
`

type hookSite struct {
	*site
	log     bytes.Buffer
	refused int
}

func newHookSite(t *testing.T) *hookSite {
	t.Helper()
	s := &hookSite{site: newSite(t, hooks)}
	s.api.Log = slog.New(slog.NewTextHandler(&s.log, nil))
	s.api.Delivered = func(string, intake.Counts) {}
	s.api.Refused = func(string) { s.refused++ }
	return s
}

func sign(text string) string {
	mac := hmac.New(sha256.New, []byte("SECRET"))
	mac.Write([]byte(text))
	return fmt.Sprintf("%x", mac.Sum(nil))
}

// post takes each header's name and then its value.
func (s *hookSite) post(status int, hook, body string, headers ...string) string {
	s.T.Helper()
	return s.call(status, "", "POST", "/v1/hooks/"+hook, body, func(r *http.Request) {
		r.Host = "hooks.example.com"
		r.Header.Del("Authorization")
		for i := 0; i < len(headers); i += 2 {
			r.Header.Set(headers[i], headers[i+1])
		}
	})
}

func (s *hookSite) github(status int, id, body string, headers ...string) string {
	s.T.Helper()
	return s.post(status, "github", body, append(headers, "X-GitHub-Delivery", id, "X-Hub-Signature-256", "sha256="+sign(body))...)
}

func TestAHookStoresWhatIsVerifiedWhateverItsMappingMakesOfIt(t *testing.T) {
	s := newHookSite(t)
	s.post(401, "github", `{"n":1}`)
	s.post(401, "github", `{"n":1}`, "X-Hub-Signature-256", "sha256="+sign(`{"n":2}`))
	s.post(401, "github", `{"n":1}`, "Authorization", "Bearer "+crm)
	s.post(404, "other", `{"n":1}`)
	require.Zero(t, s.Count(`crosswalk.messages`)+s.Count(`crosswalk.records`))
	require.Equal(t, 3, s.refused)
	require.Equal(t, 1, strings.Count(s.log.String(), "refused"))

	require.Contains(t, s.github(202, "1", `{"n":1}`), `"accepted":1`)
	require.Contains(t, s.github(202, "1", `{"n":1}`), `"duplicates":1`)
	require.Contains(t, s.github(202, "2", `{"skip":true}`), `"empty":1`)
	require.Empty(t, s.github(200, "3", `{"hook_id":1}`, "X-GitHub-Event", "ping"))
	for id, body := range map[string]string{"1": `{"n":2}`, "4": `{"n":"x"}`, "5": `{`, "6": "", "7": `{"source":"CRM"}`} {
		require.Contains(t, s.github(202, id, body), `"refused":1`, body)
	}
	require.Equal(t, 5, s.Count(`crosswalk.items where reason = 'invalid'`))
	require.Equal(t, []string{"S", "hook:github"}, s.Texts(`select distinct source collate "C" from crosswalk.messages order by 1`))

	s.Pool.Close()
	s.github(503, "8", `{"n":1}`)
}

func TestGitHubsFormIsReadAsItsJSON(t *testing.T) {
	s := newHookSite(t)
	form := []string{"Content-Type", "application/x-www-form-urlencoded"}
	s.github(202, "1", "payload="+url.QueryEscape(`{"n": 1e+2}`), form...)
	s.github(202, "2", `{"n":2}`, form...)
	require.Equal(t, []string{"100", "2"}, s.Texts(`select data->>'n' from crosswalk.bodies order by id`))
}

func TestOnlyAnIDMakesARepeat(t *testing.T) {
	s := newHookSite(t)
	for _, body := range []string{`{"n":1}`, `{"n":2}`, `{"n":1}`} {
		require.Contains(t, s.post(202, "own?any=query", body, "X-Proof", sign(body)), `"accepted":1`)
	}
	for attempt, want := range []string{`"accepted":1`, `"duplicates":1`} {
		require.Contains(t, s.post(202, "own", `{}`, "X-Proof", sign(`{}`), "Idempotency-Key", "k"), want)
		body := fmt.Sprintf(`{"id":"evt_1","pending_webhooks":%d}`, attempt)
		now := strconv.FormatInt(time.Now().Unix()+int64(attempt), 10)
		require.Contains(t, s.post(202, "stripe", body, "Stripe-Signature", "t="+now+",v1="+sign(now+"."+body)), want)
	}
}

func TestNoCredentialIsMappedKeptOrLogged(t *testing.T) {
	s := newHookSite(t)
	const login = "dTpTRUNSRVQ="
	for _, body := range []string{`{"n":1}`, `{"n":"x"}`} {
		s.post(401, "own", body+" ", "X-Proof", sign(body))
		s.post(202, "own", body, "X-Proof", sign(body), "Cookie", "SECRET", "X-Hub-Signature", "SECRET", "X-Event", "made")
		s.post(202, "login", body, "Authorization", "Basic "+login, "X-Event", "made")
	}
	kept := s.Texts(`
		select data->>'headers' from crosswalk.bodies where data is not null
		union all select convert_from(headers, 'UTF8') from crosswalk.records`)
	require.Len(t, kept, 6)
	for _, headers := range kept {
		require.JSONEq(t, `{"x-event":"made"}`, headers)
	}
	require.NotRegexp(t, "SECRET|"+login+"|[0-9a-f]{64}", s.log.String())
}

func TestAHooksLimitsComeBeforeItsCheck(t *testing.T) {
	s := newHookSite(t)
	s.Config.MaxRequestBytes = 1000
	pack := func(text string) string {
		var b bytes.Buffer
		w := gzip.NewWriter(&b)
		_, err := w.Write([]byte(text))
		require.NoError(t, err)
		require.NoError(t, w.Close())
		return b.String()
	}
	large := strings.Repeat(" ", 1001)
	s.post(413, "own", large)
	s.post(413, "own", pack(large), "Content-Encoding", "gzip")
	s.post(400, "own", "{}", "Content-Encoding", "gzip")
	s.post(415, "own", "{}", "Content-Encoding", "br")
	s.post(401, "own", pack("{}"), "Content-Encoding", "gzip", "X-Proof", sign(""))
	require.Zero(t, s.Count(`crosswalk.messages`))
	for _, signed := range []string{"{}", pack("{}")} {
		require.Contains(t, s.post(202, "own", pack("{}"), "Content-Encoding", "gzip", "X-Proof", sign(signed)), `"accepted":1`)
	}

	// A body that waits in a file is verified and read whole.
	s.Config.MaxRequestBytes = 1 << 20
	require.Contains(t, s.github(202, "1", strings.Repeat(" ", 300<<10)+"{}"), `"accepted":1`)
}

func TestAHooksRecordIsReplayedWithItsHeadersAndOnlyAsItsSource(t *testing.T) {
	s := newHookSite(t)
	s.github(202, "1", `{"n":"7"}`, "X-Event", "made")
	s.github(202, "2", `{"n":"8","source":"CRM"}`)
	mended := testkit.Config(t, strings.Replace(hooks, ".n + 0", ".n | number", 1))
	replayed, err := messageops.On(ops.New(s.Pool, mended)).Replay(t.Context(), messageops.ReplayRequest{Mapping: "m", By: ops.Author{Actor: "test"}})
	require.NoError(t, err)
	require.Equal(t, 1, replayed.Refused)
	require.Equal(t, []string{"7 made"},
		s.Texts(`select concat(data->>'n', ' ', data->'headers'->>'x-event') from crosswalk.bodies where data is not null`))
}

func TestAHandshakeIsAnsweredAndNotStored(t *testing.T) {
	s := newHookSite(t)
	const challenge = `{"type":"url_verification","challenge":"abc123"}`
	now := strconv.FormatInt(time.Now().Unix(), 10)
	s.post(401, "slack", challenge)
	require.Equal(t, "abc123", s.post(200, "slack", challenge,
		"X-Slack-Request-Timestamp", now, "X-Slack-Signature", "v0="+sign("v0:"+now+":"+challenge)))
	require.Equal(t, "<b> 1", s.post(200, "graph?validationToken=%3Cb%3E+1", ""))
	require.Empty(t, s.post(200, "woo", "webhook_id=7", "Content-Type", "application/x-www-form-urlencoded"))
	s.post(401, "woo", "webhook_id=7&n=1", "Content-Type", "application/x-www-form-urlencoded")
	s.post(401, "asks", challenge)
	require.JSONEq(t, `{"echo":"abc123"}`, s.post(200, "asks", challenge, "Authorization", "Basic dTpTRUNSRVQ="))
	require.Zero(t, s.Count(`crosswalk.messages`)+s.Count(`crosswalk.records`))
}

func TestASenderGetsTheAnswerThatItExpectsAndItsTokenIsNotKept(t *testing.T) {
	s := newHookSite(t)
	const none = `{"value":[]}`
	signature, err := hex.DecodeString(sign(none))
	require.NoError(t, err)
	require.Empty(t, s.post(200, "xero", none, "X-Xero-Signature", base64.StdEncoding.EncodeToString(signature)))
	require.Empty(t, s.post(401, "xero", none, "X-Xero-Signature", "AAAA"))
	require.Zero(t, s.Count(`crosswalk.messages`))

	require.Equal(t, "[accepted]", s.post(200, "form", "id=1&key=SECRET&name=Mill+Cafe"))
	s.post(202, "graph", `{"value":[{"id":"2","clientState":"SECRET"}]}`)
	require.Equal(t, []string{`{"id": "1", "name": "Mill Cafe"}`, `{"id": "2", "clientState": null}`},
		s.Texts(`select data::jsonb::text from crosswalk.bodies order by id`))
}
