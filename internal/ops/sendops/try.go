package sendops

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/crosswalk/crosswalk/internal/config"
	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/message"
	"github.com/crosswalk/crosswalk/internal/ops"
)

// Tried is what a mapping makes of one record or, with no Line, of a whole file.
type Tried struct {
	File string `json:"file"`
	Line int    `json:"line,omitempty"`
	// Record is its name, if that is known.
	Record string `json:"record,omitempty"`
	// Messages holds envelopes. It is empty for a record that is left out or refused.
	Messages []json.RawMessage `json:"messages"`
	Warnings []string          `json:"warnings,omitempty"`
	Error    string            `json:"error,omitempty"`
}

// TryMapping streams what the input's mapping makes of each record, and counts those that it refuses. It needs no server.
func TryMapping(ctx context.Context, cfg *config.Config, in Input, emit func(*Tried) error) (refused int, err error) {
	m, known := cfg.Mappings[in.Format.Mapping]
	switch {
	case in.Format.Mapping == "":
		return 0, ops.Invalidf("name a mapping")
	case known && len(in.Format.Headers) > 0 && m.JQ == nil:
		return 0, ops.Invalidf("the mapping %s has no jq, and so cannot read a header", in.Format.Mapping)
	}
	reader, err := in.tryReader(cfg)
	if err != nil {
		return 0, err
	}
	for _, file := range in.Files {
		err := tryFile(ctx, reader, file, m.Records != "", func(r intake.Record) error {
			t := tried(file.Name, &r)
			if t.Error != "" {
				refused++
			}
			return errors.Join(ctx.Err(), emit(t))
		})
		if err != nil {
			return refused, err
		}
	}
	return refused, nil
}

// tryReader refuses a record that lacks its message_id, as a send does.
func (in *Input) tryReader(cfg *config.Config) (intake.Reader, error) {
	if cfg.Mappings[in.Format.Mapping].MessageID != "" {
		return in.reader(cfg)
	}
	return in.dryReader(cfg)
}

// tryFile lets only a page be empty.
func tryFile(ctx context.Context, reader intake.Reader, file ops.File, paged bool, each func(intake.Record) error) error {
	r, err := file.Open()
	if err != nil {
		return each(intake.Record{Err: err})
	}
	defer func() { _ = r.Close() }()
	empty := true
	for record := range reader(ctx, r) {
		empty = false
		if err := each(record); err != nil {
			return err
		}
	}
	if empty && !paged {
		return each(intake.Record{Err: errors.New("the file holds no record")})
	}
	return nil
}

func tried(file string, r *intake.Record) *Tried {
	t := &Tried{File: file, Line: r.Line, Record: r.Name, Messages: []json.RawMessage{}, Warnings: r.Warnings}
	err := r.Err
	for _, m := range r.Messages {
		raw, encodeErr := message.Encode(&m.Message)
		t.Messages, err = append(t.Messages, raw), errors.Join(err, encodeErr)
	}
	if err != nil {
		t.Messages, t.Error = t.Messages[:0], err.Error()
	}
	return t
}

// ParseHeaders joins the values of a repeated header, as HTTP does.
func ParseHeaders(lines []string) (map[string]string, error) {
	headers := map[string]string{}
	for _, line := range lines {
		i := strings.IndexAny(line, ":=")
		if i < 1 {
			return nil, ops.Invalidf("a header is written 'NAME: VALUE', not %q", line)
		}
		name, value := strings.ToLower(strings.TrimSpace(line[:i])), strings.TrimSpace(line[i+1:])
		if earlier, ok := headers[name]; ok {
			value = earlier + ", " + value
		}
		headers[name] = value
	}
	return headers, nil
}
