// Package workload puts Kubernetes workloads to sleep and restores them, from outside
// the cluster. It supplies the reads and writes for package generic.
//
// Each Kubernetes kind is one entry of [kinds].
package workload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"example.com/curfew/shared/clock"
	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/driver"
	"example.com/curfew/shared/driver/generic"
	"example.com/curfew/shared/kube"
	"example.com/curfew/shared/parallel"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/snapshot"
)

const (
	maxConcurrentWrites = 32
	pollInterval        = 2 * time.Second
	// sharedReadLifetime is how long the namespace targets of a cluster share its cluster-wide reads.
	sharedReadLifetime = 10 * time.Second
)

// API implements [generic.API] for the targets of one batch.
type API struct {
	client *kube.Client
	clock  clock.Clock

	sharedReads parallel.Map[cluster.Ref, *sharedRead]
}

var _ generic.API = (*API)(nil)

// sharedRead is what the targets of one cluster have in common.
type sharedRead struct {
	startedAt    time.Time
	listing      parallel.Once[*clusterListing]
	missingKinds atomic.Pointer[[]*kind] // those that a target has found not to be installed
}

// NewAPI returns the API for one batch. It makes no call.
func NewAPI(client *kube.Client, clk clock.Clock) *API {
	return &API{client: client, clock: clk}
}

// GetTraits implements [generic.API].
func (*API) GetTraits() snapshot.Traits {
	return snapshot.Traits{
		Noun: "workload", DeduplicatesWrites: true, MinReadyRole: snapshot.Infrastructure,
		MaxConcurrentWrites: maxConcurrentWrites, PollInterval: pollInterval,
	}
}

func (a *API) connect(target driver.Target) (kube.Connection, error) {
	if target.Cluster == nil {
		return kube.Connection{}, errors.New("the cluster could not be read, so its Kubernetes endpoint is unknown")
	}
	return a.client.Connect(target.Cluster.Metadata)
}

// List implements [generic.API].
func (a *API) List(ctx context.Context, target driver.Target, saved *snapshot.Set) (snapshot.Observation, error) {
	connection, err := a.connect(target)
	if err != nil {
		return snapshot.Observation{}, err
	}
	now := a.clock.Now()
	// A cluster target always reads for itself.
	isStale := func(read *sharedRead) bool {
		return target.Ref.IsCluster() || now.Sub(read.startedAt) >= sharedReadLifetime
	}
	read := a.sharedReads.GetOrReplace(target.Ref.Cluster, isStale, func() *sharedRead { return &sharedRead{startedAt: now} })
	o := observer{target: target, connection: connection}
	var calls sync.WaitGroup
	calls.Go(func() {
		o.shared = read.listing.Get(func() *clusterListing { return readClusterListing(ctx, connection) })
	})
	o.listing, err = readTargetListing(ctx, connection, target.Ref.Namespace, *cmp.Or(read.missingKinds.Load(), new([]*kind)))
	calls.Wait()
	if err != nil {
		return snapshot.Observation{}, err
	}
	read.missingKinds.Store(new(o.listing.missingKinds))

	o.buildObservation()
	o.addTerminatingPods(ctx, saved, a.clock.Now())
	o.addPodFailures(ctx, saved, a.clock.Now())
	if target.NeedsWarnings {
		o.addWarnings(ctx)
	}
	return o.observation, nil
}

// kindsByName has every kind that a stored resource can have.
var kindsByName = sync.OnceValue(func() map[string]*kind {
	index := map[string]*kind{}
	for _, k := range listAllKinds() {
		index[k.name] = k
	}
	return index
})

// Write implements [generic.API]. Every write is synchronous.
func (a *API) Write(ctx context.Context, target driver.Target, change snapshot.Change) (operation string, err error) {
	connection, err := a.connect(target)
	if err != nil {
		return "", err
	}
	k := kindsByName()[change.Kind] // a change is planned only for a resource that List has returned
	err = k.setting.write(ctx, writer{connection, k, change, a.clock.Now()})
	if resource.GetErrorCode(err) != resource.PermissionDenied || k.integration == "" {
		return "", err
	}
	apiErr := resource.NewErrorf(resource.PermissionDenied, "%w; %s", err, grantAdvice)
	if change.Direction == resource.Sleep {
		apiErr.Code = resource.InvalidRequest // the right is optional, so the sleep skips the resource
	}
	return "", apiErr
}

// CheckPermissions implements [generic.API]. It tests a list of each stored kind, and a write to one of its objects.
func (a *API) CheckPermissions(ctx context.Context, target driver.Target, saved *snapshot.Set) error {
	connection, err := a.connect(target)
	if err != nil {
		return err
	}
	var testedKinds []*kind
	for _, key := range saved.ListKeys() {
		k := kindsByName()[key.Kind]
		if k == nil || !saved.Entries[key].NeedsRestore() || slices.Contains(testedKinds, k) {
			continue
		}
		testedKinds = append(testedKinds, k)
		// Any other error can be that of a webhook, whose backend is asleep.
		if err := k.testRights(ctx, connection, key, target.Ref.Namespace); resource.GetErrorCode(err) == resource.PermissionDenied {
			return fmt.Errorf("%w: %w", driver.ErrMissingPermission, err)
		}
	}
	return nil
}

// testRights lists the kind in namespace, with a selector that matches nothing, and then tests a write to key.
func (k *kind) testRights(ctx context.Context, connection kube.Connection, key snapshot.Key, namespace string) error {
	if _, err := connection.List[kube.Object](ctx, k.Resource, kube.Query{Namespace: namespace, LabelSelector: "curfew/permission-check=true"}); err != nil {
		return err
	}
	return k.testWrite(ctx, connection, key)
}

// testWrite sends an empty patch as a dry run, which is subject to authorization and admission.
func (k *kind) testWrite(ctx context.Context, connection kube.Connection, key snapshot.Key) error {
	ctx, cancel := context.WithTimeout(ctx, resource.WriteTimeout)
	defer cancel()
	patch := k.newPatch(key, k.setting.listSubresources()[0])
	patch.IsDryRun = true
	_, err := connection.Patch(ctx, patch, patchBody{})
	return err
}
