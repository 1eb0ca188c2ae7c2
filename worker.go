package crosswalk

import (
	"cmp"
	"context"
	"errors"
	"log/slog"

	"github.com/crosswalk/crosswalk/internal/app"
	"github.com/crosswalk/crosswalk/internal/config"
)

// Worker runs handlers. Every worker of one Crosswalk must have the same ones, and follows the configuration in force.
type Worker struct {
	service *app.Service
	// mistakes holds what was wrong with the registrations, for Run to report.
	mistakes []error
}

// NewWorker checks the settings and reads their configuration file. It does not connect yet.
func NewWorker(settings Settings) (*Worker, error) { return NewWorkerWith(settings, Resources{}) }

// NewWorkerWith is [NewWorker] on the program's own pool, Temporal client or logger.
// They must stay open until Run has returned.
func NewWorkerWith(settings Settings, lent Resources) (*Worker, error) {
	cfg, err := config.New(settings)
	if err != nil {
		return nil, err
	}
	s, err := app.New(cfg, cmp.Or(lent.Logger, config.NewLogger(settings)))
	if err != nil {
		return nil, err
	}
	s.LentPool, s.LentTemporal = lent.Pool, lent.Temporal
	return &Worker{service: s}, nil
}

// Handle gives a type its handler. Types without one go to the document store. Call it before Run.
func (w *Worker) Handle(typ string, h Handler) {
	w.mistakes = append(w.mistakes, w.service.Handlers.Register(typ, h))
}

// SetLogger replaces the logger that the settings describe. Call it before Run.
func (w *Worker) SetLogger(log *slog.Logger) { w.service.Log = log }

// Run migrates the database, puts the configuration file in force, and works until ctx ends; it then lets running steps finish and returns nil.
// It fails if the database is out of reach at the start, and waits out every other outage. Call it once.
func (w *Worker) Run(ctx context.Context) error {
	if err := errors.Join(w.mistakes...); err != nil {
		return err
	}
	return w.service.Run(ctx)
}
