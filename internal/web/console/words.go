package console

import (
	"cmp"
	"strings"

	"github.com/crosswalk/crosswalk/internal/journal/audit"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/ops/messageops"
	"github.com/crosswalk/crosswalk/internal/text"
)

// explanation is a reason for failing, in the words of the runbook.
type explanation struct{ Name, Meaning, Advice string }

var reasons = map[status.Reason]explanation{
	status.Conflict: {
		"conflict", "Its identifiers lead to different objects.",
		"If they are the same thing, merge them. If not, unlink the wrong identifier or discard the message.",
	},
	status.Ambiguous: {
		"ambiguous", "One of its identifiers leads to several objects.",
		"Unlink the identifier from the wrong ones, or merge the objects. Then retry.",
	},
	status.Handler: {
		"not written", "The handler, which writes it to your data, refused it or kept failing.",
		"Read the note, have the cause mended, and retry.",
	},
	status.DependencyTimeout: {
		"waited too long", "The object that it needs did not arrive in time.",
		"Have that object sent, then retry.",
	},
	status.Cycle: {
		"ring", "It is one of several messages that wait for one another.",
		"Discard one of them and retry the others, or have a reference made deferrable.",
	},
	status.Overtaken: {
		"overtaken", "A newer message about its object was applied first.",
		"Discard it, or retry it and choose to apply it over the newer one.",
	},
	status.Invalid: {
		"unreadable", "What was delivered cannot be read.",
		"Have the mapping mended and replay it, or have it sent again and discard this one.",
	},
}

var statusAdvice = map[status.Status]string{
	status.Received:   "No worker has tried it yet. If it stays so, ask whether a worker is running.",
	status.Waiting:    "It goes on by itself once what it waits for is there. Have a missing object sent, or link its identifier to the object that is meant.",
	status.Retrying:   "It is tried again by itself. If the note stays the same, have the cause mended.",
	status.Suspended:  "It is on hold until someone retries or discards it.",
	status.Terminated: "Its workflow was stopped in Temporal. Retry or discard it.",
	status.Superseded: "A newer message has taken its place, so there is nothing to do.",
}

// advice says what a person can do about a message.
func advice(s status.Status, r status.Reason) string {
	if e, ok := reasons[r]; ok {
		return e.Meaning + " " + e.Advice
	}
	return statusAdvice[s]
}

func reasonName(r status.Reason) string { return cmp.Or(reasons[r].Name, string(r)) }

// tones has the class that colours a status of a message, of a work list's entry, or of what a target has not taken.
var tones = map[string]string{
	"done": "good", "received": "busy", "open": "busy", "due": "busy",
	"waiting": "warn", "retrying": "warn", "suspended": "warn", "warning": "warn", "held": "warn",
	"failed": "bad", "terminated": "bad", "overdue": "bad", "refused": "bad", "unknown": "bad",
}

// selection turns the flags by which the audit describes a filter into words. Names stay as they are.
func selection(s string) string {
	flags, isFilter := strings.CutPrefix(s, "--")
	switch {
	case !isFilter:
		return s
	case flags == "all":
		return "all messages"
	}
	var terms []string
	for flag := range strings.SplitSeq(flags, " --") {
		name, value, _ := strings.Cut(flag, "=")
		if name == "status" {
			value = statusName(status.Status(strings.Trim(value, "[]")))
		}
		terms = append(terms, strings.TrimSpace(strings.ReplaceAll(name, "-", " ")+" "+value))
	}
	return strings.Join(terms, "; ")
}

// actionName leaves out the command's group, which means nothing here.
func actionName(action string) string {
	if rest, ok := strings.CutPrefix(action, "feed "); ok && (rest == "resend" || rest == "discard") {
		return rest + " for a target"
	}
	return action
}

// outcome says what a change has done.
func outcome(e *audit.Entry) string {
	switch e.Action {
	case string(messageops.Retry), string(messageops.Suspend), string(messageops.Discard):
		return plural(e.Changed, "message") + " " + messageops.Past(messageops.Action(e.Action)) + "."
	case "replay":
		return "Replayed: " + plural(e.Changed, "record") + " changed."
	case "link", "unlink":
		return sentence(e.Action + "ed " + text.List(e.Details.Identifiers, 3))
	case "merge", "unmerge":
		return sentence(e.Action + "d: " + plural(e.Changed, "identifier") + " moved")
	case "erase":
		return "Erased. Temporal takes a minute or two to delete the workflows."
	case "feed resend":
		return count(e.Changed) + " put back in line for the target."
	case "feed discard":
		return count(e.Changed) + " discarded, and not sent to the target."
	}
	return sentence(e.Action + ": " + count(e.Changed) + " changed")
}

var ruleWords = strings.NewReplacer("[", "", "]", "", ", ", ", then ", `"*"`, "the newest", "*", "the newest")

// ruleName reads a rule of choose aloud.
func ruleName(rule string) string { return ruleWords.Replace(rule) }

var outboundStatuses = map[string]string{"refused": "set aside", "due": "in line", "unknown": "outcome unknown"}

func outboundStatus(s string) string { return cmp.Or(outboundStatuses[s], s) }
