package app

import (
	"sync/atomic"
	"time"

	"github.com/crosswalk/crosswalk/internal/apply"
	"github.com/crosswalk/crosswalk/internal/loop"
)

// notifiers let a worker follow up its own work at once. What other processes commit, the probe finds by polling.
type notifiers struct {
	start, wake, check, setUp, revision loop.Notifier
	changes                             atomic.Int64
	busyUntil                           atomic.Pointer[time.Time]
}

func newNotifiers() *notifiers {
	n := &notifiers{}
	for _, notifier := range []*loop.Notifier{
		&n.start, &n.wake, &n.check, &n.setUp, &n.revision,
	} {
		*notifier = loop.NewNotifier()
	}
	return n
}

// dispatched notes how many workflows a pass has started or signalled.
func (b *notifiers) dispatched(n int) {
	if n >= apply.MaxBatch/2 {
		b.busyUntil.Store(new(time.Now().Add(500 * time.Millisecond)))
	}
}

// busy reports whether work comes in crowds, so that it pays to wait a moment and do it in batches.
func (b *notifiers) busy() bool {
	until := b.busyUntil.Load()
	return until != nil && time.Now().Before(*until)
}

func (b *notifiers) changed() {
	n, busy := b.changes.Add(1), b.busy()
	if !busy || n%apply.MaxBatch == 0 {
		b.start.Notify()
	}
	if !busy || n%(4*apply.MaxBatch) == 0 {
		b.wake.Notify()
	}
}
