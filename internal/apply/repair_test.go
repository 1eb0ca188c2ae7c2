package apply_test

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/journal/audit"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/ops/repair"
	"github.com/crosswalk/crosswalk/internal/step"
	"github.com/crosswalk/crosswalk/internal/testkit"
)

func row(id, objectID string) identity.Row {
	return identity.Row{Type: "t", Identifier: testkit.IDs(id)[0], Object: identity.Object{ID: objectID}}
}

func TestAMergeMovesEverythingAndMendsTheConflict(t *testing.T) {
	l := local(t)
	l.Send(`S/a t A:1 {"name":"kept"}`, `T/b t B:7 v5 {"name":"dropped","city":"Ulm"}`, "S/c t C:1", "U/both t A:1 B:7", "U/three t A:1 B:7 C:1",
		"S/o order O:1 one>t/B:7 many>>t/C:1 many>>t/B:7")
	keep, drop := l.Entry("S/a").ObjectID, l.Entry("T/b").ObjectID

	request := step.Repair{ID: "r", Type: "t", To: keep, From: drop, Retry: true}
	for range 2 {
		r, err := repair.Run(t.Context(), l.Runner.Engine, request)
		require.NoError(t, err)
		require.EqualValues(t, 1, r.Identifiers)
	}
	l.Send("T/old t B:7 v4", "T/redirected t D:1 local:"+drop)

	l.Is(status.Done, "U/both")
	l.Failed("U/three", status.Conflict)
	l.Is(status.Superseded, "T/old")
	require.Equal(t, keep, l.Entry("T/redirected").ObjectID)
	require.JSONEq(t, `{"name":"kept","city":"Ulm"}`, string(l.Object("t", "B:7").Data))
	refs := string(l.Object("order", "O:1").Refs)
	require.Equal(t, 2, strings.Count(refs, keep))
	require.Contains(t, refs, l.Entry("S/c").ObjectID)
	require.Equal(t, 1, l.Count(`crosswalk.audit where action = 'merge'`))
}

func TestAMergeThatAHandlerRefusesChangesNothing(t *testing.T) {
	l := local(t)
	h := testkit.Counted(nil)
	h.Merge = func(context.Context, pgx.Tx, handler.Merge) error { return errors.New("open invoices") }
	l.Add("invoice", h)
	l.Send("S/a t A:1", "S/b t B:1")
	request := step.Repair{ID: "r", Type: "t", To: l.Entry("S/a").ObjectID, From: l.Entry("S/b").ObjectID}
	_, err := repair.Run(t.Context(), l.Runner.Engine, request)
	require.ErrorContains(t, err, "open invoices")
	require.Equal(t, request.From, l.Object("t", "B:1").ObjectID)

	request.From = "mistyped"
	_, err = repair.Run(t.Context(), l.Runner.Engine, request)
	require.ErrorIs(t, err, repair.ErrRefused)
}

func TestASplitGivesIdentifiersAnObjectOfTheirOwn(t *testing.T) {
	l := local(t)
	l.Send(`S/1 t A:1 B:1 v9 {"n":1}`)
	r, err := repair.Run(t.Context(), l.Runner.Engine, step.Repair{ID: "r", Type: "t", From: l.Entry("S/1").ObjectID, Split: []step.Identifier{{SystemID: "B", EntityID: "1"}}})
	require.NoError(t, err)
	l.Send(`S/2 t A:1 v2 {"n":2}`)
	require.Equal(t, r.ObjectID, l.Object("t", "B:1").ObjectID)
	require.JSONEq(t, `{"n":1}`, string(l.Object("t", "B:1").Data))
	require.JSONEq(t, `{"n":2}`, string(l.Object("t", "A:1").Data))
}

func TestALinkWakesWaitersAndNeverMakesAnAmbiguity(t *testing.T) {
	l := local(t)
	l.Send("S/a t A:1", "S/b t A:2", "S/o order O:1 r>t/B:7")
	by := audit.Author{Actor: "ops", Why: "confirmed"}
	_, err := repair.Edit{By: by, Row: row("B:7", l.Entry("S/a").ObjectID)}.Run(t.Context(), l.Pool, l.Config)
	require.NoError(t, err)
	l.Settle()
	l.Is(status.Done, "S/o")
	require.Equal(t, "audit entry 1", l.Object("t", "B:7").ID[1].TaughtBy)

	for _, r := range []identity.Row{row("B:7", l.Entry("S/b").ObjectID), row("B:8", "mistyped")} {
		_, err = repair.Edit{By: by, Row: r}.Run(t.Context(), l.Pool, l.Config)
		require.ErrorIs(t, err, repair.ErrRefused)
	}
	_, err = repair.Edit{By: by, Row: row("B:7", ""), Unlink: true}.Run(t.Context(), l.Pool, l.Config)
	require.NoError(t, err)
	require.Nil(t, l.Find("t", "B:7"))
	require.Equal(t, []string{"link ops confirmed", "unlink ops confirmed"},
		l.Texts(`select concat_ws(' ', action, actor, why) from crosswalk.audit order by id`))
}

func TestAnImportWakesWaitersReportsItsFaultsAndRoundTrips(t *testing.T) {
	l := local(t)
	l.Send("S/o order O:1 r>t/A:007", `S/odd t A:=1+1 B:a,"b"`, "S/gone t A:9", "S/delete t A:9 delete")
	load := func(into *testkit.Local, file string) (repair.Totals, []int) {
		var lines []int
		im := repair.Import{Pool: into.Pool, Config: into.Config, Report: func(line int, _ error) { lines = append(lines, line) }}
		totals, err := im.Run(t.Context(), strings.NewReader(file))
		require.NoError(t, err)
		totals.AuditID = 0
		return totals, lines
	}
	export := func(from *testkit.Local) string {
		var out bytes.Buffer
		require.NoError(t, repair.Export(t.Context(), from.Pool, "", &out))
		return out.String()
	}

	totals, lines := load(l, "Type;System ID;Entity ID;Object ID\nt;A;007;1\nt;A;2;1\nt;A;2;2\nt;A;7,0E+15;3\nt;local;1;1\nt;A;007;1\nt;A;\"x\r\n'--\";4\n")
	require.Equal(t, repair.Totals{Added: 4, Present: 1, Ambiguous: 2, Refused: 2}, totals)
	require.ElementsMatch(t, []int{3, 4, 5, 6}, lines)
	l.Settle()
	l.Is(status.Done, "S/o")

	other := testkit.NewLocal(t, server, "")
	load(other, export(l))
	require.Equal(t, export(l), export(other))
	require.NotNil(t, other.Find("t", "A:=1+1"))
	require.NotNil(t, other.Find("t", "A:x\r\n'--"))
	require.True(t, other.Object("t", "A:9").Deleted)
}
