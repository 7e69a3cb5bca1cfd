package state

import (
	"slices"
	"strings"
	"time"
)

// Cloud Storage allows 8 KiB of object metadata, of which the holds can take half.
const (
	maxSummarySize   = 8<<10 - len(SummaryKey)
	maxSummaryItems  = 3
	maxMessageLength = 400
)

// Summary is what a tick needs from a state. It is stored in the object's
// metadata, so that one list call covers a thousand clusters.
type Summary struct {
	Status

	NeedsRestore      bool
	SnapshotMissing   bool
	HasPendingChanges bool
	RecheckAt         time.Time // when to check that no scale-down was reverted
	OldestRecordAt    time.Time // zero if the outbox is empty
	OutboxStalledAt   time.Time
	FlushAt           time.Time
	Corruption        *Corruption
	Format            int // of the object; set only by DecodeSummary
}

// Summary returns the summary of s.
func (s *State) Summary() Summary {
	summary := Summary{
		Status:            s.Status,
		NeedsRestore:      s.NeedsRestore(),
		SnapshotMissing:   s.NodePools.SnapshotMissing,
		HasPendingChanges: s.HasPendingChanges(),
		RecheckAt:         s.NodePools.RecheckAt,
		Corruption:        s.Corruption,
	}
	if len(s.Outbox.Records) > 0 {
		summary.OldestRecordAt, summary.OutboxStalledAt, summary.FlushAt = s.Outbox.Records[0].Time, s.Outbox.StalledSince, s.Outbox.NextFlushAt
	}
	return summary
}

// truncate returns a copy that fits in an object's metadata.
func (s Summary) truncate() Summary {
	s.Requests = s.Requests.WithoutText()
	s.WakeCheck.Failure = TruncateMessage(s.WakeCheck.Failure)
	s.WakeCheck.RunningPools = s.WakeCheck.RunningPools[:min(len(s.WakeCheck.RunningPools), maxSummaryItems)]
	s.Conditions = slices.Clone(s.Conditions[:min(len(s.Conditions), maxSummaryItems)])
	for i := range s.Conditions {
		s.Conditions[i].Resource = TruncateMessage(s.Conditions[i].Resource)
		s.Conditions[i].Message = TruncateMessage(s.Conditions[i].Message)
	}
	return s
}

// TruncateMessage limits the length of external text, and replaces the characters that JSON would escape.
func TruncateMessage(text string) string {
	text = strings.Map(func(r rune) rune {
		if r == '"' || r == '\\' {
			return '\''
		}
		return max(r, ' ')
	}, text)
	if len(text) <= maxMessageLength {
		return text
	}
	return strings.ToValidUTF8(text[:maxMessageLength], "") + "…"
}

// Entry is one target's state object in a listing of the state bucket.
type Entry struct {
	Summary
	// HasSummary is false if the object's metadata is missing or has another format.
	HasSummary bool
	// Generation and WrittenAt describe the object; both are zero if there is none.
	Generation int64
	WrittenAt  time.Time
}

// Exists reports whether the target has a state object.
func (e Entry) Exists() bool { return e.Generation != 0 }

// IsSummaryMissing reports whether the target has a state object without a usable summary.
func (e Entry) IsSummaryMissing() bool { return e.Exists() && !e.HasSummary }
