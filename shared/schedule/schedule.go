// Package schedule computes when a cluster should be awake.
//
// Every result depends only on the schedule and the queried time, so late or
// repeated queries are safe. Schedule methods return times in UTC.
//
// A local time that daylight saving skips resolves to the first instant after
// the gap. A repeated local time resolves to its first occurrence.
package schedule

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// Phase is the desired state of a cluster according to a schedule.
type Phase string

// The values of Phase.
const (
	Awake  Phase = "awake"
	Asleep Phase = "asleep"
)

const (
	// DefaultLead is the time by which a wake precedes its deadline if no lead is configured.
	DefaultLead = 15 * time.Minute
	// MaxLead is the maximum time by which a wake may precede its window.
	MaxLead = 24 * time.Hour
	// MaxMembers is the maximum number of schedules that [NewAnyOf] combines, including nested members.
	MaxMembers = 64
	// MaxIrregularWindows is the maximum number of month rules and dated windows in one [Spec]. Each query scans them.
	MaxIrregularWindows = 400
)

// Schedule is immutable and safe for concurrent use. Create one with [New],
// [NewSleepOnly] or [NewAnyOf].
type Schedule struct {
	Name string

	rules      []*rule // the schedule is awake while any rule is
	sleepOnly  bool    // rules has one element, whose zero-length windows are the sleep times
	isCombined bool    // created by NewAnyOf
	minSleep   int64   // in seconds; a shorter gap between windows is awake
	cache      periodCache
}

// Span describes the phase in effect at a given time.
type Span struct {
	Phase Phase
	// Since is the start of the phase, including the lead, or zero if it has no start.
	// For a sleep-only schedule it is the latest sleep time after the target joined the schedule.
	Since time.Time
	// ReadyBy is the start of the first window of an awake phase, excluding the lead.
	ReadyBy time.Time
}

// Transition is the start of a phase.
type Transition struct {
	At    time.Time `json:"at"`
	Phase Phase     `json:"phase"`
}

// Spec defines a schedule of awake windows.
type Spec struct {
	Location    *time.Location
	Awake       []Window      // at least one
	Holidays    []DateRange   // local dates on which only dated windows start
	Calendar    *Calendar     // public holidays, on which only dated windows start; may be nil
	WorkingDays []DateRange   // exceptions to Calendar
	Lead        time.Duration // from zero to MaxLead
}

// New returns a schedule that is awake during spec.Awake. It panics if spec.Awake is empty.
func New(name string, spec Spec) *Schedule {
	return &Schedule{Name: name, rules: []*rule{newRule(spec)}}
}

// NewSleepOnly returns a schedule that sleeps at sleepTimes and has no scheduled
// wake. It panics if sleepTimes is empty.
func NewSleepOnly(name string, location *time.Location, sleepTimes ...WeeklyTime) *Schedule {
	spec := Spec{Location: location}
	for _, t := range sleepTimes {
		spec.Awake = append(spec.Awake, Window{daySelector{weekdays: t.days}, t.minute, t.minute})
	}
	return &Schedule{Name: name, rules: []*rule{newRule(spec)}, sleepOnly: true}
}

// NewAnyOf returns a schedule that is awake while any member is. Each member
// keeps its own time zone, holidays and lead. The longest minimum sleep applies to all.
func NewAnyOf(name string, members ...*Schedule) (*Schedule, error) {
	if len(members) == 0 {
		return nil, errors.New("any_of is empty: list the schedules to combine")
	}
	s := &Schedule{Name: name, isCombined: true}
	for _, member := range members {
		if member.sleepOnly {
			return nil, fmt.Errorf("any_of cannot include %q, which has sleep_at and no awake windows: add awake windows to it, or remove it from any_of", member.Name)
		}
		s.minSleep = max(s.minSleep, member.minSleep)
		for _, r := range member.rules {
			if !slices.Contains(s.rules, r) {
				s.rules = append(s.rules, r)
			}
		}
		if len(s.rules) > MaxMembers {
			return nil, fmt.Errorf("any_of combines more than %d schedules: merge the windows of each time zone into one schedule", MaxMembers)
		}
	}
	return s, nil
}

