package hook

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/text"
)

// ErrUnverified refuses a request that does not prove to be its sender's. No error shows a secret or a signature.
var ErrUnverified = errors.New("the request is not verified")

// mostHeld bounds a stranger's body, where it must be read to be judged.
const mostHeld = 1 << 20

// Verifier checks one request. The body is written to it as it arrives, so a stranger's need not be held whole.
type Verifier struct {
	hook    *Hook
	request *http.Request
	proof   config.Proof
	sums    []sum
	// held is the body, if it is needed and size is within mostHeld.
	held bytes.Buffer
	size int
}

// Verifier begins to check a request.
func (h *Hook) Verifier(r *http.Request) *Verifier {
	present := slices.IndexFunc(h.Proofs, func(p config.Proof) bool { return r.Header.Get(p.Header) != "" })
	v := &Verifier{hook: h, request: r, proof: h.Proofs[max(present, 0)]}
	if h.Kind == config.HMAC {
		v.beginSums()
	}
	return v
}

func (v *Verifier) signsForm() bool { return strings.Contains(v.proof.Signed, config.SignedForm) }

func (v *Verifier) readsBody() bool { return v.signsForm() || v.proof.Field != "" }

// Write never fails.
func (v *Verifier) Write(p []byte) (int, error) {
	if v.size += len(p); v.size <= mostHeld && (v.readsBody() || v.hook.handshake != nil) {
		v.held.Write(p)
	}
	if !v.signsForm() {
		for _, s := range v.sums {
			_, _ = s.Write(p)
		}
	}
	return len(p), nil
}

// Verify judges, once, a request whose body has been written and that began to arrive at the given time.
func (v *Verifier) Verify(arrived time.Time) error {
	if cause := v.fault(arrived); cause != "" {
		return fmt.Errorf("%w: %s", ErrUnverified, cause)
	}
	return nil
}

func (v *Verifier) fault(arrived time.Time) string {
	p, header := v.proof, v.request.Header
	switch {
	case p.Header != "" && header.Get(p.Header) == "":
		return "it lacks the header " + p.Header
	case v.readsBody() && v.size > mostHeld:
		return fmt.Sprintf("its body is over this scheme's limit of %d bytes", mostHeld)
	case v.hook.Kind == config.HMAC:
		return v.signatureFault(arrived)
	case v.hook.Kind == config.Basic:
		if user, password, _ := v.request.BasicAuth(); !v.isSecret(user + ":" + password) {
			return "the user or the password is wrong"
		}
	case p.Field != "":
		_, tokens := takeTokens(v.held.Bytes(), p.Field)
		if len(tokens) == 0 || slices.ContainsFunc(tokens, func(token string) bool { return !v.isSecret(token) }) {
			return "its " + p.Field + " is missing, or is none of the secrets"
		}
	default:
		if token, ok := strings.CutPrefix(header.Get(p.Header), p.Prefix); !ok || !v.isSecret(token) {
			return "its header " + p.Header + " has none of the secrets"
		}
	}
	return ""
}

func (v *Verifier) signatureFault(arrived time.Time) string {
	var form string
	if v.signsForm() {
		var err error
		if form, err = sortedForm(v.held.String()); err != nil {
			return "its body is no form"
		}
	}
	fits := v.signatureFits(form)
	switch address := v.addresses()[0]; {
	case !fits && address != "" && v.hook.url == "":
		return fmt.Sprintf("no signature in %s fits the body, a secret and the address %q; if the sender calls another, set verify.url",
			v.proof.Header, text.Clip(strings.SplitN(address, "?", 2)[0], 200))
	case !fits:
		return fmt.Sprintf("no signature in %s fits the body and a secret", v.proof.Header)
	case v.proof.TimeHeader != "" && !isRecent(v.stamp(), arrived, time.Duration(v.hook.tolerance)):
		return fmt.Sprintf("its time stamp is not within %s of the worker's clock", v.hook.tolerance)
	}
	return ""
}

// isSecret compares hashes, so that its timing does not even tell a secret's length.
func (v *Verifier) isSecret(token string) bool {
	sent := sha256.Sum256([]byte(token))
	return slices.ContainsFunc(v.hook.keys, func(key []byte) bool {
		expected := sha256.Sum256(key)
		return hmac.Equal(sent[:], expected[:])
	})
}
