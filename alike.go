package crosswalk

import (
	"context"

	"github.com/crosswalk/crosswalk/internal/alike"
	"github.com/crosswalk/crosswalk/internal/alike/weigh"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/alikeops"
)

// Evidence is what one field says of two look-alikes.
type Evidence struct {
	Field string
	// Agreement is "the same", "nearly the same", "partly the same", "different" or "unknown".
	Agreement string
	// Weight is in bits, each of which doubles the odds.
	Weight float64
}

func evidenceOf(fields []weigh.Evidence) []Evidence {
	all := make([]Evidence, len(fields))
	for i, f := range fields {
		all[i] = Evidence(f)
	}
	return all
}

// Proposal is two objects that may be one thing.
type Proposal struct {
	// A and B are local ids.
	A, B string
	// Probability is that of their being one.
	Probability float64
	// Doubt says why they are not joined unasked, however likely that is.
	Doubt string
	// Fields has what speaks for and against it.
	Fields []Evidence
}

// Proposals returns a type's open ones, likeliest first. A limit of 0 means all.
func (c *Client) Proposals(ctx context.Context, typ string, limit int) ([]Proposal, error) {
	inForce, err := c.follow(ctx)
	if err != nil {
		return nil, err
	}
	found, err := alikeops.On(inForce).List(ctx, typ, int64(limit))
	all := make([]Proposal, len(found))
	for i, p := range found {
		all[i] = Proposal{A: p.A, B: p.B, Probability: p.Probability, Doubt: p.Doubt, Fields: evidenceOf(p.Fields)}
	}
	return all, err
}

// Accept has a worker merge two objects into the older one.
func (c *Client) Accept(ctx context.Context, typ, a, b string, by Author) error {
	return c.decide(ctx, (*alikeops.Ops).Accept, typ, a, b, by)
}

// Reject notes that two objects are two things, so that they are never proposed or joined again.
func (c *Client) Reject(ctx context.Context, typ, a, b string, by Author) error {
	return c.decide(ctx, (*alikeops.Ops).Reject, typ, a, b, by)
}

func (c *Client) decide(
	ctx context.Context, do func(*alikeops.Ops, context.Context, alikeops.Decision) (alikeops.Decided, error), typ, a, b string, by Author,
) error {
	inForce, err := c.followAs(ctx, by)
	if err != nil {
		return err
	}
	done, err := do(alikeops.On(inForce), ctx, alikeops.Decision{Type: typ, Pairs: []alike.Names{{A: a, B: b}}, By: ops.Author{Actor: by.Name, Why: by.Why}})
	if len(done.Left) > 0 {
		return ops.Refusedf("%s", done.Left[0].Why)
	}
	return err
}

// Likeness is an object that is like some values.
type Likeness struct {
	// ObjectID is its local id.
	ObjectID string
	// Probability is that of the values being this object's.
	Probability float64
	// Fields has what speaks for and against it.
	Fields []Evidence
}

// FindAlike returns the objects that are most like some values, which are keyed by the type's fields under alike.
func (c *Client) FindAlike(ctx context.Context, typ string, values map[string]string) ([]Likeness, error) {
	inForce, err := c.follow(ctx)
	if err != nil {
		return nil, err
	}
	found, err := alikeops.On(inForce).Find(ctx, typ, values)
	all := make([]Likeness, len(found))
	for i, l := range found {
		all[i] = Likeness{ObjectID: l.ObjectID, Probability: l.Probability, Fields: evidenceOf(l.Fields)}
	}
	return all, err
}
