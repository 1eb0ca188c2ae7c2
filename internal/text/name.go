package text

import (
	"regexp"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// Plural writes a count with its noun.
func Plural[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Thousands(n) + " " + noun
}

// Thousands writes a number with commas.
func Thousands[N int | int64](n N) string {
	return message.NewPrinter(language.English).Sprintf("%d", n)
}

var uuidPattern = regexp.MustCompile(`\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{4}([0-9a-f]{8})\b`)

// Brief shortens each UUID in a text to its end, where two that were made together differ.
func Brief(s string) string { return uuidPattern.ReplaceAllString(s, "…$1") }

// ShortID is an object's id as a page has room for it.
func ShortID(objectID string) string { return Clip(Brief(objectID), 60) }
