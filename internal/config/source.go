package config

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/goccy/go-yaml/ast"
	"github.com/robfig/cron/v3"

	"github.com/crosswalk/crosswalk/internal/format/jq"
	"github.com/crosswalk/crosswalk/internal/message"
)

// Fetching is a source: a system that Crosswalk fetches from. docs/connect/sources.md describes it.
type Fetching struct {
	Mapping  string   `yaml:"mapping"`
	Every    Duration `yaml:"every"`
	Cron     Text     `yaml:"cron"`
	TimeZone Zone     `yaml:"time_zone"`

	HTTP  *HTTPSource `yaml:"http"`
	SQL   *SQLSource  `yaml:"sql"`
	Files *FileSource `yaml:"files"`

	// Watermark is jq on a record, and yields a time or a number.
	Watermark *Program  `yaml:"watermark"`
	Overlap   *Lookback `yaml:"overlap"`
	Complete  *Complete `yaml:"complete"`
}

// HTTPSource is an API that lists records.
type HTTPSource struct {
	URL Secret `yaml:"url"`
	// Path is below URL, which may then be that of the system's target.
	Path    Text              `yaml:"path"`
	Token   Secret            `yaml:"token"`
	Headers map[string]Secret `yaml:"headers"`
	OAuth2  *OAuth2           `yaml:"oauth2"`
	Rate    Rate              `yaml:"rate"`
	Timeout Duration          `yaml:"timeout"`
	Paging  `yaml:",inline"`
}

// Paging says how a list is asked for, page by page. With a Body, that is by POST.
type Paging struct {
	Query *Program `yaml:"query"`
	Body  *Program `yaml:"body"`
	// Next is jq on a page. It yields the next one's $next or URL, or null after the last.
	Next *Program `yaml:"next"`
}

// SQLSource is a query on another database.
type SQLSource struct {
	URL   Secret `yaml:"url"`
	Query Text   `yaml:"query"`
}

// FileSource is a folder: of this machine, over SFTP, or in S3.
type FileSource struct {
	URL    Secret `yaml:"url"`
	MoveTo Text   `yaml:"move_to"`
	// Settle is how long a file must stay as it is before it is read.
	Settle Duration `yaml:"settle"`

	// Key is the path of a private key. HostKey is the server's public key, or its fingerprint.
	Key      Secret `yaml:"key"`
	Password Secret `yaml:"password"`
	HostKey  Text   `yaml:"host_key"`

	Endpoint  Secret `yaml:"endpoint"`
	Region    Text   `yaml:"region"`
	AccessKey Secret `yaml:"access_key"`
	SecretKey Secret `yaml:"secret_key"`
}

// Complete says which runs are complete exports. Without Every, all are.
type Complete struct {
	Every      Duration `yaml:"every"`
	Missing    Missing  `yaml:"missing"`
	MaxMissing Text     `yaml:"max_missing"`
}

// Missing says what becomes of the records that a complete run lacks.
type Missing string

// The choices.
const (
	ReportMissing Missing = "report"
	DeleteMissing Missing = "delete"
)

// UnmarshalYAML implements yaml.NodeUnmarshaler.
func (m *Missing) UnmarshalYAML(node ast.Node) error {
	return oneOf(node, m, ReportMissing, DeleteMissing)
}

// Lookback is how far before the watermark a run begins: a duration, or a number for a watermark that is one.
type Lookback struct {
	Duration time.Duration
	Number   int64
}

// UnmarshalYAML implements yaml.NodeUnmarshaler.
func (o *Lookback) UnmarshalYAML(node ast.Node) (err error) {
	if o.Number, err = strconv.ParseInt(typed(node), 10, 64); err != nil {
		o.Duration, err = parseDuration(typed(node))
	}
	if err != nil || o.Number < 0 || o.Duration < 0 {
		return faultAt(node, "%s is neither a duration such as 15m nor a whole number", quoted(node))
	}
	return nil
}

var urlPath = regexp.MustCompile(`^/[\w./~-]*$`)

// MissingLimit is how the most that a complete export may lack is written.
var MissingLimit = regexp.MustCompile(`^\d{1,15}$|^(100|\d{1,2}(\.\d+)?)%$`)

