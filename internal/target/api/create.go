package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/target/held"
)

// keyLife is how long a target is trusted to remember an Idempotency-Key. Many forget one after a day.
const keyLife = 23 * time.Hour

// create asks find first, so that a record which the target has is adopted however it came there.
func (j *job) create(ctx context.Context, s *state) (ending, error) {
	if s.mergedCreate {
		return j.retry("waits for the create of an object that was merged into it"), nil
	}
	if held, err := j.awaitLook(ctx); held || err != nil {
		return ending{recorded: held}, err
	}
	missing, err := s.missing(ctx, j.api.Create, j.api.Find)
	if err != nil {
		return j.unfit(err), nil
	}
	if len(missing) > 0 {
		e, first, err := j.await(ctx, missing, true)
		if !first || err != nil {
			return e, err
		}
	}
	e, err := j.findOrCreate(ctx, s)
	switch {
	case len(missing) == 0 || err != nil:
	case e.done:
		// It is completed once the rest of its ring has ids.
		e.done, e.status = false, Due
	case e.status == Refused:
		// Another of the ring may do without its references.
		e.status, e.ringRefusal = Due, e.note
	}
	return e, err
}

func (j *job) findOrCreate(ctx context.Context, s *state) (ending, error) {
	d, err := s.draft(ctx, cmp.Or(j.api.Create, &config.Call{Body: j.api.Body}), nil)
	if err != nil {
		return j.unfit(err), nil
	}
	o := s.object()
	if e, err := j.find(ctx, s, o); e != nil || err != nil {
		return *cmp.Or(e, &ending{}), err
	}
	if j.api.Create == nil {
		return done, nil
	}
	made := held.Record{Object: held.Digest(j.ObjectID)}
	made.Begin(j.Lease, d.sent, true)
	stored, err := json.Marshal(o)
	holds, unfit := json.Marshal(made)
	if err := cmp.Or(err, unfit); err != nil {
		return j.unfit(err), nil
	}
	// The header's definition has the key in quotes.
	j.created = strconv.Quote(uuid.NewString())
	return j.post(ctx, s, o, string(stored), string(holds))
}

// find returns nil if there is nothing to ask by, or if the target has no such record.
func (j *job) find(ctx context.Context, s *state, o object) (*ending, error) {
	c := j.api.Find
	if c == nil {
		return nil, nil //nolint:nilnil // The job goes on.
	}
	r, err := render(ctx, c, o)
	if err != nil {
		if _, empty := errors.AsType[emptyError](err); empty && j.CreateKey == "" {
			return nil, nil //nolint:nilnil // The job goes on.
		}
		return new(j.setAside("find: " + err.Error())), nil
	}
	a, err := j.call(ctx, call{request: r}, nil)
	// A list that is not found means a wrong path, and says nothing about the record.
	namesRecord := slices.ContainsFunc(c.Request.Path, func(p config.RequestPart) bool { return p.Value != nil })
	if err != nil || a.notFound() && namesRecord {
		return nil, err
	}
	var found []message.Identifier
	if a.ok() {
		found, a = j.identifiers(ctx, c, a, o)
	}
	switch {
	case !a.ok():
		e := j.failed(a)
		e.note, e.unquiet = "find: "+e.note, 0
		return &e, nil
	case len(found) > 1:
		return new(j.setAside(fmt.Sprintf("find gives %d records; name the right one with resend --id", len(found)))), nil
	case len(found) == 1:
		return &ending{status: Due, answer: &a, id: &found[0], settled: true, change: j.found(ctx, s, found[0].EntityID, a)}, nil
	}
	return nil, nil //nolint:nilnil // The job goes on.
}

// found is for a record that find has brought up. It is adopted, unless it is that of a create.
func (j *job) found(ctx context.Context, s *state, id string, a answer) *change {
	seen := j.mappers.show(ctx, j.Key, id, a.Reply, nil)
	return s.change(id, seen, func(r *record) []held.Report {
		if !r.noted && j.CreateKey == "" {
			r.Record = &held.Record{Adopted: true}
		}
		if seen.record != nil {
			r.Reply = heldOf(j.api, a.Reply, seen.record)
		}
		if j.CreateKey != "" && r.noted {
			r.Program = held.Digest(j.api.Body.Source())
		}
		return []held.Report{r.Read(held.Reading{Report: seen.Report, Earlier: r.Record, Ours: s.values(), Trusted: j.mappers.trusted})}
	})
}

