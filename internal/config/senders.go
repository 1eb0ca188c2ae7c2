package config

import (
	"cmp"
	"net/http"
	"slices"
)

// Sender is all that a hook knows of the way in which its sender calls.
type Sender struct {
	// Kind is HMAC, Shared or Basic.
	Kind Scheme
	// Proofs has several where the headers go by several names. The first that a request has counts.
	Proofs    []Proof
	Handshake *Handshake
	Answer    *Reply
	// A delivery is named by the first of IDHeaders that it has, or by IDField of its body.
	IDHeaders []string
	IDField   string
	// Payload is the field of a form that holds the body itself.
	Payload string
}

// Sender returns the hook's scheme, spelled out.
func (h Hook) Sender() Sender {
	s, preset := senders[h.Verify.Scheme]
	if !preset {
		s = Sender{Kind: h.Verify.Scheme, Proofs: []Proof{h.Verify.Proof}}
	}
	s.Kind, s.Handshake, s.Answer = cmp.Or(s.Kind, HMAC), cmp.Or(h.Handshake, s.Handshake), cmp.Or(h.Answer, s.Answer)
	if s.IDHeaders == nil {
		s.IDHeaders = []string{"Idempotency-Key"}
	}
	s.Proofs = slices.Clone(s.Proofs)
	for i := range s.Proofs {
		switch p := &s.Proofs[i]; s.Kind {
		case HMAC:
			p.Signed = cmp.Or(p.Signed, SignedBody)
		case Basic:
			p.Header = "Authorization"
		}
	}
	return s
}

var plainOK = &Reply{Status: http.StatusOK}

var standardWebhooks = Sender{
	Proofs:    []Proof{standardProof("Webhook"), standardProof("Svix")},
	IDHeaders: []string{"Webhook-Id", "Svix-Id"},
}

// senders has the vendors' schemes.
var senders = map[Scheme]Sender{
	"github": {
		Proofs:    []Proof{{Header: "X-Hub-Signature-256", Prefix: "sha256=", Encoding: Hex}},
		Handshake: handshake(`select(.headers["x-github-event"] == "ping") | ""`, false),
		IDHeaders: []string{"X-GitHub-Delivery"}, Payload: "payload",
	},
	"hubspot": {Proofs: []Proof{{
		Header: "X-HubSpot-Signature-v3", Encoding: Base64,
		Signed: "{method}{url}{body}{time}", TimeHeader: "X-HubSpot-Request-Timestamp",
	}}},
	"hubspot_v1": {Proofs: []Proof{{Header: "X-HubSpot-Signature", Encoding: Hex, Signed: "{secret}{body}"}}},
	"microsoft_graph": {
		Kind: Shared, Proofs: []Proof{{Field: "clientState"}},
		Handshake: handshake(`.query.validationToken // empty`, true),
	},
	"shopify": {
		Proofs: []Proof{{Header: "X-Shopify-Hmac-SHA256", Encoding: Base64}}, IDHeaders: []string{"X-Shopify-Webhook-Id"},
	},
	"slack": {
		Proofs: []Proof{{
			Header: "X-Slack-Signature", Prefix: "v0=", Encoding: Hex,
			Signed: "v0:{time}:{body}", TimeHeader: "X-Slack-Request-Timestamp",
		}},
		Handshake: handshake(`.body | objects | select(.type == "url_verification") | .challenge`, false),
		Answer:    plainOK, IDField: "event_id", Payload: "payload",
	},
	"standard": standardWebhooks,
	"stripe": {
		Proofs: []Proof{{
			Header: "Stripe-Signature", Prefix: "v1=", Encoding: Hex,
			Signed: "{time}.{body}", TimeHeader: "Stripe-Signature", TimePrefix: "t=",
		}},
		IDField: "id",
	},
	"svix": standardWebhooks,
	"twilio": {
		Proofs:    []Proof{{Header: "X-Twilio-Signature", Encoding: Base64, Algorithm: SHA1, Signed: "{url}{form}"}},
		Answer:    &Reply{Status: http.StatusOK, Body: "<Response/>", ContentType: "text/xml"},
		IDHeaders: []string{"I-Twilio-Idempotency-Token"},
	},
	// Its delivery id is made of the time in seconds, so two deliveries can share one.
	"woocommerce": {
		Proofs:    []Proof{{Header: "X-WC-Webhook-Signature", Encoding: Base64}},
		Handshake: handshake(`.body | objects | select(keys == ["webhook_id"]) | ""`, true), Answer: plainOK,
	},
	"xero": {Proofs: []Proof{{Header: "X-Xero-Signature", Encoding: Base64}}, Answer: plainOK},
}

func standardProof(name string) Proof {
	return Proof{
		Header: name + "-Signature", Prefix: "v1,", Encoding: Base64, Key: Base64,
		Signed: "{header." + name + "-Id}.{time}.{body}", TimeHeader: name + "-Timestamp",
	}
}

// handshake leaves the program to be compiled by the hook that uses it.
func handshake(source string, unsigned bool) *Handshake {
	return &Handshake{JQ: &Program{source: source}, Unsigned: unsigned}
}
