package weigh

import (
	"math/bits"
	"strings"

	"github.com/nyaruka/phonenumbers"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/format/notation"
	"github.com/crosswalk/crosswalk/internal/text"
)

// Level is how well two values agree.
type Level int

// The levels.
const (
	Same    Level = iota
	Close         // They differ by a slip.
	Related       // They share a part.
	Differs
	Unknown // One of them is missing.
)

func (l Level) String() string {
	return [...]string{"the same", "nearly the same", "partly the same", "different", "unknown"}[l]
}

// chances has a probability for each level but Unknown.
type chances [Unknown]float64

// rules is those of one kind of field.
type rules struct {
	// read returns false for a text that is no evidence. level is asked only about values that are not the same.
	read  func(written string) (Value, bool)
	level func(a, b *Value) Level
	// match and chance are the defaults: how often each level is seen between records of one thing, and of two.
	match, chance chances
	// own means that a value is usually one thing's alone.
	own bool
}

var kinds = map[config.FieldKind]*rules{
	config.GivenName:    {readName, givenLevel, chances{.74, .12, .08, .06}, chances{.005, .003, .02, .972}, false},
	config.FamilyName:   {readName, familyLevel, chances{.8, .12, .03, .05}, chances{.001, .0005, .003, .9955}, false},
	config.Organization: {readFirm, firmLevel, chances{.6, .15, .22, .03}, chances{2e-6, 5e-6, .005, .995}, false},
	config.Street:       {readStreet, streetLevel, chances{.55, .2, .1, .15}, chances{5e-5, 1e-4, .002, .998}, true},
	config.Place:        {readText, textLevel, chances{.72, .1, .03, .15}, chances{.02, .001, .01, .969}, false},
	config.Postcode:     {readText, postcodeLevel, chances{.77, .08, .03, .12}, chances{.002, .01, .03, .958}, false},
	config.Day:          {readDate, dateLevel, chances{.85, .09, .02, .04}, chances{1e-4, .002, .02, .978}, false},
	config.Email:        {readEmail, emailLevel, chances{.65, .03, .04, .28}, chances{1e-6, 1e-4, .001, .999}, true},
	config.Phone:        {readPhone, codeLevel, chances{.65, .04, .001, .309}, chances{5e-6, .001, .001, .998}, true},
	config.Code:         {readCode, codeLevel, chances{.92, .04, .01, .03}, chances{1e-6, .001, .005, .994}, true},
	config.FreeText:     {readText, textLevel, chances{.6, .05, .1, .25}, chances{.02, .002, .05, .928}, false},
}

func valueOf(all []string) (Value, bool) {
	v := Value{Text: strings.Join(all, "")}
	if len(all) > 1 {
		v.Words = all
	}
	return v, v.Text != ""
}

func (v *Value) words() []string {
	if v.Words == nil {
		return []string{v.Text}
	}
	return v.Words
}

func readText(written string) (Value, bool) { return valueOf(text.Words(written)) }

func textLevel(a, b *Value) Level {
	switch short, long := shortFirst(a.Text, b.Text); {
	case within(a, b, min((length(a, b)+2)/6, 3)):
		return Close
	case len(short) >= 4 && strings.Contains(long, short), sharesWord(a, b, 5):
		return Related
	}
	return Differs
}

func postcodeLevel(a, b *Value) Level {
	switch {
	case within(a, b, 1):
		return Close
	case 2*sharedStart(a.Text, b.Text) > length(a, b):
		return Related
	}
	return Differs
}

var standInDays = setOf(`19000101 19700101 18991230 18991231 17530101 00010101 99991231 99990101`)

func readDate(written string) (Value, bool) {
	parts := strings.FieldsFunc(written, func(r rune) bool { return r < '0' || r > '9' })
	var day string
	// A day that does not exist is a slip like any other.
	switch two := func(s string) string { return strings.Repeat("0", max(2-len(s), 0)) + s }; {
	case len(parts) >= 3 && len(parts[0]) == 4:
		day = parts[0] + two(parts[1]) + two(parts[2])
	case len(parts) >= 3 && len(parts[2]) == 4:
		day = parts[2] + two(parts[1]) + two(parts[0])
	case len(parts) == 1 && len(parts[0]) == 4 && len(written) == 4:
		day = parts[0] + "0000"
	case len(parts) == 1 && len(parts[0]) == 8:
		day = parts[0]
	default:
		if moment, err := (notation.Notation{}).Moment(written); err == nil && !moment.None() {
			day = digitsOf(moment.Day())
		}
	}
	return Value{Text: day}, len(day) == 8 && !standInDays[day] && day[:4] != "0000"
}

