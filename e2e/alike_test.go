package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/ops/alikeops"
	"github.com/crosswalk/crosswalk/internal/step"
	"github.com/crosswalk/crosswalk/internal/testkit/crm"
)

func TestTheExampleOfLookAlikesRunsAsItsReadmeSaysAndNoDuplicateReachesATarget(t *testing.T) {
	const dir = "../examples/alike/"
	target := crm.Start()
	t.Cleanup(target.Close)
	e := newEnv(t, readFile(t, dir+"crosswalk.yaml")+fmt.Sprintf(`
feed:
  targets:
    CRM:
      types: [customer]
      url: %s
      headers: {X-Api-Key: the-api-key}
      api:
        customer:
          body: '{name: .Data.name}'
          create: {request: POST /contacts, id: .result.id}
          update: {request: "PATCH /contacts/{id}"}`, target.URL))
	e.launch(bin + "worker")
	atTarget := func(records, waiting int) {
		t.Helper()
		eventually(t, "the target has what is not in doubt", func() bool {
			return e.Count(`crosswalk.identifiers where system_id = 'CRM'`) >= records && e.Count(`crosswalk.due where follower = 'alike'`) == 0 &&
				e.Count(`crosswalk.unsent`) == waiting && e.Count(`crosswalk.unsent where status = 'waiting'`) == waiting
		})
		require.Equal(t, records, e.Count(`crosswalk.identifiers where system_id = 'CRM'`))
	}
	e.starter("send", "--wait", "--mapping", "erp", "--export", "1", dir+"erp.csv")
	atTarget(5, 0)
	e.starter("send", "--wait", "--mapping", "shop", "--export", "1", dir+"shop.csv")
	atTarget(6, 2)
	require.Contains(t, e.starter("alike", "scan", "customer"), "8 objects: 0 have been joined to others; 2 proposals.")
	e.keepSystemWorkflow(step.ScanWorkflow)
	require.Contains(t, e.starter("lookup", "customer", "SHOP", "a7"), "1001")
	require.Regexp(t, `(?s)born the same.*twins`, e.starter("alike", "list", "customer"))
	require.Contains(t, e.starter("alike", "model", "customer"), "born, as date")
	require.Equal(t, e.Object("customer", "SHOP:f5").ObjectID, ask[alikeops.Likeness](e, "alike", "find", "customer", "name=Ada Kings", "zip=37073").ObjectID)

	id := func(written string) string { return e.Object("customer", written).ObjectID }
	lines := func(status int, verb, input string) ran {
		r := execute(t, e.variables(), input, bin+"starter", "alike", verb, "customer", "-")
		require.Equal(t, status, r.status, r.stderr)
		return r
	}
	require.Contains(t, lines(2, "reject", "1 2\n3\n").stderr, "line 2")
	require.Contains(t, lines(1, "accept", id("ERP:1001")+" "+id("ERP:1002")).stdout, "each has an id of ERP")
	lines(0, "reject", "\ufeff"+id("ERP:1001")+"\t"+id("ERP:1002")+"\r\n\r\n"+id("SHOP:c9")+" "+id("ERP:1003")+"\r\n")
	father, son := id("ERP:1002"), id("SHOP:b2")
	e.starter("alike", "accept", "customer", son, father, "--why", "a slip in the date")
	require.Equal(t, father, id("SHOP:b2"))
	require.Contains(t, e.starter("alike", "accept", "customer", son, father), "1 pair joined")
	atTarget(7, 0)
	require.Empty(t, e.starter("alike", "list", "customer", "--json"))
}

func TestAnotherCrosswalkIsNotToldOfADuplicate(t *testing.T) {
	ring := ringOf(t, "NORTH", "SOUTH")
	north := ring[0]
	yaml := strings.Replace(readFile(t, north.Config.Config), "  customer:\n", "  customer:\n    alike: {fields: {name: organization}}\n", 1)
	north.Config.Config = north.file("alike.yaml", yaml)
	for _, e := range ring {
		e.launch(bin + "worker")
	}
	north.Exec(`insert into customers (name) values ('Harbour Bakery')`)
	eventually(t, "the first has arrived", func() bool { return ring[1].Count(`customers`) == 1 })
	north.Exec(`insert into customers (name) values ('Harbour Bakery Ltd'), ('Linden Mill')`)
	eventually(t, "the third has arrived", func() bool { return ring[1].Count(`customers where name = 'Linden Mill'`) == 1 })
	north.Exec(`update customers set name = 'Harbour Bakery GmbH' where id = 101`)
	north.starter("alike", "accept", "customer", "100", "101")
	eventually(t, "it is released", func() bool { return north.Count(`crosswalk.withheld`) == 0 })
	atRest(t, ring, "Harbour Bakery", "Linden Mill")
}
