package desired

import (
	"example.com/curfew/shared/schedule"
	"slices"
	"time"

	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/config"
	"example.com/curfew/shared/request"
	"example.com/curfew/shared/state"
)

// applyClusterSleep adds to a namespace's holds the sleep request that names its
// cluster, if that request is in effect. It overrides the earlier wake requests.
func (d *State) applyClusterSleep(now time.Time) {
	holds := d.Parent.Status.Requests
	wakeHolds, sleepHolds := holds.ListActive(request.KindWake, now), holds.ListActive(request.KindSleep, now)
	index := slices.IndexFunc(sleepHolds, func(hold request.Hold) bool { return hold.NamesTarget })
	if index >= 0 && len(wakeHolds) == 0 {
		sleep := sleepHolds[index]
		d.Holds.List = slices.DeleteFunc(slices.Clone(d.Holds.List), func(hold request.Hold) bool { return hold.Compare(sleep.Stamp) < 0 })
		d.Holds.List = slices.Insert(d.Holds.List, 0, sleep)
	}
	// The end of such a request can be the time at which the namespace became due.
	d.changedAt = holds.GetLastChangeTime(now)
	if index >= 0 && len(wakeHolds) > 0 {
		d.changedAt = schedule.MaxTime(d.changedAt, wakeHolds[0].GetStart())
	}
}

// applyNamespaceNeeds keeps the infrastructure of a cluster that should be asleep awake
// while one of its namespaces is, by a request or by its schedule.
func (d *State) applyNamespaceNeeds(s state.Summary, now time.Time) {
	if d.Awake {
		// A failed read does not wake the other workloads.
		d.InfrastructureOnly = s.InfrastructureOnly && d.Reason == Undetermined && d.Target != nil && s.Corruption == nil
		return
	}
	var needs []State
	for _, namespace := range d.Namespaces {
		if !d.Membership.HasNamespaces || !namespace.Managed || namespace.Phase == state.Gone {
			continue
		}
		switch need := Compute(d.newNamespaceRule(namespace, s), namespace.Summary, now); {
		case !need.Awake:
			d.Since = schedule.MaxTime(d.Since, need.Since)
		case need.Reason == ByRequest || need.Target != nil:
			needs = append(needs, need)
		}
	}
	if len(needs) == 0 {
		return
	}
	first := slices.MinFunc(needs, func(a, b State) int { return a.Since.Compare(b.Since) })
	d.Awake, d.Reason, d.NeededBy, d.Hold = true, ByNamespace, first.Ref.Namespace, first.Hold
	d.InfrastructureOnly, d.ScaleDownAllowed = d.Target != nil, false
	d.Since, d.ReadyBy, d.Next = schedule.MaxTime(d.Since, first.Since), first.ReadyBy, time.Time{}
	if !slices.ContainsFunc(needs, func(need State) bool { return need.Next.IsZero() }) {
		d.Next = slices.MaxFunc(needs, func(a, b State) int { return a.Next.Compare(b.Next) }).Next
	}
}

// newNamespaceRule derives a namespace's rule from its stored schedule, so that
// the cluster's desired state needs no call to Kubernetes.
func (d *State) newNamespaceRule(namespace NamespaceSummary, s state.Summary) Rule {
	rule := Rule{Ref: d.Ref, Metadata: new(cluster.Metadata), ConfigWrittenAt: d.ConfigWrittenAt, Parent: &Parent{Status: s.Status}}
	rule.Ref.Namespace, rule.Parent.Status.Requests = namespace.Name, d.Holds
	if d.Target == nil {
		return rule
	}
	// A stored name that the config no longer has must not count as "always awake".
	if stored := d.Config.Schedules[namespace.Schedule]; stored != nil || d.Target.Schedule == nil {
		rule.Target = &config.Target{Schedule: stored}
	}
	return rule
}
