package objectops

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/apply"
	"github.com/crosswalk/crosswalk/internal/format"
	"github.com/crosswalk/crosswalk/internal/format/csvfile"
	"github.com/crosswalk/crosswalk/internal/format/jsonpath"
	"github.com/crosswalk/crosswalk/internal/handler"
	"github.com/crosswalk/crosswalk/internal/identity"
	"github.com/crosswalk/crosswalk/internal/identity/erased"
	"github.com/crosswalk/crosswalk/internal/journal/audit"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/repair"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/target/api"
	"github.com/crosswalk/crosswalk/internal/text"
)

// Prefer says which of an object's ids in one system is sent out.
func (o *Ops) Prefer(ctx context.Context, key ops.Key, by ops.Author) (Linked, error) {
	row, err := o.row(key, "")
	if err != nil {
		return Linked{}, err
	}
	object, err := o.Lookup(ctx, key)
	if err != nil {
		return Linked{}, err
	}
	done := Linked{Repaired{Type: key.Type, ObjectID: object.ObjectID, Identifiers: 1}, row.Identifier}
	err = pg.InTx(ctx, o.Pool, func(tx pgx.Tx) (err error) {
		details := audit.Details{Type: key.Type, ObjectID: object.ObjectID, Identifiers: []string{row.String()}}
		if done.AuditID, err = audit.Record(ctx, tx, by, "prefer", details, ""); err != nil {
			return err
		}
		return cmp.Or(o.prefer(ctx, tx, key.Type, row.Identifier), audit.Count(ctx, tx, done.AuditID, 1))
	})
	return done, err
}

func (o *Ops) prefer(ctx context.Context, tx pgx.Tx, typ string, id message.Identifier) error {
	changed, err := identity.Prefer(ctx, tx, typ, id)
	for i := 0; i < len(changed) && err == nil; i++ {
		err = api.Relinked(ctx, tx, o.Config, api.Key{Type: typ, ObjectID: changed[i], Target: id.SystemID})
	}
	return err
}

// CodeRow is one entry of a code list.
type CodeRow struct {
	Line int    `json:"line,omitempty"`
	Name string `json:"name,omitempty"`
	// Codes has each system's, of which the first is sent out.
	Codes map[string][]string `json:"codes"`
}

// MostCodeRows bounds an import, which is one transaction.
const MostCodeRows = 5000

// ReadCodes reads a CSV file or a workbook with a column for each system, and perhaps one called name. A | parts several codes.
func ReadCodes(r io.Reader) (rows []CodeRow, _ error) {
	const largest = 4 << 20
	body, err := io.ReadAll(io.LimitReader(r, largest+1))
	if err != nil || len(body) > largest {
		return nil, ops.Invalidf("the file has not arrived whole, or is larger than %d MiB", largest>>20)
	}
	options := format.Options{Format: format.CSV, Footer: []string{}, Likely: []string{"name"}, MaxBytes: 64 << 10, MaxDepth: 4}
	if bytes.HasPrefix(body, []byte("PK")) {
		options.Format = format.XLSX
	}
	for record := range format.Read(bytes.NewReader(body), options) {
		if len(rows) == MostCodeRows {
			record.Err = fmt.Errorf("there are more than %d rows", MostCodeRows)
		}
		row, err := codeRow(record)
		if err != nil {
			return nil, ops.Invalidf("line %d: %v", max(record.Line, 1), err)
		}
		rows = append(rows, row)
	}
	return rows, nil
}

func codeRow(record format.Record) (CodeRow, error) {
	row, cells := CodeRow{Line: record.Line, Codes: map[string][]string{}}, jsonpath.New(record.JSON)
	if record.Err != nil {
		return row, record.Err
	}
	for _, column := range cells.Keys() {
		if cells.Member(column).Null() {
			continue
		}
		cell := strings.TrimSpace(csvfile.Unguard(cells.Member(column).Text()))
		if strings.EqualFold(strings.TrimSpace(column), "name") {
			row.Name = cell
			continue
		}
		if err := csvfile.CheckIdentifier(cell); err != nil {
			return row, fmt.Errorf("%s %w", column, err)
		}
		for code := range strings.SplitSeq(cell, "|") {
			if code = strings.TrimSpace(code); code != "" {
				row.Codes[strings.TrimSpace(column)] = append(row.Codes[strings.TrimSpace(column)], code)
			}
		}
	}
	return row, nil
}

// CodesRequest adds rows to a code list. It takes no code away.
type CodesRequest struct {
	Type, File string
	Rows       []CodeRow
	DryRun     bool
	By         ops.Author
}

// CodesImported is what an import has done, or would do.
type CodesImported struct {
	// New counts the entries that were not there, and Codes the codes.
	New   int `json:"new"`
	Known int `json:"known"`
	Codes int `json:"codes"`
	// Systems names the columns as they are understood.
	Systems []string `json:"systems"`
	AuditID int64    `json:"audit_id,omitempty"`
}

// codeSource is the source of the messages that an import makes.
const codeSource = "code list"

var errTried = errors.New("only a dry run")

