package controller

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/desired"
	"example.com/curfew/shared/driver/pools"
	"example.com/curfew/shared/gke"
	"example.com/curfew/shared/inventory"
	"example.com/curfew/shared/parallel"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/state"
)

// maxSharedReadAge is how long the namespace targets of one cluster share a read of that cluster.
const maxSharedReadAge = time.Second

// Reader observes the targets of one batch or command, which share calls. It is safe for concurrent use.
type Reader struct {
	*Controller
	observer *gke.Client // shares list calls
	pools    *pools.Batch
	apis     APIs

	clusters        parallel.Cache[cluster.Ref, *cluster.Cluster]
	namespaces      parallel.Cache[cluster.Ref, []cluster.Namespace]
	clusterStatuses parallel.Cache[cluster.Ref, state.Entry]
}

// NewReader returns a reader for about targetCount targets.
func (c *Controller) NewReader(targetCount int) *Reader {
	return &Reader{
		Controller: c, observer: c.GKE.WithBatchedReads(targetCount), apis: c.NewAPIs(),
		// Only a project that fills a batch has others, and a small remainder uses little of their quota.
		pools: &pools.Batch{GKE: c.GKE, Clock: c.Clock, Log: c.Log, IsLarge: targetCount >= maxBatchSize/2},
	}
}

// readTarget reads what identifies the target of s, and finds its rule. lastMetadata,
// which may be nil, replaces the metadata of a cluster that cannot be read.
func (r *Reader) readTarget(ctx context.Context, config state.StoredConfig, s *state.State, all kinds, lastMetadata *cluster.Metadata) *Observation {
	o := &Observation{state: s, kinds: all}
	switch ref := s.Target; {
	case ref.IsNamed():
		o.Rule = desired.FindNamedRule(config, ref.Name)
	case ref.IsNamespace():
		r.readNamespace(ctx, config, o)
	default:
		if o.Cluster, o.err = r.observer.ObserveCluster(ctx, ref.Cluster); o.err == nil {
			lastMetadata = &o.Cluster.Metadata
		}
		o.Rule, o.isNotFound = desired.FindRule(config, ref.Cluster, lastMetadata), resource.GetErrorCode(o.err) == resource.NotFound
		if s.HasNamespaces || len(o.Rule.TargetOrEmpty().Namespaces) > 0 {
			var err error
			o.namespaceStates, err = r.store.ListNamespaces(ctx, ref.Cluster)
			o.Rule.Namespaces, o.Rule.SelectionErr = inventory.ListNamespaceSummaries(o.namespaceStates), cmp.Or(o.Rule.SelectionErr, err)
		}
	}
	o.at = r.Clock.Now()
	return o
}

func (r *Reader) readNamespace(ctx context.Context, config state.StoredConfig, o *Observation) {
	var (
		ref       = o.state.Target
		parent    desired.Parent
		statusErr error
		reads     sync.WaitGroup
	)
	reads.Go(func() {
		var entry state.Entry
		entry, statusErr = r.clusterStatuses.GetRecent(ref.Cluster, r.Clock.Now(), maxSharedReadAge, func() (state.Entry, error) {
			return r.store.GetEntry(ctx, resource.NewClusterRef(ref.Cluster))
		})
		parent.Status = entry.Status
	})
	observed, err := r.getSharedCluster(ctx, ref.Cluster)
	o.isNotFound = resource.GetErrorCode(err) == resource.NotFound
	var namespaces []cluster.Namespace
	if err == nil {
		parent.Metadata = &observed.Metadata
		namespaces, err = r.listSharedNamespaces(ctx, observed)
	}
	reads.Wait()
	index := slices.IndexFunc(namespaces, func(namespace cluster.Namespace) bool { return namespace.Name == ref.Namespace })
	switch o.err = cmp.Or(err, statusErr); {
	case o.isNotFound:
	case o.err != nil:
		parent.ListErr = o.err
	case index < 0:
		o.isNotFound, o.err = true, resource.NewErrorf(resource.NotFound, "cluster %s has no namespace %s", ref.Cluster, ref.Namespace)
	default:
		o.Cluster, parent.Namespace = observed, &namespaces[index]
	}
	o.Rule = desired.FindNamespaceRule(config, ref, parent)
}

func (r *Reader) getSharedCluster(ctx context.Context, ref cluster.Ref) (*cluster.Cluster, error) {
	return r.clusters.GetRecent(ref, r.Clock.Now(), maxSharedReadAge, func() (*cluster.Cluster, error) { return r.GKE.GetCluster(ctx, ref) })
}

func (r *Reader) listSharedNamespaces(ctx context.Context, observed *cluster.Cluster) ([]cluster.Namespace, error) {
	return r.namespaces.GetRecent(observed.Ref, r.Clock.Now(), maxSharedReadAge, func() ([]cluster.Namespace, error) { return r.ListNamespaces(ctx, observed.Metadata) })
}
