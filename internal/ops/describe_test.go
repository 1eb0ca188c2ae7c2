package ops_test

import (
	"context"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/objectops"
	"github.com/crosswalk/crosswalk/internal/ops/repair"
	"github.com/crosswalk/crosswalk/internal/step"
	"github.com/crosswalk/crosswalk/internal/testkit"
)

const (
	peopleYAML = `
systems: {N: {form: integer}}
types:
  person: {choose: {default: [A, B]}}
  city: {table: {name: cities, columns: {name: name, mayor: {ref: mayor, type: person}}}}`
	cities = `create table cities (id bigint generated always as identity primary key, name text, mayor text)`
)

func values(s *objectops.ObjectState) (all []string) {
	for _, v := range s.Values {
		line := v.Path + "=" + string(v.Value) + " " + v.Source
		for _, other := range v.Others {
			line += " over " + other.Source
		}
		all = append(all, strings.TrimSpace(line))
	}
	return all
}

func TestAnObjectIsFoundByAnyIdentifierAndDescribed(t *testing.T) {
	d := newDesk(t, peopleYAML, cities)
	d.Send(`B/1 person B:7 N:7 {"name": "Bo", "home": {"zip": 1}}`, `A/2 person A:x:1 B:7 {"name": "Al"}`)
	d.Send(`A/3 city A:7 mayor>person/B:7 {"name": "Ulm"}`, `A/4 note A:4 about>>person/N:7 about>>city/A:7 {"a.b": {"c": [1]}}`)
	person, city := d.id("person", "B:7"), d.id("city", "A:7")
	for q, want := range map[objectops.ObjectQuery]string{
		{Text: " 7 "}: "city person", {Text: "007"}: "person", {Text: "b:7"}: "person", {Text: "A:x:1"}: "person",
		{Text: "x:1"}: "person", {Text: "7", Type: "city"}: "city", {Text: "7", System: "B"}: "person",
		{Text: strings.ToUpper(person)}: "person", {Text: "local:" + city}: "city", {Text: "%"}: "",
	} {
		found, err := objectops.On(d.Ops).FindObjects(t.Context(), q)
		require.NoError(t, err)
		var types []string
		for _, f := range found {
			types = append(types, f.Type)
		}
		require.Equal(t, want, strings.Join(types, " "), q)
	}

	p, err := objectops.On(d.Ops).Describe(t.Context(), "person", person)
	require.NoError(t, err)
	require.Equal(t, []string{"home.zip=1 B", `name="Al" A over B`}, values(&p.ObjectState))
	require.Equal(t, "A/2", p.Identifiers[0].TaughtBy)
	require.EqualValues(t, 2, p.Messages.Count)
	require.ElementsMatch(t, []objectops.Relation{
		{Type: "city", ObjectID: city, Identifiers: []string{"A:7"}},
		{Type: "note", ObjectID: d.id("note", "A:4"), Identifiers: []string{"A:4"}},
	}, p.Referrers)

	c, err := objectops.On(d.Ops).Describe(t.Context(), "city", city)
	require.NoError(t, err)
	require.Equal(t, []string{`name="Ulm" A`}, values(&c.ObjectState))
	require.Equal(t, []objectops.Relation{{Name: "mayor", Type: "person", ObjectID: person, Identifiers: []string{"A:x:1", "B:7", "N:7"}}}, c.Refers)
	n, err := objectops.On(d.Ops).Describe(t.Context(), "note", d.id("note", "A:4"))
	require.NoError(t, err)
	require.Equal(t, []string{`a\.b.c=[1] A`}, values(&n.ObjectState))
	for _, typ := range []string{"person", "city"} {
		require.ErrorIs(t, errorOf(objectops.On(d.Ops).Describe(t.Context(), typ, "nobody")), ops.ErrNotFound)
	}

	d.Exec(`drop table cities`)
	c, err = objectops.On(d.Ops).Describe(t.Context(), "city", city)
	require.NoError(t, err)
	require.Contains(t, c.Unread, "cities")
	require.Len(t, c.Identifiers, 1)
}

