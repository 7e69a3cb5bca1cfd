package service

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/desired"
	"example.com/curfew/shared/format"
	"example.com/curfew/shared/inventory"
	"example.com/curfew/shared/nodepool"
	"example.com/curfew/shared/parallel"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/state"
	"example.com/curfew/shared/store"
)

const (
	// maxActorLookups limits the clusters for which one fleet status queries the audit log.
	maxActorLookups = 10
	// actorLookbackPeriod is the audit period to search for a cluster that has had no transition.
	actorLookbackPeriod = 7 * 24 * time.Hour
)

// observeFleet returns the clusters of entries with their node counts, and an error for each project that
// could not be read. Per project it makes one GKE call and one Compute list call per zone.
func (s *Service) observeFleet(ctx context.Context, entries []inventory.Entry) (map[cluster.Ref]*cluster.Cluster, map[string]error) {
	entries = slices.DeleteFunc(slices.Clone(entries), func(entry inventory.Entry) bool {
		return !entry.Ref.IsCluster() || entry.Absent || entry.ListErr != nil
	})
	return s.listPools(ctx, entries, s.GKE.ReadSizesByZone)
}

// listPools returns the clusters of entries with their node pools, with one GKE call per project.
// If readSizes is non-nil, it is called concurrently with each project's clusters.
func (s *Service) listPools(ctx context.Context, entries []inventory.Entry, readSizes func(context.Context, string, []*cluster.Cluster)) (map[cluster.Ref]*cluster.Cluster, map[string]error) {
	refsByProject := map[string][]cluster.Ref{}
	for _, entry := range entries {
		refsByProject[entry.Ref.Cluster.Project] = append(refsByProject[entry.Ref.Cluster.Project], entry.Ref.Cluster)
	}
	projects := slices.Collect(maps.Keys(refsByProject))
	lists, errs := make([][]*cluster.Cluster, len(projects)), make([]error, len(projects))
	parallel.ForEach(projects, maxConcurrentProjectLists, func(index int, project string) {
		var listed map[cluster.Ref]*cluster.Cluster
		listed, errs[index] = s.GKE.ListClustersWithPools(ctx, project)
		for _, ref := range refsByProject[project] {
			if listed[ref] != nil {
				lists[index] = append(lists[index], listed[ref])
			}
		}
		if readSizes != nil {
			readSizes(ctx, project, lists[index])
		}
	})
	clusters, projectErrors := map[cluster.Ref]*cluster.Cluster{}, map[string]error{}
	for index, project := range projects {
		for _, observed := range lists[index] {
			clusters[observed.Ref] = observed
		}
		if errs[index] != nil {
			projectErrors[project] = errs[index]
		}
	}
	return clusters, projectErrors
}

// getFleetStatus returns the status of each entry. It loads one state object for each
// distinct hold, and that of each cluster for which [mayHaveScaledUp] is true.
func (s *Service) getFleetStatus(ctx context.Context, lister inventory.Lister, fleet inventory.Inventory, entries []inventory.Entry, options StatusOptions) []TargetStatus {
	var observations map[cluster.Ref]*cluster.Cluster
	var projectErrors map[string]error
	if !options.SkipNodeCounts {
		observations, projectErrors = s.observeFleet(ctx, entries)
	}
	entries, holdErr := s.loadHoldActors(ctx, fleet, entries, lister.Now)
	statuses := make([]TargetStatus, len(entries))
	parallel.ForEach(entries, maxConcurrentClusterReads, func(index int, entry inventory.Entry) {
		var observed *cluster.Cluster
		var err error
		if entry.Ref.IsCluster() {
			observed = observations[entry.Ref.Cluster]
			err = cmp.Or(projectErrors[entry.Ref.Cluster.Project], observed.GetReadError())
		}
		var saved nodepool.State
		if err == nil && mayHaveScaledUp(entry, observed) {
			var stored *store.VersionedState
			if stored, err = s.Store.Load(ctx, entry.Ref); err == nil {
				saved, entry.Stored.Summary = stored.NodePools, stored.Summary() // a wake may have started since the listing
				entry.Desired = desired.Compute(entry.Desired.Rule, entry.Stored.Summary, lister.Now)
			}
		}
		if err != nil {
			observed = nil
		}
		if statuses[index] = newTargetStatus(entry, lister, observed, saved); err != nil {
			statuses[index].Error = cmp.Or(statuses[index].Error, "reading the node counts: "+err.Error())
		} else if holdErr != nil && len(statuses[index].Holds) > 0 {
			statuses[index].Error = cmp.Or(statuses[index].Error, holdErr.Error())
		}
	})
	var mismatched []int
	for index, status := range statuses {
		if status.NodeMismatch != nil {
			mismatched = append(mismatched, index)
		}
	}
	parallel.ForEach(mismatched, maxActorLookups, func(rank, index int) {
		if rank < maxActorLookups {
			s.reportNodeMismatch(ctx, &statuses[index], entries[index].Stored.DueAt)
		} else {
			statuses[index].addMismatchProblem("run `curfew status " + statuses[index].Target.String() + "` to see the actor")
		}
	})
	return statuses
}

