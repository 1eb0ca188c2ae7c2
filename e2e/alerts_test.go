package e2e

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/app"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/ops/systemops"
	"github.com/crosswalk/crosswalk/internal/testkit"
	"github.com/crosswalk/crosswalk/internal/testkit/process"
)

var outage = flag.Int("outage", 300, "how many messages fail in the test of alerts")

func TestAnOutageSendsOneAlertAndOneMoreWhenItIsOver(t *testing.T) {
	var mu sync.Mutex
	var digests []systemops.Digest
	var calls atomic.Int64
	chat := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// An alert that the chat has not taken must come again.
		if calls.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		body, _ := io.ReadAll(r.Body) // What is cut off is no JSON.
		var d systemops.Digest
		assert.NoError(t, json.Unmarshal(body, &d))
		assert.NotContains(t, string(body), "Quill")
		mu.Lock()
		defer mu.Unlock()
		digests = append(digests, d)
	}))
	t.Cleanup(chat.Close)
	told := func() []systemops.Digest {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(digests)
	}
	e := newEnv(t, fmt.Sprintf(`alerts: {webhook: %q, console: "https://crosswalk.example"}`, chat.URL))
	var over atomic.Bool
	for range 2 {
		e.worker(func(s *app.Service) {
			s.Handlers.Default = testkit.Counted(func(_ context.Context, d *handler.Delivery) error {
				if over.Load() {
					return nil
				}
				return handler.Failf("no room for %s", d.Message.Data)
			})
		})
	}
	patience := process.Patience * time.Duration(1+*outage/500)
	e.Accept(numbered(*outage, `S/# customer S:# {"name": "Quill"}`)...)
	eventuallyWithin(t, patience, "all have failed", func() bool { return e.Count(`crosswalk.items where status = 'failed'`) == *outage })
	eventually(t, "the alert has come", func() bool { return len(told()) > 0 })
	require.Regexp(t, `messages? failed.* https://crosswalk.example/messages\?status=failed`, told()[0].Text)

	over.Store(true)
	e.starter("retry", "--status", "failed")
	eventuallyWithin(t, patience, "all are done", func() bool { return e.Count(`crosswalk.items`) == 0 })
	eventually(t, "it is over", func() bool { return e.Count(`crosswalk.alerts`) == 0 })
	require.Len(t, told(), 2)
	require.True(t, strings.Contains(told()[1].Text, "Over: ") && len(told()[1].Begun) == 0, told()[1].Text)
}
