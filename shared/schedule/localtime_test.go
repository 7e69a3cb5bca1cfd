package schedule_test

import (
	"strings"
	"testing"
	"time"

	"example.com/curfew/shared/format"
	"example.com/curfew/shared/schedule"
)

// getSaturdayEvening returns the evening before daylight saving time starts in Berlin.
func getSaturdayEvening(t *testing.T) time.Time {
	t.Helper()
	berlin, err := schedule.LoadZone("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	return time.Date(2027, time.March, 27, 19, 0, 0, 0, berlin)
}

func TestParseAndFormatLocalTime(t *testing.T) {
	now := getSaturdayEvening(t)
	for text, expected := range map[string]string{
		"23:30":                "Sat 23:30 CET",
		"7:00":                 "Sun 07:00 CEST",
		"02:30":                "Sun 03:00 CEST",
		" monday 09:00 ":       "Mon 09:00 CEST",
		"Sat 18:00":            "Sat 3 Apr 18:00 CEST",
		"2027-03-29":           "Mon 00:00 CEST",
		"2028-01-03 08:00":     "Mon 3 Jan 2028 08:00 CET",
		"2027-03-27T20:00:00Z": "Sat 21:00 CET",
		"2027-03-29T08:00":     "Mon 08:00 CEST",
		"Mon-Fri 18:00":        "Mon 18:00 CEST",
		"8pm":                  "Sat 20:00 CET",
		"7pm":                  "Sun 19:00 CEST",
		"7:30 PM":              "Sat 19:30 CET",
		"12am":                 "Sun 00:00 CET",
		"12:15pm":              "Sun 12:15 CEST",
		"noon":                 "Sun 12:00 CEST",
		"midnight":             "Sun 00:00 CET",
		"Monday":               "Mon 00:00 CEST",
		"sat":                  "Sat 3 Apr 00:00 CEST",
		"Monday midnight":      "Tue 00:00 CEST",
		"Tuesday at 9am":       "Tue 09:00 CEST",
		"today 23:00":          "Sat 23:00 CET",
		"tomorrow":             "Sun 00:00 CET",
		"tomorrow 9:00":        "Sun 09:00 CEST",
		"Tomorrow  2:30am":     "Sun 03:00 CEST",
		"2027-03-30 7pm":       "Tue 19:00 CEST",
	} {
		if at, err := schedule.ParseLocalTime(text, now); err != nil || format.FormatLocalTime(at, now) != expected {
			t.Errorf("ParseLocalTime(%q) = %s, %v; expected %s", text, format.FormatLocalTime(at, now), err, expected)
		}
	}
}

func TestParseLocalTimeRejectsAmbiguousInput(t *testing.T) {
	for _, text := range []string{"", "7", "2h", "25:00", "03/04/2027", "2027-02-30", "next Friday", "13pm", "0am", "7:60pm", "tomorrow 9", "tonight", "noon 9:00", "T", "at", "7pm CET"} {
		if at, err := schedule.ParseLocalTime(text, getSaturdayEvening(t)); err == nil {
			t.Errorf("ParseLocalTime(%q) = %s, expected an error", text, at)
		}
	}
}

func FuzzParseLocalTime(f *testing.F) {
	for _, text := range []string{"7pm", "Monday at noon", "tomorrow 9:00", "2027-03-28T02:30", "Fri-Mon 24:00"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		now := getSaturdayEvening(t)
		at, err := schedule.ParseLocalTime(text, now)
		hasDate := strings.Count(text, "-") >= 2
		if err == nil && !hasDate && (at.Before(format.GetStartOfDay(now, 0)) || at.After(now.AddDate(0, 0, 7))) {
			t.Errorf("ParseLocalTime(%q) = %s, which is not within the week from today", text, at)
		}
	})
}
