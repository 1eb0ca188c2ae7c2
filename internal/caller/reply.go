package caller

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Reply is a response with its body read.
type Reply struct {
	Code   int
	Header http.Header
	// Body is cut off one byte past the limit.
	Body []byte

	secrets []string
}

// Status returns the code with its standard text. The server's own could say anything.
func (r Reply) Status() string { return fmt.Sprintf("%d %s", r.Code, http.StatusText(r.Code)) }

// RetryAfter returns the pause that the server asks for, up to a day, or 0.
func (r Reply) RetryAfter() time.Duration {
	const longest = 24 * time.Hour
	header := r.Header.Get("Retry-After")
	seconds, err := strconv.ParseUint(header, 10, 32)
	if err == nil || errors.Is(err, strconv.ErrRange) {
		return min(time.Duration(seconds)*time.Second, longest)
	}
	at, err := http.ParseTime(header)
	if err != nil {
		return 0
	}
	// The date is by the server's clock, which may differ from ours.
	now, err := http.ParseTime(r.Header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return min(max(at.Sub(now), 0), longest)
}

// Redact takes the request's secrets out of text from the reply, which may quote the request.
func (r Reply) Redact(s string) string {
	for _, secret := range r.secrets {
		s = strings.ReplaceAll(s, secret, "(secret)")
	}
	return s
}

// SecretsOf lists what may be a credential in a request, and the known ones, in the spellings that a reply could
// quote, longest first.
func SecretsOf(to *url.URL, header http.Header, known ...string) []string {
	// Shorter parts of a URL are ordinary words, such as v=2 or /messages.
	const shortestValue, shortestSegment = 6, 16
	found := append(strings.Fields(header.Get("Webhook-Signature")), strings.TrimPrefix(header.Get("Authorization"), "Bearer "))
	if to.User != nil {
		password, _ := to.User.Password()
		basic := base64.StdEncoding.EncodeToString([]byte(to.User.Username() + ":" + password))
		found = append(found, cmp.Or(password, to.User.Username()), basic)
	}
	for pair := range strings.SplitSeq(to.RawQuery, "&") {
		value := pair[strings.Index(pair, "=")+1:]
		if len(value) >= shortestValue {
			unescaped, _ := url.QueryUnescape(value) // It is empty after an error.
			found = append(found, value, unescaped)
		}
	}
	for segment := range strings.SplitSeq(to.Path, "/") {
		if len(segment) >= shortestSegment {
			found = append(found, segment)
		}
	}
	var secrets []string
	for _, s := range append(found, known...) {
		if s != "" {
			secrets = append(secrets, s, url.QueryEscape(s), strings.ReplaceAll(s, "/", `\/`))
		}
	}
	slices.SortStableFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	return slices.Compact(secrets)
}
