package main

import (
	"context"
	"time"

	"github.com/crosswalk/crosswalk/internal/app/cli"
	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/journal/signin"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/systemops"
)

// withLink gives use a sentence with a link that signs its reader in. A standing link is good until use returns.
func withLink(ctx context.Context, cfg *config.Config, kind signin.Kind, use func(sentence string)) error {
	if cfg.HTTPAddress == "off" {
		use("There is no console while CROSSWALK_HTTP_ADDRESS is off.")
		return nil
	}
	console, err := systemops.ConsoleAt("", &cfg.Settings)
	if err != nil {
		return err
	}
	o, done, err := ops.Open(ctx, cfg, 1)
	if err != nil {
		return err
	}
	defer done()
	key, err := systemops.On(o).SignIn(ctx, cli.UserName(), kind)
	if err != nil {
		return err
	}
	use("The console is at " + console.Link(key))
	if kind == signin.StandingLink {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		_, err = signin.End(ctx, o.Pool, key)
	}
	return err
}
