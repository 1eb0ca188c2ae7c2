package api_test

import (
	"net/http"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/objectops"
	"github.com/crosswalk/crosswalk/internal/ops/repair"
	"github.com/crosswalk/crosswalk/internal/step"
	"github.com/crosswalk/crosswalk/internal/testkit/crm"
)

func (s *site) repair(req step.Repair) {
	s.T.Helper()
	req.ID, req.Type = uuid.NewString(), "company"
	_, err := repair.Run(s.T.Context(), s.Runner.Engine, req)
	require.NoError(s.T, err)
	s.rest()
}

// employer returns the record that the only contact refers to at the target.
func (s *site) employer() crm.Record { return s.crm.Record(s.crm.Records("contacts")[0].CompanyID) }

// newEmployers has the records 1 and 2 of the companies ERP:a and ERP:b, and a contact at the first.
func newEmployers(t *testing.T) (s *site, a, b string) {
	t.Helper()
	s = newSite(t, "systems: {ERP: {}, WEB: {}}\ntypes: {company: {choose: {default: last, deleted_by: [ERP]}}, contact: {choose: {deleted_by: [ERP]}}}")
	for _, line := range []string{
		`ERP company ERP:a {"name": "Mill"}`, `ERP company ERP:b {"name": "Bakery"}`, `ERP contact ERP:1 company>company/ERP:a {"name": "Ada"}`,
	} {
		s.say(line)
		s.rest()
	}
	return s, s.id("company", "ERP:a"), s.id("company", "ERP:b")
}

func TestReferencesFollowARecordThatIsMadeAgain(t *testing.T) {
	s, a, _ := newEmployers(t)
	s.say(`CRM company CRM:1 delete`)
	s.rest()
	require.Equal(t, crm.Record{ID: "4", Name: "Mill", ExternalID: a}, s.employer())
	require.Empty(t, s.outbox())
}

func TestAnUnmergeGivesARecordToAnObjectWhoseOwnHasGone(t *testing.T) {
	s, a, b := newEmployers(t)
	s.repair(step.Repair{From: b, To: a})
	s.say(`CRM company CRM:1 delete`)
	s.rest()
	require.Equal(t, crm.Record{ID: "2", Name: "Mill", ExternalID: a}, s.employer())

	s.repair(step.Repair{From: b, Unmerge: true})
	require.Equal(t, crm.Record{ID: "4", Name: "Mill", ExternalID: a}, s.employer())
	require.Equal(t, crm.Record{ID: "2", Name: "Bakery", ExternalID: b}, s.crm.Record("2"))
	require.Empty(t, s.outbox())
}

func TestASplitGivesARecordToTheObjectThatLosesItsOwn(t *testing.T) {
	s, a, _ := newEmployers(t)
	s.say(`WEB company WEB:w ERP:a {"name": "Shop"}`)
	s.rest()
	s.repair(step.Repair{From: a, Split: []step.Identifier{{SystemID: "CRM", EntityID: "1"}, {SystemID: "WEB", EntityID: "w"}}})
	require.Equal(t, crm.Record{ID: "4", Name: "Mill", ExternalID: a}, s.employer())
	require.Equal(t, crm.Record{ID: "1", Name: "Shop", ExternalID: s.id("company", "WEB:w")}, s.crm.Record("1"))
	require.Empty(t, s.outbox())
}

func TestReferencesFollowAnObjectThatComesBackAfterItsDelete(t *testing.T) {
	s, a, _ := newEmployers(t)
	s.once(http.MethodDelete, answer(http.StatusOK, "{}"))
	for _, line := range []string{`ERP company ERP:a delete`, `ERP company ERP:a {"name": "Mill"}`} {
		s.say(line)
		s.rest()
	}
	require.Equal(t, crm.Record{ID: "4", Name: "Mill", ExternalID: a}, s.employer())
}

func TestReferencesFollowARecordThatAnOperatorLinksInsteadOfAnother(t *testing.T) {
	s, a, _ := newEmployers(t)
	s.crm.Add("companies", crm.Record{Name: "Old mill"})
	_, err := objectops.On(s.ops).Unlink(t.Context(), objectops.LinkRequest{Key: companyAtCRM("1")})
	require.NoError(t, err)
	s.rest()
	require.Equal(t, []string{"2"}, s.Texts(`select entity_id from crosswalk.identifiers where (type, system_id) = ('company', 'CRM')`))

	_, err = objectops.On(s.ops).Link(t.Context(), objectops.LinkRequest{Key: companyAtCRM("4"), ObjectID: a})
	require.NoError(t, err)
	s.rest()
	require.Equal(t, crm.Record{ID: "4", Name: "Mill", ExternalID: a}, s.employer())
	require.Len(t, s.crm.Records("companies"), 3)
}

