package journal

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/owner"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/queue/waits"
)

func init() {
	const asAccepted = owner.Untouched("a message stays as it was accepted, and as it ended")
	owner.Register(owner.Tables{
		Names: []string{"bodies", "records"}, Holds: "bodies and records",
		Erase: owner.Erase{Redact: redactBodies, Remove: owner.Batched(func(b *pgx.Batch, e *owner.Erasure) {
			e.Counted(b, "records", `delete from crosswalk.records where id = any($1::bigint[])`, e.Records)
			e.Counted(b, "records", `delete from crosswalk.records where failure = any($1::bigint[]) and failure is not null`, e.Removed)
			e.Counted(b, "bodies", `delete from crosswalk.bodies where id = any($1::bigint[])`, e.Removed)
		})},
		Merge: asAccepted,
		// A queued message may refer by ids that no table lists yet.
		Respell: owner.Respell{After: func(ctx context.Context, tx pgx.Tx, forms message.Forms) error {
			if err := respellMentions(ctx, tx, forms); err != nil {
				return err
			}
			return respellQueued(ctx, tx, forms)
		}, IDs: `
			select sent ->> 'EntityID' as entity_id from crosswalk.items join crosswalk.bodies using (id),
			jsonb_path_query(envelope::jsonb, '$.Refs.*[*].Id[*] ? (@.SystemID == $s)', jsonb_build_object('s', $1::text)) sent`},
		Retain: owner.Retain{Setting: "bodies", Keep: config.Retention.KeepBodies, Prune: pruneBodies},
	}, owner.Tables{
		Names: []string{"messages", "mentions", "replayed"}, Holds: "journal",
		Erase: owner.Erase{Redact: redactEntries, Remove: func(ctx context.Context, tx pgx.Tx, e *owner.Erasure) error {
			e.Count("messages", int64(len(e.Removed)))
			return forget(ctx, tx, e.Removed)
		}},
		Merge: asAccepted, Respell: owner.Untouched("mentions are respelt with their bodies"),
		Retain: owner.Retain{
			Setting: "messages", Keep: func(r config.Retention) time.Duration { return time.Duration(r.Messages) }, Prune: pruneMessages,
		},
	})
}

func setEnvelope(b *pgx.Batch, body *Body) error {
	envelope, err := message.Encode(&body.Message)
	b.Queue(`update crosswalk.bodies set envelope = $2::text::json where id = $1`, body.Number, string(envelope))
	return err
}

// redactBodies empties the references to an erased object.
func redactBodies(ctx context.Context, tx pgx.Tx, e *owner.Erasure) error {
	const batch = 1000
	forms := e.Config.Forms()
	for some := range slices.Chunk(e.Changed, batch) {
		numbers := (&owner.Erasure{Changed: some}).ChangedNumbers()
		bodies, err := Bodies(ctx, tx, false, numbers...)
		if err != nil {
			return err
		}
		var b pgx.Batch
		for _, body := range slices.DeleteFunc(bodies, func(b *Body) bool { return b.Fault != "" }) {
			m := &some[slices.Index(numbers, body.Number)]
			body.MessageID, body.RootMessageID = m.NewID, m.NewRoot
			// A finished message keeps the spelling that it came in.
			message.EmptyRefs(&body.Message, func(ref message.Reference) bool {
				ref.ID, _ = forms.SpellEach(ref.ID)
				return ref.Overlaps(e.Named)
			})
			if err := setEnvelope(&b, body); err != nil {
				return err
			}
			forms.SpellAll(&body.Message)
			SetMentions(&b, m.Number, &body.Message)
		}
		if err := pg.Send(ctx, tx, &b); err != nil {
			return err
		}
	}
	return nil
}

// redactEntries replaces the names and digests that could give an erased object away, and those that a replay has remembered.
func redactEntries(ctx context.Context, tx pgx.Tx, e *owner.Erasure) error {
	type alias struct {
		Source, MessageID string
		Digest            []byte
		Number            int64
	}
	numbers := e.ChangedNumbers()
	aliases, err := pg.All[alias](ctx, tx, `
		delete from crosswalk.replayed where message = any($1::bigint[]) returning source, message_id, digest, message`, numbers)
	if err != nil {
		return err
	}
	var b pgx.Batch
	for _, m := range e.Changed {
		gone := Mentions(e.Named, Refers)
		if m.Refers {
			m.Digest = e.Key.Digest(m.Digest)
		}
		if m.NewRoot != m.Root {
			gone = append(gone, RootMention(m.Source, m.Root))
		}
		b.Queue(`
			update crosswalk.messages set message_id = $2, root_message_id = nullif($3, ''), digest = $4,
				note = case when note = $5 then $6 else note end
			where id = $1`, m.Number, m.NewID, m.NewRoot, m.Digest, m.Note, e.Redact(m.Note))
		b.Queue(`update crosswalk.mentions set keys = array(select unnest(keys) except select unnest($2::bigint[])) where message = $1`,
			m.Number, gone)
	}
	for _, a := range aliases {
		m := &e.Changed[slices.Index(numbers, a.Number)]
		if m.Refers {
			a.Digest = e.Key.Digest(a.Digest)
		}
		if m.NewID != m.MessageID {
			a.MessageID = e.Key.Name(a.Source, a.MessageID)
		}
		Remember(&b, &message.Parsed{Message: message.Message{Source: a.Source, MessageID: a.MessageID}, Digest: a.Digest}, a.Number)
	}
	e.Count("messages changed", int64(len(e.Changed)))
	return pg.Send(ctx, tx, &b)
}

// eachBody goes through the messages that a table has, a thousand at a time, and sends what fn has queued for them.
func eachBody(ctx context.Context, tx pgx.Tx, table string, fn func(b *pgx.Batch, numbers []int64, bodies []*Body) error) error {
	for after := int64(0); ; {
		numbers, err := pg.Column[int64](ctx, tx, `select id from crosswalk.`+table+` where id > $1 order by id limit 1000`, after)
		if err != nil || len(numbers) == 0 {
			return err
		}
		after = numbers[len(numbers)-1]
		bodies, err := Bodies(ctx, tx, false, numbers...)
		if err != nil {
			return err
		}
		var b pgx.Batch
		if err := fn(&b, numbers, bodies); err != nil {
			return err
		}
		if err := pg.Send(ctx, tx, &b); err != nil {
			return err
		}
	}
}

// respellQueued rewrites the envelopes of the unfinished messages. Those whose place in line may be another look again.
func respellQueued(ctx context.Context, tx pgx.Tx, forms message.Forms) error {
	return eachBody(ctx, tx, "items", func(b *pgx.Batch, numbers []int64, bodies []*Body) error {
		for _, body := range bodies {
			if !forms.SpellAll(&body.Message) {
				continue
			}
			if err := setEnvelope(b, body); err != nil {
				return err
			}
		}
		waits.WakeNow(b, numbers...)
		return nil
	})
}
