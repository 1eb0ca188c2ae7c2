package jq

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dlclark/regexp2"
)

// jq's regular expressions are Oniguruma's. Go's own know no letter beyond ASCII in \w and \b, and cannot look ahead.
// regexp2 can, so a pattern is rewritten for it, and what it would read otherwise than jq is refused.

// pattern is a compiled one.
type pattern struct {
	*regexp2.Regexp
	// names has that of each group, or "".
	names            []string
	global, nonEmpty bool
}

const (
	wordLetters = `\p{L}\p{M}\p{Nd}\p{Nl}\p{Pc}`
	wordLetter  = `[` + wordLetters + `]`
)

// classes has what POSIX's brackets and Oniguruma's own properties stand for.
var classes = map[string]string{
	"alpha": `\p{L}\p{Nl}\p{Other_Alphabetic}`, "alnum": `\p{L}\p{Nl}\p{Other_Alphabetic}\p{Nd}`, "digit": `\p{Nd}`, "word": wordLetters,
	"upper": `\p{Lu}\p{Other_Uppercase}`, "lower": `\p{Ll}\p{Other_Lowercase}`, "space": `\s`, "blank": `\p{Zs}\t`, "cntrl": `\p{Cc}`,
	"punct": `\p{P}\p{S}`, "xdigit": `0-9A-Fa-f`, "ascii": `\x00-\x7f`,
	"graph": `\p{L}\p{M}\p{N}\p{P}\p{S}\p{Cf}\p{Co}`, "print": `\p{L}\p{M}\p{N}\p{P}\p{S}\p{Cf}\p{Co}\p{Zs}`,
}

// outsideClass has the escapes that mean more there.
var outsideClass = map[string]string{
	`\w`: wordLetter, `\W`: `[^` + wordLetters + `]`, `\R`: `(?>\r\n|[\n-\r\x85\u2028\u2029])`, `\N`: `[^\n]`,
	`\b`: `(?(?<=` + wordLetter + `)(?!` + wordLetter + `)|(?=` + wordLetter + `))`,
	`\B`: `(?(?<=` + wordLetter + `)(?=` + wordLetter + `)|(?!` + wordLetter + `))`,
}

var patternToken = regexp.MustCompile(
	`^(?s:\\Q.*?(?:\\E|$)|\\[pPx]\{[^}]*\}|\\k<\w+>|\\.|\[:\^?[a-z]+:\]|\[\^?\]?|\(\?P?<[\pL_][\pL\d_]*>|\(\?#[^)]*\)|\(\??|.)`)

// rewriter goes through a pattern token by token.
type rewriter struct {
	names             []string
	inClass, extended bool
	rest              string
}

func (w *rewriter) next() (string, error) {
	token := patternToken.FindString(w.rest)
	// These stand for themselves in a class, and the class may end within them.
	if w.inClass && (token[0] == '(' || token[0] == '[' && !strings.HasPrefix(token, "[:")) {
		w.rest = w.rest[1:]
		return `\` + token[:1], nil
	}
	w.rest = w.rest[len(token):]
	switch {
	case token[0] == '\\':
		return w.escape(token)
	case strings.HasPrefix(token, "[:") && w.inClass:
		return class(token, strings.Trim(token, "[:]"))
	case token[0] == '[':
		w.inClass = !strings.HasPrefix(token, "[:")
	case token == "]":
		w.inClass = false
	case token == "#" && w.extended && !w.inClass:
		_, w.rest, _ = strings.Cut(w.rest, "\n")
		return "", nil
	// regexp2 would number the groups that have names last.
	case token == "(", token[0] == '(' && strings.HasSuffix(token, ">"):
		_, name, _ := strings.Cut(strings.TrimSuffix(token, ">"), "<")
		w.names = append(w.names, name)
		return "(", nil
	case token == "(?" && strings.HasPrefix(w.rest, "'"):
		return "", errors.New("write a group's name as (?<name>…)")
	}
	return token, nil
}

func class(token, name string) (string, error) {
	if letters, ok := classes[strings.ToLower(name)]; ok {
		return letters, nil
	}
	return "", fmt.Errorf("%s is not supported", token)
}

func (w *rewriter) escape(token string) (string, error) {
	const same = "dDsSWAzZnrtfeaxpPbc"
	letter, property := token[min(1, len(token)-1)], strings.Trim(token[min(2, len(token)):], "{}")
	switch whole, ok := outsideClass[token]; {
	case ok && !w.inClass:
		return whole, nil
	case token == `\w`:
		return wordLetters, nil
	case letter == 'Q':
		return strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSuffix(token[2:], `\E`)), " ", `\ `), nil
	case letter == 'k' && slices.Contains(w.names, strings.Trim(property, "<>")):
		return `(?:\` + strconv.Itoa(1+slices.Index(w.names, strings.Trim(property, "<>"))) + `)`, nil
	case letter == 'p' && classes[strings.ToLower(property)] != "" && w.inClass:
		return class(token, property)
	case (letter == 'p' || letter == 'P') && classes[strings.ToLower(property)] != "" && !w.inClass:
		return map[byte]string{'p': "[", 'P': "[^"}[letter] + classes[strings.ToLower(property)] + "]", nil
	case letter == '_' || letter == '<' || letter == '\'' || letter >= 0x80:
		return token[1:], nil
	case letter|0x20 >= 'a' && letter|0x20 <= 'z' && !strings.ContainsRune(same, rune(letter)):
		return "", fmt.Errorf("%s is not supported", token)
	}
	return token, nil
}

func compilePattern(source, flags string) (_ *pattern, err error) {
	p := &pattern{global: strings.Contains(flags, "g"), nonEmpty: strings.Contains(flags, "n")}
	var options regexp2.RegexOptions
	for _, flag := range flags {
		option, known := map[rune]regexp2.RegexOptions{
			'g': 0, 'n': 0, 's': 0, 'i': regexp2.IgnoreCase, 'x': regexp2.IgnorePatternWhitespace,
			'm': regexp2.Singleline, 'p': regexp2.Singleline,
		}[flag]
		if !known {
			return nil, fmt.Errorf("the flag %c of a regular expression is not supported", flag)
		}
		options |= option
	}
	w := rewriter{rest: source, extended: strings.Contains(flags, "x")}
	var rewritten strings.Builder
	for w.rest != "" && err == nil {
		var token string
		token, err = w.next()
		rewritten.WriteString(token)
	}
	if err == nil {
		p.Regexp, err = regexp2.Compile(rewritten.String(), options)
	}
	if err != nil {
		cause, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "error parsing regexp: "), " in `")
		return nil, fmt.Errorf("the regular expression %s: %s", Preview(source), cause)
	}
	p.names, p.MatchTimeout = w.names, maxTime
	return p, nil
}
