package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/pg/pgserver"
	"github.com/crosswalk/crosswalk/internal/testkit/process"
)

func freeAddress(t *testing.T) string {
	t.Helper()
	port, err := pgserver.FreePort(t.Context())
	require.NoError(t, err)
	return process.Loopback(port)
}

func TestBadRecordsAreNamedAndBlockNothing(t *testing.T) {
	e := newEnv(t, "")
	e.worker()
	long := strings.Repeat("é", 250)
	record := func(id, rest string) string {
		return `{"MessageID":"` + id + `","Source":"S","Type":"t","Id":[{"SystemID":"A","EntityID":9223372036854775809}]` + rest + "\n"
	}
	good := record(long, `,"Data":{"n":9223372036854775809}}`)
	file := e.file("in.jsonl", good+record("nul", `,"Data":{"a":"\u0000"}}`)+record("half", `,"Data":{"a":"\ud800"}}`)+
		record("bytes", ",\"Data\":{\"a\":\"\xff\"}}")+record("big", `,"Data":"`+strings.Repeat("x", 4<<20)+`"}`)+
		record(long, `}`)+record("a/b\\n", `}`)+record("cut", `,"Da`))

	r := e.try(1, "send", "--wait", file)
	require.Equal(t, "2 accepted, 0 duplicates, 6 refused\n2 done\n", r.stdout)
	for line, cause := range map[int]string{2: "NUL", 3: "surrogate", 4: "UTF-8", 5: "CROSSWALK_MAX_MESSAGE_BYTES", 6: "other content", 8: "JSON"} {
		require.Regexp(t, fmt.Sprintf(`in.jsonl:%d: .*%s`, line, cause), r.stderr)
	}
	require.Contains(t, e.starter("lookup", "t", "A", "9223372036854775809", "--json"), `"data":{"n":9223372036854775809}`)
	require.Equal(t, "done", ask[map[string]any](e, "show", "S/"+long)["status"])
	e.runIs(completed, "S/"+long)

	require.Contains(t, e.starter("send", "--wait", e.file("mended.jsonl", good+record("nul", `}`))), "1 accepted, 1 duplicates")
	require.Len(t, e.Effects(), 3)
}

func TestAMessageAtEveryLimitIsHandled(t *testing.T) {
	e := newEnv(t, "")
	e.worker()
	typ := strings.Repeat("<", 512)
	big := "S/big " + typ + " " + strings.Join(numbered(256, strings.Repeat("&", 512)+":"+strings.Repeat("<", 500)+"#"), " ") +
		strings.Repeat(" r>>x/X:1", 10000)
	e.Accept(big)
	e.until(status.Waiting, "S/big")
	e.Accept("S/x x X:1")
	e.runIs(completed, "S/big")
	require.Equal(t, 257, e.Count(`crosswalk.identifiers`))
}

func TestASmallSendIsInTemporalBeforeAnyWorkerRuns(t *testing.T) {
	e := newEnv(t, "")
	// The starter gives Temporal only seconds, and says so if a busy machine took longer.
	var name string
	eventually(t, "a send has reached Temporal", func() bool {
		name = fmt.Sprint("S/", e.Count(`crosswalk.messages`))
		r := execute(t, e.variables(), jsonLines(t, name+" t A:1", "S/ t A:2"), bin+"starter", "send", "-")
		require.Zero(t, r.status, r.stderr)
		require.Contains(t, r.stderr, "repeats of them will not be recognised")
		return !strings.Contains(r.stderr, "will start by themselves")
	})
	run, err := e.temporal.CurrentRun(t.Context(), e.workflowID(name))
	require.NoError(t, err)
	require.Equal(t, running, run.Status)
	e.worker()
	e.drained()
}

func TestASendWhileTemporalIsDownIsKept(t *testing.T) {
	e := newEnv(t, "")
	r := execute(t, append(e.variables(), "CROSSWALK_TEMPORAL_ADDRESS="+freeAddress(t)), jsonLines(t, "S/1 t A:1"), bin+"starter", "send", "-")
	require.Zero(t, r.status, r.stderr)
	require.Contains(t, r.stderr, "will start by themselves")
	e.worker()
	e.until(status.Done, "S/1")
}

