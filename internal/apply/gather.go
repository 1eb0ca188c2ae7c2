package apply

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/apply/order"
	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/queue"
	"github.com/crosswalk/crosswalk/internal/queue/waits"
)

// facts is all that decide needs to know about one message.
type facts struct {
	*journal.Body
	item    *queue.Item
	policy  config.Policy
	handler handler.Applier
	hints
	haste
	replayFacts
	targetFacts
	freeing
	// stamps is its Contributions, which a type without choose reads only for their times.
	stamps []message.Contribution
	// mistyped says which of its types is a slip, if one is.
	mistyped string
	// remembered says that its type keeps what each source has said, and chooses that it has rules of its own.
	remembered, chooses bool
	// mayDefer lets it go ahead of the references that its handler can write later.
	mayDefer bool
	// inRing makes the chosen references that lead nowhere pending.
	inRing bool

	subject identity.Resolution
	aliases message.Reference
	refs    []ref
	hold    *waits.Hold
	// nearest is the last message before it about the same object, whether or not that holds it back.
	nearest *order.Earlier
	// passed lists the earlier messages that it goes ahead of, since they wait for its object.
	passed []int64
	mark   identity.Mark
	// markedBy names the mark's message, if that is newer than this one.
	markedBy string
	// newer names a snapshot that is on its way, and older lists those that this one may supersede.
	newer string
	older []int64

	choosing
	// verdict is what the rules of identity and order make of these facts, and decision what the pass does in the end.
	verdict, decision decision
}

// hints is what the handler said in a transaction that was rolled back.
type hints struct {
	// adopted is a known object that it returned as new.
	adopted string
	// claimed is one that it may not adopt, since that has another id of one of the message's systems.
	claimed string
	// asked is an object that it wants to wait for.
	asked *message.Reference
	// taken is its refusal of a unique value.
	taken *handler.TakenError
}

