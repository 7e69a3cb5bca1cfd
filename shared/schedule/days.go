package schedule

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// weekdaySet is a bit set indexed by [time.Weekday].
type weekdaySet uint8

const (
	mondayToFriday weekdaySet = 0b0111110
	allWeekdays    weekdaySet = 0b1111111
)

func (s weekdaySet) hasDay(day time.Weekday) bool { return s&(1<<day) != 0 }

// ordinalSet is a bit set of 1-based positions, in which bit 0 means the last position.
type ordinalSet uint32

const lastOrdinal ordinalSet = 1

// daySelector selects the days on which a window starts. It is one of:
//
//	weekly        weekdays
//	month rule    weekdays and ordinals: of the days of a month that are in weekdays, those at the ordinals
//	dated         dates
type daySelector struct {
	weekdays weekdaySet
	ordinals ordinalSet
	dates    DateRange
}

func (s daySelector) isDated() bool { return s.weekdays == 0 }

func (s daySelector) isMonthRule() bool { return s.ordinals != 0 }

// matchesMonthRule reports whether the month rule s selects day.
func (s daySelector) matchesMonthRule(day int64) bool {
	date := toDate(day)
	if !s.weekdays.hasDay(date.Weekday()) {
		return false
	}
	dayOfMonth := date.Day()
	monthLength := time.Date(date.Year(), date.Month()+1, 0, 0, 0, 0, 0, time.UTC).Day()
	weekdayOffset := int(date.Weekday()) + 35 - dayOfMonth // five weeks keep it positive
	position, count := 0, 0
	for other := 1; other <= monthLength; other++ {
		if s.weekdays.hasDay(time.Weekday((weekdayOffset + other) % 7)) {
			count++
		}
		if other == dayOfMonth {
			position = count
		}
	}
	return s.ordinals&(1<<position) != 0 || s.ordinals&lastOrdinal != 0 && position == count
}

var (
	ordinalWords = []string{"last", "first", "second", "third", "fourth", "fifth"}

	ordinalRulePattern = regexp.MustCompile(`^(` + strings.Join(ordinalWords, "|") + `|\d+(?:st|nd|rd|th)) +(.+)$`)
	monthDaysPattern   = regexp.MustCompile(`^days? +(.+)$`)
)

// parseDaySelector parses the part of a window before its times.
func parseDaySelector(text string) (s daySelector, err error) {
	lowercase := strings.ToLower(text)
	if match := ordinalRulePattern.FindStringSubmatch(lowercase); match != nil {
		return parseOrdinalRule(match[1], match[2])
	}
	if match := monthDaysPattern.FindStringSubmatch(lowercase); match != nil {
		return parseMonthDays(match[1])
	}
	if text[0] >= '0' && text[0] <= '9' {
		s.dates, err = ParseDateRange(text)
	} else {
		s.weekdays, err = parseWeekdays(text)
	}
	return s, err
}

// parseOrdinalRule parses a rule such as "2nd tue", "last weekday" or "last day".
func parseOrdinalRule(ordinal, dayKind string) (s daySelector, err error) {
	var maxPosition int
	switch weekday, err := parseWeekday(dayKind); {
	case dayKind == "day":
		s.weekdays, maxPosition = allWeekdays, 31
	case dayKind == "weekday":
		s.weekdays, maxPosition = mondayToFriday, 23
	case err == nil:
		s.weekdays, maxPosition = 1<<weekday, 5
	default:
		return s, fmt.Errorf(`expected "day", "weekday" or one weekday such as Fri after %q, found %q`, ordinal, dayKind)
	}
	position := slices.Index(ordinalWords, ordinal)
	if position < 0 {
		if position, err = strconv.Atoi(ordinal[:len(ordinal)-2]); err != nil || position < 1 || position > maxPosition {
			return s, fmt.Errorf("no month has a %s %s: use a position from 1 to %d, or last", ordinal, dayKind, maxPosition)
		}
	}
	s.ordinals = 1 << position
	return s, nil
}

// parseMonthDays parses days of the month, such as "1", "1-5" or "1,15".
func parseMonthDays(text string) (daySelector, error) {
	s := daySelector{weekdays: allWeekdays}
	for item := range strings.SplitSeq(text, ",") {
		from, to, isRange := strings.Cut(item, "-")
		if !isRange {
			to = from
		}
		first, _ := strconv.Atoi(strings.TrimSpace(from)) // an invalid number is out of range
		last, _ := strconv.Atoi(strings.TrimSpace(to))
		if first < 1 || last < first || last > 31 {
			return s, fmt.Errorf(`%q is not a day of the month: use 1 to 31, an ascending range such as "day 1-5", or "last day"`, strings.TrimSpace(item))
		}
		for day := first; day <= last; day++ {
			s.ordinals |= 1 << day
		}
	}
	return s, nil
}

// parseWeekdays parses weekdays and ranges of them, such as "Mon-Wed,Fri".
func parseWeekdays(text string) (days weekdaySet, err error) {
	for item := range strings.SplitSeq(text, ",") {
		from, to, isRange := strings.Cut(item, "-")
		if !isRange {
			to = from
		}
		first, err := parseWeekday(from)
		if err != nil {
			return 0, err
		}
		last, err := parseWeekday(to)
		if err != nil {
			return 0, err
		}
		if isRange && first == last {
			return 0, fmt.Errorf("weekday range %q is ambiguous: use a single weekday, or Mon-Sun", strings.TrimSpace(item))
		}
		days |= 1 << last
		for day := first; day != last; day = (day + 1) % 7 {
			days |= 1 << day
		}
	}
	return days, nil
}

func parseWeekday(text string) (time.Weekday, error) {
	text = strings.TrimSpace(text)
	for day := range time.Weekday(7) {
		if name := day.String(); len(text) >= 3 && len(text) <= len(name) && strings.EqualFold(text, name[:len(text)]) {
			return day, nil
		}
	}
	return 0, fmt.Errorf("%q is not a weekday: use Mon, Tue, Wed, Thu, Fri, Sat or Sun, as in Mon-Fri or Mon,Wed", text)
}
