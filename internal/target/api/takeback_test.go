package api_test

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/target/api"
	"github.com/crosswalk/crosswalk/internal/testkit/fickle"
)

// takeBack has a person change the phone number and set it back, just before our write of another goes out.
func (x *exchange) takeBack(r *remote, failure fickle.Failure) {
	x.say(`ERP contact ERP:1 {"phone": "555"}`)
	x.calm(true)
	r.Edit("1", "phone", "777")
	r.Edit("1", "phone", "555")
	r.Fail(failure)
	x.say(`ERP contact ERP:1 {"phone": "222"}`)
	x.call(0)
	r.pending = r.Reports()
}

func TestTimesShowThatAnOverwrittenEditWasTakenBack(t *testing.T) {
	silent := echoing
	silent.Silent = true
	for _, h := range []fickle.Habits{echoing, silent} {
		t.Run(strconv.FormatBool(h.Silent), func(t *testing.T) {
			x, r := one(t, "", byGet, h)
			x.takeBack(r, 0)
			x.calm(false)
			x.calm(true)
			x.both(r, "Ann|555")
		})
	}
}

func TestWithoutTimesAPersonSaysWhetherAnOverwrittenEditWasTakenBack(t *testing.T) {
	for keep, want := range map[string]string{"ours": "Ann|777", "theirs": "Ann|555"} {
		t.Run(keep, func(t *testing.T) {
			eachWay(t, func(t *testing.T, rules, reads string) {
				x, r := one(t, rules, reads, timeless)
				x.takeBack(r, 0)
				x.calm(true)
				// Reading the record again tells no more.
				x.say(`ERP contact ERP:1 {"name": "Anna"}`, `ERP contact ERP:1 {"name": "Ann"}`)
				x.calm(true)
				require.Equal(t, []string{"contact refused " + api.InDoubt + `Data.phone is "555" at CRM, and "777" here`}, x.outbox())
				x.keep(keep)
				x.calm(true)
				x.both(r, want)
			})
		})
	}
}

func TestAnEditThatWasTakenBackNeverWinsUnasked(t *testing.T) {
	for _, times := range []string{"none", "equal", "apart"} {
		for _, failure := range []fickle.Failure{0, fickle.BeforeWriting, fickle.AfterWriting} {
			for between := range 3 {
				t.Run(fmt.Sprintf("times %s, failure %d, %d calls between the reports", times, failure, between), func(t *testing.T) {
					h := timeless
					h.Times = times != "none"
					x, r := one(t, "", byGet, h)
					if x.takeBack(r, failure); times == "equal" {
						r.pending[1].At = r.pending[0].At
					}
					x.accept(r, r.pending[0], false)
					r.pending = r.pending[1:]
					for range between {
						x.say()
						x.call(0)
					}
					x.calm(true)
					if len(x.outbox()) > 0 {
						require.NotEqual(t, "apart", times)
						x.keep("theirs")
						x.calm(true)
					}
					phone := x.value("ERP:1", "phone")
					require.Contains(t, []string{"555", "222"}, phone)
					x.both(r, "Ann|"+phone)
				})
			}
		}
	}
}
