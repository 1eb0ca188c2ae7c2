package held

import "time"

// Mark is a report's place among those of its target, by that target's own Version or Time.
type Mark struct {
	Version *int64    `json:"v,omitzero"`
	Time    time.Time `json:"t,omitzero"`
}

// After reports whether it is surely the later one.
func (m Mark) After(other Mark) bool {
	if m.Version != nil && other.Version != nil {
		return *m.Version > *other.Version
	}
	return !other.Time.IsZero() && m.Time.After(other.Time)
}

// IsZero reports whether the report had neither.
func (m Mark) IsZero() bool { return m.Version == nil && m.Time.IsZero() }

// Or returns the other mark if that is the later one, or the only one.
func (m Mark) Or(other Mark) Mark {
	if m.IsZero() || other.After(m) {
		return other
	}
	return m
}
