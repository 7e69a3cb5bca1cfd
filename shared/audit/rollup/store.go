// Package rollup maintains a compacted copy of each day's audit records, so that
// a report reads a few objects per day instead of thousands.
//
// Rollups are a cache: a missing, corrupt or outdated rollup is rebuilt from
// the records, so the result is the same with or without them.
//
// A day's rollup consists of parts, each for one range of target names. A sweep
// processes one part at a time, so its memory does not grow with the fleet, and
// an interrupted sweep keeps the parts that it has written.
//
// A part is final if it was built at least finalizeDelay after its day ended.
// A late record queues a task, which marks its day and all later days as stale
// until a sweep has rebuilt them.
package rollup

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/audit/auditlog"
	"example.com/curfew/shared/audit/tasks"
	"example.com/curfew/shared/clock"
	"example.com/curfew/shared/gcs"
)

const (
	// maxClockSkew is the assumed limit on the difference between the clocks of two invocations.
	maxClockSkew = 3 * time.Minute
	// lateThreshold is the time after the end of its day from which a record is late.
	lateThreshold = 10 * time.Minute
	// finalizeDelay exceeds lateThreshold by more than maxClockSkew.
	finalizeDelay = lateThreshold + 5*time.Minute
	// lateTaskInterval is the period in which all late records of one day share a
	// task, so that the backlog of an outage does not create a task for each record.
	lateTaskInterval = time.Minute
)

// lateRecordTask marks a day as stale. Its key starts with the day's [audit.DayPrefix].
const lateRecordTask tasks.Kind = "late"

// Store reads and writes the rollups in the work bucket.
type Store struct {
	Archive    auditlog.Archive
	WorkBucket *gcs.Bucket // if nil, Replay reads only the content of each record
	Clock      clock.Clock

	maxPartSize int // defaultMaxPartSize if zero
}

func (s Store) getMaxPartSize() int { return cmp.Or(s.maxPartSize, defaultMaxPartSize) }

// MarkDayStale must be called after record is stored. It queues a task if record is late.
func (s Store) MarkDayStale(ctx context.Context, record audit.Record) error {
	now := s.Clock.Now()
	if now.Before(record.Time.Truncate(audit.Day).Add(audit.Day + lateThreshold)) {
		return nil
	}
	key := audit.DayPrefix(record.Time) + now.Truncate(lateTaskInterval).Format(time.RFC3339)
	_, err := tasks.Queue{Bucket: s.WorkBucket}.Add(ctx, lateRecordTask, key, now, nil)
	return err
}

// getCompletionTime returns the time by which all records that share a lateRecordTask are stored.
func getCompletionTime(task tasks.Task) time.Time {
	return task.AddedAt.Add(lateTaskInterval + maxClockSkew)
}

// day is the rollup status of one UTC day that has records.
type day struct {
	start time.Time
	parts []part // sorted, and together they cover all names
}

// listDays returns the days that have records and start by end, in ascending order. The caller
// must list pending first: a sweep deletes tasks only after it has written the rollups.
func (s Store) listDays(ctx context.Context, pending map[tasks.Kind][]tasks.Task, end time.Time) ([]day, error) {
	starts, err := s.Archive.ListDays(ctx)
	if err != nil {
		return nil, err
	}
	partsByDate, err := s.listStoredParts(ctx)
	if err != nil {
		return nil, err
	}
	staleUntil := map[string]time.Time{}
	for _, task := range pending[lateRecordTask] { // oldest first
		date, _, _ := strings.Cut(strings.TrimPrefix(task.Key, audit.ObjectPrefix), "/")
		staleUntil[date] = getCompletionTime(task)
	}
	var days []day
	var carriedStaleUntil time.Time
	areEarlierDaysFinal := true
	for _, start := range slices.DeleteFunc(starts, end.Before) {
		date := start.Format(time.DateOnly)
		if staleUntil[date].After(carriedStaleUntil) {
			carriedStaleUntil = staleUntil[date]
		}
		parts := fillGaps(partsByDate[date])
		for i, p := range parts {
			parts[i].hasAllRecords = p.isFinal && !p.builtAt.Before(staleUntil[date])
			parts[i].hasValidCarried = p.isFinal && !p.builtAt.Before(carriedStaleUntil) && areEarlierDaysFinal
		}
		areEarlierDaysFinal = areEarlierDaysFinal && !slices.ContainsFunc(parts, func(p part) bool { return !p.isFinal })
		days = append(days, day{start, parts})
	}
	return days, nil
}

// fillGaps returns sorted parts that cover all names exactly once. It adds a
// part without an object for each range that no stored part covers.
func fillGaps(stored []part) []part {
	if len(stored) > 1 {
		// An unsplit rollup next to split parts was left by a concurrent sweep.
		stored = slices.DeleteFunc(stored, func(p part) bool { return p.nameRange == nameRange{} })
	}
	slices.SortFunc(stored, func(a, b part) int { return cmp.Compare(a.from, b.from) })
	var parts []part
	var next string
	for _, p := range stored {
		if p.from < next {
			continue
		}
		if p.from > next {
			parts = append(parts, part{nameRange: nameRange{next, p.from}})
		}
		if parts, next = append(parts, p), p.to; next == "" {
			return parts
		}
	}
	return append(parts, part{from: next})
}
