package source_test

import (
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestANumberThatCommitsAfterAHigherOneArrives(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	var committed []item
	var asked []string
	commit := func(ids ...int) {
		mu.Lock()
		defer mu.Unlock()
		for _, id := range ids {
			committed = append(committed, item{ID: id, Name: "x"})
		}
	}
	s := newSite(t, `
mapping: page
watermark: .id
http: {query: '{since: $since}', url: '`+serve(t, func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		asked = append(asked, r.FormValue("since"))
		since, _ := strconv.Atoi(r.FormValue("since")) // Without it, all are listed.
		items := slices.DeleteFunc(slices.Clone(committed), func(i item) bool { return i.ID <= since })
		_ = json.NewEncoder(w).Encode(map[string][]item{"items": items}) // The run would fail.
	})+`'}`)
	overlapPasses := func() {
		s.Exec(`
			update crosswalk.readers set position = jsonb_set(position::jsonb, '{settling,seen_at}', to_jsonb(now() - interval '16m'))::json`)
	}

	commit(1, 3)
	require.Equal(t, 2, s.good())
	commit(2, 5)
	require.Equal(t, 1, s.good())
	overlapPasses()
	require.Equal(t, 1, s.good())
	commit(4)
	require.Zero(t, s.good())
	overlapPasses()
	require.Equal(t, 1, s.good())
	overlapPasses()
	require.Zero(t, s.good())
	require.Equal(t, []string{"1:x", "2:x", "3:x", "4:x", "5:x"}, s.names())
	require.Equal(t, []string{"", "3", "", "5", "3", "5"}, asked, "each stretch is read twice, and no more")
}
