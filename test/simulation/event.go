package simulation

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/sandbox"
)

// externalUser is the caller of every write that neither curfew nor GKE makes.
const externalUser = "dev@example.com"

// Event is a change to one cluster that curfew does not cause. The checkers ignore
// an event that the emulator rejects.
type Event struct {
	At            time.Time
	Kind          EventKind
	Cluster, Pool string
	Value         int // its meaning depends on Kind
	For           time.Duration

	Labels            map[string]string          // for SetLabels
	Maintenance       emulator.MaintenanceKind   // for StartMaintenance
	ProvisioningFault emulator.ProvisioningFault // for FailProvisioning; Cluster and Pool come from the event
}

// EventKind selects the effect of an [Event].
type EventKind string

// The event kinds.
const (
	ResizePool         EventKind = "resize pool"              // to Value nodes per zone
	ResizeGroup        EventKind = "resize instance group"    // of the first zone, to Value nodes
	SetAutoscaling     EventKind = "set autoscaling"          // with maximum Value; 0 disables it
	AutoscalePool      EventKind = "autoscale pool"           // the autoscaler sets Value nodes per zone
	AddPendingPods     EventKind = "add pending pods"         // that need Value nodes
	EnforceSize        EventKind = "enforce size"             // another controller resizes an empty pool to Value
	EnableProvisioning EventKind = "enable auto-provisioning" // with a limit of 100*Value CPUs
	SetProfile         EventKind = "set autoscaling profile"  // only while auto-provisioning is disabled
	AddPool            EventKind = "add pool"                 // with Value nodes per zone
	DeletePool         EventKind = "delete pool"
	RecreatePool       EventKind = "recreate pool" // with Value nodes per zone
	DeleteCluster      EventKind = "delete cluster"
	RecreateCluster    EventKind = "recreate cluster" // with its initial settings
	SetLabels          EventKind = "set labels"
	StartMaintenance   EventKind = "start maintenance"
	FailProvisioning   EventKind = "fail VM provisioning"
	SetDrainDuration   EventKind = "set drain duration" // each scale-down of the pool takes Value minutes
	DeleteState        EventKind = "delete state"
	PurgeState         EventKind = "purge state"              // deletes all versions
	TruncateState      EventKind = "truncate state"           // the object is deleted when the event ends
	WriteNewerFormat   EventKind = "write newer state format" // the object is deleted when the event ends
)

func (e Event) getInterval() Interval { return Interval{e.At, e.At.Add(e.For)} }

func (e Event) corruptsState() bool { return e.Kind == TruncateState || e.Kind == WriteNewerFormat }

var errNotApplicable = errors.New("the event does not apply to the cluster's current state")

