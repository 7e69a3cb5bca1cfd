package service

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/desired"
	"example.com/curfew/shared/inventory"
	"example.com/curfew/shared/nodepool"
	"example.com/curfew/shared/state"
)

// getDetailedStatus returns the status of one target from its full state and its resources.
func (s *Service) getDetailedStatus(ctx context.Context, lister inventory.Lister, fleet inventory.Inventory, entry inventory.Entry) (TargetStatus, error) {
	var (
		reads      sync.WaitGroup
		observed   *cluster.Cluster
		observeErr error
		operations []cluster.Operation
	)
	if entry.Ref.IsCluster() && !entry.Absent {
		reads.Go(func() {
			if observed, observeErr = s.GKE.ObserveCluster(ctx, entry.Ref.Cluster); observeErr == nil {
				s.GKE.AddBootErrors(ctx, observed)
			}
		})
		reads.Go(func() { operations, _ = s.GKE.ListOperations(ctx, entry.Ref.Cluster) }) // the status is valid without them
	}
	stored, err := s.Store.Load(ctx, entry.Ref)
	if reads.Wait(); err != nil {
		return TargetStatus{}, err
	}
	if observed != nil {
		entry.Desired.Metadata, entry.ListErr = &observed.Metadata, nil
		entry.Desired.Rule = entry.Desired.WithConfig(lister.Config)
	}
	entry.Stored.Summary, entry.Stored.HasSummary = stored.Summary(), true
	entry.Desired = desired.Compute(entry.Desired.Rule, entry.Stored.Summary, lister.Now)
	if _, isOwn := stored.Requests.FindByID(entry.Desired.Hold.ID); !isOwn && entry.Desired.Hold.ID != "" {
		loaded, _ := s.loadHoldActors(ctx, fleet, []inventory.Entry{entry}, lister.Now) // the status is valid without the actor
		entry.Desired.Hold = loaded[0].Desired.Hold
	}

	var status TargetStatus
	if observed.GetReadError() != nil {
		status = newTargetStatus(entry, lister, nil, stored.NodePools)
	} else if status = newTargetStatus(entry, lister, observed, stored.NodePools); status.NodeMismatch != nil {
		s.reportNodeMismatch(ctx, &status, stored.DueAt)
	}
	s.addResources(ctx, &status, entry, stored.State)
	if entry.Ref.IsCluster() {
		namespaces := slices.DeleteFunc(slices.Clone(fleet.Entries), func(other inventory.Entry) bool {
			return other.Ref.Cluster != entry.Ref.Cluster || !other.Ref.IsNamespace() || !other.IsManaged()
		})
		status.Namespaces = s.getFleetStatus(ctx, lister, fleet, namespaces, StatusOptions{SkipNodeCounts: true})
	}
	for _, operation := range operations {
		if !operation.Done {
			status.Operations = append(status.Operations, Operation{operation.Name, operation.Type, operation.Pool})
		}
	}
	switch savedPools := stored.NodePools.Pools; {
	case observeErr != nil:
		status.setUnknown(observeErr)
		// An operator needs the saved sizes to restore the cluster manually.
		for _, name := range slices.Sorted(maps.Keys(savedPools)) {
			status.Pools = append(status.Pools, newPoolStatus(name, savedPools[name]))
		}
	case observed != nil && !observed.Autopilot:
		for _, pool := range observed.Pools {
			status.addPool(pool, entry.Desired.Rule, savedPools[pool.Name])
		}
	}
	return status, nil
}

func (t *TargetStatus) addPool(pool cluster.NodePool, rule desired.Rule, saved *nodepool.PoolState) {
	status := newPoolStatus(pool.Name, saved)
	status.Autoscaling, status.SkipReason = pool.Autoscaling, nodepool.GetSkipReason(pool, rule.TargetOrEmpty().Pools[pool.Name])
	if saved != nil && t.Phase.IsDown() {
		status.SkipReason = cmp.Or(saved.SkipReason, status.SkipReason) // explains why its nodes are running
	}
	if pool.ReadErr != nil {
		t.Error = cmp.Or(t.Error, fmt.Sprintf("reading the size of node pool %s: %v", pool.Name, pool.ReadErr))
	} else {
		status.RunningSizes, status.TargetSizes = pool.RunningSizes(), pool.TargetSizes()
	}
	t.Pools = append(t.Pools, status)
	for _, group := range pool.Groups {
		if group.BootError != "" && t.DesiredPhase == state.Awake {
			t.Problems = append(t.Problems, fmt.Sprintf("node pool %s has %d of %d nodes running in %s: %s",
				pool.Name, group.RunningCount, group.TargetSize, group.Zone, group.BootError))
		}
	}
}

func newPoolStatus(name string, saved *nodepool.PoolState) PoolStatus {
	status := PoolStatus{Name: name}
	if saved != nil && saved.Size.NeedsRestore() {
		status.SavedSizes = saved.Sizes
	}
	if saved != nil && saved.AutoscalingState.NeedsRestore() {
		status.SavedAutoscaling = &saved.Autoscaling
	}
	return status
}
