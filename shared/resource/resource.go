// Package resource has the types that do not depend on the kind of a resource:
// the direction of a transition, conditions, API errors, retries, and the
// lifecycle of a change.
package resource

// Direction is the direction of a transition, or of a change that is part of one.
type Direction int

// The directions.
const (
	Sleep Direction = iota
	Wake
)

func (d Direction) String() string {
	if d == Wake {
		return "wake"
	}
	return "sleep"
}

// Kind is a group of resources that one driver manages.
type Kind string

// The kinds. The values are stored in state objects.
const (
	Workloads Kind = "workloads"
	NodePools Kind = "node_pools"
	// Namespaces has no driver. It stands for the namespace targets that the sleep of a cluster waits for.
	Namespaces Kind = "namespaces"
	Databases  Kind = "databases"
	VMs        Kind = "vms"
)
