package controller

import (
	"cmp"
	"context"
	"slices"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/gcs"
)

// conflictRetryThreshold is the outbox size from which a flush is stored again after a
// conflict. Each retry competes with requests for the object's one write per second.
const conflictRetryThreshold = 10

// outboxProgress is one invocation's knowledge of a cluster's outbox.
type outboxProgress struct {
	// loadedCount is the number of records when the state was last loaded. Later ones are this invocation's.
	loadedCount int
	// publishedIDs are the unconfirmed records that are known to be published. They outlive a reload of the state.
	publishedIDs []string
}

// flushOutbox publishes the stored records, and returns whether and when to confirm
// them. It runs after all other work, so that an audit outage delays no change.
func (r *batchRunner) flushOutbox(ctx context.Context, item *workItem) (needsConfirmation bool, delay time.Duration) {
	outbox := &item.state.Outbox
	if !outbox.IsFlushDue(r.Clock.Now()) {
		return false, 0
	}
	item.isFlushing = true
	if err := r.flushAndTrack(ctx, item, len(outbox.Records)-item.outbox.loadedCount); err != nil {
		r.Log.Warn("cannot flush audit records; they stay in the outbox", "cluster", item.ref, "error", err)
	}
	return true, audit.ConfirmDelay
}

// spillOutbox keeps the records of a long transition out of the state object, which every step rewrites.
func (r *batchRunner) spillOutbox(ctx context.Context, item *workItem) {
	if err := r.records.SpillBacklog(ctx, &item.state.Outbox); err != nil {
		r.Log.Warn("cannot move audit records to overflow objects; they stay in the outbox", "cluster", item.ref, "error", err)
	}
}

// confirmOutbox removes the records that the audit bucket now has, and stores the outbox.
// It continues while records are being confirmed. Otherwise ticks retry the remaining ones.
func (r *batchRunner) confirmOutbox(ctx context.Context, item *workItem) (Result, error) {
	now, outbox := r.Clock.Now(), &item.state.Outbox
	if now.Before(item.state.Lease.Until) {
		return Result{}, nil // the lease holder flushes when it is done
	}
	restoreSentCount(outbox, item.outbox.publishedIDs, now)
	stalledSince := outbox.StalledSince
	if outbox.IsFlushDue(now) {
		_ = r.flushAndTrack(ctx, item, 0) // flushOutbox has logged the cause
	}
	hasProgress := len(outbox.Records) > 0 && outbox.StalledSince.After(stalledSince)
	err := r.saveState(ctx, item)
	if gcs.IsContended(err) {
		// The other writer flushes too. But under frequent requests every flush conflicts, so without
		// a retry the outbox would grow, and unconfirmed records would be published by each invocation.
		if item.outbox.loadedCount >= conflictRetryThreshold || len(item.outbox.publishedIDs) > 0 {
			return item.retryAfterStoreError(err, "")
		}
		return Result{}, nil
	}
	if err == nil && hasProgress && now.Before(r.deadline) {
		return requeueAfter(audit.ConfirmDelay), item.observation.err
	}
	return Result{}, cmp.Or(err, item.observation.err)
}

// flushAndTrack flushes the outbox, of which the last newCount records are unpublished, and updates publishedIDs.
func (r *batchRunner) flushAndTrack(ctx context.Context, item *workItem, newCount int) error {
	outbox := &item.state.Outbox
	err := r.records.Flush(ctx, outbox, newCount, r.Clock.Now())
	item.outbox.publishedIDs = nil
	for _, record := range outbox.Records[:min(max(outbox.SentCount, 0), len(outbox.Records))] {
		item.outbox.publishedIDs = append(item.outbox.publishedIDs, record.ID)
	}
	return err
}

// restoreSentCount extends SentCount over publishedIDs, after a conflict has discarded the count.
func restoreSentCount(outbox *audit.Outbox, publishedIDs []string, now time.Time) {
	for outbox.SentCount >= 0 && outbox.SentCount < len(outbox.Records) && slices.Contains(publishedIDs, outbox.Records[outbox.SentCount].ID) {
		if outbox.SentCount++; outbox.SentCount == 1 {
			outbox.SentAt = now
		}
	}
}
