package console

import (
	"fmt"
	"time"

	"example.com/curfew/shared/format"
)

const (
	daysPerWeek   = 7
	minutesPerDay = 24 * 60
)

// spanKind is the CSS class of a span.
type spanKind string

const (
	spanAwake       spanKind = "awake"
	spanAsleep      spanKind = "asleep"
	spanOffSchedule spanKind = "off-schedule"
	spanFailure     spanKind = "failure"
)

// span is an interval in which a target or a schedule has one state.
type span struct {
	From, To  time.Time
	Kind      spanKind
	IsPlanned bool
	Tooltip   string
}

// track is the geometry of the spans in consecutive days. All positions are SVG percentages.
type track struct {
	Bars      []bar
	GridLines []string
	Now       string // empty unless the track contains the current time
}

type bar struct {
	span
	X, Width string
}

// newTrack lays out the dayCount days from start, with columnCount equal columns. Positions follow the
// wall clock in the time zone of start, so that they match the axis on a day with 23 or 25 hours.
func newTrack(start time.Time, dayCount, columnCount int, spans []span, now time.Time) track {
	getPosition := func(t time.Time) float64 {
		t = t.In(start.Location())
		minutes := countDays(start, t)*minutesPerDay + t.Hour()*60 + t.Minute()
		return min(max(float64(minutes)/float64(dayCount*minutesPerDay), 0), 1)
	}
	var result track
	for _, s := range spans {
		if left, right := getPosition(s.From), getPosition(s.To); left < right {
			result.Bars = append(result.Bars, bar{s, formatPercent(left), formatPercent(right - left)})
		}
	}
	for column := range columnCount + 1 {
		result.GridLines = append(result.GridLines, formatPercent(float64(column)/float64(columnCount)))
	}
	if !now.Before(start) && now.Before(format.GetStartOfDay(start, dayCount)) {
		result.Now = formatPercent(getPosition(now))
	}
	return result
}

func formatPercent(fraction float64) string { return fmt.Sprintf("%.2f%%", 100*fraction) }
