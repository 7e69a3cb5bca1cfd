package simulation

import (
	"cmp"
	"encoding/json/v2"
	"net/http"
	"slices"
	"sort"
	"strings"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/state"
)

// clusterHistory is the part of a run that concerns one cluster, and the models
// derived from it. Each slice is sorted by time, except where noted.
type clusterHistory struct {
	*Script
	run     *Run
	name    string
	initial emulator.Cluster

	writes         []write
	operations     []emulator.Operation
	nodeChanges    map[string][]emulator.NodeChange // keyed by pool name
	stateVersions  []stateVersion
	observations   []Observation
	events         []Event
	records        []audit.Record
	statusSamples  []StatusSample
	savedNodeHours float64         // according to the report
	faults         []InjectedFault // those that can delay this cluster

	// disruptions is when faults can delay this cluster, and fleetDisruptions when they can delay any cluster.
	disruptions, fleetDisruptions intervalSet

	selections         []selection
	requests           []requestModel         // newest first
	poolModels         map[string][]poolModel // keyed by pool name
	provisioningModels []provisioningModel
}

// getRef returns the cluster's name in the form PROJECT/LOCATION/NAME.
func (h *clusterHistory) getRef() string { return strings.TrimPrefix(getStateKey(h.name), "clusters/") }

var (
	sleepAccount = sandbox.GetServiceAccount(deployment.ScaleDown)
	wakeAccount  = sandbox.GetServiceAccount(deployment.ScaleUp)
)

func isCurfewAccount(caller string) bool { return caller == sleepAccount || caller == wakeAccount }

// write is a write to GKE or Compute by any caller.
type write struct {
	emulator.Write
	endedAt time.Time // the end of its operation
	failed  bool      // its operation ended with an error
	requestBody
}

// requestBody has the request fields that the checkers read.
type requestBody struct {
	Update struct {
		Autoscaling  *emulator.Autoscaling        `json:"desiredNodePoolAutoscaling"`
		Provisioning *emulator.ClusterAutoscaling `json:"desiredClusterAutoscaling"`
	} `json:"update"`
	Labels map[string]string `json:"resourceLabels"`
}

func (w write) isAccepted() bool      { return w.Status == http.StatusOK }
func (w write) isBySleep() bool       { return w.Caller == sleepAccount }
func (w write) isByWake() bool        { return w.Caller == wakeAccount }
func (w write) isByCurfew() bool      { return w.Caller != externalUser }
func (w write) getInterval() Interval { return Interval{w.Time, w.endedAt} }

func (w write) isPoolResize() bool { return w.Method == "container.SetNodePoolSize" }
func (w write) isResize() bool {
	return w.isPoolResize() || w.Method == "compute.instanceGroupManagers.resize"
}

// stateVersion is a write of the cluster's state object or of its fallback object.
type stateVersion struct {
	emulator.ObjectWrite
	phase state.Phase // the last phase that curfew stored
}

func (v stateVersion) isByCurfew() bool { return v.Caller != externalUser }

func (r *Run) buildClusterHistories() []*clusterHistory {
	var histories []*clusterHistory
	byName := map[string]*clusterHistory{} // keyed by both full name and state key
	for _, c := range r.Clusters {
		h := &clusterHistory{Script: r.Script, run: r, name: c.FullName(), initial: c, nodeChanges: map[string][]emulator.NodeChange{}}
		histories, byName[h.name], byName[getStateKey(h.name)] = append(histories, h), h, h
	}
	operations := map[string]emulator.Operation{}
	for _, op := range r.Operations {
		byName[op.Cluster].operations, operations[op.Name] = append(byName[op.Cluster].operations, op), op
	}
	for _, raw := range r.Writes {
		if h := byName[raw.Cluster]; h != nil {
			h.writes = append(h.writes, r.decodeWrite(raw, operations))
		}
	}
	for _, n := range r.Nodes {
		byName[n.Cluster].addNodeChange(n)
	}
	for _, o := range r.Objects {
		if h := byName[parseStateKey(o.Name)]; h != nil && o.Bucket == sandbox.Project.StateBucket() {
			h.addStateVersion(o)
		}
	}
	for _, o := range r.Observations {
		byName[o.FullName()].observations = append(byName[o.FullName()].observations, o)
	}
	for _, e := range r.AppliedEvents {
		byName[e.Cluster].events = append(byName[e.Cluster].events, e)
	}
	for _, record := range r.Records {
		for _, ref := range append([]resource.Ref{record.GetTarget()}, record.Clusters...) {
			if h := byName[ref.Cluster.ResourceName()]; h != nil {
				h.records = append(h.records, record)
			}
		}
	}
	for _, s := range r.StatusSamples {
		byName[s.Cluster.ResourceName()].statusSamples = append(byName[s.Cluster.ResourceName()].statusSamples, s)
	}
	for _, c := range r.Report.Clusters {
		byName[c.Cluster.ResourceName()].savedNodeHours = c.NodeHours
	}
	r.attributeFaults(histories)
	for _, h := range histories {
		h.buildSelections()
		h.buildRequestModels()
		h.buildPoolModels()
		h.buildProvisioningModels()
	}
	return histories
}

