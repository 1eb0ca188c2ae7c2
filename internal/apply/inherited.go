package apply

import (
	"cmp"
	"context"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/choose"
	"github.com/crosswalk/crosswalk/internal/format/jq"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/target/api"
	"github.com/crosswalk/crosswalk/internal/target/held"
)

// TakeOverRecords goes through some of the records that an earlier release has written to targets. It notes what each
// holds, and takes its echoes out of its contribution. It reports whether more may be left.
func (e *Engine) TakeOverRecords(ctx context.Context) (more bool, _ error) {
	return pg.FromTx(ctx, e.Pool, func(tx pgx.Tx) (bool, error) {
		first, err := api.NextInherited(ctx, tx)
		if err != nil || len(first) == 0 {
			return false, err
		}
		if err := identity.LockTypes(ctx, tx, first[0].Type); err != nil {
			return false, err
		}
		records, err := api.NextInherited(ctx, tx)
		if err != nil || len(records) == 0 || records[0].Type != first[0].Type {
			return true, err
		}
		var again []message.Parsed
		for _, r := range records {
			if err := r.TakeOver(ctx, tx, e.Config, e.Handlers); err != nil {
				return false, err
			}
			dropped, err := e.dropEchoes(ctx, tx, r)
			if err != nil {
				return false, err
			}
			if dropped {
				again = append(again, ChooseAgain(e.Config, r.Type, r.ObjectID))
			}
		}
		_, err = QueueRepairs(ctx, tx, e.Config, again, "")
		return true, err
	})
}

func (e *Engine) dropEchoes(ctx context.Context, tx pgx.Tx, r api.Inherited) (bool, error) {
	if r.ObjectID == "" || !e.Config.Chooses(r.Type) {
		return false, nil
	}
	const mostWitnesses = 200
	states, err := choose.LoadObjects(ctx, tx, e.Config.SystemID, r.Type, r.ObjectID)
	if err != nil {
		return false, err
	}
	numbers, err := journal.AppliedTo(ctx, tx, r.Type, r.ObjectID, mostWitnesses)
	if err != nil {
		return false, err
	}
	bodies, failure := journal.Bodies(ctx, tx, true, numbers...)
	echoes := choose.Echoes{Record: message.Identifier{SystemID: r.Target, EntityID: r.Entity}, Made: r.Made}
	for _, b := range bodies {
		echoes.Witnesses = append(echoes.Witnesses, choose.Witness{Number: b.Number, Message: &b.Message})
	}
	echoes.Repeats = func(isRef bool, theirs, ours jsontext.Value) bool {
		told, toldErr := e.meaningOf(ctx, tx, isRef, theirs)
		sent, sentErr := e.meaningOf(ctx, tx, isRef, ours)
		failure = cmp.Or(failure, toldErr, sentErr)
		return held.Same(told, sent) || !isRef && !held.Empty(told) && held.MayStandFor(told, sent)
	}
	dropped, err := states[0].DropEchoes(ctx, tx, choose.RulesFor(e.Config, r.Type), echoes)
	if err := cmp.Or(err, failure); err != nil || !dropped {
		return false, err
	}
	var b pgx.Batch
	return true, cmp.Or(choose.Save(&b, states[0]), pg.Send(ctx, tx, &b))
}

// meaningOf returns a value or, for references, the ids of their objects.
func (e *Engine) meaningOf(ctx context.Context, tx pgx.Tx, isRef bool, raw jsontext.Value) (jq.Value, error) {
	var field message.References
	if !isRef || raw.Kind() == 'n' || json.Unmarshal(raw, &field) != nil {
		return jq.Decode(raw, e.Config.MaxDepth)
	}
	found, err := identity.Known(e.Config.SystemID).Find(ctx, tx, field.Items...)
	ids := make([]jq.Value, len(found))
	for i := range found {
		ids[i] = cmp.Or(found[i].Object.ID, field.Items[i].String())
	}
	return ids, err
}
