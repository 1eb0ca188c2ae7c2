package api

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/crosswalk/crosswalk/internal/caller"
	"github.com/crosswalk/crosswalk/internal/text"
)

// answer is what came of a call.
type answer struct {
	caller.Reply
	// err is set if there is no reply, or none that can be used. It never quotes one.
	err error
	// detail says what is wrong with a reply, and may quote it.
	detail string
	// lost means that a request which got no reply may have arrived.
	lost bool
	took time.Duration
}

func (a answer) is(codes ...int) bool { return slices.Contains(codes, a.Code) }

func (a answer) ok() bool { return a.err == nil && a.Code/100 == 2 }

func (a answer) notFound() bool { return a.is(http.StatusNotFound, http.StatusGone) }

// unavailable reports whether the failure is about the target, and would meet any object.
func (a answer) unavailable() bool {
	return a.Code == 0 && !a.lost || a.Code/100 == 3 || a.Code >= 400 && a.RetryAfter() > 0 ||
		a.is(http.StatusUnauthorized, http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable)
}

// refused reports whether the target objects to what it was sent. A status that may well be about the configuration
// or the moment would set every object aside in turn.
func (a answer) refused() bool {
	return a.Code/100 == 4 && !a.unavailable() && !a.is(http.StatusForbidden, http.StatusNotFound,
		http.StatusMethodNotAllowed, http.StatusProxyAuthRequired, http.StatusRequestTimeout, http.StatusLocked, http.StatusTooEarly)
}

// underWay reports whether the target may still be working on the call.
func (a answer) underWay() bool {
	return a.lost || a.Code >= http.StatusBadGateway && a.Code != http.StatusServiceUnavailable
}

// mayHaveCreated reports whether a create that gave no id may have made a record. A 503 says that it has not, but a
// proxy also gives one for a connection that broke. So it is doubted where that needs no person.
func (a answer) mayHaveCreated(canSettle bool) bool {
	if a.Code == http.StatusServiceUnavailable {
		return canSettle && a.RetryAfter() == 0
	}
	return a.lost || a.Code/100 == 2 || a.Code/100 == 5 || a.is(http.StatusFound, http.StatusSeeOther)
}

// unusable returns a success whose reply is of no use.
func (a answer) unusable(why error) answer {
	a.err, a.detail = fmt.Errorf("the target answered %s, with no id that can be used", a.Status()), why.Error()
	return a
}

// failure goes to logs and to Temporal, so it leaves out the reply, which may quote Data.
func (a answer) failure() string {
	if a.err != nil {
		return a.err.Error()
	}
	return "the target answered " + a.Status()
}

// note is failure with the reply.
func (a answer) note() string {
	parts := slices.DeleteFunc([]string{a.failure(), a.detail, string(a.Body)}, func(s string) bool { return s == "" })
	return strings.Join(strings.Fields(text.Clip(a.Redact(strings.Join(parts, ": ")), longestNote)), " ")
}
