package api

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/format/jq"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/text"
)

// echoTime is how long after a call a message from the target may be its echo.
const echoTime = 15 * time.Minute

// expectEcho remembers a call, in the place of the one that id names. A delete has no fields.
func expectEcho(b *pgx.Batch, k Key, id *int64, hops int, fields map[string]trace) {
	const mostKept = 50
	b.Queue(`
		delete from crosswalk.echoes where`+isKey+`and (id = $4 or id <= (
			select id from crosswalk.echoes where`+isKey+`order by id desc offset $5 limit 1))`, k.args(*id, mostKept)...)
	b.Queue(`
		insert into crosswalk.echoes (type, object_id, target, hops, deletes, fields)
		values ($1, $2, $3, $4, $5, coalesce($6::jsonb, '{}')) returning id`, k.args(hops, fields == nil, fields)...,
	).QueryRow(func(row pgx.Row) error { return row.Scan(id) })
}

// forgetEchoes keeps them for longer than echoTime, since a message may wait before it is applied.
func forgetEchoes(b *pgx.Batch) {
	b.Queue(`
		delete from crosswalk.echoes where ctid = any(array(
			select ctid from crosswalk.echoes where sent_at < now() - interval '1 day' limit 5000 for update skip locked))`)
}

// write is a recent call.
type write struct {
	ID                int64
	Deletes, Answered bool
	Hops              int
	Fields            map[string]trace
	Heard             []string
}

// Echo is a message from an API target about a known object, held against what that target was sent.
type Echo struct {
	// Late names the fields that would undo a newer change. Superseded is set if the whole message would.
	Late       []string
	Superseded bool

	key      Key
	message  message.Message
	accepted time.Time
	chooses  bool
	told     fields

	// written says that the target has ever been sent the object. Only then are the next two read.
	written bool
	writes  []write
	now     fields
	// answers is the call that the message is taken to answer, if any.
	answers *write
	// heard lists the fields that have come back from each call, and own those that the target has changed itself.
	heard map[int64][]string
	own   []string
	// changes says that the message differs from the object.
	changes bool
}

// NewEcho takes a delivery as it was sent. chooses says that the type has choose.
func NewEcho(d *handler.Delivery, accepted time.Time, chooses bool) *Echo {
	return &Echo{
		key: Key{d.Message.Type, d.Object.ID, d.Message.Source}, message: d.Message, accepted: accepted, chooses: chooses,
		told: fieldsOf(d.Message.Data, d.Refs), heard: map[int64][]string{},
	}
}

// Sift finds what is late in each message. read returns an object as it is now.
func Sift(ctx context.Context, tx pgx.Tx, echoes []*Echo, read func(typ, objectID string) (*handler.Snapshot, error)) error {
	var b pgx.Batch
	for _, e := range echoes {
		b.Queue(`select exists (select from crosswalk.sent where`+isKey+`)`, e.key.args()...).
			QueryRow(func(row pgx.Row) error { return row.Scan(&e.written) })
		pg.QueueEach(&b, func(w write) error { e.writes = append(e.writes, w); return nil }, `
			select id, deletes, answered, hops, fields, heard from crosswalk.echoes
			where`+isKey+`and sent_at > $4 order by id`, e.key.args(e.accepted.Add(-echoTime))...)
	}
	if err := pg.Send(ctx, tx, &b); err != nil {
		return err
	}
	for _, e := range echoes {
		if !e.written {
			continue
		}
		now, err := read(e.key.Type, e.key.ObjectID)
		if err != nil {
			return err
		}
		e.sift(now)
	}
	return nil
}

func (e *Echo) deletes() bool { return e.message.Operation == message.Delete }

func (e *Echo) sift(now *handler.Snapshot) {
	if i := slices.IndexFunc(e.writes, func(w write) bool { return !w.Answered && w.Deletes == e.deletes() }); i >= 0 {
		e.answers = &e.writes[i]
	}
	// The object has been deleted, or has come back, since the call that this answers.
	e.Superseded = e.answers != nil && e.deletes() != (now == nil)
	if e.Superseded || e.deletes() {
		return
	}
	if now == nil {
		e.changes = true
		return
	}
	e.now = snapshotFields(now, func(handler.Ref) bool { return true })
	for _, name := range slices.Sorted(maps.Keys(e.told)) {
		e.siftField(name)
	}
}

