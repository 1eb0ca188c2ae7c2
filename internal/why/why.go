// Package why follows a message's waits down to what causes them.
package why

import (
	"context"

	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/queue"
	"github.com/crosswalk/crosswalk/internal/waits"
)

// Node is a message and what it waits for.
type Node struct {
	Name   string       `json:"name"`
	Status queue.Status `json:"status"`
	Reason queue.Reason `json:"reason,omitempty"`
	Note   string       `json:"note,omitempty"`
	// Repeated means that the message stands elsewhere in the tree, with its waits.
	Repeated bool   `json:"repeated,omitempty"`
	Waits    []Wait `json:"waits,omitempty"`
	// Omitted counts the waits left out for the sake of size.
	Omitted int `json:"omitted,omitempty"`
}

// Wait is one obstacle.
type Wait struct {
	// Kind is predecessor, root, turn, object, reference or handler.
	Kind string `json:"kind"`
	For  string `json:"for"`
	// Skipped counts the messages in line between this one and the first of On.
	Skipped int `json:"skipped,omitempty"`
	// On lists the queued messages that could end the wait. If there is none, the object has not been sent.
	On []*Node `json:"on"`
}

const (
	mostWaits     = 20
	mostSuppliers = 3
	mostNodes     = 500
)

type walk struct {
	db   pg.DB
	seen map[int64]bool
}

// Explain returns the tree under a message.
func Explain(ctx context.Context, db pg.DB, e *journal.Entry) (*Node, error) {
	return (&walk{db: db, seen: map[int64]bool{}}).node(ctx, e)
}

func (w *walk) node(ctx context.Context, e *journal.Entry) (*Node, error) {
	n := &Node{Name: e.Name, Status: e.Status, Reason: e.Reason, Note: e.Note, Repeated: w.seen[e.Number]}
	if w.seen[e.Number] = true; n.Repeated {
		return n, nil
	}
	hold, needs, err := waits.Of(ctx, w.db, e.Number)
	if err != nil {
		return nil, err
	}
	if hold != nil {
		wait, err := w.line(ctx, hold)
		if err != nil {
			return nil, err
		}
		n.Waits = append(n.Waits, wait)
	}
	for i, need := range needs {
		if i == mostWaits || len(w.seen) > mostNodes {
			n.Omitted = len(needs) - i
			break
		}
		if need.Kind == waits.ForObject && hold != nil {
			continue
		}
		wait, err := w.need(ctx, e.Number, need)
		if err != nil {
			return nil, err
		}
		n.Waits = append(n.Waits, wait)
	}
	return n, nil
}

// line goes to the head of a line of holds of one kind, since those between only wait for it.
func (w *walk) line(ctx context.Context, hold *waits.Hold) (Wait, error) {
	wait := Wait{Kind: string(hold.Kind), For: hold.String()}
	head := hold.Behind
	for hold.Kind != waits.Root {
		next, _, err := waits.Of(ctx, w.db, head)
		if err != nil {
			return wait, err
		}
		if next == nil || next.Kind != hold.Kind {
			break
		}
		head = next.Behind
		wait.Skipped++
	}
	err := w.expand(ctx, &wait, []int64{head})
	return wait, err
}

func (w *walk) need(ctx context.Context, item int64, need waits.Need) (Wait, error) {
	wait := Wait{Kind: string(need.Kind), For: need.String(), On: []*Node{}}
	suppliers, err := queue.Suppliers(ctx, w.db, message.KeysOf(need.Reference), item, need.Kind == waits.ForObject, mostSuppliers)
	if err != nil {
		return wait, err
	}
	err = w.expand(ctx, &wait, suppliers)
	return wait, err
}

func (w *walk) expand(ctx context.Context, wait *Wait, numbers []int64) error {
	entries, err := journal.ByNumber(ctx, w.db, numbers...)
	for i := 0; err == nil && i < len(entries); i++ {
		var n *Node
		n, err = w.node(ctx, &entries[i])
		wait.On = append(wait.On, n)
	}
	return err
}
