package schedule

import (
	"cmp"
	_ "embed" // for holidayData
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"
)

// The years that the calendars cover. Outside them a calendar has no holidays,
// because a false holiday would keep a cluster asleep on a working day.
const (
	FirstCalendarYear = 2025
	LastCalendarYear  = 2035
)

// holidayData is written by scripts/generate_holidays.py; its header describes
// the format. LoadCalendar parses only the section of the requested country.
//
//go:embed holidays.txt
var holidayData string

// Holiday is one public holiday.
type Holiday struct {
	Date time.Time // midnight UTC on the holiday's date
	Name string
	// IsEstimated is set if the date is not yet official. Such a date is a working day.
	IsEstimated bool
}

// Calendar holds the public holidays of a country or subdivision. It is immutable.
type Calendar struct {
	holidays []Holiday // sorted by date
}

// LoadCalendar returns the calendar for an ISO 3166 code, such as DE or DE-BY.
func LoadCalendar(code string) (*Calendar, error) {
	normalized := strings.ToUpper(strings.ReplaceAll(normalizePunctuation(code), "_", "-"))
	country, _, _ := strings.Cut(normalized, "-")
	if country == "UK" {
		country = "GB" // only for the suggestion: UK is not an ISO 3166 code
	}
	hint := "an ISO 3166 code, such as DE or DE-BY"
	for header, rows := range iterateCountries() {
		if !strings.HasPrefix(header, country) || len(country) != 2 {
			continue
		}
		codes := strings.Fields(header)
		if slices.Contains(codes, normalized) {
			return parseCalendar(normalized, rows)
		}
		hint = "one of " + strings.Join(codes, ", ")
	}
	return nil, fmt.Errorf("unknown public holiday calendar %q: use %s, or list the dates under holidays", code, hint)
}

// ListCalendarCodes returns the sorted codes that [LoadCalendar] accepts.
func ListCalendarCodes() (codes []string) {
	for header := range iterateCountries() {
		codes = append(codes, strings.Fields(header)...)
	}
	return codes
}

// iterateCountries yields each section of holidayData as its space-separated codes and its rows.
func iterateCountries() iter.Seq2[string, string] {
	const sectionMarker = "\n= "
	return func(yield func(string, string) bool) {
		_, sections, _ := strings.Cut(holidayData, sectionMarker)
		for section := range strings.SplitSeq(sections, sectionMarker) {
			if header, rows, _ := strings.Cut(section, "\n"); !yield(header, rows) {
				return
			}
		}
	}
}

// parseCalendar builds the calendar for code from the rows of its country's section.
func parseCalendar(code, rows string) (*Calendar, error) {
	c := new(Calendar)
	for row := range strings.Lines(rows) {
		name, rest, _ := strings.Cut(row, "\t")
		scope, dates, _ := strings.Cut(rest, "\t")
		if scope != "*" && !slices.Contains(strings.Fields(scope), code) {
			continue
		}
		for text := range strings.FieldsSeq(dates) {
			text, isEstimated := strings.CutPrefix(text, "~")
			date, err := time.Parse("060102", text)
			if err != nil {
				return nil, fmt.Errorf("parse embedded calendar %s: %w", code, err)
			}
			c.holidays = append(c.holidays, Holiday{date, name, isEstimated})
		}
	}
	slices.SortFunc(c.holidays, compareHolidays)
	return c, nil
}

func compareHolidays(a, b Holiday) int {
	return cmp.Or(a.Date.Compare(b.Date), cmp.Compare(a.Name, b.Name))
}

// ListHolidays returns the holidays in date order.
func (c *Calendar) ListHolidays() []Holiday { return slices.Clone(c.holidays) }

// isDayOff reports whether day has a holiday that is not estimated. A nil calendar has none.
func (c *Calendar) isDayOff(day int64) bool {
	return slices.ContainsFunc(c.listHolidaysOn(day), func(h Holiday) bool { return !h.IsEstimated })
}

// listHolidaysOn returns the holidays on day, which the caller must not modify.
func (c *Calendar) listHolidaysOn(day int64) []Holiday {
	if c == nil {
		return nil
	}
	start, _ := slices.BinarySearchFunc(c.holidays, toDate(day), func(h Holiday, date time.Time) int { return h.Date.Compare(date) })
	end := start
	for end < len(c.holidays) && c.holidays[end].Date.Equal(toDate(day)) {
		end++
	}
	return c.holidays[start:end]
}
