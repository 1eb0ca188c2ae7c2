// Package owner lets the package that owns a table say, in one place, what an erasure, a merge, an unmerge, a respelling
// and retention do to it. Those five know no table themselves.
package owner

import (
	"context"
	"path"
	"runtime"

	"github.com/jackc/pgx/v5"
)

// Tables is some tables of one package. A test fails for a table that has none, or leaves a field empty.
type Tables struct {
	Names []string
	// Holds is what 'starter status' calls the space that they take.
	Holds string

	Erase   Eraser
	Merge   Merger
	Respell Respeller
	Retain  Retainer

	// Folder is that of the package's source. Register sets it.
	Folder string
}

// Untouched says why an operation has nothing to do to some tables.
type Untouched string

// The reasons that many tables share.
const (
	// Impersonal is for tables that hold neither an identifier nor a value.
	Impersonal Untouched = "they say nothing about any object"
	// FollowsIdentifier is for rows that count for whichever object their identifier leads to.
	FollowsIdentifier Untouched = "the rows hang on identifiers, and go where those go"
	// NoIdentifiers is for tables that know objects only by our own ids.
	NoIdentifiers Untouched = "they hold no foreign identifier"
	// Current is for rows that are removed as soon as they no longer hold.
	Current Untouched = "they hold only what is so now"
)

var all []Tables

// Register is called by a package's init. Operations take the tables in that order, so a package comes after all that it imports.
func Register(tables ...Tables) {
	_, file, _, _ := runtime.Caller(1)
	for _, t := range tables {
		t.Folder = path.Dir(file)
		all = append(all, t)
	}
}

// All returns what has been registered.
func All() []Tables { return all }

// each calls fn for every registration, until one fails.
func each(fn func(Tables) error) error {
	for _, t := range all {
		if err := fn(t); err != nil {
			return err
		}
	}
	return nil
}

// Step is one owner's part of an operation.
type Step[Operation any] func(context.Context, pgx.Tx, Operation) error

func (s Step[Operation]) run(ctx context.Context, tx pgx.Tx, o Operation) error {
	if s == nil {
		return nil
	}
	return s(ctx, tx, o)
}
