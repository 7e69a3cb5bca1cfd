package controller

import (
	"slices"

	"example.com/curfew/shared/config"
	"example.com/curfew/shared/driver"
	"example.com/curfew/shared/driver/generic"
	"example.com/curfew/shared/driver/pools"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/snapshot"
	"example.com/curfew/shared/state"
)

// APIs are the clients of the kinds that share the generic driver, for one batch.
type APIs struct{ Workloads, Databases, VMs generic.API }

// tiers has the order of the kinds in each direction. The kinds of one tier change together.
var tiers = [...][][]resource.Kind{
	resource.Sleep: {{resource.Workloads}, {resource.NodePools}, {resource.VMs, resource.Databases}},
	resource.Wake:  {{resource.NodePools, resource.Databases, resource.VMs}, {resource.Workloads}},
}

// kind is one target's driver for one kind of resource.
type kind struct {
	driver.Driver
	name resource.Kind
	// saved is nil for node pools, which every Standard cluster has.
	saved      *snapshot.Set
	isSelected func(config.Target) bool

	// isAwaited means that the last plan was not done.
	isAwaited bool
	// results are kept until a write that includes them succeeds.
	results []driver.ApplyResult
}

// isInCluster reports whether the resources of a kind cease to exist with their cluster.
func isInCluster(name resource.Kind) bool {
	return name == resource.NodePools || name == resource.Workloads
}

// kinds are the drivers of one target. They refer to the fields of one state.
type kinds []*kind

// newKinds returns the drivers for the kinds that the target of s can have.
func (r *Reader) newKinds(s *state.State) (all kinds) {
	addGeneric := func(name resource.Kind, api generic.API, saved *snapshot.Set, isSelected func(config.Target) bool) {
		all = append(all, &kind{Driver: generic.New(api, saved), name: name, saved: saved, isSelected: isSelected})
	}
	if s.Target.IsCluster() {
		all = append(all, &kind{Driver: r.pools.NewDriver(s.Target.Cluster, &s.NodePools), name: resource.NodePools})
	}
	if !s.Target.IsNamed() {
		addGeneric(resource.Workloads, r.apis.Workloads, &s.Workloads, func(t config.Target) bool { return t.Workloads != nil })
	}
	if !s.Target.IsNamespace() {
		addGeneric(resource.Databases, r.apis.Databases, &s.Databases, func(t config.Target) bool { return !t.Databases.IsZero() })
		addGeneric(resource.VMs, r.apis.VMs, &s.VMs, func(t config.Target) bool { return !t.VMs.IsZero() })
	}
	return all
}

func (all kinds) filter(isMatch func(*kind) bool) kinds {
	return slices.DeleteFunc(slices.Clone(all), func(k *kind) bool { return !isMatch(k) })
}

func (all kinds) filterByName(names ...resource.Kind) kinds {
	return all.filter(func(k *kind) bool { return slices.Contains(names, k.name) })
}

// findPools returns the driver of the node pools, or nil if there is none.
func (all kinds) findPools() *pools.Driver {
	for _, k := range all {
		if found, ok := k.Driver.(*pools.Driver); ok {
			return found
		}
	}
	return nil
}
