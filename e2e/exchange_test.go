package e2e

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/crosswalk/crosswalk/internal/step"
	"github.com/crosswalk/crosswalk/internal/testkit/process"
)

const exchangeDir = "../examples/exchange/"

// exchange is examples/exchange, with its CRM and a worker that also has an address for its hooks alone.
type exchange struct {
	*env
	shell       []string
	hookAddress string
}

func newExchange(t *testing.T, yaml string, variables ...string) *exchange {
	t.Helper()
	x := &exchange{env: newEnv(t, yaml), hookAddress: freeAddress(t)}
	x.Config.HTTPAddress = freeAddress(t)
	x.Exec(readFile(t, exchangeDir+"tables.sql"))
	require.Contains(t, x.try(1, "check").stdout, "SHOP_SECRET is not set")

	x.shell = append(append(x.variables(), variables...),
		"SHOP_SECRET=shop-example", "PAYMENTS_SECRET=whsec_example", "CROSSWALK_HOOK_ADDRESS="+x.hookAddress,
		"CRM_URL=http://"+freeAddress(t), "CRM_LOGIN=crm:example")
	program := filepath.Join(t.TempDir(), "crm")
	x.run("go build -o '" + program + "' ./examples/exchange/crm")
	crm, err := process.Launch("the CRM is starting", x.shell, program)
	require.NoError(t, err)
	t.Cleanup(func() { crm.Stop(os.Kill) })
	x.run("curl -s --retry 20 --retry-connrefused $CRM_URL/accounts")
	x.run(bin + "starter check")
	worker, err := process.Launch("the worker is ready", x.shell, bin+"worker")
	require.NoError(t, err)
	t.Cleanup(func() {
		worker.Stop(os.Kill)
		if t.Failed() {
			t.Log(worker.Output.String())
		}
	})
	return x
}

// run runs a script from the repository's root.
func (x *exchange) run(script string) string {
	x.t.Helper()
	r := execute(x.t, x.shell, "cd ..\n"+strings.ReplaceAll(script, "go run ./starter", bin+"starter"), "sh", "-e")
	require.Zero(x.t, r.status, "%s%s", r.stdout, r.stderr)
	return r.stdout
}

// commands returns the README's lines from the one that begins with first to the end of its paragraph.
func (x *exchange) commands(first string) string {
	x.t.Helper()
	_, rest, found := strings.Cut(readFile(x.t, exchangeDir+"README.md"), "\n"+first)
	require.True(x.t, found)
	rest, _, _ = strings.Cut(rest, "\n```")
	rest, _, _ = strings.Cut(rest, "\n\n")
	return first + rest
}

func (x *exchange) rows(query string) []string {
	return x.Texts(`select array_to_string(array(select value from json_each_text(to_json(r))), '|', '-') from (` + query + `) r`)
}

func TestTheExchangeOfTheExampleRunsAsItsReadmeSays(t *testing.T) {
	process.Installed(t, "curl")
	process.Installed(t, "openssl")
	x := newExchange(t, readFile(t, exchangeDir+"crosswalk.yaml"))
	for range 2 {
		x.run(x.commands("x=examples"))
		x.atRest()
		require.Equal(t, []string{
			"buying@quay-coffee.example.com|Quay Coffee Roasters|-|-|-|-|750.00|2026-04-30",
			"office@linden-mill.example.com|Linden Mill KG|-|-|-|DE987654321|4000.00|2024-11-18",
			"orders@harbour-bakery.example.com|Harbour Bakery GmbH|Kiel|+493023125001|premium|DE123456789|12500.50|2019-03-01",
		}, x.rows(`select email, name, city, phone, support_plan, vat_id, credit_limit, customer_since from customers order by 1`))
		require.Equal(t, []string{
			"#1001|Harbour Bakery GmbH|99.90|99.90|FLOUR-25|4|21.90", "#1001|Harbour Bakery GmbH|99.90|99.90|YEAST-1|3|4.10",
			"#1002|-|4.10|-|YEAST-1|1|4.10",
		}, x.rows(`
			select number, name, total, paid, sku, quantity, price from orders o
			join order_lines on order_id = o.id left join customers c on c.id = customer_id order by number, line_id`))
	}
	require.Regexp(t, `(?s)ERP.*SHOPIFY.*SUPPORT`, x.starter("lookup", "customer", "ERP", "0010017"))

	require.Equal(t, 3, strings.Count(x.run(`curl -s "$CRM_URL/accounts"`), `"id"`))
	require.Contains(t, x.run(x.commands("id=$(curl")), `"name":"The Bakery"`)
	x.atRest()
	const settled = `"name":"Harbour Bakery GmbH","email":"orders@harbour-bakery.example.com","phone":"+49431555010"`
	require.Contains(t, x.run(x.commands(`curl -s "$CRM_URL/accounts" `)), settled)
	require.Equal(t, []string{"Harbour Bakery GmbH|+49431555010"}, x.rows(`select name, phone from customers where city = 'Kiel'`))

	require.Regexp(t, `(?s)accounts +http +every 5m +ok.*debtors +sql +every 10s +(ok|running)`, x.run(x.commands(`psql "$CROSSWALK_DATABASE_URL" -c "insert`)))
	x.atRest()
	require.Contains(t, x.starter("feed", "reconcile", "CRM"), "4 records at CRM: 0 missing, 0 extra, 0 different")
	x.keepSystemWorkflow(step.ReconcileWorkflow)

	x.run("CROSSWALK_HTTP_ADDRESS=" + x.hookAddress + " examples/exchange/post payments examples/exchange/payment-created.json")
	x.run("! SHOP_SECRET=wrong examples/exchange/post shop orders/create examples/exchange/order-1002-guest.json")
	_, metrics := get(t, "http://"+x.Config.HTTPAddress+"/metrics", x.signedIn())
	for _, line := range []string{
		`crosswalk_intake_total{result="empty",way="hook:payments"} 3`, `crosswalk_intake_errors_total{way="hook:shop"} 1`,
		`crosswalk_intake_total{result="accepted",way="hook:shop"} 5`, `crosswalk_intake_total{result="duplicate",way="hook:shop"} 5`,
	} {
		require.Contains(t, metrics, line+"\n")
	}
	for _, path := range []string{"/metrics", "/readyz", "/v1/messages", "/v1/openapi.yaml", "/v1/search?q=type=order"} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+x.hookAddress+path, nil)
		require.NoError(t, err)
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		require.Equal(t, http.StatusNotFound, response.StatusCode, path)
	}
}

