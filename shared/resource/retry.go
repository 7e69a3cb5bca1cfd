package resource

import "time"

// ErrorClass says whether and when a failed change is retried.
type ErrorClass string

// The error classes. The values are stored in state objects.
const (
	Transient ErrorClass = "passing" // a conflict or a rate limit; the controller times the retry
	Forbidden ErrorClass = "denied"  // a missing permission, which an operator can grant
	Retryable ErrorClass = "failing" // no quota, no capacity, or a failed operation
	Terminal  ErrorClass = "final"   // the API does not support the change, or every attempt failed
)

// MaxSleepAttempts limits the attempts at one change during a sleep. A wake has no limit.
const MaxSleepAttempts = 3

const terminalRetryDelay = time.Hour

var retryBackoff = Backoff{Initial: 30 * time.Second, Max: 5 * time.Minute}

// GetErrorClass returns the class of a write that the API rejected with code.
func GetErrorClass(code ErrorCode) ErrorClass {
	switch code {
	case Conflict, Throttled:
		return Transient
	case PermissionDenied:
		return Forbidden
	case InvalidRequest:
		return Terminal
	default:
		return Retryable
	}
}

// RetryState is the last failure of one kind of change to one resource.
type RetryState struct {
	Error        string
	Class        ErrorClass
	FailureCount int
	RetryAt      time.Time
}

// RecordFailure stores a failure and schedules the next attempt.
func (r *RetryState) RecordFailure(class ErrorClass, message string, direction Direction, now time.Time) {
	if class == Transient && now.Before(r.RetryAt) {
		return // a concurrent change failed with a more specific error
	}
	r.Error, r.Class = message, class
	if class == Transient {
		return
	}
	r.FailureCount++
	if class == Retryable && direction == Sleep && r.FailureCount >= MaxSleepAttempts {
		r.Class = Terminal
	}
	r.RetryAt = now.Add(retryBackoff.GetDelay(r.FailureCount))
	if r.Class == Terminal {
		r.RetryAt = now.Add(terminalRetryDelay)
	}
}

// IsPersistent reports whether the failure is likely to last, so that an alternative is worth trying.
func (r RetryState) IsPersistent() bool { return r.Class == Retryable || r.Class == Terminal }

// IsRejected reports whether the API does not accept this kind of change from the caller.
func (r RetryState) IsRejected() bool { return r.Class == Forbidden || r.Class == Terminal }
