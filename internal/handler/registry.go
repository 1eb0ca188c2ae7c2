package handler

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"
)

// Registry finds the handler of a type.
type Registry struct {
	Default Applier
	byType  map[string]Applier
}

// Register gives a type its handler.
func (r *Registry) Register(typ string, h Handler) error { return r.Add(typ, Applier{Handler: h}) }

// Add is Register for one of Crosswalk's own.
func (r *Registry) Add(typ string, h Applier) error {
	var err error
	switch _, taken := r.byType[typ]; {
	case typ == "":
		err = errors.New("the type must not be empty")
	case taken:
		err = errors.New("it has one already, from Go or from the configuration")
	case h.Apply == nil && h.ApplySet == nil:
		err = errors.New("set Apply")
	case len(h.Deferrable) > 0 && h.Complete == nil:
		err = errors.New("set Complete, which writes the Deferrable references")
	}
	if err != nil {
		return fmt.Errorf("handler for the type %q: %w", typ, err)
	}
	if r.byType == nil {
		r.byType = map[string]Applier{}
	}
	r.byType[typ] = h
	return nil
}

// For returns the type's handler, or the default.
func (r *Registry) For(typ string) Applier {
	if h, ok := r.byType[typ]; ok {
		return h
	}
	return r.Default
}

// Has reports whether the type has a handler of its own.
func (r *Registry) Has(typ string) bool {
	_, ok := r.byType[typ]
	return ok
}

// Types returns the types that have a handler of their own, sorted.
func (r *Registry) Types() []string { return slices.Sorted(maps.Keys(r.byType)) }

// External returns the types whose handler is External, sorted.
func (r *Registry) External() []string {
	return slices.DeleteFunc(r.Types(), func(typ string) bool { return !r.byType[typ].External })
}

// Others returns every handler but that of typ.
func (r *Registry) Others(typ string) []Applier {
	var others []Applier
	for _, t := range r.Types() {
		if t != typ {
			others = append(others, r.byType[t])
		}
	}
	if _, own := r.byType[typ]; own {
		others = append(others, r.Default)
	}
	return others
}

// Referrers asks the built-in handlers which objects refer to one. Each stops at most, unless that is 0.
func (r *Registry) Referrers(ctx context.Context, tx pgx.Tx, typ, objectID string, most int) (all []Ref, _ error) {
	for _, h := range append(r.Others(typ), r.For(typ)) {
		if h.Referrers == nil {
			continue
		}
		some, err := h.Referrers(ctx, tx, typ, objectID, most)
		if err != nil {
			return nil, err
		}
		all = append(all, some...)
	}
	return all, nil
}

// Defers reports whether the handler can write the named reference later.
func (a Applier) Defers(name string) bool {
	return !a.External && (slices.Contains(a.Deferrable, "*") || slices.Contains(a.Deferrable, name))
}

// With returns a copy in which change has been applied to each handler.
func (r *Registry) With(change func(*Applier)) *Registry {
	changed := &Registry{Default: r.Default, byType: map[string]Applier{}}
	change(&changed.Default)
	for typ, h := range r.byType {
		change(&h)
		changed.byType[typ] = h
	}
	return changed
}
