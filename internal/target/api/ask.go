package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/format/jq"
	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/target/held"
)

// again has the job look at its object afresh.
var again = ending{again: true}

// change alters a record, and returns the target's edits that it has thereby learnt of.
type change struct {
	id string
	fn func(r *record) []held.Report
	// types has that of each reference, as far as it is known.
	types map[string]string
}

// apply locks the record. Its edits become messages of the target, in the same transaction.
func (c *change) apply(ctx context.Context, tx pgx.Tx, rd reader, k Key) error {
	var b pgx.Batch
	var records []record
	lockRecord(&b, k.Type, k.identifier(c.id))
	queueRecords(&b, k, &records)
	if err := pg.Send(ctx, tx, &b); err != nil {
		return err
	}
	r := named(records, c.id)
	if r != nil && r.inherited() {
		s, err := rd.read(ctx, tx, k)
		if err != nil {
			return err
		}
		r = named(s.records, c.id)
	}
	if r == nil {
		return nil // It has gone to another object, or been erased.
	}
	b = pgx.Batch{}
	wasDeleted := r.Deleted
	for _, edits := range c.fn(r) {
		if len(edits.Values) > 0 || wasDeleted && !r.Deleted {
			if err := c.tell(ctx, tx, rd, k, r, edits, wasDeleted && !r.Deleted); err != nil {
				return err
			}
		}
	}
	if r.Deleted && !wasDeleted {
		markDeleted(&b, k.Type, k.identifier(r.ID))
	} else if wasDeleted && !r.Deleted {
		markLive(&b, k.Type, k.identifier(r.ID))
	}
	if r.Deleted != wasDeleted && len(records) > 1 {
		repoint(&b, k)
	}
	return cmp.Or(r.save(&b, k), pg.Send(ctx, tx, &b))
}

func (c *change) tell(ctx context.Context, tx pgx.Tx, rd reader, k Key, r *record, edits held.Report, restored bool) error {
	m := message.Message{
		MessageID: "read-" + newID(), Source: k.Target, Type: k.Type, ID: []message.Identifier{k.identifier(r.ID)},
	}
	// Where nothing is remembered, an earlier mark would have the whole message superseded.
	if rd.config.Chooses(k.Type) || rd.handlers.For(k.Type).Remembered {
		m.Version, m.Time = edits.Mark.Version, edits.Mark.Time
		if r.Written && !restored {
			m.Operation = message.Update
		}
	}
	held.ShapeOf(rd.config, k.Type, k.Target).Say(&m, edits.Values, c.types)
	parsed, err := rd.config.Rules().Check(&m)
	if err != nil {
		return err
	}
	parsed.Intent = message.Intent{Asked: true, Restates: true}
	receipts, err := intake.StoreTx(ctx, tx, rd.config, []intake.Record{intake.Single(parsed, nil)})
	if err == nil && len(receipts[0].Numbers) > 0 {
		r.Brings(receipts[0].Numbers[0], edits.Values)
	}
	return err
}

func (s *state) change(id string, seen shown, fn func(r *record) []held.Report) *change {
	c := &change{id: id, fn: fn, types: map[string]string{}}
	for name, links := range cmp.Or(s.now, noSnapshot).Refs {
		for _, ref := range links.Refs {
			c.types[name] = ref.Type
		}
	}
	for name, field := range cmp.Or(seen.message, &message.Message{}).Refs {
		for _, ref := range field.Items {
			c.types[name] = cmp.Or(ref.Type, c.types[name])
		}
	}
	return c
}

func (j *job) commit(ctx context.Context, c *change) (ending, error) {
	return again, j.inTx(ctx, func(tx pgx.Tx) error { return c.apply(ctx, tx, j.reader, j.Key) })
}

// settleDoubts first hears the reports that came during a write, which may leave nothing to ask.
func (j *job) settleDoubts(ctx context.Context, s *state, r *record) (ending, error) {
	if j.reconsidered[r.ID] {
		return j.ask(ctx, s, r)
	}
	j.reconsidered[r.ID] = true
	return j.commit(ctx, s.change(r.ID, shown{}, func(r *record) []held.Report { return []held.Report{r.Reconsider()} }))
}

