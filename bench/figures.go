package main

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"text/tabwriter"
	"time"
)

// figure is one quantity, measured in each round.
type figure struct {
	Name    string    `json:"name"`
	Unit    string    `json:"unit"`
	Median  float64   `json:"median"`
	Samples []float64 `json:"samples"`
}

type figures []*figure

func (all figures) find(name string) *figure {
	if i := slices.IndexFunc(all, func(f *figure) bool { return f.Name == name }); i >= 0 {
		return all[i]
	}
	return nil
}

func (all *figures) add(name, unit string, value float64) {
	fmt.Fprintf(os.Stderr, "%s: %.1f %s\n", name, value, unit)
	f := all.find(name)
	if f == nil {
		f = &figure{Name: name, Unit: unit}
		*all = append(*all, f)
	}
	f.Samples = append(f.Samples, value)
	f.Median = median(f.Samples)
}

func (all *figures) addRate(name string, messages int, took time.Duration) {
	all.add(name, "messages/s", float64(messages)/took.Seconds())
}

func median(samples []float64) float64 {
	sorted := slices.Sorted(slices.Values(samples))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}

var ratios = []struct{ name, of, to, target string }{
	{"vs_ceiling", "crosswalk", "ceiling", "0.75 or more"},
	{"vs_marked_ceiling", "crosswalk", "marked ceiling", ""},
	{"table_vs_ceiling", "crosswalk into tables", "ceiling", "0.75 or more"},
	{"vs_textbook", "crosswalk", "textbook", "2.5 or more"},
	{"backfill_vs_river", "backfill", "river", "3 or more"},
	{"table_backfill_vs_river", "backfill into tables", "river into tables", "2.5 or more"},
	{"go_backfill_vs_river", "backfill with a Go handler", "river into tables", "1.5 or more"},
	{"surge_vs_dbos", "surge", "dbos", "3 or more"},
	{"tables_vs_documents", "backfill into tables", "backfill", "0.8 or more"},
	{"match_vs_documents", "backfill by match", "backfill", "0.6 or more"},
	{"lanes", "slow handler, four lanes", "slow handler, one lane", "3 or more"},
	{"names", "backfill", "backfill without names", "0.9 or more"},
	{"behind_backlog", "a lone message, behind 10,000", "a lone message, idle", "at most 20"},
	{"backfill_vs_dbos", "backfill", "dbos", "5 or more"},
	{"indexed_backfill_vs_river", "backfill, until indexed", "river", ""},
	{"jq_vs_envelopes", "backfill through jq", "backfill", "0.8 or more"},
	{"choose", "crosswalk with choose", "crosswalk", "0.9 or more"},
	{"backfill_choose", "backfill with choose", "backfill", "0.6 or more"},
	{"complete_export", "export with 1% changed", "export's first load", "10 or more"},
	{"source_vs_file", "source's first run", "export's first load", "0.8 or more"},
	{"complete_source", "source with 1% changed", "source's first run", "10 or more"},
	{"paged_api", "paged API", "the API's rate", "0.9 or more"},
	{"paged_api_pages", "paged API, each page once", "the API's rate", "0.9 or more"},
	{"undo", "third file", "undo", "at most 3"},
	{"undo_dry_run", "third file", "dry run of the undo", "at most 1"},
	{"many_records", "1000 records on one object", "100 records on one object", "at most 12"},
	{"many_changes", "1000 changes on one object", "100 changes on one object", "at most 12"},
	{"children_first", "children first", "crosswalk", "0.4 or more"},
	{"wake_up", "parent to child", "one message", "at most 4"},
	{"large_map", "map of 5,000,000", "map of 50,000", "0.9 or more"},
	{"erase", "erasure, 100 times the objects", "erasure", "at most 3"},
	{"pages", "worst page, 100 times the data", "worst page", "at most 3"},
	{"translate", "translating one by one", "translating in one request", "20 or more"},
	{"parked", "10,000 parked", "none parked", "0.9 or more"},
	{"first_sync", "first sync", "allowed rate", "0.9 or more"},
	{"first_sync_two_workers", "first sync, two workers", "allowed rate", "0.9 or more"},
	{"busiest_second", "first sync, busiest second", "allowed rate", "at most 1"},
	{"busiest_second_two_workers", "first sync, two workers, busiest second", "allowed rate", "at most 1"},
	{"target_down", "beside a target that is down", "no target pending", "0.9 or more"},
	{"beside_locked", "a lone message, beside 100 locked", "a lone message, idle", "at most 20"},
	{"beside_hung", "a lone message, beside 100 hung", "a lone message, idle", "at most 20"},
	{"one_object", "2000 on one object", "200 on one object", "at most 12"},
	{"one_parent", "2000 children of one", "200 children of one", "at most 12"},
	{"alike_dry_run", "dry run", "figures x 1, backfill", "at most 3"},
	{"alike_joins", "figures, scan with joins", "figures x 1, backfill", "at most 15"},
	{"alike_larger", "dry run, larger", "dry run", "at most 15"},
	{"alike_find", "find, larger", "find", "at most 3"},
	{"alike_live", "people one by one", "people one by one, without alike", "0.9 or more"},
	{"stalled_uploads", "small POST beside stalled uploads", "small POST", "at most 20"},
}

func (all figures) print(asJSON bool) error {
	found := map[string]float64{}
	for _, r := range ratios {
		if of, to := all.find(r.of), all.find(r.to); of != nil && to != nil {
			found[r.name] = of.Median / to.Median
		}
	}
	if asJSON {
		out := json.NewEncoder(os.Stdout)
		for _, f := range all {
			if err := out.Encode(f); err != nil {
				return err
			}
		}
		return out.Encode(found)
	}
	// Flush reports the errors.
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(w, "CASE\tMEDIAN\tSPREAD\tUNIT")
	for _, f := range all {
		_, _ = fmt.Fprintf(w, "%s\t%.1f\t%.1f to %.1f\t%s\n",
			f.Name, f.Median, slices.Min(f.Samples), slices.Max(f.Samples), f.Unit)
	}
	_, _ = fmt.Fprintln(w, "\nRATIO\tOF MEDIANS\tTARGET")
	for _, r := range ratios {
		if ratio, ok := found[r.name]; ok {
			_, _ = fmt.Fprintf(w, "%s\t%.2f\t%s\n", r.name, ratio, r.target)
		}
	}
	return w.Flush()
}
