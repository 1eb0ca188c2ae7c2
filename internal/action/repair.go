package action

import (
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/ops/objectops"
)

const oneObject = "POST objects/{type}/{object_id}/"

func repairing(name, args string, a About) About {
	a.Command, a.Args, a.Route, a.Section, a.Right, a.OnWorker = "ids "+name, args, oneObject+name, "/objects", Operate, true
	return a
}

// withRepair completes the confirmation of a repair.
func withRepair(p *objectops.RepairPreview, title, button string, points ...string) Confirmation {
	c := Confirmation{Title: title, Button: button, Points: points, Seen: p.Version}
	if p.Refusal != "" {
		c.Obstacles = []string{p.Refusal}
	}
	return c
}

func (r *Report) repaired(done objectops.Repaired) {
	for _, left := range done.Left {
		r.say("Not moved: %s.", left)
	}
	if done.LeftCount > len(done.Left) {
		r.say("Not moved: %d more.", done.LeftCount-len(done.Left))
	}
	if done.Queued > 0 {
		r.say("%d objects are yet to be chosen again; see 'starter list --source %s'.", done.Queued, message.RepairSource)
	}
	if done.Note != "" {
		r.say("Note: %s.", done.Note)
	}
}
