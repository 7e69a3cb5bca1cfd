package schedule

import (
	"cmp"
	"iter"
	"slices"
	"sort"
	"time"
)

// interval is the half-open range [start, end).
type interval struct{ start, end int64 }

// mergeIntervals sorts intervals in place and merges those that overlap or are adjacent.
func mergeIntervals(intervals []interval) []interval {
	slices.SortFunc(intervals, func(a, b interval) int { return cmp.Compare(a.start, b.start) })
	merged := intervals[:0]
	for _, next := range intervals {
		if last := len(merged) - 1; last >= 0 && next.start <= merged[last].end {
			merged[last].end = max(merged[last].end, next.end)
		} else {
			merged = append(merged, next)
		}
	}
	return merged
}

// noWindow is the next window of a rule whose last dated window has ended.
var noWindow = interval{unboundedEnd, unboundedEnd}

// rule is a compiled [Spec]: windows in one time zone. Weekly windows and month
// rules recur, except on days off. Dated windows apply on any day.
type rule struct {
	location       *time.Location
	week           [7][]interval // by weekday, in wall-clock seconds since midnight; merged
	monthly, dated []Window
	datedDays      DateSet // the days of all dated windows
	holidays       DateSet
	calendar       *Calendar
	workingDays    DateSet // exceptions to calendar
	leadSeconds    int64
	isRecurring    bool // has a weekly window or a month rule
	coversFullWeek bool
}

func newRule(spec Spec) *rule {
	if len(spec.Awake) == 0 {
		panic("schedule: no windows or sleep times")
	}
	r := &rule{
		location: spec.Location, holidays: NewDateSet(spec.Holidays), calendar: spec.Calendar,
		workingDays: NewDateSet(spec.WorkingDays), leadSeconds: int64(spec.Lead / time.Second),
	}
	var datedRanges []DateRange
	for _, w := range spec.Awake {
		switch {
		case w.days.isDated():
			r.dated, datedRanges = append(r.dated, w), append(datedRanges, w.days.dates)
		case w.days.isMonthRule():
			r.monthly = append(r.monthly, w)
		default:
			for weekday := range r.week {
				if w.days.weekdays.hasDay(time.Weekday(weekday)) {
					r.week[weekday] = append(r.week[weekday], w.toInterval())
				}
			}
		}
	}
	r.datedDays, r.isRecurring = NewDateSet(datedRanges), len(r.dated) < len(spec.Awake)
	// The eighth day joins Sunday's windows with those that extend past Saturday midnight.
	var weekWindows []interval
	for day := range int64(8) {
		r.week[day%7] = mergeIntervals(r.week[day%7])
		for _, w := range r.week[day%7] {
			weekWindows = append(weekWindows, interval{day*secondsPerDay + w.start, day*secondsPerDay + w.end})
		}
	}
	r.coversFullWeek = slices.ContainsFunc(mergeIntervals(weekWindows), func(i interval) bool { return i.end-i.start >= 7*secondsPerDay })
	return r
}

// toInterval returns the times of w in wall-clock seconds since midnight.
func (w Window) toInterval() interval { return interval{w.from * 60, w.to * 60} }

func (r *rule) isAlwaysAwake() bool {
	return r.coversFullWeek && len(r.holidays.ranges) == 0 && r.calendar == nil
}

// findNextWindow returns the earliest window that ends after t, or noWindow.
func (r *rule) findNextWindow(t int64) interval {
	// The previous day's window may extend past t.
	for day := range r.iterateWindowDays(r.getLocalDay(t)-1, +1) {
		_, remaining := r.partitionWindows(day, t)
		for _, wallClock := range remaining {
			if w, ok := r.resolveWindow(day, wallClock); ok {
				return w
			}
		}
	}
	return noWindow
}

// isWithinLead reports whether the next window starts no later than one lead after t.
func (r *rule) isWithinLead(t int64) bool { return r.findNextWindow(t).start-r.leadSeconds <= t }

// findLastWindowEnd returns the latest window end at or before t, or unboundedStart.
func (r *rule) findLastWindowEnd(t int64) int64 {
	last := unboundedStart
	// Start at the next day: if the clock was set back across midnight, that day has already begun once.
	for day := range r.iterateWindowDays(r.getLocalDay(t)+1, -1) {
		// A window can end after those of the next day, so check one more day after the first match.
		isLastIteration := last != unboundedStart
		ended, _ := r.partitionWindows(day, t)
		for _, wallClock := range slices.Backward(ended) {
			if w, ok := r.resolveWindow(day, wallClock); ok {
				last = max(last, w.end)
				break
			}
		}
		if isLastIteration {
			break
		}
	}
	return last
}

// partitionWindows splits the windows of day into those that end at or before t, and the rest.
func (r *rule) partitionWindows(day, t int64) (ended, remaining []interval) {
	windows := r.listWindows(day)
	i := sort.Search(len(windows), func(i int) bool { return resolveWallTime(r.location, day*secondsPerDay+windows[i].end) > t })
	return windows[:i], windows[i:]
}

// resolveWindow converts a wall-clock window on day to Unix seconds. It returns
// false if the window lies entirely within a daylight saving gap.
func (r *rule) resolveWindow(day int64, wallClock interval) (interval, bool) {
	w := interval{resolveWallTime(r.location, day*secondsPerDay+wallClock.start), resolveWallTime(r.location, day*secondsPerDay+wallClock.end)}
	return w, w.start < w.end || wallClock.start == wallClock.end
}

// listWindows returns the merged wall-clock windows that start on day. The caller must not modify them.
func (r *rule) listWindows(day int64) []interval {
	var weekly, others []interval
	if !r.isDayOff(day) {
		weekly = r.week[getWeekday(day)]
		for _, w := range r.monthly {
			if w.days.matchesMonthRule(day) {
				others = append(others, w.toInterval())
			}
		}
	}
	for _, w := range r.dated {
		if w.days.dates.hasDay(day) {
			others = append(others, w.toInterval())
		}
	}
	if len(others) == 0 {
		return weekly
	}
	return mergeIntervals(append(others, weekly...))
}

// iterateWindowDays yields the days on which a window starts, from firstDay forward
// (step +1) or backward (step -1). It skips a holiday range in one iteration.
func (r *rule) iterateWindowDays(firstDay, step int64) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		for day := firstDay; ; day += step {
			datedDay, hasDatedDay := r.datedDays.findNearestDay(day, step)
			day = r.holidays.skipDays(day, step)
			switch {
			case hasDatedDay && (!r.isRecurring || (day-datedDay)*step >= 0):
				day = datedDay
			case !r.isRecurring:
				return
			case !r.hasRecurringWindow(day) || r.isDayOff(day):
				continue
			}
			if !yield(day) {
				return
			}
		}
	}
}

// hasRecurringWindow reports whether a weekly window or month rule selects day, even if it is a day off.
func (r *rule) hasRecurringWindow(day int64) bool {
	return len(r.week[getWeekday(day)]) > 0 || slices.ContainsFunc(r.monthly, func(w Window) bool { return w.days.matchesMonthRule(day) })
}

func (r *rule) isDayOff(day int64) bool {
	return r.holidays.hasDay(day) || r.calendar.isDayOff(day) && !r.workingDays.hasDay(day)
}

func (r *rule) getLocalDay(t int64) int64 { return toDayNumber(time.Unix(t, 0).In(r.location)) }
