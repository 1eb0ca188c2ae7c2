package xlsxfile

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// mask is a format that makes a code of a whole number, as 00000 does of a postcode and (###) ###-#### of a phone number.
type mask []maskSection

type maskSection struct {
	// applies is nil for the section that takes every other number.
	applies func(float64) bool
	// parts has "0" and "#" for digits, and every other text with a mark before it.
	parts []string
}

const literalMark = "'"

var (
	formatToken = regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^\]]*\]|(?i:general)|.`)
	condition   = regexp.MustCompile(`^\[(<=|>=|<|>|=)\s*(\d+)\]$`)
)

// maskOf returns nil for a format that shows an amount.
func maskOf(code string) (m mask) {
	var section maskSection
	for _, token := range append(formatToken.FindAllString(code, -1), ";") {
		switch {
		case token == ";":
			// The sections after the one for all other numbers are for negative ones, zero and text.
			if m = append(m, section); section.applies == nil {
				return m.unlessAmount()
			}
			section = maskSection{}
		case token == "0" || token == "#":
			section.parts = append(section.parts, token)
		case condition.MatchString(token):
			section.applies = conditionOf(token)
		case strings.ContainsAny(token[:1], `.,%?/@eEgG$€`) || strings.HasPrefix(token, "[$") && !strings.HasPrefix(token, "[$-"):
			return nil
		case token[0] == '"' || token[0] == '\\':
			section.parts = append(section.parts, literalMark+strings.TrimSuffix(token[1:], `"`))
		case !strings.ContainsAny(token[:1], "[_*"):
			section.parts = append(section.parts, literalMark+token)
		}
	}
	return m.unlessAmount()
}

func conditionOf(token string) func(float64) bool {
	m := condition.FindStringSubmatch(token)
	limit, _ := strconv.ParseFloat(m[2], 64) // The pattern has checked it.
	return func(n float64) bool {
		return n < limit && m[1][0] == '<' || n > limit && m[1][0] == '>' || n == limit && strings.HasSuffix(m[1], "=")
	}
}

var (
	// codeShape has two zeros, text between digits, or a prefix such as K-. A unit or a currency alone makes no code.
	codeShape = regexp.MustCompile(`0.*0|[0#]'.*[0#]`)
	prefix    = regexp.MustCompile(`^\pL+[-/_]$`)
)

func (m mask) unlessAmount() mask {
	isCode := func(s maskSection) bool {
		shape, before := "", ""
		for _, part := range s.parts {
			if shape += part[:1]; !strings.ContainsAny(shape, "0#") {
				before += part[1:]
			}
		}
		return codeShape.MatchString(shape) || prefix.MatchString(before)
	}
	if !slices.ContainsFunc(m, isCode) {
		return nil
	}
	return m
}

// show fills the digits in from the right. The first place takes all that are left.
func (m mask) show(n float64) string {
	digits := strconv.FormatFloat(n, 'f', 0, 64)
	i := slices.IndexFunc(m, func(s maskSection) bool { return s.applies == nil || s.applies(n) })
	if i < 0 {
		return digits
	}
	parts := slices.Clone(m[i].parts)
	first := slices.IndexFunc(parts, func(part string) bool { return !strings.HasPrefix(part, literalMark) })
	for at, part := range slices.Backward(parts) {
		switch {
		case strings.HasPrefix(part, literalMark):
			parts[at] = part[1:]
		case digits == "":
			parts[at] = strings.TrimSuffix(part, "#")
		case at == first:
			parts[at] = digits
		default:
			parts[at], digits = digits[len(digits)-1:], digits[:len(digits)-1]
		}
	}
	return strings.Join(parts, "")
}
