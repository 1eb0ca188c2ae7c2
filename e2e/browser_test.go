package e2e

import (
	"flag"
	"net/url"
	"os"
	"testing"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/launcher"
	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/step"
	"github.com/crosswalk/crosswalk/internal/testkit/process"
)

var screenshot = flag.String("screenshot", "", "save the page of the browser test as this PNG file")

func installedBrowser(t *testing.T) string {
	t.Helper()
	return process.Installed(t, "chromium", "chromium-browser", "google-chrome")
}

// launch starts a browser that reaches only this machine, and ends with the test.
func launch(t *testing.T, chromium string) *rod.Browser {
	t.Helper()
	l := launcher.New().Bin(chromium).Leakless(false).NoSandbox(os.Geteuid() == 0).Set("disable-gpu").Set("disable-component-update").
		Set("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
	control, err := l.Launch()
	require.NoError(t, err)
	t.Cleanup(func() {
		l.Kill()
		l.Cleanup()
	})
	browser := rod.New().ControlURL(control).NoDefaultDevice()
	require.NoError(t, browser.Connect())
	return browser
}

func TestAnOperatorFindsAWaitingMessageInTheUIByAnIdentifier(t *testing.T) {
	chromium := installedBrowser(t)
	e := newEnv(t, "")
	e.Config.TaskQueue = step.DefaultTaskQueue
	e.worker()
	e.Accept("ERP/erp-1042 order ERP:1042 customer>customer/CRM:42")
	e.until(status.Waiting, "ERP/erp-1042")
	const query = `CrosswalkIds = "ERP:1042" AND CrosswalkStatus = "waiting"`
	eventually(t, "it is listed", func() bool { n, _ := e.temporal.Count(t.Context(), query); return n > 0 })

	browser := launch(t, chromium)
	err := rod.Try(func() {
		page := browser.Timeout(process.Patience).MustPage().MustSetViewport(1280, 860, 1, false)
		page.MustNavigate("http://" + process.Loopback(shared.UI) + "/namespaces/default/workflows?query=" + url.QueryEscape(query))
		page.MustElementR("td a", "ERP/erp-1042").MustClick()
		page.MustElementR("svg, div", `waits for customer CRM:42 \(reference customer\)`)
		if *screenshot != "" {
			page.MustScreenshot(*screenshot)
		}
	})
	require.NoError(t, err)
}
