package schedule

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	// localTimePattern splits lowercase text into a day and a time of day, either of which may be empty.
	localTimePattern  = regexp.MustCompile(`^(?:(\d{4}-\d\d-\d\d|[a-z]+)(?:$|t|,? (?:at )?))??(noon|midnight|\d\d?(?::\d\d)?(?: ?[ap]m)?)?$`)
	twelveHourPattern = regexp.MustCompile(`^(0?[1-9]|1[0-2])(?::([0-5]\d))? ?([ap])m$`)
)

// ParseLocalTime parses an RFC 3339 timestamp, or a day, a time of day or both in
// the time zone of now. It rejects what is ambiguous, such as "7" or "next Monday".
//
//	day           2027-03-26, today, tomorrow, Monday or Mon; alone, it means the start of that day
//	time of day   18:00, 7pm, 7:30am, noon or midnight, which is the end of its day
//
// A weekday, or a time of day without a day, resolves to its next occurrence after now.
func ParseLocalTime(text string, now time.Time) (time.Time, error) {
	if t, err := time.Parse(time.RFC3339, strings.TrimSpace(text)); err == nil {
		return t, nil
	}
	dayText, timeText := splitLocalTime(text)
	minute, isValidTime := parseClockTime(timeText)
	resolve := func(day int64) (time.Time, error) {
		return time.Unix(resolveWallTime(now.Location(), day*secondsPerDay+minute*60), 0).In(now.Location()), nil
	}
	date, dateErr := parseDate(dayText)
	weekday, weekdayErr := parseWeekday(dayText)
	switch {
	case !isValidTime:
	case dateErr == nil:
		return resolve(date)
	case dayText == "today":
		return resolve(toDayNumber(now))
	case dayText == "tomorrow":
		return resolve(toDayNumber(now) + 1)
	case weekdayErr == nil:
		return NewSleepOnly("", now.Location(), WeeklyTime{1 << weekday, minute}).NextSleep(now), nil
	case dayText == "" && timeText != "":
		return NewSleepOnly("", now.Location(), WeeklyTime{allWeekdays, minute}).NextSleep(now), nil
	}
	if weeklyTime, err := ParseWeeklyTime(text); err == nil { // several weekdays, as in "Mon-Fri 18:00"
		return NewSleepOnly("", now.Location(), weeklyTime).NextSleep(now), nil
	}
	return time.Time{}, fmt.Errorf(`%.40q is not a time: use 18:00, 7pm, midnight, Monday, "tomorrow 9:00", 2027-03-26 or 2027-03-26T18:00:00+01:00`, text)
}

// IsDayOnly reports whether text, which [ParseLocalTime] accepts, has no time of day.
func IsDayOnly(text string) bool {
	dayText, timeText := splitLocalTime(text)
	return dayText != "" && timeText == ""
}

// splitLocalTime returns two empty strings if text has neither a day nor a time of day.
func splitLocalTime(text string) (dayText, timeText string) {
	match := localTimePattern.FindStringSubmatch(strings.Join(strings.Fields(strings.ToLower(text)), " "))
	if match == nil {
		return "", ""
	}
	return match[1], match[2]
}

// parseClockTime parses an optional time on the 12-hour or 24-hour clock, and returns the minutes since the start of the day.
func parseClockTime(text string) (minute int64, ok bool) {
	switch text {
	case "":
		return 0, true
	case "noon":
		return minutesPerDay / 2, true
	case "midnight":
		return minutesPerDay, true
	}
	match := twelveHourPattern.FindStringSubmatch(text)
	if match == nil {
		minute, err := parseTimeOfDay(text)
		return minute, err == nil
	}
	hour, _ := strconv.ParseInt(match[1], 10, 64)
	minute, _ = strconv.ParseInt(match[2], 10, 64) // 0 if absent
	if hour %= 12; match[3] == "p" {
		hour += 12
	}
	return hour*60 + minute, true
}
