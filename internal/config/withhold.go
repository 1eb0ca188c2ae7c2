package config

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// withheld stands in a revision for a secret that its file has written out. It is spelt as a variable, so that every
// reader of a secret meets it, and no reader takes it for the value.
const withheld = "${withheld "

var (
	byVariable   = regexp.MustCompile(`^([A-Za-z]{1,12} )?\$\{[^{}]+\}$`)
	plainSegment = regexp.MustCompile(`^([a-z_-]{0,12}|v?\d{1,4}([.-]\d{1,2})*)$`)
	hosts        = regexp.MustCompile(`^([\w.-]+:\d+[ ,]*)+$`)
	publicHeader = regexp.MustCompile(`(?i)\.headers\.(accept.*|content-type|user-agent|prefer|.*-version)$`)
	addressKey   = regexp.MustCompile(`\.(url|erase_url|token_url)$`)
	brokersKey   = regexp.MustCompile(`^kafka\..*\.brokers$`)
	tlsKey       = regexp.MustCompile(`^kafka\..*\.tls$`)
)

// Public returns a copy without secrets, and the paths of those that it has withheld. It keeps only what is surely none.
func (n *Node) Public() (public *Node, paths []string) {
	var walk func(path string, n *Node, own bool) *Node
	walk = func(path string, n *Node, own bool) *Node {
		c := *n
		if n.Shape == Single && (own || n.Own) && !isPublic(path, n.Text) {
			c.Text, c.Block, paths = withheld+path+"}", "", append(paths, path)
		}
		c.Entries = make([]*Node, len(n.Entries))
		for i, entry := range n.Entries {
			if own || n.Own {
				c.Entries[i] = walk(path, entry, true)
			} else {
				c.Entries[i] = walk(below(path, entry.Key), entry, false)
			}
		}
		return &c
	}
	public = walk("", n, false)
	return public, slices.Compact(paths)
}

func isPublic(path, text string) bool {
	switch {
	case byVariable.MatchString(text):
		return !strings.Contains(text, withheld)
	case strings.Contains(path, ".headers."):
		return publicHeader.MatchString(path)
	case brokersKey.MatchString(path):
		return hosts.MatchString(text)
	case addressKey.MatchString(path):
		// Many a webhook's secret is a part of its path.
		u, err := url.Parse(text)
		return err == nil && u.Host != "" && u.User == nil && u.RawQuery == "" && u.Fragment == "" &&
			!slices.ContainsFunc(strings.Split(u.Path, "/"), func(s string) bool { return !plainSegment.MatchString(s) })
	}
	return tlsKey.MatchString(path)
}

func (n *Node) isWithheld() bool {
	return strings.HasPrefix(n.Text, withheld) || slices.ContainsFunc(n.Entries, (*Node).isWithheld)
}

// filling gives a revision one program's addresses and secrets.
type filling struct {
	// pinned lists those that a person has changed, which hold for every program.
	pinned []string
	// sameRules says that the program's file has the revision's rules, so what it leaves out is meant to be left out.
	sameRules bool
}

// fill takes the node of the revision, and those at its place in the program's file as it was at the start, and as it is now.
// It returns nil to leave the key out.
func (f filling) fill(path string, stored, start, now *Node) *Node {
	pinned := slices.Contains(f.pinned, path)
	switch {
	case stored == nil && (pinned || !start.onlyOwn()):
		return nil
	case stored == nil:
		return start
	case stored.Own && stored.isWithheld() && now != nil:
		return now
	case stored.Own && start != nil && (!pinned || stored.isWithheld()):
		return start
	case stored.Own && f.sameRules && !pinned:
		return nil
	case stored.Own || stored.Shape != Keys:
		return stored
	}
	filled := *stored
	filled.Entries = nil
	for _, key := range keysOf(stored, start) {
		if entry := f.fill(below(path, key), stored.entry(key), start.entry(key), now.entry(key)); entry != nil {
			filled.Entries = append(filled.Entries, entry)
		}
	}
	return &filled
}

// keysOf lists the keys of either, each once.
func keysOf(nodes ...*Node) (keys []string) {
	seen := map[string]bool{}
	for _, n := range nodes {
		if n == nil || n.Shape != Keys {
			continue
		}
		for _, entry := range n.Entries {
			if !seen[entry.Key] {
				seen[entry.Key], keys = true, append(keys, entry.Key)
			}
		}
	}
	return keys
}
