package icalendar

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"example.com/curfew/shared/schedule"
)

// buildCalendar returns a file with one event for each string of space-separated properties.
func buildCalendar(events ...string) []byte {
	var text strings.Builder
	for _, event := range events {
		fmt.Fprintf(&text, "BEGIN:VEVENT\nUID:1\n%s\nEND:VEVENT\n", strings.ReplaceAll(event, " ", "\n"))
	}
	return []byte("BEGIN:VCALENDAR\nVERSION:2.0\n" + text.String() + "END:VCALENDAR\n")
}

func formatEvents(c Calendar) (lines []string) {
	for _, e := range c.Events {
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s %s %s", schedule.NewDateRange(e.First, e.Last), e.Name, e.SkipReason)))
	}
	return lines
}

// The files are written in the style of each product's export. They are not real exports.
func TestExportsGiveTheirDates(t *testing.T) {
	for fileName, expected := range map[string][]string{
		"google.ics": {
			"2027-02-14 Valentine's Day observance", "2027-03-10 Eid al-Fitr (tentative) tentative", "2027-07-05 Independence Day, observed",
			"2027-11-25 Thanksgiving", "2027-12-24..2027-12-31 Office closed for the winter break", "2028-11-23 Thanksgiving",
		},
		"outlook.ics": {"2027-03-26 Karfreitag", "2027-10-30..2027-11-01 Brückentage", "2027-12-24 Heiligabend", "2028-12-22 Heiligabend (verschoben)", "2029-12-24 Heiligabend"},
	} {
		data, err := os.ReadFile("testdata/" + fileName)
		if err != nil {
			t.Fatal(err)
		}
		for _, newline := range []string{"\n", "\r\n"} {
			actual, err := Parse([]byte(strings.ReplaceAll(string(data), "\n", newline)), 2027, 2028)
			if diff := cmp.Diff(expected, formatEvents(actual)); diff != "" || err != nil || actual.TimedEventCount != 1 {
				t.Errorf("%s has %d timed events and the error %v (-expected +actual):\n%s", fileName, actual.TimedEventCount, err, diff)
			}
		}
	}
}

func TestEventForms(t *testing.T) {
	const yearly = "DTSTART:20271224 RRULE:FREQ=YEARLY;"
	for event, expected := range map[string]string{
		"DTSTART;VALUE=DATE:20271224":                            "2027-12-24",
		"DTSTART:20271224 DTEND:20271224":                        "2027-12-24",
		"DTSTART:20271224 DURATION:P1W":                          "2027-12-24..2027-12-30",
		"DTSTART:20271224T000000 DURATION:PT48H":                 "2027-12-24..2027-12-25",
		"DTSTART:20271224T090000 DTEND:20271225T090000":          "",
		"DTSTART:20271224T000000":                                "",
		"DTSTART:20271224 STATUS:CANCELLED":                      "",
		"DTSTART:20271224 STATUS:TENTATIVE":                      "2027-12-24  tentative",
		"DTSTART:19691224":                                       "",
		"DTSTART:20271224 RDATE:20280102,20280103":               "2027-12-24 2028-01-02 2028-01-03",
		"DTSTART:20000229 RRULE:FREQ=YEARLY":                     "2028-02-29",
		yearly + "COUNT=4 EXDATE:20281224,20291224":              "2027-12-24 2030-12-24",
		yearly + "UNTIL=20281224":                                "2027-12-24 2028-12-24",
		yearly + "UNTIL=20281223T230000Z":                        "2027-12-24 2028-12-24", // midnight in Berlin
		yearly + "UNTIL=20281224T075959Z":                        "2027-12-24",            // the end of 23 December in San Francisco
		"DTSTART:20270129 RRULE:FREQ=MONTHLY;COUNT=2;BYDAY=-1FR": "2027-01-29 2027-02-26",
	} {
		calendar, err := Parse(buildCalendar(event), 2027, 2028)
		if actual := strings.Join(formatEvents(calendar), " "); actual != expected || err != nil {
			t.Errorf("%s gives %q, %v; expected %q", event, actual, err, expected)
		}
	}
}

