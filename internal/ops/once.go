package ops

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"strconv"
	"time"

	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/journal/audit"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// Attempt is one try at an action that must not happen twice.
type Attempt struct {
	// Key is the same in every try, and is never used for another action. Without one, every try acts.
	Key string
	// Request is all that the action was asked with, in any spelling that a repeat shares.
	Request string
	By      Author
}

// longestAction bounds an action whose caller has gone.
const longestAction = 30 * time.Minute

// Once calls act, unless the key's action has been done already, on any worker. It then returns that action's audit entry.
//
// act must pass its author on to the operation. The key is stored with the audit entry, under a unique index and in the
// action's own transaction, so of two tries at the same moment one fails and finds the other's entry.
func (o *Ops) Once(ctx context.Context, a Attempt, act func(context.Context, Author) error) (earlier *audit.Entry, err error) {
	// A browser drops the first request of a double click.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), longestAction)
	defer cancel()
	if a.Key == "" {
		return nil, act(ctx, a.By)
	}
	a.By.Attempt = digest(a.By.Actor, a.Key) + digest(a.Key, a.Request)
	if earlier, err := o.earlier(ctx, a.By.Attempt); earlier != nil || err != nil {
		return earlier, err
	}
	err = act(ctx, a.By)
	if !mayHaveLost(err) {
		return nil, err
	}
	earlier, lookErr := o.earlier(ctx, a.By.Attempt)
	if earlier != nil {
		return earlier, nil
	}
	return nil, cmp.Or(lookErr, err)
}

// mayHaveLost reports whether another try that came first could be the cause of an error. Any other error may have come
// after the try's own entry, and must be told.
func mayHaveLost(err error) bool {
	const uniqueViolation = "23505"
	return pg.Code(err) == uniqueViolation || errors.Is(err, ErrStale) || errors.Is(err, ErrRefused) || errors.Is(err, ErrNotFound)
}

func digest(first, second string) string {
	sum := sha256.Sum256([]byte(strconv.Quote(first) + second))
	return hex.EncodeToString(sum[:16])
}

func (o *Ops) earlier(ctx context.Context, attempt string) (*audit.Entry, error) {
	e, same, err := audit.ByAttempt(ctx, o.Pool, attempt)
	if e != nil && !same {
		return nil, Stalef("this form or key has been used for another request, which is audit entry %d", e.ID)
	}
	return e, err
}

// Seen is what the author of an action on messages saw. The request is stale if any field that is set no longer holds.
type Seen struct {
	// Status is that of each message that the request names.
	Status status.Status `json:"status,omitempty"`
	// Count and Version are those of Selected.
	Count   *int64 `json:"count,omitempty"`
	Version string `json:"version,omitempty"`
}

// Selected is what an action would take.
type Selected struct {
	Count int64 `json:"count"`
	// Version changes when a message joins or leaves the selection, or fails, or is suspended.
	Version string `json:"version"`
	// Newest is the highest number among them.
	Newest int64 `json:"-"`
}

// SumUp sums up a query for numbers and statuses. Moves among the running statuses need no operator, and do not count.
func SumUp(ctx context.Context, db pg.DB, query string, args ...any) (s Selected, err error) {
	err = db.QueryRow(ctx, `
		select count(*), to_hex(coalesce(bit_xor(hashtextextended(
			case when status in ('received', 'waiting', 'retrying') then '' else status end || id, 0)), 0)), coalesce(max(id), 0)
		from (`+query+`) s(id, status)`, args...).Scan(&s.Count, &s.Version, &s.Newest)
	return s, err
}

// Check refuses an action if the query no longer selects what the person saw.
func (s Seen) Check(ctx context.Context, db pg.DB, things, query string, args ...any) error {
	if s.Count == nil && s.Version == "" {
		return nil
	}
	now, err := SumUp(ctx, db, query, args...)
	switch {
	case err != nil:
		return err
	case s.Count != nil && *s.Count != now.Count:
		return Stalef("this selects %d %s now, and you saw %d", now.Count, things, *s.Count)
	case s.Version != "" && s.Version != now.Version:
		return Stalef("the selected %s have changed since you saw them, and number %d now", things, now.Count)
	}
	return nil
}

// CheckStatus refuses an action on a message whose status has changed since the person saw it.
func (s Seen) CheckStatus(e *journal.Entry) error {
	if s.Status == "" || s.Status == e.Status || s.Status.Running() && e.Status.Running() {
		return nil
	}
	return Stalef("%s is %s now, and was %s when you saw it", e.Name, e.Status, s.Status)
}
