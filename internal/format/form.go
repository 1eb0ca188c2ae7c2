package format

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/url"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/crosswalk/crosswalk/internal/text"
)

// formRecords reads an HTML form's body as one record.
func formRecords(r io.Reader, o Options) iter.Seq[Record] {
	return func(yield func(Record) bool) {
		body, err := io.ReadAll(io.LimitReader(text.Decode(r), int64(o.MaxBytes)+1))
		if err != nil {
			yield(unread(0, err))
			return
		}
		record := Record{Line: 1, Number: 1}
		switch written := strings.TrimSpace(string(body)); {
		case len(body) > o.MaxBytes:
			record.Err = o.tooLarge()
		case written == "":
			return
		default:
			record.JSON, record.Err = formJSON(written, o.MaxDepth)
		}
		yield(record)
	}
}

// formField is a value, or holds the fields that are written as name[inner].
type formField struct {
	values []string
	// list is set for name[], and for a name that comes again.
	list  bool
	inner map[string]*formField
}

var (
	formStart = regexp.MustCompile(`^[\w.%+\[\]-]+=\S*$`)
	bracketed = regexp.MustCompile(`^[^\[\]]+(\[[^\[\]]+\])*(\[\])?$`)
)

func formJSON(body string, maxDepth int) ([]byte, error) {
	if !strings.Contains(body, "=") || strings.ContainsAny(body[:1], "{[<") || strings.HasPrefix(body, "--") {
		return nil, errors.New("the body is no form such as id=1&name=Ada; check the mapping's format")
	}
	root := &formField{}
	for pair := range strings.SplitSeq(body, "&") {
		name, value, _ := strings.Cut(pair, "=")
		name, nameErr := url.QueryUnescape(name)
		value, err := url.QueryUnescape(value)
		if err := cmp.Or(nameErr, err); err != nil {
			return nil, fmt.Errorf("the form's field %s: %w", text.Clip(name, 60), err)
		}
		if pair == "" {
			continue
		}
		if err := root.add(name, value, maxDepth); err != nil {
			return nil, err
		}
	}
	raw, err := json.Marshal(root, json.Deterministic(true))
	if err != nil {
		return nil, errors.New("the form is not in UTF-8")
	}
	return raw, nil
}

func (f *formField) add(name, value string, maxDepth int) error {
	path, list := []string{name}, false
	if bracketed.MatchString(name) {
		path, list = strings.FieldsFunc(name, func(r rune) bool { return r == '[' || r == ']' }), strings.HasSuffix(name, "[]")
	}
	if len(path) > maxDepth {
		return fmt.Errorf("nesting is over the limit of %d (CROSSWALK_MAX_DEPTH)", maxDepth)
	}
	for i, key := range path {
		if f.inner == nil {
			f.inner = map[string]*formField{}
		}
		f.inner[key] = cmp.Or(f.inner[key], &formField{})
		if f = f.inner[key]; i < len(path)-1 && f.values != nil || i == len(path)-1 && f.inner != nil {
			return fmt.Errorf("the form's field %s has both a value and fields of its own", text.Clip(key, 60))
		}
	}
	f.values, f.list = append(f.values, value), list || f.values != nil
	return nil
}

// MarshalJSON implements json.Marshaler.
func (f *formField) MarshalJSON() ([]byte, error) {
	switch {
	case f.inner != nil:
		return json.Marshal(f.inner, json.Deterministic(true))
	case f.list:
		return json.Marshal(f.values)
	}
	return json.Marshal(f.values[0])
}
