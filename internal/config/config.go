package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/crosswalk/crosswalk/internal/message"
)

// Config is the settings together with the file that they name, both checked.
type Config struct {
	Settings
	File
	// Revision is the one whose rules these are, or 0 while the program goes by its own file.
	Revision int
	// Unlike has the rules in which the program's own file differs from that revision.
	Unlike []Change
}

// New checks the settings and reads their file.
func New(s Settings) (*Config, error) { return whole(read(s)) }

// Load is New for the environment's settings.
func Load() (*Config, error) { return whole(LoadPartly()) }

// LoadPartly is Load for a check. Beside every fault, it returns the part of the configuration that has none.
func LoadPartly() (*Config, error) {
	s, envErr := FromEnv()
	c, err := read(s)
	return c, errors.Join(envErr, err)
}

func whole(c *Config, err error) (*Config, error) {
	if err != nil {
		return nil, err
	}
	return c, nil
}

func read(s Settings) (*Config, error) {
	s.SystemID = message.Normalize(s.SystemID)
	c, settingsErr := &Config{Settings: s}, validateSettings(&s)
	if s.Config == "" {
		return c, settingsErr
	}
	f, err := os.Open(s.Config)
	if err != nil {
		return c, errors.Join(settingsErr, fmt.Errorf("CROSSWALK_CONFIG: %w", err))
	}
	defer func() { _ = f.Close() }()
	c.File, err = ReadFile(s.Config, f)
	return c, errors.Join(settingsErr, err, c.checkOwnID(s.Config))
}

// checkOwnID finds the faults of a file that depend on our system's id.
func (c *Config) checkOwnID(fileName string) error {
	err := inFile(fileName, c.checkChoose())
	if c.Forms()[c.SystemID] != "" {
		err = errors.Join(err, fmt.Errorf("%s: systems.%s has a form, but our own ids are as their handlers spell them", fileName, c.SystemID))
	}
	return err
}

// Rules returns what reading a message depends on.
func (c *Config) Rules() message.Rules {
	r := message.Rules{
		Limits: c.Limits, Own: c.SystemID, Types: c.knownTypes(),
		Placeholders: map[string][]string{}, RealIDs: map[string][]string{}, Forms: c.Forms(),
	}
	for system, s := range c.Systems {
		system = message.Normalize(system)
		for _, p := range s.Placeholders {
			id := r.Forms.Spell(message.Identifier{SystemID: system, EntityID: message.Normalize(string(p))})
			r.Placeholders[system] = append(r.Placeholders[system], id.EntityID)
		}
		r.RealIDs[system] = append(r.RealIDs[system], s.RealIDs...)
		if s.DecimalIDs {
			r.DecimalIDs = append(r.DecimalIDs, system)
		}
	}
	return r
}

// Forms returns those of the systems that have one.
func (f *File) Forms() message.Forms {
	forms := message.Forms{}
	for system, s := range f.Systems {
		if s.Form != "" {
			forms[message.Normalize(system)] = message.Form(s.Form)
		}
	}
	return forms
}

func (f *File) knownTypes() message.KnownTypes {
	if f.UnknownTypes != RefuseUnknown {
		return nil
	}
	known := make(message.KnownTypes, len(f.Types))
	for typ := range f.Types {
		known[typ] = true
	}
	return known
}

// RootBox returns the organisation that owns a mailbox. An unlisted mailbox is its own.
func (c *Config) RootBox(box string) string { return cmp.Or(string(c.Boxes[box]), box) }
