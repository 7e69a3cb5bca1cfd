package controller

import (
	"context"

	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/format"
	"example.com/curfew/shared/inventory"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/state"
)

// awaitNamespaces keeps a cluster's nodes and databases running until its namespace targets are asleep.
func (t *transitionStep) awaitNamespaces(ctx context.Context) {
	s, o := t.item.state, t.observation
	if !s.HasNamespaces || s.Progress.IsDone(resource.Namespaces) {
		return
	}
	if o.err != nil {
		t.fail("the cluster", o.err)
		return
	}
	namespaces, err := t.runner.listSharedNamespaces(ctx, o.Cluster)
	if err != nil {
		t.fail("the namespaces", err)
		return
	}
	var awake []string
	lister := inventory.Lister{Config: t.config, Now: o.at}
	for _, entry := range lister.JoinNamespaces(o.Rule, s.Status, namespaces, nil, o.namespaceStates) {
		if !entry.Desired.IsSelected() || entry.Stored.Phase == state.Asleep && !entry.Stored.HasPendingChanges {
			continue
		}
		awake = append(awake, entry.Ref.Namespace)
		if len(t.Related) < maxBatchSize && !entry.Desired.Awake && entry.Desired.IsDue(deployment.ScaleDown, entry.Stored, o.at) {
			t.Related = append(t.Related, entry.Ref)
		}
	}
	if s.Progress.SetDone(resource.Namespaces, len(awake) == 0); len(awake) > 0 {
		t.await(s.Progress.StartedAt, resource.NewCondition("", resource.ReasonDependencyActive, "waiting for these namespaces to sleep: %s", format.FormatList(awake)))
	}
}

// awaitCluster reports whether the infrastructure of a namespace's cluster is ready.
func (t *transitionStep) awaitCluster() (isReady bool) {
	status, now := t.observation.Rule.Parent.Status, t.observation.at
	if status.CanRunNamespaces() {
		return true
	}
	if status.Phase.IsDown() {
		t.Related = []resource.Ref{resource.NewClusterRef(t.item.ref.Cluster)}
	}
	t.await(now, resource.NewCondition("", resource.ReasonDependencyActive, "waiting for cluster %s, which is %s", t.item.ref.Cluster.Name, status.Phase))
	return false
}
