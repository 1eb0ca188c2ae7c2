package api_test

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/feed"
	"github.com/crosswalk/crosswalk/internal/handler/docstore"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/testkit"
)

type members = map[string]any

// vendor is a mock of one product's API. It keeps contacts under that product's names.
type vendor struct {
	mu      sync.Mutex
	records map[string]members
	version int
	// newID is that of the one contact, and phone and email are the names of those values.
	newID, phone, email string
	// updates has the bodies' members, and trouble says that the next write meets a lock or a limit.
	updates []string
	trouble bool
	serve   func(v *vendor, r *http.Request, body members) (code int, reply any)
}

func (v *vendor) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	v.mu.Lock()
	defer v.mu.Unlock()
	var body members
	_ = json.NewDecoder(r.Body).Decode(&body) // A GET has none.
	code, reply := http.StatusOK, any(members{"access_token": "token", "token_type": "Bearer"})
	if r.URL.Path != "/token" {
		code, reply = v.serve(v, r, body)
	}
	w.Header().Set("Content-Type", "application/json")
	if w.WriteHeader(code); reply != nil {
		_ = json.NewEncoder(w).Encode(reply)
	}
}

func (v *vendor) write(id string, values members, more members) members {
	if v.records[id] == nil {
		v.records[id] = members{}
	} else {
		v.updates = append(v.updates, slices.Sorted(maps.Keys(values))...)
	}
	v.version++
	maps.Copy(v.records[id], values)
	maps.Copy(v.records[id], more)
	return v.records[id]
}

func (v *vendor) troubled() (troubled bool) {
	troubled, v.trouble = v.trouble, false
	return troubled
}

func (v *vendor) withEmail(email string) (found []members) {
	found = []members{}
	for _, r := range v.records {
		if r[v.email] == email {
			found = append(found, r)
		}
	}
	return found
}

func hubSpot(v *vendor, r *http.Request, body members) (int, any) {
	id := strings.TrimPrefix(r.URL.Path, "/crm/v3/objects/contacts/")
	if r.URL.Query().Get("idProperty") == "email" && len(v.withEmail(id)) > 0 || r.Method == http.MethodPost {
		id = v.newID
	}
	switch {
	case r.Method != http.MethodPost && v.records[id] == nil:
		return 404, nil
	case r.Method == http.MethodDelete:
		delete(v.records, id)
		return 204, nil
	case r.Method != http.MethodGet && v.troubled():
		return 429, members{"errorType": "RATE_LIMIT"}
	case r.Method != http.MethodGet:
		v.write(id, body["properties"].(members), nil)
	}
	return 200, members{"id": id, "properties": v.records[id], "updatedAt": time.Unix(1e9+int64(v.version), 0)}
}

var soql = regexp.MustCompile(`^SELECT Id FROM Contact WHERE Email='((?:[^'\\]|\\.)*)'$`)

func salesforce(v *vendor, r *http.Request, body members) (int, any) {
	id := strings.TrimPrefix(r.URL.Path, "/sobjects/Contact/")
	switch query := soql.FindStringSubmatch(r.URL.Query().Get("q")); {
	case r.URL.Path == "/query" && query == nil:
		return 400, []members{{"errorCode": "MALFORMED_QUERY"}}
	case r.URL.Path == "/query":
		return 200, members{"done": true, "records": v.withEmail(strings.ReplaceAll(query[1], `\'`, `'`))}
	case r.Method == http.MethodPost:
		v.write(v.newID, body, members{"Id": v.newID})
		return 201, members{"id": v.newID, "success": true, "errors": []members{}}
	case v.records[id] == nil:
		return 404, []members{{"errorCode": "NOT_FOUND"}}
	case r.Method == http.MethodGet:
		return 200, v.records[id]
	case v.troubled():
		return 400, []members{{"errorCode": "UNABLE_TO_LOCK_ROW"}}
	case r.Method == http.MethodDelete:
		delete(v.records, id)
	default:
		v.write(id, body, nil)
	}
	return 204, nil
}

func shopify(v *vendor, _ *http.Request, body members) (int, any) {
	query, _ := body["query"].(string)
	variables, _ := body["variables"].(members)
	input, _ := variables["input"].(members)
	gid, result := "gid://shopify/Customer/"+v.newID, members{"userErrors": []members{}}
	switch {
	case strings.Contains(query, "customers("):
		email, _ := strconv.Unquote(strings.TrimPrefix(variables["q"].(string), "email:"))
		return 200, members{"data": members{"customers": members{"nodes": v.withEmail(email)}}}
	case strings.Contains(query, "customer(id") && variables["id"] == gid:
		return 200, members{"data": members{"customer": v.records[v.newID]}}
	case v.troubled():
		return 200, members{"errors": []members{{"message": "Throttled", "extensions": members{"code": "THROTTLED"}}}}
	case strings.Contains(query, "customerDelete") && variables["id"] == gid:
		delete(v.records, v.newID)
	case strings.Contains(query, "customerCreate"), strings.Contains(query, "customerUpdate") && input["id"] == gid:
		delete(input, "id")
		result["customer"] = v.write(v.newID, input, members{"id": gid})
	default:
		result["userErrors"] = []members{{"message": "Customer does not exist"}}
	}
	return 200, members{"data": members{"result": result}}
}

