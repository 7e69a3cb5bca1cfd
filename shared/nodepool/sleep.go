package nodepool

import (
	"fmt"
	"slices"
	"time"

	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/resource"
)

// autoscalingUpdateTimeout allows for the control plane restart that disabling the last autoscaler can cause.
const autoscalingUpdateTimeout = 15 * time.Minute

// sleepSteps run on all pools together, because an autoscaler that is still enabled
// adds nodes for the pods that other pools evict. Each step can narrow the pools for the next.
var sleepSteps = []func(*planner, *[]pool) stepResult{
	(*planner).takeSnapshots,
	(*planner).disableAutoProvisioning,
	(*planner).disableAutoscaling,
	(*planner).scaleDown,
	(*planner).awaitTermination,
}

func (p *planner) planSleep() { p.runSteps(sleepSteps, new([]pool)) }

// disableAutoProvisioning is done once GKE can no longer create pools for evicted pods.
func (p *planner) disableAutoProvisioning(pools *[]pool) stepResult {
	saved, observed := p.state.AutoProvisioning, p.Cluster.AutoProvisioning
	switch {
	case p.isBlocked("", ""):
		return stepResult{}
	case !observed.IsEnabled():
		if p.state.isAutoProvisioningDisabled() && saved.Disabled == nil {
			saved.Disabled = observed
		}
		return stepDone
	case len(*pools) == 0 || p.state.SleepCompleted:
		return stepDone
	case saved != nil && saved.State.WasDisabledInTransition():
		if saved.State == ToggleDisabled {
			saved.handleEvent(toggleAccepted)
			p.addDifference("", resource.ReasonModifiedExternally, "node auto-provisioning was enabled externally, and stays enabled")
		}
		return stepDone
	}
	// Disabling it modifies the auto-provisioned pools, so each of them needs a snapshot first.
	for _, pool := range p.listPools() {
		if pool.Autoscaling.Autoprovisioned && pool.UnresizableReason == "" && (pool.saved == nil || pool.saved.Stage == StagePending) {
			return pollUntilCleared(pool.Name, resource.ReasonDependencyActive, "needs a snapshot before node auto-provisioning is disabled")
		}
	}
	if saved == nil {
		saved = new(AutoProvisioningState)
		p.state.AutoProvisioning = saved
	}
	saved.Original = observed
	saved.handleEvent(toggleAccepted)
	return p.requestAutoProvisioning(observed.WithoutAutoProvisioning())
}

// disableAutoscaling is done once no pool autoscales, or the remaining ones have timed out.
func (p *planner) disableAutoscaling(pools *[]pool) stepResult {
	result := stepDone
	*pools = slices.DeleteFunc(*pools, func(pool pool) bool {
		poolResult := p.disablePoolAutoscaling(pool)
		result.merge(poolResult)
		timeout := autoscalingUpdateTimeout
		if pool.saved.Progress.AutoscalingRetry.Error != "" {
			timeout = poolWaitTimeout
		}
		if !poolResult.done && pool.saved.Stage != StageCompleted && p.getElapsedTime() < timeout {
			result.done = false
		}
		return !poolResult.done
	})
	return result
}

func (p *planner) disablePoolAutoscaling(pool pool) stepResult {
	wasDisabled, retry := pool.saved.AutoscalingState.WasDisabledInTransition(), pool.saved.Progress.AutoscalingRetry
	switch {
	case !pool.Autoscaling.Enabled:
		return stepResult{done: !p.isAutoscalingUpdateRunning(pool)}
	case p.isBlocked(pool.Name, ""):
	case wasDisabled && p.state.hasPendingForPool(pool.Name): // a stale change may have enabled it
	case wasDisabled:
		pool.saved.handleEvent(toggleAccepted)
		p.skipPool(pool, "autoscaling was enabled externally")
	case retry.Class == resource.Terminal:
		p.skipPool(pool, "cannot disable autoscaling: "+retry.Error)
	default:
		return p.requestAutoscaling(pool, cluster.Autoscaling{})
	}
	return stepResult{}
}

// scaleDown resizes each pool to its night_size, and passes on the pools that have that size.
func (p *planner) scaleDown(pools *[]pool) stepResult {
	result := stepDone
	*pools = slices.DeleteFunc(*pools, func(pool pool) bool {
		poolResult := p.scaleDownPool(pool)
		result.merge(poolResult)
		return !poolResult.done
	})
	return result
}

