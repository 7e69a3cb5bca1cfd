package audit

import "time"

// ConfirmDelay is the time that the Audit function usually needs to store a published record.
const ConfirmDelay = 2 * time.Second

// Outbox is a transactional outbox. It is stored in the object whose change its
// records describe, and keeps each record until that record exists in the audit bucket.
type Outbox struct {
	Records []Record `json:"records,omitempty"`
	// SentCount is the number of leading Records that have been published, or overflowMarker.
	SentCount int       `json:"sent,omitzero"`
	SentAt    time.Time `json:"sent_at,omitzero"` // the time from which the republish delay counts
	// StalledSince is the time of the first flush, or of the last one that confirmed a record.
	StalledSince time.Time `json:"stalled,omitzero"`
	NextFlushAt  time.Time `json:"next,omitzero"`
}

// overflowMarker is the SentCount of an outbox whose oldest records are in overflow objects. None of
// its own records is published then, and format 1 of the state object has no other field for the flag.
const overflowMarker = -1

// HasOverflow reports whether older records may be pending in overflow objects.
func (o *Outbox) HasOverflow() bool { return o.SentCount == overflowMarker && len(o.Records) > 0 }

// MarkOverflow notes that older records were moved to overflow objects.
func (o *Outbox) MarkOverflow() { o.SentCount, o.SentAt = overflowMarker, time.Time{} }

// Add appends record and makes a flush due immediately.
func (o *Outbox) Add(record Record) {
	o.Records = append(o.Records, record)
	o.NextFlushAt = time.Time{}
}

// IsFlushDue reports whether the outbox has records and NextFlushAt is not after now.
func (o *Outbox) IsFlushDue(now time.Time) bool {
	return len(o.Records) > 0 && !now.Before(o.NextFlushAt)
}
