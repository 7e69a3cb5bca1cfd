package render

import (
	"fmt"
	"io"
	"strings"
	"time"

	"example.com/curfew/shared/format"
	"example.com/curfew/shared/schedule"
)

const (
	minutesPerDay     = 24 * 60
	previewDateLayout = "Mon _2 Jan 2006"
)

// interval is the half-open time range [from, to).
type interval struct{ from, to time.Time }

// WritePreview writes a row for each day in [from, to), in the schedule's time zone,
// and the total hours asleep. The lead time is not included.
func WritePreview(out io.Writer, s *schedule.Schedule, from, to time.Time) {
	from, to = from.In(s.Location()), to.In(s.Location())
	awake, timeAsleep := listAwakeIntervals(s.ListTransitions(from, to), to), to.Sub(from)
	for _, window := range awake {
		timeAsleep -= window.to.Sub(window.from)
	}
	table := Table{{s.Location().String(), "0     6     12    18", "AWAKE", ""}}
	holidayNames := map[string][]string{} // by date
	for _, holiday := range s.ListHolidays(from, to) {
		date := holiday.Date.Format(previewDateLayout)
		holidayNames[date], table[0][3] = append(holidayNames[date], holiday.Name), "HOLIDAY"
	}
	for start := format.GetStartOfDay(from, 0); start.Before(to); start = format.GetStartOfDay(start, 1) {
		day := interval{start, format.GetStartOfDay(start, 1)}
		var windows []interval
		for len(awake) > 0 && awake[0].from.Before(day.to) {
			windows = append(windows, awake[0])
			if awake[0].to.After(day.to) {
				break
			}
			awake = awake[1:]
		}
		date := start.Format(previewDateLayout)
		table.AddRow(date, day.formatBar(windows, interval{from, to}), FormatCell(day.formatWindows(windows)), strings.Join(holidayNames[date], ", "))
	}
	table.Write(out, "")
	WriteHeadingf(out, "Schedule %s is asleep for %s of %s hours (%.0f%%).", s.Name, formatPreviewHours(timeAsleep), formatPreviewHours(to.Sub(from)), 100*timeAsleep.Hours()/to.Sub(from).Hours())
	if s.IsSleepOnly() {
		WriteLinef(out, "Its clusters wake only on request, and sleep again at the next sleep_at time.")
	}
}

// WriteCalendarNotes lists the dates in [from, to) that may be public holidays but are treated as working days.
func WriteCalendarNotes(out io.Writer, s *schedule.Schedule, from, to time.Time) {
	var estimates Table
	for _, holiday := range s.ListEstimatedHolidays(from, to) {
		estimates.AddRow(holiday.Date.Format(previewDateLayout), holiday.Name+" (estimated)")
	}
	estimates.WriteSection(out, "These holiday dates are estimated, so they are working days. Add each to holidays when it is official:")
	firstYear, lastYear := from.In(s.Location()).Year(), to.Add(-1).In(s.Location()).Year()
	if s.HasCalendar() && (firstYear < schedule.FirstCalendarYear || lastYear > schedule.LastCalendarYear) {
		WriteHeadingf(out, "public_holidays covers only %d to %d. Holidays in other years are working days.", schedule.FirstCalendarYear, schedule.LastCalendarYear)
	}
}

func listAwakeIntervals(transitions []schedule.Transition, end time.Time) []interval {
	var intervals []interval
	for i, transition := range transitions {
		if transition.Phase != schedule.Awake {
			continue
		}
		window := interval{transition.At, end}
		if i+1 < len(transitions) {
			window.to = transitions[i+1].At
		}
		intervals = append(intervals, window)
	}
	return intervals
}

// getMinuteOfDay returns the wall-clock minute of t, clamped to the day.
func (day interval) getMinuteOfDay(t time.Time) int {
	switch t = t.In(day.from.Location()); {
	case t.Before(day.from):
		t = day.from // 01:00 if daylight saving time starts at midnight
	case !t.Before(day.to):
		return minutesPerDay
	}
	return 60*t.Hour() + t.Minute()
}

func (day interval) formatWindows(windows []interval) string {
	texts := make([]string, len(windows))
	for i, window := range windows {
		from, to := day.getMinuteOfDay(window.from), day.getMinuteOfDay(window.to)
		texts[i] = fmt.Sprintf("%02d:%02d-%02d:%02d", from/60, from%60, to/60, to%60)
	}
	return strings.Join(texts, ", ")
}

// formatBar returns one character per hour of the day; hours outside period are blank.
func (day interval) formatBar(windows []interval, period interval) string {
	var bar strings.Builder
	for hourStart := 0; hourStart < minutesPerDay; hourStart += 60 {
		countOverlapMinutes := func(other interval) int {
			return max(0, min(day.getMinuteOfDay(other.to), hourStart+60)-max(day.getMinuteOfDay(other.from), hourStart))
		}
		awakeMinutes := 0
		for _, window := range windows {
			awakeMinutes += countOverlapMinutes(window)
		}
		switch {
		case countOverlapMinutes(period) == 0:
			bar.WriteRune(' ')
		case awakeMinutes == 0:
			bar.WriteRune('·')
		case awakeMinutes < 60:
			bar.WriteRune('▒')
		default:
			bar.WriteRune('█')
		}
	}
	return bar.String()
}

func formatPreviewHours(d time.Duration) string {
	return strings.TrimSuffix(fmt.Sprintf("%.1f", d.Hours()), ".0")
}
