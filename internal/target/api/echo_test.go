package api_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/handler/docstore"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/feedops"
	"github.com/crosswalk/crosswalk/internal/ops/messageops"
	"github.com/crosswalk/crosswalk/internal/target/api"
	"github.com/crosswalk/crosswalk/internal/testkit"
	"github.com/crosswalk/crosswalk/internal/testkit/crm"
	"github.com/crosswalk/crosswalk/internal/testkit/fickle"
)

// echoes has a target reformat names and tell of every write. The function that it returns applies what has been told.
func (s *site) echoes(system string, c *crm.Server, reformat func(string) string) (hear func() int) {
	told := make(chan string, 1000)
	c.Reformat(reformat)
	c.Announce(func(_ string, r crm.Record) {
		told <- fmt.Sprintf(`%s contact %[1]s:%s {"name": %q}`, system, r.ID, r.Name)
	})
	return func() (n int) {
		for ; len(told) > 0; n++ {
			s.say(<-told)
		}
		return n
	}
}

func TestAReplyShowsHowATargetSpellsOurValues(t *testing.T) {
	for name, reformat := range map[string]func(string) string{
		"case": strings.ToUpper, "cut": func(s string) string { return s[:2] }, "unlike": func(s string) string { return "x" + s },
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, "")
			hear := s.echoes("CRM", s.crm, reformat)
			for _, name := range []string{"Ada", "Bob"} {
				s.say(`ERP contact ERP:1 {"name": "` + name + `"}`)
				s.rest()
				require.Equal(t, 1, hear())
				s.rest()
				require.Equal(t, name, s.name("ERP:1"))
			}
			require.Empty(t, s.outbox())
			require.Zero(t, s.Count(`crosswalk.contributions where source = 'CRM'`))
		})
	}
}

func TestATargetThatChangesEachValueAgainIsLeftToAPerson(t *testing.T) {
	s := newSite(t, "systems: {ERP: {}}\ntypes: {contact: {choose: {fields: {name: [ERP, CRM]}}}}")
	s.say(`ERP contact ERP:1 {"name": "Ada"}`)
	for i := 0; len(s.outbox()) == 0; i++ {
		require.Less(t, i, 30)
		s.rest()
		s.say(fmt.Sprintf(`CRM contact CRM:1 {"name": "%d times"}`, 1000+i))
		s.rest()
	}
	require.Contains(t, s.outbox()[0], "20 times in a row")
}

// one returns an exchange with a single target, which has Ann as its record 1.
func one(t *testing.T, rules, reads string, habits fickle.Habits) (*exchange, *remote) {
	t.Helper()
	t.Parallel()
	r := &remote{name: "CRM", reads: reads, Habits: habits}
	x := newExchange(t, rules, r)
	x.say(`ERP contact ERP:1 {"name": "Ann", "phone": "111"}`)
	x.calm(true)
	r.Calls()
	return x, r
}

func (x *exchange) both(r *remote, want string) {
	x.T.Helper()
	records := r.Records()
	theirs := records[len(records)-1]
	require.Equal(x.T, []string{want, want},
		[]string{x.value("ERP:1", "name") + "|" + x.value("ERP:1", "phone"), theirs.Value("name") + "|" + theirs.Value("phone")})
	require.Empty(x.T, x.outbox())
}

// keep is a person's answer about the contact that is set aside.
func (x *exchange) keep(whose string) {
	x.T.Helper()
	x.resend(feedops.OutboxRequest{MessageIDs: []string{"contact/" + x.id("contact", "ERP:1")}, Keep: whose})
}

const newest = "types: {contact: {choose: {}}}"

var (
	echoing  = fickle.Habits{Hooks: true, Echoes: true, Whole: true, Times: true}
	timeless = fickle.Habits{Hooks: true, Echoes: true, Whole: true}
	quiet    = fickle.Habits{Hooks: true, Whole: true}
)

