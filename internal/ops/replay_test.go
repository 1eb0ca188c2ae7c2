package ops_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/crosswalk/crosswalk/internal/apply/backfill"
	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/messageops"
	"github.com/crosswalk/crosswalk/internal/ops/operate"
	"github.com/crosswalk/crosswalk/internal/ops/sendops"
)

// replayOnly stores what a replay makes, and leaves it in the queue.
func (s *shop) replayOnly(req messageops.ReplayRequest) *messageops.Replayed {
	s.t.Helper()
	req.All = true
	result, err := messageops.On(s.ops()).Replay(s.t.Context(), req)
	require.NoError(s.t, err)
	return result
}

func (s *shop) replay(req messageops.ReplayRequest) *messageops.Replayed {
	s.t.Helper()
	result := s.replayOnly(req)
	s.Settle()
	return result
}

func (s *shop) runBackfill() {
	require.NoError(s.t, backfill.Seal(s.t.Context(), s.Pool))
	require.NoError(s.t, s.Runner.Backfill(s.t.Context()))
	s.Settle()
}

// customer is a program that takes the name from a field.
func customer(field string) string {
	return `{Type: (.type // "customer"), Id: {S: .id}, Version: .v, Time: .at, Data: {code: .id, name: (.` + field + ` // null)}}`
}

func TestAMendedMappingEndsAsOneThatWasRightFromTheStart(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	const right = `select(.kind != "noise")
		| {Type: "customer", Id: {S: .customer}, Time: .at, Data: {code: .customer, name: .name}},
		  {Type: "order", Id: {S: .order}, Version: .version, Data: {code: .order, total: (.cents | scale(-2))}}`
	// It drops the returns, reads the wrong name, takes cents for euros, and has the table refuse the gifts.
	const wrong = `select(.kind != "noise" and .kind != "return")
		| {Type: "customer", Id: {S: .customer}, Time: .at, Data: {code: .customer, name: (.nick // null)}},
		  {Type: "order", Id: {S: .order}, Version: .version,
		   Data: {code: .order, total: (if .kind == "gift" then "free" else .cents end)}}`
	random := rand.New(rand.NewPCG(1, 2)) //nolint:gosec // Test data.
	kinds := []string{"sale", "sale", "sale", "sale", "sale", "sale", "sale", "return", "gift", "noise"}
	var file strings.Builder
	for i := range 1000 {
		// Objects get several records, some of them out of order, and many in one second.
		sent := i + random.IntN(200)
		fmt.Fprintf(&file, `{"event":"e%d","kind":%q,"customer":"c%d","name":"n%[1]d","order":"o%[4]d","cents":%d,`+
			`"version":%d,"at":%d}`+"\n", i, kinds[random.IntN(len(kinds))], random.IntN(300), random.IntN(600),
			random.IntN(9999), sent, 1_700_000_000+sent/20)
	}
	load := func(s *shop) *sendops.Sent {
		sent, err := sendops.On(s.ops()).Backfill(t.Context(), input(sendops.Format{Mapping: "m"}, file.String()))
		require.NoError(t, err)
		require.Zero(t, sent.Refused)
		s.runBackfill()
		return sent
	}
	tables := func(s *shop) []string {
		return append(s.Texts(`select code || ' ' || total from orders order by code`), strings.Fields(s.rows("customers"))...)
	}
	clean, mended := newShop(t, right), newShop(t, wrong)
	load(clean)
	load(mended)
	require.NotEqual(t, tables(clean), tables(mended))
	require.Positive(t, mended.Count("crosswalk.items where status = 'failed'"))

	mended.use(right)
	result := mended.replayOnly(messageops.ReplayRequest{Mapping: "m", Backfill: true})
	mended.runBackfill()
	require.Equal(t, tables(clean), tables(mended))
	require.Zero(t, mended.Count("crosswalk.items"))
	require.Equal(t, 1000, result.Records)
	require.Equal(t, 1, mended.Count("crosswalk.audit where action = 'replay' and changed = $1", result.Changed))

	messages := mended.Count("crosswalk.messages")
	require.Equal(t, 1000, mended.replay(messageops.ReplayRequest{}).Unchanged)
	require.Zero(t, load(mended).Accepted, "a redelivery is a duplicate")
	require.Equal(t, messages, mended.Count("crosswalk.messages"))
}

