package api_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/feed"
	"github.com/crosswalk/crosswalk/internal/format"
	"github.com/crosswalk/crosswalk/internal/handler/docstore"
	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/testkit"
	"github.com/crosswalk/crosswalk/internal/testkit/fickle"
)

// remote is a target with habits.
type remote struct {
	*fickle.Server
	name string
	fickle.Habits
	// reads is how it can be read: by get, by find, or not at all.
	reads string
	// exports means that it is polled by complete exports, which make no message of a record that is no news.
	exports bool
	// pending has the reports that are on their way.
	pending []fickle.Record
}

const (
	byGet  = "get"
	byFind = "find"
	blind  = ""
)

func (r *remote) settings() (target, mapping string) {
	body := "{name: .Data.name, phone: .Data.phone, ext: .local_id}"
	if r.Versions {
		body += " + {version: $held.version}"
	}
	target = fmt.Sprintf(`
    %s:
      url: %s
      types: [contact]
      api:
        contact:
          body: '%s'
          create: {request: POST /c, id: .id}
          update: {request: "PATCH /c/{id}"}
          delete: {request: "DELETE /c/{id}"}`, r.name, r.URL, body)
	if r.reads != blind {
		target += "\n          find: {request: \"GET /c?ext={local_id}\", id: '.[].id'}"
	}
	if r.reads == byGet {
		target += "\n          get: {request: \"GET /c/{id}\"}\n      mapping: " + r.name
	}
	return target, fmt.Sprintf(`
  %[1]s:
    format: json
    source: %[1]s
    jq: '{Type: "contact", Id: {%[1]s: .id}, Time: .at} + if .deleted then {Operation: "delete"} else {Data: del(.id, .ext, .at, .version)} end'`,
		r.name)
}

// exchange is a site with such targets, whose clock skips every pause.
type exchange struct {
	*site
	remotes []*remote
}

func newExchange(t testing.TB, rules string, remotes ...*remote) *exchange {
	t.Helper()
	targets, mappings := "feed:\n  targets:", "\nmappings:"
	for _, r := range remotes {
		r.Server = fickle.Start(r.Habits)
		t.Cleanup(r.Close)
		target, mapping := r.settings()
		targets, mappings = targets+target, mappings+mapping
	}
	s := &site{Local: testkit.NewLocal(t, server, targets+mappings+"\nsystems: {ERP: {}, WEB: {}}\n"+rules)}
	s.Runner.Handlers.Default, s.ops = docstore.Handler(), ops.New(s.Pool, s.Config)
	for _, r := range remotes {
		s.senders = append(s.senders, s.newSender(r.name))
	}
	require.NoError(t, feed.Open(t.Context(), s.Pool, s.consumer(), true))
	return &exchange{site: s, remotes: remotes}
}

// accept stores a report as a hook would or, if it is fetched, as a source.
func (x *exchange) accept(r *remote, report fickle.Record, fetched bool) {
	x.sent++
	mapper, err := intake.NewMapper(x.Config, intake.Format{Mapping: r.name, Export: strconv.Itoa(x.sent)})
	require.NoError(x.T, err)
	raw, err := json.Marshal(report)
	require.NoError(x.T, err)
	record := mapper.Map(x.T.Context(), format.Record{Number: 1, JSON: raw})
	require.NoError(x.T, record.Err)
	record.Messages[0].Intent.Fetched = fetched
	_, err = intake.Store(x.T.Context(), x.Pool, x.Config, []intake.Record{record})
	require.NoError(x.T, err)
}

// call has a target's sender take each object that is due one job further.
func (x *exchange) call(i int) {
	x.Exec(`update crosswalk.unsent set due_at = now(), quiet_at = null where lease is null; update crosswalk.targets set not_before = null`)
	_, err := x.senders[i].Deliver(x.T.Context(), x.Pool)
	require.Empty(x.T, pg.Code(err), "%v", err)
	x.senders[i].Wait()
}

// flush delivers a target's reports in order, and returns how many.
func (x *exchange) flush(r *remote) int {
	reports := slices.Concat(r.pending, r.Reports())
	r.pending = nil
	for _, report := range reports {
		x.accept(r, report, false)
	}
	return len(reports)
}

// calm runs until nothing moves. With reports, the targets' are delivered.
func (x *exchange) calm(reports bool) {
	x.T.Helper()
	for round := 0; ; round++ {
		require.Less(x.T, round, 60, "it does not come to rest: %v", x.outbox())
		told := 0
		for _, r := range x.remotes {
			if reports {
				told += x.flush(r)
			}
		}
		x.say()
		if told == 0 && x.Count(`crosswalk.unsent where status = 'due'`) == 0 {
			return
		}
		for i := range x.remotes {
			x.call(i)
		}
	}
}

// value returns a field of an object as we have it. A deleted one has no document after an unmerge.
func (x *exchange) value(identifier, field string) string {
	return x.Texts(`select coalesce(max(data->>$2), '') from crosswalk.documents where id = $1`, x.id("contact", identifier), field)[0]
}
