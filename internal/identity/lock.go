package identity

import (
	"context"
	"strconv"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// Locks are taken in three tiers: types, identifiers, objects. A step shares the lock of each
// type that it reads; a repair takes it alone, and so needs no other.

// typeLocks folds types into a few locks, since a message may refer to thousands of them.
func typeLocks(types []string) []int64 {
	keys := make([]int64, len(types))
	for i, typ := range types {
		keys[i] = pg.LockKey("type", strconv.FormatInt(pg.LockKey(typ)&0xff, 10))
	}
	return keys
}

// LockTypes keeps every step that reads or writes these types out until the transaction ends.
func LockTypes(ctx context.Context, tx pgx.Tx, types ...string) error {
	return pg.LockAll(ctx, tx, nil, typeLocks(types))
}

// Locks is what one transaction holds.
type Locks struct {
	held map[int64]bool
}

// Lock takes the locks of the messages' types, foreign identifiers and groups.
func (m Map) Lock(ctx context.Context, tx pgx.Tx, messages ...*message.Message) (*Locks, error) {
	l := &Locks{held: map[int64]bool{}}
	var shared, exclusive []int64
	for _, msg := range messages {
		shared = append(shared, typeLocks(msg.Types())...)
		for _, id := range msg.ID {
			if id.SystemID != m.Own {
				exclusive = l.add(exclusive, pg.LockKey("identifier", msg.Type, id.SystemID, id.EntityID))
			}
		}
		if msg.RootMessageID != "" {
			exclusive = l.add(exclusive, pg.LockKey("group", msg.Source, msg.RootMessageID))
		}
	}
	return l, pg.LockAll(ctx, tx, shared, exclusive)
}

// Cover locks whatever the resolutions reached that is not locked yet. If it took any lock they
// may be out of date, and it reports false.
func (l *Locks) Cover(ctx context.Context, tx pgx.Tx, subjects []*Resolution) (covered bool, err error) {
	var keys []int64
	for _, r := range subjects {
		for _, m := range r.Foreign {
			keys = l.add(keys, pg.LockKey("identifier", r.Type, m.SystemID, m.EntityID))
		}
		objectIDs := r.ObjectIDs()
		for _, m := range r.Own {
			objectIDs = append(objectIDs, m.EntityID)
		}
		for _, id := range objectIDs {
			keys = l.add(keys, pg.LockKey("object", r.Type, id))
		}
	}
	return len(keys) == 0, pg.LockAll(ctx, tx, nil, keys)
}

func (l *Locks) add(keys []int64, key int64) []int64 {
	if l.held[key] {
		return keys
	}
	l.held[key] = true
	return append(keys, key)
}
