package simulation

import (
	"slices"
	"time"

	"example.com/curfew/shared/request"
)

// desiredPhase is a bit set of the acceptable phases. It has both bits while curfew
// may not yet have received a request or a config edit, or if both phases are valid.
type desiredPhase int

const (
	awake desiredPhase = 1 << iota
	asleep
	anyPhase = awake | asleep
)

// requestModel describes the possible effects of one request on one cluster.
type requestModel struct {
	Request
	holdEnds []time.Time // the possible end times of its hold
	// The request must apply during effective. At other times it may or may not apply.
	effective Interval
	// lastHandledAt is the latest time at which a delivery or redelivery can reach the cluster.
	lastHandledAt time.Time
}

// maxRedeliveryDelay is the maximum time from a failed call to the redelivery of its
// message: the invocation's timeout, and then Pub/Sub's longest backoff.
const maxRedeliveryDelay = 9*time.Minute + 10*time.Minute

func (h *clusterHistory) buildRequestModels() {
	for _, r := range h.Requests {
		if r.DryRun || len(r.Delays) == 0 || r.Cluster != "" && r.Cluster != h.name {
			continue
		}
		model := requestModel{Request: r, effective: Interval{getPersistDeadline(h.disruptions, r.At.Add(slices.Min(r.Delays))), h.End}}
		disruptions := h.disruptions
		if r.Cluster == "" {
			disruptions = h.fleetDisruptions // a fault in any cluster causes a redelivery
		}
		model.lastHandledAt = getPersistDeadline(disruptions, r.At.Add(slices.Max(r.Delays)))
		handling := Interval{r.At.Add(-maxConfigAge), model.lastHandledAt}
		selections := h.listSelections(handling)
		matchesRequest := func(s selection) bool { return s.isManaged() && (r.Schedule == "" || s.entry.Schedule == r.Schedule) }
		if slices.ContainsFunc(selections, func(s selection) bool { return !s.isManaged() }) ||
			h.isAffectedByFaults(handling) && len(h.listSelections(newIntervalEndingAt(r.At, Day))) > 1 {
			selections = h.selections // curfew may use an old stored membership, or resolve the hold's end much later
		}
		if slices.ContainsFunc(selections, func(s selection) bool { return !matchesRequest(s) }) {
			model.effective = Interval{}
		}
		if r.Schedule != "" && !slices.ContainsFunc(selections, matchesRequest) {
			continue
		}
		for _, s := range selections {
			model.holdEnds = append(model.holdEnds, h.getHoldEnd(r, s.schedule))
		}
		slices.SortFunc(model.holdEnds, time.Time.Compare)
		model.holdEnds = slices.CompactFunc(model.holdEnds, time.Time.Equal)
		for _, e := range h.events {
			if (e.Kind == PurgeState || e.Kind == RecreateCluster) && e.At.After(r.At.Add(-maxRedeliveryDelay)) {
				model.effective.To = minTime(model.effective.To, e.At)
			}
		}
		h.requests = append(h.requests, model)
	}
	slices.SortFunc(h.requests, func(a, b requestModel) int { return b.At.Compare(a.At) })
}

// getPersistDeadline returns the time by which a request that is delivered at t must be stored.
func getPersistDeadline(disruptions intervalSet, t time.Time) time.Time {
	const handlingTime = 20 * time.Second
	if !disruptions.overlaps(Interval{t, t.Add(handlingTime)}) {
		return t.Add(handlingTime)
	}
	for disruptions.overlaps(Interval{t, t.Add(maxRedeliveryDelay + handlingTime)}) {
		t = t.Add(time.Minute)
	}
	return t.Add(maxRedeliveryDelay + handlingTime)
}

// getTimeAfterEnd returns the end time that represents an indefinite hold.
func (h *clusterHistory) getTimeAfterEnd() time.Time { return h.End.Add(Day) }

// getHoldEnd returns the end of the hold of r under schedule, which may be nil.
func (h *clusterHistory) getHoldEnd(r Request, schedule *Schedule) time.Time {
	switch {
	case r.For > 0:
		return r.At.Add(r.For)
	case schedule == nil || schedule.SleepOnly && r.Kind == request.KindSleep:
		return h.getTimeAfterEnd()
	case r.Kind == request.KindSleep:
		return schedule.getNextWake(r.At)
	default:
		return schedule.getNextSleep(r.At)
	}
}

// holdState is the combined effect of a sequence of requests, accumulated newest first.
type holdState struct {
	wake, sleep, namedSleep bool
	untimedWakesCancelled   bool // by a later sleep request
	allCancelled            bool // by a later resume, or a later sleep request that names the cluster
}

