package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/ops/systemops"
	"github.com/crosswalk/crosswalk/internal/testkit/process"
)

// edition is a file whose mapping and table both leave their number in a row.
func edition(n int, more string) string {
	return fmt.Sprintf(`
mappings:
  m: {format: json, source: S, message_id: .id, jq: '{Type: "t", Id: {S: .id}, Data: {code: .id, mapped: %d, n: [range(13)]}}'}
types:
  t: {table: {name: things, columns: {code: code, mapped: mapped, applied: n.%[1]d}}}
%s`, n, more)
}

// noteCommits records which revision is in force as each acceptance and each row is committed.
const noteCommits = `
	create table things (id serial primary key, code text unique, mapped integer, applied integer);
	create table commits (what text, code text, revision integer);
	create function note_commit() returns trigger language plpgsql as $$ begin
		insert into commits select tg_table_name, split_part(to_jsonb(new) ->> tg_argv[0], ':', 1), max(number) from crosswalk.revisions;
		return null;
	end $$;
	create constraint trigger note after insert on things initially deferred for each row execute function note_commit('code');
	create constraint trigger note after insert on crosswalk.messages initially deferred for each row execute function note_commit('message_id')`

func (e *env) workerWith(variables ...string) (*process.Process, string) {
	e.t.Helper()
	address := freeAddress(e.t)
	p, err := process.Launch("the worker is ready", append(e.variables(), append(variables, "CROSSWALK_HTTP_ADDRESS="+address)...), bin+"worker")
	require.NoError(e.t, err)
	e.t.Cleanup(func() {
		p.Stop(os.Kill)
		_, _ = e.log.Write([]byte(p.Output.String()))
	})
	return p, "http://" + address
}

func TestWorkersUnderLoadApplyOnlyTheRulesInForce(t *testing.T) {
	e := newEnv(t, edition(1, ""))
	e.Exec(noteCommits)
	const token = `http: {tokens: {s: {token: "${TOKEN}", sources: [S]}}}`
	_, first := e.workerWith("TOKEN=token-0123456789ab")
	restarted, _ := e.workerWith("TOKEN=token-0123456789ab")
	_, lacking := e.workerWith("CROSSWALK_CONFIG=")

	var sent atomic.Int64
	var done atomic.Bool
	var senders errgroup.Group
	for _, site := range []string{first, lacking} {
		senders.Go(func() error {
			for !done.Load() {
				body := fmt.Sprintf(`{"id": "%d"}`, sent.Add(1))
				code, answer := fetch(t, http.MethodPost, site+"/v1/messages?mapping=m", body, "Authorization: Bearer token-0123456789ab")
				if code == http.StatusServiceUnavailable && site == lacking {
					code, answer = fetch(t, http.MethodPost, first+"/v1/messages?mapping=m", body, "Authorization: Bearer token-0123456789ab")
				}
				if code != http.StatusAccepted {
					return fmt.Errorf("%d %s", code, answer)
				}
				eventually(t, "the workers keep up", func() bool { return e.Count(`crosswalk.items where status = 'received'`) < 40 })
			}
			return nil
		})
	}
	for n := 2; n <= 11; n++ {
		eventually(t, "rows are written", func() bool { return e.Count(`things where applied = $1`, n-1) >= 5 })
		switch n {
		case 4:
			restarted.Stop(syscall.SIGTERM)
			e.workerWith("TOKEN=token-0123456789ab", "CROSSWALK_CONFIG="+e.file("edited.yaml", edition(n, "")))
		case 7:
			require.Contains(t, e.try(0, "config", "apply", e.file("new.yaml", edition(n, token))).stderr, "the variable TOKEN is not set")
			code, why := get(t, lacking+"/readyz")
			require.Equal(t, http.StatusServiceUnavailable, code)
			require.Contains(t, why, "TOKEN")
			require.Regexp(t, `take no work .* revision 7: .*TOKEN`, e.starter("status"))
		default:
			require.Contains(t, e.starter("config", "apply", e.file("new.yaml", edition(n, ""))), fmt.Sprintf("Revision %d is in force", n))
		}
	}
	done.Store(true)
	require.NoError(t, senders.Wait())
	e.drained()
	require.EqualValues(t, sent.Load(), e.Count(`things`))
	require.Zero(t, e.Count(`crosswalk.messages where status <> 'done' or retries > 0`))
	require.EqualValues(t, sent.Load(), e.Count(`things join commits using (code) where what = 'things' and applied = revision`))
	require.EqualValues(t, sent.Load(), e.Count(`things join commits using (code) where what = 'messages' and mapped = revision`))
	code, _ := get(t, lacking+"/readyz")
	require.Equal(t, http.StatusOK, code)

	// Its file is revision 1, and a person has applied others since.
	again, _ := e.workerWith()
	require.Contains(t, again.Output.String(), "goes by the one in force")
	require.Equal(t, 11, ask[systemops.Overview](e, "status").Revision)
}

func TestEditingAndRestartingGoesForthAndBack(t *testing.T) {
	const one, two = "systems: {S: {placeholders: [x]}}", "systems: {S: {placeholders: [y]}}"
	e := newEnv(t, one)
	for _, file := range []string{one, one + " # Only a comment.", two, one} {
		p, _ := e.workerWith("CROSSWALK_CONFIG=" + e.file("c.yaml", file))
		require.Zero(t, p.Stop(syscall.SIGTERM))
	}
	require.Equal(t, 3, strings.Count(e.starter("config", "list"), "started with"))
	require.Equal(t, "# Revision 2\nsystems:\n  S: {placeholders: [y]}\n", e.starter("config", "show", "2"))
	require.Empty(t, ask[systemops.Overview](e, "status").Workers)
}

