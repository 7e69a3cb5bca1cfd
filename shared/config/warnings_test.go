package config

import (
	"strings"
	"testing"
	"time"

	"example.com/curfew/shared/schedule"
)

func TestWarningStartsOneYearBeforeLastCalendarYear(t *testing.T) {
	firstWarningAt := time.Date(schedule.LastCalendarYear-1, time.January, 1, 0, 0, 0, 0, time.UTC)
	c := mustParse(t, readSample())
	if actual := c.ListWarnings(firstWarningAt.Add(-time.Second)); len(actual) > 0 {
		t.Errorf("before %v: warnings = %q, expected none", firstWarningAt, actual)
	}
	for _, now := range []time.Time{firstWarningAt, firstWarningAt.AddDate(5, 0, 0)} {
		if actual := c.ListWarnings(now); len(actual) != 1 || !strings.Contains(actual[0], "(schedules: berlin, shared)") {
			t.Errorf("at %v: warnings = %q, expected one for berlin and shared", now, actual)
		}
	}
	withoutCalendar := mustParse(t, replaceFirst(readSample(), "public_holidays:", "# public_holidays:"))
	if actual := withoutCalendar.ListWarnings(firstWarningAt); len(actual) > 0 {
		t.Errorf("without public_holidays: warnings = %q, expected none", actual)
	}
}

func TestScheduleWarnings(t *testing.T) {
	const members = `version: 1
schedules:
  berlin: {timezone: Europe/Berlin, awake: Mon-Fri 07:00-17:30}
  pacific: {timezone: America/Los_Angeles, awake: Mon-Fri 09:00-17:00}
`
	for text, expected := range map[string]string{
		"":                                    "",
		"  both: {any_of: [berlin, pacific]}": `schedule "both" sleeps for only 15m in a gap of 30m between windows, next on Mon 4 Jan 2027 17:30 CET: set "min_sleep: 1h"`,
		"  both: {any_of: [berlin, pacific], min_sleep: 1h}":                                                      "",
		"  s: {timezone: UTC, awake: 2026-05-31 07:00-20:00}":                                                     "has no future window",
		"  s: {timezone: UTC, awake: Mon-Fri 07:00-20:00, public_holidays: CN, working_days: 2027-10-09}":         `such as "2027-10-09 09:00-19:00"`,
		"targets: [{projects: p, labels: {a: b}, schedule: berlin, namespaces: [{names: a, schedule: pacific}]}]": "the target at line 5 sleeps for only 15m",
	} {
		actual := mustParse(t, members+text).ListScheduleWarnings(time.Date(2027, 1, 4, 0, 0, 0, 0, time.UTC))
		if expected == "" && len(actual) > 0 || expected != "" && (len(actual) != 1 || !strings.Contains(actual[0], expected)) {
			t.Errorf("%s\nhas the warnings %q, expected %q", text, actual, expected)
		}
	}
}

func TestInstanceThatTwoTargetsNameIsAWarning(t *testing.T) {
	actual := mustParse(t, "version: 1\ntargets:\n- {name: a, databases: p/db}\n- {name: b, databases: [p/db, p/other]}").ListWarnings(time.Time{})
	if len(actual) != 1 || !strings.Contains(actual[0], "lines 3 and 4 of the config both match p/db") {
		t.Errorf("warnings = %q, expected one for p/db", actual)
	}
}
