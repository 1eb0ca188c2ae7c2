package access

import (
	"context"
	"net/http"
	"time"

	"golang.org/x/time/rate"
)

const (
	freeGuesses   = 5
	guessInterval = 500 * time.Millisecond
	longestHold   = 3 * time.Second
)

// brake holds back the answers to wrong tokens. A right one never waits, or a stranger could lock every sender out.
// It does not tell callers apart, since behind a proxy they all have one address.
type brake struct{ answers *rate.Limiter }

func newBrake() *brake {
	return &brake{answers: rate.NewLimiter(rate.Every(guessInterval), freeGuesses)}
}

// refuse returns when it is a wrong token's turn to be told so.
func (b *brake) refuse(ctx context.Context, reason string) *Refusal {
	ctx, cancel := context.WithTimeout(ctx, longestHold)
	defer cancel()
	if b.answers.Wait(ctx) == nil {
		return unknown(reason)
	}
	<-ctx.Done()
	return &Refusal{Status: http.StatusTooManyRequests, Reason: "too many wrong tokens have been tried"}
}
