package ops_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/intake/export"
	"github.com/crosswalk/crosswalk/internal/ops/sendops"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// exportModel is what a source's exports and hooks come to, if each export is one clean run.
type exportModel struct {
	names map[string]string
	// members has the ids of the last export that was taken whole, and added those of later ones that lacked too many.
	members, added map[string]bool
}

// export applies rows of id and name, and reports whether the export was taken whole.
func (m *exportModel) export(rows [][2]string, percent int) bool {
	seen := map[string]bool{}
	for _, row := range rows {
		m.names[row[0]], seen[row[0]] = row[1], true
		if !m.members[row[0]] {
			m.added[row[0]] = true
		}
	}
	var missing []string
	for _, id := range slices.AppendSeq(slices.Collect(maps.Keys(m.members)), maps.Keys(m.added)) {
		if !seen[id] {
			missing = append(missing, id)
		}
	}
	if percent < 100 && len(missing)*100 > percent*len(m.members) {
		return false
	}
	for _, id := range missing {
		delete(m.names, id)
	}
	m.members, m.added = seen, map[string]bool{}
	return true
}

var errInterrupted = errors.New("interrupted")

// attempt runs an export in small batches, and stops before its transaction number stopAt, if it has so many.
func attempt(s *shop, f sendops.Format, rows [][2]string, percent, batchSize, stopAt int) *export.Export {
	t := s.t
	limit, _ := export.ParseLimit(fmt.Sprint(percent, "%"))
	e := &export.Export{
		Config: s.Config, Mapping: f.Mapping, ID: f.Export, Options: export.Options{Delete: true, Limit: limit}, Store: intake.StoreTx,
		Stored: func([]intake.Receipt) {},
		Transact: func(ctx context.Context, fn func(pgx.Tx) error) error {
			stopAt--
			if stopAt == 0 {
				return errInterrupted
			}
			return pg.InTx(ctx, s.Pool, fn)
		},
	}
	file := "id,name\n"
	for _, row := range rows {
		file += row[0] + "," + row[1] + "\n"
	}
	ctx := t.Context()
	mapper, err := intake.NewMapper(s.Config, f)
	require.NoError(t, err)
	err = e.Begin(ctx)
	records := slices.Collect(mapper.ReadUnmapped(ctx, strings.NewReader(file)))
	for batch := range slices.Chunk(records, batchSize) {
		if err == nil {
			err = e.Add(ctx, batch)
		}
	}
	if err == nil {
		err = e.Finish(ctx)
	}
	if !errors.Is(err, errInterrupted) {
		require.NoError(t, err)
	}
	return e
}

func TestTheLastRowAboutAnObjectStandsWhereverASecondAttemptStops(t *testing.T) {
	s := newShop(t, "empty")
	s.configure(`m: {format: csv, source: S, type: customer, ids: {S: id}, data: {code: id, name: name}}`)
	for stopAt := 1; stopAt < 7; stopAt++ {
		id := fmt.Sprint(stopAt)
		attempt(s, sendops.Format{Mapping: "m", Export: "before " + id}, [][2]string{{id, "old"}}, 100, 1, 0)
		// The first row is no news to the first attempt, but is to the second.
		for _, stopAt := range []int{0, stopAt, 0} {
			attempt(s, sendops.Format{Mapping: "m", Export: id}, [][2]string{{id, "old"}, {id, "new"}}, 100, 1, stopAt)
		}
		s.Settle()
		require.Equal(t, []string{"new"}, s.Texts(`select name from customers where code = $1`, id), "stopped at %d", stopAt)
	}
}

func TestAnExportThatIsInterruptedOrRepeatedEndsAsOneCleanRun(t *testing.T) {
	s, n := newShop(t, "empty"), 0
	// The model has no export lack what only a hook has sent. That is so once another mapping exports a part of the type.
	s.configure(nightly)
	s.export("0,a")
	rapid.Check(t, func(t *rapid.T) {
		// Each scenario has a mapping and ids of its own.
		n++
		mapping := fmt.Sprint("m", n)
		s.configure(mapping + `: {format: csv, source: S, type: customer, ids: {S: id}, data: {code: id, name: name}}`)
		row := rapid.Custom(func(t *rapid.T) [2]string {
			id := fmt.Sprint(mapping, "-", rapid.IntRange(1, 7).Draw(t, "id"))
			return [2]string{id, rapid.SampledFrom([]string{"a", "b"}).Draw(t, "name")}
		})
		model := exportModel{names: map[string]string{}, added: map[string]bool{}}
		for night := range rapid.IntRange(2, 4).Draw(t, "nights") {
			for _, hook := range rapid.SliceOfN(row, 0, 2).Draw(t, "hooks") {
				s.say("S", "S:"+hook[0], fmt.Sprintf(`"Data":{"code":%q,"name":%q}`, hook[0], hook[1]))
				model.names[hook[0]] = hook[1]
			}
			rows, percent := rapid.SliceOfN(row, 1, 9).Draw(t, "rows"), rapid.SampledFrom([]int{100, 50}).Draw(t, "percent")
			f, sameID := sendops.Format{Mapping: mapping, Export: fmt.Sprint(night)}, rapid.Bool().Draw(t, "same id")
			var last *export.Export
			for _, stopAt := range append(rapid.SliceOfN(rapid.IntRange(1, 14), 0, 2).Draw(t, "stops"), 0) {
				if !sameID {
					f.Export += "+"
				}
				last = attempt(s, f, rows, percent, rapid.IntRange(1, 4).Draw(t, "batch"), stopAt)
				if rapid.Bool().Draw(t, "workers run") {
					s.Settle()
				}
			}
			require.Equal(t, model.export(rows, percent), last.Summary.Problem == "", last.Summary.Problem)
		}
		s.Settle()
		var want []string
		for _, id := range slices.Sorted(maps.Keys(model.names)) {
			want = append(want, id+":"+model.names[id])
		}
		require.Equal(t, want, s.Texts(`select code || ':' || name from customers where starts_with(code, $1) order by code`, mapping+"-"))
	})
}
