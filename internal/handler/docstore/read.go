package docstore

import (
	"context"
	"encoding/json"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/pg"
)

func read(ctx context.Context, tx pgx.Tx, typ, id string) (*handler.Snapshot, error) {
	doc, err := Get(ctx, tx, typ, id)
	if doc == nil || doc.Deleted {
		return nil, err
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(doc.Refs, &fields); err != nil {
		return nil, err
	}
	s := &handler.Snapshot{Data: doc.Data, Refs: map[string]handler.Links{}}
	for name, raw := range fields {
		field := handler.Links{List: raw[0] == '['}
		if !field.List {
			raw = json.RawMessage("[" + string(raw) + "]")
		}
		var stored []Link
		if err := json.Unmarshal(raw, &stored); err != nil {
			return nil, err
		}
		for _, l := range stored {
			field.Refs = append(field.Refs, handler.Ref{Type: l.Type, ID: l.ID})
		}
		s.Refs[name] = field
	}
	return s, nil
}

func readAll(ctx context.Context, tx pgx.Tx, typ string, ids []string) ([]*handler.Snapshot, error) {
	all := make([]*handler.Snapshot, len(ids))
	return all, pg.Pipeline(ctx, tx, len(ids), func(i int, tx pgx.Tx) (err error) {
		all[i], err = read(ctx, tx, typ, ids[i])
		return err
	})
}
