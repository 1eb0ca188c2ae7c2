package export

import (
	"cmp"
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/text"
)

// deleteAll sends a delete for each member that needs one. A member leaves in the transaction that stores its delete.
func (e *Export) deleteAll(ctx context.Context, tx pgx.Tx, members []member, reports []Missing) ([]intake.Receipt, error) {
	deletes, leaving, err := e.deletesOf(ctx, tx, members, reports)
	if err != nil {
		return nil, err
	}
	_, err = tx.Exec(ctx, `delete from crosswalk.export_members where mapping = $1 and id = any($2::bigint[])`, e.Mapping, leaving)
	if err != nil || len(deletes) == 0 {
		return nil, err
	}
	receipts, err := e.Store(ctx, tx, e.Config, deletes)
	for i := range receipts {
		if receipts[i].Err != nil {
			return nil, fmt.Errorf("delete a missing record: %w", receipts[i].Err)
		}
	}
	return receipts, err
}

// deletesOf notes in its report why a member needs no delete.
func (e *Export) deletesOf(ctx context.Context, tx pgx.Tx, members []member, reports []Missing) (deletes []intake.Record, leaving []int64, _ error) {
	all := subjectsOf(members)
	standings, err := e.standings(ctx, tx, all)
	if err != nil {
		return nil, nil, err
	}
	elsewhere, err := e.seenElsewhere(ctx, tx, all, standings)
	if err != nil {
		return nil, nil, err
	}
	for i, m := range members {
		leaves := true
		switch last := standings[i].said; {
		case elsewhere[i]:
			reports[i].Note = "the export has its object under another identifier"
		case last.Deletes && e.counts(m.Type, last.Status):
			reports[i].Note = "its source has deleted it already"
		case last.Number > cmp.Or(m.Reported, e.began) && !last.Deletes:
			// The next export decides, unless it was gone before and has come back by another way.
			reports[i].Note, leaves = "its source has sent it since", m.Reported != 0
		case e.MayDelete != nil && !e.MayDelete(m.Source):
			reports[i].Note, leaves = "the sender may not send as "+m.Source, false
		default:
			deletes = append(deletes, e.deleteOf(m))
		}
		if leaves {
			leaving = append(leaving, m.ID)
		}
	}
	return deletes, leaving, nil
}

// deleteOf names the message by the member's id, since names outlive what is erased.
func (e *Export) deleteOf(m member) intake.Record {
	suffix := fmt.Sprintf("#missing-%d", m.ID)
	return intake.Single(e.Config.Rules().Check(&message.Message{
		MessageID: text.Clip(e.Mapping+":"+e.ID, e.Config.MaxIDBytes-len(suffix)) + suffix,
		Source:    m.Source, Type: m.Type, Operation: message.Delete,
		ID: []message.Identifier{{SystemID: m.System, EntityID: m.Entity}},
	}))
}

// seenElsewhere says, by their places, which subjects' objects the export has had under another identifier: one that the
// map leads to the same object, or that the last message, still queued, will add to it. Two records that are remembered
// apart are two, and the delete of one leaves the other.
func (e *Export) seenElsewhere(ctx context.Context, tx pgx.Tx, all []subject, standings []standing) (map[int]bool, error) {
	objectIDs, numbers := make([]string, len(all)), make([]int64, len(all))
	for i, s := range standings {
		objectIDs[i], numbers[i] = s.ObjectID, s.Number
	}
	type row struct {
		Position int
		Member   int64
	}
	c, seen := columnsOf(all), map[int]bool{}
	return seen, pg.Each(ctx, tx, func(r row) error {
		seen[r.Position-1] = seen[r.Position-1] || e.seen.has(r.Member)
		return nil
	}, `
		select k.n, m.id from unnest($1::text[], $2::text[], $3::bigint[], $4::text[], $5::text[], $8::text[])
			with ordinality k(type, object_id, item_id, system_id, entity_id, source, n)
		cross join lateral (
			select system_id, entity_id from crosswalk.claims c where c.item_id = k.item_id
			union all
			select $7, k.object_id
			union all
			select system_id, entity_id from crosswalk.identifiers i where i.type = k.type and i.object_id = any(array(
				select object_id from crosswalk.identifiers o
				where (o.type, o.system_id, o.entity_id) = (k.type, k.system_id, k.entity_id)
				union all select k.object_id))
		) alias cross join lateral (
			select id from crosswalk.export_members m
			where (m.type, m.system_id, m.entity_id, m.mapping || '') = (k.type, alias.system_id, alias.entity_id, $6) offset 0
		) m
		where 2 > (
			select count(*) from (values (k.system_id, k.entity_id), (alias.system_id, alias.entity_id)) r(system_id, entity_id) where exists (
				select from crosswalk.contributions c
				where (c.type, c.system_id, c.entity_id, c.source) = (k.type, r.system_id, r.entity_id, k.source) and not deleted offset 0))`,
		c.types, objectIDs, numbers, c.systems, c.entities, e.Mapping, e.Config.SystemID, c.sources)
}
