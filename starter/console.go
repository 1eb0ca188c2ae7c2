package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/crosswalk/crosswalk/internal/app/cli"
	"github.com/crosswalk/crosswalk/internal/journal/signin"
	"github.com/crosswalk/crosswalk/internal/ops/systemops"
)

func (a *app) console() *cobra.Command {
	var name, address string
	var token, signOutAll bool
	cmd := &cobra.Command{
		Use:   "console",
		Short: "Print a link that signs you in to the console",
		Long:  "Prints a link that signs you in to the console, with every right. It works once, within an hour.",
		Example: `  starter console
  starter console --url https://crosswalk.example.com --by ana
  curl -H "Authorization: Bearer $(starter console --token)" 127.0.0.1:8480/v1/status`,
		Args: cobra.NoArgs,
		RunE: a.online(func(ctx context.Context, _ []string) error {
			if signOutAll {
				n, err := systemops.On(a.ops).SignOutAll(ctx)
				if err != nil {
					return err
				}
				return a.report(map[string]int64{"ended": n}, func() { a.say("Sign-ins and links that were ended: %d.", n) })
			}
			field, kind, spell := "token", signin.Session, func(key signin.Key) string { return string(key) }
			if !token {
				console, err := systemops.ConsoleAt(address, &a.config.Settings)
				if err != nil {
					return err
				}
				field, kind, spell = "link", signin.Link, console.Link
			}
			key, err := systemops.On(a.ops).SignIn(ctx, name, kind)
			if err != nil {
				return err
			}
			return a.report(map[string]string{field: spell(key)}, func() { a.say("%s", spell(key)) })
		}),
	}
	cmd.Flags().StringVar(&name, "by", cli.UserName(), "who is signing in, for the audit trail")
	cmd.Flags().StringVar(&address, "url", "", "the console's address, if it is not CROSSWALK_HTTP_ADDRESS")
	cmd.Flags().BoolVar(&token, "token", false, "print a token for the HTTP API instead, which lasts 12 hours")
	cmd.Flags().BoolVar(&signOutAll, "sign-out-all", false, "end every sign-in and link instead")
	cmd.MarkFlagsMutuallyExclusive("url", "token", "sign-out-all")
	return cmd
}
