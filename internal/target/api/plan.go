package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/target/held"
)

// Planned is a request that sending an object would make now.
type Planned struct {
	Target string `json:"target"`
	// Object is written TYPE/ID.
	Object string `json:"object"`
	// Call is find, create or update. A create follows only if its find gives nothing.
	Call string `json:"call"`
	// Request is the method, and the path below the target's url.
	Request string          `json:"request,omitempty"`
	Body    json.RawMessage `json:"body,omitempty"`
	// After names the objects that the target must get first. Their ids are shown as 987654321.
	After []string `json:"after,omitempty"`
	// Problem says why the object would be set aside.
	Problem string `json:"problem,omitempty"`
}

// Plan returns the requests that an object needs at each API target of its type. It makes none, and needs no secret.
func Plan(ctx context.Context, tx pgx.Tx, cfg *config.Config, handlers *handler.Registry, typ, objectID string) ([]Planned, error) {
	var plan []Planned
	apis := cfg.Feed.APIs(typ)
	for _, target := range slices.Sorted(maps.Keys(apis)) {
		s, err := reader{cfg, handlers}.read(ctx, tx, Key{typ, objectID, target})
		if err != nil {
			return nil, err
		}
		kinds := []string{"find", "create"}
		if len(s.ids) > 0 {
			kinds = []string{"update"}
		}
		for _, kind := range kinds {
			if p, needed := s.plan(ctx, apis[target], kind); needed {
				plan = append(plan, p)
			}
		}
	}
	return plan, nil
}

// PlanFor returns the requests that each API target would get about an object that has only this message's values, both
// if it is new there and if it is known. Every id is standIn. It needs no database.
func PlanFor(ctx context.Context, cfg *config.Config, m *message.Message) (plan []Planned) {
	apis := cfg.Feed.APIs(m.Type)
	for _, target := range slices.Sorted(maps.Keys(apis)) {
		if target == m.Source || m.Operation == message.Identify {
			continue
		}
		s := &state{Key: Key{m.Type, standIn, target}, parents: map[Key]string{}, now: &handler.Snapshot{Data: m.Data}}
		s.shape = held.ShapeOf(cfg, m.Type, target)
		s.now.Refs = map[string]handler.Links{}
		for name, field := range m.Refs {
			links := handler.Links{List: field.List}
			for _, ref := range field.Items {
				if len(ref.ID) > 0 {
					links.Refs, s.parents[Key{ref.Type, standIn, target}] = append(links.Refs, handler.Ref{Type: ref.Type, ID: standIn}), standIn
				}
			}
			s.now.Refs[name] = links
		}
		kinds := []string{"find", "create", "update"}
		if m.Operation == message.Delete {
			kinds, s.now = []string{"delete"}, &handler.Snapshot{}
		}
		for _, kind := range kinds {
			if kind == "update" || kind == "delete" {
				s.ids = []string{standIn}
			}
			if p, needed := s.plan(ctx, apis[target], kind); needed {
				plan = append(plan, p)
			}
		}
	}
	return plan
}

func (s *state) plan(ctx context.Context, a *config.API, kind string) (p Planned, needed bool) {
	c := a.Calls()[kind]
	if c == nil || s.now == nil {
		return p, false
	}
	p = Planned{Target: s.Target, Object: s.Name(), Call: kind}
	o := s.object(slices.Collect(maps.Keys(s.unknown()))...)
	_, bodyErr := render(ctx, &config.Call{Body: a.Body}, o)
	r, err := render(ctx, c, o)
	_, empty := errors.AsType[emptyError](err)
	switch {
	case errors.Is(bodyErr, errNoBody) && kind != "delete", kind == "find" && (empty || bodyErr != nil):
		return p, false
	case err != nil:
		p.Problem = err.Error()
		return p, true
	}
	if rec := s.first(); kind == "update" && rec != nil {
		d, err := s.draft(ctx, c, rec)
		if err == nil && !d.needed {
			return p, false
		}
		r.body = cmp.Or(d.body, r.body)
	}
	p.Request, p.Body = strings.TrimSuffix(r.method+" "+r.path+"?"+r.query, "?"), json.RawMessage(r.body)
	missing, _ := s.missing(ctx, c) // The request has just been made without an error.
	for _, k := range missing {
		p.After = append(p.After, k.Name())
	}
	return p, true
}
