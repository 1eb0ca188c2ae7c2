package api_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/testkit/crm"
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

func TestEchoesComeToRestHoweverTheyAreReformatted(t *testing.T) {
	adds := func(s string) func(string) string { return func(name string) string { return name + s } }
	for rules, choose := range map[string]string{
		"no rules": "", "newest": "types: {contact: {choose: {}}}",
		"ours first": "systems: {ERP: {}}\ntypes: {contact: {choose: {fields: {name: [ERP, '*']}}}}",
	} {
		for name, c := range map[string]struct {
			crm, shop func(string) string
			mayStop   bool
		}{
			"case":         {crm: strings.ToUpper, shop: strings.ToLower},
			"unrecognised": {crm: func(string) string { return "x" }, shop: func(string) string { return "y" }},
			"ever longer":  {crm: adds("x"), shop: adds("y"), mayStop: true},
		} {
			t.Run(rules+"/"+name, func(t *testing.T) {
				shop := newCRM(t)
				s := newSite(t, "    SHOP:\n      url: "+shop.URL+calls+choose)
				hearCRM, hearShop := s.echoes("CRM", s.crm, c.crm), s.echoes("SHOP", shop, c.shop)
				s.say(`ERP contact ERP:1 {"name": "Ada"}`)
				for round := 0; ; round++ {
					require.Less(t, round, 50)
					s.rest()
					heard := hearCRM()
					s.rest()
					if heard+hearShop() == 0 {
						break
					}
				}
				require.Equal(t, 1, s.Count(`crosswalk.objects`))
				if !c.mayStop {
					require.Empty(t, s.outbox())
				}
				s.say(`ERP contact ERP:1 {"name": "Bo"}`)
				s.rest()
				require.Equal(t, []string{c.crm("Bo"), c.shop("Bo")}, []string{s.crm.Record("1").Name, shop.Record("1").Name})
			})
		}
	}
}

func TestALateEchoDoesNotUndoANewerChange(t *testing.T) {
	for name, choose := range map[string]string{"no rules": "", "newest": "types: {contact: {choose: {}}}"} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, choose)
			for _, line := range []string{`ERP contact ERP:1 {"name": "one"}`, `ERP contact ERP:1 {"name": "two"}`} {
				s.say(line)
				s.rest()
			}
			s.say(`ERP company ERP:c`, `ERP contact ERP:1 company>company/ERP:c {"name": "three"}`)
			for _, late := range []string{"TWO", "one"} {
				echo := s.say(`CRM contact CRM:1 {"name": "` + late + `", "city": "` + late + `"}`)
				require.Contains(t, s.Entry(echo).Note, "left out Data.name as the echo of an earlier call")
				require.Equal(t, []string{"three " + late}, s.Texts(`
					select concat(data->>'name', ' ', data->>'city') from crosswalk.documents where type = 'contact'`))
				s.rest()
			}
			require.Equal(t, "three", s.crm.Record("1").Name)

			// A person's edits count, also back to a value that we once sent.
			for _, edit := range []string{"four", "two"} {
				s.say(`CRM contact CRM:1 {"name": "` + edit + `"}`)
				require.Equal(t, edit, s.name("ERP:1"))
			}
		})
	}
}

func TestALateEchoNeitherRestoresNorDeletes(t *testing.T) {
	s := newSite(t, "")
	for _, line := range []string{`ERP contact ERP:1`, `ERP contact ERP:1 delete`} {
		s.say(line)
		s.rest()
	}
	s.Is(status.Superseded, s.say(`CRM contact CRM:1`))
	s.say(`ERP contact ERP:1`)
	s.rest()
	s.Is(status.Superseded, s.say(`CRM contact CRM:1 delete`))
	require.False(t, s.Object("contact", "CRM:2").Deleted)
}

func TestATargetIsCorrectedWhereTheRulesDecideAgainstIt(t *testing.T) {
	s := newSite(t, "systems: {ERP: {}}\ntypes: {contact: {choose: {fields: {name: [ERP, CRM]}}}}")
	s.say(`ERP contact ERP:1 {"name": "Ada"}`)
	s.rest()
	s.say(`CRM contact CRM:1 {"name": "Ada", "city": "Kiel"}`)
	s.rest()
	require.Equal(t, []string{"POST /contacts"}, s.crm.Calls())
	s.say(`CRM contact CRM:1 {"name": "theirs"}`)
	s.rest()
	require.Equal(t, []string{"PATCH /contacts/1"}, s.crm.Calls())
}
