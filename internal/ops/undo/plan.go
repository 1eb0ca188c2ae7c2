package undo

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/apply"
	"github.com/crosswalk/crosswalk/internal/choose"
	"github.com/crosswalk/crosswalk/internal/handler/table"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/journal/bulk"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// batch is how many messages one transaction takes back.
const batch = 1000

// Request selects the messages of an undo.
type Request struct {
	// Type is that of all its messages, if they have only one.
	Type string
	// Query gives their numbers and statuses.
	Query string
	Args  pgx.NamedArgs
	// Redo has messages count again that an undo has taken back.
	Redo bool
}

// Settle runs the query once, and puts its result in its place. So what is undone is what has been planned and allowed.
func (r *Request) Settle(ctx context.Context, db pg.DB) error {
	var numbers []int64
	var statuses []string
	err := db.QueryRow(ctx, `select array_agg(id), array_agg(status) from (`+r.Query+`) s`, r.Args).Scan(&numbers, &statuses)
	r.Query = `select * from unnest(@numbers::bigint[], @statuses::text[]) s(id, status)`
	r.Args = pgx.NamedArgs{"numbers": numbers, "statuses": statuses}
	return err
}

// Plan is what an undo would do.
type Plan struct {
	// Messages counts those that are selected. Unfinished ones among them would be discarded.
	Messages   int `json:"messages"`
	Unfinished int `json:"unfinished"`
	choose.Tally
	// LeftCount counts the messages that cannot be taken back, and Left has the first of them.
	LeftCount int    `json:"left_count"`
	Left      []Left `json:"left,omitempty"`
	// Obstacles has the first reasons why it cannot be done at all.
	Obstacles []string `json:"obstacles,omitempty"`
	// Version changes with the selection.
	Version string `json:"version"`
}

// Left is a message that cannot be taken back.
type Left struct {
	Message string `json:"message"`
	Why     string `json:"why"`
}

// listed bounds each list in a result.
const listed = 100

// planning is the work on a plan.
type planning struct {
	Plan
	engine   *apply.Engine
	selected map[int64]bool
	// counted has the objects that are in the tally, and unmade, by their types, the ids of those that would go.
	counted map[choose.Object]bool
	unmade  map[string][]string
}

// Foresee changes nothing, and takes no locks.
func Foresee(ctx context.Context, engine *apply.Engine, req Request) (Plan, error) {
	entries, err := pg.All[bulk.Entry](ctx, engine.Pool, `select * from (`+req.Query+`) s order by 1 desc`, req.Args)
	if err != nil {
		return Plan{}, err
	}
	p := &planning{engine: engine, selected: map[int64]bool{}, counted: map[choose.Object]bool{}, unmade: map[string][]string{}}
	p.Messages, p.Unfinished, p.Fields = len(entries), len(entries), map[string]*choose.FieldTally{}
	for _, e := range entries {
		p.selected[e.Number] = true
	}
	for some := range slices.Chunk(entries, batch) {
		err := pg.InTx(ctx, engine.Pool, func(tx pgx.Tx) error {
			messages, err := journal.Undoables(ctx, tx, bulk.Numbers(some))
			p.Unfinished -= len(messages)
			for _, part := range parts(engine, messages, req.Redo) {
				err = errors.Join(err, p.add(ctx, tx, part))
			}
			return err
		})
		if err != nil {
			return Plan{}, err
		}
	}
	err = p.findObstacles(ctx)
	return p.Plan, err
}

func (p *planning) add(ctx context.Context, tx pgx.Tx, part *part) error {
	if err := part.readNames(ctx, tx); err != nil {
		return err
	}
	if err := part.think(ctx, tx, p.selected); err != nil {
		return err
	}
	p.LeftCount += len(part.left)
	for _, l := range part.left[:min(len(part.left), listed-len(p.Left))] {
		i := slices.IndexFunc(part.messages, func(m journal.Undoable) bool { return m.Number == l.Number })
		p.Left = append(p.Left, Left{part.messages[i].Name, l.Why})
	}
	choices := slices.DeleteFunc(part.choices(), func(c *choose.Choice) bool { return p.counted[choose.Object{Type: part.typ, ID: c.ObjectID}] })
	if err := choose.LinkAll(ctx, tx, identity.Known(p.engine.Config.SystemID), choices, nil); err != nil {
		return err
	}
	for _, c := range choices {
		p.counted[choose.Object{Type: part.typ, ID: c.ObjectID}] = true
		fate, changes := c.Fate(sent, part.deleted[c.ObjectID])
		p.Count(fate, 1)
		for _, change := range changes {
			p.Note(part.typ+" "+c.ObjectID, change)
		}
		if part.unmade(c) {
			p.unmade[part.typ] = append(p.unmade[part.typ], c.ObjectID)
		}
	}
	return nil
}

// findObstacles looks for rows that refer to an object which would go, and that the undo itself does not touch.
func (p *planning) findObstacles(ctx context.Context) error {
	touched := func(typ, id string) bool { return p.counted[choose.Object{Type: typ, ID: id}] }
	for _, typ := range slices.Sorted(maps.Keys(p.unmade)) {
		for ids := range slices.Chunk(p.unmade[typ], 5*batch) {
			why, err := table.Dependents(ctx, p.engine.Pool, p.engine.Config.Types, typ, ids, touched)
			if p.Obstacles = append(p.Obstacles, slices.Sorted(maps.Values(why))...); err != nil || len(p.Obstacles) >= listed {
				p.Obstacles = p.Obstacles[:min(len(p.Obstacles), listed)]
				return err
			}
		}
	}
	return nil
}
