package access

import (
	"crypto/hmac"
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/crosswalk/crosswalk/internal/config"
)

// secretHeader carries a proxy's secret.
const secretHeader = "Crosswalk-Proxy-Secret" //nolint:gosec // It is only the header's name.

type proxy struct {
	*config.Proxy
	secret string
}

func newProxy(h *config.HTTP) (*proxy, error) {
	secret, err := h.ProxySecret()
	if err != nil || h.Proxy == nil {
		return nil, err
	}
	return &proxy{Proxy: h.Proxy, secret: secret}, nil
}

// identify returns the user whom the proxy names, or nil if the request is not the proxy's or names nobody.
func (p *proxy) identify(r *http.Request) *Caller {
	if p == nil || !p.sent(r) {
		return nil
	}
	// Of two headers, one may be the visitor's own.
	users := r.Header.Values(p.UserHeader)
	if len(users) != 1 || users[0] == "" || !utf8.ValidString(users[0]) {
		return nil
	}
	names := []string{"*"}
	if !strings.HasPrefix(users[0], config.GroupPrefix) {
		names = append(names, users[0])
	}
	for group := range strings.SplitSeq(strings.Join(r.Header.Values(p.GroupsHeader), ","), ",") {
		names = append(names, config.GroupPrefix+strings.TrimSpace(group))
	}
	in := func(list []string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(list, name) })
	}
	c := &Caller{Name: users[0], Way: Proxied, read: in(p.Read), operate: in(p.Operate), erase: in(p.Erase)}
	for _, typ := range slices.Sorted(maps.Keys(p.Steward)) {
		if in(p.Steward[typ]) {
			c.steward = append(c.steward, typ)
		}
	}
	return c
}

func (p *proxy) sent(r *http.Request) bool {
	peer, err := netip.ParseAddrPort(r.RemoteAddr)
	holdsPeer := func(n config.Network) bool { return n.Contains(peer.Addr().Unmap()) }
	if err != nil || !slices.ContainsFunc(p.From, holdsPeer) {
		return false
	}
	return p.secret == "" || hmac.Equal([]byte(r.Header.Get(secretHeader)), []byte(p.secret))
}
