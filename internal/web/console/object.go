package console

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/crosswalk/crosswalk/internal/alike"
	"github.com/crosswalk/crosswalk/internal/choose"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/alikeops"
	"github.com/crosswalk/crosswalk/internal/ops/feedops"
	"github.com/crosswalk/crosswalk/internal/ops/messageops"
	"github.com/crosswalk/crosswalk/internal/ops/objectops"
)

type objectPage struct {
	*objectops.Described
	Label string
	// Asked is the id in the address, if a merge has dropped that.
	Asked string
	// Self is its address.
	Self      string
	Systems   []string
	Targets   []feedops.AtTarget
	Proposals []alike.Pair
	// Timeline has the changes of each message, newest first. Older leads to more of them.
	Timeline [][]objectops.Change
	Older    string
}

func (c *Console) ownKey(typ, objectID string) ops.Key {
	return ops.Key{Type: typ, System: c.Ops.Config.SystemID, Entity: objectID}
}

func (c *Console) describeObject(r *request) (*objectops.Described, error) {
	typ, err := r.typ()
	if err != nil {
		return nil, err
	}
	return objectops.On(c.Ops).Describe(r.Context(), typ, r.Form.Get("id"))
}

func (c *Console) object(r *request) error {
	d, err := c.describeObject(r)
	if err != nil {
		return err
	}
	foreign := func(other objectops.Relation) bool { return !r.caller.Sees().Has(other.Type) }
	d.Refers, d.Referrers = slices.DeleteFunc(d.Refers, foreign), slices.DeleteFunc(d.Referrers, foreign)
	p := objectPage{Described: d, Label: d.Name(), Self: objectURL(d.Type, d.ObjectID)}
	if id := r.Form.Get("id"); id != d.ObjectID {
		p.Asked = id
	}
	known, err := messageops.On(c.Ops).Known(r.Context())
	if p.Systems = known.Systems; err != nil {
		return err
	}
	if p.Targets, err = feedops.On(c.Ops).AtTargets(r.Context(), d.Type, d.ObjectID); err != nil {
		return err
	}
	if p.Proposals, err = alikeops.On(c.Ops).Of(r.Context(), d.Type, d.ObjectID); err != nil {
		return err
	}
	if err := c.addTimeline(r, &p); err != nil {
		return err
	}
	return c.show(r, "object", p.Label, p)
}

func (c *Console) addTimeline(r *request, p *objectPage) error {
	const atFirst = 15
	changes, err := objectops.On(c.Ops).History(r.Context(), c.ownKey(p.Type, p.ObjectID), "")
	if errors.Is(err, ops.ErrNotFound) {
		return nil // It is a row that no message has touched.
	}
	for _, change := range changes {
		if last := len(p.Timeline) - 1; last >= 0 && p.Timeline[last][0].Message == change.Message {
			p.Timeline[last] = append(p.Timeline[last], change)
		} else {
			p.Timeline = append(p.Timeline, []objectops.Change{change})
		}
	}
	if slices.Reverse(p.Timeline); len(p.Timeline) > atFirst && !r.flag("all") {
		p.Timeline, p.Older = p.Timeline[:atFirst], with(p.Self, "all", "true")+"#timeline"
	}
	return err
}

// ChosenRef returns why a reference stands, if rules have chosen it.
func (p objectPage) ChosenRef(name string) *choose.Reason {
	if p.Explanation == nil {
		return nil
	}
	return p.Explanation.Refs[name]
}

// Referred returns what to show for a value in the timeline: for a reference, the names of its objects.
func (p objectPage) Referred(field string, raw json.RawMessage) string {
	name, isRef := strings.CutPrefix(field, choose.RefField)
	i := slices.IndexFunc(p.Refers, func(r objectops.Relation) bool { return r.Name == name })
	if !isRef || i < 0 {
		return value(raw)
	}
	ids, err := texts(raw)
	if err != nil {
		ids = []string{value(raw)}
	}
	for j, id := range ids {
		ids[j] = named(p.Refers[i].Type, id)
	}
	return strings.Join(ids, ", ")
}

// teacherURL leads to the message or the audit entry that has stored an identifier.
func teacherURL(taughtBy string) string {
	if id, ok := strings.CutPrefix(taughtBy, "audit entry "); ok && !strings.Contains(id, "/") {
		return "/audit/" + id
	}
	return messageURL(taughtBy)
}
