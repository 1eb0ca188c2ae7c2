package httpapi

import (
	"context"
	"maps"
	"net/http"
	"reflect"
	"strings"

	"github.com/crosswalk/crosswalk/internal/action"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/web/access"
)

func actionRoutes() (routes []operation) {
	for _, a := range action.All() {
		method, path, _ := strings.Cut(a.Route, " ")
		op := operation{pattern: method + " /v1/" + path, summary: a.Summary, right: access.Right(a.Right), result: a.Result}
		for _, f := range a.Fields {
			switch {
			case f.IsFilter():
				op = op.with(ops.FilterKeys()...)
			case method == http.MethodGet && f.Path == "":
				op = op.with(f.Key)
			}
		}
		if method == http.MethodPost {
			op.body = bodyOf(a)
		}
		if a.Foreseen != nil {
			preview := op
			preview.pattern, preview.summary, preview.right, preview.result = op.pattern+"/preview", "What that would do", access.Read, a.Foreseen
			preview.run = running(a, op.body, true)
			routes = append(routes, preview)
		}
		op.once, op.run = a.Right != action.Read, running(a, op.body, false)
		routes = append(routes, op)
	}
	return routes
}

// bodyOf returns a struct with the fields of an action's input that are neither in its path nor in its query.
func bodyOf(a *action.Action) reflect.Type {
	var fields []reflect.StructField
	for _, f := range reflect.VisibleFields(reflect.TypeFor[previewed]()) {
		if f.Name == "Why" && a.Right != action.Read || f.Name == "Seen" && a.Foreseen != nil {
			fields = append(fields, reflect.StructField{Name: f.Name, Type: f.Type, Tag: f.Tag})
		}
	}
	for _, f := range a.Fields {
		if f.Path == "" && !f.IsFilter() {
			fields = append(fields, reflect.StructField{Name: f.Name, Type: f.Type, Tag: f.Tag})
		}
	}
	return reflect.StructOf(fields)
}

func running(a *action.Action, bodyType reflect.Type, preview bool) func(*call) (any, error) {
	return func(c *call) (any, error) {
		req, values := a.New(), maps.Clone(c.query)
		for _, f := range a.Fields {
			if f.Path != "" {
				values.Set("/"+f.Path, c.path(f.Path))
			}
		}
		err := req.SetFrom(values, func(f action.Field) string { return map[bool]string{true: f.Key, false: "/" + f.Path}[f.Path == ""] })
		if err != nil {
			return nil, err
		}
		sent, raw, err := c.fill(req, bodyType)
		if err != nil {
			return nil, err
		}
		run := func(do func(context.Context, action.Call) (action.Outcome, error)) (any, error) {
			out, err := do(c.ctx, action.Call{Ops: c.Ops, By: c.by, Seen: sent.Seen})
			return out.Value, err
		}
		switch {
		case preview:
			return run(req.Preview)
		case a.Right == action.Read:
			return run(req.Do)
		}
		return once(c, sent.Why, string(raw), func() (any, error) { return run(req.Do) })
	}
}

// fill gives a request the fields of the body, and returns those that are no part of its input.
func (c *call) fill(req action.Request, bodyType reflect.Type) (sent previewed, raw []byte, err error) {
	if bodyType == nil {
		return sent, nil, nil
	}
	body := reflect.New(bodyType)
	if raw, err = c.decode(body.Interface()); err != nil {
		return sent, nil, err
	}
	for f, v := range body.Elem().Fields() {
		into := reflect.ValueOf(&sent).Elem().FieldByName(f.Name)
		if !into.IsValid() {
			into = req.In.FieldByName(f.Name)
		}
		into.Set(v)
	}
	return sent, raw, nil
}
