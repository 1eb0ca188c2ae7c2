// Package audit keeps the trail of what operators did.
package audit

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/step"
	"github.com/crosswalk/crosswalk/internal/text"
)

// Author is who asked for a change, and why.
type Author = step.Author

// Details says what a change was about.
type Details struct {
	Type        string   `json:"type,omitempty"`
	ObjectID    string   `json:"object_id,omitempty"`
	From        []string `json:"from,omitempty"`
	Identifiers []string `json:"identifiers,omitempty"`
	File        string   `json:"file,omitempty"`
	// Left is the first of what an unmerge could not move.
	Left []string `json:"left,omitempty"`
	// Evidence is what has spoken for the merge of look-alikes. It names fields, and no value.
	Evidence string `json:"evidence,omitempty"`
	// Selection is the names or filters of a retry, suspend, discard or replay.
	Selection string `json:"selection,omitempty"`
	Force     bool   `json:"force,omitempty"`
}

// Entry is one change.
type Entry struct {
	ID int64     `json:"id"`
	At time.Time `json:"at"`
	Author
	Action  string  `json:"action"`
	Details Details `json:"details"`
	// Changed counts the items or identifiers that it changed.
	Changed int64 `json:"changed"`
}

const columns = `id, at, actor, why, action, details, changed`

// Record adds an entry and returns its id. requestID may be empty.
func Record(ctx context.Context, db pg.DB, by Author, action string, details Details, requestID string) (id int64, err error) {
	err = db.QueryRow(ctx, `
		insert into crosswalk.audit (actor, why, action, details, request_id, attempt)
		values ($1, $2, $3, $4, nullif($5, ''), nullif($6, '')) returning id`,
		text.Clip(by.Actor, 256), text.Clip(by.Why, 4096), action, details, requestID, by.Attempt).Scan(&id)
	return id, err
}

// Withdraw removes the entry of a change that did not take place.
func Withdraw(ctx context.Context, db pg.DB, id int64) error {
	_, err := db.Exec(ctx, `delete from crosswalk.audit where id = $1`, id)
	return err
}

// ByAttempt returns the first entry under an attempt's key, or nil. same says whether the request was the same too.
func ByAttempt(ctx context.Context, db pg.DB, attempt string) (e *Entry, same bool, err error) {
	type row struct {
		Entry
		Same bool
	}
	r, err := pg.First[row](ctx, db, `
		select `+columns+`, attempt = $1 from (
			select * from crosswalk.audit where left(attempt, 32) = left($1, 32) and attempt is not null offset 0
		) a order by id limit 1`, attempt)
	if r == nil {
		return nil, false, err
	}
	return &r.Entry, r.Same, nil
}

// Count adds to what an entry has changed.
func Count(ctx context.Context, db pg.DB, id, changed int64) error {
	_, err := db.Exec(ctx, `update crosswalk.audit set changed = changed + $2 where id = $1`, id, changed)
	return err
}

// Lock returns an entry, and keeps others from working on it until the transaction ends.
func Lock(ctx context.Context, tx pgx.Tx, id int64) (*Entry, error) {
	return pg.First[Entry](ctx, tx, `select `+columns+` from crosswalk.audit where id = $1 for no key update`, id)
}

// AuthorOf returns who has made an entry, and why.
func AuthorOf(ctx context.Context, db pg.DB, id int64) (by Author, err error) {
	err = db.QueryRow(ctx, `select actor, why from crosswalk.audit where id = $1`, id).Scan(&by.Actor, &by.Why)
	return by, err
}

// ByRequest returns the entry of a request that was carried out, or nil.
func ByRequest(ctx context.Context, db pg.DB, requestID string) (*Entry, error) {
	return pg.First[Entry](ctx, db, `select `+columns+` from crosswalk.audit where request_id = $1`, requestID)
}

// Filter selects entries. An empty field selects all.
type Filter struct {
	Type, ObjectID, Actor, Action string
	// Types, unless it is nil, keeps those about one of them, and those of Own.
	Types []string
	Own   string
	// Before keeps those with a lower id.
	Before int64
}

// List streams the newest entries first. A limit of 0 means all.
func List(ctx context.Context, db pg.DB, f Filter, limit int, fn func(Entry) error) error {
	where, args := "true", pgx.NamedArgs{
		"type": f.Type, "object": f.ObjectID, "actor": f.Actor, "action": f.Action, "before": f.Before, "types": f.Types, "own": f.Own, "limit": limit,
	}
	add := func(wanted bool, condition string) {
		if wanted {
			where += " and " + condition
		}
	}
	add(f.Type != "", `details ->> 'type' = @type`)
	add(f.Actor != "", `lower(actor) = lower(@actor)`)
	add(f.Action != "", `action = lower(@action)`)
	add(f.ObjectID != "", `id = any(array(select id from crosswalk.audit where details ->> 'object_id' = @object or details -> 'from' ? @object))`)
	add(f.Before != 0, `id < @before`)
	add(f.Types != nil, `(details ->> 'type' = any(@types::text[]) or actor = @own and not details ? 'type')`)
	return pg.Each(ctx, db, fn, `select `+columns+` from crosswalk.audit where `+where+` order by id desc limit nullif(@limit::bigint, 0)`, args)
}

// Actions returns those that any entry has.
func Actions(ctx context.Context, db pg.DB) ([]string, error) {
	return pg.Column[string](ctx, db, `select action from `+pg.Distinct("action", "crosswalk.audit", "true")+` a`)
}

// MostFollowed bounds the messages that an entry keeps track of.
const MostFollowed = 1000

// Follow notes messages that an action has stored or retried, so that its author can be told how they end.
func Follow(ctx context.Context, db pg.DB, id int64, numbers []int64) error {
	if len(numbers) == 0 {
		return nil
	}
	_, err := db.Exec(ctx, `update crosswalk.audit set followed = (followed || $2::bigint[])[:$3] where id = $1`,
		id, numbers[:min(len(numbers), MostFollowed)], MostFollowed)
	return err
}

// Followed returns those.
func Followed(ctx context.Context, db pg.DB, id int64) ([]int64, error) {
	return pg.Column[int64](ctx, db, `select unnest(followed) from crosswalk.audit where id = $1`, id)
}

// Leave notes what an unmerge could not move.
func Leave(ctx context.Context, db pg.DB, id int64, left []string) error {
	if len(left) == 0 {
		return nil
	}
	_, err := db.Exec(ctx, `update crosswalk.audit set details = details || jsonb_build_object('left', $2::text[]) where id = $1`, id, left)
	return err
}
