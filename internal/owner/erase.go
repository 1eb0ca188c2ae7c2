package owner

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// Erasure is what an erasure has found of an object.
type Erasure struct {
	Config *config.Config
	// RequestID is that of the erasure itself.
	RequestID string
	DryRun    bool
	// Named has the object's type and all its identifiers, our own among them.
	Named message.Reference
	// ObjectIDs has its id and then those that were merged into it, or none if it was never created.
	ObjectIDs []string
	// Removed has the numbers of the messages that go, and Records those of the records.
	Removed, Records []int64
	// Changed has the messages that stay without the object.
	Changed []Changed
	// Unmentioned has the messages that only the index still shows to have referred to it.
	Unmentioned []int64
	// Words give the object away in a text, and Redact takes them out of one.
	Words  []string
	Redact func(string) string
	// Key replaces a digest or a name that could confirm a guess at the object.
	Key interface {
		Digest([]byte) []byte
		Name(source, messageID string) string
	}
	// Counts has the rows that are removed or changed, by their kind.
	Counts map[string]int64
	// Referrers collects the objects whose values have lost a reference, and must be chosen again.
	Referrers []Object
	// Referred collects those that it has referred to. The delete of one may have taken its row along.
	Referred []Object
}

// Object names one by its type and id.
type Object struct{ Type, ID string }

// Changed is a message about another object.
type Changed struct {
	Number                        int64
	Source, MessageID, Root, Note string
	Digest                        []byte
	// NewID and NewRoot are its MessageID and RootMessageID from now on.
	NewID, NewRoot string
	// Refers means that it has a reference to the erased object, and Asked that its handler waits for that.
	Refers, Asked bool
}

// ChangedNumbers returns those of Changed.
func (e *Erasure) ChangedNumbers() []int64 {
	numbers := make([]int64, len(e.Changed))
	for i := range e.Changed {
		numbers[i] = e.Changed[i].Number
	}
	return numbers
}

// Count adds to the report.
func (e *Erasure) Count(kind string, n int64) {
	if n > 0 {
		e.Counts[kind] += n
	}
}

// Counted queues a statement, and counts its rows as a kind.
func (e *Erasure) Counted(b *pgx.Batch, kind, sql string, args ...any) {
	b.Queue(sql, args...).Exec(func(tag pgconn.CommandTag) error {
		e.Count(kind, tag.RowsAffected())
		return nil
	})
}

// DeleteByIdentifier is for a table with an index on type, system_id and entity_id.
func (e *Erasure) DeleteByIdentifier(b *pgx.Batch, kind, table string) {
	keys := message.KeysOf(e.Named)
	e.Counted(b, kind, `delete from crosswalk.`+table+` where ctid = any(`+ByIdentifier(table, "ctid")+`)`,
		keys.Types, keys.Systems, keys.Entities)
}

// ByIdentifier returns the SQL for an array of a column's values, in the rows of the identifiers in $1, $2 and $3.
func ByIdentifier(table, column string) string {
	return `array(
		select t.` + column + ` from unnest($1::text[], $2::text[], $3::text[]) k(type, system_id, entity_id) cross join lateral (
			select ` + column + ` from crosswalk.` + table + ` t
			where (t.type, t.system_id, t.entity_id) = (k.type, k.system_id, k.entity_id) offset 0) t)`
}

// DeleteByObject is for a table with an index on type and object_id.
func (e *Erasure) DeleteByObject(b *pgx.Batch, kind, table string) {
	for _, id := range e.ObjectIDs {
		e.Counted(b, kind, `delete from crosswalk.`+table+` where type = $1 and object_id = $2`, e.Named.Type, id)
	}
}

// RemoveFromLists is for a table whose rows each have a type and a list of object_ids.
func (e *Erasure) RemoveFromLists(b *pgx.Batch, table string) {
	b.Queue(`
		update crosswalk.`+table+` set object_ids = array(select id from unnest(object_ids) id where id <> all($2::text[]))
		where type = $1 and object_ids && $2::text[]`, e.Named.Type, e.ObjectIDs)
}

// RedactErrors is for a table whose last_error may quote what it was about. The next attempt writes it anew.
func (e *Erasure) RedactErrors(b *pgx.Batch, table string) {
	b.Queue(`
		update crosswalk.`+table+` set last_error = '(erased)'
		where exists (select from unnest($1::text[]) word where strpos(last_error, word) > 0)`, e.Words)
}

// Batched makes a step of one that only queues statements.
func Batched[Operation any](queue func(*pgx.Batch, Operation)) Step[Operation] {
	return func(ctx context.Context, tx pgx.Tx, o Operation) error {
		var b pgx.Batch
		queue(&b, o)
		return pg.Send(ctx, tx, &b)
	}
}

// Eraser is Erase or Untouched.
type Eraser interface{ erasing() Erase }

// Erase has an owner's steps of an erasure. Every owner takes one step before any takes the next.
type Erase struct {
	// Redact takes the object out of what stays.
	Redact Step[*Erasure]
	// Remove deletes its messages, and what hangs on its identifiers.
	Remove Step[*Erasure]
	// Finish comes after the handlers, which may still ask about the object, and whose deletes make events.
	Finish Step[*Erasure]
}

func (e Erase) erasing() Erase   { return e }
func (Untouched) erasing() Erase { return Erase{} }

// Begin takes the steps that come before the handlers.
func (e *Erasure) Begin(ctx context.Context, tx pgx.Tx) error {
	if err := each(func(t Tables) error { return t.Erase.erasing().Redact.run(ctx, tx, e) }); err != nil {
		return err
	}
	return each(func(t Tables) error { return t.Erase.erasing().Remove.run(ctx, tx, e) })
}

// Finish takes those that come after them.
func (e *Erasure) Finish(ctx context.Context, tx pgx.Tx) error {
	return each(func(t Tables) error { return t.Erase.erasing().Finish.run(ctx, tx, e) })
}
