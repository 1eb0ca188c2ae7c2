package api

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/text"
)

// ending is what a job has come to.
type ending struct {
	// done takes the object out of the line, unless it has changed meanwhile. Otherwise it gets status.
	done   bool
	status Status
	note   string
	// after is when it is due again. counted makes the next pause longer.
	after   time.Duration
	counted bool
	// recorded means that nothing is left to write.
	recorded bool
	// skipped is an object that is not sent because its body yields nothing.
	skipped bool

	// answer is that of the last call, if one was made.
	answer *answer
	// again means that the job goes on.
	again bool
	// id is the target's new id for the object.
	id *message.Identifier
	// change is what has been learnt of a record, and progress says that the target has taken a call.
	change   *change
	progress bool
	// settled ends a create's intent. unquiet is for how long the call may still take effect.
	settled     bool
	unquiet     time.Duration
	ringRefusal string
}

var done = ending{done: true}

// setAside leaves the object to a person.
func (j *job) setAside(note string) ending {
	if j.CreateKey != "" {
		return ending{status: Unknown, note: note}
	}
	return ending{status: Refused, note: note}
}

// unfit is for an object of which no request can be made.
func (j *job) unfit(err error) ending {
	if errors.Is(err, errNoBody) {
		return ending{done: true, skipped: true}
	}
	return j.setAside(err.Error())
}

func (j *job) retry(note string) ending {
	const longest = 5 * time.Minute
	return ending{status: Due, note: note, counted: true, after: min(time.Second<<min(j.Failures, 10), longest)}
}

// failed is for a call that the target has not taken.
func (j *job) failed(a answer) ending {
	e := j.retry(a.note())
	switch {
	case a.refused(), a.is(http.StatusGone) && j.othersPass && j.Failures >= mostTries:
		// A 410 is also how an API says that its version is retired, which would meet every object.
		e = j.setAside(a.note())
	case a.unavailable():
		// The whole target pauses, and the object is not to blame.
		e.counted, e.after = false, 0
	}
	if a.underWay() {
		e.unquiet = j.leaseTime() - a.took
	}
	e.answer = &a
	return e
}

// record commits an ending. It outlasts a short outage, since an id that is lost here may need a person.
func (j *job) record(ctx context.Context, e ending) error {
	if e.recorded {
		return nil
	}
	// What a call has done stays true under any configuration.
	ctx = pg.Fenced(ctx, nil)
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		err := j.inTx(ctx, func(tx pgx.Tx) error { return j.write(ctx, tx, e) })
		if e.answer == nil && err != nil {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithMaxElapsedTime(j.leaseTime()))
	return err
}

func (j *job) write(ctx context.Context, tx pgx.Tx, e ending) (err error) {
	if e.id != nil {
		if e, err = j.learn(ctx, tx, e); err != nil {
			return err
		}
	}
	if err := j.writeChange(ctx, tx, e); err != nil {
		return err
	}
	var b pgx.Batch
	e.done = e.done && !j.unfinished
	if e.progress {
		b.Queue(`update crosswalk.unsent set wish = '' where`+isLeased+`and wish = $5`, j.leased(publish)...)
	}
	if key := cmp.Or(j.CreateKey, j.created); e.settled && key != "" {
		// A worker that wakes up late with the id settles it too. Its other news may be behind that of a repeat.
		b.Queue(`
			update crosswalk.unsent set `+noCreate+`, status = case status when 'unknown' then 'due' else status end
			where`+isKey+`and create_key = $5 and (lease = $4 or $6)`, j.leased(key, e.id != nil)...)
	}
	if e.done {
		// Those that wait for a skipped object would wait for ever, unless a person sees it.
		b.Queue(`delete from crosswalk.unsent where`+isLeased+`and not changed and not ($5 and exists (`+waitersOf+`))`,
			j.leased(e.skipped)...)
		e.status = Due
	}
	if e.skipped {
		e.status, e.note = Refused, errNoBody.Error()+", and others refer to it"
	}
	progress := e.done || e.id != nil || e.progress || e.status != Due
	b.Queue(`
		update crosswalk.unsent set lease = null, due_at = clock_timestamp() + $6::interval,
			status = case when changed and $5 = 'refused' then 'due' else $5 end, note = $7, noted_at = now(),
			failures = case when $8 then 0 when $9 then failures + 1 else failures end,
			ring_refusal = coalesce(nullif($10, ''), ring_refusal),
			quiet_at = coalesce(clock_timestamp() + nullif($11::interval, '0'), quiet_at)
		where`+isLeased,
		j.leased(e.status, e.after, text.Clip(e.note, longestNote), progress, e.counted, text.Clip(e.ringRefusal, longestNote), e.unquiet)...)
	if e.answer != nil {
		j.recordAnswer(&b, *e.answer, progress)
	}
	return pg.Send(ctx, tx, &b)
}

// writeChange leaves a record to whoever has the object now, unless it is new.
func (j *job) writeChange(ctx context.Context, tx pgx.Tx, e ending) error {
	if e.change == nil {
		return nil
	}
	leased, err := pg.Column[bool](ctx, tx, `select true from crosswalk.unsent where`+isKey+`and (lease = $4 or create_key = $5)`,
		j.leased(cmp.Or(j.CreateKey, j.created))...)
	if err != nil || len(leased) == 0 {
		return err
	}
	return e.change.apply(ctx, tx, j.reader, j.Key)
}

// noCreate ends a create's intent.
const noCreate = `create_number = null, create_key = null, create_object = null, create_record = null, create_began = null, quiet_at = null`

// recordAnswer keeps the target's health. Calls that fail together count once.
func (j *job) recordAnswer(b *pgx.Batch, a answer, progress bool) {
	if progress || a.refused() {
		b.Queue(`
			update crosswalk.targets set failures = 0, last_error = ''
			where name = $1 and (failures > 0 or last_error <> '') and not coalesce(not_before > clock_timestamp(), false)`, j.Target)
		return
	}
	// One record that fails again and again says nothing about the others.
	if j.Failures > 0 && !a.unavailable() {
		b.Queue(`update crosswalk.targets set last_error = $2 where name = $1`, j.Target, text.Clip(j.Type+": "+a.failure(), longestNote))
		return
	}
	b.Queue(`
		update crosswalk.targets set last_error = $2,
			failures = failures + case when not_before > clock_timestamp() then 0 else 1 end,
			not_before = greatest(not_before, clock_timestamp() + nullif($3::interval, '0'),
				case when failures + 1 >= $4 then clock_timestamp() + interval '1 second' end)
		where name = $1`, j.Target, text.Clip(j.Type+": "+a.failure(), longestNote), a.pause(), stuckAfter)
}
