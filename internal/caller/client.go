package caller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/crosswalk/crosswalk/internal/config"
)

const defaultTimeout = 30 * time.Second

// LongestReply bounds the body of a reply.
const LongestReply = 8 << 20

// Client makes the calls to one system, with its headers and its login.
type Client struct {
	// base is what the requests' paths are below.
	base    *url.URL
	header  http.Header
	http    *http.Client
	Timeout time.Duration
	// secrets lists the configured values that a reply must not bring into a note.
	secrets []string

	oauth2 *clientcredentials.Config
	mu     sync.Mutex
	token  *oauth2.Token
}

// Settings says how a system is called.
type Settings struct {
	URL, Token config.Secret
	Headers    map[string]config.Secret
	OAuth2     *config.OAuth2
	Timeout    config.Duration
	// Connections is how many calls may be open at once.
	Connections int
}

// New reads the secrets. Its errors show none.
func New(t Settings) (*Client, error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	// A create on a connection that the server is just closing has an unknown outcome. Few servers close one this soon.
	transport.IdleConnTimeout, transport.MaxIdleConnsPerHost = 1500*time.Millisecond, t.Connections
	c := &Client{
		header:  http.Header{"Accept": {"application/json"}, "User-Agent": {"Crosswalk"}},
		http:    &http.Client{Transport: transport, CheckRedirect: noRedirect},
		Timeout: cmp.Or(time.Duration(t.Timeout), defaultTimeout),
	}
	var err error
	c.base, err = WebAddress("url", t.URL)
	for name, value := range t.Headers {
		err = errors.Join(err, c.setHeader(name, string(value)))
	}
	if t.Token != "" {
		err = errors.Join(err, c.setHeader("Authorization", "Bearer "+string(t.Token)))
	}
	if t.OAuth2 != nil {
		err = errors.Join(err, c.setOAuth2(t.OAuth2))
	}
	return c, err
}

// WebAddress reveals the URL under a key of the configuration.
func WebAddress(key string, s config.Secret) (*url.URL, error) {
	written, err := s.Reveal()
	if err != nil {
		return nil, err
	}
	u, err := url.Parse(written)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, fmt.Errorf("the %s must begin with http:// or https://", key)
	}
	return u, nil
}

var variable = regexp.MustCompile(`\$\{[^{}]+\}`)

// setHeader reads variables anywhere in a value, as in "token ${KEY}".
func (c *Client) setHeader(name, written string) (err error) {
	value := strings.TrimSpace(variable.ReplaceAllStringFunc(written, func(v string) string {
		revealed, unset := config.Secret(v).Reveal()
		err, c.secrets = errors.Join(err, unset), append(c.secrets, strings.TrimSpace(revealed))
		return revealed
	}))
	if !httpguts.ValidHeaderFieldValue(value) {
		return fmt.Errorf("the header %s holds a line break or another control character", name)
	}
	c.header.Set(name, value)
	// Shorter values are ordinary words, such as a version.
	const shortest = 4
	if last := value[strings.LastIndex(value, " ")+1:]; len(last) >= shortest {
		c.secrets = append(c.secrets, last)
	}
	return err
}

func (c *Client) setOAuth2(o *config.OAuth2) error {
	address, urlErr := WebAddress("token_url", o.TokenURL)
	id, idErr := o.ClientID.Reveal()
	secret, err := o.ClientSecret.Reveal()
	if err := errors.Join(urlErr, idErr, err); err != nil {
		return err
	}
	c.oauth2 = &clientcredentials.Config{TokenURL: address.String(), ClientID: id, ClientSecret: secret, Scopes: o.Scopes}
	c.secrets = append(c.secrets, secret)
	return nil
}

// Login returns an access token, or "" if the system has no oauth2. It is not the stale one, which was turned down.
func (c *Client) Login(ctx context.Context, stale string) (string, error) {
	if c.oauth2 == nil {
		return "", nil
	}
	ctx, cancel := context.WithTimeout(context.WithValue(ctx, oauth2.HTTPClient, c.http), c.Timeout)
	defer cancel()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.token.Valid() && c.token.AccessToken != stale {
		return c.token.AccessToken, nil
	}
	token, err := c.oauth2.Token(ctx)
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		// The library's text has the reply, which may quote the request.
		return "", &LoginError{Reply{Code: refusal.Response.StatusCode, Header: refusal.Response.Header}}
	}
	if err != nil {
		return "", fmt.Errorf("the token_url gave no token: %w", withoutURL(err))
	}
	c.token = token
	return token.AccessToken, nil
}

