package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"

	"github.com/crosswalk/crosswalk/internal/format/jq"
)

// Request is a method and a path with placeholders, written like "PATCH /contacts/{id}".
type Request struct {
	Method      string
	Path, Query []RequestPart
}

// RequestPart is text as it was written or, if it has a Value, the name of a placeholder.
type RequestPart struct {
	Text  string
	Value *jq.Program
	// Quote keeps the value from ending the quotes that it stands in. It is nil outside of any.
	Quote *strings.Replacer
}

var (
	requestLine = regexp.MustCompile(`^(GET|POST|PUT|PATCH|DELETE) +(/[^\s#]*)$`)
	placeholder = regexp.MustCompile(`\{[^{}]*\}`)
	objectPath  = regexp.MustCompile(`^(id|local_id|(Data|Refs)(\.\w+)+)$`)
	// In OData a quote is doubled. Its values stand in a key's brackets, or in an option such as $filter.
	inOData = regexp.MustCompile(`(^|&)(\$|%24)\w+=[^&]*$`)
)

// quotings has the ways to write a value inside quotes, by the names that follow a bar in a placeholder.
var quotings = map[string]*strings.Replacer{
	"backslash": strings.NewReplacer(`\`, `\\`, `'`, `\'`, `"`, `\"`, "\n", `\n`, "\r", `\r`, "\t", `\t`),
	"double":    strings.NewReplacer(`'`, `''`),
	"plain":     strings.NewReplacer(),
}

// UnmarshalYAML implements yaml.NodeUnmarshaler.
func (r *Request) UnmarshalYAML(node ast.Node) error {
	line := requestLine.FindStringSubmatch(strings.TrimSpace(typed(node)))
	if line == nil {
		return errors.New(`must be a method and a path below the target's url, such as "PATCH /contacts/{id}"`)
	}
	path, query, _ := strings.Cut(line[2], "?")
	var pathErr, queryErr error
	r.Method = line[1]
	r.Path, pathErr = requestParts(path, true)
	r.Query, queryErr = requestParts(query, false)
	return cmp.Or(pathErr, queryErr)
}

func requestParts(written string, isPath bool) (parts []RequestPart, _ error) {
	names, before := placeholder.FindAllString(written, -1), ""
	for i, between := range placeholder.Split(written, -1) {
		if _, err := url.PathUnescape(between); err != nil || strings.ContainsAny(between, "{}") {
			return nil, fmt.Errorf("%q has a stray brace or percent sign", between)
		}
		parts, before = append(parts, RequestPart{Text: between}), before+between
		if i == len(names) {
			break
		}
		name, quoting, _ := strings.Cut(strings.Trim(names[i], "{}"), "|")
		value, err := jq.Compile("."+name, jq.Options{})
		if err != nil || !objectPath.MatchString(name) {
			return nil, fmt.Errorf("%s is not one of {id}, {local_id}, {Data.NAME} and {Refs.NAME}", names[i])
		}
		if quoting != "" && quotings[quoting] == nil {
			return nil, fmt.Errorf("%s: a value is quoted by backslash, double or plain", names[i])
		}
		parts = append(parts, RequestPart{Text: name, Value: value, Quote: quotings[cmp.Or(quoting, usualQuoting(before, isPath))]})
	}
	return parts, nil
}

// usualQuoting returns that of a value which follows some text, or "" if it stands in no quotes.
func usualQuoting(before string, isPath bool) string {
	plain, _ := url.PathUnescape(before) // Its parts have been checked.
	single, double := strings.Count(plain, "'")%2 == 1, strings.Count(plain, `"`)%2 == 1
	switch {
	case single && (isPath || inOData.MatchString(before)):
		return "double"
	case single || double:
		return "backslash"
	}
	return ""
}

// Placeholders returns the names of a request's placeholders.
func (r Request) Placeholders() (names []string) {
	for _, part := range slices.Concat(r.Path, r.Query) {
		if part.Value != nil {
			names = append(names, part.Text)
		}
	}
	return names
}
