package simulation

import (
	"encoding/json/v2"
	"slices"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/request"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/state"
)

// maxConfigAge is the maximum age of the config that a running invocation may use.
const maxConfigAge = 30 * time.Second

// getDecisionWindow returns the interval in which curfew read the inputs that caused w.
func (h *clusterHistory) getDecisionWindow(w write) Interval {
	return Interval{h.getRaceWindow(w).From.Add(-maxConfigAge), w.Sent}
}

// checkOptIn detects calls of methods that curfew must never use, and writes to a
// resource that the config does not select and that no sleep has changed.
func checkOptIn(h *clusterHistory, report reportFunc) {
	for _, w := range h.writes {
		allowsWrite := func(s selection) bool {
			return s.undetermined || s.isWritable() && (w.Pool == "" || s.entry.allowsScaleDown(h.getObservation(w.Sent).GetPool(w.Pool)))
		}
		isEarlierSleep := func(other write) bool {
			return other.isBySleep() && other.isAccepted() && (other.Pool == w.Pool || other.Pool == "") && other.Time.Before(w.Time)
		}
		switch {
		case !w.isByCurfew():
		case !w.isBySleep() && !w.isByWake(), !w.isResize() && w.Update.Autoscaling == nil && w.Update.Provisioning == nil:
			report(w.Time, "unexpected call of %s by %s", w.Method, w.Caller)
		case w.isBySleep() && !slices.ContainsFunc(h.listSelections(h.getDecisionWindow(w)), allowsWrite):
			report(w.Time, "%s: the config does not allow this write", w)
		case w.isByWake() && !h.hasWrite(isEarlierSleep) && !h.isSnapshotLostBy(w.Time) && !h.isFallbackResize(w):
			report(w.Time, "%s: no earlier sleep changed this resource", w)
		}
	}
}

// isFallbackResize reports whether w resizes a pool to its fallback_size after an external write.
func (h *clusterHistory) isFallbackResize(w write) bool {
	return slices.ContainsFunc(h.selections, func(s selection) bool { return s.entry != nil && s.entry.Pools[w.Pool].FallbackSize == w.Size }) &&
		h.hasWrite(func(other write) bool { return !other.isByCurfew() && other.Time.Before(w.Time) })
}

// checkSnapshotFirst compares the model with the snapshot that was stored when each write
// of a sleep was sent, and verifies that curfew never overwrites a corrupt state object.
func checkSnapshotFirst(h *clusterHistory, report reportFunc) {
	for _, w := range h.writes {
		if !w.isBySleep() || !w.isAccepted() || h.isSnapshotLostBy(w.Time) {
			continue
		}
		stored := h.decodeStoredState(w.Sent)
		if w.Pool == "" {
			var snapshot emulator.ClusterAutoscaling
			if stored.NodePools.AutoProvisioning == nil || json.Unmarshal(stored.NodePools.AutoProvisioning.Original.JSON(), &snapshot) != nil || !h.getProvisioningModel(w.Time).allows(snapshot) {
				report(w.Time, "%s: unexpected auto-provisioning snapshot %s", w, formatCanonicalJSON(snapshot))
			}
			continue
		}
		snapshot, expected := stored.NodePools.Pools[w.Pool], h.getPoolModel(w.Pool, w.Time)
		switch {
		case snapshot == nil:
			report(w.Time, "%s: no snapshot is stored", w)
		case !expected.exists || expected.createdAt.After(w.Sent): // the pool was recreated while the write was in flight
		case !snapshot.Sizes.Covers(expected.minSizes):
			report(w.Time, "%s: the snapshot has %s nodes, expected at least %s", w, snapshot.Sizes, expected.minSizes)
		case w.isResize() && !h.getSizeLimits(w.Pool, expected, Interval{h.Start, w.Time}).Covers(snapshot.Sizes):
			report(w.Time, "%s: the snapshot has %s nodes, expected at most %s", w, snapshot.Sizes, expected.maxSizes)
		case w.isPoolResize() && !slices.Contains(expected.nodeCounts, snapshot.InitialNodeCount):
			report(w.Time, "%s: the snapshot has initialNodeCount %d, expected one of %v", w, snapshot.InitialNodeCount, expected.nodeCounts)
		case !w.isResize() && !slices.Contains(expected.autoscalings, emulator.Autoscaling(snapshot.Autoscaling)):
			report(w.Time, "%s: the snapshot has autoscaling %s, expected one of %v", w, snapshot.Autoscaling, expected.autoscalings)
		}
	}
	for _, v := range h.stateVersions {
		if v.isByCurfew() && v.Name == getStateKey(h.name)+".json" && h.isStateCorrupt(Interval{v.Time, v.Time}) {
			report(v.Time, "a corrupt state object was overwritten")
		}
	}
}

// decodeStoredState returns the last state that curfew wrote at or before t, or an empty state.
func (h *clusterHistory) decodeStoredState(t time.Time) *state.State {
	ref, _ := cluster.Parse(h.name)
	for _, v := range slices.Backward(h.stateVersions) {
		if v.isByCurfew() && !v.Time.After(t) {
			if stored, err := state.Decode(v.Data, resource.NewClusterRef(ref)); err == nil {
				return stored
			}
		}
	}
	return state.New(resource.NewClusterRef(ref))
}

// checkExternalChanges detects wakes that remove nodes, sleeps that revert an external
// resize of a sleeping pool, and external settings that a wake overwrites.
func checkExternalChanges(h *clusterHistory, report reportFunc) {
	for _, w := range h.writes {
		switch {
		case !w.isAccepted() || !w.isResize():
		case w.isByWake():
			h.checkNoScaleDown(w, report)
		case w.isBySleep():
			h.checkNoRevert(w, report)
		}
	}
	h.compareSettings(true, report)
}

// checkNoRevert detects a scale-down of a pool that was resized externally after an
// earlier scale-down, unless a new sleep was triggered between the two.
func (h *clusterHistory) checkNoRevert(w write, report reportFunc) {
	for _, first := range h.writes {
		between := Interval{first.Sent, w.Sent}
		if !first.isBySleep() || !first.isAccepted() || !first.isResize() || first.Pool != w.Pool || !first.Time.Before(w.Sent) || w.Sent.Sub(first.Sent) > Day {
			continue
		}
		isExternalScaleUp := func(other write) bool {
			return !other.isByCurfew() && other.isAccepted() && other.isPoolResize() && other.Pool == w.Pool && other.Size > w.Size &&
				between.contains(other.Time) && other.endedAt.Before(h.getRaceWindow(w).From)
		}
		if h.hasWrite(isExternalScaleUp) && !h.mayTriggerSleep(between) && !h.isSnapshotLostBy(w.Time) {
			report(w.Time, "%s: this reverts an external resize made after %s", w, first.Time.Format(time.TimeOnly))
		}
	}
}

// mayTriggerSleep reports whether a schedule or a request can start a new sleep during interval.
func (h *clusterHistory) mayTriggerSleep(interval Interval) bool {
	return h.getDesiredPhases(interval) != asleep ||
		slices.ContainsFunc(h.listSelections(interval), func(s selection) bool {
			return s.schedule != nil && interval.contains(s.schedule.getNextSleep(interval.From))
		}) ||
		slices.ContainsFunc(h.requests, func(r requestModel) bool {
			return r.Kind == request.KindSleep && interval.overlaps(Interval{r.At, r.lastHandledAt})
		})
}
