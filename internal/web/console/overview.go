package console

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/crosswalk/crosswalk/internal/feed"
	"github.com/crosswalk/crosswalk/internal/journal/traffic"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/ops/feedops"
	"github.com/crosswalk/crosswalk/internal/ops/systemops"
	"github.com/crosswalk/crosswalk/internal/web/access"
)

// figure is a number that leads to its list.
type figure struct {
	Text, Detail, URL, Tone string
	N                       int64
}

type overviewPage struct {
	*systemops.Dashboard
	Figures, Failed, Items []figure
	Lagging                []feedops.TargetStanding
	// Stuck lists the feed's consumers whose last page has failed.
	Stuck []feed.Standing
	Bars  chart
	Tabs  []link
	// Calm means that nothing needs a person, and Unused that no message has ever come.
	Calm, Unused bool
}

func (c *Console) overview(r *request) error {
	if !r.caller.May(access.Read) {
		return c.home(r)
	}
	days := r.Form.Get("chart") == "days"
	d, err := systemops.On(c.Ops).Dashboard(r.Context(), days)
	if err != nil {
		return err
	}
	p := overviewPage{Dashboard: d, Failed: failures(d.Failures), Items: items(d.Queues), Bars: newChart(d.Chart)}
	p.Tabs = []link{{Text: "48 hours", URL: "/", Current: !days}, {Text: "30 days", URL: "/?chart=days", Current: days}}
	var setAside, open int64
	for _, t := range d.Targets {
		setAside += t.Refused
		if t.Due+t.Refused+t.Held > 0 {
			p.Lagging = append(p.Lagging, t)
		}
	}
	p.Stuck = slices.DeleteFunc(slices.Clone(d.Consumers), func(s feed.Standing) bool { return s.LastError == "" })
	for _, n := range d.Unfinished {
		open += n
	}
	n := d.Unfinished
	p.Figures = []figure{
		{Text: "failed", N: n[status.Failed], Tone: "bad", URL: "/messages?status=failed"},
		{Text: "set aside by targets", N: setAside, Tone: "bad", URL: "/targets"},
		{Text: "waiting", N: n[status.Waiting], Tone: "warn", URL: "/messages?status=waiting"},
		{Text: "retrying", N: n[status.Retrying], Tone: "warn", URL: "/messages?status=retrying"},
		{Text: "stopped by a person", N: n[status.Suspended] + n[status.Terminated], Tone: "warn", URL: "/messages?status=suspended,terminated"},
		{Text: "not tried yet", N: n[status.Received], URL: "/messages?status=received"},
	}
	// The figures and cards tell of these.
	d.Concerns = slices.DeleteFunc(d.Concerns, func(c systemops.Concern) bool { return c.Key == "messages" || strings.HasPrefix(c.Key, "quiet ") })
	p.Calm = open == n[status.Received] && len(p.Lagging)+len(p.Stuck)+len(p.Items)+len(d.Quiet)+len(d.Concerns) == 0
	p.Unused = p.Calm && open == 0 && len(d.Sources) == 0 && p.Bars.Total == 0
	return c.show(r, "overview", "Overview", p)
}

// failures puts the most frequent reason first.
func failures(counts map[status.Reason]int64) (all []figure) {
	for _, reason := range status.Reasons() {
		if n := counts[reason]; n > 0 {
			list := to("/messages", "status", string(status.Failed), "reason", string(reason))
			all = append(all, figure{Text: reasonName(reason), Detail: reasons[reason].Meaning, N: n, URL: list})
		}
	}
	slices.SortStableFunc(all, func(a, b figure) int { return cmp.Compare(b.N, a.N) })
	return all
}

// items counts what has stopped in the queues of applications.
func items(queues map[string]map[status.Status]int64) (all []figure) {
	for _, queue := range slices.Sorted(maps.Keys(queues)) {
		for _, s := range []status.Status{status.Failed, status.Terminated, status.Suspended, status.Retrying} {
			if n := queues[queue][s]; n > 0 {
				all = append(all, figure{Text: queue, Detail: string(s), N: n, URL: to("/messages", "queue", queue, "status", string(s))})
			}
		}
	}
	return all
}

// chart is drawn in a box that is 10 wide for each bar, and 100 high.
type chart struct {
	Bars        []bar
	Width       int
	Most, Total int64
	Since       time.Time
}

type bar struct {
	traffic.Bar
	X, Y, Height int
	URL          string
}

func newChart(counts []traffic.Bar) chart {
	c := chart{Width: 10 * len(counts)}
	for _, b := range counts {
		c.Most, c.Total = max(c.Most, b.Messages), c.Total+b.Messages
	}
	for i, b := range counts {
		if i == 0 {
			c.Since = b.Since
		}
		if b.Messages == 0 {
			continue
		}
		// One message must show beside a million.
		height := max(2, int(100*b.Messages/c.Most))
		list := to("/messages", "since", b.Since.UTC().Format(time.RFC3339), "until", b.Until.UTC().Format(time.RFC3339))
		c.Bars = append(c.Bars, bar{Bar: b, X: 10*i + 1, Y: 100 - height, Height: height, URL: list})
	}
	return c
}
