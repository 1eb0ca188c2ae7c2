// Package erase removes one object and what was said about it. docs/operate/erase.md has the rules.
//
// All that PostgreSQL holds goes in one transaction. A dry run is that transaction, rolled back, so it meets the same
// obstacles, but it locks only the rows that it changes. The transaction leaves a list of workflows, which Purge then has Temporal delete.
package erase

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/apply"
	"github.com/crosswalk/crosswalk/internal/choose"
	"github.com/crosswalk/crosswalk/internal/feed"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/identity/erased"
	"github.com/crosswalk/crosswalk/internal/index"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/journal/audit"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/owner"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/target/outbound"
	"github.com/crosswalk/crosswalk/internal/text"
)

// Request names an object by any of its identifiers.
type Request struct {
	Type       string             `json:"type"`
	Identifier message.Identifier `json:"identifier"`
	// Also has the numbers of further messages to erase, which no identifier leads to.
	Also []int64 `json:"also,omitempty"`
	// WithoutHandler leaves what the type's handler keeps to the operator.
	WithoutHandler bool `json:"without_handler,omitempty"`
	// AtTargets means that its records at API targets must have been deleted.
	AtTargets bool `json:"at_targets,omitempty"`
	DryRun    bool `json:"dry_run,omitempty"`
	// Seen, if set, is the version that the object must still have.
	Seen string       `json:"seen,omitempty"`
	By   audit.Author `json:"by"`
}

// Report is what an erasure did, or would do.
type Report struct {
	// AuditID is 0 unless it has taken place.
	AuditID int64  `json:"audit_id,omitempty"`
	Type    string `json:"type"`
	// Listing is nil once it has taken place, since it is itself personal.
	*Listing
	// Counts has the rows that are removed or changed, by their kind.
	Counts map[string]int64 `json:"counts"`
	// Left says what may still hold something about the object.
	Left []string `json:"left,omitempty"`
	// AtTargets names the targets that still have a record of it.
	AtTargets []string `json:"at_targets,omitempty"`
	// Blockers says what is in the way. With any, nothing has changed.
	Blockers []string `json:"blockers,omitempty"`
	// Stale means that nothing has changed, because the object is not as it was seen.
	Stale bool `json:"stale,omitempty"`
	// Version is set by a dry run, for a later request's Seen.
	Version string `json:"version,omitempty"`
}

// Listing names what an erasure would reach.
type Listing struct {
	// ObjectIDs has the object's id, and then those that were merged into it.
	ObjectIDs   []string `json:"object_ids"`
	Identifiers []string `json:"identifiers"`
	// Messages names those that are removed, and Referring those that stay without the object.
	Messages  []string `json:"messages"`
	Referring []string `json:"referring"`
}

// erasure is one attempt.
type erasure struct {
	*apply.Engine
	Request
	id     string
	report Report
	key    erased.Key
	// taskQueues has all that may have workflows of ours.
	taskQueues []string

	subject
	found
	// tables is what their owners are told.
	tables *owner.Erasure
}

const (
	// longestWait bounds how long others queue behind an erasure that is itself waiting for a lock.
	longestWait = 5 * time.Second
	attempts    = 4
)

var errRollBack = errors.New("the erasure is a dry run, or is blocked")

// run returns an error only for an outage. An erasure that takes place stores its report in the same transaction.
func run(ctx context.Context, engine *apply.Engine, id string, req Request) (Report, error) {
	for attempt := 1; ; attempt++ {
		var e *erasure
		err := pg.InTx(ctx, engine.Pool, func(tx pgx.Tx) error {
			e = &erasure{Engine: engine, Request: req, id: id, report: Report{Type: req.Type, Counts: map[string]int64{}}}
			return e.transact(ctx, tx)
		})
		_, misspelt := errors.AsType[*identity.FormError](err)
		switch busy := pg.Code(err) == pg.LockNotAvailable; {
		case e == nil:
			return Report{}, err
		case err == nil || errors.Is(err, errRollBack):
			return e.report, nil
		case busy && attempt < attempts:
			continue
		case busy:
			e.block("another transaction has kept a lock that the erasure needs; try again later")
		case misspelt || handler.AtFault(err, true):
			e.block("%v", err)
		default:
			return Report{}, err
		}
		e.report.AuditID = 0
		return e.report, nil
	}
}

