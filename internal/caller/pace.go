package caller

import (
	"context"
	"sync"
	"time"

	"github.com/crosswalk/crosswalk/internal/config"
)

// Pace is a rate, a little slowed for the uneven way to the system.
type Pace struct {
	period time.Duration
	// Interval is the time from one call to the next.
	Interval time.Duration
	// recent has an entry for each call that is about to be written, or was within the period.
	recent chan struct{}
}

// NewPace returns one that holds nothing back if the rate is not set.
func NewPace(r config.Rate) Pace {
	if r.Calls == 0 {
		return Pace{}
	}
	period := r.Period + min(r.Period/25, time.Second)
	return Pace{period: period, Interval: period / time.Duration(r.Calls), recent: make(chan struct{}, r.Calls)}
}

// Enter waits for room among the recent calls. written must be called at least once.
func (p Pace) Enter(ctx context.Context) (written func(), err error) {
	if p.recent == nil {
		return func() {}, nil
	}
	select {
	case p.recent <- struct{}{}:
		return sync.OnceFunc(func() { time.AfterFunc(p.period, func() { <-p.recent }) }), nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
