// Command bench runs Crosswalk and its peers in turn on one PostgreSQL, and prints medians and spreads.
// Run it in its own folder. docs/performance.md describes the cases.
package main

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/crosswalk/crosswalk/internal/app/cli"
)

type options struct {
	rounds, messages, bulk, export, copies int
	all, json                              bool
	only, alike                            string
}

func main() {
	var o options
	root := &cobra.Command{
		Use:     "bench",
		Short:   "Compare Crosswalk with Temporal's ceiling, a textbook build, DBOS and River",
		Example: "  go run . --json\n  go run . --all\n  go run . --only 'backfill|river' --rounds 1",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return run(cmd.Context(), o) },
	}
	flags := root.Flags()
	flags.IntVar(&o.rounds, "rounds", 3, "how often each case runs")
	flags.IntVar(&o.messages, "messages", 1000, "messages in a case with a workflow for each")
	flags.IntVar(&o.bulk, "bulk", 20_000, "messages for backfill, River and DBOS")
	flags.IntVar(&o.export, "export", 1_000_000, "records in a complete export")
	flags.StringVar(&o.alike, "alike", "", "the folder of the look-alike sets; only their cases are then run")
	flags.IntVar(&o.copies, "copies", 10, "how many times figures is repeated in the case 'alike sizes'")
	flags.BoolVar(&o.all, "all", false, "add the cases that compare Crosswalk with itself, which take an hour")
	flags.StringVar(&o.only, "only", "", "only the cases whose name fits this regular expression")
	flags.BoolVar(&o.json, "json", false, "print an object for each figure, and last one with the ratios")
	os.Exit(cli.Main(root))
}

// trial is one case. It records its own figures.
type trial struct {
	name string
	run  func(context.Context, *lab) error
}

func run(ctx context.Context, o options) error {
	only, err := regexp.Compile(o.only)
	if err != nil || o.rounds < 1 || min(o.messages, o.bulk) < 4 {
		return cli.Usagef("--only takes a regular expression, --rounds 1 or more, and --messages and --bulk 4 or more")
	}
	round := []trial{
		{"ceiling", ceiling},
		{"marked ceiling", markedCeiling},
		{"crosswalk", inOrder},
		{"crosswalk into tables", tablesInOrder},
		{"textbook", textbook},
		{"backfill", backfill},
		{"backfill without names", namelessBackfill},
		{"backfill through jq", mappedBackfill},
		choosing("crosswalk with choose", messageByMessage),
		choosing("backfill with choose", inBatches),
		{"backfill into tables", tablesBackfill},
		{"backfill by match", matchBackfill},
		{"backfill with a Go handler", goBackfill},
		slowBackfill("slow handler, one lane", 1),
		slowBackfill("slow handler, four lanes", 4),
		{"surge", surge},
		viaRiver("river", false),
		viaRiver("river into tables", true),
		{"dbos", viaDBOS},
	}
	var once []trial
	if o.all || o.only != "" {
		round = append(round, trial{"children first", childrenFirst})
		once = []trial{
			{"wake-up", wakeUp},
			{"map", mapSizes},
			{"hot spots", hotSpots},
			{"memory", memory},
			{"complete export", completeExport},
			{"source from a database", fromDatabase},
			{"paged API", pagedAPI},
			{"undo", undoing},
			{"one object", oneObject},
			{"formats", formats},
			// These come after the cases that read the starter's peak memory, which starts from ours.
			{"stalled uploads", stalledUploads},
			{"large uploads", largeUploads},
			{"erase", eraseOne},
			{"pages", pages},
			{"translate", translate},
			{"isolation", isolation},
			{"fairness", fairness},
			{"first sync", firstSync},
			{"echoing target", echoingTarget},
			{"target down", targetDown},
			{"idle", idle},
			{"parked", parked},
		}
	}
	if o.alike != "" {
		round, once = nil, []trial{{"alike sets", lookAlikes}, {"alike one by one", alikeOneByOne}, {"alike sizes", alikeSizes}}
	}
	l, err := openLab(ctx, o)
	if err != nil {
		return err
	}
	defer l.close()
	for _, t := range append(slices.Repeat(round, o.rounds), once...) {
		if !only.MatchString(t.name) {
			continue
		}
		if err := t.run(ctx, l); err != nil {
			return fmt.Errorf("%s: %w", t.name, err)
		}
	}
	return l.figures.print(o.json)
}
