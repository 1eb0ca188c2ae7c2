package api

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// An object may lose a record, or get another, while none of its values changes. The feed tells nothing of that.

// repoint puts an object in line whose referrers may hold the id of a record that no longer stands for it.
func repoint(b *pgx.Batch, k Key) {
	enqueue(b, k, "")
	b.Queue(`update crosswalk.unsent set repoint = true where`+isKey, k.args()...)
}

// Parted is for two objects of which one has given identifiers to the other. They are sent again, with what refers to them.
func Parted(ctx context.Context, tx pgx.Tx, cfg *config.Config, typ, from, to string) error {
	return atTargetsOf(ctx, tx, targets(cfg), typ, []string{from, to}, func(b *pgx.Batch, target string) {
		repoint(b, Key{typ, from, target})
		repoint(b, Key{typ, to, target})
	})
}

// Relinked is for an object whose ids in a system an operator has changed. If that is a target, the object is sent again,
// with what refers to it. One that is left without a record is not: a link may follow, and a new record would be a duplicate.
func Relinked(ctx context.Context, tx pgx.Tx, cfg *config.Config, k Key) error {
	if cfg.Feed.TargetFor(k.Target).API == nil {
		return nil
	}
	ids, err := RecordsOf(ctx, tx, k)
	if err != nil || len(ids) == 0 {
		return err
	}
	var b pgx.Batch
	repoint(&b, k)
	return pg.Send(ctx, tx, &b)
}

// joined is for a merge. The kept object may have had no record, and now has the other's.
func joined(ctx context.Context, tx pgx.Tx, cfg *config.Config, typ, keep, drop string) error {
	takers := slices.Collect(maps.Keys(cfg.Feed.APIs(typ)))
	return atTargetsOf(ctx, tx, takers, typ, []string{keep, drop}, func(b *pgx.Batch, target string) { enqueue(b, Key{typ, keep, target}, "") })
}

// targets returns the system ids of all API targets. One that does not take a type may still be sent references to it, as to a code list.
func targets(cfg *config.Config) (all []string) {
	for name, t := range cfg.Feed.Targets {
		if t.API != nil {
			all = append(all, message.Normalize(name))
		}
	}
	return all
}

// atTargetsOf sends what queue adds for each of some targets that has had a record of one of the objects.
func atTargetsOf(ctx context.Context, tx pgx.Tx, among []string, typ string, objectIDs []string, queue func(*pgx.Batch, string)) error {
	if len(among) == 0 {
		return nil
	}
	holders, err := pg.Column[string](ctx, tx, `
		select distinct system_id from crosswalk.identifiers
		where type = $1 and object_id = any($2::text[]) and system_id || '' = any($3::text[]) order by 1`,
		typ, objectIDs, among)
	if err != nil {
		return err
	}
	var b pgx.Batch
	for _, target := range holders {
		queue(&b, target)
	}
	return pg.Send(ctx, tx, &b)
}

// repointOnly is for an object that the target knows only by the references to it. It is one transaction,
// since an object of such a type that stayed in line after a crash would be set aside.
func (j *job) repointOnly(ctx context.Context) (ending, error) {
	err := j.inTx(ctx, func(tx pgx.Tx) error {
		if err := j.enqueueReferrers(ctx, tx); err != nil {
			return err
		}
		return j.write(ctx, tx, done)
	})
	if handler.AtFault(err, true) {
		return j.retry("what refers to it cannot be read: " + err.Error()), nil
	}
	return ending{recorded: true}, err
}

// enqueueReferrers puts the objects in line that refer to this one, if they have a record or may be getting one.
func (j *job) enqueueReferrers(ctx context.Context, tx pgx.Tx) error {
	var referrers []handler.Ref
	err := handler.Guard(ctx, tx, time.Duration(j.config.Policy(j.Type).Timeout), func(ctx context.Context, tx pgx.Tx) (err error) {
		referrers, err = j.handlers.Referrers(ctx, tx, j.Type, j.ObjectID, 0)
		return err
	})
	if err != nil {
		return err
	}
	var types, ids []string
	for _, r := range referrers {
		if j.apis[r.Type] != nil {
			types, ids = append(types, r.Type), append(ids, r.ID)
		}
	}
	var b pgx.Batch
	// A change since the lease may be a newer reason, and brings the object round again. Its reference to itself is none, so this goes first.
	b.Queue(`update crosswalk.unsent set repoint = false where`+isLeased+`and not changed`, j.leased()...)
	b.Queue(`
		insert into crosswalk.unsent as u (type, object_id, target, first_sync)
		select distinct r.type, r.id, $3::text, false from unnest($1::text[], $2::text[]) r(type, id)
		where exists (`+records("r.type", "r.id", "$3")+` offset 0)
		or exists (select from crosswalk.unsent where (type, object_id, target) = (r.type, r.id, $3) offset 0)
		order by 1, 2
		on conflict (type, object_id, target) do update set`+dueAgain, types, ids, j.Target)
	return pg.Send(ctx, tx, &b)
}
