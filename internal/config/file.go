package config

import (
	"cmp"
	"time"

	"github.com/goccy/go-yaml/ast"

	"github.com/crosswalk/crosswalk/internal/message"
)

// File is the YAML file. docs/reference/configuration.md describes each key.
type File struct {
	Systems map[string]System `yaml:"systems"`
	// Boxes gives each mailbox its root box.
	Boxes map[string]Text `yaml:"boxes"`
	// Defaults applies to every type that does not say otherwise.
	Defaults Policy          `yaml:"defaults"`
	Types    map[string]Type `yaml:"types"`
	// UnknownTypes says what becomes of a message whose type is not under Types.
	UnknownTypes UnknownTypes `yaml:"unknown_types"`
	Retention    Retention    `yaml:"retention"`
	// BackfillAbove is the backlog of one source beyond which its messages go in batches. Zero means never.
	BackfillAbove Count `yaml:"backfill_above"`
	// BackfillLanes is how many batches may run at once. Zero means two for each worker, up to eight.
	BackfillLanes Count `yaml:"backfill_lanes"`
	// Queues sets the policy of application queues, periodic jobs and consumers of the feed.
	Queues   map[string]Policy   `yaml:"queues"`
	Mappings map[string]Mapping  `yaml:"mappings"`
	HTTP     HTTP                `yaml:"http"`
	RabbitMQ map[string]Broker   `yaml:"rabbitmq"`
	Kafka    map[string]Kafka    `yaml:"kafka"`
	Sources  map[string]Fetching `yaml:"sources"`
	Feed     Feed                `yaml:"feed"`

	// Channels is in order: the first rule that fits counts.
	Channels []Channel `yaml:"channels"`
	Index    Index     `yaml:"index"`

	Alerts *Alerts `yaml:"alerts"`

	source *Node
}

// Alerts says where to post when something begins to need a person, and when that ends.
type Alerts struct {
	Webhook Secret `yaml:"webhook"`
	// Console is the address at which people reach the console, if it is not the worker's own.
	Console Text `yaml:"console"`
}

// System describes another system.
type System struct {
	Placeholders []Text `yaml:"placeholders"`
	// RealIDs lists the words for nothing, such as None, that are real ids in this system.
	RealIDs []string `yaml:"real_ids"`
	// DecimalIDs says that an id such as 42.0 is meant as it is written.
	DecimalIDs bool `yaml:"decimal_ids"`
	Form       Form `yaml:"form"`
	// QuietAfter is how long the system may send nothing before the overview says so.
	QuietAfter Duration `yaml:"quiet_after"`
	// BackfillAbove takes the place of the file's.
	BackfillAbove Count `yaml:"backfill_above"`
}

// BackfillAboveFor returns a source's, or 0.
func (f *File) BackfillAboveFor(source string) int {
	for name, s := range f.Systems {
		if message.Normalize(name) == source && s.BackfillAbove > 0 {
			return int(s.BackfillAbove)
		}
	}
	return int(f.BackfillAbove)
}

// HighestBackfillAbove returns the highest of any source, or 0 if none has one.
func (f *File) HighestBackfillAbove() int {
	highest := f.BackfillAbove
	for _, s := range f.Systems {
		highest = max(highest, s.BackfillAbove)
	}
	return int(highest)
}

// Form is the one spelling of a system's ids.
type Form message.Form

// UnmarshalYAML implements yaml.NodeUnmarshaler.
func (f *Form) UnmarshalYAML(node ast.Node) error {
	return oneOf(node, (*message.Form)(f), message.GUID, message.Salesforce, message.Integer, message.Lowercase)
}

// UnknownTypes is what becomes of a message of a type that the file does not list.
type UnknownTypes string

// The choices.
const (
	AcceptUnknown UnknownTypes = "accept" // The default. Without a handler, it goes to the document store.
	RefuseUnknown UnknownTypes = "refuse"
)

// UnmarshalYAML implements yaml.NodeUnmarshaler.
func (u *UnknownTypes) UnmarshalYAML(node ast.Node) error {
	return oneOf(node, u, AcceptUnknown, RefuseUnknown)
}

