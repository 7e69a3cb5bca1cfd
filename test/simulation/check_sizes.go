package simulation

import (
	"slices"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/shared/cluster"
)

// getUniformLimit returns the largest size to which a wake may resize all zones of pool, if it cannot resize them individually.
func (h *clusterHistory) getUniformLimit(pool string, m poolModel) int {
	limit := max(m.maxSizes.Max(), slices.Max(m.nodeCounts))
	for _, s := range h.selections {
		if s.entry != nil {
			limit = max(limit, s.entry.Pools[pool].FallbackSize)
		}
	}
	return limit
}

// getSizeLimits returns the maximum sizes of a pool that curfew has scaled down. They exceed the saved
// sizes only if, during interval, a surplus could not be removed and a difference was recorded.
func (h *clusterHistory) getSizeLimits(pool string, m poolModel, interval Interval) cluster.ZoneSizes {
	mode := h.Behavior.GroupResize
	mayKeepSurplus := mode == emulator.GroupResizeRejected || mode == emulator.GroupResizeReverted || h.isAffectedByFaults(interval) ||
		h.hasEvent(func(e Event) bool { return (e.Pool == pool || e.Pool == "") && e.getInterval().overlaps(interval) })
	if mayKeepSurplus && h.hasDifferenceRecord(pool, interval) {
		zones, _ := h.getSizes(pool, interval.To)
		return zones.WithUniformSize(h.getUniformLimit(pool, m))
	}
	return m.maxSizes
}

// checkNoSurplus detects a zone that curfew left above its saved size at the end of a wake.
func (h *clusterHistory) checkNoSurplus(o awakeObservation, pool string, report reportFunc) {
	m := h.getPoolModel(pool, o.At)
	if !m.scaledDown {
		return
	}
	limits := h.getSizeLimits(pool, m, o.cycle)
	for zone, last := range h.getLastNodeChanges(pool, o.At) {
		if isCurfewAccount(last.By) && last.Target > limits[zone] {
			targets, _ := h.getSizes(pool, o.At)
			report(o.At, "pool %s woke to %s nodes, expected at most %s", pool, targets, limits)
		}
	}
}

// checkNoScaleDown detects a wake that removes nodes which a user or the autoscaler
// added. A wake may remove only the surplus that curfew's own resizes created.
func (h *clusterHistory) checkNoScaleDown(w write, report reportFunc) {
	race := h.getRaceWindow(w)
	if h.isGroupReadFailing(w) {
		race.From = h.Start
	}
	externalSizes, isUnobserved := cluster.ZoneSizes{}, map[string]bool{}
	for _, n := range h.nodeChanges[w.Pool] {
		switch {
		case !n.Time.Before(w.Time):
		case h.isOverwrittenBySleep(n, w.Time):
			externalSizes[n.Zone] = 0
		case n.By == externalUser || n.By == emulator.ActorAutoscaler:
			externalSizes[n.Zone] = n.Target
			isUnobserved[n.Zone] = isUnobserved[n.Zone] || n.Target > w.Size && race.contains(n.Time)
		case n.By == sleepAccount:
			externalSizes[n.Zone] = 0
		default:
			externalSizes[n.Zone] = min(externalSizes[n.Zone], n.Target)
		}
	}
	for zone, size := range externalSizes {
		if size > w.Size && (w.Zone == "" || w.Zone == zone) && !isUnobserved[zone] {
			targets, _ := h.getSizes(w.Pool, w.Time.Add(-time.Nanosecond))
			report(w.Time, "%s: the wake scaled down from %s nodes", w, targets)
		}
	}
}

// isOverwrittenBySleep reports whether, between n and t, a sleep resized the whole pool to the
// size of n. The zone then has night_size, although no node change shows that write.
func (h *clusterHistory) isOverwrittenBySleep(n emulator.NodeChange, t time.Time) bool {
	return h.hasWrite(func(w write) bool {
		return w.isBySleep() && w.isAccepted() && w.isPoolResize() && w.Pool == n.Pool && w.Size == n.Target && Interval{n.Time, t}.contains(w.endedAt)
	})
}
