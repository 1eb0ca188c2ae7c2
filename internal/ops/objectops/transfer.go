package objectops

import (
	"context"
	"fmt"
	"io"

	"github.com/crosswalk/crosswalk/internal/format/unpack"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/repair"
)

// ImportRequest is a CSV file of rows for the id map.
type ImportRequest struct {
	File ops.File
	By   ops.Author
	// Warn is told of each row that is refused or ambiguous.
	Warn ops.Warn
}

// Imported is the result of ImportMap.
type Imported = repair.Totals

// ImportMap adds a file's rows to the id map. Importing it again adds nothing.
func (o *Ops) ImportMap(ctx context.Context, req ImportRequest) (Imported, error) {
	if err := o.Config.Agrees("systems", "types"); err != nil {
		return Imported{}, err
	}
	r, err := req.File.Open()
	if err != nil {
		return repair.Totals{}, err
	}
	defer func() { _ = r.Close() }()
	name := req.File.Name
	im := repair.Import{
		Pool: o.Pool, Config: o.Config, By: req.By, File: name,
		Report: func(line int, problem error) { req.Warn.Printf("%s:%d: %v", name, line, problem) },
	}
	var totals Imported
	err = unpack.One(r, func(r io.Reader) (err error) {
		totals, err = im.Run(ctx, r)
		return err
	})
	if err != nil {
		return totals, ops.Classify(fmt.Errorf("%s: %w", name, err))
	}
	return totals, nil
}

// MapRow is one identifier of the id map.
type MapRow struct {
	Type       string `json:"type"`
	SystemID   string `json:"system_id"`
	EntityID   string `json:"entity_id"`
	ObjectID   string `json:"object_id"`
	SystemName string `json:"system_name"`
	Deleted    bool   `json:"deleted"`
}

// ExportMap streams the id map or, unless typ is empty, one type of it.
func (o *Ops) ExportMap(ctx context.Context, typ string, emit func(MapRow) error) error {
	return identity.Export(ctx, o.Pool, typ, func(r identity.Row) error {
		return emit(MapRow{r.Type, r.SystemID, r.EntityID, r.ID, r.SystemName, r.Deleted})
	})
}

// ExportMapCSV is ExportMap into a file that ImportMap reads.
func (o *Ops) ExportMapCSV(ctx context.Context, typ string, w io.Writer) error {
	return repair.Export(ctx, o.Pool, typ, w)
}
