package draft

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/crosswalk/crosswalk/internal/caller"
	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/format/jq"
	"github.com/crosswalk/crosswalk/internal/format/jsonpath"
)

// Page is the first of an API's list.
type Page struct {
	URL *url.URL
	caller.Reply
}

// TokenVariable holds the bearer token for a first page, and for the source that is drafted from it.
const TokenVariable = "CROSSWALK_SOURCE_TOKEN"

// Fetch returns the page at a URL.
func Fetch(ctx context.Context, address string) (*Page, error) {
	client, err := caller.New(caller.Settings{URL: config.Secret(address), Token: config.Secret(os.Getenv(TokenVariable)), Connections: 1})
	if err != nil {
		return nil, err
	}
	defer client.Close()
	page, err := (&caller.Pages{Client: client, Once: true, Turn: func(context.Context) error { return nil }}).Get(ctx, caller.Cursor{})
	if err != nil {
		return nil, fmt.Errorf("%w; a bearer token is read from %s", err, TokenVariable)
	}
	return &Page{URL: client.URL(), Reply: page.Reply}, nil
}

var (
	nextKey  = regexp.MustCompile(`(?i)^(@odata\.)?next_?(page|link|url|records_?url|cursor|page_?token)?$|^(after|end_?cursor)$`)
	stampKey = regexp.MustCompile(`(?i)(updated|modified|changed)`)
)

// nextIn returns the path of a text that may lead to the next page, and that text.
func nextIn(v jq.Value, above string) (path, value string) {
	members, _ := v.(map[string]jq.Value)
	for _, key := range slices.Sorted(maps.Keys(members)) {
		at := above + "." + strconv.Quote(key)
		if s, _ := members[key].(string); s != "" && nextKey.MatchString(key) {
			return at, s
		}
		if path, value = nextIn(members[key], at); path != "" {
			return path, value
		}
	}
	return "", ""
}

func (d *Draft) writeSource(w *document) {
	address := d.Page.URL.String()
	// These may hold a secret.
	if d.Page.URL.User != nil || regexp.MustCompile(`(?i)key|token|secret|sig|pass`).MatchString(d.Page.URL.RawQuery) {
		address = "${CROSSWALK_SOURCE_URL}"
	}
	w.line("sources:", "docs/connect/sources.md")
	w.line("  %s:", "its name for starter sources", d.Mapping)
	w.line("    mapping: %s", "", d.Mapping)
	w.line("    every: 15m", "")
	w.line("    http:", "")
	w.line("      url: %s", "", address)
	if os.Getenv(TokenVariable) != "" {
		w.line("      token: %s", "", "${"+TokenVariable+"}")
	}
	body, _ := d.Page.JSON() // A page in another format has no next.
	switch path, value := nextIn(body, ""); {
	case strings.Contains(d.Page.Header.Get("Link"), "next"):
		w.comment("      ", "The Link header leads to the next page.")
	case strings.HasPrefix(value, "http") || strings.HasPrefix(value, "/"):
		w.line("      next: %s", "the next page's URL", path)
	case path != "":
		w.line("      query: %s", "check the parameter's name in the API's reference", "{"+parameterFor(path)+": $next}")
		w.line("      next: %s", "", path)
	default:
		w.comment("      ", "Nothing in the reply leads to a further page. If there are more, set next.")
	}
	for _, f := range d.fields {
		if f.as == config.Time && stampKey.MatchString(f.from) {
			w.line("    # watermark: %s", "reads only what has changed, with $since in query", "."+strings.Join(jsonpath.Split(f.from), "."))
			break
		}
	}
	w.line("    # complete: {missing: delete}", "deletes what the list no longer has")
	w.line("", "")
}

func parameterFor(path string) string {
	switch path = strings.ToLower(path); {
	case strings.Contains(path, "token"):
		return "pageToken"
	case strings.Contains(path, "after"):
		return "after"
	}
	return "cursor"
}
