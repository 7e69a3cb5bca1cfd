package snapshot

import "testing"

func TestStateTransitions(t *testing.T) {
	// Each row has the result for the states in the order of ListStates.
	for e, expected := range map[event][7]State{
		sleepStarted:           {Snapshotted, Snapshotted, Stopping, Asleep, Snapshotted, Starting, Restored},
		snapshotTaken:          {Snapshotted, Snapshotted, Stopping, Asleep, Snapshotted, Snapshotted, Snapshotted},
		resourceSkipped:        {Skipped, Skipped, Stopping, Asleep, Overridden, Starting, Restored},
		sleepApplied:           {Stopping, Stopping, Stopping, Stopping, Stopping, Stopping, Stopping},
		stopObserved:           {Snapshotted, Skipped, Asleep, Asleep, Overridden, Starting, Restored},
		externalChangeObserved: {Overridden, Overridden, Overridden, Overridden, Overridden, Overridden, Overridden},
		restoreApplied:         {Snapshotted, Skipped, Starting, Starting, Overridden, Starting, Restored},
		readinessObserved:      {Restored, Restored, Stopping, Asleep, Restored, Restored, Restored},
	} {
		for i, state := range ListStates() {
			if actual := state.next(e); actual != expected[i] {
				t.Errorf("event %d leads from %s to %s, expected %s", e, state, actual, expected[i])
			}
		}
	}
}
