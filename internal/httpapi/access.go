package httpapi

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/message"
)

// grant is what a caller may do.
type grant struct {
	sources []string
	read    bool
}

func (g *grant) maySendAs(source string) bool {
	return slices.Contains(g.sources, "*") || slices.Contains(g.sources, source)
}

// Access knows the tokens. They are kept by their hash, so that a look-up's timing tells nothing about them.
type Access struct{ grants map[[sha256.Size]byte]*grant }

// NewAccess reads the tokens, and refuses an address beyond loopback if there is none.
func NewAccess(cfg *config.Config) (*Access, error) {
	const shortest = 16
	a := &Access{grants: map[[sha256.Size]byte]*grant{}}
	for name, t := range cfg.HTTP.Tokens {
		token, err := t.Token.Reveal()
		if err != nil {
			return nil, fmt.Errorf("http.tokens.%s: %w", name, err)
		}
		hash := sha256.Sum256([]byte(token))
		if len(token) < shortest || a.grants[hash] != nil {
			return nil, fmt.Errorf("http.tokens.%s: a token must have %d characters or more, and differ from the others", name, shortest)
		}
		g := &grant{read: t.Read}
		for _, source := range t.Sources {
			g.sources = append(g.sources, message.Normalize(string(source)))
		}
		a.grants[hash] = g
	}
	if address := cmp.Or(cfg.HTTPAddress, config.DefaultHTTPAddress); len(a.grants) == 0 && address != "off" && !loopback(address) {
		return nil, fmt.Errorf("CROSSWALK_HTTP_ADDRESS is %s, which others can reach; add a token under http.tokens, or listen on 127.0.0.1", address)
	}
	return a, nil
}

func loopback(address string) bool {
	if host, _, err := net.SplitHostPort(address); err == nil {
		address = host
	}
	ip, err := netip.ParseAddr(strings.Trim(address, "[]"))
	return address == "localhost" || err == nil && ip.IsLoopback()
}

func (a *Access) guard(reads bool, next func(http.ResponseWriter, *http.Request, *grant)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if len(a.grants) == 0 {
			// A web page can reach loopback too, directly or under a name of its own.
			if !loopback(r.Host) || new(http.CrossOriginProtection).Check(r) != nil {
				refuse(w, http.StatusForbidden, "without tokens, only programs on this machine are served")
				return
			}
			next(w, r, &grant{sources: []string{"*"}, read: true})
			return
		}
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		switch g := a.grants[sha256.Sum256([]byte(token))]; {
		case g == nil || !strings.EqualFold(scheme, "Bearer"):
			w.Header().Set("WWW-Authenticate", "Bearer")
			refuse(w, http.StatusUnauthorized, "send a token as Authorization: Bearer")
		case reads && !g.read:
			refuse(w, http.StatusForbidden, "this token may not read")
		case !reads && len(g.sources) == 0:
			refuse(w, http.StatusForbidden, "this token may not send")
		default:
			next(w, r, g)
		}
	})
}

// ForReaders lets only those through who may read.
func (a *Access) ForReaders(h http.Handler) http.Handler {
	return a.guard(true, func(w http.ResponseWriter, r *http.Request, _ *grant) { h.ServeHTTP(w, r) })
}
