package simulation

import (
	"slices"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/state"
)

// checkStatus compares each status sample with the emulator's VMs.
func checkStatus(h *clusterHistory, report reportFunc) {
	for _, sample := range h.statusSamples {
		for _, p := range sample.Pools {
			// Compute does not expose the instance groups of an Autopilot-managed pool.
			isAutopilot := h.initial.GetPool(p.Name).UnknownFields["autopilotConfig"] != nil
			if isAutopilot || slices.ContainsFunc(h.nodeChanges[p.Name], func(n emulator.NodeChange) bool { return sample.contains(n.Time) }) {
				continue
			}
			targets, running := h.getSizes(p.Name, sample.To)
			if !areSizesEqual(p.TargetSizes, targets) || !areSizesEqual(p.RunningSizes, running) {
				report(sample.To, "status shows %s of %s nodes running in pool %s, expected %s of %s", p.RunningSizes, p.TargetSizes, p.Name, running, targets)
			}
			if sample.Phase == state.Asleep && sample.DesiredPhase == state.Asleep && sample.NodeMismatch == nil && running.Total() > 0 && h.mustBeEmpty(p.Name, sample.To) {
				report(sample.To, "status reports asleep with no node mismatch, while pool %s has %s nodes running", p.Name, running)
			}
		}
	}
}

// mustBeEmpty reports whether the sleep that is in effect at t emptied pool, or completed before pool was created.
func (h *clusterHistory) mustBeEmpty(pool string, t time.Time) bool {
	sleptAt := findLatest(h.listTransitionsTo(state.Asleep), t, func(t time.Time) time.Time { return t })
	sleep := Interval{h.getSleepStart(t), sleptAt.Add(5 * time.Minute)} // includes curfew's recheck of the sleep
	targets, _ := h.getSizes(pool, sleptAt)
	mayKeepNodes := func(s selection) bool {
		return !s.isWritable() || !s.entry.allowsScaleDown(h.initial.GetPool(pool)) || s.entry.Pools[pool].NightSize > 0
	}
	return (len(targets) == 0 || targets.Total() == 0 && h.getPoolModel(pool, t).scaledDown) && !h.hasDifferenceRecord(pool, sleep) &&
		!slices.ContainsFunc(h.listSelections(Interval{sleep.From.Add(-maxConfigAge), t}), mayKeepNodes)
}

// areSizesEqual treats a missing zone as a zone with no nodes.
func areSizesEqual(a, b cluster.ZoneSizes) bool { return a.Covers(b) && b.Covers(a) }

// checkReport compares the node-hours that the report counts as saved with bounds computed from the emulator's VMs.
func checkReport(h *clusterHistory, report reportFunc) {
	if h.isSnapshotLostBy(h.End) {
		return // the record that ends a sleep may be lost
	}
	const tolerance = 0.01 // for rounding
	var minHours, maxHours float64
	for _, cycle := range h.listSleepCycles() {
		lower, upper := h.computeSavingsBounds(cycle)
		minHours, maxHours = minHours+lower, maxHours+upper
	}
	if h.savedNodeHours < minHours-tolerance || h.savedNodeHours > maxHours+tolerance {
		report(h.End, "the report counts %.2f node-hours as saved, expected between %.2f and %.2f", h.savedNodeHours, minHours, maxHours)
	}
}

// listSleepCycles returns the intervals in which the reported phase is not awake.
func (h *clusterHistory) listSleepCycles() []Interval {
	var cycles []Interval
	previous := state.Awake
	for _, v := range h.stateVersions {
		switch {
		case previous == state.Awake && v.phase != state.Awake:
			cycles = append(cycles, Interval{v.Time, h.End})
		case previous != state.Awake && v.phase == state.Awake:
			cycles[len(cycles)-1].To = v.Time
		}
		previous = v.phase
	}
	return cycles
}

// computeSavingsBounds returns the minimum and maximum node-hours that cycle can have saved. The bounds are
// narrow only if the cycle is one sleep and one wake with no external event: the simulation has no log
// sink, so the report cannot know when an external event occurred.
func (h *clusterHistory) computeSavingsBounds(cycle Interval) (minHours, maxHours float64) {
	listTransitions := func(phase state.Phase) []time.Time {
		return slices.DeleteFunc(h.listTransitionsTo(phase), func(t time.Time) bool { return !cycle.contains(t) })
	}
	const eventLag = 15 * time.Minute // covers the creation of a pool for pending pods
	slept, woke := listTransitions(state.Asleep), listTransitions(state.Waking)
	if len(listTransitions(state.Sleeping)) != 1 || len(slept) != 1 || len(woke) != 1 || woke[0].Before(slept[0]) ||
		h.hasEvent(func(e Event) bool { return cycle.overlaps(Interval{e.At, e.getInterval().To.Add(eventLag)}) }) {
		for _, pool := range h.listPools() {
			_, peak := h.getNodeCountRange(pool, Interval{h.Start, cycle.To})
			maxHours += float64(peak) * cycle.getHours()
		}
		return 0, maxHours
	}

	asleep, minSavedCount, maxOriginalCount := Interval{slept[0], woke[0]}, 0, 0
	for _, pool := range h.listPools() {
		m, scaleUpInterval := h.getPoolModel(pool, cycle.To), asleep
		if !m.scaledDown {
			m.minSizes, _ = h.getSizes(pool, cycle.From)
			m.maxSizes, scaleUpInterval = m.minSizes, cycle // the report backdates a scale-up that it observes at the wake
		}
		_, peak := h.getNodeCountRange(pool, scaleUpInterval)
		minSavedCount, maxOriginalCount = minSavedCount+m.minSizes.Total()-peak, maxOriginalCount+m.maxSizes.Total()
	}
	maxHours = float64(maxOriginalCount) * cycle.getHours()
	for t := asleep.From; t.Before(asleep.To); t = t.Add(5 * time.Minute) {
		step, runningCount := Interval{t, minTime(t.Add(5*time.Minute), asleep.To)}, 0
		for _, pool := range h.listPools() {
			lowest, _ := h.getNodeCountRange(pool, step)
			runningCount += lowest
		}
		maxHours -= float64(min(runningCount, maxOriginalCount)) * step.getHours()
	}
	return float64(max(minSavedCount, 0)) * asleep.getHours(), maxHours
}

// getNodeCountRange returns the lowest number of running VMs and the highest total target size of pool during interval.
func (h *clusterHistory) getNodeCountRange(pool string, interval Interval) (minRunning, maxTarget int) {
	targets, running := h.getSizes(pool, interval.From)
	minRunning, maxTarget = running.Total(), targets.Total()
	for _, n := range h.nodeChanges[pool] {
		if n.Time.After(interval.From) && interval.contains(n.Time) {
			targets[n.Zone], running[n.Zone] = n.Target, n.Running-n.Deleting
			minRunning, maxTarget = min(minRunning, running.Total()), max(maxTarget, targets.Total())
		}
	}
	return minRunning, maxTarget
}
