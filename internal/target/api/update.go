package api

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/format/jq"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/target/held"
)

// mostBounces ends the exchange with a target that changes each value that it is sent into a new one.
const mostBounces = 20

func (j *job) update(ctx context.Context, s *state) (ending, error) {
	c, r := j.api.Update, s.first()
	if c == nil {
		return done, nil
	}
	missing, err := s.missing(ctx, c)
	if err != nil {
		return j.unfit(err), nil
	}
	if len(missing) > 0 {
		e, _, err := j.await(ctx, missing, false)
		return e, err
	}
	gets := j.api.Get != nil && j.mappers.trusted && !j.asked[r.ID]
	if j.Wish == publish && gets || j.lacksReply(s, c, r) {
		return j.ask(ctx, s, r)
	}
	d, err := s.draft(ctx, c, r)
	sum := held.Digest(d.body)
	switch {
	case err != nil:
		return j.unfit(err), nil
	case !d.needed:
		return done, nil
	case sum != r.Last && j.Unquiet > 0:
		return j.awaitQuiet(), nil
	case gets && (!r.Echoes || r.Unanswered > 1 || r.Unknown || !c.IsPartial()):
		// No report would tell of an edit that the write overwrites.
		return j.ask(ctx, s, r)
	case r.Bounces >= mostBounces:
		e := j.setAside(fmt.Sprintf("%s has changed what it was sent %d times in a row", j.Target, r.Bounces))
		e.change = s.change(r.ID, shown{}, func(r *record) []held.Report { r.Bounces = 0; return nil })
		return e, nil
	}
	a, err := j.call(ctx, call{request: d.request}, j.begin(ctx, s, r, func(r *record) {
		r.Begin(j.Lease, d.sent, j.compared || c.UsesHeld() && j.api.Get != nil && j.mappers.trusted)
		r.Last = sum
	}))
	if err != nil {
		return ending{}, err
	}
	if a = j.checkReply(a); a.ok() {
		return j.wrote(ctx, s, r.ID, d.sent, a), nil
	}
	e := j.notTaken(s, c, r, a)
	if a.notFound() {
		e = j.gone(s, r, a)
	}
	if e.change == nil {
		e.change = j.refusedBy(s, r, a, false)
	}
	return e, nil
}

// lacksReply reports whether a call needs $held, and reading the record would give that.
func (j *job) lacksReply(s *state, c *config.Call, r *record) bool {
	return c.UsesHeld() && r.Reply == nil && !j.asked[r.ID] && j.readingCall(s, r) != nil
}

// checkReply does not take a page that is meant for people, such as a login, for a success.
func (j *job) checkReply(a answer) answer {
	_, err := a.JSON()
	if a.ok() && err != nil && (j.mappers.trusted || len(a.Body) > longestNote || bytes.HasPrefix(bytes.TrimSpace(a.Body), []byte("<"))) {
		a.saysNo, a.unclear = err.Error(), true
	}
	return a
}

// notTaken is failed, but has a record read again whose version may have moved on.
func (j *job) notTaken(s *state, c *config.Call, r *record, a answer) ending {
	e := j.failed(a)
	conflict := a.is(http.StatusConflict, http.StatusPreconditionFailed)
	if a.refused() && c.UsesHeld() && j.readingCall(s, r) != nil && (!j.asked[r.ID] || conflict) && j.Failures < mostTries {
		e = j.retry(a.note())
		if e.answer, e.change = &a, j.refusedBy(s, r, a, true); j.Failures == 0 {
			e.after = 0
		}
	}
	return e
}

func (j *job) refusedBy(s *state, r *record, a answer, outdated bool) *change {
	return s.change(r.ID, shown{}, func(now *record) []held.Report {
		if !a.mayHaveWritten() {
			now.Refused(j.Lease)
			now.Deleting = r.Deleting
		}
		if outdated {
			now.Reply = nil
		}
		return nil
	})
}

// begin notes a call before it goes out, unless a report has changed what that was worked out from.
func (j *job) begin(ctx context.Context, s *state, r *record, note func(*record)) *beginning {
	return &beginning{record: r.ID, commit: func(tx pgx.Tx) error {
		outdated := true
		err := s.change(r.ID, shown{}, func(now *record) []held.Report {
			if outdated = now.Basis() != r.Basis() || now.Deleted; !outdated {
				note(now)
			}
			return nil
		}).apply(ctx, tx, j.reader, j.Key)
		if outdated {
			return cmp.Or(err, errOutdated)
		}
		return err
	}}
}

