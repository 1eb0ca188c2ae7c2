package httpapi

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"golang.org/x/time/rate"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/intake/hook"
	"github.com/crosswalk/crosswalk/internal/ops/sendops"
)

const (
	hookRoute = "POST /v1/hooks/{name}"
	// hookTimeout ends the storing of a request while the server can still answer it.
	hookTimeout = 45 * time.Second
)

// MountHooks is Mount for a listener that serves nothing but the hooks.
func (a *API) MountHooks(mux *http.ServeMux) {
	mount(mux, map[string]http.Handler{hookRoute: a.hooks()}, "no such route; this address serves only hooks")
}

// hooks serves them all. They have room and turns of their own, so that strangers cannot crowd the API out.
type hooks struct {
	*API
	uploads  *uploads
	warnings map[string]*rate.Sometimes
}

func (a *API) hooks() *hooks {
	uploads := newUploads(a.Log, int64(a.Ops.Config.MaxRequestBytes))
	all := &hooks{API: a, uploads: uploads, warnings: map[string]*rate.Sometimes{}}
	for name := range a.Hooks {
		all.warnings[name] = &rate.Sometimes{Interval: time.Minute}
	}
	return all
}

// ServeHTTP needs no token. It refuses no query, since senders put what they like there.
func (a *hooks) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h := a.Hooks[r.PathValue("name")]
	if h == nil {
		refuse(w, http.StatusNotFound, "no such hook")
		return
	}
	counts, answer, err := a.store(r, h)
	if err == nil {
		a.Delivered(h.Way(), counts)
		if answer == nil {
			reply(w, http.StatusAccepted, "application/json", counts)
		} else {
			answerWith(w, answer)
		}
		return
	}
	a.Refused(h.Way())
	// Anyone can send these, and so could flood the log.
	a.warnings[h.Name].Do(func() {
		a.Log.WarnContext(r.Context(), "a request to a hook was refused", "hook", h.Name, "error", err)
	})
	if !errors.Is(err, hook.ErrUnverified) {
		a.fail(w, r, err)
		return
	}
	// Some senders log in only when they are asked to.
	if h.Kind == config.Basic {
		w.Header().Set("WWW-Authenticate", `Basic realm="crosswalk", charset="UTF-8"`)
	}
	// Xero tries a wrong signature, and wants no body then either.
	if h.Answer != nil && h.Answer.Body == "" {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	refuse(w, http.StatusUnauthorized, err.Error())
}

// answerWith may repeat a stranger's text, which no browser must take for a page.
func answerWith(w http.ResponseWriter, a *config.Reply) {
	if a.Body != "" {
		w.Header().Set("Content-Type", cmp.Or(a.ContentType, "text/plain; charset=utf-8"))
	}
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(a.Status)
	_, _ = io.WriteString(w, a.Body) //nolint:gosec // A stranger's text goes out as plain text or JSON.
}

// store gives a request a turn only once it is verified. The answer is nil if the sender expects none in particular.
func (a *hooks) store(r *http.Request, h *hook.Hook) (counts intake.Counts, _ *config.Reply, err error) {
	arrived := time.Now()
	// A sender may sign before it compresses, or after.
	sent, unpacked := h.Verifier(r), h.Verifier(r)
	upload, err := a.uploads.receiveRequest(r, a.Ops.Config, true, sent, unpacked)
	if err != nil {
		return counts, nil, err
	}
	defer upload.close()
	if err = unpacked.Verify(arrived); err != nil && sent.Verify(arrived) == nil {
		err = nil
	}
	if answer := unpacked.Handshake(r.Context(), err == nil); answer != nil {
		return intake.Counts{Empty: 1}, answer, nil
	}
	if err != nil {
		return counts, nil, err
	}
	// Senders hang up after a few seconds, and some never try again.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), hookTimeout)
	defer cancel()
	err = upload.inTurn(ctx, func(whole io.Reader) error {
		body, err := io.ReadAll(whole)
		if err != nil {
			return err
		}
		outcomes, err := sendops.On(a.Ops).Deliver(ctx, h.Delivery(r.Header, body))
		counts = intake.Account(ctx, a.Log, outcomes)
		return err
	})
	return counts, h.Answer, err
}
