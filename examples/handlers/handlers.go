package main

import (
	"context"
	"encoding/json"
	"strconv"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk"
)

var (
	customers = crosswalk.Handler{Apply: applyCustomer, Exists: rowExists("customers"), Merge: mergeCustomers}
	orders    = crosswalk.Handler{Apply: applyOrder, Exists: rowExists("orders")}
)

func applyOrder(ctx context.Context, tx pgx.Tx, d *crosswalk.Delivery) (id string, err error) {
	var data struct{ Total *json.Number }
	if err := d.Decode(&data); err != nil {
		return "", err
	}
	if d.Object == nil {
		err = tx.QueryRow(ctx, `insert into orders (customer_id, total) values ($1, $2) returning id::text`,
			d.Ref("customer"), data.Total).Scan(&id)
		return id, err
	}
	_, err = tx.Exec(ctx, `
		update orders set customer_id = coalesce($2, customer_id), total = coalesce($3, total), deleted = $4 where id = $1`,
		d.Object.ID, d.Ref("customer"), data.Total, d.Deletes())
	return d.Object.ID, err
}

func applyCustomer(ctx context.Context, tx pgx.Tx, d *crosswalk.Delivery) (id string, err error) {
	var data struct{ Name, VAT *string }
	if err := d.Decode(&data); err != nil {
		return "", err
	}
	if d.Object == nil {
		// A row with the same VAT number is the same customer, and is adopted.
		err = tx.QueryRow(ctx, `
			insert into customers (name, vat) values ($1, $2)
			on conflict (vat) do update set name = coalesce($1, customers.name) returning id::text`,
			data.Name, data.VAT).Scan(&id)
		return id, err
	}
	_, err = tx.Exec(ctx, `update customers set name = coalesce($2, name), vat = coalesce($3, vat), deleted = $4 where id = $1`,
		d.Object.ID, data.Name, data.VAT, d.Deletes())
	return d.Object.ID, err
}

func mergeCustomers(ctx context.Context, tx pgx.Tx, m crosswalk.Merge) error {
	if m.Type != "customer" {
		return nil
	}
	if _, err := tx.Exec(ctx, `update orders set customer_id = $1 where customer_id = $2`, m.Keep, m.Drop); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, `delete from customers where id = $1`, m.Drop)
	return err
}

// rowExists answers for rows that Crosswalk has not met, such as those older than it.
func rowExists(table string) func(context.Context, pgx.Tx, string, string) (bool, error) {
	return func(ctx context.Context, tx pgx.Tx, _, id string) (exists bool, err error) {
		// The id comes from another system, and need not be a number.
		key, err := strconv.ParseInt(id, 10, 64)
		if err != nil || strconv.FormatInt(key, 10) != id {
			return false, nil //nolint:nilerr // No row has such an id.
		}
		err = tx.QueryRow(ctx, `select exists (select from `+table+` where id = $1)`, key).Scan(&exists)
		return exists, err
	}
}
