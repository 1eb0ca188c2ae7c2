package inbox

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/feed"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/waits"
)

// delivery is the message as its handler sees it. Missing references are pending.
func (f *facts) delivery(tx pgx.Tx) *handler.Delivery {
	name := sha256.Sum256([]byte(f.Source + "\x00" + f.MessageID))
	d := &handler.Delivery{
		Message: f.Message, Refs: make(map[string][]handler.Ref, len(f.Refs)),
		IdempotencyKey: "msg_" + hex.EncodeToString(name[:16]), Attempt: f.item.Retries + 1,
	}
	if f.subject.Verdict == identity.Found {
		d.Object = &handler.Object{ID: f.subject.Object.ID, Deleted: f.subject.Object.Deleted}
	}
	if f.EDIFACT {
		d.Raw = func(ctx context.Context) ([]byte, error) { return journal.Raw(ctx, tx, f.Number) }
	}
	for name := range f.Refs {
		d.Refs[name] = []handler.Ref{}
	}
	for i := range f.refs {
		if r := &f.refs[i]; r.kind == waits.ForReference {
			d.Refs[r.name] = append(d.Refs[r.name], handler.Ref{
				Type: r.Type, ID: r.Object.ID, Deleted: r.Object.Deleted, Pending: r.missing(), Self: r.missing() && f.refersToItself(r),
			})
		}
	}
	return d
}

// invoke runs the handler, and notes in r the object that it returned.
func (in *Inbox) invoke(ctx context.Context, tx pgx.Tx, r *result) error {
	if in.goesInSets(r) {
		return in.invokeSet(ctx, tx, []*result{r})
	}
	err := in.onBehalf(ctx, tx, r.facts, func(ctx context.Context, tx pgx.Tx) error {
		d := r.delivery(tx)
		id, err := r.handler.Apply(ctx, tx, d)
		if err != nil {
			return err
		}
		if err := in.takeID(r, id); err != nil {
			return err
		}
		return completeSelf(ctx, tx, r, d)
	})
	if err == nil && r.created != "" && in.Config.Feed.Publishes(r.Type) {
		err = feed.Identify(ctx, tx, r.Type, r.created)
	}
	return err
}

// goesInSets reports whether the handler can take the message together with others. One that is
// marked for the feed, or has a reference to complete, needs a call of its own.
func (in *Inbox) goesInSets(r *result) bool {
	return handler.SetOf(r.handler) != nil && len(in.Config.Feed.Targets) == 0 &&
		!slices.ContainsFunc(r.refs, func(ref ref) bool { return ref.missing() })
}

// invokeSet is invoke for messages of one type that share no object.
func (in *Inbox) invokeSet(ctx context.Context, tx pgx.Tx, set []*result) error {
	return handler.GuardOnly(ctx, tx, time.Duration(set[0].policy.Timeout), func(ctx context.Context, tx pgx.Tx) error {
		deliveries := make([]*handler.Delivery, len(set))
		for i, r := range set {
			deliveries[i] = r.delivery(tx)
		}
		ids, err := handler.SetOf(set[0].handler)(ctx, tx, deliveries)
		for i := 0; err == nil && i < len(set); i++ {
			err = in.takeID(set[i], ids[i])
		}
		return err
	})
}

// onBehalf runs a message's handler. Its events are marked, so that the change is not sent back to where it came from.
func (in *Inbox) onBehalf(ctx context.Context, tx pgx.Tx, f *facts, fn func(context.Context, pgx.Tx) error) error {
	if len(in.Config.Feed.Targets) > 0 {
		if err := feed.Cause(ctx, tx, f.Type, message.Via(&f.Message)); err != nil {
			return err
		}
	}
	if f.unpinned {
		return handler.GuardOnly(ctx, tx, time.Duration(f.policy.Timeout), fn)
	}
	return in.Guard(ctx, tx, f.Type, fn)
}

func (in *Inbox) takeID(r *result, id string) error {
	found := r.subject.Object.ID
	switch {
	case found != "" && id != "" && message.Normalize(id) != message.Normalize(found):
		return handler.Failf("the handler returned the id %q for %s %s; to join two objects, merge them", id, r.Type, found)
	case found != "":
		return nil
	}
	// Our id comes back in messages, and must then be read as the same id.
	_, err := in.Config.Rules().Identifier(in.Config.SystemID, id)
	if err == nil && id != strings.TrimSpace(id) {
		err = fmt.Errorf("%q has outer blanks", id)
	}
	if err != nil {
		return handler.Failf("the handler returned no usable id for the new object: %w", err)
	}
	r.created = id
	return nil
}

// completeSelf gives a new object's references to itself their id, unless a ring will complete them all later.
func completeSelf(ctx context.Context, tx pgx.Tx, r *result, d *handler.Delivery) error {
	self := false
	for _, refs := range d.Refs {
		if slices.ContainsFunc(refs, func(ref handler.Ref) bool { return ref.Pending && !ref.Self }) {
			return nil
		}
		for i := range refs {
			if refs[i].Self {
				refs[i], self = handler.Ref{Type: r.Type, ID: r.created}, true
			}
		}
	}
	if !self || r.handler.Complete == nil {
		return nil
	}
	d.Object = &handler.Object{ID: r.created}
	return r.handler.Complete(ctx, tx, d)
}
