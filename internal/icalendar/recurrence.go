package icalendar

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	ics "github.com/arran4/golang-ical"
	"github.com/teambition/rrule-go"
)

// listOccurrences returns the first date of each occurrence of an all-day event that begins on start.
func (r *reader) listOccurrences(event *ics.VEvent, start time.Time) ([]time.Time, error) {
	dates, rules := []time.Time{start}, event.GetProperties(ics.ComponentPropertyRrule)
	if len(rules) > 1 || event.HasProperty(ics.ComponentPropertyExrule) {
		return nil, errors.New("it has EXRULE or a second RRULE, whose result RFC 5545 leaves undefined: use one RRULE and EXDATE")
	}
	if len(rules) == 1 {
		var err error
		if dates, err = r.expandRule(rules[0].Value, start); err != nil {
			return nil, fmt.Errorf("RRULE %.80q: %w", rules[0].Value, err)
		}
	}
	exclusions := event.GetProperties(ics.ComponentPropertyExdate)
	if !event.HasProperty(ics.ComponentPropertyRecurrenceId) {
		exclusions = append(exclusions, r.overrides[getValue(event, ics.ComponentPropertyUniqueId)]...)
	}
	added, addedErr := r.readDates(event.GetProperties(ics.ComponentPropertyRdate))
	excluded, excludedErr := r.readDates(exclusions)
	slices.SortFunc(excluded, time.Time.Compare)
	return slices.DeleteFunc(append(dates, added...), func(date time.Time) bool {
		_, isExcluded := slices.BinarySearchFunc(excluded, date, time.Time.Compare)
		return isExcluded
	}), errors.Join(addedErr, excludedErr)
}

// readDates reads the comma-separated dates of RDATE, EXDATE or RECURRENCE-ID properties.
func (r *reader) readDates(properties []*ics.IANAProperty) (dates []time.Time, err error) {
	for _, property := range properties {
		name := ics.ComponentProperty(property.IANAToken)
		if len(property.ICalParameters["RANGE"]) > 0 {
			return nil, fmt.Errorf("%s changes all later occurrences with RANGE, which is not supported: split the series in two", name)
		}
		for text := range strings.SplitSeq(property.Value, ",") {
			t, err := parseTimestamp(name, strings.TrimSpace(text))
			if err == nil && !t.isMidnight() {
				err = fmt.Errorf("%s %s is not at midnight, so its date depends on the time zone: use %[1]s;VALUE=DATE", name, text)
			}
			if err := errors.Join(err, r.countOccurrence()); err != nil {
				return nil, err
			}
			dates = append(dates, t.wallClock)
		}
	}
	return dates, nil
}

func (r *reader) countOccurrence() error {
	if r.occurrenceCount++; r.occurrenceCount > maxOccurrences {
		return fmt.Errorf("the file has more than %d occurrences of recurring events: export a calendar that has only holidays", maxOccurrences)
	}
	return nil
}

func (r *reader) expandRule(text string, start time.Time) (dates []time.Time, err error) {
	// The library indexes out of range for a position that no month has, as in FREQ=MONTHLY;BYDAY=53MO.
	defer func() {
		if recover() != nil {
			dates, err = nil, errors.New("a position in the rule is out of range")
		}
	}()
	options, err := rrule.StrToROption(text)
	if err != nil {
		return nil, err
	}
	if options.Freq > rrule.DAILY || max(len(options.Byhour), len(options.Byminute), len(options.Bysecond)) > 0 {
		return nil, errors.New("an all-day event cannot recur at a time of day")
	}
	last, isEndless := convertUntil(options.Until), options.Until.IsZero() && options.Count == 0
	if options.Dtstart, options.Until = start, (time.Time{}); isEndless {
		r.HasEndlessEvent, last = true, r.to
	}
	rule, err := rrule.NewRRule(*options)
	if err != nil {
		return nil, err
	}
	next := rule.Iterator()
	date, ok := next()
	if !ok || !date.Equal(start) {
		return nil, fmt.Errorf("DTSTART %s does not match the rule, so calendars disagree on whether it is an occurrence: move DTSTART to the first occurrence", start.Format(time.DateOnly))
	}
	for ; ok && (last.IsZero() || !date.After(last)); date, ok = next() {
		if err := r.countOccurrence(); err != nil {
			return nil, err
		}
		if !isEndless || !date.Before(r.from) {
			dates = append(dates, date)
		}
	}
	return dates, nil
}

// convertUntil returns the last date that UNTIL includes. Exporters write a date, or
// the first or last second of the local day in UTC, for an offset from -10 to +13 hours.
func convertUntil(until time.Time) time.Time {
	const maxOffset = 13 * time.Hour
	switch {
	case until.IsZero():
		return until
	case until.Second() == 59:
		until = until.Add(time.Second - day)
	}
	return until.Add(maxOffset).Truncate(day)
}
