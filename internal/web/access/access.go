// Package access says who is behind an HTTP request, and what they may do. The API and the console share it.
package access

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"net/http"
	"strings"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/journal/signin"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// Refusal says why a request is not served.
type Refusal struct {
	// Status is 401 if a sign-in would help, 429 after many wrong tokens, 503 without the database, and otherwise 403.
	Status int
	Reason string
}

func forbidden(reason string) *Refusal { return &Refusal{Status: http.StatusForbidden, Reason: reason} }

func unknown(reason string) *Refusal {
	return &Refusal{Status: http.StatusUnauthorized, Reason: reason}
}

const howToSignIn = "send a token as Authorization: Bearer; `starter console --token` prints one"

type token struct {
	value  string
	caller Caller
}

// Guard knows the tokens, the proxy and who is signed in. It is safe for concurrent use.
type Guard struct {
	db  pg.DB
	log *slog.Logger
	// byHash keeps a look-up's timing from telling anything about the tokens.
	byHash map[[sha256.Size]byte]*token
	byName map[string]*token
	proxy  *proxy
	// servesLocal is false once there is a hook, since the address is then about to be published.
	servesLocal bool
	brake       *brake
}

// New reads the tokens and the proxy. Without either, it refuses an address beyond loopback.
func New(cfg *config.Config, db pg.DB, log *slog.Logger) (*Guard, error) {
	names, err := cfg.Tokens()
	if err != nil {
		return nil, err
	}
	g := &Guard{db: db, log: log, byHash: map[[sha256.Size]byte]*token{}, byName: map[string]*token{}, brake: newBrake()}
	for value, name := range names {
		rights := cfg.HTTP.Tokens[name]
		c := Caller{Name: name, read: rights.Read, operate: rights.Operate, erase: rights.Erase, steward: rights.Steward}
		for _, source := range rights.Sources {
			c.sources = append(c.sources, message.Normalize(string(source)))
		}
		g.byName[name] = &token{value: value, caller: c}
		g.byHash[sha256.Sum256([]byte(value))] = g.byName[name]
	}
	g.servesLocal = len(names) == 0 && cfg.HTTP.Proxy == nil && len(cfg.HTTP.Hooks) == 0
	g.proxy, err = newProxy(&cfg.HTTP)
	return g, err
}

// HasTokens reports whether the configuration has any.
func (g *Guard) HasTokens() bool { return len(g.byName) > 0 }

// Admit returns the caller if they have the right. With a refusal, it still returns a caller who is known by name.
func (g *Guard) Admit(r *http.Request, right Right) (*Caller, *Refusal) {
	if refusal := checkSite(r); refusal != nil {
		return nil, refusal
	}
	c, refusal := g.identify(r)
	if refusal != nil || c.May(right) {
		return c, refusal
	}
	switch c.Way {
	case Local:
		return nil, unknown("this needs a sign-in: " + howToSignIn)
	case Proxied:
		return c, forbidden(fmt.Sprintf("%s may not %s", c.Name, right.given()))
	default:
		return c, forbidden("this token may not " + string(right.given()))
	}
}

// checkSite refuses what a page of another site could have a browser do.
func checkSite(r *http.Request) *Refusal {
	if new(http.CrossOriginProtection).Check(r) != nil {
		return forbidden("a request from another site may not change anything")
	}
	return nil
}

func (g *Guard) identify(r *http.Request) (*Caller, *Refusal) {
	shown := bearer(r)
	if t := g.find(shown); t != nil {
		return t.by(Bearer), nil
	}
	// A proxy may send a bearer token of its own.
	if c := g.proxy.identify(r); c != nil {
		return c, nil
	}
	keys, way := cookieKeys(r), Session
	if shown != "" {
		keys, way = []signin.Key{signin.Key(shown)}, Bearer
	}
	c, err := g.signedIn(r.Context(), keys, way)
	switch {
	case err != nil:
		return nil, g.unavailable(r.Context(), err)
	case c != nil:
		return c, nil
	case g.servesLocal && fromThisMachine(r):
		return &Caller{Name: "local", Way: Local, sources: []string{"*"}}, nil
	case g.proxy != nil && !g.HasTokens():
		return nil, forbidden("only those whom the proxy names are served")
	case shown != "":
		return nil, g.brake.refuse(r.Context(), "this is not a token of this Crosswalk")
	}
	return nil, unknown(howToSignIn)
}

func bearer(r *http.Request) string {
	scheme, value, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(value)
}

// fromThisMachine is asked only on loopback. A web page can reach that under a name of its own, and a proxy on
// this machine may pass on anybody's request.
func fromThisMachine(r *http.Request) bool {
	for name := range r.Header {
		if name == "Forwarded" || name == "Via" || name == "X-Real-Ip" || strings.HasPrefix(name, "X-Forwarded-") {
			return false
		}
	}
	return config.Loopback(r.Host)
}

func (g *Guard) unavailable(ctx context.Context, err error) *Refusal {
	g.log.WarnContext(ctx, "a sign-in could not be read or stored", "error", err)
	return &Refusal{Status: http.StatusServiceUnavailable, Reason: "the database did not answer, and sign-ins are kept there"}
}

func (g *Guard) find(value string) *token { return g.byHash[sha256.Sum256([]byte(value))] }

func (t *token) by(way Way) *Caller {
	c := t.caller
	c.Way = way
	return &c
}
