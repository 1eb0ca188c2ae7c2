package alike

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/alike/weigh"
	"github.com/crosswalk/crosswalk/internal/identity/due"
	"github.com/crosswalk/crosswalk/internal/owner"
	"github.com/crosswalk/crosswalk/internal/pg"
)

func init() {
	owner.Register(owner.Tables{
		Names: []string{"alike_types", "alike_profiles", "alike_keys", "alike_pairs"}, Holds: "look-alikes",
		Erase:   owner.Erase{Finish: erase},
		Merge:   owner.Merge{Do: merge, Undo: unmerge},
		Respell: owner.NoIdentifiers,
		Retain:  owner.Current,
	})
}

func erase(ctx context.Context, tx pgx.Tx, e *owner.Erasure) error {
	typ := e.Named.Type
	planned, err := void(ctx, tx, typ, e.ObjectIDs, e.ObjectIDs)
	if err != nil {
		return err
	}
	// The profile of an object that it was to be joined to has its values already.
	kept, _ := sides(planned)
	had, err := Profiles(ctx, tx, typ, e.ObjectIDs)
	if err != nil {
		return err
	}
	e.Count("look-alike entries", int64(len(had)))
	if _, err := Save(ctx, tx, typ, nil, append(kept, e.ObjectIDs...), false); err != nil {
		return err
	}
	var b pgx.Batch
	e.Counted(&b, "look-alike entries", `delete from crosswalk.alike_pairs where `+ofObjects, typ, e.ObjectIDs)
	return pg.Send(ctx, tx, &b)
}

// merge hands the dropped object's proposals to the kept one, so that they hold the other sides back until it is looked at.
func merge(ctx context.Context, tx pgx.Tx, m *owner.Merging) error {
	if m.Config.Types[m.Type].Alike == nil {
		return nil
	}
	var b pgx.Batch
	if m.Planned {
		due.Alike.Add(&b, m.Type, m.Keep)
	} else if err := Void(ctx, tx, m.Type, m.Keep, m.Drop); err != nil {
		return err
	}
	b.Queue(`
		with gone as (
			delete from crosswalk.alike_pairs where `+ofObjects+` and status || '' in ('proposed', 'stuck')
			returning case a when ($2::text[])[1] then b else a end as other, bits, doubt, evidence),
		reopened as (update crosswalk.alike_profiles set looked = false where (type, object_id) = ($1, $3) and exists (select from gone))
		insert into crosswalk.alike_pairs (type, a, b, status, bits, doubt, evidence)
		select $1, least(other, $3), greatest(other, $3), 'proposed', bits, doubt, evidence from gone where other <> $3
		on conflict do nothing`, m.Type, []string{m.Drop}, m.Keep)
	return pg.Send(ctx, tx, &b)
}

func unmerge(ctx context.Context, tx pgx.Tx, m *owner.Merging) error {
	var b pgx.Batch
	b.Queue(`delete from crosswalk.alike_pairs where b = $2 and type = $1 and status || '' = 'joined'`, m.Type, m.Drop)
	if err := pg.Send(ctx, tx, &b); err != nil {
		return err
	}
	if m.Planned {
		return Void(ctx, tx, m.Type, m.Keep, m.Drop)
	}
	return Part(ctx, tx, m.Type, weigh.Pair{A: m.Keep, B: m.Drop})
}
