package main

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/errgroup"

	"github.com/crosswalk/crosswalk"
	"github.com/crosswalk/crosswalk/internal/loop"
	"github.com/crosswalk/crosswalk/internal/testkit/process"
)

const userTables = `
	create table customers (id bigint generated always as identity primary key, name text, city text, terms text, vat text unique);
	create table orders (id bigint generated always as identity primary key, customer_id bigint not null references customers,
		total numeric(12,2), customer integer);
	create index on orders (customer_id)`

const tableMapping = `types:
  customer:
    table:
      name: customers
      match: [vat]
      columns: {name: name, city: city, terms: terms, vat: vat}
  order:
    table:
      name: orders
      columns: {customer_id: {ref: customer}, total: total, customer: customer}
`

// withTables lends fn a stock worker that writes to the tables.
func (l *lab) withTables(ctx context.Context, fn func(running) error) error {
	return l.onSite(ctx, func(s *site) error {
		if err := s.configure(tableMapping); err != nil {
			return err
		}
		if _, err := s.pool.Exec(ctx, userTables); err != nil {
			return err
		}
		return s.withWorker(ctx, fn)
	})
}

func (l load) verifyTables(ctx context.Context, pool *pgxpool.Pool) error {
	var rows, customers, orders int
	err := pool.QueryRow(ctx, `
		select (select count(*) from customers) + (select count(*) from orders),
			(select count(*) from customers where (name, city, terms) is not null),
			(select count(*) from orders o join customers c on c.id = customer_id where c.name = 'Customer ' || o.customer)`,
	).Scan(&rows, &customers, &orders)
	if err == nil && (rows != 3*l.customers || customers != l.customers || orders != 2*l.customers) {
		err = fmt.Errorf("%d customers should give thrice as many rows; there are %d, with %d whole customers and %d linked orders",
			l.customers, rows, customers, orders)
	}
	return err
}

// intoTables times a command of the starter with a load of some size.
func (r running) intoTables(ctx context.Context, name, command string, size int) error {
	load := newLoad("", size)
	took, _, err := r.start(ctx, []string{command, "--wait"}, load.parents(), load.children())
	if err != nil {
		return err
	}
	r.figures.addRate(name, load.size(), took)
	return load.verifyTables(ctx, r.pool)
}

func tablesInOrder(ctx context.Context, l *lab) error {
	return l.withTables(ctx, func(r running) error { return r.intoTables(ctx, "crosswalk into tables", "send", l.messages) })
}

func tablesBackfill(ctx context.Context, l *lab) error {
	return l.withTables(ctx, func(r running) error { return r.intoTables(ctx, "backfill into tables", "backfill", l.bulk) })
}

// matchBackfill times only the second source, which shares no identifier with the first.
func matchBackfill(ctx context.Context, l *lab) error {
	return l.withTables(ctx, func(r running) error {
		load := newLoad("", l.bulk)
		from := func(source, data string) iter.Seq[string] {
			return repeat(load.size(), func(n int) string {
				return fmt.Sprintf(`{"MessageID":"%d","Type":"customer","Id":[{"SystemID":%q,"EntityID":%q}],"Data":{"vat":"DE%[3]s",%s}}`,
					n, source, load.id(n), data)
			})
		}
		args := []string{"backfill", "--wait"}
		if _, _, err := r.start(ctx, args, from("CRM", `"city":"Bremen"`)); err != nil {
			return err
		}
		if err := r.until(ctx, 50*time.Millisecond, `not exists (select from crosswalk.index_sync)`); err != nil {
			return err
		}
		took, _, err := r.start(ctx, args, from("ERP", `"terms":"net 30"`))
		if err != nil {
			return err
		}
		l.figures.addRate("backfill by match", load.size(), took)
		return r.require(ctx, fmt.Sprintf(`select count(*) = %d and bool_and((city, terms) is not null) from customers`, load.size()))
	})
}

