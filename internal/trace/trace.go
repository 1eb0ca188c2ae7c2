// Package trace makes a message's acceptance, steps, handler and calls spans of its sender's trace.
package trace

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	api "go.opentelemetry.io/otel/trace"
)

// own is nil unless Setup has made one. A program's own global provider then counts.
var own atomic.Pointer[sdk.TracerProvider]

// Setup exports spans as the standard OTEL_ variables say, if they name an endpoint. The caller must call flush at its end.
func Setup(ctx context.Context) (flush func(), _ error) {
	variable := func(name string) string {
		return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
	}
	exporter := os.Getenv("OTEL_TRACES_EXPORTER")
	if variable("ENDPOINT") == "" && exporter != "otlp" || exporter == "none" || strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") {
		return func() {}, nil
	}
	client := otlptracehttp.NewClient()
	if variable("PROTOCOL") == "grpc" {
		client = otlptracegrpc.NewClient()
	}
	out, err := otlptrace.New(ctx, client)
	if err != nil {
		return nil, fmt.Errorf("the OTEL_ variables: %w", err)
	}
	about, err := resource.New(ctx, resource.WithAttributes(attribute.String("service.name", "crosswalk")), resource.WithFromEnv())
	provider := sdk.NewTracerProvider(sdk.WithBatcher(out), sdk.WithResource(about))
	own.Store(provider)
	return func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
		defer cancel()
		_ = provider.ForceFlush(ctx) // Spans are not worth a failure.
	}, err
}

// On reports whether Setup has found an endpoint.
func On() bool { return own.Load() != nil }

func tracer() api.Tracer {
	if provider := own.Load(); provider != nil {
		return provider.Tracer("crosswalk")
	}
	return otel.Tracer("crosswalk")
}

const header = "traceparent"

// From returns a context whose spans are children of a traceparent, if that is one.
func From(ctx context.Context, parent string) context.Context {
	if parent == "" {
		return ctx
	}
	return propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{header: parent})
}

// Of returns the traceparent of a context's span, or "".
func Of(ctx context.Context) string {
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier[header]
}

// In reports whether a context has a span.
func In(ctx context.Context) bool { return api.SpanContextFromContext(ctx).IsValid() }

// Start begins a span. Attributes are names and values in turn. end records only that it has failed, since an error may quote data.
func Start(ctx context.Context, name string, attributes ...string) (_ context.Context, end func(error)) {
	ctx, span := tracer().Start(ctx, name) //nolint:spancheck // The caller ends it.
	for pair := range slices.Chunk(attributes, 2) {
		span.SetAttributes(attribute.String(pair[0], pair[1]))
	}
	return ctx, func(err error) { //nolint:spancheck // This does.
		if err != nil {
			span.SetStatus(codes.Error, "")
		}
		span.End()
	}
}

// Handler gives each request its sender's trace.
func Handler(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		next.ServeHTTP(w, r.WithContext(From(r.Context(), r.Header.Get(header))))
	})
}

// Call makes a request a span of its context's, if that has one, and passes the trace on.
func Call(r *http.Request) (end func(code int)) {
	if !In(r.Context()) {
		return func(int) {}
	}
	ctx, ended := Start(r.Context(), r.Method, "server.address", r.URL.Hostname())
	r.Header.Set(header, Of(ctx))
	return func(code int) {
		span := api.SpanFromContext(ctx)
		if span.SetAttributes(attribute.Int("http.response.status_code", code)); code/100 != 2 {
			span.SetStatus(codes.Error, "")
		}
		ended(nil)
	}
}
