package snapshot

import (
	"fmt"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/resource"
)

const (
	// changeExpiry is how long after it was stored a change without a response can still be
	// applied. The last of thousands of changes is sent up to a minute after they were stored.
	changeExpiry = time.Minute + resource.MaxOperationStartDelay
	// maxListingDelay is how long a listing may lag behind an operation that has ended.
	maxListingDelay = time.Minute
	// operationLookupTimeout is how long an accepted change without an effect stays pending while its lookup fails.
	operationLookupTimeout = 15 * time.Minute
)

// ResolveChanges compares the set with an observation. It returns the records of the changes that have
// ended, and of new external changes. operations has the lookup of each pending change by its ID, read
// before the observation. It is empty for an API without operations.
func (s *Set) ResolveChanges(observation Observation, operations map[string]Operation, now time.Time) []audit.Record {
	r := resolver{Set: s, now: now}
	r.resolveEntries(observation, operations)
	for _, d := range r.differences {
		r.records = append(r.records, d.toRecord(now))
	}
	return r.records
}

// AbandonChanges ends the pending changes after the deletion of the cluster or namespace that had the resources.
func (s *Set) AbandonChanges(now time.Time) []audit.Record {
	r := resolver{Set: s, now: now}
	for _, change := range s.ListPendingChanges() {
		r.resolveWrite(s.Entries[change.Key], nil)
	}
	return r.records
}

// resolver is one call of [Set.ResolveChanges].
type resolver struct {
	*Set
	now         time.Time
	records     []audit.Record
	differences []difference
}

func (r *resolver) resolveEntries(observation Observation, operations map[string]Operation) {
	index := observation.indexResources()
	for _, key := range r.ListKeys() {
		entry, observed := r.Entries[key], index[key]
		if observed == nil && observation.findGap(key) != nil {
			continue
		}
		if change := entry.Pending; change != nil {
			if operation, hasLookup := operations[change.ID]; hasLookup {
				r.resolveOperation(entry, observed, operation)
			} else {
				r.resolveWrite(entry, observed)
			}
		}
		if entry.Pending == nil {
			r.compareWithSnapshot(key, entry, observed)
		}
	}
}

// isReplaced reports whether the resource of the entry has been deleted or recreated.
func (e *Entry) isReplaced(observed *Resource) bool { return observed == nil || observed.UID != e.UID }

// hasNewOwner reports whether someone has declared the sleep value since the resource fell asleep.
func (e *Entry) hasNewOwner(observed *Resource) bool {
	return e.State == Asleep && observed.Owner != "" && observed.Owner != e.SleepOwner
}

// resolveWrite resolves a synchronous write without a response, from the resource's value and version.
func (r *resolver) resolveWrite(entry *Entry, observed *Resource) {
	switch change := entry.Pending; {
	case entry.isReplaced(observed):
		r.endChange(entry, audit.Unknown, "the resource was deleted before the write was confirmed", r.now, false)
	case observed.Value == change.After:
		r.endChange(entry, audit.Succeeded, "", r.now, true)
	case observed.Value != change.Before:
		// Taking the write as applied makes the observed value an external change, which is kept.
		r.endChange(entry, audit.Unknown, "the resource was modified before the write was confirmed", r.now, true)
	case observed.Version != change.Version && change.Direction == resource.Sleep, r.isExpired(change):
		// The write was not applied, and no longer can be. A restore can consist of two writes, the first of which changes the version.
		entry.Pending = nil
	case change.Direction == resource.Wake && entry.hasNewOwner(observed):
		entry.Pending = nil
	}
}

