package emulator

import (
	"encoding/json/jsontext"
	"maps"
	"slices"
)

// ZoneNodes holds the VM counts of a pool in one zone.
type ZoneNodes struct {
	Zone     string
	Target   int
	Running  int // includes Deleting
	Deleting int
}

// PoolNodes holds the VM counts of a pool, in the order of its locations.
type PoolNodes []ZoneNodes

// TargetSizes returns the target size of each zone.
func (n PoolNodes) TargetSizes() []int {
	return n.collectCounts(func(z ZoneNodes) int { return z.Target })
}

// RunningCounts returns the running VM count of each zone.
func (n PoolNodes) RunningCounts() []int {
	return n.collectCounts(func(z ZoneNodes) int { return z.Running })
}

func (n PoolNodes) collectCounts(count func(ZoneNodes) int) []int {
	counts := make([]int, len(n))
	for i, z := range n {
		counts[i] = count(z)
	}
	return counts
}

// GetNodes returns the VM counts of cluster by pool name, or nil if the cluster does not exist.
func (e *Emulator) GetNodes(cluster string) map[string]PoolNodes {
	e.lock()
	defer e.unlock()
	c := e.clusters[expandClusterName(cluster)]
	if c == nil {
		return nil
	}
	nodes := map[string]PoolNodes{}
	for _, p := range c.pools {
		for _, zone := range p.Locations {
			nodes[p.Name] = append(nodes[p.Name], p.getZoneNodes(zone))
		}
	}
	return nodes
}

// CountRunningNodes returns the number of running VMs in cluster.
func (e *Emulator) CountRunningNodes(cluster string) int {
	e.lock()
	defer e.unlock()
	return e.getNodeMeter(expandClusterName(cluster)).running
}

// GetCluster returns the cluster as the GKE API currently reports it.
func (e *Emulator) GetCluster(name string) (Cluster, bool) {
	e.lock()
	defer e.unlock()
	c := e.clusters[expandClusterName(name)]
	if c == nil {
		return Cluster{}, false
	}
	result := mustUnmarshal[Cluster](c.encodeJSON(nil, ""))
	result.Project, result.CreateTime = c.Project, c.CreateTime
	return result, true
}

// ListClusterNames returns the sorted full names of all clusters.
func (e *Emulator) ListClusterNames() []string {
	e.lock()
	defer e.unlock()
	return slices.Sorted(maps.Keys(e.clusters))
}

// ExtractSettings returns c without volatile fields (etags, statuses, node count, instance groups), with
// "autoscaling":{} removed and default location policies filled in. The result is equal before a sleep
// and after an exact restore.
func (c Cluster) ExtractSettings() Cluster {
	project := c.Project
	c = deepCopy(c)
	c.Project, c.Etag, c.Status, c.CurrentNodeCount, c.InstanceGroupURLs = project, "", "", 0, nil
	for i := range c.Pools {
		p := &c.Pools[i]
		p.Etag, p.Status, p.InstanceGroupURLs = "", "", nil
		delete(p.UnknownFields, "conditions")
		delete(p.UnknownFields, "updateInfo")
		if p.Autoscaling != nil && *p.Autoscaling == (Autoscaling{}) {
			p.Autoscaling = nil
		}
		if p.Autoscaling != nil && p.Autoscaling.Enabled {
			p.Autoscaling.LocationPolicy = p.resolveLocationPolicy(p.Autoscaling.LocationPolicy)
		}
		if len(p.UnknownFields) == 0 {
			p.UnknownFields = nil
		}
	}
	return c
}

func (p *pool) getZoneNodes(zone string) ZoneNodes {
	n := ZoneNodes{Zone: zone}
	for _, g := range p.groups {
		if g.zone == zone {
			n.Target += g.target
			n.Running += g.running + g.deleting
			n.Deleting += g.deleting
		}
	}
	return n
}

func (c *cluster) toAPICluster() Cluster {
	result := c.Cluster
	for _, p := range c.pools {
		pool := p.toAPIPool()
		result.Pools = append(result.Pools, pool)
		result.InstanceGroupURLs = append(result.InstanceGroupURLs, pool.InstanceGroupURLs...)
	}
	if result.Status == "RUNNING" && slices.ContainsFunc(c.runningOperations, func(op *operation) bool { return op.reportsReconciling }) {
		result.Status = "RECONCILING"
	}
	return result
}

func (p *pool) toAPIPool() Pool {
	result := p.Pool
	// GKE does not list a pool's groups in location order.
	for _, g := range slices.Backward(p.groups) {
		result.InstanceGroupURLs = append(result.InstanceGroupURLs, computeURL+g.resource)
	}
	if result.Status == "RUNNING" && slices.ContainsFunc(p.cluster.runningOperations, func(op *operation) bool { return op.reportsReconciling && op.Pool == p.Name }) {
		result.Status = "RECONCILING"
	}
	return result
}

// invalidateCache must be called after every change that affects toAPICluster.
func (c *cluster) invalidateCache() { c.encoded, c.masked = nil, nil }

// encodeJSON returns the cluster's JSON filtered by m. maskText is the cache key.
func (c *cluster) encodeJSON(m fieldMask, maskText string) jsontext.Value {
	if m != nil && c.masked != nil && c.maskedKey == maskText {
		return c.masked
	}
	unmasked := c.encoded
	if unmasked == nil {
		// GKE formats createTime with a numeric offset instead of Z.
		unmasked = mustMarshal(struct {
			Cluster
			CreateTime string `json:"createTime"`
		}{c.toAPICluster(), c.CreateTime.UTC().Format("2006-01-02T15:04:05.999999999-07:00")})
	}
	if m == nil {
		c.encoded = unmasked
		return unmasked
	}
	c.masked, c.maskedKey = m.apply(unmasked), maskText
	return c.masked
}
