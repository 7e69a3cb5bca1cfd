package console

import (
	"cmp"
	"net/http"
	"time"

	"example.com/curfew/shared/access"
	"example.com/curfew/shared/format"
	"example.com/curfew/shared/schedule"
	"example.com/curfew/shared/state"
)

// zoneCookie has the browser's time zone. console.js sets it.
const (
	zoneCookie    = "curfew_zone"
	maxZoneLength = 64
)

// viewer is the caller of one HTTP request.
type viewer struct {
	access.User           // with the cached directory
	Now         time.Time // in the viewer's time zone
	stored      state.StoredConfig
}

func (h *handler) loadViewer(r *http.Request) *viewer {
	stored := h.service.Controller.LoadConfig(r.Context())
	location := stored.Config.GetDefaultLocation()
	if cookie, err := r.Cookie(zoneCookie); err == nil {
		location = cmp.Or(findZone(cookie.Value), location)
	}
	user := access.User{Email: getEmail(r), Config: stored.Config, Directory: h.cachedDirectory}
	return &viewer{user, h.service.Clock.Now().In(location), stored}
}

// findZone returns the named time zone, or nil.
func findZone(name string) *time.Location {
	if len(name) > maxZoneLength {
		return nil
	}
	location, _ := schedule.LoadZone(name)
	return location
}

// FormatTime formats t in the viewer's time zone: today 20:00, Mon 07:00, or Mon 29 Mar 07:00.
func (v *viewer) FormatTime(t time.Time) string {
	t = t.In(v.Now.Location())
	switch dayOffset := countDays(v.Now, t); {
	case dayOffset == -1:
		return t.Format("yesterday 15:04")
	case dayOffset == 0:
		return t.Format("today 15:04")
	case dayOffset == 1:
		return t.Format("tomorrow 15:04")
	case dayOffset > 1 && dayOffset < daysPerWeek:
		return t.Format("Mon 15:04")
	case t.Year() == v.Now.Year():
		return t.Format("Mon 2 Jan 15:04")
	}
	return t.Format("2 Jan 2006 15:04")
}

// FormatDelay returns the time until t, as in "in 1h30m", or "" if t has passed.
func (v *viewer) FormatDelay(t time.Time) string {
	delay, unit := t.Sub(v.Now), time.Minute
	if delay <= 0 {
		return ""
	} else if delay > 24*time.Hour {
		unit = time.Hour
	}
	return "in " + format.FormatDuration(max(delay.Round(unit), unit))
}

// countDays returns the number of calendar days from the date of from to the date of to, each in its own time zone.
func countDays(from, to time.Time) int {
	getDate := func(t time.Time) time.Time { return time.Date(t.Year(), t.Month(), t.Day(), 0, 0, 0, 0, time.UTC) }
	return int(getDate(to).Sub(getDate(from)) / (24 * time.Hour))
}
