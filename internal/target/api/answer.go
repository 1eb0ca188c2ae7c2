package api

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/crosswalk/crosswalk/internal/caller"
	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/format/jq"
	"github.com/crosswalk/crosswalk/internal/target/held"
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
	// saysNo is set for a 2xx that is no success. With unclear, it may have had its effect all the same.
	saysNo  string
	unclear bool
	// passes means that its body tells of a failure that will.
	passes bool
}

func (a answer) is(codes ...int) bool { return slices.Contains(codes, a.Code) }

func (a answer) ok() bool { return a.err == nil && a.Code/100 == 2 && a.saysNo == "" && !a.passes }

func (a answer) notFound() bool { return a.is(http.StatusNotFound) && !a.passes }

// judged returns the answer with what its body says of the call.
func (a answer) judged(ctx context.Context, api *config.API) answer {
	body, _ := a.JSON() // What is not JSON says nothing here.
	ask := func(p *config.Program) jq.Value {
		values, _ := p.Code.Run(ctx, jq.Input{Value: body, Bytes: len(a.Body), Variables: []jq.Value{a.Code, a.Headers()}})
		// A program that is written for failures may not fit the reply to a success.
		if i := slices.IndexFunc(values, func(v jq.Value) bool { return v != false && !held.Empty(v) }); i >= 0 {
			return values[i]
		}
		return nil
	}
	switch {
	case a.Code/100 != 2:
	case api.Failed != nil:
		if why := ask(api.Failed); why != nil {
			a.saysNo = strings.Trim(jq.Preview(why), `"`)
		}
	case caller.SaysNo(body):
		a.saysNo = "its reply says that it has failed"
	}
	a.passes = a.Code > 0 && api.Retry != nil && ask(api.Retry) != nil || a.refused() && a.Passes()
	return a
}

// unavailable reports whether the failure is about the target, and would meet any object.
func (a answer) unavailable() bool {
	return a.Code == 0 && !a.lost || a.Code/100 == 3 && a.Code != http.StatusMultipleChoices || a.Code >= 400 && a.RetryAfter() > 0 ||
		a.is(http.StatusUnauthorized, http.StatusPaymentRequired, http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable)
}

// refused reports whether the target objects to what it was sent. A status that may well be about the configuration
// or the moment would set every object aside in turn.
func (a answer) refused() bool {
	if a.passes || a.saysNo != "" || a.is(http.StatusMultipleChoices) {
		return !a.passes
	}
	return a.Code/100 == 4 && !a.unavailable() && !a.is(http.StatusForbidden, http.StatusNotFound, http.StatusGone,
		http.StatusMethodNotAllowed, http.StatusProxyAuthRequired, http.StatusRequestTimeout, http.StatusLocked, http.StatusTooEarly)
}

// underWay reports whether the target may still be working on the call.
func (a answer) underWay() bool {
	return a.lost || a.Code >= http.StatusBadGateway && a.Code != http.StatusServiceUnavailable
}

// mayHaveWritten reports whether a call that is no success may have had its effect.
func (a answer) mayHaveWritten() bool { return a.unclear || a.mayHaveCreated(true) }

// mayHaveCreated reports whether a create that gave no id may have made a record. A 503 says that it has not, but a
// proxy also gives one for a connection that broke. So it is doubted where that needs no person.
func (a answer) mayHaveCreated(canSettle bool) bool {
	if a.Code == http.StatusServiceUnavailable {
		return canSettle && a.RetryAfter() == 0
	}
	return a.lost || a.Code/100 == 2 && a.saysNo == "" && !a.passes || a.Code/100 == 5 || a.is(http.StatusFound, http.StatusSeeOther)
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
	parts := slices.DeleteFunc([]string{a.failure(), a.detail, a.saysNo, string(a.Body)}, func(s string) bool { return s == "" })
	return strings.Join(strings.Fields(text.Clip(a.Redact(strings.Join(parts, ": ")), longestNote)), " ")
}
