// Package snapshot plans the sleep and the wake of resources whose sleep changes one
// setting: a workload's replica count, a database's activation policy, a VM's status.
// It is pure, and knows no kind of resource.
//
// The caller observes the resources, calls [Set.ResolveChanges] and [Set.Plan], stores
// the [Set], sends the planned changes, and reports the responses to [Set.RecordResponses].
package snapshot

import (
	"cmp"
	"math"
	"strings"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/resource"
)

// Traits describes the API of one kind of resource.
type Traits struct {
	Noun string // singular, for messages: "workload"
	// DeduplicatesWrites means that the API applies a change at most once, however often it is
	// sent, through a request ID or a version precondition. Otherwise a sleep never resends one.
	DeduplicatesWrites bool
	// MinReadyRole is the lowest role that [Plan.Ready] covers.
	MinReadyRole Role
	// MaxConcurrentWrites limits the writes in flight for one target.
	MaxConcurrentWrites int
	// PollInterval is the time between two observations. Zero means the controller's default.
	PollInterval time.Duration
}

// Key identifies a resource within its target.
type Key struct {
	Kind      string
	Namespace string // empty outside Kubernetes
	Name      string
}

// String returns "KIND NAMESPACE/NAME" or "KIND NAME".
func (k Key) String() string {
	if k.Namespace == "" {
		return k.Kind + " " + k.Name
	}
	return k.Kind + " " + k.Namespace + "/" + k.Name
}

// Compare orders keys by namespace, name and kind.
func (k Key) Compare(other Key) int {
	return cmp.Or(strings.Compare(k.Namespace, other.Namespace), strings.Compare(k.Name, other.Name), strings.Compare(k.Kind, other.Kind))
}

// Role says what depends on a resource.
type Role int

// The roles.
const (
	Ordinary       Role = iota
	Dependency          // the later stages of a wake wait until it is ready
	Infrastructure      // a Dependency that also runs while a sleep keeps the infrastructure
)

// Profile is the part of an observation that is stored with the snapshot, beside the value.
type Profile struct {
	// UID changes when the resource is recreated with the same name.
	UID        string
	SleepValue string
	// Action is recorded for the change to SleepValue. The restore after audit.Stop is recorded as audit.Start.
	Action audit.Action
	// Stage orders the resources of one kind. A sleep runs the stages in ascending order, and a wake in descending order.
	Stage   int
	Role    Role
	Usage   audit.Usage
	Machine audit.Machine
}

// Resource is one observation of a resource.
type Resource struct {
	Key
	Profile
	// Value is the current setting. A resource in transition has the value that it is approaching.
	Value string
	// Version is the precondition of a write, if the API has one. It changes with every write.
	Version string
	// Owner names those who have declared Value explicitly, if the API tracks that. A new owner is an external change.
	Owner string
	// QuotaGroup is the same for resources whose writes count against one rate limit.
	QuotaGroup string

	// IsSelected means that the config selects the resource for this target. Otherwise it is only restored.
	IsSelected bool
	SkipReason string // why a sleep must not change the resource

	BusyReason     string // why the resource accepts no write now, such as a running operation
	NotReadyReason string // why the resource does not serve, although Value is not SleepValue
	RunningReason  string // what still runs, although Value is SleepValue
	RevertAdvice   string // how to stop the controller that is known to revert a sleep of this resource
}

// Observation is one listing of the resources that a target selects or has stored.
type Observation struct {
	Resources []Resource
	Gaps      []Gap
	Barriers  []Barrier
	Notices   resource.Conditions // recorded once in each sleep
	Warnings  resource.Conditions // shown only by a simulation
	Omissions resource.Conditions // shown only by a simulation, among the skipped resources
}

// indexResources returns the resources by key. The pointers refer to o.Resources.
func (o Observation) indexResources() map[Key]*Resource {
	index := make(map[Key]*Resource, len(o.Resources))
	for i := range o.Resources {
		index[o.Resources[i].Key] = &o.Resources[i]
	}
	return index
}

// findGap returns the gap that contains key, or nil.
func (o Observation) findGap(key Key) *Gap {
	for i, gap := range o.Gaps {
		if (gap.Kind == "" || gap.Kind == key.Kind) && strings.HasPrefix(key.Name, gap.NamePrefix) {
			return &o.Gaps[i]
		}
	}
	return nil
}

// Gap is a part of a listing that failed. A stored resource in it is not taken as deleted.
type Gap struct {
	Kind       string // empty for every kind
	NamePrefix string // empty for every name
	Message    string
	// IsOptional means that a sleep can complete without the resources in the gap.
	IsOptional bool
}

// AfterAllStages is the stage of a [Barrier] that delays no resource, and only keeps the sleep incomplete.
const AfterAllStages = math.MaxInt

// Barrier is a condition that a sleep waits for. It never delays a wake.
type Barrier struct {
	resource.Condition
	Stage int // the first stage that waits
	// Timeout counts from the start of the sleep. Zero means none. A barrier with a timeout
	// no longer applies once the sleep has changed a resource of Stage or a later one.
	Timeout time.Duration
}

// Operation is the result of looking up the operation of a pending change.
type Operation struct {
	// Name is empty if the API has no operation for the change, or if LookupErr is set.
	Name      string
	Done      bool
	Error     string    // why the operation failed
	EndedAt   time.Time // set if Done
	LookupErr error
}
