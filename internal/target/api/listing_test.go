package api_test

import (
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/sendops"
	"github.com/crosswalk/crosswalk/internal/testkit/fickle"
)

// export takes a complete export of a target's one record, and returns how many messages that has made.
func (x *exchange) export(r *remote, record fickle.Record) int {
	x.T.Helper()
	raw, err := json.Marshal(record)
	require.NoError(x.T, err)
	before := x.Count(`crosswalk.messages`)
	_, err = sendops.On(x.ops).Send(x.T.Context(), sendops.Input{
		Format: sendops.Format{Mapping: r.name}, Completeness: sendops.Completeness{Complete: true},
		Files: []ops.File{{Name: "in", Open: func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(string(raw))), nil }}},
	})
	require.NoError(x.T, err)
	made := x.Count(`crosswalk.messages`) - before
	x.calm(false)
	return made
}

// listed returns the target's record without what changes with each write, as many exports have it.
func listed(r *remote) fickle.Record {
	record := r.Records()[0]
	record.Version = 0
	return record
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
