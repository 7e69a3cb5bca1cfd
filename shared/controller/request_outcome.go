package controller

import (
	"context"
	"fmt"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/audit/auditlog"
	"example.com/curfew/shared/request"
	"example.com/curfew/shared/resource"
)

const (
	// outcomeFlushInterval is long, because each flush is a billed listing, and it matters only if a record was lost after its publication.
	outcomeFlushInterval = 30 * time.Minute
	// outcomeFlushTimeout keeps a backlog of outcome objects from prolonging a tick.
	outcomeFlushTimeout = 30 * time.Second
)

// getRequestKey returns a key that is the same in every delivery of req. Message IDs are unique only within a topic.
func getRequestKey(req request.Request) string {
	return audit.NewID(string(GetFunction(req.Kind)), req.ID, req.Published.UTC().String())
}

// storeOutcome stores the outcome of req for target, or for the whole request if target is zero, and
// publishes its records. If an earlier delivery has stored an outcome, it uses and returns that one.
func (c *Controller) storeOutcome(ctx context.Context, req request.Request, target resource.Ref, outcome auditlog.Outcome) (stored auditlog.Outcome, isCreated bool, err error) {
	stored, isCreated, err = c.records.CreateOutcome(ctx, auditlog.OutcomeKey{Request: getRequestKey(req), Target: target}, outcome, c.Clock.Now())
	if err != nil || len(stored.Records) == 0 {
		return stored, isCreated, err
	}
	if err := c.records.Publish(ctx, stored.Records...); err != nil {
		c.Log.Warn("cannot publish the records of a request; a later tick retries", "request_id", req.ID, "error", err)
	}
	return stored, isCreated, nil
}

// storeItemOutcome ends the item's request with an outcome that changes no state.
func (c *Controller) storeItemOutcome(ctx context.Context, item *workItem, outcome auditlog.Outcome) error {
	_, _, err := c.storeOutcome(ctx, *item.request, item.ref, outcome)
	if err == nil {
		item.request = nil
	}
	return err
}

// flushRequestOutcomes flushes the outcome objects once in each outcomeFlushInterval.
func (c *Controller) flushRequestOutcomes(ctx context.Context, now time.Time) {
	if !isFirstTick(now, outcomeFlushInterval) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, outcomeFlushTimeout)
	defer cancel()
	if err := c.records.FlushOutcomes(ctx, now); err != nil {
		c.Log.Warn("cannot flush the records of rejected and dry-run requests", "error", err)
	}
}

// rejectRequest records a message that is not a valid request.
func (c *Controller) rejectRequest(ctx context.Context, req request.Request, cause error) error {
	if req.Published.IsZero() {
		req.Published = c.Clock.Now() // an event that cannot be decoded has no ID either
	}
	_, _, err := c.storeOutcome(ctx, req, resource.Ref{}, c.newRejection(req, getNamedTarget(req.Scope), cause))
	return err
}

// rejectItemRequest records that the item's request can never succeed for its target.
func (c *Controller) rejectItemRequest(ctx context.Context, item *workItem, cause error) error {
	return c.storeItemOutcome(ctx, item, c.newRejection(*item.request, item.ref, cause))
}

// newRejection logs why req cannot succeed, and returns that outcome. target may be zero.
func (c *Controller) newRejection(req request.Request, target resource.Ref, cause error) auditlog.Outcome {
	c.Log.Warn("request rejected", "request_id", req.ID, "error", cause)
	record := newRequestRecord(req, target, audit.Rejected)
	if req.IsInFuture(c.Clock.Now()) {
		record.Time = c.Clock.Now()
	}
	record.Error = fmt.Sprintf("%.2000s", cause.Error())
	return auditlog.Outcome{Records: []audit.Record{record}}
}
