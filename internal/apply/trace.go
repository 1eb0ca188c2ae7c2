package apply

import (
	"context"
	"strconv"

	"github.com/crosswalk/crosswalk/internal/trace"
)

// spans gives each member that has a trace a span, below the one that parent returns. It returns the context of the last.
func spans(ctx context.Context, name string, members []*member, parent func(*member) string) (last context.Context, end func(error)) {
	var ends []func(error)
	last = ctx
	for _, m := range members {
		if above := parent(m); above != "" {
			inner, end := trace.Start(trace.From(ctx, above), name, "crosswalk.type", m.Type, "crosswalk.message", strconv.FormatInt(m.Number, 10))
			last, ends, m.span = inner, append(ends, end), trace.Of(inner)
		}
	}
	return last, func(err error) {
		for _, end := range ends {
			end(err)
		}
	}
}
