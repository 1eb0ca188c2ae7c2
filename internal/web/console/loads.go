package console

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/crosswalk/crosswalk/internal/choose"
	"github.com/crosswalk/crosswalk/internal/format/jsonpath"
	"github.com/crosswalk/crosswalk/internal/intake/loads"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/sendops"
)

type loadsPage struct {
	Mappings []choice
	Loads    []loads.Load
	Sources  []fetching
	Pager    pager
}

func (c *Console) loads(r *request) (err error) {
	var p loadsPage
	before, err := r.cursor()
	if err != nil {
		return err
	}
	if p.Loads, err = loads.Page(r.Context(), c.Ops.Pool, r.caller.Sees(), before, pageSize+1); err != nil {
		return err
	}
	if p.Pager = r.pager(""); len(p.Loads) > pageSize {
		p.Loads, p.Pager = p.Loads[:pageSize], r.pagerAt(p.Loads[pageSize-1].ID)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Ops.Config.Mappings)) {
		m := c.Ops.Config.Mappings[name]
		types, err := sendops.On(c.Ops).TypesOf(r.Context(), name)
		if err != nil {
			return err
		}
		// What a program makes is known only once it has run.
		if len(types) == 0 || r.caller.Keeps().Has(types...) {
			p.Mappings = append(p.Mappings, choice{Value: name, Text: fmt.Sprintf("%s (%s from %s)", name, m.Format, cmp.Or(m.Source, "any source"))})
		}
	}
	if p.Sources, err = c.fetchings(r); err != nil {
		return err
	}
	return c.show(r, "loads", "Loads", p)
}

func loadURL(id int64) string { return "/loads/" + strconv.FormatInt(id, 10) }

func (c *Console) beginLoad(r *request) error {
	file, err := r.file()
	if err != nil {
		return err
	}
	l := &loads.Load{Actor: r.caller.Name, File: file.FileName(), Mapping: r.Form.Get("mapping"), Complete: r.flag("complete"), Allowed: r.caller.Keeps()}
	if err := sendops.On(c.Ops).BeginLoad(r.Context(), l, file); err != nil {
		return err
	}
	return r.redirect(loadURL(l.ID))
}

func (c *Console) loadIn(r *request) (*loads.Load, error) {
	id, _ := strconv.ParseInt(r.PathValue("id"), 10, 64) // There is none with the id 0.
	l, err := loads.Get(r.Context(), c.Ops.Pool, id)
	switch {
	case l == nil:
		return nil, cmp.Or(err, fmt.Errorf("this load was %w", ops.ErrNotFound))
	case !r.caller.Sees().Has(l.Types...) && (l.Actor != r.caller.Name || l.Status == loads.Stored):
		return nil, errNotYours
	}
	return l, nil
}

type loadPage struct {
	*loads.Load
	Tally   *choose.Tally
	Refused []loads.Row
	// Applied counts its messages that have ended, and Moving those that have not been tried. Stuck has the rest.
	Applied, Moving int64
	Stuck           []figure
	Keeps           bool
}

func (c *Console) load(r *request) error {
	l, err := c.loadIn(r)
	if err != nil {
		return err
	}
	p := loadPage{Load: l, Tally: l.Outcome.Objects, Applied: int64(l.Outcome.Messages), Keeps: r.caller.Keeps().Has(l.Types...)}
	if r.wantsCSV() {
		return c.downloadRefused(r, l)
	}
	if p.Tally != nil {
		p.Tally.Fields = l.Examples
	}
	const listed = 10
	p.Refused, err = loads.RefusedRows(r.Context(), c.Ops.Pool, l.ID, listed)
	unfinished, failure := loads.Unfinished(r.Context(), c.Ops.Pool, l)
	if err := cmp.Or(err, failure); err != nil {
		return err
	}
	for _, s := range slices.Sorted(maps.Keys(unfinished)) {
		if p.Applied -= unfinished[s]; s == "received" {
			p.Moving = unfinished[s]
			continue
		}
		list := to("/messages", "status", s, "source", string(c.Ops.Config.Mappings[l.Mapping].Source))
		if len(l.Types) == 1 {
			list = with(list, "type", l.Types[0])
		}
		p.Stuck = append(p.Stuck, figure{Text: s, N: unfinished[s], Tone: tones[s], URL: list})
	}
	r.refresh = l.Status == loads.Checking || l.Status == loads.Storing || p.Moving > 0
	return c.show(r, "load", l.File, p)
}

// downloadRefused gives the rows back with their columns, so that they can be mended and loaded again.
func (c *Console) downloadRefused(r *request, l *loads.Load) error {
	rows, err := loads.RefusedRows(r.Context(), c.Ops.Pool, l.ID, 0)
	if err != nil {
		return err
	}
	var columns []string
	for _, row := range rows {
		for _, key := range jsonpath.New([]byte(row.Record)).Keys() {
			if !slices.Contains(columns, key) && len(columns) < ops.MostCounted {
				columns = append(columns, key)
			}
		}
	}
	header := append([]string{"refused line", "refused because"}, columns...)
	return c.sendCSV(r, "refused rows of "+l.File, header, func(write func(...string) error) (err error) {
		for i := 0; i < len(rows) && err == nil; i++ {
			cells, record := []string{strconv.Itoa(rows[i].Line), plain(rows[i].Cause)}, jsonpath.New([]byte(rows[i].Record))
			for _, column := range columns {
				cell := ""
				if v := record.Member(column); v != nil && !v.Null() {
					cell = v.Text()
				}
				cells = append(cells, cell)
			}
			err = write(cells...)
		}
		return err
	})
}

func (c *Console) settleLoad(r *request) error {
	l, err := c.loadIn(r)
	if err != nil || !r.caller.Keeps().Has(l.Types...) {
		return cmp.Or(err, errNotYours)
	}
	_, err = c.once(r, r.URL.Path+r.Form.Encode(), func(ctx context.Context, by ops.Author) error {
		return sendops.On(c.Ops).SettleLoad(ctx, by, l.ID, r.flag("store"))
	})
	if err != nil {
		return err
	}
	return r.redirect(loadURL(l.ID))
}
