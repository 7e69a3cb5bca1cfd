package nodepool

import (
	"maps"

	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/config"
	"example.com/curfew/shared/resource"
)

// GetSkipReason returns why a sleep skips a pool, or "" if it does not.
func GetSkipReason(pool cluster.NodePool, rule config.Pool) string {
	switch {
	case rule.Skip != nil && *rule.Skip:
		return "the config sets skip: true"
	case pool.UnresizableReason != "":
		return pool.UnresizableReason
	case pool.HasRawLocalSSD && rule.Skip == nil:
		return "its local SSDs may hold data; set skip: false to let it sleep"
	}
	return ""
}

// takeSnapshots is the first step of a sleep. It selects the pools that the later steps work on.
func (p *planner) takeSnapshots(selected *[]pool) stepResult {
	result := stepDone
	for _, pool := range p.listPools() {
		skipReason := GetSkipReason(pool.NodePool, pool.rule)
		switch saved := pool.saved; {
		case saved != nil && (saved.Stage == StageCompleted || skipReason != "" && saved.Stage >= StageSnapshotted):
		case saved == nil && p.state.SleepCompleted: // created after the sleep
		case pool.ReadErr != nil && skipReason == "":
			result.merge(awaitReadable(pool))
		case pool.UnstableReason != "" && skipReason == "":
			result.merge(awaitStable(pool))
		case saved != nil && pool.hasNewGroups() && p.ListOperationsErr != nil:
			result.merge(p.awaitIdentity(pool))
		case pool.ReadErr == nil:
			pool.saved = p.takeSnapshot(pool)
			pool.saved.SkipReason = skipReason
			if p.wasRecreated(pool) {
				p.skipPool(pool, "it was recreated after its snapshot was taken")
			} else if skipReason == "" {
				*selected = append(*selected, pool)
			}
		}
	}
	return result
}

// takeSnapshot creates or refreshes a pool's snapshot. It refreshes until curfew
// modifies the pool, because an external change may have been in progress. It never
// stores a value that curfew set, or the size of an incomplete wake.
func (p *planner) takeSnapshot(pool pool) *PoolState {
	if pool.saved != nil && p.isSnapshotLocked(pool) {
		if pool.Autoscaling.Enabled && !pool.saved.AutoscalingState.WasDisabledInTransition() && !pool.matchesSavedAutoscaling() {
			pool.adoptAutoscaling() // curfew never enables other limits than the saved ones
		}
		return pool.saved
	}
	if pool.saved == nil || p.wasRecreated(pool) {
		pool.saved = &PoolState{InitialNodeCount: pool.InitialNodeCount}
		p.state.Pools[pool.Name] = pool.saved
	}
	pool.snapshotSizes()
	p.snapshotAutoscaling(pool)
	if pool.saved.Stage == StagePending {
		pool.saved.SavedAt = p.Now
	}
	pool.saved.Groups = pool.GroupNames()
	pool.saved.handleEvent(snapshotTaken)
	return pool.saved
}

func (p pool) snapshotSizes() {
	// GKE can report an external resize before the groups do. The sleep's size must not become the snapshot then.
	isScaleUpInFlight := p.saved.Size == SizeScaledDown && p.InitialNodeCount > p.saved.SleepSize && p.TargetSizes().Max() <= p.saved.SleepSize
	if !p.matchesLastApplied() && !isScaleUpInFlight {
		p.saved.InitialNodeCount, p.saved.LastAppliedNodeCount = p.InitialNodeCount, nil
		p.saved.handleEvent(sizeAccepted)
	}
	switch p.saved.Size {
	case SizeOriginal:
		p.saved.Sizes = p.TargetSizes()
	case SizeScaledDown:
		p.saved.Sizes = p.includeExternalNodes()
	}
}

// includeExternalNodes returns the saved sizes of a scaled-down pool, raised to
// the size of each group that was scaled up externally.
func (p pool) includeExternalNodes() cluster.ZoneSizes {
	sizes := maps.Clone(p.saved.Sizes)
	for zone, size := range p.TargetSizes() {
		if size > p.saved.SleepSize && !p.IsReconciling {
			sizes[zone] = max(sizes[zone], size)
		}
	}
	return sizes
}

func (p *planner) snapshotAutoscaling(pool pool) {
	saved := pool.saved
	isDisabledImplicitly := func() bool { return saved.Autoscaling.Autoprovisioned && p.state.isAutoProvisioningDisabled() }
	isUnmodified := !saved.AutoscalingState.NeedsRestore() &&
		!p.state.hasPending(func(c PendingChange) bool {
			return c.Change.Pool == pool.Name && c.Change.Kind == cluster.SetAutoscaling
		})
	// A pool that GKE no longer autoscales can still report its old limits.
	isEnabled := pool.Autoscaling.Enabled && (!isDisabledImplicitly() || !pool.matchesSavedAutoscaling())
	if isUnmodified || isEnabled {
		p.reportLostAutoprovisionedFlag(pool) // an interrupted wake has not reported it
		pool.adoptAutoscaling()
	}
	// This covers a pool that GKE created while auto-provisioning was being disabled.
	if isDisabledImplicitly() {
		saved.handleEvent(disabledImplicitly)
	}
}

// adoptAutoscaling replaces the saved autoscaling setting with the observed one.
func (p pool) adoptAutoscaling() {
	p.saved.Autoscaling = p.Autoscaling
	p.saved.handleEvent(toggleAccepted)
}

// isSnapshotLocked reports whether curfew may have caused the pool's observed values.
func (p *planner) isSnapshotLocked(pool pool) bool {
	saved := pool.saved
	hasRelevantChange := p.state.hasPending(func(c PendingChange) bool {
		return c.Change.Pool == pool.Name && (c.Direction == resource.Sleep || saved.needsRestore()) ||
			c.Change.Pool == "" && saved.Stage == StageSnapshotted
	})
	// An enabled autoscaler adds nodes for the pods that other pools evict.
	return saved.Stage >= StageModified || hasRelevantChange || saved.Stage == StageSnapshotted && pool.Autoscaling.Enabled && p.hasStartedDraining()
}

func (p *planner) hasStartedDraining() bool {
	for _, saved := range p.state.Pools {
		if saved.Size.NeedsRestore() && saved.WasModified() {
			return true
		}
	}
	return false
}

// matchesLastApplied reports whether nobody else has resized the pool through GKE since its snapshot.
func (p pool) matchesLastApplied() bool { return p.InitialNodeCount == p.saved.getExpectedNodeCount() }

// matchesSavedAutoscaling reports whether the pool has its saved autoscaling setting. It
// ignores the autoprovisioned flag, which GKE can clear when auto-provisioning is disabled.
func (p pool) matchesSavedAutoscaling() bool {
	observed := p.Autoscaling
	observed.Autoprovisioned = observed.Autoprovisioned || p.saved.Autoscaling.Autoprovisioned
	return observed == p.saved.Autoscaling
}