func TestAFileThatCannotWorkLeavesTheConfigurationInForce(t *testing.T) {
	e := newEnv(t, "types: {order: {}}")
	e.Exec(`create table customers (id bigserial primary key, name text)`)
	e.workerWith()
	e.starter("send", "--wait", e.messages(`S/1 customer S:1 {"name":"Ada"}`))
	for content, cause := range map[string]string{
		"types:\n  order: {ordr: latest}":                                         "line 2: unknown field",
		"types: {order: {table: {name: missing, columns: {name: name}}}}":         "missing",
		"types: {customer: {table: {name: customers, columns: {name: name}}}}":    "are in the document store, and would be stranded by the table customers",
		`types: {order: {webhook: {url: "http://127.0.0.1/", secret: "${KEY}"}}}`: "the variable KEY is not set",
		"systems: {S: {form: guid}}":                                              "starter ids rewrite",
	} {
		file := e.file("new.yaml", content)
		require.Contains(t, e.try(1, "config", "apply", file).stderr, cause)
		require.Contains(t, execute(t, append(e.variables(), "CROSSWALK_CONFIG="+file), "", bin+"worker").stderr, cause)
		if strings.Contains(cause, "stranded") {
			require.Contains(t, e.try(1, "config", "diff", file).stdout, cause)
			require.Contains(t, execute(t, append(e.variables(), "CROSSWALK_CONFIG="+file), "", bin+"starter", "check").stdout, cause)
		}
	}
	require.Equal(t, 1, e.Count(`crosswalk.revisions`))
}

func TestTheStarterRefusesWhatItsOwnFileWouldChange(t *testing.T) {
	const mappings = "mappings: {a: {format: json, source: S, type: t, ids: {S: id}, message_id: id}, b: {format: json, source: S, type: t, ids: {S: %s}}}\n"
	e := newEnv(t, fmt.Sprintf(mappings, "id")+`systems: {S: {placeholders: ["0"]}}`)
	e.workerWith()
	with := func(file string, args ...string) ran {
		return execute(t, append(e.variables(), "CROSSWALK_CONFIG="+file), `{"id": 1, "no": 2}`, bin+"starter", args...)
	}
	edited := e.file("edited.yaml", fmt.Sprintf(mappings, "no")+`systems: {S: {placeholders: ["0"]}}`)
	require.Contains(t, with(edited, "send", "--mapping", "b", "--export", "1", "-").stderr, "(revision 1) in mappings.b.ids.S")
	require.Contains(t, with(edited, "mapping", "try", "b").stdout, "2")
	require.Zero(t, with(edited, "send", "--wait", "--mapping", "a", "-").status)
	require.Contains(t, with(e.file("other.yaml", "{}"), "send", e.messages("S/2 t S:0 X:1")).stderr, "in systems.S")

	require.Zero(t, with("", "send", "--wait", e.messages("S/2 t S:0 X:1", "S/3 t S:0 X:2")).status)
	e.until(status.Done, "S/1", "S/2", "S/3")
	require.Equal(t, 3, e.Count(`crosswalk.documents`), "without a file, it has the placeholders in force")
}

func TestAUsersCINeedsNoServer(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	write := func(name, content string) {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	const file = `
mappings: {shop: {format: json, source: SHOP, jq: '{Type: $headers.topic, Id: {SHOP: .id}, Data: {name: .name}}'}}
feed:
  targets:
    CRM: {types: [customer], url: "${CRM_URL}", api: {customer: {body: '{company: .Data.%s}', create: {request: POST /accounts, id: .id}}}}`
	write("c.yaml", fmt.Sprintf(file, "name"))
	write("cases/shop/ada.json", `{"id": 1, "name": "Ada"}`)
	write("cases/shop/ada.json.headers", "Topic: customer\r\n")
	write("cases/plain.jsonl", `{"Type": "order", "Id": [{"SystemID": "S", "EntityID": 1}]}`)
	starter := func(status int, args ...string) string {
		r := execute(t, []string{"CROSSWALK_CONFIG=" + dir + "/c.yaml", "CROSSWALK_DATABASE_URL=postgres://" + freeAddress(t)}, "", bin+"starter", args...)
		require.Equal(t, status, r.status, r.stdout+r.stderr)
		return r.stdout
	}
	starter(0, "check", "--offline")
	require.Contains(t, starter(1, "test", dir+"/cases"), "--update writes it")
	starter(0, "test", dir+"/cases", "--update")
	require.Regexp(t, `(?s)"name": "Ada".*"request": "POST /accounts".*"company": "Ada"`, readFile(t, dir+"/cases/shop/ada.json.expected.json"))
	require.Equal(t, 2, strings.Count(starter(0, "test", dir+"/cases"), "ok "))

	write("c.yaml", fmt.Sprintf(file, "nmae"))
	require.Contains(t, starter(1, "test", dir+"/cases"), `has "company": "Ada", and the result "company": null`)
	write("c.yaml", "typse: {}")
	require.Contains(t, starter(1, "check", "--offline"), "line 1")
}
