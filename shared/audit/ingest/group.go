package ingest

import (
	"context"
	"strings"

	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/resource"
)

// findGroupOwner returns the cluster and pool whose state lists group, or the zero Ref.
//
// The Audit function may read state objects but not list them. It tries the
// clusters that match the group's name and then, because GKE truncates long
// names, the clusters in the audit log with the same project and region.
func (r Recorder) findGroupOwner(ctx context.Context, group Group) (cluster.Ref, string, error) {
	ref, pool, err := r.searchCandidates(ctx, group, group.deriveCandidateClusters())
	if err != nil || !ref.IsZero() {
		return ref, pool, err
	}
	candidates, err := r.Rollups.ListClusters(ctx, group.Project, cluster.GetRegion(group.Zone))
	if err != nil {
		return cluster.Ref{}, "", err
	}
	return r.searchCandidates(ctx, group, candidates)
}

func (r Recorder) searchCandidates(ctx context.Context, group Group, candidates map[cluster.Ref]bool) (cluster.Ref, string, error) {
	for ref := range candidates {
		stored, err := r.readState(ctx, resource.NewClusterRef(ref))
		if pool, ok := stored.Groups[group.Name]; err != nil || ok {
			return ref, pool, err
		}
	}
	return cluster.Ref{}, "", nil
}

// deriveCandidateClusters returns every cluster that the name gke-CLUSTER-POOL-HASH-grp can denote.
func (g Group) deriveCandidateClusters() map[cluster.Ref]bool {
	refs := map[cluster.Ref]bool{}
	parts := strings.Split(g.Name, "-")
	for end := 2; end <= len(parts)-3; end++ {
		for _, location := range []string{g.Zone, cluster.GetRegion(g.Zone)} {
			if ref, err := cluster.Parse(g.Project + "/" + location + "/" + strings.Join(parts[1:end], "-")); err == nil {
				refs[ref] = true
			}
		}
	}
	return refs
}
