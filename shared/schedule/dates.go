package schedule

import (
	"cmp"
	"slices"
	"time"
)

// DateRange is an inclusive range of local dates.
type DateRange struct{ first, last int64 } // day numbers: days since 1970-01-01

// NewDateRange returns the range from the date of first to the date of last, each in its own time zone.
func NewDateRange(first, last time.Time) DateRange {
	return DateRange{toDayNumber(first), toDayNumber(last)}
}

// String returns the form that [ParseDateRange] accepts.
func (r DateRange) String() string {
	text := toDate(r.first).Format(time.DateOnly)
	if r.last != r.first {
		text += ".." + toDate(r.last).Format(time.DateOnly)
	}
	return text
}

func (r DateRange) hasDay(day int64) bool { return r.first <= day && day <= r.last }

// DateSet is a set of local dates.
type DateSet struct{ ranges []interval } // in day numbers; merged

// NewDateSet returns the union of ranges.
func NewDateSet(ranges []DateRange) DateSet {
	var intervals []interval
	for _, dates := range ranges {
		intervals = append(intervals, interval{dates.first, dates.last + 1})
	}
	return DateSet{mergeIntervals(intervals)}
}

// Overlaps reports whether s contains at least one of dates.
func (s DateSet) Overlaps(dates DateRange) bool {
	next, ok := s.findNearestDay(dates.first, +1)
	return ok && next <= dates.last
}

// search returns the index of the first range that does not end before day, and whether it contains day.
func (s DateSet) search(day int64) (index int, hasDay bool) {
	index, _ = slices.BinarySearchFunc(s.ranges, day, func(r interval, day int64) int { return cmp.Compare(r.end-1, day) })
	return index, index < len(s.ranges) && s.ranges[index].start <= day
}

func (s DateSet) hasDay(day int64) bool {
	_, hasDay := s.search(day)
	return hasDay
}

// findNearestDay returns the nearest day in s, searching from day forward (step +1) or backward (step -1).
func (s DateSet) findNearestDay(day, step int64) (nearest int64, ok bool) {
	switch i, hasDay := s.search(day); {
	case hasDay:
		return day, true
	case step > 0 && i < len(s.ranges):
		return s.ranges[i].start, true
	case step < 0 && i > 0:
		return s.ranges[i-1].end - 1, true
	}
	return 0, false
}

// skipDays returns the nearest day that is not in s, searching from day forward (step +1) or backward (step -1).
func (s DateSet) skipDays(day, step int64) int64 {
	switch i, hasDay := s.search(day); {
	case !hasDay:
		return day
	case step > 0:
		return s.ranges[i].end
	default:
		return s.ranges[i].start - 1
	}
}

// toDayNumber returns the day number of t in t's own time zone.
func toDayNumber(t time.Time) int64 {
	year, month, day := t.Date()
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay
}

func toDate(day int64) time.Time { return time.Unix(day*secondsPerDay, 0).UTC() }

func getWeekday(day int64) time.Weekday { return toDate(day).Weekday() }
