package source_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/source"
)

// shelf lists the records 1 to 9, three on a page, by whatever kind of paging it is asked.
type shelf struct {
	sync.Mutex
	items []item
	// changes has one for each of the next calls, which is made before its answer.
	changes []func()
	calls   int
}

const (
	byOffset = `query: '{n: $next}', next: '($next // 0) + 3'`
	byCursor = `query: '{after: $next}', next: .cursor`
)

func newShelf(t *testing.T, paging, more string) (*shelf, *site) {
	t.Helper()
	t.Parallel()
	a := &shelf{}
	for id := 1; id <= 9; id++ {
		a.add(id)()
	}
	return a, newSite(t, "mapping: page\nhttp: {url: '"+serve(t, a.ServeHTTP)+"', "+paging+"}\n"+more)
}

func (a *shelf) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	a.Lock()
	defer a.Unlock()
	if a.calls++; len(a.changes) > 0 {
		if change := a.changes[0]; change != nil {
			change()
		}
		a.changes = a.changes[1:]
	}
	var body struct{ Skip int }
	_ = json.NewDecoder(r.Body).Decode(&body)                                                   // A GET has none.
	offset, _ := strconv.Atoi(r.FormValue("n") + strings.TrimPrefix(r.FormValue("after"), "c")) // The first page has neither.
	page, _ := strconv.Atoi(r.FormValue("page"))
	offset = min(offset+body.Skip+3*page, len(a.items))
	end := min(offset+3, len(a.items))
	reply := map[string]any{"items": a.items[offset:end]}
	if end < len(a.items) {
		reply["cursor"], reply["end"] = fmt.Sprint("c", end), end
		w.Header().Set("Link", fmt.Sprintf(`</?page=%d>; rel="next"`, page+1))
	}
	_ = json.NewEncoder(w).Encode(reply) // The caller may have gone.
}

func (a *shelf) add(id int) func() {
	return func() {
		a.items = append(a.items, item{ID: id, Name: "a", At: time.Now().Add(-time.Duration(100-id) * time.Hour)})
		slices.SortFunc(a.items, func(x, y item) int { return x.ID - y.ID })
	}
}

func (a *shelf) remove(id int) func() {
	return func() { a.items = slices.DeleteFunc(a.items, func(i item) bool { return i.ID == id }) }
}

// next sets the changes, and counts calls from here.
func (a *shelf) next(changes ...func()) {
	a.Lock()
	defer a.Unlock()
	a.changes, a.calls = changes, 0
}

func TestADeleteDuringTheFirstRunPushesNoRecordPastIt(t *testing.T) {
	for name, paging := range map[string]string{
		"an offset that next counts": byOffset,
		"a link with a page number":  "",
		"an offset in a body":        `body: '{skip: $next}', next: .end`,
	} {
		t.Run(name, func(t *testing.T) {
			a, s := newShelf(t, paging, "")
			a.next(nil, a.remove(1))
			run := s.run()
			require.Contains(t, s.names(), "4:a")
			require.Equal(t, []int{9, 9}, []int{run.Records, run.Messages}, "none counts twice")
		})
	}
}

func TestAStretchWhosePagesHaveShiftedIsReadAgain(t *testing.T) {
	a, s := newShelf(t, `query: '{n: $next, since: $since}', next: '($next // 0) + 3'`, "watermark: .at")
	watermark := func() string { return s.Texts(`select watermark from crosswalk.sources`)[0] }
	a.next(nil, a.remove(1))
	s.good()
	require.Empty(t, watermark())
	s.good()
	require.NotEmpty(t, watermark())
}

func TestPagesByCursorAreReadOnce(t *testing.T) {
	a, s := newShelf(t, byCursor, "complete: {missing: delete}")
	require.Equal(t, []int{9, 0}, []int{s.good(), s.good()})
	require.Equal(t, 6, a.calls)
}

const deletes = "complete: {missing: delete, max_missing: 100%}"

// The cursor stands for an offset, which nothing shows.
func TestARecordThatSlipsPastTwoCompleteRunsIsNotDeleted(t *testing.T) {
	a, s := newShelf(t, byCursor, deletes)
	s.good()
	a.next(nil, a.remove(1))
	require.Equal(t, 1, s.run().Lacking, "4 has slipped")
	a.next(a.add(0), a.remove(2))
	run := s.run()
	require.Equal(t, []int{1, 0}, []int{run.Lacking, run.Deleted}, "1 is lacking, and 4 was found")
	require.Contains(t, s.names(), "4:a")
}

func TestWherePagesHaveShiftedItTakesAThirdRunToDelete(t *testing.T) {
	a, s := newShelf(t, byOffset, deletes)
	s.good()
	var deleted []int
	for _, first := range []func(){a.remove(9), a.add(0), a.add(-1)} {
		a.next(first, func() { a.items = append(a.items[1:], a.items[0]) })
		deleted = append(deleted, s.run().Deleted)
	}
	require.Equal(t, []int{0, 0, 1}, deleted)
	require.NotContains(t, s.names(), "9:a")
}

func TestARecordThatWasSentBetweenTwoLacksIsNotDeleted(t *testing.T) {
	a, s := newShelf(t, byCursor, "complete: {every: 1d, missing: delete, max_missing: 100%}")
	complete := func() int { return s.try(t.Context(), source.Wish{Complete: true}).Deleted }
	s.good()
	a.next(a.remove(9))
	require.Zero(t, complete())
	a.next(func() { a.add(9)(); a.items[8].Name = "b" })
	require.Equal(t, 1, s.good())
	a.next(a.remove(9))
	require.Equal(t, []int{0, 1}, []int{complete(), complete()})
}

func TestAPageThatMayBeReadOnlyOnceEndsNoRun(t *testing.T) {
	t.Parallel()
	var read sync.Map
	api := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch _, again := read.LoadOrStore(r.FormValue("page"), true); {
		case again:
			_, _ = io.WriteString(w, `{"errors": ["the cursor is spent"]}`)
		case r.FormValue("page") == "":
			w.Header().Set("Link", `</?page=2>; rel="next"`)
			_, _ = io.WriteString(w, `{"items": [{"id": 1, "name": "a"}]}`)
		default:
			_, _ = io.WriteString(w, `{"items": [{"id": 2, "name": "b"}]}`)
		}
	})
	require.Equal(t, 2, newSite(t, "mapping: page\nhttp: {url: '"+api+"'}").good())
}
