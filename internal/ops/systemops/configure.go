package systemops

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/loop"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/move"
	"github.com/crosswalk/crosswalk/internal/ops/repair"
	"github.com/crosswalk/crosswalk/internal/ops/revision"
	"github.com/crosswalk/crosswalk/internal/ops/setup"
	"github.com/crosswalk/crosswalk/internal/ops/watches"
	"github.com/crosswalk/crosswalk/internal/pg"
)

// ConfigDiff says what a file would change.
type ConfigDiff struct {
	// InForce is 0 if no revision is.
	InForce int             `json:"in_force"`
	Changes []config.Change `json:"changes"`
	// Withheld has the paths of secrets that are written out. They are not stored, so a change of one does not show.
	Withheld []string `json:"withheld,omitempty"`
	// Refusal says why the file cannot be put in force.
	Refusal string `json:"refusal,omitempty"`
}

// DiffConfig compares a file with the configuration in force, and changes nothing.
func (o *Ops) DiffConfig(ctx context.Context, file *config.Config) (ConfigDiff, error) {
	return o.diffConfig(ctx, file, false)
}

func (o *Ops) diffConfig(ctx context.Context, file *config.Config, moves bool) (d ConfigDiff, _ error) {
	inForce, err := revision.InForce(ctx, o.Pool)
	if err != nil {
		return d, err
	}
	next, from := revision.Next(file, inForce, true), &config.Revision{SystemID: file.SystemID, Content: &config.Node{Shape: config.Keys}}
	if inForce != nil {
		from = inForce
	}
	own := *file
	own.SystemID = next.SystemID
	d.InForce, d.Changes = from.Number, append([]config.Change{}, own.Changes(from)...)
	_, d.Withheld = file.Source().Public()
	err = errors.Join(checkRules(&own), repair.CheckForms(ctx, o.Pool, own.Forms()), setup.AddTables(ctx, o.Pool, &own, &handler.Registry{}))
	if err == nil {
		_, err = watches.Missing(ctx, o.Pool, &own)
	}
	if err == nil {
		err = pg.InTx(pg.Fenced(ctx, nil), o.Pool, func(tx pgx.Tx) error { return revision.CheckStranding(ctx, tx, &own, inForce, nil, moves) })
		if !errors.Is(err, revision.ErrRefused) {
			return d, err
		}
	}
	d.Refusal = err.Error()
	return d, nil
}

// ConfigApplied is the result of ApplyConfig.
type ConfigApplied struct {
	ConfigDiff
	// Revision is the new one, or 0 if the file was in force already.
	Revision int `json:"revision"`
	// Workers says where each stands afterwards.
	Workers []revision.Worker `json:"workers"`
}

// ApplyConfig puts a file in force, and waits a little for the workers to change over. With moves, objects go along
// where their type goes from documents to a table, or back.
func (o *Ops) ApplyConfig(ctx context.Context, by ops.Author, file *config.Config, moves bool) (a ConfigApplied, err error) {
	if a.ConfigDiff, err = o.diffConfig(ctx, file, moves); err != nil {
		return a, err
	}
	if a.Refusal != "" {
		return a, ops.Refusedf("%s", a.Refusal)
	}
	inForce, err := revision.InForce(ctx, o.Pool)
	if err == nil {
		_, err = revision.Try(ctx, o.Pool, revision.Next(file, inForce, true))
	}
	if err == nil {
		p := revision.Proposal{Own: file, By: by}
		if moves {
			p.Move = func(tx pgx.Tx, own *config.Config, inForce *config.Revision) error {
				return move.Objects(pg.Fenced(ctx, nil), tx, o.Pool, by, own, inForce)
			}
		}
		a.Revision, err = revision.Apply(ctx, o.Pool, p)
	}
	if errors.Is(err, revision.ErrRefused) {
		return a, ops.Refusedf("%v", err)
	}
	if err != nil {
		return a, err
	}
	until := time.Now().Add(revision.Beat)
	err = loop.Poll(ctx, 50*time.Millisecond, func() (_ bool, err error) {
		a.Workers, err = revision.Workers(ctx, o.Pool)
		behind := func(w revision.Worker) bool { return w.Revision < a.Revision && w.Problem == "" }
		return !slices.ContainsFunc(a.Workers, behind) || time.Now().After(until), err
	})
	return a, err
}

// Revisions streams them, newest first.
func (o *Ops) Revisions(ctx context.Context, emit func(revision.Entry) error) error {
	return revision.List(ctx, o.Pool, emit)
}

// ShownConfig is a revision as a file.
type ShownConfig struct {
	Number   int    `json:"number"`
	SystemID string `json:"system_id"`
	YAML     string `json:"yaml"`
}

// ShowConfig returns a revision or, for 0, the one in force.
func (o *Ops) ShowConfig(ctx context.Context, number int) (ShownConfig, error) {
	r, err := revision.Get(ctx, o.Pool, number)
	switch {
	case err != nil:
		return ShownConfig{}, err
	case r == nil && number == 0:
		return ShownConfig{}, ops.NotFoundf("no configuration is in force")
	case r == nil:
		return ShownConfig{}, ops.NotFoundf("there is no revision %d", number)
	}
	return ShownConfig{Number: r.Number, SystemID: r.SystemID, YAML: r.Content.YAML()}, nil
}

// ChangesOf returns what a revision has changed.
func (o *Ops) ChangesOf(ctx context.Context, number int) ([]config.Change, error) {
	r, err := revision.Get(ctx, o.Pool, number)
	if r == nil {
		return nil, cmp.Or(err, ops.NotFoundf("there is no revision %d", number))
	}
	if r.Number == 1 {
		return r.Since(nil), nil
	}
	earlier, err := revision.Get(ctx, o.Pool, r.Number-1)
	return r.Since(earlier), err
}
