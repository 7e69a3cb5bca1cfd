package state

import (
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/nodepool"
	"example.com/curfew/shared/resource"
)

// The "saved" object, which stores the state machines as booleans. Format 1 has a subset of its keys. These types are frozen.
type (
	nodePoolsV2 struct {
		Pools             map[string]*poolV2  `json:"pools,omitempty"`
		AutoProvisioning  *autoProvisioningV2 `json:"auto_provisioning,omitzero"`
		SnapshotMissing   bool                `json:"lost,omitzero"`
		Waking            bool                `json:"waking,omitzero"`
		StartedAt         time.Time           `json:"began,omitzero"`
		ChangedAt         time.Time           `json:"changed,omitzero"`
		SleepCompleted    bool                `json:"settled,omitzero"`
		RecheckAt         time.Time           `json:"recheck_at,omitzero"`
		Pending           []pendingChangeV2   `json:"pending,omitempty"`
		ClaimedOperations []string            `json:"claimed,omitempty"`
		Durations         durationsV2         `json:"operation_seconds,omitzero"`
	}
	durationsV2 struct {
		ScaleUp   int64 `json:"scale_up,omitzero"`
		ScaleDown int64 `json:"scale_down,omitzero"`
		Update    int64 `json:"update,omitzero"`
	}
	poolV2 struct {
		Sizes                cluster.ZoneSizes   `json:"nodes"`
		InitialNodeCount     int                 `json:"initial_node_count"`
		Autoscaling          cluster.Autoscaling `json:"autoscaling"`
		Groups               []string            `json:"groups,omitempty"`
		SavedAt              time.Time           `json:"saved_at"`
		AutoscalingDisabled  bool                `json:"paused,omitzero"`
		ScaledDown           bool                `json:"lowered,omitzero"`
		ScaleUpRequested     bool                `json:"raised,omitzero"`
		LastAppliedNodeCount *int                `json:"wrote,omitzero"`
		SleepSize            int                 `json:"night_size,omitzero"`
		SkipReason           string              `json:"skipped,omitzero"`
		Progress             progressV2          `json:"progress,omitzero"`
	}
	progressV2 struct {
		Snapshotted            bool              `json:"seen,omitzero"`
		Modified               bool              `json:"touched,omitzero"`
		AutoscalingDisabled    bool              `json:"paused,omitzero"`
		AutoscalingRestored    bool              `json:"resumed,omitzero"`
		GroupResizeReverted    bool              `json:"undone,omitzero"`
		ResizeWouldRemoveNodes bool              `json:"resize_removes_nodes,omitzero"`
		NodeCountAtFullSize    *int              `json:"node_count_at_full_size,omitzero"`
		Completed              bool              `json:"done,omitzero"`
		PoolResizeCount        int               `json:"resizes,omitzero"`
		GroupResizeCounts      cluster.ZoneSizes `json:"group_resizes,omitempty"`
		ChangedAt              time.Time         `json:"changed,omitzero"`
		IdentityUnknownSince   time.Time         `json:"doubted,omitzero"`
		PoolResizeRetry        retryV2           `json:"resize_trouble,omitzero"`
		GroupResizeRetry       retryV2           `json:"group_trouble,omitzero"`
		AutoscalingRetry       retryV2           `json:"autoscaling_trouble,omitzero"`
	}
	autoProvisioningV2 struct {
		Original             cluster.AutoProvisioning `json:"daytime"`
		Disabled             cluster.AutoProvisioning `json:"night,omitzero"`
		NeedsRestore         bool                     `json:"paused,omitzero"`
		DisabledInTransition bool                     `json:"tonight,omitzero"`
		Retry                retryV2                  `json:"trouble,omitzero"`
	}
	retryV2 struct {
		Error        string              `json:"error"`
		Class        resource.ErrorClass `json:"verdict"`
		FailureCount int                 `json:"tries,omitzero"`
		RetryAt      time.Time           `json:"retry_at,omitzero"`
	}
	pendingChangeV2 struct {
		ID             string        `json:"id"`
		Change         changeV2      `json:"change"`
		IsSleep        bool          `json:"lowers,omitzero"`
		Before         audit.Setting `json:"before"`
		After          audit.Setting `json:"after"`
		Machine        audit.Machine `json:",embed"`
		Origin         audit.Origin  `json:"origin"`
		SentAt         time.Time     `json:"sent"`
		Operation      string        `json:"operation,omitzero"`
		EffectObserved bool          `json:"shown,omitzero"`
		CandidateFound bool          `json:"suspected,omitzero"`
		Untracked      bool          `json:"unheard,omitzero"`
		SupersededAt   time.Time     `json:"overtaken,omitzero"`
	}
	changeV2 struct {
		Kind             cluster.ChangeKind       `json:"action"`
		Pool             string                   `json:"pool,omitzero"`
		Zone             string                   `json:"zone,omitzero"`
		Group            string                   `json:"group,omitzero"`
		NodeCount        int                      `json:"nodes,omitzero"`
		Autoscaling      cluster.Autoscaling      `json:"autoscaling,omitzero"`
		AutoProvisioning cluster.AutoProvisioning `json:"auto_provisioning,omitempty"`
	}
)

