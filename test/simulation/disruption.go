package simulation

import (
	"net/http"
	"path"
	"slices"
	"sort"
	"strings"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/deployment"
)

const (
	// readRecoveryTime is how long a failed read or a lost message can delay curfew:
	// the call times out, and the next tick arrives.
	readRecoveryTime = 2 * time.Minute
	// writeRecoveryTime is how long a failed write or a crash can delay curfew: the
	// write is applied late, a lease expires, and the next tick arrives.
	writeRecoveryTime = maxWriteDelay + readRecoveryTime
)

// intervalSet is a sorted list of disjoint intervals.
type intervalSet []Interval

// newIntervalSet returns the union of intervals. It reorders its argument.
func newIntervalSet(intervals []Interval) intervalSet {
	slices.SortFunc(intervals, func(a, b Interval) int { return a.From.Compare(b.From) })
	var set intervalSet
	for _, next := range intervals {
		if last := len(set) - 1; last >= 0 && set[last].overlaps(next) {
			set[last].To = maxTime(set[last].To, next.To)
		} else {
			set = append(set, next)
		}
	}
	return set
}

func (s intervalSet) overlaps(interval Interval) bool {
	i := sort.Search(len(s), func(i int) bool { return !s[i].To.Before(interval.From) })
	return i < len(s) && s[i].overlaps(interval)
}

// attributeFaults sets the disruptions of each history from the faults that the run
// recorded. A fault window in which no call or message of a cluster failed excuses nothing.
func (r *Run) attributeFaults(histories []*clusterHistory) {
	owners := indexResourceOwners(histories)
	for _, f := range r.Faults {
		if !f.delaysTransitions() {
			continue
		}
		recoveryTime := readRecoveryTime
		if f.Kill || f.Write && f.Service() != "pubsub" && f.Kind != emulator.FaultNone {
			recoveryTime = writeRecoveryTime
		}
		owner, batch := findResourceOwner(owners, f.Resource), r.InvocationClusters[f.Invocation]
		// A crash ends the whole invocation, and a 429 throttles all of its GKE writes.
		isShared := owner == nil || f.Kill || f.Write && f.Status == http.StatusTooManyRequests
		for _, h := range histories {
			isListed := (len(batch) == 0 || f.Method == "container.ListClusters") && (f.Kill || h.isInProjectOf(f.Resource))
			if h == owner || isShared && (batch[h.name] || isListed) {
				h.faults = append(h.faults, f)
				h.disruptions = append(h.disruptions, Interval{f.Time, f.Time.Add(recoveryTime)})
			}
		}
	}
	var all []Interval
	for _, h := range histories {
		for _, m := range r.DelayedMessages {
			if string(m.Data) == deployment.TickPayload || strings.Contains(string(m.Data), `"`+h.getRef()+`"`) {
				h.disruptions = append(h.disruptions, Interval{m.PublishTime, m.PublishTime.Add(readRecoveryTime)})
			}
		}
		for _, w := range r.FaultWindows {
			if w.Kind == MissingZones && w.Project == h.initial.Project && h.initial.Location == zonalLocation {
				h.disruptions = append(h.disruptions, Interval{w.From, w.To.Add(readRecoveryTime)})
			}
		}
		h.disruptions = newIntervalSet(h.disruptions)
		all = append(all, h.disruptions...)
	}
	fleetDisruptions := newIntervalSet(all)
	for _, h := range histories {
		h.fleetDisruptions = fleetDisruptions
	}
}

// delaysTransitions reports whether f can delay a sleep or a wake. A failure of the audit path must not.
func (f InjectedFault) delaysTransitions() bool {
	isAuditCall := strings.Contains(f.Resource, sandbox.Project.AuditBucket()) || f.Resource == sandbox.Project.Topic(deployment.Audit)
	return f.Caller != sandbox.GetServiceAccount(deployment.Audit) && (f.Kill || !isAuditCall)
}

// indexResourceOwners maps cluster names and operation names to their cluster. Cluster names are unique within a script.
func indexResourceOwners(histories []*clusterHistory) map[string]*clusterHistory {
	owners := map[string]*clusterHistory{}
	for _, h := range histories {
		owners[h.initial.Name] = h
		for _, w := range h.writes {
			if w.Operation != "" {
				owners[w.Operation] = h
			}
		}
	}
	return owners
}

// findResourceOwner returns the cluster that resource belongs to, or nil for a listing, the config or a topic.
func findResourceOwner(owners map[string]*clusterHistory, resource string) *clusterHistory {
	name := path.Base(resource)
	switch {
	case strings.Contains(resource, "/instanceGroupManagers/"): // gke-CLUSTER-POOL-ID-grp
		name = strings.Split(name, "-")[1]
	case strings.Contains(resource, "/nodePools/"):
		name = path.Base(path.Dir(path.Dir(resource)))
	case strings.Contains(resource, "/objects/"):
		name = path.Base(parseStateKey(resource))
	}
	return owners[name]
}

// isInProjectOf reports whether resource belongs to the cluster's project, or to the deployment that all clusters share.
func (h *clusterHistory) isInProjectOf(resource string) bool {
	return slices.Contains([]string{h.initial.Project, string(sandbox.Project), "_"}, strings.Split(resource, "/")[1])
}

// isAffectedByFaults reports whether a fault, or the recovery from it, can delay the cluster during interval.
func (h *clusterHistory) isAffectedByFaults(interval Interval) bool {
	return h.disruptions.overlaps(interval)
}

// mayBeUnanswered reports whether curfew may have lacked the response to a write that it sent at t:
// a fault affected that write, an earlier one that is still pending, or the storage of the response.
func (h *clusterHistory) mayBeUnanswered(t time.Time) bool {
	return h.isAffectedByFaults(Interval{t, t.Add(time.Minute)})
}

// getRaceWindow returns the interval from the read that caused w until w was
// applied. If a fault affects the cluster, each call in between can time out.
func (h *clusterHistory) getRaceWindow(w write) Interval {
	if h.isAffectedByFaults(Interval{w.Sent, w.Sent}) {
		return Interval{w.Sent.Add(-40 * time.Second), w.Time}
	}
	return Interval{w.Sent.Add(-2 * time.Second), w.Time}
}

// isGroupReadFailing reports whether a read of the cluster's instance groups failed shortly before w was sent.
func (h *clusterHistory) isGroupReadFailing(w write) bool {
	return slices.ContainsFunc(h.faults, func(f InjectedFault) bool {
		return f.Service() == "compute" && !f.Write && f.Kind != emulator.FaultNone && h.getRaceWindow(w).contains(f.Time)
	})
}