func TestTheExchangeTakesItsChangesFromKafkaAndGoesOnWithoutIt(t *testing.T) {
	process.Installed(t, "kcat")
	process.Installed(t, "curl")
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "support.public.accounts"))
	require.NoError(t, err)
	t.Cleanup(cluster.Close)
	yaml := strings.NewReplacer("\n#kafka", "\nkafka", "\n#  ", "\n  ").Replace(readFile(t, exchangeDir+"crosswalk.yaml"))
	x := newExchange(t, yaml, "KAFKA_BROKERS="+cluster.ListenAddrs()[0])

	x.run(x.commands("kcat -P"))
	eventually(t, "the changes are applied", func() bool {
		return x.Count(`crosswalk.messages where source = 'SUPPORT'`) == 4 && x.Count(`crosswalk.items`) == 0
	})
	require.Equal(t, []string{"office@linden-mill.example.com|-", "orders@harbour-bakery.example.com|premium"},
		x.rows(`select email, support_plan from customers order by 1`))

	cluster.Close()
	eventually(t, "the worker has noticed", func() bool {
		status, metrics := get(t, "http://"+x.Config.HTTPAddress+"/metrics", x.signedIn())
		return status == http.StatusOK && !strings.Contains(metrics, `errors_total{way="kafka:support"} 0`)
	})
	require.Contains(t, x.run(x.commands("x=examples")), "4 duplicates")
	x.drained()
	require.Equal(t, 2, x.Count(`orders`))
	x.run("curl -sf http://" + x.Config.HTTPAddress + "/readyz")
}

func TestTheExamplesCRMFollowsRepairsAndIsCreditedOnlyWithItsOwnEdits(t *testing.T) {
	process.Installed(t, "curl")
	x := newExchange(t, readFile(t, exchangeDir+"crosswalk.yaml"))
	inCRM := func(want ...string) {
		t.Helper()
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			x.atRest()
			assert.ElementsMatch(c, want, x.accounts())
		}, process.Patience, 200*time.Millisecond)
	}
	x.Accept(`ERP/1 customer ERP:1 {"name": "Dee", "email": "dee@example.com"}`,
		`ERP/2 customer ERP:2 {"name": "Eve", "email": "eve@example.com", "phone": "555"}`)
	inCRM("Dee|", "Eve|555")
	dee, eve := x.Object("customer", "ERP:1").ObjectID, x.Object("customer", "ERP:2").ObjectID
	x.starter("ids", "merge", "customer", dee, eve)
	inCRM("Eve|555", "Eve|555")
	x.starter("ids", "unmerge", "customer", eve)
	inCRM("Dee|", "Eve|555")

	x.starter("send", "--wait", "--mapping", "erp", "--export", "may", exchangeDir+"erp-customers.xlsx")
	inCRM("Dee|", "Eve|555", "Harbour Bakery GmbH|", "Linden Mill KG|", "Quay Coffee Roasters|")
	x.starter("undo", "--mapping", "erp", "--export", "may")
	inCRM("Dee|", "Eve|555")

	account := x.Texts(`select entity_id from crosswalk.identifiers where (system_id, object_id) = ('CRM', $1)`, dee)[0]
	x.run(`curl -s -X PATCH "$CRM_URL/accounts/` + account + `" -d '{"phone": "777"}'`)
	x.Accept("ERP/3 customer ERP:2 delete")
	inCRM("Dee|777")
	explained := x.starter("explain", "customer", "ERP", "1")
	require.Regexp(t, `"777" +CRM`, explained)
	require.Equal(t, 1, strings.Count(explained, " CRM/"), explained)

	require.Contains(t, x.starter("erase", "customer", "ERP", "1", "--dry-run"), "its record at the target CRM")
	x.starter("erase", "customer", "ERP", "1", "--at-targets", "--no-wait")
	inCRM()
}

// accounts returns the CRM's, as NAME|PHONE.
func (x *exchange) accounts() (all []string) {
	var accounts []struct{ Name, Phone string }
	assert.NoError(x.t, json.Unmarshal([]byte(x.run(`curl -s "$CRM_URL/accounts"`)), &accounts))
	for _, a := range accounts {
		all = append(all, a.Name+"|"+a.Phone)
	}
	return all
}
