package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/spf13/cobra"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/crosswalk/crosswalk/internal/audit"
	"github.com/crosswalk/crosswalk/internal/cli"
	"github.com/crosswalk/crosswalk/internal/cluster"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/repair"
	"github.com/crosswalk/crosswalk/internal/step"
	"github.com/crosswalk/crosswalk/internal/text"
)

func (a *app) ids() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ids",
		Short: "Repair and move the id map",
		Long:  "Repairs and moves the id map. Every change is safe beside running workers, and is recorded for 'starter audit'.",
	}
	cmd.AddCommand(a.link(), a.unlink(), a.merge(), a.split(), a.importMap(), a.exportMap())
	return cmd
}

// noneEmpty refuses an empty argument, which is usually an unset shell variable.
func noneEmpty(_ *cobra.Command, args []string) error {
	if i := slices.Index(args, ""); i >= 0 {
		return fmt.Errorf("argument %d is empty", i+1)
	}
	return nil
}

// row reads TYPE SYSTEM ENTITY [OBJECT_ID].
func (a *app) row(args []string) (row identity.Row, err error) {
	rules := a.config.Rules()
	if row.Type = args[0]; len(args) > 3 {
		row.ID = args[3]
	}
	row.Identifier, err = repair.Foreign(rules, args[1], args[2])
	if err = errors.Join(err, rules.CheckText(row.Type), rules.CheckText(row.ID)); err != nil {
		return row, cli.Usagef("%w", err)
	}
	return row, nil
}

func (a *app) link() *cobra.Command {
	var by audit.Author
	var adopt bool
	cmd := &cobra.Command{
		Use:     "link TYPE SYSTEM ENTITY OBJECT_ID",
		Short:   "Give an object an identifier, and wake what waits for it",
		Example: `  starter ids link customer ERP K-0017 17 --why "confirmed by sales"`,
		Args:    cobra.MatchAll(cobra.ExactArgs(4), noneEmpty),
		RunE: a.online(func(ctx context.Context, args []string) error {
			row, err := a.row(args)
			if err != nil {
				return err
			}
			r, err := repair.Link(ctx, a.pool, by, row, adopt)
			if err != nil {
				return err
			}
			return a.reportRepair(r, "%s leads to %s %s", row.Identifier, r.Type, r.ObjectID)
		}),
	}
	addAuthor(cmd, &by)
	cmd.Flags().BoolVar(&adopt, "adopt", false, "allow a row of your own table that Crosswalk has not met")
	return cmd
}

func (a *app) unlink() *cobra.Command {
	var by audit.Author
	cmd := &cobra.Command{
		Use:     "unlink TYPE SYSTEM ENTITY [OBJECT_ID]",
		Short:   "Take an identifier off an object",
		Long:    "Takes an identifier off an object. The object must be named only if the identifier leads to several.",
		Example: `  starter ids unlink customer ERP K-0017 --why "belongs to another company"`,
		Args:    cobra.MatchAll(cobra.RangeArgs(3, 4), noneEmpty),
		RunE: a.online(func(ctx context.Context, args []string) error {
			row, err := a.row(args)
			if err != nil {
				return err
			}
			r, err := repair.Unlink(ctx, a.pool, by, row)
			if err != nil {
				return err
			}
			return a.reportRepair(r, "%s no longer leads to %s %s", row.Identifier, r.Type, r.ObjectID)
		}),
	}
	addAuthor(cmd, &by)
	return cmd
}

