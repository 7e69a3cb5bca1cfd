// Package report computes savings from audit records, and estimates future savings.
//
// A cluster saves the nodes that it ran before a sleep, minus all nodes that run
// during the sleep. A workload on Autopilot, a database or a VM saves its own price
// from its stop until its start. If the records do not say when something started,
// the earliest possible time is used, so that missing data never increases the savings.
package report

import (
	"cmp"
	"time"

	"example.com/curfew/shared/audit/auditlog"
	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/report/price"
	"example.com/curfew/shared/resource"
)

// Report holds the savings of one period. Its JSON encoding is the output of `curfew report --json`.
type Report struct {
	Period
	Prices  price.Metadata `json:"prices"`
	Total   Metrics        `json:"total"`
	GroupBy GroupBy        `json:"by,omitzero"`
	// Clusters, the groups and Holds are sorted by estimate, descending.
	Clusters      []Cluster      `json:"clusters"`         // every kind of target
	Groups        []Group        `json:"groups,omitempty"` // by GroupBy
	Kinds         []Group        `json:"kinds,omitempty"`  // empty if only nodes were saved
	Projects      []Group        `json:"projects"`
	Schedules     []Group        `json:"schedules"`
	Holds         []Hold         `json:"holds"`
	LateWakes     []LateWake     `json:"late_wakes"`  // most recent first
	ScaledUpPools []ScaledUpPool `json:"grown_pools"` // largest increase first
	Unpriced      []string       `json:"unpriced"`    // machine types, tiers and compute classes without a price
	Exclusions    []string       `json:"leaves_out"`  // costs that the estimate does not include
	Caveats       []string       `json:"caveats"`     // inputs that were unavailable for this report

	// DryRun is what the dry_run targets would have saved, if any slept. It is not part of Total.
	DryRun *DryRunSavings `json:"dry_run,omitzero"`

	Unreadable []auditlog.UnreadableObject `json:"unreadable"`

	location  *time.Location
	holdCosts map[holdKey]Usage
}

// DryRunSavings holds the savings of the sleeps that were only recorded.
type DryRunSavings struct {
	Total   Usage     `json:"total"`
	Targets []Cluster `json:"targets"`
}

// TargetID identifies a target with the keys that an audit record uses.
type TargetID struct {
	Cluster cluster.Ref  `json:"cluster,omitzero"`
	Target  resource.Ref `json:"target,omitzero"` // set only if the target is not a whole cluster
}

func newTargetID(ref resource.Ref) TargetID {
	if ref.IsCluster() {
		return TargetID{Cluster: ref.Cluster}
	}
	return TargetID{ref.Cluster, ref}
}

// GetTarget returns the target that id identifies.
func (id TargetID) GetTarget() resource.Ref {
	return cmp.Or(id.Target, resource.NewClusterRef(id.Cluster))
}

// Usage is an amount of running time and its estimated cost.
type Usage struct {
	NodeHours float64 `json:"node_hours"`
	VCPUHours float64 `json:"vcpu_hours"` // of nodes and of other resources
	// Estimate is the cost of the priced hours, or nil if all are unpriced.
	Estimate          *float64 `json:"estimate"`
	UnpricedNodeHours float64  `json:"unpriced_node_hours"`
	// ReservedNodeHours is the part of NodeHours on specific reservations, which adds nothing to Estimate.
	ReservedNodeHours float64 `json:"reserved_node_hours,omitzero"`
	// ResourceHours is the sum over all Autopilot workloads, databases and VMs.
	ResourceHours         float64 `json:"resource_hours,omitzero"`
	UnpricedResourceHours float64 `json:"unpriced_resource_hours,omitzero"`
}

// Metrics holds the saved usage and wake counts of a target or a group of targets.
type Metrics struct {
	Usage
	// ShortNodeHours is the part of NodeHours caused by late or incomplete wakes.
	ShortNodeHours float64    `json:"short_node_hours"`
	Wakes          WakeCounts `json:"wakes"`
}

