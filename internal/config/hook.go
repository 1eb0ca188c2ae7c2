package config

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"

	"github.com/crosswalk/crosswalk/internal/format/jq"
)

// Hook takes a sender's own webhooks. docs/connect/hooks.md describes it.
type Hook struct {
	Mapping string `yaml:"mapping"`
	Verify  Verify `yaml:"verify"`
	// These two replace the scheme's own.
	Handshake *Handshake `yaml:"handshake"`
	Answer    *Reply     `yaml:"answer"`
}

// Handshake answers the requests by which a sender tries a hook.
type Handshake struct {
	// JQ is given the request. What it yields is the answer, and the request is not stored.
	JQ *Program `yaml:"jq"`
	// Unsigned says that such requests carry no proof.
	Unsigned bool `yaml:"unsigned"`
}

// Reply is what a sender expects once its request is stored.
type Reply struct {
	Status      int    `yaml:"status"`
	Body        string `yaml:"body"`
	ContentType string `yaml:"content_type"`
}

// HasHookAddress reports whether the hooks have a listener of their own.
func (c *Config) HasHookAddress() bool { return c.HookAddress != "" && c.HookAddress != "off" }

// Verify says how a hook knows its sender.
type Verify struct {
	Scheme  Scheme  `yaml:"scheme"`
	Secrets Secrets `yaml:"secrets"`
	// Tolerance is how far a signed time may be from ours.
	Tolerance Duration `yaml:"tolerance"`
	// URL is the hook's address as its sender knows it, for a signature that covers it.
	URL   string `yaml:"url"`
	Proof `yaml:",inline"`
}

// Proof describes a signature of the scheme hmac, or where the scheme token has its secret.
type Proof struct {
	Header    string    `yaml:"header"`
	Prefix    string    `yaml:"prefix"`
	Encoding  Encoding  `yaml:"encoding"`
	Algorithm Algorithm `yaml:"algorithm"`
	// Signed is the text that is signed, with parts such as {body}.
	Signed string `yaml:"signed"`
	// TimeHeader holds {time}, after TimePrefix.
	TimeHeader string `yaml:"time_header"`
	TimePrefix string `yaml:"time_prefix"`
	// Key is how a secret is written, if it is not the key as text.
	Key Encoding `yaml:"key"`
	// Field is the key under which a body has its token.
	Field string `yaml:"field"`
}

// Scheme is a way to prove who sent a request.
type Scheme string

// The schemes that are not a vendor's.
const (
	HMAC   Scheme = "hmac"
	Shared Scheme = "token"
	Basic  Scheme = "basic"
)

// UnmarshalYAML implements yaml.NodeUnmarshaler.
func (s *Scheme) UnmarshalYAML(node ast.Node) error {
	return oneOf(node, s, append(slices.Sorted(maps.Keys(senders)), HMAC, Shared, Basic)...)
}

// Encoding is how a signature is written.
type Encoding string

// The encodings.
const (
	Hex    Encoding = "hex"
	Base64 Encoding = "base64"
)

// UnmarshalYAML implements yaml.NodeUnmarshaler.
func (e *Encoding) UnmarshalYAML(node ast.Node) error { return oneOf(node, e, Hex, Base64) }

// Algorithm is the hash of an HMAC.
type Algorithm string

// The algorithms.
const (
	SHA256 Algorithm = "sha256" // The default.
	SHA512 Algorithm = "sha512"
	SHA1   Algorithm = "sha1"
)

// UnmarshalYAML implements yaml.NodeUnmarshaler.
func (a *Algorithm) UnmarshalYAML(node ast.Node) error { return oneOf(node, a, SHA256, SHA512, SHA1) }

func (h Hook) validate(mappings map[string]Mapping) error {
	err := errors.Join(h.Verify.validate(), h.Handshake.compile(), h.Answer.validate())
	if h.Mapping == "" {
		return errors.Join(errors.New("needs a mapping"), err)
	}
	return errors.Join(checkMapping(h.Mapping, mappings), err)
}

func (h *Handshake) compile() error {
	switch {
	case h == nil:
		return nil
	case h.JQ == nil:
		return errors.New("handshake needs jq, which yields the answer")
	}
	return h.JQ.Compile("handshake.jq", jq.Options{})
}

func (a *Reply) validate() error {
	switch {
	case a == nil:
	case a.Status < 200 || a.Status > 299:
		return errors.New("answer needs a status from 200 to 299")
	case a.Status == http.StatusNoContent && a.Body != "":
		return errors.New("an answer with the status 204 cannot have a body")
	}
	return nil
}

func (v Verify) validate() error {
	described := v.Scheme == HMAC || v.Scheme == Shared
	signed := Hook{Verify: v}.Sender().Proofs[0].Signed
	switch {
	case v.Scheme == "" || len(v.Secrets) == 0:
		return errors.New("needs verify, with a scheme and secrets")
	case slices.ContainsFunc(v.Secrets, Secret.isEmpty):
		return errors.New("has an empty secret, with which anyone could sign")
	case !described && v.Proof != Proof{}:
		return fmt.Errorf("header, prefix, encoding, signed and their like go with the scheme hmac, not %s", v.Scheme)
	case v.Scheme == Shared && (v.Proof != Proof{Header: v.Header, Prefix: v.Prefix} && v.Proof != Proof{Field: v.Field} || v.Header+v.Field == ""):
		return errors.New("the scheme token needs either a header, with a prefix if it has one, or a field")
	case v.Tolerance != 0 && !strings.Contains(signed, SignedTime):
		return fmt.Errorf("the scheme %s signs no time, so it takes no tolerance", v.Scheme)
	case v.URL != "" && !strings.Contains(signed, SignedURL):
		return fmt.Errorf("the scheme %s signs no address, so it takes no url", v.Scheme)
	case v.Scheme == HMAC:
		return v.validateSignature(signed)
	}
	return nil
}

// The parts of a signed text. {header.NAME} is one too.
const (
	SignedBody   = "{body}"
	SignedForm   = "{form}"
	SignedTime   = "{time}"
	SignedMethod = "{method}"
	SignedURL    = "{url}"
	SignedSecret = "{secret}"
)

// SignedPart matches one of them, or what was meant to be one.
var SignedPart = regexp.MustCompile(`\{[^{}]*\}`)

func (p Proof) validateSignature(signed string) error {
	for _, part := range SignedPart.FindAllString(signed, -1) {
		if known := []string{SignedBody, SignedForm, SignedTime, SignedMethod, SignedURL, SignedSecret}; !slices.Contains(known, part) &&
			!strings.HasPrefix(part, "{header.") {
			return fmt.Errorf("signed has %s, which is none of %s and {header.NAME}", part, strings.Join(known, ", "))
		}
	}
	switch {
	case p.Header == "" || p.Encoding == "":
		return errors.New("the scheme hmac needs a header, and an encoding: hex or base64")
	case p.Field != "":
		return errors.New("field goes with the scheme token")
	case strings.Count(signed, SignedBody)+strings.Count(signed, SignedForm) != 1:
		return errors.New("signed must have {body} or {form}, once, or anyone could send another body under a signature")
	case strings.Contains(signed, SignedTime) != (p.TimeHeader != "") || p.TimePrefix != "" && p.TimeHeader == "":
		return errors.New("time_header and a {time} in signed go together")
	}
	return nil
}

// isEmpty also knows YAML's words for nothing, which a list takes as text.
func (s Secret) isEmpty() bool {
	return slices.Contains([]string{"", "null", "~"}, strings.ToLower(strings.TrimSpace(string(s))))
}