func TestAReplayNeverUndoesANewerMessage(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	newer := func(rest string) string {
		return `{"MessageID":"new","Id":[{"SystemID":"S","EntityID":"1"}],` + rest + `}`
	}
	for name, c := range map[string]struct{ typ, newer, want string }{
		"its own source's":     {"customer", `"Data":{"name":"New"}`, "1:New"},
		"another source's":     {"customer", `"Source":"ERP","Data":{"name":"New"}`, "1:New"},
		"a delete":             {"customer", `"Source":"ERP","Operation":"delete"`, ""},
		"a snapshot":           {"snapshot", `"Data":{"city":"Ulm"}`, "1:Ulm"},
		"but other fields can": {"customer", `"Version":9,"Data":{"code":"1","city":"Ulm"}`, "1:Ann:Ulm"},
	} {
		for _, when := range []string{"applied", "queued", "uncommitted"} {
			t.Run(name+" "+when, func(t *testing.T) {
				s := newShop(t, customer("nick"))
				s.send(`{"event":"e1","id":"1","v":1,"name":"Ann","type":"` + c.typ + `"}`)
				s.use(customer("name"))
				tx, err := s.Pool.Begin(t.Context())
				require.NoError(t, err)
				record := intake.Single(s.Config.Rules().Parse([]byte(newer(`"Type":"` + c.typ + `",` + c.newer))))
				require.NoError(t, errors.Join(record.Err, errorOf(sendops.On(s.ops()).StoreTx(t.Context(), tx, []intake.Record{record}))))
				if when == "uncommitted" {
					s.replayOnly(messageops.ReplayRequest{})
				}
				require.NoError(t, tx.Commit(t.Context()))
				if when == "applied" {
					s.Settle()
				}
				result := s.replay(messageops.ReplayRequest{})
				require.Equal(t, c.want, s.rows(c.typ+"s"))
				if when != "uncommitted" && !strings.Contains(c.want, "Ann") {
					require.Contains(t, result.Reports[0].Changes[0].Overtaken, "/new")
				} else {
					require.Empty(t, result.Reports)
				}
			})
		}
	}
}

func TestAReplayOfAnOlderRecordDoesNotUndoThatOfANewerOne(t *testing.T) {
	s := newShop(t, `empty`)
	s.send(`{"event":"e1","id":"1","name":"Old"}`, `{"event":"e2","id":"1","name":"New"}`)
	s.use(`select(.event == "e2") | ` + customer("name"))
	require.Equal(t, 1, s.replay(messageops.ReplayRequest{}).Added)
	s.use(customer("name"))
	require.Equal(t, 1, s.replay(messageops.ReplayRequest{}).Overtaken)
	require.Equal(t, "1:New", s.rows("customers"))
}

func TestAReplayOfWhatIsOlderThanTheMemoryIsHeldBackByANewerMessageWithoutABody(t *testing.T) {
	s := newShop(t, customer("nick"))
	s.send(`{"event":"e1","id":"1","name":"Ann"}`)
	s.Send("ERP/x customer S:1")
	s.Exec(`truncate crosswalk.contributions, crosswalk.chosen`)
	s.Exec(`delete from crosswalk.bodies where id = $1`, s.Entry("ERP/x").Number)
	s.use(customer("name"))
	require.Equal(t, 1, s.replay(messageops.ReplayRequest{Names: []string{"S/e1"}}).Overtaken)
	require.Equal(t, "1", s.rows("customers"))
}

