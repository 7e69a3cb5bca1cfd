package report

import (
	"maps"
	"slices"
	"time"

	"example.com/curfew/shared/schedule"
	"example.com/curfew/shared/state"
)

// sleepStartDelay is the maximum expected time from a scheduled sleep to its first operation.
const sleepStartDelay = 15 * time.Minute

// forEachNodeSaving calls visit with the cluster's net savings for each interval of constant node
// counts. Extra nodes in one pool offset stopped nodes in another, down to savings of zero.
func (a aggregator) forEachNodeSaving(history *targetHistory, visit func(interval Period, schedule string, usage Usage)) {
	names, boundaries := slices.Sorted(maps.Keys(history.pools)), []time.Time{a.From, a.To}
	for _, pool := range history.pools {
		for _, s := range pool.samples {
			if a.contains(s.at) {
				boundaries = append(boundaries, s.at)
			}
		}
	}
	slices.SortFunc(boundaries, time.Time.Compare)
	boundaries = slices.CompactFunc(boundaries, time.Time.Equal)
	for i, end := range boundaries[1:] {
		interval := Period{boundaries[i], end}
		var (
			usage      Usage
			savedNodes int
			latest     sample
		)
		for _, name := range names {
			if s := history.pools[name].getSample(interval.From); s.savedNodes != 0 {
				usage.addUsage(a.priceNodes(interval.getHours()*float64(s.savedNodes), s.machine, history.ref.Cluster.Location))
				if savedNodes += s.savedNodes; s.at.After(latest.at) {
					latest = s
				}
			}
		}
		if savedNodes > 0 {
			usage.VCPUHours, usage.ReservedNodeHours = max(usage.VCPUHours, 0), max(usage.ReservedNodeHours, 0)
			if usage.getEstimateOrZero() < 0 {
				usage.Estimate = new(0.0)
			}
			visit(interval, latest.schedule, usage)
		}
	}
}

// getManagedPeriod returns the period in which curfew managed the target. It is empty if the target has no sleep or wake.
func (a aggregator) getManagedPeriod(history *targetHistory) Period {
	if len(history.spans) == 0 {
		return Period{}
	}
	managed := Period{history.firstRecordAt, a.To}
	// No record marks when a cluster was selected. That was during the awake window
	// of its first record, and at the last config change if that is in the window.
	if s := a.findSchedule(history, history.schedule); s != nil {
		if window := s.GetSpan(managed.From.Add(-sleepStartDelay), managed.From); window.Phase == schedule.Awake && !window.Since.IsZero() {
			managed.From = window.Since
		}
	}
	if (Period{managed.From, history.firstRecordAt}).contains(a.config.WrittenAt) {
		managed.From = a.config.WrittenAt
	}
	stored, last := a.states[history.ref], history.spans[len(history.spans)-1]
	isReleased := a.states != nil && (!stored.Exists() || stored.HasSummary && (!stored.Managed || stored.Phase == state.Gone))
	if last.phase == phaseDeleted || last.phase == phaseAwake && isReleased {
		managed.To = last.From
	}
	return managed
}

// findSchedule returns the schedule that the current config gives a target whose records have the schedule name, or nil.
func (a aggregator) findSchedule(history *targetHistory, name string) *schedule.Schedule {
	if history.ref.IsCluster() {
		// The schedule of a cluster with namespace targets is the union of several named schedules.
		if target := a.config.Config.Select(history.ref.Cluster, history.getOwnership(a.To).labels).Target; target != nil && len(target.Namespaces) > 0 {
			return target.Schedule
		}
	}
	return a.config.Config.Schedules[name]
}
