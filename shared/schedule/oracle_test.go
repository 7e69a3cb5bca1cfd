package schedule

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// The oracle evaluates every minute of a six-week period. It shares no code with
// the package, and never converts a local time to a timestamp.
const (
	oracleMinutes = 42 * minutesPerDay
	marginMinutes = 3 * minutesPerDay // how far a window outside the period can extend into it
)

// wallClock holds, for each minute, the maximum local time so far. A window is
// open while that value is within its bounds, which fully specifies the
// behavior at daylight saving transitions.
type wallClock []time.Time

func recordWallClock(zone string, start time.Time) wallClock {
	location := must(LoadZone(zone))
	clock := make(wallClock, oracleMinutes)
	for i := range clock {
		local := start.Add(time.Duration(i) * time.Minute).In(location)
		clock[i] = time.Date(local.Year(), local.Month(), local.Day(), local.Hour(), local.Minute(), 0, 0, time.UTC)
		if i > 0 && clock[i].Before(clock[i-1]) {
			clock[i] = clock[i-1]
		}
	}
	return clock
}

// oracleWindow is the oracle's own representation of a window.
type oracleWindow struct {
	firstDay, extraDayCount int
	from, to                int // minutes of the day
}

func (s oracleWindow) formatWeekdays() string {
	if s.extraDayCount == 0 {
		return time.Weekday(s.firstDay).String()
	}
	return fmt.Sprintf("%.3s-%.3s", time.Weekday(s.firstDay), time.Weekday((s.firstDay+s.extraDayCount)%7))
}

func (s oracleWindow) isStartDate(date time.Time) bool {
	return (int(date.Weekday())-s.firstDay+7)%7 <= s.extraDayCount
}

func (s oracleWindow) isOpenAt(wall time.Time, isHoliday func(time.Time) bool) bool {
	today, minute := wall.Truncate(24*time.Hour), wall.Hour()*60+wall.Minute()
	switch yesterday := today.Add(-24 * time.Hour); {
	case minute >= s.from && (minute < s.to || s.to < s.from):
		return s.isStartDate(today) && !isHoliday(today)
	case minute < s.to && s.to < s.from:
		return s.isStartDate(yesterday) && !isHoliday(yesterday)
	}
	return false
}

func generateWindow(random *rand.Rand) oracleWindow {
	// Most times are near daylight saving transitions: from 23:00 to 04:00.
	generateMinute := func() int {
		if random.IntN(3) == 0 {
			return random.IntN(minutesPerDay)
		}
		return (23*60 + 15*random.IntN(21)) % minutesPerDay
	}
	s := oracleWindow{random.IntN(7), random.IntN(7), generateMinute(), generateMinute()}
	if s.from == s.to {
		s.to = minutesPerDay
	}
	return s
}

func formatMinute(minute int) string { return fmt.Sprintf("%02d:%02d", minute/60, minute%60) }

// testPeriod is the six weeks around one UTC offset transition.
type testPeriod struct {
	zone   string
	start  time.Time
	clocks map[string]wallClock
}

func (p testPeriod) getTime(minute int) time.Time {
	return p.start.Add(time.Duration(minute) * time.Minute)
}

// offsetTransitions lists time zones, each with the date in the middle of a testPeriod.
var offsetTransitions = [][2]string{
	{"Europe/Berlin", "2027-03-28"}, {"Europe/Berlin", "2027-10-31"},
	{"America/New_York", "2027-03-14"}, {"America/New_York", "2027-11-07"},
	{"America/Santiago", "2027-04-04"}, {"America/Santiago", "2027-09-05"},
	{"Australia/Lord_Howe", "2027-04-04"}, {"Australia/Lord_Howe", "2027-10-03"},
	{"Asia/Kolkata", "2028-12-31"},
}

func forEachPeriod(t *testing.T, periods [][2]string, seedCount uint64, check func(*testing.T, testPeriod, *rand.Rand)) {
	for i, c := range periods {
		t.Run(c[0]+" "+c[1], func(t *testing.T) {
			p := testPeriod{c[0], must(time.Parse(time.DateOnly, c[1])).Add(-oracleMinutes / 2 * time.Minute), map[string]wallClock{}}
			for _, zone := range []string{p.zone, "America/New_York"} {
				p.clocks[zone] = recordWallClock(zone, p.start)
			}
			for seed := range seedCount {
				if check(t, p, rand.New(rand.NewPCG(uint64(i), seed))); t.Failed() {
					t.Fatalf("seed %d, %d", i, seed)
				}
			}
		})
	}
}

// randomMember returns a random schedule. It sets open[i] if minute i is in a
// window, and awake[i] if it is in a window or its lead.
func (p testPeriod) generateMember(random *rand.Rand, zone string, open, awake []bool) *Schedule {
	first := p.getTime(oracleMinutes/2).AddDate(0, 0, random.IntN(12)-6)
	last := first.AddDate(0, 0, random.IntN(3))
	isHoliday := func(date time.Time) bool { return !date.Before(first) && !date.After(last) }
	windows := make([]oracleWindow, 1+random.IntN(3))
	var texts []string
	for i := range windows {
		s := generateWindow(random)
		windows[i], texts = s, append(texts, s.formatWeekdays()+" "+formatMinute(s.from)+"-"+formatMinute(s.to))
	}
	lead := []int{0, 15, 60, minutesPerDay}[random.IntN(4)]
	nextOpen := 2 * oracleMinutes
	for i, wall := range slices.Backward(p.clocks[zone]) {
		if slices.ContainsFunc(windows, func(s oracleWindow) bool { return s.isOpenAt(wall, isHoliday) }) {
			open[i], nextOpen = true, i
		}
		awake[i] = awake[i] || nextOpen-i <= lead
	}
	spec := newSpec(zone, texts...).withHolidays(first.Format(time.DateOnly) + ".." + last.Format(time.DateOnly))
	spec.Lead = time.Duration(lead) * time.Minute
	return New("", spec)
}

