// Package webhook is the handler that posts messages to an endpoint, signed after Standard Webhooks.
package webhook

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/crosswalk/crosswalk/internal/caller"
	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/message"
)

// Endpoint is one type's webhook.
type Endpoint struct {
	URL      *url.URL
	eraseURL *url.URL
	rules    message.Rules
	signers  []*standard.Webhook
}

// New checks a type's webhook. Its errors show neither the URL nor the secret.
func New(cfg *config.Config, typ string) (*Endpoint, error) {
	e := &Endpoint{rules: cfg.Rules()}
	hook := cfg.Types[typ].Webhook
	var err error
	e.URL, err = parseURL("url", hook.URL)
	errs := []error{err}
	if hook.EraseURL != "" {
		e.eraseURL, err = parseURL("erase_url", hook.EraseURL)
		errs = append(errs, err)
	}
	for _, secret := range hook.Secret {
		signer, err := newSigner(secret)
		e.signers, errs = append(e.signers, signer), append(errs, err)
	}
	if err := errors.Join(errs...); err != nil {
		return nil, fmt.Errorf("types.%s.webhook: %w", typ, err)
	}
	return e, nil
}

func parseURL(key string, s config.Secret) (*url.URL, error) {
	address, err := s.Reveal()
	if err != nil {
		return nil, err
	}
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, fmt.Errorf("the %s must begin with http:// or https://", key)
	}
	return u, nil
}

func newSigner(s config.Secret) (*standard.Webhook, error) {
	secret, err := s.Reveal()
	if err != nil {
		return nil, err
	}
	const shortest = len("whsec_") + 32 // 24 bytes.
	signer, err := standard.NewWebhook(secret)
	if err != nil || len(secret) < shortest {
		return nil, errors.New("the secret must be whsec_ followed by 24 or more random bytes in base64")
	}
	return signer, nil
}

// Handler returns the endpoint as a handler. An own id that Crosswalk has not met is passed on, for the endpoint to adopt.
func (e *Endpoint) Handler() handler.Handler {
	h := handler.Handler{Apply: e.apply, Exists: identity.Met, External: true}
	if e.eraseURL != nil {
		h.Erase = e.erase
	}
	return h
}

type object struct {
	Type    string `json:"type"`
	ID      string `json:"id"`
	Deleted bool   `json:"deleted"`
	Self    bool   `json:"self,omitempty"`
}

type request struct {
	Message json.RawMessage      `json:"message"`
	Object  *object              `json:"object"`
	OwnIDs  []string             `json:"own_ids"`
	Refs    map[string][]*object `json:"refs"`
	Attempt int                  `json:"attempt"`
	Raw     []byte               `json:"raw,omitempty"`
	Changed *changed             `json:"changed,omitempty"`
}

// changed names the chosen values that the endpoint has not had yet.
type changed struct {
	Fields []string `json:"fields"`
	Refs   []string `json:"refs"`
}

func (e *Endpoint) body(ctx context.Context, d *handler.Delivery, attempt int) ([]byte, error) {
	envelope, err := message.Encode(&d.Message)
	if err != nil {
		return nil, err
	}
	r := request{Message: envelope, OwnIDs: []string{}, Refs: map[string][]*object{}, Attempt: attempt}
	if d.Raw != nil {
		if r.Raw, err = d.Raw(ctx); err != nil {
			return nil, err
		}
	}
	if d.Choice != nil {
		r.Changed = &changed{Fields: append([]string{}, d.Choice.Fields...), Refs: append([]string{}, d.Choice.Refs...)}
	}
	if d.Object != nil {
		r.Object = &object{Type: d.Message.Type, ID: d.Object.ID, Deleted: d.Object.Deleted}
	}
	for _, id := range d.Message.ID {
		if d.Object == nil && !e.rules.Foreign(id) {
			r.OwnIDs = append(r.OwnIDs, id.EntityID)
		}
	}
	for name, refs := range d.Refs {
		r.Refs[name] = make([]*object, len(refs))
		for i, ref := range refs {
			if ref.ID != "" || ref.Self {
				r.Refs[name][i] = &object{Type: ref.Type, ID: ref.ID, Deleted: ref.Deleted, Self: ref.Self}
			}
		}
	}
	return json.Marshal(r)
}

func (e *Endpoint) apply(ctx context.Context, tx pgx.Tx, d *handler.Delivery) (string, error) {
	c, err := currentCall(ctx, tx, d)
	if err != nil {
		return "", err
	}
	body, err := e.body(ctx, d, c.Attempt)
	if err != nil {
		return "", err
	}
	if c.Digest == nil {
		return "", c.begin(body)
	}
	id, key := c.keys(d, body)
	headers, err := e.sign(id, body)
	if err != nil {
		return "", err
	}
	headers.Set("Idempotency-Key", key)
	headers.Set("Crosswalk-Attempt", strconv.Itoa(d.Attempt))
	response, err := caller.PostJSON(ctx, e.URL, headers, body, longestRefusal)
	if err != nil {
		return "", fmt.Errorf("the webhook did not answer: %w", err)
	}
	return e.read(newReply(response), c, d)
}

// sign returns the headers of Standard Webhooks.
func (e *Endpoint) sign(id string, body []byte) (_ http.Header, err error) {
	now := time.Now()
	signatures := make([]string, len(e.signers))
	for i, signer := range e.signers {
		if signatures[i], err = signer.Sign(id, now, body); err != nil {
			return nil, err
		}
	}
	return http.Header{
		"Webhook-Id": {id}, "Webhook-Timestamp": {strconv.FormatInt(now.Unix(), 10)},
		"Webhook-Signature": {strings.Join(signatures, " ")},
	}, nil
}
