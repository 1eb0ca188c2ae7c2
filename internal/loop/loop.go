// Package loop repeats a pass for as long as a worker runs.
package loop

import (
	"context"
	"log/slog"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// Notifier has a loop run its next pass early.
type Notifier chan struct{}

// NewNotifier returns one that remembers one notification.
func NewNotifier() Notifier { return make(Notifier, 1) }

// Notify never blocks.
func (n Notifier) Notify() {
	select {
	case n <- struct{}{}:
	default:
	}
}

// Loop is a pass and its rhythm.
type Loop struct {
	Name string
	// Pass reports whether work is left, in which case it runs again at once.
	Pass func(context.Context) (more bool, err error)
	// Every is the longest time between passes.
	Every time.Duration
	// Gap is the shortest, so that under load each pass finds a batch of work.
	Gap      time.Duration
	Notifier Notifier
	// Looks has the ends of queries, such as "from t order by id", any row of which means that there is work.
	// Each should take the first entry of an index, which is quick however many dead rows its table has.
	Looks []string
	// Limit, if set, ends a pass that hangs on a connection that has gone silent.
	Limit time.Duration
}

// Run returns when ctx ends. A pass that fails is logged and tried again, ever more slowly.
func (l Loop) Run(ctx context.Context, log *slog.Logger) {
	retry := backoff.ExponentialBackOff{
		InitialInterval: 250 * time.Millisecond, RandomizationFactor: 0.2, Multiplier: 2, MaxInterval: 5 * time.Second,
	}
	for ctx.Err() == nil {
		more, err := l.Once(ctx)
		switch {
		case ctx.Err() != nil:
		case err != nil:
			log.WarnContext(ctx, "cannot "+l.Name+"; trying again", "error", err)
			pause(ctx, retry.NextBackOff(), nil)
		case more:
			retry.Reset()
		default:
			retry.Reset()
			pause(ctx, l.Gap, nil)
			pause(ctx, l.Every-l.Gap, l.Notifier)
		}
	}
}

// Once makes one pass within the limit.
func (l Loop) Once(ctx context.Context) (more bool, err error) {
	if l.Limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, l.Limit)
		defer cancel()
	}
	return l.Pass(ctx)
}

// Until runs fn until it succeeds, and returns an error only if ctx ends first.
func Until(ctx context.Context, log *slog.Logger, name string, fn func(context.Context) error) error {
	trying, stop := context.WithCancel(ctx)
	defer stop()
	succeeded := false
	Loop{Name: name, Pass: func(ctx context.Context) (bool, error) {
		err := fn(ctx)
		if succeeded = err == nil; succeeded {
			stop()
		}
		return false, err
	}}.Run(trying, log)
	if succeeded {
		return nil
	}
	return ctx.Err()
}

// Poll calls done at an interval until it reports true, fails, or ctx ends.
func Poll(ctx context.Context, every time.Duration, done func() (bool, error)) error {
	for {
		ok, err := done()
		if ctx.Err() != nil && !ok {
			return ctx.Err()
		}
		if ok || err != nil {
			return err
		}
		pause(ctx, every, nil)
	}
}

func pause(ctx context.Context, d time.Duration, notifier Notifier) {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
	case <-timer.C:
	case <-notifier:
	}
}
