package simulation

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/state"
)

// TierOrder is the order of a sleep and a wake across the kinds, which is checked like the guarantees.
const TierOrder Guarantee = "a database outlasts its workloads and nodes"

// infrastructureTimeout is the documented time after which workloads no longer wait for their infrastructure.
const infrastructureTimeout = 15 * time.Minute

// CheckGuarantees runs every checker on every environment. The Cluster of a violation is the name of a target.
func (r *EnvironmentRun) CheckGuarantees() Result {
	result := Result{FaultCount: len(r.Faults), EventCount: len(r.AppliedEvents)}
	resourceCheckers := map[Guarantee]func(*resourceHistory, reportFunc){
		OptIn:           checkResourceOptIn,
		SnapshotFirst:   checkResourceSnapshots,
		ExactRestore:    checkResourceRestore,
		AwakeMeansReady: checkResourceReadiness,
		SleepUndone:     checkResourceWakesOnTime,
		AnyDelivery:     checkResourceConvergence,
		ExternalChanges: checkResourceExternalChanges,
		Recorded:        checkResourceRecords,
		TierOrder:       checkTierOrder,
	}
	targetCheckers := map[Guarantee]func(*targetHistory, reportFunc){
		AnyDelivery: checkTargetConvergence,
		Recorded:    checkSequenceNumbers,
		Uncertainty: checkNodesWakeOnTime,
	}
	newReporter := func(guarantee Guarantee, target *targetHistory, subject string) reportFunc {
		return func(at time.Time, format string, args ...any) {
			result.Violations = append(result.Violations, Violation{guarantee, target.name, at, subject + fmt.Sprintf(format, args...)})
		}
	}
	for _, h := range r.buildEnvironmentHistories() {
		for t := range h.sampleMinutes {
			if result.ClusterMinutes++; h.disruptions.overlaps(Interval{t, t}) {
				result.ExcusedMinutes++
			}
		}
		for _, target := range h.targets {
			result.ClusterNights += len(target.listVersionsEntering(state.Awake))
			for guarantee, check := range targetCheckers {
				check(target, newReporter(guarantee, target, ""))
			}
		}
		for _, resource := range h.resources {
			for guarantee, check := range resourceCheckers {
				check(resource, newReporter(guarantee, resource.target, resource.String()+": "))
			}
		}
	}
	slices.SortFunc(result.Violations, func(a, b Violation) int {
		return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.Guarantee, b.Guarantee), cmp.Compare(a.Message, b.Message))
	})
	return result
}

// checkResourceOptIn detects methods that curfew must never use, and writes that the config does not allow.
func checkResourceOptIn(r *resourceHistory, report reportFunc) {
	allowedMethods := []string{
		"sqladmin.instances.patch", "compute.instances.start", "compute.instances.stop",
		"kubernetes.deployments/scale.patch", "kubernetes.statefulsets/scale.patch", "kubernetes.cronjobs.patch", "kubernetes.cronjobs/status.patch",
	}
	wasStopped := false
	for _, w := range r.writes {
		switch {
		case !isCurfewAccount(w.Caller) || !slices.Contains(allowedMethods, w.Method):
			report(w.Time, "unexpected call of %s by %s", w.Method, w.Caller)
		case r.IsExempt:
			report(w.Time, "%s, although the resource is exempt", w.Method)
		case w.isRestore && !wasStopped && !r.target.disruptions.overlaps(Interval{r.target.run.Start, w.Sent}):
			report(w.Time, "restored, although no sleep had stopped it")
		}
		wasStopped = wasStopped || w.isStop
	}
}

// checkResourceSnapshots compares the model with the snapshot that was stored when each stop was sent.
func checkResourceSnapshots(r *resourceHistory, report reportFunc) {
	for _, w := range r.writes {
		if !w.isStop {
			continue
		}
		entry, allowed := r.findStoredEntry(w.Sent), r.listAllowedValues(w.Time)
		if entry == nil {
			report(w.Time, "stopped without a stored snapshot")
			continue
		}
		replicas, _ := strconv.Atoi(entry.Original)
		if entry.Original == entry.SleepValue || r.isScalable() && !slices.Contains(allowed, replicas) {
			report(w.Time, "the snapshot has the value %s, expected one of %v", entry.Original, allowed)
		}
	}
}

func checkResourceRestore(r *resourceHistory, report reportFunc) {
	for _, t := range append(r.listWakeEnds(), r.target.run.End) {
		if allowed := r.listAllowedValues(t); !slices.Contains(allowed, r.getValue(t)) {
			report(t, "the value is %d after the wake, expected one of %v", r.getValue(t), allowed)
		}
	}
}

