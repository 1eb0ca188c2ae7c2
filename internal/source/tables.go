package source

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/owner"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/source/drop"
)

func init() {
	owner.Register(owner.Tables{
		Names: []string{"sources", "source_runs", "source_files"}, Holds: "settings",
		Erase: owner.Erase{Finish: owner.Batched(func(b *pgx.Batch, e *owner.Erasure) {
			b.Queue(`
				update crosswalk.source_runs set problem = '(erased)'
				where problem <> '' and exists (select from unnest($1::text[]) word where strpos(problem, word) > 0)`, e.Words)
		})},
		Merge: owner.Impersonal, Respell: owner.Impersonal,
		Retain: owner.Untouched("a source keeps its last thousand runs, and a hash of each file"),
	})
}

// save keeps the run for operators.
func (r *Run) save(ctx context.Context, tx pgx.Tx, source string) error {
	_, err := tx.Exec(ctx, `
		insert into crosswalk.source_runs values ($1, $2, $3, $4, $5, $6, $7)
		on conflict (source, id) do update set began = $3, ended = $4, counts = $6, problem = $7`,
		source, r.ID, r.Began, r.Ended, r.Complete, r.Counts, r.Problem)
	return err
}

// caughtUp also forgets the earlier runs that had nothing to tell, and the oldest of the others.
func caughtUp(ctx context.Context, tx pgx.Tx, source string, r *Run, watermark string) error {
	const mostKept = 1000
	var b pgx.Batch
	b.Queue(`
		insert into crosswalk.sources (name, caught_up, watermark) values ($1, $2, $3)
		on conflict (name) do update set caught_up = $2, watermark = $3`, source, r.Began, watermark)
	b.Queue(`
		delete from crosswalk.source_runs where source = $1 and id <> $2 and (
			not complete and problem = '' and counts ->> 'messages' = '0' and counts ->> 'refused' = '0'
			or id < (select id from crosswalk.source_runs where source = $1 order by id desc offset $3 limit 1))`, source, r.ID, mostKept)
	return pg.Send(ctx, tx, &b)
}

func knownFiles(ctx context.Context, db pg.DB, source string, files []drop.File) ([]bool, error) {
	stamps := make([][]byte, len(files))
	for i, f := range files {
		stamps[i] = stampOf(f)
	}
	return pg.Column[bool](ctx, db, `
		select exists (select from crosswalk.source_files f where (source, f.stamp) = ($1, s.stamp))
		from unnest($2::bytea[]) with ordinality s(stamp, n) order by n`, source, stamps)
}

// repeatsFile reports whether a content has been read, or with lastOnly whether it was the last.
func repeatsFile(ctx context.Context, db pg.DB, source string, content []byte, lastOnly bool) (repeats bool, err error) {
	err = db.QueryRow(ctx, `
		select exists (select from crosswalk.source_files where (source, content) = ($1, $2)) and (not $3 or $2 = (
			select content from crosswalk.source_files where source = $1 order by read_at desc limit 1))`, source, content, lastOnly).Scan(&repeats)
	return repeats, err
}

func noteFile(ctx context.Context, tx pgx.Tx, source string, content, stamp []byte) error {
	_, err := tx.Exec(ctx, `insert into crosswalk.source_files (source, content, stamp) values ($1, $2, $3)`, source, content, stamp)
	return err
}
