package api_test

import (
	"bytes"
	"encoding/json"
	"io"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/sendops"
	"github.com/crosswalk/crosswalk/internal/testkit/fickle"
)

// acceptExport stores a complete export of a target's records, and returns how many messages that has made.
func (x *exchange) acceptExport(r *remote, records []fickle.Record) int {
	x.T.Helper()
	raw, err := json.Marshal(records)
	require.NoError(x.T, err)
	before := x.Count(`crosswalk.messages`)
	_, err = sendops.On(x.ops).Send(x.T.Context(), sendops.Input{
		Format: sendops.Format{Mapping: r.name}, Completeness: sendops.Completeness{Complete: true, MaxMissing: "100%"},
		Files: []ops.File{{Name: "in", Open: func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(raw)), nil }}},
	})
	require.NoError(x.T, err)
	return x.Count(`crosswalk.messages`) - before
}

// export also applies them.
func (x *exchange) export(r *remote, records []fickle.Record) int {
	x.T.Helper()
	made := x.acceptExport(r, records)
	x.calm(false)
	return made
}

// listed returns the target's live records without what changes with each write, as many exports have them.
func listed(r *remote) []fickle.Record {
	records := slices.DeleteFunc(r.Records(), func(record fickle.Record) bool { return record.Deleted })
	for i := range records {
		records[i].Version = 0
	}
	return records
}

func TestAnExportOfATargetShowsAValueThatAPersonHasSetBack(t *testing.T) {
	for name, between := range map[string]int{"right after our write": 0, "after an export that had our write": 1} {
		t.Run(name, func(t *testing.T) {
			eachWay(t, func(t *testing.T, rules, reads string) {
				x, r := one(t, rules, reads, fickle.Habits{})
				r.Edit("1", "phone", "777")
				require.Equal(t, 1, x.export(r, listed(r)))
				x.both(r, "Ann|777")

				x.say(`ERP contact ERP:1 {"phone": "222"}`)
				x.calm(false)
				for range between {
					x.export(r, listed(r))
				}
				x.both(r, "Ann|222")
				r.Edit("1", "phone", "777")
				x.export(r, listed(r))
				x.both(r, "Ann|777")
			})
		})
	}
}

func TestARecordThatOnlyRepeatsOurWriteIsNewsOnce(t *testing.T) {
	x, r := one(t, "", byGet, fickle.Habits{})
	r.Edit("1", "phone", "777")
	x.export(r, listed(r))
	x.say(`ERP contact ERP:1 {"name": "Anna"}`)
	x.calm(false)
	require.Equal(t, []int{1, 0, 0}, []int{x.export(r, listed(r)), x.export(r, listed(r)), x.export(r, listed(r))})
	x.both(r, "Anna|777")
}

func TestAnExportFromBeforeOurWriteDoesNotUndoIt(t *testing.T) {
	eachWay(t, func(t *testing.T, rules, reads string) {
		x, r := one(t, rules, reads, fickle.Habits{})
		r.Edit("1", "phone", "777")
		old := listed(r)
		x.export(r, old)
		x.say(`ERP contact ERP:1 {"phone": "222"}`)
		x.calm(false)
		x.export(r, old)
		x.both(r, "Ann|222")
	})
}
