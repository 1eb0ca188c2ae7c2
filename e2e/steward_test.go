//go:build !race

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/input"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/testkit/process"
)

// day is a steward's, who looks after the example's customers and a list of countries, and not after its orders.
type day struct {
	*exchange
	b, colleague *tab
}

const (
	bakery   = "Harbour Bakery GmbH"
	longName = "株式会社北海道ベーカリー・アンド・コーヒー・ロースターズ Donaudampfschifffahrtselektrizitätenhauptbetriebswerkbauunterbeamtengesellschaft"
)

func TestAStewardsWholeDayNeedsNoTerminal(t *testing.T) {
	chromium := installedBrowser(t)
	process.Installed(t, "curl")
	process.Installed(t, "openssl")
	d := day{exchange: newExchange(t, strings.NewReplacer(
		"\ntypes:\n", "\ntypes:\n  country: {code_list: true}\n",
		"\nhttp:\n", "\nhttp:\n  tokens: {sam: {token: token-of-the-steward, steward: [customer, country]}}\n",
	).Replace(readFile(t, exchangeDir+"crosswalk.yaml")))}
	browser := launch(t, chromium)
	d.b, d.colleague = newTab(t, browser, d.Config.HTTPAddress), newTab(t, browser, d.Config.HTTPAddress)
	d.b.inspectEach()
	d.b.open("/")
	d.b.signIn("token-of-the-steward")
	for _, empty := range []string{"/objects?type=customer", "/review", "/codes", "/loads", "/conflicts", "/messages", "/audit"} {
		d.b.open(empty)
	}
	for _, part := range []func(){d.badFiles, d.load, d.correct, d.review, d.undo, d.codes, d.fetchAndCompare, d.unmergeAndMerge, d.otherTypes} {
		part()
	}
}

// has checks the table and the CRM, whose rows are NAME|PHONE.
func (d day) has(want ...string) {
	d.t.Helper()
	d.holds(want, want)
}

func (d day) holds(table, crm []string) {
	d.t.Helper()
	require.EventuallyWithT(d.t, func(c *assert.CollectT) {
		d.atRest()
		assert.ElementsMatch(c, table, d.rows(`select name, coalesce(phone, '') from customers`))
		assert.ElementsMatch(c, crm, d.accounts())
	}, process.Patience, 200*time.Millisecond)
}

func (d day) upload(mapping, path string) {
	d.b.open("/loads")
	d.b.fill("mapping", mapping)
	d.b.fill("file", path)
	d.b.click("Check it")
	d.b.settles()
}

func (d day) find(text string) {
	d.b.do("type", func(p *rod.Page) { p.Keyboard.MustType(input.Slash); p.MustInsertText(text) })
	d.b.press(input.Enter)
}

func (d day) badFiles() {
	workbook := readFile(d.t, exchangeDir+"erp-customers.xlsx")
	for _, bad := range []struct{ mapping, content, says string }{
		{"erp (", workbook[:len(workbook)/2], "cut short"},
		{"erp (", `{"number": "1"}`, "workbook"},
		{"erp-database", `{"number": "1", "name": "Whole", "email": "w@example.com"}` + "\n" + `{"number": "2", "na`, "line 2"},
		{"erp-database", strings.Repeat(" ", 65<<20), "MiB"},
	} {
		d.upload(bad.mapping, d.file("bad", bad.content))
		assert.Contains(d.t, d.b.text(), bad.says)
		d.b.lacks("Load it")
	}
	require.Zero(d.t, d.Count(`crosswalk.messages`))
}

func (d day) load() {
	d.upload("erp (", exchangeDir+"erp-customers.xlsx")
	d.b.sees("Nothing has changed yet", "3 new")
	require.Zero(d.t, d.Count(`crosswalk.messages`))
	first, second := d.b.submitTwice("store=true")
	require.Equal(d.t, first, second)
	d.b.reload()
	d.b.awaits("Loaded: 3 of 3 messages done")
	d.has(bakery+"|", "Linden Mill KG|", "Quay Coffee Roasters|")
	require.Equal(d.t, 1, d.audited("load"))

	d.run("x=examples/exchange; $x/post shop orders/updated $x/order-1001-updated.json; $x/post shop orders/create $x/order-1002-guest.json")
	eventually(d.t, "the orders are in", func() bool { return d.Count(`orders`) == 2 })
	d.named()
	d.b.open("/objects?type=customer")
	d.b.fill("field", "city")
	d.b.fill("value", "Kiel")
	d.b.click("Filter")
	d.b.lacks("Linden")
	require.Regexp(d.t, `^\x{FEFF}object,city,.*\n\d+,Kiel,.*Harbour Bakery GmbH.*0010017.*\n$`, d.b.download("Download all"))
}

