package schedule

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// oracleDays is the text of a window's days, with the oracle's own definition of them.
type oracleDays struct {
	text        string
	isStartDate func(date time.Time) bool
	isDated     bool
}

func isOracleWeekday(date time.Time) bool {
	return date.Weekday() != time.Saturday && date.Weekday() != time.Sunday
}

// isOutermostWeekday reports whether date is the first (step -1) or last (step +1) weekday of its month.
func isOutermostWeekday(date time.Time, step int) bool {
	neighbor := date.AddDate(0, 0, step)
	for !isOracleWeekday(neighbor) {
		neighbor = neighbor.AddDate(0, 0, step)
	}
	return isOracleWeekday(date) && neighbor.Month() != date.Month()
}

func (p testPeriod) generateDateRange(random *rand.Rand) (text string, hasDate func(time.Time) bool) {
	first := p.getTime(oracleMinutes/2).AddDate(0, 0, random.IntN(12)-6)
	last := first.AddDate(0, 0, random.IntN(4))
	return first.Format(time.DateOnly) + ".." + last.Format(time.DateOnly), func(date time.Time) bool { return !date.Before(first) && !date.After(last) }
}

func (p testPeriod) generateDays(random *rand.Rand) oracleDays {
	weekday, week, firstDay := time.Weekday(random.IntN(7)), random.IntN(5), 1+random.IntN(31)
	lastDay := min(31, firstDay+random.IntN(8))
	dates, hasDate := p.generateDateRange(random)
	weekly := generateWindow(random)
	choices := []oracleDays{
		{text: "last day", isStartDate: func(date time.Time) bool { return date.AddDate(0, 0, 1).Day() == 1 }},
		{text: "last weekday", isStartDate: func(date time.Time) bool { return isOutermostWeekday(date, +1) }},
		{text: "first weekday", isStartDate: func(date time.Time) bool { return isOutermostWeekday(date, -1) }},
		{text: fmt.Sprintf("last %.3s", weekday), isStartDate: func(date time.Time) bool {
			return date.Weekday() == weekday && date.AddDate(0, 0, 7).Month() != date.Month()
		}},
		{text: fmt.Sprint([]string{"first ", "2nd ", "third ", "4th ", "5th "}[week], weekday), isStartDate: func(date time.Time) bool {
			return date.Weekday() == weekday && (date.Day()-1)/7 == week
		}},
		{text: fmt.Sprintf("day %d-%d,29", firstDay, lastDay), isStartDate: func(date time.Time) bool {
			return date.Day() >= firstDay && date.Day() <= lastDay || date.Day() == 29
		}},
		{text: dates, isStartDate: hasDate, isDated: true},
		{text: weekly.formatWeekdays(), isStartDate: weekly.isStartDate},
	}
	return choices[random.IntN(len(choices))]
}

// generateIrregularMember is like generateMember, with month rules, dated windows, a calendar and working days.
func (p testPeriod) generateIrregularMember(random *rand.Rand, zone string, open, awake []bool) *Schedule {
	holidays, isListedHoliday := p.generateDateRange(random)
	_, isPublicHoliday := p.generateDateRange(random)
	workingDays, isWorkingDay := p.generateDateRange(random)
	calendar := new(Calendar)
	var texts []string
	isOpen := make([]bool, oracleMinutes)
	for range 1 + random.IntN(4) {
		times, days := generateWindow(random), p.generateDays(random)
		texts = append(texts, days.text+" "+formatMinute(times.from)+"-"+formatMinute(times.to))
		isSkipped := map[int64]bool{} // by Unix time, because isStartDate is too slow to call for every minute
		for date := p.start.AddDate(0, 0, -3); date.Before(p.getTime(oracleMinutes + marginMinutes)); date = date.AddDate(0, 0, 1) {
			isDayOff := isListedHoliday(date) || isPublicHoliday(date) && !isWorkingDay(date)
			isSkipped[date.Unix()] = !days.isStartDate(date) || isDayOff && !days.isDated
		}
		daily := oracleWindow{extraDayCount: 6, from: times.from, to: times.to}
		for i, wall := range p.clocks[zone] {
			isOpen[i] = isOpen[i] || daily.isOpenAt(wall, func(date time.Time) bool { return isSkipped[date.Unix()] })
		}
	}
	for date := p.start; date.Before(p.getTime(oracleMinutes)); date = date.AddDate(0, 0, 1) {
		if isPublicHoliday(date) {
			calendar.holidays = append(calendar.holidays, Holiday{Date: date})
		}
	}
	lead := []int{0, 15, 60, minutesPerDay}[random.IntN(4)]
	nextOpen := 2 * oracleMinutes
	for i := range slices.Backward(isOpen) {
		if isOpen[i] {
			open[i], nextOpen = true, i
		}
		awake[i] = awake[i] || nextOpen-i <= lead
	}
	spec := newSpec(zone, texts...).withHolidays(holidays)
	spec.Calendar, spec.WorkingDays, spec.Lead = calendar, []DateRange{must(ParseDateRange(workingDays))}, time.Duration(lead)*time.Minute
	return New("", spec)
}

// fillShortGaps sets each run of false in open that is shorter than minLength, also in awake. It returns the number of runs.
func fillShortGaps(open, awake []bool, minLength int) (gapCount int) {
	lastOpen := -oracleMinutes
	for i := range open {
		if !open[i] {
			continue
		}
		if length := i - lastOpen - 1; length > 0 && length < minLength {
			gapCount++
			for j := lastOpen; j < i; j++ {
				open[j], awake[j] = true, true
			}
		}
		lastOpen = i
	}
	return gapCount
}

func TestMonthRulesAndMinSleepMatchOracle(t *testing.T) {
	leapYearCases := [][2]string{{"Europe/Berlin", "2028-02-29"}, {"Asia/Kolkata", "2027-02-28"}, {"America/New_York", "2100-02-28"}}
	var comparisonCount, filledGapCount int
	forEachPeriod(t, slices.Concat(offsetTransitions, leapYearCases), 8, func(t *testing.T, p testPeriod, random *rand.Rand) {
		open, awake := make([]bool, oracleMinutes), make([]bool, oracleMinutes)
		s := p.generateIrregularMember(random, p.zone, open, awake)
		if random.IntN(3) == 0 {
			s = must(NewAnyOf("", s, p.generateIrregularMember(random, "America/New_York", open, awake)))
		}
		minSleep := []int{0, 0, 60, 20 * 60, minutesPerDay}[random.IntN(5)]
		filledGapCount += fillShortGaps(open, awake, minSleep)
		comparisonCount += p.compareWithOracle(t, s.WithMinSleep(time.Duration(minSleep)*time.Minute), open, awake)
	})
	if comparisonCount < 1000 || filledGapCount < 50 {
		t.Errorf("only %d results were compared, with %d gaps shorter than the minimum", comparisonCount, filledGapCount)
	}
}
