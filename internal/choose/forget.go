package choose

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/format/jsonpath"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/owner"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// forget empties every contribution's references to an erased object. It returns the objects that must be chosen again.
func forget(ctx context.Context, tx pgx.Tx, own string, gone message.Reference) (referrers []Object, err error) {
	keys := referenceKeys(gone)
	type row struct {
		Type string
		stored
	}
	var rows []row
	empty := func(ref *message.Reference) {
		if ref.Overlaps(gone) {
			ref.ID = nil
		}
	}
	err = pg.WithBitmapScans(ctx, tx, func() (err error) {
		if referrers, err = Referrers(ctx, tx, own, gone); err != nil {
			return err
		}
		if err := changeSayings(ctx, tx, empty, `refers && $1::bigint[]`, keys); err != nil {
			return err
		}
		rows, err = pg.All[row](ctx, tx, `select type, `+storedColumns+` from crosswalk.contributions where refers && $1::bigint[]`, keys)
		return err
	})
	if err != nil {
		return nil, err
	}
	var b pgx.Batch
	var changed contributionRows
	for _, r := range rows {
		c, err := r.read()
		if err != nil {
			return nil, err
		}
		c.unsaved, c.Digest = c.said.changeRefs(empty), nil
		if err := changed.add(&b, r.Type, c); err != nil {
			return nil, err
		}
	}
	changed.write(&b)
	if err := pg.Send(ctx, tx, &b); err != nil {
		return nil, err
	}
	for _, o := range referrers {
		if err := forgetGiven(ctx, tx, own, o, keys); err != nil {
			return nil, err
		}
	}
	return referrers, nil
}

// forgetGiven does not wait for the next choice, which a deleted object never gets. That still sees a change.
func forgetGiven(ctx context.Context, tx pgx.Tx, own string, o Object, keys []int64) error {
	states, err := LoadObjects(ctx, tx, own, o.Type, o.ID)
	if err != nil {
		return err
	}
	for _, links := range states[0].given.Refs {
		for i, l := range links.Items {
			if slices.Contains(keys, l.Key) ||
				slices.Contains(keys, referenceKey(l.Type, message.Identifier{SystemID: own, EntityID: message.Normalize(l.ObjectID)})) {
				links.Items[i] = Link{ObjectID: string(unknown)}
			}
		}
	}
	var b pgx.Batch
	if err := Save(&b, states[0]); err != nil {
		return err
	}
	return pg.Send(ctx, tx, &b)
}

// spokenOf returns every value that the sources have ever given the object, and its ids.
func spokenOf(ctx context.Context, tx pgx.Tx, e *owner.Erasure) (map[string]bool, error) {
	states, err := Load(ctx, tx, e.Config.SystemID, []Subject{{Aliases: e.Named}})
	if err != nil {
		return nil, err
	}
	if err := addVoid(ctx, tx, states); err != nil {
		return nil, err
	}
	states[0].wanted = states[0].Contributions
	err = ReadLogs(ctx, tx, states...)
	values := map[string]bool{}
	for _, c := range states[0].Contributions {
		for _, s := range c.log {
			parseData(s.Patch.get(dataKey).json()).every(func(leaf *node) bool {
				values[string(canonical(leaf.json()))] = true
				return true
			})
		}
	}
	return values, err
}

// forgetInHistory takes an erased object out of the history of others: of those that have referred to it, and of those
// that have had one of its records.
func forgetInHistory(ctx context.Context, tx pgx.Tx, e *owner.Erasure) error {
	type row struct {
		Type, ObjectID string
		ID             int64
		Changes        []byte
	}
	keys := referenceKeys(e.Named)
	var rows []row
	err := pg.WithBitmapScans(ctx, tx, func() (err error) {
		rows, err = pg.All[row](ctx, tx, `select type, object_id, id, changes from crosswalk.history where refers && $1::bigint[]`, keys)
		return err
	})
	if err != nil || len(rows) == 0 {
		return err
	}
	values, err := spokenOf(ctx, tx, e)
	if err != nil {
		return err
	}
	var b pgx.Batch
	for _, r := range rows {
		var changes []FieldChange
		if err := json.Unmarshal(r.Changes, &changes); err != nil {
			return err
		}
		for i := range changes {
			for _, v := range []*jsontext.Value{&changes[i].From, &changes[i].To} {
				if strings.HasPrefix(changes[i].Field, RefField) {
					*v = withoutIDs(*v, e.ObjectIDs)
				} else if r.Type == e.Named.Type && changes[i].Field != DeletedField &&
					!parseData(*v).every(func(leaf *node) bool { return !values[string(canonical(leaf.json()))] }) {
					*v = null
				}
			}
		}
		raw, err := json.Marshal(slices.DeleteFunc(changes, func(c FieldChange) bool { return bytes.Equal(c.From, c.To) }))
		if err != nil {
			return err
		}
		b.Queue(`
			update crosswalk.history set changes = $4::text::json, refers = nullif(array(select unnest(refers) except select unnest($5::bigint[])), '{}')
			where (type, object_id, id) = ($1, $2, $3)`, r.Type, r.ObjectID, r.ID, string(raw), keys)
	}
	e.Count("changes in the history of others", int64(len(rows)))
	return pg.Send(ctx, tx, &b)
}

// withoutIDs takes some objects out of a reference's value in the history.
func withoutIDs(v jsontext.Value, gone []string) jsontext.Value {
	links := Links{List: v.Kind() == '['}
	entries := []*jsonpath.Node{jsonpath.New(v)}
	if links.List {
		entries = entries[0].Entries()
	}
	for _, entry := range entries {
		if !entry.Null() && !slices.Contains(gone, entry.Text()) {
			links.Items = append(links.Items, Link{ObjectID: entry.Text()})
		}
	}
	return links.value()
}
