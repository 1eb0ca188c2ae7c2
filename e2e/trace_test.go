package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/step"
	"github.com/crosswalk/crosswalk/internal/testkit/process"
)

// jaeger starts one, and returns where it takes OTLP over HTTP and over gRPC, and where it answers queries.
func jaeger(t *testing.T) (overHTTP, overGRPC, queries string) {
	t.Helper()
	program := process.Installed(t, "jaeger-all-in-one")
	overHTTP, overGRPC, queries = freeAddress(t), freeAddress(t), freeAddress(t)
	flags := []string{"--collector.otlp.http.host-port", overHTTP, "--collector.otlp.grpc.host-port", overGRPC, "--query.http-server.host-port", queries}
	for _, other := range []string{"admin.http.host-port", "collector.grpc-server.host-port", "collector.http-server.host-port", "query.grpc-server.host-port"} {
		flags = append(flags, "--"+other, freeAddress(t))
	}
	p, err := process.Launch(`"status":"ready"`, []string{"OTEL_TRACES_SAMPLER=always_off"}, program, flags...)
	require.NoError(t, err)
	t.Cleanup(func() { p.Stop(os.Kill) })
	return overHTTP, overGRPC, queries
}

// spansOf returns a trace as PARENT > CHILD, and as Jaeger has it.
func spansOf(t *testing.T, queries, traceID string) (edges []string, whole string) {
	t.Helper()
	var found struct {
		Data []struct {
			Spans []struct {
				SpanID, OperationName string
				References            []struct{ SpanID string }
			}
		}
	}
	_, whole = get(t, "http://"+queries+"/api/traces/"+traceID)
	require.NoError(t, json.Unmarshal([]byte(whole), &found))
	for _, trace := range found.Data {
		names := map[string]string{"00f067aa0ba902b7": "sender"}
		for _, s := range trace.Spans {
			names[s.SpanID] = s.OperationName
		}
		for _, s := range trace.Spans {
			edges = append(edges, names[s.References[0].SpanID]+" > "+s.OperationName)
		}
	}
	return edges, whole
}

func TestAMessageIsPartOfItsSendersTrace(t *testing.T) {
	var passedOn sync.Map
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		passedOn.Store(r.URL.Path, r.Header.Get("Traceparent"))
		_, _ = fmt.Fprint(w, `{"object_id": "17", "id": "L1"}`)
	}))
	t.Cleanup(other.Close)
	e := newEnv(t, fmt.Sprintf(`
types: {invoice: {webhook: {url: "%s/invoices", secret: %s}}}
feed:
  targets:
    CRM:
      types: [lead]
      url: %[1]s
      api: {lead: {body: '{name: .Data.name}', create: {request: POST /leads, id: .id}, update: {request: "PATCH /leads/{id}"}}}`,
		other.URL, webhookSecret))
	overHTTP, overGRPC, queries := jaeger(t)
	steps := []string{"sender > accept", "accept > " + step.ResolveIdentifiers, "accept > " + step.InvokeHandler, step.InvokeHandler + " > handler"}
	for i, c := range []struct{ protocol, address, typ, call string }{
		{"http/protobuf", overHTTP, "invoice", "handler > POST"}, {"grpc", overGRPC, "lead", "accept > POST"},
	} {
		e.Config.HTTPAddress = freeAddress(t)
		worker, err := process.Launch("the worker is ready", append(e.variables(), "OTEL_BSP_SCHEDULE_DELAY=100",
			"OTEL_EXPORTER_OTLP_ENDPOINT=http://"+c.address, "OTEL_EXPORTER_OTLP_PROTOCOL="+c.protocol), bin+"worker")
		require.NoError(t, err)
		t.Cleanup(func() { worker.Stop(os.Kill) })
		traceID := fmt.Sprintf("4bf92f3577b34da6a3ce929d0e0e473%d", i)
		code, body := fetch(t, http.MethodPost, "http://"+e.Config.HTTPAddress+"/v1/messages",
			jsonLines(t, fmt.Sprintf(`S/%s %[1]s S:1 {"name": "Quill"}`, c.typ)),
			"Content-Type: application/json", "Traceparent: 00-"+traceID+"-00f067aa0ba902b7-01")
		require.Equal(t, http.StatusAccepted, code, body)
		require.EventuallyWithT(t, func(collect *assert.CollectT) {
			edges, whole := spansOf(t, queries, traceID)
			assert.Subset(collect, edges, append(slices.Clone(steps), c.call))
			assert.NotContains(collect, whole, "Quill")
		}, process.Patience, 200*time.Millisecond)
		header, _ := passedOn.Load("/" + c.typ + "s")
		require.True(t, strings.HasPrefix(fmt.Sprint(header), "00-"+traceID), header)
		worker.Stop(os.Interrupt)
	}
}
