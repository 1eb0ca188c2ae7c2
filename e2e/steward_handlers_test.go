package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/proto"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const webhookSecret = "whsec_MDEyMzQ1Njc4OTAxMjM0NTY3ODkwMTIzNDU2Nzg5"

func TestBehindNginxAStewardCorrectsTheObjectsOfAWebhookAndOfAGoHandler(t *testing.T) {
	chromium := installedBrowser(t)
	var suppliers sync.Map
	endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var call struct {
			Message struct{ Data struct{ Name, City string } }
		}
		if assert.NoError(t, json.NewDecoder(r.Body).Decode(&call)); call.Message.Data.City == "Nowhere" {
			http.Error(w, "we have no such city", http.StatusUnprocessableEntity)
			return
		}
		suppliers.Store("17", call.Message.Data.Name+"|"+call.Message.Data.City)
		_, _ = fmt.Fprint(w, `{"object_id": "17"}`)
	}))
	t.Cleanup(endpoint.Close)
	e := newEnv(t, fmt.Sprintf(`
types:
  supplier: {choose: {}, webhook: {url: %q, secret: %s}}
  site: {choose: {}, title: [code, label]}
http: {proxy: {from: [127.0.0.1], secret: secret-0123456789abc, user_header: X-User, steward: {supplier: [sam], site: [sam, bo]}}}`,
		endpoint.URL, webhookSecret))
	site := e.behindNginx(`auth_basic crosswalk; auth_basic_user_file ` + e.file("users", "sam:{PLAIN}s\n") + `;
		proxy_set_header Host $http_host; proxy_set_header X-User $remote_user;
		proxy_set_header Crosswalk-Proxy-Secret secret-0123456789abc;`)
	e.Accept(`ERP/1 supplier ERP:1 {"name": "Mühle Linden", "city": "Kiel"}`, `ERP/2 site ERP:2 {"code": "W1", "label": "North warehouse"}`)
	e.drained()
	e.named()

	b := newTab(t, launch(t, chromium), strings.TrimPrefix(site, "http://"))
	b.do("give the password", func(p *rod.Page) {
		require.NoError(t, proto.NetworkEnable{}.Call(p))
		p.MustSetExtraHeaders("Authorization", "Basic c2FtOnM=")
	})
	b.inspectEach()
	b.open("/find?q=muhle")
	b.sees("sam steward", "Mühle Linden supplier")
	b.click("Correct")
	b.fill("is.city", "Lübeck")
	b.click("Save")
	b.settles()
	b.sees("Lübeck a correction")
	stored, _ := suppliers.Load("17")
	require.Equal(t, "Mühle Linden|Lübeck", stored)

	b.click("Correct")
	b.fill("is.city", "Nowhere")
	b.click("Save")
	b.settles()
	b.sees("we have no such city")
	b.lacks("Nowhere a correction")

	b.open("/find?q=wareh")
	b.sees("W1 North warehouse site")
	b.click("Correct")
	b.fill("is.label", "South warehouse")
	b.click("Save")
	b.settles()
	require.JSONEq(t, `{"code": "W1", "label": "South warehouse"}`, string(e.Object("site", "ERP:2").Data))
	require.Equal(t, 1, e.Count(`effects where name like 'crosswalk:correction/%'`), "it has gone through the handler")
	e.named()
	for _, word := range []string{"south", "north"} {
		b.open("/find?q=" + word)
		b.sees("W1 South warehouse site")
	}
	require.Equal(t, []string{"sam"}, e.Texts(`select distinct actor from crosswalk.audit`))
}
