package owner

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/message"
)

// Merging is two objects that become one, or one that becomes those two again.
type Merging struct {
	Config  *config.Config
	AuditID int64
	// Keep stands for both. In an unmerge it may be an object that the kept one has been merged into since.
	Type, Keep, Drop string
	// After is a number below those of all messages that came after the merge.
	After int64
	// Identifiers has those that change their object, and Brought our own ids that do: Drop, and those merged into it.
	Identifiers []Moved
	Brought     []string
	// Deleted says whether an unmerge leaves the dropped object deleted, until a message brings it back.
	Deleted bool
	// Planned means that it follows from weighing look-alikes, and is no person's word.
	Planned bool
}

// Moved is an identifier that goes from one of the objects to the other. One that is Shared stays with both.
type Moved struct {
	message.Identifier
	Shared bool
}

// Merger is Merge or Untouched.
type Merger interface{ merging() Merge }

// Merge has an owner's parts of a merge and of an unmerge.
type Merge struct{ Do, Undo Step[*Merging] }

func (m Merge) merging() Merge   { return m }
func (Untouched) merging() Merge { return Merge{} }

// Do has every owner take its part in a merge.
func (m *Merging) Do(ctx context.Context, tx pgx.Tx) error {
	return each(func(t Tables) error { return t.Merge.merging().Do.run(ctx, tx, m) })
}

// Undo has every owner take its part in an unmerge.
func (m *Merging) Undo(ctx context.Context, tx pgx.Tx) error {
	return each(func(t Tables) error { return t.Merge.merging().Undo.run(ctx, tx, m) })
}
