package journal

import (
	"context"
	"strconv"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/queue"
)

// Body is a stored message.
type Body struct {
	Number int64
	message.Message
	// Fault says why a delivery could not be read. Its Message is then empty.
	Fault string
	// EDIFACT says that Raw has its interchange.
	EDIFACT bool
	Intent  message.Intent
}

// Bodies returns, in order, those of the messages that retention has left. Data is read only if withData.
func Bodies(ctx context.Context, db pg.DB, withData bool, numbers ...int64) (bodies []*Body, err error) {
	type row struct {
		Number         int64
		Envelope, Data []byte
		Fault          string
		EDIFACT        bool
		Intent         message.Intent
	}
	err = pg.Each(ctx, db, func(r row) error {
		m, err := message.Decode(r.Envelope)
		m.Data = r.Data
		bodies = append(bodies, &Body{Number: r.Number, Message: m, Fault: r.Fault, EDIFACT: r.EDIFACT, Intent: r.Intent})
		return err
	}, `
		select id, envelope, case when $2 then data end, fault, charset is not null, coalesce(intent, '{}')
		from crosswalk.bodies where id = any($1::bigint[]) order by id`, numbers, withData)
	return bodies, err
}

// Ending is how a message finished.
type Ending struct {
	Item     *queue.Item
	Status   status.Status
	Note     string
	ObjectID string
}

// Finish records the endings. The caller removes the items in the same transaction.
func Finish(b *pgx.Batch, endings ...Ending) {
	numbers, statuses, values := make([]int64, len(endings)), make([]string, len(endings)), make(pg.Keyed, len(endings))
	for i, e := range endings {
		numbers[i], statuses[i] = e.Item.ID, string(e.Status)
		values[e.Item.ID] = []string{statuses[i], e.Note, e.ObjectID, e.Item.HandlerID, strconv.Itoa(e.Item.Retries)}
	}
	b.Queue(`
		update crosswalk.messages m set finished_at = now(), (status, note, object_id, handler_id, retries) = (
			select e ->> 0, e ->> 1, nullif(e ->> 2, ''), nullif(e ->> 3, ''), (e ->> 4)::integer from (select $2::jsonb -> m.id::text as e) own)
		where id = any($1::bigint[])`, numbers, values.JSON())
	b.Queue(`select crosswalk.tell_subscribers('UPD', $1::bigint[], $2::text[], '')`, numbers, statuses)
}
