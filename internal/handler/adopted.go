package handler

import "context"

// Adoptions has what rows held before a handler returned them for new objects. A soft-deleted one has nil.
type Adoptions map[*Delivery]*Snapshot

type adoptionsKey struct{}

// WithAdoptions returns a context in which handlers note their adoptions.
func WithAdoptions(ctx context.Context) (context.Context, Adoptions) {
	a := Adoptions{}
	return context.WithValue(ctx, adoptionsKey{}, a), a
}

// AdoptionsIn returns where to note them.
func AdoptionsIn(ctx context.Context) Adoptions {
	if a, ok := ctx.Value(adoptionsKey{}).(Adoptions); ok {
		return a
	}
	return Adoptions{}
}