func listInvalidFiles() map[string][]byte {
	return map[string][]byte{
		"not an iCalendar file":    []byte("<!doctype html>"),
		"truncated":                buildCalendar("DTSTART:20271224")[:60],
		"invalid iCalendar syntax": buildCalendar("DTSTART"),
		`DTSTART "" is not a date`: buildCalendar("SUMMARY:a"),
		`"20270230" is not a date`: buildCalendar("DTSTART:20270230"),
		`event 2, "Eve": it covers whole days from 2027-12-23 23:00:00 UTC`: buildCalendar("DTSTART:20271224", "SUMMARY:Eve DTSTART:20271223T230000Z DTEND:20271224T230000Z"),
		"depend on a time zone":        buildCalendar("DTSTART:20271223T230000Z DTEND:20271224T230000Z X-MICROSOFT-CDO-ALLDAYEVENT:TRUE"),
		"start and end at midnight":    buildCalendar("DTSTART:20271224 DTEND:20271225T120000"),
		"is before DTSTART":            buildCalendar("DTSTART:20271224 DTEND:20271223"),
		"both DTEND and DURATION":      buildCalendar("DTSTART:20271224 DTEND:20271225 DURATION:P2D"),
		"is not a duration":            buildCalendar("DTSTART:20271224 DURATION:-P2D"),
		"more than 366 days":           buildCalendar("DTSTART:20271224 DTEND:20371225"),
		"does not match the rule":      buildCalendar("DTSTART:20271224 RRULE:FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=30"),
		"recur at a time of day":       buildCalendar("DTSTART:20271224 RRULE:FREQ=HOURLY"),
		"position in the rule":         buildCalendar("DTSTART:20271224 RRULE:FREQ=MONTHLY;BYDAY=53MO"),
		"EXRULE":                       buildCalendar("DTSTART:20271224 RRULE:FREQ=YEARLY EXRULE:FREQ=YEARLY"),
		"EXDATE 20281223T230000Z":      buildCalendar("DTSTART:20271224 RRULE:FREQ=YEARLY EXDATE:20281223T230000Z"),
		"all later occurrences":        buildCalendar("DTSTART:20271224 RRULE:FREQ=YEARLY", "DTSTART:20281223 RECURRENCE-ID;RANGE=THISANDFUTURE:20281224"),
		"more than 100000 occurrences": buildCalendar("DTSTART:20271224 RRULE:FREQ=DAILY;COUNT=999999999"),
		"may mark an observance":       []byte(strings.ReplaceAll(string(buildCalendar(`DTSTART:20270214 DESCRIPTION:Gedenktag\nGoogle_Kalender_>_Feiertage`)), "_", " ")),
	}
}

func TestAmbiguousAndInvalidFilesAreRejectedWithTheCause(t *testing.T) {
	for expected, data := range listInvalidFiles() {
		if _, err := Parse(data, 2027, 2028); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("error = %v, expected one with %q", err, expected)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(buildCalendar("DTSTART;VALUE=DATE:20271224 DURATION:P2D RRULE:FREQ=YEARLY;BYMONTH=12;BYDAY=4FR EXDATE:20281222", "DTSTART:20291220 RECURRENCE-ID:20291228"))
	f.Add(buildCalendar(`DTSTART;TZID="W.Europe":20271224T000000 DTEND:20271225T000000 X-MICROSOFT-CDO-ALLDAYEVENT:TRUE SUMMARY:a\nb`))
	f.Fuzz(func(t *testing.T, data []byte) {
		calendar, _ := Parse(data, 2027, 2028)
		for _, e := range calendar.Events {
			_, err := schedule.ParseDateRange(schedule.NewDateRange(e.First, e.Last).String())
			if err != nil || !e.First.Equal(e.First.Truncate(24*time.Hour)) || strings.Contains(e.Name, "\n") {
				t.Errorf("event %+v is not valid in a config: %v", e, err)
			}
		}
	})
}
