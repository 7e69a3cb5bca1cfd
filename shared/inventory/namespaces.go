package inventory

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/desired"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/state"
)

// ListNamespaceSummaries returns the sorted summaries in the states of one cluster's namespace targets.
func ListNamespaceSummaries(states map[resource.Ref]state.Entry) (summaries []desired.NamespaceSummary) {
	for _, ref := range slices.SortedFunc(maps.Keys(states), resource.Ref.Compare) {
		summaries = append(summaries, desired.NamespaceSummary{Name: ref.Namespace, Summary: states[ref].Summary})
	}
	return summaries
}

// needsNamespaces reports whether the cluster may have namespace targets in the lister's scope.
func (l Lister) needsNamespaces(parent Entry) bool {
	if l.scope.Cluster != "" && (l.scope.Namespace == "" || !l.scope.MatchesCluster(parent.Ref.Cluster)) {
		return false
	}
	return len(parent.Desired.Namespaces) > 0 || len(parent.Desired.TargetOrEmpty().Namespaces) > 0
}

// listNamespaceTargets calls Kubernetes only if the config has namespace entries for the cluster.
func (l Lister) listNamespaceTargets(ctx context.Context, parent Entry, states map[resource.Ref]state.Entry) (entries []Entry, err error) {
	var namespaces []cluster.Namespace
	isListed := parent.Desired.Metadata != nil && len(parent.Desired.TargetOrEmpty().Namespaces) > 0
	if isListed {
		namespaces, err = l.ListNamespaces(ctx, parent.Ref.Cluster)
	}
	listErr := cmp.Or(err, parent.ListErr)
	entries = l.JoinNamespaces(parent.Desired.Rule, parent.Stored.Status, namespaces, listErr, states)
	for i := range entries {
		if entry := &entries[i]; entry.Desired.Metadata == nil {
			entry.ListErr, entry.Absent = listErr, parent.Absent || isListed && err == nil
		}
	}
	return entries, err
}

// JoinNamespaces returns the sorted entries of the namespaces that the config selects or that are in
// states. parent and status describe their cluster, and listErr is why namespaces is unknown.
func (l Lister) JoinNamespaces(parent desired.Rule, status state.Status, namespaces []cluster.Namespace, listErr error, states map[resource.Ref]state.Entry) (entries []Entry) {
	listed := map[resource.Ref]*cluster.Namespace{}
	for ref := range states {
		listed[ref] = nil
	}
	for i, namespace := range namespaces {
		listed[resource.Ref{Cluster: parent.Ref.Cluster, Namespace: namespace.Name}] = &namespaces[i]
	}
	for _, ref := range slices.SortedFunc(maps.Keys(listed), resource.Ref.Compare) {
		rule := desired.FindNamespaceRule(l.Config, ref, desired.Parent{Metadata: parent.Metadata, Status: status, Namespace: listed[ref], ListErr: listErr})
		if stored, hasState := states[ref]; hasState || rule.IsSelected() {
			entries = append(entries, l.newEntry(rule, stored))
		}
	}
	return entries
}
