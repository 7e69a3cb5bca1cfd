package schedule

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestParseWindowAcceptsFormatVariants(t *testing.T) {
	expected := Window{daySelector{weekdays: 0b0111110}, 7 * 60, 24 * 60}
	for _, text := range []string{
		"Mon-Fri 07:00-24:00",
		"Mon-Fri 07:00-00:00",
		"monday-FRIDAY 7:00-24:00",
		" Mon – Fri\u00a007:00 — 24:00 ",
		"Mon−Fri\t07:00‑24:00",
		"Mon,Tues, Wed , Thurs-Fri 07:00-24:00",
	} {
		if actual, err := ParseWindow(text); actual != expected || err != nil {
			t.Errorf("ParseWindow(%q) = %v, %v; expected %v", text, actual, err, expected)
		}
	}
}

func expectErrors[T any](t *testing.T, parse func(string) (T, error), expectedByInput map[string]string) {
	t.Helper()
	for text, expected := range expectedByInput {
		if _, err := parse(text); !strings.Contains(fmt.Sprint(err), expected) {
			t.Errorf("%q: error = %v, expected one containing %q", text, err, expected)
		}
	}
}

func TestParseErrorsSuggestAFix(t *testing.T) {
	expectErrors(t, ParseWindow, map[string]string{
		"":                              "missing time",
		"Mon":                           "in quotes",
		"07:00-20:00":                   "missing weekdays",
		"Mo-Fr 07:00-20:00":             `"Mo" is not a weekday`,
		"Mon Wed 07:00-20:00":           "is not a weekday",
		"Mon-Mon 07:00-20:00":           "is ambiguous",
		"Mon 07:00":                     "one start time and one end time",
		"Mon 07:00-12:00, 13:00-20:00":  "one start time and one end time",
		"Mon 07:00-24:01":               `"24:01" is not a time`,
		"Mon 07:60-20:00":               `"07:60" is not a time`,
		"Mon 7:00am-8:00pm":             "24-hour clock",
		"Mon 07:00-20:00 Europe/Berlin": "is not a time",
		"Mon 24:00-02:00":               "use 00:00 on the next day",
		"6th Mon 07:00-20:00":           "from 1 to 5",
		"0th day 07:00-20:00":           "from 1 to 31",
		"last Mon-Fri 07:00-20:00":      "one weekday such as Fri",
		"day 32 07:00-20:00":            "not a day of the month",
		"day 28-3 07:00-20:00":          "ascending range",
		"day 1":                         "missing time",
		"2027-02-30 07:00-20:00":        "out of range",
		"31.05.2027 07:00-20:00":        "use YYYY-MM-DD",
		"Mon 07:00-07:00":               "00:00-24:00",
	})
	expectErrors(t, ParseWeeklyTime, map[string]string{"last Fri 20:00": "under awake", "2027-05-31 20:00": "under awake", "20:00": "missing weekdays", "Mon 07:00-20:00": "under awake", "Mon 25:00": "is not a time"})
	expectErrors(t, ParseDateRange, map[string]string{
		"03/04/2027":              "use YYYY-MM-DD",
		"27-03-04":                "use YYYY-MM-DD",
		"2027-12-24..":            "use YYYY-MM-DD",
		"2027-12-24 - 2027-12-31": "2027-12-24..2027-12-31",
		"2027-02-29":              "out of range",
		"0027-02-01":              "out of range",
		"2027-12-24..2027-01-02":  "ends before it starts",
	})
	expectErrors(t, LoadZone, map[string]string{
		"":                    "empty",
		"Local":               "use an IANA name",
		"localtime":           "unknown time zone",
		"PST":                 "use an IANA name",
		"GMT+1":               "use an IANA name",
		"EST":                 "daylight saving",
		"Europe/Berln":        `did you mean "Europe/Berlin"`,
		"europe/berlin":       `did you mean "Europe/Berlin"`,
		"right/Europe/Berlin": `did you mean "Europe/Berlin"`,
		"Eurpoe/Berlin":       `did you mean "Europe/Berlin"`,
		"Istanbul":            `did you mean "Asia/Istanbul"`,
		"Tokyo":               `did you mean "Asia/Tokyo"`,
		"US/New York":         `did you mean "America/New_York"`,
	})
	expectErrors(t, LoadCalendar, map[string]string{"DE-XX": "DE, DE-BB, DE-BE", "UK": "one of GB,", "CH-ZRH": "CH-ZH", "Germany": "an ISO 3166 code", "D": "an ISO 3166 code", "": "under holidays"})
}

