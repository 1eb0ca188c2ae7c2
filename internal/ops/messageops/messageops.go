// Package messageops finds messages, and retries, suspends, discards and replays them.
package messageops

import (
	"github.com/crosswalk/crosswalk/internal/ops"
)

// Ops has the subject's operations.
type Ops struct{ *ops.Ops }

// On returns them for one Crosswalk.
func On(o *ops.Ops) *Ops { return &Ops{o} }
