package rollup

import (
	"slices"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/request"
	"example.com/curfew/shared/resource"
)

// The records of a target that stays awake are carried forward for a limited time, because
// the deletion of an awake target produces no record. Preview namespaces are deleted by the hundred.
const (
	awakeTargetTTL    = 90 * audit.Day
	awakeNamespaceTTL = 14 * audit.Day
)

// carryForward returns the records of carried and dayRecords that affect a report on the time after dayEnd.
func carryForward(carried, dayRecords []audit.Record, dayEnd time.Time) []audit.Record {
	// Record is a large struct, so only one target's records are copied at a time.
	byTarget := map[resource.Ref][]*audit.Record{}
	for _, records := range [][]audit.Record{carried, dayRecords} {
		for i, r := range records {
			byTarget[r.GetTarget()] = append(byTarget[r.GetTarget()], &records[i])
		}
	}
	var kept, records []audit.Record
	for _, pointers := range byTarget {
		records = records[:0]
		for _, r := range pointers {
			records = append(records, *r)
		}
		kept = append(kept, selectCarried(records, dayEnd)...)
	}
	slices.SortFunc(kept, audit.Compare)
	return kept
}

// selectCarried selects from one target's records the last successful sleep and wake, which
// describe every pool, the changes after them, and the holds that end after dayEnd. It also
// selects the stops of resources, and a dry-run sleep that has not ended.
func selectCarried(records []audit.Record, dayEnd time.Time) []audit.Record {
	sleepIndex, wakeIndex, resumeIndex, dryRunEndIndex := -1, -1, -1, -1
	var lastSleep audit.Record
	cancelIndexes := map[string]int{} // by request ID
	for i, r := range records {
		switch {
		case r.Is(audit.Sleep, audit.Succeeded):
			sleepIndex, lastSleep = i, r
		case r.Is(audit.Wake, audit.Succeeded):
			wakeIndex = i
		case r.IsClusterDeletion():
			return selectCarried(records[i+1:], dayEnd)
		case r.Hold == request.KindResume:
			resumeIndex = i
		case r.Hold == request.KindCancel:
			cancelIndexes[r.Cancel] = i
		}
		if r.EndsDryRunSleep() {
			dryRunEndIndex = i
		}
	}
	var kept []audit.Record
	isScaledDown := sleepIndex > wakeIndex
	isRecent := slices.ContainsFunc(records, func(r audit.Record) bool { return isWithinTTL(r, dayEnd) })
	isCurrent := isScaledDown || isRecent
	stopIndexes := selectStops(records, lastSleep, isCurrent)
	for i, r := range records {
		keep := (i == sleepIndex || i == wakeIndex) && isCurrent
		switch {
		case r.Outcome == audit.DryRun:
			keep = i > dryRunEndIndex && isRecent
		case stopIndexes[i], r.Resource != "":
			keep = stopIndexes[i]
		case r.Action == audit.Request:
			// A request's Time is its publish time, which can precede a sleep that the request then reverted.
			outlivesSleep := i > sleepIndex || r.Seq > lastSleep.Seq || r.From.After(lastSleep.Time)
			keep = r.Hold == request.KindWake && i > resumeIndex && i >= cancelIndexes[r.RequestID] && outlivesSleep && (r.Until.IsZero() || r.Until.After(dayEnd))
		case i > max(sleepIndex, wakeIndex):
			// External changes to an awake cluster do not affect savings.
			isScaledDown = isScaledDown || r.Cause != audit.External
			keep = isScaledDown
		}
		if keep {
			kept = append(kept, r)
		}
	}
	return kept
}

// isWithinTTL reports whether r shows that its target may still exist at t.
func isWithinTTL(r audit.Record, t time.Time) bool {
	if r.Target.IsNamespace() {
		return t.Sub(r.Time) < awakeNamespaceTTL || r.Until.After(t)
	}
	return t.Sub(r.Time) < awakeTargetTTL
}

// selectStops returns the indexes of the stops of the resources that are still stopped. If includeEnded,
// it adds the other stops of lastSleep, which price a later hold, and the records that end them.
func selectStops(records []audit.Record, lastSleep audit.Record, includeEnded bool) map[int]bool {
	selected, openStops := map[int]bool{}, map[audit.ResourceKey]int{}
	lastFullWakeIndex := -1
	for i, r := range records {
		if r.IsFullWake() {
			lastFullWakeIndex = i
		}
	}
	endStop := func(key audit.ResourceKey, endIndex int) {
		if stopIndex, isOpen := openStops[key]; isOpen && includeEnded && !records[stopIndex].Time.Before(lastSleep.StartedAt) {
			// One later wake record ends every stop, so it replaces the starts.
			selected[stopIndex], selected[max(endIndex, lastFullWakeIndex)] = true, true
		}
		delete(openStops, key)
	}
	for i, r := range records {
		switch {
		case r.Outcome == audit.DryRun:
		case r.Action == audit.Stop:
			openStops[r.GetResourceKey()] = i
		case r.Resource != "":
			endStop(r.GetResourceKey(), i)
		case r.IsFullWake():
			for key := range openStops {
				endStop(key, i)
			}
		}
	}
	for _, index := range openStops {
		selected[index] = true
	}
	return selected
}
