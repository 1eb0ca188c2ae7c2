package outbound

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/crosswalk/crosswalk/internal/feed"
	"github.com/crosswalk/crosswalk/internal/journal/audit"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/target/api"
	"github.com/crosswalk/crosswalk/internal/text"
)

// Standing is where a target is.
type Standing struct {
	Name string `json:"name"`
	// Due counts the messages in line, Refused those that are set aside, and Held those that wait behind them.
	Due     int64 `json:"due"`
	Refused int64 `json:"refused"`
	Held    int64 `json:"held"`
	// Unknown counts, of the refused, the objects that an API target may have created.
	Unknown     int64  `json:"unknown,omitempty"`
	LastError   string `json:"last_error"`
	LastRefusal string `json:"last_refusal"`
	// PausedUntil is set while the target's Retry-After lasts.
	PausedUntil *time.Time `json:"paused_until,omitempty"`
	// Failures counts those in a row.
	Failures int `json:"-"`
}

// Standings returns that of each target which has had a message.
func Standings(ctx context.Context, db pg.DB) ([]Standing, error) {
	standings, err := pg.All[Standing](ctx, db, `
		select name, coalesce(total - refused - held, 0), coalesce(refused, 0), coalesce(held, 0), 0, coalesce(last_error, ''),
			coalesce((select message_id || ': ' || refusal from crosswalk.outbox where id = latest), ''),
			case when not_before > now() then not_before end, coalesce(failures, 0)
		from crosswalk.targets full join (
			select target as name, count(*) as total, count(refusal) as refused, count(*) filter (where held) as held,
				max(id) filter (where refusal is not null) as latest
			from crosswalk.outbox group by target) o using (name)
		where not starts_with(name, $1) order by name`, api.NoTarget)
	if err != nil {
		return nil, err
	}
	unsent, err := api.Standings(ctx, db)
	for _, u := range unsent {
		i, found := slices.BinarySearchFunc(standings, u.Target, func(s Standing, name string) int { return cmp.Compare(s.Name, name) })
		if !found {
			standings = slices.Insert(standings, i, Standing{Name: u.Target})
		}
		s := &standings[i]
		s.Due, s.Held, s.Refused, s.Unknown = s.Due+u.Due, s.Held+u.Waiting, s.Refused+u.Refused+u.Unknown, u.Unknown
		s.LastRefusal = cmp.Or(u.LastRefusal, s.LastRefusal)
	}
	return standings, err
}

// Entry is a message that its target has not taken or, for an API target, an object. That is named TYPE/ID, and has no body.
type Entry struct {
	Target    string `json:"target"`
	MessageID string `json:"message_id"`
	Type      string `json:"type"`
	ObjectID  string `json:"object_id"`
	// Status is due, refused or held or, for an object, an api.Status.
	Status    string          `json:"status"`
	Refusal   string          `json:"refusal,omitempty"`
	RefusedAt *time.Time      `json:"refused_at,omitempty"`
	Body      json.RawMessage `json:"body"`
}

// List streams the refused and held messages in order, of one target unless that is empty. withDue adds the others.
func List(ctx context.Context, db pg.DB, target string, withDue bool, emit func(Entry) error) error {
	err := pg.Each(ctx, db, emit, `
		select target, message_id, coalesce(object_type, ''), coalesce(object_id, ''),
			case when refusal is not null then 'refused' when held then 'held' else 'due' end,
			coalesce(refusal, ''), refused_at, body::json
		from crosswalk.outbox where $1 in ('', target) and ($2 or refusal is not null or held) order by target, id`,
		target, withDue)
	if err != nil {
		return err
	}
	return api.List(ctx, db, target, withDue, func(u api.Entry) error {
		e := Entry{Target: u.Target, MessageID: u.Name(), Type: u.Type, ObjectID: u.ObjectID, Status: string(u.Status), Refusal: u.Note}
		if u.Status == api.Refused || u.Status == api.Unknown {
			e.RefusedAt = u.NotedAt
		}
		return emit(e)
	})
}

// ErrUnknown means that a target's outbox has no such message.
var ErrUnknown = errors.New("no such message")

