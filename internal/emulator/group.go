package emulator

import (
	"fmt"
	"slices"
	"time"
)

// group is a managed instance group. Invariant: target = running + stalled + booting VMs.
type group struct {
	pool                 *pool
	zone, name, resource string
	created              time.Time

	target       int
	gkeTarget    int // last target set by GKE or the autoscaler
	changedBy    string
	running      int
	booting      []*bootBatch
	stalled      int // VMs blocked by a ProvisioningFault
	deleting     int
	meteredCount int
	cacheKey     groupCacheKey
	cachedJSON   maskedJSON // valid for cacheKey

	failure  *ProvisioningFault // most recent fault that blocked a VM
	failedAt time.Time
	deleted  bool
}

type bootBatch struct{ vmCount int }

func (e *Emulator) addGroup(p *pool, zone, name string) *group {
	g := &group{pool: p, zone: zone, changedBy: ActorGKE}
	p.groups = append(p.groups, g)
	e.registerGroup(g, name)
	return g
}

// registerGroup registers g under name, or under a generated name if name is empty or in use.
func (e *Emulator) registerGroup(g *group, name string) {
	c, zones := g.pool.cluster, e.getProject(g.pool.cluster.Project).groups
	if zones[g.zone] == nil {
		zones[g.zone] = map[string]*group{}
	}
	prefix := "gke"
	if c.Autopilot.Enabled {
		prefix = "gk3"
	}
	for name == "" || zones[g.zone][name] != nil {
		name = fmt.Sprintf("%s-%.16s-%.16s-%08x-grp", prefix, c.Name, g.pool.Name, e.rand.Uint32())
	}
	g.name, g.created = name, e.now
	g.resource = "projects/" + c.Project + "/zones/" + g.zone + "/instanceGroupManagers/" + name
	zones[g.zone][name] = g
	c.invalidateCache()
}

func (e *Emulator) removeGroup(g *group, actor string) {
	if g.deleted {
		return
	}
	g.deleting = 0
	e.setTarget(g, 0, actor, 0)
	g.deleted = true
	g.pool.groups = slices.DeleteFunc(g.pool.groups, func(other *group) bool { return other == g })
	delete(e.getProject(g.pool.cluster.Project).groups[g.zone], g.name)
	g.pool.cluster.invalidateCache()
}

// setGKETarget calls setTarget on behalf of GKE or the autoscaler and updates g.gkeTarget.
func (e *Emulator) setGKETarget(g *group, size int, actor string, duration time.Duration) {
	g.gkeTarget = size
	e.setTarget(g, size, actor, duration)
}

// setTarget sets g.target to size immediately. VMs finish starting or stopping after duration.
func (e *Emulator) setTarget(g *group, size int, actor string, duration time.Duration) {
	if g.deleted {
		return
	}
	delta := size - g.target
	g.target, g.changedBy = size, actor
	switch {
	case delta > 0:
		g.pool.cluster.pendingNodeCount = max(0, g.pool.cluster.pendingNodeCount-delta)
		e.startVMs(g, delta, duration)
	case delta < 0:
		e.stopVMs(g, -delta, duration)
	}
	e.recordGroupChange(g)
}

func (e *Emulator) startVMs(g *group, vmCount int, duration time.Duration) {
	if e.stallVMs(g, vmCount) {
		return
	}
	b := &bootBatch{vmCount}
	g.booting = append(g.booting, b)
	e.scheduleEvent(duration, func() {
		g.booting = slices.DeleteFunc(g.booting, func(other *bootBatch) bool { return other == b })
		if b.vmCount > 0 && !e.stallVMs(g, b.vmCount) {
			g.running += b.vmCount
			e.recordGroupChange(g)
		}
	})
}

// stopVMs removes vmCount VMs: stalled VMs first, then booting VMs, then running VMs.
func (e *Emulator) stopVMs(g *group, vmCount int, duration time.Duration) {
	removeFrom := func(count *int) {
		n := min(*count, vmCount)
		*count, vmCount = *count-n, vmCount-n
	}
	removeFrom(&g.stalled)
	for _, b := range slices.Backward(g.booting) {
		removeFrom(&b.vmCount)
	}
	g.running -= vmCount
	if duration == 0 || vmCount == 0 {
		return
	}
	g.deleting += vmCount
	e.scheduleEvent(duration, func() {
		if !g.deleted {
			g.deleting -= vmCount
			e.recordGroupChange(g)
		}
	})
}

// recordGroupChange updates the node meters and the history after g changed, and schedules dependent
// checks.
func (e *Emulator) recordGroupChange(g *group) {
	p, c := g.pool, g.pool.cluster
	delta := g.running + g.deleting - g.meteredCount
	g.meteredCount += delta
	p.meter.addNodes(e.now, delta)
	c.meter.addNodes(e.now, delta)
	c.syncNodeZones()
	if !e.noHistory {
		e.history.Nodes = append(e.history.Nodes, NodeChange{e.now, c.name, p.Name, p.getZoneNodes(g.zone), g.changedBy})
	}
	// currentNodeCount is updated with a delay.
	if delta != 0 && !c.nodeCountUpdate.isPending() {
		c.nodeCountUpdate = e.scheduleEvent(e.timings.AutoscalerLag, func() {
			c.CurrentNodeCount = c.meter.running
			c.invalidateCache()
		})
	}
	if p.resize != nil {
		e.scheduleEvent(0, func() { e.endResizeIfComplete(p) })
	}
	if g.target == 0 {
		e.scheduleEmptyPoolDeletion(p)
	}
}

func (p *pool) sumTargetSizes() int {
	total := 0
	for _, g := range p.groups {
		total += g.target
	}
	return total
}
