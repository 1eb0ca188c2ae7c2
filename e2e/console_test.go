package e2e

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/input"
	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/sendops"
	"github.com/crosswalk/crosswalk/internal/testkit/process"
)

// markup is what a sender might write. Taken for more than text, it would show as a fault of the tab.
const markup = `<img src=x onerror=alert(1)>`

// atConsole starts a worker and a browser.
func (e *env) atConsole(chromium string) (*rod.Browser, *tab) {
	e.t.Helper()
	e.Config.HTTPAddress, e.Config.TemporalUI = freeAddress(e.t), "http://"+process.Loopback(shared.UI)
	e.worker()
	browser := launch(e.t, chromium)
	b := newTab(e.t, browser, e.Config.HTTPAddress)
	if len(e.Config.HTTP.Tokens) == 0 {
		b.open(strings.TrimPrefix(strings.TrimSpace(e.starter("console", "--by", "ana")), b.site))
	}
	return browser, b
}

func (e *env) audited(action string) int { return e.Count(`crosswalk.audit where action = $1`, action) }

func messagePage(name string) string { return "/message?name=" + url.QueryEscape(name) }

// submitTwice sends the page's form twice at once, as a double click can, and returns where the two tries ended.
func (b *tab) submitTwice(button ...string) (first, second string) {
	b.t.Helper()
	first, second, _ = strings.Cut(b.eval(`Promise.all([1, 2].map(async () => {
		const form = document.querySelector("main form[method=post]");
		const reply = await fetch(form.action, {method: "POST", body: new URLSearchParams(new URLSearchParams(new FormData(form)) + "&`+strings.Join(button, "&")+`")});
		return reply.status + " " + reply.url;
	})).then((ends) => ends.join("\n"))`), "\n")
	return first, second
}

const ordersMapping = `
systems: {ERP: {quiet_after: 1s}}
mappings:
  orders: {format: csv, source: ERP, type: order, ids: {ERP: no}, data: {total: %s}}
index:
  definitions: [{json: note, header: {text: text}}]
  worklists:
    stuck: {search: [status=waiting], columns: [type], overdue_after: 1ms}
`

func TestAPersonMendsMessagesInTheConsole(t *testing.T) {
	chromium := installedBrowser(t)
	e := newEnv(t, fmt.Sprintf(ordersMapping, "gross"))
	browser, b := e.atConsole(chromium)
	b.inspectEach()

	for path, advice := range map[string]string{
		"/": "No message has arrived yet", "/messages": "No message has arrived yet", "/objects": "no objects yet",
		"/conflicts": "no conflict to settle", "/search": "Choose a field", "/worklist?name=stuck": "Nothing is open",
		"/targets": "There is no target", "/audit": "Nobody has changed anything",
	} {
		b.open(path)
		b.sees(advice)
	}
	// The tab notices a breach of the policy, or its silence would prove nothing.
	b.eval(`document.body.setAttribute("style", "color: red")`)
	eventually(t, "the browser reports the inline style", func() bool { return len(b.takeFaults()) > 0 })

	e.Accept("ERP/o1 order ERP:1 c>customer/CRM:9", "ERP/o2 order ERP:2 c>customer/CRM:9", "ERP/line line ERP:3 o>order/ERP:1",
		"CRM/c customer CRM:1", `S/../note note S:1 {"text": "=1+1 `+markup+`"}`)
	e.until(status.Waiting, "ERP/o1", "ERP/o2", "ERP/line")
	e.until(status.Done, "CRM/c", "S/../note")

	t.Log("figures lead to lists, and a message to its cause and its workflow")
	eventually(t, "the ERP counts as quiet", func() bool { b.open("/"); return !strings.Contains(b.text(), "None has been silent") })
	b.clickOn("#quiet a")
	b.sees("3 messages")
	b.open("/")
	b.clickOn(".chart svg a:last-of-type .bar")
	b.sees("accepted from", "S/../note")
	b.open("/")
	b.click("3 messages")
	b.sees("held up by the missing customer CRM:9", "3 messages")
	b.click("ERP/line")
	b.sees("ERP/line waiting waits for order ERP:1", "ERP/o1 waiting waits for customer CRM:9", "no queued message brings it")
	require.Equal(t, e.Config.TemporalUI+"/namespaces/default/workflows/"+url.PathEscape(e.workflowID("ERP/line")),
		b.eval(`document.querySelector("a[href*=workflows]").href`))

	t.Log("by keyboard, with the filter in the address")
	b.open("/messages")
	b.fill("status", "waiting")
	b.fill("type", "order")
	b.click("Filter")
	b.reload()
	b.sees("2 messages", "ERP/o1", "ERP/o2")
	b.press(input.Slash, '#', input.Digit5, input.Enter)
	b.sees("S/../note done", markup)

	t.Log("search, work list and CSV")
	e.indexed()
	b.open("/search")
	b.fill("field", "text")
	b.fill("is", "begins with")
	b.fill("value", "=1+1")
	b.click("Search")
	b.sees("S/../note", markup)
	require.Regexp(t, "^\uFEFFname,row,time,type,status,text\nS/../note,,.*,note,done,'=1\\+1 <img", b.download("Download all as CSV"))
	b.click("Work list stuck")
	b.sees("ERP/line overdue line")

	t.Log("a stale page is noticed, before the confirmation and after it")
	other := newTab(t, browser, e.Config.HTTPAddress)
	other.open(messagePage("ERP/o2"))
	b.open(messagePage("ERP/o2"))
	b.click("Suspend")
	b.fill("why", markup)
	b.click("Suspend 1 message")
	b.sees("1 message suspended", "ERP/o2 suspended", "by ana: "+markup)
	other.click("Discard")
	other.sees("Things have changed", "ERP/o2 is suspended now")
	other.open("/messages?status=suspended")
	other.click("Discard all")
	b.click("Retry")
	b.click("Retry 1 message")
	b.awaits("ERP/o2 waiting")
	other.click("Discard 1 message")
	other.sees("Things have changed")
	require.Zero(t, e.audited("discard"))

	t.Log("a double click, a second try and a reload act once")
	b.open("/messages?type=order")
	b.click("Suspend all")
	b.sees("Suspend 2 messages", "type order")
	first, second := b.submitTwice()
	require.Regexp(t, `^200 .*/audit/\d+`, first)
	require.Equal(t, first, second)
	b.click("Suspend 2 messages")
	b.reload()
	b.sees("2 messages suspended")
	require.Equal(t, 2, e.audited("suspend"))
	b.click("Back to the list")
	b.click("Retry all")
	b.click("Retry 2 messages")
	e.until(status.Waiting, "ERP/o1", "ERP/o2")
	b.open(messagePage("ERP/o2"))
	b.click("Discard")
	b.click("Discard 1 message")
	e.Is(status.Discarded, "ERP/o2")

	t.Log("linking the missing identifier lets its messages go on")
	b.open("/")
	b.click("2 messages")
	b.click("link it to that object")
	b.fill("q", "CRM:1")
	b.click("Find")
	b.click("Link")
	e.until(status.Done, "ERP/o1", "ERP/line")

	replayInTheConsole(e, b)
	discardManyInTheConsole(e, b)

	b.open("/audit")
	b.fill("action", "suspend")
	b.click("Filter")
	b.sees("ana suspend type order 2", markup)
	b.lacks("unreadable")
}