// findTransitions returns the indexes at which states differs from the previous element.
func findTransitions(states []bool) (minutes []int) {
	for i := marginMinutes; i < len(states)-marginMinutes; i++ {
		if states[i] != states[i-1] {
			minutes = append(minutes, i)
		}
	}
	return minutes
}

// compareWithOracle checks s against the minutes that are in a window (open) and those
// that are also in a lead (awake). It returns the number of compared query results.
func (p testPeriod) compareWithOracle(t *testing.T, s *Schedule, open, awake []bool) (comparisonCount int) {
	phases := map[bool]Phase{true: Awake, false: Asleep}
	// A minute within the lead is listed as asleep only if it continues a real sleep.
	listedAwake := slices.Clone(open)
	for i := 1; i < len(open); i++ {
		listedAwake[i] = open[i] || awake[i] && listedAwake[i-1]
	}
	transitions := []Transition{{p.getTime(marginMinutes - 1), phases[listedAwake[marginMinutes-1]]}}
	for _, i := range findTransitions(listedAwake) {
		transitions = append(transitions, Transition{p.getTime(i), phases[listedAwake[i]]})
	}
	if diff := cmp.Diff(transitions, s.ListTransitions(p.getTime(marginMinutes-1), p.getTime(oracleMinutes-marginMinutes))); diff != "" {
		t.Errorf("ListTransitions (-expected +actual):\n%s", diff)
	}

	for i := oracleMinutes/2 - minutesPerDay; i < oracleMinutes/2+minutesPerDay; i++ {
		if actual := s.GetSpan(p.getTime(i), time.Time{}).Phase; actual != phases[awake[i]] {
			t.Errorf("GetSpan(%v).Phase = %s, expected %s", p.getTime(i), actual, phases[awake[i]])
			return comparisonCount
		}
	}
	edges := findTransitions(awake)
	for n := 0; n+2 < len(edges); n++ {
		start, end := p.getTime(edges[n]), p.getTime(edges[n+1])
		expected := queryResult{Span{Phase: Asleep, Since: start}, end, p.getTime(edges[n+2])}
		if awake[edges[n]] {
			readyBy := p.getTime(edges[n] + slices.Index(open[edges[n]:], true))
			expected = queryResult{Span{Awake, start, readyBy}, p.getTime(edges[n+2]), end}
		}
		for _, now := range []time.Time{start, start.Add(end.Sub(start) / 2), end.Add(-1)} {
			comparisonCount++
			if actual := querySchedule(s.WithMinSleep(0), now, now); actual != expected || querySchedule(s, now, now) != expected {
				t.Errorf("at %v:\nactual   %v\nexpected %v", now, actual, expected)
				return comparisonCount
			}
		}
	}
	return comparisonCount
}

func TestWindowsMatchOracle(t *testing.T) {
	comparisonCount := 0
	forEachPeriod(t, offsetTransitions, 30, func(t *testing.T, p testPeriod, random *rand.Rand) {
		open, awake := make([]bool, oracleMinutes), make([]bool, oracleMinutes)
		s := p.generateMember(random, p.zone, open, awake)
		if random.IntN(3) == 0 {
			s = must(NewAnyOf("", s, p.generateMember(random, "America/New_York", open, awake)))
		}
		comparisonCount += p.compareWithOracle(t, s, open, awake)
	})
	if comparisonCount < 10_000 {
		t.Errorf("only %d results were compared", comparisonCount)
	}
}

func TestSleepTimesMatchOracle(t *testing.T) {
	forEachPeriod(t, offsetTransitions, 30, func(t *testing.T, p testPeriod, random *rand.Rand) {
		window, clock := generateWindow(random), p.clocks[p.zone]
		s := NewSleepOnly("", must(LoadZone(p.zone)), must(ParseWeeklyTime(window.formatWeekdays()+" "+formatMinute(window.to))))
		var sleepTimes []time.Time
		for i := 1; i < len(clock); i++ {
			for wall := clock[i]; wall.After(clock[i-1]); wall = wall.Add(-time.Minute) {
				if date := wall.Add(-time.Duration(window.to) * time.Minute); date.Unix()%secondsPerDay == 0 && window.isStartDate(date) {
					sleepTimes = append(sleepTimes, p.getTime(i))
				}
			}
		}
		for n, start := range sleepTimes[:len(sleepTimes)-1] {
			expected := queryResult{Phase: Asleep, Since: start, Sleep: sleepTimes[n+1]}
			for _, now := range []time.Time{start, expected.Sleep.Add(-1)} {
				if actual := querySchedule(s, now, p.start); actual != expected {
					t.Errorf("at %v:\nactual   %v\nexpected %v", now, actual, expected)
				}
			}
		}
	})
}
