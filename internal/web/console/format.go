package console

import (
	"bytes"
	"encoding/json"
	"fmt"
	"html/template"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/crosswalk/crosswalk/internal/ops/objectops"
	"github.com/crosswalk/crosswalk/internal/text"
)

// functions all return plain strings, so html/template escapes whatever passes through them.
var functions = template.FuncMap{
	"static": staticURL, "url": to, "message": messageURL, "messageNumbered": numberURL, "object": objectURL,
	"count":  func(n any) string { return text.Thousands(reflect.ValueOf(n).Int()) },
	"plural": func(n any, noun string) string { return text.Plural(reflect.ValueOf(n).Int(), noun) },
	"clip":   text.Clip, "some": text.List, "short": text.ShortID, "sentence": sentence,
	"indent": indent, "value": value, "has": slices.Contains[[]string],
	"reason": reasonName, "selection": selection, "action": actionName, "outcome": outcome, "outboundStatus": outboundStatus,
	"rule": ruleName, "label": objectops.ObjectState.Name, "nameIn": (*objectops.Comparison).Name, "contradicts": contradicts, "absent": absent,
	"named": named, "plain": plain, "source": sourceName, "moment": moment, "field": fieldName, "inDoubt": inDoubt,
	"brief": text.Brief, "texts": texts, "teacher": teacherURL,
	"tone":  func(state any) string { return tones[fmt.Sprint(state)] },
	"iso":   func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
	"clock": func(t time.Time) string { return t.UTC().Format(time.DateTime) },
	"ago":   func(t time.Time) string { return span(time.Since(t)) + " ago" },
	"next":  func(n int) int { return n + 1 },
}

// span rounds a duration down to a unit of which it has at least two.
func span(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d >= 2*day:
		return text.Plural(int(d/day), "day")
	case d >= 2*time.Hour:
		return text.Plural(int(d/time.Hour), "hour")
	case d >= 2*time.Minute:
		return text.Plural(int(d/time.Minute), "minute")
	}
	return text.Plural(int(max(d, 0)/time.Second), "second")
}

// sentence makes one of an error's text.
func sentence(s string) string {
	s = plain(s)
	// A name such as erp/7 must keep its spelling.
	if word, _, _ := strings.Cut(s, " "); !strings.ContainsAny(strings.TrimSuffix(word, ":"), "/:=_.") {
		s = capital(s)
	}
	return strings.TrimSuffix(s, ".") + "."
}

func capital(s string) string {
	_, size := utf8.DecodeRuneInString(s)
	return strings.ToUpper(s[:size]) + s[size:]
}

// mostShown is how many bytes of a body a page has room for.
const mostShown = 200 << 10

// indent lays JSON out without decoding it, so that every digit stays.
func indent(raw json.RawMessage) string {
	var b bytes.Buffer
	if len(raw) > mostShown || json.Indent(&b, raw, "", "  ") != nil {
		return text.Clip(string(raw), mostShown)
	}
	return text.Clip(b.String(), mostShown)
}

// value shows text without its quotes, and other JSON as it is.
func value(raw json.RawMessage) string {
	var s string
	if json.Unmarshal(raw, &s) != nil {
		s = string(raw)
	} else if s == "" && string(raw) == `""` {
		s = `""`
	}
	return text.Clip(s, 2000)
}

// texts reads a JSON array of strings.
func texts(raw json.RawMessage) (all []string, err error) {
	err = json.Unmarshal(raw, &all)
	return all, err
}

func absent(raw json.RawMessage) bool { return len(raw) == 0 || string(raw) == "null" }

// moment returns nil for a text that is none.
func moment(s string) *time.Time {
	if t, err := time.Parse(time.RFC3339, s); err == nil {
		return &t
	}
	return nil
}
