// Package drop reaches the folders in which other systems leave files.
package drop

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/crosswalk/crosswalk/internal/config"
)

// File is one in a folder.
type File struct {
	Name string
	Size int64
	// Changed is the time of its last change.
	Changed time.Time
}

// Same reports whether nothing shows it to have changed.
func (f File) Same(other File) bool {
	return f.Name == other.Name && f.Size == other.Size && f.Changed.Equal(other.Changed)
}

// Folder is an open one. Its paths have slashes.
type Folder interface {
	List(ctx context.Context, folder string) ([]File, error)
	Open(ctx context.Context, path string) (io.ReadCloser, error)
	// Move makes the folder that it moves to.
	Move(ctx context.Context, from, to string) error
	Close() error
}

// Place is a folder, and which of its files are meant.
type Place struct {
	Connect func(context.Context) (Folder, error)
	Path    string
	pattern string
	// Atomic means that a file is never seen before it is whole.
	Atomic bool
}

// New reads the secrets, and connects to nothing. Its error does not quote the URL.
func New(c *config.FileSource) (*Place, error) {
	address, err := c.URL.Reveal()
	if err != nil {
		return nil, err
	}
	p := &Place{Path: filepath.ToSlash(strings.TrimPrefix(address, "file://")), Connect: func(context.Context) (Folder, error) { return local{}, nil }}
	if scheme, _, remote := strings.Cut(address, "://"); remote && scheme != "file" {
		// A question mark is part of the pattern.
		u, unread := url.Parse(strings.ReplaceAll(address, "?", "%3F"))
		switch {
		case unread != nil || scheme != "sftp" && scheme != "s3":
			return nil, errors.New("the url must be a folder, or like sftp://user@host/in/*.csv or s3://bucket/in/*.csv")
		case scheme == "sftp":
			p.Connect, err = overSFTP(c, u)
			if p.Path = cmp.Or(u.Path, "/~/"); strings.HasPrefix(p.Path+"/", "/~/") {
				p.Path = "." + p.Path[2:]
			}
		default:
			p.Connect, err = inS3(c, u)
			p.Path, p.Atomic = "./"+u.Path, true
		}
	}
	if p.pattern = "*"; !strings.HasSuffix(p.Path, "/") && (strings.ContainsAny(path.Base(p.Path), "*?[") || path.Ext(p.Path) != "") {
		p.Path, p.pattern = path.Split(p.Path)
	}
	if _, unfit := path.Match(p.pattern, ""); unfit != nil || strings.ContainsAny(p.Path, "*?") {
		return nil, errors.New("only the last part of the url may be a pattern, such as *.csv")
	}
	p.Path = path.Clean(p.Path)
	return p, err
}

// unfinished has the names under which programs write a file, before they give it its own.
var unfinished = regexp.MustCompile(`(?i)^(\.|~\$)|\.(tmp|temp|part|partial|filepart|crdownload)$`)

// Files returns those that are meant, in the order of their names.
func (p *Place) Files(ctx context.Context, f Folder) ([]File, error) {
	files, err := f.List(ctx, p.Path)
	files = slices.DeleteFunc(files, func(f File) bool {
		meant, _ := path.Match(strings.ToLower(p.pattern), strings.ToLower(f.Name)) // New has checked the pattern.
		return !meant || unfinished.MatchString(f.Name)
	})
	slices.SortFunc(files, func(a, b File) int { return cmp.Compare(a.Name, b.Name) })
	return files, err
}

func filesOf(infos []fs.FileInfo) (files []File) {
	for _, info := range infos {
		if info.Mode().IsRegular() {
			files = append(files, File{Name: info.Name(), Size: info.Size(), Changed: info.ModTime()})
		}
	}
	return files
}

// local is a folder of the worker's machine.
type local struct{}

func (local) List(_ context.Context, folder string) ([]File, error) {
	entries, err := os.ReadDir(folder)
	var infos []fs.FileInfo
	for _, entry := range entries {
		// One that has just gone is no longer there to read.
		if info, err := entry.Info(); err == nil {
			infos = append(infos, info)
		}
	}
	return filesOf(infos), err
}

func (local) Open(_ context.Context, path string) (io.ReadCloser, error) {
	return os.Open(path) //nolint:gosec // The folder is from the configuration.
}

func (local) Move(_ context.Context, from, to string) error {
	return cmp.Or(os.MkdirAll(path.Dir(to), 0o750), os.Rename(from, to))
}

func (local) Close() error { return nil }