// applySet is what a user would write to fill the tables a set at a time.
func applySet(ctx context.Context, tx pgx.Tx, set []*crosswalk.Delivery) (ids []string, err error) {
	var b pgx.Batch
	ids = make([]string, len(set))
	for i, d := range set {
		id := ""
		if d.Object != nil {
			id = d.Object.ID
		}
		sql, args, err := rowStatement(d.Message.Type, id, d.Ref("customer").ID, d.Message.Data)
		if err != nil {
			return nil, err
		}
		b.Queue(sql, args...).QueryRow(func(row pgx.Row) error { return row.Scan(&ids[i]) })
	}
	return ids, tx.SendBatch(ctx, &b).Close()
}

// rowStatement writes one message of the load to the tables, and returns the row's id. The peers use it too.
func rowStatement(typ, id, customerID string, raw []byte) (sql string, args []any, err error) {
	var data struct {
		Name, City, Terms *string
		Total             json.Number
		Customer          int
	}
	err = json.Unmarshal(raw, &data)
	switch {
	case typ == "order":
		return `insert into orders (customer_id, total, customer) values ($1::text::bigint, $2::text::numeric, $3) returning id::text`,
			[]any{customerID, string(data.Total), data.Customer}, err
	case id == "":
		return `insert into customers (name, city, terms) values ($1, $2, $3) returning id::text`,
			[]any{data.Name, data.City, data.Terms}, err
	}
	return `update customers set name = coalesce($1, name), city = coalesce($2, city), terms = coalesce($3, terms)
		where id = $4::text::bigint returning id::text`, []any{data.Name, data.City, data.Terms, id}, err
}

func goBackfill(ctx context.Context, l *lab) error {
	return l.withGoWorkers(ctx, 1, "", crosswalk.Handler{ApplySet: applySet}, func(r running) error {
		return r.intoTables(ctx, "backfill with a Go handler", "backfill", l.bulk)
	})
}

// slowBackfill loads one type whose handler waits 2 ms for each message. There is a lane for each worker.
func slowBackfill(name string, workers int) trial {
	slow := crosswalk.Handler{Apply: func(ctx context.Context, tx pgx.Tx, d *crosswalk.Delivery) (id string, err error) {
		time.Sleep(2 * time.Millisecond)
		sql, args, err := rowStatement(d.Message.Type, "", "", d.Message.Data)
		if err == nil {
			err = tx.QueryRow(ctx, sql, args...).Scan(&id)
		}
		return id, err
	}}
	return trial{name, func(ctx context.Context, l *lab) error {
		return l.withGoWorkers(ctx, workers, fmt.Sprint("backfill_lanes: ", workers), slow, func(r running) error {
			load := newLoad("", 2*l.bulk)
			took, _, err := r.start(ctx, []string{"backfill", "--wait"}, repeat(load.customers, load.crm))
			if err != nil {
				return err
			}
			l.figures.addRate(name, load.customers, took)
			return r.require(ctx, fmt.Sprintf(`select count(*) = %d and count(distinct name) = count(*) from customers`, load.customers))
		})
	}}
}

// withGoWorkers runs them in this process, as the peers' are.
func (l *lab) withGoWorkers(ctx context.Context, n int, yaml string, h crosswalk.Handler, fn func(running) error) error {
	return l.onSite(ctx, func(s *site) error {
		if err := s.configure(yaml); err != nil {
			return err
		}
		if _, err := s.pool.Exec(ctx, userTables); err != nil {
			return err
		}
		settings := crosswalk.Settings(s.config.Settings)
		settings.HTTPAddress, settings.Config = "off", s.file
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		g, ctx := errgroup.WithContext(ctx)
		for range n {
			w, err := crosswalk.NewWorker(settings)
			if err != nil {
				return err
			}
			w.SetLogger(slog.New(slog.DiscardHandler))
			w.Handle("customer", h)
			w.Handle("order", h)
			g.Go(func() error { return w.Run(ctx) })
		}
		g.Go(func() error {
			defer stop()
			err := loop.Poll(ctx, 100*time.Millisecond, func() (bool, error) { return s.temporal.Polled(ctx), nil })
			if err == nil {
				err = s.until(ctx, 100*time.Millisecond, fmt.Sprintf(`count(*) = %d from crosswalk.workers`, n))
			}
			if err != nil {
				return err
			}
			return fn(running{s, &process.Process{}})
		})
		return g.Wait()
	})
}
