package weigh

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/config"
)

func profileOf(s *Schema, id string, text func(field string) string) *Profile {
	p := &Profile{ID: id}
	p.Add(s.Read(func(field string) []string { return []string{text(field)} }))
	s.Prepare(p)
	return p
}

func TestEachKindKnowsItsSlipsAndItsStandIns(t *testing.T) {
	for kind, levels := range map[config.FieldKind]map[Level][]string{
		config.GivenName: {
			Same: {"José|JOSE", "Dr. Anna|anna"}, Close: {"Jon|John", "Katherine|Katharine"}, Related: {"J.|James", "Bill|William", "Eddie|Edward"},
			Differs: {"Mario|Maria", "Tim|Tom", "Daniel|Danielle", "Anna Lena|Anna Maria"}, Unknown: {"n/a|n/a", "|Ann", "xxx|xxx"},
		},
		config.FamilyName: {Same: {"Groß|Gross", "O'Neil|ONeil"}, Close: {"Müller|Mueller"}, Related: {"Meyer-Lang|Meyer"}, Differs: {"王|李"}},
		config.Person:     {Same: {"Smith, John|John Smith"}, Related: {"Ann Smith|John Smith"}},
		config.Organization: {
			Same: {"Philips N. V.|PHILIPS", "The Dock & Mill Co.|Dock and Mill Ltd"}, Close: {"Bakery Harbour|Harbour Bakery"},
			Related: {"Harbour Bakery|Harbour Garage"}, Differs: {"ABC GmbH|XYZ GmbH"},
		},
		config.Street:   {Same: {"14 Heron Lane|Heron Lane 14"}, Close: {"14 Heron Ln|14 Heron Lane", "Hauptstr. 5|Hauptstraße 5"}, Related: {"14 Heron Lane|16 Heron Lane"}},
		config.Place:    {Same: {"Zürich|zurich"}, Close: {"Hamburg|Hamburk"}, Unknown: {"unknown|unknown"}},
		config.Postcode: {Same: {"sw1a 2jh|SW1A2JH"}, Close: {"20457|20475"}, Unknown: {"00000|00000"}},
		config.Day:      {Same: {"1970-03-04|4.3.1970"}, Close: {"1970-03-04|1970-04-03"}, Differs: {"1970-03-04|1988-11-21"}, Unknown: {"1900-01-01|1900-01-01"}},
		config.Email:    {Same: {"Ann+shop@Example.org|ann@example.org"}, Related: {"ann.smith@a.org|ann.smith@other.net"}, Unknown: {"test@test.com|test@test.com"}},
		config.Phone:    {Same: {"+49 40 555123|040/555 123"}, Related: {"040 555123|040 555124"}, Unknown: {"123456|123456"}},
		config.Code:     {Same: {"00-4471|4471"}, Close: {"DE811907980|811907980"}, Related: {"5550001|5550002"}},
		config.FreeText: {Related: {"naval officer|officer"}, Unknown: {strings.Repeat("ab", 200) + "|" + strings.Repeat("ab", 200)}},
	} {
		s := NewSchema(&config.Alike{Fields: map[string]config.FieldKind{"f": kind}})
		pool := NewPool(s, s.Defaults(2), 2, nil)
		for want, pairs := range levels {
			for _, pair := range pairs {
				a, b, _ := strings.Cut(pair, "|")
				x, y := profileOf(s, "a", func(string) string { return a }), profileOf(s, "b", func(string) string { return b })
				assert.Equal(t, want.String(), pool.Evidence(pool.Compare(x, y))[0].Agreement, "%s %.40s", kind, pair)
				assert.Equal(t, pool.Compare(x, y).Bits, pool.Compare(y, x).Bits, "%s %.40s", kind, pair) //nolint:testifylint // To the bit.
			}
		}
	}
}

func TestARareValueCountsForMoreAndAKeyThatAllShareCostsLittle(t *testing.T) {
	s := NewSchema(&config.Alike{Fields: map[string]config.FieldKind{"name": config.FamilyName, "phone": config.Phone}})
	pool := NewPool(s, s.Defaults(3000), 0, nil)
	var all []*Profile
	for i := range 3000 {
		values := map[string]string{"name": []string{"Quillfeather", "Smith"}[min(i/2, 1)], "phone": "040 3004005"}
		all = append(all, profileOf(s, strconv.Itoa(i), func(field string) string { return values[field] }))
		pool.Add(all[i], true)
	}
	pool.index()
	rare, common := pool.Evidence(pool.Compare(all[0], all[1])), pool.Evidence(pool.Compare(all[2], all[3]))
	require.Greater(t, rare[0].Weight, common[0].Weight+5)
	require.Equal(t, Evidence{"phone", "unknown", 0}, rare[1])
	candidates := 0
	pool.eachCandidate(pool.byID["2"], func(*member) { candidates++ })
	require.LessOrEqual(t, candidates, MostListed)
}

func poolOf(fields map[string]config.FieldKind, lines ...string) *Pool {
	s := NewSchema(&config.Alike{Fields: fields})
	pool := NewPool(s, s.Defaults(len(lines)), 0, nil)
	for i, line := range lines {
		values := strings.Split(line, "|")
		pool.Add(profileOf(s, strconv.Itoa(i), func(field string) string { return values[field[0]-'a'] }), true)
	}
	return pool
}

func TestAProposalThatNoLongerHoldsIsWithdrawnUnlessItIsStuck(t *testing.T) {
	pool := poolOf(map[string]config.FieldKind{"a": config.Person, "b": config.Day},
		"Jon Quill|1970-03-14", "John Quill|1970-03-14", "Ada Brook|1955-06-21", "Ida Stone|1991-11-02")
	for earlier, stuck := range map[Proposal]bool{{"0", "1"}: true, {"0", "2"}: false, {"2", "3"}: true, {"3", "gone"}: false, {"2", "gone"}: true} {
		pool.Recall(earlier, stuck)
	}
	found := pool.Settle(t.Context(), true)
	require.Empty(t, found.Joins())
	require.Equal(t, []Proposal{{"0", "1"}}, found.Proposals)
	require.Equal(t, Refused, pool.Explain(found.Proposals)[0].Doubt)
	require.Equal(t, []Proposal{{"0", "2"}, {"3", "gone"}}, found.Withdrawn)
}

func TestTwoFirmsWeighTheSameInEitherOrder(t *testing.T) {
	pool := poolOf(map[string]config.FieldKind{"a": config.Organization},
		"Harbourside", "Garbourzide", "Harbour Bakery", "Harbour Garage", "Harbottle", "Harbord Mills")
	pool.index()
	a, b := pool.byID["0"].Profile, pool.byID["1"].Profile
	require.Equal(t, Related.String(), pool.Evidence(pool.Compare(a, b))[0].Agreement)
	require.InDelta(t, pool.Compare(a, b).Bits, pool.Compare(b, a).Bits, 1e-9)
}
