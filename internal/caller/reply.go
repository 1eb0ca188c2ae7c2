package caller

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/crosswalk/crosswalk/internal/format/jq"
)

// Reply is a response with its body read.
type Reply struct {
	Code   int
	Header http.Header
	// Body is cut off one byte past the limit.
	Body []byte

	// From is the request's URL, which may hold a secret.
	From    *url.URL
	limit   int64
	secrets []string
}

// Status returns the code with its standard text. The server's own could say anything.
func (r Reply) Status() string { return fmt.Sprintf("%d %s", r.Code, http.StatusText(r.Code)) }

// RetryAfter returns the pause that the server asks for, up to a day, or 0.
func (r Reply) RetryAfter() time.Duration {
	const longest = 24 * time.Hour
	header := r.Header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(strings.TrimSpace(header), 64); err == nil && seconds >= 0 {
		return time.Duration(min(seconds, longest.Seconds()) * float64(time.Second))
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

// JSON returns the body for jq, which is null if there is none.
func (r Reply) JSON() (jq.Value, error) {
	const deepest = 1000
	if err := r.Whole(); err != nil {
		return nil, err
	}
	body := bytes.TrimSpace(bytes.TrimPrefix(r.Body, []byte("\ufeff")))
	if len(body) == 0 {
		return nil, nil //nolint:nilnil // JSON's null.
	}
	v, err := jq.Decode(body, deepest)
	if err != nil {
		return nil, errors.New("it is not JSON")
	}
	return v, nil
}

// Headers returns them for jq, with their names in lower case.
func (r Reply) Headers() map[string]jq.Value {
	headers := map[string]jq.Value{}
	for name := range r.Header {
		headers[strings.ToLower(name)] = r.Header.Get(name)
	}
	return headers
}

// Whole refuses a body that has been cut off.
func (r Reply) Whole() error {
	if limit := cmp.Or(r.limit, LongestReply); int64(len(r.Body)) > limit {
		return fmt.Errorf("it is over the limit of %d bytes", limit)
	}
	return nil
}

// SaysNo reports whether a body tells of a failure in one of the usual ways.
func SaysNo(body jq.Value) bool {
	members, _ := body.(map[string]jq.Value)
	return members["ok"] == false || members["success"] == false ||
		!slices.Contains([]string{"", "[]", "{}", "0", "false"}, plain(members["errors"]))
}

// passing has the words by which well-known APIs tell of a lock or a limit, under a status that means a refusal.
var passing = regexp.MustCompile(
	`(?i)unable.to.lock.row|\b(row|record).(is.)?locked|lock.timeout|deadlock|throttled|request.limit.exceeded|rate.limit(.exceeded|ed)`)

// Passes reports whether a refusal is only for the moment.
func (r Reply) Passes() bool { return passing.Match(r.Body) }
