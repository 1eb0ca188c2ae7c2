package main

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/crosswalk/crosswalk/internal/ops/messageops"
)

func (a *app) show() *cobra.Command {
	var raw bool
	cmd := &cobra.Command{
		Use:     "show NAME",
		Short:   "Show one message and where it stands",
		Example: "  starter show ERP/erp-1042",
		Args:    cobra.ExactArgs(1),
		RunE: a.online(func(ctx context.Context, args []string) error {
			if raw {
				return a.printRaw(ctx, args[0])
			}
			s, err := messageops.On(a.ops).Show(ctx, args[0])
			if err != nil {
				return err
			}
			return a.report(s, func() { printShown(a.table(), &s) })
		}),
	}
	cmd.Flags().BoolVar(&raw, "raw", false, "write the message's record or interchange, or a delivery that could not be read")
	return cmd
}

func (a *app) printRaw(ctx context.Context, name string) error {
	raw, err := messageops.On(a.ops).Raw(ctx, name)
	if err != nil {
		return err
	}
	_, err = a.out.Write(raw)
	return err
}

func printShown(t *table, s *messageops.Shown) {
	defer t.end()
	t.row("Name", s.Name)
	t.row("Number", "#"+strconv.FormatInt(s.Number, 10))
	t.field("Type", s.Type)
	t.field("Operation", string(s.Operation))
	t.row("Status", standing(&s.Entry))
	t.field("Note", s.Note)
	t.row("Retries", strconv.Itoa(s.Retries))
	t.field("Object", s.ObjectID)
	t.field("Root message", s.RootMessageID)
	t.field("Box", s.Box)
	t.field("Root box", s.RootBox)
	t.field("Channel", s.Channel)
	if i := s.Index; i != nil && i.Documents == 0 {
		t.row("Index", "not in the index: "+i.Why)
	} else if i != nil {
		t.row("Index", strconv.FormatInt(i.Documents, 10)+" documents")
		t.field("Not renewed", i.Why)
	}
	for _, w := range s.Warnings {
		t.row("Warning", w)
	}
	t.row("Workflow", s.WorkflowID)
	t.field("Handler id", s.HandlerID)
	t.row("Accepted", clock(s.AcceptedAt))
	t.row("Updated", clock(s.UpdatedAt))
	t.field("Message", string(s.Message))
	if r := s.Record; r != nil {
		t.row("Mapping", r.Mapping)
		t.field("Export", r.Export)
		t.field("Headers", string(r.Headers))
		t.field("Record", string(r.Body))
	}
}
