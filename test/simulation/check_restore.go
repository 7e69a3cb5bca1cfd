package simulation

import (
	"slices"

	"example.com/curfew/shared/alert"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/state"
)

// awakeObservation is an observation of a cluster at a time when curfew reports it awake.
type awakeObservation struct {
	Observation
	cycle Interval // since the previous awakeObservation
}

// listAwakeObservations returns one observation for the end of each wake, and one for the end of the run.
func (h *clusterHistory) listAwakeObservations() []awakeObservation {
	times := h.listTransitionsTo(state.Awake)
	if h.getPhase(h.End) == state.Awake {
		times = append(times, h.End)
	}
	var observations []awakeObservation
	previous := h.Start
	for _, t := range times {
		if h.getSelection(t).exists && !h.isSnapshotLostBy(t) {
			observations = append(observations, awakeObservation{h.getObservation(t), Interval{previous, t}})
		}
		previous = t
	}
	return observations
}

func (h *clusterHistory) hasDifferenceRecord(pool string, interval Interval) bool {
	return slices.ContainsFunc(h.records, func(r audit.Record) bool {
		return r.Action == audit.Difference && r.Pool == pool && interval.contains(r.Time)
	})
}

// checkExactRestore compares the cluster after each wake with the model, in every
// field that curfew's writes can change.
func checkExactRestore(h *clusterHistory, report reportFunc) {
	h.compareSettings(false, report)
	for _, o := range h.listAwakeObservations() {
		for _, p := range o.Pools {
			expected := h.getPoolModel(p.Name, o.At)
			if targets, _ := h.getSizes(p.Name, o.At); !targets.Covers(expected.minSizes) {
				report(o.At, "pool %s woke to %s nodes, expected at least %s", p.Name, targets, expected.minSizes)
			}
			h.checkNoSurplus(o, p.Name, report)
			if expected.scaledDown && !slices.Contains(expected.nodeCounts, p.InitialNodeCount) && !h.hasDifferenceRecord(p.Name, o.cycle) {
				report(o.At, "pool %s woke with initialNodeCount %d and no difference record, expected one of %v", p.Name, p.InitialNodeCount, expected.nodeCounts)
			}
		}
	}
}

// compareSettings checks the autoscaling and auto-provisioning settings after each
// wake: those that were modified externally if modified is true, otherwise the rest.
func (h *clusterHistory) compareSettings(modified bool, report reportFunc) {
	for _, o := range h.listAwakeObservations() {
		if expected := h.getProvisioningModel(o.At); expected.modified == modified && !expected.allows(*o.Autoscaling) {
			report(o.At, "auto-provisioning is %s, expected %s", formatCanonicalJSON(*o.Autoscaling), formatCanonicalJSON(expected.values[0]))
		}
		for _, p := range o.Pools {
			switch expected, actual := h.getPoolModel(p.Name, o.At), getAutoscaling(p); {
			case expected.modified != modified:
			case !slices.Contains(expected.autoscalings, actual):
				report(o.At, "autoscaling of pool %s is %+v, expected one of %+v", p.Name, actual, expected.autoscalings)
			case expected.lacksAutoprovisionedFlag(actual) && !h.hasDifferenceRecord(p.Name, o.cycle):
				report(o.At, "pool %s lost its autoprovisioned flag and has no difference record", p.Name)
			case actual.Enabled && !o.Autopilot.Enabled && !slices.Contains(o.AutoscaledPools, p.Name):
				report(o.At, "pool %s reports autoscaling as enabled, but the autoscaler does not manage it", p.Name)
			}
		}
	}
}

// checkAwakeMeansReady detects a cluster that is reported awake while VMs are
// missing, or while a write of a sleep is running or not yet applied.
func checkAwakeMeansReady(h *clusterHistory, report reportFunc) {
	for _, o := range h.listAwakeObservations() {
		for _, p := range o.Pools {
			minSizes := h.getPoolModel(p.Name, o.At).minSizes
			if targets, running := h.getSizes(p.Name, o.At); targets.Covers(minSizes) && !running.Covers(minSizes) {
				report(o.At, "reported awake with %s of %s VMs running in pool %s", running, minSizes, p.Name)
			}
		}
	}
	for _, w := range h.writes {
		if !w.isBySleep() || !w.isAccepted() || h.isSnapshotLostBy(w.endedAt) || h.getSelection(w.endedAt).createdAt.After(h.getRaceWindow(w).From) {
			continue
		}
		if h.getPhase(w.Time) == state.Awake || slices.ContainsFunc(h.listTransitionsTo(state.Awake), w.getInterval().contains) {
			report(w.Time, "%s: the operation had not ended when the cluster was reported awake", w)
		}
	}
	if h.isSnapshotLostBy(h.End) {
		h.checkLostSnapshotAlert(report)
	}
}

// checkLostSnapshotAlert requires an alert if a cluster whose snapshot was purged ends with no nodes.
func (h *clusterHistory) checkLostSnapshotAlert(report reportFunc) {
	s, nodeCount := h.getSelection(h.End), 0
	for _, pool := range h.listPools() {
		_, running := h.getSizes(pool, h.End)
		nodeCount += running.Total()
	}
	modified := h.hasWrite(func(w write) bool { return !w.isByCurfew() }) || h.hasEvent(func(e Event) bool { return e.Kind == AutoscalePool })
	if nodeCount == 0 && s.isManaged() && !s.entry.DryRun && !h.hasLostStateAlert() && !modified {
		report(h.End, "the snapshot is lost and the node count is 0, but no %s alert was raised", alert.LostState)
	}
}

func (h *clusterHistory) hasLostStateAlert() bool {
	return slices.ContainsFunc(h.records, func(r audit.Record) bool { return r.Alert == string(alert.LostState) })
}
