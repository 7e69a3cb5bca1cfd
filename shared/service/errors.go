package service

import (
	"errors"
	"fmt"
)

// ErrNotFound is matched by the error for a target or a hold that does not exist or is not managed.
var ErrNotFound = errors.New("not found")

type notFoundError struct{ error }

func (e notFoundError) Is(target error) bool { return target == ErrNotFound }
func (e notFoundError) Unwrap() error        { return e.error }

func newNotFoundErrorf(template string, args ...any) error {
	return notFoundError{fmt.Errorf(template, args...)}
}

// ProblemError reports a confirmed problem or a rejected change. An error that is none of
// ProblemError, [InputError] and [ErrNotFound] means that the result is undetermined.
type ProblemError struct{ Err error }

func (e ProblemError) Error() string { return e.Err.Error() }
func (e ProblemError) Unwrap() error { return e.Err }

// NewProblemf returns a [ProblemError] formatted like [fmt.Errorf].
func NewProblemf(template string, args ...any) error {
	return ProblemError{fmt.Errorf(template, args...)}
}

// InputError reports an invalid argument.
type InputError struct{ Err error }

func (e InputError) Error() string { return e.Err.Error() }
func (e InputError) Unwrap() error { return e.Err }

func newInputErrorf(template string, args ...any) error {
	return InputError{fmt.Errorf(template, args...)}
}
