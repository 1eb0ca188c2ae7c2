package export

import (
	"strconv"
	"strings"

	"github.com/crosswalk/crosswalk/internal/config"
)

// Options says what to do about missing records.
type Options struct {
	// Delete sends a delete for each, where the default is to report it.
	Delete bool
	Limit  Limit
	// Partial is for records that are not all there are. Only Add is called.
	Partial bool
	// Twice takes a record for missing only if the export before has lacked it too, since pages can shift.
	// Thrice asks for one export more, since they have.
	Twice, Thrice bool
	// Resumable keeps what it has had, so that Begin goes on from there.
	Resumable bool
	// MayDelete, if set, says as which sources the sender may delete.
	MayDelete func(source string) bool
	// Report, if set, is told of each.
	Report func(Missing)
}

// Limit is the most records that an export may lack.
type Limit struct {
	value   float64
	percent bool
}

// DefaultLimit applies where none is given.
const DefaultLimit = "10%"

// ParseLimit reads a share of the previous export, as "10%", or a number of records.
func ParseLimit(written string) (Limit, bool) {
	number, percent := strings.CutSuffix(written, "%")
	value, err := strconv.ParseFloat(number, 64)
	return Limit{value, percent}, err == nil && config.MissingLimit.MatchString(written)
}

// Allows reports whether so many of a whole are within the limit.
func (l Limit) Allows(missing, of int) bool {
	if l.percent {
		return l.value == 100 || float64(missing)*100 <= l.value*float64(of)
	}
	return float64(missing) <= l.value
}

func (l Limit) String() string {
	written := strconv.FormatFloat(l.value, 'f', -1, 64)
	if l.percent {
		return written + "%"
	}
	return written
}
