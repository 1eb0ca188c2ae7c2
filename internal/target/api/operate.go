package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/feed"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/journal/audit"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/target/held"
	"github.com/crosswalk/crosswalk/internal/text"
)

// ErrNotUnsent means that a target has no such object in line.
var ErrNotUnsent = errors.New("no such object")

// Selection is objects of one target. Without names, it is all that are set aside.
type Selection struct {
	Target string
	Names  []string
	By     audit.Author
}

// Resend gives objects another try at once, and counts them. A create whose outcome is unknown is only looked for again.
func Resend(ctx context.Context, pool *pgxpool.Pool, s Selection) (int64, error) {
	return s.change(ctx, pool, "feed resend", `status in ('refused', 'unknown') or status = 'due' and note <> ''`, resend)
}

func resend(ctx context.Context, tx pgx.Tx, k Key) error {
	_, err := tx.Exec(ctx, `
		update crosswalk.unsent set status = 'due', changed = true, failures = 0, ring_refusal = '',
			due_at = case when lease is null then clock_timestamp() else due_at end,
			note = case status when 'unknown' then note else '' end
		where`+isKey, k.args()...)
	return err
}

// Recreate takes a person's word that the target has no record of the named objects, and has them created.
func Recreate(ctx context.Context, pool *pgxpool.Pool, s Selection) (int64, error) {
	return s.change(ctx, pool, "feed resend --create", `false`, func(ctx context.Context, tx pgx.Tx, k Key) error {
		var b pgx.Batch
		b.Queue(`insert into crosswalk.deleted_records select $1::text, $3::text, entity_id from (`+recordsOf+` limit 1) r`, k.args()...)
		if err := settleByHand(ctx, tx, k, &b); err != nil {
			return err
		}
		return resend(ctx, tx, k)
	})
}

// Identify takes a person's word for the target's id of the one named object, and has the object sent to that record.
func Identify(ctx context.Context, pool *pgxpool.Pool, cfg *config.Config, s Selection, id message.Identifier) (int64, error) {
	return s.change(ctx, pool, "feed resend --id "+id.EntityID, `false`, func(ctx context.Context, tx pgx.Tx, k Key) error {
		if err := link(ctx, tx, cfg, k, id); err != nil {
			return err
		}
		ids, err := pg.Column[string](ctx, tx, recordsOf, k.args()...)
		if err != nil {
			return err
		}
		if len(ids) > 1 {
			return feed.RefusedError(fmt.Sprintf("%s has another id of %s; take that off with starter ids unlink", k.Name(), k.Target))
		}
		if err := settleByHand(ctx, tx, k, &pgx.Batch{}); err != nil {
			return err
		}
		return resend(ctx, tx, k)
	})
}

// Answer takes a person's word on the named objects, which are set aside with two values. With theirs, the target's
// value counts as an edit there. Otherwise the target is sent ours.
func Answer(ctx context.Context, pool *pgxpool.Pool, cfg *config.Config, handlers *handler.Registry, s Selection, theirs bool) (int64, error) {
	action, rd := "feed resend --keep ours", reader{cfg, handlers}
	if theirs {
		action = "feed resend --keep theirs"
	}
	return s.change(ctx, pool, action, `false`, func(ctx context.Context, tx pgx.Tx, k Key) error {
		now, err := rd.read(ctx, tx, k)
		if err != nil {
			return err
		}
		open := slices.DeleteFunc(slices.Clone(now.records), func(r record) bool { return len(r.Questions()) == 0 })
		if len(open) == 0 {
			return feed.RefusedError(k.Name() + " is not set aside with two values")
		}
		var b pgx.Batch
		for _, r := range open {
			c := now.change(r.ID, shown{}, func(r *record) []held.Report {
				edits := r.Answer(theirs)
				// A person has said that the target reports our writes in its own spelling.
				if r.Echoes {
					noteEchoes(&b, k)
				}
				return []held.Report{{Values: edits}}
			})
			if err := c.apply(ctx, tx, rd, k); err != nil {
				return err
			}
		}
		return cmp.Or(resend(ctx, tx, k), pg.Send(ctx, tx, &b))
	})
}

// settleByHand ends any create's intent and then runs b. It refuses an object that a worker may be sending.
func settleByHand(ctx context.Context, tx pgx.Tx, k Key, b *pgx.Batch) error {
	tag, err := tx.Exec(ctx, `update crosswalk.unsent set `+noCreate+`, note = '' where`+isKey+`and status in ('refused', 'unknown')`,
		k.args()...)
	if err != nil {
		return err
	}
	if tag.RowsAffected() == 0 {
		return feed.RefusedError(k.Name() + " is not set aside")
	}
	return pg.Send(ctx, tx, b)
}

// Discard takes objects out of the line until they next change, and counts them. It refuses one whose create is not
// settled, since that change would then create it blindly.
func Discard(ctx context.Context, pool *pgxpool.Pool, s Selection) (int64, error) {
	return s.change(ctx, pool, "feed discard", `status = 'refused'`, func(ctx context.Context, tx pgx.Tx, k Key) error {
		tag, err := tx.Exec(ctx, `
			delete from crosswalk.unsent where`+isKey+`and create_number is null and (lease is null or due_at < now())`, k.args()...)
		if err != nil || tag.RowsAffected() > 0 {
			return err
		}
		return feed.RefusedError(fmt.Sprintf("%s is being sent, or %s may have created it; "+
			"if its status is unknown, resend it with --id or --create", k.Name(), k.Target))
	})
}

// change runs fn on the named objects or else on those that fit an SQL condition, and records that.
func (s Selection) change(
	ctx context.Context, pool *pgxpool.Pool, action, condition string, fn func(context.Context, pgx.Tx, Key) error,
) (int64, error) {
	return pg.FromTx(ctx, pool, func(tx pgx.Tx) (int64, error) {
		keys, err := s.keys(ctx, tx, condition)
		if err != nil || len(keys) == 0 {
			return 0, err
		}
		names := make([]string, len(keys))
		for i, k := range keys {
			names[i] = k.Name()
			if err := fn(ctx, tx, k); err != nil {
				return 0, err
			}
		}
		const mostNamed = 100
		command, flags, _ := strings.Cut(action, " --")
		selection := strings.TrimSuffix(s.Target+" "+text.List(names, mostNamed)+" --"+flags, " --")
		entry, err := audit.Record(ctx, tx, s.By, command, audit.Details{Selection: selection}, "")
		if err != nil {
			return 0, err
		}
		return int64(len(keys)), audit.Count(ctx, tx, entry, int64(len(keys)))
	})
}

func (s Selection) keys(ctx context.Context, tx pgx.Tx, condition string) (keys []Key, _ error) {
	target := message.Normalize(s.Target)
	if len(s.Names) == 0 {
		return pg.All[Key](ctx, tx, `
			select type, object_id, target from crosswalk.unsent where target = $1 and (`+condition+`) for update`, target)
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(s.Names))) {
		entries, err := Named(ctx, tx, name)
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(entries, func(e Entry) bool { return e.Target == target })
		if i < 0 {
			return nil, fmt.Errorf("%w: %q; starter feed outbox lists those of %s", ErrNotUnsent, name, s.Target)
		}
		keys = append(keys, entries[i].Key)
	}
	return keys, nil
}
