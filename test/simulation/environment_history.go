package simulation

import (
	"cmp"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/emulator/kubernetes"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/snapshot"
	"example.com/curfew/shared/state"
)

// environmentHistory is the part of a run that concerns one environment. Each slice is sorted by time.
type environmentHistory struct {
	Environment
	run         *EnvironmentRun
	targets     []*targetHistory // the root target first
	resources   []*resourceHistory
	events      []EnvironmentEvent
	samples     []EnvironmentSample
	faults      []InjectedFault
	disruptions intervalSet // when a fault, or the recovery from it, can delay any target of the environment
}

// targetHistory is the stored states and the records of one target.
type targetHistory struct {
	*environmentHistory
	name     string
	versions []targetVersion
	records  []audit.Record
}

// targetVersion is one write of a target's state object.
type targetVersion struct {
	emulator.ObjectWrite
	phase                state.Phase
	isInfrastructureOnly bool
}

// resourceHistory is the changes of one resource, and the model of its correct value.
type resourceHistory struct {
	Resource
	target  *targetHistory
	changes []valueChange
	writes  []resourceWrite // by curfew
	models  []valueModel
}

// valueChange is a change of a resource's value, or a user's write that may leave it unchanged.
type valueChange struct {
	at         time.Time
	value      int
	isByCurfew bool
	isCreation bool
}

// resourceWrite is a write that reached its API.
type resourceWrite struct {
	emulator.Write
	// isStop and isRestore are false if the write was rejected, or was a repetition without an effect.
	isStop, isRestore bool
}

func (r *EnvironmentRun) buildEnvironmentHistories() (histories []*environmentHistory) {
	for _, e := range r.Environments {
		h := &environmentHistory{Environment: e, run: r}
		h.events = filterItems(r.AppliedEvents, func(event EnvironmentEvent) bool { return event.Resource.Project == e.Project })
		h.samples = filterItems(r.Samples, func(s EnvironmentSample) bool { return s.Project == e.Project })
		h.attributeFaults()
		for _, name := range e.listTargets() {
			h.targets = append(h.targets, h.buildTargetHistory(name))
		}
		for _, spec := range e.Resources {
			resource := &resourceHistory{Resource: spec, target: h.targets[slices.Index(e.listTargets(), e.getTarget(spec.Namespace))]}
			resource.collectChanges()
			resource.collectWrites()
			resource.buildModels()
			h.resources = append(h.resources, resource)
		}
		histories = append(histories, h)
	}
	return histories
}

func filterItems[T any](items []T, isMatch func(T) bool) (matches []T) {
	for _, item := range items {
		if isMatch(item) {
			matches = append(matches, item)
		}
	}
	return matches
}

// attributeFaults sets the disruptions from the faults that occurred. A fault on a resource of another
// environment excuses nothing, unless it is a crash, which also ends the work on the rest of its batch.
func (h *environmentHistory) attributeFaults() {
	for _, f := range h.run.Faults {
		isForeign := slices.ContainsFunc(h.run.Environments, func(e Environment) bool { return e.Project != h.Project && strings.Contains(f.Resource, e.Project) })
		if !f.delaysTransitions() || isForeign && !f.Kill {
			continue
		}
		recoveryTime := readRecoveryTime
		if f.Kill || f.Write && f.Service() != "pubsub" && f.Kind != emulator.FaultNone {
			recoveryTime = writeRecoveryTime + time.Minute // a large batch of changes is sent within a minute
		}
		h.faults, h.disruptions = append(h.faults, f), append(h.disruptions, Interval{f.Time, f.Time.Add(recoveryTime)})
	}
	for _, m := range h.run.DelayedMessages {
		h.disruptions = append(h.disruptions, Interval{m.PublishTime, m.PublishTime.Add(readRecoveryTime)})
	}
	for _, e := range h.events {
		if e.Kind == MakeUnreachable {
			h.disruptions = append(h.disruptions, Interval{e.At, e.At.Add(e.For + writeRecoveryTime)})
		}
	}
	h.disruptions = newIntervalSet(h.disruptions)
}

func (h *environmentHistory) getSample(t time.Time) EnvironmentSample {
	return findLatest(h.samples, t, func(s EnvironmentSample) time.Time { return s.At })
}

func (h *environmentHistory) buildTargetHistory(name string) *targetHistory {
	target := &targetHistory{environmentHistory: h, name: name}
	target.records = filterItems(h.run.Records, func(r audit.Record) bool { return r.GetTarget().String() == name })
	for _, o := range h.run.Objects {
		if summary, ok := state.DecodeSummary(o.Metadata); ok && o.Bucket == sandbox.Project.StateBucket() && o.Name == "clusters/"+name+".json" {
			target.versions = append(target.versions, targetVersion{o, summary.Phase, summary.InfrastructureOnly})
		}
	}
	return target
}

func (t *targetHistory) getVersion(at time.Time) targetVersion {
	return findLatest(t.versions, at, func(v targetVersion) time.Time { return v.Time })
}

func (t *targetHistory) getPhase(at time.Time) state.Phase {
	return cmp.Or(t.getVersion(at).phase, state.Awake)
}

// decodeState returns the state that was stored at the given time, or an empty state.
func (t *targetHistory) decodeState(at time.Time) *state.State {
	ref, _ := resource.ParseRef(t.name) // the generator's names are valid
	if stored, err := state.Decode(t.getVersion(at).Data, ref); err == nil {
		return stored
	}
	return state.New(ref)
}

