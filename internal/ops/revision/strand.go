package revision

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/handler/docstore"
	"github.com/crosswalk/crosswalk/internal/handler/table"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// home is where a type's objects are kept.
type home struct {
	typ     string
	table   *config.Table
	webhook bool
}

func homeOf(f *config.File, typ string) home {
	return home{typ: typ, table: f.Types[typ].Table, webhook: f.Types[typ].Webhook != nil}
}

func (h home) String() string {
	switch {
	case h.webhook:
		return "a webhook"
	case h.table == nil:
		return "the document store"
	case len(h.table.Key) > 0:
		return fmt.Sprintf("the table %s by the key %v", h.table.Name, h.table.Key)
	}
	return "the table " + h.table.Name
}

// holding returns those of the objects that are here. Of a webhook's, and of a table that is gone, none is known to be.
func (h home) holding(ctx context.Context, tx pgx.Tx, ids []string) (held []string, err error) {
	applier := docstore.Handler()
	if h.webhook {
		return nil, nil
	}
	if h.table != nil {
		err := pgx.BeginFunc(ctx, tx, func(tx pgx.Tx) (err error) {
			applier, err = table.Open(ctx, tx, h.typ, h.table)
			return err
		})
		if err != nil {
			return nil, nil //nolint:nilerr // An outage shows in the next statement.
		}
	}
	for _, id := range ids {
		exists, err := applier.Exists(ctx, tx, h.typ, id)
		if err != nil {
			return nil, err
		}
		if exists {
			held = append(held, id)
		}
	}
	return held, nil
}

// sampled bounds the objects of a type that are looked for at each end of its ids.
const sampled = 100

// CheckStranding refuses a configuration that would look for objects elsewhere than they are. Their next message would
// fail, or make a second one. With moves, it allows what a move would mend.
func CheckStranding(ctx context.Context, tx pgx.Tx, own *config.Config, inForce *config.Revision, inGo *handler.Registry, moves bool) error {
	before := &config.Config{}
	if inForce != nil {
		var err error
		if before, err = before.Follow(inForce); err != nil {
			return err
		}
	}
	types := slices.Concat(slices.Collect(maps.Keys(before.Types)), slices.Collect(maps.Keys(own.Types)))
	var stranded error
	for _, typ := range slices.Compact(slices.Sorted(slices.Values(types))) {
		from, to := homeOf(&before.File, typ), homeOf(&own.File, typ)
		// A handler of the user's own can keep the table's rows, but no documents.
		takesOver := from.table != nil && (to.webhook || inGo != nil && inGo.Has(typ))
		movable := Movable(&before.File, &own.File, typ)
		if from.String() == to.String() || takesOver || moves && movable {
			continue
		}
		left, err := strands(ctx, tx, from, to, inForce == nil)
		if err != nil {
			return err
		}
		if left != "" {
			stranded = errors.Join(stranded, fmt.Errorf("types.%s: its objects, such as %s, are in %s, and would be stranded by %s%s",
				typ, left, from, to, map[bool]string{true: "; 'starter config apply --move' takes them along"}[movable]))
		}
	}
	return refuse(stranded)
}

// strands returns an object that only the old home has, if there is one. guessed means that the old home is not known
// for sure, so that it counts only if the new one has no object at all.
func strands(ctx context.Context, tx pgx.Tx, from, to home, guessed bool) (objectID string, _ error) {
	const live = `select object_id from crosswalk.objects where type = $1 and not deleted and merged_into is null order by object_id`
	ids, err := pg.Column[string](ctx, tx, `(`+live+` limit $2) union (`+live+` desc limit $2) order by 1`, from.typ, sampled)
	if err != nil {
		return "", err
	}
	old, err := from.holding(ctx, tx, ids)
	if err != nil {
		return "", err
	}
	found, err := to.holding(ctx, tx, ids)
	if err != nil || guessed && (len(found) > 0 || len(old) < len(ids)) {
		return "", err
	}
	if left := slices.DeleteFunc(old, func(id string) bool { return slices.Contains(found, id) }); len(left) > 0 {
		return left[0], nil
	}
	return "", nil
}

// Movable reports whether a type goes from documents to a table, or back.
func Movable(before, after *config.File, typ string) bool {
	from, to := homeOf(before, typ), homeOf(after, typ)
	return !from.webhook && !to.webhook && (from.table == nil) != (to.table == nil)
}
