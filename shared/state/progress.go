package state

import (
	"slices"
	"time"

	"example.com/curfew/shared/resource"
)

// Progress is how far the current or last transition has come.
type Progress struct {
	StartedAt time.Time
	DoneKinds []resource.Kind
	// HasTimedOut means that a wake has stopped waiting for the infrastructure of its workloads.
	HasTimedOut bool
}

// IsDone reports whether the transition has nothing left to do for kind.
func (p Progress) IsDone(kind resource.Kind) bool { return slices.Contains(p.DoneKinds, kind) }

// SetDone sets the result of [Progress.IsDone].
func (p *Progress) SetDone(kind resource.Kind, isDone bool) {
	if isDone && !p.IsDone(kind) {
		p.DoneKinds = append(slices.Clip(p.DoneKinds), kind)
	} else if !isDone {
		p.DoneKinds = slices.DeleteFunc(slices.Clone(p.DoneKinds), func(done resource.Kind) bool { return done == kind })
	}
}
