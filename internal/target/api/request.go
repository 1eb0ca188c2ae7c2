package api

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/crosswalk/crosswalk/internal/caller"
	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/format/jq"
)

// request is a call for one object. Its path and query are escaped.
type request struct{ method, path, query, body string }

// errNoBody means that the body's program yields nothing for an object, which is then not sent.
var errNoBody = errors.New("its body yields nothing")

const longestBody = 16 << 20

// render makes a request. Its error may quote Data.
func render(ctx context.Context, c *config.Call, o object) (r request, err error) {
	in, err := o.input()
	if err != nil {
		return r, err
	}
	r.method = c.Request.Method
	var pathErr, queryErr error
	r.path, pathErr = fill(ctx, c.Request.Path, in, escapeSegment)
	r.query, queryErr = fill(ctx, c.Request.Query, in, escapeValue)
	if c.Body != nil {
		r.body, err = renderBody(ctx, c.Body, in)
	}
	return r, cmp.Or(err, pathErr, queryErr)
}

func renderBody(ctx context.Context, p *config.Program, in jq.Input) (string, error) {
	values, err := p.Code.Run(ctx, in)
	switch {
	case err != nil:
		return "", fmt.Errorf("the body at line %d: %w", p.Line(err), err)
	case len(values) == 0:
		return "", errNoBody
	case len(values) > 1:
		return "", fmt.Errorf("the body yields %d values, and must yield one", len(values))
	}
	body, err := jq.Encode(values[0], longestBody)
	if err != nil {
		return "", fmt.Errorf("the body: %w", err)
	}
	return string(body), nil
}

// emptyError says that an object has no value for a placeholder. An empty one could address every record.
type emptyError string

func (e emptyError) Error() string { return "the request needs {" + string(e) + "}, which is empty" }

func fill(ctx context.Context, parts []config.RequestPart, in jq.Input, escape func(string) string) (string, error) {
	var filled strings.Builder
	for _, part := range parts {
		if part.Value == nil {
			filled.WriteString(literal(part.Text))
			continue
		}
		values, err := part.Value.Run(ctx, in)
		if err != nil {
			return "", fmt.Errorf("{%s}: %w", part.Text, err)
		}
		value, err := scalar(values[0])
		if err != nil {
			return "", fmt.Errorf("{%s} %w", part.Text, err)
		}
		if value == "" {
			return "", emptyError(part.Text)
		}
		filled.WriteString(escape(value))
	}
	return filled.String(), nil
}

var unsafeInURL = regexp.MustCompile(`[^\w\-.~!$&'()*+,;=:@/?%\[\]]`)

// literal escapes what a URL cannot hold. net/url would otherwise escape the path afresh, and free an id's slashes.
func literal(written string) string {
	return unsafeInURL.ReplaceAllStringFunc(written, url.QueryEscape)
}

func escapeValue(s string) string { return strings.ReplaceAll(url.QueryEscape(s), "+", "%20") }

func escapeSegment(s string) string {
	if strings.Trim(s, ".") == "" {
		return strings.Repeat("%2E", len(s))
	}
	return escapeValue(s)
}

// scalar returns text or a whole number as it is written, and "" for null.
func scalar(v jq.Value) (string, error) {
	switch v := v.(type) {
	case nil:
		return "", nil
	case string:
		return v, nil
	}
	const longest = 1000
	raw, err := jq.Encode(v, longest)
	if err != nil || strings.Trim(string(raw), "-0123456789") != "" {
		return "", fmt.Errorf("is %s, and must be text or a whole number", jq.Preview(v))
	}
	return string(raw), nil
}

// idsIn returns the different ids that a call's program finds in a reply. Its error may quote the reply.
func idsIn(ctx context.Context, c *config.Call, reply caller.Reply, o object) (ids []string, err error) {
	if len(reply.Body) > caller.LongestReply {
		return nil, fmt.Errorf("it is over the limit of %d bytes", caller.LongestReply)
	}
	var body jq.Value
	if len(bytes.TrimSpace(reply.Body)) > 0 {
		if body, err = jq.Decode(reply.Body, deepest); err != nil {
			return nil, errors.New("it is not JSON")
		}
	}
	sent, err := o.input()
	if err != nil {
		return nil, err
	}
	headers := map[string]jq.Value{}
	for name := range reply.Header {
		headers[strings.ToLower(name)] = reply.Header.Get(name)
	}
	values, err := c.ID.Code.Run(ctx, jq.Input{Value: body, Bytes: len(reply.Body), Variables: []jq.Value{sent.Value, headers}})
	if err != nil {
		return nil, fmt.Errorf("the id at line %d: %w", c.ID.Line(err), err)
	}
	for _, v := range values {
		id, err := scalar(v)
		if err != nil {
			return nil, fmt.Errorf("the id %w", err)
		}
		if id != "" && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids, nil
}

// digest stands for texts that are only ever compared.
func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:12])
}
