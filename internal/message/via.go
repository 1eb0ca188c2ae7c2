package message

import (
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// In a ring of three, a system that knew only a message's sender would pass a change on to the system
// that made it, perhaps over a newer one, for ever. So an outbound MessageID lists the systems before its sender.

// OutboundID returns the MessageID for an event: "event-12", or "event-12;via=CRM,ERP".
func OutboundID(event int64, via []string) string {
	id := "event-" + strconv.FormatInt(event, 10)
	for i, system := range via {
		if i == 0 {
			id += ";via="
		} else {
			id += ","
		}
		id += url.QueryEscape(system)
	}
	return id
}

var forwarded = regexp.MustCompile(`^event-\d+;via=(.+)$`)

// Via returns the systems that a message's change has come through, its sender last.
func Via(m *Message) (via []string) {
	if match := forwarded.FindStringSubmatch(m.MessageID); match != nil {
		for escaped := range strings.SplitSeq(match[1], ",") {
			system, err := url.QueryUnescape(escaped)
			if err == nil && (Rules{Limits: DefaultLimits()}).CheckText(system) == nil && system != m.Source &&
				!slices.Contains(via, system) {
				via = append(via, system)
			}
		}
	}
	return append(via, m.Source)
}

var outbound = regexp.MustCompile(`^event-\d+(;via=.+)?$`)

// IsOutbound reports whether a message is named as a Crosswalk names its own.
func IsOutbound(m *Message) bool { return outbound.MatchString(m.MessageID) }