func (d day) correct() {
	b := d.b
	for _, text := range []string{"BAKER", "orders@harbour-bakery.example.com", "0010017"} {
		b.open("/")
		d.find(text)
		b.sees(bakery+" customer", "DE123456789 ERP", "At the targets CRM")
	}
	b.click("Correct")
	d.colleague.open(b.eval(`location.pathname + location.search`))
	b.fill("is.phone", "+49431555010")
	b.fill("is.credit_limit", "plenty")
	b.click("Save")
	b.sees("credit_limit is no number")
	require.Equal(d.t, "+49431555010", b.eval(`document.querySelector("[name='is.phone']").value`))
	b.fill("is.credit_limit", "9000")
	b.click("Save")
	b.settles()
	b.sees("Corrected or released", "+49431555010 a correction", "What has changed")
	d.has(bakery+"|+49431555010", "Linden Mill KG|", "Quay Coffee Roasters|")

	d.colleague.fill("is.phone", "+49431555999")
	d.colleague.click("Save")
	d.colleague.sees("It has become “+49431555010” meanwhile")
	require.Equal(d.t, "+49431555999", d.colleague.eval(`document.querySelector("[name='is.phone']").value`))

	b.clickOn(`[aria-label="Release the correction of credit_limit"]`)
	b.settles()
	d.has(bakery+"|+49431555010", "Linden Mill KG|", "Quay Coffee Roasters|")
	require.Equal(d.t, []string{"12500.50"}, d.rows(`select credit_limit from customers where city = 'Kiel'`))
}

// afterTheSecondLoad is what the table and the CRM have once its look-alikes are settled.
var afterTheSecondLoad = []string{bakery + "|+49431555010", "Linden Mill KG|", "Quay Coffee Roasters|", "Linden Mill|", longName + "|", "=1+1 " + markup + "|"}

func (d day) review() {
	b := d.b
	d.upload("erp-database", d.file("Debitoren März.jsonl", fmt.Sprintf(`
		{"number": "21", "name": "Quay Coffee Roasters", "email": "buying@quay-coffee.example.org"}
		{"number": "22", "name": "Linden Mill", "email": "office@linden-mill.example.org"}
		{"number": "23", "name": %q, "email": "info@hokkaido.example.jp"}
		{"number": "24", "name": "=1+1 %s", "email": "sum@example.com"}
		{"name": "=No number", "email": "none@example.com"}`, longName, markup)))
	b.sees("5 records, of which 1 would be refused", "4 new")
	b.click("Load it")
	b.awaits("Loaded: 4 of 4 messages done. 1 record refused")
	require.Regexp(d.t, `refused line,refused because,.*\n6,.*'=No number`, b.download("Download the refused rows"))
	eventually(d.t, "both are proposed", func() bool { return strings.Count(d.starter("alike", "list", "customer", "--json"), "\n") == 2 })
	d.holds(append(afterTheSecondLoad, "Quay Coffee Roasters|"), append(afterTheSecondLoad[:3:3], afterTheSecondLoad[4:]...))

	b.open("/")
	b.clickOn(`.figures [href^="/review"]`)
	b.sees("2 to review", "speaks strongly for it")
	other := d.colleague
	if other.open("/review"); strings.Contains(b.text(), "Linden Mill") {
		b, other = other, b
	}
	b.sees("Quay Coffee Roasters")
	other.sees("Linden Mill")
	other.press(input.KeyD)
	other.sees("Kept apart", "None is left for you")
	other.press(input.KeyU)
	other.sees("taken back", "Linden Mill")
	other.press(input.KeyD)
	b.press(input.KeyL)
	b.click("Show those that I left")
	b.press(input.KeyS)
	b.settles()
	b.sees("Merged, as the same thing", "There is nothing to review")
	require.Equal(d.t, d.Object("customer", "ERP:21").ObjectID, d.Object("customer", "ERP:0010019").ObjectID)
	d.has(afterTheSecondLoad...)

	b = d.b
	d.named()
	d.find("北海道")
	b.sees(longName)
	b.open("/objects?type=customer")
	require.Contains(d.t, b.download("Download all"), "'=1+1 <img")
}

func (d day) undo() {
	b := d.b
	b.open("/loads")
	b.sees("Debitoren März.jsonl", "sam 4 new, 0 changed, 0 deleted 1 refused")
	b.clickOn(`[aria-label="Undo Debitoren März.jsonl"]`)
	b.sees("as if its 4 messages had never come", "3 deleted")
	b.click("Undo")
	b.awaits("4 messages undone")
	b.settles()
	d.has(afterTheSecondLoad[:3]...)
	b.click("Take this undo back")
	b.click("Take it back")
	b.awaits("4 messages brought back")
	d.has(afterTheSecondLoad...)
}

