package text

import (
	"slices"
	"strings"
	"unicode"
)

// Slips counts the letters to add, drop, change or swap to get from one name to another, whatever their case.
func Slips(a, b string) int {
	x, y := []rune(strings.ToLower(Clip(a, 200))), []rune(strings.ToLower(Clip(b, 200)))
	var twoUp, up []int
	for i := range len(x) + 1 {
		row := make([]int, len(y)+1)
		for j := range row {
			switch {
			case i == 0 || j == 0:
				row[j] = i + j
			case x[i-1] == y[j-1]:
				row[j] = up[j-1]
			default:
				row[j] = 1 + min(up[j-1], up[j], row[j-1])
				if i > 1 && j > 1 && x[i-1] == y[j-2] && x[i-2] == y[j-1] {
					row[j] = min(row[j], 1+twoUp[j-2])
				}
			}
		}
		twoUp, up = up, row
	}
	return up[len(y)]
}

// Mistyped reports whether two names differ only by letter case, a plural or one slip. Short names, and those with
// different numbers in them, are that close by design.
func Mistyped(a, b string) bool {
	const shortest = 4
	if a == b {
		return false
	}
	a, b = strings.ToLower(a), strings.ToLower(b)
	if len(a) > len(b) {
		a, b = b, a
	}
	digits := func(s string) []rune {
		return slices.DeleteFunc([]rune(s), func(r rune) bool { return !unicode.IsDigit(r) })
	}
	return a == b || len(a) > 1 && slices.Contains([]string{a + "s", a + "es", strings.TrimSuffix(a, "y") + "ies"}, b) ||
		len(b) >= shortest && len(b)-len(a) <= 4 && Slips(a, b) == 1 && slices.Equal(digits(a), digits(b))
}

// Nearest returns up to n of the names, those most like the given one first.
func Nearest(name string, names []string, n int) []string {
	slips := make(map[string]int, len(names))
	for _, other := range names {
		slips[other] = Slips(name, other)
	}
	sorted := slices.SortedStableFunc(slices.Values(names), func(a, b string) int { return slips[a] - slips[b] })
	return sorted[:min(n, len(sorted))]
}
