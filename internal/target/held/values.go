package held

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/crosswalk/crosswalk/internal/format/jq"
)

// Values holds a record's values by names such as Data.address.city and Refs.company. A list is one value.
type Values map[string]jq.Value

// Names returns them sorted.
func (v Values) Names() []string { return slices.Sorted(maps.Keys(v)) }

var (
	escapeKey   = strings.NewReplacer("~", "~0", ".", "~1")
	unescapeKey = strings.NewReplacer("~1", ".", "~0", "~")
)

// Name returns that of the value at a path.
func Name(path ...string) string {
	keys := make([]string, len(path))
	for i, key := range path {
		keys[i] = escapeKey.Replace(key)
	}
	return strings.Join(keys, ".")
}

// Path is the inverse of Name.
func Path(name string) []string {
	keys := strings.Split(name, ".")
	for i, key := range keys {
		keys[i] = unescapeKey.Replace(key)
	}
	return keys
}

// Add takes in a tree under a name, leaf by leaf. An object for which whole holds is one value.
func (v Values) Add(name string, tree jq.Value, whole func(name string) bool) {
	members, _ := tree.(map[string]jq.Value)
	if len(members) == 0 || whole(name) {
		v[name] = tree
		return
	}
	for key, member := range members {
		v.Add(name+"."+Name(key), member, whole)
	}
}

// Tree is the inverse of Add. It shares no object with the values' leaves that it would have to change.
func (v Values) Tree() map[string]jq.Value {
	root := map[string]jq.Value{}
	for _, name := range v.Names() {
		at, path := root, Path(name)
		for i, key := range path[:len(path)-1] {
			inner, isObject := at[key].(map[string]jq.Value)
			if _, isLeaf := v[Name(path[:i+1]...)]; !isObject || isLeaf {
				inner = maps.Collect(maps.All(inner))
				at[key] = inner
			}
			at = inner
		}
		at[path[len(path)-1]] = v[name]
	}
	return root
}

// Spell returns a value's JSON, with sorted keys.
func Spell(v jq.Value) string {
	raw, _ := jq.Encode(v, math.MaxInt) // It was decoded from JSON.
	return string(raw)
}

// Digest stands for texts that are only ever compared.
func Digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:12])
}

var decimal = regexp.MustCompile(`^-?(0|[1-9]\d{0,39})(\.\d{1,40})?$`)

// meaning is the same for spellings that nobody could mean differently: of nothing, of a number, and of a moment.
func meaning(v jq.Value) string {
	switch v := v.(type) {
	case nil:
		return ""
	case []jq.Value:
		parts := make([]string, len(v))
		for i, entry := range v {
			parts[i] = meaning(entry) + "\x1e"
		}
		return strings.Join(parts, "")
	case map[string]jq.Value:
		var all strings.Builder
		for _, key := range slices.Sorted(maps.Keys(v)) {
			if m := meaning(v[key]); m != "" {
				all.WriteString(key + "\x1f" + m + "\x1d")
			}
		}
		return all.String()
	}
	s, isText := v.(string)
	if !isText {
		s = Spell(v)
	}
	// Two texts such as 1.10 and 1.1 may be different versions, so only a number loses its zeros.
	if n, ok := new(big.Rat).SetString(s); !isText && decimal.MatchString(s) && ok {
		places, _ := n.FloatPrec()
		return n.FloatString(places)
	}
	if t, err := time.Parse(time.RFC3339, s); err == nil {
		return t.UTC().Format(time.RFC3339Nano)
	}
	return s
}

// Same reports whether two values mean the same.
func Same(a, b jq.Value) bool {
	_, aText := a.(string)
	_, bText := b.(string)
	if aText != bText && a != nil && b != nil {
		return meaning(asNumber(a)) == meaning(asNumber(b))
	}
	return meaning(a) == meaning(b)
}

func asNumber(v jq.Value) jq.Value {
	if s, ok := v.(string); ok && decimal.MatchString(s) {
		v, _ = jq.Decode([]byte(s), 1) // It has been matched.
	}
	return v
}

// Empty reports whether a value is null, or stands for that.
func Empty(v jq.Value) bool { return meaning(v) == "" }

// fold keeps only the letters and digits of a value, in lower case, and of a list in any order.
func fold(v jq.Value) string {
	if list, ok := v.([]jq.Value); ok {
		parts := make([]string, len(list))
		for i, entry := range list {
			parts[i] = fold(entry)
		}
		return strings.Join(slices.Sorted(slices.Values(parts)), "")
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, meaning(asNumber(v)))
}

// MayStandFor reports whether a target could have made told out of sent: by dropping it, cutting it short, changing its
// case or punctuation, or putting a country's code before a phone number. That never settles anything by itself.
func MayStandFor(told, sent jq.Value) bool {
	t, s := fold(told), fold(sent)
	const shortestPhone = 6
	national := strings.TrimLeft(s, "0")
	return strings.HasPrefix(s, t) && (s != "" || Empty(told)) ||
		len(national) >= shortestPhone && strings.Trim(t, "0123456789") == "" && strings.HasSuffix(t, national)
}
