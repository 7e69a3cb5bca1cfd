package nodepool

import (
	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/resource"
)

// adoptExternalAutoscaling gives up the saved setting as soon as autoscaling is observed
// enabled, so that the wake also keeps any later external change, including a disable.
func (p *planner) adoptExternalAutoscaling(pool pool) stepResult {
	switch saved := pool.saved; {
	case !saved.AutoscalingState.NeedsRestore() || p.isAutoscalingUpdateRunning(pool) || p.isBlocked("", ""):
	case pool.IsAutopilot:
		saved.handleEvent(toggleAccepted)
	case pool.Autoscaling == saved.Autoscaling && !saved.Autoscaling.Autoprovisioned: // such a pool can report its old limits
		saved.handleEvent(toggleAccepted)
	case pool.Autoscaling.Enabled && !pool.matchesSavedAutoscaling():
		saved.handleEvent(toggleAccepted)
		p.addDifference(pool.Name, resource.ReasonModifiedExternally,
			"autoscaling was set externally to %s during the sleep, so the saved setting %s is not restored", pool.Autoscaling, saved.Autoscaling)
	}
	return stepDone
}

func (p *planner) isAutoscalingUpdateRunning(pool pool) bool {
	return p.state.hasPending(func(c PendingChange) bool {
		return c.Change.Pool == pool.Name && c.Change.Kind == cluster.SetAutoscaling && c.isBlocking(p.Now)
	})
}

func (p *planner) restoreAutoscaling(pool pool) stepResult {
	saved := pool.saved
	setting, retry := saved.Autoscaling, saved.Progress.AutoscalingRetry
	switch {
	case !saved.AutoscalingState.NeedsRestore() || p.isBlocked(pool.Name, "") || p.isBlocked("", ""):
		return stepResult{}
	case setting.Autoprovisioned && p.state.isAutoProvisioningDisabled() && !p.isAutoProvisioningRejected():
		return stepResult{} // GKE may reject the autoprovisioned flag until auto-provisioning is restored
	case setting.Autoprovisioned && retry.Class == resource.Terminal:
		setting.Autoprovisioned = false // autoscaling without the flag is better than none
		if retry.FailureCount == 1 {
			return stepResult{changes: p.planChange(pool.NodePool, cluster.Change{Kind: cluster.SetAutoscaling, Pool: pool.Name, Autoscaling: setting})}
		}
	}
	return p.requestAutoscaling(pool, setting)
}

// isAutoProvisioningRejected reports whether GKE rejected both the full and the reduced auto-provisioning message.
func (p *planner) isAutoProvisioningRejected() bool {
	retry := p.state.AutoProvisioning.Retry
	return retry.Class == resource.Terminal && retry.FailureCount > 1
}

// adoptExternalAutoProvisioning reports whether auto-provisioning was enabled externally, and if so keeps that.
func (p *planner) adoptExternalAutoProvisioning() bool {
	saved, observed := p.state.AutoProvisioning, p.Cluster.AutoProvisioning
	if !p.state.isAutoProvisioningDisabled() || p.isBlocked("", "") || !observed.IsEnabled() {
		return false
	}
	saved.handleEvent(toggleAccepted)
	if !observed.Equal(saved.Original) {
		p.addDifference("", resource.ReasonModifiedExternally, "node auto-provisioning was enabled externally with other settings, which are kept")
		saved.Original = observed
	}
	return true
}

func (p *planner) restoreAutoProvisioning() stepResult {
	saved, observed := p.state.AutoProvisioning, p.Cluster.AutoProvisioning
	// Auto-provisioning would create pools for the pods that wait for the starting nodes.
	arePoolsStarting := len(p.plan.Changes) > 0 || !p.plan.NodesRunning && p.Now.Sub(p.state.ChangedAt) < bootTimeout
	switch {
	case p.adoptExternalAutoProvisioning():
		return pollUntilCleared("", resource.ReasonDependencyActive, "node auto-provisioning is enabled; its pools are restored next")
	case !p.state.isAutoProvisioningDisabled() || p.isBlocked("", ""):
		return stepResult{}
	case arePoolsStarting || p.state.hasPending(func(c PendingChange) bool { return c.isBlocking(p.Now) }):
		return pollUntilCleared("", resource.ReasonDependencyActive, "node auto-provisioning is restored after the node pools")
	}
	before, after := saved.Disabled, observed
	if before == nil { // the sleep ended before it read the result, so only the fields that it kept can be compared
		before, after = saved.Original.WithoutAutoProvisioning(), observed.WithoutAutoProvisioning()
	}
	if edited := saved.Original.WithEdits(before, after); !edited.Equal(saved.Original) {
		p.addDifference("", resource.ReasonModifiedExternally, "the cluster's autoscaling settings were modified externally during the sleep, and the change is kept")
		saved.Original, saved.Disabled = edited, observed
	}
	if !saved.Retry.IsRejected() {
		return p.requestAutoProvisioning(saved.Original)
	}
	reduced := saved.Original.WithoutUnchangedDefaults(observed)
	if saved.Retry.FailureCount == 1 {
		return stepResult{changes: p.planChange(cluster.NodePool{}, cluster.Change{Kind: cluster.SetAutoProvisioning, AutoProvisioning: reduced})}
	}
	return p.requestAutoProvisioning(reduced)
}

// reportSettingDifferences compares the restored settings with their snapshots at the end of a wake.
func (p *planner) reportSettingDifferences() {
	for _, pool := range p.listPools() {
		saved := pool.saved
		if saved == nil || saved.AutoscalingState != ToggleRestored {
			continue
		}
		if saved.Autoscaling.LocationPolicy == "" {
			pool.Autoscaling.LocationPolicy = "" // GKE fills in its default
		}
		p.reportLostAutoprovisionedFlag(pool)
		if !pool.matchesSavedAutoscaling() {
			p.addDifference(pool.Name, resource.ReasonModifiedExternally, "autoscaling is %s after it was restored to %s", pool.Autoscaling, saved.Autoscaling)
		}
	}
	if saved := p.state.AutoProvisioning; saved != nil && !p.Cluster.AutoProvisioning.Equal(saved.Original) {
		p.addDifference("", resource.ReasonNotRestored, "node auto-provisioning is %s; the saved setting is %s", p.Cluster.AutoProvisioning.JSON(), saved.Original.JSON())
	}
}

// reportLostAutoprovisionedFlag records a difference if the pool's autoscaling differs from its snapshot only in that flag.
func (p *planner) reportLostAutoprovisionedFlag(pool pool) {
	if pool.Autoscaling != pool.saved.Autoscaling && pool.matchesSavedAutoscaling() {
		p.addDifference(pool.Name, resource.ReasonNotRestored, "autoscaling was restored without the autoprovisioned flag, so GKE does not delete the pool when it is empty")
	}
}
