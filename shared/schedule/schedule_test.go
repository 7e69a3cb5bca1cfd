package schedule

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newSpec returns a Spec with the default lead.
func newSpec(zone string, windows ...string) Spec {
	spec := Spec{Location: must(LoadZone(zone)), Lead: 15 * time.Minute}
	for _, w := range windows {
		spec.Awake = append(spec.Awake, must(ParseWindow(w)))
	}
	return spec
}

func (spec Spec) withHolidays(dates string) Spec {
	spec.Holidays = append(spec.Holidays, must(ParseDateRange(dates)))
	return spec
}

// timestampLayout is the layout of test timestamps. parseTimestamp verifies the weekday.
const timestampLayout = "Mon 2006-01-02 15:04 -0700"

func parseTimestamp(text string) time.Time {
	if text == "" {
		return time.Time{}
	}
	t := must(time.Parse(timestampLayout, text))
	if t.Format(timestampLayout) != text {
		panic(text + " is " + t.Format(timestampLayout))
	}
	return t
}

func TestListTransitions(t *testing.T) {
	for name, c := range map[string]struct {
		spec         Spec
		dayCount     int
		initialPhase Phase
		times        []string // from, then each transition
	}{
		"a Sunday to Thursday window stays awake across midnight": {
			newSpec("Asia/Jerusalem", "Sun-Thu 08:00-02:00"), 4, Awake,
			[]string{"Thu 2027-01-07 12:00 +0200", "Fri 2027-01-08 02:00 +0200", "Sun 2027-01-10 08:00 +0200", "Mon 2027-01-11 02:00 +0200", "Mon 2027-01-11 08:00 +0200"},
		},
		"Friday's window ends on Saturday": {
			newSpec("Europe/Berlin", "Mon-Fri 09:00-03:00"), 3, Awake,
			[]string{"Fri 2027-01-08 12:00 +0100", "Sat 2027-01-09 03:00 +0100", "Mon 2027-01-11 09:00 +0100"},
		},
		"a weekday range wraps around, and full days merge": {
			newSpec("UTC", "Fri-Mon 00:00-24:00"), 7, Asleep,
			[]string{"Thu 2027-01-07 12:00 +0000", "Fri 2027-01-08 00:00 +0000", "Tue 2027-01-12 00:00 +0000"},
		},
		"a window extends into a holiday, but none starts on it": {
			newSpec("UTC", "Mon-Sun 22:00-06:00").withHolidays("2027-01-08"), 2, Awake,
			[]string{"Thu 2027-01-07 23:00 +0000", "Fri 2027-01-08 06:00 +0000", "Sat 2027-01-09 22:00 +0000"},
		},
		"a skipped time resolves to the end of the daylight saving gap": {
			newSpec("Europe/Berlin", "Sun 02:30-04:00"), 1, Asleep,
			[]string{"Sun 2027-03-28 00:00 +0100", "Sun 2027-03-28 03:00 +0200", "Sun 2027-03-28 04:00 +0200"},
		},
		"a window inside the daylight saving gap is omitted": {
			newSpec("Europe/Berlin", "Sun 02:10-02:50"), 1, Asleep, []string{"Sun 2027-03-28 00:00 +0100"},
		},
		"a repeated time resolves to its first occurrence": {
			newSpec("Europe/Berlin", "Sun 01:00-02:30"), 1, Asleep,
			[]string{"Sun 2027-10-31 00:00 +0200", "Sun 2027-10-31 01:00 +0200", "Sun 2027-10-31 02:30 +0200"},
		},
		"a transition at from sets the initial phase, and one at to is excluded": {
			newSpec("UTC", "Mon-Fri 07:00-20:00"), 1, Awake, []string{"Thu 2027-01-07 07:00 +0000", "Thu 2027-01-07 20:00 +0000"},
		},
		"a gap no longer than the lead is omitted": {
			newSpec("UTC", "Thu 07:00-12:00", "Thu 12:15-13:00", "Thu 13:16-20:00"), 1, Awake,
			[]string{"Thu 2027-01-07 08:00 +0000", "Thu 2027-01-07 13:00 +0000", "Thu 2027-01-07 13:16 +0000", "Thu 2027-01-07 20:00 +0000"},
		},
		"from is inside a gap no longer than the lead": {
			newSpec("UTC", "Thu 07:00-12:00", "Thu 12:15-20:00"), 1, Awake, []string{"Thu 2027-01-07 12:05 +0000", "Thu 2027-01-07 20:00 +0000"},
		},
		"from is inside the lead at the end of a longer gap": {
			newSpec("UTC", "Thu 07:00-20:00"), 1, Asleep, []string{"Thu 2027-01-07 06:50 +0000", "Thu 2027-01-07 07:00 +0000", "Thu 2027-01-07 20:00 +0000"},
		},
		"the last day of a leap year": {
			newSpec("Europe/Berlin", "Sun 07:00-20:00"), 2, Asleep,
			[]string{"Sun 2028-12-31 00:00 +0100", "Sun 2028-12-31 07:00 +0100", "Sun 2028-12-31 20:00 +0100"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var expected []Transition
			phase := c.initialPhase
			for _, text := range c.times {
				expected = append(expected, Transition{parseTimestamp(text), phase})
				phase = map[Phase]Phase{Awake: Asleep, Asleep: Awake}[phase]
			}
			from := expected[0].At
			actual := New(name, c.spec).ListTransitions(from, from.AddDate(0, 0, c.dayCount))
			if diff := cmp.Diff(expected, actual); diff != "" {
				t.Errorf("(-expected +actual):\n%s", diff)
			}
			for _, transition := range actual {
				if transition.At.Location() != time.UTC {
					t.Errorf("%v is not in UTC", transition.At)
				}
			}
		})
	}
}

