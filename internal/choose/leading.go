package choose

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// An object may have thousands of records. An upsert of one that wins nothing can only take a win from one that does,
// so the rules need see no others. That keeps the cost of such a message from growing with their number.

// manyRecords is how many identifiers an object must have for that to be worth a round trip.
const manyRecords = 32

// leading returns keys of the records that win anything, or nil if the others may matter too.
func (c *Choice) leading() (keys []int64) {
	plain := func(o *Contribution) bool {
		return !o.void() && !o.Deleted && o.Removed == 0 && o.Behind == nil && o.Also == nil && (o.ownRecord() || !o.speaks())
	}
	if len(c.Aliases.ID) <= manyRecords || slices.ContainsFunc(c.Contributions, func(o *Contribution) bool { return !plain(o) }) {
		return nil
	}
	keys = []int64{referenceKey(c.Aliases.Type, c.ownRecord())}
	for _, p := range slices.Concat(c.picks, c.corrected) {
		keys = append(keys, referenceKey(c.Aliases.Type, p.offers[0].from.Record))
	}
	return slices.Compact(slices.Sorted(slices.Values(keys)))
}

// needed returns the identifiers whose contributions a state must have, and whether those are only some.
func (s *State) needed(ctx context.Context, db pg.DB) (ids []message.Identifier, some bool, _ error) {
	if s.For == nil || len(s.Aliases.ID) <= manyRecords || s.For.Operation != message.Upsert || s.For.Contributions != nil || len(ownIDs(s.For)) == 0 {
		return s.Aliases.ID, false, nil
	}
	raw, err := pg.Column[[]byte](ctx, db, `select given from crosswalk.chosen where (type, object_id) = ($1, $2)`, s.Aliases.Type, s.ObjectID)
	var stored given
	if err == nil && len(raw) > 0 {
		err = json.Unmarshal(raw[0], &stored)
	}
	leading := stored.Leading
	for _, id := range s.Aliases.ID {
		if i := slices.Index(leading, referenceKey(s.Aliases.Type, id)); i >= 0 && !s.For.Subject().Has(id) {
			ids, leading = append(ids, id), slices.Delete(leading, i, i+1)
		}
	}
	// A key that is left is the message's own record, or one that has been moved or respelt.
	if err != nil || len(leading) > 0 || len(ids) == 0 {
		return s.Aliases.ID, false, err
	}
	return append(ids, s.For.ID...), true, nil
}