func TestAMendedMessageTakesThePlaceOfAnUnfinishedOne(t *testing.T) {
	s := newShop(t, `empty`)
	mapping := func(name, rest string) string {
		return name + `: {format: json, source: S, type: order, ids: {S: id}, message_id: event, ` + rest + `}`
	}
	s.configure(mapping("m", `data: {total: total_text}, refs: {customer: {ids: {S: who}}}`) + "," +
		mapping("mended", `data: {total: total}`))
	s.send(`{"event":"fails","id":"1","total_text":"x","total":1}`, `{"event":"waits","id":"2","who":"9","total":2}`,
		`{"event":"gone","id":"3","total_text":"x","total":3}`)
	s.Is(status.Failed, "S/fails")
	s.Is(status.Waiting, "S/waits")
	s.Operate(operate.Request{Action: operate.Discard}, "S/gone")

	_, err := messageops.On(s.ops()).Replay(t.Context(), messageops.ReplayRequest{Names: []string{"S/fails"}, Mapping: "mended"})
	require.ErrorContains(t, err, "use through")
	result := s.replay(messageops.ReplayRequest{Through: "mended", Filter: ops.Filter{Statuses: []string{"failed", "waiting"}}})
	require.Equal(t, []int{2, 2}, []int{result.Records, result.Replaced})
	s.Is(status.Done, "S/fails", "S/waits")
	require.Equal(t, 1, s.replay(messageops.ReplayRequest{Mapping: "m", Through: "mended"}).Left)
	require.Equal(t, []string{"1", "2"}, s.Texts(`select total::text from orders order by 1`))
	require.Equal(t, 3, s.replay(messageops.ReplayRequest{Mapping: "mended"}).Unchanged)
}

func TestAReplayAppliesNothingThatAPersonHasStopped(t *testing.T) {
	const order = `{Type: "order", Id: {S: .%s}, Data: {total: .%s}}`
	s := newShop(t, fmt.Sprintf(order, "id", "text"))
	s.send(`{"event":"discarded","id":"1","no":"11","text":"x","total":1}`, `{"event":"suspended","id":"2","no":"12","text":"x","total":2}`)
	s.hook(`{"event":"unreadable","no":"13","total":3}`)
	suspended := s.Texts(`select external_id from crosswalk.items where external_id like 'S/suspended%'`)[0]
	s.Operate(operate.Request{Action: operate.Suspend}, suspended)
	s.Operate(operate.Request{Action: operate.Discard}, s.Texts(`select external_id from crosswalk.items where status = 'failed'`)...)

	s.use(fmt.Sprintf(order, "no", "total"))
	require.Equal(t, 2, s.replay(messageops.ReplayRequest{}).Left)
	s.use(fmt.Sprintf(order, "id", "total"))
	require.Equal(t, 1, s.replay(messageops.ReplayRequest{}).Replaced)
	require.Zero(t, s.Count("orders"))
	s.Is(status.Suspended, suspended)
	s.Operate(operate.Request{Action: operate.Retry}, suspended)
	s.Settle()
	require.Equal(t, []string{"2"}, s.Texts(`select total::text from orders`))
}

func TestAReplayReportsWhatARecordNoLongerYields(t *testing.T) {
	const order = `{Type: "order", Id: {S: .id}, Data: {total: .total}}`
	s := newShop(t, customer("name")+", "+order)
	s.send(`{"event":"e1","id":"1","total":1}`, `{"event":"e2","id":"2","total":"x"}`)
	s.use(customer("name"))
	result := s.replay(messageops.ReplayRequest{})
	require.Equal(t, 2, result.Dropped)
	require.Contains(t, result.Reports[0].Changes[0].Note, "not undone")
	s.Is(status.Discarded, result.Reports[1].Changes[0].Message)

	s.use(customer("name") + `, (.total = 1 | ` + order + `)`)
	result = s.replay(messageops.ReplayRequest{})
	require.Equal(t, []int{1, 1}, []int{result.Unchanged, result.Added})
	require.Equal(t, 2, s.Count("orders"))
	require.Equal(t, "duplicate", s.send(`{"event":"e2","id":"2","total":"x"}`))
}

