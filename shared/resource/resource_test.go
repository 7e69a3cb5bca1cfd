package resource

import (
	"testing"
	"time"
)

func TestBackoffDoublesUpToItsMaximum(t *testing.T) {
	backoff := Backoff{Initial: 5 * time.Second, Max: time.Minute}
	for failureCount, seconds := range map[int]time.Duration{1: 5, 2: 10, 3: 20, 4: 40, 5: 60, 1 << 30: 60} {
		if delay := backoff.GetDelay(failureCount); delay != seconds*time.Second {
			t.Errorf("GetDelay(%d) = %v, expected %d s", failureCount, delay, seconds)
		}
	}
}

func TestChangeStateTransitions(t *testing.T) {
	// One row for each event, and one column for each state.
	for event, expected := range map[ChangeEvent][4]ChangeState{
		OperationIdentified:     {Running, Running, Running, Running},
		CandidateSeen:           {CandidateFound, CandidateFound, Running, Untracked},
		CandidateDiscarded:      {Submitted, Submitted, Running, Untracked},
		LookupFailedAfterEffect: {Submitted, CandidateFound, Untracked, Untracked},
	} {
		for i, state := range []ChangeState{Submitted, CandidateFound, Running, Untracked} {
			if actual := state.Next(event); actual != expected[i] {
				t.Errorf("state %d after event %d is %d, expected %d", state, event, actual, expected[i])
			}
		}
	}
}

func TestRecordFailure(t *testing.T) {
	now := time.Date(2027, time.January, 11, 7, 0, 0, 0, time.UTC)
	for name, test := range map[string]struct {
		direction     Direction
		codes         []ErrorCode
		expectedClass ErrorClass
		expectedDelay time.Duration
	}{
		"a missing permission is retried": {Sleep, []ErrorCode{PermissionDenied, PermissionDenied, PermissionDenied}, Forbidden, 2 * time.Minute},
		"a sleep stops retrying":          {Sleep, []ErrorCode{QuotaExceeded, QuotaExceeded, QuotaExceeded}, Terminal, time.Hour},
		"a wake keeps retrying":           {Wake, []ErrorCode{QuotaExceeded, QuotaExceeded, QuotaExceeded}, Retryable, 2 * time.Minute},
		// The zones of a pool are resized concurrently, and their responses arrive in any order.
		"throttling after a rejection":  {Wake, []ErrorCode{InvalidRequest, Throttled}, Terminal, time.Hour},
		"throttling before a rejection": {Wake, []ErrorCode{Throttled, InvalidRequest}, Terminal, time.Hour},
	} {
		var retry RetryState
		for _, code := range test.codes {
			retry.RecordFailure(GetErrorClass(code), string(GetErrorClass(code)), test.direction, now)
		}
		if retry.Class != test.expectedClass || retry.RetryAt.Sub(now) != test.expectedDelay || retry.Error == string(Transient) {
			t.Errorf("%s: %+v, expected class %s and a delay of %v", name, retry, test.expectedClass, test.expectedDelay)
		}
	}
}
