package schedule

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
)

const minutesPerDay = 24 * 60

// Window is a time range on selected days. A window that crosses midnight
// belongs to the day on which it starts.
type Window struct {
	days     daySelector
	from, to int64 // wall-clock minutes since midnight; to may exceed minutesPerDay
}

// IsWeekly reports whether w has neither a month rule nor dates.
func (w Window) IsWeekly() bool { return !w.days.isDated() && !w.days.isMonthRule() }

// WeeklyTime is a time of day on a set of weekdays.
type WeeklyTime struct {
	days   weekdaySet
	minute int64
}

var (
	timeOfDayPattern = regexp.MustCompile(`^(\d\d?):(\d\d)$`)
	// timesStartPattern finds the first time of day, which ends the days of a window.
	timesStartPattern = regexp.MustCompile(`\d+:`)
	datePattern       = regexp.MustCompile(`^\d{4}-\d\d?-\d\d?$`)
)

// ParseWindow parses a window such as "Mon-Fri 07:00-20:00", "Sat,Sun 22:00-02:00",
// "last weekday 18:00-06:00", "day 1-5 06:00-09:00" or "2027-05-31 18:00-06:00".
func ParseWindow(text string) (Window, error) {
	w, err := parseWindow(text)
	if err != nil {
		return Window{}, fmt.Errorf("invalid window %q: %w", text, err)
	}
	return w, nil
}

func parseWindow(text string) (w Window, err error) {
	const example = "Mon-Fri 07:00-20:00"
	days, times, err := parseDayPrefix(text, example)
	if err != nil {
		return w, err
	}
	from, to, ok := strings.Cut(times, "-")
	if !ok || strings.Contains(to, "-") {
		return w, fmt.Errorf("expected one start time and one end time, as in %q", example)
	}
	w.days = days
	if w.from, err = parseTimeOfDay(from); err != nil {
		return w, err
	}
	if w.to, err = parseTimeOfDay(to); err != nil {
		return w, err
	}
	switch {
	case w.from == minutesPerDay:
		return w, errors.New("the start time cannot be 24:00: use 00:00 on the next day")
	case w.from == w.to:
		return w, errors.New("the start time equals the end time: for a full day, use 00:00-24:00")
	case w.to < w.from:
		w.to += minutesPerDay
	}
	return w, nil
}

// ParseWeeklyTime parses weekdays and a time of day, such as "Mon-Sun 20:00".
func ParseWeeklyTime(text string) (WeeklyTime, error) {
	const example = "Mon-Sun 20:00"
	days, timeOfDay, err := parseDayPrefix(text, example)
	var minute int64
	switch {
	case err != nil:
	case days.isDated() || days.isMonthRule():
		err = fmt.Errorf("expected weekdays, as in %q; month rules and dates belong under awake", example)
	case strings.Contains(timeOfDay, "-"):
		err = fmt.Errorf("expected a single time, as in %q; a time range belongs under awake", example)
	default:
		minute, err = parseTimeOfDay(timeOfDay)
	}
	if err != nil {
		return WeeklyTime{}, fmt.Errorf("invalid sleep time %q: %w", text, err)
	}
	return WeeklyTime{days.weekdays, minute}, nil
}

// ParseDateRange parses a date such as 2027-03-26, or an inclusive range such as 2027-12-24..2027-12-31.
func ParseDateRange(text string) (dates DateRange, err error) {
	first, last, isRange := strings.Cut(normalizePunctuation(text), "..")
	if !isRange {
		last = first
	}
	if dates.first, err = parseDate(first); err != nil {
		return DateRange{}, err
	}
	if dates.last, err = parseDate(last); err != nil {
		return DateRange{}, err
	}
	if dates.last < dates.first {
		return DateRange{}, fmt.Errorf("date range %q ends before it starts: check the years, and put the earlier date first", text)
	}
	return dates, nil
}

// normalizePunctuation replaces Unicode dashes and spaces, which word processors insert, with ASCII ones.
func normalizePunctuation(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.Is(unicode.Dash, r):
			return '-'
		case unicode.IsSpace(r):
			return ' '
		}
		return r
	}, text)
}

// parseDayPrefix parses the days at the start of text, and returns the remaining text as times.
func parseDayPrefix(text, example string) (days daySelector, times string, err error) {
	text = strings.TrimSpace(normalizePunctuation(text))
	match := timesStartPattern.FindStringIndex(text)
	switch {
	case match == nil:
		return days, "", fmt.Errorf("missing time: use the 24-hour clock and the format %q, in quotes if the days contain a comma", example)
	case match[0] == 0:
		return days, "", fmt.Errorf("missing weekdays: use the format %q", example)
	}
	days, err = parseDaySelector(strings.TrimSpace(text[:match[0]]))
	return days, text[match[0]:], err
}

// parseTimeOfDay parses HH:MM and returns the minutes since midnight.
func parseTimeOfDay(text string) (int64, error) {
	text = strings.TrimSpace(text)
	if match := timeOfDayPattern.FindStringSubmatch(text); match != nil {
		hour, _ := strconv.ParseInt(match[1], 10, 64)
		minute, _ := strconv.ParseInt(match[2], 10, 64)
		if total := hour*60 + minute; minute < 60 && total <= minutesPerDay {
			return total, nil
		}
	}
	return 0, fmt.Errorf("%q is not a time: use the 24-hour clock, from 00:00 to 24:00", text)
}

// parseDate parses YYYY-MM-DD and returns its day number.
func parseDate(text string) (int64, error) {
	text = strings.TrimSpace(text)
	if !datePattern.MatchString(text) {
		return 0, fmt.Errorf("%q is not a date: use YYYY-MM-DD, as in 2027-03-26, or a range, as in 2027-12-24..2027-12-31", text)
	}
	date, err := time.Parse("2006-1-2", text)
	if err != nil || date.Year() < 1970 {
		return 0, fmt.Errorf("date %q is out of range: check the year, month and day (YYYY-MM-DD)", text)
	}
	return toDayNumber(date), nil
}
