package console

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/crosswalk/crosswalk/internal/journal/audit"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/ops/lookalike"
	"github.com/crosswalk/crosswalk/internal/ops/messageops"
	"github.com/crosswalk/crosswalk/internal/target/api"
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
	"done": "good", "ok": "good", "running": "busy", "paused": "warn", "failing": "bad",
	"received": "busy", "open": "busy", "due": "busy",
	"waiting": "warn", "retrying": "warn", "suspended": "warn", "warning": "warn", "held": "warn",
	"failed": "bad", "terminated": "bad", "overdue": "bad", "refused": "bad", "unknown": "bad",
}

// selection turns the flags by which the audit describes a filter into words. Names stay as they are.
func selection(s string) string {
	flags, isFilter := strings.CutPrefix(s, "--")
	switch {
	case !isFilter:
		return strings.ReplaceAll(s, " --", ", ")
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
	return cmp.Or(actionNames[action], action)
}

// outcome says what a change has done.
func outcome(e *audit.Entry) string {
	switch e.Action {
	case string(messageops.Retry), string(messageops.Suspend), string(messageops.Discard):
		return text.Plural(e.Changed, "message") + " " + messageops.Past(messageops.Action(e.Action)) + "."
	case "replay":
		return "Replayed: " + text.Plural(e.Changed, "record") + " changed."
	case "link", "unlink":
		return sentence(e.Action + "ed " + text.List(e.Details.Identifiers, 3))
	case "merge", "unmerge":
		return sentence(e.Action + "d: " + text.Plural(e.Changed, "identifier") + " moved")
	case "undo":
		return text.Plural(e.Changed, "message") + " undone."
	case "redo":
		return text.Plural(e.Changed, "message") + " brought back."
	case "correct":
		return "Corrected or released: " + e.Details.Selection + "."
	case "alike accept":
		return "Merged, as the same thing."
	case "alike reject":
		return "Kept apart, for good."
	case "alike reopen":
		return "The decision is taken back."
	case "load":
		return "Loading " + text.Plural(e.Changed, "record") + " of " + e.Details.File + "."
	case "import":
		return text.Plural(e.Changed, "identifier") + " added."
	case "prefer":
		return text.List(e.Details.Identifiers, 1) + " is sent out from now on."
	case "sources run":
		return "A run of " + e.Details.Selection + " has been started."
	case "sources pause", "sources resume":
		return "The source " + e.Details.Selection + " is " + strings.TrimPrefix(e.Action, "sources ") + "d."
	case "feed reconcile":
		return "The comparison has been started."
	case "erase":
		return "Erased. Temporal takes a minute or two to delete the workflows."
	case "feed resend":
		return text.Thousands(e.Changed) + " put back in line for the target."
	case "feed discard":
		return text.Thousands(e.Changed) + " discarded, and not sent to the target."
	}
	return sentence(e.Action + ": " + text.Thousands(e.Changed) + " changed")
}

var ruleWords = strings.NewReplacer("[", "", "]", "", ", ", ", then ", `"*"`, "the newest", "*", "the newest")

// ruleName reads a rule of choose aloud.
func ruleName(rule string) string { return ruleWords.Replace(rule) }

var outboundStatuses = map[string]string{"refused": "set aside", "due": "in line", "unknown": "outcome unknown"}

func outboundStatus(s string) string { return cmp.Or(outboundStatuses[s], s) }

var actionNames = map[string]string{
	"alike accept": "same thing", "alike reject": "different things", "alike reopen": "take a decision back", "alike scan": "scan for look-alikes",
	"sources run": "run a source", "sources pause": "pause a source", "sources resume": "resume a source", "feed reconcile": "compare a target",
}

var sourceNames = map[string]string{
	message.CorrectionSource: "a correction", message.RepairSource: "Crosswalk", message.UnknownSource: "no known source", lookalike.Actor: "Crosswalk",
}

func sourceName(s string) string { return cmp.Or(sourceNames[s], s) }

func fieldName(s string) string { return strings.TrimPrefix(strings.TrimPrefix(s, "Refs."), "Data.") }

func inDoubt(note string) bool { return strings.HasPrefix(note, api.InDoubt) }

var (
	command  = regexp.MustCompile(`(^|\s)(--[a-z][a-z-]+|'?starter [a-z]+)`)
	database = []struct {
		*regexp.Regexp
		with string
	}{
		{regexp.MustCompile(`ERROR: |( with)? \(?SQLSTATE \w{5}\)?`), ""},
		{regexp.MustCompile(`the value for the column (\S+) of \S+ \(.*?\)+ is`), "$1 is"},
		{regexp.MustCompile(`duplicate key value violates unique constraint "[^"]*"`), "another row has this value already"},
		{regexp.MustCompile(`null value in column "([^"]*)" of relation "[^"]*" violates not-null constraint`), "$1 must have a value"},
		{regexp.MustCompile(`update or delete on table "[^"]*" violates foreign key constraint "[^"]*" on table "([^"]*)"`), "rows of $1 still refer to it"},
		{regexp.MustCompile(`insert or update on table "[^"]*" violates foreign key constraint "[^"]*"`), "it refers to a row that is not there"},
		{regexp.MustCompile(`new row for relation "[^"]*" violates check constraint "([^"]*)"`), "it breaks the table's rule $1"},
	}
)

// plain says a refusal without the database's words, and without advice that needs a terminal.
func plain(s string) string {
	for _, words := range database {
		s = words.ReplaceAllString(s, words.with)
	}
	clauses := strings.Split(s, "; ")
	return strings.Join(append(clauses[:1], slices.DeleteFunc(clauses[1:], command.MatchString)...), "; ")
}