var odata = regexp.MustCompile(`^emailaddress1 eq '((?:[^']|'')*)'$`)

func dataverse(v *vendor, r *http.Request, body members) (int, any) {
	id := strings.Trim(strings.TrimPrefix(r.URL.Path, "/contacts"), "()")
	tag := func(ahead int) string { return fmt.Sprintf(`W/"%d"`, v.version+ahead) }
	switch filter := odata.FindStringSubmatch(r.URL.Query().Get("$filter")); {
	case r.Method == http.MethodPost:
		return 201, v.write(v.newID, body, members{"contactid": v.newID, "@odata.etag": tag(1)})
	case id == "" && filter == nil:
		return 400, members{"error": members{"message": "Syntax error"}}
	case id == "":
		return 200, members{"value": v.withEmail(strings.ReplaceAll(filter[1], "''", "'"))}
	case v.records[id] == nil:
		return 404, nil
	case r.Method == http.MethodGet:
		v.records[id]["@odata.etag"] = tag(0)
		return 200, v.records[id]
	case r.Method == http.MethodDelete:
		delete(v.records, id)
		return 204, nil
	case r.Header.Get("If-Match") != tag(0) || v.troubled():
		return 412, members{"error": members{"code": "0x80060882"}}
	}
	return 200, v.write(id, body, members{"@odata.etag": tag(1)})
}

func TestTheManualsRecipesKeepAContactInStep(t *testing.T) {
	page, err := os.ReadFile("../../../docs/write-back/vendors.md")
	require.NoError(t, err)
	vendors := map[string]*vendor{
		"HubSpot":    {serve: hubSpot, newID: "151", phone: "phone", email: "email"},
		"Salesforce": {serve: salesforce, newID: "003D000000QV9n2IAD", phone: "Phone", email: "Email"},
		"Shopify":    {serve: shopify, newID: "207119551", phone: "phone", email: "email"},
		"Dataverse":  {serve: dataverse, newID: "b8d3f910-1896-eb11-b1ac-000d3a3ac80d", phone: "telephone1", email: "emailaddress1"},
	}
	recipes := regexp.MustCompile("(?s)## (\\w+)\n\n```yaml\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	require.Len(t, recipes, len(vendors))
	for _, recipe := range recipes {
		t.Run(recipe[1], func(t *testing.T) {
			t.Parallel()
			v := vendors[recipe[1]]
			v.records = map[string]members{}
			mock := httptest.NewServer(v)
			defer mock.Close()
			settings := regexp.MustCompile(`\$\{\w+\}`).ReplaceAllStringFunc(recipe[2], func(name string) string {
				return map[bool]string{true: mock.URL, false: "secret"}[strings.HasSuffix(name, "_URL}")] +
					map[bool]string{true: "/token"}[strings.HasSuffix(name, "TOKEN_URL}")]
			})
			s := &site{Local: testkit.NewLocal(t, server, settings)}
			s.Runner.Handlers.Default, s.ops = docstore.Handler(), ops.New(s.Pool, s.Config)
			s.senders = append(s.senders, s.newSender(strings.ToUpper(recipe[1])))
			require.NoError(t, feed.Open(t.Context(), s.Pool, s.consumer(), true))

			s.say(`ERP contact ERP:1 {"name": "O'Brien", "email": "o'brien@example.com", "phone": "111"}`)
			s.rest()
			require.Empty(t, s.outbox())
			v.mu.Lock()
			v.records[v.newID][v.phone], v.trouble = "777", true
			v.version++
			v.mu.Unlock()
			s.say(`ERP contact ERP:1 {"email": "ob@example.com"}`)
			s.rest()
			require.Equal(t, []string{v.email}, v.updates)
			require.Equal(t, []string{"777"}, s.Texts(`select data->>'phone' from crosswalk.documents`))
			s.say(`ERP contact ERP:1 delete`)
			s.rest()
			require.Empty(t, v.records)
			require.Empty(t, s.outbox())
		})
	}
}

func TestACreateMayBeAFormAndHasItsKeyInQuotes(t *testing.T) {
	s := newSite(t, idempotent+"      form: true\n")
	var form url.Values
	var key string
	s.once(http.MethodPost, func(w http.ResponseWriter, r *http.Request, _ http.HandlerFunc) {
		_ = r.ParseForm() // The comparison shows a fault.
		form, key = r.PostForm, r.Header.Get("Idempotency-Key")
		_, _ = io.WriteString(w, `{"result": {"id": "1"}}`)
	})
	s.say(`ERP contact ERP:1 {"name": {"given": "A & B", "other": ["c"]}}`)
	s.rest()
	require.Equal(t, url.Values{
		"name[given]": {"A & B"}, "name[other][0]": {"c"}, "company_id": {""}, "external_id": {s.id("contact", "ERP:1")},
	}, form)
	require.Regexp(t, `^"[0-9a-f-]{36}"$`, key)
}
