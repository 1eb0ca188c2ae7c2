package intake

import (
	"cmp"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// Each record is kept with its headers, so they have a limit. The longest are left out first.
const mostHeaderBytes = 16 << 10

// credential matches the name of a header that may prove who the sender is.
var credential = regexp.MustCompile(`(^|[^a-z])(o?auth|jwt|sig|pass|pwd|session)([^a-z]|$)|authoriz|authentic|cookie|` +
	`token|secret|passw|passphrase|credential|signature|hmac|assertion|bearer|` +
	`(api|app|application|access|client|private|shared|subscription|functions|license|webhook|hook)[-_.]?key`)

// Headers joins the values of each of a request's headers.
func Headers(h http.Header) map[string]string {
	joined := make(map[string]string, len(h))
	for name, values := range h {
		joined[name] = strings.Join(values, ", ")
	}
	return joined
}

// Visible returns the headers that a mapping sees and that are kept: names in lower case, and no credential.
func Visible(headers map[string]string) map[string]string {
	names := slices.SortedFunc(maps.Keys(headers), func(a, b string) int {
		return cmp.Or(cmp.Compare(len(headers[a]), len(headers[b])), cmp.Compare(a, b))
	})
	seen, size := map[string]string{}, 0
	for _, name := range names {
		lower := strings.ToLower(name)
		if credential.MatchString(lower) {
			continue
		}
		size += len(name) + len(headers[name])
		if size > mostHeaderBytes {
			break
		}
		seen[lower] = strings.ToValidUTF8(headers[name], "\uFFFD")
	}
	return seen
}
