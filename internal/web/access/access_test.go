package access

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/journal/signin"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/testkit"
	"github.com/crosswalk/crosswalk/internal/testkit/pgtest"
)

const tokens = `
  tokens:
    crm: {token: crm-0123456789abcdef, sources: ["*"]}
    released: {token: released-0123456789, sources: ["*"], read: true}
    support: {token: support-0123456789ab, operate: true}
    privacy: {token: privacy-0123456789ab, erase: true}
`

var server *pgtest.Server

func TestMain(m *testing.M) { pgtest.Main(m, &server) }

func read(yaml string, db pg.DB) (*Guard, error) {
	file, err := config.ReadFile("test.yaml", strings.NewReader(yaml))
	if err != nil {
		return nil, err
	}
	return New(&config.Config{File: file}, db, slog.New(slog.DiscardHandler))
}

func guard(t *testing.T, yaml string) *Guard {
	t.Helper()
	return guardOn(t, nil, yaml)
}

func guardOn(t *testing.T, db pg.DB, yaml string) *Guard {
	t.Helper()
	g, err := read(yaml, db)
	require.NoError(t, err)
	return g
}

// request comes from 192.0.2.1, and has the headers that are given as name and value.
func request(t *testing.T, headers ...string) *http.Request {
	t.Helper()
	r := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "http://127.0.0.1/", nil)
	for pair := range slices.Chunk(headers, 2) {
		r.Header.Add(pair[0], pair[1])
	}
	return r
}

// rights returns the caller's name and rights, or the status of the refusal.
func rights(g *Guard, r *http.Request) string {
	c, refusal := g.Admit(r, Watch)
	if c == nil {
		return strconv.Itoa(refusal.Status)
	}
	words := []string{c.Name}
	for _, right := range []Right{Send, Read, Operate, Erase, ""} {
		if _, refusal := g.Admit(r, right); refusal == nil {
			words = append(words, string(right))
		}
	}
	return strings.Join(words, " ")
}

func TestWithoutTokensThisMachineMayOnlySend(t *testing.T) {
	g := guard(t, "")
	require.Equal(t, "local send", rights(g, request(t)))
	for _, header := range []string{"X-Forwarded-For", "X-Forwarded-Host", "X-Real-IP", "Forwarded", "Via"} {
		require.Equal(t, "401", rights(g, request(t, header, "192.0.2.7")), header)
	}
	require.Equal(t, "403", rights(g, request(t, "Sec-Fetch-Site", "same-site")))
	foreign := request(t)
	foreign.Method, foreign.Host = http.MethodGet, "page.example:8480"
	require.Equal(t, "401", rights(g, foreign))

	hooked := guard(t, `
http: {hooks: {shop: {mapping: m, verify: {scheme: shopify, secrets: [s]}}}}
mappings: {m: {format: json, source: S, type: t, ids: {S: id}}}`)
	require.Equal(t, "401", rights(hooked, request(t)))
}

func TestWrongTokensWaitAndRightOnesDoNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, began := guard(t, "http:"+tokens), time.Now()
		for range freeGuesses + 10 {
			require.Equal(t, "401", rights(g, request(t, "Authorization", "Bearer wrong")))
		}
		require.Equal(t, 10*guessInterval, time.Since(began))

		answers := make(chan string, 100)
		for range cap(answers) {
			go func() { answers <- strconv.Itoa(g.SignIn(httptest.NewRecorder(), request(t), "wrong").Status) }()
		}
		synctest.Wait()
		require.Empty(t, answers)
		began = time.Now()
		require.Equal(t, "crm send", rights(g, request(t, "Authorization", "Bearer crm-0123456789abcdef")))
		require.Zero(t, time.Since(began))
		counts := map[string]int{}
		for range cap(answers) {
			counts[<-answers]++
		}
		require.Greater(t, counts["429"], 90)
	})
}

func TestATokenHasOnlyTheRightsThatAreWritten(t *testing.T) {
	g := guard(t, "http:"+tokens)
	for token, want := range map[string]string{
		"crm-0123456789abcdef": "crm send", "released-0123456789": "released send read",
		"support-0123456789ab": "support read operate", "privacy-0123456789ab": "privacy read erase", "other": "401",
	} {
		require.Equal(t, want, rights(g, request(t, "Authorization", "Bearer "+token)))
		require.Equal(t, "403", rights(g, request(t, "Authorization", "Bearer "+token, "Origin", "https://page.example")))
	}
}

// cookie returns the one that a response has set, as a browser would send it.
func cookie(w *httptest.ResponseRecorder) string {
	set := w.Header().Values("Set-Cookie")
	pair, _, _ := strings.Cut(set[len(set)-1], ";")
	return pair
}

