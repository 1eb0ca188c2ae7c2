package feedops

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/handler/docstore"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/setup"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/target/api"
)

// isAPI also knows a target that has left the configuration, by the objects that it still has in line.
func (o *Ops) isAPI(ctx context.Context, target string) (bool, error) {
	if t, configured := o.Config.Feed.Targets[target]; configured || !ops.Storable(target) {
		return t.API != nil, nil
	}
	return api.Has(ctx, o.Pool, target)
}

func (r OutboxRequest) selection() api.Selection {
	return api.Selection{Target: r.Target, Names: r.MessageIDs, By: r.By}
}

func (o *Ops) resendObjects(ctx context.Context, req OutboxRequest) (n int64, err error) {
	switch {
	case req.ID != "" && (req.Create || len(req.MessageIDs) != 1):
		return 0, ops.Invalidf("%s takes one object, written TYPE/ID, and does not go with %s", ops.Field("id"), ops.Field("create"))
	case req.Create && len(req.MessageIDs) == 0:
		return 0, ops.Invalidf("%s needs the objects by name, since a wrong one makes a second record", ops.Field("create"))
	case req.Keep != "" && (req.Keep != "ours" && req.Keep != "theirs" || req.Create || req.ID != "" || len(req.MessageIDs) == 0):
		return 0, ops.Invalidf("%s is ours or theirs, needs the objects by name, and goes with nothing else", ops.Field("keep"))
	case req.Keep != "":
		e, unready := o.Engine(ctx)
		if unready != nil {
			return 0, unready
		}
		n, err = api.Answer(ctx, o.Pool, o.Config, e.Handlers, req.selection(), req.Keep == "theirs")
	case req.Create:
		n, err = api.Recreate(ctx, o.Pool, req.selection())
	case req.ID != "":
		id, unfit := api.Identifier(o.Config, req.Target, req.ID)
		if unfit != nil {
			return 0, ops.Invalid(unfit)
		}
		n, err = api.Identify(ctx, o.Pool, o.Config, req.selection(), id)
	default:
		n, err = api.Resend(ctx, o.Pool, req.selection())
	}
	return n, ops.Classify(err)
}

// PlannedRequest is a request that an API target would get.
type PlannedRequest = api.Planned

// PlanPublish streams the requests that Publish would lead to at API targets. It changes nothing and calls no target.
func (o *Ops) PlanPublish(ctx context.Context, typ string, emit func(PlannedRequest) error) error {
	if len(o.Config.Feed.APIs(typ)) == 0 {
		return ops.Refusedf("no target under feed.targets has the type %q under api", typ)
	}
	handlers := &handler.Registry{Default: docstore.Handler()}
	if err := setup.AddTables(ctx, o.Pool, o.Config, handlers); err != nil {
		return err
	}
	ids, err := setup.LiveObjects(ctx, o.Pool, o.Config, typ)
	if err != nil {
		return err
	}
	for _, id := range ids {
		plan, err := pg.FromTx(ctx, o.Pool, func(tx pgx.Tx) ([]api.Planned, error) {
			return api.Plan(ctx, tx, o.Config, handlers, typ, id)
		})
		if err != nil {
			return fmt.Errorf("%s %s: %w", typ, id, err)
		}
		if err := eachOf(plan, emit); err != nil {
			return err
		}
	}
	return nil
}

func eachOf[T any](all []T, emit func(T) error) error {
	for _, v := range all {
		if err := emit(v); err != nil {
			return err
		}
	}
	return nil
}
