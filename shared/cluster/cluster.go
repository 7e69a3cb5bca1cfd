package cluster

import (
	"slices"
	"time"
)

// Metadata is what a project's cluster list says about one cluster.
type Metadata struct {
	Ref       Ref
	ID        string // changes when a cluster is recreated with the same name
	Labels    map[string]string
	Created   time.Time
	Autopilot bool
	Endpoint  Endpoint
}

// Cluster is one observation of a cluster.
type Cluster struct {
	Metadata
	AutoProvisioning AutoProvisioning
	Pools            []NodePool // sorted by name
}

// FindPool returns the pool with the given name.
func (c *Cluster) FindPool(name string) (NodePool, bool) {
	for _, pool := range c.Pools {
		if pool.Name == name {
			return pool, true
		}
	}
	return NodePool{}, false
}

// GetReadError returns the error of the first pool whose size could not be read, or nil. c may be nil.
func (c *Cluster) GetReadError() error {
	if c == nil {
		return nil
	}
	for _, pool := range c.Pools {
		if pool.ReadErr != nil {
			return pool.ReadErr
		}
	}
	return nil
}

// Clone returns a copy whose pools and groups can be modified independently.
func (c *Cluster) Clone() *Cluster {
	clone := *c
	clone.Pools = slices.Clone(c.Pools)
	for i, pool := range c.Pools {
		clone.Pools[i].Groups = slices.Clone(pool.Groups)
	}
	return &clone
}

// NodePool is one observation of a node pool.
type NodePool struct {
	Name        string
	MachineType string
	Spot        bool
	// HasSpecificReservation means that the nodes are billed through a reservation, whether or not they run.
	HasSpecificReservation bool
	ComputeClass           string // the ComputeClass that the pool belongs to, if any
	// InitialNodeCount is the last size that was set through GKE, not the number of nodes.
	InitialNodeCount  int
	Autoscaling       Autoscaling
	HasRawLocalSSD    bool
	UnresizableReason string // why GKE cannot resize this kind of pool
	UnstableReason    string // why the sizes are temporarily misleading
	// IsReconciling means that an operation is running on the pool. An upgrade adds surge nodes until it ends.
	IsReconciling bool
	IsAutopilot   bool // GKE manages the pool, and rejects every change to it
	Groups        []InstanceGroup
	// ReadErr is why a group could not be read. The sizes are then invalid.
	ReadErr error
}

// InstanceGroup is the managed instance group that has a pool's nodes in one zone.
type InstanceGroup struct {
	Zone, Name    string
	TargetSize    int // the requested size, whether or not the VMs exist
	RunningCount  int
	DeletingCount int
	BootError     string // why VMs do not start; read only during a slow wake
}

// TargetSizes returns the requested number of nodes in each zone.
func (p NodePool) TargetSizes() ZoneSizes {
	return p.sumByZone(func(group InstanceGroup) int { return group.TargetSize })
}

// RunningSizes returns the number of running VMs in each zone.
func (p NodePool) RunningSizes() ZoneSizes {
	return p.sumByZone(func(group InstanceGroup) int { return group.RunningCount })
}

// DeletingCount returns the number of VMs that are being deleted.
func (p NodePool) DeletingCount() int {
	return p.sumByZone(func(group InstanceGroup) int { return group.DeletingCount }).Total()
}

func (p NodePool) sumByZone(getCount func(InstanceGroup) int) ZoneSizes {
	sizes := make(ZoneSizes, len(p.Groups))
	for _, group := range p.Groups {
		sizes[group.Zone] += getCount(group)
	}
	return sizes
}

// GroupNames returns the names of the pool's instance groups.
func (p NodePool) GroupNames() []string {
	names := make([]string, len(p.Groups))
	for i, group := range p.Groups {
		names[i] = group.Name
	}
	return names
}
