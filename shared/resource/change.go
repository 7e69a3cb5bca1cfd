package resource

import "time"

const (
	// WriteTimeout limits how long a write waits for the API's response.
	WriteTimeout = 30 * time.Second
	// MaxOperationStartDelay is how long after it was sent a write without a response can still start.
	MaxOperationStartDelay = 5 * time.Minute
)

// ChangeState is the state of a change that is stored and has not ended. A
// change that ends leaves the state object and becomes an audit record.
type ChangeState int

// The states of a change.
const (
	Submitted      ChangeState = iota // its operation is unknown
	CandidateFound                    // an operation that runs, or was overwritten, may be its own
	Running                           // its operation is known
	Untracked                         // its effect is visible, but the lookup of its operation fails
)

// ChangeEvent is the result of a write or of an operation lookup.
type ChangeEvent int

// The events of a change.
const (
	OperationIdentified ChangeEvent = iota
	CandidateSeen
	CandidateDiscarded
	LookupFailedAfterEffect
)

// Next returns the state that follows s after event.
func (s ChangeState) Next(event ChangeEvent) ChangeState {
	switch {
	case event == OperationIdentified:
		return Running
	case event == CandidateSeen && s == Submitted:
		return CandidateFound
	case event == CandidateDiscarded && s == CandidateFound:
		return Submitted
	case event == LookupFailedAfterEffect && s == Running:
		return Untracked
	}
	return s
}
