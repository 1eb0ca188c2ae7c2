package messageops

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/crosswalk/crosswalk/internal/format/edifact"
	"github.com/crosswalk/crosswalk/internal/index"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/ops/why"
	"github.com/crosswalk/crosswalk/internal/queue"
)

// List streams the messages that pass a filter, oldest first. A limit of 0 means all.
func (o *Ops) List(ctx context.Context, f ops.Filter, limit int, emit func(journal.Traced) error) error {
	if err := ops.CheckFilter(f); err != nil {
		return err
	}
	return o.list(ctx, f, limit, emit)
}

func (o *Ops) list(ctx context.Context, f ops.Filter, limit int, emit func(journal.Traced) error) error {
	return journal.List(ctx, o.Pool, f, limit, func(e journal.Entry) error { return emit(e.Trace(o.Config.TaskQueue)) })
}

// Shown is a message with its body.
type Shown struct {
	journal.Traced
	// Message is absent once retention has removed the body.
	Message json.RawMessage `json:"message,omitempty"`
	// Record is what a mapping made it of, for as long as that is kept.
	Record *ShownRecord `json:"record,omitempty"`
	// Warnings is about an interchange.
	Warnings []string `json:"warnings,omitempty"`
	// Index is absent for an item of an application queue.
	Index *index.Standing `json:"index,omitempty"`
}

// ShownRecord is a record as its mapping saw it.
type ShownRecord struct {
	Mapping string          `json:"mapping"`
	Export  string          `json:"export,omitempty"`
	Headers json.RawMessage `json:"headers,omitempty"`
	// Body is absent for a delivery that could not be read, whose bytes Raw has.
	Body json.RawMessage `json:"body,omitempty"`
}

func (o *Ops) recordOf(ctx context.Context, number int64) (*ShownRecord, error) {
	kept, err := journal.RecordsOf(ctx, o.Pool, number)
	if err != nil || len(kept) == 0 {
		return nil, err
	}
	k := &kept[0]
	return &ShownRecord{Mapping: k.Mapping, Export: k.Export, Headers: k.Headers, Body: k.JSON}, nil
}

// Show returns a message, where it stands, and whether it is in the index.
func (o *Ops) Show(ctx context.Context, name string) (s Shown, err error) {
	s.Traced, err = o.Message(ctx, name)
	if err != nil || s.Queue != queue.Messages {
		return s, err
	}
	standing, err := index.StandingOf(ctx, o.Pool, &o.Config.Index, &s.Entry)
	if err != nil {
		return s, err
	}
	s.Index = &standing
	if s.Record, err = o.recordOf(ctx, s.Number); err != nil {
		return s, err
	}
	bodies, err := journal.Bodies(ctx, o.Pool, true, s.Number)
	if err != nil || len(bodies) == 0 || bodies[0].Fault != "" {
		return s, err
	}
	if bodies[0].EDIFACT {
		var summary edifact.Interchange
		if err := json.Unmarshal(bodies[0].Data, &summary); err != nil {
			return s, err
		}
		s.Warnings = summary.Warnings
	}
	s.Message, err = message.Encode(&bodies[0].Message)
	return s, err
}

// Raw returns the bytes of an interchange or of a delivery that could not be read, or a mapped record as JSON.
func (o *Ops) Raw(ctx context.Context, name string) ([]byte, error) {
	e, err := o.Message(ctx, name)
	if err != nil {
		return nil, err
	}
	raw, err := journal.Raw(ctx, o.Pool, e.Number)
	if err != nil || raw != nil {
		return raw, err
	}
	record, err := o.recordOf(ctx, e.Number)
	if err != nil {
		return nil, err
	}
	if record == nil {
		return nil, ops.NotFoundf("no bytes are kept for %s; --raw is for EDIFACT, mapped records, "+
			"and deliveries that could not be read", e.Name)
	}
	return record.Body, nil
}

// Why follows a message's waits down to their cause.
func (o *Ops) Why(ctx context.Context, name string) (*why.Node, error) {
	e, err := o.Message(ctx, name)
	if errors.Is(err, ops.ErrNotFound) && ops.Storable(name) {
		// It may be an object, written TYPE/ID, on its way to an API target.
		if object, objectErr := why.ExplainObject(ctx, o.Pool, name); object != nil || objectErr != nil {
			return object, objectErr
		}
	}
	if err != nil {
		return nil, err
	}
	return why.Explain(ctx, o.Pool, &e.Entry)
}
