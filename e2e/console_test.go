package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/proto"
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
func (b *tab) submitTwice() (first, second string) {
	b.t.Helper()
	first, second, _ = strings.Cut(b.eval(`Promise.all([1, 2].map(async () => {
		const form = document.querySelector("main form[method=post]");
		const reply = await fetch(form.action, {method: "POST", body: new URLSearchParams(new FormData(form))});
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
	folder := t.TempDir()
	saved := browser.Timeout(process.Patience).WaitDownload(folder)
	b.do("download", func(p *rod.Page) { control(p, "Download all as CSV").MustClick() })
	require.Regexp(t, "^\uFEFFname,row,time,type,status,text\nS/../note,,.*,note,done,'=1\\+1 <img", readFile(t, folder+"/"+saved().GUID))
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

const withTokens = `
systems: {ERP: {}, CRM: {}, SHOP: {}}
types: {customer: {choose: {fields: {name: [ERP, CRM, SHOP]}}}}
http:
  tokens:
    ada: {token: token-of-the-operator, operate: true}
    dpo: {token: token-of-the-eraser, erase: true}
    sales: {token: token-of-the-reader, read: true}
    shop: {token: token-of-the-sender, sources: [SHOP]}
feed:
  targets:
    STORE: {types: [part], url: %[1]s}
    LEADS:
      types: [lead]
      url: %[1]s
      api:
        lead:
          body: '{name: .Data.name}'
          create: {request: POST /leads, id: .id}
          update: {request: "PATCH /leads/{id}"}
`

func TestPeopleMendObjectsInTheConsoleAsFarAsTheirRightsGo(t *testing.T) {
	chromium := installedBrowser(t)
	var refusing atomic.Bool
	var taken atomic.Int64
	refusing.Store(true)
	store := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/leads" && refusing.Load():
			http.Error(w, "it may or may not be stored", http.StatusInternalServerError)
		case strings.HasPrefix(r.URL.Path, "/leads"):
			_, _ = fmt.Fprint(w, `{"id": "L2"}`)
		case refusing.Load():
			http.Error(w, "no such shelf "+markup, http.StatusUnprocessableEntity)
		default:
			taken.Add(1)
		}
	}))
	t.Cleanup(store.Close)
	e := newEnv(t, fmt.Sprintf(withTokens, store.URL))
	e.Config.SystemID = "hub"
	browser, b := e.atConsole(chromium)

	// This opens the consumer, which must not begin after the parts.
	e.starter("feed", "publish", "part")
	e.Accept(`CRM/c1 customer CRM:1 {"name": "Harbour"}`, `ERP/c1 customer CRM:1 ERP:K1 {"name": "Harbour Ltd"}`,
		`SHOP/c2 customer SHOP:2 {"name": "`+markup+`"}`, "ERP/o order ERP:5 buyer>customer/SHOP:2",
		"CRM/c3 customer CRM:3", "SHOP/c4 customer SHOP:4", "ERP/p1 part ERP:P1", "ERP/p2 part ERP:P2",
		"ERP/l1 lead ERP:L1", "ERP/l2 lead ERP:L2")
	e.drained()
	e.Accept("SHOP/same customer SHOP:2 CRM:1", "SHOP/wrong customer SHOP:4 CRM:3")
	e.until(status.Failed, "SHOP/same", "SHOP/wrong")
	eventually(t, "both are set aside", func() bool { return e.Count(`crosswalk.outbox where refusal is not null`) == 2 })
	eventually(t, "both creates are unknown", func() bool { return e.Count(`crosswalk.unsent where status = 'unknown'`) == 2 })

	asAReader(e, b)
	b.signIn("token-of-the-operator")
	asAnOperator(e, b, newTab(t, browser, e.Config.HTTPAddress))

	t.Log("what a target has set aside")
	b.open("/")
	b.click("STORE")
	b.sees("no such shelf " + markup)
	b.click("Discard…")
	b.click("Discard 1")
	b.sees("1 discarded", "1 set aside")
	refusing.Store(false)
	b.click("Resend all")
	first, second := b.submitTwice()
	require.Regexp(t, `^200 .*done=`, first)
	require.Equal(t, first, second)
	eventually(t, "the outbox is empty", func() bool { return e.Count(`crosswalk.outbox`) == 0 })
	require.EqualValues(t, 1, taken.Load())
	b.open("/target?name=LEADS")
	b.sees("outcome unknown", "it may or may not be stored")
	b.fill("id", "L1")
	b.click("It is this one")
	b.click("Use the record L1")
	b.click("There is none")
	b.click("Create it")
	eventually(t, "both leads are sent", func() bool { return e.Count(`crosswalk.unsent`) == 0 })
	require.NotEqual(t, e.Object("lead", "LEADS:L1").ObjectID, e.Object("lead", "LEADS:L2").ObjectID)
	require.Equal(t, []string{"ada"}, e.Texts(`select distinct actor from crosswalk.audit where action <> 'feed publish'`))

	t.Log("a form of another site changes nothing, although the person is signed in")
	elsewhere := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, `<!doctype html><link rel="icon" href="data:,"><form method="post" action="%s/change/discard?all=true">
			<input name="key" value="k"><input name="seen" value="0"><button>Go</button></form><footer></footer>`, b.site)
	}))
	defer elsewhere.Close()
	b.leave("visit another site", func(p *rod.Page) { p.MustNavigate(elsewhere.URL) })
	b.click("Go")
	b.sees("Not allowed", "another site")

	b.open("/")
	b.click("Sign out")
	b.signIn("token-of-the-eraser")
	asAnEraser(e, b)
}

func asAReader(e *env, b *tab) {
	b.open("/conflicts")
	b.signIn("token-of-nobody")
	b.sees("not a token of this Crosswalk")
	b.signIn("token-of-the-sender")
	b.sees("may not read")
	b.signIn("token-of-the-reader")
	b.sees("2 conflicts", "sales read only")

	b.open("/find?q=K1")
	b.sees("name Harbour Ltd ERP", "Harbour from CRM", "ERP, then CRM, then SHOP", "ERP K1 ERP/c1")
	b.open("/find?q=SHOP:2")
	b.clickOn("#referrers a")
	b.sees("buyer customer", "SHOP:2")

	b.resize(360)
	b.do("turn dark", func(p *rod.Page) {
		dark := []*proto.EmulationMediaFeature{{Name: "prefers-color-scheme", Value: "dark"}}
		require.NoError(e.t, proto.EmulationSetEmulatedMedia{Features: dark}.Call(p))
	})
	for _, path := range []string{
		"/", "/messages", "/messages?missing_type=a&missing=A:1", messagePage("SHOP/same"), "/objects?type=customer", "/find?q=K1",
		"/conflicts", fmt.Sprint("/conflicts/", e.Entry("SHOP/same").Number), "/search?q=type=customer", "/targets",
		"/target?name=STORE", "/target?name=LEADS", "/audit",
	} {
		b.open(path)
		require.Equal(e.t, "0", b.eval(`document.querySelectorAll("[href^='/change'], [href^='/pick'], [action^='/change']").length`), path)
		require.Equal(e.t, "true", b.eval(`document.documentElement.scrollWidth <= innerWidth`), "%s fits a narrow window", path)
		b.lacks("Something went wrong", "Not found")
	}
	require.Equal(e.t, "rgb(20, 23, 26)", b.eval(`getComputedStyle(document.body).backgroundColor`))
	b.resize(1280)

	for _, change := range []string{
		"retry", "suspend", "discard", "replay", "merge", "unmerge", "link", "unlink", "erase", "resend", "discard-outbound",
	} {
		require.Equal(e.t, "403,403", b.tryChange(change), change)
	}
	b.open("/change/discard?all=true")
	b.sees("Not allowed", "may not operate")
	b.click("Sign out")
	b.open("/messages")
	b.lacks("SHOP/same")
}

// tryChange returns the statuses of a change's page and of its form.
func (b *tab) tryChange(name string) string {
	b.t.Helper()
	return b.eval(fmt.Sprintf(`Promise.all([{}, {method: "POST", body: new URLSearchParams("key=k&seen=0")}].map(
		(how) => fetch("/change/%s?all=true", how).then((reply) => reply.status)))`, name))
}

func asAnOperator(e *env, b, other *tab) {
	same := func(x, y string) bool { return e.Object("customer", x).ObjectID == e.Object("customer", y).ObjectID }
	require.Equal(e.t, "403,403", b.tryChange("erase"))

	e.t.Log("one conflict is settled by a merge")
	b.open("/conflicts")
	b.click("SHOP/same")
	require.Contains(e.t, b.eval(`document.querySelector("tr.contradicts").innerText`), markup)
	b.click("Keep " + markup)
	b.click("Keep Harbour Ltd instead")
	b.sees("Merge "+markup+" into Harbour Ltd", "References in 1 other object", "settles the conflict of 1 message: SHOP/same")
	require.False(e.t, same("CRM:1", "SHOP:2"))
	first, second := b.submitTwice()
	require.Regexp(e.t, `^200 .*done=`, first)
	require.Equal(e.t, first, second)
	b.click("Merge")
	b.sees("Merged: 1 identifier moved", "not in conflict now")
	e.until(status.Done, "SHOP/same")
	require.True(e.t, same("CRM:1", "SHOP:2"))
	require.Equal(e.t, 1, e.audited("merge"))

	e.t.Log("the other by an unlink")
	b.click("Go on with the other conflicts")
	b.click("SHOP/wrong")
	b.clickOn(`[aria-label^="Unlink SHOP:4"]`)
	b.click("Unlink")
	b.sees("Unlinked SHOP:4", "so retry it")
	b.click("Retry the message")
	b.click("Retry 1 message")
	b.awaits("SHOP/wrong done")

	e.t.Log("unmerge, and a merge whose object has changed since its preview")
	b.open("/find?q=K1")
	b.lacks("Erase…")
	b.click("Unmerge")
	b.click("Unmerge")
	b.sees("Unmerged")
	require.False(e.t, same("CRM:1", "SHOP:2"))
	b.click("Merge with another")
	b.fill("q", "CRM:3")
	b.click("Find")
	other.open("/find?q=CRM:3")
	other.fill("system", "ERP")
	other.fill("entity", "K3")
	other.click("Link…")
	other.click("Link")
	other.sees("Linked ERP:K3")
	b.click("Merge")
	b.sees("Things have changed")
	require.False(e.t, same("CRM:1", "CRM:3"))
	b.click("Look again")
	b.sees("K3")
	b.click("Cancel")

	e.t.Log("a link that cannot be made has no button")
	b.fill("system", "ERP")
	b.fill("entity", "K3")
	b.click("Link…")
	b.sees("This cannot be done")
	b.lacks("Why?")
}

func asAnEraser(e *env, b *tab) {
	b.open("/find?q=SHOP:2")
	b.lacks("Merge with another")
	b.click("Erase")
	b.sees("Messages that go", "SHOP/c2", "Messages that change ERP/o")
	require.NotNil(e.t, e.Find("customer", "SHOP:2"))
	b.tick("understood")
	b.fill("why", "request 2291")
	first, second := b.submitTwice()
	require.Regexp(e.t, `^200 .*/audit/\d+$`, first)
	require.Equal(e.t, first, second)
	b.click("Erase for good")
	b.sees("Erased", "Who dpo", "request 2291")
	require.Nil(e.t, e.Find("customer", "SHOP:2"))
	require.Equal(e.t, 1, e.audited("erase"))
	b.open("/find?q=SHOP:2")
	b.sees("No object has the identifier SHOP:2")
}
