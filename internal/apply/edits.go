package apply

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/choose"
	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// A local edit of a watched table is our own system's contribution. Whichever message reaches the object next takes
// its edits in before choosing, and TakeEdits sees to it that one does.

// addEdits reads the row before its edits, so that the row shows none that is not among them.
func (e *Engine) addEdits(ctx context.Context, tx pgx.Tx, m *member) error {
	if !m.state.Edited || m.handler.Read == nil {
		return nil
	}
	object := &m.subject.Object
	var snapshot *handler.Snapshot
	err := e.Guard(ctx, tx, m.Type, func(ctx context.Context, tx pgx.Tx) (err error) {
		snapshot, err = m.handler.Read(ctx, tx, m.Type, object.ID)
		return err
	})
	if err != nil {
		return err
	}
	edits, err := m.rules.Edits(ctx, tx, m.Type, object.ID)
	if err != nil {
		return err
	}
	if err := m.state.AddEdits(m.rules, edits, e.asMessage(snapshot), object.Deleted, m.Number); err != nil {
		return &handler.Fault{Err: handler.Fail(err)}
	}
	m.edited, object.Deleted = true, snapshot == nil
	return nil
}

// OwnReferences writes a snapshot's references as a message has them, by our own ids.
func OwnReferences(cfg *config.Config, all map[string]handler.Links) map[string]message.References {
	refs := map[string]message.References{}
	for name, links := range all {
		field := message.References{List: links.List}
		for _, r := range links.Refs {
			ref := message.Reference{Type: r.Type}
			if r.ID != "" {
				ref.ID = []message.Identifier{{SystemID: cfg.SystemID, EntityID: message.Normalize(r.ID)}}
			}
			field.Items = append(field.Items, ref)
		}
		refs[name] = field
	}
	return refs
}

// NoteEdits tells the triggers which types are remembered. It reports whether there is any.
func (e *Engine) NoteEdits(ctx context.Context) (some bool, err error) {
	types := slices.DeleteFunc(e.Handlers.Types(), func(typ string) bool {
		return !e.Remembers(typ) || e.Handlers.For(typ).Read == nil
	})
	return len(types) > 0, choose.NoteEditsOf(ctx, e.Pool, e.Config, types)
}

// TakeEdits chooses again for a batch of edited objects, and reports whether more may be left. If that fails, each gets a
// message with a workflow, which has the retries and reports the cause.
func (e *Engine) TakeEdits(ctx context.Context) (more bool, err error) {
	objects, err := choose.Edited(ctx, e.Pool)
	byType := map[string][]string{}
	for _, o := range objects {
		byType[o.Type] = append(byType[o.Type], o.ID)
	}
	hurried := *e
	hurried.longestCall = longestCall
	for typ, ids := range byType {
		take := func(apply func(pgx.Tx, []message.Parsed) error) error {
			return pg.InTx(ctx, e.Pool, func(tx pgx.Tx) error {
				claimed, err := choose.ClaimEdits(ctx, tx, typ, ids)
				if err != nil {
					return err
				}
				messages := make([]message.Parsed, len(claimed))
				for i, id := range claimed {
					messages[i] = ChooseAgain(e.Config, typ, id)
				}
				return apply(tx, messages)
			})
		}
		err := take(func(tx pgx.Tx, messages []message.Parsed) error {
			_, err := hurried.ApplyRepairs(ctx, tx, messages...)
			return err
		})
		if err != nil {
			err = take(func(tx pgx.Tx, messages []message.Parsed) error {
				_, err := QueueRepairs(ctx, tx, e.Config, messages, "")
				return err
			})
		}
		if err != nil {
			return false, err
		}
	}
	return len(objects) > 0, err
}
