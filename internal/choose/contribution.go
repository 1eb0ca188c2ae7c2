package choose

import (
	"cmp"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// Contribution is what one source now says about one of its records. It is the sum of that record's sayings.
type Contribution struct {
	Source string
	// Record is the identifier that it hangs on. It counts for whichever object that leads to.
	Record message.Identifier
	sum
	// Revision grows with each change that is made here.
	Revision int64

	upkeep
	// log has the sayings once they have been read, and added those that Save has to write.
	log, added []*saying
	hasLog     bool
	// unsaved means that Save has to write it, and hungOn is the identifier that it has left, if any.
	unsaved bool
	hungOn  *message.Identifier
	// changed means that it says something new.
	changed bool
	// restarts means that Save has to remove the stored sayings.
	restarts bool
}

// upkeep is what is stored with a contribution, and no sum of its sayings.
type upkeep struct {
	// Behind lists the merges in which its object was the dropped one, latest first.
	Behind []demotion `json:"behind,omitzero"`
	// First is its only saying, without the patch, which is all that it says. Logged means that it has several,
	// in rows of their own. With neither, it is from before there were sayings.
	First  *saying `json:"first,omitzero"`
	Logged bool    `json:"logged,omitzero"`
	// Patched is the last saying that is stored with its patch, and Digest stands for that patch.
	Patched int64  `json:"patched,omitzero"`
	Digest  []byte `json:"digest,omitzero"`
}

// demotion puts what was said up to a turn behind the values of the object that a merge has kept.
type demotion struct {
	// Merge stands for the dropped object.
	Merge int64 `json:"merge"`
	Turn  int64 `json:"turn"`
}

// speaks reports whether it is a sender's, or our own system's.
func (c *Contribution) speaks() bool { return !message.Reserved(c.Source) }

// void reports whether all its sayings are undone.
func (c *Contribution) void() bool { return c.said == nil }

// revise notes a change. The clock keeps the revision above those from before a restore of the database.
func (c *Contribution) revise() {
	c.Revision, c.changed, c.unsaved = max(c.Revision+1, time.Now().UnixMicro()), true, true
}

func (c *Contribution) compare(other *Contribution) int {
	return cmp.Or(cmp.Compare(c.Source, other.Source), cmp.Compare(c.Record.SystemID, other.Record.SystemID),
		cmp.Compare(c.Record.EntityID, other.Record.EntityID))
}

// ownRecord reports whether it hangs on an identifier of its source's own system.
func (c *Contribution) ownRecord() bool { return c.Record.SystemID == c.Source }

// writeRefs gives the same text for the same references. An empty one is null, and so withdraws.
func writeRefs(field message.References) []byte {
	if !field.List && (len(field.Items) == 0 || len(field.Items[0].ID) == 0) {
		return null
	}
	field.Items = slices.Clone(field.Items)
	for i := range field.Items {
		field.Items[i].ID = message.Bare(field.Items[i].ID)
	}
	raw, _ := json.Marshal(field) // Its texts have been checked.
	return raw
}

func readRefs(n *node) (field message.References) {
	if n.hasValue() {
		_ = json.Unmarshal(n.Value, &field) // writeRefs wrote it.
	}
	return field
}

// referenceKey stands for an identifier in the index of references. A collision only has an object chosen again in vain.
func referenceKey(typ string, id message.Identifier) int64 {
	return pg.LockKey(typ, id.SystemID, id.EntityID)
}

// refers returns the keys of all identifiers that a contribution's tree refers to.
func (n *node) refers() (keys []int64) {
	refs := n.get(refsKey)
	for _, name := range keysOf(refs) {
		for _, ref := range readRefs(refs.Members[name]).Items {
			for _, id := range ref.ID {
				keys = append(keys, referenceKey(ref.Type, id))
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(keys)))
}

// changeRefs lets change alter each reference, and reports whether it has. No value gets newer by that.
func (n *node) changeRefs(change func(*message.Reference)) (changed bool) {
	refs := n.get(refsKey)
	for _, name := range keysOf(refs) {
		leaf := refs.Members[name]
		field := readRefs(leaf)
		for i := range field.Items {
			change(&field.Items[i])
		}
		if now := writeRefs(field); string(now) != string(leaf.Value) {
			leaf.Value, changed = now, true
		}
	}
	return changed
}

// absorb takes in another contribution that has turned out to be about the same record. The later one prevails,
// and their messages can no longer be told apart.
func (c *Contribution) absorb(other *Contribution) {
	earlier, later := other, c
	if other.Mark.Message > c.Mark.Message {
		earlier, later = c, other
	}
	said := later.said
	if !later.Deleted {
		said = overlay(earlier.said, later.said)
	}
	mark := c.Mark.With(other.Mark)
	c.sum = later.sum
	c.said, c.Mark, c.Since = said, mark, max(mark.Message, earlier.Since, later.Since)
	c.upkeep, c.restarts = upkeep{Behind: c.Behind}, true
	c.revise()
}

func referenceKeys(ref message.Reference) []int64 {
	keys := make([]int64, len(ref.ID))
	for i, id := range ref.ID {
		keys[i] = referenceKey(ref.Type, id)
	}
	return keys
}
