package snapshot

import (
	"fmt"
	"math"
	"slices"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/format"
	"example.com/curfew/shared/resource"
)

// Reasons for which a transition is incomplete.
const (
	ReasonInProgress resource.Reason = "InProgress" // of the first condition, which counts the resources
	ReasonStopping   resource.Reason = "Stopping"
	ReasonNotReady   resource.Reason = "NotReady"
)

const (
	// stageTimeout limits how long a resource that is slow to stop, or to become ready, delays the next stage.
	stageTimeout = 5 * time.Minute
	// maxDelayingFailures is the number of failed attempts after which a resource no longer delays the next stage.
	maxDelayingFailures = 2
	// maxResourceConditions limits the conditions of single resources. The first condition counts all of them.
	maxResourceConditions = 20
)

// Input is the planner's input.
type Input struct {
	Traits      Traits
	Observation Observation
	Origin      audit.Origin
	Now         time.Time
	// KeepsInfrastructure makes a sleep wake the resources whose role is Infrastructure, or leave them running.
	KeepsInfrastructure bool
	// NewChangeID returns a unique ID. If it is nil, the plan has no changes.
	NewChangeID func() string
}

// Plan is the planner's output.
type Plan struct {
	Changes    []*Change           // the pending changes to send once the set is stored
	Conditions resource.Conditions // why the transition is incomplete
	Records    []audit.Record      // of the resources that are skipped, and of notices; each is returned once

	Ready      bool // every resource that should run, and has at least Traits.MinReadyRole, does
	Done       bool
	ProgressAt time.Time // the current time while an operation of a wake runs
	// AwaitsOnlyOperations means that nothing can change before a running operation ends.
	AwaitsOnlyOperations bool
}

// Plan updates the snapshots, and adds the changes that can start now to the pending changes.
// [Set.ResolveChanges] must have been called with the same observation.
func (s *Set) Plan(input Input) Plan {
	p := s.runPlanner(input)
	for _, d := range p.differences {
		p.plan.Records = append(p.plan.Records, d.toRecord(input.Now))
	}
	return p.plan
}

// planner is one call of [Set.Plan].
type planner struct {
	Input
	set      *Set
	observed map[Key]*Resource

	plan        Plan
	differences []difference
	// A sleep changes no resource above lastSleepStage, and a wake none below lastWakeStage.
	lastSleepStage, lastWakeStage int
	// candidates need a change, once their stage is reached.
	candidates []Key

	// The conditions, by descending importance.
	blockers, failures, waits resource.Conditions

	totalCount, unfinishedCount, operationCount int
}

func (s *Set) runPlanner(input Input) *planner {
	p := &planner{
		Input: input, set: s, observed: input.Observation.indexResources(),
		plan: Plan{Ready: true}, lastSleepStage: math.MaxInt, lastWakeStage: math.MinInt,
	}
	if s.Direction == resource.Sleep {
		p.takeSnapshots()
		p.checkObservation()
	}
	for _, key := range s.ListKeys() {
		p.evaluateEntry(key, s.Entries[key])
	}
	for _, key := range p.candidates {
		p.planChange(key, s.Entries[key])
	}
	p.finish()
	return p
}

// getDirection returns the direction in which the transition moves one resource.
func (p *planner) getDirection(entry *Entry) resource.Direction {
	if p.KeepsInfrastructure && entry.Role == Infrastructure {
		return resource.Wake
	}
	return p.set.Direction
}

// evaluateEntry determines what one resource still needs, and whether it delays the next stage.
func (p *planner) evaluateEntry(key Key, entry *Entry) {
	observed, direction := p.observed[key], p.getDirection(entry)
	p.totalCount++
	var isFinished bool
	switch {
	case observed == nil:
		isFinished = p.evaluateUnlisted(key, entry, direction)
	case entry.Pending != nil:
		p.evaluatePending(key, entry, observed, direction)
	case direction == resource.Sleep:
		isFinished = p.evaluateSleep(key, entry, observed)
	default:
		isFinished = p.evaluateWake(key, entry, observed)
	}
	if isFinished {
		return
	}
	p.unfinishedCount++
	// A stop that has not been applied keeps a wake incomplete, but the resource runs meanwhile.
	isRunning := observed != nil && observed.Value != entry.SleepValue && observed.NotReadyReason == "" && entry.Pending != nil && entry.Pending.Operation == ""
	if direction == resource.Wake && !isRunning && entry.Role >= p.Traits.MinReadyRole {
		p.plan.Ready = false
	}
}

// evaluateUnlisted handles a resource in a gap of the observation, and reports whether it is finished.
func (p *planner) evaluateUnlisted(key Key, entry *Entry, direction resource.Direction) bool {
	gap := p.Observation.findGap(key)
	isFinished := entry.Pending == nil && entry.State != Stopping
	if direction == resource.Wake {
		isFinished = !entry.NeedsRestore() && (!entry.WasReady || gap == nil || gap.IsOptional)
	}
	if !isFinished && gap != nil {
		p.addBlocker(resource.Condition{Reason: resource.ReasonReadFailed, Message: gap.Message})
	}
	return isFinished
}

func (p *planner) evaluatePending(key Key, entry *Entry, observed *Resource, direction resource.Direction) {
	change := entry.Pending
	if change.Direction == direction {
		p.delayNextStage(entry, direction)
	}
	if change.Operation != "" {
		p.operationCount++
		p.waits = appendCondition(p.waits, key, resource.ReasonChangeRunning, "in progress: %s (%s)", entry.describeChange(*change), change.Operation)
		return
	}
	if !p.addFailure(key, entry, change.Direction) {
		p.waits = appendCondition(p.waits, key, resource.ReasonOutcomeUnknown, "no API response, and the change can still be applied: %s", entry.describeChange(*change))
	}
	// A second copy of a restore is harmless. A second copy of a stop could be applied after the wake.
	canResend := change.Direction == direction && (p.Traits.DeduplicatesWrites || direction == resource.Wake) && observed.Value == change.Before
	if canResend && observed.BusyReason == "" && p.Now.Sub(change.getLastSendTime()) >= resource.WriteTimeout {
		p.candidates = append(p.candidates, key)
	}
}

