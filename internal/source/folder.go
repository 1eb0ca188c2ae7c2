package source

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"iter"
	"path"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/crosswalk/crosswalk/internal/caller"
	"github.com/crosswalk/crosswalk/internal/format"
	"github.com/crosswalk/crosswalk/internal/format/spool"
	"github.com/crosswalk/crosswalk/internal/intake"
	"github.com/crosswalk/crosswalk/internal/source/drop"
)

const usualSettle = 10 * time.Second

// folder reads files, each once it has stopped changing.
type folder struct {
	*Source
	place *drop.Place
}

func newFolder(s *Source) (*folder, error) {
	place, err := drop.New(s.Files)
	return &folder{s, place}, err
}

func (f *folder) connected(ctx context.Context, fn func(drop.Folder, []drop.File) error) error {
	open, err := f.place.Connect(ctx)
	if err != nil {
		return blamed(ctx, "the folder cannot be reached", err)
	}
	defer func() { _ = open.Close() }()
	files, err := f.list(ctx, open)
	if err != nil {
		return err
	}
	return fn(open, files)
}

func (f *folder) list(ctx context.Context, open drop.Folder) ([]drop.File, error) {
	files, err := f.place.Files(ctx, open)
	return files, blamed(ctx, "the folder cannot be read", err)
}

func stampOf(f drop.File) []byte {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %d %d", f.Name, f.Size, f.Changed.UnixNano()))
	return sum[:]
}

func (f *folder) read(ctx context.Context, r *run) error {
	return f.connected(ctx, func(open drop.Folder, files []drop.File) error {
		known, err := knownFiles(ctx, r.by.Pool, f.Name, files)
		if err != nil {
			return err
		}
		// A time may have been copied with its file, so only a second look shows that nobody is writing.
		now := files
		if slices.Contains(known, false) && !f.place.Atomic {
			select {
			case <-time.After(cmp.Or(time.Duration(f.Files.Settle), usualSettle)):
			case <-ctx.Done():
			}
			if now, err = f.list(ctx, open); err != nil {
				return err
			}
		}
		for i, file := range files {
			if !known[i] && !slices.ContainsFunc(now, file.Same) {
				return nil // Those after it wait too, so that the order holds.
			}
			if err := f.readFile(ctx, r, open, file, known[i]); err != nil {
				return err
			}
		}
		return nil
	})
}

func (f *folder) readFile(ctx context.Context, r *run, open drop.Folder, file drop.File, known bool) error {
	if !known {
		var content spool.Buffer
		defer content.Close()
		digest, err := f.download(ctx, open, file, &content)
		if err != nil {
			return err
		}
		// A complete export that says again what an older one has said is news.
		repeats, err := repeatsFile(ctx, r.by.Pool, f.Name, digest, r.Complete)
		if err == nil && !repeats {
			err = f.store(ctx, r, file, &content, digest)
		}
		if err == nil {
			err = r.commitOrUndo(ctx, func(tx pgx.Tx) error { return noteFile(ctx, tx, f.Name, digest, stampOf(file)) })
		}
		if err != nil {
			return err
		}
	}
	return blamed(ctx, "a file has been read, and cannot be moved", f.move(ctx, open, file))
}

func (f *folder) download(ctx context.Context, open drop.Folder, file drop.File, into *spool.Buffer) ([]byte, error) {
	in, err := open.Open(ctx, path.Join(f.place.Path, file.Name))
	sum := sha256.New()
	if err == nil {
		_, err = io.Copy(io.MultiWriter(into, sum), in)
		err = cmp.Or(err, in.Close())
	}
	if err == nil && into.Size() != file.Size {
		err = errors.New("it has changed while it was read")
	}
	if err != nil {
		err = fmt.Errorf("%s: %w", file.Name, err)
	}
	return sum.Sum(nil), blamed(ctx, "a file cannot be read", err)
}

