// Package systemops checks a Crosswalk, puts its configuration in force, and says how it stands.
package systemops

import (
	"github.com/crosswalk/crosswalk/internal/ops"
)

// Ops has the subject's operations.
type Ops struct{ *ops.Ops }

// On returns them for one Crosswalk.
func On(o *ops.Ops) *Ops { return &Ops{o} }
