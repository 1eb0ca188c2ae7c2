// Package notation reads numbers, dates and times as senders write them, and refuses those that could mean two things.
package notation

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/currency"
)

// Notation is how one sender writes. Its errors continue a sentence that names the value: `"1,234", which …`.
type Notation struct {
	// Decimal is ".", "," or, if it is not known, "".
	Decimal string
	// Regional says that the text is a sender's, so that 7.000 may mean seven thousand.
	Regional bool
	Dates    DateFormat
	// Zone is for times that carry none. Nil is UTC.
	Zone *time.Location
}

// MaxShift bounds an exponent, and how far Shift moves the decimal point.
const MaxShift = 1000

// The whole part is plain, in groups of three, or in India's groups of two.
var (
	withPoint = regexp.MustCompile(
		`^(\d*|[1-9]\d{0,2}(?:[,'’ \x{a0}\x{202f}]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.(\d+))?$`)
	withComma = regexp.MustCompile(`^(\d*|[1-9]\d{0,2}(?:[.'’ \x{a0}\x{202f}]\d{3})+)(?:,(\d+))?$`)
	exponent  = regexp.MustCompile(`^(\d*)(?:([.,])(\d+))?[eE]([-+]?\d{1,4})$`)
	money     = regexp.MustCompile(`^(?:[A-Z]{0,2}\$|\p{Sc}|([A-Z]{3}))|(?:\p{Sc}|([A-Z]{3}))$`)

	errNoNumber = errors.New("which is no number, or not written with the mapping's decimal mark")
)

// ErrTwoWays refuses a number whose separator may be for decimals or for thousands.
var ErrTwoWays = errors.New(`which could be read in two ways; set the mapping's decimal to "." or ","`)

// Number returns s as a JSON number, with every digit.
func (n Notation) Number(s string) (string, error) {
	s, sign := unsigned(s)
	whole, fraction, hasPoint := strings.Cut(s, ".")
	if digits(whole) && (!hasPoint || digits(fraction) && n.Decimal != "," && len(fraction) != 3) {
		return join(sign, whole, fraction), nil
	}
	if m := exponent.FindStringSubmatch(s); m != nil {
		if m[1]+m[3] == "" || m[2] != "" && n.Decimal != "" && m[2] != n.Decimal {
			return "", errNoNumber
		}
		return Shift(join(sign, m[1], m[3])+"e"+m[4], 0)
	}
	point, comma := withPoint.FindStringSubmatch(s), withComma.FindStringSubmatch(s)
	parts := point
	switch {
	case n.Decimal == "," || n.Decimal == "" && point == nil:
		parts = comma
	case n.Decimal == "" && comma != nil && point[2] != comma[2] && (n.Regional || strings.Contains(s, ",")):
		return "", ErrTwoWays
	}
	if parts == nil || parts[1]+parts[2] == "" {
		return "", errNoNumber
	}
	return join(sign, strings.Map(keepDigit, parts[1]), parts[2]), nil
}

// unsigned takes off a spreadsheet's guarding apostrophe, one currency and one sign, which may stand either side of it.
func unsigned(s string) (rest, sign string) {
	s = strings.TrimPrefix(strings.TrimSpace(s), "'")
	s, sign = cutSign(strings.ReplaceAll(s, "−", "-"))
	if s == "" || digits(s[:1]) && digits(s[len(s)-1:]) {
		return s, sign
	}
	if m := money.FindStringSubmatch(s); m != nil && m[0] != "¢" && isCurrency(m[1]+m[2]) {
		s = strings.TrimSpace(strings.Replace(s, m[0], "", 1))
	}
	if sign != "" {
		return s, sign
	}
	return cutSign(s)
}

// isCurrency tells EUR from a unit or from DEB for a debit, which would change what the number means.
func isCurrency(code string) bool {
	_, err := currency.ParseISO(code)
	return code == "" || err == nil
}

func cutSign(s string) (rest, sign string) {
	last := len(s) - 1
	switch {
	case last < 1:
	case s[0] == '(' && s[last] == ')':
		s, sign = s[1:last], "-"
	case s[0] == '-' || s[0] == '+':
		s, sign = s[1:], s[:1]
	case s[last] == '-':
		s, sign = s[:last], "-"
	}
	return strings.TrimSpace(s), sign
}

func digits(s string) bool {
	return s != "" && !strings.ContainsFunc(s, func(r rune) bool { return keepDigit(r) < 0 })
}

func keepDigit(r rune) rune {
	if r < '0' || r > '9' {
		return -1
	}
	return r
}

func join(sign, whole, fraction string) string {
	number := strings.TrimLeft(whole, "0")
	if number == "" {
		number = "0"
	}
	if fraction != "" {
		number += "." + fraction
	}
	return strings.TrimPrefix(sign, "+") + number
}

// Shift moves a JSON number's decimal point so many places to the right, and writes it without an exponent.
func Shift(number string, places int) (string, error) {
	mantissa, power, _ := strings.Cut(strings.ToLower(number), "e")
	more, _ := strconv.Atoi(power) // None is zero, and one out of range is refused below.
	if max(places, more) > MaxShift || min(places, more) < -MaxShift {
		return "", fmt.Errorf("whose decimal point would move by more than %d places", MaxShift)
	}
	mantissa, sign := cutSign(mantissa)
	whole, fraction, _ := strings.Cut(mantissa, ".")
	point := len(whole) + places + more
	all := strings.Repeat("0", max(-point, 0)) + whole + fraction
	point = max(point, 0)
	all += strings.Repeat("0", max(point-len(all), 0))
	return join(sign, all[:point], all[point:]), nil
}
