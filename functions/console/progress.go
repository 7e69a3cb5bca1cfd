package console

import (
	"context"
	"slices"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/request"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/service"
)

// maxAcceptDelay is how long a function may take to store a request before the progress reports a problem.
const maxAcceptDelay = 2 * time.Minute

// progressStatus is the status of a request, as the JSON API reports it.
type progressStatus string

const (
	statusQueued     progressStatus = "queued"
	statusInProgress progressStatus = "in_progress"
	statusCompleted  progressStatus = "completed"
	statusFailed     progressStatus = "failed"
)

// requestProgress is the progress of a request on one target.
type requestProgress struct {
	ID         string         `json:"id"`
	Action     request.Kind   `json:"action"`
	Target     resource.Ref   `json:"target"`
	Status     progressStatus `json:"status"`
	Message    string         `json:"message"`
	Conditions []string       `json:"waiting,omitempty"`
}

// IsFinished reports whether the status is final.
func (p requestProgress) IsFinished() bool {
	return p.Status == statusCompleted || p.Status == statusFailed
}

func (h *handler) getProgress(ctx context.Context, req request.Request, target resource.Ref) (requestProgress, error) {
	result := requestProgress{ID: req.ID, Action: req.Kind, Target: target}
	if req.DryRun {
		result.Status, result.Message = statusCompleted, "a dry run changes nothing; the history has its plan"
		return result, nil
	}
	progress, err := h.service.GetRequestProgress(ctx, target, req)
	if err != nil {
		return result, err
	}
	result.Message = progress.Message
	for _, condition := range progress.Conditions {
		result.Conditions = append(result.Conditions, condition.String())
	}
	switch progress.Stage {
	case service.StageNotAccepted:
		result.Status, result.Message, err = h.explainMissingRequest(ctx, req, target)
	case service.StageInProgress:
		result.Status = statusInProgress
	case service.StageCompleted:
		result.Status = statusCompleted
	case service.StageFailed:
		result.Status = statusFailed
	}
	return result, err
}

// explainMissingRequest finds out why the state of target does not contain req.
func (h *handler) explainMissingRequest(ctx context.Context, req request.Request, target resource.Ref) (progressStatus, string, error) {
	rejections, err := service.QueryHistory(ctx, h.service.Rollups.Archive, service.HistoryQuery{
		Targets: []resource.Ref{target}, Action: audit.Request, Outcome: audit.Rejected,
		Since: req.Published.Add(-time.Second), Until: req.Published.Add(time.Second), // a request's record has its time
	})
	if index := slices.IndexFunc(rejections.Records, func(r audit.Record) bool { return r.RequestID == req.ID }); index >= 0 {
		return statusFailed, "rejected: " + rejections.Records[index].Error, nil
	}
	if h.service.Clock.Now().Sub(req.Published) > maxAcceptDelay {
		return statusQueued, "no function has accepted the request yet; an admin can find the cause with curfew doctor", err
	}
	return statusQueued, "waiting for a function to accept the request", err
}
