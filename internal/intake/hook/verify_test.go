package hook_test

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/intake/hook"
)

func newHook(verify string) (*hook.Hook, error) {
	file, err := config.ReadFile("test.yaml", strings.NewReader(
		"mappings: {m: {format: json, source: S, type: t, ids: {S: id}}}\nhttp: {hooks: {h: {mapping: m, verify: {"+verify+"}}}}"))
	if err != nil {
		return nil, err
	}
	return hook.New(&config.Config{File: file}, "h")
}

// request has its headers as lines.
type request struct{ verify, headers, body string }

func (r request) header() http.Header {
	header := http.Header{}
	for line := range strings.SplitSeq(r.headers, "\n") {
		name, value, _ := strings.Cut(line, ": ")
		header.Add(name, value)
	}
	return header
}

func (r request) check(t *testing.T, at time.Time) error {
	t.Helper()
	h, err := newHook(r.verify)
	require.NoError(t, err)
	// The line ":url: …" has the address that was called.
	sent := httptest.NewRequestWithContext(t.Context(), http.MethodPost, cmp.Or(r.header().Get(":url"), "/v1/hooks/h"), nil)
	sent.Header = r.header()
	v := h.Verifier(sent)
	_, err = io.WriteString(v, r.body)
	require.NoError(t, err)
	return v.Verify(at)
}

func (r request) with(old, replacement string) request {
	replace := strings.NewReplacer(old, replacement).Replace
	return request{replace(r.verify), replace(r.headers), replace(r.body)}
}

var (
	signedAt = time.Unix(1614265330, 0)

	// GitHub's manual has this one, and the libraries of Standard Webhooks the next.
	github = request{
		`scheme: github, secrets: ["It's a Secret to Everybody"]`,
		"X-Hub-Signature-256: sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17", "Hello, World!",
	}
	standard = request{
		`scheme: standard, secrets: ["whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"]`,
		"webhook-id: msg_p5jXN8AQM9LWM0D4loKWxJek\nwebhook-timestamp: 1614265330\n" +
			"webhook-signature: v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=", `{"test": 2432232314}`,
	}
	rfc7617 = request{`scheme: basic, secrets: ["Aladdin:open sesame"]`, "Authorization: Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ==", ""}
	rfc4231 = request{
		`scheme: hmac, header: X-Sum, encoding: hex, secrets: ["Jefe"]`,
		"X-Sum: 5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843", "what do ya want for nothing?",
	}
	rfc2202 = request{
		`scheme: hmac, header: X-Sum, encoding: hex, algorithm: sha1, prefix: "HMAC ", secrets: ["Jefe"]`,
		"X-Sum: HMAC EFFCDF6AE5EB2FA2D27416D5F184DF9C259A7C79", "what do ya want for nothing?",
	}

	// Shopify and Stripe publish no example with its secret. OpenSSL made these.
	shopify = request{`scheme: shopify, secrets: ["hush"]`, "X-Shopify-Hmac-Sha256: VnKUjZsLuN5iZWjn5EntcBVCF9kMN43LglzCE1/GSeY=", `{"id":1}`}
	stripe  = request{
		`scheme: stripe, secrets: ["whsec_test"]`,
		"Stripe-Signature: t=1614265330,v1=347e9afe3d74ec4c5cbefd270edc9246513ae3da7b375223e302560fbd4146eb", `{"id":"evt_1"}`,
	}
	sha512 = request{
		`scheme: hmac, header: X-Sum, encoding: base64, algorithm: sha512, secrets: ["hush"]`,
		"X-Sum: 9ChcdhuX/CjmAmHRiqlKm1kpCE5cmFeOE3EcY6zVOyTRiCMyt1Ui2rmTa9yt250yKaFfCWaaG/k5ZEMwAnfPWg==", `{"id":1}`,
	}
)

func TestEachSchemePassesItsExampleAndNothingElse(t *testing.T) {
	for _, r := range []request{github, standard, rfc7617, rfc4231, rfc2202, shopify, stripe, sha512} {
		require.NoError(t, r.check(t, signedAt), r.verify)
		require.NoError(t, r.with(`secrets: [`, `secrets: ["${NEW}", `).rotating(t).check(t, signedAt), r.verify)

		wrong := []request{
			{r.verify, "Other: 1", r.body},
			{r.verify, r.headers[:len(r.headers)-4], r.body},
			{r.verify, r.headers[:strings.LastIndex(r.headers, ": ")+2], r.body},
			r.with(`"]`, `BBBB"]`),
		}
		if r != rfc7617 {
			wrong = append(wrong, request{r.verify, r.headers, r.body + "\n"})
		}
		for _, w := range wrong {
			require.ErrorIs(t, w.check(t, signedAt), hook.ErrUnverified, "%+v", w)
		}
	}
}