// findStoredEntry returns the snapshot of r that was stored at the given time, or nil.
func (r *resourceHistory) findStoredEntry(at time.Time) *snapshot.Entry {
	stored, key := r.target.decodeState(at), snapshot.Key{Kind: string(r.Kind), Namespace: r.Namespace, Name: r.getName()}
	return cmp.Or(stored.Workloads.Entries[key], stored.Databases.Entries[key], stored.VMs.Entries[key])
}

// listVersionsEntering returns the writes that changed the phase to phase, or changed what it covers.
func (t *targetHistory) listVersionsEntering(phase state.Phase) (versions []targetVersion) {
	previous := targetVersion{phase: state.Awake}
	for _, v := range t.versions {
		if v.phase == phase && (previous.phase != phase || previous.isInfrastructureOnly != v.isInfrastructureOnly) {
			versions = append(versions, v)
		}
		previous = v
	}
	return versions
}

// listWakeEnds returns the times at which curfew began to claim that r is restored.
func (r *resourceHistory) listWakeEnds() (times []time.Time) {
	for _, v := range r.target.listVersionsEntering(state.Awake) {
		if !v.isInfrastructureOnly || !r.isWorkload() {
			times = append(times, v.Time)
		}
	}
	return times
}

// getSleepStart returns the earliest and the latest time at which the last sleep of r before t can have begun. They
// differ if a transition began while r was asleep, which may continue its sleep, such as after a hold on a namespace.
func (r *resourceHistory) getSleepStart(t time.Time) (start Interval) {
	wasDown, wasTransitioning := false, false
	for _, v := range r.target.versions {
		if v.Time.After(t) {
			break
		}
		isDown := v.phase.IsDown() || v.isInfrastructureOnly && r.isWorkload()
		if isDown && !wasDown {
			start = Interval{v.Time, v.Time}
		} else if isDown && !wasTransitioning && v.phase.IsTransitioning() {
			start.To = v.Time
		}
		wasDown, wasTransitioning = isDown, v.phase.IsTransitioning()
	}
	return start
}

func (r *resourceHistory) collectChanges() {
	run := r.target.run
	for _, c := range run.WorkloadChanges[r.Project] {
		if c.Ref.Name != r.Name || c.Ref.Namespace != r.Namespace || c.After == nil || c.By == kubernetes.ControllerManager {
			continue
		}
		if change := (valueChange{c.Time, getWorkloadValue(c.After), isCurfewAccount(c.By), c.Before == nil}); !change.isByCurfew || change.value != r.getValue(c.Time) {
			r.changes = append(r.changes, change)
		}
	}
	for _, c := range run.Instances {
		if c.Name != r.getName() || c.Phase == emulator.InstanceDeleted {
			continue
		}
		change := valueChange{at: c.Time, isByCurfew: isCurfewAccount(c.By), isCreation: c.By == ""}
		if c.Phase == emulator.InstanceStarting || c.Phase == emulator.InstanceRunning {
			change.value = 1
		}
		if change.isCreation || change.value != r.getValue(c.Time) {
			r.changes = append(r.changes, change)
		}
	}
}

func (r *resourceHistory) collectWrites() {
	for _, w := range r.target.run.Writes {
		if w.Caller == externalUser || w.Service() == "storage" || path.Base(w.Resource) != r.Name || !strings.Contains(w.Resource, r.Project) {
			continue
		}
		write := resourceWrite{Write: w}
		if change := r.getLastChange(w.Time); r.isWorkload() && w.Status == http.StatusOK && change.isByCurfew && change.at.Equal(w.Time) {
			write.isStop, write.isRestore = change.value == 0, change.value > 0
		} else if w.Operation != "" {
			write.isStop = w.Method == "compute.instances.stop" || strings.Contains(string(w.Body), "NEVER")
			write.isRestore = !write.isStop
		}
		r.writes = append(r.writes, write)
	}
}

func (r *resourceHistory) getLastChange(t time.Time) valueChange {
	return findLatest(r.changes, t, func(c valueChange) time.Time { return c.at })
}

func (r *resourceHistory) getValue(t time.Time) int { return r.getLastChange(t).value }

func (r *resourceHistory) isChangedExternally(interval Interval) bool {
	return slices.ContainsFunc(r.changes, func(c valueChange) bool { return !c.isByCurfew && interval.contains(c.at) })
}

// hasEvent reports whether an event of one of kinds affects r during interval.
func (r *resourceHistory) hasEvent(interval Interval, kinds ...EnvironmentEventKind) bool {
	return slices.ContainsFunc(r.target.events, func(e EnvironmentEvent) bool {
		return e.Resource == r.Resource && slices.Contains(kinds, e.Kind) && e.getInterval().overlaps(interval)
	})
}

// getRaceWindow returns the interval from the read that caused w until w was applied.
// Without a fault, the read precedes the write by one store of the state.
func (r *resourceHistory) getRaceWindow(w resourceWrite) Interval {
	if r.target.disruptions.overlaps(Interval{w.Sent, w.Sent}) {
		return Interval{w.Sent.Add(-time.Minute), w.Time}
	}
	return Interval{w.Sent.Add(-3 * time.Second), w.Time}
}

func (r *resourceHistory) listRecords() []audit.Record {
	return filterItems(r.target.records, func(record audit.Record) bool { return record.Resource == r.getName() })
}
