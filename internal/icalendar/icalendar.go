// Package icalendar reads holidays from an iCalendar file, as Google Calendar and
// Outlook export it.
//
// A false holiday keeps a cluster asleep on a working day, so an event whose dates
// are ambiguous is an error, and an event that may not be a day off is skipped.
package icalendar

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	ics "github.com/arran4/golang-ical"
)

const (
	// MaxSize is the maximum size of a file in bytes.
	MaxSize = 8 << 20
	// maxOccurrences limits the work for one file. It includes past occurrences of recurring events.
	maxOccurrences = 100_000
)

// Event is one occurrence of an all-day event.
type Event struct {
	First, Last time.Time // midnight UTC on the first and the last date
	Name        string
	SkipReason  string // why the event is not a holiday; empty if it is one
}

// Calendar is the content of a file.
type Calendar struct {
	Events          []Event // in date order
	TimedEventCount int     // events that do not cover whole days, which are not in Events
	HasEndlessEvent bool    // an event recurs without an end, and was expanded only for the requested years
}

// Parse returns the all-day events in data. It expands an event that recurs without
// an end from the start of firstYear to the end of lastYear.
func Parse(data []byte, firstYear, lastYear int) (Calendar, error) {
	switch data = bytes.TrimSpace(data); {
	case !bytes.HasPrefix(data, []byte("BEGIN:VCALENDAR")):
		return Calendar{}, errors.New("not an iCalendar file: it does not start with BEGIN:VCALENDAR; export the calendar as .ics, and extract it if it is a .zip archive")
	case !bytes.HasSuffix(data, []byte("END:VCALENDAR")):
		return Calendar{}, errors.New("the file is truncated: it does not end with END:VCALENDAR; export it again")
	}
	parsed, err := ics.ParseCalendar(bytes.NewReader(data))
	if err != nil {
		return Calendar{}, fmt.Errorf("invalid iCalendar syntax: %.200w", err)
	}
	r := reader{
		from: time.Date(firstYear, 1, 1, 0, 0, 0, 0, time.UTC), to: time.Date(lastYear, 12, 31, 0, 0, 0, 0, time.UTC),
		overrides: map[string][]*ics.IANAProperty{},
	}
	events := parsed.Events()
	for _, event := range events {
		if id := event.GetProperty(ics.ComponentPropertyRecurrenceId); id != nil {
			uid := getValue(event, ics.ComponentPropertyUniqueId)
			r.overrides[uid] = append(r.overrides[uid], id)
		}
	}
	for i, event := range events {
		if err := r.addEvent(event); err != nil {
			return Calendar{}, fmt.Errorf("event %d, %.80q: %w", i+1, getValue(event, ics.ComponentPropertySummary), err)
		}
	}
	slices.SortFunc(r.Events, func(a, b Event) int {
		return cmp.Or(a.First.Compare(b.First), a.Last.Compare(b.Last), cmp.Compare(a.Name, b.Name))
	})
	r.Events = slices.Compact(r.Events)
	return r.Calendar, nil
}

// reader accumulates the events of one file.
type reader struct {
	Calendar
	from, to        time.Time                      // the first and last date of an endless recurrence
	overrides       map[string][]*ics.IANAProperty // RECURRENCE-ID by UID: occurrences that another event replaces
	occurrenceCount int
}

func (r *reader) addEvent(event *ics.VEvent) error {
	if strings.EqualFold(getValue(event, ics.ComponentPropertyStatus), "CANCELLED") {
		return nil
	}
	start, dayCount, err := readDays(event)
	if err != nil {
		return err
	}
	if dayCount == 0 {
		r.TimedEventCount++
		return nil
	}
	skipReason, err := getSkipReason(event)
	if err != nil {
		return err
	}
	starts, err := r.listOccurrences(event, start)
	name := fmt.Sprintf("%.100s", strings.Join(strings.Fields(getValue(event, ics.ComponentPropertySummary)), " "))
	for _, first := range starts {
		// The config accepts only these years.
		if last := first.AddDate(0, 0, dayCount-1); first.Year() >= 1970 && last.Year() <= 9999 {
			r.Events = append(r.Events, Event{first, last, name, skipReason})
		}
	}
	return err
}

// getSkipReason returns why an all-day event is not a day off, or "". Google's holiday
// calendars mark observances and tentative dates only in the text.
func getSkipReason(event *ics.VEvent) (string, error) {
	summary, description := getValue(event, ics.ComponentPropertySummary), getValue(event, ics.ComponentPropertyDescription)
	switch {
	case strings.HasPrefix(description, "Observance"):
		return "observance", nil
	case strings.Contains(description, "Google") && strings.Contains(description, " > "): // a translation of the hint on hiding observances
		return "", fmt.Errorf("the description %.60q may mark an observance, which is not a day off: export the calendar in English, or the one whose ID contains .official", description)
	case strings.EqualFold(getValue(event, ics.ComponentPropertyStatus), "TENTATIVE"),
		strings.Contains(strings.ToLower(summary), "(tentative)"), strings.Contains(description, "is tentative"):
		return "tentative", nil
	}
	return "", nil
}

// getValue returns the value of the event's first property with the given name, or "".
func getValue(event *ics.VEvent, name ics.ComponentProperty) string {
	if property := event.GetProperty(name); property != nil {
		return strings.TrimSpace(property.Value)
	}
	return ""
}
