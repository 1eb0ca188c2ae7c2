package httpapi_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/format/jsonpath"
	"github.com/crosswalk/crosswalk/internal/handler/docstore"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/ops/objectops"
	"github.com/crosswalk/crosswalk/internal/testkit"
)

// operated is a site with documents, whose requests come from an operator.
type operated struct{ *site }

func newOperated(t *testing.T, yaml string) operated {
	t.Helper()
	s := newSite(t, allTokens+yaml)
	s.Runner.Handlers.Default = docstore.Handler()
	// Nothing may reach for a server that is not the test's.
	nobody := httptest.NewServer(http.NotFoundHandler())
	nobody.Close()
	s.Config.TemporalAddress, s.Config.DatabaseURL = nobody.Listener.Addr().String(), s.Pool.Config().ConnString()
	return operated{s}
}

func (s operated) get(path string) string {
	s.T.Helper()
	return s.call(200, operator, "GET", "/v1/"+path, "")
}

func (s operated) post(status int, path, body string, adjust ...func(*http.Request)) string {
	s.T.Helper()
	return s.call(status, operator, "POST", "/v1/"+path, body, adjust...)
}

func field(answer, path string) string { return jsonpath.New([]byte(answer)).Get(path).Text() }

func TestMessagesAreListedAndActedOnOnce(t *testing.T) {
	s := newOperated(t, "")
	s.Send("A/1 order A:1 c>customer/C:1", "A/x/discard order A:2 c>customer/C:1", "B/3 order B:3 c>customer/C:1", "B/4 order B:4")
	page := s.get("messages?status=waiting&status=failed&limit=2")
	require.Equal(t, "3 B/3", field(page, "count")+" "+field(page, "messages.0.name"))
	require.Equal(t, "A/1", field(s.get("messages?before="+field(page, "next")), "messages.0.name"))
	require.Equal(t, "3", field(s.get("overview?days=true"), "missing.0.blocks"))
	require.Contains(t, s.get("why/A/x/discard"), "C:1")
	require.Equal(t, "order", field(s.get("bodies/A/1"), "message.Type"))
	require.Equal(t, "waiting", field(s.get("messages/A/x/discard"), "status"))
	require.Equal(t, "1", field(s.get("status"), "messages.done"))
	require.Equal(t, `["A","B"]`, field(s.get("known"), "sources"))

	key := header("Idempotency-Key", "k")
	require.Equal(t, "1", field(s.post(200, "messages/A/x/discard/suspend", `{"why": "later"}`, key), "changed"))
	require.Equal(t, "1", field(s.post(200, "messages/A/x%2Fdiscard/retry", ""), "changed"))
	require.Equal(t, "true", field(s.post(200, "messages/A/x/discard/suspend", `{"why": "later"}`, key), "repeated"))
	s.Is(status.Received, "A/x/discard")
	s.post(409, "messages/A/1/discard", "", key)
	s.post(409, "messages/A/1/discard", `{"seen": {"status": "failed"}}`)
	require.Contains(t, s.post(409, "messages/B/4/discard", ""), "B/4 is done")
	s.post(404, "messages/B/5/discard", "")
	for body, fault := range map[string]string{`{"dry_run": true}`: "dry_run", `{"why": 1}`: "why has a value", "why=x": "not JSON"} {
		require.Contains(t, s.post(400, "messages/A/1/discard", body), fault)
	}
	for _, query := range []string{"", "?source=", "?source=&status=waiting", "?status=lost"} {
		s.post(400, "messages/discard"+query, "")
	}
	s.Is(status.Waiting, "A/1")

	seen := s.post(200, "messages/discard/preview?source=A", "")
	require.Equal(t, "2", field(seen, "count"))
	s.post(409, "messages/discard?source=B", `{"seen": `+seen+`}`)
	started := s.post(202, "messages/discard?source=A", `{"seen": `+seen+`, "why": "a test"}`)
	require.Equal(t, "true", field(s.get("actions/"+field(started, "audit_id")), "finished"))
	s.Is(status.Discarded, "A/1", "A/x/discard")
	trail := s.get("audit?actor=ana&action=discard")
	require.Equal(t, "a test --source=A", field(trail, "entries.0.why")+" "+field(trail, "entries.0.details.selection"))
	require.Equal(t, 3, s.Count("crosswalk.audit"))
}