// rotating sets NEW to a secret that suits the scheme.
func (r request) rotating(t *testing.T) request {
	t.Helper()
	t.Setenv("NEW", "whsec_AAAA")
	if strings.Contains(r.verify, "basic") {
		t.Setenv("NEW", "new:password")
	}
	return r
}

func TestOneSignatureAmongSeveralIsEnoughIfItHasTheRightVersion(t *testing.T) {
	for _, r := range []request{
		stripe.with(",v1=", ",v0=00,v1=zz,v1=00,v1="),
		standard.with("v1,", "v1a,AAAA v1,AAAA v1,"),
		rfc4231.with("X-Sum: ", "X-Sum: 00, "),
		rfc4231.with("X-Sum: ", "X-Sum: 00\nX-Sum: "),
	} {
		require.NoError(t, r.check(t, signedAt), r.headers)
	}
	for _, r := range []request{
		stripe.with("v1=", "v0="), standard.with("v1,", "v2,"), github.with("sha256=", ""), github.with("-256:", ":"),
		standard.with("msg_", "other_"), standard.with("1614265330", "1614265331"), stripe.with("t=1614265330", "t=1614265331"),
	} {
		require.ErrorIs(t, r.check(t, signedAt), hook.ErrUnverified, r.headers)
	}
}

func TestASignedTimeMustBeNearOurs(t *testing.T) {
	for _, r := range []request{stripe, standard} {
		for _, side := range []time.Duration{-1, 1} {
			require.NoError(t, r.check(t, signedAt.Add(side*300*time.Second)))
			require.ErrorContains(t, r.check(t, signedAt.Add(side*301*time.Second)), "not within 5m")
		}
		require.NoError(t, r.with("scheme:", "tolerance: 1h, scheme:").check(t, signedAt.Add(time.Hour)))
	}
	for _, stamp := range []string{"", "soon", "9223372036854775807", "-9223372036854775808"} {
		mac := hmac.New(sha256.New, []byte("whsec_test"))
		mac.Write([]byte(stamp + "."))
		r := request{stripe.verify, "Stripe-Signature: t=" + stamp + ",v1=" + hex.EncodeToString(mac.Sum(nil)), ""}
		require.ErrorContains(t, r.check(t, signedAt), "time stamp")
	}
}

func TestAHookThatCouldNotVerifyIsAConfigurationError(t *testing.T) {
	t.Setenv("EMPTY", "")
	t.Setenv("BLANK", " ")
	const described = "scheme: hmac, secrets: SECRET, header: X, encoding: hex, "
	for verify, want := range map[string]string{
		``:                                                         "needs verify",
		`scheme: github, secrets: []`:                              "needs verify",
		`scheme: github, secrets: [SECRET, ""]`:                    "empty secret",
		`scheme: github, secrets: [null]`:                          "empty secret",
		`scheme: github, secrets: "${EMPTY}"`:                      "EMPTY is not set",
		`scheme: github, secrets: "${BLANK}"`:                      "is empty",
		`scheme: standard, secrets: whsec_`:                        "followed by base64",
		`scheme: standard, secrets: whpk_SECRET`:                   "public keys",
		`scheme: basic, secrets: "SECRET:"`:                        "USER:PASSWORD",
		`scheme: hmac, secrets: SECRET`:                            "needs a header",
		`scheme: github, secrets: SECRET, header: X`:               "go with the scheme hmac",
		`scheme: shopify, secrets: SECRET, tolerance: 1m`:          "signs no time",
		`scheme: slack, secrets: SECRET, url: "https://a.example"`: "signs no address",
		`scheme: token, secrets: SECRET`:                           "either a header",
		`scheme: token, secrets: SECRET, header: X, field: y`:      "either a header",
		described + `signed: "{time}", time_header: T`:             "must have {body}",
		described + `signed: "{time}.{body}"`:                      "go together",
		described + `signed: "{timestamp}{body}"`:                  "signed has {timestamp}",
	} {
		_, err := newHook(verify)
		require.ErrorContains(t, err, want, verify)
		require.NotContains(t, err.Error(), "SECRET")
	}
}