func replayInTheConsole(e *env, b *tab) {
	file := e.file("earlier.yaml", fmt.Sprintf(ordersMapping, "net"))
	earlier := append(e.variables(), "CROSSWALK_CONFIG="+file)
	e.starter("config", "apply", file)
	r := execute(e.t, earlier, "no,net,gross\n7,100,119\n8,200,238\n", bin+"starter", "send", "--wait", "--mapping", "orders", "--export", "x", "-")
	require.Zero(e.t, r.status, r.stderr)
	e.starter("config", "apply", e.file("mended.yaml", fmt.Sprintf(ordersMapping, "gross")))
	eventually(e.t, "the worker has the mended mapping", func() bool { return e.Count("crosswalk.workers where revision < 3") == 0 })
	total := func(id, want string) {
		eventually(e.t, id+" is mended", func() bool { return strings.Contains(string(e.Object("order", id).Data), want) })
	}
	b.open("/find?q=ERP:7")
	b.clickOn("#history td a")
	b.sees(`"gross": "119"`, `"total": "100"`)
	require.Contains(e.t, b.eval(`fetch(document.querySelector("#record header a").href).then((r) => r.text())`), `"net":"100"`)
	b.click("Replay")
	b.sees("Data.total 100 → 119")
	b.click("Replay 1 record")
	b.sees("1 record changed")
	total("ERP:7", "119")

	b.open("/messages?source=ERP")
	b.click("Replay all")
	b.click("Replay 2 records")
	b.awaits("1 record changed")
	total("ERP:8", "238")
}

// discardManyInTheConsole takes one more than a batch, and keeps that one locked until it has seen the progress.
func discardManyInTheConsole(e *env, b *tab) {
	var deliveries []intake.Delivery
	for _, body := range numbered(501, markup+" #") {
		deliveries = append(deliveries, intake.Delivery{Way: "test", Body: []byte(body)})
	}
	_, err := sendops.On(ops.New(e.Pool, e.Config)).Deliver(e.t.Context(), deliveries...)
	require.NoError(e.t, err)
	b.open("/")
	b.click("501 messages")
	b.click("Next page")
	b.sees("First page")
	b.clickOn("td a")
	b.sees("failed: unreadable", "As it came in Download "+markup)

	tx, err := e.Pool.Begin(e.t.Context())
	require.NoError(e.t, err)
	defer func() { _ = tx.Rollback(e.t.Context()) }()
	_, err = tx.Exec(e.t.Context(), `select from crosswalk.items where reason = 'invalid' order by id desc limit 1 for no key update`)
	require.NoError(e.t, err)
	b.open("/messages?reason=invalid")
	b.click("Discard all")
	b.click("Discard 501 messages")
	b.awaits("Under way: 500 of 501")
	require.NoError(e.t, tx.Rollback(e.t.Context()))
	b.awaits("501 messages discarded")
}
