// Package audit defines the audit record, its encoding, its object name and the outbox.
//
// The object name is a function of the record, and the write is create-only, so
// a record is stored once regardless of how often it is published.
package audit

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json/jsontext"
	"strings"
	"time"

	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/request"
	"example.com/curfew/shared/resource"
)

// FormatVersion is the version of the record schema.
const FormatVersion = 1

// Action is the type of event that a record describes.
type Action string

// Actions that correspond to one GKE or Compute operation.
const (
	Resize           Action = "resize"            // GKE resize of a node pool
	ResizeGroup      Action = "resize_group"      // Compute resize of one zone's instance group
	Autoscaling      Action = "autoscaling"       // update of a pool's autoscaling
	AutoProvisioning Action = "auto_provisioning" // update of the cluster's node auto-provisioning
	CreatePool       Action = "create_pool"       // external changes only
	DeletePool       Action = "delete_pool"       // external changes only
)

// Actions on one workload, database or VM.
const (
	Scale   Action = "scale"   // change of a workload's replica count
	Suspend Action = "suspend" // suspension or resumption of a CronJob or of another controller's resource
	Start   Action = "start"   // start of a database or a VM
	Stop    Action = "stop"    // stop of a database or a VM
)

// Actions that have no operation.
const (
	Sleep      Action = "sleep"      // a sleep ended
	Wake       Action = "wake"       // a wake ended
	Request    Action = "request"    // a request was accepted or rejected
	Difference Action = "difference" // a resource differs from its snapshot or from the desired state
	Alert      Action = "alert"      // an alert was raised or cleared
)

// ListActions returns every action.
func ListActions() []Action {
	return []Action{Resize, ResizeGroup, Autoscaling, AutoProvisioning, CreatePool, DeletePool, Scale, Suspend, Start, Stop, Sleep, Wake, Request, Difference, Alert}
}

// Outcome is the result of an action.
type Outcome string

// Values of [Outcome].
const (
	Succeeded   Outcome = "succeeded"
	Failed      Outcome = "failed"
	Unknown     Outcome = "unknown"     // the operation's completion was never observed
	Interrupted Outcome = "interrupted" // a sleep was superseded by a wake, or the reverse
	DryRun      Outcome = "dry_run"     // planned but not executed
	Accepted    Outcome = "accepted"    // requests only
	Rejected    Outcome = "rejected"    // requests only
	Noted       Outcome = "noted"       // differences only
	Raised      Outcome = "raised"      // alerts only
	Cleared     Outcome = "cleared"     // alerts only
)

// ListOutcomes returns every outcome.
func ListOutcomes() []Outcome {
	return []Outcome{Succeeded, Failed, Unknown, Interrupted, DryRun, Accepted, Rejected, Noted, Raised, Cleared}
}

// Cause is what triggered an action.
type Cause string

// Values of [Cause].
const (
	BySchedule Cause = "schedule"
	ByRequest  Cause = "request"
	External   Cause = "external"
)

// ListCauses returns every cause.
func ListCauses() []Cause { return []Cause{BySchedule, ByRequest, External} }

// Record is one entry of the audit log.
type Record struct {
	Format  int         `json:"format"`
	ID      string      `json:"id"`
	Time    time.Time   `json:"time"` // when the action ended
	Cluster cluster.Ref `json:"cluster,omitzero"`
	// Target is set only if the record's target is not a whole cluster. Use GetTarget and SetTarget.
	Target resource.Ref `json:"target,omitzero"`
	Pool   string       `json:"pool,omitzero"`
	// Kind, Namespace and Resource identify a workload, a database or a VM. Namespace is also set in each record of a namespace target.
	Kind      string  `json:"kind,omitzero"`
	Namespace string  `json:"namespace,omitzero"`
	Resource  string  `json:"resource,omitzero"`
	Usage     Usage   `json:"usage,omitzero"`
	Seq       int64   `json:"seq,omitzero"` // per-target sequence number from 1; zero unless issued by the target's state
	Action    Action  `json:"action"`
	Outcome   Outcome `json:"outcome"`
	Before    Setting `json:"before,omitzero"`
	After     Setting `json:"after,omitzero"` // the requested value, unless Outcome is Succeeded
	Operation string  `json:"operation,omitzero"`
	Error     string  `json:"error,omitzero"`
	Detail    string  `json:"detail,omitzero"` // human-readable description, written by curfew
	Origin
	Machine
	StartedAt time.Time `json:"started,omitzero"` // start of the operation, sleep or wake

	// Set only if Action is Sleep or Wake.
	Pools          []Pool    `json:"pools,omitempty"`
	NodesRunningAt time.Time `json:"running,omitzero"` // when all VMs of a wake were first observed running
	// ReadyAt is when every resource of a successful wake was ready. It is set only if the wake was not limited to node pools.
	ReadyAt time.Time         `json:"ready,omitzero"`
	Labels  map[string]string `json:"labels,omitempty"` // of the cluster or the namespace, or the selector of a named target
	// InfrastructureOnly means that the wake served a held namespace, and left the cluster's other workloads asleep.
	InfrastructureOnly bool `json:"infrastructure_only,omitzero"`

	// Set only if Action is Request.
	Hold   request.Kind `json:"hold,omitzero"`
	Until  time.Time    `json:"until,omitzero"`  // zero if the hold does not expire
	From   time.Time    `json:"from,omitzero"`   // zero if the hold starts immediately
	Cancel string       `json:"cancel,omitzero"` // the request ID of the cancelled hold

	// Set only if Action is Alert.
	Alert    string         `json:"alert,omitzero"`
	Clusters []resource.Ref `json:"clusters,omitempty"`
	// ClusterReasons has the problem of each of Clusters in a raised alert. Older records lack it.
	ClusterReasons map[resource.Ref]string `json:"cluster_reasons,omitempty"`
	// TargetTeams has the team of each of Clusters that has one.
	TargetTeams map[resource.Ref]string `json:"target_teams,omitempty"`
}

