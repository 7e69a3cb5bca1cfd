package schedule

import (
	"slices"
	"time"
)

// ListedHolidayName is the name of a date that is listed under holidays and is not a public holiday.
const ListedHolidayName = "Company holiday"

// HasCalendar reports whether the schedule or any of its members has public_holidays.
func (s *Schedule) HasCalendar() bool {
	return slices.ContainsFunc(s.rules, func(r *rule) bool { return r.calendar != nil })
}

// ListHolidays returns, in date order, the days off of the schedule and its members
// whose local dates overlap [from, to). It includes those on a weekend.
func (s *Schedule) ListHolidays(from, to time.Time) []Holiday {
	return s.collectHolidays(from, to, (*rule).listDayOffNames)
}

// FindHoliday returns the holiday because of which a window does not start on the
// local date of t. It returns false for a nil schedule.
func (s *Schedule) FindHoliday(t time.Time) (Holiday, bool) {
	if s == nil {
		return Holiday{}, false
	}
	for _, r := range s.rules {
		if day := r.getLocalDay(t.Unix()); r.isDayOff(day) && r.hasRecurringWindow(day) {
			return r.listDayOffNames(day)[0], true
		}
	}
	return Holiday{}, false
}

// ListEstimatedHolidays returns, in date order, the estimated holidays in
// [from, to) on which a window starts because they are treated as working days.
func (s *Schedule) ListEstimatedHolidays(from, to time.Time) []Holiday {
	return s.collectHolidays(from, to, func(r *rule, day int64) []Holiday {
		if r.isDayOff(day) || r.workingDays.hasDay(day) || !r.hasRecurringWindow(day) {
			return nil
		}
		return r.calendar.listHolidaysOn(day)
	})
}

// collectHolidays returns the sorted, distinct results of list for each rule and each of its local days in [from, to).
func (s *Schedule) collectHolidays(from, to time.Time, list func(r *rule, day int64) []Holiday) (holidays []Holiday) {
	for _, r := range s.rules {
		for day, lastDay := r.getLocalDay(from.Unix()), r.getLocalDay(to.Unix()-1); day <= lastDay; day++ {
			holidays = append(holidays, list(r, day)...)
		}
	}
	slices.SortFunc(holidays, compareHolidays)
	return slices.Compact(holidays)
}

// listDayOffNames returns at least one holiday if day is a day off, and otherwise none.
func (r *rule) listDayOffNames(day int64) []Holiday {
	if !r.isDayOff(day) {
		return nil
	}
	holidays := slices.Clone(r.calendar.listHolidaysOn(day))
	if len(holidays) == 0 {
		return []Holiday{{Date: toDate(day), Name: ListedHolidayName}}
	}
	for i := range holidays {
		holidays[i].IsEstimated = false // an estimated date is a day off only if holidays confirms it
	}
	return holidays
}

// ListIneffectiveWorkingDays returns the ranges of working_days that contain no public
// holiday on which a window would start. It returns nil for a combined schedule.
func (s *Schedule) ListIneffectiveWorkingDays() (ranges []DateRange) {
	r := s.rules[0]
	if s.isCombined || r.calendar == nil {
		return nil
	}
	for _, days := range r.workingDays.ranges {
		dates := DateRange{days.start, days.end - 1}
		if !slices.ContainsFunc(r.calendar.holidays, func(holiday Holiday) bool {
			day := toDayNumber(holiday.Date)
			return dates.hasDay(day) && r.hasRecurringWindow(day)
		}) {
			ranges = append(ranges, dates)
		}
	}
	return ranges
}