func TestTranslateAnswersForEachEntityInOrder(t *testing.T) {
	s := newOperated(t, "systems: {N: {form: integer}}")
	s.Send("A/1 t N:1 B:x B:y", "A/2 t N:2", "A/3 t N:2 delete", "A/4 u N:4")
	one, two := s.Object("t", "N:1").ObjectID, s.Object("t", "N:2").ObjectID
	s.post(200, "identifiers/import", "type,system_id,entity_id,object_id\nt,N,5,"+one+"\nt,N,5,"+two)
	translate := func(system, entities string) (lines []string) {
		var answer struct{ Results []objectops.Translation }
		body := `{"type": "t", "system": "` + system + `", "to": "B", "entities": [` + entities + `]}`
		require.NoError(t, json.Unmarshal([]byte(s.call(200, reader, "POST", "/v1/identifiers/translate", body)), &answer))
		for _, r := range answer.Results {
			lines = append(lines, fmt.Sprintln(r.Entity, r.Found, r.ObjectID, r.Deleted, len(r.ID), r.Error != ""))
		}
		return lines
	}
	require.Equal(t, []string{
		"2 true " + two + " true 0 false\n", "4 false  false 0 false\n", "001 true " + one + " false 2 false\n",
		"x false  false 0 true\n", "5 false  false 0 true\n", " false  false 0 true\n", "1 true " + one + " false 2 false\n",
	}, translate("N", `"2", 4, "001", "x", 5, null, 1`))
	require.Equal(t, []string{"none? false  false 0 false\n", one + " true " + one + " false 2 false\n"},
		translate("local", `"none?", "`+one+`"`))
	require.Empty(t, translate("N", ""))
	require.Len(t, translate("N", strings.Repeat("1,", objectops.MostTranslated-1)+"1"), objectops.MostTranslated)
	s.post(413, "identifiers/translate", `{"type": "t", "system": "N", "entities": [`+strings.Repeat("1,", objectops.MostTranslated)+`1]}`)
	for _, body := range []string{`{"type": "t", "system": "N"}`, `{"entities": []}`, `{"type": "t", "system": "N", "entities": [1.5]}`} {
		s.post(400, "identifiers/translate", body)
	}

	require.Equal(t, []string{"B x false", "B y false", "N 1 false", "N 2 true", "N 5 false", "N 5 true"},
		s.Texts(`select system_id || ' ' || entity_id || ' ' || deleted from crosswalk.id_map where type = 't' order by 1`))
	require.Contains(t, s.get("identifiers/export?format=csv&type=u"), "\nu,N,4,")
	require.Equal(t, 7, strings.Count(s.get("identifiers/export"), "\n"))
	require.Contains(t, s.post(409, "identifiers/import", "a,b\n1,2"), "not an id map")
}

func TestObjectsAreFoundComparedAndRepaired(t *testing.T) {
	s := newOperated(t, "types: {t: {choose: {default: [A]}}}")
	s.Send(`A/1 t A:1 {"n": 1}`, `A/2 t B:2 r>t/A:1 {"n": 2}`)
	s.Send("A/3 t A:1 B:2")
	one, two := field(s.get("objects?text=A:1"), "objects.0.object_id"), s.Object("t", "B:2").ObjectID
	require.Equal(t, two, field(s.get("objects/t?after="+one), "objects.0.object_id"))
	require.Equal(t, two, field(s.get("objects/t/"+one), "referrers.0.object_id"))
	require.Equal(t, "[1,2]", field(s.get("comparisons/t?id="+one+"&id="+two), "rows.2.cells"))
	require.Equal(t, "A/3", field(s.get("conflicts"), "messages.0.name"))
	require.Equal(t, "conflict", field(s.get("conflicts/A/3"), "clashes.0.verdict"))
	require.Equal(t, "1", field(s.get("identifiers/lookup?type=t&system=A&entity=1"), "data.n"))
	require.Equal(t, "A/1", field(s.get("identifiers/explain?type=t&system=A&entity=1"), "fields.n.message"))
	require.Equal(t, "2", field(s.post(200, "types/t/recompute/preview", ""), "objects"))
	require.Equal(t, "0", field(s.post(202, "types/t/recompute", ""), "differ"))
	s.post(200, "identifiers/rewrite/preview", "")
	s.post(200, "identifiers/rewrite", "")

	object := "objects/t/" + one
	require.Equal(t, "A/3", field(s.post(200, object+"/merge/preview", `{"drop": "`+two+`"}`), "settles.0"))
	require.Contains(t, s.post(503, object+"/merge", `{"drop": "`+two+`"}`), "Temporal")
	require.Contains(t, field(s.post(200, object+"/unmerge/preview", ""), "refusal"), "no merge has dropped")
	require.Equal(t, "1", field(s.post(200, object+"/split/preview", `{"identifiers": [{"system": "A", "entity": 1}]}`), "result.identifiers"))

	s.Send("A/4 u A:4")
	object = "objects/u/" + s.Object("u", "A:4").ObjectID
	link := `{"system": "C", "entity": 7, "seen": "` + field(s.post(200, object+"/link/preview", `{"system": "C", "entity": 7}`), "version") + `"}`
	require.Equal(t, "1", field(s.post(200, object+"/link", link), "identifiers"))
	require.Contains(t, s.post(409, object+"/unlink", link), "has changed")
	s.post(200, object+"/unlink", `{"system": "C", "entity": "7"}`)
	require.Nil(t, s.Find("u", "C:7"))
}