func newMultiRegionSchedule() *Schedule {
	return must(NewAnyOf("multi-region",
		New("asia", newSpec("Asia/Kolkata", "Mon-Sun 04:00-16:00")),
		New("europe", newSpec("Europe/Berlin", "Mon-Sun 07:00-20:00")),
		New("america", newSpec("America/New_York", "Mon-Sun 08:00-21:00"))))
}

func TestSpanAndNextTransitions(t *testing.T) {
	office := newSpec("UTC", "Mon-Fri 07:00-20:00")
	early := newSpec("UTC", "Mon-Fri 07:30-12:00")
	early.Lead = time.Hour
	var oneMinuteWindows []string
	for minute := 0; minute < minutesPerDay; minute += 2 {
		oneMinuteWindows = append(oneMinuteWindows, fmt.Sprintf("Mon-Sun %d:%02d-%[1]d:%02[3]d", minute/60, minute%60, minute%60+1))
	}
	const noon = "Thu 2027-01-07 12:00 +0000"
	for name, c := range map[string]struct {
		schedule                    *Schedule
		now                         string
		phase                       Phase
		since, readyBy, wake, sleep string
	}{
		"the wake precedes the window by the lead": {
			New("", office), "Fri 2027-01-08 06:45 +0000", Awake,
			"Fri 2027-01-08 06:45 +0000", "Fri 2027-01-08 07:00 +0000", "Mon 2027-01-11 06:45 +0000", "Fri 2027-01-08 20:00 +0000",
		},
		"the sleep starts exactly at the window end": {
			New("", office), "Fri 2027-01-08 20:00 +0000", Asleep,
			"Fri 2027-01-08 20:00 +0000", "", "Mon 2027-01-11 06:45 +0000", "Mon 2027-01-11 20:00 +0000",
		},
		"a gap no longer than the lead causes no sleep": {
			New("", newSpec("UTC", "Thu 07:00-12:00", "Thu 12:15-20:00")), noon, Awake,
			"Thu 2027-01-07 06:45 +0000", "Thu 2027-01-07 07:00 +0000", "Thu 2027-01-14 06:45 +0000", "Thu 2027-01-07 20:00 +0000",
		},
		"members keep their own lead": {
			must(NewAnyOf("", New("", office), New("", early))), noon, Awake,
			"Thu 2027-01-07 06:30 +0000", "Thu 2027-01-07 07:00 +0000", "Fri 2027-01-08 06:30 +0000", "Thu 2027-01-07 20:00 +0000",
		},
		"a holiday range of 1,000 years": {
			New("", office.withHolidays("2000-01-01..2999-12-31")), noon, Asleep,
			"Fri 1999-12-31 20:00 +0000", "", "Wed 3000-01-01 06:45 +0000", "Wed 3000-01-01 20:00 +0000",
		},
		"a holiday range that ends in year 9999": {
			New("", office.withHolidays("2027-01-07..9999-12-31")), noon, Asleep, "Wed 2027-01-06 20:00 +0000", "", "", "",
		},
		"always awake except on holidays years apart": {
			New("", newSpec("UTC", "Mon-Sun 00:00-24:00").withHolidays("2020-06-01").withHolidays("2034-06-01")), noon, Awake,
			"Mon 2020-06-01 23:45 +0000", "Tue 2020-06-02 00:00 +0000", "Thu 2034-06-01 23:45 +0000", "Thu 2034-06-01 00:00 +0000",
		},
		"always awake":                         {schedule: New("", newSpec("Europe/Berlin", "Mon-Sun 00:00-24:00")), now: noon, phase: Awake},
		"always awake because of the lead":     {schedule: New("", newSpec("UTC", "Mon-Sun 00:00-23:59")), now: noon, phase: Awake},
		"always awake because members overlap": {schedule: newMultiRegionSchedule(), now: noon, phase: Awake},
		"always awake with one-minute windows": {schedule: New("", newSpec("UTC", oneMinuteWindows...)), now: noon, phase: Awake},
	} {
		t.Run(name, func(t *testing.T) {
			expected := queryResult{Span{c.phase, parseTimestamp(c.since), parseTimestamp(c.readyBy)}, parseTimestamp(c.wake), parseTimestamp(c.sleep)}
			var callers sync.WaitGroup
			for range 2 {
				callers.Go(func() {
					if diff := cmp.Diff(expected, querySchedule(c.schedule, parseTimestamp(c.now), time.Time{})); diff != "" {
						t.Errorf("(-expected +actual):\n%s", diff)
					}
				})
			}
			callers.Wait()
		})
	}
}

