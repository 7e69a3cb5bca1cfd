// Package state defines what curfew stores about each target, and its stored
// format. Package store reads and writes it.
package state

import (
	"fmt"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/nodepool"
	"example.com/curfew/shared/request"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/snapshot"
)

// Phase is a target's position in the cycle of sleep and wake.
type Phase string

// The phases.
const (
	Awake    Phase = "awake"
	Sleeping Phase = "sleeping"
	Asleep   Phase = "asleep"
	Waking   Phase = "waking"
	Gone     Phase = "gone" // the cluster or the namespace does not exist
)

// IsDown reports whether the target is asleep or going to sleep.
func (p Phase) IsDown() bool { return p == Sleeping || p == Asleep }

// IsTransitioning reports whether a sleep or a wake is in progress.
func (p Phase) IsTransitioning() bool { return p == Sleeping || p == Waking }

// State is everything that curfew stores about one target.
type State struct {
	Target resource.Ref
	Status
	NodePools                 nodepool.State
	Workloads, Databases, VMs snapshot.Set
	Progress                  Progress

	Origin         audit.Origin // of the current or last transition
	NodesRunningAt time.Time    // when the VMs of the last wake were observed running
	// Groups maps each instance group to its pool, because Compute's audit log names only the group.
	Groups map[string]string
	// Unverified means that the state is new or recovered, so the cluster may be asleep without a record of it.
	Unverified bool

	Seq    int64 // the sequence number of the last audit record
	Outbox audit.Outbox

	// Corruption is set in the fallback object of a state object that cannot be decoded.
	Corruption *Corruption
}

// Status is the part of the state that determines whether a target is due.
type Status struct {
	ClusterID string // GKE's ID of a cluster, or the UID of a namespace
	Phase     Phase
	Membership
	Requests request.Holds

	EndedAt time.Time // when the last transition ended
	DueAt   time.Time // when the current or last transition was due to start
	// DryRunAsleep means that a sleep was recorded, and not performed, because the target sets dry_run.
	DryRunAsleep bool
	// WakeAt is when a sleeping cluster wakes if the config no longer selects it.
	WakeAt time.Time
	// ReadyBy is the deadline of the current or next wake.
	ReadyBy time.Time

	// InfrastructureOnly means that the current or last wake serves only namespace targets, so the cluster's other workloads sleep.
	InfrastructureOnly bool
	// InfrastructureReady means that a wake has come far enough for the cluster's namespace targets to wake.
	InfrastructureReady bool

	Lease      Lease
	WakeCheck  WakeCheck
	Conditions resource.Conditions // why the transition is incomplete or, while asleep, which pools have extra nodes
}

// CanRunNamespaces reports whether a cluster with this status can run the pods of its namespace targets.
func (s Status) CanRunNamespaces() bool {
	return !s.Phase.IsDown() && (s.Phase != Waking || s.InfrastructureReady)
}

// Membership is how the config last selected the target.
type Membership struct {
	Managed  bool
	Schedule string
	// JoinedAt is when the cluster got a sleep_at schedule. Earlier sleep times do not apply.
	JoinedAt      time.Time
	Team          string
	HasNamespaces bool // the cluster's entry has namespace targets
}

// Lease keeps other invocations from repeating work. Correctness does not depend
// on it: each change is stored by compare-and-swap before it is sent.
type Lease struct {
	Holder string
	Until  time.Time
}

// WakeCheck is the result of the last wake readiness check of a sleeping cluster.
type WakeCheck struct {
	LastSuccessAt time.Time
	NextAt        time.Time
	Inconclusive  bool     // the last check got no response
	Failure       string   // why a wake would fail
	RunningPools  []string // pools that have more nodes than the sleep left them with
}

// Corruption describes a state object that cannot be decoded.
type Corruption struct {
	Generation int64
	Error      string
}

// New returns the state of a target that has none yet.
func New(ref resource.Ref) *State {
	return &State{Target: ref, Phase: Awake, Unverified: true}
}

// NeedsRestore reports whether curfew has, or may have, made a change that it has not undone.
func (s *State) NeedsRestore() bool {
	return s.NodePools.NeedsRestore() || s.Workloads.NeedsRestore() || s.Databases.NeedsRestore() || s.VMs.NeedsRestore()
}

// HasPendingChanges reports whether the end of a stored change has not been observed.
func (s *State) HasPendingChanges() bool {
	return len(s.NodePools.Pending) > 0 || s.Workloads.HasPendingChanges() || s.Databases.HasPendingChanges() || s.VMs.HasPendingChanges()
}

// AddRecord assigns the next sequence number to record, and adds it to the outbox.
func (s *State) AddRecord(record audit.Record) {
	s.Seq++
	record.Format, record.Seq = audit.FormatVersion, s.Seq
	record.SetTarget(s.Target)
	if record.ID == "" {
		record.ID = audit.NewID(s.Target.String(), fmt.Sprint(s.Seq), record.Time.String())
	}
	s.Outbox.Add(record)
}
