package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/crosswalk/crosswalk/internal/caller"
	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/format/jq"
	"github.com/crosswalk/crosswalk/internal/target/held"
)

// request is a call for one object. Its path and query are escaped, and its body and headers are JSON.
type request struct {
	method, path, query, body, headers string
	form                               bool
}

// errNoBody means that the body's program yields nothing for an object, which is then not sent.
var errNoBody = errors.New("its body yields nothing")

const longestBody = 16 << 20

// render makes a request. Its error may quote Data.
func render(ctx context.Context, c *config.Call, o object) (r request, err error) {
	in, err := o.input()
	if err != nil {
		return r, err
	}
	r.method, r.form = c.Request.Method, c.Form
	var pathErr, queryErr error
	r.path, pathErr = fill(ctx, c.Request.Path, in, escapeSegment)
	r.query, queryErr = fill(ctx, c.Request.Query, in, escapeValue)
	err = cmp.Or(r.addBody(ctx, c.Body, in), pathErr, queryErr, r.addQuery(ctx, c.Query, in), r.addHeaders(ctx, c.Headers, in))
	return r, err
}

func yield(ctx context.Context, p *config.Program, in jq.Input) (jq.Value, error) {
	values, err := p.Code.Run(ctx, in)
	switch {
	case err != nil:
		return nil, fmt.Errorf("at line %d: %w", p.Line(err), err)
	case len(values) == 0:
		return nil, errNoBody
	case len(values) > 1:
		return nil, fmt.Errorf("yields %d values, and must yield one", len(values))
	}
	return values[0], nil
}

func (r *request) addBody(ctx context.Context, p *config.Program, in jq.Input) error {
	if p == nil {
		return nil
	}
	v, err := yield(ctx, p, in)
	if errors.Is(err, errNoBody) {
		return err
	}
	if err == nil && r.form {
		_, err = caller.Form(v)
	}
	if err != nil {
		return fmt.Errorf("the body %w", err)
	}
	body, err := jq.Encode(v, longestBody)
	if r.body = string(body); err != nil {
		return fmt.Errorf("the body: %w", err)
	}
	return nil
}

func (r *request) addQuery(ctx context.Context, p *config.Program, in jq.Input) error {
	if p == nil {
		return nil
	}
	v, err := yield(ctx, p, in)
	if errors.Is(err, errNoBody) {
		return emptyError("query")
	}
	query, unfit := caller.Query(v)
	if r.query = strings.Trim(r.query+"&"+query, "&"); cmp.Or(err, unfit) != nil {
		return fmt.Errorf("the query %w", cmp.Or(err, unfit))
	}
	if r.query == "" {
		return emptyError("query")
	}
	return nil
}

func (r *request) addHeaders(ctx context.Context, p *config.Program, in jq.Input) error {
	if p == nil {
		return nil
	}
	v, err := yield(ctx, p, in)
	if err == nil {
		_, err = caller.Header(v)
	}
	if r.headers = held.Spell(v); err != nil && !errors.Is(err, errNoBody) {
		return fmt.Errorf("the program for the headers %w", err)
	}
	return nil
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
		values, err := part.Value.Run(ctx, jq.Input{Value: in.Value})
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
		if part.Quote != nil {
			value = part.Quote.Replace(value)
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
	body, err := reply.JSON()
	if err != nil {
		return nil, err
	}
	sent, err := o.input()
	if err != nil {
		return nil, err
	}
	values, err := c.ID.Code.Run(ctx, jq.Input{Value: body, Bytes: len(reply.Body), Variables: []jq.Value{sent.Value, reply.Headers()}})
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