func encodeNodePoolsV2(s nodepool.State) nodePoolsV2 {
	stored := nodePoolsV2{
		map[string]*poolV2{}, nil, s.SnapshotMissing, s.Direction == resource.Wake, s.StartedAt, s.ChangedAt,
		s.SleepCompleted, s.RecheckAt, convertSlice(s.Pending, encodePendingChangeV2), s.ClaimedOperations,
		durationsV2{int64(s.Durations.ScaleUp.Seconds()), int64(s.Durations.ScaleDown.Seconds()), int64(s.Durations.Update.Seconds())},
	}
	for name, pool := range s.Pools {
		stored.Pools[name] = encodePoolV2(pool, s.Direction)
	}
	if a := s.AutoProvisioning; a != nil {
		stored.AutoProvisioning = &autoProvisioningV2{a.Original, a.Disabled, a.State.NeedsRestore(), a.State.WasDisabledInTransition(), retryV2(a.Retry)}
	}
	return stored
}

func (s nodePoolsV2) decode() nodepool.State {
	decoded := nodepool.State{
		Pools: map[string]*nodepool.PoolState{}, SnapshotMissing: s.SnapshotMissing, StartedAt: s.StartedAt, ChangedAt: s.ChangedAt,
		SleepCompleted: s.SleepCompleted, RecheckAt: s.RecheckAt, Pending: convertSlice(s.Pending, pendingChangeV2.decode), ClaimedOperations: s.ClaimedOperations,
		Durations: nodepool.OperationDurations{
			ScaleUp: time.Duration(s.Durations.ScaleUp) * time.Second, ScaleDown: time.Duration(s.Durations.ScaleDown) * time.Second, Update: time.Duration(s.Durations.Update) * time.Second,
		},
	}
	if s.Waking {
		decoded.Direction = resource.Wake
	}
	for name, pool := range s.Pools {
		decoded.Pools[name] = pool.decode()
	}
	if a := s.AutoProvisioning; a != nil {
		decoded.AutoProvisioning = &nodepool.AutoProvisioningState{
			Original: a.Original, Disabled: a.Disabled, State: decodeToggleV2(a.NeedsRestore, a.DisabledInTransition, false), Retry: resource.RetryState(a.Retry),
		}
	}
	return decoded
}

