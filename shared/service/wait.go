package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"example.com/curfew/shared/format"
)

// finalPollTimeout limits the last poll, which runs even after the wait is cancelled.
const finalPollTimeout = 30 * time.Second

// ErrNotAccepted means that the state of no target contains the request.
var ErrNotAccepted = errors.New("no function has accepted the request; it remains queued. Run `curfew doctor`, or use --direct to execute it locally")

// WaitOptions configures a wait for targets to reach their desired state.
type WaitOptions struct {
	Timeout time.Duration
	// OnProgress is called sequentially with each new progress message.
	OnProgress func(elapsed time.Duration, message string)
}

// WaitResult is the state of the targets at the end of a wait.
type WaitResult struct {
	Outcomes []Outcome
	// BacklogCount is the number of targets with audit records still in their outbox.
	BacklogCount int
}

// WaitForRequest waits until the requests have taken effect, and executes them if they are direct.
// The error is non-nil unless every target completed; the result may be non-empty regardless.
func (s *Service) WaitForRequest(ctx context.Context, submission *Submission, options WaitOptions) (WaitResult, error) {
	direct := submission.input.Direct
	timeoutCtx, cancel := context.WithTimeout(ctx, options.Timeout)
	defer cancel()
	watcher := s.newRequestWatcher(submission, options)
	watchCtx, stopWatching := context.WithCancel(timeoutCtx)
	defer stopWatching()
	var directRun sync.WaitGroup
	var directErr error
	if direct {
		directRun.Go(func() {
			defer stopWatching()
			directErr = s.runDirect(timeoutCtx, submission.Parts)
		})
	}
	if watcher.pollUntilFinished(watchCtx); direct && watchCtx.Err() == nil && slices.ContainsFunc(watcher.targets, (*targetProgress).hasPendingRecheck) {
		watcher.reportProgress("nodes are stopped; verifying for up to 1m that the autoscaler does not restart them")
	}
	directRun.Wait()

	finalCtx, cancelFinal := context.WithTimeout(context.WithoutCancel(ctx), finalPollTimeout)
	defer cancelFinal()
	if err := watcher.pollTargets(finalCtx); err != nil {
		return WaitResult{}, errors.Join(directErr, fmt.Errorf("cannot determine the result: %w", err))
	} else if !watcher.isAccepted() {
		return WaitResult{}, cmp.Or[error](directErr, ProblemError{ErrNotAccepted})
	}
	result, incompleteCount := watcher.summarizeProgress()
	summary := fmt.Sprintf("%d of %s did not complete", incompleteCount, format.FormatCount(len(watcher.targets), "target"))
	advice := "curfew continues in the background: see `curfew status`"
	if direct {
		advice = "rerun the command to continue if the functions are not running"
	}
	switch {
	case incompleteCount == 0:
		return result, nil
	case ctx.Err() != nil:
		return result, fmt.Errorf("interrupted: %s; %s", summary, advice)
	case timeoutCtx.Err() != nil:
		return result, NewProblemf("%s within %s; %s", summary, format.FormatDuration(options.Timeout), advice)
	}
	return result, ProblemError{errors.Join(errors.New(summary), directErr)}
}
