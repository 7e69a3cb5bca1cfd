package doctor_test

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"example.com/curfew/internal/doctor"
	"example.com/curfew/internal/emulator"
	"example.com/curfew/shared/clock"
	"example.com/curfew/shared/schedule"
	"example.com/curfew/test/testenv"
)

type fixedClock struct {
	clock.System
	now time.Time
}

func (c fixedClock) Now() time.Time { return c.now }

func TestConfigCheckWarnsBeforeHolidayDataEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		env := testenv.New(t, emulator.Options{})
		env.Deploy("version: 1\nschedules:\n  office: {timezone: UTC, awake: Mon 07:00-20:00, public_holidays: DE}\n")
		for year, expectWarning := range map[int]bool{schedule.LastCalendarYear - 2: false, schedule.LastCalendarYear - 1: true} {
			clients := env.NewServices(testenv.Owner)
			clients.Clock = fixedClock{now: time.Date(year, time.June, 1, 0, 0, 0, 0, time.UTC)}
			report, err := doctor.Diagnose(t.Context(), clients, testenv.Region)
			if err != nil {
				t.Fatal(err)
			}
			result := report.Results[slices.IndexFunc(report.Results, func(r doctor.CheckResult) bool { return r.Subject == "config" })]
			if result.Status != doctor.StatusOK || strings.Contains(result.Detail, "public_holidays has no dates after") != expectWarning {
				t.Errorf("in %d: result = %+v, expected status ok and warning = %t", year, result, expectWarning)
			}
		}
	})
}