// ref is an object that a message needs besides its own.
type ref struct {
	kind waits.NeedKind
	name string
	// named is the reference as the message has it.
	named message.Reference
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

// gather reads the facts about any number of messages in a handful of statements.
// Given locks, it adds those of the objects that the messages reach. more reads facts that need those locks.
func (p *pass) gather(ctx context.Context, tx pgx.Tx, locks *identity.Locks, more ...func(context.Context, pgx.Tx) error) error {
	for _, m := range p.members {
		m.targetFacts, m.choosing = targetFacts{}, choosing{}
	}
	if err := p.resolveLocked(ctx, tx, locks); err != nil {
		return err
	}
	all, subjects := p.members, p.subjects()
	views := make([]identity.SourceView, len(all))
	for i, m := range all {
		views[i] = identity.SourceView{Subject: &m.subject, Source: m.Source}
	}
	aliases, err := p.Map().Aliases(ctx, tx, subjects)
	if err != nil {
		return err
	}
	places := make([]order.Place, len(all))
	for i, m := range all {
		places[i] = order.Place{Body: m.Body, Aliases: aliases[i]}
	}
	nearest, err := order.Nearest(ctx, tx, places)
	if err != nil {
		return err
	}
	marks, err := identity.Marks(ctx, tx, views)
	if err != nil {
		return err
	}
	for i, m := range all {
		m.aliases, m.mark, m.nearest = aliases[i], marks[i], nearest[i]
	}
	for _, read := range more {
		if err := read(ctx, tx); err != nil {
			return err
		}
	}
	for i, m := range all {
		if m.isRepair() {
			continue
		}
		if err := p.findHold(ctx, tx, m, places[i]); err != nil {
			return err
		}
		if err := p.findFreeing(ctx, tx, m); err != nil {
			return err
		}
		if err := findRivals(ctx, tx, m); err != nil {
			return err
		}
		if err := findNewer(ctx, tx, m, places[i]); err != nil {
			return err
		}
	}
	return nil
}

// resolveLocked resolves the members until the locks cover all that they reach.
func (p *pass) resolveLocked(ctx context.Context, tx pgx.Tx, locks *identity.Locks) error {
	for covered := false; !covered; {
		if err := p.resolve(ctx, tx, p.members); err != nil {
			return err
		}
		if locks == nil {
			return p.match(ctx, tx)
		}
		// One that lacks an identifier's lock must not take the object's from under whoever has that.
		p.leaveLockedOut(locks)
		err := p.match(ctx, tx)
		if err == nil {
			covered, err = locks.Cover(ctx, tx, p.subjects())
		}
		if err != nil {
			return err
		}
		p.leaveLockedOut(locks)
	}
	return nil
}

// leaveLockedOut goes on without the members that need a lock of another transaction's.
func (p *pass) leaveLockedOut(locks *identity.Locks) {
	for _, m := range p.members {
		m.lockedOut = p.Map().Lacks(locks, &m.subject, &m.Message)
	}
	p.members = slices.DeleteFunc(slices.Clone(p.members), func(m *member) bool { return m.lockedOut })
}

func (p *pass) subjects() []*identity.Resolution {
	subjects := make([]*identity.Resolution, len(p.members))
	for i, m := range p.members {
		subjects[i] = &m.subject
	}
	return subjects
}

func (e *Engine) resolve(ctx context.Context, tx pgx.Tx, all []*member) error {
	var wanted, repaired []message.Reference
	for _, m := range all {
		wanted, m.refs = append(wanted, m.Subject()), nil
		if m.isRepair() {
			wanted[len(wanted)-1].ID, repaired = nil, append(repaired, m.Subject())
		}
		for _, name := range m.RefNames() {
			for _, r := range m.Refs[name].Items {
				wanted, m.refs = append(wanted, r), append(m.refs, ref{kind: waits.ForReference, name: name, named: r})
			}
		}
		if m.asked != nil {
			wanted, m.refs = append(wanted, *m.asked), append(m.refs, ref{kind: waits.ForHandler})
		}
	}
	found, err := e.Map().Find(ctx, tx, wanted...)
	if err != nil {
		return err
	}
	// A repair's object is there if Crosswalk knows it, even while the handler has no row.
	own, err := identity.Known(e.Config.SystemID).Find(ctx, tx, repaired...)
	if err != nil {
		return err
	}
	for _, m := range all {
		m.subject, found = found[0], found[1:]
		for i := range m.refs {
			m.refs[i].Resolution, found = found[0], found[1:]
		}
		if m.isRepair() {
			m.subject, own = own[0], own[1:]
		}
	}
	return adopt(ctx, tx, all)
}

func (e *Engine) findHold(ctx context.Context, tx pgx.Tx, m *member, p order.Place) (err error) {
	m.passed = nil
	m.hold, err = order.InGroup(ctx, tx, m.Body)
	if err != nil || m.hold != nil || m.nearest == nil {
		return err
	}
	// A message passes those that wait for their object if it brings that object, or is about to fail.
	helps := m.subject.Teaches() || m.subject.Broken() || m.subject.Verdict == identity.NotFound && m.item.Creates
	if m.nearest.Creates || !helps {
		m.hold = &m.nearest.Hold
		return nil
	}
	m.hold, m.passed, err = order.Pass(ctx, tx, e.Map(), p)
	return err
}

func findNewer(ctx context.Context, tx pgx.Tx, m *member, p order.Place) (err error) {
	latest := m.policy.Order == config.Latest
	if m.mark.Message > m.Number && (latest || m.item.Late) {
		newer, err := journal.ByNumber(ctx, tx, m.mark.Message)
		if err != nil {
			return err
		}
		// The mark of a replayed message may be a number that only its record has.
		m.markedBy = "of a replay"
		if len(newer) > 0 {
			m.markedBy = newer[0].Name
		}
	}
	if !latest {
		return nil
	}
	// Where records are remembered, a snapshot of one says nothing about another that the source has on the same object.
	own := slices.DeleteFunc(slices.Clone(m.ID), func(id message.Identifier) bool { return id.SystemID != m.Source })
	if m.remembered && len(own) > 0 {
		p.Aliases.ID = own
	}
	if m.newer, err = order.Newer(ctx, tx, p, m.isLive()); err != nil {
		return err
	}
	// The older ones are told once. From then on they see this one whenever they look.
	m.older = nil
	if m.item.Status == status.Received && !m.item.InBackfill {
		m.older, err = order.Older(ctx, tx, p)
	}
	return err
}
