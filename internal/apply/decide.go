package apply

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/queue"
	"github.com/crosswalk/crosswalk/internal/queue/waits"
	"github.com/crosswalk/crosswalk/internal/target/api"
	"github.com/crosswalk/crosswalk/internal/text"
)

type action int

const (
	park   action = iota // Wait behind hold, or for needs.
	fail                 // Stop, and wait for a person.
	enrich               // Store the identifiers that the map lacks, then decide again.
	finish               // End without the handler.
	invoke               // Run the handler.
	repeat               // Do nothing, and look again.
)

// decision is what to do with a message, given the facts.
type decision struct {
	action action
	hold   *waits.Hold
	// needs is what it parks for or, in a ring, the references that it goes ahead of.
	needs []waits.Need
	// create is the call to a target that it parks for.
	create *api.Create
	// export is the mapping whose complete export it parks for.
	export  string
	failure queue.Failure
	// status and note are the ending of a finish.
	status status.Status
	note   string
}

// decide holds the rules. Their order is the contract: a message that is held back learns nothing,
// and one that is superseded or must wait has learned all that it can.
func (f *facts) decide() decision {
	missing := f.subject.Verdict == identity.NotFound
	switch {
	case f.Fault != "":
		return failed(status.Invalid, f.Fault)
	case f.mistyped != "":
		return failed(status.Invalid, f.mistyped)
	case f.isRepair() && missing:
		return decision{action: finish, status: status.Superseded, note: "the object has been erased"}
	case f.Source == message.CorrectionSource && !f.remembered:
		return failed(status.Invalid, "the handler of "+f.Type+" gets each message as it was sent, so a correction would not stand; give the type a choose")
	case f.isRepair() && !f.remembered && f.Operation == message.Update && len(f.Data)+len(f.Refs) == 0:
		return decision{action: finish, status: status.Done, note: "there is nothing to choose from"}
	case f.hold != nil && f.hold.Kind == waits.Predecessor && missing && !f.item.Creates:
		// Should its object appear, it may have identifiers that the message before it is waiting for.
		return decision{action: park, hold: f.hold, needs: f.ownObject()}
	case f.hold != nil:
		return decision{action: park, hold: f.hold}
	case f.subject.Broken():
		return broken("", &f.subject)
	case f.subject.Teaches() && !f.learnsFirst:
		return decision{action: enrich}
	case f.Operation == message.Identify && missing:
		return f.await(f.ownObject())
	case f.Operation == message.Identify:
		return decision{action: finish, status: status.Done}
	case f.unsettled != nil:
		// It may be a target's word of a record that we have just made, and would then make a second object.
		return f.patiently(decision{action: park, create: f.unsettled})
	}

	if why := f.superseded(); why != "" {
		return decision{action: finish, status: status.Superseded, note: why}
	}
	switch {
	case f.late != nil && missing && f.late.Deleted && f.Operation != message.Delete:
		return decision{action: invoke} // It is remembered, in case the delete is undone.
	case f.late == nil && f.item.Late && !f.item.Forced && f.item.Place == 0 && f.mark.Message > f.Number:
		return failed(status.Overtaken, fmt.Sprintf(
			"the newer message %s has been applied to the object; retry this one with --force, or discard it", f.markedBy))
	case missing && f.Operation == message.Delete:
		return decision{action: finish, status: status.Done, note: "the object was never created; its identifiers are remembered"}
	case missing && !f.item.Creates:
		return f.await(f.ownObject())
	}

	var needs []waits.Need
	for i := range f.refs {
		switch r := &f.refs[i]; {
		case r.Broken():
			return broken(r.label()+": ", &r.Resolution)
		case r.missing() && !f.refersToItself(r):
			needs = append(needs, r.need())
		}
	}
	switch {
	case slices.ContainsFunc(needs, f.cannotDefer):
		return f.await(needs)
	case f.item.Waited >= time.Duration(f.policy.WaitLimit):
	case f.freer != nil:
		return decision{action: park, hold: f.freer}
	case f.export != "":
		return decision{action: park, export: f.export}
	}
	return decision{action: invoke, needs: needs}
}

func (f *facts) cannotDefer(n waits.Need) bool {
	return !f.mayDefer || n.Kind != waits.ForReference || !f.handler.Defers(n.Name)
}

