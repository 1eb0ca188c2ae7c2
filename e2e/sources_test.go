package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/step"
)

func TestASourceIsDraftedRunsByItselfAndOutlivesItsWorkerAndItsWorkflow(t *testing.T) {
	const pages = 6
	var stallAt, asked atomic.Int32
	stalled := make(chan struct{})
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page, _ := strconv.Atoi(r.FormValue("after"))                         // The first has none.
		if asked.Add(1); page > 0 && stallAt.CompareAndSwap(int32(page), 0) { //nolint:gosec // It is small.
			stalled <- struct{}{}
			<-r.Context().Done()
			return
		}
		next := "null"
		if page < pages-1 {
			next = fmt.Sprintf(`{"next": {"after": "%d"}}`, page+1)
		}
		_, _ = fmt.Fprintf(w, `{"results": [{"id": "c%d", "name": "Quillfeather"}, {"id": "d%[1]d", "name": "Bo"}], "paging": %s}`, page, next)
	}))
	defer api.Close()
	drafted := execute(t, nil, "", bin+"starter", "init", api.URL+"/v1/companies", "--source", "CRM", "--out", "-")
	require.Zero(t, drafted.status, drafted.stderr)
	e := newEnv(t, strings.Replace(drafted.stdout, "every: 15m", "every: 1s", 1))
	require.Contains(t, e.starter("sources", "try", "companies"), `"EntityID":"d0"`)
	require.Regexp(t, `source companies +ok`, e.starter("check"))
	e.starter("sources", "pause", "companies")
	worker := e.launch(bin + "worker")

	stallAt.Store(2)
	workflow := regexp.MustCompile(`"workflow":"([^"]+)"`).FindStringSubmatch(e.starter("sources", "run", "companies", "--json"))[1]
	<-stalled
	require.Contains(t, e.starter("sources", "list"), "running")
	require.NoError(t, e.temporal.TerminateWorkflow(t.Context(), workflow, "", "a test"))
	worker.Stop(os.Kill)

	e.launch(bin + "worker")
	require.Contains(t, e.starter("sources", "run", "companies", "--wait"), "12 messages")
	require.Equal(t, 2*pages, e.Count(`crosswalk.documents`))
	require.Equal(t, 2*pages, e.Count(`crosswalk.messages`))
	require.Regexp(t, `Source companies +paused, last good run`, e.starter("status"))

	// Another sender's backfill does not keep it waiting.
	eventually(t, "its own backfill has ended", func() bool { return e.Count(`crosswalk.backfill`) == 0 })
	e.Exec(`insert into crosswalk.backfill (open_until) values ('infinity')`)
	require.Contains(t, e.starter("sources", "run", "companies", "--wait"), "0 messages")
	require.Equal(t, 1, e.Count(`crosswalk.backfill`))

	before := asked.Load()
	e.starter("sources", "resume", "companies")
	eventually(t, "its schedule has made two runs", func() bool { return asked.Load() >= before+2*pages })
	require.Equal(t, 2*pages, e.Count(`crosswalk.messages`))
	require.Empty(t, e.runsWith([]string{"Quillfeather"}))

	e.keepSystemWorkflow(step.FetchWorkflow)
	e.starter("config", "apply", e.file("none.yaml", "{}"))
	eventually(t, "the schedule has gone", func() bool {
		has, err := e.temporal.HasSchedule(t.Context(), step.SourceSchedule("companies"))
		return err == nil && !has
	})
}
