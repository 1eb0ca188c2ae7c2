package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/testkit/process"
)

// gitea is a server of the test's own, with the repository owner/plans.
type gitea struct {
	t          *testing.T
	url, token string
}

const giteaSettings = `
WORK_PATH = %[1]s
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %[2]s
DOMAIN = 127.0.0.1
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 30000
[security]
INSTALL_LOCK = true
[webhook]
ALLOWED_HOST_LIST = loopback
[cron.update_checker]
ENABLED = false
`

// giteaCommand returns how to run Gitea in a folder. It refuses to run as root, so there nobody runs a copy.
func giteaCommand(t *testing.T, program, dir string) []string {
	t.Helper()
	if os.Geteuid() != 0 {
		return []string{program}
	}
	r := execute(t, nil, `cp "$1" "$2/gitea" && chown -R nobody: "$2"`, "sh", "-s", program, dir)
	require.Zero(t, r.status, r.stderr)
	return []string{"setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups", filepath.Join(dir, "gitea")}
}

func startGitea(t *testing.T, program string) *gitea {
	t.Helper()
	dir, err := os.MkdirTemp("", "crosswalk-gitea-") // Only root could enter the test's own.
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	address := freeAddress(t)
	_, port, _ := strings.Cut(address, ":")
	settings := filepath.Join(dir, "app.ini")
	require.NoError(t, os.WriteFile(settings, fmt.Appendf(nil, giteaSettings, dir, port), 0o600))
	command := append([]string{"-C", dir}, append(giteaCommand(t, program, dir), "--config", settings)...)
	variables := []string{"GITEA_WORK_DIR=" + dir, "HOME=" + dir}
	run := func(args ...string) string {
		r := execute(t, variables, "", "env", slices.Concat(command, args)...)
		require.Zero(t, r.status, "%s%s", r.stdout, r.stderr)
		return r.stdout
	}
	run("migrate")
	run("admin", "user", "create", "--username", "owner", "--random-password", "--email", "owner@example.com",
		"--must-change-password=false")
	token := strings.Fields(run("admin", "user", "generate-access-token", "--username", "owner", "--scopes", "all", "--raw"))
	server, err := process.Launch("Starting new Web server", variables, "env", append(command, "web")...)
	require.NoError(t, err)
	t.Cleanup(func() { server.Stop(os.Kill) })
	eventually(t, "Gitea listens", func() bool {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", address)
		return err == nil && conn.Close() == nil
	})
	g := &gitea{t: t, url: "http://" + address + "/api/v1", token: token[len(token)-1]}
	g.call(http.MethodPost, "/user/repos", `{"name": "plans"}`)
	g.url += "/repos/owner/plans"
	return g
}

