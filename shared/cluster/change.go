package cluster

import (
	"fmt"
	"slices"
)

// ChangeKind is one of the four writes that curfew makes.
type ChangeKind string

// The kinds of change. The values are stored in state objects and audit records.
const (
	ResizePool          ChangeKind = "resize"       // drains nodes, sets all zones alike, and overwrites InitialNodeCount
	ResizeGroup         ChangeKind = "resize_group" // sets one zone, without a drain or a GKE lock
	SetAutoscaling      ChangeKind = "autoscaling"
	SetAutoProvisioning ChangeKind = "auto_provisioning"
)

// Change describes one write.
type Change struct {
	Kind             ChangeKind
	Pool             string
	Zone             string
	Group            string
	NodeCount        int // per zone
	Autoscaling      Autoscaling
	AutoProvisioning AutoProvisioning
}

// String describes the change in the imperative.
func (c Change) String() string {
	switch {
	case c.Kind == ResizePool:
		return fmt.Sprintf("resize %s to %d per zone", c.Pool, c.NodeCount)
	case c.Kind == ResizeGroup:
		return fmt.Sprintf("resize %s to %d in %s", c.Pool, c.NodeCount, c.Zone)
	case c.Kind == SetAutoscaling:
		return fmt.Sprintf("set autoscaling of %s to %s", c.Pool, c.Autoscaling)
	case c.AutoProvisioning.IsEnabled():
		return "enable node auto-provisioning"
	default:
		return "disable node auto-provisioning"
	}
}

// IsResize reports whether the change sets a number of nodes.
func (c Change) IsResize() bool { return c.Kind == ResizePool || c.Kind == ResizeGroup }

// IsVisibleIn reports whether observed has the values that the change sets.
func (c Change) IsVisibleIn(observed *Cluster) bool {
	if c.Kind == SetAutoProvisioning {
		return observed.AutoProvisioning.IsEnabled() == c.AutoProvisioning.IsEnabled()
	}
	pool, exists := observed.FindPool(c.Pool)
	switch {
	case !exists:
		return false
	case c.Kind == ResizePool:
		return pool.InitialNodeCount == c.NodeCount
	case c.Kind == ResizeGroup:
		return pool.ReadErr == nil && pool.TargetSizes()[c.Zone] == c.NodeCount
	default:
		return pool.Autoscaling.Enabled == c.Autoscaling.Enabled && pool.Autoscaling.Autoprovisioned == c.Autoscaling.Autoprovisioned
	}
}

// ApplyTo modifies target as the completed change would, for dry runs.
func (c Change) ApplyTo(target *Cluster) {
	if c.Kind == SetAutoProvisioning {
		target.AutoProvisioning = c.AutoProvisioning
	}
	index := slices.IndexFunc(target.Pools, func(pool NodePool) bool { return pool.Name == c.Pool })
	if index < 0 {
		return
	}
	pool := &target.Pools[index]
	switch c.Kind {
	case SetAutoscaling:
		pool.Autoscaling = c.Autoscaling
	case ResizePool:
		pool.InitialNodeCount = c.NodeCount
	}
	for i, group := range pool.Groups {
		if c.Kind == ResizePool || group.Zone == c.Zone {
			pool.Groups[i] = InstanceGroup{Zone: group.Zone, Name: group.Name, TargetSize: c.NodeCount, RunningCount: c.NodeCount}
		}
	}
}
