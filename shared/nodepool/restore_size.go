package nodepool

import (
	"cmp"
	"slices"

	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/resource"
)

// maxWakeResizeCount keeps a wake from competing with a controller that reverts its resizes.
const maxWakeResizeCount = 2

// needsNodes reports whether this wake has yet to restore the pool's size.
func (p pool) needsNodes() bool {
	return p.saved.Size.NeedsRestore() && p.saved.Stage != StageCompleted
}

// adoptExternalResize makes a size that was set through GKE, after the wake had requested the nodes, the size to restore.
func (p *planner) adoptExternalResize(pool pool) stepResult {
	saved, progress := pool.saved, &pool.saved.Progress
	if pool.ReadErr != nil || pool.UnstableReason != "" || !saved.Size.NeedsRestore() || p.state.hasPendingForPool(pool.Name) {
		return stepDone
	}
	wasResized := progress.NodeCountAtFullSize != nil && *progress.NodeCountAtFullSize != pool.InitialNodeCount
	if progress.PoolResizeCount > 0 {
		wasResized = !pool.matchesLastApplied()
	}
	if wasResized {
		saved.Sizes, saved.InitialNodeCount, saved.LastAppliedNodeCount = pool.TargetSizes(), pool.InitialNodeCount, nil
		for zone, size := range saved.Sizes {
			saved.Sizes[zone] = min(size, pool.InitialNodeCount) // the groups keep their sizes until a drain ends
		}
		p.addDifference(pool.Name, resource.ReasonModifiedExternally, "resized externally to %d per zone during the wake; that size is kept", pool.InitialNodeCount)
	}
	if progress.PoolResizeCount == 0 && pool.TargetSizes().Covers(pool.computeTargetSizes()) {
		progress.NodeCountAtFullSize = new(pool.InitialNodeCount)
	}
	return stepDone
}

// resizePool restores the initialNodeCount that the sleep's resize overwrote. Terraform
// replaces a pool whose value differs, and only GKE's resize can set it.
func (p *planner) resizePool(pool pool) stepResult {
	saved := pool.saved
	if pool.needsNodes() && pool.ReadErr == nil {
		saved.Progress.ResizeWouldRemoveNodes = pool.TargetSizes().Max() > saved.InitialNodeCount
	}
	needsResize := saved.LastAppliedNodeCount != nil && pool.InitialNodeCount != saved.InitialNodeCount &&
		saved.Progress.PoolResizeCount == 0 && pool.getResizeBlocker() == ""
	switch {
	case !pool.needsNodes():
	case p.isBlocked(pool.Name, ""):
		return p.resizeGroupsEarly(pool)
	case pool.ReadErr != nil:
		result := awaitReadable(pool)
		// Uncertainty must not block a wake, and GKE reports no external resize. Groups that this wake has enlarged could lose nodes.
		if needsResize && len(saved.Progress.GroupResizeCounts) == 0 && p.getElapsedTime() >= poolWaitTimeout && pool.matchesLastApplied() && !pool.Autoscaling.Enabled && saved.InitialNodeCount > saved.SleepSize {
			result.merge(p.requestPoolResize(pool, saved.InitialNodeCount))
		}
		return result
	case needsResize && pool.IsReconciling && pool.hasUnexplainedNodes():
		// Surge nodes and external nodes look alike until the operation ends. Meanwhile the groups provide the saved size.
	case needsResize:
		// While a failed resize waits for its retry, the groups can still provide the saved size.
		if retry := saved.Progress.PoolResizeRetry; !retry.IsPersistent() || !p.Now.Before(retry.RetryAt) {
			p.keepExternalNodes(pool)
			result := p.startGroupsWhileBusy(pool)
			if len(result.changes) == 0 {
				result.merge(p.requestPoolResize(pool, saved.InitialNodeCount))
			}
			return result
		}
	}
	return stepDone
}

