package erase

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/apply"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// try runs users' code or writes to their tables. A refusal is undone and noted, so that a dry run finds the next too.
func (e *erasure) try(ctx context.Context, tx pgx.Tx, what string, fn func(pgx.Tx) error) error {
	err := pgx.BeginFunc(ctx, tx, func(savepoint pgx.Tx) error {
		if err := fn(savepoint); err != nil {
			return err
		}
		_, err := savepoint.Exec(ctx, `set constraints all immediate`)
		return err
	})
	if !handler.AtFault(err, true) || pg.Code(err) == pg.LockNotAvailable || tx.Conn().IsClosed() {
		return err
	}
	e.block("%s: %v", what, err)
	return nil
}

// chooseReferrers gives the objects that referred to it the next source's reference, or none.
func (e *erasure) chooseReferrers(ctx context.Context, tx pgx.Tx) error {
	referrers := e.tables.Referrers
	var messages []message.Parsed
	for _, o := range referrers {
		if e.Remembers(o.Type) {
			messages = append(messages, apply.ChooseAgain(e.Config, o.Type, o.ID))
		}
	}
	e.tables.Count("objects chosen again", int64(len(referrers)))
	// Where a column cannot be emptied, unlink says so better. What else is in the way shows in the second try.
	repair := func(tx pgx.Tx) error {
		_, err := e.ApplyRepairs(ctx, tx, messages...)
		return err
	}
	first := pgx.BeginFunc(ctx, tx, repair)
	if first != nil && (!handler.AtFault(first, true) || pg.Code(first) == pg.LockNotAvailable || tx.Conn().IsClosed()) {
		return first
	}
	if err := e.unlink(ctx, tx); err != nil || first == nil || e.blocked() {
		return err
	}
	return e.try(ctx, tx, "an object that refers to it", repair)
}

// unlink empties the references to it in documents and mapped tables.
func (e *erasure) unlink(ctx context.Context, tx pgx.Tx) error {
	for _, h := range append(e.Handlers.Others(e.Type), e.Handlers.For(e.Type)) {
		if h.Unlink == nil {
			continue
		}
		err := e.forEachObject(ctx, tx, "a reference to it", func(ctx context.Context, tx pgx.Tx, id string) error {
			n, err := h.Unlink(ctx, tx, handler.Ref{Type: e.Type, ID: id})
			e.tables.Count("references emptied", n)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *erasure) forEachObject(
	ctx context.Context, tx pgx.Tx, what string, fn func(ctx context.Context, tx pgx.Tx, id string) error,
) error {
	return e.try(ctx, tx, what, func(tx pgx.Tx) error {
		for _, id := range slices.Backward(e.objectIDs) {
			if err := e.Guard(ctx, tx, e.Type, func(ctx context.Context, tx pgx.Tx) error { return fn(ctx, tx, id) }); err != nil {
				return err
			}
		}
		return nil
	})
}

// eraseRows calls the type's handler, unless that could not be rolled back.
func (e *erasure) eraseRows(ctx context.Context, tx pgx.Tx) error {
	switch h := e.Handlers.For(e.Type); {
	case len(e.objectIDs) == 0:
	case e.WithoutHandler:
		e.leave("whatever the handler of %s keeps", e.Type)
	case h.Erase == nil:
		e.block("the handler of %s cannot erase: a Go handler needs Erase, and a webhook erase_url; "+
			"or remove what it keeps yourself, and add --without-handler", e.Type)
	case !h.External:
		return e.callErase(ctx, tx)
	}
	return nil
}

// eraseOutside calls an external handler, once nothing else can stop the erasure.
func (e *erasure) eraseOutside(ctx context.Context, tx pgx.Tx) error {
	if len(e.objectIDs) == 0 || !e.Handlers.For(e.Type).External || e.WithoutHandler || e.DryRun || e.blocked() {
		return nil
	}
	return e.callErase(ctx, tx)
}

func (e *erasure) callErase(ctx context.Context, tx pgx.Tx) error {
	return e.forEachObject(ctx, tx, "the handler of "+e.Type, func(ctx context.Context, tx pgx.Tx, id string) error {
		return e.Handlers.For(e.Type).Erase(ctx, tx, e.Type, id)
	})
}
