package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/goccy/go-yaml/ast"
	"golang.org/x/net/http/httpguts"

	"github.com/crosswalk/crosswalk/internal/format/jq"
	"github.com/crosswalk/crosswalk/internal/message"
)

// APITarget holds the keys of a target that is called in its own API. docs/write-back/targets.md describes them.
type APITarget struct {
	// API gives each type its calls.
	API     map[string]*API   `yaml:"api"`
	Headers map[string]Secret `yaml:"headers"`
	OAuth2  *OAuth2           `yaml:"oauth2"`
	Rate    Rate              `yaml:"rate"`
	// Timeout bounds one call, and Concurrency the calls that are under way.
	Timeout     Duration `yaml:"timeout"`
	Concurrency Count    `yaml:"concurrency"`
	// Idempotent holds for the create of every type.
	Idempotent bool `yaml:"idempotent"`
	// Mapping reads the target's records: in replies, from get and from list.
	Mapping string `yaml:"mapping"`
	// Form sends every body as a form.
	Form bool `yaml:"form"`
	// Reconcile has the target compared with our objects on a schedule.
	Reconcile *Reconcile `yaml:"reconcile"`
	// Failed and Retry hold for each type that has none of its own.
	Failed *Program `yaml:"failed"`
	Retry  *Program `yaml:"retry"`
}

// Reconcile says how often, and whether what is found is mended.
type Reconcile struct {
	Every  Duration `yaml:"every"`
	Repair bool     `yaml:"repair"`
}

// Listing is the request for all of a type's records.
type Listing struct {
	Request Request `yaml:"request"`
	Paging  `yaml:",inline"`
}

// OAuth2 is a client's credentials.
type OAuth2 struct {
	TokenURL     Secret `yaml:"token_url"`
	ClientID     Secret `yaml:"client_id"`
	ClientSecret Secret `yaml:"client_secret"`
	Scopes       Names  `yaml:"scopes"`
}

// API is how one type is sent. Any of its calls may be absent.
type API struct {
	Body   *Program `yaml:"body"`
	Create *Call    `yaml:"create"`
	Update *Call    `yaml:"update"`
	Delete *Call    `yaml:"delete"`
	Find   *Call    `yaml:"find"`
	Get    *Call    `yaml:"get"`
	List   *Listing `yaml:"list"`
	// Failed is jq on any reply, and yields text for a refusal. Retry yields true for a failure that will pass.
	Failed *Program `yaml:"failed"`
	Retry  *Program `yaml:"retry"`
	// Idempotent may be written here, under create or for the target. Reading the file gathers it here.
	Idempotent bool `yaml:"idempotent"`
}

// Call is one kind of request.
type Call struct {
	Request Request `yaml:"request"`
	// ID reads the target's id out of the reply to a create or a find.
	ID *Program `yaml:"id"`
	// Body is written for a find, a get or a delete. Reading the file gives a create and an update that of their type.
	Body *Program `yaml:"body"`
	// Headers and Query each yield an object, whose nulls are left out.
	Headers *Program `yaml:"headers"`
	Query   *Program `yaml:"query"`
	Form    bool     `yaml:"form"`
	// Partial says whether an update may leave out what does not differ. Without it, only a PATCH may.
	Partial *bool `yaml:"partial"`
	// Always has the paths in the body that such an update carries in any case.
	Always     Names `yaml:"always"`
	Idempotent bool  `yaml:"idempotent"`
}

// IsPartial reports whether an update carries only what differs.
func (c *Call) IsPartial() bool {
	if c.Partial != nil {
		return *c.Partial
	}
	return c.Request.Method == http.MethodPatch
}

// UsesHeld reports whether a call needs the target's last reply.
func (c *Call) UsesHeld() bool {
	return c != nil && slices.ContainsFunc([]*Program{c.Body, c.Headers, c.Query}, func(p *Program) bool {
		return p != nil && strings.Contains(p.source, "$held")
	})
}

// Rate is so many calls in a period, written like 10/s, 600/m or 100/10s. The zero Rate sets no limit.
type Rate struct {
	Calls  int
	Period time.Duration
}

// UnmarshalYAML implements yaml.NodeUnmarshaler.
func (r *Rate) UnmarshalYAML(node ast.Node) error {
	count, unit, _ := strings.Cut(strings.ReplaceAll(typed(node), " ", ""), "/")
	if strings.TrimLeft(unit, "0123456789") == unit {
		unit = "1" + unit
	}
	calls, countErr := strconv.ParseInt(count, 10, 32)
	period, err := parseDuration(unit)
	if countErr != nil || err != nil || calls <= 0 || period <= 0 {
		return faultAt(node, "%s is not a rate such as 10/s, 600/m or 100/10s", quoted(node))
	}
	*r = Rate{Calls: int(calls), Period: period}
	return nil
}

// Calls returns those that the type has, by their keys.
func (a *API) Calls() map[string]*Call {
	calls := map[string]*Call{"create": a.Create, "update": a.Update, "delete": a.Delete, "find": a.Find, "get": a.Get}
	maps.DeleteFunc(calls, func(_ string, c *Call) bool { return c == nil })
	return calls
}

// APIs returns the calls of a type for each API target that has it, by the target's system id.
func (f Feed) APIs(typ string) map[string]*API {
	var apis map[string]*API
	for name, t := range f.Targets {
		if t.API[typ] == nil {
			continue
		}
		if apis == nil {
			apis = map[string]*API{}
		}
		apis[message.Normalize(name)] = t.API[typ]
	}
	return apis
}

