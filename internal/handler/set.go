package handler

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/pg"
)

// Applier is a handler as the engine calls it.
type Applier struct {
	Handler
	// Remembered says that Crosswalk writes the values itself, and so keeps what each source has said.
	Remembered bool
	// Own says that its ApplySet writes only Crosswalk's own tables. It is then trusted with any set, runs with the
	// planner's settings of pg.InTx, and may share a transaction with the live messages of other types.
	Own bool
	// InSets lets a busy worker give it several live messages of its type in one transaction, which is undone if it takes long.
	// Users' Go code never gets that, since it may have effects elsewhere.
	InSets bool
	// Foretell, if it is not nil, returns the id that Apply would adopt, or the error that it would fail with, and
	// writes nothing. Such a handler adopts by values, which two records of one system may share. So the engine
	// keeps it from an object that has another id of one of the message's systems.
	Foretell func(ctx context.Context, tx pgx.Tx, d *Delivery) (objectID string, err error)
	// Match is nil unless Foretell may find a row for a new object. It returns that row for each delivery, or "" in any doubt.
	Match func(ctx context.Context, tx pgx.Tx, set []*Delivery) (objectIDs []string, err error)
	// ReadAll is Read for many objects. A handler that is Remembered has it.
	ReadAll func(ctx context.Context, tx pgx.Tx, typ string, objectIDs []string) ([]*Snapshot, error)
	// Referrers, if it is not nil, returns the handler's objects that refer to an object of any type.
	// It stops at most, unless that is 0.
	Referrers func(ctx context.Context, tx pgx.Tx, typ, objectID string, most int) ([]Ref, error)
	// Unlink, if it is not nil, empties the handler's references to an object of any type that is being erased, and counts them.
	Unlink func(ctx context.Context, tx pgx.Tx, gone Ref) (int64, error)
}

// Matcher returns one whose Call runs Match, and so keeps that to a budget.
func (a Applier) Matcher() Applier { return Applier{Handler: Handler{ApplySet: a.Match}} }

// Budget is the time that a call may take.
type Budget struct {
	// Each bounds one call of the handler's code.
	Each time.Duration
	// Until is when a handler is given no further part of a set.
	Until time.Time
}

// Call applies a set, and returns the ids of the deliveries that it got to. Those are at least the first.
func (a Applier) Call(ctx context.Context, tx pgx.Tx, budget Budget, set []*Delivery) (ids []string, err error) {
	if a.Own {
		return a.callOnce(ctx, tx, budget.Each, set)
	}
	err = pg.Unpinned(ctx, tx, budget.Each, runningKey(set[0].Message.Type), func() error {
		for size := 1; len(set) > 0; {
			part, began := set[:min(size, len(set))], time.Now()
			some, err := a.callOnce(ctx, tx, budget.Each, part)
			ids, set = append(ids, some...), set[len(part):]
			if err != nil || time.Now().After(budget.Until) {
				return err
			}
			if a.ApplySet != nil {
				size = nextSize(len(part), time.Since(began), time.Until(budget.Until))
			}
		}
		return nil
	})
	return ids, err
}

// nextSize lets the parts of a set grow only as far as the handler has proved fast, so that a slow one keeps to its budget.
func nextSize(last int, took, left time.Duration) int {
	const growth, largest = 8, 500
	fitting := int(left * time.Duration(last) / max(took, 1))
	return max(1, min(fitting, growth*last, largest))
}

func (a Applier) callOnce(ctx context.Context, tx pgx.Tx, limit time.Duration, set []*Delivery) (ids []string, err error) {
	c := call{limit: limit}
	if len(set) == 1 {
		c.delivery = set[0]
	}
	err = c.run(ctx, tx, func(ctx context.Context, tx pgx.Tx) (err error) {
		if len(set) == 1 && a.Apply != nil && !a.Own {
			ids = make([]string, 1)
			ids[0], err = a.Apply(ctx, tx, set[0])
			return err
		}
		ids, err = a.ApplySet(ctx, tx, set)
		if err == nil && len(ids) != len(set) {
			return Failf("ApplySet returned %d ids for %d messages", len(ids), len(set))
		}
		return err
	})
	return ids, err
}

// blamed is the error of one delivery of a set.
type blamed struct {
	error
	delivery *Delivery
}

func (b *blamed) Unwrap() error { return b.error }

// Blame says which delivery of a set an error is about, which spares the engine the search. It returns nil for nil.
func Blame(d *Delivery, err error) error {
	if err == nil {
		return nil
	}
	return &blamed{err, d}
}