func TestFilesAreTriedLoadedAndReplayed(t *testing.T) {
	const mapping = `mappings: {m: {format: csv, source: S, message_id: no, type: t, ids: {S: no}, data: {name: %s}}}`
	const file = "no,name,nick\n1,Al,A\n2,Bo,B\n"
	s := newOperated(t, fmt.Sprintf(mapping, "name"))
	tried := s.post(200, "mappings/m/try?limit=1", file)
	require.Equal(t, "Al true", field(tried, "entries.0.messages.0.Data.name")+" "+field(tried, "more"))
	require.Equal(t, "create", field(s.post(200, "resolve?mapping=m", file), "entries.1.outcome"))
	require.Equal(t, "t", field(s.post(200, "index/preview?mapping=m", file), "entries.0.header.type"))
	require.Contains(t, field(s.post(200, "init?file=people.csv", file), "yaml"), "people")
	s.post(400, "mappings/other/try", file)
	require.Zero(t, s.Count("crosswalk.messages"))

	require.Equal(t, "2", field(s.call(202, released, "POST", "/v1/backfill?mapping=m", file), "accepted"))
	require.NoError(t, s.Runner.Backfill(t.Context()))
	first := "S/" + url.PathEscape(field(s.get("messages"), "messages.1.message_id"))
	require.Contains(t, s.get("raw/"+first), `"nick":"A"`)
	s.Config.Mappings = testkit.Config(t, fmt.Sprintf(mapping, "nick")).Mappings
	require.Equal(t, "2", field(s.post(200, "messages/replay/preview?source=S", ""), "count"))
	require.Equal(t, "follow", field(s.post(200, "messages/replay/changes", `{"mapping": "m"}`), "changes.1.changes.0.action"))
	require.Equal(t, "1", field(s.post(200, "messages/"+first+"/replay", ""), "changed"))
	require.Equal(t, "1", field(s.post(202, "messages/replay", `{"all": true}`), "changed"))
	s.Settle()
	require.JSONEq(t, `{"name": "B"}`, string(s.Object("t", "S:2").Data))
}

func TestTheFeedAndTheIndexAreOperatedAndTheAuditNamesWho(t *testing.T) {
	s := newOperated(t, "index: {worklists: {all: {search: [type=t]}}}")
	s.Exec(`create table things (id text primary key)`)
	s.post(200, "tables/things/watch", `{"type": "t", "key": "id"}`)
	s.post(409, "tables/none/watch", `{"type": "t", "key": "id"}`)
	s.Exec(`insert into things values ('a'), ('b'), ('c')`)
	for range 2 {
		require.Equal(t, "a", field(s.post(200, "consumers/c%2F1/read?limit=1", `{"start": "oldest"}`), "entries.0.object_id"))
	}
	require.Equal(t, "1", field(s.post(200, "consumers/c%2F1/seek", `{"to": 1}`), "watermark"))
	s.post(200, "consumers/c%2F1/skip", `{"number": 2}`)
	require.Equal(t, "c", field(s.post(200, "consumers/c%2F1/read", ""), "entries.0.object_id"))
	require.Equal(t, "c/1", field(s.get("feed"), "consumers.0.name"))
	s.post(200, "consumers/c%2F1/drop", "")
	s.post(200, "tables/things/unwatch", "")
	s.post(409, "types/t/publish", "")

	s.Exec(`insert into crosswalk.outbox (target, message_id, body, refusal) values ('far', 'a', '{}', 'no'), ('far', 'b', '{}', 'no')`)
	require.Equal(t, "refused", field(s.get("outbox?target=far"), "entries.1.status"))
	both := field(s.post(200, "targets/far/preview", ""), "version")
	require.Equal(t, "1", field(s.post(200, "targets/far/resend", `{"message_ids": ["a"]}`), "changed"))
	s.post(409, "targets/far/discard", `{"all": true, "seen": "`+both+`"}`)
	require.Equal(t, "1", field(s.post(200, "targets/far/discard", `{"all": true}`), "changed"))

	s.Send("A/1 t A:1")
	s.Index()
	s.post(200, "index/pause", "")
	require.Equal(t, "true", field(s.get("index"), "paused"))
	s.post(200, "index/resume", "")
	s.post(200, "messages/A/1/touch", "")
	require.Equal(t, "1", field(s.post(202, "index/reindex", `{"type": "t"}`), "changed"))
	s.Exec(`insert into crosswalk.subscribers values ('mine')`)
	require.Equal(t, "mine", field(s.get("subscribers"), "entries.0.name"))
	s.post(200, "subscribers/mine/drop", "")
	s.post(404, "subscribers/mine/drop", "")
	require.Equal(t, `["all"]`, field(s.get("worklists"), "names"))
	require.Equal(t, "[]", field(s.get("index/aside"), "entries"))
	require.Equal(t, "[]", field(s.get("erasures"), "entries"))
	require.Contains(t, s.get("index/definitions"), "UTILMD")
	require.Equal(t, "true", field(s.post(200, "check", ""), "checks.0.ok"))

	require.Equal(t, []string{
		"feed watch", "feed seek", "feed skip", "feed drop", "feed unwatch", "feed resend", "feed discard",
		"index pause", "index resume", "index touch", "reindex", "subscribers drop",
	}, s.Texts(`select action from crosswalk.audit where actor = 'ana' order by id`))
}
