package service

import (
	"cmp"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/desired"
	"example.com/curfew/shared/inventory"
	"example.com/curfew/shared/request"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/schedule"
	"example.com/curfew/shared/state"
)

// The types in this file are the released JSON interface. They contain no planner,
// state or request struct, so those can change without affecting it.

// TargetID identifies a target, with the keys that an audit record has.
type TargetID struct {
	Cluster   cluster.Ref  `json:"cluster,omitzero"` // zero for a target without a cluster
	Namespace string       `json:"namespace,omitzero"`
	Target    resource.Ref `json:"target"`
}

func newTargetID(ref resource.Ref) TargetID { return TargetID{ref.Cluster, ref.Namespace, ref} }

// TargetStatus is the desired and current state of one target.
type TargetStatus struct {
	TargetID
	Team               string         `json:"team,omitzero"`
	Phase              state.Phase    `json:"phase"`
	Since              time.Time      `json:"since,omitzero"`
	LastKnownPhase     state.Phase    `json:"last_seen,omitzero"` // set if Phase is PhaseUnknown
	DesiredPhase       state.Phase    `json:"wanted"`
	Reason             desired.Reason `json:"why"`
	Schedule           string         `json:"schedule,omitzero"`
	NeededBy           string         `json:"needed_by,omitzero"`           // the namespace that keeps the cluster awake
	InfrastructureOnly bool           `json:"infrastructure_only,omitzero"` // the cluster is awake for its namespace targets, and its other workloads sleep
	Holiday            string         `json:"holiday,omitzero"`             // the holiday that delays the next wake
	Requester          *Requester     `json:"requester,omitzero"`           // set if a request determines DesiredPhase
	DryRun             bool           `json:"dry_run,omitzero"`             // the cluster stays awake regardless of DesiredPhase
	NextTransitionAt   time.Time      `json:"next,omitzero"`
	Conditions         []Condition    `json:"waiting,omitempty"` // what the current transition is waiting for
	Problems           []string       `json:"problems"`
	Error              string         `json:"error,omitzero"` // why the status is incomplete

	// RunningNodeCount is nil for an Autopilot cluster, and if the node pools could not be read.
	RunningNodeCount *int          `json:"running_nodes,omitzero"`
	NodeMismatch     *NodeMismatch `json:"node_mismatch,omitzero"`

	// These fields, except Holds, need API calls per target, so they are set only in the status of a single target.
	Pools      []PoolStatus     `json:"pools,omitempty"`
	Holds      []Hold           `json:"holds,omitempty"` // active and future
	Operations []Operation      `json:"operations,omitempty"`
	Resources  []ResourceStatus `json:"resources,omitempty"`
	Namespaces []TargetStatus   `json:"namespaces,omitempty"` // the cluster's namespace targets

	// LocalNow is the time of the query in the time zone of the target's schedule.
	LocalNow           time.Time          `json:"-"`
	Entry              inventory.Entry    `json:"-"`
	ScheduleDefinition *schedule.Schedule `json:"-"` // nil if the target has no schedule
}

// Requester is the sender of a request.
type Requester struct {
	Actor    string `json:"actor,omitzero"`
	Verified bool   `json:"verified"` // the console authenticated Actor; otherwise the request claimed it
}

// ResourceStatus is the current and the saved setting of one workload, database or VM.
type ResourceStatus struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitzero"`
	Name      string `json:"name"`
	Current   string `json:"current,omitzero"` // empty if the resource could not be read
	Saved     string `json:"saved,omitzero"`   // set until a wake has restored it
	Ready     bool   `json:"ready"`
	// Message is the API's reason why the resource is not ready.
	Message              string `json:"message,omitzero"`
	SkipReason           string `json:"skipped,omitzero"`
	IsModifiedExternally bool   `json:"modified_externally,omitzero"` // during the current sleep, so curfew keeps its value
}

// NodeMismatch means that the nodes that are running contradict the cluster's phase.
type NodeMismatch struct {
	Kind   MismatchKind `json:"kind"`
	Pools  []string     `json:"pools,omitempty"`  // the pools that were scaled up or created during the sleep
	Actors []string     `json:"actors,omitempty"` // who changed them, according to the audit log

	description string // how the pools differ from the stored state
}

// MismatchKind is the kind of a [NodeMismatch].
type MismatchKind string

// The kinds of mismatch.
const (
	MismatchRunningWhileAsleep MismatchKind = "running_while_asleep"
	MismatchEmptyWhileAwake    MismatchKind = "empty_while_awake"
)

// PoolStatus is the current size and settings of one node pool.
type PoolStatus struct {
	Name         string              `json:"name"`
	RunningSizes cluster.ZoneSizes   `json:"running,omitempty"`
	TargetSizes  cluster.ZoneSizes   `json:"target,omitempty"`
	Autoscaling  cluster.Autoscaling `json:"autoscaling"`
	// The saved values are set until a wake has restored them.
	SavedSizes       cluster.ZoneSizes    `json:"saved,omitempty"`
	SavedAutoscaling *cluster.Autoscaling `json:"saved_autoscaling,omitzero"`
	SkipReason       string               `json:"skipped,omitzero"`
}

