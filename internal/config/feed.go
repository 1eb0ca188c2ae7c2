package config

import (
	"errors"
	"fmt"
	"slices"

	"github.com/goccy/go-yaml/ast"

	"github.com/crosswalk/crosswalk/internal/message"
)

// Feed configures the event feed's consumers and outbound messages.
// docs/write-back/feed.md and docs/write-back/outbound.md describe it.
type Feed struct {
	Consumers map[string]Consumer `yaml:"consumers"`
	// Targets is keyed by each target's system id.
	Targets map[string]Target `yaml:"targets"`
}

// Consumer is one that needs no Go. With neither Enqueue nor Call, it is for "starter feed read".
type Consumer struct {
	Instance string   `yaml:"instance"`
	Kinds    []string `yaml:"kinds"`
	Types    []string `yaml:"types"`
	Groups   []Text   `yaml:"groups"`
	Flags    []Text   `yaml:"flags"`
	PageSize Count    `yaml:"page_size"`
	Interval Duration `yaml:"interval"`
	Start    Start    `yaml:"start"`
	// Enqueue is an application queue that gets an item for each event.
	Enqueue string `yaml:"enqueue"`
	// Call is an SQL function that gets each page as a JSON array.
	Call string `yaml:"call"`
}

// Start is where a new consumer begins.
type Start string

// The starts.
const (
	Newest Start = "newest"
	Oldest Start = "oldest"
)

// UnmarshalYAML implements yaml.NodeUnmarshaler.
func (s *Start) UnmarshalYAML(node ast.Node) error { return oneOf(node, s, Newest, Oldest) }

// Target is a system that gets outbound messages, over HTTP or through a RabbitMQ exchange, or calls to its own API.
type Target struct {
	Types []string `yaml:"types"`
	// URL is an HTTP endpoint or a broker, by its scheme.
	URL        Secret `yaml:"url"`
	Token      Secret `yaml:"token"`
	Exchange   string `yaml:"exchange"`
	RoutingKey string `yaml:"routing_key"`
	// Contributions, if false, keeps those out of the messages of types with choose.
	Contributions *bool `yaml:"contributions"`

	APITarget `yaml:",inline"`
}

// Shares reports whether a target is told what each source says about objects of a type.
func (f *File) Shares(target, typ string) bool {
	wanted := f.Feed.Targets[target].Contributions
	return f.Chooses(typ) && (wanted == nil || *wanted)
}

// Publishes reports whether any target gets the type.
func (f Feed) Publishes(typ string) bool {
	for _, t := range f.Targets {
		if slices.Contains(t.Types, typ) {
			return true
		}
	}
	return false
}

func (c Consumer) validate() error {
	switch {
	case c.Enqueue != "" && c.Call != "":
		return errors.New("has both enqueue and call; choose one")
	case c.Enqueue != "" && !PlainName(c.Enqueue):
		return errors.New("enqueue must be " + PlainNames)
	case slices.ContainsFunc(c.Kinds, func(k string) bool { return k != "created" && k != "modified" }):
		return errors.New("the kinds are created and modified")
	}
	return nil
}

func (t Target) validate(name string, mappings map[string]Mapping) error {
	if t.URL == "" || len(t.Types) == 0 {
		return errors.New("needs a url and types")
	}
	if m, ok := mappings[t.Mapping]; ok && message.Normalize(string(m.Source)) != message.Normalize(name) {
		return fmt.Errorf("its mapping %s has the source %s, and must have %s", t.Mapping, m.Source, name)
	}
	return t.validateAPI(mappings)
}
