package nodepool

import (
	"errors"
	"maps"
	"slices"

	"example.com/curfew/shared/resource"
)

// ErrSnapshotMissing explains [State.SnapshotMissing] to an operator.
var ErrSnapshotMissing = errors.New("the node count is 0 and no snapshot exists; set pools.NAME.fallback_size or resize a node pool")

// DetectUnrecordedSleep compares a new or recovered state with the cluster. If the
// cluster looks asleep and its snapshots do not explain that, its sizes must not become a
// snapshot. The plan's state then has fallback sizes, or is marked SnapshotMissing.
func DetectUnrecordedSleep(input Input) (plan Plan, isAsleep bool) {
	p := newPlanner(input)
	isUnexplained := func(pool pool) bool { return pool.saved == nil || !maps.Equal(pool.saved.Sizes, pool.TargetSizes()) }
	if p.state.NeedsRestore() || !p.looksAsleep() || !slices.ContainsFunc(p.listUnskippedPools(), isUnexplained) {
		return Plan{}, false
	}
	p.state.SnapshotMissing = true
	p.recoverSnapshot()
	return p.plan, true
}

func (p *planner) listUnskippedPools() []pool {
	return slices.DeleteFunc(p.listPools(), func(pool pool) bool { return GetSkipReason(pool.NodePool, pool.rule) != "" })
}

func (p *planner) looksAsleep() bool {
	pools, nodeCount, isBelowFallback := p.listUnskippedPools(), 0, false
	for _, pool := range pools {
		sizes := pool.TargetSizes()
		if pool.Autoscaling.Enabled || pool.UnstableReason != "" || sizes.Max() > pool.rule.NightSize {
			return false
		}
		nodeCount += sizes.Total()
		isBelowFallback = isBelowFallback || sizes.Max() < pool.rule.FallbackSize
	}
	return len(pools) > 0 && (nodeCount == 0 || isBelowFallback)
}

// recoverSnapshot replaces a missing snapshot with the fallback sizes. The snapshot
// stays missing until at least one pool has a size to wake to.
func (p *planner) recoverSnapshot() {
	if !p.state.SnapshotMissing || p.Cluster.GetReadError() != nil {
		return
	}
	if !p.looksAsleep() {
		p.state.SnapshotMissing = false // it was scaled up externally
		return
	}
	var withoutFallback []string
	for _, pool := range p.listUnskippedPools() {
		size := pool.rule.FallbackSize
		if size <= pool.TargetSizes().Max() {
			withoutFallback = append(withoutFallback, pool.Name)
			continue
		}
		p.state.SnapshotMissing = false
		p.state.Pools[pool.Name] = &PoolState{
			Sizes: pool.TargetSizes().WithUniformSize(size), InitialNodeCount: size, Groups: pool.GroupNames(), SavedAt: p.Now,
			Size: SizeScaledDown, LastAppliedNodeCount: new(pool.InitialNodeCount), SleepSize: pool.rule.NightSize,
		}
		p.addDifference(pool.Name, resource.ReasonSnapshotMissing, "no snapshot exists, so the pool wakes to its fallback_size of %d nodes per zone", size)
	}
	if !p.state.SnapshotMissing {
		for _, name := range withoutFallback {
			p.addDifference(name, resource.ReasonSnapshotMissing, "no snapshot and no fallback_size exist, so the pool is not resized")
		}
	}
}