// WithMinSleep returns a schedule that is also awake during each gap between windows
// that is shorter than minSleep. A longer minimum of s stays in effect.
func (s *Schedule) WithMinSleep(minSleep time.Duration) *Schedule {
	return &Schedule{Name: s.Name, rules: s.rules, sleepOnly: s.sleepOnly, isCombined: s.isCombined, minSleep: max(s.minSleep, int64(minSleep/time.Second))}
}

// GetMinSleep returns the length of the shortest gap between windows that is slept, or 0 if there is no minimum.
func (s *Schedule) GetMinSleep() time.Duration { return time.Duration(s.minSleep) * time.Second }

// IsSleepOnly reports whether the schedule has sleep_at instead of awake windows.
func (s *Schedule) IsSleepOnly() bool { return s.sleepOnly }

// GetLead returns the longest lead of the schedule's members. For a nil or
// sleep-only schedule, which has no lead, it returns DefaultLead.
func (s *Schedule) GetLead() time.Duration {
	if s == nil || s.sleepOnly {
		return DefaultLead
	}
	var seconds int64
	for _, r := range s.rules {
		seconds = max(seconds, r.leadSeconds)
	}
	return time.Duration(seconds) * time.Second
}

// Location returns the time zone for displaying the schedule. For any_of it is that of the first member.
func (s *Schedule) Location() *time.Location { return s.rules[0].location }

// GetSpan returns the phase at t, including the lead. joinedAt applies only to
// a sleep-only schedule, which is awake until its first sleep time after
// joinedAt and asleep from then on.
func (s *Schedule) GetSpan(t, joinedAt time.Time) Span {
	if s.sleepOnly {
		if last := s.rules[0].findLastWindowEnd(t.Unix()); last > joinedAt.Unix() {
			return Span{Phase: Asleep, Since: toTime(last)}
		}
		return Span{Phase: Awake}
	}
	current := s.getPeriod(t.Unix())
	return Span{Phase: current.phase, Since: toTime(current.start), ReadyBy: toTime(current.readyBy)}
}

// NextWake returns the start of the first wake later than after, including the
// lead, or the zero time if there is none.
func (s *Schedule) NextWake(after time.Time) time.Time {
	if s.sleepOnly {
		return time.Time{}
	}
	return s.findPhaseEnd(Asleep, after)
}

// NextSleep returns the start of the first sleep later than after. It returns
// the zero time if there is none within the search horizon, which is ten years
// unless the schedule has dozens of windows per week.
func (s *Schedule) NextSleep(after time.Time) time.Time {
	if s.sleepOnly {
		return toTime(s.rules[0].findNextWindow(after.Unix()).end)
	}
	return s.findPhaseEnd(Awake, after)
}

// findPhaseEnd returns the first time later than after at which phase ends.
func (s *Schedule) findPhaseEnd(phase Phase, after time.Time) time.Time {
	current := s.getPeriod(after.Unix())
	if current.phase != phase && current.end != unboundedEnd {
		current = s.getPeriod(current.end)
	}
	return toTime(current.end)
}

// ListTransitions returns the phase at from, followed by each transition before
// to. Awake phases start with their first window, not at its lead, but a gap that
// the lead or the minimum sleep covers is omitted, because no cluster sleeps in it.
// A sleep-only schedule applies to a target that joins it at from.
func (s *Schedule) ListTransitions(from, to time.Time) []Transition {
	if s.sleepOnly {
		transitions := []Transition{{from.UTC(), Awake}}
		if next := s.NextSleep(from); !next.IsZero() && next.Before(to) {
			transitions = append(transitions, Transition{next, Asleep})
		}
		return transitions
	}
	line := timeline{rules: s.rules, minSleep: s.minSleep}
	var transitions []Transition
	gapStart := line.findAsleepStart(from.Unix()) // used only in an asleep phase
	for at := from.UTC(); ; {
		phase, end := line.getPhase(at.Unix(), to.Unix())
		if phase == Asleep && gapStart != unboundedStart && slices.ContainsFunc(s.rules, func(r *rule) bool { return r.isWithinLead(gapStart) }) {
			phase = Awake
		}
		if len(transitions) == 0 || transitions[len(transitions)-1].Phase != phase {
			transitions = append(transitions, Transition{at, phase})
		}
		gapStart = end
		if at = toTime(end); end == unboundedEnd || !at.Before(to) {
			return transitions
		}
	}
}
