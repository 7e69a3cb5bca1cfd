package nodepool

import (
	"maps"
	"slices"

	"example.com/curfew/shared/resource"
)

// wakeSteps run on each pool independently, so that a failing pool delays no other.
// [planner.restoreAutoProvisioning] follows for the cluster.
var wakeSteps = []func(*planner, pool) stepResult{
	(*planner).identifyPool,
	(*planner).adoptExternalAutoscaling,
	(*planner).adoptExternalResize,
	(*planner).resizePool,
	(*planner).resizeGroups,
	(*planner).removeSurplusNodes,
	(*planner).awaitNodes,
	(*planner).verifyNodes,
	(*planner).restoreAutoscaling,
}

func (p *planner) planWake() {
	p.plan.NodesRunning = !p.state.SnapshotMissing
	if p.state.SnapshotMissing {
		p.addCondition("", resource.ReasonSnapshotMissing, "%v", ErrSnapshotMissing)
	}
	p.pruneDeletedPools()
	for _, pool := range p.listPools() {
		if pool.saved != nil {
			p.runSteps(wakeSteps, pool)
			p.plan.NodesRunning = p.plan.NodesRunning && p.areNodesRunning(pool)
		}
	}
	// The changes that start nodes come first, for a caller that can start only some of the changes.
	others := slices.DeleteFunc(slices.Clone(p.plan.Changes), p.startsNodes)
	p.plan.Changes = append(slices.DeleteFunc(p.plan.Changes, func(c PlannedChange) bool { return !p.startsNodes(c) }), others...)
	p.addResult(p.restoreAutoProvisioning())
}

// startsNodes reports whether c resizes a pool that is below its saved size.
func (p *planner) startsNodes(c PlannedChange) bool {
	observed, _ := p.Cluster.FindPool(c.Change.Pool)
	return c.Change.IsResize() && !observed.TargetSizes().Covers(p.state.Pools[c.Change.Pool].Sizes)
}

func (p *planner) pruneDeletedPools() {
	for _, name := range slices.Sorted(maps.Keys(p.state.Pools)) {
		if _, exists := p.Cluster.FindPool(name); exists {
			continue
		}
		if p.state.Pools[name].needsRestore() {
			p.addDifference(name, resource.ReasonDeleted, "the pool no longer exists")
		}
		delete(p.state.Pools, name)
	}
}
