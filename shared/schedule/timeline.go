package schedule

import (
	"math"
	"slices"
	"sync/atomic"
	"time"
)

// Internally, this package represents timestamps as Unix seconds.
const (
	secondsPerDay = 24 * 60 * 60

	unboundedStart int64 = math.MinInt64
	unboundedEnd   int64 = math.MaxInt64

	// year10000 is the first timestamp that RFC 3339 cannot represent.
	year10000 = 253402300800
)

// toTime converts timestamp to UTC. An unbounded start or end becomes the zero time.
func toTime(timestamp int64) time.Time {
	if timestamp == unboundedStart || timestamp >= year10000 {
		return time.Time{}
	}
	return time.Unix(timestamp, 0).UTC()
}

// MaxTime returns the latest of times, which must not be empty.
func MaxTime(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

// timeline is the union of the windows of its rules, and of the gaps shorter than minSleep between them.
type timeline struct {
	rules       []*rule
	minSleep    int64 // in seconds
	includeLead bool
}

// isGapTooShort reports whether the gap from one window's end to the next window's start is not slept.
func (l timeline) isGapTooShort(start, end int64) bool { return end-l.minSleep < start }

// getEffectiveStart returns the start of window w of rule r, minus the lead if includeLead is set.
func (l timeline) getEffectiveStart(r *rule, w interval) int64 {
	if l.includeLead {
		return w.start - r.leadSeconds
	}
	return w.start
}

// getPhase returns the phase at t and its end. The end is unboundedEnd for an
// awake phase that extends beyond limit.
func (l timeline) getPhase(t, limit int64) (Phase, int64) {
	if slices.ContainsFunc(l.rules, (*rule).isAlwaysAwake) {
		return Awake, unboundedEnd
	}
	for end := t; ; {
		previousEnd, nextStart, gapEnd := end, unboundedEnd, unboundedEnd
		for _, r := range l.rules {
			w := r.findNextWindow(end)
			if start := l.getEffectiveStart(r, w); start <= end {
				end = w.end
			} else {
				nextStart, gapEnd = min(nextStart, start), min(gapEnd, w.start)
			}
		}
		if end == previousEnd && l.minSleep > 0 && l.isGapTooShort(l.findAsleepStart(end), gapEnd) {
			end = gapEnd
		}
		switch {
		case end == t && nextStart >= year10000:
			return Asleep, unboundedEnd
		case end == t:
			return Asleep, nextStart
		case end == previousEnd:
			return Awake, end
		case end > limit:
			return Awake, unboundedEnd
		}
	}
}

// findAwakeStart returns the start of the awake phase that contains t, and the
// start of its first window. Both are unboundedStart if the phase began before limit.
func (l timeline) findAwakeStart(t, limit int64) (start, readyBy int64) {
	if slices.ContainsFunc(l.rules, (*rule).isAlwaysAwake) {
		return unboundedStart, unboundedStart
	}
	for start = t; start >= limit; {
		previousStart := start
		readyBy = unboundedEnd
		for _, r := range l.rules {
			// A window that ends exactly at start belongs to the same phase.
			w := r.findNextWindow(start - 1)
			start, readyBy = min(start, l.getEffectiveStart(r, w)), min(readyBy, w.start)
		}
		if start != previousStart {
			continue
		}
		if l.minSleep == 0 {
			return start, readyBy
		}
		if start = l.findAsleepStart(start); !l.isGapTooShort(start, readyBy) {
			return previousStart, readyBy
		}
	}
	return unboundedStart, unboundedStart
}

// findAsleepStart returns the start of the gap between windows that contains t.
func (l timeline) findAsleepStart(t int64) int64 {
	start := unboundedStart
	for _, r := range l.rules {
		start = max(start, r.findLastWindowEnd(t))
	}
	return start
}

// computeHorizon returns how many seconds to search for the bounds of an awake
// phase, which may be unbounded: ten years or 20,000 windows, whichever is
// shorter, and at least two weeks.
func (l timeline) computeHorizon() int64 {
	windowsPerWeek := 0
	for _, r := range l.rules {
		windowsPerWeek += len(r.monthly) + len(r.dated) // an overestimate, unless a dated window spans many days
		for _, windows := range r.week {
			windowsPerWeek += len(windows)
		}
	}
	weeks := max(2, min(522, 20_000/windowsPerWeek))
	return int64(weeks) * 7 * secondsPerDay
}

// period is one complete occurrence of a phase, including the lead.
type period struct {
	phase               Phase
	start, readyBy, end int64
	searchOrigin        int64 // the UTC midnight from which the horizon is measured
}

// periodCache holds the most recently computed periods, because a tick repeats
// the same queries for every cluster on a schedule. It does not affect results.
type periodCache struct {
	slots     [4]atomic.Pointer[period]
	nextIndex atomic.Uint32
}

func (s *Schedule) getPeriod(t int64) *period {
	origin := t - t%secondsPerDay
	for i := range s.cache.slots {
		if cached := s.cache.slots[i].Load(); cached != nil && cached.searchOrigin == origin && cached.start <= t && t < cached.end {
			return cached
		}
	}
	line := timeline{rules: s.rules, minSleep: s.minSleep, includeLead: true}
	horizon := line.computeHorizon()
	p := &period{searchOrigin: origin, readyBy: unboundedStart}
	if p.phase, p.end = line.getPhase(t, origin+horizon); p.phase == Awake {
		p.start, p.readyBy = line.findAwakeStart(t, origin-horizon)
	} else {
		p.start = line.findAsleepStart(t)
	}
	s.cache.slots[s.cache.nextIndex.Add(1)%uint32(len(s.cache.slots))].Store(p)
	return p
}
