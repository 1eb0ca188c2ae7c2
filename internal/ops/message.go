package ops

import (
	"context"

	"github.com/crosswalk/crosswalk/internal/journal"
)

// Message says where a message stands. Its name is SOURCE/MESSAGE_ID, or its number written as "#12".
func (o *Ops) Message(ctx context.Context, name string) (journal.Traced, error) {
	if !Storable(name) {
		return journal.Traced{}, errImpossibleName
	}
	return o.traced(journal.ByName(ctx, o.Pool, name))
}

// MessageByID is Message for the two parts of a name, which are never ambiguous.
func (o *Ops) MessageByID(ctx context.Context, source, messageID string) (journal.Traced, error) {
	if rules := o.Config.Rules(); rules.CheckText(source) != nil || rules.CheckText(messageID) != nil {
		return journal.Traced{}, errImpossibleName
	}
	return o.traced(journal.ByID(ctx, o.Pool, source, messageID))
}

var errImpossibleName = NotFoundf("no message can have this name")

func (o *Ops) traced(e journal.Entry, err error) (journal.Traced, error) {
	if err != nil {
		return journal.Traced{}, Classify(err)
	}
	return e.Trace(o.Config.TaskQueue), nil
}
