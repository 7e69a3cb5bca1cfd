package snapshot

// State is the position of one resource in the cycle of sleep and wake.
type State string

// The states. The values are stored in state objects.
const (
	Snapshotted State = "snapshotted" // unchanged; each observation of a sleep refreshes the snapshot
	Skipped     State = "skipped"     // the sleep does not change it
	Stopping    State = "stopping"    // curfew has set the sleep value
	Asleep      State = "asleep"      // observed with the sleep value, and nothing running
	Overridden  State = "overridden"  // modified externally, so curfew does not change it again before the next sleep
	Starting    State = "starting"    // curfew has restored the value
	Restored    State = "restored"    // observed ready, or not awaited
)

// ListStates returns every state.
func ListStates() []State {
	return []State{Snapshotted, Skipped, Stopping, Asleep, Overridden, Starting, Restored}
}

// isDown reports whether the resource has a value that curfew set, which must never become a snapshot.
func (s State) isDown() bool { return s == Stopping || s == Asleep }

type event int

const (
	sleepStarted event = iota
	snapshotTaken
	resourceSkipped
	sleepApplied
	stopObserved
	externalChangeObserved
	restoreApplied
	readinessObserved
)

// next returns the state that follows s after e.
func (s State) next(e event) State {
	switch {
	case e == sleepApplied:
		return Stopping
	case e == sleepStarted && (s == Skipped || s == Overridden), e == snapshotTaken && !s.isDown():
		return Snapshotted
	case e == resourceSkipped && s == Snapshotted:
		return Skipped
	case e == stopObserved && s == Stopping:
		return Asleep
	case e == externalChangeObserved:
		return Overridden
	case e == restoreApplied && s.isDown():
		return Starting
	case e == readinessObserved && !s.isDown():
		return Restored
	}
	return s
}

// handleEvent is the only function that assigns State.
func (e *Entry) handleEvent(ev event) {
	if e.State = e.State.next(ev); e.State != Skipped {
		e.SkipReason = ""
	}
}
