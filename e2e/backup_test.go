package e2e

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/testkit/crm"
	"github.com/crosswalk/crosswalk/internal/testkit/process"
)

func TestAnExchangeCarriesOnFromABackupInANewPostgreSQLWithAnEmptyTemporal(t *testing.T) {
	target := crm.Start()
	t.Cleanup(target.Close)
	yaml := fmt.Sprintf(`
types: {contact: {table: {name: contacts, columns: {name: name}}}}
feed:
  targets:
    CRM:
      types: [contact]
      url: %s
      api:
        contact:
          body: '{name: .Data.name, external_id: .local_id}'
          create: {request: POST /contacts, id: .result.id}
          update: {request: "PATCH /contacts/{id}"}
          find: {request: "GET /contacts?name={Data.name}", id: ".results[]?.id"}`, target.URL)
	old := newEnv(t, yaml)
	old.Exec(`create table contacts (id serial primary key, name text)`)
	old.starter("feed", "watch", "contacts", "--key", "id", "--type", "contact")
	stop := old.worker()
	old.Accept(`ERP/1 contact ERP:1 {"name": "Ann"}`, "ERP/o order ERP:1 by>contact/ERP:4")
	old.until(status.Waiting, "ERP/o")
	eventually(t, "the target has the first", func() bool { return old.Count(`crosswalk.identifiers where system_id = 'CRM'`) == 1 })

	server, dump := startPostgres(t, t.TempDir()), filepath.Join(t.TempDir(), "crosswalk.dump")
	client := func(program string, args ...string) {
		r := execute(t, nil, "", filepath.Join(server.Bin, program), args...)
		require.Zero(t, r.status, r.stderr)
	}
	client("pg_dump", "--format", "custom", "--file", dump, old.Config.DatabaseURL)
	since := []string{`ERP/2 contact ERP:2 {"name": "Bo"}`, `ERP/3 contact ERP:3 {"name": "Cy"}`, `ERP/1b contact ERP:1 {"name": "Anne"}`}
	for _, line := range since {
		old.starter("send", "--wait", old.messages(line))
	}
	has := func(want ...string) {
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			var got []string
			for _, r := range target.Records("contacts") {
				got = append(got, r.Name)
			}
			assert.ElementsMatch(c, want, got)
		}, process.Patience, 50*time.Millisecond)
	}
	has("Anne", "Bo", "Cy")
	stop()

	stack := ownDevstack(t)
	require.NoError(t, stack.Start("--no-worker"))
	apart := *stack
	apart.Postgres = server.Port
	e := envNamed(t, &apart, createDatabase(t, &apart), yaml)
	client("pg_restore", "--no-owner", "--dbname", e.Config.DatabaseURL, dump)
	e.worker()
	// They come in another order, and so get one another's row ids.
	for _, line := range []string{since[1], since[0], since[2], `ERP/1 contact ERP:1 {"name": "Ann"}`, `ERP/4 contact ERP:4 {"name": "Di"}`} {
		e.starter("send", "--wait", e.messages(line))
	}
	e.until(status.Done, "ERP/o")
	e.atRest()
	has("Anne", "Bo", "Cy", "Di")
	for i, name := range []string{"Anne", "Bo", "Cy", "Di"} {
		ids := e.Texts(`select entity_id from crosswalk.identifiers where system_id = 'CRM' and object_id = $1`, e.Object("contact", fmt.Sprint("ERP:", i+1)).ObjectID)
		require.Len(t, ids, 1)
		require.Equal(t, name, target.Record(ids[0]).Name)
	}
}
