package nodepool

import (
	"cmp"
	"slices"
	"time"

	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/resource"
)

// identityTimeout limits how long a wake waits to learn whether a pool was upgraded
// or recreated. After it, the pool counts as the same pool.
const identityTimeout = 15 * time.Minute

// SyncPoolIdentities updates the state of a sleeping cluster with what a wake may no longer
// be able to observe: upgraded and recreated pools, and settings that were enabled externally.
func SyncPoolIdentities(input Input) Plan {
	p := newPlanner(input)
	for _, pool := range p.listPools() {
		if pool.saved != nil {
			p.syncIdentity(pool)
		}
		if pool.saved != nil && p.state.SleepCompleted && !pool.hasNewGroups() {
			p.adoptExternalAutoscaling(pool)
		}
	}
	if p.state.SleepCompleted {
		p.adoptExternalAutoProvisioning()
	}
	return p.plan
}

// NeedsOperations reports whether a plan for observed depends on [Input.Operations].
func (s *State) NeedsOperations(observed *cluster.Cluster, now time.Time) bool {
	return slices.ContainsFunc(observed.Pools, func(nodePool cluster.NodePool) bool {
		pool := pool{NodePool: nodePool, saved: s.Pools[nodePool.Name]}
		return pool.saved != nil && (pool.hasNewGroups() || s.wasScaleDownReverted(pool) && !now.Before(s.RecheckAt))
	})
}

// hasNewGroups reports whether all of the pool's saved instance groups were replaced.
func (p pool) hasNewGroups() bool {
	return len(p.saved.Groups) > 0 && len(p.Groups) > 0 &&
		!slices.ContainsFunc(p.Groups, func(group cluster.InstanceGroup) bool { return slices.Contains(p.saved.Groups, group.Name) })
}

// wasRecreated reports whether the pool is known to be a new pool with the same name.
// Pools have no ID, and an upgrade also replaces their groups, so GKE's operations
// decide. Without a matching operation, a changed initialNodeCount rules out an upgrade.
func (p *planner) wasRecreated(pool pool) bool {
	if !pool.hasNewGroups() || p.ListOperationsErr != nil {
		return false
	}
	wasUpgraded := false
	for _, operation := range p.Operations {
		if operation.Done && operation.Ended.Before(pool.saved.SavedAt) {
			continue
		}
		if operation.CreatesPool(pool.Name) {
			return true
		}
		wasUpgraded = wasUpgraded || operation.UpgradesPool(pool.Name)
	}
	return !wasUpgraded && !pool.matchesLastApplied() && !p.state.hasPendingForPool(pool.Name)
}

// syncIdentity stores a pool's new groups, once it is known whether the snapshot applies to them.
func (p *planner) syncIdentity(pool pool) {
	saved := pool.saved
	if !pool.hasNewGroups() || p.ListOperationsErr != nil {
		return
	}
	if p.wasRecreated(pool) {
		if saved.needsRestore() {
			p.addDifference(pool.Name, resource.ReasonRecreated, "recreated during the sleep; its new settings are kept")
		}
		saved.handleEvent(poolRecreated)
		if p.state.Direction == resource.Sleep {
			saved.handleEvent(poolCompleted)
		}
		saved.Autoscaling, saved.InitialNodeCount, saved.LastAppliedNodeCount = pool.Autoscaling, pool.InitialNodeCount, nil
		saved.SavedAt = p.Now // otherwise the same operation would make the next upgrade count as a recreation
		if sizes := pool.estimateSizesOfNewPool(); sizes.Total() > 0 {
			saved.Sizes = sizes
		}
	}
	saved.Groups = pool.GroupNames()
}

// estimateSizesOfNewPool falls back to initialNodeCount where the groups are unreadable or can have an upgrade's nodes.
func (p pool) estimateSizesOfNewPool() cluster.ZoneSizes {
	sizes := p.TargetSizes()
	for zone, size := range sizes {
		if p.ReadErr != nil || p.UnstableReason != "" || p.IsReconciling && size > p.InitialNodeCount {
			sizes[zone] = p.InitialNodeCount
		}
	}
	return sizes
}

// identifyPool is the first step of a wake. It delays a pool that may be a new pool
// with its own settings, unless the pool has no nodes.
func (p *planner) identifyPool(pool pool) stepResult {
	p.syncIdentity(pool)
	if !pool.hasNewGroups() || !pool.saved.needsRestore() || pool.ReadErr == nil && pool.TargetSizes().Total() == 0 {
		return stepDone
	}
	progress := &pool.saved.Progress
	progress.IdentityUnknownSince = cmp.Or(progress.IdentityUnknownSince, p.Now)
	if p.Now.Sub(progress.IdentityUnknownSince) >= identityTimeout {
		return stepDone
	}
	return p.awaitIdentity(pool)
}

func (p *planner) awaitIdentity(pool pool) stepResult {
	return pollUntilCleared(pool.Name, resource.ReasonIdentityUnknown, "cannot determine whether the pool was upgraded or recreated: %v", p.ListOperationsErr)
}
