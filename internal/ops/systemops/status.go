package systemops

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/ops/revision"
	"github.com/crosswalk/crosswalk/internal/owner"
	"github.com/crosswalk/crosswalk/internal/queue"
	"github.com/crosswalk/crosswalk/internal/queue/waits"
	"github.com/crosswalk/crosswalk/internal/source"
)

// Overview is the whole of a Crosswalk at one moment.
type Overview struct {
	Messages    map[status.Status]int64 `json:"messages"`
	Objects     map[string]int64        `json:"objects"`
	Identifiers int64                   `json:"identifiers"`
	Failures    map[status.Reason]int64 `json:"failures"`
	Oldest      *journal.Entry          `json:"oldest_unfinished"`
	// Missing lists the objects that block the most messages.
	Missing []waits.Missing `json:"missing"`
	// Queues counts the items of application queues.
	Queues map[string]map[status.Status]int64 `json:"queues"`
	// Crowded lists the objects that many of one system's records have lately been joined to.
	Crowded []identity.Crowd `json:"crowded"`
	// Placeholders lists the first few that are in the id map, and so may have joined unrelated records.
	Placeholders []identity.Placeholder `json:"placeholders"`
	// Revision is that of the configuration in force, or 0.
	Revision int               `json:"revision"`
	Workers  []revision.Worker `json:"workers"`
	Sources  []source.Status   `json:"sources"`
	// Space lists what takes room in the database, largest first.
	Space []owner.Space `json:"space"`
}

// Status counts messages, objects and identifiers, and says what is stuck.
func (o *Ops) Status(ctx context.Context) (v Overview, err error) {
	oneSnapshot := pgx.TxOptions{IsoLevel: pgx.RepeatableRead}
	err = pgx.BeginTxFunc(ctx, o.Pool, oneSnapshot, func(tx pgx.Tx) error {
		if err := v.read(ctx, tx, o.Config.SystemID); err != nil {
			return err
		}
		return v.readJoins(ctx, tx, o.Config.Rules())
	})
	if err != nil {
		return v, err
	}
	v.Revision = o.Config.Revision
	if v.Workers, err = revision.Workers(ctx, o.Pool); err != nil {
		return v, err
	}
	if v.Sources, err = source.Statuses(ctx, o.Pool, o.Config); err != nil {
		return v, err
	}
	v.Space, err = owner.Spaces(ctx, o.Pool)
	return v, err
}

// readJoins looks for signs that unrelated records were joined.
func (v *Overview) readJoins(ctx context.Context, tx pgx.Tx, rules message.Rules) (err error) {
	v.Crowded, err = identity.Crowds(ctx, tx, listedJoins)
	if err != nil {
		return err
	}
	v.Placeholders, err = identity.Placeholders(ctx, tx, rules, listedJoins)
	return err
}

const listedJoins = 10

func (v *Overview) read(ctx context.Context, tx pgx.Tx, own string) (err error) {
	if v.Messages, err = journal.Count(ctx, tx, journal.Filter{}); err != nil {
		return err
	}
	if v.Objects, v.Identifiers, err = identity.Count(ctx, tx); err != nil {
		return err
	}
	var b Backlog
	if err := b.read(ctx, tx, own); err != nil {
		return err
	}
	v.Failures, v.Missing, v.Queues = b.Failures, b.Missing, b.Queues
	oldest, err := queue.Oldest(ctx, tx)
	if err != nil {
		return err
	}
	entries, err := journal.ByNumber(ctx, tx, oldest)
	if len(entries) > 0 {
		v.Oldest = &entries[0]
	}
	return err
}
