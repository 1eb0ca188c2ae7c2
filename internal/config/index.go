package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/crosswalk/crosswalk/internal/format/edifact"
)

// Index configures the message index. docs/reference/index-fields.md describes it.
type Index struct {
	// Allow lists the channels to index. Nil allows all, and an empty list none.
	Allow       []Text       `yaml:"allow"`
	Definitions []Definition `yaml:"definitions"`
	// AsideAfter is how long an update waits for its target before it is reported.
	AsideAfter Duration            `yaml:"aside_after"`
	Worklists  map[string]Worklist `yaml:"worklists"`
	// TimeZone is where a search's days begin, and that of times which name none.
	TimeZone Zone `yaml:"time_zone"`
}

// UnmarshalYAML tells an allow list whose every line is commented out from no list.
func (i *Index) UnmarshalYAML(unmarshal func(any) error) error {
	type plain Index
	var keys map[string]anything
	if err := cmp.Or(unmarshal((*plain)(i)), unmarshal(&keys)); err != nil {
		return err
	}
	if _, present := keys["allow"]; present && i.Allow == nil {
		i.Allow = []Text{}
	}
	return nil
}

// Allows reports whether a channel's messages are indexed.
func (i *Index) Allows(channel string) bool {
	return i.Allow == nil || slices.Contains(i.Allow, Text(cmp.Or(channel, DefaultChannel)))
}

// Patience returns AsideAfter, or its default.
func (i *Index) Patience() time.Duration { return cmp.Or(time.Duration(i.AsideAfter), day) }

// Definition says which of a message's values go under which fields.
type Definition struct {
	// Either EDIFACT or JSON names the type. Both may be patterns, as may Version.
	EDIFACT Text `yaml:"edifact"`
	JSON    Text `yaml:"json"`
	Version Text `yaml:"version"`
	// Extend adds to the definition that would apply otherwise, instead of replacing it.
	Extend bool               `yaml:"extend"`
	Header map[string]Sources `yaml:"header"`
	// Each is the segment that begins a row, or the JSON path of an array.
	Each    Text               `yaml:"each"`
	Rows    map[string]Sources `yaml:"rows"`
	Answers []Answer           `yaml:"answers"`
}

// Sources is where a field's values come from: one Source, or a list.
type Sources []Source

// UnmarshalYAML implements yaml.InterfaceUnmarshaler.
func (s *Sources) UnmarshalYAML(unmarshal func(any) error) error {
	var entries []anything
	if unmarshal(&entries) == nil {
		return unmarshal((*[]Source)(s))
	}
	*s = make(Sources, 1)
	return unmarshal(&(*s)[0])
}

// Source is a path, and what to make of its values. Written as plain text, it is the Path.
type Source struct {
	Path Text `yaml:"path"`
	As   Kind `yaml:"as"`
	// Match, if set, is a regular expression that a value must fit.
	Match string `yaml:"match"`
	// Values renames codes. Others stay as they are.
	Values map[string]Text `yaml:"values"`
}

// UnmarshalYAML implements yaml.InterfaceUnmarshaler.
func (s *Source) UnmarshalYAML(unmarshal func(any) error) error {
	type longhand Source
	if unmarshal(&s.Path) == nil {
		return nil
	}
	return unmarshal((*longhand)(s))
}

// Answer makes a message update the documents of another. Each map leads from a field of the
// other message to a field of this one.
type Answer struct {
	// By holds the one term that must have a value. And narrows it by those that have one.
	By  map[string]string `yaml:"by"`
	And map[string]string `yaml:"and"`
	Set map[string]string `yaml:"set"`
	// Whole has a message that has rows answer by its header as well.
	Whole bool `yaml:"whole"`
}

// Worklist is a saved search with columns and a deadline.
type Worklist struct {
	Search       []Text   `yaml:"search"`
	Rows         bool     `yaml:"rows"`
	Columns      []string `yaml:"columns"`
	WarnAfter    Duration `yaml:"warn_after"`
	OverdueAfter Duration `yaml:"overdue_after"`
}

var fieldName = regexp.MustCompile(`^[a-z][a-z0-9_]{0,63}$`)

// journalFields are the fields that come from the journal, and that no definition may fill.
var journalFields = []string{"type", "source", "message_id", "box", "channel", "status", "reason", "accepted"}

// JournalFields returns the fields that every header has if the message has a value for them.
func JournalFields() []string { return slices.Clone(journalFields) }

func checkFieldName(name string) error {
	switch {
	case !fieldName.MatchString(name):
		return fmt.Errorf("the field name %q must be lower-case letters, digits and underscores", name)
	case slices.Contains(journalFields, name):
		return fmt.Errorf("the field %s is Crosswalk's own; choose another name", name)
	}
	return nil
}

// Validate checks a definition by itself.
func (d *Definition) Validate() error {
	switch {
	case (d.EDIFACT == "") == (d.JSON == ""):
		return errors.New("needs either edifact or json, with a type")
	case d.JSON != "" && d.Version != "":
		return errors.New("only an EDIFACT type has a version")
	case !d.Extend && (d.Each == "") != (len(d.Rows) == 0):
		return errors.New("each and rows go together")
	}
	errs := []error{checkPatterns(d.EDIFACT, d.JSON, d.Version)}
	if d.EDIFACT != "" && d.Each != "" {
		if p, err := edifact.ParsePath(string(d.Each)); err != nil || p.Element > 0 {
			errs = append(errs, fmt.Errorf("each is %q; it must name a segment, such as LIN or IDE+24", d.Each))
		}
	}
	for _, fields := range []map[string]Sources{d.Header, d.Rows} {
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			errs = append(errs, checkFieldName(name))
			if len(fields[name]) == 0 {
				errs = append(errs, fmt.Errorf("the field %s needs a path", name))
			}
			for _, s := range fields[name] {
				if err := s.validate(d.EDIFACT != ""); err != nil {
					errs = append(errs, fmt.Errorf("the field %s: %w", name, err))
				}
			}
		}
	}
	for _, a := range d.Answers {
		if len(a.By) != 1 || len(a.Set) == 0 {
			errs = append(errs, errors.New("an answer needs one field under by, and some under set"))
		}
		for name := range a.Set {
			errs = append(errs, checkFieldName(name))
		}
	}
	return errors.Join(errs...)
}

func (s Source) validate(isEDIFACT bool) error {
	if _, err := regexp.Compile(s.Match); err != nil {
		return err
	}
	if s.Path == "" || s.As != "" && s.As != Date && s.As != Number {
		return errors.New("it needs a path, and as may be date or number")
	}
	if !isEDIFACT {
		return nil
	}
	p, err := edifact.ParsePath(string(s.Path))
	if err == nil && p.Element == 0 {
		err = fmt.Errorf("%s names no element; write %[1]s.1 for the first", s.Path)
	}
	return err
}

func (w Worklist) validate() error {
	switch {
	case len(w.Search) == 0:
		return errors.New("needs a search")
	case w.OverdueAfter > 0 && w.WarnAfter > w.OverdueAfter:
		return errors.New("warn_after must not be later than overdue_after")
	}
	return nil
}
