package export

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// A source that is also an API target differs in two ways. A message of its that only repeats our write reaches no
// contribution, and is its last word all the same. And after our write, its last word again may be a value that a person has set back.

// isTarget reports whether Crosswalk writes to a source.
func (e *Export) isTarget(source string) bool { return e.Config.Feed.TargetFor(source).API != nil }

// addReports corrects the standings of messages from such a source.
func (e *Export) addReports(ctx context.Context, tx pgx.Tx, messages []*message.Parsed, standings []standing) error {
	var reports []*standing
	var records []subject
	var objectIDs []string
	for i, m := range messages {
		if e.isTarget(m.Source) && m.Operation != message.Identify {
			reports, records, objectIDs = append(reports, &standings[i]), append(records, memberOf(m)), append(objectIDs, standings[i].ObjectID)
		}
	}
	if len(reports) == 0 {
		return nil
	}
	type row struct {
		Place       int
		Overwritten bool
		said
	}
	c := columnsOf(records)
	// A message that lacks the target's own id is about its object's record there.
	return pg.Each(ctx, tx, func(r row) error {
		s := reports[r.Place-1]
		if s.overwritten = s.overwritten || r.Overwritten; r.Number > s.Number {
			s.said = r.said
		}
		return nil
	}, `
		select k.n, h.untold or h.told is not null and m.id is null,
			coalesce(m.id, 0), m.digest, coalesce(m.status, ''), coalesce(m.operation = 'delete', false)
		from unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::text[]) with ordinality k(source, type, system_id, entity_id, object_id, n)
		cross join lateral (
			select k.entity_id where k.system_id = k.source
			union all
			select entity_id from crosswalk.identifiers i
			where k.system_id <> k.source and (i.type, i.object_id) = (k.type, k.object_id) and i.system_id || '' = k.source
		) own cross join lateral (
			select untold, told from crosswalk.held h where (h.type, h.system_id, h.entity_id) = (k.type, k.source, own.entity_id) offset 0
		) h left join lateral (
			select id, digest, status, operation from crosswalk.messages where id = h.told and undone_by is null offset 0
		) m on true`,
		c.sources, c.types, c.systems, c.entities, objectIDs)
}
