package nodepool

import (
	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/resource"
)

// ListRunningPools returns the pools that have more nodes than the sleep left them with,
// including pools that were created since. A message changes if the pool's node count does.
func (s *State) ListRunningPools(observed *cluster.Cluster) resource.Conditions {
	var conditions resource.Conditions
	for _, pool := range observed.Pools {
		if cause := s.describeScaleUp(pool); cause != "" && len(pool.Groups) == 0 {
			conditions = append(conditions, resource.NewCondition(pool.Name, resource.ReasonModifiedExternally, "%s (node count unknown)", cause))
		} else if cause != "" {
			conditions = append(conditions, resource.NewCondition(pool.Name, resource.ReasonModifiedExternally, "%s (running nodes: %s)", cause, pool.RunningSizes()))
		}
	}
	return conditions
}

// describeScaleUp returns why pool has more nodes than the sleep left it with, or "" if it does not.
func (s *State) describeScaleUp(pool cluster.NodePool) string {
	saved, sizes := s.Pools[pool.Name], pool.TargetSizes()
	switch {
	case pool.ReadErr != nil:
	case saved == nil && s.SnapshotMissing && sizes.Total() > 0 && pool.UnresizableReason == "":
		return "running during a sleep that has no snapshot"
	case saved == nil:
		// An Autopilot-managed pool has no readable groups, and exists only to run pods.
		isAutopilot := len(pool.Groups) == 0 && pool.UnresizableReason != ""
		if s.SleepCompleted && (sizes.Total() > 0 || isAutopilot) {
			return "created during the sleep"
		}
	case saved.SkipReason != "" && saved.Size == SizeScaledDown && saved.WasModified() && sizes.Max() > saved.SleepSize:
		return "not scaled down, because " + saved.SkipReason
	case saved.SkipReason != "":
		if sizes.Total() > saved.Sizes.Total() {
			return "skipped, and scaled up from " + saved.Sizes.String() + " during the sleep"
		}
	case saved.Size.NeedsRestore() && sizes.Max() > saved.SleepSize, !saved.Size.NeedsRestore() && sizes.Total() > saved.Sizes.Total():
		return "scaled up externally during the sleep"
	}
	return ""
}
