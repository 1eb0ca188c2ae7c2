package console

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/crosswalk/crosswalk/internal/alike"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/alikeops"
	"github.com/crosswalk/crosswalk/internal/ops/objectops"
)

type reviewPage struct {
	Type, Desk, Open string
	Tabs             []link
	// Pair is nil if none is left for this person.
	Pair       *alike.Pair
	Comparison *objectops.Comparison
	Version    string
	// Last is the audit entry of the person's last decision.
	Last string
}

// Likelihood is the pair's in words.
func (p reviewPage) Likelihood() string {
	switch chance := p.Pair.Probability; {
	case p.Pair.Doubt != "" && chance >= .35:
		return "They have much in common"
	case chance >= .99:
		return "They are very likely one thing"
	case chance >= .75:
		return "They are likely one thing"
	case chance >= .35:
		return "They are as likely one thing as two"
	}
	return "They are more likely two things"
}

// Speaks puts a field's weight into words.
func (reviewPage) Speaks(weight float64) string {
	const strong, slight = 8, 2
	side := "against it"
	if weight > 0 {
		side = "for it"
	}
	switch size := math.Abs(weight); {
	case size == 0:
		return "says nothing"
	case size >= strong:
		return "speaks strongly " + side
	case size < slight:
		return "speaks a little " + side
	}
	return "speaks " + side
}

func pairIn(r *request) alike.Names { return alike.Names{A: r.Form.Get("a"), B: r.Form.Get("b")} }

// review has a desk in its address, by which two people get different pairs, also under one name.
func (c *Console) review(r *request) error {
	types := r.visible(c.Ops.Config.AlikeTypes())
	p := reviewPage{Type: r.Form.Get("type"), Desk: r.Form.Get("desk"), Tabs: r.typeTabs(types), Last: r.Form.Get("last")}
	if len(types) == 0 {
		return fmt.Errorf("a type with look-alikes was %w", ops.ErrNotFound)
	}
	if p.Type == "" || p.Desk == "" {
		return r.redirect(with(with(r.here(), "type", cmp.Or(p.Type, types[0])), "desk", rand.Text()[:10]))
	}
	open, err := alikeops.On(c.Ops).Open(r.Context(), p.Type)
	if p.Open = upTo(open); err == nil {
		p.Pair, err = c.nextPair(r, p.Type, p.Desk)
	}
	if err == nil && p.Pair != nil {
		p.Comparison, p.Version, err = c.sideBySide(r.Context(), p.Type, alike.NamesOf(p.Pair.Pair))
	}
	if err != nil {
		return err
	}
	if r.done != nil && (r.done.Action == "alike accept" || r.done.Action == "alike reject") {
		p.Last = r.Form.Get("done")
	}
	return c.show(r, "review", "Look-alikes", p)
}

// nextPair returns the one in the address, if that is open.
func (c *Console) nextPair(r *request, typ, desk string) (*alike.Pair, error) {
	proposals := alikeops.On(c.Ops)
	if pair, err := proposals.Proposed(r.Context(), typ, pairIn(r)); pair != nil || err != nil {
		return pair, err
	}
	if r.caller.Keeps().Has(typ) {
		return proposals.Next(r.Context(), typ, r.caller.Name, desk)
	}
	// Someone who only looks takes no pair from those who decide.
	first, err := proposals.List(r.Context(), typ, 1)
	if len(first) == 0 {
		return nil, err
	}
	return &alike.Pair{Pair: first[0]}, nil
}

// sideBySide also returns a version of the values that it shows.
func (c *Console) sideBySide(ctx context.Context, typ string, pair alike.Names) (*objectops.Comparison, string, error) {
	both, err := objectops.On(c.Ops).Compare(ctx, typ, pair.A, pair.B)
	if err != nil {
		return nil, "", err
	}
	raw, err := json.Marshal(slices.DeleteFunc(slices.Clone(both.Rows), func(row objectops.ComparedRow) bool { return row.Kind != "value" }))
	return both, fmt.Sprintf("%.8x", sha256.Sum256(raw)), err
}

func (c *Console) decide(r *request) error {
	typ, err := r.typ()
	if err != nil {
		return err
	}
	proposals, next := alikeops.On(c.Ops), to("/review", "type", typ, "desk", r.Form.Get("desk"))
	switch r.PostForm.Get("say") {
	case "later":
		if err := proposals.PutOff(r.Context(), typ, r.caller.Name, pairIn(r)); err != nil {
			return err
		}
		return r.redirect(with(next, "last", r.PostForm.Get("last")))
	case "back":
		last, err := c.reportOf(r, r.PostForm.Get("last"))
		if err != nil || last.Details.Type != typ || len(last.Details.From) == 0 {
			return cmp.Or(err, errNotYours)
		}
		return c.atOnce(r, with(with(next, "a", last.Details.ObjectID), "b", last.Details.From[0]), func(ctx context.Context, by ops.Author) error {
			return proposals.TakeBack(ctx, by, last.Entry)
		})
	case "same":
		return c.settlePair(r, next, proposals.Accept)
	case "different":
		return c.settlePair(r, next, proposals.Reject)
	}
	return badRequest("the form says nothing of the pair")
}

func (c *Console) settlePair(r *request, next string, say func(context.Context, alikeops.Decision) (alikeops.Decided, error)) error {
	typ, pair := r.Form.Get("type"), pairIn(r)
	var left []alikeops.Unsettled
	entry, err := c.once(r, r.Form.Encode(), func(ctx context.Context, by ops.Author) error {
		if open, err := alikeops.On(c.Ops).Proposed(ctx, typ, pair); open == nil {
			return cmp.Or(err, ops.Stalef("this pair has been settled meanwhile"))
		}
		if _, version, err := c.sideBySide(ctx, typ, pair); version != r.PostForm.Get("seen") {
			return cmp.Or(err, ops.Stalef("the values of one of them have changed since you saw them"))
		}
		done, err := say(ctx, alikeops.Decision{Type: typ, Pairs: []alike.Names{pair}, By: by})
		left = done.Left
		return err
	})
	switch {
	case err != nil:
		return err
	case len(left) > 0:
		return ops.Refusedf("%s", left[0].Why)
	}
	return r.redirect(with(next, "done", strconv.FormatInt(entry.ID, 10)))
}
