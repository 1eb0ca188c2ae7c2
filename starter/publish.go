package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/crosswalk/crosswalk/internal/feed"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/outbound"
	tables "github.com/crosswalk/crosswalk/internal/table"
)

func (a *app) feedPublish() *cobra.Command {
	return &cobra.Command{
		Use:   "publish TYPE",
		Short: "Send every existing object of a type to its targets once, for a first sync",
		Long: `Sends every existing object of a type to its targets once. For a type with a table that is each live row;
for any other, each live object that Crosswalk knows.`,
		Example: "  starter feed publish customer",
		Args:    cobra.ExactArgs(1),
		RunE: a.online(func(ctx context.Context, args []string) error {
			typ := args[0]
			if !a.config.Feed.Publishes(typ) {
				return fmt.Errorf("no target under feed.targets has the type %q", typ)
			}
			// A consumer that no worker has opened yet would start after these events.
			consumer, err := outbound.Consumer(a.config, nil)
			if err == nil {
				err = feed.Open(ctx, a.pool, consumer, true)
			}
			query := identity.LiveObjects
			if t := a.config.Types[typ].Table; t != nil && err == nil {
				query, err = tables.IDs(ctx, a.pool, t)
			}
			if err != nil {
				return err
			}
			n, err := feed.EmitAll(ctx, a.pool, feed.Published, typ, query)
			if err != nil {
				return err
			}
			return a.count("published", n, "%d objects will be sent")
		}),
	}
}

func (a *app) feedResend() *cobra.Command {
	return &cobra.Command{
		Use:   "resend TARGET",
		Short: "Send the messages that a target refused again, unchanged",
		Args:  cobra.ExactArgs(1),
		RunE: a.online(func(ctx context.Context, args []string) error {
			n, err := outbound.Resend(ctx, a.pool, args[0])
			if err != nil {
				return err
			}
			return a.count("resent", n, "%d messages will be sent again")
		}),
	}
}
