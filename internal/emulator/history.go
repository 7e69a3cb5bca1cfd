package emulator

import (
	"maps"
	"slices"
	"time"
)

// History lists the recorded events, each slice in chronological order. Callers must not modify it.
type History struct {
	Writes     []Write
	Operations []Operation // completed GKE operations
	Nodes      []NodeChange
	Objects    []ObjectWrite
	Instances  []InstanceChange
}

// Write is a mutating call that reached its API, whether accepted or rejected.
type Write struct {
	Call // Call.Time is when the write was applied

	Sent      time.Time
	Cluster   string // full name, for a write to GKE, Kubernetes or an instance group
	Pool      string
	Zone      string // of the instance group
	Size      int    // requested size of a resize
	Body      []byte // request body; for uploads see History.Objects
	Status    int    // HTTP status
	Error     string
	Operation string // name of the GKE or Compute operation that it started
}

// NodeChange is a change in the target size or running VM count of a pool in one zone.
type NodeChange struct {
	Time          time.Time
	Cluster, Pool string
	ZoneNodes
	By string // the caller that last set the target, ActorAutoscaler or ActorGKE
}

// Values of NodeChange.By for changes that no API caller requested.
const (
	ActorAutoscaler = "cluster-autoscaler"
	ActorGKE        = "gke"
)

// ObjectWrite is a new generation of an object, a change of its metadata, or its deletion.
type ObjectWrite struct {
	Object
	Time               time.Time
	Caller, Invocation string
	Deleted            bool
}

// CallKey is the key of [Emulator.GetCallCounts].
type CallKey struct{ Caller, Method string }

// GetHistory returns the history recorded so far. The slices are not copied.
func (e *Emulator) GetHistory() History {
	e.lock()
	defer e.unlock()
	h := e.history
	return History{slices.Clip(h.Writes), slices.Clip(h.Operations), slices.Clip(h.Nodes), slices.Clip(h.Objects), slices.Clip(h.Instances)}
}

// GetCallCounts returns the number of calls so far, including reads and failed calls.
func (e *Emulator) GetCallCounts() map[CallKey]int {
	e.lock()
	defer e.unlock()
	return maps.Clone(e.callCounts)
}

// GetNodeHours returns the accumulated node-hours of pool, or of the whole cluster if pool is empty.
func (e *Emulator) GetNodeHours(cluster, pool string) float64 {
	e.lock()
	defer e.unlock()
	m := e.getNodeMeter(formatPoolName(expandClusterName(cluster), pool))
	m.addNodes(e.now, 0)
	return m.seconds / 3600
}

func (e *Emulator) recordWrite(r *request, status int, err error) {
	if e.noHistory {
		return
	}
	w := r.record
	w.Call, w.Sent, w.Status = r.Call, r.Time, status
	w.Time = e.now
	if r.upload == nil {
		w.Body = r.body
	}
	if err != nil {
		w.Error = toAPIError(err).Message
	}
	e.history.Writes = append(e.history.Writes, w)
}

// nodeMeter accumulates node-seconds. It is keyed by name, so it continues when a cluster or pool is
// recreated.
type nodeMeter struct {
	running int
	since   time.Time
	seconds float64
}

func (e *Emulator) getNodeMeter(name string) *nodeMeter {
	if e.nodeMeters[name] == nil {
		e.nodeMeters[name] = &nodeMeter{since: e.now}
	}
	return e.nodeMeters[name]
}

func (m *nodeMeter) addNodes(now time.Time, vmCount int) {
	m.seconds += float64(m.running) * now.Sub(m.since).Seconds()
	m.running, m.since = m.running+vmCount, now
}