// checkResourceReadiness detects a target that is reported awake before a restored resource is ready, or before a stop has been applied.
func checkResourceReadiness(r *resourceHistory, report reportFunc) {
	for _, t := range r.listWakeEnds() {
		restore := r.getLastChange(t)
		if !restore.isByCurfew || restore.value == 0 || r.target.getSample(t).IsReady[r.Name] {
			continue
		}
		startedToFail := slices.ContainsFunc(r.target.events, func(e EnvironmentEvent) bool {
			return e.Kind == FailStart && e.Resource == r.Resource && r.isWorkload() && Interval{restore.at, t}.contains(e.At)
		})
		if !startedToFail && (!r.isWorkload() || r.wasReadyBeforeStop(restore.at)) && !r.hasReadinessExpired(restore.at, t) {
			report(t, "the target is reported awake while the resource is not ready")
		}
	}
	for _, w := range r.writes {
		if v := r.target.getVersion(w.Time); w.isStop && v.phase == state.Awake && (!v.isInfrastructureOnly || !r.isWorkload()) && !r.hasEvent(r.getRaceWindow(w), RecreateResource) {
			report(w.Time, "a stop was applied while the target was reported awake")
		}
	}
}

// hasReadinessExpired reports whether the wake that restored r at restoredAt lasted an hour, and a sleep then began before t.
func (r *resourceHistory) hasReadinessExpired(restoredAt, t time.Time) bool {
	wake := findLatest(r.target.listVersionsEntering(state.Waking), restoredAt, func(v targetVersion) time.Time { return v.Time })
	return r.getSleepStart(t).From.Sub(wake.Time) >= time.Hour
}

// wasReadyBeforeStop reports whether r had been ready for a while when curfew last stopped it before t.
func (r *resourceHistory) wasReadyBeforeStop(t time.Time) bool {
	for _, w := range slices.Backward(r.writes) {
		if w.isStop && w.Time.Before(t) {
			stable := newIntervalEndingAt(w.Sent, 10*time.Minute)
			return r.target.getSample(w.Sent).IsReady[r.Name] && r.getLastChange(w.Sent).at.Before(stable.From) && !r.hasEvent(stable, FailStart)
		}
	}
	return false
}

// checkResourceExternalChanges detects a second stop in one sleep, and a restore that overwrites a user's value.
func checkResourceExternalChanges(r *resourceHistory, report reportFunc) {
	var lastStop resourceWrite
	for _, w := range r.writes {
		before := r.getLastChange(w.Time.Add(-time.Nanosecond))
		isUserValue := !before.isByCurfew && before.value > 0 && before.at.Before(r.getRaceWindow(w).From)
		switch {
		case w.isRestore && isUserValue && r.isWorkload():
			report(w.Time, "a restore overwrote the value %d that a user had set", before.value)
		case w.isStop && isUserValue && lastStop.isStop && lastStop.Time.Before(before.at) && lastStop.Sent.After(r.getSleepStart(w.Sent).To) &&
			!r.target.disruptions.overlaps(Interval{lastStop.Sent, lastStop.Time}) && !r.isTargetRecreated(Interval{lastStop.Time, w.Sent}):
			report(w.Time, "stopped again in the same sleep, after a user had set the value %d", before.value)
		}
		if w.isStop {
			lastStop = w
		}
	}
}

// isTargetRecreated reports whether r belongs to a namespace target that was recreated during interval, which starts a sleep of its own.
func (r *resourceHistory) isTargetRecreated(interval Interval) bool {
	return !r.target.isRoot() && slices.ContainsFunc(r.target.events, func(e EnvironmentEvent) bool {
		return e.Kind == RecreateNamespace && e.Resource.Namespace == r.Namespace && interval.contains(e.At)
	})
}

// checkResourceRecords matches curfew's changes of r with the audit records. A change whose response
// was lost can have the outcome unknown, and a user's identical change can then be recorded as curfew's.
func checkResourceRecords(r *resourceHistory, report reportFunc) {
	records := filterItems(r.listRecords(), func(record audit.Record) bool {
		return record.Action != audit.Difference && record.Cause != audit.External
	})
	// A concealed write needs no record, so it must not take that of its repetition.
	isRequired := func(w resourceWrite) bool { return !r.isConcealedByUser(w) }
	for _, w := range slices.Concat(filterItems(r.writes, isRequired), filterItems(r.writes, r.isConcealedByUser)) {
		if !w.isStop && !w.isRestore {
			continue
		}
		isRecordOfWrite := func(record audit.Record) bool {
			if record.Operation != "" {
				return record.Operation == w.Operation
			}
			// The records are in order, so the first one that ends after the write belongs to it.
			return record.Outcome != audit.Failed && !record.StartedAt.After(w.Sent) && !record.Time.Before(w.Sent)
		}
		isRepetition := w.isRestore && !r.isWorkload() && r.target.disruptions.overlaps(Interval{w.Sent, w.Sent})
		if i := slices.IndexFunc(records, isRecordOfWrite); i >= 0 {
			records = slices.Delete(records, i, i+1)
		} else if !isRepetition && isRequired(w) {
			report(w.Time, "the change by %s has no record", w.Method)
		}
	}
	for _, record := range records {
		pending := Interval{record.StartedAt, record.Time}
		if record.Outcome == audit.Succeeded && (!r.target.disruptions.overlaps(pending) || !r.isChangedExternally(Interval{pending.From.Add(-time.Minute), pending.To})) {
			report(record.Time, "a record of a successful %s has no change of its own", record.Action)
		}
	}
}