// Origin describes the trigger of an action.
type Origin struct {
	Cause     Cause     `json:"cause"`
	Schedule  string    `json:"schedule,omitzero"` // the cluster's schedule, set for every Cause
	RequestID string    `json:"request_id,omitzero"`
	Actor     string    `json:"actor,omitzero"`    // as claimed by a request, unless Verified; the authenticated principal for an external change
	Verified  bool      `json:"verified,omitzero"` // the console authenticated Actor
	Team      string    `json:"team,omitzero"`     // the target's team, set for every Cause
	Reason    string    `json:"reason,omitzero"`
	DueAt     time.Time `json:"due,omitzero"`      // scheduled start of the sleep or wake
	ReadyBy   time.Time `json:"ready_by,omitzero"` // deadline for the VMs of a wake to be running
}

// NewRequestOrigin returns the origin of the actions that r causes.
func NewRequestOrigin(r request.Request) Origin {
	return Origin{Cause: ByRequest, RequestID: r.ID, Actor: r.Actor, Verified: r.Verified, Reason: r.Reason}
}

// Machine is the machine type and provisioning model of a pool's nodes.
type Machine struct {
	MachineType string `json:"machine_type,omitzero"`
	Spot        bool   `json:"spot,omitzero"`
}

// Setting is the part of a resource that an operation modifies.
type Setting struct {
	Nodes            cluster.ZoneSizes    `json:"nodes,omitempty"`     // has a single zone for ResizeGroup
	NodeCount        *int                 `json:"node_count,omitzero"` // GKE's initialNodeCount, which a resize sets for every zone
	Autoscaling      *cluster.Autoscaling `json:"autoscaling,omitzero"`
	AutoProvisioning jsontext.Value       `json:"auto_provisioning,omitzero"` // in the JSON encoding of the GKE API
	Value            string               `json:"value,omitzero"`             // the setting of a workload, a database or a VM, such as "3" or "NEVER"
}

// Pool is the status of one node pool at the end of a sleep or wake, or when its size changes during a sleep.
type Pool struct {
	Name string `json:"name"`
	Machine
	Original        cluster.ZoneSizes `json:"daytime,omitempty"` // the saved size, if curfew scaled the pool down
	Running         cluster.ZoneSizes `json:"running"`           // running VMs at the record's Time
	SkipReason      string            `json:"skipped,omitzero"`  // why the sleep skipped the pool
	SizeBeforeSleep cluster.ZoneSizes `json:"evening,omitempty"` // set for skipped pools only
	Groups          []string          `json:"groups,omitempty"`  // instance group names; Compute's audit log does not name the pool
	// Reserved means that the pool consumes a specific reservation, which is billed whether or not its VMs run.
	Reserved bool `json:"reserved,omitzero"`
	// Restored is set in the record of an interrupted wake, if the wake was no longer waiting for the pool.
	Restored bool `json:"restored,omitzero"`
	// GrewAfter is the earliest time at which a node in Running that no earlier record shows can have started.
	GrewAfter time.Time `json:"grew_after,omitzero"`
}

// GetTarget returns the target that r belongs to, or the zero Ref if there is none.
func (r Record) GetTarget() resource.Ref { return cmp.Or(r.Target, resource.NewClusterRef(r.Cluster)) }

// SetTarget assigns r to the target ref.
func (r *Record) SetTarget(ref resource.Ref) {
	r.Cluster, r.Namespace = ref.Cluster, cmp.Or(r.Namespace, ref.Namespace)
	if !ref.IsCluster() {
		r.Target = ref
	}
}

// Compare orders records by Time, truncated to seconds, and then by Seq.
func Compare(a, b Record) int {
	return cmp.Or(cmp.Compare(a.Time.Unix(), b.Time.Unix()), cmp.Compare(a.Seq, b.Seq), a.Time.Compare(b.Time), cmp.Compare(a.ID, b.ID))
}

// Is reports whether r has the given action and outcome.
func (r Record) Is(action Action, outcome Outcome) bool {
	return r.Action == action && r.Outcome == outcome
}

// FormatDetail returns Detail on one line. The Detail of an alert has a line for each problem.
func (r Record) FormatDetail() string { return strings.ReplaceAll(r.Detail, "\n", " ") }

// IsScaleDown reports whether r is a resize that removes nodes and is not part of a
// wake. A wake, which alone has a deadline, removes only its own surplus nodes.
func (r Record) IsScaleDown() bool {
	return r.ReadyBy.IsZero() && r.After.Nodes.Total() < r.Before.Nodes.Total()
}

// IsClusterDeletion reports whether r records the deletion of a cluster that
// was not awake. That is stored as a failed wake with no start time and no pools.
func (r Record) IsClusterDeletion() bool {
	return r.Is(Wake, Failed) && r.StartedAt.IsZero() && len(r.Pools) == 0
}

// NewID returns a deterministic record ID for the event that parts identify,
// so that recording an event twice produces the same record.
func NewID(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:10])
}