func (s Fetching) validate(mappings map[string]Mapping) error {
	kinds := len(slices.DeleteFunc([]bool{s.HTTP != nil, s.SQL != nil, s.Files != nil}, func(set bool) bool { return !set }))
	_, cronErr := cron.ParseStandard(string(s.Cron))
	switch complete := cmp.Or(s.Complete, &Complete{}); {
	case kinds != 1:
		return errors.New("needs one of http, sql and files")
	case (s.Every == 0) == (s.Cron == ""):
		return errors.New("needs either every, such as 5m, or cron")
	case s.Every != 0 && s.Every < Duration(time.Second):
		return errors.New("every must be a second or more")
	case s.Cron != "" && cronErr != nil:
		return fmt.Errorf("cron: %w", cronErr)
	case s.Mapping == "" && (s.Files == nil || s.Complete != nil):
		return errors.New("needs a mapping")
	case s.Watermark == nil && s.Overlap != nil:
		return errors.New("overlap goes with a watermark")
	case s.Files != nil && (s.Watermark != nil || complete.Every != 0):
		return errors.New("a file is read whole and once, so it has no watermark, and complete has no every")
	case s.usesSince() != (s.Watermark != nil):
		return errors.New("a watermark and a query that uses $since or :since need each other")
	case complete.MaxMissing != "" && !MissingLimit.MatchString(string(complete.MaxMissing)):
		return errors.New("max_missing is a share such as 10%, or a number of records")
	case s.HTTP != nil && s.HTTP.Path != "" && !urlPath.MatchString(string(s.HTTP.Path)):
		return errors.New("path must be like /accounts")
	case s.SQL != nil && (s.SQL.URL == "" || s.SQL.Query == ""):
		return errors.New("sql needs a url and a query")
	case s.Files != nil && s.Files.URL == "", s.HTTP != nil && s.HTTP.URL == "":
		return errors.New("needs a url")
	}
	err := errors.Join(checkMapping(s.Mapping, mappings), s.Watermark.compileIfSet("watermark", jq.Options{}))
	if s.HTTP != nil {
		err = errors.Join(err, checkLogin(s.HTTP.Token, s.HTTP.Headers, s.HTTP.OAuth2), s.HTTP.compile("http"))
	}
	return err
}

func (s Fetching) usesSince() bool {
	return s.SQL != nil && strings.Contains(string(s.SQL.Query), ":since") || s.HTTP != nil && s.HTTP.Uses("$since")
}

// Uses reports whether a request depends on a variable.
func (p Paging) Uses(variable string) bool {
	return p.Query != nil && strings.Contains(p.Query.source, variable) || p.Body != nil && strings.Contains(p.Body.source, variable)
}

// CountsPages reports whether next works out each page's place from that of the one before.
func (p Paging) CountsPages() bool { return p.Next != nil && strings.Contains(p.Next.source, "$next") }

func (p Paging) compile(key string) error {
	asks := jq.Options{Variables: []string{"$since", "$next"}}
	return errors.Join(p.Query.compileIfSet(key+".query", asks), p.Body.compileIfSet(key+".body", asks),
		p.Next.compileIfSet(key+".next", jq.Options{Variables: []string{"$since", "$next", "$headers"}}))
}

// checkShared refuses a source whose complete runs would lack all that another has fetched.
func (s Fetching) checkShared(name string, all map[string]Fetching) error {
	for other, o := range all {
		if other != name && s.Complete != nil && o.Mapping == s.Mapping {
			return fmt.Errorf("is complete, and shares its mapping with %s, whose records it would lack; give each a mapping of its own", other)
		}
	}
	return nil
}

// SystemOf returns the system that a source fetches from, or "" if its files hold messages.
func (f *File) SystemOf(source string) string {
	return message.Normalize(string(f.Mappings[f.Sources[source].Mapping].Source))
}

// RateOf returns the lowest of those that a system's target and sources have, which they all share.
func (f *File) RateOf(system string) Rate {
	lowest := f.Feed.TargetFor(system).Rate
	for name, s := range f.Sources {
		if s.HTTP == nil || s.HTTP.Rate.Calls == 0 || f.SystemOf(name) != system {
			continue
		}
		if r := s.HTTP.Rate; lowest.Calls == 0 || r.Period/time.Duration(r.Calls) > lowest.Period/time.Duration(lowest.Calls) {
			lowest = r
		}
	}
	return lowest
}