func dateLevel(a, b *Value) Level {
	x, y, differ := a.Text, b.Text, 0
	for i := range x {
		if x[i] != y[i] {
			differ++
		}
	}
	switch {
	case differ == 1, differ == 2 && within(a, b, 1), x == y[:4]+y[6:]+y[4:6]:
		return Close
	case x[4:] == y[4:] && x[4:] != "0101", x[:4] == y[:4] && (differ == 2 || x[4:] == "0000" || y[4:] == "0000"):
		return Related
	}
	return Differs
}

func readEmail(written string) (Value, bool) {
	user, domain, ok := strings.Cut(strings.ToLower(strings.TrimSpace(written)), "@")
	user, _, _ = strings.Cut(user, "+")
	return Value{Text: user + "@" + domain, Extra: user}, ok && domain != "" && !meansNothing(user) && user != "no"
}

func emailLevel(a, b *Value) Level {
	const shortestUser = 7
	switch {
	case digitsOf(a.Text) == digitsOf(b.Text) && len(a.Extra) >= shortestUser && within(a, b, 1):
		return Close
	case a.Extra == b.Extra && len(a.Extra) >= shortestUser:
		return Related
	}
	return Differs
}

// readPhone keeps the end of a number, which is the same with and without its country's code.
func readPhone(written string) (Value, bool) {
	const shortest, kept = 6, 9
	digits := digitsOf(written)
	if written = strings.TrimSpace(written); strings.HasPrefix(written, "00") {
		written = "+" + written[2:]
	}
	if number, err := phonenumbers.Parse(written, ""); err == nil {
		digits = phonenumbers.GetNationalSignificantNumber(number)
	}
	digits = strings.TrimLeft(digits, "0")
	return Value{Text: digits[max(len(digits)-kept, 0):]}, len(digits) >= shortest && !counts(digits) && !meansNothing(digits)
}

// counts reports whether digits only count up, as in 123456.
func counts(digits string) bool {
	const counting = "12345678901234"
	return len(digits) > 4 && digits == counting[:min(len(digits), len(counting))]
}

func readCode(written string) (Value, bool) {
	code := strings.TrimLeft(strings.Join(text.Words(written), ""), "0")
	return Value{Text: code}, code != "" && !counts(code)
}

func codeLevel(a, b *Value) Level {
	const counted = 2
	switch short, long := shortFirst(a.Text, b.Text); {
	case length(a, b) < 6:
	case len(short) == len(long) && sharedStart(short, long) >= len(long)-counted:
		// Twins and colleagues get theirs one after the other.
		return Related
	// One of them may lack a country's letters.
	case within(a, b, 1), len(long) == len(short)+2 && long[2:] == short:
		return Close
	}
	return Differs
}

func readStreet(written string) (Value, bool) {
	var name, number []string
	for _, word := range text.Words(written) {
		if digits := digitsOf(word); digits != "" {
			number, word = append(number, digits), strings.Trim(word, "0123456789")
		}
		name = append(name, word)
	}
	v := Value{Extra: strings.Join(number, "-")}
	v.Text = strings.Join(name, "") + v.Extra
	return v, len(v.Text) > len(v.Extra)
}

func streetLevel(a, b *Value) Level {
	short, long := shortFirst(strings.TrimSuffix(a.Text, a.Extra), strings.TrimSuffix(b.Text, b.Extra))
	switch slips := min(len(short)/6, 2); {
	case bits.OnesCount64(a.letters&^b.letters) > 7 || !abbreviates(short, long) && !wordsWithin(short, long, slips):
		return Differs
	case a.Extra == b.Extra:
		return Close
	}
	return Related
}

// abbreviates reports whether a text is another with letters left out near its end, as "heronln" is of "heronlane".
func abbreviates(short, long string) bool {
	shared := sharedStart(short, long)
	if shared < 4 || len(long)-len(short) > 7 || len(short)-shared > 3 {
		return false
	}
	rest := long[shared:]
	for _, r := range short[shared:] {
		_, after, found := strings.Cut(rest, string(r))
		if rest = after; !found {
			return false
		}
	}
	return true
}