// evaluateWake reports whether the resource is restored and, if it was ready before the sleep, ready.
func (p *planner) evaluateWake(key Key, entry *Entry, observed *Resource) bool {
	switch {
	case entry.State.isDown():
		p.requestChange(key, entry, observed, resource.Wake)
		return false
	case entry.WasReady && observed.Value != entry.SleepValue && observed.NotReadyReason != "":
		p.waits = appendCondition(p.waits, key, ReasonNotReady, "not ready: %s", observed.NotReadyReason)
		startedAt := p.set.StartedAt
		if entry.State == Starting {
			startedAt = entry.ChangedAt
		}
		if entry.Role != Ordinary && p.Now.Sub(startedAt) < stageTimeout {
			p.delayNextStage(entry, resource.Wake)
		}
		return false
	case entry.State != Restored:
		entry.handleEvent(readinessObserved)
		p.set.ProgressAt = p.Now
	}
	return true
}

// requestChange makes the resource a candidate for a change, unless it is busy.
func (p *planner) requestChange(key Key, entry *Entry, observed *Resource, direction resource.Direction) {
	p.delayNextStage(entry, direction)
	if observed.BusyReason != "" {
		p.waits = appendCondition(p.waits, key, resource.ReasonUnstable, "waiting, because %s", observed.BusyReason)
		return
	}
	p.addFailure(key, entry, direction)
	p.candidates = append(p.candidates, key)
}

func (p *planner) delayNextStage(entry *Entry, direction resource.Direction) {
	switch {
	case entry.Retry.FailureCount >= maxDelayingFailures:
	case direction == resource.Sleep:
		p.lastSleepStage = min(p.lastSleepStage, entry.Stage)
	default:
		p.lastWakeStage = max(p.lastWakeStage, entry.Stage)
	}
}

// planChange adds or resends the change of a candidate, if its stage is reached and its retry is due.
func (p *planner) planChange(key Key, entry *Entry) {
	direction := p.getDirection(entry)
	isStageReached := direction == resource.Sleep && entry.Stage <= p.lastSleepStage || direction == resource.Wake && entry.Stage >= p.lastWakeStage
	if !isStageReached || p.NewChangeID == nil || p.Now.Before(entry.Retry.RetryAt) {
		return
	}
	if entry.Pending != nil {
		entry.Pending.ResentAt, entry.Pending.Version = p.Now, p.observed[key].Version
	} else {
		change := entry.NewChange(key, direction)
		change.ID, change.Version, change.Origin, change.SentAt = p.NewChangeID(), p.observed[key].Version, p.Origin, p.Now
		entry.Pending = &change
	}
	p.plan.Changes = append(p.plan.Changes, entry.Pending)
}

func (p *planner) finish() {
	p.plan.Done = p.unfinishedCount == 0 && len(p.blockers) == 0
	p.plan.AwaitsOnlyOperations = p.operationCount > 0 && p.operationCount == p.unfinishedCount && len(p.blockers) == 0
	if p.plan.ProgressAt = p.set.ProgressAt; p.operationCount > 0 && p.set.Direction == resource.Wake {
		p.plan.ProgressAt = p.Now
	}
	if p.unfinishedCount > 0 {
		goal := "asleep"
		if p.set.Direction == resource.Wake {
			goal = "ready"
		}
		progress := resource.NewCondition("", ReasonInProgress, "%d of %s %s", p.totalCount-p.unfinishedCount, format.FormatCount(p.totalCount, p.Traits.Noun), goal)
		p.plan.Conditions = resource.Conditions{progress}
	}
	details := slices.Concat(p.blockers, p.failures, p.waits)
	p.plan.Conditions = append(p.plan.Conditions, details[:min(len(details), maxResourceConditions)]...)
	switch {
	case !p.plan.Done:
	case p.set.Direction == resource.Sleep:
		p.set.SleepCompleted = true
	default:
		p.set.Entries = nil
	}
}

func (p *planner) addBlocker(condition resource.Condition) {
	if len(p.blockers) < maxResourceConditions && !slices.Contains(p.blockers, condition) {
		p.blockers = append(p.blockers, condition)
	}
}

// addFailure adds a condition if the last attempt to change the resource has failed, and reports whether it has.
func (p *planner) addFailure(key Key, entry *Entry, direction resource.Direction) bool {
	if entry.Retry.Error != "" {
		p.failures = appendCondition(p.failures, key, resource.ReasonChangeFailed, "cannot %s: %s", entry.describeChange(entry.NewChange(key, direction)), entry.Retry.Error)
	}
	return entry.Retry.Error != ""
}

// appendCondition formats no more messages than a plan can have.
func appendCondition(conditions resource.Conditions, key Key, reason resource.Reason, format string, args ...any) resource.Conditions {
	if len(conditions) >= maxResourceConditions {
		return conditions
	}
	return append(conditions, resource.NewCondition(key.String(), reason, format, args...))
}

// describeChange returns a verb phrase, such as "scale from 3 to 0".
func (e *Entry) describeChange(change Change) string {
	switch action := e.getAction(change.Direction); {
	case action == audit.Scale:
		return fmt.Sprintf("scale from %s to %s", change.Before, change.After)
	case action == audit.Suspend && change.Direction == resource.Wake:
		return "resume"
	default:
		return string(action)
	}
}
