package setup

import (
	"github.com/crosswalk/crosswalk/internal/intake/kafka"
	"github.com/crosswalk/crosswalk/internal/intake/rabbit"
	"github.com/crosswalk/crosswalk/internal/intake/runner"
)

// Brokers lists the kinds that a worker reads from, and that 'starter check' tries.
var Brokers = []runner.Kind{rabbit.Kind, kafka.Kind}
