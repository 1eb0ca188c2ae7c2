package export

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/pg"
)

// Confirms reports whether a record may be missing for good if this export lacks it. It is known after Begin.
func (e *Export) Confirms() bool { return e.confirms }

func (e *Export) findLacks(ctx context.Context, tx pgx.Tx) error {
	return tx.QueryRow(ctx, `
		select exists (select from crosswalk.export_members where mapping = $1 and lacked < $2 and ($3 or reported is null))`,
		e.Mapping, e.began, e.Delete).Scan(&e.confirms)
}

// lackedBefore returns those of the members that enough exports in a row have lacked, and notes the others for the next.
func (e *Export) lackedBefore(ctx context.Context, members []int64) (confirmed []int64, err error) {
	for some := range slices.Chunk(members, scanPage) {
		var again []int64
		err := e.transact(ctx, func(tx pgx.Tx) (err error) {
			if err := e.noteLacks(ctx, tx, some); err != nil {
				return err
			}
			again, err = pg.Column[int64](ctx, tx, `
				select id from crosswalk.export_members where mapping = $1 and id = any($2::bigint[]) and lacked < case
					when $4 then (select max(began) from crosswalk.exports where mapping = $1 and began < $3 and last_member is not null)
					else $3 end
				order by id`, e.Mapping, some, e.began, e.Thrice)
			return err
		})
		if err != nil {
			return nil, err
		}
		confirmed = append(confirmed, again...)
	}
	e.Summary.Lacking = len(members) - len(confirmed)
	return confirmed, nil
}

// noteLacks begins the count for each member that has none. One that its source has sent since it was first lacked was
// there all along, so its count begins anew.
func (e *Export) noteLacks(ctx context.Context, tx pgx.Tx, ids []int64) error {
	members, err := e.members(ctx, tx, ids)
	if err != nil {
		return err
	}
	members = slices.DeleteFunc(members, func(m member) bool { return m.Lacked == 0 })
	standings, err := e.standings(ctx, tx, subjectsOf(members))
	if err != nil {
		return err
	}
	var sent []int64
	for i, m := range members {
		if last := standings[i].said; last.Number > m.Lacked && !last.Deletes {
			sent = append(sent, m.ID)
		}
	}
	_, err = tx.Exec(ctx, `
		update crosswalk.export_members set lacked = $3
		where mapping = $1 and id = any($2::bigint[]) and (lacked is null or id = any($4::bigint[]))`, e.Mapping, ids, e.began, sent)
	return err
}

// forgetLacks is for the members that the export has had.
func (e *Export) forgetLacks(ctx context.Context, tx pgx.Tx) error {
	lacked, err := pg.Column[int64](ctx, tx, `select id from crosswalk.export_members where mapping = $1 and lacked is not null`, e.Mapping)
	if err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `update crosswalk.export_members set lacked = null where mapping = $1 and id = any($2::bigint[])`,
		e.Mapping, slices.DeleteFunc(lacked, func(id int64) bool { return !e.seen.has(id) }))
	return err
}
