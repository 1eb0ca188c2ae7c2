package handler

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/crosswalk/crosswalk/internal/message"
)

// WaitError asks to park the message until an object is known.
type WaitError struct{ For message.Reference }

func (e *WaitError) Error() string { return "wait for " + e.For.String() }

// RetryError asks for the next attempt after a given time.
type RetryError struct {
	After time.Duration
	Err   error
}

func (e *RetryError) Error() string { return fmt.Sprint(e.Err) }
func (e *RetryError) Unwrap() error { return e.Err }

// FailError says that no further attempt can succeed.
type FailError struct {
	// Ambiguous means that several existing rows could be the object.
	Ambiguous bool
	Err       error
}

func (e *FailError) Error() string { return fmt.Sprint(e.Err) }
func (e *FailError) Unwrap() error { return e.Err }

// Fail marks err as permanent.
func Fail(err error) error { return &FailError{Err: err} }

// Failf is Fail with a formatted message.
func Failf(format string, args ...any) error { return Fail(fmt.Errorf(format, args...)) }

// decodeExactly keeps numbers that land in an interface as text.
// Its error leaves the value out, because notes reach Temporal's history and Data must not.
func decodeExactly(data []byte, v any) error {
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	err := dec.Decode(v)
	if e, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("the field %q of Data does not fit the type %s", e.Field, e.Type)
	}
	if err != nil {
		return fmt.Errorf("read Data: %w", err)
	}
	return nil
}
