package console

import (
	"cmp"
	"errors"
	"io"
	"maps"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/web/access"
)

// pageSize is the length of a list's page.
const pageSize = 50

// request is one from a caller who has been let in. Its Form is parsed.
type request struct {
	*http.Request
	w      http.ResponseWriter
	caller *access.Caller
	// section is the address of the entry in the navigation that the page belongs to.
	section string
	status  int
	// done is the change that has led here, if any.
	done *report
	// refresh has the page load itself again shortly.
	refresh bool
}

var errNotYours = errors.New("this is about a type that you have not been given")

// typ returns the type in the address, which serve has checked.
func (r *request) typ() (string, error) {
	if typ := r.Form.Get("type"); typ != "" {
		return typ, nil
	}
	return "", badRequest("the address names no type")
}

// visible returns those of some types that the caller may see.
func (r *request) visible(types []string) []string {
	return slices.DeleteFunc(slices.Clone(types), func(typ string) bool { return typ == "" || !r.caller.Sees().Has(typ) })
}

// typeTabs leads to a page for each of some types.
func (r *request) typeTabs(types []string) (tabs []link) {
	for _, typ := range types {
		tabs = append(tabs, link{Text: typ, URL: to(r.URL.Path, "type", typ), Current: typ == r.Form.Get("type")})
	}
	return tabs
}

// file returns the one in a form, after it has put the fields before that into Form.
func (r *request) file() (*multipart.Part, error) {
	_ = http.NewResponseController(r.w).SetReadDeadline(time.Now().Add(15 * time.Minute)) // Only a test's recorder has none.
	const mostFields, longestField = 10, 1000
	parts, err := r.MultipartReader()
	for n := 0; err == nil && n < mostFields; n++ {
		var part *multipart.Part
		if part, err = parts.NextPart(); err != nil {
			break
		}
		if part.FormName() == "file" && part.FileName() != "" {
			return part, nil
		}
		value, _ := io.ReadAll(io.LimitReader(part, longestField)) // The next part has the same error.
		if part.FormName() != "type" && ops.Storable(string(value)) {
			r.Form.Set(part.FormName(), string(value))
		}
	}
	return nil, badRequest("choose a file")
}

func (r *request) flag(name string) bool { return r.Form.Get(name) == "true" }

// cursor returns where a list that goes by numbers begins, or 0.
func (r *request) cursor() (int64, error) {
	n, err := strconv.ParseInt(cmp.Or(r.Form.Get("after"), "0"), 10, 64)
	if err != nil || n < 0 {
		return 0, badRequest("the address names no page of this list")
	}
	return n, nil
}

// here is the page's own address, to come back to.
func (r *request) here() string { return address(r.URL.Path, r.without()) }

// redirect is how every change ends, so that a reload only reads.
func (r *request) redirect(address string) error {
	http.Redirect(r.w, r.Request, address, http.StatusSeeOther)
	return nil
}

// without returns the query less some parameters. The report of a change goes too, and so do a form's empty fields.
func (r *request) without(names ...string) url.Values {
	query := r.URL.Query()
	for _, name := range append(names, "done", "why") {
		query.Del(name)
	}
	maps.DeleteFunc(query, func(_ string, values []string) bool { return len(values) == 1 && values[0] == "" })
	return query
}

// pager has the addresses of other pages of a list, where there are any.
type pager struct{ First, Next string }

// pager takes the cursor of the next page, which is empty at the end.
func (r *request) pager(next string) (p pager) {
	query := r.without("after")
	if r.Form.Get("after") != "" {
		p.First = address(r.URL.Path, query)
	}
	if next != "" {
		query.Set("after", next)
		p.Next = address(r.URL.Path, query)
	}
	return p
}

func (r *request) pagerAt(next int64) pager {
	if next == 0 {
		return r.pager("")
	}
	return r.pager(strconv.FormatInt(next, 10))
}

type link struct {
	Text, URL string
	Current   bool
}

func address(path string, query url.Values) string {
	return (&url.URL{Path: path, RawQuery: query.Encode()}).String()
}

// to returns an address with a query of names and values. It leaves out the empty values.
// Senders' names always go in the query, since a path would lose such a name as "a/../b".
func to(path string, pairs ...string) string {
	query := url.Values{}
	for i := 0; i+1 < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			query.Add(pairs[i], pairs[i+1])
		}
	}
	return address(path, query)
}

func messageURL(name string) string   { return to("/message", "name", name) }
func numberURL(number int64) string   { return "/messages/" + strconv.FormatInt(number, 10) }
func objectURL(typ, id string) string { return to("/object", "type", typ, "id", id) }
func conflictURL(number int64) string { return "/conflicts/" + strconv.FormatInt(number, 10) }
func findURL(typ, id string) string   { return to("/find", "type", typ, "q", id) }
func auditURL(id int64) string        { return "/audit/" + strconv.FormatInt(id, 10) }

// collect returns an emit function that appends to a slice.
func collect[T any](into *[]T) func(T) error {
	return func(v T) error {
		*into = append(*into, v)
		return nil
	}
}
