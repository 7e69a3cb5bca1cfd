package report

import (
	"slices"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/schedule"
)

// stopInterval is the time for which curfew kept one resource stopped.
type stopInterval struct {
	billedResource
	Period   // To is zero while the resource is stopped
	schedule string
	// foundRunningAt is when the resource was found running or deleted with no record of a start. To then equals From.
	foundRunningAt time.Time
}

func (s *stopInterval) isOpen() bool { return s.To.IsZero() }

// endWithoutStart discards the savings, because the resource may have started at any time since its stop.
func (s *stopInterval) endWithoutStart(at time.Time) {
	if s.isOpen() {
		s.To, s.foundRunningAt = s.From, at
	}
}

// applyBillingChange handles a result of [audit.Record.ToBillingChange].
func (h *targetHistory) applyBillingChange(record audit.Record) {
	key := record.GetResourceKey()
	last := h.lastStops[key]
	if last != nil && record.Action != audit.Start {
		last.endWithoutStart(record.Time)
	}
	switch {
	case record.Action == audit.Stop:
		stop := &stopInterval{billedResource: newBilledResource(record), From: record.Time, schedule: record.Schedule}
		h.stops, h.lastStops[key] = append(h.stops, stop), stop
	// The record of an external start is stored when its operation ends, which can be after curfew has noticed it.
	case record.Action == audit.Start && last != nil && (last.isOpen() || !record.StartedAt.After(last.foundRunningAt)):
		last.To, last.foundRunningAt = schedule.MaxTime(last.From, record.StartedAt), time.Time{}
	}
}

// listOpenStops returns the stops of the resources that are stopped, oldest first.
func (h *targetHistory) listOpenStops() []*stopInterval {
	h.firstOpenStop += max(slices.IndexFunc(h.stops[h.firstOpenStop:], (*stopInterval).isOpen), 0)
	return slices.DeleteFunc(slices.Clone(h.stops[h.firstOpenStop:]), func(s *stopInterval) bool { return !s.isOpen() })
}

// applyDryRun handles a record of a dry_run target as if its change had taken effect immediately.
func (h *targetHistory) applyDryRun(record audit.Record) {
	switch {
	case record.Action == audit.Stop:
		h.applyBillingChange(record)
	case record.Is(audit.Sleep, audit.DryRun):
		record.Outcome = audit.Succeeded
		h.applySleep(record)
	case record.Action == audit.Wake || record.EndsDryRunSleep():
		h.endDryRunSleep(record.Time, !record.EndsDryRunSleep())
	}
}

func (h *targetHistory) endDryRunSleep(at time.Time, keepsWorkloadsAsleep bool) {
	for _, stop := range h.listOpenStops() {
		if stop.kind != kindPods || !keepsWorkloadsAsleep {
			stop.To = schedule.MaxTime(stop.From, at)
		}
	}
	h.endSavings(phaseAwake, at)
}