// LoginError is the token_url's refusal. Its reply has no body.
type LoginError struct{ Reply }

func (e *LoginError) Error() string { return "the token_url answered " + e.Status() }

// Call is a request that is about to go out.
type Call struct {
	Method string
	// Path is below the system's URL. It and Query are escaped already.
	Path, Query, Body string
	// URL, if it is set, takes the place of the system's. It must be at the same host.
	URL *url.URL
	// Limit, if it is set, takes the place of LongestReply.
	Limit                 int64
	Token, IdempotencyKey string
	// Header has those of this call alone, which come before the system's.
	Header http.Header
	// After Deadline no byte of the body is written, even by a process that was frozen.
	Deadline time.Time
	// Written is told when the request has gone out.
	Written func()
}

// UnansweredError is a call that got no reply. If it was Connected, it may have had its effect.
type UnansweredError struct {
	Err       error
	Connected bool
}

func (e *UnansweredError) Error() string { return "did not answer: " + e.Err.Error() }
func (e *UnansweredError) Unwrap() error { return e.Err }

// Do makes a call.
func (c *Client) Do(ctx context.Context, out Call) (Reply, error) {
	ctx, cancel := context.WithDeadline(ctx, out.Deadline)
	defer cancel()
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
		WroteRequest: func(httptrace.WroteRequestInfo) {
			if out.Written != nil {
				out.Written()
			}
		},
	})
	request, err := c.newRequest(ctx, out)
	if err != nil {
		return Reply{}, fmt.Errorf("the request has no valid URL: %w", withoutURL(err))
	}
	reply, err := do(c.http, request, cmp.Or(out.Limit, LongestReply), SecretsOf(c.base, request.Header, c.secrets...))
	if err != nil {
		return Reply{}, &UnansweredError{Err: err, Connected: connected.Load()}
	}
	return reply, nil
}

func (c *Client) newRequest(ctx context.Context, out Call) (*http.Request, error) {
	origin := url.URL{Scheme: c.base.Scheme, User: c.base.User, Host: c.base.Host}
	address := origin.String() + c.base.EscapedPath()
	if out.Path != "" {
		address = strings.TrimSuffix(address, "/") + out.Path
	}
	if query := strings.Trim(c.base.RawQuery+"&"+out.Query, "&"); query != "" {
		address += "?" + query
	}
	if out.URL != nil {
		address = origin.String() + out.URL.RequestURI()
	}
	r, err := http.NewRequestWithContext(ctx, out.Method, address, nil)
	if err != nil {
		return nil, err
	}
	if out.Body != "" {
		r.Header.Set("Content-Type", "application/json")
		r.GetBody = func() (io.ReadCloser, error) {
			return io.NopCloser(timely{strings.NewReader(out.Body), out.Deadline}), nil
		}
		r.Body, _ = r.GetBody() // It cannot fail.
		r.ContentLength = int64(len(out.Body))
	}
	maps.Copy(r.Header, c.header)
	maps.Copy(r.Header, out.Header)
	if out.Token != "" {
		r.Header.Set("Authorization", "Bearer "+out.Token)
	}
	if key := cmp.Or(out.Header.Get("Idempotency-Key"), out.IdempotencyKey); key != "" {
		r.Header.Del("Idempotency-Key")
		// Under the usual spelling, net/http repeats a request whose reply is lost. A refusal of that repeat would then
		// look like proof that nothing was created.
		r.Header["idempotency-key"] = []string{key} //nolint:staticcheck // The spelling is the point.
	}
	return r, nil
}

// timely reads the clock itself. When a frozen process wakes up, a write can come before its context's timer.
type timely struct {
	body     io.Reader
	deadline time.Time
}

func (t timely) Read(p []byte) (int, error) {
	if time.Now().After(t.deadline) {
		return 0, context.DeadlineExceeded
	}
	return t.body.Read(p)
}

// URL returns the system's, which may hold a secret.
func (c *Client) URL() *url.URL { return c.base }

// Close ends the connections that are idle.
func (c *Client) Close() { c.http.CloseIdleConnections() }
