package export

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// looking is the number of an attempt that stores nothing, and so stops no other.
const looking = math.MaxInt64 / 4

// BeginLook is Begin for a dry run, which goes on with Look and LookAtMissing.
func (e *Export) BeginLook() {
	e.Summary, e.seen, e.began, e.run = Summary{Export: e.ID}, bits{}, looking, looking
	e.looked = map[int64]bool{}
}

// Look returns the messages that Add would store, and counts those that are no news. The records must be mapped.
func (e *Export) Look(ctx context.Context, tx pgx.Tx, records []intake.Record) (news []*message.Parsed, unchanged int, _ error) {
	verdicts, err := e.judge(ctx, tx, records)
	for i, v := range verdicts {
		for _, s := range v.standings {
			e.seen.add(s.Member)
		}
		for _, m := range records[i].Messages {
			e.looked[subjectHash(memberOf(m))] = true
		}
		if v.unchanged {
			unchanged += len(records[i].Messages)
		} else if records[i].Err == nil {
			news = append(news, restating(records[i]).Messages...)
		}
	}
	return news, unchanged, err
}

func subjectHash(s subject) int64 { return pg.LockKey(s.Source, s.Type, s.System, s.Entity) }

var errLooked = errors.New("a dry run")

// LookAtMissing counts the missing records in the summary, and gives each the deletes that Finish would send.
func (e *Export) LookAtMissing(ctx context.Context, each func(pgx.Tx, []*message.Parsed) error) error {
	transact := e.Transact
	defer func() { e.Transact = transact }()
	err := transact(ctx, func(tx pgx.Tx) error {
		e.Transact = func(_ context.Context, fn func(pgx.Tx) error) error { return fn(tx) }
		return cmp.Or(e.lookAtMissing(ctx, tx, each), errLooked)
	})
	if errors.Is(err, errLooked) {
		return nil
	}
	return err
}

func (e *Export) lookAtMissing(ctx context.Context, tx pgx.Tx, each func(pgx.Tx, []*message.Parsed) error) error {
	if err := e.enrolOthers(ctx, tx); err != nil {
		return err
	}
	missing, of, err := e.findMissing(ctx)
	if err != nil {
		return err
	}
	e.Summary.Missing = 0
	for ids := range slices.Chunk(missing, missingAtOnce) {
		members, err := e.members(ctx, tx, ids)
		if err != nil {
			return err
		}
		// Nothing has made members of the records that the export itself has.
		members = slices.DeleteFunc(members, func(m member) bool { return e.looked[subjectHash(m.subject)] })
		if e.Summary.Missing += len(members); !e.Delete || len(members) == 0 {
			continue
		}
		deletes, _, err := e.deletesOf(ctx, tx, members, make([]Missing, len(members)))
		if err != nil {
			return err
		}
		var messages []*message.Parsed
		for _, d := range deletes {
			messages = append(messages, d.Messages...)
		}
		if err := each(tx, messages); err != nil {
			return err
		}
	}
	e.checkLimit(of)
	return nil
}
