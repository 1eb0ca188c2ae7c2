package hook

import (
	"crypto/hmac"
	"crypto/sha1" //nolint:gosec // Some senders offer nothing else, and an HMAC does not suffer from its collisions.
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/crosswalk/crosswalk/internal/config"
)

// sum is a signature in the making, for one secret and one address.
type sum struct {
	hash.Hash
	// tail is signed after the body.
	tail string
}

// beginSums signs what comes before the body.
func (v *Verifier) beginSums() {
	newHash := map[config.Algorithm]func() hash.Hash{
		"": sha256.New, config.SHA256: sha256.New, config.SHA1: sha1.New, config.SHA512: sha512.New,
	}[v.proof.Algorithm]
	head, tail, _ := strings.Cut(strings.Replace(v.proof.Signed, config.SignedForm, config.SignedBody, 1), config.SignedBody)
	for _, address := range v.addresses() {
		for _, key := range v.hook.keys {
			s := sum{Hash: hmac.New(newHash, key), tail: v.fill(tail, address, key)}
			if strings.Contains(v.proof.Signed, config.SignedSecret) {
				s.Hash = newHash()
			}
			_, _ = io.WriteString(s, v.fill(head, address, key))
			v.sums = append(v.sums, s)
		}
	}
}

func (v *Verifier) fill(signed, address string, key []byte) string {
	return config.SignedPart.ReplaceAllStringFunc(signed, func(part string) string {
		switch part {
		case config.SignedTime:
			return v.stamp()
		case config.SignedMethod:
			return v.request.Method
		case config.SignedURL:
			return address
		case config.SignedSecret:
			return string(key)
		}
		return v.request.Header.Get(strings.TrimSuffix(strings.TrimPrefix(part, "{header."), "}"))
	})
}

// unescape writes out the characters that HubSpot does before it signs an address.
var unescape = strings.NewReplacer(
	"%3A", ":", "%2F", "/", "%3F", "?", "%40", "@", "%21", "!", "%24", "$", "%27", "'", "%28", "(", "%29", ")", "%2A", "*", "%2C", ",", "%3B", ";")

// addresses lists what the sender may have signed as the address. A proxy hides whether it used TLS.
func (v *Verifier) addresses() []string {
	if !strings.Contains(v.proof.Signed, config.SignedURL) {
		return []string{""}
	}
	r, bases := v.request, []string{strings.SplitN(v.hook.url, "?", 2)[0]}
	if v.hook.url == "" {
		host := r.Host
		if forwarded := r.Header.Get("X-Forwarded-Host"); forwarded != "" {
			host, _, _ = strings.Cut(forwarded, ",")
		}
		bases = []string{"https://" + host + r.URL.EscapedPath(), "http://" + host + r.URL.EscapedPath()}
	}
	var all []string
	for _, address := range bases {
		if r.URL.RawQuery != "" {
			address += "?" + r.URL.RawQuery
		}
		all = append(all, address, unescape.Replace(address))
	}
	return slices.Compact(all)
}

// sortedForm writes each name and then its value, in the order of names, as Twilio does.
func sortedForm(body string) (string, error) {
	form, err := url.ParseQuery(body)
	var b strings.Builder
	for _, name := range slices.Sorted(maps.Keys(form)) {
		for _, value := range slices.Compact(slices.Sorted(slices.Values(form[name]))) {
			b.WriteString(name + value)
		}
	}
	return b.String(), err
}

// signatureFits passes over signatures of other versions, such as Stripe's v0.
func (v *Verifier) signatureFits(last string) bool {
	offered := values(v.request.Header, v.proof.Header, v.proof.Prefix)
	return slices.ContainsFunc(v.sums, func(s sum) bool {
		_, _ = io.WriteString(s, last+s.tail)
		expected := s.Sum(nil)
		return slices.ContainsFunc(offered, func(written string) bool {
			signature, err := decode(v.proof.Encoding, written)
			return err == nil && hmac.Equal(signature, expected)
		})
	})
}

// values returns those of a header's list that stand after a prefix. A comma or blank in the prefix separates nothing.
func values(h http.Header, name, prefix string) (all []string) {
	separates := func(r rune) bool { return (r == ',' || r == ' ') && !strings.ContainsRune(prefix, r) }
	for _, line := range h.Values(name) {
		for part := range strings.FieldsFuncSeq(line, separates) {
			if value, ok := strings.CutPrefix(strings.TrimSpace(part), prefix); ok {
				all = append(all, value)
			}
		}
	}
	return all
}

func decode(e config.Encoding, written string) ([]byte, error) {
	if e == config.Base64 {
		return base64.StdEncoding.DecodeString(written)
	}
	return hex.DecodeString(written)
}

func (v *Verifier) stamp() string {
	return append(values(v.request.Header, v.proof.TimeHeader, v.proof.TimePrefix), "")[0]
}

// isRecent reads a stamp as seconds, as milliseconds or by RFC 3339. At most one of them can be near.
func isRecent(stamp string, now time.Time, tolerance time.Duration) bool {
	near := func(t time.Time) bool { return now.Sub(t).Abs() <= tolerance }
	if n, err := strconv.ParseInt(stamp, 10, 64); err == nil {
		return near(time.Unix(n, 0)) || near(time.UnixMilli(n))
	}
	t, err := time.Parse(time.RFC3339, stamp)
	return err == nil && near(t)
}
