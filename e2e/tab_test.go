package e2e

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/proto"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/testkit/process"
)

// tab is a person at the console. Whatever its pages log, break or open as a dialog fails the test.
type tab struct {
	t    *testing.T
	page *rod.Page
	site string
	// inspected has the kinds of page that inspect has seen. While it is nil, none is inspected.
	inspected map[string]bool

	mu     sync.Mutex
	faults []string
}

func newTab(t *testing.T, browser *rod.Browser, address string) *tab {
	t.Helper()
	page, err := browser.Page(proto.TargetCreateTarget{})
	require.NoError(t, err)
	b := &tab{t: t, page: page, site: "http://" + address}
	b.resize(1280)
	go page.Context(t.Context()).EachEvent(
		func(e *proto.LogEntryAdded) {
			// The browser also logs a page that comes with a status such as 409, which the tests check for themselves.
			isPage := e.Entry.Source == proto.LogLogEntrySourceNetwork && strings.HasPrefix(e.Entry.URL, b.site) &&
				!strings.Contains(e.Entry.URL, "/static/") && strings.Contains(e.Entry.Text, "status of 4")
			if !isPage && (e.Entry.Level == proto.LogLogEntryLevelError || e.Entry.Level == proto.LogLogEntryLevelWarning) {
				b.fault(e.Entry.URL + ": " + e.Entry.Text)
			}
		},
		func(e *proto.RuntimeExceptionThrown) { b.fault(e.ExceptionDetails.Exception.Description) },
		func(e *proto.PageJavascriptDialogOpening) { b.fault("a dialog: " + e.Message) },
	)()
	t.Cleanup(func() { assert.Empty(t, b.takeFaults()) })
	return b
}

func (b *tab) fault(what string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.faults = append(b.faults, what)
}

func (b *tab) takeFaults() (faults []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	faults, b.faults = b.faults, nil
	return faults
}

func (b *tab) do(what string, fn func(*rod.Page)) {
	b.t.Helper()
	page := b.page.Timeout(process.Patience)
	defer page.CancelTimeout()
	if err := rod.Try(func() { fn(page.MustActivate()) }); err != nil {
		const describe = `() => location.href + " " + document.body.innerText.replace(/\s+/g, " ")`
		shown, _ := b.page.Timeout(process.Patience).Eval(describe) // It only helps to find the cause.
		require.FailNow(b.t, "cannot "+what, "%v\n%v", errors.Unwrap(err), shown)
	}
}

// leave does something that leads to another page, and waits for that.
func (b *tab) leave(what string, fn func(*rod.Page)) {
	b.t.Helper()
	b.do(what, func(p *rod.Page) {
		loaded := p.WaitEvent(&proto.PageLoadEventFired{})
		fn(p)
		loaded()
		p.MustElement("footer")
	})
	b.inspect()
}

func (b *tab) resize(width int) {
	b.t.Helper()
	b.do("resize", func(p *rod.Page) { p.MustSetViewport(width, 900, 1, false) })
}

func (b *tab) open(path string) {
	b.t.Helper()
	b.leave("open "+path, func(p *rod.Page) { p.MustNavigate(b.site + path) })
}

func (b *tab) reload() {
	b.t.Helper()
	b.leave("reload", func(p *rod.Page) { p.MustEval(`() => location.reload()`) })
}

// control finds a button or else a link whose text begins so, and fails at once without one, since pages come whole.
func control(p *rod.Page, text string) *rod.Element {
	return p.Sleeper(rod.NotFoundSleeper).MustElementByJS(`(text) => ["button", "main a"].flatMap(
		(selector) => [...document.querySelectorAll(selector)]).find((e) => e.innerText.trim().startsWith(text)) ?? null`, text,
	).Sleeper(rod.DefaultSleeper)
}

func (b *tab) click(text string) {
	b.t.Helper()
	b.leave("click "+text, func(p *rod.Page) { control(p, text).MustClick() })
}

func (b *tab) clickOn(selector string) {
	b.t.Helper()
	b.leave("click "+selector, func(p *rod.Page) { p.MustElement(selector).MustClick() })
}

// press types keys, the last of which leads to another page.
func (b *tab) press(keys ...input.Key) {
	b.t.Helper()
	b.leave("press keys", func(p *rod.Page) { p.Keyboard.MustType(keys...) })
}

func (b *tab) fill(name, value string) {
	b.t.Helper()
	b.do("fill in "+name, func(p *rod.Page) {
		field := p.MustElement(fmt.Sprintf("main [name=%q]:not([type=hidden])", name))
		if field.MustMatches("select") {
			field.MustSelect(value)
			return
		}
		if field.MustMatches("[type=file]") {
			field.MustSetFiles(value)
			return
		}
		field.MustSelectAllText().MustInput(value)
	})
}

func (b *tab) tick(name string) {
	b.t.Helper()
	b.do("tick "+name, func(p *rod.Page) { p.MustElement(fmt.Sprintf("[type=checkbox][name=%s]", name)).MustClick() })
}

func (b *tab) eval(js string) (result string) {
	b.t.Helper()
	b.do("evaluate "+js, func(p *rod.Page) { result = p.MustEval("async () => String(await (" + js + "))").Str() })
	return result
}

// text returns what the page shows, with single spaces.
func (b *tab) text() string {
	b.t.Helper()
	return strings.Join(strings.Fields(b.eval(`document.body.innerText`)), " ")
}

func (b *tab) sees(texts ...string) {
	b.t.Helper()
	shown := b.text()
	for _, text := range texts {
		require.Contains(b.t, shown, text)
	}
}

func (b *tab) lacks(texts ...string) {
	b.t.Helper()
	shown := b.text()
	for _, text := range texts {
		require.NotContains(b.t, shown, text)
	}
}

// awaits is sees for a page that reloads itself.
func (b *tab) awaits(text string) {
	b.t.Helper()
	eventually(b.t, "the page shows "+text, func() bool {
		shown, err := b.page.Timeout(process.Patience).Eval(`() => document.readyState === "complete" && document.body.innerText`)
		return err == nil && strings.Contains(strings.Join(strings.Fields(shown.Value.Str()), " "), text)
	})
	b.inspect()
}

func (b *tab) signIn(token string) {
	b.t.Helper()
	b.fill("token", token)
	b.click("Sign in")
}

// settles waits until the page has stopped reloading itself.
func (b *tab) settles() {
	b.t.Helper()
	eventually(b.t, "the page stands still", func() bool {
		still, err := b.page.Timeout(process.Patience).Eval(`() => document.readyState === "complete" && !document.querySelector("[http-equiv=refresh]")`)
		return err == nil && still.Value.Bool()
	})
	b.inspect()
}

// download returns what a link of the page saves.
func (b *tab) download(text string) string {
	b.t.Helper()
	folder := b.t.TempDir()
	saved := b.page.Browser().Timeout(process.Patience).WaitDownload(folder)
	b.do("download", func(p *rod.Page) { control(p, text).MustClick() })
	return readFile(b.t, folder+"/"+saved().GUID)
}
