package journal

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/step"
)

// Entry is where a message stands.
type Entry struct {
	Number        int64             `json:"number"`
	Queue         string            `json:"queue"`
	Name          string            `json:"name"`
	Source        string            `json:"source"`
	MessageID     string            `json:"message_id"`
	Type          string            `json:"type"`
	Operation     message.Operation `json:"operation"`
	Status        status.Status     `json:"status"`
	Reason        status.Reason     `json:"reason"`
	Note          string            `json:"note"`
	Retries       int               `json:"retries"`
	ObjectID      string            `json:"object_id"`
	HandlerID     string            `json:"handler_id"`
	RootMessageID string            `json:"root_message_id"`
	Box           string            `json:"box"`
	RootBox       string            `json:"root_box"`
	Channel       string            `json:"channel"`
	AcceptedAt    time.Time         `json:"accepted_at"`
	UpdatedAt     time.Time         `json:"updated_at"`
}

// WithoutValues leaves out all that could tell of an object. A note quotes values, and a table's key may be one.
func (e Entry) WithoutValues() Entry {
	return Entry{
		Number: e.Number, Queue: e.Queue, Name: e.Name, Source: e.Source, MessageID: e.MessageID, Type: e.Type, Operation: e.Operation,
		Status: e.Status, Reason: e.Reason, Retries: e.Retries, AcceptedAt: e.AcceptedAt, UpdatedAt: e.UpdatedAt,
	}
}

// Traced is an entry with the id of its workflow, as commands and the API show it.
type Traced struct {
	Entry
	WorkflowID string `json:"workflow_id"`
}

// Trace adds the workflow id that the entry has on a task queue.
func (e Entry) Trace(taskQueue string) Traced {
	return Traced{Entry: e, WorkflowID: step.WorkflowID(taskQueue, e.Queue, e.Number, e.Name)}
}

const (
	queued = `
		select i.id, i.queue, i.external_id as name, coalesce(m.source, '') as source, coalesce(m.message_id, '') as message_id,
			i.type, coalesce(m.operation, '') as operation, i.status, i.reason,
			case when i.bulk then 'waits for its batch of the backfill' else i.note end as note, i.retries, '' as object_id,
			coalesce(i.handler_id, '') as handler_id, coalesce(m.root_message_id, '') as root_message_id, i.box, i.root_box,
			coalesce(m.channel, '') as channel, i.created_at as accepted_at, i.updated_at
		from crosswalk.items i left join crosswalk.messages m using (id)`
	finished = `
		select id, 'message' as queue, source || '/' || message_id as name, source, message_id, type, operation, status,
			'' as reason, note, retries, coalesce(object_id, '') as object_id, coalesce(handler_id, '') as handler_id,
			coalesce(root_message_id, '') as root_message_id, box, root_box, channel, accepted_at, finished_at
		from crosswalk.messages where status is not null`
	entries = `(` + queued + ` union all ` + finished + `) e`
)

// ErrNotFound means that no message has the name.
var ErrNotFound = errors.New("no such message")

// AmbiguousError means that a name fits several messages, since its slashes can be read in several ways.
type AmbiguousError struct {
	Name          string
	First, Second int64
}

func (e *AmbiguousError) Error() string {
	return fmt.Sprintf("several messages are written %q; name one by its number, '#%d' or '#%d'", e.Name, e.First, e.Second)
}

// ByNumber returns the entries of those numbers that exist, in order.
func ByNumber(ctx context.Context, db pg.DB, numbers ...int64) ([]Entry, error) {
	return pg.All[Entry](ctx, db, `select * from `+entries+` where id = any($1::bigint[]) order by id`, numbers)
}

// ByID returns the message that a source sent under an id.
func ByID(ctx context.Context, db pg.DB, source, messageID string) (Entry, error) {
	return only(ctx, db, message.Name(source, messageID), []string{message.Normalize(source)}, []string{messageID})
}

// ByName finds a message by its name, or by its number written as "#12".
func ByName(ctx context.Context, db pg.DB, name string) (Entry, error) {
	if digits, ok := strings.CutPrefix(name, "#"); ok {
		if number, err := strconv.ParseInt(digits, 10, 64); err == nil {
			found, err := ByNumber(ctx, db, number)
			return one(name, found, err)
		}
	}
	// Source and MessageID may both hold slashes.
	var sources, ids []string
	for i, c := range name {
		if c == '/' {
			sources, ids = append(sources, message.Normalize(name[:i])), append(ids, name[i+1:])
		}
	}
	if len(ids) == 0 {
		return Entry{}, fmt.Errorf("%w: %q (a name is SOURCE/MESSAGE_ID)", ErrNotFound, name)
	}
	return only(ctx, db, name, sources, ids)
}

func only(ctx context.Context, db pg.DB, name string, sources, ids []string) (Entry, error) {
	found, err := pg.All[Entry](ctx, db, `
		select * from `+entries+` where id = any(array(
			select id from crosswalk.messages where (source, message_id) in (select * from unnest($1::text[], $2::text[]))))
		order by id`, sources, ids)
	return one(name, found, err)
}

func one(name string, found []Entry, err error) (Entry, error) {
	switch {
	case err != nil:
		return Entry{}, err
	case len(found) == 0:
		return Entry{}, fmt.Errorf("%w: %q", ErrNotFound, name)
	case len(found) > 1:
		return Entry{}, &AmbiguousError{Name: name, First: found[0].Number, Second: found[1].Number}
	}
	return found[0], nil
}

// List streams the entries that pass the filter, oldest first. A limit of 0 means all.
func List(ctx context.Context, db pg.DB, f Filter, limit int, fn func(Entry) error) error {
	sql, args := f.Select("*")
	args["limit"] = limit
	return pg.Each(ctx, db, fn, sql+` order by id limit nullif(@limit::bigint, 0)`, args)
}

// Count returns how many of the entries that pass the filter have each status, zeros included.
func Count(ctx context.Context, db pg.DB, f Filter) (map[status.Status]int64, error) {
	counts := map[status.Status]int64{}
	for _, s := range status.All() {
		counts[s] = 0
	}
	type row struct {
		Status status.Status
		N      int64
	}
	sql, args := f.Select("status, count(*)")
	err := pg.Each(ctx, db, func(r row) error { counts[r.Status] = r.N; return nil }, sql+` group by status`, args)
	return counts, err
}
