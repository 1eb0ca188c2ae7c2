package sendops

import (
	"context"

	"github.com/crosswalk/crosswalk/internal/apply"
	"github.com/crosswalk/crosswalk/internal/handler/table"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/setup"
)

type (
	// Forecast is what a message would find and learn if it were sent now.
	Forecast = apply.Forecast
	// Finding is what one reference of a Forecast leads to.
	Finding = apply.Finding
)

// Resolve streams a forecast for each message, and changes nothing. It counts the records that it refused.
// In the end it warns of each path of a table mapping that no record had.
func (o *Ops) Resolve(ctx context.Context, in Input, emit func(Forecast) error) (refused int, err error) {
	reader, err := in.dryReader(o.Config)
	if err != nil {
		return 0, err
	}
	handlers := ops.WithoutHandlers()
	if err := setup.AddTables(ctx, o.Pool, o.Config, handlers); err != nil {
		return 0, err
	}
	engine := &apply.Engine{Pool: o.Pool, Config: o.Config, Handlers: handlers}

	paths := table.NewPaths(o.Config.Types)
	resolve := func(m *message.Parsed) error {
		paths.Note(&m.Message)
		forecast, err := engine.Preview(ctx, m)
		if err != nil {
			return err
		}
		if m.Generated {
			forecast.Name = m.Source + "/(no MessageID)"
		}
		return emit(forecast)
	}
	resolveFile := func(file ops.File) error {
		r, err := file.Open()
		if err != nil {
			return err
		}
		defer func() { _ = r.Close() }()
		for record := range reader(ctx, r) {
			if record.Err != nil {
				in.refuse(file.Name, record.Line, record.Err)
				refused++
				continue
			}
			if len(record.Messages) == 0 {
				in.Warn.Printf("%s:%d: the record yields no message", file.Name, record.Line)
			}
			for _, m := range record.Messages {
				if err := resolve(m); err != nil {
					return err
				}
			}
		}
		return nil
	}
	for _, file := range in.Files {
		if err := resolveFile(file); err != nil {
			return refused, err
		}
	}
	for _, unused := range paths.Unused() {
		in.Warn.Printf("%s", unused)
	}
	return refused, nil
}