func eachWay(t *testing.T, test func(t *testing.T, rules, reads string)) {
	t.Helper()
	for _, rules := range []string{"", newest} {
		for _, reads := range []string{byGet, byFind} {
			t.Run(reads+" "+rules, func(t *testing.T) { test(t, rules, reads) })
		}
	}
}

func TestAnEchoIsNoContribution(t *testing.T) {
	eachWay(t, func(t *testing.T, rules, reads string) {
		x, r := one(t, rules, reads, echoing)
		x.say(`ERP contact ERP:1 {"phone": null}`)
		x.calm(true)
		x.both(r, "Ann|")
		require.Equal(t, []string{`PATCH /c/1 {"phone":null}`}, r.Calls())
		x.say(`ERP contact ERP:1 delete`)
		x.calm(true)
		require.True(t, r.Records()[0].Deleted)
		require.Zero(t, x.Count(`crosswalk.contributions where source = 'CRM'`))
	})
}

func TestEditsThatCrossAreBothKept(t *testing.T) {
	eachWay(t, func(t *testing.T, rules, reads string) {
		x, r := one(t, rules, reads, echoing)
		r.Edit("1", "phone", "777")
		x.say(`ERP contact ERP:1 {"name": "Anna"}`)
		x.calm(false)
		x.calm(true)
		x.both(r, "Anna|777")
	})
}

func TestAPersonMaySetAValueBack(t *testing.T) {
	eachWay(t, func(t *testing.T, rules, reads string) {
		x, r := one(t, rules, reads, quiet)
		for range 2 {
			x.say(`ERP contact ERP:1 {"phone": "222"}`, `ERP contact ERP:1 {"phone": "333"}`)
			x.calm(true)
			r.Edit("1", "phone", "111")
			x.calm(true)
			x.both(r, "Ann|111")
		}
	})
}

func TestAPersonMaySetBackAValueWhoseSpellingWasNeverSeen(t *testing.T) {
	for _, reads := range []string{byGet, byFind, blind} {
		t.Run(reads, func(t *testing.T) {
			x, r := one(t, "", reads, fickle.Habits{Hooks: true, Times: true, Silent: true, Reformat: strings.ToUpper})
			r.Edit("1", "name", "BO")
			x.flush(r)
			x.say()
			r.Edit("1", "name", "ANN")
			x.calm(true)
			x.both(r, "ANN|111")
		})
	}
}

func TestALateEchoThatIsCutShortIsNoEditTheSecondTimeEither(t *testing.T) {
	t.Parallel()
	r := &remote{name: "CRM", reads: blind, Habits: fickle.Habits{
		Hooks: true, Echoes: true, Silent: true, Reformat: func(s string) string { return s[:min(len(s), 5)] },
	}}
	x := newExchange(t, "", r)
	for _, name := range []string{"Annabel", "Bo"} {
		x.say(`ERP contact ERP:1 {"name": "` + name + `"}`)
		x.calm(false)
	}
	echo := r.Reports()[0]
	for range 2 {
		x.accept(r, echo, false)
		x.say()
	}
	require.Equal(t, "Bo", x.value("ERP:1", "name"))
}

func TestAnEditCountsWhileOurOwnCallFails(t *testing.T) {
	eachWay(t, func(t *testing.T, rules, reads string) {
		x, r := one(t, rules, reads, quiet)
		r.Fail(fickle.BeforeWriting)
		x.say(`ERP contact ERP:1 {"phone": "15"}`)
		x.call(0)
		r.Edit("1", "phone", "777")
		x.calm(true)
		x.both(r, "Ann|777")
		x.say(`ERP contact ERP:1 {"phone": "15"}`, `WEB contact ERP:1 {"phone": "15"}`)
		x.calm(true)
		r.Edit("1", "phone", "1,5")
		x.calm(true)
		x.both(r, "Ann|1,5")
	})
}

