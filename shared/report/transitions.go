package report

import (
	"cmp"
	"time"

	"example.com/curfew/shared/alert"
	"example.com/curfew/shared/audit"
)

// setWakeError stores message, unless it is empty, as the error of the wake in progress.
func (h *targetHistory) setWakeError(message string) {
	h.wakeError = cmp.Or(message, h.wakeError)
	if h.getPhase() == phaseLateWake {
		wake := &h.wakes[len(h.wakes)-1]
		wake.errorMessage = cmp.Or(message, wake.errorMessage)
	}
}

// applyAlert handles an overdue sleep or wake, which may never get a final record.
func (h *targetHistory) applyAlert(record audit.Record) {
	switch kind, current := alert.Kind(record.Alert), h.getPhase(); {
	case kind == alert.LateWake && record.Outcome == audit.Raised && current != phaseAwake && current != phaseLateWake:
		h.wakeError = cmp.Or(h.wakeError, record.Detail)
		h.wakes = append(h.wakes, wakeResult{dueAt: record.Time, schedule: h.schedule, errorMessage: h.wakeError, missedDeadline: true})
		h.setPhase(phaseLateWake, record.Time, h.wakeError)
	case kind == alert.StuckSleep && record.Outcome == audit.Raised && current != phaseAsleep && current != phaseOffSchedule:
		h.setPhase(phaseStuckSleep, record.Time, record.Detail)
	case kind == alert.StuckSleep && record.Outcome == audit.Cleared && current == phaseStuckSleep:
		h.setPhase(phaseAwake, record.Time, "")
	}
}

func (h *targetHistory) applySleep(record audit.Record) {
	h.schedule = record.Schedule
	h.updateOwnership(record)
	startedAt, sleep := cmp.Or(record.StartedAt, record.Time), sleepResult{endedAt: record.Time, stoppedResources: h.listOpenStops()}
	var unchangedPools []audit.Pool // not scaled down by this sleep
	for _, observed := range record.Pools {
		pool := h.updatePool(observed.Name, observed.Machine)
		pool.setReserved(observed.Reserved, startedAt)
		if len(observed.Original) == 0 {
			unchangedPools = append(unchangedPools, observed)
			pool.original = nil
			pool.addSample(record.Time)
			continue
		}
		pool.applySleep(observed, record.Time)
		if pool.countSavedNodes() > 0 {
			sleep.removedNodes = append(sleep.removedNodes, machineCount{pool.machine, pool.countSavedNodes()})
		}
	}
	switch record.Outcome {
	case audit.Succeeded:
		h.sleeps, h.sleptAt = append(h.sleeps, sleep), record.Time
		h.setBaselines(unchangedPools, startedAt)
		h.endHolds(record)
		h.setPhase(phaseAsleep, record.Time, "")
		h.updateSleepPhase(record.Time, "a skipped pool scaled up")
	case audit.Failed:
		h.setPhase(phaseStuckSleep, record.Time, record.Error)
	}
}

// setBaselines starts to track the pools that the sleep from startedAt to h.sleptAt did not scale down.
func (h *targetHistory) setBaselines(pools []audit.Pool, startedAt time.Time) {
	for _, observed := range pools {
		pool := h.pools[observed.Name]
		if sizes := observed.SizeBeforeSleep; !pool.hasBaseline { // a repeated sleep keeps the first baseline
			if len(sizes) == 0 {
				sizes = observed.Running
			}
			pool.setBaseline(sizes, startedAt)
		}
		h.observePool(pool, observed, h.sleptAt)
	}
}

func (h *targetHistory) applyWake(record audit.Record) {
	if record.IsClusterDeletion() {
		h.endHolds(record)
		h.endSavings(phaseDeleted, record.Time)
		for _, stop := range h.listOpenStops() {
			stop.To = record.Time
		}
		return
	}
	h.schedule = record.Schedule
	h.updateOwnership(record)
	if record.IsFullWake() {
		for _, stop := range h.listOpenStops() {
			stop.endWithoutStart(record.Time)
		}
	}
	// An interrupted wake can have all VMs running, with only a setting left to restore.
	runningAt, allRunning := cmp.Or(record.NodesRunningAt, record.Time), record.Outcome == audit.Succeeded || !record.NodesRunningAt.IsZero()
	for _, observed := range record.Pools {
		switch pool := h.updatePool(observed.Name, observed.Machine); {
		case pool.hasBaseline && len(pool.original) == 0:
			h.observePool(pool, observed, runningAt)
		case allRunning:
			pool.applyCompletedWake(observed, runningAt)
		default:
			pool.applyIncompleteWake(observed, record.Time)
		}
	}
	for _, pool := range h.pools {
		if pool.hasBaseline {
			pool.endSavings(runningAt)
		}
	}
	h.sleptAt = time.Time{}
	// A wake with other kinds ends when they are ready too.
	runningAt = cmp.Or(record.ReadyAt, runningAt)
	// If the infrastructure was already running, only workloads went to sleep.
	if isRunning := cmp.Or(h.getPhase(), phaseAwake) == phaseAwake; !record.InfrastructureOnly || !isRunning {
		h.addWakeResult(record, runningAt, allRunning)
	}
	if allRunning {
		h.endSavings(phaseAwake, runningAt)
	}
}

// addWakeResult classifies the wake that record ends. If allRunning, all VMs were running at runningAt.
func (h *targetHistory) addWakeResult(record audit.Record, runningAt time.Time, allRunning bool) {
	wake := wakeResult{
		dueAt: cmp.Or(record.DueAt, record.StartedAt, record.Time), readyBy: record.ReadyBy,
		schedule: record.Schedule, errorMessage: cmp.Or(record.Error, h.wakeError),
		missedDeadline: record.Outcome == audit.Failed || !record.ReadyBy.IsZero() && runningAt.After(record.ReadyBy),
	}
	h.wakeError = ""
	if allRunning {
		wake.nodesRunningAt = runningAt
	}
	// Replace the result that an alert or an earlier record added for the same wake.
	if last := len(h.wakes) - 1; h.getPhase() == phaseLateWake && h.wakes[last].nodesRunningAt.IsZero() && !h.wakes[last].dueAt.Before(wake.dueAt) {
		wake.errorMessage = cmp.Or(wake.errorMessage, h.wakes[last].errorMessage)
		wake.missedDeadline = wake.missedDeadline || record.ReadyBy.IsZero()
		h.wakes, h.spans = h.wakes[:last], h.spans[:len(h.spans)-1]
	}
	if wake.missedDeadline {
		h.setPhase(phaseLateWake, minTime(cmp.Or(record.ReadyBy, wake.dueAt), record.Time), wake.errorMessage)
	}
	if wake.missedDeadline || allRunning { // otherwise it was interrupted before its deadline
		h.wakes = append(h.wakes, wake)
	}
}

func (h *targetHistory) endSavings(next phase, at time.Time) {
	for _, pool := range h.pools {
		pool.endSavings(at)
	}
	h.sleptAt = time.Time{}
	h.setPhase(next, at, "")
}
