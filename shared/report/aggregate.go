package report

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/state"
)

// aggregator sums target histories into a Report.
type aggregator struct {
	*Report
	*pricer
	histories map[resource.Ref]*targetHistory
	config    state.StoredConfig
	states    map[resource.Ref]state.Entry // nil if the state bucket could not be listed
}

// attribution names the groups to which a part of a target's metrics belongs.
type attribution struct{ project, schedule, group, kind string }

// share is the part of a target's metrics that has one attribution.
type share struct {
	attribution
	Metrics
}

func (a aggregator) addTargets() {
	// The order is fixed because floating-point addition is not associative.
	refs := slices.SortedFunc(maps.Keys(a.histories), resource.Ref.Compare)
	for _, ref := range refs {
		if parent := a.histories[resource.NewClusterRef(ref.Cluster)]; ref.IsNamespace() && parent != nil {
			parent.addNamespaceHolds(a.histories[ref].holds)
		}
	}
	for _, ref := range refs {
		a.addTarget(a.histories[ref])
	}
	a.mergeHolds()
	a.Total.roundValues()
	if a.Total.ResourceHours == 0 {
		a.Kinds = nil
	}
	rankRows(a.Holds)
	rankRows(a.Clusters)
	for _, groups := range [][]Group{a.Projects, a.Schedules, a.Groups, a.Kinds} {
		rankRows(groups)
	}
	slices.SortStableFunc(a.LateWakes, func(x, y LateWake) int { return y.Deadline.Compare(x.Deadline) })
	slices.SortStableFunc(a.ScaledUpPools, func(x, y ScaledUpPool) int { return cmp.Compare(y.ToNodes-y.FromNodes, x.ToNodes-x.FromNodes) })
}

func (a aggregator) addTarget(history *targetHistory) {
	row := Cluster{TargetID: newTargetID(history.ref), Schedule: history.schedule, Team: history.getOwnership(a.To).team, timeline: history.buildTimeline(a.Period)}
	shares := a.computeShares(history, row.timeline)
	a.addHolds(history, &row)
	hasActivity := slices.ContainsFunc(row.timeline, func(s span) bool { return s.phase != phaseAwake && s.phase != phaseDeleted })
	if !hasActivity && len(shares) == 0 {
		return
	}
	row.ManagedHours = a.getManagedPeriod(history).intersect(a.Period).getHours()
	for _, s := range row.timeline {
		if s.phase == phaseAsleep {
			row.AsleepHours += s.getHours()
		}
	}
	if len(shares) == 0 {
		shares = []share{{project: history.getProject(), schedule: history.schedule, group: a.getGroupName(history, a.To)}}
	}
	for _, s := range shares {
		row.addMetrics(s.Metrics)
	}
	addToGroups(&a.Projects, shares, func(s share) string { return s.project })
	addToGroups(&a.Schedules, shares, func(s share) string { return s.schedule })
	if a.GroupBy != "" {
		addToGroups(&a.Groups, shares, func(s share) string { return s.group })
	}
	addToGroups(&a.Kinds, slices.DeleteFunc(shares, func(s share) bool { return s.kind == "" }), func(s share) string { return s.kind })
	a.Total.addMetrics(row.Metrics)
	a.Clusters = append(a.Clusters, row)
	a.addScaledUpPools(history)
}

// getProject returns the project of the target's cluster or, if it has none, of its first resource.
func (h *targetHistory) getProject() string {
	if h.ref.IsNamed() && len(h.stops) > 0 {
		return h.stops[0].project
	}
	return h.ref.Cluster.Project
}

// computeShares returns a target's savings and wake counts in the period.
func (a aggregator) computeShares(history *targetHistory, timeline []span) []share {
	var shares []share
	getMetrics := func(at time.Time, key attribution) *Metrics {
		key.project, key.group = cmp.Or(key.project, history.getProject()), a.getGroupName(history, at)
		i := slices.IndexFunc(shares, func(s share) bool { return s.attribution == key })
		if i < 0 {
			i, shares = len(shares), append(shares, share{attribution: key})
		}
		return &shares[i].Metrics
	}
	a.forEachNodeSaving(history, func(interval Period, schedule string, usage Usage) {
		metrics := getMetrics(interval.From, attribution{schedule: schedule, kind: kindNodes})
		metrics.addUsage(usage)
		for _, s := range timeline {
			if s.phase == phaseLateWake {
				metrics.ShortNodeHours += usage.NodeHours * interval.intersect(s.Period).getHours() / interval.getHours()
			}
		}
	})
	for _, stop := range history.stops {
		if interval := (Period{stop.From, cmp.Or(stop.To, a.To)}).intersect(a.Period); !interval.isEmpty() {
			getMetrics(stop.From, attribution{project: stop.project, schedule: stop.schedule, kind: stop.kind}).
				addUsage(a.priceStoppedResource(interval.getHours(), stop.billedResource))
		}
	}
	for _, wake := range history.wakes {
		if !a.contains(wake.dueAt) {
			continue
		}
		switch counts := &getMetrics(wake.dueAt, attribution{schedule: wake.schedule}).Wakes; {
		case !wake.missedDeadline:
			counts.OnTime++
			continue
		case wake.nodesRunningAt.IsZero():
			counts.Failed++
		default:
			counts.Late++
		}
		a.LateWakes = append(a.LateWakes, LateWake{newTargetID(history.ref), cmp.Or(wake.readyBy, wake.dueAt), wake.nodesRunningAt, wake.errorMessage})
	}
	return shares
}

// addToGroups adds the shares of one target to groups, which are sorted by name.
func addToGroups(groups *[]Group, shares []share, getName func(share) string) {
	isCounted := map[string]bool{}
	for _, s := range shares {
		name := getName(s)
		i, found := slices.BinarySearchFunc(*groups, name, func(g Group, name string) int { return cmp.Compare(g.Name, name) })
		if !found {
			*groups = slices.Insert(*groups, i, Group{Name: name})
		}
		group := &(*groups)[i]
		if group.addMetrics(s.Metrics); !isCounted[name] {
			group.ClusterCount++
		}
		isCounted[name] = true
	}
}

func (a aggregator) addScaledUpPools(history *targetHistory) {
	byPool, lastSleptAt := map[string]ScaledUpPool{}, map[string]time.Time{}
	for _, scaleUp := range history.scaleUps {
		if !a.contains(scaleUp.observedAt) {
			continue
		}
		pool := byPool[scaleUp.pool]
		pool.Cluster, pool.Pool = history.ref.Cluster, scaleUp.pool
		if scaleUp.toNodes-scaleUp.fromNodes > pool.ToNodes-pool.FromNodes {
			pool.FromNodes, pool.ToNodes = scaleUp.fromNodes, scaleUp.toNodes
		}
		if !lastSleptAt[scaleUp.pool].Equal(scaleUp.sleptAt) {
			pool.SleepCount++
		}
		byPool[scaleUp.pool], lastSleptAt[scaleUp.pool] = pool, scaleUp.sleptAt
	}
	for _, name := range slices.Sorted(maps.Keys(byPool)) {
		a.ScaledUpPools = append(a.ScaledUpPools, byPool[name])
	}
}
