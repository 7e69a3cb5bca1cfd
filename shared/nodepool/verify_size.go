package nodepool

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/resource"
)

// bootTimeout is how long a wake waits for VMs before it restores settings without them.
const bootTimeout = 5 * time.Minute

// awaitNodes is done once the pool's VMs run, or when waiting longer would only delay its settings.
func (p *planner) awaitNodes(pool pool) stepResult {
	saved := pool.saved
	switch {
	case !pool.needsNodes():
		return stepDone
	case p.isSizeRestored(pool) && pool.canHaveSurgeNodes():
		saved.Progress.GroupResizeCounts = nil // the resizes persisted, so the end of the upgrade does not count as a revert
		return awaitOperation(pool)
	case p.isSizeRestored(pool):
		p.reportSizeDifferences(pool)
		saved.handleEvent(sizeAccepted)
		return stepDone
	case p.isSizeSetByAutoscaler(pool):
		// The saved size was not reached, so the snapshot is kept for the next wake.
		p.addDifference(pool.Name, resource.ReasonNotRestored, "the autoscaler set the size to %s; the saved size is %s", pool.TargetSizes(), saved.Sizes)
		saved.handleEvent(poolCompleted)
		return stepDone
	}
	result := reportMissingNodes(pool)
	hasNoResizeLeft := saved.Progress.PoolResizeRetry.IsPersistent() && len(saved.Progress.GroupResizeCounts) == 0
	result.done = hasNoResizeLeft || p.Now.Sub(cmp.Or(saved.Progress.ChangedAt, p.state.StartedAt)) >= bootTimeout
	return result
}

// canHaveSurgeNodes reports whether the observed size may drop below the desired size when an
// upgrade ends. That is ruled out if GKE's resize, which cannot overlap an upgrade, set the size.
func (p pool) canHaveSurgeNodes() bool {
	applied := p.saved.LastAppliedNodeCount
	wasSetByPoolResize := p.saved.Progress.PoolResizeCount > 0 && applied != nil && maps.Equal(p.computeTargetSizes(), p.TargetSizes().WithUniformSize(*applied))
	return p.IsReconciling && !wasSetByPoolResize
}

// verifyNodes keeps the wake open while a pool that has its size lacks VMs: they stopped
// again, as in an upgrade, or an external resize set the size and they have yet to start.
func (p *planner) verifyNodes(pool pool) stepResult {
	result, running := stepDone, pool.RunningSizes()
	if pool.saved.Size.NeedsRestore() || pool.saved.SkipReason != "" && !pool.saved.WasModified() || pool.ReadErr != nil {
		return result
	}
	for zone, size := range pool.TargetSizes() {
		if running[zone] < min(size, pool.saved.Sizes[zone]) {
			result.merge(reportMissingNodes(pool))
			break
		}
	}
	return result
}

func (p *planner) areNodesRunning(pool pool) bool {
	return !pool.needsNodes() || pool.ReadErr == nil && !p.isScaleDownPending(pool) && pool.RunningSizes().Covers(pool.computeTargetSizes())
}

// canSizeChange reports whether a pending change can still alter the pool's size. A
// wake's own resize does if it starts late, after the zones were set individually.
func (p *planner) canSizeChange(pool pool) bool {
	sizes := pool.TargetSizes()
	return p.isScaleDownPending(pool) || p.state.hasPending(func(c PendingChange) bool {
		return c.Change.Pool == pool.Name && (c.Change.Kind == cluster.ResizePool && !maps.Equal(sizes, sizes.WithUniformSize(c.Change.NodeCount)) ||
			c.Change.Kind == cluster.ResizeGroup && c.isBlocking(p.Now))
	})
}

func (p *planner) isSizeRestored(pool pool) bool {
	desired := pool.computeTargetSizes()
	return !p.canSizeChange(pool) && pool.TargetSizes().Covers(desired) && pool.RunningSizes().Covers(desired)
}

