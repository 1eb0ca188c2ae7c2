package source

import (
	"bytes"
	"slices"

	"github.com/crosswalk/crosswalk/internal/format"
)

// shifted reports whether a page's last record has left its place by the second reading.
func shifted(first, second []format.Record) bool {
	last := len(first) - 1
	return last >= 0 && (last >= len(second) || !bytes.Equal(first[last].JSON, second[last].JSON))
}

// unseen returns the records that are not among those which the run has had.
func unseen(records []format.Record, had ...[]format.Record) []format.Record {
	if len(records) == 0 {
		return nil
	}
	seen := map[string]bool{}
	for _, r := range slices.Concat(had...) {
		seen[string(r.JSON)] = true
	}
	return slices.DeleteFunc(slices.Clone(records), func(r format.Record) bool { return seen[string(r.JSON)] })
}
