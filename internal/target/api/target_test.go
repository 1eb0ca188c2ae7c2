package api_test

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/feed"
	"github.com/crosswalk/crosswalk/internal/handler/docstore"
	"github.com/crosswalk/crosswalk/internal/loop"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/feedops"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/target/api"
	"github.com/crosswalk/crosswalk/internal/target/outbound"
	"github.com/crosswalk/crosswalk/internal/testkit"
	"github.com/crosswalk/crosswalk/internal/testkit/crm"
	"github.com/crosswalk/crosswalk/internal/testkit/pgtest"
)

var server *pgtest.Server

func TestMain(m *testing.M) { pgtest.Main(m, &server) }

// calls sends companies and contacts.
const calls = `
      types: [company, contact]
      api:
        company:
          body: '{name: .Data.name, contact_id: .Refs.boss, external_id: .local_id}'
          create: {request: POST /companies, id: .result.id}
          update: {request: "PATCH /companies/{id}"}
          delete: {request: "DELETE /companies/{id}"}
        contact:
          body: '{name: .Data.name, company_id: .Refs.company, external_id: .local_id}'
          create: {request: POST /contacts, id: .result.id}
          update: {request: "PATCH /contacts/{id}"}
          delete: {request: "DELETE /contacts/{id}"}
`

const (
	find       = `          find: {request: "GET /contacts?external_id={local_id}", id: ".results[0].id"}` + "\n"
	idempotent = "          idempotent: true\n"
	hasty      = "      timeout: 500ms\n"
)

// site is a Crosswalk without Temporal, with the target CRM and perhaps others.
type site struct {
	*testkit.Local
	ops     *ops.Ops
	crm     *crm.Server
	senders []*api.Sender
	sent    int
}

// newSite adds lines to the configuration, which ends in CRM's calls for a contact.
func newSite(t *testing.T, more string) *site {
	t.Helper()
	t.Parallel()
	return siteWith(t, more)
}

func siteWith(t *testing.T, more string) *site {
	t.Helper()
	s := &site{crm: newCRM(t)}
	more = strings.ReplaceAll(more, "CRM_URL", s.crm.URL)
	s.Local = testkit.NewLocal(t, server, "feed:\n  targets:\n    CRM:\n      url: "+s.crm.URL+calls+more)
	s.Runner.Handlers.Default, s.ops = docstore.Handler(), ops.New(s.Pool, s.Config)
	for _, name := range slices.Sorted(maps.Keys(s.Config.Feed.Targets)) {
		s.senders = append(s.senders, s.newSender(name))
	}
	require.NoError(t, feed.Open(t.Context(), s.Pool, s.consumer(), true))
	return s
}

func newCRM(t *testing.T) *crm.Server {
	c := crm.Start()
	t.Cleanup(c.Close)
	return c
}

func (s *site) newSender(name string) *api.Sender {
	sender, err := api.NewSender(s.Config, s.Runner.Handlers, name)
	require.NoError(s.T, err)
	s.T.Cleanup(func() { sender.Stop(0) })
	return sender
}

func (s *site) consumer() *feed.Consumer {
	c, err := outbound.Consumer(s.Config, s.Runner.Handlers)
	require.NoError(s.T, err)
	return c
}

// say applies messages in testkit's notation, whose names it completes: "ERP contact ERP:1". It returns the last name.
func (s *site) say(lines ...string) (name string) {
	s.T.Helper()
	for i, line := range lines {
		s.sent++
		source, rest, _ := strings.Cut(line, " ")
		name = fmt.Sprintf("%s/%d", source, s.sent)
		lines[i] = name + " " + rest
	}
	s.Send(lines...)
	require.NoError(s.T, feed.Drain(s.T.Context(), s.Pool, s.consumer(), time.Minute))
	return name
}

// until runs the senders and the engine until a condition holds and no call is under way.
func (s *site) until(holds func() bool) {
	s.T.Helper()
	ctx, cancel := context.WithTimeout(s.T.Context(), time.Minute)
	defer cancel()
	err := loop.Poll(ctx, 10*time.Millisecond, func() (bool, error) {
		s.say()
		busy := false
		for _, sender := range s.senders {
			more, err := sender.Deliver(ctx, s.Pool)
			require.Empty(s.T, pg.Code(err), "%v", err)
			busy = busy || more
		}
		return !busy && holds(), nil
	})
	require.NoError(s.T, err, s.outbox())
}

// rest runs until nothing is due. That includes an object which began to wait just as its parent got an id: the
// sender wakes it within two seconds.
func (s *site) rest() {
	s.T.Helper()
	s.until(func() bool {
		return s.Count(`crosswalk.unsent u where status = 'due' or status = 'waiting' and exists (
			select from crosswalk.identifiers i left join crosswalk.deleted_records d using (type, system_id, entity_id)
			where (i.type, i.object_id, i.system_id) = (u.parent_type, u.parent_id, u.target) and d.type is null)`) == 0
	})
	s.say()
}

// outbox lists what is held up, as "TYPE STATUS NOTE".
func (s *site) outbox() (entries []string) {
	require.NoError(s.T, feedops.On(s.ops).Outbox(context.Background(), "", false, func(e feedops.OutboxEntry) error {
		entries = append(entries, e.Type+" "+e.Status+" "+e.Refusal)
		return nil
	}))
	return slices.Sorted(slices.Values(entries))
}

func (s *site) id(typ, identifier string) string { return s.Object(typ, identifier).ObjectID }

func (s *site) name(identifier string) string {
	return s.Texts(`select data->>'name' from crosswalk.documents where id = $1`, s.id("contact", identifier))[0]
}

func (s *site) resend(req feedops.OutboxRequest) {
	s.T.Helper()
	req.Target = "CRM"
	_, err := feedops.On(s.ops).Resend(s.T.Context(), req)
	require.NoError(s.T, err)
	s.rest()
}

// once has the first call with a method answered by fn.
func (s *site) once(method string, fn crm.Intercept) {
	var used atomic.Bool
	s.crm.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		if r.Method == method && !used.Swap(true) {
			fn(w, r, serve)
		} else {
			serve(w, r)
		}
	})
}

func answer(code int, body string) crm.Intercept {
	return func(w http.ResponseWriter, _ *http.Request, _ http.HandlerFunc) { http.Error(w, body, code) }
}
