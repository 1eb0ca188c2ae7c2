package objectops

import (
	"cmp"
	"context"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/apply"
	"github.com/crosswalk/crosswalk/internal/format/jsonpath"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/identity/due"
	"github.com/crosswalk/crosswalk/internal/identity/names"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/naming"
	"github.com/crosswalk/crosswalk/internal/text"
)

// BrowseRequest lists a type's objects by their names.
type BrowseRequest struct {
	Type string
	// Words, if it has any, keeps those whose names, email addresses or fields under find_by have words that begin so.
	Words string
	// Field, with Value, keeps those that have that text in it, in any letter case. With no Value it keeps those that have none.
	Field, Value string
	// Deleted lists those instead of the others. With Words, both are listed.
	Deleted bool
	After   string
	Limit   int
}

// Listed is an object in a list.
type Listed struct {
	FoundObject
	// Values has those that are no list, by their paths, and each list as JSON.
	Values map[string]string `json:"values"`
}

// Browsed is a page.
type Browsed struct {
	Objects []Listed `json:"objects"`
	// Next is the value of After for the next page. That may be set although the page is not full.
	Next string `json:"next,omitempty"`
	// Behind counts changed objects that the list does not show as they are yet.
	Behind int `json:"behind"`
}

// Browse returns a page.
func (o *Ops) Browse(ctx context.Context, req BrowseRequest) (*Browsed, error) {
	const mostRead, mostWords = 5000, 10
	engine, err := o.Engine(ctx)
	if err := cmp.Or(err, ops.CheckLimit(req.Limit), ops.CheckTexts(req.Type, req.Words, req.After)); err != nil {
		return nil, err
	}
	words, each := names.Words(req.Words), req.Limit+1
	if words = words[:min(len(words), mostWords)]; req.Field != "" {
		each = max(each, 500)
	}
	return ops.Read(ctx, o.Ops, func(tx pgx.Tx) (p *Browsed, err error) {
		p = &Browsed{Objects: []Listed{}}
		var after names.Entry
		after.Place, after.ID, _ = strings.Cut(req.After, "/")
		if p.Behind, err = due.Names.Length(ctx, tx, req.Type); err != nil || len(words) == 0 && strings.TrimSpace(req.Words) != "" {
			return p, err
		}
		for read := 0; read < mostRead; read += each {
			var entries []names.Entry
			if len(words) > 0 {
				entries, err = names.Find(ctx, tx, req.Type, words, after, each)
			} else {
				entries, err = names.Page(ctx, tx, req.Type, req.Deleted, after, each)
			}
			listed, failure := o.listed(ctx, tx, engine, req.Type, entries)
			if err := cmp.Or(err, failure); err != nil {
				return nil, err
			}
			for i, l := range listed {
				if l != nil && req.keeps(l) {
					if len(p.Objects) == req.Limit {
						p.Next = after.Place + "/" + after.ID
						return p, nil
					}
					p.Objects = append(p.Objects, *l)
				}
				after = entries[i]
			}
			if len(entries) < each {
				return p, nil
			}
		}
		p.Next = after.Place + "/" + after.ID
		return p, nil
	})
}

func (req *BrowseRequest) keeps(l *Listed) bool {
	has := l.Values[req.Field]
	if req.Field == "" || req.Value == "" {
		return req.Field == "" || has == ""
	}
	return strings.Contains(strings.ToLower(has), strings.ToLower(req.Value))
}

// listed returns nil for an object that has been merged into another.
func (o *Ops) listed(ctx context.Context, tx pgx.Tx, engine *apply.Engine, typ string, entries []names.Entry) ([]*Listed, error) {
	ids, all := make([]string, len(entries)), make([]*Listed, len(entries))
	for i, e := range entries {
		ids[i] = e.ID
	}
	said, err := naming.Said(ctx, tx, engine, typ, ids)
	if err != nil {
		return nil, err
	}
	identifiers, err := identity.EntriesOf(ctx, tx, typ, "", ids)
	ages, failure := identity.Ages(ctx, tx, typ, ids)
	for i, e := range entries {
		if ages[e.ID].Merged {
			continue
		}
		all[i] = &Listed{FoundObject{Type: typ, ObjectID: e.ID, Deleted: e.Gone || ages[e.ID].Gone, Name: e.Name, Identifiers: identifiers[i]}, map[string]string{}}
		if len(said[i]) > 0 && !all[i].Deleted {
			all[i].Name = cmp.Or(naming.Title(o.Config.Types[typ], said[i][0]), e.Name)
			flatten(all[i].Values, "", jsonpath.New(said[i][0]))
		}
	}
	return all, cmp.Or(err, failure)
}

func flatten(into map[string]string, path string, n *jsonpath.Node) {
	if n.Kind() != '{' {
		if into[path] = ""; !n.Null() {
			into[path] = n.Text()
		}
		return
	}
	for _, key := range n.Keys() {
		flatten(into, strings.TrimPrefix(path+"."+strings.ReplaceAll(key, ".", `\.`), "."), n.Member(key))
	}
}

// Names returns what to call some objects of a type: each one's name, or else an identifier, or else its id.
func (o *Ops) Names(ctx context.Context, typ string, objectIDs []string) (map[string]string, error) {
	return ops.Read(ctx, o.Ops, func(tx pgx.Tx) (map[string]string, error) {
		named, err := names.Read(ctx, tx, typ, objectIDs)
		identifiers, failure := identity.EntriesOf(ctx, tx, typ, "", objectIDs)
		all := map[string]string{}
		for i, id := range objectIDs {
			all[id] = typ + " " + text.ShortID(id)
			if len(identifiers[i]) > 0 {
				all[id] = typ + " " + identifiers[i][0].String()
			}
			all[id] = text.Clip(cmp.Or(named[id].Name, all[id]), 100)
		}
		return all, cmp.Or(err, failure)
	})
}
