// Package waits records what parked items wait for, and wakes them when it is there.
//
// No wake-up can be lost. Whoever parks an item, stores an identifier or ends an item commits a
// wake-up row with that change. Wake takes those rows afterwards and only then compares the waits
// with the facts, so whichever of a waiter and a producer commits last is seen together with the other.
package waits

import (
	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/message"
)

// NeedKind says why an item needs an object.
type NeedKind string

// The kinds of need.
const (
	ForObject    NeedKind = "object"    // The message cannot create its own object.
	ForReference NeedKind = "reference" // The message refers to it.
	ForHandler   NeedKind = "handler"   // The handler asked for it.
)

// Need is an object that an item waits for. Any one of its identifiers meets it.
type Need struct {
	Kind NeedKind
	// Name is the key in Refs, for a reference.
	Name string
	message.Reference
	// Vanished keeps an own id that the handler denies from counting as met.
	Vanished bool
}

func (n Need) String() string {
	switch n.Kind {
	case ForObject:
		return n.Reference.String() + " (its own object)"
	case ForHandler:
		return n.Reference.String() + " (asked for by the handler)"
	default:
		return n.Reference.String() + " (reference " + n.Name + ")"
	}
}

// HoldKind says why one item waits behind another.
type HoldKind string

// The kinds of hold.
const (
	Predecessor HoldKind = "predecessor" // An earlier message about the same object.
	Root        HoldKind = "root"        // The root of its group.
	Turn        HoldKind = "turn"        // An earlier member of its group.
	Value       HoldKind = "value"       // A message about the object that holds a unique value.
)

// Hold is the item that another waits behind.
type Hold struct {
	Kind   HoldKind
	Behind int64
	Name   string
	// Revision is the holder's, which grows when it starts to let others pass.
	Revision int
}

func (h Hold) String() string {
	switch h.Kind {
	case Root:
		return h.Name + " (the root of its group)"
	case Value:
		return h.Name + " (about the row that holds its unique value)"
	case Turn:
		return h.Name + " (earlier in its group)"
	default:
		return h.Name + " (earlier, about the same object)"
	}
}

// Set replaces what the item waits for. It wakes when its hold ends or when all its needs are met.
func Set(b *pgx.Batch, item int64, hold *Hold, needs []Need) {
	forget(b, item)
	if hold != nil {
		b.Queue(`insert into crosswalk.holds (item_id, kind, behind, revision) values ($1, $2, $3, $4)`,
			item, hold.Kind, hold.Behind, hold.Revision)
	}
	var (
		keys         message.Keys
		numbers      []int
		kinds, names []string
		vanished     []bool
	)
	for i, n := range needs {
		keys.Add(n.Type, n.ID...)
		for range n.ID {
			numbers, kinds = append(numbers, i), append(kinds, string(n.Kind))
			names, vanished = append(names, n.Name), append(vanished, n.Vanished)
		}
	}
	if len(numbers) > 0 {
		b.Queue(`
			insert into crosswalk.needs (item_id, need, kind, name, type, system_id, entity_id, vanished)
			select $1::bigint, * from unnest($2::integer[], $3::text[], $4::text[], $5::text[], $6::text[], $7::text[], $8::boolean[])
			on conflict do nothing`,
			item, numbers, kinds, names, keys.Types, keys.Systems, keys.Entities, vanished)
	}
	b.Queue(`insert into crosswalk.wakeups (item_ids, parked) values ($1, true)`, []int64{item})
}

// Clear ends the items' own waits, and has those who wait behind them looked at again.
func Clear(b *pgx.Batch, items ...int64) {
	forget(b, items...)
	b.Queue(`insert into crosswalk.wakeups (item_ids) values ($1)`, items)
}

func forget(b *pgx.Batch, items ...int64) {
	b.Queue(`
		with gone as (delete from crosswalk.holds where item_id = any($1::bigint[]))
		delete from crosswalk.needs where item_id = any($1::bigint[])`, items)
}

// Change is an item that has left the queue, an object that has new identifiers, or both.
type Change struct {
	Item           int64
	Type, ObjectID string
}

// Announce commits a wake-up for the changes of each type.
func Announce(b *pgx.Batch, changes ...Change) {
	var items []int64
	objectIDs := map[string][]string{}
	for _, c := range changes {
		if c.Item != 0 {
			items = append(items, c.Item)
		}
		if c.ObjectID != "" {
			objectIDs[c.Type] = append(objectIDs[c.Type], c.ObjectID)
		}
	}
	for typ, ids := range objectIDs {
		b.Queue(`insert into crosswalk.wakeups (item_ids, type, object_ids) values ($1, $2, $3)`, items, typ, ids)
		items = nil
	}
	if len(items) > 0 {
		b.Queue(`insert into crosswalk.wakeups (item_ids) values ($1)`, items)
	}
}

// AnnounceTypes commits a wake-up for every need of these types, which is cheaper than one for each of very many objects.
func AnnounceTypes(b *pgx.Batch, types []string) {
	b.Queue(`insert into crosswalk.wakeups (type) select unnest($1::text[])`, types)
}
