package service

import (
	"context"
	"fmt"
	"slices"
	"time"

	"example.com/curfew/shared/gke"
	"example.com/curfew/shared/parallel"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/state"
)

const (
	pollInterval = time.Second
	// A function accepts a request within seconds, including a cold start.
	acceptWarningDelay = 30 * time.Second
	acceptTimeout      = 5 * time.Minute
	// maxDetailedTargets is the largest fleet with progress per target. A larger one reports a count.
	maxDetailedTargets       = 10
	maxConcurrentEvaluations = 64
)

// requestWatcher polls targets until their requests have taken effect. It only reads.
type requestWatcher struct {
	*Service
	WaitOptions
	batchedGKE  *gke.Client
	submission  *Submission
	startedAt   time.Time
	targets     []*targetProgress
	namer       TargetNamer
	lastSummary string // the last fleet-level progress message
}

func (s *Service) newRequestWatcher(submission *Submission, options WaitOptions) *requestWatcher {
	watcher := &requestWatcher{Service: s, WaitOptions: options, submission: submission, startedAt: s.Clock.Now()}
	var refs []resource.Ref
	for _, part := range submission.Parts {
		for _, entry := range part.Entries {
			entry.Desired.Rule = inferRule(entry, submission.storedConfig.Config)
			progress := &targetProgress{Entry: entry, request: part.getRequest()}
			if progress.request == nil {
				progress.Stage = StageInProgress
			} else if err := part.checkLimits(entry); err != nil {
				progress.Stage, progress.Message = StageFailed, "rejected the request: "+err.Error()
			}
			refs, watcher.targets = append(refs, entry.Ref), append(watcher.targets, progress)
		}
	}
	watcher.batchedGKE, watcher.namer = s.GKE.WithBatchedReads(len(refs)), NewTargetNamer(refs)
	return watcher
}

// pollUntilFinished reports progress until every target is finished, acceptTimeout elapses or ctx ends.
func (w *requestWatcher) pollUntilFinished(ctx context.Context) {
	for warned := false; w.Clock.Sleep(ctx, pollInterval) == nil; {
		err := w.pollTargets(ctx)
		pendingCount := len(slices.DeleteFunc(slices.Clone(w.targets), (*targetProgress).isFinished))
		switch {
		case ctx.Err() != nil || pendingCount == 0:
			return
		case err != nil:
			w.reportSummary(fmt.Sprintf("cannot read the state, retrying: %v", err))
		case len(w.targets) > maxDetailedTargets:
			w.reportSummary(fmt.Sprintf("%d of %d targets finished", len(w.targets)-pendingCount, len(w.targets)))
		default:
			w.reportTargets()
		}
		switch elapsed := w.Clock.Now().Sub(w.startedAt); {
		case w.isAccepted():
		case elapsed >= acceptTimeout:
			return
		case elapsed >= acceptWarningDelay && !warned:
			warned = true
			w.reportProgress("no function has accepted the request yet")
		}
	}
}

func (w *requestWatcher) pollTargets(ctx context.Context) error {
	summaries, err := w.loadSummaries(ctx)
	if err != nil {
		return err
	}
	parallel.ForEach(w.targets, maxConcurrentEvaluations, func(_ int, progress *targetProgress) {
		if stored := summaries[progress.Ref]; stored.HasSummary {
			progress.Stored = stored
		}
		if !progress.isFinished() {
			progress.Desired.Rule = w.submission.predictRule(progress.Desired.Rule, summaries)
			w.evaluateProgress(ctx, progress)
		}
	})
	return nil
}

// loadSummaries reads the state of a single target and that of its cluster, or lists the bucket for several.
func (w *requestWatcher) loadSummaries(ctx context.Context) (map[resource.Ref]state.Entry, error) {
	if len(w.targets) != 1 {
		return w.Store.List(ctx)
	}
	ref := w.targets[0].Ref
	stored, err := w.Store.Load(ctx, ref)
	if err != nil {
		return nil, err
	}
	summaries := map[resource.Ref]state.Entry{ref: {Summary: stored.Summary(), HasSummary: true}}
	if clusterRef := resource.NewClusterRef(ref.Cluster); ref.IsNamespace() {
		summaries[clusterRef], err = w.Store.GetEntry(ctx, clusterRef)
	}
	return summaries, err
}

func (w *requestWatcher) isAccepted() bool {
	return slices.ContainsFunc(w.targets, func(p *targetProgress) bool { return p.Stage != StageNotAccepted })
}

func (w *requestWatcher) summarizeProgress() (result WaitResult, incompleteCount int) {
	for _, progress := range w.targets {
		message := progress.Message
		if len(progress.Conditions) > 0 {
			message += ": " + progress.Conditions.String()
		}
		if result.Outcomes = append(result.Outcomes, Outcome{progress.Ref, message}); progress.Stage != StageCompleted {
			incompleteCount++
		}
		if !progress.Stored.OldestRecordAt.IsZero() {
			result.BacklogCount++
		}
	}
	return result, incompleteCount
}

// reportTargets reports the messages of each target that are new since the last poll.
func (w *requestWatcher) reportTargets() {
	for _, progress := range w.targets {
		if progress.Stage == StageNotAccepted {
			continue
		}
		messages := []string{progress.Message}
		for _, condition := range progress.Conditions {
			messages = append(messages, condition.String())
		}
		for _, message := range messages {
			if !slices.Contains(progress.reported, message) {
				w.reportProgress(w.namer.GetName(progress.Ref) + "  " + message)
			}
		}
		progress.reported = messages
	}
}

func (w *requestWatcher) reportSummary(message string) {
	if message != w.lastSummary {
		w.lastSummary = message
		w.reportProgress(message)
	}
}

func (w *requestWatcher) reportProgress(message string) {
	w.OnProgress(w.Clock.Now().Sub(w.startedAt), message)
}