func TestTheStarterExplainsWhatIsStuck(t *testing.T) {
	e := newEnv(t, "boxes: {north: acme}")
	e.worker()
	e.try(3, "send", "--wait", "--timeout", "100ms", e.messages(
		"S/c customer C:1 g>group/G:1 box=north", "S/o1 order O:1 c>customer/C:1", "S/o2 order O:1", "S/o3 order O:1", "S/p product P:1"))
	e.until(status.Waiting, "S/c", "S/o1", "S/o2", "S/o3")
	e.until(status.Done, "S/p")

	require.Equal(t, `S/o3 is waiting
└─ for S/o2 (earlier, about the same object), last of 1 in line behind
   └─ S/o1 is waiting
      └─ for customer C:1 (reference c)
         └─ S/c is waiting
            └─ for group G:1 (reference g), which no queued message brings
`, e.starter("why", "S/o3"))

	status := ask[struct {
		Messages, Objects map[string]int
		Identifiers       int
		Oldest            struct{ Name string } `json:"oldest_unfinished"`
		Missing           []struct {
			Type   string
			Blocks int
		}
	}](e, "status")
	require.Equal(t, "4 1 0 1 1 S/c [{group 4}]", fmt.Sprintf("%d %d %d %d %d %s %v", status.Messages["waiting"],
		status.Messages["done"], status.Messages["failed"], status.Objects["product"], status.Identifiers, status.Oldest.Name, status.Missing))

	require.Equal(t, 3, strings.Count(e.starter("list", "--json", "--status", "waiting", "--type", "order"), "\n"))
	require.Equal(t, "S/c", ask[map[string]any](e, "list", "--root-box", "acme")["name"])

	forecast := e.starter("resolve", e.messages("S/new product P:1 Q:2 r>group/G:1"))
	require.Regexp(t, `(?s)S/new: wait.*found.*learns +Q:2.*G:1: not-found`, forecast)
	require.Nil(t, e.Find("product", "Q:2"))
}

func TestExitStatusesTellWrongUseFromFailure(t *testing.T) {
	e := newEnv(t, "")
	for _, args := range [][]string{
		{"nonsense"}, {"ids", "nonsense"}, {"send"}, {"list", "--status", "asleep"}, {"list", "--nonsense"}, {"discard"},
		{"discard", "--type", ""}, {"send", "--timeout", "1s", "x"},
	} {
		require.Empty(t, e.try(2, args...).stdout)
	}
	for _, args := range [][]string{{"show", "S/none"}, {"lookup", "t", "A", "1"}, {"send", "no-such-file"}, {"retry", "S/none"}} {
		require.NotEmpty(t, e.try(1, args...).stderr)
	}
	require.Contains(t, e.try(1, "ids", "merge", "t", "1", "2").stderr, "none is running")
}

// get takes headers as NAME: VALUE.
func get(t *testing.T, url string, headers ...string) (int, string) {
	t.Helper()
	return fetch(t, http.MethodGet, url, "", headers...)
}

// fetch follows no redirect.
func fetch(t *testing.T, method, url, content string, headers ...string) (int, string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(content))
	require.NoError(t, err)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Add(name, value)
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	require.NoError(t, err)
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(body)
}

func TestTheStockWorkerServesHealthAndMetricsAndStopsCleanly(t *testing.T) {
	e := newEnv(t, "")
	e.Config.HTTPAddress = freeAddress(t)
	base := "http://" + e.Config.HTTPAddress

	cutOff, err := process.Launch("cannot reach Temporal", append(e.variables(), "CROSSWALK_TEMPORAL_ADDRESS="+freeAddress(t)), bin+"worker")
	require.NoError(t, err)
	defer cutOff.Stop(os.Kill)
	alive, _ := get(t, base+"/healthz")
	ready, _ := get(t, base+"/readyz")
	require.Equal(t, []int{200, 503}, []int{alive, ready})
	require.Zero(t, cutOff.Stop(syscall.SIGTERM))

	worker, err := process.Launch("the worker is ready", e.variables(), bin+"worker")
	require.NoError(t, err)
	defer worker.Stop(os.Kill)
	e.Accept("S/1 t A:1", "S/2 t A:2 r>x/X:1")
	e.until(status.Waiting, "S/2")
	e.runIs(completed, "S/1")
	ready, _ = get(t, base+"/readyz")
	require.Equal(t, 200, ready)
	_, metrics := get(t, base+"/metrics")
	for _, want := range []string{
		`crosswalk_items{queue="message",status="waiting"} 1`, `crosswalk_outcomes_total{reason="",status="done"} 1`, "temporal_request_total{",
	} {
		require.Contains(t, metrics, want)
	}
	require.Zero(t, worker.Stop(syscall.SIGTERM), worker.Output.String())
}
