package schedule

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func parseTestDate(text string) time.Time { return must(time.Parse(time.DateOnly, text)) }

// newDailySpec returns a Spec with a window on every day except the holidays of the calendar code.
func newDailySpec(code string) Spec {
	spec := newSpec("UTC", "Mon-Sun 07:00-20:00")
	spec.Calendar = must(LoadCalendar(code))
	return spec
}

func TestPublicHolidays(t *testing.T) {
	for _, c := range []struct {
		name, code, dates string
		expected          Phase
	}{
		{"national holiday", "DE", "2027-03-26", Asleep},
		{"a subdivision's holiday is not national", "DE", "2027-01-06", Awake},
		{"subdivision holiday, with a lowercase code", "de-by", "2027-01-06", Asleep},
		{"Sunday holiday and its observed date", "US", "2027-07-04 2027-07-05", Asleep},
		{"observed in the previous year", "US", "2027-12-31", Asleep},
		{"US is the federal calendar", "US", "2027-10-11 2027-11-11", Asleep},
		{"GB has the holidays of England and Wales", "GB", "2027-03-29 2027-08-30 2027-12-28", Asleep},
		{"GB excludes Scotland and Northern Ireland", "GB", "2027-01-04 2027-03-17 2027-08-02 2027-11-30 2027-12-29", Awake},
		{"CA is the federal calendar", "CA", "2027-05-24 2027-09-30 2027-10-11 2027-11-11 2027-12-28", Asleep},
		{"SE includes the three eves", "SE", "2027-06-25 2027-12-24 2027-12-31", Asleep},
		{"SE excludes ordinary Sundays", "SE", "2027-01-10", Awake},
		{"half days are working days", "IS", "2027-12-24 2027-12-31", Awake},
		{"Brisbane's show day is not statewide", "AU-QLD", "2027-08-11", Awake},

		{"abolished day off", "SK", "2027-11-17", Awake},
		{"no Corpus Christi in Geneva", "CH-GE", "2027-05-27", Awake},
		{"no substitute for ANZAC Day", "AU-SA", "2027-04-26", Awake},
		{"municipal holidays in Grisons", "CH-GR", "2027-01-06 2027-03-19 2027-05-27 2027-11-01 2027-12-08", Awake},
		{"district holidays in Solothurn", "CH-SO", "2027-05-27 2027-11-01 2028-08-15", Awake},
		{"municipal holidays in Fribourg", "CH-FR", "2027-05-27 2027-11-01 2028-05-01 2028-08-15", Awake},
		{"no Catholic holidays in Basel-Landschaft", "CH-BL", "2027-05-27 2028-08-15", Awake},
		{"Matariki", "NZ", "2027-06-25", Asleep},

		{"India", "IN-KA", "2027-01-26 2027-04-07 2027-10-29", Asleep},
		{"China", "CN", "2027-02-08 2027-10-01", Asleep},
		{"Singapore", "SG", "2027-08-09", Asleep},
		{"an estimated date is a working day", "IN", "2027-03-10", Awake},
		{"the observed date of an estimate is a working day", "SG", "2027-05-17", Awake},
		{"later days of an estimated holiday are working days", "SA", "2027-03-09 2027-03-12 2027-03-14", Awake},
		{"a fixed holiday that coincides with an estimate", "IN", "2027-08-15", Asleep},
		{"the last year covered", "DE", fmt.Sprintf("%d-12-25", LastCalendarYear), Asleep},
		{"every day after the last year is a working day", "DE", fmt.Sprintf("%d-01-01 %[1]d-12-25", LastCalendarYear+1), Awake},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := New("", newDailySpec(c.code))
			for date := range strings.FieldsSeq(c.dates) {
				noon := parseTestDate(date).Add(12 * time.Hour)
				if actual := s.GetSpan(noon, noon).Phase; actual != c.expected {
					t.Errorf("%s on %s: %s, expected %s", c.code, date, actual, c.expected)
				}
			}
		})
	}
}

// Existing configs may contain any of these codes.
const releasedCalendarCodes = `
AT BE BG BJ BR CA CY CZ DE DK EE ES FI FR GB GR HR HU ID IE IS IT JP KE LT LU LV MT MW NC NL NO NZ PL PT RO RS RU SE SI SK TH US ZA
AU-ACT AU-NSW AU-NT AU-QLD AU-SA AU-TAS AU-VIC AU-WA
CH-AG CH-AI CH-AR CH-BE CH-BL CH-BS CH-FR CH-GE CH-GL CH-GR CH-JU CH-LU CH-NE CH-NW CH-OW CH-SG CH-SH CH-SO CH-SZ CH-TG CH-TI CH-UR CH-VD CH-VS CH-ZG CH-ZH
DE-BB DE-BE DE-BW DE-BY DE-HB DE-HE DE-HH DE-MV DE-NI DE-NW DE-RP DE-SH DE-SL DE-SN DE-ST DE-TH`

// countDaysOffByYear returns the number of distinct days off in each year of the calendar code.
func countDaysOffByYear(code string) map[int]int {
	counts := map[int]int{}
	calendar := must(LoadCalendar(code))
	for _, holiday := range slices.CompactFunc(calendar.ListHolidays(), func(a, b Holiday) bool { return a.Date.Equal(b.Date) }) {
		if calendar.isDayOff(toDayNumber(holiday.Date)) {
			counts[holiday.Date.Year()]++
		}
	}
	return counts
}

func TestReleasedCalendarsCoverEveryYear(t *testing.T) {
	for code := range strings.FieldsSeq(releasedCalendarCodes) {
		counts := countDaysOffByYear(code)
		for year := FirstCalendarYear; year <= LastCalendarYear; year++ {
			if counts[year] < 5 {
				t.Errorf("%s has %d days off in %d, expected at least 5", code, counts[year], year)
			}
		}
	}
}

func TestEveryCalendarIsWithinBounds(t *testing.T) {
	codes := ListCalendarCodes()
	if len(codes) < 800 || !slices.IsSorted(codes) {
		t.Errorf("%d codes, sorted = %t; expected at least 800, sorted", len(codes), slices.IsSorted(codes))
	}
	for _, code := range codes {
		for year, count := range countDaysOffByYear(code) {
			if year < FirstCalendarYear || year > LastCalendarYear || count > 40 {
				t.Errorf("%s has %d days off in %d, expected at most 40 in a covered year", code, count, year)
			}
		}
	}
}

func TestListEstimatedHolidaysReturnsOnlyDatesWithAWindow(t *testing.T) {
	spec := newDailySpec("IN").withHolidays("2027-05-17") // an estimate that the user has confirmed
	s := must(NewAnyOf("", New("", spec), New("", spec), New("", newSpec("UTC", "Mon 07:00-20:00"))))
	// The estimate on 15 August coincides with Independence Day.
	expected := []Holiday{{parseTestDate("2027-03-10"), "Eid al-Fitr", true}, {parseTestDate("2027-06-16"), "Ashura", true}}
	if diff := cmp.Diff(expected, s.ListEstimatedHolidays(parseTestDate("2027-03-10"), parseTestDate("2028-01-01"))); diff != "" {
		t.Errorf("(-expected +actual):\n%s", diff)
	}
	if actual := s.ListEstimatedHolidays(parseTestDate("2027-03-11"), parseTestDate("2027-06-16")); len(actual) > 0 {
		t.Errorf("between two estimates: %v, expected none", actual)
	}
}

func BenchmarkLoadCalendar(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		must(LoadCalendar("DE-BY"))
	}
}