func TestAValueThatLosesIsPutRightEachTimeItIsEntered(t *testing.T) {
	x, r := one(t, "types: {contact: {choose: {fields: {name: [ERP, CRM]}}}}", byFind, echoing)
	for range 2 {
		r.Edit("1", "name", "Wrong")
		x.calm(true)
		x.both(r, "Ann|111")
	}
	r.Delete("1")
	x.calm(true)
	x.both(r, "Ann|111")
	require.Len(t, r.Records(), 2, "the rules keep the object, so it is made again")
}

func TestAPersonsDeleteCountsAfterOurs(t *testing.T) {
	x, r := one(t, "", byFind, quiet)
	r.Edit("1", "phone", "777")
	x.calm(true)
	for _, line := range []string{`ERP contact ERP:1 delete`, `ERP contact ERP:1 {"name": "Ann"}`} {
		x.say(line)
		x.calm(true)
	}
	x.Is(status.Superseded, x.say(`CRM contact CRM:1 delete`))
	r.Delete("2")
	x.calm(true)
	require.True(t, x.Object("contact", "ERP:1").Deleted)
}

func TestWithNothingToAskAPersonChoosesBetweenTwoValues(t *testing.T) {
	for keep, want := range map[string]string{"ours": "Ann|222", "theirs": "Ann|111"} {
		t.Run(keep, func(t *testing.T) {
			x, r := one(t, "", blind, quiet)
			x.say(`ERP contact ERP:1 {"phone": "222"}`)
			x.calm(true)
			r.Edit("1", "phone", "111")
			x.calm(true)
			require.Equal(t, []string{"contact refused " + api.InDoubt + `Data.phone is "111" at CRM, and "222" here`}, x.outbox())
			x.keep(keep)
			x.both(r, want)
		})
	}
}

func TestAPersonIsAskedAboutAFieldThatIsEmptyRightAfterOurWrite(t *testing.T) {
	for name, c := range map[string]struct {
		drops      bool
		keep, want string
	}{
		"a person has cleared it":       {false, "theirs", "Ann|"},
		"and is overruled":              {false, "ours", "Ann|222"},
		"the target keeps no such text": {true, "ours", "Ann|222"},
	} {
		t.Run(name, func(t *testing.T) {
			x, r := one(t, "", byGet, fickle.Habits{Hooks: true, Silent: true, Reformat: func(s string) string {
				if c.drops && s == "222" {
					return ""
				}
				return s
			}})
			x.say(`ERP contact ERP:1 {"phone": "222"}`)
			for r.Records()[0].Value("phone") == "111" {
				x.call(0)
			}
			r.Edit("1", "phone", "")
			x.calm(false)
			x.calm(true)
			require.Equal(t, []string{"contact refused " + api.InDoubt + `Data.phone is "" at CRM, and "222" here`}, x.outbox())
			x.keep(c.keep)
			x.calm(true)
			require.Empty(t, x.outbox())
			require.Equal(t, c.want, x.value("ERP:1", "name")+"|"+x.value("ERP:1", "phone"))
			require.Equal(t, r.Spell(x.value("ERP:1", "phone")), r.Records()[0].Value("phone"))
		})
	}
}

func TestAClearedFieldIsNoSignThatAFailedUpdateHasArrived(t *testing.T) {
	for keep, want := range map[string]string{"ours": "Ann|222", "theirs": "Ann|"} {
		t.Run(keep, func(t *testing.T) {
			x, r := one(t, "", byGet, echoing)
			r.Edit("1", "phone", "")
			r.Fail(fickle.BeforeWriting)
			x.say(`ERP contact ERP:1 {"phone": "222"}`)
			x.call(0)
			x.calm(true)
			require.Equal(t, []string{"contact refused " + api.InDoubt + `Data.phone is "" at CRM, and "222" here`}, x.outbox())
			x.keep(keep)
			x.calm(true)
			x.both(r, want)
		})
	}
}

