package weigh

import (
	"hash/fnv"
	"math/bits"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hbollon/go-edlib"

	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/text"
)

// Value is a field's text in the form in which it is compared.
type Value struct {
	// Text has only letters and digits.
	Text string `json:"t"`
	// Words has those of a name or a text. Extra has a street's number, what follows a firm's legal form, or a name's generation.
	Words []string `json:"w,omitempty"`
	Extra string   `json:"x,omitempty"`

	letters uint64
	key     int64
}

const longestValue = 200

// standIns has what people type where they have no value.
var standIns = setOf(`na none null nil unknown unbekannt inconnu desconocido onbekend tbd tba todo test testtest dummy sample asdf
	noname anonymous notknown notavailable notprovided notspecified notapplicable missing keine keineangabe noemail nomail noreply donotreply`)

func setOf(written string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(written) {
		set[word] = true
	}
	return set
}

// meansNothing reports whether a text is no evidence of anything.
func meansNothing(written string) bool {
	if len(written) > longestValue || message.MeansNothing(written) {
		return true
	}
	plain := strings.Join(text.Words(written), "")
	const shortestRun = 3
	return plain == "" || standIns[plain] || len(plain) >= shortestRun && strings.Trim(plain, plain[:1]) == "" && strings.ContainsAny(plain[:1], "x0123456789")
}

func hash(parts ...string) int64 {
	h := fnv.New64a()
	for _, part := range parts {
		_, _ = h.Write([]byte(part)) // A hash cannot fail.
		_, _ = h.Write([]byte{0})
	}
	return int64(h.Sum64()) //nolint:gosec // Any 64 bits will do.
}

func lettersOf(s string) (set uint64) {
	for _, r := range s {
		set |= 1 << (r % 64)
	}
	return set
}

// within reports whether a few slips of the finger make one text of the other. Most pairs fail the cheap tests.
func within(a, b *Value, slips int) bool {
	return slips > 0 && bits.OnesCount64(a.letters^b.letters) <= 2*slips && wordsWithin(a.Text, b.Text, slips)
}

func wordsWithin(a, b string, slips int) bool {
	longer := utf8.RuneCountInString(a) - utf8.RuneCountInString(b)
	return a == b || max(longer, -longer) <= slips && edlib.OSADamerauLevenshteinDistance(a, b) <= slips
}

func length(a, b *Value) int {
	return min(utf8.RuneCountInString(a.Text), utf8.RuneCountInString(b.Text))
}

// shortFirst orders two texts by their length.
func shortFirst(a, b string) (short, long string) {
	if len(a) > len(b) {
		return b, a
	}
	return a, b
}

func start(s string, n int) string {
	for i := range s {
		if n--; n < 0 {
			return s[:i]
		}
	}
	return s
}

func sharedStart(a, b string) (n int) {
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}

func digitsOf(s string) string {
	return strings.Map(func(r rune) rune {
		if r < '0' || r > '9' {
			return -1
		}
		return r
	}, s)
}

func sharesWord(a, b *Value, shortest int) bool {
	return slices.ContainsFunc(a.Words, func(w string) bool { return len(w) >= shortest && slices.Contains(b.Words, w) })
}
