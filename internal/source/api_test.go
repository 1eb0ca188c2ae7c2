package source_test

import (
	"cmp"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/messageops"
	"github.com/crosswalk/crosswalk/internal/source"
	"github.com/crosswalk/crosswalk/internal/testkit"
)

type item struct {
	ID   int       `json:"id"`
	Name string    `json:"name"`
	At   time.Time `json:"at"`
}

// restless is an API that changes while it is read. It pages by offset, in the order of its coarse stamps.
type restless struct {
	sync.Mutex
	*rand.Rand
	items []item
	// late has changes that are stamped, and not yet committed.
	late    []item
	ids     int
	now     time.Time
	resting bool
	// kill cuts the run off.
	kill func()
}

func (a *restless) put(i item) {
	a.items = append(slices.DeleteFunc(a.items, func(other item) bool { return other.ID == i.ID }), i)
	slices.SortFunc(a.items, func(x, y item) int { return cmp.Or(x.At.Compare(y.At), x.ID-y.ID) })
}

func (a *restless) change() {
	a.now = a.now.Add(time.Duration(a.IntN(2)) * time.Second)
	i := item{ID: a.items[a.IntN(len(a.items))].ID, Name: strconv.Itoa(a.IntN(1e6)), At: a.now}
	switch n := a.IntN(10); {
	case n < 4:
		a.put(i)
	case n < 6:
		a.ids++
		i.ID = a.ids
		a.late = append(a.late, i)
	case n < 7:
		a.items = slices.DeleteFunc(a.items, func(other item) bool { return other.ID == i.ID })
	case len(a.late) > 0:
		a.put(a.late[0])
		a.late = a.late[1:]
	}
}

func (a *restless) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	a.Lock()
	defer a.Unlock()
	if !a.resting {
		a.change()
		switch a.IntN(30) {
		case 0:
			w.Header().Set("Retry-After", "0.01")
			w.WriteHeader(http.StatusTooManyRequests)
			return
		case 1:
			w.WriteHeader(http.StatusInternalServerError)
			return
		case 2, 3:
			a.kill()
		}
	}
	since, _ := time.Parse(time.RFC3339, r.FormValue("since")) // Without it, all are listed.
	offset, _ := strconv.Atoi(r.FormValue("offset"))
	listed := slices.DeleteFunc(slices.Clone(a.items), func(i item) bool { return !i.At.After(since) })
	listed = listed[min(offset, len(listed)):]
	// Its clock is the test's own.
	w.Header().Set("Date", a.now.Add(time.Second).UTC().Format(http.TimeFormat))
	_ = json.NewEncoder(w).Encode(map[string][]item{"items": append([]item{}, listed[:min(5, len(listed))]...)}) // The caller may have gone.
}

func (a *restless) names() (names []string) {
	for _, i := range slices.SortedFunc(slices.Values(a.items), func(x, y item) int { return x.ID - y.ID }) {
		names = append(names, fmt.Sprint(i.ID, ":", i.Name))
	}
	return names
}

// readRestless returns what the source has at rest, and what we have: before any further complete run, and after two.
func readRestless(t *testing.T, seed uint64, overlap string) (theirs, before, after []string) {
	t.Helper()
	a := &restless{Rand: rand.New(rand.NewPCG(seed, 0)), now: time.Now().Add(-time.Hour).Truncate(time.Second)}
	for a.ids = 1; a.ids < 30; a.ids++ {
		a.put(item{ID: a.ids, Name: "first", At: a.now.Add(-time.Duration(a.ids/8) * time.Hour)})
	}
	s := newSite(t, `
mapping: page
http: {url: '`+serve(t, a.ServeHTTP)+`', query: '{since: $since, offset: $next}', next: '($next // 0) + 5'}
watermark: .at
overlap: `+overlap+`
complete: {every: 1d, missing: delete, max_missing: 100%}`)
	for n := range 14 {
		ctx, kill := context.WithCancel(t.Context())
		a.Lock()
		a.kill = kill
		a.Unlock()
		s.try(ctx, source.Wish{Complete: n%4 == 3 && n < 8})
		kill()
	}
	a.Lock()
	for a.resting = true; len(a.late) > 0; a.late = a.late[1:] {
		a.put(a.late[0])
	}
	a.Unlock()
	s.good()
	s.good()
	before = s.names()
	for _, i := range a.items {
		require.Zero(t, s.Count(`crosswalk.messages m join crosswalk.bodies using (id)
			where m.operation = 'delete' and envelope -> 'Id' -> 0 ->> 'EntityID' = '`+strconv.Itoa(i.ID)+`'`), "%d is still there", i.ID)
	}
	for range 2 {
		require.Empty(t, s.try(t.Context(), source.Wish{Complete: true}).Problem)
	}
	require.Zero(t, s.good())
	return a.names(), before, s.names()
}

var seeds = flag.Uint64("seeds", 8, "how many sources that change while they are read")

func TestASourceThatChangesWhileItIsReadArrivesWhole(t *testing.T) {
	for seed := range *seeds {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			t.Parallel()
			theirs, before, after := readRestless(t, seed, "15m")
			require.Subset(t, before, theirs)
			require.Equal(t, theirs, after)
		})
	}
}

func TestWithoutTheOverlapRecordsAreSkipped(t *testing.T) {
	t.Parallel()
	// Timing has a part in what a seed does, so it goes on until one shows it.
	for seed := range uint64(100) {
		theirs, before, _ := readRestless(t, seed, "0")
		if slices.ContainsFunc(theirs, func(name string) bool { return !slices.Contains(before, name) }) {
			return
		}
	}
	require.Fail(t, "the test above would pass without the overlap")
}

