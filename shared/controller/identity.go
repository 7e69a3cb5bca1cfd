package controller

import (
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/nodepool"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/snapshot"
	"example.com/curfew/shared/state"
)

var errPredecessorPending = &resource.Error{Code: resource.NotFound, Message: "changes to a deleted cluster with the same name are still pending"}

// handleDeletion sets Phase to Gone if the cluster or the namespace does not exist, or its ID
// differs from the stored one. The databases and VMs of a deleted cluster are woken first.
func (item *workItem) handleDeletion(o *Observation) {
	s := item.state
	var condition resource.Condition
	switch {
	case o.isNotFound: // the snapshots are kept, in case the response is wrong
		condition = resource.NewCondition("", resource.ReasonDeleted, "the %s no longer exists", item.ref.Noun())
	case item.wasRecreated(o):
		condition = resource.NewCondition("", resource.ReasonRecreated, "the %s was recreated, so its snapshot no longer applies", item.ref.Noun())
	default:
		return
	}
	for _, k := range item.kinds.filter(func(k *kind) bool { return isInCluster(k.name) }) {
		item.addRecords(k.HandleDeletion(o.at))
	}
	needsWake := o.isNotFound && (!s.Databases.IsEmpty() || !s.VMs.IsEmpty())
	if needsWake && s.Phase == state.Waking && s.Progress.IsDone(resource.NodePools) && s.Progress.IsDone(resource.Workloads) {
		return
	}
	if s.Phase != state.Awake && s.Phase != state.Gone || s.InfrastructureOnly {
		item.recordDifferences(o.at, condition)
		// This record ends the sleep, so that the report counts no further savings.
		s.AddRecord(audit.Record{Time: o.at, Action: audit.Wake, Outcome: audit.Failed, Error: condition.Message, Origin: item.newDefaultOrigin()})
	}
	s.Phase, s.InfrastructureOnly, s.Conditions, s.WakeCheck = state.Gone, false, nil, state.WakeCheck{}
	if needsWake {
		s.Origin, s.DueAt, s.ReadyBy, s.WakeAt = item.newDefaultOrigin(), o.at, time.Time{}, time.Time{}
		item.enterPhase(state.Waking, false, o.at)
		s.Progress.DoneKinds = []resource.Kind{resource.NodePools, resource.Workloads}
	}
	if !o.isNotFound && len(s.NodePools.Pending) > 0 {
		o.Cluster, o.err = nil, errPredecessorPending
	}
}

func (item *workItem) wasRecreated(o *Observation) bool {
	return o.err == nil && item.state.ClusterID != "" && item.state.ClusterID != o.Rule.Metadata.ID
}

// syncIdentity makes the state describe the cluster or the namespace that exists now.
func (item *workItem) syncIdentity(o *Observation) {
	s := item.state
	if s.Recovery != "" && (s.Phase != state.Gone && s.Phase != state.Awake || s.Corruption != nil) {
		item.recordDifferences(o.at, resource.Condition{Reason: resource.ReasonStateRecovered, Message: s.Recovery})
	}
	if o.err != nil {
		return
	}
	if item.wasRecreated(o) {
		s.Status = state.Status{Phase: state.Gone, Requests: s.Requests.DropPublishedBefore(o.Rule.Metadata.Created), Lease: s.Lease}
		s.NodePools, s.Workloads, s.Origin, s.Unverified = nodepool.State{}, snapshot.Set{}, audit.Origin{}, false
	}
	if s.Phase == state.Gone {
		s.Phase = state.Awake
		if s.NeedsRestore() {
			item.markAsleep(o.at)
		}
	}
	if s.ClusterID = o.Rule.Metadata.ID; o.getPools() == nil {
		s.Unverified = false
		return
	}
	s.Groups = map[string]string{}
	for _, pool := range o.Cluster.Pools {
		for _, group := range pool.Groups {
			s.Groups[group.Name] = pool.Name
		}
	}
	if s.Unverified && o.Rule.SelectionErr == nil && o.Cluster.GetReadError() == nil {
		s.Unverified = false
		item.detectUnrecordedSleep(o)
	}
}

func (item *workItem) detectUnrecordedSleep(o *Observation) {
	rule := o.Rule
	if rule.Target == nil || rule.Exemption != "" || rule.Target.DryRun || o.Cluster.Autopilot {
		return
	}
	if plan, isAsleep := nodepool.DetectUnrecordedSleep(nodepool.Input{Cluster: o.Cluster, Target: *rule.Target, State: item.state.NodePools, Now: o.at}); isAsleep {
		item.state.NodePools = plan.State
		item.markAsleep(o.at)
		item.recordDifferences(o.at, plan.Differences...)
	}
}

func (item *workItem) markAsleep(now time.Time) {
	item.state.EndedAt = now
	item.enterPhase(state.Asleep, false, now)
}
