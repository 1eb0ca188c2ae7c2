package erase

import (
	"context"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/target/api"
	"github.com/crosswalk/crosswalk/internal/target/outbound"
)

// leaveTargets is blocked by a create that is not settled, since the target's word of that record would bring the object
// back, and by a delete that has not gone out, which nobody could send afterwards. It names the targets that keep a record.
func (e *erasure) leaveTargets(ctx context.Context, tx pgx.Tx) error {
	creating, err := api.Leave(ctx, tx, e.Type, e.objectIDs, e.words())
	for _, k := range creating {
		e.block("%s may have a record of it whose id is not known yet; see starter why %s", k.Target, k.Name())
	}
	if err != nil || len(e.objectIDs) == 0 {
		return err
	}
	object, _, err := identity.Follow(ctx, tx, e.Type, e.objectIDs[0])
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(e.Config.Feed.Targets)) {
		if target := e.Config.Feed.Targets[name]; slices.Contains(target.Types, e.Type) {
			if err := e.leaveTarget(ctx, tx, name, target, object); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *erasure) leaveTarget(ctx context.Context, tx pgx.Tx, name string, target config.Target, object identity.Object) error {
	underWay, err := outbound.UnderWay(ctx, tx, name, e.Type, object.ID)
	if err != nil {
		return err
	}
	kept, deletes := "whatever the target "+name+" has been told of it", false
	if target.API != nil {
		key := api.Key{Type: e.Type, ObjectID: object.ID, Target: message.Normalize(name)}
		hasRecord, unsent, err := api.Keeps(ctx, tx, key)
		if err != nil || !hasRecord {
			return err
		}
		deletes = target.API[e.Type].Delete != nil
		kept, underWay = "its record at the target "+name, deletes && (underWay || unsent.Any)
		object.Deleted = object.Deleted || unsent.Erasing
	}
	e.report.AtTargets = append(e.report.AtTargets, name)
	switch {
	case e.AtTargets && deletes && e.DryRun:
	case e.AtTargets && deletes:
		e.block("the target %s has not deleted its record yet; see starter why %s/%s", name, e.Type, object.ID)
	case object.Deleted && underWay:
		e.block("its delete has not gone out to the target %[1]s; wait for that, or give it up with starter feed discard %[1]s", name)
	case deletes:
		e.leave("%s, which an erasure at the targets deletes", kept)
	default:
		e.leave("%s, which has to be removed there", kept)
	}
	return nil
}
