package snapshot

import (
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/resource"
)

// busyRetryDelay is the time between two writes to a resource that another operation locks.
const busyRetryDelay = 10 * time.Second

// Response is the API's response to one change. If only ChangeID is set, the change was not sent.
type Response struct {
	ChangeID  string
	Operation string // set if the API started an operation
	Done      bool   // set if a synchronous write succeeded
	Err       *resource.Error
}

// RecordResponses updates the pending changes, and returns the records of those that have
// ended. It ignores a response to a change that is no longer pending, so it can be repeated.
func (s *Set) RecordResponses(responses []Response, now time.Time) []audit.Record {
	if len(responses) == 0 {
		return nil
	}
	entriesByChangeID := make(map[string]*Entry, len(responses))
	for _, entry := range s.Entries {
		if entry.Pending != nil {
			entriesByChangeID[entry.Pending.ID] = entry
		}
	}
	records := make([]audit.Record, 0, len(responses)) // growing it would double the peak memory of a large sleep
	for _, response := range responses {
		entry := entriesByChangeID[response.ChangeID]
		if entry == nil || entry.Pending == nil || entry.Pending.Operation != "" {
			continue
		}
		switch change := entry.Pending; {
		case response.Done:
			records = append(records, entry.newChangeRecord(*change, audit.Succeeded, now))
			s.markApplied(entry, now)
		case response.Operation != "":
			change.Operation, s.ProgressAt = response.Operation, now
		case response.Err != nil:
			if record, needsRecord := s.recordError(entry, response.Err, now); needsRecord {
				records = append(records, record)
			}
		case change.ResentAt.IsZero():
			entry.Pending = nil
		}
	}
	return records
}

// recordError schedules the retry of the entry's pending change, and ends the change if it cannot have been
// applied. Only the first rejection of a transition needs a record, and a conflict or a rate limit needs none.
func (s *Set) recordError(entry *Entry, apiErr *resource.Error, now time.Time) (record audit.Record, needsRecord bool) {
	change := *entry.Pending
	class := resource.GetErrorClass(apiErr.Code)
	if apiErr.Code != resource.OutcomeUnknown && change.ResentAt.IsZero() {
		entry.Pending = nil
		record, needsRecord = entry.newChangeRecord(change, audit.Failed, now), class != resource.Transient && entry.Retry.FailureCount == 0
		record.Error = apiErr.Message
	}
	switch {
	case apiErr.Code == resource.Throttled:
		s.ProgressAt = now // the quota refills within a minute, which is worth waiting for
	case apiErr.Code == resource.Conflict && change.Version == "" && !now.Before(entry.Retry.RetryAt):
		entry.Retry.RetryAt = now.Add(busyRetryDelay)
		entry.Retry.Error, entry.Retry.Class = apiErr.Message, class
	case apiErr.Code == resource.OutcomeUnknown, change.Direction == resource.Wake && class == resource.Terminal:
		// Without a definite rejection, and in a wake, curfew never gives up.
		entry.Retry.RecordFailure(resource.Retryable, apiErr.Message, resource.Wake, now)
	default:
		entry.Retry.RecordFailure(class, apiErr.Message, change.Direction, now)
	}
	return record, needsRecord
}

// markApplied ends the entry's pending change, whose value is now the resource's.
func (s *Set) markApplied(entry *Entry, now time.Time) {
	if entry.Pending.Direction == resource.Sleep {
		entry.handleEvent(sleepApplied)
	} else {
		entry.handleEvent(restoreApplied)
	}
	entry.Pending, entry.Retry, entry.ChangedAt, s.ProgressAt = nil, resource.RetryState{}, now, now
}
