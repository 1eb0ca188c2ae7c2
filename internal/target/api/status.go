package api

import (
	"context"
	"strings"
	"time"

	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// Standing counts a target's unsent objects.
type Standing struct {
	Target                         string
	Due, Waiting, Refused, Unknown int64
	// LastRefusal names the object that was last set aside, with the reply.
	LastRefusal string
}

// Standings returns that of each target which has unsent objects.
func Standings(ctx context.Context, db pg.DB) ([]Standing, error) {
	return pg.All[Standing](ctx, db, `
		select target, count(*) filter (where status = 'due'), count(*) filter (where status = 'waiting'),
			count(*) filter (where status = 'refused'), count(*) filter (where status = 'unknown'),
			coalesce((array_agg(type || '/' || object_id || ': ' || note order by noted_at desc)
				filter (where status in ('refused', 'unknown')))[1], '')
		from crosswalk.unsent group by target`)
}

// Has reports whether a target has objects in line.
func Has(ctx context.Context, db pg.DB, target string) (has bool, err error) {
	err = db.QueryRow(ctx, `select exists (select from crosswalk.unsent where target = $1)`, message.Normalize(target)).Scan(&has)
	return has, err
}

// Entry is an object that its target has yet to be told of.
type Entry struct {
	Key
	Status Status
	// Note has the target's reply, or says what the object waits for.
	Note    string
	NotedAt *time.Time
	// ParentType and ParentID name the object that it waits for.
	ParentType, ParentID string
}

const selectEntries = `
	select type, object_id, target, case when status = 'due' and note <> '' then 'retrying' else status end, note, noted_at,
		case status when 'waiting' then parent_type else '' end, case status when 'waiting' then parent_id else '' end
	from crosswalk.unsent `

// List streams the objects that are held up, of one target unless that is empty. withDue adds the others.
func List(ctx context.Context, db pg.DB, target string, withDue bool, emit func(Entry) error) error {
	return pg.Each(ctx, db, emit, selectEntries+`
		where $1 in ('', target) and ($2 or status <> 'due' or note <> '') order by target, due_at`, message.Normalize(target), withDue)
}

// Of returns where an object stands with each target that has yet to be told of it.
func Of(ctx context.Context, db pg.DB, typ, objectID string) ([]Entry, error) {
	return pg.All[Entry](ctx, db, selectEntries+`where (type, object_id) = ($1, $2) order by target`, typ, objectID)
}

// Cause follows an object's waits to the last one that is in line, which may be itself.
func Cause(ctx context.Context, db pg.DB, e Entry) (Entry, error) {
	for seen := map[Key]bool{}; e.Status == Waiting && !seen[e.Key]; {
		seen[e.Key] = true
		parent, err := pg.First[Entry](ctx, db, selectEntries+`where`+isKey, e.ParentType, e.ParentID, e.Target)
		if err != nil || parent == nil {
			return e, err
		}
		e = *parent
	}
	return e, nil
}

// LastError returns a target's last failure, unless a call has gone well since.
func LastError(ctx context.Context, db pg.DB, target string) (string, error) {
	found, err := pg.Column[string](ctx, db, `select last_error from crosswalk.targets where name = $1`, target)
	return strings.Join(found, ""), err
}

// Named returns the objects that are called TYPE/ID. Either part may hold a slash.
func Named(ctx context.Context, db pg.DB, name string) (entries []Entry, _ error) {
	for i, r := range name {
		if r != '/' {
			continue
		}
		found, err := Of(ctx, db, name[:i], name[i+1:])
		if err != nil {
			return nil, err
		}
		entries = append(entries, found...)
	}
	return entries, nil
}

// Record is one that a target has, or had, of an object.
type Record struct {
	Key
	ID      string
	Deleted bool
}

// Records returns those that targets have of an object.
func Records(ctx context.Context, db pg.DB, typ, objectID string) ([]Record, error) {
	return pg.All[Record](ctx, db, `
		select type, object_id, system_id, entity_id, exists (
			select from crosswalk.deleted_records d where (d.type, d.system_id, d.entity_id) = (i.type, i.system_id, i.entity_id))
		from crosswalk.identifiers i where (type, object_id) = ($1, $2) and system_id || '' in (select name from crosswalk.targets)
		order by system_id, created_at`, typ, objectID)
}
