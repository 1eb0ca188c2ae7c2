package sendops

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/intake/loads"
	"github.com/crosswalk/crosswalk/internal/journal/audit"
	"github.com/crosswalk/crosswalk/internal/loop"
	"github.com/crosswalk/crosswalk/internal/ops"
	"github.com/crosswalk/crosswalk/internal/pg"
	"github.com/crosswalk/crosswalk/internal/text"
)

// A load is a send for somebody who wants to see first what it would do. Workers check and store it, so that it survives their end.

// LargestLoad bounds its file, which is kept in the database until it is stored.
const LargestLoad = 64 << 20

// BeginLoad has a file checked. l has its Actor, File, Mapping, Complete and Allowed.
func (o *Ops) BeginLoad(ctx context.Context, l *loads.Load, file io.Reader) error {
	if _, known := o.Config.Mappings[l.Mapping]; !known {
		return ops.Invalidf("there is no mapping %q", text.Clip(l.Mapping, 100))
	}
	body, err := io.ReadAll(io.LimitReader(file, LargestLoad+1))
	switch {
	case len(body) > LargestLoad:
		return ops.Invalidf("the file is larger than %d MiB; split it, or pack it as a zip", LargestLoad>>20)
	case err != nil:
		return ops.Invalidf("the file has not arrived whole")
	case len(bytes.TrimSpace(body)) == 0:
		return ops.Invalidf("the file is empty")
	}
	l.Status, l.Export, l.File = loads.Checking, NewExportID(), strings.ToValidUTF8(strings.ReplaceAll(l.File, "\x00", ""), "?")
	return loads.Add(ctx, o.Pool, l, body)
}

// SettleLoad has a checked file stored or, without store, gives it up.
func (o *Ops) SettleLoad(ctx context.Context, by ops.Author, id int64, store bool) error {
	return pg.InTx(ctx, o.Pool, func(tx pgx.Tx) error {
		l, err := loads.Get(ctx, tx, id)
		if l == nil {
			return cmp.Or(err, ops.NotFoundf("there is no load %d", id))
		}
		l.Status, l.Problem, l.Actor = loads.Storing, "", by.Actor
		if !store {
			l.Status, l.Problem = loads.Refused, by.Actor+" has given it up"
		}
		if moved, err := loads.Move(ctx, tx, l, loads.Checked); !moved || !store {
			if !moved && err == nil {
				err = ops.Stalef("this file has been loaded or given up meanwhile")
			}
			return err
		}
		details := audit.Details{File: l.File, Selection: "--mapping=" + l.Mapping}
		if len(l.Types) == 1 {
			details.Type = l.Types[0]
		}
		entry, err := audit.Record(ctx, tx, by, "load", details, "")
		return cmp.Or(err, audit.Count(ctx, tx, entry, int64(l.Outcome.Records-l.Outcome.Refused)))
	})
}

// ContinueLoad checks or stores the oldest load that is due, and reports whether there was one.
func (o *Ops) ContinueLoad(ctx context.Context) (more bool, _ error) {
	l, body, err := loads.Take(ctx, o.Pool)
	if l == nil {
		return false, err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		// If it cannot, another worker takes over. Doing a load twice does no harm.
		_ = loop.Poll(ctx, loads.Lease/3, func() (bool, error) { return false, loads.Renew(ctx, o.Pool, l.ID) })
	}()
	in := Input{
		Files:  []ops.File{{Name: l.File, Open: func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }}},
		Format: Format{Mapping: l.Mapping, Export: l.Export},
	}
	if l.Complete {
		// A person sees how many would be deleted, so no other limit applies.
		in.Completeness = Completeness{Complete: true, Missing: "delete", MaxMissing: "100%"}
	}
	from := l.Status
	// First is set once it has been checked again, since part of it may be stored from then on.
	if l.Outcome.First == 0 {
		if err := o.checkLoad(ctx, l, in, body); err != nil || l.Status != loads.Storing {
			return true, err
		}
	}
	send := o.Send
	if l.Outcome.Records > smallSend {
		send = o.Backfill
	}
	sent, err := send(ctx, in)
	if _, invalid := errors.AsType[*ops.InvalidError](err); invalid || errors.Is(err, ops.ErrRefused) {
		l.Status, l.Problem = loads.Refused, err.Error()
	} else if err != nil {
		return false, err
	} else if l.Status = loads.Stored; sent.Exported != nil {
		l.Problem = sent.Problem
	}
	if sent != nil {
		sent.count(&l.Outcome)
	}
	_, err = loads.Move(ctx, o.Pool, l, from)
	return true, err
}

