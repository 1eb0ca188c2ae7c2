package config

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/crosswalk/crosswalk/internal/text"
)

// Change is one difference between two configurations.
type Change struct {
	Path string `json:"path"`
	// From is empty for what is added, and To for what is removed. Each is YAML.
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
	// Own means that it is an address or a secret, and no rule.
	Own bool `json:"own,omitempty"`
	// Effect says what it means for what is stored already.
	Effect string `json:"effect,omitempty"`
}

func (c Change) String() string {
	const longest = 80
	switch {
	case c.From == "":
		return fmt.Sprintf("%s is added: %s", c.Path, text.Clip(c.To, longest))
	case c.To == "":
		return c.Path + " is removed"
	case max(len(c.From), len(c.To)) > longest:
		return c.Path + " is rewritten"
	}
	return fmt.Sprintf("%s changes from %s to %s", c.Path, c.From, c.To)
}

const systemIDPath = "CROSSWALK_SYSTEM_ID"

// effects is by a pattern of paths.
var effects = map[string]string{
	systemIDPath:                                      "other systems know our objects under the old id",
	`(types\..+|defaults)\.choose(\..*)?`:             "stored objects keep their values until 'starter recompute'",
	`types\..+\.table\.(columns|children)(\..*)?`:     "a row changes with its next message",
	`mappings\.[^.]+\..*`:                             "records that were accepted stay as they are until 'starter replay'",
	`systems\..+\.form`:                               "stored ids need 'starter ids rewrite' first",
	`systems\..+\.placeholders`:                       "ids that are in the map stay there",
	`(channels|index\.(allow|definitions|time_zone))`: "stored messages keep their documents until 'starter reindex'",
	`feed\.targets\.[^.]+(\.types)?`:                  "a target gets an object when that next changes, or with 'starter feed publish'",
	`retention\..*`:                                   "what is older is removed within the hour",
}

func effectOf(path string) string {
	for pattern, effect := range effects {
		if regexp.MustCompile("^" + pattern + "$").MatchString(path) {
			return effect
		}
	}
	return ""
}

// compare takes nil for a key that is not there. It names a whole entry that comes or goes, and else single values.
func compare(path string, from, to *Node) (changes []Change) {
	if from != nil && to != nil && bytes.Equal(from.Digest(), to.Digest()) {
		return nil
	}
	isSection := func(n *Node) bool { return n == nil || n.Shape == Nothing || n.Shape == Keys && !n.Own }
	holdsEntries := !strings.Contains(path, ".") || slices.Contains(sections, path) || strings.HasSuffix(path, ".headers")
	if keys := keysOf(from, to); isSection(from) && isSection(to) && len(keys) > 0 && (holdsEntries || from != nil && to != nil) {
		for _, key := range keys {
			changes = append(changes, compare(below(path, key), from.entry(key), to.entry(key))...)
		}
		return changes
	}
	c := Change{Path: path, Effect: effectOf(path)}
	for written, n := range map[*string]*Node{&c.From: from, &c.To: to} {
		if n != nil {
			if *written, c.Own = n.inline(), n.Own; *written == "" {
				*written = "{}"
			}
		}
	}
	return []Change{c}
}

// Since lists how a revision differs from an earlier one, which may be nil.
func (r *Revision) Since(earlier *Revision) []Change {
	return compare("", cmp.Or(earlier, &Revision{Content: &Node{Shape: Keys}}).Content, r.Content)
}

// sections lists those below the top that hold named entries.
var sections = []string{"http.tokens", "http.hooks", "feed.consumers", "feed.targets", "index.worklists"}
