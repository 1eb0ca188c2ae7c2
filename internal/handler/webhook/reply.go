package webhook

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/crosswalk/crosswalk/internal/caller"
	"github.com/crosswalk/crosswalk/internal/format/jsonpath"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/text"
)

const (
	longestReply = 64 << 10
	// longestRefusal is larger, since a refusal that is cut off would not be recognised.
	longestRefusal = 4 << 20
	longestWords   = 1000
)

// members is a JSON object. It is read leniently, since a refusal counts whatever its text holds.
type members map[string]json.RawMessage

// get returns nil for a member that is missing, null or false. A key matches in another case if none matches exactly.
func (m members) get(key string) *jsonpath.Node {
	for _, name := range append([]string{key}, slices.Sorted(maps.Keys(m))...) {
		if v := jsonpath.New(m[name]); v != nil && strings.EqualFold(name, key) {
			if v.Null() || v.Kind() == 'f' {
				return nil
			}
			return v
		}
	}
	return nil
}

// reply is the endpoint's answer.
type reply struct {
	caller.Reply
	members
	content []byte
}

func newReply(response caller.Reply) reply {
	r := reply{Reply: response}
	r.content, _ = io.ReadAll(text.Decode(bytes.NewReader(response.Body))) // It is in memory.
	_ = json.Unmarshal(r.content, &r.members)                              // Anything but an object has no members.
	return r
}

// says returns the text of a member, fit for a note.
func (r reply) says(v *jsonpath.Node) string {
	var s string
	if json.Unmarshal(v.Value, &s) != nil {
		s = string(v.Value)
	}
	return r.clean(s)
}

func (r reply) clean(s string) string {
	return text.Clip(r.Redact(strings.TrimSpace(s)), longestWords)
}

// reason returns the words of a refusal by status. Notes reach Temporal's history, so it leaves out a web page and
// the other members of JSON, which may quote the message's Data.
func (r reply) reason() string {
	if !json.Valid(r.content) && !bytes.HasPrefix(bytes.TrimSpace(r.content), []byte("<")) {
		return r.clean(string(r.content))
	}
	const deepest = 4
	return r.clean(strings.Join(explanations(r.content, deepest), "; "))
}

// explanations collects the strings under the names that APIs commonly give them.
func explanations(v json.RawMessage, depth int) (found []string) {
	var (
		s      string
		parts  []json.RawMessage
		object members
	)
	switch {
	case depth < 0:
	case json.Unmarshal(v, &s) == nil && s != "":
		return []string{s}
	case json.Unmarshal(v, &parts) == nil:
	case json.Unmarshal(v, &object) == nil:
		for _, name := range []string{"title", "detail", "error", "errors", "message", "msg", "reason"} {
			if member := object.get(name); member != nil {
				parts = append(parts, json.RawMessage(member.Value))
			}
		}
	}
	for _, part := range parts {
		found = append(found, explanations(part, depth-1)...)
	}
	return found
}

// read turns a reply into a handler's result.
func (e *Endpoint) read(r reply, c *call, d *handler.Delivery) (string, error) {
	retry := func(err error) error { return &handler.RetryError{After: r.RetryAfter(), Err: err} }
	answered := "the webhook answered " + r.Status()

	switch code := r.Code; {
	case r.get("fail") != nil:
		return "", c.end(handler.Failf("the webhook refused it: %s", r.says(r.get("fail"))))
	case r.get("retry") != nil:
		err := retry(fmt.Errorf("the webhook asked for a retry: %s", r.says(r.get("retry"))))
		// To a receiver, a 2xx means that the call has been delivered.
		if code/100 == 2 {
			err = c.end(err)
		}
		return "", err
	case r.get("wait") != nil:
		awaited, err := e.rules.Parse(r.get("wait").Value)
		if err != nil {
			return "", c.end(handler.Failf("the webhook asked to wait, and named no object: %w", err))
		}
		return "", c.end(&handler.WaitError{For: awaited.Subject()})
	case code == http.StatusBadRequest || code == http.StatusRequestEntityTooLarge || code == http.StatusUnprocessableEntity:
		return "", c.end(handler.Fail(errors.New(strings.TrimSuffix(answered+": "+r.reason(), ": "))))
	case code/100 == 3:
		return "", retry(errors.New(answered + ", and redirects are not followed"))
	case code/100 != 2:
		return "", retry(errors.New(answered))
	case len(r.Body) > longestReply:
		return "", retry(fmt.Errorf("the webhook's reply is over the limit of %d bytes", longestReply))
	case !json.Valid(r.content) && len(bytes.TrimSpace(r.content)) > 0:
		return "", retry(errors.New("the webhook's reply is not JSON"))
	}
	return e.objectID(r.get("object_id"), d)
}

// objectID fails a message whose new object has no usable id, since another attempt could create the object again.
func (e *Endpoint) objectID(id *jsonpath.Node, d *handler.Delivery) (string, error) {
	if id == nil && d.Object != nil {
		return "", nil
	}
	if id == nil || id.Kind() != '"' && id.Kind() != '0' {
		return "", handler.Failf("the webhook's reply has no object_id")
	}
	if _, err := e.rules.WellFormed(id.Value); err != nil {
		return "", handler.Failf("the webhook's object_id cannot be stored: %w", err)
	}
	return id.Text(), nil
}
