package e2e

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/input"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var screenshots = flag.String("screenshots", "", "save each page that is inspected in this folder, wide and narrow")

// forTerminals finds a flag, a command or SQL.
var forTerminals = regexp.MustCompile(`(^|\s)--[a-z]{2}|starter |devstack|SQLSTATE|violates |(?i:select .* from \w+\.)`)

// inspectEach has the tab inspect each kind of page as it first comes.
func (b *tab) inspectEach() {
	b.t.Helper()
	if os.Getenv("AXE_CORE") == "" {
		require.Empty(b.t, os.Getenv("CI"), "AXE_CORE names no axe.min.js")
		b.t.Log("the pages are not inspected, since AXE_CORE names no axe.min.js")
		return
	}
	b.inspected = map[string]bool{}
}

// kindOfPage tells pages apart by their path and their parts. It is empty for one that reloads itself.
const kindOfPage = `() => document.readyState !== "complete" || document.querySelector("[http-equiv=refresh]") ? "" :
	[location.pathname.replace(/\d+/g, "n"), ...[...document.querySelectorAll("main [id], main .empty, main [role=alert], #files table")].map(
		(e) => e.id || e.role || e.classList[e.classList.length - 1])].join(" ")`

// inspect checks that a page works by keyboard, at 400 pixels and for axe-core, and that a steward's needs no terminal.
func (b *tab) inspect() {
	b.t.Helper()
	if b.inspected == nil {
		return
	}
	found, err := b.page.Eval(kindOfPage)
	if err != nil || found.Value.Str() == "" || b.inspected[found.Value.Str()] {
		return // An error means that it has just reloaded itself.
	}
	kind := found.Value.Str()
	b.inspected[kind] = true
	if b.eval(`document.querySelector(".who .tag")?.innerText`) == "steward" {
		assert.NotRegexp(b.t, forTerminals, b.text(), kind)
	}
	b.eval("(() => {" + readFile(b.t, os.Getenv("AXE_CORE")) + "\n})()")
	for _, view := range []struct {
		name  string
		width int
	}{{"narrow", 400}, {"wide", 1280}} {
		b.resize(view.width)
		assert.Equal(b.t, "true", b.eval(`document.documentElement.scrollWidth <= innerWidth`), "%s fits a %s window", kind, view.name)
		assert.Empty(b.t, b.eval(`axe.run({preload: false, resultTypes: ["violations"]}).then((found) => found.violations.filter(
			(v) => ["serious", "critical"].includes(v.impact)).map((v) => v.id + ": " + v.nodes.map((n) => n.html.slice(0, 120))).join("\n"))`),
			"%s, %s", kind, view.name)
		if *screenshots != "" {
			name := strings.Trim(regexp.MustCompile(`\W+`).ReplaceAllString(kind+" "+view.name, "-"), "-")
			b.do("take a screenshot", func(p *rod.Page) { p.MustScreenshotFullPage(filepath.Join(*screenshots, name+".png")) })
		}
	}
	b.tabsThrough(kind)
}

// tabsThrough requires that the Tab key reaches each control, and that each shows its focus.
func (b *tab) tabsThrough(kind string) {
	b.t.Helper()
	b.eval(`window.unreached = new Set([...document.querySelectorAll("a[href], button, input, select, textarea, summary")].filter(
			(e) => e.checkVisibility())),
		document.activeElement.blur(),
		document.addEventListener("focusin", (e) => getComputedStyle(e.target).outlineStyle === "none" || unreached.delete(e.target))`)
	b.do("press Tab", func(p *rod.Page) {
		// A date takes several presses, and the first press may be in the middle of the page.
		for left := 2*p.MustEval(`() => unreached.size`).Int() + 10; left > 0 && p.MustEval(`() => unreached.size`).Int() > 0; left-- {
			p.Keyboard.MustType(input.Tab)
		}
	})
	assert.Empty(b.t, b.eval(`[...unreached].map((e) => e.outerHTML).join("\n")`), "%s by keyboard", kind)
	b.eval(`document.activeElement.blur(), scrollTo(0, 0)`)
}
