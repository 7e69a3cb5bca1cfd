package simulation

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"example.com/curfew/shared/state"
)

// Guarantee names one of the guarantees in docs/guarantees.md.
type Guarantee string

// The guarantees, in documented order.
const (
	OptIn           Guarantee = "opt-in"
	SnapshotFirst   Guarantee = "snapshot first"
	ExactRestore    Guarantee = "exact restore"
	AwakeMeansReady Guarantee = "awake means ready"
	SleepUndone     Guarantee = "every sleep is undone"
	AnyDelivery     Guarantee = "delivery does not matter"
	ExternalChanges Guarantee = "external changes take precedence"
	Recorded        Guarantee = "every change and every request is recorded"
	Uncertainty     Guarantee = "uncertainty blocks a sleep, never a wake"
)

// Properties of curfew's output, which are checked like the guarantees.
const (
	AccurateStatus Guarantee = "status agrees with the VMs"
	AccurateReport Guarantee = "the report agrees with the VMs"
)

// Violation is one failed check of a guarantee.
type Violation struct {
	Guarantee Guarantee
	Cluster   string
	At        time.Time
	Message   string
}

func (v Violation) String() string {
	return fmt.Sprintf("guarantee %q violated at %s on %s: %s", v.Guarantee, v.At.Format(time.TimeOnly), v.Cluster, v.Message)
}

// reportFunc reports a violation of the guarantee that is being checked.
type reportFunc func(at time.Time, format string, args ...any)

// Result is the outcome of checking one run.
type Result struct {
	Violations []Violation // the first of each guarantee on each cluster, sorted by time
	// ClusterNights counts the completed wakes that follow a sleep with an accepted write.
	ClusterNights int
	// ExcusedMinutes counts those of ClusterMinutes in which a fault suspends the deadlines.
	ClusterMinutes, ExcusedMinutes int
	FaultCount, EventCount         int // the injected faults and the external events that occurred
}

// CheckGuarantees runs every checker on every cluster.
func (r *Run) CheckGuarantees() Result {
	checkers := map[Guarantee]func(*clusterHistory, reportFunc){
		OptIn:           checkOptIn,
		SnapshotFirst:   checkSnapshotFirst,
		ExactRestore:    checkExactRestore,
		AwakeMeansReady: checkAwakeMeansReady,
		SleepUndone:     checkSleepUndone,
		AnyDelivery:     checkAnyDelivery,
		ExternalChanges: checkExternalChanges,
		Recorded:        checkRecords,
		Uncertainty:     checkUncertainty,
		AccurateStatus:  checkStatus,
		AccurateReport:  checkReport,
	}
	compareViolations := func(a, b Violation) int { return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.Guarantee, b.Guarantee)) }
	result := Result{FaultCount: len(r.Faults), EventCount: len(r.AppliedEvents)}
	for _, h := range r.buildClusterHistories() {
		result.ClusterNights += h.countNights()
		for t := range h.sampleMinutes {
			if result.ClusterMinutes++; h.isAffectedByFaults(Interval{t, t}) {
				result.ExcusedMinutes++
			}
		}
		for guarantee, check := range checkers {
			var found []Violation
			check(h, func(at time.Time, format string, args ...any) {
				found = append(found, Violation{guarantee, h.name, at, fmt.Sprintf(format, args...)})
			})
			if len(found) > 0 {
				result.Violations = append(result.Violations, slices.MinFunc(found, compareViolations))
			}
		}
	}
	slices.SortStableFunc(result.Violations, compareViolations)
	return result
}

func (h *clusterHistory) countNights() int {
	count, previous := 0, h.Start
	for _, wokeAt := range h.listTransitionsTo(state.Awake) {
		if h.hasWrite(func(w write) bool {
			return w.isBySleep() && w.isAccepted() && Interval{previous, wokeAt}.contains(w.Time)
		}) {
			count++
		}
		previous = wokeAt
	}
	return count
}