func TestADryRunShowsEachDifferenceAndChangesNothing(t *testing.T) {
	s := newShop(t, customer("nick"))
	s.send(`{"event":"e1","id":"1","name":"Ann","at":1700000000,"v":4}`, `{"event":"e2","id":"2"}`)
	s.use(customer("name"))
	var shown []messageops.ReplayedRecord
	s.replay(messageops.ReplayRequest{DryRun: true, Each: func(r *messageops.ReplayedRecord) error { shown = append(shown, *r); return nil }})
	require.Len(t, shown, 1)
	require.Equal(t, []message.Difference{{Path: "Data.name", Old: []byte("null"), New: []byte(`"Ann"`)}},
		shown[0].Changes[0].Differences)
	require.Equal(t, []int{2, 0, 0},
		[]int{s.Count("crosswalk.messages"), s.Count("crosswalk.audit"), s.Count("crosswalk.replayed")})

	// Each mended message has the Version and Time of the one before it.
	for _, step := range [][2]string{{"name", "1:Ann 2"}, {"nick", "1 2"}, {"name", "1:Ann 2"}} {
		s.use(customer(step[0]))
		require.Equal(t, 1, s.replay(messageops.ReplayRequest{}).Followed)
		require.Equal(t, step[1], s.rows("customers"))
		require.Equal(t, "duplicate", s.send(`{"event":"e1","id":"1","name":"Ann","at":1700000000,"v":4}`))
	}
}

func TestAnInterruptedReplayIsFinishedByTwoAtOnce(t *testing.T) {
	s := newShop(t, `empty`)
	var lines []string
	for i := range 500 {
		lines = append(lines, fmt.Sprintf(`{"event":"e%d","id":"%[1]d"}`, i))
	}
	s.store(lines...)
	s.use(customer("name"))
	stop := errors.New("stop")
	_, err := messageops.On(s.ops()).Replay(t.Context(), messageops.ReplayRequest{All: true, Each: func(*messageops.ReplayedRecord) error { return stop }})
	require.ErrorIs(t, err, stop)
	require.Less(t, s.Count("crosswalk.messages"), 500)
	var replays errgroup.Group
	for range 2 {
		replays.Go(func() error {
			return errorOf(messageops.On(s.ops()).Replay(t.Context(), messageops.ReplayRequest{All: true}))
		})
	}
	require.NoError(t, replays.Wait())
	require.Equal(t, 500, s.Count("crosswalk.messages"))
}

func TestAFailedDeliveryIsReadAgain(t *testing.T) {
	s := newShop(t, `(.name | ascii_upcase) as $_ | `+customer("name"))
	failed := s.hook(`[{"event":"e1","id":"1","name":"Ann"},{"event":"e2","id":"2","name":2},{"event":"e3","id":"1","name":3},
		{"event":"e4","id":"2","name":"Di"},{"event":"e5"}]`)
	invalid := messageops.ReplayRequest{Filter: ops.Filter{Reason: "invalid"}}
	require.Equal(t, 3, s.replay(invalid).Refused)

	s.use(customer("name"))
	result := s.replay(invalid)
	require.Equal(t, []int{2, 1, 1}, []int{result.Added, result.Overtaken, result.Refused})
	require.Equal(t, "1:3 2:Di", s.rows("customers"))
	s.Is(status.Failed, failed)

	s.use(`select(.id) | ` + customer("name"))
	require.Equal(t, 1, s.replay(invalid).Records)
	s.Is(status.Superseded, failed)
	require.Equal(t, 5, s.replay(messageops.ReplayRequest{}).Unchanged)
}

func TestARepeatThatOnlyTheMappingMadeDifferentIsSettled(t *testing.T) {
	s := newShop(t, customer("attempt"))
	s.hook(`{"event":"e1","id":"1","name":"Ann","attempt":1}`)
	repeat := s.hook(`{"event":"e1","id":"1","name":"Ann","attempt":2}`)
	s.use(customer("name"))
	require.Equal(t, 1, s.replay(messageops.ReplayRequest{Names: []string{repeat}}).Refused)
	result := s.replay(messageops.ReplayRequest{})
	require.Equal(t, []int{1, 1}, []int{result.Changed, result.Unchanged})
	s.Is(status.Superseded, repeat)
	require.Equal(t, "1:Ann", s.rows("customers"))
}
