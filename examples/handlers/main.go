// Command handlers is a worker whose Go handlers write customers and orders into tables of their own.
//
//	go run ./devstack --no-worker
//	go run ./examples/handlers
//	go run ./starter send --wait examples/handlers/messages.jsonl
package main

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk"
)

//go:embed tables.sql
var tables string

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	settings, err := crosswalk.SettingsFromEnv()
	if err != nil {
		return err
	}
	if err := createTables(ctx, settings.DatabaseURL); err != nil {
		return err
	}
	worker, err := crosswalk.NewWorker(settings)
	if err != nil {
		return err
	}
	worker.Handle("customer", customers)
	worker.Handle("order", orders)
	return worker.Run(ctx)
}

func createTables(ctx context.Context, url string) error {
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(ctx) }()
	_, err = conn.Exec(ctx, tables)
	return err
}
