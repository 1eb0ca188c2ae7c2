package caller

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/format/jq"
	"github.com/crosswalk/crosswalk/internal/text"
)

// longestPage bounds a page of a list.
const longestPage = 64 << 20

// Pages reads a list.
type Pages struct {
	Client *Client
	config.Paging
	// Method is GET, or POST if there is a body, unless it is set. Path and Fixed, a query, are escaped already.
	Method, Path, Fixed string
	// JSON says that a page is that, and so can be checked.
	JSON  bool
	Since jq.Value
	// Once has no failure tried again, since a person is waiting.
	Once bool
	// Doubt takes any pages for such as can shift, since a cursor may stand for an offset.
	Doubt bool
	// Turn waits until the system's rate allows a call. Pause tells others that it has asked for one.
	Turn  func(context.Context) error
	Pause func(context.Context, time.Duration) error
}

// Cursor leads to a page. The zero Cursor leads to the first.
type Cursor struct {
	// Next is $next, as JSON.
	Next string `json:"next,omitzero"`
	URL  string `json:"url,omitzero"`
}

// Page is one of a list.
type Page struct {
	Reply
	// Next is nil for the last.
	Next *Cursor
	// Counts means that Next is a number. That may go on for ever, so an empty page ends the list.
	Counts bool
	// Shifts means that a record may have slipped from it into the page before. Before is that page, as read again
	// after this one, or nil if it could not be.
	Shifts bool
	Before *Reply
}

// Failure is a fault of the system that is called, or of the way it is called. Detail may quote its reply.
type Failure struct {
	Cause, Detail string
	// Refused means that the system has understood the request, and said no.
	Refused bool
}

func (f *Failure) Error() string { return strings.TrimSuffix(f.Cause+": "+f.Detail, ": ") }

// Failf returns a Failure without a detail.
func Failf(format string, args ...any) error { return &Failure{Cause: fmt.Sprintf(format, args...)} }

func (r Reply) failure(format string, args ...any) *Failure {
	const longest = 500
	start := r.Redact(string(r.Body[:min(len(r.Body), 4*longest)]))
	return &Failure{Cause: fmt.Sprintf(format, args...), Detail: strings.Join(strings.Fields(text.Clip(start, longest)), " ")}
}

