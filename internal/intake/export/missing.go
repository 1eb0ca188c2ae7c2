package export

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/pg"
)

const (
	scanPage      = 20_000
	missingAtOnce = 1000
	listedMissing = 1000
)

// Missing is an object that its source has sent, and that the export lacks.
type Missing struct {
	Type   string `json:"type"`
	System string `json:"system"`
	Entity string `json:"entity"`
	// Note says why it needs no delete, if one was asked for.
	Note string `json:"note,omitempty"`
}

// member is one that is missing.
type member struct {
	ID int64
	subject
	// Reported is the began of the export that has reported it, or 0.
	Reported int64
	// Lacked is that of the first export that has lacked it, or 0.
	Lacked int64
}

func subjectsOf(members []member) []subject {
	all := make([]subject, len(members))
	for i, m := range members {
		all[i] = m.subject
	}
	return all
}

// Finish deals with the missing records of an export that has been read to its end.
// If it may not, it sets the summary's Problem.
func (e *Export) Finish(ctx context.Context) error {
	s := &e.Summary
	if s.Problem == "" && s.New+s.Changed+s.Unchanged == 0 {
		s.Problem = "the export is empty"
	}
	if err := e.transact(ctx, func(tx pgx.Tx) error { return e.forgetLacks(ctx, tx) }); err != nil || s.Problem != "" {
		return err
	}
	if err := e.transact(ctx, func(tx pgx.Tx) error { return e.enrolOthers(ctx, tx) }); err != nil {
		return err
	}
	missing, of, err := e.findMissing(ctx)
	if err == nil && e.Twice {
		missing, err = e.lackedBefore(ctx, missing)
	}
	if err != nil {
		return err
	}
	s.Missing = len(missing)
	e.checkLimit(of)
	for ids := range slices.Chunk(missing, missingAtOnce) {
		var reports []Missing
		var receipts []intake.Receipt
		err := e.transact(ctx, func(tx pgx.Tx) (err error) {
			reports, receipts, err = e.settle(ctx, tx, ids)
			return err
		})
		if err != nil {
			return err
		}
		s.Deleted += len(receipts)
		e.Stored(receipts)
		e.report(reports)
	}
	if s.Problem != "" {
		return nil
	}
	return e.transact(ctx, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `
			update crosswalk.exports set last_member = (select coalesce(max(id), 0) from crosswalk.export_members where mapping = $1)
			where mapping = $1 and export = $2`, e.Mapping, e.ID)
		return err
	})
}

func (e *Export) report(reports []Missing) {
	for _, m := range reports {
		if len(e.Summary.MissingRecords) < listedMissing {
			e.Summary.MissingRecords = append(e.Summary.MissingRecords, m)
		}
		if e.Report != nil {
			e.Report(m)
		}
	}
}

// findMissing returns the ids of the members that were not seen, and how many there were before this export. It leaves
// out of that number what unfinished attempts have added, so that each attempt comes to the same share.
// One that an earlier export has reported is not reported again, but is still to be deleted.
func (e *Export) findMissing(ctx context.Context) (missing []int64, of int, err error) {
	for after, more := int64(0), true; more; {
		var ids []int64
		var lastMember int64
		err := e.transact(ctx, func(tx pgx.Tx) error {
			return tx.QueryRow(ctx, `
				select array(
					select id from crosswalk.export_members
					where mapping = $1 and id > $2 and ($3 or reported is null or reported >= $4) order by mapping, id limit $5
				), coalesce((
					select last_member from crosswalk.exports where mapping = $1 and last_member is not null
					order by mapping desc, run desc limit 1), $6)`,
				e.Mapping, after, e.Delete, e.began, scanPage, int64(math.MaxInt64)).Scan(&ids, &lastMember)
		})
		if err != nil {
			return nil, 0, err
		}
		for _, id := range ids {
			if !e.seen.has(id) {
				missing = append(missing, id)
			}
			if id <= lastMember {
				of++
			}
			after = id
		}
		more = len(ids) == scanPage
	}
	return missing, of, nil
}

// settle reports or deletes some of the missing members.
func (e *Export) settle(ctx context.Context, tx pgx.Tx, ids []int64) (reports []Missing, _ []intake.Receipt, _ error) {
	members, err := e.members(ctx, tx, ids)
	if err != nil {
		return nil, nil, err
	}
	for _, m := range members {
		reports = append(reports, Missing{Type: m.Type, System: m.System, Entity: m.Entity})
	}
	switch {
	case e.Summary.Problem != "":
		return reports, nil, nil
	case e.Delete:
		receipts, err := e.deleteAll(ctx, tx, members, reports)
		return reports, receipts, err
	}
	_, err = tx.Exec(ctx, `update crosswalk.export_members set reported = $3 where mapping = $1 and id = any($2::bigint[])`,
		e.Mapping, ids, e.began)
	return reports, nil, err
}

func (e *Export) members(ctx context.Context, tx pgx.Tx, ids []int64) ([]member, error) {
	return pg.All[member](ctx, tx, `
		select id, source, type, system_id, entity_id, false, coalesce(reported, 0), coalesce(lacked, 0)
		from crosswalk.export_members where mapping = $1 and id = any($2::bigint[]) order by id`, e.Mapping, ids)
}

func (e *Export) checkLimit(of int) {
	if s := &e.Summary; !e.Limit.Allows(s.Missing, of) {
		s.Problem = fmt.Sprintf("the export lacks %d of %d records, which is more than the limit of %s", s.Missing, of, e.Limit)
	}
}
