package access

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"net/http"
	"slices"
	"strings"

	"github.com/crosswalk/crosswalk/internal/journal/signin"
)

const (
	// cookiePrefix is followed by random letters. A browser shares cookies between a host's ports, and under one
	// name a sign-in to one Crosswalk would replace that to another.
	cookiePrefix = "crosswalk_session_"
	// mostCookies bounds the questions to the database that one request can cause.
	mostCookies = 16
)

// SignIn sets the cookie of a token that may read.
func (g *Guard) SignIn(w http.ResponseWriter, r *http.Request, value string) *Refusal {
	if refusal := checkSite(r); refusal != nil {
		return refusal
	}
	t := g.find(strings.TrimSpace(value))
	if t == nil {
		return g.brake.refuse(r.Context(), "this is not a token of this Crosswalk")
	}
	if !t.caller.May(Browse) {
		return forbidden("this token may not read")
	}
	key := signin.NewKey()
	return g.begin(w, r, key, signin.Holder{Name: t.caller.Name, TokenProof: key.Proof(t.value)})
}

// FollowLink sets the cookie of whoever has a link from `starter console`.
func (g *Guard) FollowLink(w http.ResponseWriter, r *http.Request, link string) *Refusal {
	holder, err := signin.Follow(r.Context(), g.db, signin.Key(link))
	if err != nil {
		return g.unavailable(r.Context(), err)
	}
	if holder != nil {
		return g.begin(w, r, signin.NewKey(), *holder)
	}
	// Someone who opens their link a second time is signed in already.
	if c, _ := g.signedIn(r.Context(), cookieKeys(r), Session); c != nil {
		return nil
	}
	return g.brake.refuse(r.Context(), "this link has been used, or is too old")
}

// begin replaces the browser's session, if it has one.
func (g *Guard) begin(w http.ResponseWriter, r *http.Request, key signin.Key, holder signin.Holder) *Refusal {
	if refusal := g.SignOut(w, r); refusal != nil {
		return refusal
	}
	if err := signin.Add(r.Context(), g.db, key, signin.Session, holder); err != nil {
		return g.unavailable(r.Context(), err)
	}
	setCookie(w, r, cookiePrefix+rand.Text()[:8], string(key), int(signin.Session.Lifetime().Seconds()))
	return nil
}

// SignOut ends the browser's session on every worker. It leaves the cookies of other Crosswalks alone.
func (g *Guard) SignOut(w http.ResponseWriter, r *http.Request) *Refusal {
	if refusal := checkSite(r); refusal != nil {
		return refusal
	}
	for _, cookie := range cookies(r) {
		ours, err := signin.End(r.Context(), g.db, signin.Key(cookie.Value))
		if err != nil {
			return g.unavailable(r.Context(), err)
		}
		if ours {
			setCookie(w, r, cookie.Name, "", -1)
		}
	}
	return nil
}

func setCookie(w http.ResponseWriter, r *http.Request, name, value string, seconds int) {
	http.SetCookie(w, &http.Cookie{ //nolint:gosec // A browser would drop a Secure cookie that came by plain HTTP.
		Name: name, Value: value, Path: "/", MaxAge: seconds, HttpOnly: true,
		// Lax lets a link in a ticket or a chat open signed in. No GET changes any data.
		SameSite: http.SameSiteLaxMode,
		// A worker speaks plain HTTP, so only these show whether a proxy adds TLS.
		Secure: strings.HasPrefix(r.Header.Get("Origin"), "https:") || r.Header.Get("X-Forwarded-Proto") == "https",
	})
}

// cookies returns those of sessions, newest first.
func cookies(r *http.Request) []*http.Cookie {
	all := slices.DeleteFunc(r.Cookies(), func(c *http.Cookie) bool { return !strings.HasPrefix(c.Name, cookiePrefix) })
	slices.Reverse(all)
	return all[:min(len(all), mostCookies)]
}

func cookieKeys(r *http.Request) (keys []signin.Key) {
	for _, cookie := range cookies(r) {
		keys = append(keys, signin.Key(cookie.Value))
	}
	return keys
}

// signedIn returns whom the first key that is good stands for, or nil.
func (g *Guard) signedIn(ctx context.Context, keys []signin.Key, way Way) (*Caller, error) {
	for _, key := range keys {
		if !key.Plausible() {
			continue
		}
		holder, err := signin.Find(ctx, g.db, key)
		switch {
		case err != nil:
			return nil, err
		case holder == nil:
		case holder.TokenProof == nil:
			return &Caller{Name: holder.Name, Way: way, sources: []string{"*"}, operate: true, erase: true}, nil
		default:
			if t := g.byName[holder.Name]; t != nil && hmac.Equal(holder.TokenProof, key.Proof(t.value)) {
				return t.by(way), nil
			}
		}
	}
	return nil, nil //nolint:nilnil // Nobody is signed in, which is no error.
}
