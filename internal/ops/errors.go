package ops

import (
	"errors"
	"fmt"
	"slices"

	"github.com/crosswalk/crosswalk/internal/feed"
	"github.com/crosswalk/crosswalk/internal/identity/erased"
	"github.com/crosswalk/crosswalk/internal/intake/export"
	"github.com/crosswalk/crosswalk/internal/journal"
	"github.com/crosswalk/crosswalk/internal/ops/repair"
	"github.com/crosswalk/crosswalk/internal/target/api"
	"github.com/crosswalk/crosswalk/internal/target/outbound"
	"github.com/crosswalk/crosswalk/internal/text"
)

// The kinds of error that no repeat of the request would change.
var (
	// ErrNotFound means that what the request names does not exist.
	ErrNotFound = errors.New("not found")
	// ErrAmbiguous means that it names several things where it must name one.
	ErrAmbiguous = errors.New("ambiguous")
	// ErrRefused means that the request is well formed, but makes no sense as things stand.
	ErrRefused = errors.New("refused")
	// ErrStale means that things are no longer as the request says that its author saw them.
	ErrStale = errors.New("stale")
)

// ErrNoWorker is in the error of an operation that has not begun, because Temporal or every worker is away.
var ErrNoWorker = errors.New("no worker")

// InvalidError says what is wrong with a request itself.
type InvalidError struct {
	format string
	args   []any
}

// Field is the name of a request's field, among the arguments of Invalidf.
type Field string

// Invalidf returns an InvalidError.
func Invalidf(format string, args ...any) error { return &InvalidError{format: format, args: args} }

// Invalid returns an InvalidError with the text of err.
func Invalid(err error) error { return Invalidf("%v", err) }

func (e *InvalidError) Error() string { return e.WithPrefix("") }

// WithPrefix returns the text with a prefix, such as "--", before the name of each field.
func (e *InvalidError) WithPrefix(prefix string) string {
	args := slices.Clone(e.args)
	for i, arg := range args {
		if name, ok := arg.(Field); ok {
			args[i] = prefix + string(name)
		}
	}
	return fmt.Sprintf(e.format, args...)
}

// kindError gives an error a kind, and leaves its text as it is.
type kindError struct{ kind, err error }

func (e *kindError) Error() string   { return e.err.Error() }
func (e *kindError) Unwrap() []error { return []error{e.kind, e.err} }

// NotFoundf returns an error that is ErrNotFound.
func NotFoundf(format string, args ...any) error {
	return &kindError{ErrNotFound, fmt.Errorf(format, args...)}
}

// Refusedf returns an error that is ErrRefused.
func Refusedf(format string, args ...any) error {
	return &kindError{ErrRefused, fmt.Errorf(format, args...)}
}

// Stalef returns an error that is ErrStale.
func Stalef(format string, args ...any) error {
	return &kindError{ErrStale, fmt.Errorf(format+", so nothing was done", args...)}
}

// ErrStaleObject refuses a repair whose preview no longer holds.
var ErrStaleObject = Stalef("an object has changed since you saw it")

// CheckTexts refuses what PostgreSQL would not take as text.
func CheckTexts(texts ...string) error {
	if i := slices.IndexFunc(texts, func(s string) bool { return !Storable(s) }); i >= 0 {
		return Invalidf("%q is not UTF-8, or holds a NUL character", text.Clip(texts[i], 60))
	}
	return nil
}

// Classify gives the errors of the packages below their kinds.
func Classify(err error) error {
	_, ambiguous := errors.AsType[*journal.AmbiguousError](err)
	_, refused := errors.AsType[feed.RefusedError](err)
	_, taken := errors.AsType[*api.TakenError](err)
	switch {
	case errors.Is(err, journal.ErrNotFound), errors.Is(err, feed.ErrUnknown), errors.Is(err, outbound.ErrUnknown),
		errors.Is(err, api.ErrNotUnsent):
		return &kindError{ErrNotFound, err}
	case ambiguous:
		return &kindError{ErrAmbiguous, err}
	case refused, taken, errors.Is(err, erased.Err), errors.Is(err, repair.ErrRefused), errors.Is(err, repair.ErrNoMap),
		errors.Is(err, export.ErrOvertaken), errors.Is(err, export.ErrOutdated):
		return &kindError{ErrRefused, err}
	}
	return err
}

// WithKind gives an error one of the kinds.
func WithKind(kind, err error) error { return &kindError{kind, err} }
