package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/apply/lifecycle"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/queue"
	"github.com/crosswalk/crosswalk/internal/step"
)

// again is the outcome of a member that needs another pass.
const again step.Next = "again"

// Step takes a message as far as the stage allows. Repeating it is harmless.
// An error means an outage, and has not been counted against the message.
func (e *Engine) Step(ctx context.Context, run lifecycle.Run, stage Stage) (step.Outcome, error) {
	var members []*member
	for c := forStage(stage); ; c = (workflows{stage}) {
		var p *pass
		err := pg.InTx(ctx, e.Pool, func(tx pgx.Tx) (err error) {
			if members == nil {
				members, err = e.load(ctx, tx, stage, run.Fence)
			}
			p = &pass{Engine: e, caller: c, members: members}
			if err != nil {
				return err
			}
			return p.run(ctx, tx)
		})
		out := step.Outcome{Next: again}
		switch {
		case err == nil && len(p.members) == 0:
			err = queue.ErrFenced
		case err == nil:
			out = p.outcome(members[0], stage)
		case p != nil && len(members) > 0:
			out, err = e.blame(ctx, members[0], p.invoked, err)
		}
		if errors.Is(err, queue.ErrFenced) {
			out, err = e.readmit(ctx, run)
		}
		if err != nil {
			return step.Outcome{}, err
		}
		if out.Next != again {
			return out, nil
		}
	}
}

// mostShared bounds a message's identifiers in a shared transaction, since
// each takes one of PostgreSQL's few thousand locks.
const mostShared = 16

// Steps is one pass for several runs. It leaves out a message whose handler must have a transaction to itself.
// A run that gets no outcome, as after any error, needs a Step of its own.
func (e *Engine) Steps(ctx context.Context, stage Stage, fences []queue.Fence) (map[queue.Fence]step.Outcome, error) {
	var p *pass
	err := pg.InTx(ctx, e.Pool, func(tx pgx.Tx) error {
		members, err := e.load(ctx, tx, stage, fences...)
		if err != nil {
			return err
		}
		members = slices.DeleteFunc(members, func(m *member) bool {
			return len(m.ID) > mostShared || stage == Invoke && !m.handler.Own && !m.handler.InSets
		})
		p = &pass{Engine: e, caller: forStage(stage), members: members}
		return p.run(ctx, tx)
	})
	if err != nil {
		return nil, err
	}
	outcomes := make(map[queue.Fence]step.Outcome, len(p.members))
	for _, m := range p.members {
		if out := p.outcome(m, stage); out.Next != again {
			outcomes[m.fence] = out
		}
	}
	return outcomes, nil
}

// load reads the runs' messages. Only a handler needs their Data.
func (e *Engine) load(ctx context.Context, db pg.DB, stage Stage, fences ...queue.Fence) ([]*member, error) {
	ids, byID := make([]int64, len(fences)), make(map[int64]queue.Fence, len(fences))
	for i, f := range fences {
		ids[i], byID[f.ID] = f.ID, f
	}
	bodies, err := journal.Bodies(ctx, db, stage == Invoke, ids...)
	var members []*member
	for _, body := range bodies {
		m := e.newMember(body)
		m.fence = byID[body.Number]
		members = append(members, m)
	}
	return members, err
}

// outcome tells a member's workflow what comes next.
func (p *pass) outcome(m *member, stage Stage) step.Outcome {
	switch action := m.decision.action; {
	case action == enrich && stage == Resolve:
		return p.proceed(m, step.Enrich)
	case action == enrich && stage == Enrich && m.acted, action == invoke && stage < Invoke:
		return p.proceed(m, step.Invoke)
	case action == enrich || !m.acted:
		return step.Outcome{Next: again}
	}
	return m.outcome
}

// proceed tells the workflow how to run the next step.
func (e *Engine) proceed(m *member, next step.Next) step.Outcome {
	out := step.Outcome{
		Next:     next,
		Status:   status.Received,
		ObjectID: m.subject.Object.ID,
		Timeout:  time.Duration(m.policy.Timeout),
	}
	if m.subject.Teaches() {
		out.Learns = step.Identifiers(m.subject.Unknown())
	}
	if m.item.Retries > 0 {
		out.Status, out.TaskQueue = status.Retrying, e.Config.TaskQueue
	}
	if m.handler.External {
		out.TaskQueue = step.ExternalQueue(e.Config.TaskQueue, m.Type)
	}
	return out
}

// readmit is for a run that the fence has stopped. It may be entitled to take its item over.
func (e *Engine) readmit(ctx context.Context, run lifecycle.Run) (step.Outcome, error) {
	out, admitted, err := lifecycle.Admit(ctx, e.Pool, run)
	if admitted {
		out = step.Outcome{Next: again}
	}
	return out, err
}

// blame says what follows for the member on which a transaction failed. It returns an outage as it is.
func (e *Engine) blame(ctx context.Context, m *member, invoked bool, err error) (step.Outcome, error) {
	if r, ok := errors.AsType[*handler.RecordError](err); ok {
		if err := r.Record(ctx, e.Pool); err != nil || r.Err == nil {
			return step.Outcome{Next: again}, err
		}
	}
	if known, ok := errors.AsType[*identity.KnownError](err); ok {
		// The message is about that object after all, and must take its place in that object's line.
		m.adopted = known.ObjectID
		return step.Outcome{Next: again}, nil
	}
	// The value is refused for good only once a pass has seen that nothing is on its way to free it.
	if taken, ok := errors.AsType[*handler.TakenError](err); ok && (m.taken == nil || m.taken.Holder != taken.Holder && m.idleWaits < patience) {
		m.taken = taken
		m.idleWaits++
		return step.Outcome{Next: again}, nil
	}
	if wait, ok := errors.AsType[*handler.WaitError](err); ok {
		err = e.takeRequest(m, wait.For)
		if err == nil {
			return step.Outcome{Next: again}, nil
		}
	}
	if handler.AtFault(err, invoked) {
		return lifecycle.CountFailure(ctx, e.Pool, m.item, m.policy, err)
	}
	return step.Outcome{}, err
}

// patience bounds how often one step asks a handler again.
const patience = 10

// takeRequest notes what the handler wants to wait for. The next pass parks the message or, if the
// object has arrived in the meantime, calls the handler again.
func (e *Engine) takeRequest(m *member, ref message.Reference) error {
	asked, err := e.Config.Rules().Check(&message.Message{Type: ref.Type, ID: ref.ID})
	if err != nil {
		return &handler.Fault{Err: handler.Failf("the handler asked to wait for %q, which names no object: %w", ref, err)}
	}
	ref = asked.Subject()
	m.idleWaits++
	if m.asked != nil && m.asked.Overlaps(ref) || m.idleWaits > patience {
		return &handler.Fault{Err: fmt.Errorf("the handler asks to wait for %s, which is known already", ref)}
	}
	m.asked = &ref
	return nil
}
