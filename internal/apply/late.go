package apply

import (
	"cmp"
	"context"
	"slices"

	"github.com/crosswalk/crosswalk/internal/choose"
	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/queue/waits"
)

// isLate reports whether a message belongs before others of its record, which is for its contribution to sort out.
func (f *facts) isLate() bool {
	switch {
	case f.isRepair() || f.Contributions != nil || f.Operation == message.Identify || f.policy.Order == config.Latest:
		return false
	case f.item.Place != 0:
		return f.state.Remembers(f.item.Place)
	}
	return f.outranked() != ""
}

// weigh finds what is left of a late message. It need not wait for a reference that a newer one has replaced.
func (f *facts) weigh(ctx context.Context, db pg.DB) error {
	f.late = &choose.Remainder{}
	*f.late = f.state.Remainder(f.rules, f.asSaid())
	f.refs = slices.DeleteFunc(f.refs, func(r ref) bool { return r.kind == waits.ForReference && !slices.Contains(f.late.Refs, r.name) })
	if f.late.Any || f.late.Newer == 0 {
		return nil
	}
	newer, err := journal.ByNumber(ctx, db, f.late.Newer)
	f.overtaker = cmp.Or(newer...).Name
	return err
}

// spent says why nothing is left of a late message, if nothing is.
func (f *facts) spent() string {
	switch {
	case f.late == nil || f.late.Any:
		return ""
	case f.overtaker != "":
		return "it is from a replay, and the newer message " + f.overtaker + " has set what it would change"
	case f.item.Place != 0:
		return "it is from a replay, and newer messages have set what it would change"
	}
	return f.outranked()
}
