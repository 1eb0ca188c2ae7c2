package httpapi

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"strconv"

	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/ops/sendops"
	"github.com/crosswalk/crosswalk/internal/web/access"
)

type result struct {
	Line        int            `json:"line"`
	Result      journal.Result `json:"result"`
	Source      string         `json:"source,omitempty"`
	MessageID   string         `json:"message_id,omitempty"`
	GeneratedID bool           `json:"generated_id,omitempty"`
	Error       string         `json:"error,omitempty"`
	Warnings    []string       `json:"warnings,omitempty"`
}

type answer struct {
	intake.Counts
	*sendops.Exported
	Results []result `json:"results"`
}

var (
	errForeignSource = errors.New("this token may not send as the source")
	errNothingStored = errors.New("nothing was stored")
)

func (a *API) post(w http.ResponseWriter, r *http.Request, c *access.Caller) {
	req, err := readQuery(r)
	if err != nil {
		a.fail(w, r, err)
		return
	}
	// A complete export stops any other of its mapping, and may delete.
	if source := intake.SourceOf(a.Ops.Config, req.Format.Mapping); req.Complete && source != "" && !c.MaySendAs(source) {
		refuse(w, http.StatusForbidden, fmt.Sprintf("%v %q", errForeignSource, source))
		return
	}
	if r.URL.Query().Has("dry_run") && r.URL.Query().Get("dry_run") != "false" {
		a.look(w, r, req, c)
		return
	}
	receipts, exported, err := a.store(r, req, c)
	if err != nil {
		a.fail(w, r, err)
		return
	}
	a.Stored()
	respond(w, receipts, exported)
}

// readQuery returns all of a request but its records.
func readQuery(r *http.Request) (req sendops.ExportRequest, err error) {
	q := r.URL.Query()
	req.Format = sendops.Format{
		Mapping: q.Get("mapping"), Export: q.Get("export"), Charset: q.Get("charset"), Headers: intake.Headers(r.Header),
	}
	req.Missing, req.MaxMissing = q.Get("missing"), q.Get("max_missing")
	req.MaxChanged = q.Get("max_changed")
	if q.Has("complete") {
		if req.Complete, err = strconv.ParseBool(q.Get("complete")); err != nil {
			return req, fmt.Errorf("complete is true or false, so %w", errNothingStored)
		}
	}
	if req.Complete && req.Format.Export == "" {
		req.Format.Export = sendops.NewExportID()
	}
	return req, req.Check(req.Format)
}

// store takes a request in one transaction, which begins only when all of it has arrived.
func (a *API) store(r *http.Request, req sendops.ExportRequest, c *access.Caller) (receipts []intake.Receipt, exported *sendops.Exported, _ error) {
	err := a.withRecords(r, req.Format, c, func(records []intake.Record) (err error) {
		if !req.Complete {
			receipts, err = sendops.On(a.Ops).Store(r.Context(), records)
			return err
		}
		req.Records, req.MaySendAs = records, c.MaySendAs
		receipts, exported, err = sendops.On(a.Ops).StoreExport(r.Context(), req)
		return err
	})
	return receipts, exported, err
}

// withRecords calls fn once all of a request has arrived.
func (a *API) withRecords(r *http.Request, format sendops.Format, c *access.Caller, fn func([]intake.Record) error) error {
	reader, err := sendops.On(a.Ops).Reader(format)
	if err != nil {
		return err
	}
	upload, err := a.uploads.receiveRequest(r, a.Ops.Config, format.Mapping != "", io.Discard, io.Discard)
	if err != nil {
		return err
	}
	defer upload.close()
	return upload.inTurn(r.Context(), func(whole io.Reader) error {
		records, err := a.permitted(reader(r.Context(), whole), c, a.Ops.Config.Mappings[format.Mapping].Records != "")
		if err != nil {
			return err
		}
		return fn(records)
	})
}

// look answers with what a request would change. That shows stored values, so it needs the right to read.
func (a *API) look(w http.ResponseWriter, r *http.Request, req sendops.ExportRequest, c *access.Caller) {
	if !c.May(access.Read) {
		refuse(w, http.StatusForbidden, "a dry run shows the values that objects have, and so needs the right read")
		return
	}
	if req.Format.Mapping != "" && req.Format.Export == "" {
		req.Format.Export = sendops.NewExportID()
	}
	var looked *sendops.Looked
	err := a.withRecords(r, req.Format, c, func(records []intake.Record) (err error) {
		req.Records = records
		looked, err = sendops.On(a.Ops).LookAt(r.Context(), req)
		return err
	})
	if err != nil {
		a.fail(w, r, err)
		return
	}
	reply(w, http.StatusOK, "application/json", looked)
}

// permitted collects a request's records, and refuses those of sources that the caller may not send as.
// Only a page may have none.
func (a *API) permitted(all iter.Seq[intake.Record], c *access.Caller, paged bool) ([]intake.Record, error) {
	records, err := intake.Collect(all)
	if err != nil {
		return nil, &intake.TooLargeError{Err: err}
	}
	if len(records) == 0 && !paged {
		return nil, fmt.Errorf("the request holds no message, so %w", errNothingStored)
	}
	for i := range records {
		a.permit(&records[i], c)
	}
	return records, nil
}

func (a *API) permit(r *intake.Record, c *access.Caller) {
	var sources []string
	for _, m := range r.Messages {
		sources = append(sources, message.Speakers(&m.Message, a.Ops.Config.SystemID)...)
	}
	// It is kept, and a replay could make messages of it.
	if len(r.Messages) == 0 && r.Err == nil {
		sources = append(sources, intake.SourceOf(a.Ops.Config, r.Original.Mapping))
	}
	for _, source := range sources {
		if !c.MaySendAs(source) {
			r.Err = fmt.Errorf("%w %q", errForeignSource, source)
			return
		}
	}
}

// results returns one for each message of a record, or one for the record if none was stored.
func results(r *intake.Receipt) (all []result) {
	one := result{Line: r.Line, Result: r.Result, Warnings: r.Warnings}
	messages := r.Messages
	if r.Err != nil {
		one.Error, messages = r.Err.Error(), messages[:min(len(messages), 1)]
	}
	if len(messages) == 0 || r.Result == journal.Unchanged {
		return []result{one}
	}
	for _, m := range messages {
		one.Source, one.MessageID, one.GeneratedID = m.Source, m.MessageID, m.Generated
		all = append(all, one)
	}
	return all
}

func respond(w http.ResponseWriter, receipts []intake.Receipt, exported *sendops.Exported) {
	all := answer{Exported: exported, Results: []result{}}
	for i := range receipts {
		all.Count(&receipts[i])
		all.Results = append(all.Results, results(&receipts[i])...)
	}
	if all.Refused < len(receipts) || len(receipts) == 0 {
		reply(w, http.StatusAccepted, "application/json", all)
		return
	}
	switch first := receipts[0].Err; {
	case errors.Is(first, errForeignSource):
		refuse(w, http.StatusForbidden, first.Error(), all.Results...)
	case errors.Is(first, intake.ErrNameTaken):
		refuse(w, http.StatusConflict, first.Error(), all.Results...)
	default:
		refuse(w, http.StatusUnprocessableEntity, first.Error(), all.Results...)
	}
}