func TestScheduleWithOnlyDatedWindowsIsAsleepBeforeAndAfterThem(t *testing.T) {
	s := New("", newSpec("UTC", "2027-05-31 18:00-06:00")).WithMinSleep(time.Hour)
	start := time.Date(2027, 5, 31, 18, 0, 0, 0, time.UTC)
	end, before, after := start.Add(12*time.Hour), start.AddDate(-1, 0, 0), start.AddDate(1, 0, 0)
	for now, expected := range map[time.Time]queryResult{
		before: {Phase: Asleep, Wake: start.Add(-DefaultLead), Sleep: end},
		start:  {Phase: Awake, Since: start.Add(-DefaultLead), ReadyBy: start, Sleep: end},
		after:  {Phase: Asleep, Since: end},
	} {
		if actual := querySchedule(s, now, now); actual != expected {
			t.Errorf("at %v:\nactual   %v\nexpected %v", now, actual, expected)
		}
	}
	if actual, expected := s.ListTransitions(before, after), []Transition{{before, Asleep}, {start, Awake}, {end, Asleep}}; !slices.Equal(actual, expected) {
		t.Errorf("ListTransitions = %v, expected %v", actual, expected)
	}
}

func FuzzWindow(f *testing.F) {
	f.Add("Mon-Fri 07:00-20:00", "2027-12-24..2027-12-31", uint32(1799000000), uint16(15))
	f.Add("sunday, Fri – Mon 2:30–0:15", "2027-04-03", uint32(1806800000), uint16(1440))
	f.Add("last weekday 18:00-06:00", "2027-01-01..9999-12-31", uint32(1799000000), uint16(15))
	f.Add("day 1-5,31 0:00-24:00", "", uint32(1806800000), uint16(0))
	f.Add("2027-05-31..2027-06-02 18:00-06:00", "2027-06-01", uint32(1799000000), uint16(15))
	f.Add("2026-05-31 18:00-06:00", "", uint32(1799000000), uint16(15))
	f.Fuzz(func(t *testing.T, window, holidays string, second uint32, lead uint16) {
		w, err := ParseWindow(window)
		if err != nil {
			return
		}
		spec := Spec{Location: must(LoadZone("America/Santiago")), Awake: []Window{w}, Lead: min(MaxLead, time.Duration(lead)*time.Minute)}
		if dates, err := ParseDateRange(holidays); err == nil {
			spec.Holidays = []DateRange{dates}
		}
		s, now := New("", spec), time.Unix(int64(second), 0)
		getPhase := func(t time.Time) Phase { return s.WithMinSleep(0).GetSpan(t, t).Phase }
		actual := querySchedule(s, now, now)
		for _, transition := range []Transition{{actual.Since, actual.Phase}, {actual.Wake, Awake}, {actual.Sleep, Asleep}} {
			if !transition.At.IsZero() && (getPhase(transition.At) != transition.Phase || getPhase(transition.At.Add(-1)) == transition.Phase) {
				t.Errorf("no transition to %s at %v", transition.Phase, transition.At)
			}
		}
		if actual.Since.After(now) || !actual.Wake.IsZero() && !actual.Wake.After(now) || !actual.Sleep.IsZero() && !actual.Sleep.After(now) {
			t.Errorf("at %v, out of order: %v", now, actual)
		}
	})
}