// Resend puts refused messages back in line, and returns how many. With no ids, it takes all of the target's.
func Resend(ctx context.Context, pool *pgxpool.Pool, by audit.Author, target string, ids []string) (int64, error) {
	return change(ctx, pool, by, "feed resend", target, ids,
		`update crosswalk.outbox set refusal = null, refused_at = null where refusal is not null and body <> 'null' and`)
}

// Discard removes messages, and returns how many. With no ids, it takes all that the target has refused.
func Discard(ctx context.Context, pool *pgxpool.Pool, by audit.Author, target string, ids []string) (int64, error) {
	return change(ctx, pool, by, "feed discard", target, ids, `delete from crosswalk.outbox where`)
}

// change completes a statement with the selection, runs it and records it. The messages that were held behind those
// go back in line, where the sender holds them again if there is still a reason.
func change(
	ctx context.Context, pool *pgxpool.Pool, by audit.Author, action, target string, ids []string, statement string,
) (int64, error) {
	return pg.FromTx(ctx, pool, func(tx pgx.Tx) (int64, error) {
		if err := pg.Lock(ctx, tx, "target", target); err != nil {
			return 0, err
		}
		var changed, types, objects []string
		type row struct{ MessageID, Type, ObjectID string }
		err := pg.Each(ctx, tx, func(r row) error {
			changed, types, objects = append(changed, r.MessageID), append(types, r.Type), append(objects, r.ObjectID)
			return nil
		}, statement+`
			target = $1 and case when cardinality($2::text[]) > 0 then message_id = any($2) else refusal is not null end
			returning message_id, coalesce(object_type, ''), coalesce(object_id, '')`, target, ids)
		if err != nil {
			return 0, err
		}
		for _, id := range ids {
			if !slices.Contains(changed, id) {
				return 0, fmt.Errorf("%w for %s: %q; starter feed outbox lists those of %s", ErrUnknown, action, id, target)
			}
		}
		if len(changed) == 0 {
			return 0, nil
		}
		_, err = tx.Exec(ctx, `
			update crosswalk.outbox set held = false
			where target = $1 and held and (object_type, object_id) in (select * from unnest($2::text[], $3::text[]))`,
			target, types, objects)
		if err != nil {
			return 0, err
		}
		const mostNamed = 100
		entry, err := audit.Record(ctx, tx, by, action, audit.Details{Selection: target + " " + text.List(changed, mostNamed)}, "")
		if err != nil {
			return 0, err
		}
		return int64(len(changed)), audit.Count(ctx, tx, entry, int64(len(changed)))
	})
}

// UnderWay reports whether a change of an object is in a target's outbox, or has yet to get there.
func UnderWay(ctx context.Context, db pg.DB, target, typ, objectID string) (underWay bool, err error) {
	err = db.QueryRow(ctx, `
		select exists (select from crosswalk.outbox where (target, object_type, object_id) = ($1, $2, $3))
		or exists (
			select from (
				select kind, via from crosswalk.new_events where (object_type, object_id) = ($2, $3)
				union all
				select kind, via from crosswalk.events where object_id collate "C" = $3 and object_type = $2
				and number > (select watermark from crosswalk.consumers where name = $4)) e
			where kind = $5 and $1 <> all(coalesce(via, '{}')))`, target, typ, objectID, Name, feed.Modified).Scan(&underWay)
	return underWay, err
}

// StatusOf returns an Entry's Status and Refusal for an object, or nothing if the target has been told of all its changes.
func StatusOf(ctx context.Context, db pg.DB, target, typ, objectID string) (status, note string, _ error) {
	unsent, err := api.Of(ctx, db, typ, objectID)
	if err != nil {
		return "", "", err
	}
	if i := slices.IndexFunc(unsent, func(e api.Entry) bool { return e.Target == target }); i >= 0 {
		return string(unsent[i].Status), unsent[i].Note, nil
	}
	err = db.QueryRow(ctx, `
		select case when count(refusal) > 0 then 'refused' when count(*) > 0 then 'due'
			when exists (select from crosswalk.withheld where (type, object_id) = ($2, $3)) then 'waiting' else '' end, coalesce(max(refusal), '')
		from crosswalk.outbox where (target, object_type, object_id) = ($1, $2, $3)`, target, typ, objectID).Scan(&status, &note)
	return status, note, err
}
