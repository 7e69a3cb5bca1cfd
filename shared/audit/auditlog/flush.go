package auditlog

import (
	"context"
	"errors"
	"slices"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/parallel"
)

const (
	// republishDelay is the time after which an unconfirmed record is published again.
	republishDelay = 5 * time.Minute
	// After probeDelay without progress, only one record is republished until one is confirmed.
	probeDelay = 2 * republishDelay
	// After spillDelay without progress, an outbox keeps only its newest batch.
	spillDelay = time.Minute
	// A batch is the unit of one flush and of one overflow object. Its limits keep a backlog
	// from delaying a wake, and a publish request below Pub/Sub's limit of 10 MB.
	maxBatchCount = 50
	maxBatchBytes = 1 << 20
	// From backlogCount records, which one sleep of many workloads adds, a batch has that many.
	backlogCount = 200

	// maxConcurrentChecks is low, because one invocation flushes up to 50 outboxes at the same time.
	maxConcurrentChecks = 8
	flushTimeout        = 5 * time.Second
)

// Flush removes the records that exist in the audit bucket from outbox, and publishes those
// that are due. If that makes no progress, it moves the oldest records to overflow objects.
//
// All records of outbox must already be stored in its object, and the caller must store outbox
// again afterwards. newCount is the number of trailing records that no other invocation can have
// published. After an error or a crash, every unconfirmed record is still pending.
func (p Publisher) Flush(ctx context.Context, outbox *audit.Outbox, newCount int, now time.Time) (err error) {
	if err = p.SpillBacklog(ctx, outbox); outbox.HasOverflow() {
		err = errors.Join(err, p.drainOverflow(ctx, outbox, now))
	}
	if !outbox.HasOverflow() {
		err = errors.Join(err, p.flushBatch(ctx, outbox, newCount, now))
	}
	if len(outbox.Records) > 0 && (outbox.HasOverflow() || now.Sub(outbox.StalledSince) >= spillDelay) {
		err = errors.Join(err, p.spillOldest(ctx, outbox))
	}
	return err
}

func getMaxBatchCount(records []audit.Record) int {
	if len(records) >= backlogCount {
		return backlogCount
	}
	return min(len(records), maxBatchCount)
}

// countFirstBatch returns the number of leading records that form one batch.
func countFirstBatch(records []audit.Record) int {
	count, byteCount := getMaxBatchCount(records), 0
	for i, record := range records[:count] {
		data, _ := record.Encode() // publishing reports the error
		if byteCount += len(data); byteCount > maxBatchBytes {
			return max(i, 1)
		}
	}
	return count
}

// flushBatch confirms and publishes the first batch of outbox.
func (p Publisher) flushBatch(ctx context.Context, outbox *audit.Outbox, newCount int, now time.Time) error {
	ctx, cancel := context.WithTimeout(ctx, flushTimeout)
	defer cancel()
	outbox.SentCount = max(outbox.SentCount, 0)
	if outbox.StalledSince.IsZero() {
		outbox.StalledSince = now
	}
	isProbing := now.Sub(outbox.StalledSince) >= probeDelay
	isRepublishDue := now.Sub(outbox.SentAt) >= republishDelay
	// Another invocation may have published records and then failed to store SentCount.
	if p.removeStored(ctx, outbox, max(outbox.SentCount, len(outbox.Records)-newCount)) {
		outbox.StalledSince = now
		isProbing, isRepublishDue = false, isRepublishDue || isProbing
	}
	if len(outbox.Records) == 0 {
		*outbox = audit.Outbox{}
		return nil
	}
	// A delay equal to the duration of the stall is an exponential backoff that needs no stored counter.
	outbox.NextFlushAt = now.Add(min(max(now.Sub(outbox.StalledSince), audit.ConfirmDelay), republishDelay))

	batch := outbox.Records[:countFirstBatch(outbox.Records)]
	sentCount := min(outbox.SentCount, len(batch))
	republished, unsent := batch[:sentCount], batch[sentCount:]
	if !isRepublishDue {
		republished = nil
	} else if isProbing && sentCount > 0 {
		// The probe rotates, so that one record that cannot be stored does not block the others.
		index := int(now.Sub(outbox.StalledSince)/republishDelay) % sentCount
		republished = republished[index : index+1]
	}
	if len(republished)+len(unsent) == 0 {
		return nil
	}
	if err := p.publishRecords(ctx, republished, unsent); err != nil {
		return err
	}
	if isRepublishDue || sentCount == 0 {
		outbox.SentAt = now
	}
	outbox.SentCount, outbox.NextFlushAt = len(batch), now.Add(audit.ConfirmDelay)
	return nil
}

// removeStored removes those of the first count records that exist in the audit bucket, and reports whether any do.
func (p Publisher) removeStored(ctx context.Context, outbox *audit.Outbox, count int) bool {
	errs := make([]error, min(count, getMaxBatchCount(outbox.Records)))
	parallel.ForEach(outbox.Records[:len(errs)], maxConcurrentChecks, func(i int, record audit.Record) {
		_, errs[i] = p.Bucket.Stat(ctx, record.ObjectName())
	})
	for i, err := range slices.Backward(errs) {
		if err != nil {
			continue
		}
		outbox.Records = slices.Delete(outbox.Records, i, i+1)
		if i < outbox.SentCount {
			outbox.SentCount--
		}
	}
	return slices.Contains(errs, nil)
}
