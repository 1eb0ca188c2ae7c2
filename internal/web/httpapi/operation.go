package httpapi

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/text"
	"github.com/crosswalk/crosswalk/internal/web/access"
)

// operation is a route to a function of ops. Its part of openapi.yaml is written from it: see spec_test.go.
type operation struct {
	pattern, summary string
	right            access.Right
	params           []string
	// body is nil for a route that takes no JSON. file says that it takes a file instead.
	body reflect.Type
	file bool
	// result is nil for a route that writes its own answer, in one of the media types.
	result reflect.Type
	media  []string
	status int
	// once says that it is an action, which takes an idempotency key.
	once bool
	run  func(*call) (result any, err error)
}

func operations() []operation {
	return slices.Concat(
		overviewRoutes(), messageRoutes(), objectRoutes(), identifierRoutes(), feedRoutes(), indexRoutes(), fileRoutes(), actionRoutes())
}

// call is one request to an operation.
type call struct {
	*ops.Ops
	api    *API
	w      http.ResponseWriter
	r      *http.Request
	ctx    context.Context //nolint:containedctx // It lasts as long as the request, or its action.
	caller *access.Caller
	query  url.Values
	// by is set for an action.
	by ops.Author
}

func (c *call) path(name string) string { return c.r.PathValue(name) }

const (
	keyHeader = "Idempotency-Key"
	// mostJSON has room for the longest request to translate.
	mostJSON = 8 << 20
	// longestAnswer is how long an operation has to answer. The server's own limit is for senders.
	longestAnswer = time.Hour
)

var errBadRequest = errors.New("bad request")

func badf(format string, args ...any) error {
	return fmt.Errorf("%w: %s", errBadRequest, fmt.Sprintf(format, args...))
}

func (a *API) serve(op operation) route {
	return taking(func(w http.ResponseWriter, r *http.Request, caller *access.Caller) {
		// Only a test's recorder has no deadline to set.
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(longestAnswer))
		result, err := op.run(&call{Ops: a.Ops, api: a, w: w, r: r, ctx: r.Context(), caller: caller, query: r.URL.Query()})
		_, repeat := result.(repeated)
		switch {
		case err != nil:
			a.fail(w, r, err)
		case repeat:
			reply(w, http.StatusOK, "application/json", result)
		case op.result != nil:
			reply(w, cmp.Or(op.status, http.StatusOK), "application/json", result)
		}
	}, op.params...)
}

func (op operation) with(params ...string) operation {
	op.params = slices.Concat(op.params, params)
	return op
}

func (op operation) needing(right access.Right) operation {
	op.right = right
	return op
}

// accepted marks an operation that workers may have yet to finish when it answers.
func (op operation) accepted() operation {
	op.status = http.StatusAccepted
	return op
}

// get is a question that fits in a URL.
func get[T any](path, summary string, fn func(*call) (T, error)) operation {
	return operation{
		pattern: "GET /v1/" + path, summary: summary, right: access.Read, result: reflect.TypeFor[T](),
		run: func(c *call) (any, error) { return fn(c) },
	}
}

// download is get for an answer that is not one JSON value.
func download(path, summary string, fn func(*call) error, media ...string) operation {
	return operation{
		pattern: "GET /v1/" + path, summary: summary, right: access.Read, media: media,
		run: func(c *call) (any, error) { return nil, fn(c) },
	}
}

// ask is a question with a JSON body.
func ask[B, T any](path, summary string, fn func(*call, B) (T, error)) operation {
	return operation{
		pattern: "POST /v1/" + path, summary: summary, right: access.Read, body: reflect.TypeFor[B](), result: reflect.TypeFor[T](),
		run: func(c *call) (any, error) {
			body, _, err := readJSON[B](c)
			if err != nil {
				return nil, err
			}
			return fn(c, body)
		},
	}
}

// reason is in the body of every action.
type reason struct {
	Why string `doc:"For the audit trail." json:"why"`
}

func (r reason) why() string { return r.Why }

// act is an action. fn must give the operation c.by as its author.
func act[B interface{ why() string }, T any](path, summary string, fn func(*call, B) (T, error)) operation {
	op := ask(path, summary, fn).needing(access.Operate)
	op.once = true
	op.run = func(c *call) (any, error) {
		body, raw, err := readJSON[B](c)
		if err != nil {
			return nil, err
		}
		return once(c, body.why(), string(raw), func() (T, error) { return fn(c, body) })
	}
	return op
}

// repeated answers an action whose key has been used.
type repeated struct {
	Repeated bool   `json:"repeated"`
	Action   string `json:"action"`
	AuditID  int64  `json:"audit_id"`
	Changed  int64  `json:"changed"`
}

func once[T any](c *call, why, body string, fn func() (T, error)) (any, error) {
	// An unset variable in a script must not widen what an action takes.
	for name, values := range c.query {
		if slices.Contains(values, "") {
			return nil, badf("the parameter %s is empty", name)
		}
	}
	attempt := ops.Attempt{Key: c.r.Header.Get(keyHeader), Request: c.r.URL.RequestURI() + " " + body, By: c.caller.Author(why)}
	var result T
	earlier, err := c.Once(c.ctx, attempt, func(ctx context.Context, by ops.Author) (err error) {
		c.ctx, c.by = ctx, by
		result, err = fn()
		return err
	})
	if earlier != nil {
		return repeated{Repeated: true, Action: earlier.Action, AuditID: earlier.ID, Changed: earlier.Changed}, nil
	}
	return result, err
}

// readJSON takes an empty body for {}. It refuses an unknown key, since that may be a dry run that would be done for real.
func readJSON[B any](c *call) (body B, raw []byte, err error) {
	raw, err = c.decode(&body)
	return body, raw, err
}

func (c *call) decode(body any) (raw []byte, err error) {
	raw, err = io.ReadAll(io.LimitReader(c.r.Body, mostJSON+1))
	switch trimmed := bytes.TrimSpace(bytes.TrimPrefix(raw, []byte("\uFEFF"))); {
	case err != nil:
		return nil, badf("the request broke off")
	case len(raw) > mostJSON:
		return nil, &intake.TooLargeError{Err: fmt.Errorf("the body is over the limit of %d bytes", mostJSON)}
	case len(trimmed) > 0:
		if err := json.Unmarshal(trimmed, body, json.RejectUnknownMembers(true)); err != nil {
			return nil, misfit(err)
		}
	}
	return raw, nil
}

// misfit says what is wrong with a body, without Go's names.
func misfit(err error) error {
	wrong, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return badf("the body is not JSON: %v", strings.TrimPrefix(err.Error(), "jsontext: "))
	}
	place := text.Clip(cmp.Or(strings.TrimPrefix(string(wrong.JSONPointer), "/"), "the body"), 100)
	if errors.Is(err, json.ErrUnknownName) {
		return badf("the key %q is unknown; /v1/openapi.yaml lists those of this route", place)
	}
	return badf("%s has a value of the wrong kind; /v1/openapi.yaml says what it takes", place)
}
