package handler

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// SetFunc is Apply for deliveries of one type that share no object. It returns an id for each.
// It runs with the planner's settings of pg.InTx, and so is for Crosswalk's own handlers.
type SetFunc func(ctx context.Context, tx pgx.Tx, all []*Delivery) (objectIDs []string, err error)

// WithSet returns h with fn as its way to apply one delivery or many.
func WithSet(h Handler, fn SetFunc) Handler {
	h.set, h.Apply = fn, func(ctx context.Context, tx pgx.Tx, d *Delivery) (string, error) {
		ids, err := fn(ctx, tx, []*Delivery{d})
		if err != nil {
			return "", err
		}
		return ids[0], nil
	}
	return h
}

// SetOf returns what WithSet gave a handler, or nil.
func SetOf(h Handler) SetFunc { return h.set }
