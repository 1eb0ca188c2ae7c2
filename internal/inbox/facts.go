package inbox

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/order"
	"github.com/crosswalk/crosswalk/internal/queue"
	"github.com/crosswalk/crosswalk/internal/waits"
)

// facts is all that decide needs to know about one message.
type facts struct {
	*journal.Body
	item    *queue.Item
	policy  config.Policy
	handler handler.Handler
	hints
	// unpinned says that a wave has given the planner its usual settings for all its handlers.
	unpinned bool

	subject   identity.Resolution
	refs      []ref
	hold      *waits.Hold
	passed    []int64
	mark      identity.Mark
	markedBy  string // The name of the mark's message, if that is newer than this one.
	snapshots order.Snapshots
}

// hints is what the handler said in an attempt that was rolled back.
type hints struct {
	// adopted is a known object that it returned as new.
	adopted string
	// asked is an object that it wants to wait for.
	asked *message.Reference
}

// ref is an object that a message needs besides its own.
type ref struct {
	kind waits.NeedKind
	name string
	identity.Resolution
}

func (r *ref) missing() bool {
	return r.Verdict == identity.NotFound && len(r.Foreign)+len(r.Own) > 0
}

func (r *ref) need() waits.Need {
	return waits.Need{Kind: r.kind, Name: r.name, Reference: r.Reference(), Vanished: r.Vanished}
}

func (r *ref) label() string {
	if r.kind == waits.ForHandler {
		return "the object that the handler waits for"
	}
	return "reference " + r.name
}

func (in *Inbox) newFacts(body *journal.Body, item *queue.Item) *facts {
	return &facts{Body: body, item: item, policy: in.Config.Policy(body.Type), handler: in.Handlers.For(body.Type)}
}

// gather reads the facts about any number of messages in a handful of statements.
// With locks it also locks the objects that they reach; without, the facts are a first look.
func (in *Inbox) gather(ctx context.Context, tx pgx.Tx, locks *identity.Locks, all ...*facts) error {
	subjects := make([]*identity.Resolution, len(all))
	stands := make([]identity.Stand, len(all))
	for i, f := range all {
		subjects[i], stands[i] = &f.subject, identity.Stand{Subject: &f.subject, Source: f.Source}
	}
	for covered := false; !covered; {
		err := in.resolve(ctx, tx, all)
		if covered = true; err == nil && locks != nil {
			covered, err = locks.Cover(ctx, tx, subjects)
		}
		if err != nil {
			return err
		}
	}

	aliases, err := in.Map().Aliases(ctx, tx, subjects)
	if err != nil {
		return err
	}
	places := make([]order.Place, len(all))
	for i, f := range all {
		places[i] = order.Place{Body: f.Body, Aliases: aliases[i]}
	}
	nearest, err := order.Nearest(ctx, tx, places)
	if err != nil {
		return err
	}
	marks, err := identity.Marks(ctx, tx, stands)
	if err != nil {
		return err
	}
	for i, f := range all {
		f.mark = marks[i]
		if err := in.findHold(ctx, tx, f, places[i], nearest[i]); err != nil {
			return err
		}
		if err := findNewer(ctx, tx, f, places[i]); err != nil {
			return err
		}
	}
	return nil
}

func (in *Inbox) resolve(ctx context.Context, tx pgx.Tx, all []*facts) error {
	var wanted []message.Reference
	for _, f := range all {
		wanted, f.refs = append(wanted, f.Subject()), nil
		for _, name := range f.RefNames() {
			for _, r := range f.Refs[name].Items {
				wanted, f.refs = append(wanted, r), append(f.refs, ref{kind: waits.ForReference, name: name})
			}
		}
		if f.asked != nil {
			wanted, f.refs = append(wanted, *f.asked), append(f.refs, ref{kind: waits.ForHandler})
		}
	}
	found, err := in.Map().Find(ctx, tx, wanted...)
	if err != nil {
		return err
	}
	for _, f := range all {
		f.subject, found = found[0], found[1:]
		for i := range f.refs {
			f.refs[i].Resolution, found = found[0], found[1:]
		}
		if f.adopted != "" && f.subject.Verdict == identity.NotFound {
			f.subject.Verdict = identity.Found
			if f.subject.Object, _, err = identity.Follow(ctx, tx, f.Type, f.adopted); err != nil {
				return err
			}
		}
	}
	return nil
}

func (in *Inbox) findHold(ctx context.Context, tx pgx.Tx, f *facts, p order.Place, nearest *order.Earlier) (err error) {
	f.passed = nil
	if f.hold, err = order.InGroup(ctx, tx, f.Body); err != nil || f.hold != nil || nearest == nil {
		return err
	}
	// A message passes those that wait for their object if it brings that object, or is about to fail.
	helps := f.subject.Teaches() || f.subject.Broken() || f.subject.Verdict == identity.NotFound && f.item.Creates
	if nearest.Creates || !helps {
		f.hold = &nearest.Hold
		return nil
	}
	f.hold, f.passed, err = order.Pass(ctx, tx, in.Map(), p)
	return err
}

func findNewer(ctx context.Context, tx pgx.Tx, f *facts, p order.Place) (err error) {
	latest := f.policy.Order == config.Latest
	if f.mark.Message > f.Number && (latest || f.item.Late) {
		newer, err := journal.ByNumber(ctx, tx, f.mark.Message)
		if err != nil {
			return err
		}
		f.markedBy = newer[0].Name
	}
	if latest {
		f.snapshots, err = order.Neighbours(ctx, tx, p, f.subject.Verdict == identity.Found && !f.subject.Object.Deleted)
	}
	return err
}
