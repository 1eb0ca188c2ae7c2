package inbox

import (
	"context"
	"errors"
	"fmt"

	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/lifecycle"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/queue"
	"github.com/crosswalk/crosswalk/internal/step"
)

// recover says what follows a transaction that was rolled back.
func (a *attempt) recover(ctx context.Context, err error) (step.Outcome, error) {
	repeat := step.Outcome{Next: again}
	if known, ok := errors.AsType[*identity.KnownError](err); ok {
		// The message is about that object after all, and must take its place in that object's line.
		a.adopted = known.ObjectID
		return repeat, nil
	}
	if wait, ok := errors.AsType[*handler.WaitError](err); ok {
		if err = a.takeRequest(wait.For); err == nil {
			return repeat, nil
		}
	}
	if handler.AtFault(err, a.invoked) {
		var out step.Outcome
		if out, err = lifecycle.Blame(ctx, a.Pool, a.facts.item, a.facts.policy, err); err == nil {
			return out, nil
		}
	}
	if errors.Is(err, errNotOurs) || errors.Is(err, queue.ErrFenced) {
		out, admitted, err := lifecycle.Admit(ctx, a.Pool, a.run)
		if admitted {
			out = repeat
		}
		return out, err
	}
	return step.Outcome{}, err
}

// takeRequest notes what the handler wants to wait for. The next round parks the message or, if the
// object has arrived in the meantime, calls the handler again.
func (a *attempt) takeRequest(ref message.Reference) error {
	rules := a.Config.Rules()
	asked, err := rules.Check(&message.Message{Type: ref.Type, ID: ref.ID})
	if err != nil {
		return &handler.Fault{Err: handler.Failf("the handler asked to wait for %q, which names no object: %w", ref, err)}
	}
	ref = asked.Subject()
	const patience = 10
	if a.idleWaits++; a.asked != nil && a.asked.Overlaps(ref) || a.idleWaits > patience {
		return &handler.Fault{Err: fmt.Errorf("the handler asks to wait for %s, which is known already", ref)}
	}
	a.asked = &ref
	return nil
}