func (d day) codes() {
	b := d.b
	d.Accept("SHOP/p1 parcel SHOP:1 to>country/SHOP:Germany", "SHOP/p2 parcel SHOP:2 to>country/SHOP:Deutschland",
		"SHOP/p3 parcel SHOP:3 to>country/SHOP:Atlantis")
	d.until(status.Waiting, "SHOP/p1", "SHOP/p2", "SHOP/p3")
	b.open("/codes")
	b.sees("SHOP:Germany 1 message")
	b.fill("file", d.file("twice.csv", "name,ISO\nGermany,DE\nDenmark,DE\n"))
	b.click("Import")
	b.sees("Line 3", "is on line 2 too")
	b.open("/codes")
	b.fill("file", d.file("countries.csv", "\ufeffName;ISO;erp;SHOP\r\nGermany;DE;276;Germany\r\nJapan;JP;392;Japan|日本\r\n"))
	b.click("Import")
	b.sees("Nothing has changed yet")
	require.Nil(d.t, d.Find("country", "ISO:DE"))
	b.click("Import")
	d.until(status.Done, "SHOP/p1")
	d.named()
	b.open("/codes")
	b.clickOn(`#unknown a[href*="entity=Deutschland"]`)
	b.fill("q", "germ")
	b.click("Find")
	b.click("Link")
	b.settles()
	b.click("It is a new entry")
	b.settles()
	d.until(status.Done, "SHOP/p2", "SHOP/p3")
	b.clickOn(`[aria-label="Send this, 日本, to SHOP"]`)
	b.sees("SHOP:日本 is sent out from now on", "Japan 392 JP 日本 Japan")
	require.Equal(d.t, d.Object("country", "ERP:276").ObjectID, d.Object("country", "SHOP:Deutschland").ObjectID)
}

func (d day) fetchAndCompare() {
	b := d.b
	b.open("/sources")
	b.clickOn("#source-debtors [value=pause]")
	b.sees("The source debtors is paused")
	d.Exec(`insert into erp.debtors values ('0010040', 'Dock Deli', 'hello@dock-deli.example.com', 900)`)
	b.clickOn("#source-debtors [value=resume]")
	b.clickOn("#source-debtors [value=run]")
	b.awaits("1 record")
	d.has(append(afterTheSecondLoad, "Dock Deli|")...)

	b.open("/targets")
	b.click("CRM")
	b.click("Compare now")
	b.awaits("0 missing there, 0 extra, 0 different")

	d.starter("config", "apply", "--why", "the shop knows best", d.file("next.yaml",
		strings.Replace(readFile(d.t, d.Config.Config), "[ERP, SHOPIFY, CRM]", "[ERP, CRM, SHOPIFY]", 1)))
	b.open("/configuration")
	b.sees("the shop knows best", "types.customer.choose")
	b.lacks("types.order", "mappings.stripe")
}

func (d day) unmergeAndMerge() {
	b, all := d.b, slices.Concat(afterTheSecondLoad, []string{"Dock Deli|", "Quay Coffee Roasters|"})
	b.open("/find?q=ERP:21")
	b.click("Unmerge")
	b.click("Unmerge")
	b.settles()
	require.NotEqual(d.t, d.Object("customer", "ERP:21").ObjectID, d.Object("customer", "ERP:0010019").ObjectID)
	d.has(all...)
	b.click("Merge with another")
	b.fill("q", "ERP:21")
	b.click("Find")
	b.sees("Now", "Afterwards", "buying@quay-coffee.example.org")
	b.click("Merge")
	b.settles()
	// The CRM has been given a record for each meanwhile, and both stand for the one customer now.
	d.holds(all[:len(all)-1], all)
}

func (d day) otherTypes() {
	b := d.b
	id := d.Texts(`select entity_id from crosswalk.identifiers where (type, system_id) = ('order', 'SHOPIFY')`)[0]
	order, number := d.Object("order", "SHOPIFY:"+id), d.Texts(`select min(id)::text from crosswalk.messages where type = 'order'`)[0]
	d.starter("correct", "order", "SHOPIFY", id, "currency=CHF", "--why", "a secret of the orders")
	for _, path := range []string{"/find?q=" + id, "/find?q=%23" + number, "/find?q=SHOP/p1"} {
		b.open(path)
		b.sees("Nothing is known by that")
	}
	for _, path := range []string{"/", "/objects", "/find?q=0010017", "/messages", "/audit", "/loads", "/codes"} {
		b.open(path)
		b.lacks(id, "#1001", "a secret of the orders", "parcel")
	}
	entry := d.Texts(`select max(id)::text from crosswalk.audit`)[0]
	for _, path := range []string{
		"/objects?type=order", "/objects?type=order&format=csv", "/object?type=order&id=" + order.ObjectID, "/messages?type=order",
		"/messages/" + number, "/messages/" + number + "/raw", "/conflicts/" + number, "/audit/" + entry, "/search?q=type=order",
		"/correct?type=order&id=" + order.ObjectID, "/change/merge?type=order&keep=1&drop=2", "/change/retry?all=true",
		"/change/erase?type=customer&object=1", "/v1/messages", "/v1/search?q=type=order", "/metrics",
	} {
		assert.Equal(d.t, "403", b.eval(fmt.Sprintf(`fetch(%q).then((reply) => reply.status)`, path)), path)
	}
	b.takeFaults() // The browser has logged those.
	b.open("/audit")
	b.fill("who", "SAM")
	b.fill("action", "same thing")
	b.click("Filter")
	b.sees("sam same thing customer")
}