// move overwrites no file, and moves none that has changed since it was read.
func (f *folder) move(ctx context.Context, open drop.Folder, file drop.File) error {
	to := string(f.Files.MoveTo)
	if to == "" {
		return nil
	}
	if !path.IsAbs(to) {
		to = path.Join(f.place.Path, to)
	}
	now, err := f.place.Files(ctx, open)
	if err != nil || !slices.ContainsFunc(now, file.Same) {
		return err
	}
	name := file.Name
	there, _ := open.List(ctx, to) // The folder may not be there yet.
	if slices.ContainsFunc(there, func(other drop.File) bool { return other.Name == name }) {
		name = time.Now().UTC().Format("20060102T150405.000Z-") + name
	}
	return open.Move(ctx, path.Join(f.place.Path, file.Name), path.Join(to, name))
}

func (f *folder) store(ctx context.Context, r *run, file drop.File, content *spool.Buffer, digest []byte) (err error) {
	records, err := f.records(ctx, r, content, digest)
	if failure := atFault(err); failure != nil {
		failure.Detail = file.Name + ": " + failure.Detail
	}
	if err == nil {
		err = r.storeAll(ctx, records)
	}
	if err == nil && r.export != nil {
		err = r.finishExport(ctx)
	}
	if err == nil {
		r.Files++
	}
	return err
}

// records reads a file to its end before it yields any, so that nothing of half a file is stored.
func (f *folder) records(ctx context.Context, r *run, content *spool.Buffer, digest []byte) (iter.Seq[intake.Record], error) {
	broken := func(err error) error {
		return &caller.Failure{Cause: "a file is half-written or damaged, and those after it wait", Detail: err.Error()}
	}
	if f.Mapping == "" {
		read, err := intake.NewReader(f.config, intake.Format{})
		var last intake.Record
		for last = range read(ctx, content.Reader()) { //nolint:revive // Only the last one tells of a cut.
		}
		if last.Err != nil {
			return nil, broken(last.Err)
		}
		return named(read(ctx, content.Reader()), hex.EncodeToString(digest[:8])), err
	}
	id := r.ID
	if r.Complete {
		id += "@" + hex.EncodeToString(digest[:4])
	}
	if err := r.open(ctx, id, false); err != nil {
		return nil, err
	}
	for record := range r.mapper.Cut(content.Reader()) {
		if record.Incomplete {
			return nil, broken(record.Err)
		}
	}
	return r.take(ctx, r.mapper.Cut(content.Reader()), nil), nil
}

// named gives the messages that have no id one by their place, so that a file which is read again adds none.
func named(records iter.Seq[intake.Record], file string) iter.Seq[intake.Record] {
	return func(yield func(intake.Record) bool) {
		n := 0
		records(func(r intake.Record) bool {
			if n++; r.Err == nil && r.Messages[0].Generated {
				r.Messages[0].MessageID, r.Messages[0].Generated = fmt.Sprintf("%s#%d", file, n), false
			}
			return yield(r)
		})
	}
}

func (f *folder) first(ctx context.Context, emit func(iter.Seq[format.Record]) error) error {
	return f.connected(ctx, func(open drop.Folder, files []drop.File) error {
		mapper, err := intake.NewMapper(f.config, intake.Format{Mapping: f.Mapping, Export: "try"})
		switch {
		case len(files) == 0:
			return errors.New("the folder has no file that its url means")
		case f.Mapping == "":
			return fmt.Errorf("its files hold messages, and need no mapping; the first is %s", files[0].Name)
		case err != nil:
			return err
		}
		in, err := open.Open(ctx, path.Join(f.place.Path, files[0].Name))
		if err != nil {
			return err
		}
		defer func() { _ = in.Close() }()
		return emit(mapper.Cut(in))
	})
}

func (f *folder) check(ctx context.Context) error {
	return f.connected(ctx, func(drop.Folder, []drop.File) error { return nil })
}
