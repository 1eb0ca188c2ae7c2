package httpapi

import (
	"github.com/crosswalk/crosswalk/internal/action"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/objectops"
	"github.com/crosswalk/crosswalk/internal/web/access"
)

const oneObject = "objects/{type}/{object_id}/"

// previewed is in the body of an action that has a preview.
type previewed struct {
	reason
	Seen string `doc:"The version of the preview. If it would be another by now, nothing is done." json:"seen"`
}

type identifier struct {
	System string    `json:"system"`
	Entity action.ID `json:"entity"`
}

type eraseOptions struct {
	previewed
	Also           []string `doc:"Further messages to erase, which no identifier leads to." json:"also"`
	AtTargets      bool     `doc:"First deletes its records at the API targets." json:"at_targets"`
	WithoutHandler bool     `doc:"Leaves what the type's handler keeps to you."             json:"without_handler"`
	Wait           bool     `doc:"Answers only when Temporal has deleted the workflows."    json:"wait"`
}

type typedIdentifier struct {
	Type string `json:"type"`
	identifier
}

func (t typedIdentifier) key() ops.Key {
	return ops.Key{Type: t.Type, System: t.System, Entity: string(t.Entity)}
}

type eraseBody struct {
	eraseOptions
	typedIdentifier
}

type foundObjects struct {
	Objects []objectops.FoundObject `json:"objects"`
}

func objectRoutes() []operation {
	return []operation{
		get("objects", "The objects that a text could identify", findObjects).with("text", "type", "system"),
		get("objects/{type}", "A page of one type's objects", func(c *call) (*objectops.ObjectPage, error) {
			_, limit, err := c.paging()
			if err != nil {
				return nil, err
			}
			return objectops.On(c.Ops).Objects(c.ctx, c.path("type"), c.query.Get("after"), limit)
		}).with("after", "limit"),
		get("objects/{type}/{object_id}", "An object's identifiers, values, references and history",
			func(c *call) (*objectops.Described, error) {
				return objectops.On(c.Ops).Describe(c.ctx, c.path("type"), c.path("object_id"))
			}),
		get("comparisons/{type}", "Objects side by side",
			func(c *call) (*objectops.Comparison, error) {
				return objectops.On(c.Ops).Compare(c.ctx, c.path("type"), c.query["id"]...)
			}).with("id"),

		act(oneObject+"erase", "Erase the object for good", func(c *call, b eraseOptions) (objectops.Erased, error) {
			return erase(c, c.ownKey(), b, false)
		}).needing(access.Erase),
		ask(oneObject+"erase/preview", "What erase would do", func(c *call, b eraseOptions) (objectops.Erased, error) {
			return erase(c, c.ownKey(), b, true)
		}).needing(access.Erase),
		act("erasures", "Erase by any identifier, also one that has no object", func(c *call, b eraseBody) (objectops.Erased, error) {
			return erase(c, b.key(), b.eraseOptions, false)
		}).needing(access.Erase),
		ask("erasures/preview", "What that would do", func(c *call, b eraseBody) (objectops.Erased, error) {
			return erase(c, b.key(), b.eraseOptions, true)
		}).needing(access.Erase),
		list("erasures", "The erasures, newest first", func(c *call, emit func(objectops.Erasure) error) error {
			return objectops.On(c.Ops).Erasures(c.ctx, emit)
		}),
	}
}

func findObjects(c *call) (f foundObjects, err error) {
	q := c.query
	f.Objects, err = objectops.On(c.Ops).FindObjects(c.ctx, objectops.ObjectQuery{Text: q.Get("text"), Type: q.Get("type"), System: q.Get("system")})
	return f, err
}

func (c *call) ownKey() ops.Key {
	return ops.Key{Type: c.path("type"), System: c.Config.SystemID, Entity: c.path("object_id")}
}

func erase(c *call, key ops.Key, b eraseOptions, dryRun bool) (objectops.Erased, error) {
	erased, err := objectops.On(c.Ops).Erase(c.ctx, objectops.EraseRequest{
		Key: key, Also: b.Also, WithoutHandler: b.WithoutHandler, AtTargets: b.AtTargets,
		DryRun: dryRun, NoWait: !b.Wait, Seen: b.Seen, By: c.by,
	})
	if err != nil || dryRun {
		return erased, err
	}
	return erased, erased.Blocked()
}
