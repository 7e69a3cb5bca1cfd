package simulation

import (
	"slices"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/shared/state"
)

const (
	// scaleUpTimeout is the maximum time until a wake requests the nodes of a pool that is not blocked.
	scaleUpTimeout = 3 * time.Minute
	// progressTimeout is the maximum time that a sleep or wake that is not blocked may go without a write or completing.
	progressTimeout = 7 * time.Minute
	// maxRetryBackoff is curfew's longest retry delay after a stockout or a quota error.
	maxRetryBackoff = 5 * time.Minute
)

// sampleMinutes yields one time in each minute of the run, 30 seconds after the tick.
func (h *clusterHistory) sampleMinutes(yield func(time.Time) bool) {
	for t := h.Start.Add(30 * time.Second); t.Before(h.End) && yield(t); {
		t = t.Add(time.Minute)
	}
}

// checkSleepUndone detects wakes that stall with no failure other than a missing config entry or label.
func checkSleepUndone(h *clusterHistory, report reportFunc) { h.findStalledWakes(false, report) }

// checkUncertainty detects sleeps that continue while the selection is undetermined or the state
// is corrupt, and wakes that stall for those reasons or because of an unrelated failure.
func checkUncertainty(h *clusterHistory, report reportFunc) {
	for _, w := range h.writes {
		isDetermined := func(s selection) bool { return !s.undetermined }
		corruptsState := func(e Event) bool {
			return e.corruptsState() && e.getInterval().contains(h.getRaceWindow(w).From) && e.getInterval().contains(w.Sent)
		}
		if w.isBySleep() && (!slices.ContainsFunc(h.listSelections(h.getDecisionWindow(w)), isDetermined) || h.hasEvent(corruptsState)) {
			report(w.Time, "%s while the selection was undetermined or the state was corrupt", w)
		}
	}
	h.findStalledWakes(true, report)
}

// isDegradedAt reports whether the selection is undetermined at t, or any event or fault window is active.
func (h *clusterHistory) isDegradedAt(t time.Time) bool {
	return h.getSelection(t).undetermined || h.hasEvent(func(e Event) bool { return e.getInterval().contains(t) }) ||
		slices.ContainsFunc(h.FaultWindows, func(w FaultWindow) bool { return w.contains(t) })
}

func (h *clusterHistory) findStalledWakes(degraded bool, report reportFunc) {
	for t := range h.sampleMinutes {
		if h.getPhase(t) == state.Awake || h.getDesiredPhase(t) != awake || h.isDegradedAt(t) != degraded || h.isUnrecoverable(newIntervalEndingAt(t, progressTimeout)) {
			continue
		}
		for _, pool := range h.listPools() {
			minSizes, wait := h.getPoolModel(pool, t).minSizes, newIntervalEndingAt(t, scaleUpTimeout)
			if targets, _ := h.getSizes(pool, t); !targets.Covers(minSizes) && !h.isBlocked(pool, wait) && h.getDesiredPhases(wait) == awake {
				report(t, "wake stalled for %v: pool %s has %s nodes, expected %s", scaleUpTimeout, pool, targets, minSizes)
			}
		}
		if wait := newIntervalEndingAt(t, progressTimeout); !h.isBlocked("", wait) && h.getDesiredPhases(wait) == awake {
			report(t, "wake stalled for %v in phase %s", progressTimeout, h.getPhase(t))
		}
	}
}

// isUnrecoverable reports whether curfew cannot know, during interval, that the cluster needs a wake.
func (h *clusterHistory) isUnrecoverable(interval Interval) bool {
	for t := interval.To; !t.Before(interval.From); t = t.Add(-time.Minute) {
		if h.awaitsVersionScan(t) {
			return true
		}
	}
	return h.isSnapshotLostBy(interval.To) || h.isEmptiedExternallyBy(interval.To)
}

// awaitsVersionScan reports whether the cluster has neither a state object nor a config entry
// at t, and no hourly scan for deleted state objects has run without a fault since then.
func (h *clusterHistory) awaitsVersionScan(t time.Time) bool {
	version := h.getStateVersion(t)
	if !version.Deleted || h.getSelection(t).entry != nil {
		return false
	}
	for scan := version.Time.Truncate(time.Hour).Add(time.Hour); scan.Add(detectionTime).Before(t); scan = scan.Add(time.Hour) {
		if !h.isAffectedByFaults(Interval{scan, scan.Add(detectionTime)}) {
			return false
		}
	}
	return true
}

// isEmptiedExternallyBy reports whether, before t, a user resized a pool to 0 and the state object was deleted, corrupted
// or not yet created. That is indistinguishable from a sleep whose snapshot is lost, so curfew can only alert.
func (h *clusterHistory) isEmptiedExternallyBy(t time.Time) bool {
	needsRestore := func(pool string) bool { m := h.getPoolModel(pool, t); return m.scaledDown || m.autoscalingDisabled }
	isStateLost := h.hasEvent(func(e Event) bool { return (e.corruptsState() || e.Kind == DeleteState) && e.At.Before(t) })
	return h.hasLostStateAlert() && !slices.ContainsFunc(h.listPools(), needsRestore) &&
		h.hasWrite(func(w write) bool {
			return !w.isByCurfew() && w.isAccepted() && w.isResize() && w.Size == 0 && w.Time.Before(t) && (isStateLost || h.getStateVersion(w.Time).Time.IsZero())
		})
}

