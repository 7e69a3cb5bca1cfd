package snapshot

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/resource"
)

// readinessRetention is how long after the start of an incomplete wake a sleep still takes its resources as
// ready. After that, a resource that is not ready is taken as broken, and the next wake does not wait for it.
const readinessRetention = time.Hour

// Set is the stored state of the resources of one kind in one target. The zero value is empty.
type Set struct {
	Entries map[Key]*Entry

	Direction  resource.Direction // of the current or last transition
	StartedAt  time.Time
	ProgressAt time.Time
	// SleepCompleted means that the sleep has been done once. A resource that appears later keeps running.
	SleepCompleted bool
	// ReportedNotices identifies the notices and expired barriers that the transition has recorded.
	ReportedNotices []string
}

// Entry is the snapshot of one resource, and the progress of its sleep and wake.
type Entry struct {
	Profile
	State    State
	Original string // the value before the sleep
	WasReady bool   // before the sleep; a wake waits only for such a resource
	// SleepOwner is the Owner that was observed when the entry became Asleep.
	SleepOwner string
	SkipReason string // set in the state Skipped

	ChangedAt time.Time // when curfew's last change ended
	Pending   *Change
	Retry     resource.RetryState
}

// Change is one write that is stored, and whose end has not been observed.
type Change struct {
	// ID is a UUID. It stays the same when the change is sent again.
	ID string
	Key
	UID           string
	Direction     resource.Direction
	Before, After string
	Version       string // of the observation that the change was last planned from
	Origin        audit.Origin

	SentAt time.Time
	// ResentAt is when the change was last sent again. An earlier copy can then
	// still be applied, so a rejection does not end the change.
	ResentAt  time.Time
	Operation string // empty until the API responds, or the operation is identified
}

func (c *Change) getLastSendTime() time.Time { return cmp.Or(c.ResentAt, c.SentAt) }

// StartTransition resets the progress. Snapshots that need a restore and pending changes stay.
func (s *Set) StartTransition(direction resource.Direction, now time.Time) {
	isReadinessStale := s.Direction == resource.Wake && now.Sub(s.StartedAt) >= readinessRetention
	*s = Set{Entries: s.Entries, Direction: direction, StartedAt: now, ProgressAt: now}
	for _, entry := range s.Entries {
		entry.Retry = resource.RetryState{}
		if direction == resource.Sleep {
			entry.handleEvent(sleepStarted)
			entry.WasReady = entry.WasReady && (entry.State.isDown() || !isReadinessStale)
		}
	}
}

// NeedsRestore reports whether curfew has changed a resource, or may have, and has not restored it.
func (s *Set) NeedsRestore() bool {
	return s.hasEntry(func(entry *Entry) bool { return entry.NeedsRestore() })
}

// NeedsRestore reports whether curfew has changed the resource, or may have, and has not restored it.
func (e *Entry) NeedsRestore() bool { return e.State.isDown() || e.Pending != nil }

// IsEmpty reports whether a wake has no resource to restore or to wait for.
func (s *Set) IsEmpty() bool { return len(s.Entries) == 0 }

// HasPendingChanges reports whether the end of a change has not been observed.
func (s *Set) HasPendingChanges() bool {
	return s.hasEntry(func(entry *Entry) bool { return entry.Pending != nil })
}

func (s *Set) hasEntry(matches func(*Entry) bool) bool {
	for _, entry := range s.Entries {
		if matches(entry) {
			return true
		}
	}
	return false
}

// ListKeys returns the keys of the entries in order.
func (s *Set) ListKeys() []Key { return slices.SortedFunc(maps.Keys(s.Entries), Key.Compare) }

// ListPendingChanges returns the pending changes in the order of their keys.
func (s *Set) ListPendingChanges() []Change {
	var changes []Change
	for _, key := range s.ListKeys() {
		if change := s.Entries[key].Pending; change != nil {
			changes = append(changes, *change)
		}
	}
	return changes
}

// Clone returns a copy that can be modified independently.
func (s *Set) Clone() Set {
	clone := *s
	clone.Entries, clone.ReportedNotices = maps.Clone(s.Entries), slices.Clone(s.ReportedNotices)
	for key, entry := range clone.Entries {
		entry = new(*entry)
		if entry.Pending != nil {
			entry.Pending = new(*entry.Pending)
		}
		clone.Entries[key] = entry
	}
	return clone
}

// NewChange returns the change between the entry's snapshot and its sleep value, without an ID.
func (e *Entry) NewChange(key Key, direction resource.Direction) Change {
	change := Change{Key: key, UID: e.UID, Direction: direction, Before: e.Original, After: e.SleepValue}
	if direction == resource.Wake {
		change.Before, change.After = change.After, change.Before
	}
	return change
}
