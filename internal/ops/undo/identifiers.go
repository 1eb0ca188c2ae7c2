package undo

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/choose"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// unlearn takes off some objects the identifiers that only undone messages have joined to them.
func (p *part) unlearn(ctx context.Context, tx pgx.Tx, objectIDs []string) error {
	if p.redo || len(objectIDs) == 0 {
		return nil
	}
	taught, err := identity.TaughtByUndone(ctx, tx, p.typ, objectIDs)
	if err != nil {
		return err
	}
	var keys []int64
	for _, t := range taught {
		keys = append(keys, journal.Mention(p.typ, t.Identifier, journal.About), journal.Mention(p.typ, t.Identifier, journal.Refers))
	}
	naming, err := journal.StillNaming(ctx, tx, keys)
	if err != nil {
		return err
	}
	states := map[string]*choose.State{}
	for _, s := range p.all {
		states[s.ObjectID] = s
	}
	var b pgx.Batch
	for i, t := range taught {
		// Without its id, a target's record would be made a second time.
		atTarget := p.engine.Config.Feed.APIs(p.typ)[t.SystemID] != nil
		if len(naming[keys[2*i]])+len(naming[keys[2*i+1]]) == 0 && !states[t.ObjectID].Uses(t.Identifier) && !atTarget {
			identity.Unlearn(&b, p.typ, t)
			choose.MarkHistory(&b, p.typ, t.ObjectID, t.Identifier)
		}
	}
	return pg.Send(ctx, tx, &b)
}

// relearn gives them back.
func (p *part) relearn(ctx context.Context, tx pgx.Tx) error {
	if !p.redo {
		return nil
	}
	var named message.Keys
	var objectIDs []string
	for _, m := range p.messages {
		named.Add(p.typ, p.named[m.Number]...)
		objectIDs = append(objectIDs, m.ObjectID)
	}
	var b pgx.Batch
	identity.Relearn(&b, p.typ, objectIDs, named, p.numbers())
	return pg.Send(ctx, tx, &b)
}
