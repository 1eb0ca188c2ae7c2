// Package hook verifies the webhooks of senders that know nothing of Crosswalk, and makes deliveries of them.
package hook

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/format/jq"
	"github.com/crosswalk/crosswalk/internal/intake"
)

// Hook is an entry under http.hooks, with its secrets revealed.
type Hook struct {
	config.Sender
	Name string

	mapping   string
	tolerance config.Duration
	// url is "" if the address is taken from each request.
	url       string
	keys      [][]byte
	handshake *jq.Program
}

// defaultTolerance is that of Slack, HubSpot, Stripe and Standard Webhooks.
const defaultTolerance = config.Duration(5 * time.Minute)

// New checks an entry's secrets.
func New(cfg *config.Config, name string) (*Hook, error) {
	entry := cfg.HTTP.Hooks[name]
	h := &Hook{Sender: entry.Sender(), Name: name, mapping: entry.Mapping, tolerance: cmp.Or(entry.Verify.Tolerance, defaultTolerance)}
	if err := h.prepare(entry.Verify); err != nil {
		return nil, fmt.Errorf("http.hooks.%s: %w", name, err)
	}
	return h, nil
}

func (h *Hook) prepare(v config.Verify) (err error) {
	for i, s := range v.Secrets {
		secret, err := s.Reveal()
		if err != nil {
			return err
		}
		key, err := h.keyOf(secret)
		if err != nil {
			return fmt.Errorf("secret %d %w", i+1, err)
		}
		h.keys = append(h.keys, key)
	}
	h.url = v.URL
	if h.Handshake != nil {
		h.handshake, err = jq.Compile(h.Handshake.JQ.Source(), jq.Options{})
	}
	return err
}

// keyOf returns the bytes that a secret stands for.
func (h *Hook) keyOf(secret string) ([]byte, error) {
	_, password, _ := strings.Cut(secret, ":")
	switch written := h.Proofs[0].Key; {
	case strings.TrimSpace(secret) == "":
		return nil, errors.New("is empty, so anyone could sign")
	case h.Kind == config.Basic && password == "":
		return nil, errors.New("must be written USER:PASSWORD")
	case strings.HasPrefix(secret, "whpk_") && written != "":
		return nil, errors.New("begins with whpk_, and public keys are not supported")
	case written != "":
		key, err := decode(written, strings.TrimPrefix(secret, "whsec_"))
		if err != nil || len(key) == 0 {
			return nil, fmt.Errorf("must be %s, or whsec_ followed by %[1]s", written)
		}
		return key, nil
	}
	return []byte(secret), nil
}

// All returns each hook under its name.
func All(cfg *config.Config) (map[string]*Hook, error) {
	hooks := map[string]*Hook{}
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(cfg.HTTP.Hooks)) {
		h, err := New(cfg, name)
		hooks[name], errs = h, append(errs, err)
	}
	return hooks, errors.Join(errs...)
}

// Way names the hook among the ways in.
func (h *Hook) Way() string { return "hook:" + h.Name }

// Delivery returns what the mapping is to see of a verified request, whose body has been unpacked.
func (h *Hook) Delivery(header http.Header, body []byte) intake.Delivery {
	body = h.payload(header, body)
	shown := header.Clone()
	shown.Del("Content-Encoding")
	for _, p := range h.Proofs {
		shown.Del(p.Header)
		if p.Field != "" {
			body, _ = takeTokens(body, p.Field)
		}
	}
	return intake.Delivery{
		Way: h.Way(), ID: h.deliveryID(header, body), Mapping: h.mapping, OwnSource: true,
		Headers: intake.Headers(shown), Body: body,
	}
}

// deliveryID is never made of the body's bytes. A value that changes and changes back would be lost as a duplicate.
func (h *Hook) deliveryID(header http.Header, body []byte) (id string) {
	if h.IDField != "" {
		var event map[string]json.RawMessage
		_ = json.Unmarshal(body, &event) // The mapping reports a body that is no JSON.
		_ = json.Unmarshal(event[h.IDField], &id)
		return id
	}
	for _, name := range h.IDHeaders {
		id = cmp.Or(id, header.Get(name))
	}
	return id
}

// payload returns the JSON that a sender has wrapped in a form, and any other body as it is.
func (h *Hook) payload(header http.Header, body []byte) []byte {
	if h.Payload == "" || !isForm(header) || !bytes.HasPrefix(body, []byte(h.Payload+"=")) {
		return body
	}
	form, err := url.ParseQuery(string(body))
	if err != nil {
		return body
	}
	return []byte(form.Get(h.Payload))
}

func isForm(header http.Header) bool {
	kind, _, _ := mime.ParseMediaType(header.Get("Content-Type"))
	return kind == "application/x-www-form-urlencoded"
}
