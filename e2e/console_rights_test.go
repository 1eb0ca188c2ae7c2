package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/proto"
	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/message/status"
)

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
	b.inspectEach()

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
		_, _ = fmt.Fprintf(w, `<!doctype html><html lang="en"><title>Elsewhere</title><link rel="icon" href="data:,"><form method="post" action="%s/change/discard?all=true">
			<input type="hidden" name="key" value="k"><input type="hidden" name="seen" value="0"><button>Go</button></form><footer></footer>`, b.site)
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
	b.sees("buyer " + markup + " customer SHOP:2")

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
	b.sees("Nothing is known by that")
}