func TestABadPageEndsTheRunWithItsCauseAndDeletesNothing(t *testing.T) {
	for cause, reply := range map[string]func(http.ResponseWriter){
		"is a web page":                          func(w http.ResponseWriter) { _, _ = io.WriteString(w, "<html>Sign in</html>") },
		"has no list at items":                   func(w http.ResponseWriter) { _, _ = io.WriteString(w, `{"rows": []}`) },
		"would never end":                        func(w http.ResponseWriter) { _, _ = io.WriteString(w, `{"items": [], "next": "b"}`) },
		"401 Unauthorized: (secret) has expired": func(w http.ResponseWriter) { http.Error(w, "the-token has expired", http.StatusUnauthorized) },
		"says that it has failed":                func(w http.ResponseWriter) { _, _ = io.WriteString(w, `{"items": [], "errors": ["no"]}`) },
		"another host": func(w http.ResponseWriter) {
			_, _ = io.WriteString(w, `{"items": [], "next": "http://127.0.0.1:1/more"}`)
		},
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			var broken atomic.Bool
			var firstPages atomic.Int32
			api := serve(t, func(w http.ResponseWriter, r *http.Request) {
				switch {
				case r.FormValue("after") == "":
					firstPages.Add(1)
					_, _ = io.WriteString(w, `{"items": [{"id": 1, "name": "a"}], "next": "b"}`)
				case broken.Load():
					reply(w)
				default:
					_, _ = io.WriteString(w, `{"items": [{"id": 2, "name": "b"}]}`)
				}
			})
			s := newSite(t, "mapping: page\ncomplete: {missing: delete, max_missing: 100%}\n"+
				"http: {url: '"+api+"', token: the-token, query: '{after: $next}', next: .next}")
			require.Equal(t, 2, s.good())
			broken.Store(true)
			require.Contains(t, s.run().Problem, cause)
			broken.Store(false)
			require.Zero(t, s.good())
			require.Equal(t, []string{"1:a", "2:b"}, s.names())
			require.EqualValues(t, 2, firstPages.Load(), "the run has gone on where it was")
		})
	}
}

func TestPagesAreFollowedByLinkHeadersAndByPost(t *testing.T) {
	t.Parallel()
	api := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // A cut shows as a page that repeats.
		if r.FormValue("page") == "2" || string(body) == `{"variables":{"after":"/x"}}` {
			_, _ = io.WriteString(w, `{"items": [{"id": 2, "name": "b"}]}`)
			return
		}
		w.Header().Set("Link", `<http://`+r.Host+`/?page=9>; rel="last", </list/?page=2>; rel="next"`)
		_, _ = io.WriteString(w, `{"items": [{"id": 1, "name": "a"}], "cursor": "/x"}`)
	})
	for _, paging := range []string{"", `body: '{variables: {after: $next}}', next: .cursor`} {
		s := newSite(t, "mapping: page\nhttp: {url: '"+api+"/list/', "+paging+"}")
		s.good()
		require.Equal(t, []string{"1:a", "2:b"}, s.names())
	}
}

func TestAStampInTheFutureSkipsNothing(t *testing.T) {
	t.Parallel()
	hourAgo := time.Now().Add(-time.Hour).Truncate(time.Second).UTC()
	for stamps, since := range map[[2]string]string{
		{`"2999-01-01T00:00:00Z"`, `"` + hourAgo.Format(time.RFC3339) + `"`}: hourAgo.Add(-15 * time.Minute).Format(time.RFC3339),
		{"32472144000", fmt.Sprint(hourAgo.Unix())}:                          fmt.Sprint(hourAgo.Unix() - 900),
	} {
		var asked atomic.Value
		api := serve(t, func(w http.ResponseWriter, r *http.Request) {
			asked.Store(r.FormValue("since"))
			_, _ = fmt.Fprintf(w, `[{"id": 1, "name": "a", "at": %s}, {"id": 2, "name": "b", "at": %s}]`, stamps[0], stamps[1])
		})
		s := newSite(t, "mapping: m\nwatermark: .at\nhttp: {url: '"+api+"', query: '{since: $since}'}")
		require.Equal(t, []int{2, 0}, []int{s.good(), s.good()})
		require.Equal(t, since, asked.Load())
	}
}

func TestARefusedRecordIsKeptOnceForAReplay(t *testing.T) {
	t.Parallel()
	api := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"items": [{"id": 1, "name": "a"}, {"key": 2, "name": "b"}]}`)
	})
	s := newSite(t, "mapping: page\nhttp: {url: '"+api+"'}")
	require.Equal(t, []int{1, 1}, []int{s.run().Refused, s.run().Refused})
	failed := s.Texts(`select external_id from crosswalk.items where reason = 'invalid'`)
	require.Len(t, failed, 1)

	s.Config.Mappings["page"] = testkit.Config(t, strings.ReplaceAll(things, ".id}", "(.id // .key)}")+"    mapping: m\n    files: {url: x}").Mappings["page"]
	_, err := messageops.On(ops.New(s.Pool, s.Config)).Replay(t.Context(), messageops.ReplayRequest{Names: failed})
	require.NoError(t, err)
	s.Settle()
	require.Equal(t, []string{"1:a", "2:b"}, s.names())
	require.Zero(t, s.Count(`crosswalk.items`))
}