func (a *app) merge() *cobra.Command {
	var req repair.Request
	cmd := &cobra.Command{
		Use:   "merge TYPE KEEP_ID DROP_ID",
		Short: "Make two objects one",
		Long: `Moves the identifiers of DROP_ID to KEEP_ID, has every handler repoint its rows, and leaves a redirect,
all in one transaction. It runs on a worker, since the handlers are there.`,
		Example: `  starter ids merge customer 17 23 --retry --why "same VAT number"`,
		Args:    cobra.MatchAll(cobra.ExactArgs(3), noneEmpty),
		RunE: a.online(func(ctx context.Context, args []string) error {
			req.Type, req.To, req.From = args[0], args[1], args[2]
			r, err := a.repairOnWorker(ctx, "merge", req)
			if err != nil {
				return err
			}
			mended := ""
			if r.Retried > 0 {
				mended = fmt.Sprintf("; %d messages retried", r.Retried)
			} else if r.Mended > 0 {
				mended = fmt.Sprintf("; %d failed messages can now be retried", r.Mended)
			}
			return a.reportRepair(r, "%d identifiers moved to %s %s%s", r.Identifiers, r.Type, r.ObjectID, mended)
		}),
	}
	addAuthor(cmd, &req.By)
	cmd.Flags().BoolVar(&req.Retry, "retry", false, "retry the failed messages whose conflict this removes")
	return cmd
}

func (a *app) split() *cobra.Command {
	var req repair.Request
	cmd := &cobra.Command{
		Use:   "split TYPE OBJECT_ID SYSTEM ENTITY [SYSTEM ENTITY]...",
		Short: "Move identifiers off an object that was wrongly joined",
		Long: `Moves identifiers to a new object, which the type's handler makes, or to the one named by --to.
It runs on a worker, since the handlers are there.`,
		Example: `  starter ids split customer 17 ERP K-0017 --why "two companies with one name"`,
		Args:    cobra.MatchAll(cobra.MinimumNArgs(4), noneEmpty),
		RunE: a.online(func(ctx context.Context, args []string) error {
			if len(args)%2 != 0 {
				return cli.Usagef("each identifier is two arguments, SYSTEM and ENTITY")
			}
			req.Type, req.From = args[0], args[1]
			for pair := range slices.Chunk(args[2:], 2) {
				row, err := a.row([]string{req.Type, pair[0], pair[1]})
				if err != nil {
					return err
				}
				req.Split = append(req.Split, row.Identifier)
			}
			r, err := a.repairOnWorker(ctx, "split", req)
			if err != nil {
				return err
			}
			return a.reportRepair(r, "%d identifiers moved to %s %s", r.Identifiers, r.Type, r.ObjectID)
		}),
	}
	addAuthor(cmd, &req.By)
	cmd.Flags().StringVar(&req.To, "to", "", "an existing object to move them to")
	return cmd
}

func (a *app) reportRepair(r repair.Result, format string, args ...any) error {
	return a.report(r, func() {
		if a.say(format, args...); r.Note != "" {
			a.say("Note: %s.", r.Note)
		}
	})
}

func (a *app) repairOnWorker(ctx context.Context, verb string, req repair.Request) (r repair.Result, err error) {
	req.ID = uuid.NewString()
	err = a.withTemporal(func(c *cluster.Cluster) error {
		if err := requireWorker(ctx, c, "a "+verb); err != nil {
			return err
		}
		run, err := c.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
			ID: step.ChoreID(c.TaskQueue, verb+" "+req.ID), TaskQueue: c.TaskQueue,
			// A request that no worker took must not be carried out days later, when it is forgotten.
			WorkflowExecutionTimeout: time.Hour,
			StaticSummary:            text.Markdown(fmt.Sprintf("%s %s %s", verb, req.Type, req.From), 150),
		}, step.RepairWorkflow, req)
		if err != nil {
			return err
		}
		slow := time.AfterFunc(10*time.Second, func() {
			warn("Still waiting for the workflow %q, which carries on if this command is stopped.", run.GetID())
		})
		defer slow.Stop()
		return run.Get(ctx, &r)
	})
	if failure, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		return r, errors.New(failure.Message())
	}
	return r, err
}

// requireWorker says at once that no worker is there, instead of leaving the user to wait for one.
func requireWorker(ctx context.Context, c *cluster.Cluster, what string) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	queue, err := c.DescribeTaskQueue(ctx, c.TaskQueue, enums.TASK_QUEUE_TYPE_WORKFLOW)
	if err != nil {
		return fmt.Errorf("%s runs on a worker, and Temporal is out of reach: %w", what, err)
	}
	if len(queue.GetPollers()) == 0 {
		return fmt.Errorf("%s runs on a worker, and none is running", what)
	}
	return nil
}