func TestAFieldThatATargetNeverKeepsIsNotItsWord(t *testing.T) {
	x, r := one(t, "", byGet, fickle.Habits{Silent: true, Reformat: func(s string) string { return strings.Trim(s, "123") }})
	for _, phone := range []string{"222", "333"} {
		x.say(`ERP contact ERP:1 {"phone": "` + phone + `"}`)
		x.calm(true)
		require.Equal(t, []string{phone, ""}, []string{x.value("ERP:1", "phone"), r.Records()[0].Value("phone")})
	}
	require.Empty(t, x.outbox())
}

func TestLateEchoesSettleThemselvesWithNothingToAsk(t *testing.T) {
	x, r := one(t, "", blind, timeless)
	for _, phone := range []string{"222", "333"} {
		x.say(`ERP contact ERP:1 {"phone": "` + phone + `"}`)
		x.calm(false)
	}
	for _, report := range r.Reports() {
		x.accept(r, report, false)
		x.calm(false)
	}
	x.both(r, "Ann|333")
}

func TestAnUpdateNamesTheVersionThatTheTargetHas(t *testing.T) {
	x, r := one(t, "", byGet, fickle.Habits{Hooks: true, Echoes: true, Versions: true})
	x.say(`ERP contact ERP:1 {"name": "Anna"}`)
	x.calm(true)
	require.Equal(t, []string{`PATCH /c/1 {"name":"Anna","version":1}`}, r.Calls())
	r.Edit("1", "phone", "777")
	x.say(`ERP contact ERP:1 {"name": "Anne"}`)
	x.calm(false)
	x.both(r, "Anne|777")
}

func TestAnEditIsFoundAtATargetThatReportsNothing(t *testing.T) {
	x, r := one(t, "types: {contact: {choose: {fields: {phone: [CRM, ERP]}}}}", byGet, fickle.Habits{})
	r.Edit("1", "phone", "777")
	x.say(`ERP contact ERP:1 {"name": "Anna", "phone": "222"}`)
	x.calm(true)
	x.both(r, "Anna|777")

	r.Edit("1", "name", "Anne")
	_, err := feedops.On(x.ops).Publish(t.Context(), ops.Author{}, "contact")
	require.NoError(t, err)
	x.calm(true)
	x.both(r, "Anne|777")
	why, err := messageops.On(x.ops).Why(t.Context(), "contact/"+x.id("contact", "ERP:1"))
	require.NoError(t, err)
	require.Equal(t, "CRM has it as 1", why.Note)
}

func TestEchoesOfAnEarlierReleaseStopCounting(t *testing.T) {
	t.Parallel()
	l := testkit.NewLocal(t, server, newest)
	l.Runner.Handlers.Default = docstore.Handler()
	l.Send(`ERP/1 contact ERP:1 CRM:1 @1 {"name": "Ann", "phone": "111", "city": "Kiel"}`, `ERP/2 contact ERP:2 CRM:2 @1 {"name": "Bo"}`)
	l.Send(`CRM/1 contact CRM:1 @9 {"name": "ANN", "phone": "111", "city": "Bonn"}`, `CRM/2 contact CRM:2 @9 {"name": "Bo", "phone": null}`)
	l.Send(`ERP/3 contact ERP:1 @2 {"phone": "999"}`, `ERP/4 contact ERP:2 @2 delete`)
	l.Exec(`
		delete from crosswalk.sayings; update crosswalk.contributions set standing = null; update crosswalk.identifiers set taught_by = null;
		insert into crosswalk.held select type, system_id, entity_id, '{"written": true, "unknown": true, "before": {}}', false, true
		from crosswalk.identifiers where system_id = 'CRM'`)
	for more := true; more; {
		var err error
		more, err = l.Runner.TakeOverRecords(t.Context())
		require.NoError(t, err)
	}
	l.Settle()
	require.Equal(t, []string{"Ann 999 Bonn"}, l.Texts(`
		select concat_ws(' ', data->>'name', data->>'phone', data->>'city') from crosswalk.documents where not deleted`))
}
