package main

import (
	"context"
	"fmt"
	"iter"
	"strings"
	"time"
)

// undoing times a backfill that changes every customer, its dry run and its undo, and counts the bytes that memory takes.
func undoing(ctx context.Context, l *lab) error {
	return l.onSite(ctx, func(s *site) error {
		if err := s.configure(exportMapping); err != nil {
			return err
		}
		return s.withWorker(ctx, func(r running) error {
			load := load{customers: 5 * l.bulk}
			file := func(city string) iter.Seq[string] {
				return repeat(load.customers+1, func(n int) string {
					if n == 0 {
						return "id,name,city,terms"
					}
					return fmt.Sprintf("K%s,Customer %d,%s,net 30", load.id(n), n, city)
				})
			}
			var bytes float64
			for _, step := range []struct{ name, city, flags, stores string }{
				{"first file", "Bremen", "--wait --export first", "object"},
				{"dry run of the second file", "Kiel", "--dry-run", ""},
				{"second file", "Kiel", "--wait --export second", "first change"},
				{"third file", "Ulm", "--wait --export third", "later change"},
			} {
				if err := r.until(ctx, time.Second, `not exists (select from crosswalk.index_sync)`); err != nil {
					return err
				}
				took, _, err := r.start(ctx, strings.Fields("backfill --mapping nightly "+step.flags), file(step.city))
				if err != nil {
					return err
				}
				if l.figures.addRate(step.name, load.customers, took); step.stores == "" {
					continue
				}
				before := bytes
				if bytes, err = r.bytesOfMemory(ctx); err != nil {
					return err
				}
				l.figures.add("memory for each "+step.stores, "bytes", (bytes-before)/float64(load.customers))
			}
			return r.undoThird(ctx, load.customers)
		})
	})
}

// bytesOfMemory counts the live rows of the tables that remember, and their indexes.
func (r running) bytesOfMemory(ctx context.Context) (bytes float64, err error) {
	const tables = `crosswalk.contributions, crosswalk.chosen, crosswalk.sayings, crosswalk.history`
	if _, err := r.pool.Exec(ctx, `vacuum full `+tables); err != nil {
		return 0, err
	}
	err = r.pool.QueryRow(ctx, `select sum(pg_total_relation_size(t::regclass)) from unnest(string_to_array($1, ', ')) t`, tables).Scan(&bytes)
	return bytes, err
}

func (r running) undoThird(ctx context.Context, messages int) error {
	if err := r.until(ctx, time.Second, `not exists (select from crosswalk.index_sync)`); err != nil {
		return err
	}
	for _, step := range [][2]string{{"dry run of the undo", "--dry-run"}, {"undo", "--why=bench"}} {
		took, _, err := r.command(ctx, "undo", "--mapping", "nightly", "--export", "third", step[1])
		if err != nil {
			return err
		}
		r.figures.addRate(step[0], messages, took)
	}
	return r.require(ctx, fmt.Sprintf(`select count(*) = %d from crosswalk.documents where data::jsonb #>> '{address,city}' = 'Kiel'`, messages))
}

// oneObject times ten times the records on one object, and ten times the changes of one record.
func oneObject(ctx context.Context, l *lab) error {
	return l.withCrosswalk(ctx, func(r running) error {
		for _, kind := range []string{"records", "changes"} {
			for _, n := range []int{l.messages / 10, l.messages} {
				took, _, err := r.start(ctx, []string{"backfill", "--wait"}, repeat(n, func(i int) string {
					record := map[string]int{"records": i}[kind]
					return fmt.Sprintf(`{"Source":"S","Type":"t","Id":[{"SystemID":"H","EntityID":"%s%d"},`+
						`{"SystemID":"S","EntityID":"%[1]s%[2]d-%d"}],"Data":{"name":"n%d"}}`, kind, n, record, i)
				}))
				if err != nil {
					return err
				}
				l.figures.add(fmt.Sprintf("%d %s on one object", n, kind), "ms", float64(took.Milliseconds()))
			}
		}
		return nil
	})
}