// resolveOperation resolves a change that starts an operation.
func (r *resolver) resolveOperation(entry *Entry, observed *Resource, operation Operation) {
	change, isReplaced := entry.Pending, entry.isReplaced(observed)
	hasEffect := !isReplaced && observed.Value == change.After
	isStable := !isReplaced && observed.BusyReason == ""
	isListingCurrent := isReplaced || r.now.Sub(operation.EndedAt) >= maxListingDelay
	if operation.Name != "" {
		change.Operation = operation.Name
	}
	switch {
	case operation.Done && operation.Error == "":
		// A stale value would be taken as an external change, and the snapshot would be lost.
		if hasEffect || isListingCurrent {
			r.endChange(entry, audit.Succeeded, "", operation.EndedAt, true)
		}
	case operation.Done:
		// A failed stop that leaves the sleep value still needs a restore.
		if isStable || isListingCurrent {
			r.endChange(entry, audit.Failed, operation.Error, operation.EndedAt, hasEffect && (isStable || change.Direction == resource.Sleep))
		}
	case operation.Name != "":
	case isReplaced:
		r.endChange(entry, audit.Unknown, "the resource was deleted before the operation was confirmed", r.now, false)
	case change.Operation != "" && hasEffect && isStable:
		r.endChange(entry, audit.Succeeded, "", r.now, true)
	case change.Operation != "":
		if r.now.Sub(change.getLastSendTime()) >= operationLookupTimeout {
			r.endChange(entry, audit.Unknown, "the operation lookup failed", r.now, hasEffect)
		}
	case hasEffect:
		// If the API has no operation for a stop, another caller stopped the resource, and the stop can still start.
		canStillStart := operation.LookupErr == nil && change.Direction == resource.Sleep
		if isStable && !canStillStart || r.isExpired(change) {
			r.endChange(entry, audit.Unknown, "the effect was observed, but no operation was found", r.now, true)
		}
	case r.isExpired(change) && operation.LookupErr != nil:
		r.endChange(entry, audit.Unknown, "the operation lookup failed", r.now, false)
	case r.isExpired(change):
		entry.Pending = nil
	}
}

func (r *resolver) isExpired(change *Change) bool {
	return r.now.Sub(change.getLastSendTime()) >= changeExpiry
}

func (r *resolver) endChange(entry *Entry, outcome audit.Outcome, message string, endedAt time.Time, isApplied bool) {
	change := *entry.Pending
	record := entry.newChangeRecord(change, outcome, endedAt)
	record.Error = message
	r.records = append(r.records, record)
	if isApplied {
		r.markApplied(entry, r.now)
		return
	}
	entry.Pending = nil
	if outcome == audit.Failed && change.Direction == r.Direction {
		entry.Retry.RecordFailure(resource.Retryable, message, change.Direction, r.now)
	}
}

// compareWithSnapshot detects the deletion, the recreation and the external change of a resource without a pending change.
func (r *resolver) compareWithSnapshot(key Key, entry *Entry, observed *Resource) {
	override := func(reason resource.Reason, format string, args ...any) {
		r.differences = append(r.differences, difference{key, reason, fmt.Sprintf(format, args...), entry.Usage, entry.Machine})
		entry.handleEvent(externalChangeObserved)
		entry.Retry = resource.RetryState{}
	}
	switch isDown := entry.State.isDown(); {
	case observed == nil:
		if isDown {
			override(resource.ReasonDeleted, "deleted during the sleep; its saved value was %s", entry.Original)
		}
		delete(r.Entries, key)
	case observed.UID != entry.UID:
		if isDown {
			override(resource.ReasonRecreated, "recreated during the sleep with the value %s, which is kept; the saved value was %s", observed.Value, entry.Original)
		}
		entry.UID, entry.WasReady = observed.UID, false
	case isDown && r.Direction == resource.Wake && observed.Value == entry.Original && observed.BusyReason != "":
		// A start by a user, or by a late copy of an earlier change, can fail. The wake then has to repeat it.
	case isDown && observed.Value != entry.SleepValue:
		advice := ""
		if observed.RevertAdvice != "" {
			advice = "; " + observed.RevertAdvice
		}
		override(resource.ReasonModifiedExternally, "modified externally from %s to %s, which is kept; the saved value was %s%s", entry.SleepValue, observed.Value, entry.Original, advice)
	case entry.hasNewOwner(observed):
		override(resource.ReasonModifiedExternally, "%s has declared the value %s, which is kept; the saved value was %s", observed.Owner, observed.Value, entry.Original)
	case entry.State == Starting && observed.Value == entry.SleepValue:
		override(resource.ReasonModifiedExternally, "modified externally to %s after its restore to %s, which is not repeated", observed.Value, entry.Original)
	case entry.State == Stopping && observed.RunningReason == "" && observed.BusyReason == "":
		entry.handleEvent(stopObserved)
		entry.SleepOwner, r.ProgressAt = observed.Owner, r.now
	}
}