// checkLoad makes a dry run. A load that has been confirmed goes back to its person if that shows other counts now.
func (o *Ops) checkLoad(ctx context.Context, l *loads.Load, in Input, body []byte) error {
	from, seen := l.Status, l.Outcome.Objects
	looked, refused, problem, err := o.tryLoad(ctx, l, in, body)
	switch {
	case err != nil:
		return err
	case problem != "":
		l.Status, l.Problem, refused = loads.Refused, problem, nil
	default:
		now := looked.Tally
		l.Examples, now.Fields = looked.Fields, nil
		l.Outcome = loads.Outcome{Records: looked.Records, Duplicates: looked.Duplicates, Refused: looked.Refused, Objects: &now}
		l.Status, l.Problem = loads.Checked, ""
		switch {
		case from == loads.Storing && reflect.DeepEqual(seen, &now):
			l.Status, l.Outcome.First = loads.Storing, -1
		case from == loads.Storing:
			l.Problem = fmt.Sprintf("the data have changed since you looked, when %d would have been new, %d changed and %d deleted. Nothing was loaded",
				seen.New, seen.Changed, seen.Deleted)
		case looked.Problem != "":
			l.Problem = "nothing would be deleted, since " + looked.Problem
		}
	}
	return pg.InTx(ctx, o.Pool, func(tx pgx.Tx) error {
		if moved, err := loads.Move(ctx, tx, l, from); !moved {
			l.Status = loads.Refused
			return err
		}
		var b pgx.Batch
		loads.SetRefused(&b, l.ID, refused)
		return pg.Send(ctx, tx, &b)
	})
}

// tryLoad returns a problem if the file is refused as a whole.
func (o *Ops) tryLoad(ctx context.Context, l *loads.Load, in Input, body []byte) (_ *Looked, refused []loads.Row, problem string, _ error) {
	const mostKept = 100_000
	mapper, err := intake.NewMapper(o.Config, in.Format)
	if err != nil {
		return nil, nil, err.Error(), nil //nolint:nilerr // The mapping has gone.
	}
	for r := range mapper.Cut(bytes.NewReader(body)) {
		switch {
		case r.Line == 0 && r.Err != nil:
			return nil, nil, fmt.Sprintf("it cannot be read: %v", r.Err), nil
		case r.Incomplete:
			return nil, nil, fmt.Sprintf("it cannot be read beyond line %d: %v", r.Line, r.Err), nil
		}
	}
	l.Types = nil
	in.each = func(r *intake.Record) {
		if r.Err != nil && len(refused) < mostKept {
			row := loads.Row{Line: r.Line, Cause: strings.ToValidUTF8(strings.ReplaceAll(r.Err.Error(), "\x00", ""), "?")}
			if r.Original != nil && !r.Erased() && ops.Storable(string(r.Original.JSON)) {
				row.Record = string(r.Original.JSON)
			}
			refused = append(refused, row)
		}
		for _, m := range r.Messages {
			if !slices.Contains(l.Types, m.Type) {
				l.Types = append(l.Types, m.Type)
			}
		}
	}
	looked, err := o.Look(ctx, in)
	_, invalid := errors.AsType[*ops.InvalidError](err)
	forbidden := slices.IndexFunc(l.Types, func(typ string) bool { return l.Allowed != nil && !slices.Contains(l.Allowed, typ) })
	switch {
	case invalid || errors.Is(err, ops.ErrRefused):
		return nil, nil, err.Error(), nil
	case err != nil:
	case looked.Records == 0:
		problem = "it holds no record"
	case looked.Refused >= looked.Records:
		problem = "none of its records fits the mapping " + l.Mapping + ", such as " + looked.Refusals[0].String()
	case forbidden >= 0:
		problem = "it has records of the type " + l.Types[forbidden] + ", which you do not look after"
	}
	return looked, refused, problem, err
}