func (e *erasure) transact(ctx context.Context, tx pgx.Tx) error {
	// The search of texts has no index, so it comes before the locks.
	if err := e.identify(ctx, tx); err != nil || e.blocked() {
		return cmp.Or(err, errRollBack)
	}
	if err := cmp.Or(e.searchTexts(ctx, tx), e.readTaskQueues(ctx, tx)); err != nil {
		return err
	}
	if err := pg.WithLockTimeout(ctx, tx, longestWait, func() error { return e.lock(ctx, tx) }); err != nil {
		return err
	}
	// An earlier attempt may have been about to commit when its worker was given up.
	if done, err := audit.ByRequest(ctx, tx, e.id); err != nil || done != nil {
		return cmp.Or(err, errors.New("another attempt has carried out the erasure"))
	}
	if err := e.identify(ctx, tx); err != nil || e.blocked() {
		return cmp.Or(err, errRollBack)
	}
	for _, part := range []func(context.Context, pgx.Tx) error{
		e.checkSeen, e.leaveTargets, e.findMessages, e.findNamesakes, e.record, e.sweep,
		e.chooseReferrers, e.eraseRows, e.finish, e.requireAny, e.eraseOutside,
	} {
		if err := pg.WithLockTimeout(ctx, tx, longestWait, func() error { return part(ctx, tx) }); err != nil {
			return err
		}
	}
	if e.DryRun || e.blocked() {
		e.report.AuditID = 0
		return errRollBack
	}
	e.report.Listing = nil
	if err := audit.Count(ctx, tx, e.report.AuditID, int64(len(e.own))); err != nil {
		return err
	}
	return answer(ctx, tx, e.id, e.report)
}

// lock stops all that could write about the object. What is least in a hurry is stopped first, and the way in last.
func (e *erasure) lock(ctx context.Context, tx pgx.Tx) (err error) {
	if err := identity.CheckForms(ctx, tx, e.Config.Forms()); err != nil {
		return err
	}
	if e.DryRun {
		e.key, err = erased.Rehearse(ctx, tx)
		return err
	}
	var b pgx.Batch
	choose.Writing(&b)
	if err := pg.Send(ctx, tx, &b); err != nil {
		return err
	}
	if err := index.Hold(ctx, tx); err != nil {
		return err
	}
	if err := feed.HoldConsumer(ctx, tx, outbound.Name); err != nil {
		return err
	}
	referring, err := journal.Mentioning(ctx, tx, journal.Mentions(e.named, journal.Refers))
	if err != nil {
		return err
	}
	types, err := pg.Column[string](ctx, tx, `select distinct type from crosswalk.messages where id = any($1::bigint[])`, referring)
	if err != nil {
		return err
	}
	if err := identity.LockTypes(ctx, tx, append(types, e.Type)...); err != nil {
		return err
	}
	e.key, err = erased.Exclude(ctx, tx)
	return err
}

// checkSeen ends an erasure whose object has changed, as by a merge, since the operator looked at it.
func (e *erasure) checkSeen(ctx context.Context, tx pgx.Tx) error {
	now, err := identity.Version(ctx, tx, e.Type, e.objectIDs...)
	if e.DryRun {
		e.report.Version = now
	}
	if err != nil || e.Seen == "" || e.Seen == now {
		return err
	}
	e.report.Stale = true
	return errRollBack
}

// record writes the audit entry, and the hashes that keep the object out.
func (e *erasure) record(ctx context.Context, tx pgx.Tx) (err error) {
	by, details := audit.Author{Actor: e.By.Actor, Why: e.redact(e.By.Why), Attempt: e.By.Attempt}, audit.Details{Type: e.Type}
	if e.WithoutHandler {
		details.Selection = "--without-handler"
	}
	if e.report.AuditID, err = audit.Record(ctx, tx, by, Action, details, e.id); err != nil {
		return err
	}
	return e.key.Add(ctx, tx, e.report.AuditID, e.named)
}

// Action is that of an erasure's audit entry.
const Action = "erase"

// requireAny keeps a mistyped identifier from passing for an erasure.
func (e *erasure) requireAny(context.Context, pgx.Tx) error {
	if len(e.report.Counts) > 0 || len(e.objectIDs) > 0 || e.again {
		return nil
	}
	e.block("nothing is stored about %s %s", e.Type, e.Identifier)
	return nil
}

func (e *erasure) blocked() bool { return len(e.report.Blockers) > 0 }

func (e *erasure) block(format string, args ...any) {
	e.report.Blockers = append(e.report.Blockers, text.Clip(fmt.Sprintf(format, args...), 2000))
}

// leave notes what stays. It is kept after the erasure, so it names messages only by their numbers.
func (e *erasure) leave(format string, args ...any) {
	e.report.Left = append(e.report.Left, fmt.Sprintf(format, args...))
}