// outranked says why a message is older than one that has been applied, if it is. Versions decide, and then times.
func (f *facts) outranked() string {
	versioned := f.Version != nil && f.mark.Version != nil
	switch {
	case versioned && (*f.Version < *f.mark.Version || *f.Version == *f.mark.Version && !f.Intent.Restates):
		return fmt.Sprintf("its Version %d is no higher than %d, the last one applied from %s", *f.Version, *f.mark.Version, f.Source)
	case !versioned && !f.Time.IsZero() && f.mark.Time != nil && f.time().Before(*f.mark.Time):
		return fmt.Sprintf("its Time %s is earlier than %s, the last one applied from %s",
			f.time().Format(time.RFC3339Nano), f.mark.Time.UTC().Format(time.RFC3339Nano), f.Source)
	}
	return ""
}

// superseded says why a message is out of date as a whole, if it is.
func (f *facts) superseded() string {
	switch {
	case f.undoes != "":
		return "it is from a replay, and would undo the newer message " + f.undoes
	case f.late != nil || f.mends():
		return ""
	case f.outranked() != "" || f.policy.Order != config.Latest:
		return f.outranked()
	case f.mark.Message > f.Number && !f.ownMark().Outranks(f.mark):
		return "the newer snapshot " + f.markedBy + " has been applied"
	case f.newer != "":
		return "the newer snapshot " + f.newer + " is on its way"
	}
	return ""
}

func (f *facts) ownObject() []waits.Need {
	return []waits.Need{{Kind: waits.ForObject, Reference: f.subject.Reference(), Vanished: f.subject.Vanished}}
}

// refersToItself reports whether a missing reference means the object that the message is about to create.
func (f *facts) refersToItself(r *ref) bool {
	return r.kind == waits.ForReference && f.subject.Verdict == identity.NotFound && f.subject.Reference().Overlaps(r.Reference())
}

func (f *facts) await(needs []waits.Need) decision {
	return f.patiently(decision{action: park, needs: needs})
}

// patiently returns a decision to park, unless the message has waited for as long as it may.
func (f *facts) patiently(d decision) decision {
	if f.item.Waited >= time.Duration(f.policy.WaitLimit) {
		return failed(
			status.DependencyTimeout,
			fmt.Sprintf("gave up after %s of waiting for %s", f.policy.WaitLimit, d.awaited()),
		)
	}
	return d
}

// declines reports whether the handler has asked to wait for the very object that it was to create.
func (f *facts) declines(d decision) bool {
	return f.subject.Verdict == identity.NotFound && slices.ContainsFunc(d.needs, func(n waits.Need) bool {
		return n.Kind == waits.ForHandler && f.subject.Reference().Overlaps(n.Reference)
	})
}

func failed(reason status.Reason, note string) decision {
	return decision{action: fail, failure: queue.Failure{Reason: reason, Note: note}}
}

func broken(prefix string, r *identity.Resolution) decision {
	d := failed(status.Conflict, prefix+r.Explain())
	if r.Verdict == identity.Ambiguous {
		d.failure.Reason = status.Ambiguous
	}
	for _, id := range r.ObjectIDs() {
		d.failure.Suspects = append(d.failure.Suspects, queue.Suspect(r.Type, id))
	}
	return d
}

func (d decision) waitNote() string {
	if d.hold != nil {
		return "waits behind " + d.hold.String()
	}
	return "waits for " + d.awaited()
}

func (d decision) awaited() string {
	switch {
	case d.create != nil:
		return d.create.String()
	case d.export != "":
		return "the end of the complete export of " + d.export + ", which may delete the row that holds its unique value"
	}
	return describe(d.needs)
}

func describe(needs []waits.Need) string {
	described := make([]string, len(needs))
	for i, n := range needs {
		described[i] = n.String()
	}
	return text.List(described, 10)
}

// settle is the verdict, unless echoes or the chosen values leave the handler nothing to do.
func (f *facts) settle() decision {
	d := f.verdict
	d.note = cmp.Or(f.sifted.Note, d.note)
	switch {
	case f.refusal != nil:
		return failed(status.Handler, f.refusal.Error())
	case f.sifted.Spent != "":
		return decision{action: finish, status: f.sifted.Spent, note: d.note}
	case f.choice == nil:
	case f.spent() != "" && !f.edited && f.deletes() != f.isLive() && (f.deletes() || f.change.Empty()):
		return decision{action: finish, status: status.Superseded, note: f.spent()}
	case d.action != invoke:
	case f.deletes() && !f.isLive():
		return decision{action: finish, status: status.Done, note: "the rules keep the object deleted; what the source says is remembered"}
	case f.isRepair() && f.isLive() && !f.deletes() && f.change.Empty() && !f.Intent.Whole:
		return decision{action: finish, status: status.Done, note: "the object has its chosen values already"}
	}
	return d
}
