package icalendar

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	ics "github.com/arran4/golang-ical"
)

const (
	day = 24 * time.Hour
	// maxEventDays catches an event with a wrong year, which would keep clusters asleep for that long.
	maxEventDays = 366

	outlookAllDayProperty ics.ComponentProperty = "X-MICROSOFT-CDO-ALLDAYEVENT"
)

// timestamp is a DATE or DATE-TIME value. TZID is ignored: a local midnight starts the
// same date in any zone, and Outlook's zone names are not IANA names.
type timestamp struct {
	wallClock     time.Time // in UTC, whatever the value's zone
	isDate, isUTC bool
}

func parseTimestamp(name ics.ComponentProperty, text string) (timestamp, error) {
	for _, layout := range []string{"20060102", "20060102T150405", "20060102T150405Z"} {
		if t, err := time.Parse(layout, text); err == nil {
			return timestamp{t, !strings.Contains(text, "T"), strings.HasSuffix(text, "Z")}, nil
		}
	}
	return timestamp{}, fmt.Errorf("%s %.40q is not a date such as 20271224, or a time such as 20271224T000000", name, text)
}

func (t timestamp) isMidnight() bool { return t.wallClock.Equal(t.wallClock.Truncate(day)) }

// readDays returns the first date of an event and the number of days that it covers,
// which is 0 if it is not an all-day event.
func readDays(event *ics.VEvent) (first time.Time, dayCount int, err error) {
	start, err := parseTimestamp(ics.ComponentPropertyDtStart, getValue(event, ics.ComponentPropertyDtStart))
	if err != nil {
		return first, 0, err
	}
	length, err := readLength(event, start)
	if err != nil {
		return first, 0, err
	}
	allDayFlag := strings.ToUpper(getValue(event, outlookAllDayProperty))
	isMarkedAllDay, isWholeDays := start.isDate || allDayFlag == "TRUE", length%day == 0
	switch {
	case !isMarkedAllDay && (allDayFlag == "FALSE" || !isWholeDays || length == 0 || !start.isUTC && !start.isMidnight()):
		return first, 0, nil
	case start.isUTC && (!isMarkedAllDay || !start.isMidnight()):
		return first, 0, fmt.Errorf("it covers whole days from %s UTC, so its dates depend on a time zone that it does not name: make it an all-day event with DTSTART;VALUE=DATE", start.wallClock.Format(time.DateTime))
	case !start.isMidnight() || !isWholeDays:
		return first, 0, errors.New("it is an all-day event that does not start and end at midnight: correct DTSTART, DTEND or DURATION")
	case length > maxEventDays*day:
		return first, 0, fmt.Errorf("it lasts more than %d days: check the year of DTEND", maxEventDays)
	}
	// DTEND is exclusive, but some feeds repeat DTSTART for a single day.
	return start.wallClock, max(1, int(length/day)), nil
}

// durationPattern captures the numbers of the units in durationUnits.
var (
	durationPattern = regexp.MustCompile(`^\+?P(?:(\d{1,3})W)?(?:(\d{1,4})D)?(?:T(?:(\d{1,5})H)?(?:(\d{1,6})M)?(?:(\d{1,8})S)?)?$`)
	durationUnits   = []time.Duration{7 * day, day, time.Hour, time.Minute, time.Second}
)

// readLength returns the wall-clock length of an event, or 0 if it has neither DTEND nor DURATION.
func readLength(event *ics.VEvent, start timestamp) (length time.Duration, err error) {
	endText, durationText := getValue(event, ics.ComponentPropertyDtEnd), getValue(event, ics.ComponentPropertyDuration)
	switch match := durationPattern.FindStringSubmatch(durationText); {
	case endText != "" && durationText != "":
		return 0, errors.New("it has both DTEND and DURATION: remove one")
	case match != nil:
		for i, unit := range durationUnits {
			count, _ := strconv.Atoi(match[i+1]) // 0 if absent
			length += time.Duration(count) * unit
		}
		return length, nil
	case durationText != "":
		return 0, fmt.Errorf("DURATION %.40q is not a duration such as P2D", durationText)
	case endText == "":
		return 0, nil
	}
	end, err := parseTimestamp(ics.ComponentPropertyDtEnd, endText)
	length = end.wallClock.Sub(start.wallClock)
	// A timed event can end at an earlier wall-clock time in another zone.
	if err == nil && length < 0 && start.isMidnight() && end.isMidnight() {
		err = fmt.Errorf("DTEND %s is before DTSTART: correct one of them", endText)
	}
	return length, err
}