// isConcealedByUser reports whether a user changed r while the outcome of w could still be unknown to curfew.
func (r *resourceHistory) isConcealedByUser(w resourceWrite) bool {
	return slices.ContainsFunc(r.target.disruptions, func(disruption Interval) bool {
		return disruption.overlaps(Interval{w.Sent, w.Time.Add(time.Minute)}) && r.isChangedExternally(Interval{w.Sent, disruption.To})
	})
}

func checkSequenceNumbers(t *targetHistory, report reportFunc) {
	sequenced := filterItems(t.records, func(r audit.Record) bool { return r.Seq > 0 })
	slices.SortFunc(sequenced, func(a, b audit.Record) int { return cmp.Compare(a.Seq, b.Seq) })
	for i, r := range sequenced {
		if r.Seq != int64(i+1) {
			report(r.Time, "a record has seq %d, expected %d", r.Seq, i+1)
			return
		}
	}
}

// checkTierOrder detects a database or VM that is stopped while its cluster's nodes or
// workloads run, and a workload that is restored before the databases and VMs, ahead of the timeout.
func checkTierOrder(r *resourceHistory, report reportFunc) {
	for _, w := range r.writes {
		sample := r.target.getSample(w.Sent)
		if w.isStop && !r.isWorkload() && sample.NodeCount > 0 {
			report(w.Sent, "stopped while %d nodes run", sample.NodeCount)
		}
		for _, other := range r.target.resources {
			switch {
			case w.isStop && !r.isWorkload() && other.isScalable() && other.isRunningUnexplained(w.Sent):
				report(w.Sent, "stopped while %s runs", other)
			case w.isRestore && r.isWorkload() && !other.isWorkload() && !sample.IsReady[other.Name] && other.isAwaitedAt(w.Sent) && r.target.wasDownWithinTimeout(w.Sent):
				report(w.Sent, "restored before %s runs", other)
			}
		}
	}
}

// isRunningUnexplained reports whether the workload has replicas or pods at t, although its sleep must have removed them.
func (r *resourceHistory) isRunningUnexplained(t time.Time) bool {
	return (r.getValue(t) > 0 || r.target.getSample(t).PodCounts[r.Name] > 0) && !r.mayStayUp(t)
}

// mayStayUp reports whether the config, a user's change or a recorded difference explains why r runs during the sleep at t.
func (r *resourceHistory) mayStayUp(t time.Time) bool {
	sleep := Interval{r.getSleepStart(t).From.Add(-time.Minute), t}
	if r.Kind == KindDatabase && r.target.run.Behavior.Instances.SQLPolicyAtEnd {
		sleep.From = sleep.From.Add(-r.target.run.Timings.Instances.SQLStart) // a user's start shows only when it ends
	}
	return r.IsExempt || r.isChangedExternally(sleep) ||
		slices.ContainsFunc(r.listRecords(), func(record audit.Record) bool {
			return record.Action == audit.Difference && sleep.contains(record.Time)
		})
}

// isAwaitedAt reports whether workloads must wait at t for the instance, which curfew has stopped.
func (r *resourceHistory) isAwaitedAt(t time.Time) bool {
	wait := newIntervalEndingAt(t, infrastructureTimeout)
	// A stop that Google applies late is an exception.
	hasLateStop := slices.ContainsFunc(r.writes, func(w resourceWrite) bool {
		return w.isStop && wait.contains(w.Time) && !r.target.getPhase(w.Time).IsDown()
	})
	return r.getLastChange(t).isByCurfew && r.target.wasDownWithinTimeout(t) && !hasLateStop && !slices.Contains(r.listAllowedValues(t), 0)
}

// wasDownWithinTimeout reports whether the target's wake began less than infrastructureTimeout before at.
func (t *targetHistory) wasDownWithinTimeout(at time.Time) bool {
	// A wake begins before its phase is stored, and a fault can delay that write.
	wait := newIntervalEndingAt(at, infrastructureTimeout-5*time.Second)
	if t.disruptions.overlaps(Interval{wait.From, wait.From.Add(time.Minute)}) {
		wait.From = wait.From.Add(time.Minute + maxWriteDelay)
	}
	return t.getPhase(wait.From).IsDown() || slices.ContainsFunc(t.versions, func(v targetVersion) bool { return v.phase.IsDown() && wait.contains(v.Time) })
}

func (h *environmentHistory) countRequestedNodes(t time.Time) int {
	changes := filterItems(h.run.Nodes, func(n emulator.NodeChange) bool { return n.Cluster == h.Cluster.FullName() })
	return findLatest(changes, t, func(n emulator.NodeChange) time.Time { return n.Time }).Target
}