// Operation is a running GKE operation, started by curfew or externally.
type Operation struct {
	Name string `json:"name"`
	Type string `json:"type"`
	Pool string `json:"pool,omitzero"`
}

// Hold is an active or future wake or sleep request.
type Hold struct {
	ID              string       `json:"id"`
	PublishedAt     time.Time    `json:"published"`
	Kind            request.Kind `json:"kind"`
	From            time.Time    `json:"from,omitzero"`  // zero if the hold started when it was published
	Until           time.Time    `json:"until,omitzero"` // zero if the hold never expires
	HasExplicitEnd  bool         `json:"timed,omitzero"`
	IsEndUnresolved bool         `json:"open,omitzero"`
	NamesTarget     bool         `json:"named,omitzero"`
	Requester
	Reason string `json:"reason,omitzero"`
}

func newHold(h request.Hold) Hold {
	return Hold{h.ID, h.Published, h.Kind, h.From, h.Until, h.HasExplicitEnd, h.IsEndUnresolved, h.NamesTarget, Requester{h.Actor, h.Verified}, h.Reason}
}

// TargetHold is a hold on one target.
type TargetHold struct {
	TargetID
	Hold
	// Cost is the estimate so far in US dollars, and CostText its text. [Service.AddHoldCosts] sets them for an active wake hold.
	Cost     *float64 `json:"cost,omitzero"`
	CostText string   `json:"-"`
	// LocalNow is the time of the query in the time zone of the target's schedule.
	LocalNow time.Time `json:"-"`
}

// Condition is a message about a node pool, about another resource, or else about the target.
type Condition struct {
	Pool     string `json:"pool,omitzero"`
	Resource string `json:"resource,omitzero"` // "KIND NAME" or "KIND NAMESPACE/NAME"
	Message  string `json:"text"`
}

func (c Condition) String() string {
	return resource.Condition{Resource: cmp.Or(c.Pool, c.Resource), Message: c.Message}.String()
}

func newConditions(conditions []resource.Condition) (response []Condition) {
	for _, condition := range conditions {
		if cluster.ValidateName(condition.Resource) == nil {
			response = append(response, Condition{Pool: condition.Resource, Message: condition.Message})
		} else {
			response = append(response, Condition{Resource: condition.Resource, Message: condition.Message})
		}
	}
	return response
}

// TargetPlan lists the changes that a sleep and a wake would make to one target.
type TargetPlan struct {
	TargetID
	Phase              state.Phase     `json:"phase"`
	Note               string          `json:"note,omitzero"` // why the steps would not run, or why there are none
	Sleep              *TransitionPlan `json:"sleep,omitzero"`
	Wake               *TransitionPlan `json:"wake,omitzero"` // follows Sleep if both are set
	Warnings           []Condition     `json:"hazards,omitempty"`
	ManagedByTerraform bool            `json:"terraform,omitzero"`
	ConfigProblem      string          `json:"problem,omitzero"`
	Error              string          `json:"error,omitzero"` // why the target, or one kind of its resources, could not be read
}

// TransitionPlan is one sleep or wake, assuming that every step succeeds.
type TransitionPlan struct {
	Stages      [][]Step    `json:"stages"` // the steps of a stage run concurrently
	Skipped     []Condition `json:"skipped,omitempty"`
	Differences []Condition `json:"differences,omitempty"`
	Blockers    []Condition `json:"waits,omitempty"` // what would prevent completion
}

// Step is one planned API write and its effect.
type Step struct {
	Change      Change        `json:"change"`
	ScalesDown  bool          `json:"lowers,omitzero"`
	Before      audit.Setting `json:"before"`
	After       audit.Setting `json:"after"`
	MachineType string        `json:"machine_type,omitzero"`
	Spot        bool          `json:"spot,omitzero"`
}

// Change is the parameters of one API write.
type Change struct {
	Action audit.Action `json:"action"`
	// Kind, Namespace and Resource identify a workload, a database or a VM. The other fields are for node pools.
	Kind             string                   `json:"kind,omitzero"`
	Namespace        string                   `json:"namespace,omitzero"`
	Resource         string                   `json:"resource,omitzero"`
	Pool             string                   `json:"pool,omitzero"`
	Zone             string                   `json:"zone,omitzero"`
	Group            string                   `json:"group,omitzero"`
	NodeCount        int                      `json:"nodes,omitzero"` // per zone
	Autoscaling      cluster.Autoscaling      `json:"autoscaling,omitzero"`
	AutoProvisioning cluster.AutoProvisioning `json:"auto_provisioning,omitempty"`
}
