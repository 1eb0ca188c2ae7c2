package crosswalk

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/crosswalk/crosswalk/internal/choose"
	"github.com/crosswalk/crosswalk/internal/ops/objectops"
)

// Explanation says why each value of an object stands.
type Explanation struct {
	// ObjectID is the object's local id.
	ObjectID string
	// Fields is keyed by paths in Data, such as "address.city". A value of no known source has "crosswalk:unknown".
	Fields map[string]Reason
	// Refs is keyed by the names of references.
	Refs map[string]Reason
	// Pending means that the object does not have these values yet, as after a change of the rules.
	Pending bool
}

// Reason is a chosen value, with the rule that chose it.
type Reason struct {
	// Said is the value that stands. Its Source is empty if the rule allows none of those that have one.
	Said
	// Rule is written as in the configuration: "newest" or "[ERP, CRM]".
	Rule string
	// Others holds what the other sources say, best first.
	Others []Said
}

// Said is one source's value for a field.
type Said struct {
	// Value is JSON. It is null if the source has withdrawn it.
	Value json.RawMessage
	// Source is the system that says so.
	Source string
	// Message names the one that last changed it.
	Message string
	// Time is that message's Time, or else when it was accepted.
	Time time.Time
}

// Explain says why each value stands in the object that an identifier leads to.
func (c *Client) Explain(ctx context.Context, typ string, id Identifier) (Explanation, error) {
	inForce, err := c.follow(ctx)
	if err != nil {
		return Explanation{}, err
	}
	e, err := objectops.On(inForce).Explain(ctx, keyOf(typ, id))
	if err != nil {
		return Explanation{}, err
	}
	return Explanation{ObjectID: e.ObjectID, Fields: reasons(e.Fields), Refs: reasons(e.Refs), Pending: e.Pending != nil}, nil
}

func reasons(all map[string]*choose.Reason) map[string]Reason {
	said := func(s choose.Said) Said {
		return Said{Value: s.Value, Source: s.Source, Message: s.Message, Time: *cmp.Or(s.Time, &time.Time{})}
	}
	public := make(map[string]Reason, len(all))
	for name, r := range all {
		reason := Reason{Said: said(r.Said), Rule: r.Rule}
		for _, other := range r.Others {
			reason.Others = append(reason.Others, said(other))
		}
		public[name] = reason
	}
	return public
}
