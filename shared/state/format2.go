package state

import (
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/request"
	"example.com/curfew/shared/resource"
)

// A released format is frozen: no key may be added, removed or renamed. Format 2 only
// adds optional keys to format 1, so these types decode both. The types of package audit
// that they contain are the audit record's own stored format.
type (
	stateV2 struct {
		Format         int                  `json:"format"`
		Target         resource.Ref         `json:"cluster"`
		Status         statusV2             `json:",embed"`
		Saved          nodePoolsV2          `json:"saved"`
		Workloads      snapshotSetV2        `json:"workloads,omitzero"`
		Databases      snapshotSetV2        `json:"databases,omitzero"`
		VMs            snapshotSetV2        `json:"vms,omitzero"`
		Progress       transitionProgressV2 `json:"progress,omitzero"`
		Origin         audit.Origin         `json:"origin,omitzero"`
		NodesRunningAt time.Time            `json:"running,omitzero"`
		Groups         map[string]string    `json:"groups,omitempty"`
		Unverified     bool                 `json:"unverified,omitzero"`
		Seq            int64                `json:"seq"`
		Outbox         audit.Outbox         `json:"outbox,omitzero"`
		Corruption     *corruptionV2        `json:"damage,omitzero"`
	}
	transitionProgressV2 struct {
		StartedAt   time.Time       `json:"started_at,omitzero"`
		DoneKinds   []resource.Kind `json:"done,omitempty"`
		HasTimedOut bool            `json:"timed_out,omitzero"`
	}
	summaryV2 struct {
		Format            int           `json:"format"`
		Status            statusV2      `json:",embed"`
		NeedsRestore      bool          `json:"owes,omitzero"`
		SnapshotMissing   bool          `json:"lost,omitzero"`
		HasPendingChanges bool          `json:"following,omitzero"`
		RecheckAt         time.Time     `json:"recheck_at,omitzero"`
		OldestRecordAt    time.Time     `json:"backlog,omitzero"`
		OutboxStalledAt   time.Time     `json:"stalled,omitzero"`
		FlushAt           time.Time     `json:"flush_at,omitzero"`
		Corruption        *corruptionV2 `json:"damage,omitzero"`
	}
	statusV2 struct {
		ClusterID           string        `json:"cluster_id,omitzero"`
		Phase               Phase         `json:"phase"`
		Membership          membershipV2  `json:",embed"`
		Requests            holdsV2       `json:"requests,omitzero"`
		EndedAt             time.Time     `json:"ended,omitzero"`
		DueAt               time.Time     `json:"due,omitzero"`
		DryRunAsleep        bool          `json:"pretending,omitzero"`
		WakeAt              time.Time     `json:"wake_at,omitzero"`
		ReadyBy             time.Time     `json:"ready_by,omitzero"`
		InfrastructureOnly  bool          `json:"infrastructure_only,omitzero"`
		InfrastructureReady bool          `json:"infrastructure_ready,omitzero"`
		Lease               leaseV2       `json:"lease,omitzero"`
		WakeCheck           wakeCheckV2   `json:"watch,omitzero"`
		Conditions          []conditionV2 `json:"waiting,omitempty"`
	}
	membershipV2 struct {
		Managed       bool      `json:"managed"`
		Schedule      string    `json:"schedule,omitzero"`
		JoinedAt      time.Time `json:"enrolled,omitzero"`
		Team          string    `json:"team,omitzero"`
		HasNamespaces bool      `json:"has_namespaces,omitzero"`
	}
	holdsV2 struct {
		List                        []holdV2         `json:"holds,omitempty"`
		CancelledBefore             stampV2          `json:"cancelled_before,omitzero"`
		UntimedWakesCancelledBefore stampV2          `json:"swept_before,omitzero"`
		Superseded                  []holdV2         `json:"superseded,omitempty"`
		Cancellations               []cancellationV2 `json:"cancellations,omitempty"`
	}
	cancellationV2 struct {
		Stamp  stampV2 `json:",embed"`
		HoldID string  `json:"hold_id"`
	}
	holdV2 struct {
		Stamp           stampV2      `json:",embed"`
		Kind            request.Kind `json:"kind"`
		From            time.Time    `json:"from,omitzero"`
		Start           time.Time    `json:"start,omitzero"`
		Until           time.Time    `json:"until,omitzero"`
		HasExplicitEnd  bool         `json:"timed,omitzero"`
		IsEndUnresolved bool         `json:"open,omitzero"`
		NamesTarget     bool         `json:"named,omitzero"`
		Actor           string       `json:"actor,omitzero"`
		Reason          string       `json:"reason,omitzero"`
		Verified        bool         `json:"verified,omitzero"`
	}
	stampV2 struct {
		ID        string    `json:"id"`
		Published time.Time `json:"published"`
	}
	leaseV2 struct {
		Holder string    `json:"holder"`
		Until  time.Time `json:"until"`
	}
	wakeCheckV2 struct {
		LastSuccessAt time.Time `json:"seen,omitzero"`
		NextAt        time.Time `json:"next,omitzero"`
		Inconclusive  bool      `json:"missed,omitzero"`
		Failure       string    `json:"failure,omitzero"`
		RunningPools  []string  `json:"regrown,omitempty"`
	}
	conditionV2 struct {
		Resource string          `json:"pool,omitzero"`
		Reason   resource.Reason `json:"reason,omitzero"`
		Message  string          `json:"text"`
	}
	corruptionV2 struct {
		Generation int64  `json:"generation,string"`
		Error      string `json:"error"`
	}
)