func (r *Run) decodeWrite(raw emulator.Write, operations map[string]emulator.Operation) write {
	w := write{Write: raw, endedAt: raw.Time}
	_ = json.Unmarshal(raw.Body, &w.requestBody) // an instance group resize has no body
	if op, ok := operations[raw.Operation]; ok {
		w.endedAt, w.failed = op.End, op.Error != ""
	} else if w.isAccepted() && w.Zone == "" {
		w.endedAt = r.End
	}
	return w
}

// addNodeChange attributes a size above that of curfew's last scale-down to the autoscaler,
// whose nodes can remain after the drain. h.writes must be complete.
func (h *clusterHistory) addNodeChange(n emulator.NodeChange) {
	if n.By == sleepAccount {
		for _, w := range slices.Backward(h.writes) {
			if w.isBySleep() && w.isAccepted() && w.isResize() && w.Pool == n.Pool && !w.Time.After(n.Time) {
				if n.Target > w.Size {
					n.By = emulator.ActorAutoscaler
				}
				break
			}
		}
	}
	h.nodeChanges[n.Pool] = append(h.nodeChanges[n.Pool], n)
}

func (h *clusterHistory) addStateVersion(o emulator.ObjectWrite) {
	v := stateVersion{o, h.getPhase(o.Time)}
	if summary, ok := state.DecodeSummary(o.Metadata); ok && v.isByCurfew() {
		v.phase = summary.Phase
	}
	h.stateVersions = append(h.stateVersions, v)
}

// findLatest returns the last item whose time is at or before t, or the zero value. The items must be sorted by time.
func findLatest[T any](items []T, t time.Time, getTime func(T) time.Time) (latest T) {
	if i := sort.Search(len(items), func(i int) bool { return getTime(items[i]).After(t) }); i > 0 {
		return items[i-1]
	}
	return latest
}

func (h *clusterHistory) getStateVersion(t time.Time) stateVersion {
	return findLatest(h.stateVersions, t, func(v stateVersion) time.Time { return v.Time })
}

func (h *clusterHistory) getObservation(t time.Time) Observation {
	return findLatest(h.observations, t, func(o Observation) time.Time { return o.At })
}

// getPhase returns the phase that curfew reported at t.
func (h *clusterHistory) getPhase(t time.Time) state.Phase {
	return cmp.Or(h.getStateVersion(t).phase, state.Awake)
}

// listTransitionsTo returns the times at which the reported phase changed to phase.
func (h *clusterHistory) listTransitionsTo(phase state.Phase) []time.Time {
	var times []time.Time
	previous := state.Awake
	for _, v := range h.stateVersions {
		if v.phase == phase && previous != phase {
			times = append(times, v.Time)
		}
		previous = v.phase
	}
	return times
}

// getSleepStart returns the start of the last sleep at or before t, or the zero time.
func (h *clusterHistory) getSleepStart(t time.Time) time.Time {
	return findLatest(h.listTransitionsTo(state.Sleeping), t, func(t time.Time) time.Time { return t })
}

// getLastNodeChanges returns the last change of each zone of pool at or before t.
func (h *clusterHistory) getLastNodeChanges(pool string, t time.Time) map[string]emulator.NodeChange {
	last := map[string]emulator.NodeChange{}
	for _, n := range h.nodeChanges[pool] {
		if n.Time.After(t) {
			break
		}
		last[n.Zone] = n
	}
	return last
}

// getSizes returns the target sizes and the running VM counts of a pool at t.
func (h *clusterHistory) getSizes(pool string, t time.Time) (targets, running cluster.ZoneSizes) {
	targets, running = cluster.ZoneSizes{}, cluster.ZoneSizes{}
	for zone, n := range h.getLastNodeChanges(pool, t) {
		targets[zone], running[zone] = n.Target, n.Running-n.Deleting
	}
	return targets, running
}

func (h *clusterHistory) hasEvent(match func(Event) bool) bool {
	return slices.ContainsFunc(h.events, match)
}
func (h *clusterHistory) hasWrite(match func(write) bool) bool {
	return slices.ContainsFunc(h.writes, match)
}

// isSnapshotLostBy reports whether, at or before t, all versions of the state object were deleted,
// or a write of curfew reached a cluster that was recreated after it was read, and so has no snapshot.
func (h *clusterHistory) isSnapshotLostBy(t time.Time) bool {
	return h.hasEvent(func(e Event) bool {
		return !e.At.After(t) && (e.Kind == PurgeState || e.Kind == RecreateCluster && h.hasWrite(func(w write) bool {
			return w.isByCurfew() && w.isAccepted() && w.Time.After(e.At) && !w.Time.After(t) && h.getRaceWindow(w).contains(h.getSelection(w.Time).createdAt)
		}))
	})
}

// isPurged reports whether all versions of the state object were ever deleted.
func (h *clusterHistory) isPurged() bool {
	return h.hasEvent(func(e Event) bool { return e.Kind == PurgeState })
}

// isStateCorrupt reports whether the state object was corrupt at any time in interval.
func (h *clusterHistory) isStateCorrupt(interval Interval) bool {
	return h.hasEvent(func(e Event) bool { return e.corruptsState() && e.getInterval().overlaps(interval) })
}
