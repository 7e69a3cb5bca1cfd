package nodepool

import "testing"

// expectTransitions checks next for every state and event. table has one row for each event
// that changes a state, with one column for each state. All other events must change nothing.
func expectTransitions[State ~int](t *testing.T, next func(State, event) State, stateCount State, table map[event][]State) {
	t.Helper()
	for e := range disabledImplicitly + 1 {
		for state := range stateCount {
			expected := state
			if row, ok := table[e]; ok {
				expected = row[state]
			}
			if actual := next(state, e); actual != expected {
				t.Errorf("state %d after event %d is %d, expected %d", state, e, actual, expected)
			}
		}
	}
}

func TestSizeStateTransitions(t *testing.T) {
	expectTransitions(t, SizeState.next, SizeRestoring+1, map[event][]SizeState{
		scaledDown:       {SizeScaledDown, SizeScaledDown, SizeScaledDown},
		scaleUpRequested: {SizeOriginal, SizeRestoring, SizeRestoring},
		sizeAccepted:     {SizeOriginal, SizeOriginal, SizeOriginal},
	})
}

func TestToggleStateTransitions(t *testing.T) {
	const original, disabled, earlier, overridden, restored = ToggleOriginal, ToggleDisabled, ToggleDisabledEarlier, ToggleOverridden, ToggleRestored
	expectTransitions(t, ToggleState.next, restored+1, map[event][]ToggleState{
		transitionStarted:  {original, earlier, earlier, original, original},
		staleChangeApplied: {original, disabled, earlier, overridden, original},
		poolRecreated:      {original, original, original, original, original},
		toggleDisabled:     {disabled, disabled, disabled, disabled, disabled},
		toggleRestored:     {restored, restored, restored, restored, restored},
		disableFailed:      {original, original, original, original, original},
		restoreFailed:      {earlier, earlier, earlier, earlier, earlier},
		toggleAccepted:     {original, overridden, original, overridden, restored},
		disabledImplicitly: {earlier, disabled, earlier, disabled, earlier},
	})
}

func TestStageTransitions(t *testing.T) {
	reset := []Stage{StagePending, StagePending, StagePending, StagePending}
	expectTransitions(t, Stage.next, StageCompleted+1, map[event][]Stage{
		transitionStarted:  reset,
		staleChangeApplied: reset,
		poolRecreated:      reset,
		snapshotTaken:      {StageSnapshotted, StageSnapshotted, StageModified, StageCompleted},
		poolModified:       {StageModified, StageModified, StageModified, StageCompleted},
		poolCompleted:      {StageCompleted, StageCompleted, StageCompleted, StageCompleted},
	})
}
