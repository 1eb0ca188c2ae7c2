package systemops

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/format/jsonpath"
	"github.com/crosswalk/crosswalk/internal/ops/watches"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/target/api"
)

// apiTarget connects, and asks for an OAuth2 token. It makes none of the target's calls.
func (c *checks) apiTarget(ctx context.Context, cfg *config.Config, name string) {
	t := cfg.Feed.Targets[name]
	sender, err := api.NewSender(cfg, nil, name)
	if err == nil {
		err = errors.Join(checkEndpoint(ctx, sender.URL()), sender.CheckLogin(ctx))
	}
	for _, typ := range slices.Sorted(maps.Keys(t.API)) {
		err = errors.Join(err, checkCalls(cfg, typ, t.API[typ]))
	}
	c.add("target "+name, err)
	for _, typ := range slices.Sorted(maps.Keys(t.API)) {
		if a := t.API[typ]; a.Create != nil && a.Find == nil && !a.Idempotent {
			c.note("target "+name, "%s has neither find nor idempotent, so a create whose reply is lost needs a person", typ)
		}
	}
}

func (c *checks) note(name, format string, args ...any) {
	*c = append(*c, Checked{Name: name, OK: true, Note: fmt.Sprintf(format, args...)})
}

var objectValue = regexp.MustCompile(`\.(Data|Refs)\.\w+`)

// checkCalls finds the values that a type's calls name and its table lacks. They would be sent as null.
func checkCalls(cfg *config.Config, typ string, a *config.API) (err error) {
	if cfg.Types[typ].Webhook != nil {
		return fmt.Errorf("the handler of %s is a webhook, so its objects cannot be read and sent", typ)
	}
	t := cfg.Types[typ].Table
	if t == nil {
		return nil
	}
	var written []string
	for _, call := range a.Calls() {
		for _, name := range call.Request.Placeholders() {
			written = append(written, "."+name)
		}
		if call.Body != nil {
			written = append(written, call.Body.Source())
		}
	}
	has := valuesOf(t)
	named := objectValue.FindAllString(strings.Join(written, " "), -1)
	for _, name := range slices.Compact(slices.Sorted(slices.Values(named))) {
		if !slices.Contains(has, name) {
			err = errors.Join(err, fmt.Errorf("api.%s reads %s, and its table has only %s", typ, name, strings.Join(has, ", ")))
		}
	}
	return err
}

// valuesOf lists the members of Data and Refs that a table's rows are read as.
func valuesOf(t *config.Table) (names []string) {
	fields := slices.Collect(maps.Values(t.Columns))
	for _, child := range t.Children {
		fields = append(fields, child.Rows)
		for _, f := range child.Columns {
			fields = append(fields, config.Field{Ref: f.Ref})
		}
	}
	for _, f := range fields {
		if f.Ref != "" {
			names = append(names, ".Refs."+f.Ref)
		} else if f.Path != "" {
			names = append(names, ".Data."+jsonpath.Split(string(f.Path))[0])
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// watches finds what keeps a table's changes from reaching its targets.
func (c *checks) watches(ctx context.Context, db pg.DB, cfg *config.Config, typ string) {
	missing, err := watches.MissingFor(ctx, db, cfg, typ)
	if err != nil {
		c.add("watch for "+typ, err)
	}
	for _, w := range missing {
		c.note("watch for "+typ, "%s is not watched yet; the next worker to start with this configuration adds the triggers", w.Table)
	}
}