// From yields the pages from a cursor on. It asks for each while its caller works on the one before.
func (p *Pages) From(ctx context.Context, at Cursor) iter.Seq2[Page, error] {
	type fetched struct {
		Page
		err error
	}
	return func(yield func(Page, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		pages := make(chan fetched)
		go func() {
			defer close(pages)
			before, looksBack := at, true
			for had := map[Cursor]bool{}; ctx.Err() == nil; {
				had[at] = true
				page, err := p.Get(ctx, at)
				if err == nil && page.Next != nil && had[*page.Next] {
					err = Failf("next leads to a page that this run has had, so it would never end")
				}
				if err == nil && page.Shifts && looksBack && before != at {
					page.Before, err = p.lookBack(ctx, before)
					looksBack = page.Before != nil
				}
				select {
				case pages <- fetched{page, err}:
				case <-ctx.Done():
				}
				if err != nil || page.Next == nil {
					return
				}
				before, at = at, *page.Next
			}
		}()
		for page := range pages {
			if !yield(page.Page, page.err) || page.err != nil || page.Next == nil {
				return
			}
		}
		yield(Page{}, ctx.Err())
	}
}

// Get returns one page. It tries again for about a minute if the system is down or busy.
func (p *Pages) Get(ctx context.Context, at Cursor) (Page, error) {
	const tries, longestPause = 8, 10 * time.Minute
	out, next, err := p.call(ctx, at)
	if err != nil {
		return Page{}, err
	}
	for try, stale := 1, ""; ; try++ {
		if err := p.Turn(ctx); err != nil {
			return Page{}, err
		}
		reply, body, failure, passes := p.try(ctx, &out, stale)
		if failure == nil {
			page := Page{Reply: reply, Shifts: at != Cursor{} && (p.Doubt || p.byPlace(at, &out))}
			return page, p.follow(ctx, &page, body, next)
		}
		pause := reply.RetryAfter()
		if reply.Code == http.StatusUnauthorized && out.Token != "" && stale == "" {
			stale = out.Token
			continue
		}
		if pause > 0 && passes && !p.Once {
			if err := p.Pause(ctx, pause); err != nil {
				return Page{}, err
			}
		}
		if ctx.Err() != nil || !passes || p.Once || try >= tries && pause == 0 || try >= 5*tries || pause > longestPause {
			return Page{}, cmp.Or(ctx.Err(), error(failure))
		}
		select {
		case <-time.After(cmp.Or(pause, 125*time.Millisecond<<try)):
		case <-ctx.Done():
		}
	}
}

func (p *Pages) try(ctx context.Context, out *Call, stale string) (reply Reply, body jq.Value, _ *Failure, passes bool) {
	var err error
	if out.Token, err = p.Client.Login(ctx, stale); err != nil {
		refusal, refused := errors.AsType[*LoginError](err)
		if refused {
			reply = refusal.Reply
		}
		return reply, nil, &Failure{Cause: err.Error()}, !refused || reply.Code >= 500 || reply.Code == http.StatusTooManyRequests
	}
	out.Deadline = time.Now().Add(p.Client.Timeout)
	if reply, err = p.Client.Do(ctx, *out); err != nil {
		return reply, nil, &Failure{Cause: "the system " + err.Error()}, true
	}
	if reply.Code/100 != 2 {
		failure := reply.failure("the system answered %s", reply.Status())
		failure.Refused = reply.Code < 500 && reply.Code != http.StatusTooManyRequests && reply.RetryAfter() == 0 && !reply.Passes()
		return reply, nil, failure, !failure.Refused && reply.Code != http.StatusNotImplemented || reply.Code == http.StatusRequestTimeout
	}
	if err = reply.Whole(); err == nil && p.JSON {
		body, err = reply.JSON()
	}
	switch isPage := strings.Contains(reply.Header.Get("Content-Type"), "text/html"); {
	case err != nil && p.JSON && !isPage && reply.Whole() == nil && p.Next == nil && bytes.Contains(reply.Body, []byte("}\n{")):
		return reply, nil, nil, false // It has a record on each line.
	case isPage && (err != nil || !p.JSON && bytes.Contains(bytes.ToLower(reply.Body[:min(len(reply.Body), 500)]), []byte("<html"))):
		return reply, nil, reply.failure("the reply is a web page, such as a login, and not the list"), false
	case err != nil:
		return reply, nil, reply.failure("the reply cannot be read, since %v", err), false
	case SaysNo(body):
		said, _ := jq.Encode(body.(map[string]jq.Value)["errors"], longestPage) // It was decoded from JSON.
		return reply, nil, reply.failure("the reply says that it has failed"), passing.Match(said)
	}
	return reply, body, nil, false
}

func (p *Pages) call(ctx context.Context, at Cursor) (out Call, next jq.Value, err error) {
	const deepest = 100
	if at.Next != "" {
		if next, err = jq.Decode([]byte(at.Next), deepest); err != nil {
			return out, nil, err
		}
	}
	out = Call{Method: cmp.Or(p.Method, http.MethodGet), Path: p.Path, Limit: longestPage}
	in := jq.Input{Variables: []jq.Value{p.Since, next}}
	query, err := one(ctx, "query", p.Query, in)
	if err != nil {
		return out, nil, err
	}
	if out.Query, err = Query(query); err != nil {
		return out, nil, Failf("query %v", err)
	}
	out.Query = strings.Trim(p.Fixed+"&"+out.Query, "&")
	if at.URL != "" {
		out.URL, err = url.Parse(at.URL)
	}
	if err != nil || p.Body == nil {
		return out, next, err
	}
	body, err := one(ctx, "body", p.Body, in)
	if members, ok := body.(map[string]jq.Value); ok {
		maps.DeleteFunc(members, func(_ string, v jq.Value) bool { return v == nil })
	}
	raw, unfit := jq.Encode(body, longestPage)
	out.Method, out.Body = cmp.Or(p.Method, http.MethodPost), string(raw)
	return out, next, cmp.Or(err, unfit)
}

// one returns nil if there is no program, or it yields nothing.
func one(ctx context.Context, key string, p *config.Program, in jq.Input) (jq.Value, error) {
	if p == nil {
		return nil, nil //nolint:nilnil // JSON's null.
	}
	values, err := p.Code.Run(ctx, in)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		return nil, &Failure{Cause: fmt.Sprintf("%s has failed, on line %d of the configuration", key, p.Line(err)), Detail: err.Error()}
	case len(values) > 1:
		return nil, Failf("%s yields %d values, and must yield one", key, len(values))
	}
	return append(values, nil)[0], nil
}

var nextLink = regexp.MustCompile(`(?i)<([^>]*)>[^<]*;\s*rel\s*=\s*("([^"]* )?next( [^"]*)?"|next\b)`)

// follow finds the way to the page after one, whose $next was now.
func (p *Pages) follow(ctx context.Context, page *Page, body, now jq.Value) error {
	next, err := one(ctx, "next", p.Next, jq.Input{Value: body, Bytes: len(page.Body), Variables: []jq.Value{p.Since, now, page.Headers()}})
	if link := nextLink.FindStringSubmatch(strings.Join(page.Header.Values("Link"), ",")); link != nil && p.Next == nil {
		next = link[1]
	}
	address, isText := next.(string)
	switch isURL := strings.HasPrefix(address, "http://") || strings.HasPrefix(address, "https://"); {
	case err != nil || next == nil || next == false || next == "":
		return err
	case !isURL && p.Next != nil && p.Uses("$next"):
		raw, err := jq.Encode(next, longestPage)
		page.Next, page.Counts = &Cursor{Next: string(raw)}, !isText && json.Unmarshal(raw, new(float64)) == nil
		return err
	case !isText:
		return Failf("next yields no URL, and neither query nor body uses $next")
	}
	to, err := page.From.Parse(address)
	if err != nil || !sameHost(to, page.From) {
		return Failf("the next page is at another host, or its URL cannot be read; no credential goes there")
	}
	page.Next = &Cursor{URL: to.RequestURI()}
	return nil
}

// sameHost takes a link by http from a system that is called by https, as behind a proxy. It is followed by https.
func sameHost(link, own *url.URL) bool {
	usual := func(u *url.URL) bool { return slices.Contains([]string{"", "80", "443"}, u.Port()) }
	return strings.EqualFold(link.Hostname(), own.Hostname()) && (link.Port() == own.Port() || usual(link) && usual(own))
}
