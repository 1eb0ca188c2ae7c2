package console

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"

	"github.com/crosswalk/crosswalk/internal/web/access"
)

type signInPage struct {
	Next, Problem string
	HasTokens     bool
}

func (c *Console) showSignIn(r *request, next, problem string) error {
	return c.show(r, "sign-in", "Sign in", signInPage{Next: next, Problem: problem, HasTokens: c.Guard.HasTokens()})
}

// refuse offers the sign-in where a token would help, and otherwise says why not.
func (c *Console) refuse(r *request, refusal *access.Refusal) error {
	r.status = refusal.Status
	switch {
	case refusal.Status == http.StatusServiceUnavailable:
		c.showProblem(r, "Not available", problem{Cause: refusal.Reason, Advice: "Try again in a moment.", Tone: "bad"})
		return nil
	case refusal.Status != http.StatusUnauthorized:
		p := problem{Cause: refusal.Reason, Tone: "warn"}
		if r.caller != nil {
			p.Advice = "Whoever runs this Crosswalk can give you the right."
		}
		c.showProblem(r, "Not allowed", p)
		return nil
	case r.Method == http.MethodPost:
		return c.showSignIn(r, r.here(), "You are not signed in, so nothing was changed.")
	}
	return r.redirect(to("/sign-in", "next", r.here()))
}

func (c *Console) signInForm(r *request) error {
	next, link := r.Form.Get("next"), r.Form.Get("link")
	// A HEAD, as from a program that checks links, must not use one up.
	if link == "" || r.Method != http.MethodGet {
		return c.showSignIn(r, next, "")
	}
	return c.afterSignIn(r, next, c.Guard.FollowLink(r.w, r.Request, link))
}

func (c *Console) signIn(r *request) error {
	return c.afterSignIn(r, r.PostForm.Get("next"), c.Guard.SignIn(r.w, r.Request, r.PostForm.Get("token")))
}

func (c *Console) afterSignIn(r *request, next string, refusal *access.Refusal) error {
	if refusal != nil {
		r.status = refusal.Status
		return c.showSignIn(r, next, refusal.Reason)
	}
	// A download would leave the form on the screen, so the person gets the page that offers it.
	if next = localAddress(next); next != "" {
		next = strings.TrimSuffix(with(next, "format", ""), "/raw")
	}
	return r.redirect(cmp.Or(next, "/"))
}

func (c *Console) signOut(r *request) error {
	if refusal := c.Guard.SignOut(r.w, r.Request); refusal != nil {
		return c.refuse(r, refusal)
	}
	return r.redirect("/sign-in")
}

// localAddress returns an address that came from a form if it stays on this site, and otherwise nothing.
func localAddress(s string) string {
	u, err := url.Parse(s)
	// A browser reads a backslash as a slash, and two slashes as the start of a host.
	if err != nil || !strings.HasPrefix(s, "/") || strings.HasPrefix(s, "//") || strings.Contains(u.Path, `\`) {
		return ""
	}
	return s
}
