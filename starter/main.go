// Command starter sends messages to Crosswalk, answers questions about them, and repairs what is stuck.
package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/crosswalk/crosswalk/internal/app/cli"
	"github.com/crosswalk/crosswalk/internal/trace"
)

func main() {
	cli.Headroom(8 << 20)
	a := newApp()
	root := &cobra.Command{
		Use:   "starter",
		Short: "Send messages to Crosswalk, ask about them, and repair what is stuck",
		Long: `Sends messages to Crosswalk, answers questions about them, and repairs what is stuck.

Settings come from CROSSWALK_* variables; the defaults reach devstack.
Exit status: 0 fine; 1 something refused, failed or not found; 2 wrong use; 3 --wait ran out of time.`,
		Example: `  starter send --wait orders.jsonl
  starter list --status waiting
  starter lookup customer CRM 42`,
	}
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print JSON: one object, or one a line for lists")
	root.AddCommand(a.send(), a.backfill(), a.status(), a.list(), a.show(), a.recompute(), a.why(), a.resolve(),
		a.retry(), a.suspend(), a.discard(), a.replay(), a.ids(), a.audit(), a.check(), a.mapping(), a.feed(),
		a.search(), a.worklist(), a.index(), a.reindex(), a.subscribers())
	root.AddCommand(a.erase(), a.erasures())
	root.AddCommand(a.initConfig(), a.console(), a.configCommands(), a.test(), a.sources())
	root.AddCommand(&cobra.Command{Use: "alike", Short: "Find and settle the objects that are probably one thing"})
	a.addActions(root)
	flush, err := trace.Setup(context.Background())
	cobra.CheckErr(err)
	status := cli.Main(root)
	flush()
	os.Exit(status)
}
