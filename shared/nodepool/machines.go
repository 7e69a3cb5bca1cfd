package nodepool

import "example.com/curfew/shared/resource"

// event is an input of the state machines in this file. A machine ignores the
// events that its next method does not list.
type event int

const (
	transitionStarted  event = iota
	staleChangeApplied       // a change from the opposite transition took effect
	poolRecreated

	snapshotTaken
	poolModified
	poolCompleted

	scaledDown
	scaleUpRequested
	sizeAccepted // the size is restored, or an external resize replaces the snapshot

	toggleDisabled
	toggleRestored
	disableFailed
	restoreFailed
	toggleAccepted     // the observed setting replaces the snapshot, or already equals it
	disabledImplicitly // GKE stops autoscaling its auto-provisioned pools when auto-provisioning is disabled
)

// SizeState says whether curfew has to restore a pool's size. It outlives a transition.
type SizeState int

// The size states.
const (
	SizeOriginal   SizeState = iota // there is nothing to restore
	SizeScaledDown                  // a sleep reduced the size
	SizeRestoring                   // a wake requested nodes, and not all of them have run yet
)

func (s SizeState) next(e event) SizeState {
	switch {
	case e == scaledDown:
		return SizeScaledDown
	case e == scaleUpRequested && s == SizeScaledDown:
		return SizeRestoring
	case e == sizeAccepted:
		return SizeOriginal
	}
	return s
}

// NeedsRestore reports whether the pool has not been back at its saved size since a sleep.
func (s SizeState) NeedsRestore() bool { return s != SizeOriginal }

// ToggleState says whether curfew has to restore a pool's autoscaling, or a
// cluster's auto-provisioning. It outlives a transition.
type ToggleState int

// The toggle states.
const (
	ToggleOriginal        ToggleState = iota // there is nothing to restore
	ToggleDisabled                           // curfew disabled it in this transition
	ToggleDisabledEarlier                    // it is disabled by an earlier transition, or as a side effect
	ToggleOverridden                         // curfew disabled it in this transition, and it was then enabled externally
	ToggleRestored                           // curfew enabled it again in this transition
)

func (s ToggleState) next(e event) ToggleState {
	switch e {
	case toggleDisabled:
		return ToggleDisabled
	case toggleRestored:
		return ToggleRestored
	case disableFailed, poolRecreated:
		return ToggleOriginal
	case restoreFailed:
		return ToggleDisabledEarlier
	case transitionStarted:
		if s.NeedsRestore() {
			return ToggleDisabledEarlier
		}
		return ToggleOriginal
	case staleChangeApplied:
		if s == ToggleRestored {
			return ToggleOriginal
		}
	case toggleAccepted:
		if s.WasDisabledInTransition() {
			return ToggleOverridden
		} else if s == ToggleDisabledEarlier {
			return ToggleOriginal
		}
	case disabledImplicitly:
		if s.WasDisabledInTransition() {
			return ToggleDisabled
		}
		return ToggleDisabledEarlier
	}
	return s
}

// NeedsRestore reports whether the setting is disabled because of curfew.
func (s ToggleState) NeedsRestore() bool { return s == ToggleDisabled || s == ToggleDisabledEarlier }

// WasDisabledInTransition reports whether the current transition has disabled the setting.
func (s ToggleState) WasDisabledInTransition() bool {
	return s == ToggleDisabled || s == ToggleOverridden
}

// getToggleEvents returns the events of a change to a toggle that takes effect, and of one that fails.
func getToggleEvents(direction resource.Direction) (applied, failed event) {
	if direction == resource.Sleep {
		return toggleDisabled, disableFailed
	}
	return toggleRestored, restoreFailed
}

// Stage is a pool's progress in the current transition. Stages are ordered.
type Stage int

// The stages. A snapshot is refreshed only before StageModified, so it never holds a value that curfew set.
const (
	StagePending Stage = iota
	StageSnapshotted
	StageModified
	StageCompleted
)

func (s Stage) next(e event) Stage {
	switch e {
	case transitionStarted, staleChangeApplied, poolRecreated:
		return StagePending
	case snapshotTaken:
		return max(s, StageSnapshotted)
	case poolModified:
		return max(s, StageModified)
	case poolCompleted:
		return StageCompleted
	}
	return s
}

// handleEvent is the only function that changes the states of a pool.
func (s *PoolState) handleEvent(e event) {
	s.Size, s.AutoscalingState, s.Stage = s.Size.next(e), s.AutoscalingState.next(e), s.Stage.next(e)
	if e == transitionStarted || e == staleChangeApplied || e == poolRecreated {
		s.Progress = Progress{}
	}
}

// handleEvent is the only function that changes the state of auto-provisioning.
func (s *AutoProvisioningState) handleEvent(e event) { s.State = s.State.next(e) }