// readingCall returns the call that shows a record, or nil. A search will do, if anything can be made of its reply.
func (j *job) readingCall(s *state, r *record) *config.Call {
	if j.api.Get == nil && s.now != nil && !r.Deleted && (len(j.mappers.all) > 0 || j.api.Update.UsesHeld()) {
		return j.api.Find
	}
	return j.api.Get
}

// ask reads a record at the target, once in a job.
func (j *job) ask(ctx context.Context, s *state, r *record) (ending, error) {
	j.asked[r.ID] = true
	c := j.readingCall(s, r)
	var seen shown
	var a answer
	if c != nil {
		out, err := render(ctx, c, s.objectAt(r))
		if err != nil && c == j.api.Get {
			return j.setAside("get: " + err.Error()), nil
		}
		if c = nil; err == nil {
			if a, err = j.call(ctx, call{request: out}, nil); err != nil {
				return ending{}, err
			}
			c, seen = j.readingCall(s, r), j.mappers.show(ctx, j.Key, r.ID, a.Reply, r.Holds().Names())
		}
	}
	const mostLags = 4
	switch gets := c != nil && c == j.api.Get; {
	case gets && (a.notFound() || a.ok() && seen.message != nil && seen.message.Operation == message.Delete):
		return j.gone(s, r, a), nil
	case c != nil && !a.ok() && !a.notFound():
		e := j.failed(a)
		e.note, e.unquiet = "reading the record: "+e.note, 0
		return e, nil
	case gets && j.mappers.trusted && seen.message == nil:
		a.err, a.detail = errors.New("get shows no record that the target's mapping reads as this one"), fmt.Sprint(cmp.Or(seen.problem, errNoMessage))
		return j.setAside(a.note()), nil
	case !gets && seen.message != nil && r.Lags(seen.Report) && j.Failures < mostLags:
		return j.retry("find still shows the record as it was before the last change"), nil
	case gets:
		j.compared, seen.record = j.mappers.trusted, nil
	}
	return j.commit(ctx, s.change(r.ID, seen, func(now *record) []held.Report { return j.takeReading(s, r, now, seen, a) }))
}

var errNoMessage = errors.New("it yields no message with this id")

// takeReading is for a record that was as earlier has it when the request went out.
func (j *job) takeReading(s *state, earlier, r *record, seen shown, a answer) (edits []held.Report) {
	gets := a.ok() && j.api.Get != nil
	if gets || seen.record != nil {
		r.Reply = heldOf(j.api, a.Reply, seen.record)
	}
	if gets && r.Returned {
		r.Deleted, r.Deleting, r.Returned = false, false, false
	}
	r.Returned = r.Returned && !r.Deleted
	read := held.Report{}
	if seen.message != nil {
		read = r.Read(held.Reading{
			Report: seen.Report, Earlier: earlier.Record, Ours: s.values(), Trusted: j.mappers.trusted, Unquiet: j.Unquiet > 0,
		})
	}
	if r.Owed = false; seen.message == nil || !j.mappers.trusted {
		return []held.Report{read, r.Reason()}
	}
	return []held.Report{read}
}

// gone is for a record that the target does not have.
func (j *job) gone(s *state, r *record, a answer) ending {
	if r.Deleted || r.Deleting || r.Returned || len(s.ids) > 1 || s.now == nil {
		return ending{status: Due, answer: &a, progress: true, change: s.change(r.ID, shown{}, func(r *record) []held.Report {
			r.Deleted, r.Returned = true, false
			return nil
		})}
	}
	// To create it again could undo a person's delete or, if the path is wrong, double every record.
	e := j.setAside(fmt.Sprintf("%s (%s may have deleted its record %s)", a.note(), j.Target, r.ID))
	e.answer = &a
	return e
}

// InDoubt begins the note of an object that is set aside with two values.
const InDoubt = "nothing tells whether a person has made this edit, or it comes of an earlier call: "

func (s *state) question(r *record) string {
	var parts []string
	for _, q := range r.Questions() {
		parts = append(parts, fmt.Sprintf("%s is %s at %s, and %s here", q.Name, jq.Preview(q.Theirs), s.Target, jq.Preview(s.values()[q.Name])))
	}
	if len(parts) == 0 {
		return ""
	}
	return InDoubt + strings.Join(parts, "; ")
}

func newID() string { return uuid.Must(uuid.NewV7()).String() }
