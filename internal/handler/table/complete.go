package table

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/format/jsonpath"
	"github.com/crosswalk/crosswalk/internal/handler"
)

// complete writes the references that a ring had left pending, unless a later message has removed the row.
func (t *table) complete(ctx context.Context, tx pgx.Tx, d *handler.Delivery) error {
	return t.writing(ctx, tx, func(w *writer) error {
		found, err := t.find(ctx, w, d.Object.ID, true)
		if err != nil || !found {
			return err
		}
		data := jsonpath.New(d.Message.Data)
		cells, err := t.sent(d, data, -1, func(f field) bool {
			return f.Ref != "" && changes(d, nil)(f.Field) && !t.isKey(f)
		})
		if err != nil {
			return err
		}
		return t.update(ctx, w, d, data, cells, d.Object.ID)
	})
}
