package config

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/crosswalk/crosswalk/internal/text"
)

// Revision is a configuration as the database holds it.
type Revision struct {
	Number   int
	FileName string
	SystemID string
	// Content has no secret.
	Content *Node
	// Pinned has the paths of the addresses and variables that a person has changed.
	Pinned []string
}

// Source returns what the file has said, or an empty set of keys.
func (f *File) Source() *Node {
	if f.source == nil {
		return &Node{Shape: Keys}
	}
	return f.source
}

// HasFile reports whether the program was given a file of its own.
func (c *Config) HasFile() bool { return c.Config != "" }

// HasRulesOf reports whether the file has a revision's rules.
func (f *File) HasRulesOf(r *Revision) bool {
	return bytes.Equal(f.Source().RulesDigest(), r.Content.RulesDigest())
}

// Follow returns the configuration of this program under a revision: its rules, with the program's own settings,
// addresses and secrets.
func (c *Config) Follow(r *Revision) (*Config, error) {
	next := &Config{Settings: c.Settings, File: c.File, Revision: r.Number}
	next.SystemID = r.SystemID
	var start, now *Node
	if c.HasFile() {
		start = c.Source()
	}
	// The file that was applied is often the program's own, with a secret that is new.
	if c.HasFile() && r.Content.isWithheld() {
		if again, err := New(c.Settings); err == nil {
			now = again.Source()
		}
	}
	filled := filling{pinned: r.Pinned, sameRules: c.HasFile() && c.HasRulesOf(r)}.fill("", r.Content, start, now)
	if bytes.Equal(filled.Digest(), c.Source().Digest()) && r.SystemID == c.SystemID {
		return next, nil
	}
	name := fmt.Sprintf("%s (revision %d)", r.FileName, r.Number)
	var err error
	next.File, err = readNode(name, filled.syntax())
	return whole(next, errors.Join(err, next.checkOwnID(name)))
}

// Changes lists how the configuration differs from a revision.
func (c *Config) Changes(from *Revision) []Change {
	public, _ := c.Source().Public()
	changes := compare("", from.Content, public)
	if from.SystemID != c.SystemID {
		changes = append(changes, Change{Path: systemIDPath, From: from.SystemID, To: c.SystemID, Effect: effects[systemIDPath]})
	}
	return changes
}

// UnlikeError refuses what a program's own file would have done otherwise than the revision in force.
type UnlikeError struct {
	File     string
	Revision int
	Changes  []Change
}

func (e *UnlikeError) Error() string {
	return fmt.Sprintf("%s differs from the configuration in force (revision %d) in %s; "+
		"put it in force with 'starter config apply', or unset CROSSWALK_CONFIG", e.File, e.Revision, Paths(e.Changes))
}

// Paths names the places of changes.
func Paths(changes []Change) string {
	paths := make([]string, len(changes))
	for i, change := range changes {
		paths[i] = change.Path
	}
	return text.List(paths, 10)
}

// Agrees returns an *UnlikeError if the program's own file differs from the revision in force at or around one of the paths.
func (c *Config) Agrees(paths ...string) error {
	if touched := Touching(c.Unlike, paths...); len(touched) > 0 {
		return &UnlikeError{File: c.Config, Revision: c.Revision, Changes: touched}
	}
	return nil
}

// Touching returns the changes at, above or below the paths. One of our system id touches everything.
func Touching(changes []Change, paths ...string) []Change {
	return slices.DeleteFunc(slices.Clone(changes), func(c Change) bool {
		return c.Path != systemIDPath && !slices.ContainsFunc(paths, func(path string) bool {
			return strings.HasPrefix(c.Path+".", path+".") || strings.HasPrefix(path, c.Path+".")
		})
	})
}

// accepting has the paths of the rules by which any message is accepted.
var accepting = []string{"systems", "boxes", "unknown_types", "channels", "index.allow"}

// AgreesFor is Agrees for the rules by which messages of a type are accepted and applied.
func (c *Config) AgreesFor(typ string) error {
	if len(c.Unlike) == 0 {
		return nil
	}
	return c.Agrees(append([]string{"defaults", "types." + typ}, accepting...)...)
}

// AcceptsTheSame reports whether a later revision would make the same messages of a mapping's records, or of envelopes.
func (c *Config) AcceptsTheSame(later *Revision, mapping string) bool {
	changes := c.Changes(later)
	paths := slices.Clone(accepting)
	if mapping != "" {
		paths = append(paths, "mappings."+mapping)
	}
	return len(Touching(changes, paths...)) == 0 && !slices.ContainsFunc(changes, func(change Change) bool {
		return strings.HasPrefix(change.Path, "types.") && (change.From == "" || change.To == "") && c.UnknownTypes == RefuseUnknown
	})
}