// ImportCodes takes all rows or none.
func (o *Ops) ImportCodes(ctx context.Context, req CodesRequest) (done CodesImported, _ error) {
	engine, err := o.Engine(ctx)
	switch {
	case err != nil:
		return done, err
	case !o.Config.Types[req.Type].CodeList:
		return done, ops.Refusedf("the type %q has no code_list in the configuration", text.Clip(req.Type, 100))
	case len(req.Rows) == 0 || len(req.Rows) > MostCodeRows:
		return done, ops.Invalidf("an import needs between 1 and %d rows", MostCodeRows)
	}
	messages, preferred, err := o.codeMessages(ctx, &req, &done)
	if err != nil {
		return done, err
	}
	err = pg.InTx(ctx, o.Pool, func(tx pgx.Tx) error {
		if err := repair.Lock(ctx, tx, o.Config, req.Type); err != nil {
			return err
		}
		recoded, err := o.countCodes(ctx, tx, &req, messages, &done)
		if err != nil || req.DryRun {
			return cmp.Or(err, errTried)
		}
		if done.AuditID, err = audit.Record(ctx, tx, req.By, "import", audit.Details{Type: req.Type, File: text.Clip(req.File, 256)}, ""); err != nil {
			return err
		}
		queued, err := engine.ApplyRepairs(ctx, tx, apply.By(req.By.Actor, messages)...)
		for i := 0; i < len(preferred) && err == nil; i++ {
			err = o.prefer(ctx, tx, req.Type, preferred[i])
		}
		for i := 0; i < len(recoded) && err == nil; i++ {
			err = api.Relinked(ctx, tx, o.Config, recoded[i])
		}
		if err != nil {
			return err
		}
		return cmp.Or(audit.Count(ctx, tx, done.AuditID, int64(done.Codes)), audit.Follow(ctx, tx, done.AuditID, queued))
	})
	switch {
	case errors.Is(err, errTried):
		return done, nil
	case handler.AtFault(err, false):
		return done, ops.Refusedf("nothing was imported: %v", err)
	}
	return done, ops.Classify(err)
}

func (o *Ops) codeMessages(ctx context.Context, req *CodesRequest, done *CodesImported) (all []message.Parsed, preferred []message.Identifier, _ error) {
	systems, lines := map[string]string{}, map[message.Identifier]int{}
	field := append(slices.Clone(o.Config.Types[req.Type].Title), "name")[0]
	for n, row := range req.Rows {
		line := cmp.Or(row.Line, n+1)
		m := message.Message{Source: codeSource, MessageID: uuid.NewString(), Type: req.Type, Operation: message.Upsert}
		for _, column := range slices.Sorted(maps.Keys(row.Codes)) {
			if systems[column] == "" {
				system, err := o.systemLike(ctx, column)
				if systems[column], done.Systems = system, append(done.Systems, system); err != nil {
					return nil, nil, err
				}
			}
			for i, code := range row.Codes[column] {
				id, err := o.Config.Rules().Identifier(systems[column], code)
				if other := lines[id]; err == nil && other != 0 {
					err = fmt.Errorf("%s is on line %d too", id, other)
				}
				if err != nil {
					return nil, nil, ops.Invalidf("line %d: %v", line, err)
				}
				if lines[id], m.ID = line, append(m.ID, id); i == 0 && len(row.Codes[column]) > 1 {
					preferred = append(preferred, id)
				}
			}
		}
		if row.Name != "" {
			var data jsonpath.Tree
			name, _ := json.Marshal(row.Name) // A text can always be written.
			data.Set(field, name)
			m.Data, _ = data.MarshalJSON() // So can this.
		}
		checked, err := o.Config.Rules().Check(&m)
		if err != nil {
			return nil, nil, ops.Invalidf("line %d: %v", line, err)
		}
		all = append(all, *checked)
	}
	return all, preferred, nil
}

// countCodes also refuses a row whose codes stand for several entries, or for that of another row.
// It returns the known entries that get a code, each with that code's system.
func (o *Ops) countCodes(
	ctx context.Context, tx pgx.Tx, req *CodesRequest, messages []message.Parsed, done *CodesImported,
) (recoded []api.Key, _ error) {
	var refs []message.Reference
	var ids []erased.ID
	for i := range messages {
		refs = append(refs, messages[i].Subject())
		for _, id := range messages[i].ID {
			ids = append(ids, erased.Of(req.Type, id))
		}
	}
	if gone, err := erased.Check(ctx, tx, o.Config.Forms(), ids...); err != nil || len(gone) > 0 {
		return nil, cmp.Or(err, erased.Err)
	}
	found, err := identity.Known(o.Config.SystemID).Find(ctx, tx, refs...)
	done.New, done.Known, done.Codes = 0, 0, 0
	lines := map[string]int{}
	for i := range found {
		line, object := cmp.Or(req.Rows[i].Line, i+1), found[i].Object.ID
		switch {
		case found[i].Broken():
			return nil, ops.Refusedf("line %d: its codes stand for different entries; merge those or unlink a code first", line)
		case found[i].Verdict != identity.Found:
			done.New++
		case lines[object] != 0:
			return nil, ops.Refusedf("line %d: its codes stand for the same entry as those of line %d", line, lines[object])
		default:
			done.Known, lines[object] = done.Known+1, line
			for _, id := range found[i].Unknown() {
				recoded = append(recoded, api.Key{Type: req.Type, ObjectID: object, Target: id.SystemID})
			}
		}
		done.Codes += len(found[i].Unknown())
	}
	return recoded, err
}
