package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/crosswalk/crosswalk/internal/pg"
)

// alikeSets has the kinds of each set's columns, after its id.
var alikeSets = []struct{ name, kinds string }{
	{"people", "given_name family_name street place postcode date code"},
	{"figures", "given_name family_name date place postcode text"},
	{"companies", "organization"},
}

// alikeSet is records with the things that they really are.
type alikeSet struct {
	name    string
	columns []string
	kinds   []string
	rows    [][]string
	truth   map[string]string
}

func readCSV(path string) ([][]string, error) {
	raw, err := os.ReadFile(path) //nolint:gosec // The caller has named its folder.
	if err != nil {
		return nil, err
	}
	return csv.NewReader(bytes.NewReader(raw)).ReadAll()
}

func (l *lab) readSet(i int) (*alikeSet, error) {
	s := &alikeSet{name: alikeSets[i].name, kinds: strings.Fields(alikeSets[i].kinds), truth: map[string]string{}}
	rows, err := readCSV(filepath.Join(l.alike, s.name+".csv"))
	truth, missing := readCSV(filepath.Join(l.alike, s.name+"-truth.csv"))
	if err := cmp.Or(err, missing); err != nil {
		return nil, fmt.Errorf("--alike must name the folder of the sets: %w", err)
	}
	s.columns, s.rows = rows[0][1:], rows[1:]
	for _, r := range truth[1:] {
		s.truth[r[0]] = r[1]
	}
	return s, nil
}

func (s *alikeSet) yaml(join bool) string {
	var fields []string
	for i, c := range s.columns {
		fields = append(fields, c+": "+s.kinds[i])
	}
	return fmt.Sprintf("types: {thing: {alike: {join: %t, fields: {%s}}}}", join, strings.Join(fields, ", "))
}

// messages yields the records some times over. Each copy has its letters and digits shifted, and so is of other things.
func (s *alikeSet) messages(copies int) iter.Seq[string] {
	return repeat(copies*len(s.rows), func(n int) string {
		row, by, data := s.rows[n%len(s.rows)], n/len(s.rows), map[string]string{}
		for i, c := range s.columns {
			data[c] = strings.Map(func(r rune) rune {
				if r >= 'a' && r <= 'z' {
					return 'a' + rune((int(r-'a')*(1+2*(by/26%6))+by)%26) //nolint:gosec // It is below 26.
				}
				return r
			}, row[i+1])
		}
		id := row[0] + strings.Repeat("'", min(by, 1)) + strings.TrimPrefix(strconv.Itoa(by), "0")
		raw, _ := json.Marshal(data) // They are texts.
		return fmt.Sprintf(`{"Source":"S","MessageID":%[1]q,"Type":"thing","Id":[{"SystemID":"S","EntityID":%[1]q}],"Data":%s}`, id, raw)
	})
}

// things returns, for each object, how many records of each thing it has.
func (s *alikeSet) things(ctx context.Context, r running) (map[string]map[string]int, error) {
	all := map[string]map[string]int{}
	return all, pg.Each(ctx, r.pool, func(row struct{ Object, Entity string }) error {
		if all[row.Object] == nil {
			all[row.Object] = map[string]int{}
		}
		all[row.Object][s.truth[row.Entity]]++
		return nil
	}, `select object_id, entity_id from crosswalk.identifiers`)
}

// score goes by all pairs of records that are in one object.
func (s *alikeSet) score(ctx context.Context, r running, when string) error {
	objects, err := s.things(ctx, r)
	pairs := func(n int) float64 { return float64(n*(n-1)) / 2 }
	var right, made, truly float64
	sizes := map[string]int{}
	for _, things := range objects {
		size := 0
		for thing, n := range things {
			right, size, sizes[thing] = right+pairs(n), size+n, sizes[thing]+n
		}
		made += pairs(size)
	}
	for _, n := range sizes {
		truly += pairs(n)
	}
	r.figures.add(s.name+", precision "+when, "per 1,000", 1000*right/max(made, 1))
	r.figures.add(s.name+", recall "+when, "per 1,000", 1000*right/truly)
	return err
}

func (r running) ask(ctx context.Context, input string, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, r.program("starter"), args...) //nolint:gosec // Our own program.
	cmd.Env, cmd.Stdin, cmd.Stderr = append(os.Environ(), r.variables()...), strings.NewReader(input), os.Stderr
	return cmd.Output()
}

