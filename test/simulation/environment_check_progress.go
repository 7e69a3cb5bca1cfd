package simulation

import (
	"slices"
	"strings"
	"time"

	"example.com/curfew/shared/request"
	"example.com/curfew/shared/state"
)

const (
	// startTimeout is the maximum time until a wake starts infrastructure that is not blocked. It covers a stop that is still running.
	startTimeout = 5 * time.Minute
	// transitionTimeout is the maximum duration of a sleep or a wake in which nothing is blocked.
	transitionTimeout = 12 * time.Minute
)

// sampleMinutes yields one time in each minute of the run, 30 seconds after the tick.
func (h *environmentHistory) sampleMinutes(yield func(time.Time) bool) {
	for t := h.run.Start.Add(30 * time.Second); t.Before(h.run.End) && yield(t); {
		t = t.Add(time.Minute)
	}
}

// isDue reports whether the target must have reached phase by the end of wait, unless a resource is blocked.
func (t *targetHistory) isDue(phase desiredPhase, wait Interval, isWorkload bool) bool {
	return !t.disruptions.overlaps(wait) && t.isDesiredThroughout(phase, wait, isWorkload)
}

// isBlocked reports whether a failure, the backoff after it, or a user's change can delay r during wait.
func (r *resourceHistory) isBlocked(wait Interval) bool {
	return r.isChangedExternally(wait) || r.hasEvent(Interval{wait.From.Add(-maxRetryBackoff), wait.To}, FailStart, LockDatabase)
}

func (h *environmentHistory) hasBlockedResource(wait Interval) bool {
	return slices.ContainsFunc(h.resources, func(r *resourceHistory) bool { return r.isBlocked(wait) })
}

// checkResourceWakesOnTime detects a late restore. Another resource delays only a workload, and only until the timeout.
func checkResourceWakesOnTime(r *resourceHistory, report reportFunc) {
	for t := range r.target.sampleMinutes {
		if r.getValue(t) > 0 || slices.Contains(r.listAllowedValues(t), 0) {
			continue
		}
		timeout := startTimeout
		if r.isWorkload() {
			if timeout = transitionTimeout; r.target.hasBlockedResource(newIntervalEndingAt(t, timeout)) {
				timeout = infrastructureTimeout + startTimeout
			}
		}
		if wait := newIntervalEndingAt(t, timeout); r.target.isDue(awake, wait, r.isWorkload()) && (r.isWorkload() || !r.isBlocked(wait)) {
			report(t, "not restored %v after its wake was due", timeout)
		}
	}
}

// checkNodesWakeOnTime detects nodes that wait for a failing workload, database or VM.
func checkNodesWakeOnTime(t *targetHistory, report reportFunc) {
	if !t.isRoot() || t.Cluster == nil || t.Cluster.Autopilot.Enabled {
		return
	}
	for at := range t.sampleMinutes {
		if t.getPhase(at) != state.Awake && t.isDue(awake, newIntervalEndingAt(at, startTimeout), false) && t.countRequestedNodes(at) == 0 {
			report(at, "no nodes are requested %v after the wake was due", startTimeout)
		}
	}
}

// checkResourceConvergence verifies that no write contradicts the desired phase, and that each sleep stops the resource.
func checkResourceConvergence(r *resourceHistory, report reportFunc) {
	for _, w := range r.writes {
		switch decision := (Interval{r.getRaceWindow(w).From.Add(-maxConfigAge), w.Sent}); {
		case w.isStop && r.target.isDesiredThroughout(awake, decision, r.isWorkload()):
			report(w.Sent, "stopped while the desired phase is awake")
		case w.isRestore && r.target.isDue(asleep, decision, r.isWorkload()):
			report(w.Sent, "restored while the desired phase is asleep")
		}
	}
	for t := range r.target.sampleMinutes {
		wait := newIntervalEndingAt(t, transitionTimeout)
		if r.getValue(t) > 0 && !r.IsExempt && r.target.isDue(asleep, wait, r.isWorkload()) && !r.isBlocked(wait) && !r.mayStayUp(t) {
			report(t, "not stopped %v after its sleep was due", transitionTimeout)
		}
	}
}

// mayTriggerSleep reports whether the schedule or a request can start a new sleep during interval.
func (t *targetHistory) mayTriggerSleep(interval Interval) bool {
	return t.getScheduledPhase(interval.From) == awake || slices.ContainsFunc(t.run.Requests, func(r Request) bool {
		return r.Kind == request.KindSleep && strings.HasPrefix(t.name, r.Cluster) && interval.overlaps(Interval{r.At, r.At.Add(slices.Max(r.Delays))})
	})
}

// checkTargetConvergence verifies that the reported phase follows the desired phase.
func checkTargetConvergence(t *targetHistory, report reportFunc) {
	for at := range t.sampleMinutes {
		wait, phase := newIntervalEndingAt(at, transitionTimeout), t.getPhase(at)
		isLate := phase != state.Awake && t.isDue(awake, wait, false) || phase != state.Asleep && t.isDue(asleep, wait, false)
		isRepeatedSleep := phase == state.Sleeping && t.mayTriggerSleep(wait)
		// A cluster that is awake for its namespaces wakes again when its own workloads wake or sleep.
		isRepeatedWake := phase == state.Waking && !t.isDue(asleep, wait, false) && !t.isDue(awake, wait, true) && !t.isDue(asleep, wait, true)
		if isLate && !isRepeatedSleep && !isRepeatedWake && !t.hasBlockedResource(wait) {
			report(at, "the phase is %s although another has been desired for %v", phase, transitionTimeout)
		}
	}
	if phase := t.getPhase(t.run.End); phase != state.Awake {
		report(t.run.End, "the phase is %s at the end of the run, expected awake", phase)
	}
}
