package httpapi

import (
	"net/http"

	"github.com/crosswalk/crosswalk/internal/web/access"
)

// guard lets only callers through who have a right.
func (a *API) guard(right access.Right, next route) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c, refusal := a.Access.Admit(r, right)
		if refusal == nil {
			next(w, r, c)
			return
		}
		switch refusal.Status {
		case http.StatusUnauthorized:
			w.Header().Set("WWW-Authenticate", "Bearer")
		case http.StatusTooManyRequests, http.StatusServiceUnavailable:
			w.Header().Set("Retry-After", "5")
		}
		refuse(w, refusal.Status, refusal.Reason)
	})
}

// ForWatchers lets only those through who may see metrics.
func (a *API) ForWatchers(h http.Handler) http.Handler {
	return a.guard(access.Watch, func(w http.ResponseWriter, r *http.Request, _ *access.Caller) { h.ServeHTTP(w, r) })
}
