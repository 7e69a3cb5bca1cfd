package service

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/config"
	"example.com/curfew/shared/desired"
	"example.com/curfew/shared/format"
	"example.com/curfew/shared/inventory"
	"example.com/curfew/shared/request"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/state"
)

// ProgressStage is how far a request has progressed on one target.
type ProgressStage int

// The stages, in order.
const (
	StageNotAccepted ProgressStage = iota // the target's state does not contain the request
	StageInProgress
	StageCompleted
	StageFailed // terminal: further waiting cannot succeed
)

// Progress is the progress of a request on one target.
type Progress struct {
	Stage      ProgressStage
	Message    string
	Conditions resource.Conditions // what the current transition is waiting for
}

// GetRequestProgress polls once for the progress of req on one target.
func (s *Service) GetRequestProgress(ctx context.Context, ref resource.Ref, req request.Request) (Progress, error) {
	lister, _, entry, err := s.findTarget(ctx, ref)
	if err != nil {
		return Progress{}, err
	}
	submission := &Submission{storedConfig: lister.Config}
	submission.addPart(&SubmissionPart{Request: req, Entries: []inventory.Entry{entry}})
	watcher := s.newRequestWatcher(submission, WaitOptions{})
	progress := watcher.targets[0]
	if !progress.isFinished() {
		watcher.evaluateProgress(ctx, progress)
	}
	return progress.Progress, nil
}

type targetProgress struct {
	inventory.Entry
	Progress
	request  *request.Request // nil to wait for the current desired state
	reported []string         // the messages of the previous poll
}

func (p *targetProgress) isFinished() bool { return p.Stage >= StageCompleted }

func (p *targetProgress) hasPendingRecheck() bool {
	return p.Stored.Phase == state.Asleep && !p.Stored.RecheckAt.IsZero()
}

// inferRule derives the rule from the stored membership if the caller cannot list the cluster
// or its namespaces. Without metadata the desired state would be undetermined, which counts as awake.
func inferRule(entry inventory.Entry, cfg *config.Config) desired.Rule {
	rule := entry.Desired.Rule
	isListErr := errors.Is(rule.SelectionErr, desired.ErrLabelsUnknown) || entry.ListErr != nil && errors.Is(rule.SelectionErr, entry.ListErr)
	if rule.Metadata != nil || !entry.Desired.Membership.Managed || rule.SelectionErr != nil && !isListErr {
		return rule
	}
	rule.Metadata, rule.SelectionErr = &cluster.Metadata{Ref: entry.Ref.Cluster}, nil
	rule.Target = cmp.Or(rule.Target, &config.Target{Schedule: cfg.Schedules[entry.Desired.Membership.Schedule]})
	return rule
}

func containsRequestID(holds request.Holds, id string) bool {
	_, isHold := holds.FindByID(id)
	return isHold || holds.CancelledBefore.ID == id || slices.ContainsFunc(holds.Cancellations, func(c request.Cancellation) bool { return c.ID == id })
}

// isRequestStored reports whether the entry's holds contain req, or later requests that supersede it.
func isRequestStored(req request.Request, entry inventory.Entry) bool {
	holds := entry.Stored.Requests
	if containsRequestID(holds, req.ID) {
		return true
	}
	updated, changed, err := holds.AddRequest(req)
	if !req.Kind.PlacesHold() || entry.Desired.Target == nil {
		return !changed && err == nil
	}
	_, effective := updated.ResolveEndTimes(entry.Desired.Target.Schedule).Find(req.Stamp)
	return !effective && err == nil
}

func (w *requestWatcher) evaluateProgress(ctx context.Context, p *targetProgress) {
	var kind request.Kind
	if p.request != nil {
		if kind = p.request.Kind; p.Stage == StageNotAccepted && !isRequestStored(*p.request, p.Entry) {
			p.Message = "request not accepted"
			return
		}
	}
	summary, localNow := p.Stored.Summary, toScheduleTime(w.Clock.Now(), p.Entry, w.submission.storedConfig.Config)
	desiredState := desired.Compute(p.Desired.Rule, summary, localNow)
	expectAwake := kind == request.KindWake || kind != request.KindSleep && desiredState.Awake
	p.Progress = Progress{Stage: StageInProgress, Message: string(summary.Phase)}
	if p.request != nil {
		if hold, isFuture := findFutureHold(*p.request, desiredState, localNow); isFuture {
			p.Stage, p.Message = StageCompleted, "will be awake "+newHold(hold).FormatPeriod(localNow)
			return
		}
	}
	switch blocker := findRequestBlocker(kind, desiredState, localNow); {
	case summary.Phase == state.Gone:
		p.Stage, p.Message = StageFailed, "no longer exists"
	case blocker != "":
		p.Stage, p.Message = StageFailed, blocker
	case expectAwake && summary.SnapshotMissing && summary.Phase == state.Waking:
		p.Stage, p.Message = StageFailed, "cannot wake: "+summary.Conditions.String()
	case expectAwake && p.Desired.Parent != nil && !p.Desired.Parent.Status.CanRunNamespaces():
		// The namespace's own phase can be awake meanwhile, because one that is created during a sleep starts so.
		p.Message, p.Conditions = "waiting for cluster "+p.Ref.Cluster.Name, p.Desired.Parent.Status.Conditions
	case (expectAwake && summary.Phase == state.Awake || !expectAwake && summary.Phase == state.Asleep) && desiredState.NextAction(summary, localNow) != desired.ActionStart:
		if !desiredState.Next.IsZero() && !desiredState.DryRunAsleep {
			p.Message += " until " + format.FormatLocalTime(desiredState.Next, localNow)
		}
		w.verifyNodeCount(ctx, p, expectAwake)
	case !summary.Phase.IsTransitioning():
		p.Message = "still " + p.Message
	default:
		p.Conditions = summary.Conditions
	}
}

// verifyNodeCount checks the phase against GKE: the state says awake even if the node pools were scaled to 0 externally.
func (w *requestWatcher) verifyNodeCount(ctx context.Context, p *targetProgress, expectAwake bool) {
	if p.Stage = StageCompleted; !p.Ref.IsCluster() {
		return
	}
	observed, err := w.batchedGKE.ObserveCluster(ctx, p.Ref.Cluster)
	if err != nil || observed.GetReadError() != nil || observed.Autopilot {
		return // rely on the state, which the function verified with its own permissions
	}
	switch counts := countNodes(observed); {
	case !expectAwake || counts.running > 0 || p.request == nil || counts.isIdle:
		p.Message += ", " + format.FormatCount(counts.running, "node") + " running"
	case counts.target > 0:
		p.Stage, p.Message = StageInProgress, "no nodes running yet"
	default:
		p.Stage, p.Message = StageFailed, "has 0 nodes and was not scaled down by curfew: resize a node pool"
	}
}
