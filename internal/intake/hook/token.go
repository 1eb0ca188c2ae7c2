package hook

import (
	"bytes"
	"errors"
	"io"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// takeTokens returns the values that a form or JSON has under a key, at any depth, and the body with them blanked.
func takeTokens(body []byte, key string) (rest []byte, tokens []string) {
	if start := bytes.TrimSpace(body); len(start) == 0 || start[0] != '{' && start[0] != '[' {
		return takeFormTokens(body, key)
	}
	in, kept := jsontext.NewDecoder(bytes.NewBuffer(body)), int64(0)
	for {
		token, err := in.ReadToken()
		if errors.Is(err, io.EOF) {
			return append(rest, body[kept:]...), tokens
		}
		if err != nil {
			return body, nil
		}
		if kind, n := in.StackIndex(in.StackDepth()); kind != '{' || n%2 == 0 || token.String() != key {
			continue
		}
		value, err := in.ReadValue()
		if err != nil {
			return body, nil
		}
		unquoted, _ := jsontext.AppendUnquote(nil, value) // What is no text is no secret.
		tokens = append(tokens, string(unquoted))
		rest = append(append(rest, body[kept:in.InputOffset()-int64(len(value))]...), "null"...)
		kept = in.InputOffset()
	}
}

func takeFormTokens(body []byte, key string) (rest []byte, tokens []string) {
	pairs := slices.DeleteFunc(strings.Split(string(body), "&"), func(pair string) bool {
		field, _ := url.ParseQuery(pair)
		tokens = append(tokens, field[key]...)
		return field.Has(key)
	})
	return []byte(strings.Join(pairs, "&")), tokens
}
