package ops_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/operate"
	"github.com/crosswalk/crosswalk/internal/ops/sendops"
)

// nightly reads rows of id and name, with a second identifier if there is one.
const nightly = `m: {format: csv, source: S, type: customer, ids: {S: id, T: other}, data: {code: id, name: name}}`

func newNightly(t *testing.T) *shop {
	t.Helper()
	s := newShop(t, "empty")
	s.configure(nightly)
	return s
}

// exportOf takes rows that are written as "1,Ann 2,Bo,T9". It deletes whatever is missing.
func exportOf(id, rows string) sendops.Input {
	file := "id,name,other\n"
	for row := range strings.FieldsSeq(rows) {
		file += row + strings.Repeat(",", 2-strings.Count(row, ",")) + "\n"
	}
	in := input(sendops.Format{Mapping: "m", Export: id}, file)
	in.Completeness = sendops.Completeness{Complete: true, Missing: "delete", MaxMissing: "100%"}
	return in
}

// take stores an export, and leaves its messages in the queue.
func (s *shop) take(in sendops.Input) *sendops.Sent {
	s.t.Helper()
	sent, err := sendops.On(s.ops()).Backfill(s.t.Context(), in)
	require.NoError(s.t, err)
	return sent
}

func sums(sent *sendops.Sent) string {
	return fmt.Sprintf("%d new, %d changed, %d unchanged, %d missing, %d deleted",
		sent.New, sent.Changed, sent.Unchanged, sent.Missing, sent.Deleted)
}

func (s *shop) export(rows string) string {
	s.t.Helper()
	sent := s.take(exportOf("", rows))
	s.runBackfill()
	return sums(sent)
}

// say stores an envelope about the customer with an identifier such as "S:1".
func (s *shop) say(source, id, rest string) {
	s.t.Helper()
	system, entity, _ := strings.Cut(id, ":")
	m := intake.Single(s.Config.Rules().Parse(fmt.Appendf(nil,
		`{"Source":%q,"Type":"customer","Id":[{"SystemID":%q,"EntityID":%q}],%s}`, source, system, entity, rest)))
	require.NoError(s.t, errors.Join(m.Err, errorOf(sendops.On(s.ops()).Store(s.t.Context(), []intake.Record{m}))))
}

func TestAnExportSendsOnlyWhatItsSourceDidNotLastSay(t *testing.T) {
	s := newNightly(t)
	const rows = "1,a 2,b 3,c,x 4,d 5,e"
	before := exportOf("plain", rows)
	before.Completeness = sendops.Completeness{}
	s.take(before)
	require.Equal(t, "0 new, 0 changed, 5 unchanged, 0 missing, 0 deleted", s.export(rows), "while they are queued")
	require.Equal(t, "0 new, 0 changed, 5 unchanged, 0 missing, 0 deleted", s.export(rows), "once they are applied")

	s.say("S", "S:1", `"Data":{"name":"applied"}`)
	s.say("ERP", "S:2", `"Data":{"name":"another's"}`)
	s.say("S", "S:4", `"Operation":"identify"`)
	s.say("S", "S:5", `"Operation":"delete"`)
	s.Settle()
	s.say("S", "T:x", `"Data":{"name":"queued"}`)
	require.Equal(t, "1 new, 2 changed, 2 unchanged, 0 missing, 0 deleted", s.export(rows))
	require.Equal(t, "1:a 2:another's 3:c 4:d 5:e", s.rows("customers"))

	for _, name := range []string{"z", "a"} {
		require.Equal(t, "0 new, 1 changed, 4 unchanged, 0 missing, 0 deleted", s.export("1,"+name+rows[3:]))
	}
	require.Contains(t, s.rows("customers"), "1:a")
}

