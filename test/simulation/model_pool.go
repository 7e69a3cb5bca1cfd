package simulation

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/state"
)

// poolModel is the expected state of a pool in an awake cluster: its initial state plus
// external changes. If curfew cannot observe a change, both the old and the new value are valid.
type poolModel struct {
	validFrom    time.Time
	exists       bool
	createdAt    time.Time
	nodeCounts   []int // the valid values of initialNodeCount
	autoscalings []emulator.Autoscaling
	modified     bool // an external write has set autoscaling since the last wake

	scaledDown            bool              // by curfew, since the last wake
	minSizes              cluster.ZoneSizes // the minimum sizes that a wake must restore
	maxSizes              cluster.ZoneSizes // the maximum sizes that a wake may restore
	lastApplied           []int             // the last initialNodeCount that curfew set, if any
	nodeCountsAtLastWrite []int             // nodeCounts when curfew set lastApplied
	autoscalingDisabled   bool              // by curfew, since the last wake
	firstWriteAt          time.Time         // of a sleep, since the last wake
}

// mutation modifies a model at a given time.
type mutation[T any] struct {
	at    time.Time
	apply func(*T)
}

// applyMutations applies mutations in time order, and returns the model after each one.
func applyMutations[T any](mutations []mutation[T], setTime func(*T, time.Time)) []T {
	slices.SortStableFunc(mutations, func(a, b mutation[T]) int { return a.at.Compare(b.at) })
	models := make([]T, len(mutations))
	var model T
	for i, m := range mutations {
		m.apply(&model)
		setTime(&model, m.at)
		models[i] = model
	}
	return models
}

// allowValue returns the valid values after a change to value. It includes the previous values if keepPrevious is true.
func allowValue[T any](previous []T, value T, keepPrevious bool) []T {
	if !keepPrevious {
		return []T{value}
	}
	return append(slices.Clip(previous), value)
}

func getAutoscaling(p emulator.Pool) emulator.Autoscaling {
	return *cmp.Or(p.Autoscaling, new(emulator.Autoscaling))
}

func (h *clusterHistory) getPoolModel(pool string, t time.Time) poolModel {
	return findLatest(h.poolModels[pool], t, func(m poolModel) time.Time { return m.validFrom })
}

func (h *clusterHistory) listPools() []string { return slices.Sorted(maps.Keys(h.nodeChanges)) }

func (h *clusterHistory) buildPoolModels() {
	h.poolModels = map[string][]poolModel{}
	for _, pool := range h.listPools() {
		mutations := slices.Concat(h.listLifecycleMutations(pool), h.listChangeMutations(pool))
		h.poolModels[pool] = applyMutations(mutations, func(m *poolModel, t time.Time) { m.validFrom = t })
	}
}

// listLifecycleMutations returns the mutations for each creation and deletion of pool, and for the end of each wake.
func (h *clusterHistory) listLifecycleMutations(pool string) []mutation[poolModel] {
	var mutations []mutation[poolModel]
	for _, o := range h.observations {
		if p := o.GetPool(pool); p.Name != "" {
			mutations = append(mutations, mutation[poolModel]{o.At, func(m *poolModel) {
				if !m.exists {
					*m = poolModel{exists: true, createdAt: o.At, nodeCounts: []int{p.InitialNodeCount}, autoscalings: []emulator.Autoscaling{getAutoscaling(p)}}
				}
			}})
		}
	}
	for _, op := range h.operations {
		if op.Type == "DELETE_CLUSTER" || op.Type == "DELETE_NODE_POOL" && op.Pool == pool {
			mutations = append(mutations, mutation[poolModel]{op.End, func(m *poolModel) { *m = poolModel{} }})
		}
	}
	for _, t := range h.listTransitionsTo(state.Awake) {
		p := h.getObservation(t).GetPool(pool)
		mutations = append(mutations, mutation[poolModel]{t.Add(time.Nanosecond), func(m *poolModel) {
			m.scaledDown, m.autoscalingDisabled, m.modified, m.minSizes, m.firstWriteAt = false, false, false, nil, time.Time{}
			// If the autoscaler took over before the saved size was reached, the next wake restores that size.
			if targets, _ := h.getSizes(pool, t); !getAutoscaling(p).Enabled || targets.Covers(m.maxSizes) {
				m.maxSizes = nil
			}
			if slices.Contains(m.autoscalings, getAutoscaling(p)) {
				m.autoscalings = []emulator.Autoscaling{getAutoscaling(p)}
			}
		}})
	}
	return mutations
}