// isSizeSetByAutoscaler reports whether this wake requested every saved node, and the
// pool's autoscaler then chose a smaller size, whose VMs run.
func (p *planner) isSizeSetByAutoscaler(pool pool) bool {
	saved, sizes, running := pool.saved, pool.TargetSizes(), pool.RunningSizes()
	if !pool.Autoscaling.Enabled || running.Total() == 0 || !running.Covers(sizes) || p.canSizeChange(pool) || p.isSizeRestored(pool) {
		return false
	}
	for zone, desired := range pool.computeTargetSizes() {
		byPoolResize := saved.Progress.PoolResizeCount > 0 && saved.LastAppliedNodeCount != nil && *saved.LastAppliedNodeCount >= desired
		// A group that lost its size before autoscaling was restored may have been reverted by GKE.
		byGroupResize := saved.Progress.GroupResizeCounts[zone] > 0 && saved.AutoscalingState == ToggleRestored && !saved.Progress.GroupResizeReverted
		if sizes[zone] < desired && !byPoolResize && !byGroupResize {
			return false
		}
	}
	return true
}

func (p *planner) reportSizeDifferences(pool pool) {
	saved := pool.saved
	if !pool.computeTargetSizes().Covers(saved.Sizes) {
		p.addDifference(pool.Name, resource.ReasonModifiedExternally,
			"restored to %s instead of %s, because the pool's zones or autoscaling limits changed during the sleep", pool.TargetSizes(), saved.Sizes)
	}
	if saved.LastAppliedNodeCount != nil && pool.InitialNodeCount != saved.InitialNodeCount {
		cause := cmp.Or(saved.Progress.PoolResizeRetry.Error, pool.getResizeBlocker())
		if saved.Progress.PoolResizeCount > 0 {
			cause = fmt.Sprintf("the instance groups could not be resized individually, so every zone has %d nodes", pool.InitialNodeCount)
		}
		p.addDifference(pool.Name, resource.ReasonNotRestored, "initialNodeCount is %d and was not restored to %d: %s", pool.InitialNodeCount, saved.InitialNodeCount, cause)
	} else if !saved.Sizes.Covers(pool.TargetSizes()) && !pool.IsReconciling {
		cause := "the other nodes were not added by curfew"
		if slices.ContainsFunc(pool.Groups, func(group cluster.InstanceGroup) bool { return pool.hasSurplus(group, saved.Sizes) }) {
			cause = "GKE resizes all zones alike, and shrinking the instance groups failed; restore: size avoids that resize"
		}
		p.addDifference(pool.Name, resource.ReasonNotRestored, "has %s nodes instead of %s: %s", pool.TargetSizes(), saved.Sizes, cause)
	}
}

func reportMissingNodes(pool pool) stepResult {
	desired, running := pool.computeTargetSizes(), pool.RunningSizes()
	var zones []string
	cause := cmp.Or(pool.saved.Progress.PoolResizeRetry.Error, pool.saved.Progress.GroupResizeRetry.Error)
	for _, group := range pool.Groups {
		if running[group.Zone] < desired[group.Zone] {
			zones, cause = append(zones, group.Zone), cmp.Or(group.BootError, cause)
		}
	}
	message := fmt.Sprintf("%s of %s nodes are running", running, desired)
	if len(zones) > 0 && running.Total() > 0 {
		message += ", with nodes missing in " + strings.Join(zones, " and ")
	}
	if cause != "" {
		message += ": " + cause
	}
	return pollUntilCleared(pool.Name, resource.ReasonNodesMissing, "%s", message)
}

// isScaleDownPending reports whether a resize from a sleep has not ended.
func (p *planner) isScaleDownPending(pool pool) bool {
	return p.state.hasPending(func(c PendingChange) bool {
		return c.Change.Pool == pool.Name && c.Direction == resource.Sleep && c.Change.Kind != cluster.SetAutoscaling
	})
}