// mayHaveScaledUp reports whether a sleeping cluster's state object is needed to explain its nodes.
// The scale-up of a skipped pool is visible only there, so it is left to the wake readiness check.
func mayHaveScaledUp(entry inventory.Entry, observed *cluster.Cluster) bool {
	exceedsNightSize := func(pool cluster.NodePool) bool {
		rule := entry.Desired.TargetOrEmpty().Pools[pool.Name]
		return nodepool.GetSkipReason(pool, rule) == "" && pool.TargetSizes().Max() > rule.NightSize
	}
	return observed != nil && entry.Stored.Phase == state.Asleep &&
		(len(entry.Stored.WakeCheck.RunningPools) > 0 || slices.ContainsFunc(observed.Pools, exceedsNightSize))
}

// nodeCounts are the totals of a cluster's node pools.
type nodeCounts struct {
	running, target int
	// isIdle means that an autoscaler has scaled the cluster to zero, and adds nodes on demand.
	isIdle bool
}

func countNodes(observed *cluster.Cluster) (counts nodeCounts) {
	autoscales := observed.AutoProvisioning.IsEnabled()
	for _, pool := range observed.Pools {
		counts.running += pool.RunningSizes().Total()
		counts.target += pool.TargetSizes().Total()
		autoscales = autoscales || pool.Autoscaling.Enabled
	}
	counts.isIdle = autoscales && counts.target == 0
	return counts
}

// compareNodes sets RunningNodeCount, and NodeMismatch if the nodes contradict the stored phase.
func (t *TargetStatus) compareNodes(entry inventory.Entry, observed *cluster.Cluster, saved nodepool.State) {
	counts := countNodes(observed)
	t.RunningNodeCount = &counts.running
	if conditions := saved.ListRunningPools(observed); len(conditions) > 0 && t.Phase == state.Asleep && !entry.Desired.Awake {
		t.NodeMismatch = &NodeMismatch{Kind: MismatchRunningWhileAsleep, description: "node pool " + conditions.String()}
		for _, condition := range conditions {
			t.NodeMismatch.Pools = append(t.NodeMismatch.Pools, condition.Resource)
		}
	} else if t.Phase == state.Awake && t.DesiredPhase == state.Awake && entry.Desired.Exemption == "" && counts.running == 0 && !counts.isIdle {
		t.NodeMismatch = &NodeMismatch{Kind: MismatchEmptyWhileAwake}
	}
}

// reportNodeMismatch adds the problem for status.NodeMismatch, with the actors of the
// external changes since transitionAt, the start of the last sleep or wake.
func (s *Service) reportNodeMismatch(ctx context.Context, status *TargetStatus, transitionAt time.Time) {
	mismatch := status.NodeMismatch
	query := HistoryQuery{Targets: []resource.Ref{status.Target}, Cause: audit.External, Since: cmp.Or(transitionAt, status.LocalNow.Add(-actorLookbackPeriod))}
	history, err := QueryHistory(ctx, s.Rollups.Archive, query)
	for _, record := range history.Records {
		isRelevant := record.Action == audit.AutoProvisioning || len(mismatch.Pools) == 0 || slices.Contains(mismatch.Pools, record.Pool)
		if isRelevant && record.Outcome != audit.Failed && record.Actor != "" && !slices.Contains(mismatch.Actors, record.Actor) {
			mismatch.Actors = append(mismatch.Actors, record.Actor)
		}
	}
	switch {
	case len(mismatch.Actors) > 0:
		status.addMismatchProblem("modified by " + format.FormatList(mismatch.Actors))
	case err != nil:
		status.addMismatchProblem("cannot read the actor from the audit log: " + err.Error())
	default:
		status.addMismatchProblem("actor unknown (no external audit record: an autoscaler, a delayed log entry or no log sink)")
	}
}

func (t *TargetStatus) addMismatchProblem(attribution string) {
	problem := fmt.Sprintf("no nodes are running although the cluster should be awake; %s. Resize a node pool to restore it", attribution)
	if t.NodeMismatch.Kind == MismatchRunningWhileAsleep {
		problem = fmt.Sprintf("%s; %s. `curfew sleep %s` scales down the pools that are not skipped", t.NodeMismatch.description, attribution, t.Target)
	}
	t.Problems = append(t.Problems, problem)
}