func (s holdState) addEarlierRequest(r Request, active bool) holdState {
	switch {
	case s.allCancelled:
	case r.Kind == request.KindResume:
		s.allCancelled = true
	case r.Kind == request.KindWake:
		s.wake = s.wake || active && (r.For > 0 || !s.untimedWakesCancelled)
	default:
		s.untimedWakesCancelled, s.allCancelled = true, r.Cluster != ""
		s.sleep, s.namedSleep = s.sleep || active, s.namedSleep || active && s.allCancelled
	}
	return s
}

// listHoldStates returns every possible combined effect of the requests at t.
func (h *clusterHistory) listHoldStates(t time.Time) []holdState {
	states := []holdState{{}}
	for _, r := range h.requests {
		if r.At.After(t) {
			continue
		}
		var next []holdState
		if !r.effective.contains(t) {
			next = slices.Clone(states)
		}
		for _, s := range states {
			for _, end := range r.holdEnds {
				if combined := s.addEarlierRequest(r.Request, t.Before(end)); !slices.Contains(next, combined) {
					next = append(next, combined)
				}
			}
		}
		states = next
	}
	return states
}

// getDesiredPhase returns the phases that the script allows at t.
func (h *clusterHistory) getDesiredPhase(t time.Time) desiredPhase {
	s := h.getSelection(t)
	if !s.exists {
		return anyPhase
	}
	var phases desiredPhase
	for _, holds := range h.listHoldStates(t) {
		inGracePeriod := t.Before(s.createdAt.Add(gracePeriod))
		switch {
		case s.exempt || holds.wake:
			phases |= awake
		case s.entry == nil && t.Before(h.getWakeDeadline(s)):
			phases |= anyPhase
		case s.entry == nil, inGracePeriod && !holds.namedSleep:
			phases |= awake
		case holds.sleep:
			phases |= asleep
		default:
			phases |= h.getScheduledPhase(s.schedule, t)
		}
	}
	return phases
}

// getDesiredPhases returns the union of the desired phases during interval. It samples
// every 5 seconds, and at each selection change and request, which can be closer together.
func (h *clusterHistory) getDesiredPhases(interval Interval) desiredPhase {
	phases := h.getDesiredPhase(interval.To)
	for t := interval.From; t.Before(interval.To) && phases != anyPhase; t = t.Add(5 * time.Second) {
		phases |= h.getDesiredPhase(t)
	}
	for _, s := range h.listSelections(interval) {
		phases |= h.getDesiredPhase(maxTime(s.From, interval.From))
	}
	for _, r := range h.requests {
		if interval.contains(r.At) {
			phases |= h.getDesiredPhase(r.At)
		}
	}
	return phases
}

func (h *clusterHistory) getScheduledPhase(schedule *Schedule, t time.Time) desiredPhase {
	switch {
	case schedule == nil || !schedule.SleepOnly && schedule.isAwakeAt(t):
		return awake
	case !schedule.SleepOnly:
		return asleep
	}
	// A sleep_at time applies only after the cluster joined the schedule, and curfew may not detect a short absence.
	firstJoined, lastJoined := t, h.Start
	for _, s := range h.listSelections(Interval{h.Start, t}) {
		if s.schedule == schedule {
			firstJoined = minTime(firstJoined, s.From)
		} else {
			lastJoined = s.To
		}
		lastJoined = maxTime(lastJoined, s.createdAt)
	}
	switch {
	case t.Before(schedule.getNextSleep(firstJoined)):
		return awake
	case t.Before(schedule.getNextSleep(h.getDetectionDeadline(lastJoined))) || h.isSnapshotLostBy(t):
		return anyPhase
	}
	return asleep
}

// getWakeDeadline returns the time by which a cluster that the config no longer selects
// must wake: the latest wake time of any entry that can be the last one that curfew stored.
func (h *clusterHistory) getWakeDeadline(current selection) time.Time {
	deadline := current.From
	for _, s := range slices.Backward(h.listSelections(Interval{h.Start, current.From})) {
		if s.entry == nil {
			continue
		}
		wakeAt, indefinite := s.To, false
		for _, r := range h.requests {
			for _, end := range r.holdEnds {
				if r.Kind == request.KindSleep && r.At.Before(s.To.Add(maxConfigAge)) {
					if indefinite = indefinite || end.Equal(h.getTimeAfterEnd()); !end.Equal(h.getTimeAfterEnd()) {
						wakeAt = maxTime(wakeAt, end)
					}
				}
			}
		}
		if s.schedule != nil && !s.schedule.SleepOnly && !s.schedule.isAwakeAt(wakeAt) {
			wakeAt = s.schedule.getNextWake(wakeAt)
		}
		if deadline = maxTime(deadline, wakeAt); current.undetermined && (indefinite || s.schedule != nil && s.schedule.SleepOnly) {
			return h.getTimeAfterEnd()
		}
		if h.getDetectionDeadline(s.From).Before(s.To) {
			break
		}
	}
	return deadline
}
