package report

import (
	"maps"
	"slices"
	"sort"
	"strings"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/schedule"
)

// nodeType holds the properties of a pool that determine what stopping a node saves.
type nodeType struct {
	audit.Machine
	isReserved bool
}

// sample is the number of a pool's nodes that were not running, from time at until the
// next sample. savedNodes is negative if more nodes ran than before the sleep.
type sample struct {
	at         time.Time
	savedNodes int
	machine    nodeType
	schedule   string
}

// poolHistory is one node pool's history, reconstructed from its records in order.
type poolHistory struct {
	samples  []sample
	machine  nodeType
	schedule string
	original cluster.ZoneSizes // empty unless curfew has scaled the pool down
	running  cluster.ZoneSizes
	// sleepCount is the node count that the last sleep left the pool with.
	sleepCount int
	// baselineCount is the node count before the sleep, if hasBaseline. It is set for pools
	// that the sleep did not scale down, and is 0 for pools that were created after it.
	baselineCount int
	hasBaseline   bool
	// verifiedAt is the last time at which running was known to be correct.
	verifiedAt time.Time
	// scaleUpAt is when the wake in progress started its first resize.
	scaleUpAt time.Time
	// wakeIncomplete means that a wake ended with missing nodes, so a later resize does not imply that they run.
	wakeIncomplete bool
}

func (p *poolHistory) isTracked() bool { return p.hasBaseline || len(p.original) > 0 }

func (p *poolHistory) countSavedNodes() int {
	count := p.original.Total() - p.running.Total()
	if p.hasBaseline {
		count = p.baselineCount - p.running.Total()
	}
	switch {
	case !p.isTracked():
		return 0
	case len(p.original) == 0: // curfew did not remove any of its nodes
		return min(count, 0)
	case !p.scaleUpAt.IsZero(): // a wake's surplus does not offset other pools' missing nodes
		return max(count, 0)
	}
	return count
}

// isAboveSleepCount reports whether the pool runs nodes that neither the sleep nor a wake accounts for.
func (p *poolHistory) isAboveSleepCount() bool {
	return p.isTracked() && p.scaleUpAt.IsZero() && p.running.Total() > p.sleepCount
}

// setBaseline starts to track a pool that curfew has not scaled down, and that had the given sizes at time at.
func (p *poolHistory) setBaseline(sizes cluster.ZoneSizes, at time.Time) {
	p.hasBaseline, p.baselineCount, p.sleepCount = true, sizes.Total(), sizes.Total()
	p.running, p.verifiedAt = maps.Clone(sizes), at
}

// applyObservation handles the running sizes observed at time at.
func (p *poolHistory) applyObservation(observed audit.Pool, at time.Time) {
	p.verifiedAt = schedule.MaxTime(p.verifiedAt, observed.GrewAfter)
	p.backfillRunning(observed.Running)
	p.running, p.verifiedAt = maps.Clone(observed.Running), at
	p.addSample(at)
}

// setReserved also updates the samples after since, because resize records have no reservation field.
func (p *poolHistory) setReserved(isReserved bool, since time.Time) {
	p.machine.isReserved = isReserved
	for i := len(p.samples) - 1; i >= 0 && p.samples[i].at.After(since); i-- {
		p.samples[i].machine.isReserved = isReserved
	}
}

// addSample appends the current counts as of t, unless they equal the last sample.
func (p *poolHistory) addSample(t time.Time) {
	var last sample
	if len(p.samples) > 0 {
		last = p.samples[len(p.samples)-1]
	}
	next := sample{schedule.MaxTime(t, last.at), p.countSavedNodes(), p.machine, p.schedule}
	if next.savedNodes != last.savedNodes || next.savedNodes != 0 && (next.machine != last.machine || next.schedule != last.schedule) {
		p.samples = append(p.samples, next)
	}
}

// replaceSamplesSince replaces the samples after t with the current counts.
func (p *poolHistory) replaceSamplesSince(t time.Time) {
	p.samples = slices.DeleteFunc(p.samples, func(s sample) bool { return s.at.After(t) })
	p.addSample(t)
}

func (p *poolHistory) updateRunning(sizes cluster.ZoneSizes) {
	if p.running == nil {
		p.running = cluster.ZoneSizes{}
	}
	maps.Copy(p.running, sizes)
}

// applyScaleDown handles a resize of a sleep. Savings start when the operation ends.
func (p *poolHistory) applyScaleDown(record audit.Record) {
	if record.Outcome != audit.Succeeded {
		return
	}
	original := cluster.ZoneSizes{}
	maps.Copy(original, record.Before.Nodes)
	maps.Copy(original, p.original) // an incomplete wake does not change the original size
	if p.hasBaseline {
		p.backfillRunning(record.Before.Nodes)
	}
	p.original = original
	p.updateRunning(record.After.Nodes)
	p.sleepCount = p.running.Total()
	p.verifiedAt, p.scaleUpAt, p.wakeIncomplete = record.Time, time.Time{}, false
	p.addSample(record.Time)
}