// startGroupsWhileBusy starts a pool's nodes through its instance groups, which take no GKE lock, once GKE
// has rejected its resize as busy. It tries each zone once, and omits those that the later resize would shrink.
func (p *planner) startGroupsWhileBusy(pool pool) (result stepResult) {
	progress, desired := pool.saved.Progress, pool.computeTargetSizes()
	// Such a pool has an operation of its own, or an autoscaler, that also sets its groups.
	isContended := pool.IsReconciling || pool.UnstableReason != "" || pool.Autoscaling.Enabled || p.state.hasPendingForPool(pool.Name)
	if progress.PoolResizeRetry.Class != resource.Transient || progress.GroupResizeRetry.Error != "" || isContended {
		return result
	}
	if pool.RunningSizes().Covers(desired) {
		result.conditions = resource.Conditions{resource.NewCondition(pool.Name, resource.ReasonDependencyActive, "its nodes are running, and its initialNodeCount is not restored yet")}
		return result
	}
	for _, group := range pool.Groups {
		if size := desired[group.Zone]; group.TargetSize < size && size <= pool.saved.InitialNodeCount && progress.GroupResizeCounts[group.Zone] == 0 {
			result.merge(p.requestGroupResize(pool, group, size))
		}
	}
	if len(progress.GroupResizeCounts) > 0 || len(result.changes) > 0 {
		result.merge(reportMissingNodes(pool))
	}
	return result
}

// keepExternalNodes keeps nodes that were added externally during the sleep from counting as surplus.
func (p *planner) keepExternalNodes(pool pool) {
	wasLastResizedBySleep := pool.saved.Size == SizeScaledDown || pool.saved.getExpectedNodeCount() == pool.saved.SleepSize
	if sizes := pool.includeExternalNodes(); wasLastResizedBySleep && !pool.saved.Sizes.Covers(sizes) {
		p.addDifference(pool.Name, resource.ReasonModifiedExternally, "scaled up externally during the sleep, so it wakes to %s instead of %s", sizes, pool.saved.Sizes)
		pool.saved.Sizes = sizes
	}
}

// hasUnexplainedNodes reports whether a group exceeds both its saved size and the size that the sleep set.
func (p pool) hasUnexplainedNodes() bool {
	return slices.ContainsFunc(p.Groups, func(group cluster.InstanceGroup) bool {
		return group.TargetSize > max(p.saved.Sizes[group.Zone], p.saved.SleepSize)
	})
}

// getResizeBlocker returns why the pool must not be resized to its saved initialNodeCount, or "".
func (p pool) getResizeBlocker() string {
	limits, nodeCount := p.Autoscaling, p.saved.InitialNodeCount
	switch {
	case p.rule.SizeOnly:
		return "the config sets restore: size"
	case p.saved.Progress.ResizeWouldRemoveNodes:
		return "the resize would remove nodes"
	case limits.Max > 0 && nodeCount > limits.Max, limits.TotalMax > 0 && nodeCount*len(p.TargetSizes()) > limits.TotalMax:
		return "the value exceeds the pool's autoscaling maximum"
	}
	return ""
}

// computeTargetSizes returns the saved size, in the zones that the pool still has,
// within any autoscaling limits that were set externally during the sleep.
func (p pool) computeTargetSizes() cluster.ZoneSizes {
	sizes, limits := p.TargetSizes(), p.Autoscaling
	if limits.Max == p.saved.Autoscaling.Max && limits.TotalMax == p.saved.Autoscaling.TotalMax {
		limits = cluster.Autoscaling{}
	}
	for zone := range sizes {
		sizes[zone] = min(p.saved.Sizes[zone], cmp.Or(limits.Max, p.saved.Sizes[zone]))
	}
	for limits.TotalMax > 0 && sizes.Total() > limits.TotalMax {
		sizes[slices.MaxFunc(sizes.Zones(), func(a, b string) int { return sizes[a] - sizes[b] })]--
	}
	return sizes
}

// resizeGroupsEarly corrects each zone as soon as its group shows GKE's resize, so
// that all VMs boot at the same time, and no surplus VM joins the cluster.
func (p *planner) resizeGroupsEarly(pool pool) (result stepResult) {
	progress, applied := pool.saved.Progress, pool.saved.LastAppliedNodeCount
	if progress.PoolResizeCount == 0 || applied == nil || pool.ReadErr != nil || pool.UnstableReason != "" {
		return result
	}
	desired := pool.computeTargetSizes()
	for _, group := range pool.Groups {
		switch {
		case desired[group.Zone] == *applied || progress.GroupResizeCounts[group.Zone] > 0 ||
			progress.GroupResizeRetry.FailureCount > 0 || progress.GroupResizeReverted || p.isBlocked(pool.Name, group.Zone):
		case group.TargetSize < *applied:
			result.needsPolling = true
		case group.TargetSize < desired[group.Zone] || pool.hasSurplus(group, desired):
			result.merge(p.requestGroupResize(pool, group, desired[group.Zone]))
		}
	}
	if !pool.RunningSizes().Covers(desired) {
		result.conditions = append(result.conditions, reportMissingNodes(pool).conditions...)
	}
	return result
}

