package apply

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/identity"
)

// adopt makes the known objects that the handlers have named the messages' own. Those were chosen without their locks,
// so another record of the same system may have taken one since. The handler is then asked again.
func adopt(ctx context.Context, tx pgx.Tx, all []*member) error {
	var members []*member
	var claims []identity.Claim
	for _, m := range all {
		if m.adopted != "" && m.subject.Verdict == identity.NotFound {
			members, claims = append(members, m), append(claims, identity.Claim{Reference: m.subject.Reference(), ObjectID: m.adopted})
		}
	}
	standings, err := identity.Weigh(ctx, tx, claims)
	for i, s := range standings {
		switch m := members[i]; {
		case m.matched && (!s.Known || s.Taken):
			m.adopted, m.matched = "", false
		case s.Taken && m.handler.Foretell != nil:
			m.claimed, m.adopted = m.adopted, ""
		default:
			m.subject.Verdict, m.subject.Object = identity.Found, s.Object
		}
	}
	return err
}

// errClaimed is for a handler that has no other row to offer, as where the key comes from Data.
func (f *facts) errClaimed() error {
	return handler.Failf("the key is that of %s %s, which has another id of the same system; "+
		"if the two are one, link this id to it and retry", f.Type, f.claimed)
}

// adoptAll notes the known objects that a handler has returned for members, and reports whether any is news.
func adoptAll(members []*member, known *identity.KnownError) (some bool) {
	for _, m := range members {
		if m.adopted == "" && known.Before[[2]string{m.Type, m.created}] {
			m.adopted, some = m.created, true
		}
	}
	return some
}
