package weigh

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/crosswalk/crosswalk/internal/config"
)

// Weights say how unlikely chance is. They cannot say that of people and firms who share much for good reasons.

// The reasons for which a pair is at most proposed.
const (
	// Refused is for a pair whose merge has failed.
	Refused       = "the merge was refused"
	household     = "their given names differ, as in a household or with twins"
	generation    = "they may be of two generations"
	otherBirthday = "their dates differ"
	branches      = "their addresses differ, as with two branches of a firm"
	otherCode     = "their codes differ"
	otherName     = "their names differ"
	tooLittle     = "too little is known of them"
	unknownName   = "only their household is known to be the same"
)

// level returns the best one among the columns of some kinds.
func (j *Judge) level(v *Verdict, kinds ...config.FieldKind) Level {
	best := Unknown
	for i, c := range j.columns {
		if slices.Contains(kinds, c.kind) {
			best = min(best, v.levels[i])
		}
	}
	return best
}

func (j *Judge) doubt(a, b *Profile, v *Verdict, swapped bool) string {
	agreeing := map[string]bool{}
	for i, c := range j.columns {
		if v.levels[i] <= Related && v.weights[i] > 0 && c.kind != config.FreeText {
			agreeing[c.field] = true
		}
	}
	switch code, firm := j.level(v, config.Code), j.first(config.Organization) >= 0; {
	case len(agreeing) < min(j.fields, 2) && j.level(v, config.Code, config.Email) != Same:
		return tooLittle
	case j.given >= 0 || j.family >= 0:
		return j.doubtOfPeople(a, b, v, swapped)
	case code != Same && code != Unknown:
		return otherCode
	case firm:
		return j.doubtOfFirms(a, b, v)
	}
	return ""
}

func (j *Judge) doubtOfPeople(a, b *Profile, v *Verdict, swapped bool) string {
	code, day, given := j.level(v, config.Code), j.level(v, config.Day), j.level(v, config.GivenName)
	if given <= Related && !swapped {
		// An initial or a pet name that is joined to a name does not lead on to another name.
		given, _ = j.best(j.given, fullest(a.values[j.given]), fullest(b.values[j.given]))
	}
	// A code may be a household's, such as a policy's number, so it does not outweigh both a name and a birthday.
	switch {
	case code == Same && (given != Differs || day != Differs), code == Close && (given <= Close || day == Same):
		return ""
	case given == Differs:
		return household
	case day != Same && day != Unknown && j.yearsApart(a, b), j.generationsDiffer(a, b, day):
		return generation
	case day == Differs && (given > Close || j.level(v, config.Street, config.Postcode, config.Email, config.Phone) > Close):
		return otherBirthday
	case code != Unknown && (day > Close || given > Close):
		return otherCode
	case given == Unknown && j.given >= 0 && day > Close && j.level(v, config.Email) != Same:
		return unknownName
	case j.level(v, config.FamilyName) == Differs && day > Close:
		return otherName
	}
	return ""
}

// fullest leaves out the names that are only a short form of another.
func fullest(names []*Value) []*Value {
	return slices.DeleteFunc(slices.Clone(names), func(short *Value) bool {
		return slices.ContainsFunc(names, func(long *Value) bool {
			return len(long.Text) > len(short.Text) && (strings.HasPrefix(long.Text, short.Text) || petNames[[2]string{short.Text, long.Text}])
		})
	})
}

// yearsApart reports whether each day of one is as far from each of the other as a parent's birth is from a child's.
func (j *Judge) yearsApart(a, b *Profile) bool {
	const youngestParent, oldestParent = 15, 60
	i := j.first(config.Day)
	for _, x := range a.values[i] {
		for _, y := range b.values[i] {
			one, _ := strconv.Atoi(x.Text[:4]) // Both are digits.
			other, _ := strconv.Atoi(y.Text[:4])
			// Hardly any child has its parent's birthday. The first of January stands for a whole year.
			slip := dateLevel(x, y) == Close && x.Text[4:] > "0101"
			if apart := max(one-other, other-one); apart < youngestParent || apart > oldestParent || slip {
				return false
			}
		}
	}
	return true
}

// generationsDiffer goes by such as Jr. A father often has no such word.
func (j *Judge) generationsDiffer(a, b *Profile, day Level) bool {
	of := func(p *Profile) (found string) {
		for _, i := range []int{j.given, j.family} {
			for n := 0; i >= 0 && n < len(p.values[i]); n++ {
				found = cmp.Or(found, p.values[i][n].Extra)
			}
		}
		return found
	}
	return of(a) != of(b) && day != Same
}

func (j *Judge) doubtOfFirms(a, b *Profile, v *Verdict) string {
	i := j.first(config.Organization)
	name, street := v.levels[i], j.level(v, config.Street)
	town := slices.ContainsFunc([]Level{j.level(v, config.Postcode), j.level(v, config.Place)}, func(l Level) bool { return l == Related || l == Differs })
	added := func(p *Profile, other *Profile) bool {
		return !slices.ContainsFunc(p.values[i], func(x *Value) bool {
			return x.Extra == "" || slices.ContainsFunc(other.values[i], func(y *Value) bool { return y.Extra == x.Extra })
		})
	}
	switch reachable := j.level(v, config.Phone, config.Email, config.Code); {
	case street == Differs, street == Related && numbered(a, b, j.first(config.Street)), town && (street > Close || j.level(v, config.Postcode) == Differs && reachable != Same):
		return branches
	case name <= Close && street > Close && added(a, b) && added(b, a):
		return branches
	case name == Differs && j.level(v, config.Code) != Same, name == Related && (reachable != Same || street > Related && j.level(v, config.Code) != Same):
		return otherName
	case j.fields > 1 && street == Unknown && reachable != Same:
		return tooLittle
	}
	return ""
}

// numbered reports whether both have a house number.
func numbered(a, b *Profile, street int) bool {
	has := func(v *Value) bool { return v.Extra != "" }
	return slices.ContainsFunc(a.values[street], has) && slices.ContainsFunc(b.values[street], has)
}