// WakeCounts counts wakes by outcome.
type WakeCounts struct {
	OnTime int `json:"on_time"`
	Late   int `json:"late"`
	Failed int `json:"failed"` // never completed
}

// Cluster holds the metrics of one target. Those of a cluster exclude its namespace targets.
type Cluster struct {
	TargetID
	Schedule string `json:"schedule"`
	Team     string `json:"team,omitzero"`
	Metrics
	AsleepHours float64 `json:"asleep_hours"`
	// ManagedHours is the part of the period in which curfew managed the target, or 0 if it has never slept.
	ManagedHours float64 `json:"managed_hours"`

	timeline []span
}

// Group holds the metrics of one project, schedule, team, label value or resource kind.
type Group struct {
	Name         string `json:"name"` // empty for the targets that have none
	ClusterCount int    `json:"clusters"`
	Metrics
}

// Hold is a wake request that kept targets awake outside their schedule.
// Its Usage is what a sleep would have saved.
type Hold struct {
	RequestID string         `json:"request_id"`
	Time      time.Time      `json:"time"`
	Actor     string         `json:"actor"`
	Verified  bool           `json:"verified,omitzero"` // the console authenticated Actor
	Reason    string         `json:"reason"`
	Clusters  []cluster.Ref  `json:"clusters"`
	Targets   []resource.Ref `json:"targets,omitempty"` // set only if one is not a whole cluster
	Hours     float64        `json:"hours"`             // maximum over the targets
	Usage
}

// LateWake is a wake that completed after its deadline, or never completed.
type LateWake struct {
	TargetID
	Deadline       time.Time `json:"wanted"`
	NodesRunningAt time.Time `json:"running,omitzero"`
	Error          string    `json:"error,omitzero"`
}

// ScaledUpPool is a pool that curfew did not scale down, and that was created or scaled up
// during a sleep, usually to run evicted pods. Its extra nodes are subtracted from the savings.
type ScaledUpPool struct {
	Cluster    cluster.Ref `json:"cluster"`
	Pool       string      `json:"pool"`
	SleepCount int         `json:"sleeps"`
	FromNodes  int         `json:"from_nodes"` // in the sleep with the largest increase
	ToNodes    int         `json:"to_nodes"`
}

// IsEmpty reports whether the period has no sleep, wake, hold or dry run.
func (r *Report) IsEmpty() bool { return len(r.Clusters) == 0 && r.DryRun == nil }

// Total returns the number of wakes.
func (w WakeCounts) Total() int { return w.OnTime + w.Late + w.Failed }

func listExclusions() []string {
	return []string{
		"the cluster management fee, which is also charged while a cluster is asleep",
		"disks, database storage and licenses, and GPUs that are not part of the machine type",
		"committed use discounts and automatically consumed reservations, which are billed whether or not nodes run, and other discounts",
		"nodes that an autoscaler would have removed anyway",
	}
}

func (u *Usage) addUsage(other Usage) {
	u.NodeHours += other.NodeHours
	u.VCPUHours += other.VCPUHours
	u.UnpricedNodeHours += other.UnpricedNodeHours
	u.ReservedNodeHours += other.ReservedNodeHours
	u.ResourceHours += other.ResourceHours
	u.UnpricedResourceHours += other.UnpricedResourceHours
	if other.Estimate != nil {
		u.Estimate = new(u.getEstimateOrZero() + *other.Estimate)
	}
}

func (u Usage) isPartlyUnpriced() bool { return u.UnpricedNodeHours+u.UnpricedResourceHours > 0 }

func (u Usage) getEstimateOrZero() float64 {
	if u.Estimate == nil {
		return 0
	}
	return *u.Estimate
}

func (m *Metrics) addMetrics(other Metrics) {
	m.addUsage(other.Usage)
	m.ShortNodeHours += other.ShortNodeHours
	m.Wakes = WakeCounts{m.Wakes.OnTime + other.Wakes.OnTime, m.Wakes.Late + other.Wakes.Late, m.Wakes.Failed + other.Wakes.Failed}
}
