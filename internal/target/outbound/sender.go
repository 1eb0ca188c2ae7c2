package outbound

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/target/api"
	"github.com/crosswalk/crosswalk/internal/text"
)

// stored is a message in the outbox.
type stored struct {
	ID   int64
	Body string
	// Object names what it is about.
	Object string
	// Behind is set if the target has refused an earlier message about the object.
	Behind bool
}

// Sender delivers one target's messages.
type Sender struct {
	name   string
	target config.Target
	URL    *url.URL
	token  string
	send   func(context.Context, []stored) answer

	mu   sync.Mutex
	size batchSize
}

// NewSender checks a target. Its errors show neither the URL nor the token.
func NewSender(cfg *config.Config, name string) (*Sender, error) {
	c := &Sender{name: name, target: cfg.Feed.Targets[name], size: fullBatch()}
	address, urlErr := c.target.URL.Reveal()
	token, err := c.target.Token.Reveal()
	if err := errors.Join(urlErr, err); err != nil {
		return nil, fmt.Errorf("feed.targets.%s: %w", name, err)
	}
	c.token = token
	c.URL, err = url.Parse(address)
	switch {
	case err == nil && (c.URL.Scheme == "http" || c.URL.Scheme == "https"):
		c.send = c.post
	case err == nil && (c.URL.Scheme == "amqp" || c.URL.Scheme == "amqps"):
		c.send = c.publish
	default:
		return nil, fmt.Errorf("feed.targets.%s: the url must begin with http://, https://, amqp:// or amqps://", name)
	}
	return c, nil
}

const (
	sendTimeout = 30 * time.Second
	longestNote = 2000
)

// answer is what came of sending a batch.
type answer struct {
	// err is nil if the target has taken the batch, but for refusals. It goes to logs and to Temporal, so it never
	// quotes the reply, which may quote Data.
	err   error
	cause cause
	reply string
	// refusals has the target's words for each message that it has refused by its place.
	refusals map[int]string
	pause    time.Duration
}

// cause is what a batch has failed on.
type cause int

const (
	// unavailable is about the target, and would meet any message.
	unavailable cause = iota
	// struggling may pass by itself, but a smaller batch may also get through.
	struggling
	// refused is about one or more of the messages.
	refused
	tooLarge
)

func (a answer) note() string {
	if a.err == nil {
		return ""
	}
	return text.Clip(strings.TrimSuffix(a.err.Error()+": "+a.reply, ": "), longestNote)
}

// Deliver sends the oldest messages in one request, and reports whether more may be left. They are removed only
// once the target has them, so after a crash they are sent again, unchanged.
func (c *Sender) Deliver(ctx context.Context, pool *pgxpool.Pool) (more bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var failure error
	err = pg.InTx(ctx, pool, func(tx pgx.Tx) error {
		more, failure = false, nil
		if got, err := pg.TryLock(ctx, tx, "target", c.name); err != nil || !got {
			return err
		}
		due, err := c.due(ctx, tx)
		if err != nil || len(due) == 0 {
			return err
		}
		var b pgx.Batch
		if batch := nextBatch(&b, due); len(batch) > 0 {
			limited, cancel := context.WithTimeout(ctx, sendTimeout)
			defer cancel()
			failure = c.record(&b, batch, c.send(limited, batch))
		}
		more = failure == nil
		return pg.Send(ctx, tx, &b)
	})
	return more, errors.Join(failure, err)
}

// due returns as many of the oldest messages as fit a batch, or none while the target has asked for a pause.
func (c *Sender) due(ctx context.Context, tx pgx.Tx) ([]stored, error) {
	return pg.All[stored](ctx, tx, `
		select id, body, coalesce(object_type || ' ' || object_id, id::text), exists (
			select from crosswalk.outbox r
			where (r.target, r.object_type, r.object_id) = ($1, sized.object_type, sized.object_id) and r.id < sized.id
			and r.refusal is not null and r.refused_at is not null offset 0)
		from (
			select *, sum(octet_length(body)) over (order by id) as total, row_number() over (order by id) as place
			from (
				select * from crosswalk.outbox where target = $1 and refusal is null and not held
				and not exists (select from crosswalk.targets where name = $1 and not_before > clock_timestamp())
				order by target, id limit $2) due
		) sized where place = 1 or total <= $3 order by id`, c.name, c.size.messages, c.size.bytes)
}

// nextBatch holds the messages that are behind a refusal, and returns the others. It ends before a second message about
// one object, which the target could take although it refuses the first.
func nextBatch(b *pgx.Batch, due []stored) (batch []stored) {
	objects := map[string]bool{}
	for _, m := range due {
		switch {
		case m.Behind:
			b.Queue(`update crosswalk.outbox set held = true where id = $1`, m.ID)
		case objects[m.Object]:
			return batch
		default:
			objects[m.Object], batch = true, append(batch, m)
		}
	}
	return batch
}

// record queues what follows from an answer. It returns an error if the line has to wait for the target.
func (c *Sender) record(b *pgx.Batch, batch []stored, a answer) error {
	c.size.adjust(batch, a)
	var failure error
	note := ""
	switch {
	case a.err == nil:
		for i, m := range batch {
			if words, ok := a.refusals[i]; ok {
				setAside(b, m, words)
			} else {
				b.Queue(`delete from crosswalk.outbox where id = $1`, m.ID)
			}
		}
	case a.cause == unavailable || a.cause == struggling:
		failure, note = a.err, a.note()
	case len(batch) == 1:
		setAside(b, batch[0], a.note())
	}
	api.NoteOutcome(b, c.name, note, a.pause)
	return failure
}

func setAside(b *pgx.Batch, m stored, words string) {
	b.Queue(`update crosswalk.outbox set refusal = $2, refused_at = now() where id = $1`, m.ID, text.Clip(words, longestNote))
}
