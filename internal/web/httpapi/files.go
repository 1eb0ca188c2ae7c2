package httpapi

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"reflect"

	"github.com/crosswalk/crosswalk/internal/format"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/draft"
	"github.com/crosswalk/crosswalk/internal/ops/objectops"
	"github.com/crosswalk/crosswalk/internal/ops/sendops"
	"github.com/crosswalk/crosswalk/internal/web/access"
)

// tried is what a file would give.
type tried[T any] struct {
	first[T]
	Warnings []string `doc:"The first 1,000, among them the records that are refused." json:"warnings"`
}

type imported struct {
	objectops.Imported
	Warnings []string `doc:"The first 1,000 rows that are refused or ambiguous." json:"warnings"`
}

// uploadName is the name that a request's body has in warnings.
const uploadName = "request"

func fileRoutes() []operation {
	reading := []string{"mapping", "export", "charset"}
	importMap := withFile("identifiers/import", "Add the rows of a CSV file to the id map", importRows)
	importMap.once, importMap.run = true, importOnce
	return []operation{
		withFile("backfill", "Load many messages in batches; the token must allow every source", backfill).
			with(reading...).with("complete", "missing", "max_missing", "max_changed").needing(access.Send).accepted(),
		importMap.with("why").needing(access.Operate),
		trying("resolve", "What messages would find and learn", func(c *call, in sendops.Input, emit func(sendops.Forecast) error) (int, error) {
			return sendops.On(c.Ops).Resolve(c.ctx, in, emit)
		}).with(reading...),
		trying("mappings/{name}/try", "What a mapping makes of each record", func(c *call, in sendops.Input, emit func(*sendops.Tried) error) (int, error) {
			in.Format.Mapping = c.path("name")
			if c.Config.Mappings[in.Format.Mapping].JQ == nil {
				in.Format.Headers = nil
			}
			return sendops.TryMapping(c.ctx, c.Config, in, emit)
		}).with("export", "charset"),
		trying("index/preview", "What the index would make of messages", func(c *call, in sendops.Input, emit func(*sendops.Documents) error) (int, error) {
			return sendops.PreviewIndex(c.ctx, c.Config, in, emit)
		}).with(reading...),
		withFile("init", "Draft a first configuration from a sample", draftFrom).
			with("file", "table", "type", "source", "id_field", "records", "sheet", "charset", "header", "footer").
			needing(access.Operate),
	}
}

// withFile is an operation whose body is a file.
func withFile[T any](path, summary string, fn func(*call, ops.File) (T, error)) operation {
	return operation{
		pattern: "POST /v1/" + path, summary: summary, right: access.Read, file: true, result: reflect.TypeFor[T](),
		run: func(c *call) (any, error) {
			return receive(c, io.Discard, func(f ops.File) (T, error) { return fn(c, f) })
		},
	}
}

// receive calls fn once the whole body has arrived. It copies that to unpacked.
func receive[T any](c *call, unpacked io.Writer, fn func(ops.File) (T, error)) (result T, err error) {
	u, err := c.api.files.receiveRequest(c.r, c.Config, c.query.Has("mapping"), io.Discard, unpacked)
	if err != nil {
		return result, err
	}
	defer u.close()
	err = u.inTurn(c.ctx, func(io.Reader) (err error) {
		result, err = fn(ops.File{Name: uploadName, Open: func() (io.ReadCloser, error) { return io.NopCloser(u.reader()), nil }})
		return err
	})
	return result, err
}

// collect returns a Warn that keeps the first warnings.
func collect(warnings *[]string) ops.Warn {
	*warnings = []string{}
	return func(sentence string) {
		if len(*warnings) < ops.LongestPage {
			*warnings = append(*warnings, sentence)
		}
	}
}

func trying[T any](path, summary string, fn func(*call, sendops.Input, func(T) error) (refused int, err error)) operation {
	return withFile(path, summary, func(c *call, file ops.File) (t tried[T], err error) {
		req, queryErr := readQuery(c.r)
		_, limit, err := c.paging()
		if err := cmp.Or(queryErr, err); err != nil {
			return t, err
		}
		in := sendops.Input{Files: []ops.File{file}, Format: req.Format, Warn: collect(&t.Warnings)}
		t.first, err = take(limit, func(emit func(T) error) error {
			_, err := fn(c, in, emit)
			return err
		})
		return t, err
	}).with("limit")
}

func backfill(c *call, file ops.File) (*sendops.Sent, error) {
	if !c.caller.MaySendAs("*") {
		return nil, fmt.Errorf(`%w "*"`, errForeignSource)
	}
	req, err := readQuery(c.r)
	if err != nil {
		return nil, err
	}
	return sendops.On(c.Ops).Backfill(c.ctx, sendops.Input{Files: []ops.File{file}, Format: req.Format, Completeness: req.Completeness})
}

func importOnce(c *call) (any, error) {
	content := sha256.New()
	return receive(c, content, func(file ops.File) (any, error) {
		return once(c, c.query.Get("why"), string(content.Sum(nil)), func() (imported, error) { return importRows(c, file) })
	})
}

func importRows(c *call, file ops.File) (r imported, err error) {
	r.Imported, err = objectops.On(c.Ops).ImportMap(c.ctx, objectops.ImportRequest{File: file, By: c.by, Warn: collect(&r.Warnings)})
	return r, err
}

func draftFrom(c *call, file ops.File) (*sendops.Drafted, error) {
	q := c.query
	file.Name = cmp.Or(q.Get("file"), file.Name)
	header, err := c.number("header", 0)
	if err != nil {
		return nil, err
	}
	return sendops.Init(c.ctx, c.Config.Settings, sendops.InitRequest{Sample: file, Given: draft.Given{
		Table: q.Get("table"), Type: q.Get("type"), Source: q.Get("source"), ID: q.Get("id_field"),
		Reading: format.Options{
			Records: q.Get("records"), Sheet: q.Get("sheet"), Charset: q.Get("charset"), Header: int(header), Footer: q["footer"],
		},
	}})
}