func (g *gitea) call(method, path, body string) []byte {
	g.t.Helper()
	request, err := http.NewRequestWithContext(g.t.Context(), method, g.url+path, strings.NewReader(body))
	require.NoError(g.t, err)
	request.Header = http.Header{"Authorization": {"token " + g.token}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	require.NoError(g.t, err)
	reply, err := io.ReadAll(response.Body)
	require.NoError(g.t, errors.Join(err, response.Body.Close()))
	require.Less(g.t, response.StatusCode, 300, "%s", reply)
	return reply
}

// list returns the issues or the milestones, as "TITLE > MILESTONE".
func (g *gitea) list(kind string) (all []string) {
	g.t.Helper()
	var records []struct {
		Title     string
		Milestone struct{ Title string }
	}
	require.NoError(g.t, json.Unmarshal(g.call(http.MethodGet, "/"+kind+"?state=all&limit=50", ""), &records))
	for _, r := range records {
		all = append(all, r.Title+" > "+r.Milestone.Title)
	}
	return slices.Sorted(slices.Values(all))
}

const giteaSync = `
types:
  milestone: {table: {name: milestones, columns: {title: title}}}
  issue: {table: {name: issues, columns: {title: title, milestone_id: {ref: milestone}}}}
http:
  hooks:
    gitea: {mapping: gitea, verify: {scheme: github, secrets: the-hook-secret}}
mappings:
  gitea:
    format: json
    source: GITEA
    jq: |
      select(.action != "deleted") | .issue // . | select(.number)
      | {Type: "issue", Id: {GITEA: .number}, Data: {title}, Refs: {milestone: {Id: {GITEA: .milestone.id}}}}
feed:
  targets:
    GITEA:
      types: [milestone, issue]
      url: ${GITEA_REPOSITORY}
      headers: {Authorization: "token ${GITEA_TOKEN}"}
      concurrency: 1  # SQLite has one writer.
      api:
        milestone:
          body: '{title: .Data.title}'
          create: {request: POST /milestones, id: .id}
          update: {request: "PATCH /milestones/{id}"}
          find:
            request: GET /milestones?state=all&name={Data.title}
            id: .[] | select(.title == $object.Data.title) | .id
        issue:
          body: '{title: .Data.title, milestone: (.Refs.milestone // 0 | tonumber)}'
          create: {request: POST /issues, id: .number}
          update: {request: "PATCH /issues/{id}"}
          delete: {request: "DELETE /issues/{id}"}
          get: {request: "GET /issues/{id}"}  # It reports a call's title before it has set the milestone.
`

func TestMilestonesAndIssuesStayInStepWithGitea(t *testing.T) {
	program := process.Installed(t, "gitea")
	e := newEnv(t, giteaSync)
	e.Config.HTTPAddress = freeAddress(t)
	g := startGitea(t, program)
	g.call(http.MethodPost, "/hooks", `{"type": "gitea", "active": true, "events": ["issues", "issue_milestone"], "config":
		{"url": "http://`+e.Config.HTTPAddress+`/v1/hooks/gitea", "content_type": "json", "secret": "the-hook-secret"}}`)
	g.call(http.MethodPost, "/milestones", `{"title": "v2 & more"}`)
	e.Exec(`
		create table milestones (id serial primary key, title text not null);
		create table issues (id serial primary key, title text not null, milestone_id integer references milestones);
		insert into milestones (title) values ('v1'), ('v2 & more'), ('v2');
		insert into issues (title, milestone_id) select 'issue ' || n, nullif(n % 4, 0) from generate_series(1, 12) n`)
	e.starter("feed", "watch", "milestones", "--key", "id", "--type", "milestone")
	e.starter("feed", "watch", "issues", "--key", "id", "--type", "issue")
	e.starter("feed", "publish", "issue")
	e.launch("env", "GITEA_REPOSITORY="+g.url, "GITEA_TOKEN="+g.token, bin+"worker")
	inStep := func(issues, echoes int) {
		t.Helper()
		eventually(t, "Gitea has told of it", func() bool { return e.Count(`crosswalk.messages where source = 'GITEA'`) >= echoes })
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			e.atRest()
			here := e.Texts(`select concat(i.title, ' > ', m.title) from issues i left join milestones m on m.id = milestone_id`)
			assert.ElementsMatch(c, here, g.list("issues"))
		}, process.Patience, 250*time.Millisecond)
		require.Equal(t, issues, e.Count(`issues`))
		require.Empty(t, e.Texts(`select u::text from crosswalk.unsent u`))
	}
	inStep(12, 12)
	require.Equal(t, []string{"v1 > ", "v2 & more > ", "v2 > "}, g.list("milestones"), "the one that it had is adopted")

	told := e.Count(`crosswalk.messages`)
	e.Exec(`update issues set title = 'moved here', milestone_id = 3 where id = 1; delete from issues where id = 2`)
	inStep(11, told+1)
	require.Contains(t, g.list("issues"), "moved here > v2")

	number := e.Texts(`select entity_id from crosswalk.identifiers where (type, object_id) = ('issue', '3')`)[0]
	g.call(http.MethodPatch, "/issues/"+number, `{"title": "renamed there"}`)
	g.call(http.MethodPost, "/issues", `{"title": "opened there", "milestone": 1}`)
	inStep(12, told+3)
	require.Subset(t, g.list("issues"), []string{"renamed there > v2", "opened there > v2 & more"})
}

const giteaEdits = `
types:
  issue: {table: {name: issues, columns: {title: title, body: body}}}
http:
  hooks:
    gitea: {mapping: gitea, verify: {scheme: github, secrets: the-hook-secret}}
mappings:
  gitea:
    format: json
    source: GITEA
    jq: '(.issue // .) | {Type: "issue", Id: {GITEA: .number}, Time: .updated_at, Data: {title, body}}'
feed:
  targets:
    GITEA:
      types: [issue]
      url: ${GITEA_REPOSITORY}
      headers: {Authorization: "token ${GITEA_TOKEN}"}
      concurrency: 1
      mapping: gitea
      api:
        issue:
          body: '{title: .Data.title, body: .Data.body}'
          create: {request: POST /issues, id: .number}
          update: {request: "PATCH /issues/{id}"}
          get: {request: "GET /issues/{id}"}
`

