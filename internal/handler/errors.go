package handler

import (
	"fmt"
	"time"

	"github.com/crosswalk/crosswalk/crosswalktype"
	"github.com/crosswalk/crosswalk/internal/message"
)

// WaitError asks to park the message until an object is known.
type WaitError struct{ For message.Reference }

func (e *WaitError) Error() string { return "wait for " + e.For.String() }

// TakenError is a failure on a unique value that another object holds, and may give up.
type TakenError struct {
	// Holder is that object's id, or "" if it is gone or cannot be told.
	Holder string
	Err    error
}

func (e *TakenError) Error() string { return e.Err.Error() }
func (e *TakenError) Unwrap() error { return e.Err }

// RetryError asks for the next attempt after a given time.
type RetryError struct {
	After time.Duration
	Err   error
}

func (e *RetryError) Error() string { return fmt.Sprint(e.Err) }
func (e *RetryError) Unwrap() error { return e.Err }

// FailError says that no further attempt can succeed.
type FailError = crosswalktype.FailError

// Fail marks err as permanent.
func Fail(err error) error { return &FailError{Err: err} }

// Failf is Fail with a formatted message.
func Failf(format string, args ...any) error { return Fail(fmt.Errorf(format, args...)) }

// MatchError names the objects that a message fits, of which it can be about only one.
type MatchError struct {
	Err       error
	ObjectIDs []string
}

func (e *MatchError) Error() string { return e.Err.Error() }