func (t Target) validateAPI(mappings map[string]Mapping) (err error) {
	if t.API == nil {
		if !reflect.ValueOf(t.APITarget).IsZero() {
			return errors.New("only url, token, types, exchange, routing_key and contributions are for a target without api")
		}
		return nil
	}
	if t.Exchange != "" || t.RoutingKey != "" || t.Contributions != nil {
		return errors.New("exchange, routing_key and contributions do not go with api")
	}
	for _, typ := range t.Types {
		if t.API[typ] == nil {
			err = errors.Join(err, fmt.Errorf("api has no calls for the type %s", typ))
		}
	}
	lists := false
	for typ, a := range t.API {
		if a == nil || !slices.Contains(t.Types, typ) {
			err = errors.Join(err, fmt.Errorf("api.%s needs calls, and its type under types", typ))
			continue
		}
		a.Idempotent = a.Idempotent || t.Idempotent || a.Create != nil && a.Create.Idempotent
		a.Failed, a.Retry = cmp.Or(a.Failed, t.Failed), cmp.Or(a.Retry, t.Retry)
		for _, c := range a.Calls() {
			c.Form = c.Form || t.Form
		}
		if a.List != nil && (t.Mapping == "" || a.List.Request.Method == "" || a.List.Request.Placeholders() != nil) {
			err = errors.Join(err, fmt.Errorf("api.%s.list needs a request without placeholders, and the target a mapping", typ))
		} else if a.List != nil {
			err, lists = errors.Join(err, a.List.compile("api."+typ+".list")), true
		}
		err = errors.Join(err, a.compile("api."+typ))
	}
	if t.Reconcile != nil && (t.Reconcile.Every == 0 || !lists) {
		err = errors.Join(err, errors.New("reconcile needs every, and a type with list"))
	}
	if m, ok := mappings[t.Mapping]; ok && m.Format != JSON {
		err = errors.Join(err, fmt.Errorf("its mapping %s reads replies, and so needs the format json", t.Mapping))
	}
	return errors.Join(err, checkMapping(t.Mapping, mappings), checkLogin(t.Token, t.Headers, t.OAuth2))
}

func checkLogin(token Secret, headers map[string]Secret, o *OAuth2) error {
	logins := 0
	for name := range headers {
		if !httpguts.ValidHeaderFieldName(name) {
			return fmt.Errorf("%q cannot be the name of a header", name)
		}
		if strings.EqualFold(name, "Authorization") {
			logins++
		}
	}
	if token != "" {
		logins++
	}
	switch {
	case logins > 1 || logins > 0 && o != nil:
		return errors.New("takes only one of token, oauth2 and a header Authorization")
	case o != nil && (o.TokenURL == "" || o.ClientID == "" || o.ClientSecret == ""):
		return errors.New("oauth2 needs a token_url, a client_id and a client_secret")
	}
	return nil
}

// onObject is for the programs that make a request.
var onObject = jq.Options{Variables: []string{"$held", "$key"}}

func (a *API) compile(key string) (err error) {
	if a.Body == nil || a.Create == nil && a.Update == nil {
		return fmt.Errorf("%s needs a body, and create or update", key)
	}
	onReply := jq.Options{Variables: []string{"$status", "$headers"}}
	err = errors.Join(
		a.Body.Compile(key+".body", onObject), a.Failed.compileIfSet(key+".failed", onReply), a.Retry.compileIfSet(key+".retry", onReply))
	for kind, c := range a.Calls() {
		err = errors.Join(err, c.compile(key+"."+kind, kind))
		if kind == "create" || kind == "update" {
			c.Body = a.Body
		}
	}
	return err
}

func (c *Call) compile(key, kind string) (err error) {
	names := c.Request.Placeholders()
	hasID, readsID := slices.Contains(names, "id"), kind == "create" || kind == "find"
	switch {
	case c.Request.Method == "":
		return fmt.Errorf("%s needs a request", key)
	case readsID && (c.ID == nil || hasID):
		return fmt.Errorf("%s needs an id, which reads the target's id out of the reply, and its request cannot have {id}", key)
	case !readsID && c.ID != nil:
		return fmt.Errorf("%s takes no id", key)
	case c.Idempotent && kind != "create":
		return fmt.Errorf("%s: idempotent is about creates", key)
	case c.Body != nil && (kind == "create" || kind == "update"):
		return fmt.Errorf("%s has the body of its type, which can tell the two apart: .id is null in a create", key)
	case kind == "delete" && slices.ContainsFunc(names, func(name string) bool { return strings.Contains(name, ".") }):
		return fmt.Errorf("%s: a deleted object has no Data and no Refs", key)
	case (c.Partial != nil || c.Always != nil) && kind != "update":
		return fmt.Errorf("%s: partial and always are about updates", key)
	case kind != "create" && kind != "update" && len(names) == 0 && c.Body == nil && c.Query == nil:
		return fmt.Errorf("%s would be the same for every object; give its request a placeholder", key)
	case kind == "update" && len(names) == 0 && c.Request.Method != http.MethodPost:
		return fmt.Errorf("%s names no record; put {id} in its request", key)
	}
	return errors.Join(
		c.ID.compileIfSet(key+".id", jq.Options{Variables: []string{"$object", "$headers"}}), c.Body.compileIfSet(key+".body", onObject),
		c.Headers.compileIfSet(key+".headers", onObject), c.Query.compileIfSet(key+".query", onObject))
}

// TargetFor returns the one with a system id.
func (f Feed) TargetFor(system string) Target {
	for name, t := range f.Targets {
		if message.Normalize(name) == system {
			return t
		}
	}
	return Target{}
}
