package outbound

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/format/jq"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/target/held"
	"github.com/crosswalk/crosswalk/internal/text"
)

// Peer is a message from a system that our own about the same type may reach. The type has no choose.
type Peer struct {
	Message message.Message
	// Stamps is its Contributions.
	Stamps []message.Contribution
	// ObjectID is empty if the message makes its object.
	ObjectID string
	// Remembered is as in api.Report.
	Remembered bool
	// Read returns an object as it is.
	Read func(objectID string) (*handler.Snapshot, error)

	held.Sifted

	shape *held.Shape
	clock clock
}

// IsPeer reports whether a message is such a one.
func IsPeer(cfg *config.Config, m *message.Message) bool {
	getsMessages := func(t config.Target) bool { return t.API == nil && slices.Contains(t.Types, m.Type) }
	inRing := message.IsOutbound(m) && slices.ContainsFunc(slices.Collect(maps.Values(cfg.Feed.Targets)), getsMessages)
	return !cfg.Chooses(m.Type) && (inRing || getsMessages(cfg.Feed.TargetFor(m.Source)))
}

// times returns when each value has changed, or nil if the message does not say.
func (p *Peer) times() map[string]int64 {
	if len(p.Stamps) != 1 || len(p.Stamps[0].Changes) == 0 {
		return nil
	}
	changes := p.Stamps[0].Changes
	if changes[0].Data != nil || len(changes[0].Refs) > 0 {
		return nil
	}
	times := map[string]int64{alive: changes[0].Time.UnixMicro()}
	for _, change := range changes[1:] {
		for name := range p.told(message.Message{Data: change.Data, Refs: change.Refs}).Values {
			times[name] = change.Time.UnixMicro()
		}
	}
	return times
}

func (p *Peer) told(m message.Message) *held.Told {
	refs := map[string]jq.Value{}
	for name := range m.Refs {
		refs[name] = nil
	}
	return p.shape.Told(m, refs, nil)
}

// Hear leaves out the values that are older than ours. The caller has locked the object.
func (p *Peer) Hear(ctx context.Context, tx pgx.Tx, cfg *config.Config) (err error) {
	p.shape = held.ShapeOf(cfg, p.Message.Type, p.Message.Source)
	var now *handler.Snapshot
	if p.ObjectID != "" {
		if p.clock, err = lockClock(ctx, tx, p.Message.Type, p.ObjectID); err != nil {
			return err
		}
		if now, err = p.Read(p.ObjectID); err != nil {
			return err
		}
	}
	times, first := p.times(), p.clock == nil
	if first {
		p.clock = clock{}
	}
	p.clock.see(p.shape, now, !first)
	if times == nil {
		return nil
	}
	takes := func(name string) bool {
		t := p.clock[name]
		newer := times[name] > max(t.Micros, 1)
		t.Micros = max(t.Micros, times[name])
		p.clock[name] = t
		return newer || first
	}
	deletes := p.Message.Operation == message.Delete
	if !takes(alive) && deletes != (now == nil) {
		p.Spent, p.Note = status.Superseded, "the object has been deleted or restored here since"
		return nil
	}
	told := p.told(p.Message)
	newer := slices.DeleteFunc(told.Values.Names(), func(name string) bool { return !takes(name) && now != nil })
	if deletes || now == nil {
		return nil
	}
	var present held.Values
	if !p.Remembered {
		present = p.shape.Values(now.Data, nil)
	}
	p.Sifted.Message, p.Fresh = told.Only(newer, present), true
	if lost := p.overruled(told, newer, now); len(lost) > 0 {
		p.Note = "left out " + text.List(lost, 10) + ", which has changed here since"
	}
	return nil
}

func (p *Peer) overruled(told *held.Told, newer []string, now *handler.Snapshot) []string {
	ours := p.shape.Values(now.Data, nil)
	return slices.DeleteFunc(told.Values.Names(), func(name string) bool {
		return slices.Contains(newer, name) || held.Same(ours[name], told.Values[name])
	})
}

// Record commits with the message. It reads the object again, whose handler may spell the values otherwise.
func (p *Peer) Record(b *pgx.Batch, objectID string) error {
	if objectID == "" {
		return nil
	}
	now, err := p.Read(objectID)
	p.clock.see(p.shape, now, false)
	t := p.clock[alive]
	t.Shared = t.Shared || message.IsOutbound(&p.Message)
	p.clock[alive] = t
	return cmp.Or(err, p.clock.save(b, p.Message.Type, objectID))
}
