package hook

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/format/jq"
	"github.com/crosswalk/crosswalk/internal/intake"
)

// A handshake is small. Its program sees no body past these limits.
const (
	mostHandshakeBytes = 64 << 10
	mostHandshakeDepth = 32
)

// Handshake returns the answer to a request that only tries the hook, or nil for any other.
func (v *Verifier) Handshake(ctx context.Context, verified bool) *config.Reply {
	h := v.hook
	if h.handshake == nil || !verified && !h.Handshake.Unsigned {
		return nil
	}
	headers := map[string]jq.Value{}
	for name, value := range intake.Visible(intake.Headers(v.request.Header)) {
		headers[name] = value
	}
	request := map[string]jq.Value{"query": firstValues(v.request.URL.Query()), "headers": headers, "body": v.bodyValue()}
	// A request that the program fails on is none that it was written for.
	results, err := h.handshake.Run(ctx, jq.Input{Value: request})
	if err != nil || len(results) == 0 || results[0] == nil || results[0] == false {
		return nil
	}
	if answer, isText := results[0].(string); isText {
		return &config.Reply{Status: http.StatusOK, Body: answer}
	}
	answer, err := jq.Encode(results[0], mostHandshakeBytes)
	if err != nil {
		return nil
	}
	return &config.Reply{Status: http.StatusOK, Body: string(answer), ContentType: "application/json"}
}

func (v *Verifier) bodyValue() jq.Value {
	if v.size > mostHandshakeBytes {
		return nil
	}
	if value, err := jq.Decode(v.held.Bytes(), mostHandshakeDepth); err == nil {
		return value
	}
	if form, err := url.ParseQuery(v.held.String()); err == nil && isForm(v.request.Header) {
		return firstValues(form)
	}
	return nil
}

func firstValues(all url.Values) map[string]jq.Value {
	first := map[string]jq.Value{}
	for name := range all {
		first[strings.ToValidUTF8(name, "")] = strings.ToValidUTF8(all.Get(name), "")
	}
	return first
}
