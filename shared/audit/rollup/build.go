package rollup

import (
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/audit/auditlog"
)

const (
	// readBatchSize limits the uncompacted records in memory.
	readBatchSize = 1000
	noLimit       = math.MaxInt
)

// filterBatch returns the records and unreadable objects of batch that belong to r.
func (s Store) filterBatch(batch auditlog.Batch, dayStart time.Time, r nameRange) auditlog.Batch {
	if r == (nameRange{}) {
		return batch
	}
	dayURL := s.Archive.Bucket.URL(audit.DayPrefix(dayStart))
	return auditlog.Batch{
		Records: r.filterRecords(batch.Records),
		Unreadable: slices.DeleteFunc(slices.Clone(batch.Unreadable), func(object auditlog.UnreadableObject) bool {
			return !r.containsName(strings.TrimPrefix(object.URL, dayURL))
		}),
	}
}

// buildContent returns the content for r, without Carried. It takes what it can from stored,
// which must cover r, reads the other objects of listing, and reports whether there were any.
func (s Store) buildContent(ctx context.Context, dayStart time.Time, r nameRange, stored partContent, listing *dayListing) (content partContent, changed bool, err error) {
	unseen := listing.selectUnseen(r, stored.Seen)
	content.Batch = s.filterBatch(stored.Batch, dayStart, r)
	content.Seen = slices.DeleteFunc(slices.Clone(stored.Seen), func(name string) bool { return !r.needsName(name) })
	for i, object := range unseen {
		content.Seen = append(content.Seen, listing.getRelativeName(object))
		if s.WorkBucket == nil {
			unseen[i] = object.WithoutCopy()
		}
	}
	for chunk := range slices.Chunk(unseen, readBatchSize) {
		batch, err := s.Archive.ReadObjects(ctx, chunk)
		if err != nil {
			return partContent{}, false, err
		}
		batch.Records = compactRecords(batch.Records, r)
		content.Append(s.filterBatch(batch, dayStart, r))
	}
	content.Sort()
	slices.Sort(content.Seen)
	return content, len(unseen) > 0, nil
}
