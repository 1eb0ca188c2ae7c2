package console

import (
	"cmp"
	"slices"
	"strings"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/ops/revision"
	"github.com/crosswalk/crosswalk/internal/ops/systemops"
	"github.com/crosswalk/crosswalk/internal/web/access"
)

type revised struct {
	revision.Entry
	Changes []config.Change
}

type configurationPage struct {
	Revisions []revised
	Pager     pager
}

func (c *Console) configuration(r *request) error {
	const each = 10
	before, err := r.cursor()
	var entries []revision.Entry
	if err := cmp.Or(err, systemops.On(c.Ops).Revisions(r.Context(), collect(&entries))); err != nil {
		return err
	}
	entries = slices.DeleteFunc(entries, func(e revision.Entry) bool { return before > 0 && int64(e.Number) >= before })
	p := configurationPage{Pager: r.pager("")}
	if len(entries) > each {
		entries, p.Pager = entries[:each], r.pagerAt(int64(entries[each-1].Number))
	}
	for _, e := range entries {
		changes, err := systemops.On(c.Ops).ChangesOf(r.Context(), e.Number)
		if err != nil {
			return err
		}
		changes = slices.DeleteFunc(changes, func(change config.Change) bool { return !c.concerns(r, change.Path) })
		if len(changes) > 0 || r.caller.May(access.Read) {
			p.Revisions = append(p.Revisions, revised{e, changes})
		}
	}
	return c.show(r, "configuration", "Configuration", p)
}

// concerns reports whether the caller may see a part of the configuration: all, or that of their types and those types' mappings.
func (c *Console) concerns(r *request, path string) bool {
	parts := append(strings.SplitN(path, ".", 3), "")
	switch sees := r.caller.Sees(); {
	case r.caller.May(access.Read):
		return true
	case parts[0] == "types":
		return sees.Has(parts[1])
	default:
		return parts[0] == "mappings" && sees.Has(c.Ops.Config.Mappings[parts[1]].Type)
	}
}
