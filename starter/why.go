package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/message/status"
	"github.com/crosswalk/crosswalk/internal/ops/messageops"
	"github.com/crosswalk/crosswalk/internal/ops/why"
)

func (a *app) why() *cobra.Command {
	return &cobra.Command{
		Use:     "why NAME",
		Short:   "Follow a message's waits down to their cause",
		Example: "  starter why ERP/erp-1042\n  starter why contact/17   # an object on its way to an API target",
		Args:    cobra.ExactArgs(1),
		RunE: a.online(func(ctx context.Context, args []string) error {
			root, err := messageops.On(a.ops).Why(ctx, args[0])
			if err != nil {
				return err
			}
			return a.report(root, func() { a.printBranch(nodeBranch(root), "", "") })
		}),
	}
}

type branch struct {
	text     string
	children []branch
}

func (a *app) printBranch(b branch, lead, indent string) {
	a.say("%s%s", lead, b.text)
	for i, child := range b.children {
		if i < len(b.children)-1 {
			a.printBranch(child, indent+"├─ ", indent+"│  ")
		} else {
			a.printBranch(child, indent+"└─ ", indent+"   ")
		}
	}
}

func unsentBranch(u why.Unsent) branch {
	b := branch{text: strings.TrimSuffix(fmt.Sprintf("%s at %s is %s: %s", u.Object, u.Target, u.Status, u.Note), ": ")}
	if u.TargetError != "" {
		b.children = append(b.children, branch{text: "the target's last error: " + u.TargetError})
	}
	if u.On != nil {
		b.children = append(b.children, unsentBranch(*u.On))
	}
	return b
}

func nodeBranch(n *why.Node) branch {
	b := branch{text: n.Name + " is " + standing(&journal.Entry{Status: n.Status, Reason: n.Reason})}
	for _, u := range n.Unsent {
		b.children = append(b.children, unsentBranch(u))
	}
	switch {
	case n.Status == why.NotSent:
		b.text = n.Name + " is not sent yet"
	case n.Repeated:
		b.text += " (see above)"
	case n.Stall != "" && n.Status != status.Retrying:
		b.text += ": " + n.Stall
	case n.Stall != "":
		b.text += ": " + n.Note + "; " + n.Stall
	case n.Status == status.Received:
		b.text += ": no worker has tried it yet"
	case n.Note != "" && len(n.Waits) == 0:
		b.text += ": " + n.Note
	}
	for _, w := range n.Waits {
		child := branch{text: "for " + w.For}
		switch {
		case w.Skipped == 0:
		case slices.Contains([]string{"predecessor", "turn"}, w.Kind):
			child.text += fmt.Sprintf(", last of %d in line behind", w.Skipped)
		default:
			child.text += fmt.Sprintf(", and by way of %d more messages on", w.Skipped)
		}
		if len(w.On) == 0 {
			child.text += ", which no queued message brings"
		}
		for _, on := range w.On {
			child.children = append(child.children, nodeBranch(on))
		}
		b.children = append(b.children, child)
	}
	if n.Omitted > 0 {
		b.children = append(b.children, branch{text: fmt.Sprintf("and %d more", n.Omitted)})
	}
	return b
}
