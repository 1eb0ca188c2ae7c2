package choose

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/owner"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// prune removes old history, and adds old sayings to their contributions' bases.
func prune(ctx context.Context, p owner.Pruning) (removed int64, err error) {
	for n := int64(owner.Batch); n == owner.Batch; removed += n {
		tag, err := p.Pool.Exec(ctx, `
			delete from crosswalk.history where ctid = any(array(
				select ctid from crosswalk.history where at < now() - $1::interval order by at limit $2))`, p.Keep, owner.Batch)
		if err != nil {
			return removed, err
		}
		n = tag.RowsAffected()
	}
	type record struct{ Type, System, Entity, Source string }
	for {
		old, err := pg.All[record](ctx, p.Pool, `
			select distinct type, system_id, entity_id, source from (
				select * from crosswalk.sayings where at < now() - $1::interval and message <> 0 order by at limit $2) s
			order by 1`, p.Keep, owner.Batch/10)
		if err != nil || len(old) == 0 {
			return removed, err
		}
		err = pg.InTx(ctx, p.Pool, func(tx pgx.Tx) error {
			if err := identity.LockTypes(ctx, tx, old[0].Type); err != nil {
				return err
			}
			rules := RulesFor(p.Config, old[0].Type)
			for _, r := range old {
				if r.Type == old[0].Type {
					if err := rules.condense(ctx, tx, r.Type, message.Identifier{SystemID: r.System, EntityID: r.Entity}, r.Source, p.Keep); err != nil {
						return err
					}
				}
			}
			return nil
		})
		if err != nil {
			return removed, err
		}
	}
}

// condense makes a base of a record's old sayings, and of any younger ones that belong before them.
func (r *Rules) condense(ctx context.Context, tx pgx.Tx, typ string, record message.Identifier, source string, keep time.Duration) error {
	key := []any{typ, record.SystemID, record.EntityID, source}
	expired, err := pg.Column[int64](ctx, tx,
		`select message from crosswalk.sayings where `+ofRecord+` and (message = 0 or at < now() - $5::interval)`, append(key, keep)...)
	if err != nil {
		return err
	}
	states, err := Load(ctx, tx, "", []Subject{{Aliases: message.Reference{Type: typ, ID: []message.Identifier{record}}}})
	if err != nil {
		return err
	}
	s := states[0]
	s.Contributions = slices.DeleteFunc(s.Contributions, func(c *Contribution) bool { return c.Source != source || !c.Logged })
	s.wanted = s.Contributions
	if err := ReadLogs(ctx, tx, s); err != nil {
		return err
	}
	if len(s.Contributions) > 0 {
		expired = s.Contributions[0].condense(r, expired)
	} else {
		expired = nil // All are undone. One may have the patch of another, so they go together.
	}
	var b pgx.Batch
	b.Queue(`delete from crosswalk.sayings where `+ofRecord+` and ($5::bigint[] is null or message = any($5))`, append(key, expired)...)
	if err := Save(&b, s); err != nil {
		return err
	}
	return pg.Send(ctx, tx, &b)
}

// condense returns the numbers of the sayings that are to go.
func (c *Contribution) condense(r *Rules, expired []int64) []int64 {
	gone := map[int64]bool{}
	for _, number := range expired {
		gone[number] = true
	}
	ordered, end := inOrder(c.log), 0
	for i, s := range ordered {
		if gone[s.Number] || gone[s.Follows] && s.Follows != 0 {
			end = i + 1
		}
	}
	var base sum
	for _, s := range ordered[:end] {
		base, gone[s.Number] = r.plus(base, s), true
	}
	for _, s := range slices.Backward(c.log) {
		gone[s.Follows] = gone[s.Follows] || s.Follows != 0 && gone[s.Number] && !s.Undone
	}
	if end > 0 {
		base.Since = max(base.Since, base.Mark.Message)
		c.Since, c.added = base.Since, append(c.added, &saying{Base: &base, Patch: base.said})
	}
	// The first of those that repeat a patch which goes takes it over.
	heirs := map[int64]int64{}
	for _, s := range c.log {
		if s.Same != 0 && gone[s.Same] && !gone[s.Number] {
			from := s.Same
			s.Same, heirs[from], c.added = heirs[from], cmp.Or(heirs[from], s.Number), append(c.added, s)
		}
	}
	c.Patched, c.Digest, c.unsaved = 0, nil, true
	maps.DeleteFunc(gone, func(_ int64, goes bool) bool { return !goes })
	return slices.Collect(maps.Keys(gone))
}
