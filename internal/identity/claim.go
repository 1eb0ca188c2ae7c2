package identity

import (
	"context"

	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// ClaimedSQL is a condition: the object has an identifier of one of the systems. Its arguments are SQL expressions.
//
// The concatenation keeps the planner off the primary key. That looks best for a system
// that the statistics do not know yet, and then reads all of its identifiers for each message.
func ClaimedSQL(typ, objectID, systems string) string {
	return `exists (select from crosswalk.identifiers claim where claim.type = ` + typ +
		` and claim.object_id = (` + objectID + `) collate "C" and claim.system_id || '' = any(` + systems + `) offset 0)`
}

// Systems returns the systems of a list of identifiers.
func Systems(ids []message.Identifier) []string {
	systems := make([]string, len(ids))
	for i, id := range ids {
		systems[i] = id.SystemID
	}
	return systems
}

// Claim is that of a reference which has found nothing, on a local id.
type Claim struct {
	message.Reference
	ObjectID string
}

// Standing is how a claim stands.
type Standing struct {
	// Object is the one that the id stands for after any merge.
	Object
	// Known says that Crosswalk has met it, and Taken that it has an identifier of one of the reference's systems.
	Known, Taken bool
}

// Weigh returns the standing of each claim.
func Weigh(ctx context.Context, db pg.DB, claims []Claim) ([]Standing, error) {
	if len(claims) == 0 {
		return nil, nil
	}
	var types, ids, systems []string
	for _, c := range claims {
		types, ids, systems = append(types, c.Type), append(ids, c.ObjectID), append(systems, pg.TextArrayOf(Systems(c.ID)))
	}
	return pg.All[Standing](ctx, db, `
		select coalesce(o.object_id, k.id), coalesce(o.deleted, false), o.object_id is not null,
			`+ClaimedSQL("k.type", "o.object_id", "k.systems::text[]")+`
		from unnest($1::text[], $2::text[], $3::text[]) with ordinality k(type, id, systems, n)
		left join lateral (`+followed+`) o on true order by n`, types, ids, systems)
}