func encodeStateV2(s *State) stateV2 {
	return stateV2{
		FormatVersion, s.Target, encodeStatusV2(s.Status), encodeNodePoolsV2(s.NodePools),
		encodeSnapshotSetV2(s.Workloads), encodeSnapshotSetV2(s.Databases), encodeSnapshotSetV2(s.VMs), transitionProgressV2(s.Progress),
		s.Origin, s.NodesRunningAt, s.Groups, s.Unverified, s.Seq, s.Outbox, (*corruptionV2)(s.Corruption),
	}
}

func (s *stateV2) decode() *State {
	return &State{
		s.Target, s.Status.decode(), s.Saved.decode(), s.Workloads.decode(), s.Databases.decode(), s.VMs.decode(), Progress(s.Progress),
		s.Origin, s.NodesRunningAt, s.Groups, s.Unverified, s.Seq, s.Outbox, (*Corruption)(s.Corruption),
	}
}

func encodeSummaryV2(s Summary) summaryV2 {
	return summaryV2{
		FormatVersion, encodeStatusV2(s.Status), s.NeedsRestore, s.SnapshotMissing, s.HasPendingChanges,
		s.RecheckAt, s.OldestRecordAt, s.OutboxStalledAt, s.FlushAt, (*corruptionV2)(s.Corruption),
	}
}

func (s summaryV2) decode() Summary {
	return Summary{
		s.Status.decode(), s.NeedsRestore, s.SnapshotMissing, s.HasPendingChanges,
		s.RecheckAt, s.OldestRecordAt, s.OutboxStalledAt, s.FlushAt, (*Corruption)(s.Corruption), s.Format,
	}
}

func encodeStatusV2(s Status) statusV2 {
	return statusV2{
		s.ClusterID, s.Phase, membershipV2(s.Membership), encodeHoldsV2(s.Requests), s.EndedAt, s.DueAt, s.DryRunAsleep, s.WakeAt, s.ReadyBy,
		s.InfrastructureOnly, s.InfrastructureReady, leaseV2(s.Lease), wakeCheckV2(s.WakeCheck), convertSlice(s.Conditions, func(c resource.Condition) conditionV2 { return conditionV2(c) }),
	}
}

func (s statusV2) decode() Status {
	return Status{
		s.ClusterID, s.Phase, Membership(s.Membership), s.Requests.decode(), s.EndedAt, s.DueAt, s.DryRunAsleep, s.WakeAt, s.ReadyBy,
		s.InfrastructureOnly, s.InfrastructureReady, Lease(s.Lease), WakeCheck(s.WakeCheck), convertSlice(s.Conditions, func(c conditionV2) resource.Condition { return resource.Condition(c) }),
	}
}

func encodeHoldsV2(h request.Holds) holdsV2 {
	return holdsV2{
		convertSlice(h.List, encodeHoldV2), stampV2(h.CancelledBefore), stampV2(h.UntimedWakesCancelledBefore), convertSlice(h.Superseded, encodeHoldV2),
		convertSlice(h.Cancellations, func(c request.Cancellation) cancellationV2 { return cancellationV2{stampV2(c.Stamp), c.HoldID} }),
	}
}

func (h holdsV2) decode() request.Holds {
	return request.Holds{
		List: convertSlice(h.List, holdV2.decode), Superseded: convertSlice(h.Superseded, holdV2.decode),
		CancelledBefore: request.Stamp(h.CancelledBefore), UntimedWakesCancelledBefore: request.Stamp(h.UntimedWakesCancelledBefore),
		Cancellations: convertSlice(h.Cancellations, func(c cancellationV2) request.Cancellation {
			return request.Cancellation{Stamp: request.Stamp(c.Stamp), HoldID: c.HoldID}
		}),
	}
}

func encodeHoldV2(h request.Hold) holdV2 {
	return holdV2{stampV2(h.Stamp), h.Kind, h.From, h.Start, h.Until, h.HasExplicitEnd, h.IsEndUnresolved, h.NamesTarget, h.Actor, h.Reason, h.Verified}
}

func (h holdV2) decode() request.Hold {
	return request.Hold{
		Stamp: request.Stamp(h.Stamp), Kind: h.Kind, From: h.From, Start: h.Start, Until: h.Until, HasExplicitEnd: h.HasExplicitEnd,
		IsEndUnresolved: h.IsEndUnresolved, NamesTarget: h.NamesTarget, Actor: h.Actor, Reason: h.Reason, Verified: h.Verified,
	}
}

// convertSlice returns nil for an empty slice, so that omitzero omits its parent.
func convertSlice[From, To any](items []From, convert func(From) To) (converted []To) {
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}
