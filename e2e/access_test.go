package e2e

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"net/http/cookiejar"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/testkit/process"
	"github.com/crosswalk/crosswalk/internal/web/console"
)

// behindNginx starts a worker, and an nginx in front of it whose one location has the directives. It returns nginx's URL.
func (e *env) behindNginx(directives string) string {
	e.t.Helper()
	program, address, dir := process.Installed(e.t, "nginx"), freeAddress(e.t), e.t.TempDir()
	e.Config.HTTPAddress = freeAddress(e.t)
	e.worker()
	var temporary strings.Builder
	for _, kind := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
		fmt.Fprintf(&temporary, "%s_temp_path %s;\n", kind, filepath.Join(dir, kind))
	}
	conf := e.file("nginx.conf", fmt.Sprintf(`
		daemon off; master_process off; pid %s/pid; events {}
		http { access_log off; %s server { listen %s; location / { proxy_pass http://%s; %s } } }`,
		dir, &temporary, address, e.Config.HTTPAddress, directives))
	p, err := process.Launch("", nil, program, "-e", "stderr", "-c", conf)
	require.NoError(e.t, err)
	e.t.Cleanup(func() { p.Stop(syscall.SIGTERM) })
	eventually(e.t, "nginx listens", func() bool {
		conn, err := new(net.Dialer).DialContext(e.t.Context(), "tcp", address)
		return err == nil && conn.Close() == nil
	})
	return "http://" + address
}

// everyRoute lists the API's and the console's, as METHOD PATH.
func everyRoute(t *testing.T) []string {
	t.Helper()
	spec, err := openapi3.NewLoader().LoadFromFile("../internal/web/httpapi/openapi.yaml")
	require.NoError(t, err)
	routes := append(console.Patterns(), "GET /metrics", "GET /healthz", "GET /readyz")
	for path, item := range spec.Paths.Map() {
		for method := range item.Operations() {
			routes = append(routes, method+" "+path)
		}
	}
	return routes
}

func TestWithAHookAndNoTokensAProxyPublishesOnlyTheHook(t *testing.T) {
	e := newEnv(t, `
http: {hooks: {shop: {mapping: shop, verify: {scheme: shopify, secrets: [the-secret]}}}}
mappings: {shop: {format: json, source: SHOP, type: customer, ids: {SHOP: id}, data: {name: name}}}`)
	site := e.behindNginx("")

	const customer = `{"id": 1, "name": "Ada"}`
	mac := hmac.New(sha256.New, []byte("the-secret"))
	mac.Write([]byte(customer))
	code, _ := fetch(t, http.MethodPost, site+"/v1/hooks/shop", customer,
		"X-Shopify-Hmac-Sha256: "+base64.StdEncoding.EncodeToString(mac.Sum(nil)), "X-Shopify-Webhook-Id: 1")
	require.Less(t, code, http.StatusMultipleChoices)
	e.drained()

	var open []string
	routes := everyRoute(t)
	require.Greater(t, len(routes), 100)
	for _, route := range routes {
		method, path, ok := strings.Cut(route, " ")
		if !ok {
			method, path = http.MethodGet, "/nowhere"
		}
		path = regexp.MustCompile(`{.*?}`).ReplaceAllString(strings.NewReplacer("{$}", "", "{name}", "shop").Replace(path), "1")
		code, body := fetch(t, method, site+path, "")
		if code != http.StatusUnauthorized && (code != http.StatusSeeOther || body != "" && !strings.Contains(body, `"/sign-in?`)) {
			open = append(open, route)
		}
	}
	require.ElementsMatch(t, []string{"GET /healthz", "GET /readyz", "GET /sign-in"}, open)
	require.Equal(t, 1, e.Count(`crosswalk.messages`))
	require.Zero(t, e.Count(`crosswalk.audit`))

	jar, err := cookiejar.New(nil)
	require.NoError(t, err)
	visit := func(method, url string) (landed *http.Request) {
		request, err := http.NewRequestWithContext(t.Context(), method, url, nil)
		require.NoError(t, err)
		response, err := (&http.Client{Jar: jar}).Do(request)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		return response.Request
	}
	overview := visit(http.MethodGet, strings.TrimSpace(e.starter("console", "--url", site)))
	require.Equal(t, site+"/", overview.URL.String())
	copied := "Cookie: " + overview.Header.Get("Cookie")
	_, found := get(t, site+"/v1/identifiers?type=customer&system=SHOP&entity=1", copied)
	require.Contains(t, found, `"EntityID":"1"`)
	visit(http.MethodPost, site+"/sign-out")
	code, _ = get(t, site+"/v1/identifiers?type=customer&system=SHOP&entity=1", copied)
	require.Equal(t, http.StatusUnauthorized, code)

	token := e.signedIn()
	require.Contains(t, e.starter("console", "--sign-out-all"), ": 1.")
	code, _ = get(t, site+"/v1/status", token)
	require.Equal(t, http.StatusUnauthorized, code)
}

func TestAProxySignsPeopleIn(t *testing.T) {
	e := newEnv(t, `
http: {proxy: {from: [127.0.0.1], secret: secret-0123456789abc, user_header: X-User, read: ["*"], operate: [ana]}}`)
	site := e.behindNginx(`auth_basic crosswalk; auth_basic_user_file ` + e.file("users", "ana:{PLAIN}a\nbo:{PLAIN}b\n") + `;
		proxy_set_header Host $http_host; proxy_set_header X-User $remote_user;
		proxy_set_header Crosswalk-Proxy-Secret secret-0123456789abc;`)
	e.Accept("S/1 order O:1 c>customer/C:1")
	e.until(status.Waiting, "S/1")
	as := func(login string) string {
		return "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(login))
	}

	code, _ := get(t, site+"/", as("bo:b"))
	require.Equal(t, http.StatusOK, code)
	code, _ = fetch(t, http.MethodPost, site+"/v1/messages/S/1/discard", "", as("bo:b"), "X-User: ana")
	require.Equal(t, http.StatusForbidden, code)
	code, _ = get(t, "http://"+e.Config.HTTPAddress+"/v1/status", "X-User: ana")
	require.Equal(t, http.StatusForbidden, code, "past the proxy")
	code, _ = fetch(t, http.MethodPost, site+"/v1/messages/S/1/discard", "", as("ana:a"))
	require.Equal(t, http.StatusOK, code)
	require.Equal(t, []string{"ana"}, e.Texts(`select actor from crosswalk.audit`))
}
