package httpapi_test

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	released, operator, eraser = "released-0123456789", "operator-0123456789", "eraser-0123456789ab"
	allTokens                  = `
http:
  tokens:
    crm: {token: ` + crm + `, sources: [CRM]}
    reader: {token: ` + reader + `, read: true}
    released: {token: ` + released + `, sources: ["*"], read: true}
    ana: {token: ` + operator + `, operate: true}
    privacy: {token: ` + eraser + `, erase: true}
`
)

// allowed says who may use a route. It is written apart from the routes, so that a new POST is for operators alone
// until someone decides otherwise here.
func allowed(method, path string) []string {
	readers := []string{reader, released, operator, eraser}
	harmless := regexp.MustCompile(`^/v1/((messages|objects|targets)/.*/preview|identifiers/translate|resolve|mappings/.*/try|(index|undo|codes/.*)/preview|alike/.*/(find|preview))$`)
	switch {
	case path == "/v1/messages" && method == http.MethodPost, path == "/v1/backfill":
		return []string{crm, released}
	case method == http.MethodGet:
		return readers
	case strings.Contains(path, "/eras"):
		return []string{eraser}
	case harmless.MatchString(path):
		return readers
	}
	return []string{operator}
}

func TestEveryRouteNeedsItsRightAndRefusesOtherSites(t *testing.T) {
	s := newSite(t, allTokens)
	for pattern := range s.api.Routes() {
		if strings.Contains(pattern, "/hooks/") || strings.HasSuffix(pattern, "/openapi.yaml") {
			continue
		}
		method, path, _ := strings.Cut(pattern, " ")
		// Whoever is let in gets 400 for the parameter, so nothing is done.
		target := regexp.MustCompile(`\{.*?}`).ReplaceAllString(path, "x") + "?unknown=1"
		s.call(401, "", method, target, "", anonymous)
		for _, token := range []string{crm, reader, released, operator, eraser} {
			if !slices.Contains(allowed(method, path), token) {
				s.call(403, token, method, target, "")
				continue
			}
			s.call(400, token, method, target, "")
			if method == http.MethodPost {
				require.Contains(t, s.call(403, token, method, target, "", header("Sec-Fetch-Site", "cross-site")), "another site")
			}
		}
	}
	s.call(403, crm, "POST", "/v1/backfill", from("CRM", "1"))
	require.JSONEq(t, `{"name":"released","way":"token","rights":["send","read"]}`, s.call(200, released, "GET", "/v1/me", ""))
	require.Zero(t, s.Count("crosswalk.messages"))
}

func header(name, value string) func(*http.Request) {
	return func(r *http.Request) { r.Header.Set(name, value) }
}