// resizeGroups enlarges each zone through its instance group, because GKE's resize
// cannot set uneven sizes. If that fails or is reverted, all zones get the largest size.
func (p *planner) resizeGroups(pool pool) (result stepResult) {
	switch {
	case !pool.needsNodes():
		return stepDone
	case pool.UnstableReason != "":
		return awaitStable(pool)
	case p.isSizeSetByAutoscaler(pool):
		return stepDone
	}
	desired, progress := pool.computeTargetSizes(), &pool.saved.Progress
	undersized := slices.DeleteFunc(slices.Clone(pool.Groups), func(group cluster.InstanceGroup) bool {
		return group.TargetSize >= desired[group.Zone] || p.isBlocked(pool.Name, group.Zone)
	})
	wasReverted := slices.ContainsFunc(undersized, func(group cluster.InstanceGroup) bool { return progress.GroupResizeCounts[group.Zone] > 0 })
	if wasReverted && pool.saved.AutoscalingState != ToggleRestored {
		progress.GroupResizeReverted = true
	}
	switch {
	case wasReverted && pool.IsReconciling && !p.state.hasPendingForPool(pool.Name):
		return awaitOperation(pool)
	case !wasReverted && progress.canResizeGroups():
		for _, group := range undersized {
			result.merge(p.requestGroupResize(pool, group, desired[group.Zone]))
		}
	case len(undersized) > 0 && progress.PoolResizeCount < maxWakeResizeCount:
		result = p.requestPoolResize(pool, max(desired.Max(), pool.TargetSizes().Max()))
	}
	if result.done = len(result.changes) == 0; !result.done {
		result.merge(reportMissingNodes(pool))
		if result.changes[0].Change.Kind == cluster.ResizeGroup {
			result.merge(p.removeSurplusNodes(pool))
		}
	}
	return result
}

func (p Progress) canResizeGroups() bool {
	return !p.GroupResizeRetry.IsRejected() && p.GroupResizeRetry.FailureCount < resource.MaxSleepAttempts
}

// hasSurplus reports whether a group is above its desired size because GKE's resize sets all
// zones alike. A group with any other size than curfew set has nodes that curfew did not add,
// and so can a pool whose autoscaler is enabled.
func (p pool) hasSurplus(group cluster.InstanceGroup, desired cluster.ZoneSizes) bool {
	applied := p.saved.LastAppliedNodeCount
	return applied != nil && group.TargetSize == *applied && *applied > desired[group.Zone] &&
		(p.saved.Progress.PoolResizeCount > 0 || *applied == p.saved.SleepSize) && !p.Autoscaling.Enabled && p.saved.AutoscalingState != ToggleRestored
}

// removeSurplusNodes shrinks each group with a surplus once, and is done when GKE can no longer revert that.
func (p *planner) removeSurplusNodes(pool pool) (result stepResult) {
	if !pool.needsNodes() || !pool.matchesLastApplied() || pool.IsReconciling || p.isScaleDownPending(pool) {
		return stepDone
	}
	desired, progress := pool.computeTargetSizes(), &pool.saved.Progress
	for _, group := range pool.Groups {
		wasResized := progress.GroupResizeCounts[group.Zone] > 0
		isShrunk := (wasResized || progress.PoolResizeCount > 0) && group.TargetSize == desired[group.Zone] && group.TargetSize < pool.InitialNodeCount
		if isShrunk && !wasResized {
			progress.countGroupResize(group.Zone) // the size persisted after GKE's resize, so any later scale-up is external
		}
		switch {
		case p.isBlocked(pool.Name, group.Zone):
		case pool.hasSurplus(group, desired) && !wasResized && progress.canResizeGroups() && !progress.GroupResizeReverted:
			result.merge(p.requestGroupResize(pool, group, desired[group.Zone]))
		case isShrunk && p.Now.Sub(progress.ChangedAt) < revertWindow && len(result.conditions) == 0:
			result.merge(pollUntilCleared(pool.Name, resource.ReasonUnstable, "verifying that the instance groups keep their sizes"))
		}
	}
	result.done = len(result.changes) == 0 && len(result.conditions) == 0
	return result
}
