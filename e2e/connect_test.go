package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/testkit/process"
)

func readFile(t *testing.T, path string) string {
	t.Helper()
	raw, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(raw)
}

// This is examples/shop/README.md, step by step.
func TestTheShopExampleRunsAsItsReadmeSays(t *testing.T) {
	const dir = "../examples/shop/"
	e := newEnv(t, readFile(t, dir+"crosswalk.yaml"))
	e.Config.HTTPAddress = freeAddress(t)
	require.Contains(t, e.try(1, "check").stdout, "there is no table customers")
	e.Exec(readFile(t, dir+"tables.sql"))
	e.starter("check")
	worker, err := process.Launch("the worker is ready", e.variables(), bin+"worker")
	require.NoError(t, err)
	defer worker.Stop(os.Kill)

	e.starter("send", "--mapping", "erp-orders", dir+"erp-orders.json")
	e.until(status.Waiting, "ERP/order-1042-created")

	post, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+e.Config.HTTPAddress+"/v1/messages",
		strings.NewReader(readFile(t, dir+"crm.jsonl")))
	require.NoError(t, err)
	response, err := http.DefaultClient.Do(post)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	require.Equal(t, http.StatusAccepted, response.StatusCode)
	e.until(status.Done, "CRM/1", "CRM/2")

	export := []string{"send", "--wait", "--mapping", "erp-customers", "--export", "2026-05-04", dir + "erp-customers.csv"}
	require.Contains(t, e.starter(export...), "2 accepted")
	require.Contains(t, e.starter(export...), "2 duplicates")
	e.drained()

	require.Equal(t, []string{"1|Harbour Bakery Ltd|Kiel|5000.00", "2|Mill Lane Café|Ulm|750.50"},
		e.Texts(`select concat_ws('|', id, name, city, credit_limit) from customers order by id`))
	require.Equal(t, []string{"1|2026-05-04|Rye flour|25", "1|2026-05-04|Yeast|2"}, e.Texts(`
		select concat_ws('|', customer_id, placed_on, p.name, quantity)
		from orders o join order_lines on order_id = o.id join products p on p.id = product_id order by line`))
	_, translated := get(t, "http://"+e.Config.HTTPAddress+"/v1/identifiers?type=customer&system=CRM&entity=42&to=ERP", e.signedIn())
	require.Contains(t, translated, `"EntityID":"0000017"`)
}

func TestASlowWebhookStarvesNoOtherType(t *testing.T) {
	release := make(chan struct{})
	var calls atomic.Int64
	endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		calls.Add(1)
		select {
		case <-release:
			_, _ = io.WriteString(w, `{"object_id": "`+r.Header.Get("Webhook-Id")+`"}`)
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(endpoint.Close)
	e := newEnv(t, "types: {slow: {concurrency: 2, timeout: 1h, webhook: {url: "+endpoint.URL+", secret: whsec_"+strings.Repeat("AAAA", 8)+"}}}")
	e.Config.Concurrency, e.Config.MaxInFlight = 2, 4
	e.worker()
	e.Accept(numbered(12, "S/slow# slow A:#")...)
	eventually(t, "the endpoint is busy", func() bool { return calls.Load() == 2 })

	e.starter("send", "--wait", e.messages(numbered(10, "S/quick# quick A:#")...))
	require.EqualValues(t, 2, calls.Load())
	close(release)
	e.drained()
	require.EqualValues(t, 12, calls.Load())
	e.runIs(completed, "S/slow0")
	e.keep("external", e.workflowID("S/slow0"), "")
}
