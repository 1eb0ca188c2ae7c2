package journal

import (
	"context"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/queue"
)

// partBytes bounds a statement. The driver copies its arguments several times, so a large request goes in parts.
const partBytes = 1 << 20

func storeBodies(ctx context.Context, tx pgx.Tx, fresh []queue.NewMessage, backfillID string) error {
	if len(fresh) == 0 {
		return nil
	}
	var numbers []int64
	var envelopes, data, intents, mentions []string
	var b pgx.Batch
	first, size := 0, 0
	for i, m := range fresh {
		raw, err := encodeEnvelope(m.Parsed)
		if err != nil {
			return err
		}
		numbers, envelopes, data = append(numbers, m.Number), append(envelopes, string(raw)), append(data, string(m.Data))
		intent, err := json.Marshal(&m.Intent)
		if err != nil {
			return err
		}
		intents = append(intents, string(intent))
		mentions = append(mentions, pg.ArrayOf(MentionsOf(&m.Message)))
		size += len(raw) + len(m.Data)
		last := i == len(fresh)-1
		if size < partBytes && !last {
			continue
		}
		b.Queue(`
			insert into crosswalk.bodies (id, envelope, data, intent)
			select id, envelope::json, nullif(data, '')::json, nullif(intent, '{}')::json
			from unnest($1::bigint[], $2::text[], $3::text[], $4::text[]) b(id, envelope, data, intent)`,
			numbers[first:], envelopes, data, intents[first:])
		if last {
			break
		}
		if err := pg.Send(ctx, tx, &b); err != nil {
			return err
		}
		b, envelopes, data, first, size = pgx.Batch{}, nil, nil, i+1, 0
	}
	for _, m := range fresh {
		if i := m.Interchange; i != nil {
			b.Queue(`update crosswalk.bodies set raw = $2, charset = $3 where id = $1`, m.Number, i.Raw, i.Charset)
		}
	}
	b.Queue(`insert into crosswalk.mentions select id, keys::bigint[] from unnest($1::bigint[], $2::text[]) m(id, keys)`,
		numbers, mentions)
	queue.AddMessages(&b, fresh, backfillID)
	b.Queue(publishNew, numbers, status.Received, "")
	return pg.Send(ctx, tx, &b)
}

// encodeEnvelope writes all of a message but its Data.
func encodeEnvelope(m *message.Parsed) ([]byte, error) {
	envelope := m.Message
	envelope.Data = nil
	return message.Encode(&envelope)
}

// publishNew tells the subscribers of new messages that share a status and a reason.
const publishNew = `select crosswalk.tell_subscribers('ADD', $1::bigint[], array_fill($2::text, array[cardinality($1::bigint[])]), $3)`
