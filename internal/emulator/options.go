package emulator

import (
	"math/rand/v2"
	"time"

	"example.com/curfew/internal/emulator/kubernetes"
)

// Options configures an [Emulator]. The zero value uses the system time and the default timings.
type Options struct {
	Time      TimeMode
	Start     time.Time // initial time for ManualTime and OffsetTime; default: now
	Timings   Timings   // default: DefaultTimings()
	Behavior  Behavior
	Seed      uint64 // seeds generated IDs and names
	NoHistory bool   // record only call counts and node-hours, to save memory
}

// TimeMode selects the clock source.
type TimeMode int

// Time modes.
const (
	SystemTime TimeMode = iota // time.Now, which is fake in a synctest bubble
	ManualTime                 // advances only in AdvanceTo
	OffsetTime                 // advances in real time, and skips forward in AdvanceTo
)

// Timings holds the assumed durations and limits. Start from [DefaultTimings].
type Timings struct {
	Latency                time.Duration // latency of each API call; applies only with SystemTime
	Resize                 time.Duration // duration of a pool or group resize, including boot or drain
	Update                 time.Duration // duration of an autoscaling or label update
	Restart                time.Duration // duration of a control plane restart
	ReactionDelay          time.Duration // until the autoscaler detects evicted pods, or GKE a resized group
	AutoscalerLag          time.Duration // how long the autoscaler remains active after it is disabled
	Provision              time.Duration // until auto-provisioning adds a pool or deletes an empty one
	ProvisioningTimeout    time.Duration // until a resize whose VMs do not start fails
	OperationRetention     time.Duration // how long a completed operation remains readable
	PushTimeout            time.Duration // time after which a push delivery counts as failed
	MinObjectWriteInterval time.Duration // minimum time between two writes of one object; 0 disables the limit
	QuotaWindow            time.Duration
	WriteQuota             int // GKE writes per project and window, including rejected ones; 0 disables the limit
	ComputeReadQuota       int // Compute reads per project, window, method and region; 0 disables the limit

	Instances  InstanceTimings
	Kubernetes kubernetes.Timings
}

// DefaultTimings returns the timings of the benchmark model, without call latency.
func DefaultTimings() Timings {
	return Timings{
		Resize:                 120 * time.Second,
		Update:                 15 * time.Second,
		Restart:                4 * time.Minute,
		ReactionDelay:          30 * time.Second,
		AutoscalerLag:          time.Minute,
		Provision:              10 * time.Minute,
		ProvisioningTimeout:    35 * time.Minute,
		OperationRetention:     24 * time.Hour,
		PushTimeout:            540 * time.Second,
		MinObjectWriteInterval: time.Second,
		QuotaWindow:            time.Minute,
		WriteQuota:             600,
		ComputeReadQuota:       1500,
		Kubernetes:             kubernetes.DefaultTimings(),
		Instances:              getDefaultInstanceTimings(),
	}
}

// WithSpeedup returns t with the GKE durations and the call latency divided by factor.
func (t Timings) WithSpeedup(factor int) Timings {
	for _, d := range []*time.Duration{
		&t.Latency, &t.Resize, &t.Update, &t.Restart, &t.ReactionDelay, &t.AutoscalerLag, &t.Provision, &t.ProvisioningTimeout, &t.QuotaWindow,
		&t.Kubernetes.Reconcile, &t.Kubernetes.PodStart, &t.Kubernetes.PodStop,
	} {
		*d /= time.Duration(factor)
	}
	t.Instances = t.Instances.withSpeedup(factor)
	return t
}

