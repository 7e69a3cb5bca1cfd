package resource

import (
	"errors"
	"fmt"
)

// ErrorCode classifies a failed API call.
type ErrorCode int

// The error codes. After any code except OutcomeUnknown, a write has not started.
const (
	OutcomeUnknown   ErrorCode = iota // no response, or a server error
	Conflict                          // another operation locks the resource
	Throttled                         // the project's rate limit is exceeded
	QuotaExceeded                     // the project has no quota for the nodes
	PermissionDenied                  // the caller lacks a permission
	NotFound                          // the resource does not exist
	InvalidRequest                    // a retry gives the same result
)

// Error is a failed API call.
type Error struct {
	Code    ErrorCode
	Message string // the API's message, if it responded
	// BlockingOperation is the operation that caused a Conflict, if the API named it.
	BlockingOperation string
	Cause             error
}

// NewErrorf returns an error with code, formatted like [fmt.Errorf]. The operand of %w becomes its Cause.
func NewErrorf(code ErrorCode, format string, args ...any) *Error {
	err := fmt.Errorf(format, args...)
	return &Error{Code: code, Message: err.Error(), Cause: errors.Unwrap(err)}
}

func (e *Error) Error() string { return e.Message }

func (e *Error) Unwrap() error { return e.Cause }

// GetErrorCode returns the code of the [Error] in err's chain, or OutcomeUnknown if there is none.
func GetErrorCode(err error) ErrorCode {
	if apiErr, ok := errors.AsType[*Error](err); ok {
		return apiErr.Code
	}
	return OutcomeUnknown
}

// IsPermanent reports whether a read that failed with err keeps failing until an operator intervenes.
func IsPermanent(err error) bool {
	code := GetErrorCode(err)
	return code == PermissionDenied || code == NotFound || code == InvalidRequest
}
