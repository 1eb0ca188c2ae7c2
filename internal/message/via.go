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

var outbound = regexp.MustCompile(`^event-(\d+)(?:;via=(.+))?$`)

// ParseOutboundID is the reverse of OutboundID. Of another id it returns nothing.
func ParseOutboundID(id string) (event int64, via []string) {
	match := outbound.FindStringSubmatch(id)
	if match == nil {
		return 0, nil
	}
	event, _ = strconv.ParseInt(match[1], 10, 64) // Our own numbers fit.
	for escaped := range strings.SplitSeq(match[2], ",") {
		if system, err := url.QueryUnescape(escaped); err == nil && system != "" {
			via = append(via, system)
		}
	}
	return event, via
}

// Via returns the systems that a message's change has come through, its sender last.
func Via(m *Message) (via []string) {
	_, listed := ParseOutboundID(m.MessageID)
	for _, system := range listed {
		if (Rules{Limits: DefaultLimits()}).CheckText(system) == nil && system != m.Source && !slices.Contains(via, system) {
			via = append(via, system)
		}
	}
	return append(via, m.Source)
}

// IsOutbound reports whether a message is named as a Crosswalk names its own.
func IsOutbound(m *Message) bool { return outbound.MatchString(m.MessageID) }
