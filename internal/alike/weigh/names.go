package weigh

import (
	"slices"
	"strings"

	"github.com/crosswalk/crosswalk/internal/text"
)

var (
	titles = setOf(`mr mrs ms miss mx dr prof sir dame lord lady rev reverend hon rt capt captain col colonel lt lieutenant maj
		herr frau mme mlle sra dott ing`)
	generations = map[string]string{"jr": "jr", "jnr": "jr", "junior": "jr", "sr": "sr", "snr": "sr", "senior": "sr", "ii": "ii", "iii": "iii", "iv": "iv"}
)

func nameWords(written string) (all []string, generation string) {
	for _, word := range text.Words(written) {
		if g := generations[word]; g != "" && len(all) > 0 {
			generation = g
		} else if !titles[word] && digitsOf(word[:1]) == "" {
			all = append(all, word)
		}
	}
	return all, generation
}

func readName(written string) (Value, bool) {
	all, generation := nameWords(written)
	v, ok := valueOf(all)
	v.Extra = generation
	return v, ok
}

// splitPerson takes the last word for the family's name, or else what stands before a comma.
func splitPerson(written string) (given, family string) {
	if family, given, ok := strings.Cut(written, ","); ok && generations[strings.Join(text.Words(given), "")] == "" {
		return given, family
	}
	all, generation := nameWords(written)
	if len(all) == 0 {
		return "", ""
	}
	return strings.Join(all[:len(all)-1], " "), all[len(all)-1] + " " + generation
}

func familyLevel(a, b *Value) Level {
	switch short, long := shortFirst(a.Text, b.Text); {
	case within(a, b, nameSlips(a, b)):
		return Close
	case len(short) >= 4 && (strings.HasPrefix(long, short) || strings.HasSuffix(long, short)), sharesWord(a, b, 4), length(a, b) > 4 && within(a, b, 2):
		return Related
	}
	return Differs
}

func nameSlips(a, b *Value) int {
	switch n := length(a, b); {
	case n < 3:
		return 0
	case n < 7:
		return 1
	}
	return 2
}

// givenLevel takes names that siblings may well have for different, however near they are.
func givenLevel(a, b *Value) Level {
	short, long := shortFirst(a.words()[0], b.words()[0])
	switch {
	case (petNames[[2]string{short, long}] || petNames[[2]string{long, short}]) && !middleNamesDiffer(a, b):
		return Related
	case likeSiblings(a.Text, b.Text):
		return Differs
	case within(a, b, nameSlips(a, b)):
		return Close
	case likeSiblings(short, long) || middleNamesDiffer(a, b):
		return Differs
	case strings.HasPrefix(long, short), isPetName(short, long), isPetName(long, short):
		return Related
	}
	return Differs
}

const vowels = "aeiouy"

// likeSiblings reports whether two names differ as Mario and Maria, Daniel and Danielle, or Tim and Tom do.
func likeSiblings(a, b string) bool {
	short, long := shortFirst(a, b)
	shared := sharedStart(short, long)
	switch {
	case short == long || len(short) < 3:
		return false
	case len(short) == len(long) && shared > 0 && short[shared+1:] == long[shared+1:]:
		both := strings.ContainsRune(vowels, rune(short[shared])) && strings.ContainsRune(vowels, rune(long[shared]))
		return both && (len(short) <= 4 || shared == len(short)-1) && short[shared] != 'y' && long[shared] != 'y'
	case shared == len(short):
		return slices.Contains([]string{"a", "e", "ia", "le", "la", "ne", "na", "ina", "ine", "ette"}, long[shared:])
	}
	return shared >= len(short)-2 && strings.HasSuffix(short, "a") != strings.HasSuffix(long, "a") && len(long)-len(short) <= 1
}

func middleNamesDiffer(a, b *Value) bool {
	if a.Words == nil || b.Words == nil {
		return false
	}
	short, long := shortFirst(a.Words[1], b.Words[1])
	return !strings.HasPrefix(long, short)
}

var legalForms = setOf(`ab ag aktiengesellschaft aps as asa bhd bv bvba co company corp corporation cv eg ek ev gbr gmbh inc incorporated kft kg
	kgaa kk limited llc llp lp ltd ltda mbh nv ohg oy oyj plc pte pty pvt sa sarl sas sdn se sl snc spa srl sro ug vof zoo`)

// readFirm ends a name at its legal form.
func readFirm(written string) (Value, bool) {
	var all []string
	spelt := false
	for _, word := range text.Words(written) {
		// Letters that stand alone are one word, as in N. V.
		if single := len(word) == 1 && digitsOf(word) == ""; single && spelt {
			all[len(all)-1] += word
		} else if spelt = single; word != "and" && word != "the" && word != "und" {
			all = append(all, word)
		}
	}
	for len(all) > 1 && legalForms[all[0]] {
		all = all[1:]
	}
	end := len(all)
	if i := slices.IndexFunc(all, func(w string) bool { return legalForms[w] }); i > 0 {
		end = i
	}
	v, ok := valueOf(all[:end])
	v.Extra = strings.Join(slices.DeleteFunc(slices.Clone(all[end:]), func(w string) bool { return legalForms[w] }), "")
	return v, ok
}

func firmLevel(a, b *Value) Level {
	x, y := a.words(), b.words()
	sameWords := len(x) == len(y) && slices.Equal(slices.Sorted(slices.Values(x)), slices.Sorted(slices.Values(y)))
	slips := digitsOf(a.Text) == digitsOf(b.Text) && within(a, b, min(length(a, b)/8, 3))
	// A slip in a short word makes another word.
	for i := 0; slips && len(x) == len(y) && i < len(x); i++ {
		slips = wordsWithin(x[i], y[i], (min(len(x[i]), len(y[i]))+1)/6)
	}
	switch {
	case sameWords || slips:
		return Close
	case slices.ContainsFunc(x, func(w string) bool { return matchOf(w, y) != "" }), sharedStart(a.Text, b.Text) >= 5, within(a, b, length(a, b)/4):
		return Related
	}
	return Differs
}

// matchOf returns the one among some words that is another, but for a slip.
func matchOf(word string, among []string) string {
	for _, other := range among {
		if word == other && len(word) > 1 || len(word) >= 6 && word[0] == other[0] && wordsWithin(word, other, 1) {
			return other
		}
	}
	return ""
}