func TestARowThatIsTheSameIsNewsOnceItsMappingHasChanged(t *testing.T) {
	s := newNightly(t)
	const rest = `m: {format: csv, source: S, `
	for _, c := range [][2]string{
		{`type: customer, ids: {S: id}, data: {code: id, name: id}}`, "1:1"},
		{`type: customer, ids: {S: id}, data: {code: id, name: name}}`, "1:2026-01-01T12:00:00"},
		{`jq: '{Type: "customer", Id: {S: .id}, Data: {name: "x"}}'}`, "1:x"},
		{`jq: '{Type: "customer", Id: {S: .id}, Data: {name: (.name | time)}}'}`, "1:2026-01-01T12:00:00Z"},
		{`jq: '{Type: "customer", Id: {S: .id}, Data: {name: (.name | time)}}', time_zone: Europe/Berlin}`, "1:2026-01-01T11:00:00Z"},
	} {
		s.configure(rest + c[0])
		s.export("1,2026-01-01T12:00:00")
		require.Equal(t, c[1], s.rows("customers"))
	}
}

func TestAnExportOfManyBatchesCountsEachRowOnce(t *testing.T) {
	s := newNightly(t)
	var rows strings.Builder
	for i := range 1100 {
		fmt.Fprintf(&rows, "%d,a ", i)
	}
	require.Equal(t, "1100 new, 0 changed, 0 unchanged, 0 missing, 0 deleted", s.export(rows.String()))
	// The last row says what it said before, and must still have the last word.
	require.Equal(t, "0 new, 1100 changed, 0 unchanged, 1 missing, 1 deleted",
		s.export("1099,b "+strings.Replace(strings.ReplaceAll(rows.String(), ",a", ",b"), "1099,b", "1099,a", 1)[4:]))
	require.Equal(t, []string{"1099"}, s.Texts(`select code from customers where name = 'a'`))
}

func TestAMessageThatWasNotAppliedHasNotBeenSaid(t *testing.T) {
	s := newNightly(t)
	s.Exec(`alter table customers add constraint no_z check (name <> 'z')`)
	s.export("1,a 2,a 3,a")
	s.take(exportOf("x", "1,z 2,z 3,z"))
	s.runBackfill()
	s.Is(status.Failed, "S/m:x#1")
	s.Operate(operate.Request{Action: operate.Discard}, "S/m:x#2")
	s.Exec(`update crosswalk.items set status = 'terminated' where external_id = 'S/m:x#3'`)
	s.Exec(`alter table customers drop constraint no_z`)
	require.Equal(t, "0 new, 3 changed, 0 unchanged, 0 missing, 0 deleted", s.export("1,z 2,z 3,z"))
	require.Equal(t, "1:z 2:z 3:z", s.rows("customers"))
}

func TestAnExportThatCannotBeTrustedDeletesNothing(t *testing.T) {
	s := newNightly(t)
	const nine = "1,a 2,a 3,a 4,a 5,a 6,a 7,a 8,a 9,a"
	s.export(nine + " 10,a")
	cutShort, unopened, tooFew := exportOf("", ""), exportOf("", nine), exportOf("", nine[4:]+" 11,a 12,a 13,a")
	cutShort.Files[0].Open = func() (io.ReadCloser, error) {
		return io.NopCloser(io.MultiReader(strings.NewReader("id,name,other\n1,a,\n"), iotest.ErrReader(io.ErrUnexpectedEOF))), nil
	}
	unopened.Files = append(unopened.Files, ops.File{Name: "two", Open: func() (io.ReadCloser, error) { return nil, fs.ErrNotExist }})
	tooFew.MaxMissing = ""
	for _, in := range []sendops.Input{cutShort, unopened, exportOf("", ""), exportOf("", nine+" ,nameless"), tooFew, tooFew} {
		sent := s.take(in)
		require.NotEmpty(t, sent.Problem)
		require.Zero(t, s.Count("crosswalk.messages where operation = 'delete'"), sent.Problem)
	}
	require.Contains(t, s.take(tooFew).Problem, "lacks 2 of 10 records, which is more than the limit of 10%")

	atTheLimit := exportOf("", nine+" 11,a 12,a 13,a")
	atTheLimit.MaxMissing = ""
	require.Equal(t, 1, s.take(atTheLimit).Deleted)
}

