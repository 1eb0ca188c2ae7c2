package console

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/action"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/objectops"
	"github.com/crosswalk/crosswalk/internal/queue/waits"
)

func (c *Console) codeLists() []string {
	types := c.Ops.Config.Types
	return slices.DeleteFunc(slices.Sorted(maps.Keys(types)), func(typ string) bool { return !types[typ].CodeList })
}

type codesPage struct {
	objectops.BrowseRequest
	*objectops.Browsed
	Systems []string
	// Unknown has the codes that messages wait for.
	Unknown []unknownCode
	Tabs    []link
	CSV     string
	Pager   pager
}

type unknownCode struct {
	System, Code string
	Blocks       int64
}

// Codes returns an entry's by their systems.
func (codesPage) Codes(o objectops.Listed) map[string][]string { return codesOf(o) }

func (c *Console) codes(r *request) error {
	lists := r.visible(c.codeLists())
	p := codesPage{BrowseRequest: browsing(r), Tabs: r.typeTabs(lists), CSV: r.asCSV()}
	if p.Type == "" && len(lists) > 0 {
		return r.redirect(to("/codes", "type", lists[0]))
	}
	if !slices.Contains(lists, p.Type) {
		return fmt.Errorf("this code list was %w", ops.ErrNotFound)
	}
	missing, err := ops.Read(r.Context(), c.Ops, func(tx pgx.Tx) ([]waits.Missing, error) {
		return waits.MostMissed(r.Context(), tx, c.Ops.Config.SystemID, []string{p.Type}, pageSize)
	})
	kinds, failure := identity.Kinds(r.Context(), c.Ops.Pool)
	if err := cmp.Or(err, failure); err != nil {
		return err
	}
	for _, k := range kinds {
		if k.Type == p.Type {
			p.Systems = append(p.Systems, k.System)
		}
	}
	for _, m := range missing {
		system, code, _ := strings.Cut(m.Identifiers[0], ":")
		p.Unknown = append(p.Unknown, unknownCode{system, code, m.Blocks})
	}
	if r.wantsCSV() {
		return c.sendCSV(r, p.Type, append([]string{"name"}, p.Systems...), func(write func(...string) error) error {
			return c.eachObject(r.Context(), p.BrowseRequest, func(o objectops.Listed) error {
				cells := []string{o.Name}
				for _, system := range p.Systems {
					cells = append(cells, strings.Join(codesOf(o)[system], "|"))
				}
				return write(cells...)
			})
		})
	}
	if p.Browsed, err = objectops.On(c.Ops).Browse(r.Context(), p.BrowseRequest); err != nil {
		return err
	}
	p.Pager, r.refresh = r.pager(p.Next), r.done != nil && p.Behind > 0 && time.Since(r.done.At) < 20*time.Second
	return c.show(r, "codes", "Code list "+p.Type, p)
}

type codesPreview struct {
	Type, File, Said string
	// Rows is what was read, as JSON. It goes with the form, so that nothing is stored before that is confirmed.
	Rows string
}

func (c *Console) previewCodes(r *request) error {
	typ, err := r.typ()
	file, failure := r.file()
	if err := cmp.Or(err, failure); err != nil {
		return err
	}
	rows, err := objectops.ReadCodes(file)
	if err != nil {
		return err
	}
	tried, err := objectops.On(c.Ops).ImportCodes(r.Context(), objectops.CodesRequest{Type: typ, Rows: rows, DryRun: true})
	raw, failure := json.Marshal(rows)
	if err := cmp.Or(err, failure); err != nil {
		return err
	}
	return c.show(r, "codes-import", "Import into "+typ, codesPreview{typ, file.FileName(), action.CodesInWords(tried), string(raw)})
}

// changeCodes imports the rows of a sheet, adds one entry, or says which code is sent out.
func (c *Console) changeCodes(r *request) error {
	typ, err := r.typ()
	if err != nil {
		return err
	}
	form := r.PostForm
	return c.atOnce(r, to("/codes", "type", typ), func(ctx context.Context, by ops.Author) (err error) {
		req := objectops.CodesRequest{Type: typ, File: form.Get("file"), By: by}
		switch {
		case form.Has("prefer"):
			_, err = objectops.On(c.Ops).Prefer(ctx, ops.Key{Type: typ, System: form.Get("system"), Entity: form.Get("prefer")}, by)
			return err
		case form.Has("code"):
			req.Rows = []objectops.CodeRow{{Name: form.Get("name"), Codes: map[string][]string{form.Get("system"): {form.Get("code")}}}}
		case json.Unmarshal([]byte(form.Get("rows")), &req.Rows) != nil:
			return badRequest("the form has no rows")
		}
		_, err = objectops.On(c.Ops).ImportCodes(ctx, req)
		return err
	})
}
