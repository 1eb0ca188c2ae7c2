package main

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/crosswalk/crosswalk/internal/edifact"
	"github.com/crosswalk/crosswalk/internal/index"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/queue"
)

type shown struct {
	journal.Traced
	// Message is absent once retention has removed the body.
	Message json.RawMessage `json:"message,omitempty"`
	// Warnings is about an interchange.
	Warnings []string `json:"warnings,omitempty"`
	// Index is absent for an item of an application queue.
	Index *index.Standing `json:"index,omitempty"`
}

func (a *app) show() *cobra.Command {
	var raw bool
	cmd := &cobra.Command{
		Use:     "show NAME",
		Short:   "Show one message and where it stands",
		Example: "  starter show ERP/erp-1042",
		Args:    cobra.ExactArgs(1),
		RunE: a.online(func(ctx context.Context, args []string) error {
			e, err := journal.ByName(ctx, a.pool, args[0])
			if err != nil {
				return err
			}
			if raw {
				return a.printRaw(ctx, &e)
			}
			s := shown{Traced: e.Trace(a.config.TaskQueue)}
			if err := a.describe(ctx, &s); err != nil {
				return err
			}
			return a.report(s, func() { s.print(a.table()) })
		}),
	}
	cmd.Flags().BoolVar(&raw, "raw", false, "write the bytes of an interchange, or of a delivery that could not be read")
	return cmd
}

func (a *app) describe(ctx context.Context, s *shown) error {
	if s.Queue != queue.Messages {
		return nil
	}
	standing, err := index.StandingOf(ctx, a.pool, &a.config.Index, &s.Entry)
	if s.Index = &standing; err != nil {
		return err
	}
	bodies, err := journal.Bodies(ctx, a.pool, true, s.Number)
	if err != nil || len(bodies) == 0 || bodies[0].Fault != "" {
		return err
	}
	if bodies[0].EDIFACT {
		var summary edifact.Interchange
		if err := json.Unmarshal(bodies[0].Data, &summary); err != nil {
			return err
		}
		s.Warnings = summary.Warnings
	}
	s.Message, err = message.Encode(&bodies[0].Message)
	return err
}

func (a *app) printRaw(ctx context.Context, e *journal.Entry) error {
	raw, err := journal.Raw(ctx, a.pool, e.Number)
	if err == nil && raw == nil {
		err = fmt.Errorf("no bytes are kept for %s; --raw is for EDIFACT, and for deliveries that could not be read", e.Name)
	}
	if err == nil {
		_, err = a.out.Write(raw)
	}
	return err
}

func (s *shown) print(t *table) {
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
}
