package api

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/target/held"
	"github.com/crosswalk/crosswalk/internal/text"
)

// Report is a message from an API target, held against what that target is known to hold.
type Report struct {
	Message message.Message
	Intent  message.Intent
	Number  int64
	// ObjectID is empty if the message makes its object.
	ObjectID string
	Replayed bool
	// Remembered means that its handler is given chosen values. Any other may take Data for the whole object.
	Remembered bool

	held.Sifted

	records []record
	// about is the record that it tells of, or nil.
	about *record
	// look means that the object has to be compared with the target, and echo that this is the echo of a write.
	look, echo bool
	// wasDeleted is what was known of that record before.
	wasDeleted bool
}

func (r *Report) key() Key { return Key{r.Message.Type, r.ObjectID, r.Message.Source} }

// entityOf returns a message's id in its source's own system, or "".
func entityOf(m *message.Message) string {
	for _, id := range m.ID {
		if id.SystemID == m.Source {
			return id.EntityID
		}
	}
	return ""
}

// Hear finds what is the target's own word in each report. The caller has locked their objects.
func Hear(ctx context.Context, tx pgx.Tx, cfg *config.Config, handlers *handler.Registry, reports []*Report) error {
	var b pgx.Batch
	for _, r := range reports {
		if r.ObjectID == "" {
			r.records = []record{{ID: entityOf(&r.Message), Record: &held.Record{}}}
			continue
		}
		b.Queue(`
			insert into crosswalk.held as h (type, system_id, entity_id)
			select type, system_id, entity_id from crosswalk.identifiers where (type, object_id) = ($1, $2) and system_id || '' = $3
			on conflict (type, system_id, entity_id) do update set untold = h.untold where false`, r.key().args()...)
		queueRecords(&b, r.key(), &r.records)
	}
	if err := pg.Send(ctx, tx, &b); err != nil {
		return err
	}
	for _, r := range reports {
		if err := r.hear(ctx, tx, reader{cfg, handlers}); err != nil {
			return err
		}
	}
	return nil
}

func (r *Report) hear(ctx context.Context, tx pgx.Tx, rd reader) error {
	// A message may name the object by our id alone.
	if live := slices.IndexFunc(r.records, func(r record) bool { return !r.Deleted }); entityOf(&r.Message) == "" && live >= 0 {
		r.about = &r.records[live]
	} else {
		r.about = named(r.records, entityOf(&r.Message))
	}
	if r.about == nil || r.about.ID == "" {
		r.about = nil
		return nil
	}
	r.wasDeleted = r.about.Deleted
	var present held.Values
	if r.ObjectID != "" && (!r.Remembered || r.about.inherited()) {
		s, err := rd.read(ctx, tx, r.key())
		if err != nil {
			return err
		}
		if r.about.Record = named(s.records, r.about.ID).Record; !r.Remembered {
			present = s.values()
		}
	}
	told := held.ShapeOf(rd.config, r.Message.Type, r.Message.Source).Told(r.Message, held.RefsOf(&r.Message), r.about.Holds().Names())
	switch {
	case r.Message.Operation == message.Delete:
		r.hearDelete()
	case r.Intent.Asked:
		r.about.Arrived(r.Number)
		r.look, r.Fresh = true, r.about.Written
	case r.Replayed:
		own := slices.DeleteFunc(told.Values.Names(), func(name string) bool { return r.about.IsOurs(name, told.Values[name]) })
		r.keep(told, own, present)
		r.Fresh, r.about, r.look = r.about.Written, nil, true
	default:
		r.hearValues(told, present, rd.config)
	}
	return nil
}

func markOf(m *message.Message) held.Mark {
	return held.Mark{Version: m.Version, Time: *cmp.Or(message.TimeOf(m), &time.Time{})}
}

func (r *Report) keep(told *held.Told, own []string, present held.Values) {
	if len(own) < len(told.Values) {
		r.Sifted.Message = told.Only(own, present)
	}
	// A record that we have never written to is the target's word even where it only says that it is there.
	if len(own) == 0 && r.about.Written {
		r.Spent, r.Note = status.Done, "it says only what "+r.Message.Source+" was known to hold"
	}
}

