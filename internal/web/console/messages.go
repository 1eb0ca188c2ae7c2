package console

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/messageops"
)

// choice is an entry of a select element.
type choice struct {
	Value, Text string
	Chosen      bool
}

// choices puts "any" first. A chosen value that is not offered is added, so that the form shows the address's filter.
func choices[T ~string](chosen string, values []T, name func(T) string) []choice {
	all := []choice{{Text: "any"}}
	if chosen != "" && !slices.Contains(values, T(chosen)) {
		values = append(slices.Clone(values), T(chosen))
	}
	for _, v := range values {
		all = append(all, choice{Value: string(v), Text: name(v), Chosen: string(v) == chosen})
	}
	return all
}

func asItIs(s string) string { return s }

const unfinished = "received,waiting,retrying,suspended,failed,terminated"

func statusName(s status.Status) string {
	if s == unfinished {
		return "unfinished"
	}
	return strings.ReplaceAll(string(s), ",", " or ")
}

var filterNames = map[string]string{
	"since": "accepted from", "until": "accepted before", "missing": "held up by the missing", "root": "root message",
	"root_box": "root box", "external_id": "name", "object": "about the object",
}

// filterTerms puts those of the keys that the address has into words. Each leads to the list without it.
func filterTerms(r *request, keys []string) (terms []link) {
	for _, key := range keys {
		value, gone := strings.Join(r.Form[key], ","), []string{"after", key}
		if value == "" || key == "missing_type" {
			continue
		}
		switch key {
		case "status":
			value = statusName(status.Status(value))
		case "reason":
			value = reasonName(status.Reason(value))
		case "missing":
			value, gone = r.Form.Get("missing_type")+" "+value, append(gone, "missing_type")
		case "since", "until":
			value = strings.NewReplacer("T", " ", ":00Z", " UTC").Replace(value)
		}
		terms = append(terms, link{Text: cmp.Or(filterNames[key], key) + " " + value, URL: address(r.URL.Path, r.without(gone...))})
	}
	return terms
}

type messagesPage struct {
	*messageops.MessagePage
	Filter                            ops.Filter
	Filtered                          bool
	Statuses, Reasons, Types, Sources []choice
	// Days has the bounds that a date field can show. Terms and Kept have the filters without a field.
	Days    map[string]string
	Terms   []link
	Kept    url.Values
	Advice  string
	Actions []link
	// Link leads to linking the missing identifier.
	Link  string
	Pager pager
}

// filter reads the one in the address. A source's messages include the deliveries of its hooks that could not be read.
func (c *Console) filter(r *request) (ops.Filter, error) {
	f, err := ops.ParseFilter(r.Form)
	if f.Ways = c.Ops.Config.WaysOf(f.Source); r.caller.Sees() != nil && (f.Type == "" || f.Queue != "") {
		return f, errNotYours
	}
	return f, err
}

// needsType leads someone who sees only some types to the first, and reports whether it has answered.
func (r *request) needsType() bool {
	own := r.caller.Sees()
	return own != nil && r.Form.Get("type") == "" && r.redirect(with(r.here(), "type", own[0])) == nil
}

func (c *Console) messages(r *request) error {
	if r.needsType() {
		return nil
	}
	filter, filterErr := c.filter(r)
	before, cursorErr := r.cursor()
	if err := cmp.Or(filterErr, cursorErr); err != nil {
		return err
	}
	list, err := messageops.On(c.Ops).Messages(r.Context(), filter, before, pageSize)
	if err != nil {
		return err
	}
	known, err := messageops.On(c.Ops).Known(r.Context())
	if err != nil {
		return err
	}
	if known.Types = r.visible(known.Types); r.caller.Sees() != nil {
		known.Sources = nil
	}
	p := messagesPage{
		MessagePage: list, Filter: filter, Filtered: len(filterTerms(r, ops.FilterKeys())) > 0, Pager: r.pagerAt(list.Next),
		Statuses: choices(strings.Join(filter.Statuses, ","), append([]status.Status{unfinished}, status.All()...), statusName),
		Reasons:  choices(filter.Reason, status.Reasons(), reasonName),
		Types:    choices(filter.Type, known.Types, asItIs),
		Sources:  choices(filter.Source, known.Sources, asItIs),
		Advice:   advice("", status.Reason(filter.Reason)),
	}
	p.keepOtherFilters(r)
	p.Actions = c.actionsOnAll(r, &p)
	if system, entity, ok := strings.Cut(filter.Missing, ":"); ok && r.caller.Keeps().Has(filter.MissingType) {
		p.Link = to("/pick", "for", "link", "type", filter.MissingType, "system", system, "entity", entity, "back", r.here())
	}
	return c.show(r, "messages", "Messages", p)
}

// keepOtherFilters has the form carry the filters for which it has no field.
func (p *messagesPage) keepOtherFilters(r *request) {
	p.Days, p.Kept = map[string]string{}, url.Values{}
	var others []string
	for _, key := range ops.FilterKeys() {
		value := r.Form.Get(key)
		_, notADay := time.Parse(time.DateOnly, value)
		switch {
		case slices.Contains([]string{"status", "reason", "type", "source"}, key):
		case (key == "since" || key == "until") && (value == "" || notADay == nil):
			p.Days[key] = value
		case value != "":
			others = append(others, key)
			p.Kept.Set(key, value)
		}
	}
	p.Terms = filterTerms(r, others)
}

// actionsOnAll returns what can be done to all that the filter selects.
func (c *Console) actionsOnAll(r *request, p *messagesPage) (links []link) {
	query := url.Values{"back": {r.here()}}
	for _, key := range ops.FilterKeys() {
		if r.Form.Get(key) != "" || len(r.Form[key]) > 1 {
			query[key] = r.Form[key]
		}
	}
	if !p.Filtered {
		query.Set("all", "true")
	}
	for _, action := range []messageops.Action{messageops.Retry, messageops.Suspend, messageops.Discard} {
		applies := func(s string) bool { return slices.Contains(actionsFor(status.Status(s)), action) }
		if len(p.Filter.Statuses) == 0 || slices.ContainsFunc(p.Filter.Statuses, applies) {
			links = append(links, link{Text: capital(string(action)) + " all", URL: address("/change/"+string(action), query)})
		}
	}
	if len(c.Ops.Config.Mappings) > 0 && p.Filter.Queue == "" {
		links = append(links, link{Text: "Replay all", URL: address("/change/replay", query)})
	}
	return links
}