func TestASessionWorksOnEveryWorkerUntilItOrItsTokenEnds(t *testing.T) {
	const token = "support-0123456789ab"
	s := testkit.NewLocal(t, server, "")
	g, w := guardOn(t, s.Pool, "http:"+tokens), httptest.NewRecorder()
	for value, status := range map[string]int{"wrong": 401, "": 401, "crm-0123456789abcdef": 403} {
		require.Equal(t, status, g.SignIn(w, request(t), value).Status)
	}
	require.Equal(t, 403, g.SignIn(w, request(t, "Sec-Fetch-Site", "cross-site"), token).Status)
	require.Empty(t, w.Header())

	require.Nil(t, g.SignIn(w, request(t, "Origin", "https://127.0.0.1"), token+"\n"))
	require.Regexp(t, "HttpOnly; Secure; SameSite=Lax", w.Header().Get("Set-Cookie"))
	require.NotContains(t, cookie(w), token)
	signedIn, other := request(t, "Cookie", cookie(w)), guardOn(t, s.Pool, "http:"+tokens)
	require.Equal(t, "support read operate", rights(other, signedIn))
	require.Equal(t, "support read", rights(guardOn(t, s.Pool, "http:"+strings.Replace(tokens, "operate", "read", 1)), signedIn))
	require.Equal(t, "401", rights(guardOn(t, s.Pool, "http:"+strings.Replace(tokens, token, token+"2", 1)), signedIn))
	require.Equal(t, "401", rights(g, request(t, "Cookie", cookie(w)+"A")))

	require.Nil(t, g.SignOut(w, signedIn))
	require.Contains(t, w.Header().Values("Set-Cookie")[1], "Max-Age=0")
	require.Equal(t, "401", rights(other, signedIn))

	require.Nil(t, g.SignIn(w, request(t), token))
	s.Exec(`update crosswalk.sign_ins set expires_at = now()`)
	require.Equal(t, "401", rights(g, request(t, "Cookie", cookie(w))))
}

func TestALinkSignsInOnceAndTwoConsolesShareABrowser(t *testing.T) {
	var guards []*Guard
	jar := "other=1"
	for _, name := range []string{"ana", "bo"} {
		s := testkit.NewLocal(t, server, "")
		g, link, w := guardOn(t, s.Pool, "http:"+tokens), signin.NewKey(), httptest.NewRecorder()
		require.NoError(t, signin.Add(t.Context(), s.Pool, link, signin.Link, signin.Holder{Name: name}))
		require.Equal(t, "401", rights(g, request(t, "Authorization", "Bearer "+string(link))))
		require.Nil(t, g.FollowLink(w, request(t, "Cookie", jar), string(link)))
		require.Len(t, w.Header().Values("Set-Cookie"), 1)
		require.Equal(t, 401, g.FollowLink(w, request(t), string(link)).Status)
		guards, jar = append(guards, g), jar+"; "+cookie(w)
	}
	browser := request(t, "Cookie", jar)
	require.NotEqual(t, browser.Cookies()[1].Name, browser.Cookies()[2].Name)
	require.Equal(t, "ana send read operate erase", rights(guards[0], browser))
	require.Nil(t, guards[0].SignOut(httptest.NewRecorder(), browser))
	require.Equal(t, "401", rights(guards[0], browser))
	require.Equal(t, "bo send read operate erase", rights(guards[1], browser))
}

func TestOnlyTheTrustedProxyNamesUsers(t *testing.T) {
	const proxy = `http:
  proxy: {from: [192.0.2.0/28], user_header: User, groups_header: Groups, read: ["*"], operate: ["group:support"], erase: [ana]}`
	g := guard(t, proxy)
	require.Equal(t, "ana read erase", rights(g, request(t, "User", "ana", "Authorization", "Bearer the-proxy's-own")))
	require.Equal(t, "bo read operate", rights(g, request(t, "User", "bo", "Groups", "sales, support")))
	require.Equal(t, "group:support read", rights(g, request(t, "User", "group:support")))
	require.Equal(t, "403", rights(g, request(t)))
	require.Equal(t, "403", rights(g, request(t, "User", "ana", "User", "bo")))
	stranger := request(t, "User", "ana")
	stranger.RemoteAddr = "192.0.2.16:1234"
	require.Equal(t, "403", rights(g, stranger))

	g = guard(t, strings.Replace(proxy, "{", "{secret: secret-0123456789abc, ", 1)+tokens)
	require.Equal(t, "401", rights(g, request(t, "User", "ana")))
	require.Equal(t, "ana read erase", rights(g, request(t, "User", "ana", secretHeader, "secret-0123456789abc")))
	require.Equal(t, "crm send", rights(g, request(t, "Authorization", "Bearer crm-0123456789abcdef")))

	for keys, fault := range map[string]string{
		`user_header: U, read: [a]`:                               "needs from",
		`from: [gateway], user_header: U, read: [a]`:              "neither an address nor a network",
		`from: [0.0.0.0/0], user_header: U, read: [a]`:            "anyone could name any user",
		`from: [192.0.2.1], user_header: U`:                       "lets nobody in",
		`from: [192.0.2.1], user_header: U, read: ["group:a"]`:    "needs groups_header",
		`from: [192.0.2.1], user_header: U, read: [a], secret: s`: "16 characters",
	} {
		_, err := read("http: {proxy: {"+keys+"}}", nil)
		require.ErrorContains(t, err, fault)
	}
}