// applyScaleUp handles a resize of a wake.
func (p *poolHistory) applyScaleUp(record audit.Record) {
	rejected := record.Outcome == audit.Failed && record.Operation == ""
	if len(p.original) == 0 || p.wakeIncomplete || rejected {
		return
	}
	// An instance group resize can start after GKE's resize and end before it.
	if p.scaleUpAt.IsZero() || !record.StartedAt.After(p.scaleUpAt) {
		if record.Action == audit.Resize {
			p.backfillRunning(record.Before.Nodes)
		}
		p.scaleUpAt = record.StartedAt
	}
	for zone, nodeCount := range record.After.Nodes {
		p.updateRunning(cluster.ZoneSizes{zone: max(nodeCount, p.running[zone])})
	}
	if record.Outcome != audit.Failed {
		p.addSample(record.Time)
		return
	}
	// A resize fails long after the other VMs have started. Only the zones
	// named in Google's error message are known to be missing nodes.
	for zone, nodeCount := range record.Before.Nodes {
		if strings.Contains(record.Error, zone) {
			p.running[zone] = nodeCount
		}
	}
	p.verifiedAt = record.Time
	p.replaceSamplesSince(record.StartedAt)
}

// backfillRunning handles nodes that curfew did not start. Their start time is
// not recorded, so they count as running since p.verifiedAt.
func (p *poolHistory) backfillRunning(sizes cluster.ZoneSizes) {
	if p.running.Covers(sizes) {
		return
	}
	p.updateRunning(sizes)
	savedNodes := p.countSavedNodes()
	for i := range p.samples {
		if p.samples[i].at.After(p.verifiedAt) {
			p.samples[i].savedNodes = min(p.samples[i].savedNodes, savedNodes)
		}
	}
	p.samples = slices.Insert(p.samples, p.countSamplesUntil(p.verifiedAt), sample{p.verifiedAt, savedNodes, p.machine, p.schedule})
}

// applySleep handles the sizes of a scaled-down pool observed at the end of a sleep.
func (p *poolHistory) applySleep(observed audit.Pool, at time.Time) {
	p.original, p.verifiedAt, p.scaleUpAt, p.wakeIncomplete = observed.Original, at, time.Time{}, false
	if len(observed.Running) > 0 {
		p.running = maps.Clone(observed.Running)
	}
	p.sleepCount = p.running.Total()
	p.addSample(at)
}

// applyIncompleteWake handles the sizes observed when a wake failed or was interrupted.
// If the pool was already restored, a lower node count is caused by its autoscaler.
func (p *poolHistory) applyIncompleteWake(observed audit.Pool, at time.Time) {
	switch {
	case len(p.original) == 0 || len(observed.Running) == 0:
	case observed.Restored && p.countSavedNodes() <= 0:
		p.endSavings(at)
	case p.running.Covers(observed.Running) && !p.scaleUpAt.IsZero() && !p.wakeIncomplete:
		p.running, p.verifiedAt, p.wakeIncomplete = maps.Clone(observed.Running), at, true
		p.replaceSamplesSince(p.scaleUpAt)
	default:
		p.backfillRunning(observed.Running)
		p.verifiedAt = at
	}
}

// applyCompletedWake ends the savings. Later size changes are not attributed to curfew.
func (p *poolHistory) applyCompletedWake(observed audit.Pool, at time.Time) {
	if len(p.original) > 0 && p.scaleUpAt.IsZero() && !p.wakeIncomplete {
		p.backfillRunning(observed.Running)
	}
	p.endSavings(at)
}

func (p *poolHistory) endSavings(at time.Time) {
	p.original, p.running, p.scaleUpAt, p.wakeIncomplete, p.hasBaseline = nil, nil, time.Time{}, false, false
	p.addSample(at)
}

// applyExternalChange handles a change that curfew did not make. A change with an
// unknown outcome is applied only if it reduces the savings.
func (p *poolHistory) applyExternalChange(record audit.Record) {
	if !p.isTracked() || record.Outcome == audit.Failed {
		return
	}
	sizes := record.After.Nodes
	switch {
	case record.Action == audit.CreatePool || record.Action == audit.DeletePool:
		p.endSavings(record.Time)
		return
	case record.Action == audit.Resize && record.After.NodeCount != nil:
		sizes = p.running.WithUniformSize(*record.After.NodeCount)
	}
	if record.Outcome == audit.Succeeded || !p.running.Covers(sizes) {
		p.updateRunning(sizes)
	}
	p.verifiedAt = record.Time
	p.addSample(record.Time)
}

// countSamplesUntil returns the number of samples at or before t.
func (p *poolHistory) countSamplesUntil(t time.Time) int {
	return sort.Search(len(p.samples), func(i int) bool { return p.samples[i].at.After(t) })
}

// getSample returns the sample that applies at t, or the zero sample if there is none.
func (p *poolHistory) getSample(t time.Time) sample {
	if count := p.countSamplesUntil(t); count > 0 {
		return p.samples[count-1]
	}
	return sample{}
}