func TestAPreviewShowsWhatTheRepairThenDoesAndChangesNothing(t *testing.T) {
	d := newDesk(t, peopleYAML, cities)
	d.Add("far", handler.Applier{Handler: handler.Handler{
		ApplySet: testkit.CountedInSets(nil).ApplySet, External: true,
		Merge: func(context.Context, pgx.Tx, handler.Merge) error {
			d.Exec(`insert into cities default values`)
			return nil
		},
	}})
	d.Send(`A/1 person A:1 {"name": "Al", "age": 3}`, `B/2 person B:2 C:2 {"name": "Bo", "age": 3, "zip": 1}`)
	d.Send(`A/3 person A:1 B:2`, `A/4 note A:4 about>person/B:2`)
	keep, drop := d.id("person", "A:1"), d.id("person", "B:2")
	conflict, err := objectops.On(d.Ops).Conflict(t.Context(), "A/3")
	require.NoError(t, err)
	require.Equal(t, []string{drop}, conflict.Clashes[0].Leads[1].ObjectIDs)
	var differing []string
	for _, row := range conflict.Clashes[0].Comparison.Rows {
		if row.Differs {
			differing = append(differing, row.Name)
		}
	}
	require.Equal(t, []string{"A", "B", "C", "name", "zip"}, differing)

	everything := func() []string {
		return d.Texts(`
			select t::text from crosswalk.id_map t union all select t::text from crosswalk.documents t union all
			select t::text from crosswalk.audit t union all select t::text from crosswalk.items t union all
			select t::text from cities t order by 1`)
	}
	before := everything()
	unlink := objectops.LinkRequest{Key: ops.Key{Type: "person", System: "B", Entity: "2"}}
	unlinked, err := objectops.On(d.Ops).PreviewUnlink(t.Context(), unlink)
	require.NoError(t, err)
	require.Equal(t, []string{"A/3"}, unlinked.Settles)
	require.Len(t, unlinked.After.Objects[0].Identifiers, 1)
	refused, err := objectops.On(d.Ops).PreviewLink(t.Context(), objectops.LinkRequest{Key: unlink.Key, ObjectID: keep})
	require.NoError(t, err)
	require.Contains(t, refused.Refusal, "merge the objects")
	refused, err = objectops.On(d.Ops).PreviewMerge(t.Context(), objectops.MergeRequest{Type: "person", Keep: keep, Drop: "nobody"})
	require.NoError(t, err)
	require.Equal(t, "there is no person nobody", refused.Refusal)
	merged, err := objectops.On(d.Ops).PreviewMerge(t.Context(), objectops.MergeRequest{Type: "person", Keep: keep, Drop: drop})
	require.NoError(t, err)
	require.Equal(t, []string{"A/3"}, merged.Settles)
	require.Equal(t, 1, merged.Repointed)
	require.Equal(t, before, everything())

	request := step.Repair{ID: "1", Type: "person", To: keep, From: drop, Seen: unlinked.Version}
	result, err := repair.Run(t.Context(), d.Runner.Engine, request)
	require.NoError(t, err)
	require.True(t, result.Stale)
	require.Equal(t, before, everything())
	request.Seen = merged.Version
	result, err = repair.Run(t.Context(), d.Runner.Engine, request)
	require.NoError(t, err)
	result.AuditID = 0
	require.Equal(t, merged.Result, result)
	now, err := objectops.On(d.Ops).Describe(t.Context(), "person", drop)
	require.NoError(t, err)
	require.Equal(t, []objectops.ObjectState{now.ObjectState}, merged.After.Objects)
	require.Equal(t, []string{drop}, now.Merged)
	require.Equal(t, "merge", now.Audit.Entries[0].Action)

	unlink.Seen = unlinked.Version
	require.ErrorIs(t, errorOf(objectops.On(d.Ops).Unlink(t.Context(), unlink)), ops.ErrStale)
	unmerged, err := objectops.On(d.Ops).PreviewUnmerge(t.Context(), objectops.UnmergeRequest{Type: "person", Drop: drop})
	require.NoError(t, err)
	require.Equal(t, now.Version, unmerged.Version)
	require.Len(t, unmerged.After.Objects, 2)
	conflict, err = objectops.On(d.Ops).Conflict(t.Context(), "A/3")
	require.NoError(t, err)
	require.Empty(t, conflict.Clashes)
}
