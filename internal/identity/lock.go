package identity

import (
	"cmp"
	"context"
	"slices"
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
		keys[i] = typeLock(pg.LockKey(typ) & (typeLockCount - 1))
	}
	return keys
}

const typeLockCount = 256

func typeLock(n int64) int64 { return pg.LockKey("type", strconv.FormatInt(n, 10)) }

// LockTypes keeps every step that reads or writes these types out until the transaction ends.
func LockTypes(ctx context.Context, tx pgx.Tx, types ...string) error {
	return pg.LockAll(ctx, tx, nil, typeLocks(types))
}

// Locks is what one transaction holds.
type Locks struct {
	asked map[int64]bool
	// busy has those that it has asked for in vain. It is nil if the transaction waits for them.
	busy map[int64]bool
}

// Lock takes the locks of the messages' types, foreign identifiers and groups.
func (m Map) Lock(ctx context.Context, tx pgx.Tx, messages ...*message.Message) (*Locks, error) {
	return m.lock(ctx, tx, &Locks{}, messages)
}

// TryLock is Lock, but waits only for types. Lacks says which messages must then be left alone.
func (m Map) TryLock(ctx context.Context, tx pgx.Tx, messages ...*message.Message) (*Locks, error) {
	return m.lock(ctx, tx, &Locks{busy: map[int64]bool{}}, messages)
}

func (m Map) lock(ctx context.Context, tx pgx.Tx, l *Locks, messages []*message.Message) (*Locks, error) {
	var shared, exclusive []int64
	for _, msg := range messages {
		shared, exclusive = append(shared, typeLocks(msg.Types())...), append(exclusive, m.keys(msg)...)
	}
	return l, l.take(ctx, tx, shared, l.add(exclusive))
}

// keys returns the locks of a message's group and foreign identifiers.
func (m Map) keys(msg *message.Message) []int64 {
	keys := groupKeys(msg)
	for _, id := range msg.ID {
		if id.SystemID != m.Own {
			keys = append(keys, pg.LockKey("identifier", msg.Type, id.SystemID, id.EntityID))
		}
	}
	return keys
}

func (l *Locks) take(ctx context.Context, tx pgx.Tx, shared, exclusive []int64) error {
	if l.busy == nil {
		return pg.LockAll(ctx, tx, shared, exclusive)
	}
	if err := pg.LockAll(ctx, tx, shared, nil); err != nil {
		return err
	}
	busy, err := pg.TryLockAll(ctx, tx, exclusive)
	for _, key := range busy {
		l.busy[key] = true
	}
	return err
}

// Lacks reports whether another transaction has a lock that a message needs.
func (m Map) Lacks(l *Locks, subject *Resolution, msg *message.Message) bool {
	return len(l.busy) > 0 && slices.ContainsFunc(append(subject.keys(), m.keys(msg)...), func(key int64) bool { return l.busy[key] })
}

// LocksOf returns how many a message takes that has one object.
func LocksOf(msg *message.Message) int { return len(msg.ID) + 1 + len(groupKeys(msg)) }

// LockMany is Lock for more messages than PostgreSQL has locks.
// It takes their own types alone, and so covers all that they can reach.
func LockMany(ctx context.Context, tx pgx.Tx, messages []*message.Message) error {
	var own, referred []string
	var groups []int64
	for _, msg := range messages {
		own, referred, groups = append(own, msg.Type), append(referred, msg.Types()...), append(groups, groupKeys(msg)...)
	}
	exclusive := typeLocks(slices.Compact(slices.Sorted(slices.Values(own))))
	shared := typeLocks(slices.Compact(slices.Sorted(slices.Values(referred))))
	shared = slices.DeleteFunc(shared, func(key int64) bool { return slices.Contains(exclusive, key) })
	return cmp.Or(pg.LockAll(ctx, tx, shared, exclusive), pg.LockAll(ctx, tx, nil, groups))
}

func groupKeys(msg *message.Message) []int64 {
	if msg.RootMessageID == "" {
		return nil
	}
	return []int64{pg.LockKey("group", msg.Source, msg.RootMessageID)}
}

// keys returns the locks of all that a resolution has reached.
func (r *Resolution) keys() (keys []int64) {
	for _, m := range r.Foreign {
		keys = append(keys, pg.LockKey("identifier", r.Type, m.SystemID, m.EntityID))
	}
	objectIDs := r.ObjectIDs()
	for _, m := range r.Own {
		objectIDs = append(objectIDs, m.EntityID)
	}
	for _, id := range objectIDs {
		keys = append(keys, pg.LockKey("object", r.Type, id))
	}
	return keys
}

// Cover locks whatever the resolutions reached that is not locked yet. If it took any lock they
// may be out of date, and it reports false.
func (l *Locks) Cover(ctx context.Context, tx pgx.Tx, subjects []*Resolution) (covered bool, err error) {
	var keys []int64
	for _, r := range subjects {
		keys = append(keys, l.add(r.keys())...)
	}
	return len(keys) == 0, l.take(ctx, tx, nil, keys)
}

// Reserve is for a transaction over several messages. It notes the locks that a message's step would
// take, unless another message has one of them, and then reports false.
func (l *Locks) Reserve(subject *Resolution, msg *message.Message) bool {
	keys := append(subject.keys(), groupKeys(msg)...)
	if slices.ContainsFunc(keys, func(key int64) bool { return l.asked[key] }) {
		return false
	}
	l.add(keys)
	return true
}

// add notes keys as asked for, and returns those that were not.
func (l *Locks) add(keys []int64) (fresh []int64) {
	if l.asked == nil {
		l.asked = map[int64]bool{}
	}
	for _, key := range keys {
		if !l.asked[key] {
			l.asked[key], fresh = true, append(fresh, key)
		}
	}
	return fresh
}