// listChangeMutations returns the mutations for changes to pool by curfew, users and the autoscaler.
func (h *clusterHistory) listChangeMutations(pool string) []mutation[poolModel] {
	var mutations []mutation[poolModel]
	addMutation := func(t time.Time, apply func(*poolModel)) {
		mutations = append(mutations, mutation[poolModel]{t, apply})
	}
	for _, e := range h.events {
		if e.Kind == AutoscalePool && e.Pool == pool {
			addMutation(e.At, func(m *poolModel) { m.lowerMinSize("", e.Value) })
		}
	}
	for i, n := range h.nodeChanges[pool] {
		if !isCurfewAccount(n.By) && !h.isRevertedScaleUp(n, h.nodeChanges[pool][i+1:]) {
			addMutation(n.Time, func(m *poolModel) {
				if m.scaledDown {
					m.raiseMaxSize(n.Zone, n.Target)
				}
			})
		}
	}
	for _, w := range h.writes {
		switch autoscaling := w.Update.Autoscaling; {
		case !w.isAccepted():
		case w.isBySleep() && w.Update.Provisioning != nil:
			addMutation(w.Time, func(m *poolModel) {
				m.autoscalingDisabled = m.autoscalingDisabled || slices.ContainsFunc(m.autoscalings, func(a emulator.Autoscaling) bool { return a.Autoprovisioned })
			})
		case w.Pool != pool:
		case w.isByCurfew():
			addMutation(w.Time, func(m *poolModel) { h.applyCurfewWrite(m, w) })
		case autoscaling != nil:
			addMutation(w.endedAt, func(m *poolModel) {
				// Disabling autoscaling that curfew has already disabled is not observable.
				isUnobservable := m.autoscalingDisabled && (!autoscaling.Enabled || h.isDisabledBeforeObservation(w))
				m.autoscalings, m.modified = allowValue(m.autoscalings, *autoscaling, h.racesWithCurfew(w) || isUnobservable), true
				if autoscaling.Enabled {
					m.lowerMinSize("", autoscaling.Max)
				}
			})
		case w.isPoolResize():
			addMutation(w.Time, func(m *poolModel) { m.nodeCounts = allowValue(m.nodeCounts, w.Size, true); m.lowerMinSize("", w.Size) })
			addMutation(w.endedAt, func(m *poolModel) {
				m.nodeCounts = allowValue(m.nodeCounts, w.Size, m.scaledDown || h.racesWithCurfew(w))
				if slices.Contains(m.lastApplied, w.Size) { // the pool looks as if nobody had resized it since curfew did
					m.nodeCounts = slices.Concat(m.nodeCounts, m.nodeCountsAtLastWrite)
				}
				m.lowerMinSize("", w.Size)
			})
		case w.isResize():
			addMutation(w.Time, func(m *poolModel) { m.lowerMinSize(w.Zone, w.Size) })
		}
	}
	return mutations
}

// isDisabledBeforeObservation reports whether a user disabled the autoscaling that the write enabled before curfew
// next stored an observation of the cluster. A sleeping cluster is read once an hour, and GKE keeps no history of settings.
func (h *clusterHistory) isDisabledBeforeObservation(enabled write) bool {
	return h.hasWrite(func(w write) bool {
		isDisable := !w.isByCurfew() && w.isAccepted() && w.Pool == enabled.Pool && w.Update.Autoscaling != nil && !w.Update.Autoscaling.Enabled
		return isDisable && w.Time.After(enabled.Time) && !slices.ContainsFunc(h.observations, func(o Observation) bool {
			return Interval{enabled.endedAt, w.Time}.contains(o.At) && !h.isAffectedByFaults(Interval{o.At, o.At})
		})
	})
}