func TestWhatWasReportedMissingCanBeDeletedLater(t *testing.T) {
	s := newNightly(t)
	s.export("1,a 2,a 3,a 4,a 5,a")
	report := func(id, rows string) *sendops.Sent {
		in := exportOf(id, rows)
		in.Missing = ""
		return s.take(in)
	}
	require.Equal(t, sendops.MissingRecord{Type: "customer", System: "S", Entity: "2"}, report("x", "1,a").MissingRecords[0])
	require.Equal(t, 4, report("x", "1,a").Missing, "the same export")
	require.Zero(t, report("y", "1,a 2,a").Missing, "the next")
	_, err := sendops.On(s.ops()).Backfill(t.Context(), exportOf("x", "1,a"))
	require.ErrorIs(t, err, ops.ErrRefused)

	s.say("S", "S:3", `"Data":{"name":"back"}`)
	s.say("S", "S:4", `"Operation":"delete"`)
	require.Equal(t, "0 new, 0 changed, 2 unchanged, 3 missing, 1 deleted", s.export("1,a 2,a"))
	require.Equal(t, "1:a 2:a 3:back", s.rows("customers"))
	require.Equal(t, "1 new, 0 changed, 2 unchanged, 1 missing, 1 deleted", s.export("1,a 2,a 5,a"), "it lacks 3, which came before it")
}

func TestAnObjectThatTheExportHasUnderAnotherIdentifierIsNotDeleted(t *testing.T) {
	for _, applied := range []bool{false, true} {
		s := newNightly(t)
		s.export(",a,x")
		first := exportOf("", "1,a,x ,nameless")
		s.take(first)
		if applied {
			s.runBackfill()
		}
		require.Equal(t, "0 new, 0 changed, 1 unchanged, 1 missing, 0 deleted", s.export("1,a,x"))
		require.Equal(t, "1:a", s.rows("customers"))
	}
}

// reading calls fn when an export's file is opened, which is after the export has begun.
func reading(in sendops.Input, fn func()) sendops.Input {
	open := in.Files[0].Open
	in.Files[0].Open = func() (io.ReadCloser, error) { fn(); return open() }
	return in
}

func TestOfTwoExportsAtOnceTheLaterOneCounts(t *testing.T) {
	s := newNightly(t)
	s.export("1,a 2,a 3,a")
	_, err := sendops.On(s.ops()).Backfill(t.Context(), reading(exportOf("", "1,old"), func() { s.take(exportOf("", "1,new 2,a")) }))
	require.ErrorContains(t, err, "another complete export")
	s.runBackfill()
	require.Equal(t, "1:new 2:a", s.rows("customers"))

	sent := s.take(reading(exportOf("", "1,new"), func() { s.say("S", "S:2", `"Data":{"name":"alive"}`) }))
	require.Equal(t, "its source has sent it since", sent.MissingRecords[0].Note)
	require.Equal(t, "0 new, 0 changed, 1 unchanged, 1 missing, 1 deleted", s.export("1,new"))
}

func TestANewKeyInAnExportWaitsForTheDeleteThatFreesItsUniqueValue(t *testing.T) {
	s := newNightly(t)
	s.Exec(`create unique index on customers (name)`)
	s.export("1,Ann 2,Bo")
	// The first attempt ends before its deletes, as when a worker is quicker than the file is read.
	cut := exportOf("", "3,Ann 2,Bo")
	cut.MaxMissing = "0"
	require.NotEmpty(t, s.take(cut).Problem)
	s.runBackfill()
	waiting := s.Texts(`select external_id from crosswalk.items where note like '%the end of the complete export of m%'`)
	require.Len(t, waiting, 1)

	s.export("3,Ann 2,Bo")
	s.FireTimer(waiting[0])
	require.Equal(t, "2:Bo 3:Ann", s.rows("customers"))
	require.Zero(t, s.Count("crosswalk.items"))
}
