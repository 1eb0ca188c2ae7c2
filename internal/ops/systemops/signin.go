package systemops

import (
	"cmp"
	"context"
	"net"
	"net/url"
	"strings"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/journal/signin"
	"github.com/crosswalk/crosswalk/internal/ops"
)

// SignIn returns a key that has every right. Whoever reaches the database has those anyway.
func (o *Ops) SignIn(ctx context.Context, name string, kind signin.Kind) (signin.Key, error) {
	if strings.TrimSpace(name) == "" {
		return "", ops.Invalidf("a sign-in needs a name, for the audit trail")
	}
	key := signin.NewKey()
	return key, signin.Add(ctx, o.Pool, key, kind, signin.Holder{Name: name})
}

// SignOutAll ends every session and link, and returns how many there were.
func (o *Ops) SignOutAll(ctx context.Context) (int64, error) { return signin.EndAll(ctx, o.Pool) }

// Console is the address of the console, with no slash at its end.
type Console string

// ConsoleAt checks an address. Without one, it returns that of a worker with these settings.
func ConsoleAt(address string, s *config.Settings) (Console, error) {
	if address != "" {
		u, err := url.Parse(address)
		if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || strings.Trim(u.RequestURI(), "/") != "" {
			return "", ops.Invalidf("the console's address is written like https://crosswalk.example.com, with no path")
		}
		return Console(u.Scheme + "://" + u.Host), nil
	}
	host, port, err := net.SplitHostPort(cmp.Or(s.HTTPAddress, config.DefaultHTTPAddress))
	if err != nil {
		return "", ops.Invalidf("CROSSWALK_HTTP_ADDRESS is %s, so give the console's address as --url", s.HTTPAddress)
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return Console("http://" + net.JoinHostPort(host, port)), nil
}

// Link returns the address that signs the holder of a key in.
func (c Console) Link(key signin.Key) string { return string(c) + "/sign-in?link=" + string(key) }
