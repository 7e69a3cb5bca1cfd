package cluster

import "time"

// Operation is a GKE or Compute operation.
type Operation struct {
	Name           string
	Type           string // GKE only
	Pool           string // GKE only; empty if it targets the cluster
	Started, Ended time.Time
	Done           bool
	Error          string // why it failed
}

// Matches reports whether op has the type and the target of change's operation.
func (op Operation) Matches(change Change) bool {
	switch change.Kind {
	case ResizePool:
		return op.Type == "SET_NODE_POOL_SIZE" && op.Pool == change.Pool
	case SetAutoscaling, SetAutoProvisioning:
		return op.Type == "UPDATE_CLUSTER" && op.Pool == change.Pool
	}
	return false
}

// CreatesPool reports whether op created the named pool.
func (op Operation) CreatesPool(pool string) bool {
	return op.Type == "CREATE_NODE_POOL" && op.Pool == pool
}

// UpgradesPool reports whether op upgraded the nodes of the named pool.
func (op Operation) UpgradesPool(pool string) bool {
	return op.Type == "UPGRADE_NODES" && (op.Pool == pool || op.Pool == "")
}
