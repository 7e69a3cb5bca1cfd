package simulation

import (
	"slices"
	"strings"
	"time"

	"example.com/curfew/shared/request"
)

// valueModel is the values that a resource may have when it is awake, from a time on.
type valueModel struct {
	from time.Time
	// allowed is the last value that a user set. It has more if curfew cannot have observed the order of events.
	allowed []int
	// stopped is what allowed was when curfew stopped the resource, until curfew restores it.
	stopped []int
}

func (r *resourceHistory) buildModels() {
	var mutations []mutation[valueModel]
	for _, c := range r.changes {
		mutations = append(mutations, mutation[valueModel]{c.at, func(m *valueModel) { r.applyChange(m, c) }})
	}
	for _, t := range r.listWakeEnds() {
		mutations = append(mutations, mutation[valueModel]{t, func(m *valueModel) {
			if value := r.getValue(t); slices.Contains(m.allowed, value) {
				m.allowed, m.stopped = []int{value}, nil
			}
		}})
	}
	r.models = applyMutations(mutations, func(m *valueModel, t time.Time) { m.from = t })
}

func (r *resourceHistory) applyChange(m *valueModel, c valueChange) {
	isRace := slices.ContainsFunc(r.writes, func(w resourceWrite) bool { return r.getRaceWindow(w).contains(c.at) })
	switch {
	case c.isByCurfew && c.value == 0:
		m.stopped = m.allowed
	case c.isByCurfew:
		m.stopped = nil
	case c.isCreation && isRace && !r.isWorkload():
		m.allowed, m.stopped = []int{0, 1}, nil // the write has no precondition, and reaches the new instance
	case c.isCreation:
		m.allowed, m.stopped = []int{c.value}, nil
	case c.value > 0:
		m.allowed = []int{c.value}
	case isRace || r.target.disruptions.overlaps(Interval{c.at, c.at}):
		// The user's stop is indistinguishable from one of curfew's that is in flight or unanswered.
		m.allowed = slices.Concat([]int{0}, m.allowed, m.stopped)
	default:
		// curfew may see only the value that it set, because it reads a sleeping target once an hour.
		m.allowed = slices.Concat([]int{0}, m.stopped)
	}
}

func (r *resourceHistory) listAllowedValues(t time.Time) []int {
	return findLatest(r.models, t, func(m valueModel) time.Time { return m.from }).allowed
}

func (t *targetHistory) isRoot() bool { return t.name == t.getRootTarget() }

// getScheduledPhase returns the phase of the target's schedule. A cluster's includes those of its namespaces.
func (t *targetHistory) getScheduledPhase(at time.Time) desiredPhase {
	for _, schedule := range t.run.Schedules {
		appliesToTarget := t.isRoot() && schedule.Name == t.Schedule || slices.ContainsFunc(t.Namespaces, func(entry NamespaceEntry) bool {
			return entry.Schedule == schedule.Name && (t.isRoot() || t.getTarget(entry.Name) == t.name)
		})
		if appliesToTarget && schedule.isAwakeAt(at) {
			return awake
		}
	}
	return asleep
}

// getDesiredPhase returns the phases that the script allows for the target's workloads, or for
// its other resources. Overlapping requests allow any phase: a [Script] covers their precedence.
func (t *targetHistory) getDesiredPhase(at time.Time, isWorkload bool) desiredPhase {
	phase := t.getScheduledPhase(at)
	requests := filterItems(t.run.Requests, func(r Request) bool {
		isRelated := r.Cluster == t.name || r.Cluster == t.getRootTarget() || t.isRoot() && strings.HasPrefix(r.Cluster, t.name+"/")
		return isRelated && !r.At.After(at)
	})
	active := filterItems(requests, func(r Request) bool { return at.Before(r.At.Add(r.For)) })
	if len(active) > 0 {
		r := active[0]
		isUnambiguous := len(active) == 1 && !slices.ContainsFunc(requests, func(other Request) bool { return other.At.After(r.At) })
		storedAt := getPersistDeadline(t.disruptions, r.At.Add(slices.Min(r.Delays)))
		switch {
		case !isUnambiguous || at.Before(storedAt) || t.isSelectionUnstable(Interval{r.At, at}):
			return anyPhase
		case r.Kind == request.KindSleep && (r.Cluster == t.name || !t.isRoot()):
			phase = asleep
		case r.Kind == request.KindWake && (r.Cluster == t.name || t.isRoot() && !isWorkload):
			phase = awake
		}
	}
	if phase == asleep && t.isSelectionUnstable(Interval{at, at}) {
		return anyPhase
	}
	return phase
}

// isSelectionUnstable reports whether, during interval or shortly before it, the config
// is not valid or a namespace is recreated, which drops its holds and starts its grace period.
func (h *environmentHistory) isSelectionUnstable(interval Interval) bool {
	interval.From = interval.From.Add(-detectionTime)
	for i, c := range h.run.Configs {
		if (c.Invalid || c.Missing) && interval.overlaps(Interval{c.From, h.run.Configs[i+1].From}) {
			return true
		}
	}
	return slices.ContainsFunc(h.events, func(e EnvironmentEvent) bool { return e.Kind == RecreateNamespace && interval.contains(e.At) })
}

// isDesiredThroughout reports whether phase is the only desired phase during interval. Holds and windows last at least a minute.
func (t *targetHistory) isDesiredThroughout(phase desiredPhase, interval Interval, isWorkload bool) bool {
	for at := interval.To; at.After(interval.From); at = at.Add(-30 * time.Second) {
		if t.getDesiredPhase(at, isWorkload) != phase {
			return false
		}
	}
	return t.getDesiredPhase(interval.From, isWorkload) == phase && !interval.From.Before(t.run.Start)
}
