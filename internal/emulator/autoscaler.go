package emulator

import (
	"cmp"
	"fmt"
	"slices"
)

// The emulated autoscaler reacts only to pending pods. It reverts a scale-down, but does not grow a pool
// to its minimum size and does not add nodes when it is re-enabled.

// AddPendingPods simulates new pods that require nodeCount additional nodes, such as those of a
// CronJob. They are scheduled like evicted pods.
func (e *Emulator) AddPendingPods(cluster string, nodeCount int) error {
	e.lock()
	defer e.unlock()
	c, err := e.findCluster(cluster)
	if err == nil {
		e.evictPods(c, nodeCount)
	}
	return err
}

// evictPods adds pending pods that require nodeCount nodes, and schedules the autoscaler's response.
func (e *Emulator) evictPods(c *cluster, nodeCount int) {
	c.pendingNodeCount += nodeCount
	e.scheduleEvent(e.timings.ReactionDelay, func() { e.scaleUp(c) })
	e.cancelEvent(c.provisioning)
	c.provisioning = e.scheduleEvent(e.timings.Provision, func() { e.provisionPool(c) })
}

func (e *Emulator) scaleUp(c *cluster) {
	for _, p := range c.pools {
		// An Autopilot-managed pool runs only pods that select it.
		if !e.isAutoscalerActive(p) || p.isAutopilot() {
			continue
		}
		for c.pendingNodeCount > 0 {
			g := slices.MinFunc(p.groups, func(a, b *group) int { return cmp.Compare(a.target, b.target) })
			if p.effectiveAutoscaling.TotalMax > 0 && p.sumTargetSizes() >= p.effectiveAutoscaling.TotalMax || p.effectiveAutoscaling.TotalMax == 0 && g.target >= p.effectiveAutoscaling.Max {
				break
			}
			e.setGKETarget(g, g.target+1, ActorAutoscaler, e.timings.Resize)
			if p.resize != nil {
				p.resize.autoscalerAdded[g]++
			}
		}
	}
}

func (e *Emulator) isAutoscalerActive(p *pool) bool {
	return p.effectiveAutoscaling.Enabled && (p.autoscalingEndsAt.IsZero() || e.now.Before(p.autoscalingEndsAt))
}

// stopAutoscaler disables autoscaling of p after Timings.AutoscalerLag.
func (e *Emulator) stopAutoscaler(p *pool) {
	p.desiredAutoscalingEnabled = false
	if p.autoscalingEndsAt.IsZero() {
		p.autoscalingEndsAt = e.now.Add(e.timings.AutoscalerLag)
	}
}

// IsAutoscalerActive reports whether the autoscaler currently manages pool. This can differ from the
// settings that the API reports.
func (e *Emulator) IsAutoscalerActive(cluster, pool string) bool {
	e.lock()
	defer e.unlock()
	p, err := e.findPool(cluster, pool)
	return err == nil && e.isAutoscalerActive(p)
}

// AutoscalePool simulates a load change: the autoscaler resizes pool to sizes (one value per zone, or one
// value for all zones). It fails if autoscaling is inactive or sizes violates the limits.
func (e *Emulator) AutoscalePool(cluster, pool string, sizes ...int) error {
	e.lock()
	defer e.unlock()
	p, err := e.findPool(cluster, pool)
	if err != nil {
		return err
	}
	if !e.isAutoscalerActive(p) {
		return newFailedPrecondition("Node pool %q is not autoscaled.", pool)
	}
	desired, total, limits := Pool{Sizes: sizes}, 0, p.effectiveAutoscaling
	for i := range p.groups {
		total += desired.getZoneSize(i)
		if limits.TotalMax == 0 && (desired.getZoneSize(i) < limits.Min || desired.getZoneSize(i) > limits.Max) {
			return newInvalidArgument("Size %d is outside the limits of node pool %q.", desired.getZoneSize(i), pool)
		}
	}
	if limits.TotalMax > 0 && (total < limits.TotalMin || total > limits.TotalMax) {
		return newInvalidArgument("Size %d is outside the total limits of node pool %q.", total, pool)
	}
	for i, g := range p.groups {
		e.setGKETarget(g, desired.getZoneSize(i), ActorAutoscaler, e.timings.Resize)
	}
	return nil
}

// provisionPool creates a pool for pods that are still pending, if auto-provisioning is enabled or
// the cluster has a ComputeClass.
func (e *Emulator) provisionPool(c *cluster) {
	if c.pendingNodeCount > 0 && (c.Autoscaling.Enabled || c.ComputeClass != "") && e.clusters[c.name] == c {
		spec := NewPool(fmt.Sprintf("nap-e2-standard-4-%08x", e.rand.Uint32())).WithAutoprovisioning()
		if c.ComputeClass != "" {
			spec = spec.WithComputeClass(c.ComputeClass)
		}
		p := e.addPool(c, spec)
		e.setGKETarget(p.groups[0], min(c.pendingNodeCount, maxNodesPerZone), ActorAutoscaler, e.timings.Resize)
	}
	if !slices.ContainsFunc(c.pools, func(p *pool) bool { return p.resize != nil }) {
		c.pendingNodeCount = 0
	}
}

// scheduleEmptyPoolDeletion deletes an auto-provisioned pool that is still empty after Timings.Provision.
func (e *Emulator) scheduleEmptyPoolDeletion(p *pool) {
	isDeletable := func() bool {
		return !p.deleted && p.Autoscaling != nil && p.Autoscaling.Autoprovisioned && p.sumTargetSizes() == 0 &&
			((p.cluster.Autoscaling.Enabled || p.hasComputeClass()) && e.isAutoscalerActive(p) || e.behavior.NAPOffDeletesEmptyPools)
	}
	if !isDeletable() {
		return
	}
	e.cancelEvent(p.cleanup)
	p.cleanup = e.scheduleEvent(e.timings.Provision, func() {
		if !isDeletable() {
			return
		}
		op, err := e.startOperation(nil, p.cluster, p.Name, "DELETE_NODE_POOL", lockLevelPool)
		if err != nil {
			e.scheduleEmptyPoolDeletion(p)
			return
		}
		p.Status = "STOPPING"
		e.finishOperationAfter(op, e.timings.Update, func() { e.removePool(p, ActorAutoscaler) })
	})
}