func (r *Report) hearValues(told *held.Told, present held.Values, cfg *config.Config) {
	rec, mark, a := r.about, markOf(&r.Message), cfg.Feed.APIs(r.Message.Type)[r.Message.Source]
	// What a source says after its own delete is all that it says.
	if rec.Deleted && !rec.Written && !rec.Deleting {
		rec.Fields = nil
	}
	older := rec.Mark.After(mark)
	rec.Gets = a.Get != nil && cfg.Feed.TargetFor(r.Message.Source).Mapping != ""
	h := rec.Hear(held.Report{Values: told.Values, Mark: mark})
	if pushed := !r.Intent.Restates && !r.Intent.Fetched; pushed {
		rec.Unanswered, r.echo = 0, h.Echo && !rec.Echoes
	}
	r.keep(told, h.Edits, present)
	r.Fresh, rec.Spoke = h.Fresh, rec.Spoke || !rec.Written
	if len(h.Doubted) > 0 {
		r.Note = fmt.Sprintf("%s may come of an earlier call, and %s is asked about that", text.List(h.Doubted, 10), r.Message.Source)
	}
	neverSent := rec.Unknown && !rec.Written && !cfg.Chooses(r.Message.Type)
	r.look = r.ObjectID != "" && len(h.Edits) > 0 && !neverSent || rec.Unsure() || h.Lifted
	switch restored := !rec.Deleting && !older && !h.Echo; {
	case !rec.Deleted:
	case restored && (!rec.Written || a.Get == nil):
		rec.Deleted, r.Spent, r.Note = false, "", ""
		return
	case len(h.Edits) == 0:
		r.Spent, r.Note = status.Superseded, "it is the echo of an earlier call, and the record has been deleted since"
		fallthrough
	default:
		rec.Returned = !older && !h.Echo && a.Get != nil
		r.look = r.look || rec.Returned
	}
	// That the record is there is our doing, so an edit of it does not ask for the object to come back.
	if m := *cmp.Or(r.Sifted.Message, &r.Message); rec.Written && r.Remembered {
		m.Operation, r.Sifted.Message = message.Update, &m
	}
}

func (r *Report) hearDelete() {
	rec, mark, source := r.about, markOf(&r.Message), r.Message.Source
	others := slices.DeleteFunc(slices.Clone(r.records), func(other record) bool { return other.ID == rec.ID || other.Deleted })
	switch {
	case rec.Deleting || rec.Deleted && rec.Before != nil && !rec.Spoke:
		r.Spent, r.Note = status.Superseded, "it is the echo of our own delete"
	case r.Replayed || rec.Mark.After(mark):
		r.about = nil
		return
	case len(others) > 0 && !slices.ContainsFunc(others, func(other record) bool { return other.Spoke || !other.Written }):
		r.Spent, r.Note = status.Done, source+" has another record of the object, which stays"
	case len(others) == 0:
		// The records that we have deleted there say nothing any more either.
		m := r.Message
		m.ID = slices.Clone(m.ID)
		for _, other := range r.records {
			if id := r.key().identifier(other.ID); other.Spoke && !m.Subject().Has(id) {
				m.ID = append(m.ID, id)
			}
		}
		r.Sifted.Message = &m
	}
	rec.Deleted, rec.Returned, rec.Mark, r.look = true, false, rec.Mark.Or(mark), r.ObjectID != ""
}

// Record commits with the message. objectID is that of its object in the end.
func (r *Report) Record(b *pgx.Batch, objectID string) error {
	k := r.key()
	if k.ObjectID = objectID; objectID == "" {
		return nil
	}
	if r.about != nil {
		r.about.told = r.Number
		if err := r.about.save(b, k); err != nil {
			return err
		}
		if r.about.Deleted {
			markDeleted(b, k.Type, k.identifier(r.about.ID))
		} else if r.ObjectID != "" {
			markLive(b, k.Type, k.identifier(r.about.ID))
		}
		if r.about.Deleted != r.wasDeleted && len(r.records) > 1 {
			repoint(b, k)
		}
	}
	if r.look {
		enqueue(b, k, "")
	}
	if r.echo {
		noteEchoes(b, k)
	}
	return nil
}

// noteEchoes does not wait for a call that is being given its turn, since the next echo will do as well.
func noteEchoes(b *pgx.Batch, k Key) {
	b.Queue(`
		update crosswalk.targets set echoes = echoes || $1::text
		where name = (select name from crosswalk.targets where name = $2 and $1 <> all(echoes) for update skip locked)`, k.Type, k.Target)
}
