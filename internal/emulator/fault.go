package emulator

import (
	"cmp"
	"net/http"
	"time"
)

// Fault is the failure injected into one call. The zero value injects nothing.
type Fault struct {
	Kind   FaultKind
	Status int           // HTTP status for FaultError and FaultApplyLate; default 503
	Delay  time.Duration // for FaultApplyLate; for FaultHang, time until the connection is aborted (default 1h)
	// Kill crashes the calling invocation: before the call with FaultNone or FaultError, after it with
	// FaultDropResponse, and while the request is in flight with FaultApplyLate.
	Kill bool
}

// FaultKind is the failure mode of a call.
type FaultKind int

// Fault kinds.
const (
	FaultNone         FaultKind = iota
	FaultError                  // respond with Status without applying the request
	FaultHang                   // neither apply the request nor respond
	FaultDropResponse           // apply the request, then abort the connection
	FaultApplyLate              // respond with Status now and apply the request after Delay
)

// SetFaultInjector sets the function that selects the fault for each call, except calls by an [Actor]. A
// nil f disables fault injection.
func (e *Emulator) SetFaultInjector(f func(Call) Fault) {
	e.withLock(func() { e.hooks.injectFault = f })
}

func (f Fault) newResponse() response {
	status := cmp.Or(f.Status, http.StatusServiceUnavailable)
	return newErrorResponse(Errorf(status, "%s.", http.StatusText(status)))
}
