package httpapi_test

import (
	"cmp"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/intake/hook"
	"github.com/crosswalk/crosswalk/internal/journal/signin"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/systemops"
	"github.com/crosswalk/crosswalk/internal/testkit"
	"github.com/crosswalk/crosswalk/internal/testkit/pgtest"
	"github.com/crosswalk/crosswalk/internal/web/access"
	"github.com/crosswalk/crosswalk/internal/web/httpapi"
)

var server *pgtest.Server

func TestMain(m *testing.M) { pgtest.Main(m, &server) }

const (
	crm, reader = "crm-0123456789abcdef", "reader-0123456789abcdef"
	tokens      = "http: {tokens: {crm: {token: " + crm + ", sources: [CRM]}, ops: {token: " + reader + ", read: true}}}"
)

type site struct {
	*testkit.Local
	api  *httpapi.API
	mux  *http.ServeMux
	spec *openapi3.T
	// session has every right.
	session signin.Key
}

func newSite(t *testing.T, yaml string) *site {
	t.Helper()
	s := &site{Local: testkit.NewLocal(t, server, yaml), mux: http.NewServeMux()}
	guard, err := access.New(s.Config, s.Pool, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	s.api = &httpapi.API{Ops: ops.New(s.Pool, s.Config), Access: guard, Log: slog.New(slog.DiscardHandler), Stored: func() {}}
	s.api.Hooks, err = hook.All(s.Config)
	require.NoError(t, err)
	s.session, err = systemops.On(s.api.Ops).SignIn(t.Context(), "ana", signin.Session)
	require.NoError(t, err)
	s.api.Mount(s.mux)
	s.spec, err = openapi3.NewLoader().LoadFromFile("openapi.yaml")
	require.NoError(t, err)
	return s
}

// call requires a status, and a response that the OpenAPI file describes. Without a token, it is signed in.
func (s *site) call(status int, token, method, target, body string, adjust ...func(*http.Request)) string {
	s.T.Helper()
	r := httptest.NewRequestWithContext(s.T.Context(), method, "http://127.0.0.1"+target, strings.NewReader(body))
	r.Header.Set("Authorization", "Bearer "+cmp.Or(token, string(s.session)))
	for _, fn := range adjust {
		fn(r)
	}
	w := httptest.NewRecorder()
	s.mux.ServeHTTP(w, r)
	require.Equal(s.T, status, w.Code, w.Body.String())
	if item := s.spec.Paths.Value(strings.TrimPrefix(documented(r.Pattern), method+" ")); item != nil {
		route := &routers.Route{Spec: s.spec, PathItem: item, Operation: item.GetOperation(method)}
		require.NoError(s.T, openapi3filter.ValidateResponse(s.T.Context(), &openapi3filter.ResponseValidationInput{
			RequestValidationInput: &openapi3filter.RequestValidationInput{Request: r, Route: route},
			Status:                 w.Code, Header: w.Header(), Body: io.NopCloser(strings.NewReader(w.Body.String())),
			Options: &openapi3filter.Options{IncludeResponseStatus: true},
		}))
	} else {
		require.Equal(s.T, "/v1/", r.Pattern, "only unknown routes are not described")
		require.Equal(s.T, "application/problem+json", w.Header().Get("Content-Type"))
	}
	return w.Body.String()
}

func anonymous(r *http.Request) { r.Header.Del("Authorization") }

func documented(pattern string) string { return strings.ReplaceAll(pattern, "...", "") }

func from(source, id string) string {
	return `{"MessageID":"` + id + `","Type":"t","Id":[{"SystemID":"` + source + `","EntityID":"a/b \"c\""},{"SystemID":"X","EntityID":1}]}`
}

func TestTheOpenAPIFileHasExactlyTheRoutes(t *testing.T) {
	s := newSite(t, "")
	require.NoError(t, s.spec.Validate(t.Context()))
	var described, served []string
	for path, item := range s.spec.Paths.Map() {
		for method := range item.Operations() {
			described = append(described, method+" "+path)
		}
	}
	for _, pattern := range slices.Collect(maps.Keys(s.api.Routes())) {
		served = append(served, documented(pattern))
	}
	require.ElementsMatch(t, served, described)
	require.Contains(t, s.call(200, "", "GET", "/v1/openapi.yaml", ""), "openapi:")
	s.call(404, "", "GET", "/v1/nothing", "")
	s.call(405, "", "DELETE", "/v1/messages", "")
}

func TestEachMessageGetsItsResultAfterTheCommit(t *testing.T) {
	s := newSite(t, "mappings: {m: {format: csv, source: S, type: t, ids: {A: no}}}")
	s.call(202, "", "POST", "/v1/messages", from("CRM", "a/1"))
	require.Equal(t, 1, s.Count(`crosswalk.items`))
	require.Regexp(t, `"accepted":1,"duplicates":1,"refused":1.*"line":2,"result":"refused","error":"Type is required"`,
		s.call(202, "", "POST", "/v1/messages", "["+from("CRM", "a/1")+",\n{},"+from("ERP", "")+"]"))
	s.call(409, "", "POST", "/v1/messages", strings.Replace(from("CRM", "a/1"), `"t"`, `"u"`, 1))
	s.call(422, "", "POST", "/v1/messages", "{")
	s.call(400, "", "POST", "/v1/messages", "")
	s.call(400, "", "POST", "/v1/messages?mapping=m", "no\n1")
	require.Contains(t, s.call(202, "", "POST", "/v1/messages?mapping=m&export=may", "no\n007"), `"message_id":"m:may#1"`)

	s.Settle()
	require.Contains(t, s.call(200, "", "GET", "/v1/messages/CRM/a%2F1", ""), `"status":"done"`)
	s.call(404, "", "GET", "/v1/messages/CRM/none", "")
	s.call(404, "", "GET", "/v1/messages/CRM/%00", "")
	translated := s.call(200, "", "GET", "/v1/identifiers?type=t&system=CRM&entity=a%2Fb+%22c%22&to=X", "")
	require.Contains(t, translated, `"Id":[{"SystemID":"X","EntityID":"1","taught_by":"CRM/a/1"}]`)
	s.call(404, "", "GET", "/v1/identifiers?type=t&system=CRM&entity='or'1", "")
	s.call(400, "", "GET", "/v1/identifiers?type=t&system=CRM&entity=%ff", "")

	s.Pool.Close()
	s.call(503, "", "POST", "/v1/messages", from("CRM", "2"))
}

func TestARequestPastALimitStoresNothing(t *testing.T) {
	s := newSite(t, "")
	require.Contains(t, s.call(413, "", "POST", "/v1/messages", from("A", "1")+strings.Repeat("{}", 10000)), "limit of 10000")
	s.Config.MaxRequestBytes = 200
	for _, length := range []int64{-1, 1000} {
		require.Contains(t, s.call(413, "", "POST", "/v1/messages", strings.Repeat(from("A", "1"), 5), func(r *http.Request) { r.ContentLength = length }),
			"CROSSWALK_MAX_REQUEST_BYTES")
	}
	require.Zero(t, s.Count(`crosswalk.messages`))
}

func TestATokenDoesOnlyWhatItIsFor(t *testing.T) {
	s := newSite(t, tokens)
	s.call(401, "wrong", "POST", "/v1/messages", from("CRM", "1"))
	s.call(403, reader, "POST", "/v1/messages", from("CRM", "1"))
	s.call(403, crm, "POST", "/v1/messages", from("ERP", "1"))
	s.call(403, crm, "POST", "/v1/messages", strings.Replace(from("CRM", "1"), "{", `{"source":"ERP",`, 1))
	s.call(202, crm, "POST", "/v1/messages", from("CRM", "1")+from("ERP", "2"))
	require.Equal(t, []string{"CRM"}, s.Texts(`select source from crosswalk.messages`))
	s.call(403, crm, "GET", "/v1/messages/CRM/1", "")
	s.call(200, reader, "GET", "/v1/messages/CRM/1", "")
}

func TestWithoutTokensThisMachineSendsAndSeesNoValues(t *testing.T) {
	s := newSite(t, "")
	s.call(403, "", "POST", "/v1/messages", from("A", "1"), anonymous, func(r *http.Request) { r.Header.Set("Origin", "https://page.example") })
	s.call(401, "", "GET", "/v1/messages/A/1", "", anonymous, func(r *http.Request) { r.Host = "page.example:8480" })
	s.call(202, "", "POST", "/v1/messages", from("A", "1"), anonymous)
	s.Accept("S/1 order O:1 c>customer/C:secret")
	s.Settle()
	require.Contains(t, s.call(200, "", "GET", "/v1/messages/S/1", ""), "secret")
	require.Regexp(t, `"status":"waiting".*"note":""`, s.call(200, "", "GET", "/v1/messages/S/1", "", anonymous))
	require.Regexp(t, `"status":"done".*"object_id":""`, s.call(200, "", "GET", "/v1/messages/A/1", "", anonymous))
	s.call(401, "", "GET", "/v1/bodies/A/1", "", anonymous)

	for yaml, allowed := range map[string]bool{"": false, tokens: true} {
		cfg := testkit.Config(t, yaml)
		cfg.HTTPAddress = ":8480"
		_, err := access.New(cfg, nil, nil)
		require.Equal(t, allowed, err == nil, "%v", err)
	}
}

func TestEDIFACTIsPostedAndSearched(t *testing.T) {
	s := newSite(t, "index: {worklists: {all: {search: [transaction=*], columns: [transaction]}}}\n"+tokens)
	s.Config.MaxRequestBytes = 50
	file := testkit.Interchange("CRM>B/1", "UTILMD:S2.1 IDE+24+Vä IDE+24+=V2")
	require.Contains(t, s.call(202, crm, "POST", "/v1/messages?charset=utf-8", strings.Replace(file, "UNZ+1", "UNZ+2", 1)), "the control count says")
	s.call(403, crm, "POST", "/v1/messages", testkit.Interchange("ERP>B/1", "ORDERS:1"))
	require.Contains(t, s.call(422, crm, "POST", "/v1/messages", file[:60]), "at offset")
	s.Config.MaxEdifactBytes = 60
	require.Contains(t, s.call(413, crm, "POST", "/v1/messages", file), "CROSSWALK_MAX_EDIFACT_BYTES")
	s.Index()

	first := s.call(200, reader, "GET", "/v1/search?q=type%3DUTILMD&q=transaction%3D*&limit=1", "")
	require.Contains(t, first, `"transaction":"Vä"`)
	require.Contains(t, first, `"next":"1.1"`)
	require.Regexp(t, `^name,row,time,state,transaction\nCRM/1,2,.*,open,'=V2\n$`, s.call(200, reader, "GET", "/v1/worklists/all?after=1.1&format=csv", ""))
	s.call(403, crm, "GET", "/v1/search?q=type%3DUTILMD", "")
	s.call(404, reader, "GET", "/v1/worklists/other", "")
	for _, query := range []string{"", "q=nothing%3D1", "q=type%3Dx&limit=0", "q=type%3Dx&after=x", "q=type%3Dx&columns=y"} {
		s.call(400, reader, "GET", "/v1/search?"+query, "")
	}
}