// Type configures the messages of one type.
type Type struct {
	Policy `yaml:",inline"`
	// Deferrable narrows the references that the document store may write late. Absent means all.
	Deferrable *[]string `yaml:"deferrable"`
	Table      *Table    `yaml:"table"`
	// Title lists the paths whose values make an object's name, and FindBy others that it is found by.
	Title  Names `yaml:"title"`
	FindBy Names `yaml:"find_by"`
	// CodeList means that its identifiers are each system's codes.
	CodeList bool     `yaml:"code_list"`
	Alike    *Alike   `yaml:"alike"`
	Webhook  *Webhook `yaml:"webhook"`
}

// Policy says how messages are ordered, how long they wait and how they are retried.
type Policy struct {
	Order         Order    `yaml:"order"`
	WaitLimit     Duration `yaml:"wait_limit"`
	Timeout       Duration `yaml:"timeout"`
	MaxAttempts   Count    `yaml:"max_attempts"`
	RetryDelay    Duration `yaml:"retry_delay"`
	MaxRetryDelay Duration `yaml:"max_retry_delay"`
	// Concurrency bounds the calls of an external handler or a queue's function, for each worker.
	Concurrency Count `yaml:"concurrency"`
	// Choose is for types alone. ChooseFor joins a type's with that of the defaults.
	Choose *Choose `yaml:"choose"`
}

// Retention says how long things are kept.
type Retention struct {
	// Bodies is how long a finished message keeps its body.
	Bodies Duration `yaml:"bodies"`
	// Events is how long the feed keeps what every consumer has dealt with.
	Events Duration `yaml:"events"`
	// History is how long a change of a value is kept, and can be undone.
	History Duration `yaml:"history"`
	// The others are kept for ever unless they are set. Messages is for the journal's rows, and Index for their documents.
	Messages   Duration `yaml:"messages"`
	Index      Duration `yaml:"index"`
	Audit      Duration `yaml:"audit"`
	Tombstones Duration `yaml:"tombstones"`
	// Merges is for the values that a merge keeps, so that it can be undone.
	Merges Duration `yaml:"merges"`
}

// KeepEvents returns Events, or its default.
func (r Retention) KeepEvents() time.Duration { return cmp.Or(time.Duration(r.Events), 7*day) }

// KeepBodies returns Bodies, or its default.
func (r Retention) KeepBodies() time.Duration { return cmp.Or(time.Duration(r.Bodies), 90*day) }

// KeepHistory returns History or its default.
func (r Retention) KeepHistory() time.Duration { return cmp.Or(time.Duration(r.History), 400*day) }

const day = 24 * time.Hour

var builtIn = Policy{
	Order: Accepted, WaitLimit: Duration(7 * day), Timeout: Duration(time.Minute), MaxAttempts: 100,
	RetryDelay: Duration(time.Second), MaxRetryDelay: Duration(10 * time.Minute), Concurrency: 4,
}

// Policy returns the type's policy with every field set.
func (f *File) Policy(typ string) Policy { return f.Types[typ].or(f.Defaults).or(builtIn) }

// LongestTimeout returns the most that any type's handler may take.
func (f *File) LongestTimeout() time.Duration {
	longest := f.Defaults.or(builtIn).Timeout
	for _, t := range f.Types {
		longest = max(longest, t.Timeout)
	}
	return time.Duration(longest)
}

// QueuePolicy is Policy for an application queue or a periodic job.
func (f *File) QueuePolicy(name string) Policy { return f.Queues[name].or(f.Defaults).or(builtIn) }

func (p Policy) or(q Policy) Policy {
	return Policy{
		Order:         cmp.Or(p.Order, q.Order),
		WaitLimit:     cmp.Or(p.WaitLimit, q.WaitLimit),
		Timeout:       cmp.Or(p.Timeout, q.Timeout),
		MaxAttempts:   cmp.Or(p.MaxAttempts, q.MaxAttempts),
		RetryDelay:    cmp.Or(p.RetryDelay, q.RetryDelay),
		MaxRetryDelay: cmp.Or(p.MaxRetryDelay, q.MaxRetryDelay),
		Concurrency:   cmp.Or(p.Concurrency, q.Concurrency),
	}
}

// Backoff returns the pause after so many failed attempts.
func (p Policy) Backoff(failures int) time.Duration {
	delay := p.RetryDelay
	for ; failures > 1 && delay < p.MaxRetryDelay; failures-- {
		delay *= 2
	}
	return time.Duration(min(delay, p.MaxRetryDelay))
}