func (p *planner) scaleDownPool(pool pool) (result stepResult) {
	saved, sleepSize, sizes := pool.saved, pool.rule.NightSize, pool.TargetSizes()
	// A resize is repeated only against an autoscaler that is slow to stop.
	hadAutoscaler, maxResizeCount := saved.AutoscalingState.NeedsRestore(), 1
	if hadAutoscaler {
		maxResizeCount = resource.MaxSleepAttempts
	}
	oversizedGroups := slices.DeleteFunc(slices.Clone(pool.Groups), func(group cluster.InstanceGroup) bool {
		return group.TargetSize <= sleepSize || p.isBlocked(pool.Name, group.Zone)
	})
	isOutOfAttempts := saved.Progress.PoolResizeCount >= maxResizeCount || slices.ContainsFunc(oversizedGroups, func(group cluster.InstanceGroup) bool {
		return saved.Progress.GroupResizeCounts[group.Zone] >= maxResizeCount
	})
	wasReverted := p.state.wasScaleDownReverted(pool)
	switch {
	case p.isBlocked(pool.Name, ""):
	case sizes.Max() <= sleepSize:
		return stepDone
	case p.state.hasPendingForPool(pool.Name) && (saved.Progress.PoolResizeCount > 0 || !pool.matchesLastApplied()):
		// An external resize cannot be distinguished from the pending change until that ends.
	case pool.IsReconciling && (p.Target.SkipDrain || wasReverted):
		// Neither a snapshot nor a reverted size can be judged yet. GKE itself rejects a pool resize.
		return awaitOperation(pool)
	case saved.Stage == StageModified && !pool.matchesLastApplied(), wasReverted && p.hasExternalResizeOperation(pool):
		p.skipPool(pool, fmt.Sprintf("it was resized externally to %s", sizes))
	case hadAutoscaler && wasReverted && p.Now.Before(p.state.RecheckAt):
		return pollUntilCleared(pool.Name, resource.ReasonUnstable, "the size increased again; the autoscaler may not have stopped yet")
	case isOutOfAttempts:
		p.skipPool(pool, fmt.Sprintf("the size reverted to %s after the resize to night_size=%d", sizes, sleepSize))
	case p.Target.SkipDrain && !saved.Progress.GroupResizeRetry.IsRejected():
		for _, group := range oversizedGroups {
			result.merge(p.requestGroupResize(pool, group, sleepSize))
		}
	case sizes.WithUniformSize(sleepSize).Total() >= sizes.Total():
		p.skipPool(pool, fmt.Sprintf("GKE resizes all zones alike, and night_size=%d per zone is not less than %s", sleepSize, sizes))
	case saved.Progress.PoolResizeRetry.Class == resource.Terminal:
		p.skipPool(pool, "cannot resize: "+saved.Progress.PoolResizeRetry.Error)
	default:
		return p.requestPoolResize(pool, sleepSize)
	}
	return result
}

// wasScaleDownReverted reports whether this sleep resized a pool that is now above its sleep size, with no change pending.
func (s *State) wasScaleDownReverted(pool pool) bool {
	progress := pool.saved.Progress
	wasResized := s.Direction == resource.Sleep && pool.saved.Stage != StageCompleted && progress.PoolResizeCount+len(progress.GroupResizeCounts) > 0
	return wasResized && pool.TargetSizes().Max() > pool.saved.SleepSize && !s.hasPendingForPool(pool.Name)
}

// hasExternalResizeOperation also detects a resize that left initialNodeCount unchanged.
func (p *planner) hasExternalResizeOperation(pool pool) bool {
	return slices.ContainsFunc(p.Operations, func(operation cluster.Operation) bool {
		return operation.Matches(cluster.Change{Kind: cluster.ResizePool, Pool: pool.Name}) &&
			operation.Started.After(p.state.StartedAt) && !slices.Contains(p.state.ClaimedOperations, operation.Name)
	})
}

// awaitTermination completes each pool whose VMs have stopped and whose size can no longer revert.
func (p *planner) awaitTermination(pools *[]pool) (result stepResult) {
	for _, pool := range *pools {
		saved := pool.saved
		wasResizedDirectly := len(saved.Progress.GroupResizeCounts) > 0 || p.Target.SkipDrain && saved.Size.NeedsRestore()
		canRevert := (saved.AutoscalingState.NeedsRestore() || wasResizedDirectly) && p.Now.Before(p.state.RecheckAt)
		if pool.DeletingCount() > 0 || pool.RunningSizes().Max() > pool.rule.NightSize {
			result.merge(pollUntilCleared(pool.Name, resource.ReasonNodesStopping, "VMs are stopping"))
		} else if !canRevert && !p.state.hasPendingForPool(pool.Name) {
			saved.handleEvent(poolCompleted)
		}
	}
	return result
}

// skipPool excludes a pool from the rest of this sleep.
func (p *planner) skipPool(pool pool, reason string) {
	pool.saved.SkipReason = reason
	pool.saved.handleEvent(poolCompleted)
	p.addDifference(pool.Name, resource.ReasonSkipped, "skipped: %s", reason)
}
