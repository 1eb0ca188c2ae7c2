package sendops

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/target/api"
	"github.com/crosswalk/crosswalk/internal/text"
)

const (
	expectedSuffix = ".expected.json"
	headersSuffix  = ".headers"
)

// Case is one input of a user's tests, and how it has gone.
type Case struct {
	File    string     `json:"file"`
	Mapping string     `json:"mapping,omitempty"`
	Result  CaseResult `json:"result"`
	// Problem says where the result first differs, or why there is none.
	Problem string `json:"problem,omitempty"`
}

// CaseResult is how a case has gone.
type CaseResult string

// The results.
const (
	Passed  CaseResult = "ok"
	Failed  CaseResult = "failed"
	Updated CaseResult = "updated"
)

// caseRecord is an entry of an expected file.
type caseRecord struct {
	Line     int               `json:"line,omitempty"`
	Messages []json.RawMessage `json:"messages"`
	Requests []api.Planned     `json:"requests,omitempty"`
	Warnings []string          `json:"warnings,omitempty"`
	Error    string            `json:"error,omitempty"`
}

// RunCases puts each input in a folder through its mapping, and compares the result with the expected file beside it.
// It counts those that fail, and needs no server. docs/operate/configuring.md describes the folder.
func RunCases(ctx context.Context, cfg *config.Config, folder string, update bool, emit func(Case) error) (failed int, err error) {
	ran := 0
	err = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != folder && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case entry.IsDir() || !isInput(entry.Name()):
			return nil
		}
		relative, err := filepath.Rel(folder, path)
		if err != nil {
			return err
		}
		c := Case{File: path, Result: Passed}
		if err := c.run(ctx, cfg, relative, update); err != nil {
			c.Result, c.Problem, failed = Failed, err.Error(), failed+1
		}
		ran++
		return cmp.Or(ctx.Err(), emit(c))
	})
	if err == nil && ran == 0 {
		err = ops.NotFoundf("%s holds no input; put each into a folder that is named after its mapping", folder)
	}
	return failed, err
}

func isInput(name string) bool {
	for _, suffix := range []string{expectedSuffix, headersSuffix, ".md", ".yaml", ".yml", ".sql"} {
		if strings.HasSuffix(name, suffix) {
			return false
		}
	}
	return !strings.HasPrefix(name, ".")
}

func (c *Case) run(ctx context.Context, cfg *config.Config, relative string, update bool) error {
	first, _, inFolder := strings.Cut(filepath.ToSlash(relative), "/")
	if stem, _, _ := strings.Cut(first, "."); inFolder {
		c.Mapping = first
	} else if _, known := cfg.Mappings[stem]; known {
		c.Mapping = stem
	}
	got, err := c.result(ctx, cfg)
	if err != nil {
		return err
	}
	want, err := readText(c.File + expectedSuffix)
	if err == nil {
		err = firstDifference(want, got)
	} else if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%s is missing; --update writes it", filepath.Base(c.File)+expectedSuffix)
	}
	if err == nil || !update {
		return err
	}
	c.Result = Updated
	return os.WriteFile(c.File+expectedSuffix, got, 0o666) //nolint:gosec // It goes into the user's repository.
}

func readText(path string) ([]byte, error) {
	raw, err := os.ReadFile(path) //nolint:gosec // The user has named its folder.
	if err != nil {
		return nil, err
	}
	return io.ReadAll(text.Decode(bytes.NewReader(raw)))
}

func (c *Case) result(ctx context.Context, cfg *config.Config) ([]byte, error) {
	lines, err := readText(c.File + headersSuffix)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	in := Input{Format: Format{Mapping: c.Mapping}}
	if in.Format.Headers, err = ParseHeaders(strings.FieldsFunc(string(lines), func(r rune) bool { return r == '\n' || r == '\r' })); err != nil {
		return nil, err
	}
	reader, err := in.tryReader(cfg)
	if err != nil {
		return nil, err
	}
	records := []caseRecord{}
	file := ops.File{Open: func() (io.ReadCloser, error) { return os.Open(c.File) }}
	err = tryFile(ctx, reader, file, cfg.Mappings[c.Mapping].Records != "", func(r intake.Record) error {
		var requests []api.Planned
		for _, m := range r.Messages {
			if m.Generated {
				m.MessageID = "" // It is random.
			}
			requests = append(requests, api.PlanFor(ctx, cfg, &m.Message)...)
		}
		t := tried("", &r)
		records = append(records, caseRecord{Line: t.Line, Messages: t.Messages, Requests: requests, Warnings: t.Warnings, Error: t.Error})
		return nil
	})
	if err != nil {
		return nil, err
	}
	raw, err := json.Marshal(records)
	if err != nil {
		return nil, err
	}
	return indented(raw)
}

// indented keeps the digits of numbers.
func indented(raw jsontext.Value) ([]byte, error) {
	err := raw.Format(jsontext.WithIndent("  "))
	return append(raw, '\n'), err
}

// firstDifference lets the expected file have any layout.
func firstDifference(expected, got []byte) error {
	want, err := indented(expected)
	if err != nil {
		return fmt.Errorf("the expected file is not JSON: %w", err)
	}
	wantLines, gotLines := strings.Split(string(want), "\n"), strings.Split(string(got), "\n")
	for i := range min(len(wantLines), len(gotLines)) {
		if wantLines[i] != gotLines[i] {
			short := func(line string) string { return text.Clip(strings.TrimSpace(line), 200) }
			return fmt.Errorf("line %d of the expected file has %s, and the result %s", i+1, short(wantLines[i]), short(gotLines[i]))
		}
	}
	return nil
}