// review has the truth answer the proposals in their order, at most one for five records, with scans in between.
func (s *alikeSet) review(ctx context.Context, r running) error {
	const scans = 4
	budget := len(s.rows) / 5
	for left := budget; left > 0; {
		listed, err := r.ask(ctx, "", "alike", "list", "thing", "--json", "--limit", strconv.Itoa(min(left, budget/scans+1)))
		objects, failure := s.things(ctx, r)
		if err := cmp.Or(err, failure); err != nil || len(listed) == 0 {
			return err
		}
		mostly := func(id string) string {
			return slices.MaxFunc(slices.Sorted(maps.Keys(objects[id])), func(a, b string) int { return objects[id][a] - objects[id][b] })
		}
		answers := map[bool]string{}
		for line := range bytes.Lines(listed) {
			var p struct{ A, B string }
			if err := json.Unmarshal(line, &p); err != nil {
				return err
			}
			answers[mostly(p.A) == mostly(p.B)] += p.A + " " + p.B + "\n"
			left--
		}
		for _, step := range [][]string{{answers[false], "reject", "thing", "-"}, {answers[true], "accept", "thing", "-"}, {"", "scan", "thing"}} {
			if out, err := r.ask(ctx, step[0], append([]string{"alike"}, step[1:]...)...); err != nil {
				return fmt.Errorf("%w: %s", err, out)
			}
		}
	}
	return nil
}

const lookedAtAll = `exists (select from crosswalk.alike_types where scan is null) and not exists (select from crosswalk.due where follower = 'alike')
	and not exists (select from crosswalk.alike_pairs where status = 'sure')`

// loaded runs fn once a backfill without alike has brought the records in, and the index has caught up.
func (s *alikeSet) loaded(ctx context.Context, l *lab, copies int, fn func(*site) error) error {
	return l.onSite(ctx, func(at *site) error {
		err := at.withWorker(ctx, func(r running) error {
			took, _, err := r.start(ctx, []string{"backfill"}, s.messages(copies))
			l.figures.add(fmt.Sprintf("%s x %d, backfill", s.name, copies), "s", took.Seconds())
			return errors.Join(err, r.until(ctx, time.Second, `not exists (select from crosswalk.index_sync)`))
		})
		if err != nil {
			return err
		}
		return fn(at)
	})
}

// lookAlikes scores each set. The scan that it times is the one that new settings start.
func lookAlikes(ctx context.Context, l *lab) error {
	for i := range alikeSets {
		s, err := l.readSet(i)
		if err != nil {
			return err
		}
		err = s.loaded(ctx, l, 1, func(at *site) error {
			return cmp.Or(at.configure(s.yaml(true)), at.withWorker(ctx, func(r running) error {
				began := time.Now()
				err := r.until(ctx, 100*time.Millisecond, lookedAtAll)
				l.figures.add(s.name+", scan with joins", "s", time.Since(began).Seconds())
				return cmp.Or(err, s.score(ctx, r, "unasked"), s.review(ctx, r), s.score(ctx, r, "after review"))
			}))
		})
		if err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
	}
	return nil
}

// alikeOneByOne gives each of people's records a workflow, and asks for no scan.
func alikeOneByOne(ctx context.Context, l *lab) error {
	s, err := l.readSet(0)
	for _, name := range []string{"people one by one, without alike", "people one by one"} {
		if err != nil {
			return err
		}
		err = l.onSite(ctx, func(at *site) error {
			if !strings.HasSuffix(name, "alike") {
				err = at.configure(s.yaml(true))
			}
			return cmp.Or(err, at.withWorker(ctx, func(r running) error {
				took, err := r.send(ctx, s.messages(1))
				if l.figures.addRate(name, len(s.rows), took); err != nil || at.file == "" {
					return err
				}
				return cmp.Or(r.until(ctx, time.Second, lookedAtAll), s.score(ctx, r, "one by one"))
			}))
		})
	}
	return err
}

// alikeSizes times a dry run and find, among figures and among --copies times as many.
func alikeSizes(ctx context.Context, l *lab) error {
	s, err := l.readSet(1)
	for i, copies := range []int{1, l.copies} {
		if err != nil {
			return err
		}
		size := []string{"", ", larger"}[i]
		err = s.loaded(ctx, l, copies, func(at *site) error {
			return cmp.Or(at.configure(s.yaml(false)), at.withWorker(ctx, func(r running) error {
				err := r.until(ctx, time.Second, lookedAtAll)
				took, _, failure := r.command(ctx, "alike", "scan", "thing", "--dry-run")
				peak, unread := r.workerPeak()
				l.figures.add("dry run"+size, "s", took.Seconds())
				l.figures.add("worker's memory in a scan"+size, "MB", peak)
				var times []float64
				for _, row := range s.rows[:50] {
					args := []string{"alike", "find", "thing"}
					for j, c := range s.columns {
						args = append(args, c+"="+row[j+1])
					}
					took, _, failure := r.command(ctx, args...)
					times, err = append(times, 1000*took.Seconds()), cmp.Or(err, failure)
				}
				l.figures.add("find"+size, "ms", median(times))
				return cmp.Or(err, failure, unread)
			}))
		})
	}
	return err
}
