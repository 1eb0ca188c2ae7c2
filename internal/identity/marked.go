package identity

import (
	"context"

	"github.com/crosswalk/crosswalk/internal/pg"
)

// MarkedBy returns the number of each source's newest message to a resolution's object and tombstones.
func MarkedBy(ctx context.Context, db pg.DB, r *Resolution) ([]int64, error) {
	return pg.Column[int64](ctx, db, `
		select message from crosswalk.marks where type = $1 and object_id = $2
		union all
		select message from crosswalk.tombstone_marks where tombstone = any($3::bigint[])`,
		r.Type, r.Object.ID, r.Tombstones)
}

// With returns a mark with the higher Version, the later Time and the newer message of the two.
func (m Mark) With(other Mark) Mark {
	m.Message = max(m.Message, other.Message)
	if other.Version != nil && (m.Version == nil || *other.Version > *m.Version) {
		m.Version = other.Version
	}
	if other.Time != nil && (m.Time == nil || other.Time.After(*m.Time)) {
		m.Time = other.Time
	}
	return m
}

// Outranks reports whether a mark is the newer by Version or, unless both have one, by Time.
func (m Mark) Outranks(other Mark) bool {
	if m.Version != nil && other.Version != nil {
		return *m.Version > *other.Version
	}
	return m.Time != nil && other.Time != nil && m.Time.After(*other.Time)
}