// identifiers reads a reply's ids. If it cannot, the answer that it returns says why.
func (j *job) identifiers(ctx context.Context, c *config.Call, a answer, o object) ([]message.Identifier, answer) {
	ids, err := idsIn(ctx, c, a.Reply, o)
	found := make([]message.Identifier, len(ids))
	for i, id := range ids {
		var unfit error
		found[i], unfit = Identifier(j.config, j.Target, id)
		err = cmp.Or(err, unfit)
	}
	if err != nil {
		return nil, a.unusable(err)
	}
	return found, a
}

// post makes a create, or repeats the one that is not settled. Its intent is committed before it goes out.
func (j *job) post(ctx context.Context, s *state, o object, stored, holds string) (ending, error) {
	key, repeat := cmp.Or(j.CreateKey, j.created), j.CreateKey != ""
	o.key = key
	r, err := render(ctx, j.api.Create, o)
	if err != nil {
		return j.setAside(err.Error()), nil
	}
	out := call{request: r}
	if j.api.Idempotent {
		out.idempotencyKey = key
	}
	a, err := j.call(ctx, out, &beginning{commit: func(tx pgx.Tx) error {
		tag, err := tx.Exec(ctx, `
			update crosswalk.unsent set create_key = $5, create_object = $6, create_record = coalesce(nullif($8, ''), create_record),
				quiet_at = due_at, create_number = coalesce(create_number, nextval('crosswalk.numbers')),
				create_began = coalesce(create_began, now())
			where`+isLeased+`and ($7 or not exists (`+recordsOf+`))`, j.leased(key, stored, repeat, holds)...)
		if err != nil || tag.RowsAffected() == 0 {
			return cmp.Or(err, errOutdated)
		}
		return nil
	}})
	if err != nil {
		return ending{}, err
	}
	found, read := j.identifiers(ctx, j.api.Create, a, o)
	switch {
	case len(found) == 1 && a.ok():
		e := j.wrote(ctx, s, found[0].EntityID, nil, a)
		e.id, e.settled, e.done = &found[0], true, !repeat
		return e, nil
	case len(found) == 1 && a.saysNo != "":
		// It has made the record, but not as it was asked to.
		e := j.setAside(a.note())
		e.status, e.answer, e.id, e.settled = Refused, &a, &found[0], true
		e.change = s.change(found[0].EntityID, shown{}, func(*record) []held.Report { return nil })
		return e, nil
	case read.ok():
		a = a.unusable(fmt.Errorf("create.id gives %d ids", len(found)))
	case a.ok():
		a = read
	}
	return j.createFailed(a, repeat), nil
}

func (j *job) createFailed(a answer, repeat bool) ending {
	e := j.failed(a)
	switch {
	case repeat && a.Code == http.StatusConflict:
		// That is how a target says that it is still working on the first.
		e = j.retry(a.note())
		e.answer = &a
	case repeat:
		// Whatever became of this call, the first is no clearer.
	case a.mayHaveCreated(j.api.Find != nil || j.api.Idempotent):
		// A search may lag behind the records.
		e.unquiet = j.leaseTime() - a.took
	default:
		e.settled = true
	}
	return e
}

// settle finds out what has become of a create, before anything else is sent about the object.
func (j *job) settle(ctx context.Context, s *state) (ending, error) {
	var o object
	if err := json.Unmarshal([]byte(j.CreateObject), &o); err != nil {
		return ending{}, err
	}
	if len(s.ids) > 0 {
		// A message or a person has named the record.
		return ending{status: Due, settled: true, change: s.change(s.ids[0], shown{}, func(*record) []held.Report { return nil })}, nil
	}
	if e, err := j.find(ctx, s, o); e != nil || err != nil {
		return *cmp.Or(e, &ending{}), err
	}
	switch {
	case j.api.Find != nil && j.Unquiet == 0:
		// The target had ended its work before it was asked.
		return ending{status: Due, settled: true, note: j.Note}, nil
	case j.api.Idempotent && j.api.Create != nil && j.CreateAge < keyLife:
		return j.post(ctx, s, o, j.CreateObject, "")
	case j.api.Find != nil:
		return ending{status: Due, after: min(j.Unquiet, max(j.CreateAge, time.Second)), note: j.Note}, nil
	}
	return j.setAside(cmp.Or(j.Note, "the worker stopped during the call")), nil
}