func TestUpdatesAndReferencesGoToThePreferredRecordUntilItIsUnlinked(t *testing.T) {
	s, a, b := newEmployers(t)
	s.repair(step.Repair{From: b, To: a})
	_, err := objectops.On(s.ops).Prefer(t.Context(), companyAtCRM("2"), ops.Author{})
	require.NoError(t, err)
	s.rest()
	require.Equal(t, crm.Record{ID: "2", Name: "Mill", ExternalID: a}, s.employer())

	_, err = objectops.On(s.ops).Unlink(t.Context(), objectops.LinkRequest{Key: companyAtCRM("2")})
	require.NoError(t, err)
	s.rest()
	require.Equal(t, crm.Record{ID: "1", Name: "Mill", ExternalID: a}, s.employer())
}

func TestReferencesFollowTheCodeThatIsSentOut(t *testing.T) {
	s := newSite(t, "types: {country: {code_list: true}}")
	o := objectops.On(s.ops)
	// The target takes no countries, and has a contact's in the place of its company.
	for range 3 {
		s.crm.Add("companies", crm.Record{})
	}
	code := func(id string) ops.Key { return ops.Key{Type: "country", System: "CRM", Entity: id} }
	imported := func(codes ...string) {
		rows := []objectops.CodeRow{{Codes: map[string][]string{"ISO": {"DE"}, "CRM": codes}}}
		_, err := o.ImportCodes(t.Context(), objectops.CodesRequest{Type: "country", Rows: rows})
		require.NoError(t, err)
	}
	sent := func(want string) {
		t.Helper()
		s.rest()
		require.Equal(t, want, s.employer().ID)
		require.Empty(t, s.outbox())
	}
	imported("1")
	s.say(`ERP contact ERP:1 company>country/ISO:DE {"name": "Ada"}`)
	sent("1")

	_, err := o.Unlink(t.Context(), objectops.LinkRequest{Key: code("1")})
	require.NoError(t, err)
	imported("2")
	sent("2")

	imported("3", "2")
	sent("3")
	imported("3", "2")
	require.Zero(t, s.Count(`crosswalk.unsent`), "the same list again sends nothing")

	_, err = o.Prefer(t.Context(), code("2"), ops.Author{})
	require.NoError(t, err)
	sent("2")

	split := step.Repair{ID: "s", Type: "country", From: s.id("country", "ISO:DE"), Split: []step.Identifier{{SystemID: "CRM", EntityID: "2"}}}
	_, err = repair.Run(t.Context(), s.Runner.Engine, split)
	require.NoError(t, err)
	sent("3")
}

func companyAtCRM(id string) ops.Key { return ops.Key{Type: "company", System: "CRM", Entity: id} }

func TestObjectsThatReferToEachOtherComeToRestWithNewRecords(t *testing.T) {
	s, a, _ := newEmployers(t)
	s.say(`ERP company ERP:a boss>contact/ERP:1`)
	s.rest()
	s.say(`CRM company CRM:1 delete`, `CRM contact CRM:3 delete`)
	s.rest()
	company, contact := s.crm.Records("companies")[2], s.crm.Records("contacts")[1]
	require.Equal(t, []string{a, contact.ID, company.ID}, []string{company.ExternalID, company.ContactID, contact.CompanyID})
	require.Zero(t, s.Count(`crosswalk.unsent`))
}

func TestAMergeSendsARefusedObjectToTheRecordThatItGains(t *testing.T) {
	s := newSite(t, "")
	s.say(`ERP company ERP:b {"name": "Bakery"}`)
	s.rest()
	s.crm.Refuse(func(_ string, r crm.Record) bool { return r.ID == "" })
	s.say(`ERP company ERP:a {"name": "Mill"}`)
	s.rest()
	require.Len(t, s.outbox(), 1)

	a := s.id("company", "ERP:a")
	s.repair(step.Repair{From: s.id("company", "ERP:b"), To: a})
	require.Equal(t, []crm.Record{{ID: "1", Name: "Mill", ExternalID: a}}, s.crm.Records("companies"))
	require.Empty(t, s.outbox())
}
