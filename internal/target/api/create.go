package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/message"
)

// keyLife is how long a target is trusted to remember an Idempotency-Key. Many forget one after a day.
const keyLife = 23 * time.Hour

// create asks find first, so that a record which the target has is adopted however it came there.
func (j *job) create(ctx context.Context, s *state) (ending, error) {
	if s.mergedCreate {
		return j.retry("waits for the create of an object that was merged into it"), nil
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
	o := s.object()
	r, err := render(ctx, cmp.Or(j.api.Create, &config.Call{Body: j.api.Body}), o)
	if err != nil {
		return j.unfit(err), nil
	}
	if e, err := j.find(ctx, o); e != nil || err != nil {
		return *cmp.Or(e, &ending{}), err
	}
	if j.api.Create == nil {
		return done, nil
	}
	stored, err := json.Marshal(o)
	if err != nil {
		return j.unfit(err), nil
	}
	j.created = uuid.NewString()
	e, err := j.post(ctx, r, o, string(stored), j.recordWrite(ctx, "", carried(ctx, j.api.Create, s)))
	e.done = e.id != nil
	return e, err
}

// find returns nil if there is nothing to ask by, or if the target has no such record.
func (j *job) find(ctx context.Context, o object) (*ending, error) {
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
		return &ending{status: Due, answer: &a, id: &found[0], settled: true}, nil
	}
	return nil, nil //nolint:nilnil // The job goes on.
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
func (j *job) post(ctx context.Context, r request, o object, stored string, also func(pgx.Tx) error) (ending, error) {
	key, repeat := cmp.Or(j.CreateKey, j.created), j.CreateKey != ""
	out := call{request: r}
	if j.api.Idempotent {
		out.idempotencyKey = key
	}
	a, err := j.call(ctx, out, func(tx pgx.Tx) error {
		tag, err := tx.Exec(ctx, `
			update crosswalk.unsent set create_key = $5, create_object = $6, quiet_at = due_at,
				create_number = coalesce(create_number, nextval('crosswalk.numbers')), create_began = coalesce(create_began, now())
			where`+isLeased+`and ($7 or not exists (`+recordsOf+`))`, j.leased(key, stored, repeat)...)
		if err != nil || tag.RowsAffected() == 0 {
			return cmp.Or(err, errOutdated)
		}
		if repeat {
			return nil
		}
		return also(tx)
	})
	if err != nil {
		return ending{}, err
	}
	if a.ok() {
		var found []message.Identifier
		if found, a = j.identifiers(ctx, j.api.Create, a, o); len(found) == 1 {
			return ending{status: Due, answer: &a, id: &found[0], settled: true, confirmed: digest(found[0].EntityID, r.body)}, nil
		}
		if a.ok() {
			a = a.unusable(fmt.Errorf("create.id gives %d ids", len(found)))
		}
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
		e.unquiet = max(e.unquiet, min(j.client.Timeout, 5*time.Second))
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
		return ending{status: Due, settled: true}, nil
	}
	if e, err := j.find(ctx, o); e != nil || err != nil {
		return *cmp.Or(e, &ending{}), err
	}
	switch {
	case j.api.Find != nil && j.Unquiet == 0:
		// The target had ended its work before it was asked.
		return ending{status: Due, settled: true, note: j.Note}, nil
	case j.api.Idempotent && j.api.Create != nil && j.CreateAge < keyLife:
		r, err := render(ctx, j.api.Create, o)
		if err != nil {
			return j.setAside(err.Error()), nil
		}
		return j.post(ctx, r, o, j.CreateObject, nil)
	case j.api.Find != nil:
		return ending{status: Due, after: min(j.Unquiet, max(j.CreateAge, time.Second)), note: j.Note}, nil
	}
	return j.setAside(cmp.Or(j.Note, "the worker stopped during the call")), nil
}
