package objectops

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/choose"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// Explanation says why each of an object's values stands.
type Explanation struct {
	Type     string `json:"type"`
	ObjectID string `json:"object_id"`
	Deleted  bool   `json:"deleted"`
	// Fields is keyed by paths in Data, and Refs by names.
	Fields map[string]*choose.Reason `json:"fields"`
	Refs   map[string]*choose.Reason `json:"refs"`
	// Records lists the contributions.
	Records []SourceRecord `json:"records"`
	// Pending is what the handler has yet to get, as after a change of the rules.
	Pending *Difference `json:"pending,omitempty"`
}

// SourceRecord names a contribution.
type SourceRecord struct {
	Source  string `json:"source"`
	Record  string `json:"record"`
	Deleted bool   `json:"deleted"`
}

// Explain applies today's rules to what the sources have said about an object.
func (o *Ops) Explain(ctx context.Context, key ops.Key) (*Explanation, error) {
	rules, err := o.rulesFor(key.Type)
	if err != nil {
		return nil, err
	}
	found, err := o.Lookup(ctx, key)
	if err != nil {
		return nil, err
	}
	object := identity.Object{ID: found.ObjectID, Deleted: found.Deleted}
	return pg.FromTx(ctx, o.Pool, func(tx pgx.Tx) (*Explanation, error) {
		return o.explain(ctx, tx, rules, key.Type, object)
	})
}

func (o *Ops) explain(
	ctx context.Context, tx pgx.Tx, rules *choose.Rules, typ string, object identity.Object,
) (*Explanation, error) {
	choices, err := o.choices(ctx, tx, rules, typ, []identity.Object{object})
	if err != nil {
		return nil, err
	}
	c := choices[0]
	e := &Explanation{
		Type: typ, ObjectID: object.ID, Deleted: object.Deleted, Records: []SourceRecord{}, Pending: difference(object, c),
	}
	e.Fields, e.Refs = c.Reasons()
	for _, r := range c.Contributions {
		if message.Reserved(r.Source) {
			continue
		}
		e.Records = append(e.Records, SourceRecord{Source: r.Source, Record: r.Record.String(), Deleted: r.Deleted})
	}
	slices.SortFunc(e.Records, func(a, b SourceRecord) int { return cmp.Compare(a.Source+" "+a.Record, b.Source+" "+b.Record) })
	return e, e.nameMessages(ctx, tx)
}

// nameMessages looks up the messages' names.
func (e *Explanation) nameMessages(ctx context.Context, db pg.DB) error {
	byNumber := map[int64][]*choose.Said{}
	for _, r := range slices.AppendSeq(slices.Collect(maps.Values(e.Fields)), maps.Values(e.Refs)) {
		byNumber[r.Number] = append(byNumber[r.Number], &r.Said)
		for i := range r.Others {
			byNumber[r.Others[i].Number] = append(byNumber[r.Others[i].Number], &r.Others[i])
		}
	}
	delete(byNumber, 0)
	names, err := messageNames(ctx, db, slices.Collect(maps.Keys(byNumber)))
	for number, all := range byNumber {
		for _, said := range all {
			said.Message = names[number]
		}
	}
	return err
}
