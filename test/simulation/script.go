// Package simulation runs curfew's three functions against the emulator, in fake
// time and with injected faults, and checks the result against the nine guarantees.
//
//	script := simulation.Generate(seed, simulation.Size{Clusters: 30, Nights: 6})
//	run, err := simulation.Play(ctx, script) // inside a synctest bubble
//	violations := run.CheckGuarantees().Violations
//
// The checkers derive the expected behavior from the script and the actual
// behavior from the emulator's history. They share no logic with curfew, and treat
// its state objects and audit records only as claims to verify.
package simulation

import (
	"slices"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/shared/request"
)

// Day is the length of a simulated day. It is short because idle ticks dominate the
// cost of a long day, and so that drains and stockouts overlap the next transition.
const Day = 2 * time.Hour

// Script is the complete input of a run. The same script produces the same history.
type Script struct {
	Seed     uint64 // determines latencies, and which calls and messages a fault window affects
	Behavior emulator.Behavior
	Timings  emulator.Timings // zero selects the defaults
	// Start is a midnight in UTC. Every cluster must be awake by End.
	Start, End time.Time

	Clusters     []emulator.Cluster
	Schedules    []Schedule
	Configs      []Config // sorted by time; the first applies at Start
	Requests     []Request
	Events       []Event
	FaultWindows []FaultWindow
}

// Request is a published wake, sleep or resume request.
type Request struct {
	At   time.Time
	Kind request.Kind
	// If Cluster and Schedule are both empty, the request applies to all clusters.
	Cluster, Schedule string
	For               time.Duration // zero selects the default duration
	DryRun            bool
	// Delays has the delivery delay of each copy. If it is empty, the request is lost.
	Delays []time.Duration
}

// Interval is a closed time interval.
type Interval struct{ From, To time.Time }

func newIntervalEndingAt(t time.Time, d time.Duration) Interval { return Interval{t.Add(-d), t} }

func (i Interval) contains(t time.Time) bool { return !t.Before(i.From) && !t.After(i.To) }

func (i Interval) overlaps(j Interval) bool { return !j.To.Before(i.From) && !j.From.After(i.To) }

func (i Interval) getHours() float64 { return i.To.Sub(i.From).Hours() }

func minTime(times ...time.Time) time.Time { return slices.MinFunc(times, time.Time.Compare) }
func maxTime(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }
