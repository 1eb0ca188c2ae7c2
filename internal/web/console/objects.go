package console

import (
	"context"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/objectops"
)

type objectsPage struct {
	objectops.BrowseRequest
	*objectops.Browsed
	Tabs   []link
	Fields []choice
	// Columns has the paths of the values that are shown.
	Columns []string
	CSV     string
	Pager   pager
}

func (c *Console) objects(r *request) error {
	const mostColumns = 4
	types, err := c.types(r)
	p := objectsPage{BrowseRequest: browsing(r), Browsed: &objectops.Browsed{}, Tabs: r.typeTabs(types), CSV: r.asCSV()}
	switch {
	case err != nil:
		return err
	case p.Type == "" && p.Words != "":
		return r.redirect(to("/find", "q", p.Words))
	case p.Type == "" && len(types) > 0:
		return r.redirect(to("/objects", "type", types[0]))
	case p.Type == "":
		return c.show(r, "objects", "Objects", p)
	case r.wantsCSV():
		return c.downloadObjects(r, p.BrowseRequest)
	}
	if p.Browsed, err = objectops.On(c.Ops).Browse(r.Context(), p.BrowseRequest); err != nil {
		return err
	}
	// The fields that most have are shown, but for the one that is the name.
	filled := map[string]int{}
	for _, o := range p.Objects {
		for path, v := range o.Values {
			n := filled[path]
			if v != "" && v != o.Name {
				n++
			}
			filled[path] = n
		}
	}
	fields := slices.Sorted(maps.Keys(filled))
	p.Fields, p.Pager = choices(p.Field, fields, asItIs), r.pager(p.Next)
	fields = slices.DeleteFunc(slices.Clone(fields), func(path string) bool { return filled[path] == 0 })
	slices.SortStableFunc(fields, func(a, b string) int { return filled[b] - filled[a] })
	p.Columns = slices.Sorted(slices.Values(fields[:min(len(fields), mostColumns)]))
	return c.show(r, "objects", "Objects of the type "+p.Type, p)
}

func browsing(r *request) objectops.BrowseRequest {
	return objectops.BrowseRequest{
		Type: r.Form.Get("type"), Words: strings.TrimSpace(r.Form.Get("q")), Field: r.Form.Get("field"), Value: strings.TrimSpace(r.Form.Get("value")),
		Deleted: r.flag("deleted"), After: r.Form.Get("after"), Limit: pageSize,
	}
}

// eachObject goes through all pages.
func (c *Console) eachObject(ctx context.Context, req objectops.BrowseRequest, fn func(objectops.Listed) error) error {
	for req.After, req.Limit = "", ops.LongestPage; ; {
		page, err := objectops.On(c.Ops).Browse(ctx, req)
		if err != nil {
			return err
		}
		for _, o := range page.Objects {
			if err := fn(o); err != nil {
				return err
			}
		}
		if req.After = page.Next; req.After == "" {
			return nil
		}
	}
}

// codesOf returns an object's ids by their systems.
func codesOf(o objectops.Listed) map[string][]string {
	all := map[string][]string{}
	for _, id := range o.Identifiers {
		all[id.SystemID] = append(all[id.SystemID], id.EntityID)
	}
	return all
}

// downloadObjects reads them twice, since only all of them tell what the columns are.
func (c *Console) downloadObjects(r *request, req objectops.BrowseRequest) error {
	const mostColumns = 1000
	var systems, fields []string
	add := func(into *[]string, names iter.Seq[string]) {
		for name := range names {
			if i, has := slices.BinarySearch(*into, name); !has {
				*into = slices.Insert(*into, i, name)
			}
		}
	}
	err := c.eachObject(r.Context(), req, func(o objectops.Listed) error {
		add(&systems, maps.Keys(codesOf(o)))
		if add(&fields, maps.Keys(o.Values)); len(fields) > mostColumns {
			return ops.Refusedf("these objects have more than %d different fields, which no sheet could show", mostColumns)
		}
		return nil
	})
	if err != nil {
		return err
	}
	header := slices.Concat([]string{"object"}, fields)
	for _, system := range systems {
		header = append(header, system+" id")
	}
	return c.sendCSV(r, req.Type, header, func(write func(...string) error) error {
		return c.eachObject(r.Context(), req, func(o objectops.Listed) error {
			cells, codes := []string{o.ObjectID}, codesOf(o)
			for _, path := range fields {
				cells = append(cells, o.Values[path])
			}
			for _, system := range systems {
				cells = append(cells, strings.Join(codes[system], "|"))
			}
			return write(cells...)
		})
	})
}