type queryResult struct {
	Span
	Wake, Sleep time.Time
}

func querySchedule(s *Schedule, now, joinedAt time.Time) queryResult {
	return queryResult{s.GetSpan(now, joinedAt), s.NextWake(now), s.NextSleep(now)}
}

// Since advances at each sleep time, so a manually started cluster stays awake
// until the next one.
func TestSleepOnlyUsesEachSleepTimeAfterJoining(t *testing.T) {
	s := NewSleepOnly("sandbox", time.UTC, must(ParseWeeklyTime("Mon-Sun 20:00")))
	const sunday, monday, tuesday = "Sun 2027-01-03 20:00 +0000", "Mon 2027-01-04 20:00 +0000", "Tue 2027-01-05 20:00 +0000"
	joinedAt := parseTimestamp(sunday)
	for now, expected := range map[string]queryResult{
		"Mon 2027-01-04 19:59 +0000": {Span: Span{Phase: Awake}, Sleep: parseTimestamp(monday)},
		"Tue 2027-01-05 12:00 +0000": {Span: Span{Phase: Asleep, Since: parseTimestamp(monday)}, Sleep: parseTimestamp(tuesday)},
		tuesday:                      {Span: Span{Phase: Asleep, Since: parseTimestamp(tuesday)}, Sleep: parseTimestamp(tuesday).AddDate(0, 0, 1)},
	} {
		if diff := cmp.Diff(expected, querySchedule(s, parseTimestamp(now), joinedAt)); diff != "" {
			t.Errorf("at %s (-expected +actual):\n%s", now, diff)
		}
	}
	expected := []Transition{{joinedAt, Awake}, {parseTimestamp(monday), Asleep}}
	if diff := cmp.Diff(expected, s.ListTransitions(joinedAt, joinedAt.AddDate(0, 0, 7))); diff != "" {
		t.Errorf("ListTransitions (-expected +actual):\n%s", diff)
	}
}

func TestNestedAnyOfDeduplicatesRules(t *testing.T) {
	s := newMultiRegionSchedule()
	for range 100 {
		s = must(NewAnyOf("", s, s))
	}
	if len(s.rules) != 3 || s.Location().String() != "Asia/Kolkata" {
		t.Errorf("actual %d rules, shown in %v; expected 3, in the first member's zone", len(s.rules), s.Location())
	}
}

func BenchmarkQueries(b *testing.B) {
	spec := newSpec("Europe/Berlin", "Mon-Fri 07:00-20:00").withHolidays("2027-12-24..2027-12-31")
	spec.Calendar = must(LoadCalendar("DE-BY"))
	now := parseTimestamp("Thu 2027-01-07 12:00 +0000")
	for name, s := range map[string]*Schedule{"office": New("", spec), "multi-region": newMultiRegionSchedule()} {
		b.Run(name+"/first cluster of a tick", func(b *testing.B) {
			for b.Loop() {
				querySchedule(&Schedule{rules: s.rules}, now, now)
			}
		})
		b.Run(name+"/subsequent clusters", func(b *testing.B) {
			for b.Loop() {
				querySchedule(s, now, now)
			}
		})
		b.Run(name+"/a year of transitions", func(b *testing.B) {
			for b.Loop() {
				s.ListTransitions(now, now.AddDate(1, 0, 0))
			}
		})
	}
}
