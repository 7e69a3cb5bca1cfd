package schedule

import (
	"fmt"
	"testing"
	"time"
)

func newBerlinOffice(windows ...string) *Schedule {
	spec := newSpec("Europe/Berlin", windows...).withHolidays("2027-03-25")
	spec.Calendar = must(LoadCalendar("DE"))
	spec.WorkingDays = []DateRange{must(ParseDateRange("2027-03-29")), must(ParseDateRange("2027-04-03")), must(ParseDateRange("2027-05-01"))}
	return New("berlin", spec)
}

func TestFindHolidayNamesOnlyDaysOnWhichAWindowIsSkipped(t *testing.T) {
	s := newBerlinOffice("Mon-Fri 07:00-20:00")
	for at, expected := range map[string]string{
		"2027-03-24T22:59:59Z": "",
		"2027-03-24T23:00:00Z": ListedHolidayName, // local midnight
		"2027-03-26T12:00:00Z": "Good Friday",
		"2027-03-29T12:00:00Z": "", // Easter Monday is a working day
		"2027-12-25T12:00:00Z": "", // a Saturday
	} {
		if actual, ok := s.FindHoliday(must(time.Parse(time.RFC3339, at))); actual.Name != expected || ok != (expected != "") {
			t.Errorf("FindHoliday(%s) = %q, %t; expected %q", at, actual.Name, ok, expected)
		}
	}
	if actual, ok := (*Schedule)(nil).FindHoliday(time.Now()); ok {
		t.Errorf("FindHoliday without a schedule = %v", actual)
	}
}

func TestListHolidaysOmitsWorkingDaysAndDuplicates(t *testing.T) {
	s := must(NewAnyOf("", newBerlinOffice("Mon-Fri 07:00-20:00"), newBerlinOffice("Sat 07:00-20:00")))
	var actual string
	for _, holiday := range s.ListHolidays(time.Date(2027, 3, 1, 0, 0, 0, 0, time.UTC), time.Date(2027, 4, 1, 0, 0, 0, 0, time.UTC)) {
		actual += holiday.Date.Format("Jan 2 ") + holiday.Name + "; "
	}
	if expected := "Mar 25 Company holiday; Mar 26 Good Friday; "; actual != expected {
		t.Errorf("ListHolidays = %q, expected %q", actual, expected)
	}
}

func TestWorkingDaysOnWeekendsAreIneffective(t *testing.T) {
	actual := fmt.Sprint(newBerlinOffice("Mon-Fri 07:00-20:00").ListIneffectiveWorkingDays())
	if expected := "[2027-04-03 2027-05-01]"; actual != expected {
		t.Errorf("ListIneffectiveWorkingDays = %s, expected %s", actual, expected)
	}
}
