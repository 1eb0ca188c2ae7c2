package config

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/crosswalk/crosswalk/internal/message"
)

// Secret is a value that is never shown. Written as ${NAME}, it is read from that variable when it
// is needed, so commands that do not use it run without it.
type Secret string

// Reveal returns the value.
func (s Secret) Reveal() (string, error) {
	if path, ok := strings.CutPrefix(string(s), withheld); ok {
		return "", fmt.Errorf("%s is written out in the file that was put in force, and so is not stored; "+
			"write it as ${VARIABLE} there, or give this program a file that has it", strings.TrimSuffix(path, "}"))
	}
	name, indirect := strings.CutPrefix(string(s), "${")
	if name, closed := strings.CutSuffix(name, "}"); indirect && closed {
		if value := os.Getenv(name); value != "" {
			return value, nil
		}
		return "", fmt.Errorf("the variable %s is not set", name)
	}
	return string(s), nil
}

func (Secret) String() string { return "(secret)" }

// Secrets is written as one secret, or as a list.
type Secrets []Secret

// UnmarshalYAML implements yaml.InterfaceUnmarshaler.
func (s *Secrets) UnmarshalYAML(unmarshal func(any) error) error {
	var one Secret
	if unmarshal(&one) == nil {
		*s = Secrets{one}
		return nil
	}
	return unmarshal((*[]Secret)(s))
}

// HTTP configures the API. docs/reference/http.md describes it.
type HTTP struct {
	Tokens map[string]Token `yaml:"tokens"`
	Proxy  *Proxy           `yaml:"proxy"`
	Hooks  map[string]Hook  `yaml:"hooks"`
}

// Token is a bearer token and what it allows.
type Token struct {
	Token Secret `yaml:"token"`
	// Sources lists the sources that it may send as. "*" stands for all.
	Sources []Text `yaml:"sources"`
	Read    bool   `yaml:"read"`
	// Operate and Erase each include Read.
	Operate bool `yaml:"operate"`
	Erase   bool `yaml:"erase"`
	// Steward lists the types that it may see and look after in the console. "*" stands for all.
	Steward Names `yaml:"steward"`
}

// Broker is a RabbitMQ queue to take messages from. docs/connect/rabbitmq.md describes it.
type Broker struct {
	URL     Secret `yaml:"url"`
	Queue   string `yaml:"queue"`
	Mapping string `yaml:"mapping"`
	// SingleActiveConsumer says that the queue itself lets only one consumer work, so that others do no harm.
	SingleActiveConsumer bool `yaml:"single_active_consumer"`
}

func (b Broker) validate(mappings map[string]Mapping) error {
	if b.URL == "" || b.Queue == "" {
		return errors.New("needs a url and a queue")
	}
	return checkMapping(b.Mapping, mappings)
}

// checkWayName refuses a name that could not stand in a URL, or in the source of an unreadable delivery.
func checkWayName(name string) error {
	if !PlainName(name) {
		return errors.New("the name must be " + PlainNames)
	}
	return nil
}

func checkMapping(name string, mappings map[string]Mapping) error {
	if _, ok := mappings[name]; name != "" && !ok {
		return fmt.Errorf("names the mapping %s, which is not under mappings", name)
	}
	return nil
}

// WaysOf names the hooks, brokers and sources whose mappings have a source, as their unreadable deliveries do.
func (f *File) WaysOf(source string) (ways []string) {
	add := func(kind, name, mapping string) {
		if source != "" && message.Normalize(string(f.Mappings[mapping].Source)) == source {
			ways = append(ways, kind+":"+name)
		}
	}
	for name, h := range f.HTTP.Hooks {
		add("hook", name, h.Mapping)
	}
	for name, b := range f.RabbitMQ {
		add("rabbitmq", name, b.Mapping)
	}
	for name, k := range f.Kafka {
		add("kafka", name, k.Mapping)
	}
	for name, s := range f.Sources {
		add("sources", name, s.Mapping)
	}
	return ways
}
