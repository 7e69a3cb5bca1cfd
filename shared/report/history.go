package report

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/resource"
)

// wakeResult describes one wake, including all of its retries.
type wakeResult struct {
	dueAt, readyBy, nodesRunningAt time.Time
	schedule, errorMessage         string
	missedDeadline                 bool
}

// sleepResult lists what one sleep turned off.
type sleepResult struct {
	endedAt          time.Time
	removedNodes     []machineCount
	stoppedResources []*stopInterval
}

type machineCount struct {
	machine   nodeType
	nodeCount int
}

// poolScaleUp is one observation of a skipped or new pool above its size before the sleep.
type poolScaleUp struct {
	sleptAt, observedAt time.Time
	pool                string
	fromNodes, toNodes  int
}

// targetHistory is one target's history, reconstructed from its records in order.
type targetHistory struct {
	ref           resource.Ref
	schedule      string
	pools         map[string]*poolHistory
	spans         []span // contiguous; the last span has a zero To
	wakes         []wakeResult
	sleeps        []sleepResult
	holds         []wakeHold
	scaleUps      []poolScaleUp
	sleptAt       time.Time // end of the completed sleep; zero after the next wake record
	firstRecordAt time.Time
	wakeError     string // last error of the wake in progress
	ownerships    []ownership

	stops         []*stopInterval // oldest first
	lastStops     map[audit.ResourceKey]*stopInterval
	firstOpenStop int // no stop before this index is open
}

func newTargetHistory(ref resource.Ref) *targetHistory {
	return &targetHistory{ref: ref, pools: map[string]*poolHistory{}, lastStops: map[audit.ResourceKey]*stopInterval{}}
}

// updatePool returns the named pool, created if necessary, with its machine and schedule updated.
func (h *targetHistory) updatePool(name string, machine audit.Machine) *poolHistory {
	pool := cmp.Or(h.pools[name], new(poolHistory))
	h.pools[name], pool.machine.Machine, pool.schedule = pool, cmp.Or(machine, pool.machine.Machine), h.schedule
	if !h.sleptAt.IsZero() && !pool.isTracked() {
		pool.setBaseline(nil, h.sleptAt) // the sleep's record lists every pool, so this one is new
	}
	return pool
}

func (h *targetHistory) applyRecord(record audit.Record) {
	if record.Resource != "" {
		h.applyBillingChange(record)
		return
	}
	if record.Cause == audit.External && record.Seq == 0 {
		h.applyExternalChange(record)
		return
	}
	h.firstRecordAt = cmp.Or(h.firstRecordAt, record.StartedAt, record.Time)
	switch record.Action {
	case audit.Resize, audit.ResizeGroup:
		h.schedule = record.Schedule
		if pool := h.updatePool(record.Pool, record.Machine); record.IsScaleDown() {
			pool.applyScaleDown(record)
			h.updateSleepPhase(record.Time, "")
		} else {
			pool.applyScaleUp(record)
			h.setWakeError(record.Error)
		}
	case audit.Sleep:
		h.applySleep(record)
	case audit.Wake:
		h.applyWake(record)
	case audit.Difference:
		h.applyDifference(record)
	case audit.Request:
		h.applyRequest(record)
	case audit.Alert:
		h.applyAlert(record)
	}
}

func (h *targetHistory) applyExternalChange(record audit.Record) {
	if pool := h.pools[record.Pool]; pool != nil {
		pool.applyExternalChange(record)
		h.updateSleepPhase(record.Time, "resized by "+cmp.Or(record.Actor, "an unknown actor"))
	}
}

// applyDifference handles the running sizes that a wake readiness check observed.
func (h *targetHistory) applyDifference(record audit.Record) {
	for _, observed := range record.Pools {
		pool := h.updatePool(observed.Name, observed.Machine)
		pool.setReserved(observed.Reserved, record.Time)
		h.observePool(pool, observed, record.Time)
		changedAt := record.Time
		if pool.isAboveSleepCount() {
			changedAt = cmp.Or(observed.GrewAfter, changedAt)
		}
		h.updateSleepPhase(changedAt, "nodes running in pool "+observed.Name)
	}
}

// observePool applies an observation, and appends to h.scaleUps if the pool is above its baseline.
func (h *targetHistory) observePool(pool *poolHistory, observed audit.Pool, at time.Time) {
	pool.applyObservation(observed, at)
	if pool.hasBaseline && pool.running.Total() > pool.baselineCount {
		h.scaleUps = append(h.scaleUps, poolScaleUp{h.sleptAt, at, observed.Name, pool.baselineCount, pool.running.Total()})
	}
}

// updateSleepPhase switches between phaseAsleep and phaseOffSchedule, depending on whether extra nodes run.
func (h *targetHistory) updateSleepPhase(at time.Time, detail string) {
	hasExtraNodes := slices.ContainsFunc(slices.Collect(maps.Values(h.pools)), (*poolHistory).isAboveSleepCount)
	switch current := h.getPhase(); {
	case current == phaseAsleep && hasExtraNodes:
		h.setPhase(phaseOffSchedule, at, detail)
	case current == phaseOffSchedule && !hasExtraNodes:
		h.setPhase(phaseAsleep, at, "")
	}
}
