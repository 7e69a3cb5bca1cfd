package format

import "time"

// FormatLocalTime formats t in the time zone of now, with only the date fields
// needed to be unambiguous relative to now: Mon 06:45 CET, or Mon 29 Mar 06:45 CEST.
func FormatLocalTime(t, now time.Time) string {
	const weekdayOnlyRange = 5 * 24 * time.Hour
	switch t = t.In(now.Location()); {
	case t.Sub(now).Abs() < weekdayOnlyRange:
		return t.Format("Mon 15:04 MST")
	case t.Year() == now.Year():
		return t.Format("Mon 2 Jan 15:04 MST")
	}
	return t.Format("Mon 2 Jan 2006 15:04 MST")
}

// GetStartOfDay returns the first instant of the date dayOffset days after t, in the time zone of t.
func GetStartOfDay(t time.Time, dayOffset int) time.Time {
	year, month, day := t.Date()
	start := time.Date(year, month, day+dayOffset, 0, 0, 0, 0, t.Location())
	// If daylight saving skips midnight, time.Date may return a time on the previous day.
	if start.Hour() > 12 {
		_, start = start.ZoneBounds()
	}
	return start
}
