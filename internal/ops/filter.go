package ops

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/message/status"
)

// Filter selects messages, or the items of an application queue. An empty field selects all.
type Filter = journal.Filter

// CheckFilter refuses a status or reason that does not exist, which would silently select nothing.
func CheckFilter(f Filter) error {
	for _, s := range f.Statuses {
		if !slices.Contains(status.All(), status.Status(s)) {
			return Invalidf("%s is %q; the statuses are %v", Field("status"), s, status.All())
		}
	}
	if f.Reason != "" && !slices.Contains(status.Reasons(), status.Reason(f.Reason)) {
		return Invalidf("%s is %q; the reasons are %v", Field("reason"), f.Reason, status.Reasons())
	}
	if f.Object != "" && f.Type == "" {
		return Invalidf("%s needs %s", Field("object"), Field("type"))
	}
	if (f.Missing == "") != (f.MissingType == "") {
		return Invalidf("%s and %s go together", Field("missing"), Field("missing_type"))
	}
	return CheckTexts(f.Queue, f.Name, f.Type, f.Source, f.Root, f.Box, f.RootBox, f.Channel, f.Object, f.MissingType, f.Missing)
}

// FilterKeys lists the parameters that ParseFilter reads.
func FilterKeys() []string {
	return []string{
		"status", "reason", "type", "source", "root", "box", "root_box", "channel", "queue", "external_id",
		"since", "until", "conflicts", "object", "missing_type", "missing",
	}
}

// ParseFilter reads a filter from a URL's parameters. status may be repeated, or list several with commas.
func ParseFilter(params url.Values) (f Filter, err error) {
	f = Filter{
		Reason: params.Get("reason"), Type: params.Get("type"), Source: message.Normalize(params.Get("source")),
		Root: params.Get("root"), Box: params.Get("box"), RootBox: params.Get("root_box"), Channel: params.Get("channel"),
		Queue: params.Get("queue"), Name: params.Get("external_id"), Object: params.Get("object"),
		MissingType: params.Get("missing_type"), Missing: params.Get("missing"),
		Statuses: strings.FieldsFunc(strings.Join(params["status"], ","), func(c rune) bool { return c == ',' }),
	}
	if f.Conflicts, err = strconv.ParseBool(cmp.Or(params.Get("conflicts"), "false")); err != nil {
		return f, Invalidf("%s is true or false", Field("conflicts"))
	}
	for name, bound := range map[string]*time.Time{"since": &f.Since, "until": &f.Until} {
		at, err := Moment(Field(name), params.Get(name))
		if err != nil {
			return f, err
		}
		if at != nil {
			*bound = *at
		}
	}
	return f, CheckFilter(f)
}

// FilterTerms describes a filter for the audit trail, in the starter's words whoever asked.
func FilterTerms(f Filter) (terms []string) {
	for _, number := range f.Numbers {
		terms = append(terms, "#"+strconv.FormatInt(number, 10))
	}
	values := map[string]string{
		"queue": f.Queue, "external-id": f.Name, "reason": f.Reason, "type": f.Type, "source": f.Source,
		"root": f.Root, "box": f.Box, "root-box": f.RootBox, "channel": f.Channel,
		"object": f.Object, "missing-type": f.MissingType, "missing": f.Missing,
	}
	for name, at := range map[string]time.Time{"since": f.Since, "until": f.Until} {
		if !at.IsZero() {
			values[name] = at.UTC().Format(time.RFC3339)
		}
	}
	if f.Conflicts {
		values["conflicts"] = "true"
	}
	if len(f.Statuses) > 0 {
		values["status"] = "[" + strings.Join(f.Statuses, ",") + "]"
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if values[name] != "" {
			terms = append(terms, "--"+name+"="+values[name])
		}
	}
	return terms
}
