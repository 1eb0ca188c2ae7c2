package repair

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/format/csvfile"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/identity/erased"
	"github.com/crosswalk/crosswalk/internal/journal/audit"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/queue/waits"
	"github.com/crosswalk/crosswalk/internal/text"
)

// columns is the header of an exported map. An import needs the first four.
var columns = []string{"type", "system_id", "entity_id", "object_id", "system_name", "deleted"}

// Export writes the map, or one type of it, as CSV.
func Export(ctx context.Context, db pg.DB, typ string, w io.Writer) error {
	out := csvfile.NewWriter(w)
	if err := out.Write(columns...); err != nil {
		return err
	}
	err := identity.Export(ctx, db, typ, func(r identity.Row) error {
		return out.Write(r.Type, r.SystemID, r.EntityID, r.ID, r.SystemName, strconv.FormatBool(r.Deleted))
	})
	return errors.Join(err, out.Flush())
}

// Import is the import of one file.
type Import struct {
	Pool   *pgxpool.Pool
	Config *config.Config
	By     audit.Author
	File   string
	// Report is told of each row that is refused or ambiguous.
	Report func(line int, problem error)

	rules  message.Rules
	totals Totals
	rows   []identity.Row
	lines  []int
}

// Totals counts an import's rows. Ambiguous ones are stored, and so are also added or present.
type Totals struct {
	Added     int64 `json:"added"`
	Present   int64 `json:"present"`
	Ambiguous int64 `json:"ambiguous"`
	Refused   int64 `json:"refused"`
	AuditID   int64 `json:"audit_id,omitempty"`
}

// importBatch keeps each hold on a type's lock to a fraction of a second.
const importBatch = 5000

// ErrNoMap means that a file's header is not that of an id map.
var ErrNoMap = errors.New("not an id map")

// Run streams the file into the map. Importing it again adds nothing, so an interrupted import is simply repeated.
func (im *Import) Run(ctx context.Context, r io.Reader) (Totals, error) {
	const longestRow = 64 << 10
	im.rules = im.Config.Rules()
	file, err := csvfile.Open(r, columns[:4], columns[4:], longestRow)
	if err != nil {
		return im.totals, fmt.Errorf("%w: %w", ErrNoMap, err)
	}
	for record := range file.Rows() {
		row, err := im.parse(record)
		if err != nil {
			im.totals.Refused++
			im.Report(record.Line, err)
			continue
		}
		im.rows, im.lines = append(im.rows, row), append(im.lines, record.Line)
		if len(im.rows) == importBatch {
			if err := im.flush(ctx); err != nil {
				return im.totals, err
			}
		}
	}
	err = im.flush(ctx)
	return im.totals, err
}

func (im *Import) parse(record csvfile.Row) (row identity.Row, err error) {
	if record.Err != nil {
		return row, record.Err
	}
	cells := make([]string, len(columns))
	for i, name := range columns {
		cells[i] = strings.TrimSpace(csvfile.Unguard(record.Cell(name)))
		if err := im.rules.CheckText(cells[i]); err != nil {
			return row, fmt.Errorf("%s %w", name, err)
		}
		if i < 4 && cells[i] == "" {
			return row, fmt.Errorf("%s is empty", name)
		}
		if err := csvfile.CheckIdentifier(record.Cell(name)); err != nil && i < 4 {
			return row, fmt.Errorf("%s %w", name, err)
		}
	}
	row.Type, row.ID = cells[0], cells[3]
	if row.Identifier, err = Foreign(im.rules, cells[1], cells[2]); err != nil {
		return row, err
	}
	if err := im.rules.CheckWord(row.Identifier); err != nil {
		return row, err
	}
	if err := im.rules.CheckCell(row.SystemID, row.EntityID); err != nil {
		return row, fmt.Errorf("entity_id %w", err)
	}
	if err := im.rules.CheckCell(im.rules.Own, row.ID); err != nil {
		return row, fmt.Errorf("object_id %w", err)
	}
	if err := im.rules.CheckWord(message.Identifier{SystemID: im.rules.Own, EntityID: row.ID}); err != nil {
		return row, fmt.Errorf("object_id %w", err)
	}
	row.SystemName = cells[4]
	if cells[5] != "" {
		if row.Deleted, err = strconv.ParseBool(cells[5]); err != nil {
			return row, fmt.Errorf("deleted is %q; it must be true or false", cells[5])
		}
	}
	return row, nil
}

// Foreign reads an identifier that may be stored in the map.
func Foreign(rules message.Rules, system, entity string) (message.Identifier, error) {
	id, err := rules.Identifier(system, entity)
	if err == nil && !rules.Foreign(id) {
		err = fmt.Errorf("%s is our own system, whose ids are never in the map", id.SystemID)
	}
	return id, err
}

func (im *Import) flush(ctx context.Context) (err error) {
	if len(im.rows) == 0 {
		return nil
	}
	if im.totals.AuditID == 0 {
		details := audit.Details{File: text.Clip(im.File, 1024)}
		if im.totals.AuditID, err = audit.Record(ctx, im.Pool, im.By, "import", details, ""); err != nil {
			return err
		}
	}
	var types []string
	for _, r := range im.rows {
		types = append(types, r.Type)
	}
	slices.Sort(types)
	types = slices.Compact(types)

	var barred []bool
	var allowed []identity.Row
	added, err := pg.FromTx(ctx, im.Pool, func(tx pgx.Tx) (int64, error) {
		if err := identity.CheckForms(ctx, tx, im.rules.Forms); err != nil {
			return 0, err
		}
		if err := identity.LockTypes(ctx, tx, types...); err != nil {
			return 0, err
		}
		if barred, err = erasedRows(ctx, tx, im.rules, im.rows); err != nil {
			return 0, err
		}
		allowed = nil
		for i, r := range im.rows {
			if !barred[i] {
				allowed = append(allowed, r)
			}
		}
		added, err := identity.Insert(ctx, tx, im.totals.AuditID, allowed)
		if err != nil || len(added) == 0 {
			return 0, err
		}
		if err := chooseImported(ctx, tx, im.Config, im.By, added); err != nil {
			return 0, err
		}
		var b pgx.Batch
		waits.AnnounceTypes(&b, types)
		if err := pg.Send(ctx, tx, &b); err != nil {
			return 0, err
		}
		return int64(len(added)), audit.Count(ctx, tx, im.totals.AuditID, int64(len(added)))
	})
	if err != nil {
		return err
	}
	im.totals.Added += added
	im.totals.Present += int64(len(allowed)) - added
	for i, line := range im.lines {
		if barred[i] {
			im.totals.Refused++
			im.Report(line, erased.Err)
		}
	}

	ambiguities, err := pg.FromTx(ctx, im.Pool,
		func(tx pgx.Tx) ([]identity.Ambiguity, error) { return identity.Ambiguities(ctx, tx, im.rows) })
	for _, a := range ambiguities {
		row := im.rows[a.Place-1]
		im.totals.Ambiguous++
		im.Report(
			im.lines[a.Place-1],
			fmt.Errorf("ambiguous: %s leads to %s %s", row.Identifier, row.Type, strings.Join(a.ObjectIDs, ", ")),
		)
	}
	im.rows, im.lines = im.rows[:0], im.lines[:0]
	return err
}
