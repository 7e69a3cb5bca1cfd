package console

import (
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/curfew/shared/format"
	"example.com/curfew/shared/schedule"
)

const (
	schedulesPageSize = 12
	maxWeekOffset     = 52
	// The holidays below a grid are the next maxUpcomingHolidays within a year.
	maxUpcomingHolidays = 4
	columnsPerDay       = 8
)

type scheduleGrid struct {
	Name, Zone  string
	IsSleepOnly bool
	Days        []scheduleDay
	Holidays    []schedule.Holiday // after the displayed week
}

type scheduleDay struct {
	Date           time.Time
	IsToday        bool
	Hours, Holiday string
	Track          track
}

type schedulesPage struct {
	layout
	From, To   time.Time // the first and the last displayed day
	WeekLinks  []link
	Schedules  []scheduleGrid
	Pagination pagination
	ConfigErr  error // why the stored config is invalid
}

func (h *handler) serveSchedules(w http.ResponseWriter, r *http.Request) error {
	v := h.loadViewer(r)
	if v.stored.Unreachable {
		return v.stored.Err
	}
	offset, _ := strconv.Atoi(r.URL.Query().Get("week"))
	offset = min(max(offset, -maxWeekOffset), maxWeekOffset)
	daysSinceMonday := (int(v.Now.Weekday()) + daysPerWeek - 1) % daysPerWeek
	monday := format.GetStartOfDay(v.Now, offset*daysPerWeek-daysSinceMonday)
	page := schedulesPage{layout: h.newLayout(v, "Schedules", "Schedules"), From: monday, To: format.GetStartOfDay(monday, daysPerWeek-1), WeekLinks: []link{
		{Label: "← Previous", URL: replaceParameter(r, "week", strconv.Itoa(offset-1))},
		{Label: "This week", URL: replaceParameter(r, "week", ""), IsCurrent: offset == 0},
		{Label: "Next →", URL: replaceParameter(r, "week", strconv.Itoa(offset+1))},
	}}
	if v.stored.IsBroken() {
		page.ConfigErr = v.stored.Err
	}
	names := slices.Sorted(maps.Keys(v.Config.Schedules))
	if name := r.URL.Query().Get("name"); v.Config.Schedules[name] != nil {
		names = []string{name}
	}
	names, page.Pagination = paginate(r, names, schedulesPageSize)
	for _, name := range names {
		page.Schedules = append(page.Schedules, newScheduleGrid(v, name, monday))
	}
	return h.assets.writePage(w, http.StatusOK, "schedules", page)
}

func newScheduleGrid(v *viewer, name string, monday time.Time) scheduleGrid {
	s := v.Config.Schedules[name]
	grid := scheduleGrid{Name: name, Zone: s.Location().String(), IsSleepOnly: s.IsSleepOnly()}
	// The hours are in the viewer's time zone, but a holiday stays on its date in the schedule's calendar.
	firstDay := time.Date(monday.Year(), monday.Month(), monday.Day(), 12, 0, 0, 0, s.Location())
	holidayByOffset := map[int]string{}
	for _, holiday := range s.ListHolidays(format.GetStartOfDay(firstDay, 0), firstDay.AddDate(1, 0, 0)) {
		if offset := countDays(firstDay, holiday.Date); offset < daysPerWeek {
			holidayByOffset[offset] = holiday.Name
		} else if len(grid.Holidays) < maxUpcomingHolidays {
			grid.Holidays = append(grid.Holidays, holiday)
		}
	}
	for offset := range daysPerWeek {
		start, end := format.GetStartOfDay(monday, offset), format.GetStartOfDay(monday, offset+1)
		spans, hours := describeDay(s, start, end)
		grid.Days = append(grid.Days, scheduleDay{start, countDays(v.Now, start) == 0, hours, holidayByOffset[offset], newTrack(start, 1, columnsPerDay, spans, v.Now)})
	}
	return grid
}

// describeDay returns the spans of s in [start, end), and its awake hours as text.
func describeDay(s *schedule.Schedule, start, end time.Time) (spans []span, hours string) {
	formatClock := func(t time.Time) string {
		if t.Equal(end) {
			return "24:00"
		}
		return t.In(start.Location()).Format("15:04")
	}
	var parts []string
	if s.IsSleepOnly() {
		for t := s.NextSleep(start.Add(-time.Second)); !t.IsZero() && t.Before(end); t = s.NextSleep(t) {
			parts = append(parts, "sleeps at "+formatClock(t))
			spans = append(spans, span{From: t, To: end, Kind: spanAsleep, Tooltip: "Asleep from " + formatClock(t)})
		}
		return spans, strings.Join(parts, ", ")
	}
	transitions := append(s.ListTransitions(start, end), schedule.Transition{At: end})
	for i, transition := range transitions[:len(transitions)-1] {
		current := span{From: transition.At, To: transitions[i+1].At, Kind: spanAsleep}
		period := formatClock(current.From) + "–" + formatClock(current.To)
		if transition.Phase == schedule.Awake {
			current.Kind, parts = spanAwake, append(parts, period)
		}
		current.Tooltip = capitalize(string(current.Kind)) + " " + period
		spans = append(spans, current)
	}
	if len(parts) == 0 {
		return spans, "asleep"
	}
	return spans, strings.Join(parts, ", ")
}