func (e *Echo) siftField(name string) {
	told, current := traceOf(e.told[name]), traceOf(e.now[name])
	var echoed *write
	var last trace
	for i, w := range e.writes {
		last = cmp.Or(w.Fields[name], last)
		if echoed == nil && w.Fields[name].Like == told.Like && !slices.Contains(w.Heard, name) {
			echoed = &e.writes[i]
		}
	}
	if echoed != nil {
		e.heard[echoed.ID] = append(e.heard[echoed.ID], name)
	}
	ours := echoed != nil || told.Like == last.Like
	// Against a change that is still to be sent, any value may be a reformatted echo. With choose, the rules decide.
	unsent := last != trace{} && last.Like != current.Like && !e.chooses
	switch {
	case told == current:
	case told.Like != current.Like && (ours || unsent), echoed != nil && echoed.Fields[name] == told:
		e.Late = append(e.Late, name)
	case ours:
		e.changes = true
	default:
		e.changes, e.own = true, append(e.own, name)
	}
}

// Note says what is left out of the message, if anything.
func (e *Echo) Note() string {
	switch {
	case e.Superseded:
		return "it is the echo of an earlier call, and the object has been deleted or restored since"
	case len(e.Late) > 0:
		return fmt.Sprintf("left out %s as the echo of an earlier call; %s is sent the newer value", text.List(e.Late, 10), e.key.Target)
	}
	return ""
}

// WithoutLate returns the message that is to be applied. A handler may take Data for the whole object, so without
// choose a late value is replaced with the present one.
func (e *Echo) WithoutLate() (m message.Message, err error) {
	m = e.message
	m.Refs = maps.Clone(m.Refs)
	data := dataOf(m.Data)
	for _, field := range e.Late {
		name, isData := strings.CutPrefix(field, inData)
		present, has := e.now[field]
		switch {
		case !isData:
			delete(m.Refs, strings.TrimPrefix(field, inRefs))
		case has && !e.chooses:
			data[name] = present
		default:
			delete(data, name)
		}
	}
	if data != nil {
		m.Data, err = jq.Encode(data, math.MaxInt)
	}
	return m, err
}

// Record commits with the message. delivered is what its handler got, if that was called.
func (e *Echo) Record(b *pgx.Batch, delivered *handler.Delivery, deleted bool) {
	hops := 0
	if e.answers != nil {
		hops = e.answers.Hops + 1
		b.Queue(`update crosswalk.echoes set answered = true where`+isKey+`and id = $4`, e.key.args(e.answers.ID)...)
	}
	if delivered == nil {
		return
	}
	for _, id := range e.message.ID {
		switch {
		case id.SystemID != e.key.Target:
		case e.deletes() && deleted:
			markDeleted(b, e.key.Type, id)
		case !e.deletes() && !deleted && e.now == nil && (e.written || delivered.Object.Deleted):
			markLive(b, e.key.Type, id)
		}
	}
	if e.deletes() && e.answers == nil {
		b.Queue(`delete from crosswalk.echoes where`+isKey, e.key.args()...)
	}
	for id, names := range e.heard {
		b.Queue(`update crosswalk.echoes set heard = heard || $5::text[] where`+isKey+`and id = $4`, e.key.args(id, names)...)
	}
	if len(e.own) > 0 && len(e.writes) > 0 {
		names := slices.DeleteFunc(slices.Clone(e.own), func(name string) bool { return strings.ContainsRune(name, 0) })
		b.Queue(`update crosswalk.echoes set fields = fields - $4::text[] where`+isKey, e.key.args(names)...)
	}
	if !deleted {
		e.recordTold(b, hops, e.overruled(delivered))
	}
}

// overruled returns a digest of the target's values that the rules have decided against, or "" if there is none.
func (e *Echo) overruled(delivered *handler.Delivery) string {
	if delivered.Choice == nil {
		return ""
	}
	chosen := fieldsOf(delivered.Message.Data, delivered.Refs)
	var lost []string
	for _, name := range slices.Sorted(maps.Keys(e.told)) {
		if told := likeness(e.told[name]); told != likeness(chosen[name]) && !slices.Contains(e.Late, name) {
			lost = append(lost, name, told)
		}
	}
	if len(lost) == 0 {
		return ""
	}
	return digest(lost...)
}

// recordTold sends the object back if the target holds values that we do not. Against the rules that happens once for
// the same values, since the target may answer the correction with them again.
func (e *Echo) recordTold(b *pgx.Batch, hops int, overruled string) {
	late := len(e.Late) > 0
	if !e.written && overruled == "" {
		return
	}
	b.Queue(`
		insert into crosswalk.sent as s (type, object_id, target, hops) values ($1, $2, $3, $4)
		on conflict (type, object_id, target) do update set stale = s.stale or $5, hops = case when $6 then $4 else s.hops end`,
		e.key.args(hops, late || len(e.own) > 0 || e.deletes(), late || e.changes)...)
	enqueueIf(b, e.key, cause{source: e.key.Target}, `$6 or $7 not in ('', (select overruled from crosswalk.sent where`+isKey+`))`,
		late, overruled)
	b.Queue(`update crosswalk.sent set overruled = $4 where`+isKey+`and overruled <> $4`, e.key.args(overruled)...)
}