// Behavior has one switch for each relevant Google Cloud behavior that is undocumented. The zero value
// selects the most likely behavior.
type Behavior struct {
	LockScope            LockScope
	GroupResize          GroupResizeMode
	NAPPoolView          NAPPoolView
	ConflictMessage      ConflictMessage
	MaxRunningOperations int // per cluster; default 100

	ConflictHasReason          bool // a conflict error has reason CLUSTER_ALREADY_HAS_OPERATION
	InitialCountAtEnd          bool // a resize sets initialNodeCount on completion instead of at the start
	ScaleUpTargetDelayed       bool // a resize raises targetSize only after Timings.ReactionDelay
	IncompleteResizeSucceeds   bool // a resize whose VMs do not start completes on time without an error
	ReportsReconciling         bool // clusters and pools report RECONCILING during a resize or an update
	AutoscalingOffAbsent       bool // disabled autoscaling is omitted instead of reported as {}
	AutoscalingOpOnCluster     bool // the operation of SetNodePoolAutoscaling targets the cluster
	ControlPlaneRestarts       bool // when autoscaling is enabled on the first pool or disabled on the last
	KeepsNodesAddedDuringDrain bool // nodes that the autoscaler adds during a drain remain afterwards
	NAPOffClearsSettings       bool // disabling auto-provisioning clears its limits, defaults and locations
	NAPOffDeletesEmptyPools    bool // an empty autoprovisioned pool is deleted even with auto-provisioning disabled
	AutoprovisionedRequiresNAP bool // autoprovisioned=true is rejected while auto-provisioning is disabled
	RepairsRunConcurrently     bool // a repair takes no lock, and recreates its node even in a pool scaled to 0
	NewestOperationFirst       bool // sort order of ListOperations
	DuplicateCreateDenied      bool // creating an existing object without delete permission returns 403 instead of 412

	// NAPUpdateRejectsServiceAccount rejects an auto-provisioning update whose defaults name a custom
	// node service account, as if the caller lacked iam.serviceAccounts.actAs. An [Actor] is exempt.
	NAPUpdateRejectsServiceAccount bool
	// ComputeClassRejectsAutoprovisioned rejects autoprovisioned=true on a pool with
	// [ComputeClassLabel] while auto-provisioning is disabled.
	ComputeClassRejectsAutoprovisioned bool
	// OmitsTerminatingReplicas omits status.terminatingReplicas from Deployments, as Kubernetes 1.34 does.
	OmitsTerminatingReplicas bool

	Instances InstanceBehavior
}

// LockScope selects what an operation on one pool locks.
type LockScope int

// Lock scopes.
const (
	LockPool                  LockScope = iota
	LockClusterForAutoscaling           // a resize locks its pool; an autoscaling update locks the cluster
	LockCluster
)

// GroupResizeMode selects the result of resizing a pool's instance group through the Compute API.
type GroupResizeMode int

// Group resize modes.
const (
	GroupResizePersists    GroupResizeMode = iota
	GroupResizeRejected                    // with status 400
	GroupResizeReverted                    // by GKE, after Timings.ReactionDelay
	GroupResizeOverwritten                 // only when a concurrent GKE resize completes
)

// NAPPoolView selects how the API reports auto-provisioned pools after auto-provisioning is disabled. In
// every case the autoscaler ignores them until their autoscaling is set again.
type NAPPoolView int

// NAP pool views.
const (
	NAPPoolsClearAutoprovisioned NAPPoolView = iota
	NAPPoolsClearAutoscaling
	NAPPoolsUnchanged
)

// ConflictMessage selects one of the three messages with which GKE rejects a conflicting operation.
type ConflictMessage int

// Conflict messages.
const (
	ConflictIncompatible ConflictMessage = iota
	ConflictUnnamed                      // omits the operation name
	ConflictPleaseWait
)

// RandomBehavior derives every switch from seed.
func RandomBehavior(seed uint64) Behavior {
	r := rand.New(rand.NewPCG(seed, 1))
	b := Behavior{
		LockScope:            LockScope(r.IntN(3)),
		GroupResize:          GroupResizeMode(r.IntN(4)),
		NAPPoolView:          NAPPoolView(r.IntN(3)),
		ConflictMessage:      ConflictMessage(r.IntN(3)),
		MaxRunningOperations: []int{5, 100}[r.IntN(2)],
		Instances:            newRandomInstanceBehavior(seed),
	}
	// Append new switches at the end, so that each seed keeps its values for the existing ones.
	for _, enabled := range []*bool{
		&b.ConflictHasReason, &b.InitialCountAtEnd, &b.ScaleUpTargetDelayed, &b.IncompleteResizeSucceeds, &b.ReportsReconciling,
		&b.AutoscalingOffAbsent, &b.AutoscalingOpOnCluster, &b.ControlPlaneRestarts, &b.KeepsNodesAddedDuringDrain,
		&b.NAPOffClearsSettings, &b.NAPOffDeletesEmptyPools, &b.AutoprovisionedRequiresNAP, &b.RepairsRunConcurrently,
		&b.NewestOperationFirst, &b.DuplicateCreateDenied, &b.NAPUpdateRejectsServiceAccount,
		&b.ComputeClassRejectsAutoprovisioned, &b.OmitsTerminatingReplicas,
	} {
		*enabled = r.IntN(2) == 1
	}
	return b
}
