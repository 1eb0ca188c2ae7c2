package text

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// plainLetters has those that no accent makes of a plain one.
var plainLetters = strings.NewReplacer(
	"ß", "ss", "æ", "ae", "œ", "oe", "ø", "o", "ł", "l", "đ", "d", "ð", "d", "þ", "th", "ı", "i", "'", "", "’", "")

// Words returns those of a text, in lower case and without accents.
func Words(s string) []string {
	s = strings.Map(func(r rune) rune {
		// In other scripts such marks are a part of the letter.
		if r >= 0x300 && r <= 0x36f {
			return -1
		}
		return r
	}, norm.NFKD.String(strings.ToLower(s)))
	return strings.FieldsFunc(plainLetters.Replace(s), func(r rune) bool { return !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) })
}