// beginning is what has to commit before a request goes out. It may be told more than once.
type beginning struct {
	// record is the id of the one that it changes, if any.
	record string
	commit func(pgx.Tx) error
}

func (b *beginning) lock(ctx context.Context, tx pgx.Tx, k Key) error {
	if b == nil || b.record == "" {
		return nil
	}
	var batch pgx.Batch
	lockRecord(&batch, k.Type, k.identifier(b.record))
	return pg.Send(ctx, tx, &batch)
}

// wrote is for a write that the target has taken. Its reply may show edits of other fields.
// sent is nil for a create, whose values are those that its record is trying.
func (j *job) wrote(ctx context.Context, s *state, id string, sent held.Values, a answer) ending {
	earlier := cmp.Or(named(s.records, id), &record{Record: &held.Record{}})
	seen := j.mappers.show(ctx, j.Key, id, a.Reply, sent.Names())
	return ending{status: Due, done: true, answer: &a, progress: true, change: s.change(id, seen, func(r *record) []held.Report {
		if trying := r.Instead(); sent == nil && len(trying) > 0 {
			sent = trying[0]
		}
		own, others := partReply(seen.Report, sent)
		if seen.message == nil {
			own.Values = respelt(seen.record, sent)
		}
		unknown := r.Unknown && !r.noted
		r.Wrote(sent, own)
		r.Program, r.Object, r.Reply = held.Digest(j.api.Body.Source()), held.Digest(j.ObjectID), heldOf(j.api, a.Reply, nil)
		owed := r.Owed && j.api.Get != nil
		edits := r.Read(held.Reading{Report: others, Earlier: earlier.Record, Ours: s.values(), Trusted: j.mappers.trusted && !unknown})
		r.Owed, r.Unknown, j.unfinished = owed, unknown, owed || r.Unsure()
		return []held.Report{edits}
	})}
}

// respelt is for a record that no mapping reads. It returns the texts that this has otherwise than they were sent.
func respelt(record jq.Value, sent held.Values) held.Values {
	members, _ := record.(map[string]jq.Value)
	values := held.Values{}
	for key, v := range members {
		name := held.Name(held.Data, key)
		_, wasText := sent[name].(string)
		if s, _ := v.(string); s != "" && wasText && !held.Same(s, sent[name]) {
			values[name] = s
		}
	}
	return values
}

// partReply tells the values that were written from the others. A reply need not have the whole record, so an empty
// value counts only where it was written, and only beside one that is not empty.
func partReply(reply held.Report, sent held.Values) (own, others held.Report) {
	own, others = held.Report{Mark: reply.Mark}, held.Report{Values: held.Values{}, Mark: reply.Mark}
	for name, v := range reply.Values {
		if _, written := sent[name]; !held.Empty(v) && !written {
			others.Values[name] = v
		}
		if !held.Empty(v) {
			own.Values = reply.Values
		}
	}
	return own, others
}

// mostTries is how often a refusal is put down to the moment.
const mostTries = 3

// delete removes one record at a time, since a merged object may have several.
func (j *job) delete(ctx context.Context, s *state) (ending, error) {
	c, r := j.api.Delete, s.first()
	if c == nil || r == nil {
		return done, nil
	}
	if j.lacksReply(s, c, r) {
		return j.ask(ctx, s, r)
	}
	out, err := render(ctx, c, s.object())
	if err != nil {
		return j.unfit(err), nil
	}
	if j.Unquiet > 0 && !r.Deleting {
		return j.awaitQuiet(), nil
	}
	a, err := j.call(ctx, call{request: out}, j.begin(ctx, s, r, func(r *record) { r.Deleting, r.Erasing, r.Last = true, j.Wish == erase, "" }))
	if err != nil {
		return ending{}, err
	}
	if a = j.checkReply(a); a.ok() || a.notFound() {
		return j.gone(s, &record{ID: r.ID, Deleted: true}, a), nil
	}
	e := j.notTaken(s, c, r, a)
	// The deletes of the records that refer to it may be under way beside this one.
	if a.refused() && e.status != Due && j.Failures < mostTries {
		e = j.retry(a.note())
		e.answer = &a
	}
	e.change = cmp.Or(e.change, j.refusedBy(s, r, a, false))
	return e, nil
}

// awaitQuiet keeps an earlier call that got no answer from overtaking a different one.
func (j *job) awaitQuiet() ending { return ending{status: Due, after: j.Unquiet, note: j.Note} }