// isBlocked reports whether a write, a GKE operation, a provisioning fault or a fault
// window can delay pool during interval. An empty pool name matches every pool.
func (h *clusterHistory) isBlocked(pool string, interval Interval) bool {
	matchesPool := func(other string) bool { return pool == "" || other == "" || other == pool }
	locksPool := func(op emulator.Operation) bool {
		return matchesPool(op.Pool) || h.Behavior.LockScope == emulator.LockCluster || op.Type == "UPDATE_CLUSTER"
	}
	return h.isAffectedByFaults(interval) ||
		h.hasWrite(func(w write) bool { return matchesPool(w.Pool) && w.isAccepted() && w.getInterval().overlaps(interval) }) ||
		slices.ContainsFunc(h.operations, func(op emulator.Operation) bool {
			return interval.overlaps(Interval{op.Start, op.End}) && (locksPool(op) || h.isAtOperationLimit(op.End))
		}) ||
		h.hasEvent(func(e Event) bool {
			return e.Kind == FailProvisioning && matchesPool(e.Pool) && interval.overlaps(Interval{e.At, e.getInterval().To.Add(maxRetryBackoff)})
		})
}

// isAtOperationLimit reports whether the cluster runs as many operations at t as GKE allows.
func (h *clusterHistory) isAtOperationLimit(t time.Time) bool {
	runningCount := 0
	for _, op := range h.operations {
		if (Interval{op.Start, op.End}).contains(t) {
			runningCount++
		}
	}
	return h.Behavior.MaxRunningOperations > 0 && runningCount >= h.Behavior.MaxRunningOperations
}

// checkAnyDelivery verifies that no write contradicts the desired phase and that the
// cluster converges to that phase, regardless of delivery faults and crashes.
func checkAnyDelivery(h *clusterHistory, report reportFunc) {
	for _, w := range h.writes {
		switch decision := h.getDecisionWindow(w); {
		case !h.isWritableThroughout(decision):
		case w.isBySleep() && h.getDesiredPhases(decision) == awake:
			report(w.Time, "%s while the desired phase is awake", w)
		case w.isByWake() && !h.isAffectedByFaults(decision) && !h.isStateCorrupt(decision) && h.getDesiredPhases(decision) == asleep:
			report(w.Time, "%s while the desired phase is asleep", w)
		}
	}
	for t := range h.sampleMinutes {
		if h.getDesiredPhase(t) == asleep {
			h.checkAsleep(t, report)
		}
	}
	if phase := h.getPhase(h.End); phase != state.Awake && h.getSelection(h.End).exists && !h.isUnrecoverable(newIntervalEndingAt(h.End, settlePeriod)) {
		report(h.End, "phase is %s at the end of the run, expected awake", phase)
	}
}

func (h *clusterHistory) checkAsleep(t time.Time, report reportFunc) {
	wait := newIntervalEndingAt(t, progressTimeout)
	if h.isBlocked("", wait) || h.isStateCorrupt(wait) || h.isSnapshotLostBy(t) || h.getDesiredPhases(wait) != asleep || !h.isWritableThroughout(wait) {
		return
	}
	if phase := h.getPhase(t); phase != state.Asleep {
		report(t, "sleep stalled for %v in phase %s", progressTimeout, phase)
		return
	}
	sleep := Interval{h.getSleepStart(t).Add(-time.Minute), t}
	for _, p := range h.getObservation(t).Pools {
		if targets, _ := h.getSizes(p.Name, t); targets.Total() > 0 && !h.mayKeepNodes(p, sleep) {
			report(t, "reported asleep while pool %s has %s nodes", p.Name, targets)
		}
	}
}

// mayKeepNodes reports whether the config or an external change explains why p has nodes at the end of sleep.
func (h *clusterHistory) mayKeepNodes(p emulator.Pool, sleep Interval) bool {
	targets, _ := h.getSizes(p.Name, sleep.To)
	allowsNodes := func(s selection) bool {
		if !s.isManaged() || !s.entry.allowsScaleDown(p) {
			return true
		}
		reverted := s.entry.SkipDrain && h.Behavior.GroupResize == emulator.GroupResizeReverted
		nightSize := s.entry.Pools[p.Name].NightSize
		return targets.Max() <= nightSize || (reverted || nightSize > 0) && h.hasDifferenceRecord(p.Name, sleep)
	}
	return slices.ContainsFunc(h.listSelections(sleep), allowsNodes) || h.getPoolModel(p.Name, sleep.To).createdAt.After(sleep.From.Add(time.Minute)) ||
		h.hasWrite(func(w write) bool {
			return !w.isByCurfew() && w.isAccepted() && (w.Pool == p.Name || w.Pool == "") && w.getInterval().overlaps(sleep)
		}) ||
		h.hasEvent(func(e Event) bool {
			return e.Pool == p.Name && (e.Kind == StartMaintenance || e.Kind == AutoscalePool) && e.getInterval().overlaps(sleep)
		})
}