// applyEvent applies e and schedules its end.
func (r *runner) applyEvent(e Event) error {
	user := r.Cloud.NewActor(externalUser)
	current, _ := r.Cloud.GetCluster(e.Cluster)
	switch e.Kind {
	case ResizePool:
		return user.Resize(e.Cluster, e.Pool, e.Value)
	case ResizeGroup:
		if zones := current.GetPool(e.Pool).Locations; len(zones) > 0 {
			return user.ResizeGroup(e.Cluster, e.Pool, zones[0], e.Value)
		}
	case SetAutoscaling:
		var limits emulator.Autoscaling
		if e.Value > 0 {
			limits = emulator.Autoscaling{Enabled: true, Max: e.Value, LocationPolicy: "ANY"}
		}
		return user.SetAutoscaling(e.Cluster, e.Pool, limits)
	case AutoscalePool:
		return r.Cloud.AutoscalePool(e.Cluster, e.Pool, e.Value)
	case AddPendingPods:
		return r.Cloud.AddPendingPods(e.Cluster, e.Value)
	case EnforceSize:
		r.enforceSize(e, e.At)
		return nil
	case EnableProvisioning:
		settings := *current.WithNAP().Autoscaling
		settings.Limits[0].Maximum = 100 * int64(e.Value)
		return user.SetNAP(e.Cluster, settings)
	case SetProfile:
		if settings := current.Autoscaling; settings != nil && !settings.Enabled {
			return user.SetNAP(e.Cluster, emulator.ClusterAutoscaling{Profile: "BALANCED", UnknownFields: settings.UnknownFields})
		}
	case AddPool:
		return user.AddPool(e.Cluster, emulator.NewPool(e.Pool, e.Value))
	case DeletePool:
		return user.DeletePool(e.Cluster, e.Pool)
	case RecreatePool:
		return user.RecreatePool(e.Cluster, emulator.NewPool(e.Pool, e.Value))
	case DeleteCluster:
		return user.DeleteCluster(e.Cluster)
	case RecreateCluster:
		return user.RecreateCluster(r.Clusters[slices.IndexFunc(r.Clusters, func(c emulator.Cluster) bool { return c.FullName() == e.Cluster })])
	case SetLabels:
		return user.SetLabels(e.Cluster, e.Labels)
	case StartMaintenance:
		_, err := r.Cloud.StartMaintenance(e.Maintenance, e.Cluster, e.Pool, e.For)
		return err
	case FailProvisioning:
		e.ProvisioningFault.Cluster, e.ProvisioningFault.Pool = e.Cluster, e.Pool
		r.Cloud.RunAt(e.getInterval().To, r.Cloud.InjectProvisioningFault(e.ProvisioningFault))
		return nil
	case SetDrainDuration:
		r.Cloud.RunAt(e.getInterval().To, func() { _ = r.Cloud.SetDrainDuration(e.Cluster, e.Pool, 0) }) // fails if the pool was deleted
		return r.Cloud.SetDrainDuration(e.Cluster, e.Pool, time.Duration(e.Value)*time.Minute)
	default:
		return r.applyStateEvent(e)
	}
	return errNotApplicable
}

// enforceSize models another controller that polls the pool every two minutes.
func (r *runner) enforceSize(e Event, now time.Time) {
	if nodes := r.Cloud.GetNodes(e.Cluster)[e.Pool]; len(nodes) > 0 && slices.Max(nodes.TargetSizes()) == 0 {
		_ = r.Cloud.NewActor(externalUser).Resize(e.Cluster, e.Pool, e.Value) // the next poll retries after a conflict
	}
	if nextPoll := now.Add(2 * time.Minute); e.getInterval().contains(nextPoll) {
		r.Cloud.RunAt(nextPoll, func() { r.enforceSize(e, nextPoll) })
	}
}

// applyStateEvent deletes or corrupts the cluster's state object.
func (r *runner) applyStateEvent(e Event) error {
	user, bucket, name := r.Cloud.NewActor(externalUser), sandbox.Project.StateBucket(), getStateKey(e.Cluster)+".json"
	object, exists := r.Cloud.GetObject(bucket, name)
	r.mu.Lock()
	isCorrupt := slices.ContainsFunc(r.run.AppliedEvents, func(other Event) bool {
		return other.Cluster == e.Cluster && other.corruptsState() && other.getInterval().contains(e.At)
	})
	r.mu.Unlock()
	switch {
	case !exists || isCorrupt:
		return errNotApplicable
	case e.Kind == DeleteState:
		return user.DeleteObject(bucket, name)
	case e.Kind == PurgeState:
		return user.PurgeObject(bucket, name)
	case !e.corruptsState():
		return fmt.Errorf("unknown event kind %q", e.Kind)
	}
	r.Cloud.RunAt(e.getInterval().To, func() { _ = user.DeleteObject(bucket, name) }) // checkSnapshotFirst detects an earlier overwrite
	if e.Kind == TruncateState {
		return user.CorruptObject(bucket, name)
	}
	newer := formatVersionPattern.ReplaceAll(object.Data, []byte(`"format": 999, "added": true,`))
	return user.PutObject(bucket, name, newer, map[string]string{"summary": `{"format":999}`})
}

var formatVersionPattern = regexp.MustCompile(`"format": ?\d+,`)