func (h *clusterHistory) applyCurfewWrite(m *poolModel, w write) {
	if w.isPoolResize() {
		m.lastApplied, m.nodeCountsAtLastWrite = []int{w.Size}, m.nodeCounts
	}
	// While auto-provisioning is disabled, GKE can reject the autoprovisioned flag of a ComputeClass pool.
	isFlagRejected := (h.Behavior.AutoprovisionedRequiresNAP || h.Behavior.ComputeClassRejectsAutoprovisioned) && h.initial.ComputeClass != "" && h.initial.Autoscaling == nil
	if setting := w.Update.Autoscaling; isFlagRejected && setting != nil && m.lacksAutoprovisionedFlag(*setting) {
		m.autoscalings = allowValue(m.autoscalings, *setting, true)
	}
	m.autoscalingDisabled = m.autoscalingDisabled || w.isBySleep() && !w.isResize()
	if w.isBySleep() && m.firstWriteAt.IsZero() {
		m.firstWriteAt = w.Sent
	}
	if !w.isBySleep() || !w.isResize() || m.scaledDown {
		return
	}
	// curfew may have taken the snapshot at any time since the start of the first sleep that changed the pool.
	snapshotWindow := Interval{maxTime(minTime(h.getSleepStart(m.firstWriteAt).Add(-time.Minute), h.getRaceWindow(w).From), m.createdAt), w.Time.Add(-time.Nanosecond)}
	m.scaledDown = true
	m.minSizes, _ = h.getSizes(w.Pool, snapshotWindow.From)
	for zone, size := range m.minSizes {
		m.raiseMaxSize(zone, size)
	}
	for _, n := range h.nodeChanges[w.Pool] {
		if snapshotWindow.contains(n.Time) {
			m.lowerMinSize(n.Zone, n.Target)
			m.raiseMaxSize(n.Zone, n.Target)
		}
	}
}

// isRevertedScaleUp reports whether n is the autoscaler's reaction to a drain, and the same sleep removed
// those nodes again. later holds the pool's changes after n. Such a size must never become the snapshot.
func (h *clusterHistory) isRevertedScaleUp(n emulator.NodeChange, later []emulator.NodeChange) bool {
	i := slices.IndexFunc(later, func(next emulator.NodeChange) bool { return next.Zone == n.Zone && next.By != n.By })
	return n.By == emulator.ActorAutoscaler && i >= 0 && later[i].By == sleepAccount &&
		h.getPhase(n.Time) == state.Sleeping && h.getSleepStart(n.Time).Equal(h.getSleepStart(later[i].Time))
}

// lacksAutoprovisionedFlag reports whether setting differs from a valid setting only in that flag.
func (m *poolModel) lacksAutoprovisionedFlag(setting emulator.Autoscaling) bool {
	flagged := setting
	flagged.Autoprovisioned = true
	return !setting.Autoprovisioned && slices.Contains(m.autoscalings, flagged)
}

func (m *poolModel) raiseMaxSize(zone string, size int) {
	raised := cluster.ZoneSizes{}
	maps.Copy(raised, m.maxSizes)
	raised[zone] = max(raised[zone], size)
	m.maxSizes = raised
}

// lowerMinSize limits minSizes to size in zone, or in all zones if zone is empty.
func (m *poolModel) lowerMinSize(zone string, size int) {
	m.minSizes = maps.Clone(m.minSizes)
	for z, previous := range m.minSizes {
		if zone == "" || z == zone {
			m.minSizes[z] = min(previous, size)
		}
	}
}

// racesWithCurfew reports whether curfew can have overwritten the external write without
// observing it, or have attributed its effect to an unanswered write of its own.
func (h *clusterHistory) racesWithCurfew(external write) bool {
	return h.hasWrite(func(w write) bool {
		race := h.getRaceWindow(w)
		if h.mayBeUnanswered(w.Sent) {
			race.To = w.Sent.Add(maxWriteDelay)
		}
		// A rejection whose response was lost looks like any other unanswered write.
		return w.isByCurfew() && (w.isAccepted() || h.mayBeUnanswered(w.Sent)) && (w.Pool == external.Pool || w.Pool == "") && race.overlaps(external.getInterval())
	})
}