// withGitea returns a worker whose issues are at a Gitea, with or without that one's webhook.
func withGitea(t *testing.T, yaml string, issues int, hooked bool) (*env, *gitea) {
	t.Helper()
	program := process.Installed(t, "gitea")
	e := newEnv(t, yaml)
	e.Config.HTTPAddress = freeAddress(t)
	g := startGitea(t, program)
	if hooked {
		g.call(http.MethodPost, "/hooks", `{"type": "gitea", "active": true, "events": ["issues"], "config":
			{"url": "http://`+e.Config.HTTPAddress+`/v1/hooks/gitea", "content_type": "json", "secret": "the-hook-secret"}}`)
	}
	e.Exec(`create table issues (id serial primary key, title text not null, body text)`)
	e.starter("feed", "watch", "issues", "--key", "id", "--type", "issue")
	e.launch("env", "GITEA_REPOSITORY="+g.url, "GITEA_ISSUES="+g.url+"/issues", "GITEA_TOKEN="+g.token, bin+"worker")
	e.Exec(`insert into issues (title, body) select 'issue ' || n, 'first' from generate_series(1, $1::integer) n`, issues)
	eventually(t, "Gitea has them", func() bool { return e.Count(`crosswalk.identifiers`) == issues })
	e.atRest()
	return e, g
}

func (g *gitea) texts() (all []string) {
	var records []struct{ Title, Body string }
	require.NoError(g.t, json.Unmarshal(g.call(http.MethodGet, "/issues?state=all&limit=50", ""), &records))
	for _, r := range records {
		all = append(all, r.Title+"|"+r.Body)
	}
	return all
}

func TestEditsOfDifferentFieldsHereAndAtGiteaAreAllKept(t *testing.T) {
	for name, hooked := range map[string]bool{"webhooks on": true, "webhooks off": false} {
		t.Run(name, func(t *testing.T) {
			e, g := withGitea(t, giteaEdits, 6, hooked)
			var want []string
			for _, row := range e.Texts(`select object_id || ' ' || entity_id from crosswalk.identifiers`) {
				id, number, _ := strings.Cut(row, " ")
				g.call(http.MethodPatch, "/issues/"+number, `{"body": "there `+id+`"}`)
				e.Exec(`update issues set title = 'here ' || id where id::text = $1`, id)
				want = append(want, "here "+id+"|there "+id)
			}
			require.EventuallyWithT(t, func(c *assert.CollectT) {
				e.atRest()
				assert.ElementsMatch(c, want, e.Texts(`select title || '|' || body from issues`))
				assert.ElementsMatch(c, want, g.texts())
			}, process.Patience, 250*time.Millisecond)
			require.Zero(t, e.Count(`crosswalk.unsent`))
		})
	}
}

func TestGiteaIsReconciledAndFetchedFrom(t *testing.T) {
	yaml := strings.Replace(giteaEdits, "          get:", `          list: {request: "GET /issues?state=all&limit=2"}
          get:`, 1) + `
sources:
  issues:
    mapping: gitea
    cron: "0 2 30 12 *"
    http:
      url: ${GITEA_ISSUES}
      headers: {Authorization: "token ${GITEA_TOKEN}"}
      query: '{since: $since, state: "all", limit: 2}'
    watermark: .updated_at
`
	e, g := withGitea(t, yaml, 6, false)
	require.Contains(t, e.starter("feed", "reconcile", "GITEA"), "6 records at GITEA: 0 missing, 0 extra, 0 different")
	g.call(http.MethodPatch, "/issues/1", `{"body": "edited"}`)
	g.call(http.MethodDelete, "/issues/2", "")
	g.call(http.MethodPost, "/issues", `{"title": "added", "body": "there"}`)
	require.Regexp(t, `(?s)1 missing, 1 extra, 1 different.*different +issue/\d +GITEA:1 +Data.body.*extra +GITEA:7.*missing +issue/\d +GITEA:2`,
		e.try(1, "feed", "reconcile", "GITEA").stdout)
	inStep := func() {
		t.Helper()
		e.atRest()
		require.ElementsMatch(t, g.texts(), e.Texts(`select title || '|' || body from issues`))
		require.Len(t, g.texts(), 6)
	}
	e.starter("feed", "reconcile", "GITEA", "--repair")
	inStep()
	e.starter("feed", "reconcile", "GITEA")

	require.Contains(t, e.starter("sources", "run", "issues", "--wait"), "6 records")
	require.Contains(t, e.starter("sources", "run", "issues", "--wait"), "6 unchanged, 0 refused; 0 messages")
	// A person sets back what we have sent, so Gitea says what it has last said.
	id := e.Object("issue", "GITEA:3").ObjectID
	e.Exec(`update issues set body = 'ours' where id::text = $1`, id)
	inStep()
	g.call(http.MethodPatch, "/issues/3", `{"body": "first"}`)
	e.starter("sources", "run", "issues", "--wait")
	eventually(t, "the edit counts", func() bool { return e.Count(`issues where body = 'ours'`) == 0 })
	inStep()
	require.Zero(t, e.Count(`crosswalk.contributions where source = 'GITEA' and entity_id in ('4', '5', '6')`))
}