func encodePoolV2(s *nodepool.PoolState, direction resource.Direction) *poolV2 {
	p := s.Progress
	return &poolV2{
		s.Sizes, s.InitialNodeCount, s.Autoscaling, s.Groups, s.SavedAt,
		s.AutoscalingState.NeedsRestore(), s.Size.NeedsRestore(), s.Size == nodepool.SizeRestoring,
		s.LastAppliedNodeCount, s.SleepSize, s.SkipReason,
		progressV2{
			s.Stage >= nodepool.StageSnapshotted && direction == resource.Sleep, s.WasModified(),
			s.AutoscalingState.WasDisabledInTransition(), s.AutoscalingState == nodepool.ToggleRestored,
			p.GroupResizeReverted, p.ResizeWouldRemoveNodes, p.NodeCountAtFullSize, s.Stage == nodepool.StageCompleted,
			p.PoolResizeCount, p.GroupResizeCounts, p.ChangedAt, p.IdentityUnknownSince,
			retryV2(p.PoolResizeRetry), retryV2(p.GroupResizeRetry), retryV2(p.AutoscalingRetry),
		},
	}
}

func (s *poolV2) decode() *nodepool.PoolState {
	p := s.Progress
	decoded := &nodepool.PoolState{
		Sizes: s.Sizes, InitialNodeCount: s.InitialNodeCount, Autoscaling: s.Autoscaling, Groups: s.Groups, SavedAt: s.SavedAt,
		AutoscalingState:     decodeToggleV2(s.AutoscalingDisabled, p.AutoscalingDisabled, p.AutoscalingRestored),
		LastAppliedNodeCount: s.LastAppliedNodeCount, SleepSize: s.SleepSize, SkipReason: s.SkipReason,
		Progress: nodepool.Progress{
			PoolResizeCount: p.PoolResizeCount, GroupResizeCounts: p.GroupResizeCounts, GroupResizeReverted: p.GroupResizeReverted,
			ResizeWouldRemoveNodes: p.ResizeWouldRemoveNodes, NodeCountAtFullSize: p.NodeCountAtFullSize,
			ChangedAt: p.ChangedAt, IdentityUnknownSince: p.IdentityUnknownSince, PoolResizeRetry: resource.RetryState(p.PoolResizeRetry),
			GroupResizeRetry: resource.RetryState(p.GroupResizeRetry), AutoscalingRetry: resource.RetryState(p.AutoscalingRetry),
		},
	}
	switch {
	case s.ScaledDown && s.ScaleUpRequested:
		decoded.Size = nodepool.SizeRestoring
	case s.ScaledDown:
		decoded.Size = nodepool.SizeScaledDown
	}
	switch {
	case p.Completed:
		decoded.Stage = nodepool.StageCompleted
	case p.Modified:
		decoded.Stage = nodepool.StageModified
	case p.Snapshotted:
		decoded.Stage = nodepool.StageSnapshotted
	}
	return decoded
}

func decodeToggleV2(needsRestore, disabledInTransition, restored bool) nodepool.ToggleState {
	switch {
	case needsRestore && disabledInTransition:
		return nodepool.ToggleDisabled
	case needsRestore:
		return nodepool.ToggleDisabledEarlier
	case disabledInTransition:
		return nodepool.ToggleOverridden
	case restored:
		return nodepool.ToggleRestored
	}
	return nodepool.ToggleOriginal
}

func encodePendingChangeV2(c nodepool.PendingChange) pendingChangeV2 {
	return pendingChangeV2{
		c.ID, changeV2(c.Change), c.Direction == resource.Sleep, c.Before, c.After, c.Machine, c.Origin, c.SentAt,
		c.Operation, c.EffectObserved, c.State == resource.CandidateFound, c.State == resource.Untracked, c.SupersededAt,
	}
}

func (c pendingChangeV2) decode() nodepool.PendingChange {
	decoded := nodepool.PendingChange{
		ID: c.ID, Change: cluster.Change(c.Change), Before: c.Before, After: c.After, Machine: c.Machine, Origin: c.Origin,
		SentAt: c.SentAt, Operation: c.Operation, EffectObserved: c.EffectObserved, SupersededAt: c.SupersededAt,
	}
	if !c.IsSleep {
		decoded.Direction = resource.Wake
	}
	switch {
	case c.Operation != "" && c.Untracked:
		decoded.State = resource.Untracked
	case c.Operation != "":
		decoded.State = resource.Running
	case c.CandidateFound:
		decoded.State = resource.CandidateFound
	}
	return decoded
}
