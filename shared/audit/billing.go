package audit

import (
	"cmp"
	"slices"
)

// The values of [Record.Kind] that are not Kubernetes kinds. States have the same values.
const (
	DatabaseKind = "database"
	VMKind       = "vm"
)

// ResourceKey identifies a workload, a database or a VM within its target.
type ResourceKey struct{ Kind, Namespace, Name string }

// GetResourceKey returns the key of the resource that r describes.
func (r Record) GetResourceKey() ResourceKey { return ResourceKey{r.Kind, r.Namespace, r.Resource} }

// ToBillingChange reduces a record of a workload, a database or a VM to its effect on the bill:
//
//   - [Stop]: curfew stopped the resource at Time, or would have in a dry run.
//   - [Start]: curfew or someone else started it at StartedAt.
//   - [Difference]: it was found running or deleted at Time.
//
// It reports false if r has no effect, like a change of a workload whose nodes are billed instead.
func (r Record) ToBillingChange() (Record, bool) {
	change := Record{
		Time: r.Time, Cluster: r.Cluster, Target: r.Target, Seq: r.Seq, Action: r.Action, Outcome: r.Outcome, Cause: r.Cause,
		Kind: r.Kind, Namespace: r.Namespace, Resource: r.Resource,
	}
	switch {
	case r.Action == Difference:
		return change, r.Usage != Usage{} // the record of a skipped resource has none
	case r.Action.ChangesWorkload() && r.Usage == Usage{}, r.Outcome == Failed:
		return Record{}, false
	case r.Action == Stop, r.IsWorkloadStop():
		change.Action, change.Usage, change.Machine, change.Schedule = Stop, r.Usage, r.Machine, r.Schedule
		return change, r.Cause != External && r.Outcome != Unknown
	}
	change.Action, change.StartedAt = Start, cmp.Or(r.StartedAt, r.Time)
	return change, r.Outcome != DryRun
}

// ChangesWorkload reports whether a is a change of a Kubernetes object.
func (a Action) ChangesWorkload() bool { return a == Scale || a == Suspend }

// IsWorkloadStop reports whether r scales a workload to zero, or suspends, pauses or hibernates it.
func (r Record) IsWorkloadStop() bool {
	return r.Action.ChangesWorkload() && slices.Contains([]string{"0", "true", "on", "disabled"}, r.After.Value)
}

// IsFullWake reports whether r is a completed wake that left no resource of its target stopped.
func (r Record) IsFullWake() bool { return r.Is(Wake, Succeeded) && !r.InfrastructureOnly }

// EndsDryRunSleep reports whether r is the dry run of a full wake, or a real sleep or wake.
func (r Record) EndsDryRunSleep() bool {
	if r.Outcome == DryRun {
		return r.Action == Wake && !r.InfrastructureOnly
	}
	return r.Action == Sleep || r.Action == Wake
}
