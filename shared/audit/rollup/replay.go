package rollup

import (
	"context"
	"slices"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/audit/auditlog"
	"example.com/curfew/shared/audit/tasks"
	"example.com/curfew/shared/cluster"
)

// maxConcurrentParts limits the parts that are read ahead, and thereby the records in memory.
const maxConcurrentParts = 8

// Replay calls visit with the records that affect the period [from, to]: those carried forward from
// earlier days, then each day's records. The records of one target are passed oldest first. It is read-only.
func (s Store) Replay(ctx context.Context, from, to time.Time, visit func(auditlog.Batch)) error {
	return s.replayRange(ctx, nameRange{}, from, to, visit)
}

// ListClusters returns the clusters in region of project, zonal ones
// included, that have a record today or a carried record.
func (s Store) ListClusters(ctx context.Context, project, region string) (map[cluster.Ref]bool, error) {
	refs, now := map[cluster.Ref]bool{}, s.Clock.Now()
	// The region is followed by '-' or '/', which both sort before '0'.
	err := s.replayRange(ctx, nameRange{project + "/" + region, project + "/" + region + "0"}, now, now, func(batch auditlog.Batch) {
		for _, record := range batch.Records {
			refs[record.Cluster] = true
		}
	})
	return refs, err
}

func (s Store) replayRange(ctx context.Context, r nameRange, from, to time.Time, visit func(auditlog.Batch)) (err error) {
	var pending map[tasks.Kind][]tasks.Task
	if s.WorkBucket != nil {
		if pending, err = (tasks.Queue{Bucket: s.WorkBucket}).ListByKind(ctx); err != nil {
			return err
		}
	}
	days, err := s.listDays(ctx, pending, to)
	if err != nil {
		return err
	}
	// Days before the period contribute only carried records, so that the result
	// does not depend on which rollups exist.
	earlierDayCount := 0
	for earlierDayCount < len(days) && !days[earlierDayCount].start.Add(audit.Day).After(from) {
		earlierDayCount++
	}
	carried, _, err := s.loadCarried(ctx, days[:earlierDayCount], r, noLimit)
	if err != nil {
		return err
	}
	visit(auditlog.Batch{Records: carried})
	return s.forEachBatch(ctx, days[earlierDayCount:], r, visit, func(day) {})
}

// loadCarried returns the records in r that are carried forward from the last of days, oldest
// first. If there are more than limit, it shrinks r and returns only the records in the result.
func (s Store) loadCarried(ctx context.Context, days []day, r nameRange, limit int) ([]audit.Record, nameRange, error) {
	validDayCount := len(days)
	for validDayCount > 0 && slices.ContainsFunc(days[validDayCount-1].parts, func(p part) bool { return !p.hasValidCarried }) {
		validDayCount--
	}
	if validDayCount < len(days) || len(days) == 0 {
		carried, err := s.recomputeCarried(ctx, days, validDayCount, r)
		return carried, r, err
	}
	var carried []audit.Record
	var prefixes []string
	for _, p := range days[len(days)-1].parts {
		overlap, overlaps := p.intersectWith(r)
		if !overlaps {
			continue
		}
		content, found, err := s.loadPart[carriedContent](ctx, p)
		if err == nil && !found {
			content.Carried, err = s.recomputeCarried(ctx, days, len(days)-1, overlap)
		}
		if err != nil {
			return nil, r, err
		}
		for _, record := range overlap.filterRecords(content.Carried) {
			carried, prefixes = append(carried, record), append(prefixes, audit.GetTargetPrefix(record.GetTarget()))
		}
		slices.Sort(prefixes)
		if end, found := findSplit(prefixes, limit); found {
			r.to = end
			carried = r.filterRecords(carried)
			break
		}
	}
	slices.SortFunc(carried, audit.Compare)
	return carried, r, nil
}

// recomputeCarried returns the records in r that are carried forward from the last
// of days. It uses the stored carried records of only the first storedDayCount days.
func (s Store) recomputeCarried(ctx context.Context, days []day, storedDayCount int, r nameRange) (carried []audit.Record, err error) {
	if storedDayCount > 0 {
		if carried, _, err = s.loadCarried(ctx, days[:storedDayCount], r, noLimit); err != nil {
			return nil, err
		}
	}
	var dayRecords []audit.Record
	addBatch := func(batch auditlog.Batch) { dayRecords = append(dayRecords, batch.Records...) }
	err = s.forEachBatch(ctx, days[storedDayCount:], r, addBatch, func(d day) {
		carried, dayRecords = carryForward(carried, dayRecords, d.start.Add(audit.Day)), dayRecords[:0]
	})
	return carried, err
}

// partRead is the read of the records of one part that are in a range.
type partRead struct {
	dayStart time.Time
	part     part
	overlap  nameRange
	batches  chan auditlog.Batch
	err      error // set before batches is closed
}

// forEachBatch calls visit with the compacted records in r of each of days, in the order of the parts, and then endDay.
func (s Store) forEachBatch(ctx context.Context, days []day, r nameRange, visit func(auditlog.Batch), endDay func(day)) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var reads []*partRead
	for _, d := range days {
		for _, p := range d.parts {
			if overlap, overlaps := p.intersectWith(r); overlaps {
				reads = append(reads, &partRead{dayStart: d.start, part: p, overlap: overlap, batches: make(chan auditlog.Batch)})
			}
		}
	}
	index, startedCount := 0, 0
	for _, d := range days {
		for ; index < len(reads) && reads[index].dayStart.Equal(d.start); index++ {
			for ; startedCount < min(index+maxConcurrentParts, len(reads)); startedCount++ {
				go func(read *partRead) {
					defer close(read.batches)
					read.err = s.readPart(ctx, read)
				}(reads[startedCount])
			}
			for batch := range reads[index].batches {
				visit(batch)
			}
			if err := reads[index].err; err != nil {
				return err
			}
		}
		endDay(d)
	}
	return nil
}

// readPart sends the records of read to read.batches. Without a complete rollup, it splits them as a sweep would.
func (s Store) readPart(ctx context.Context, read *partRead) error {
	sendBatch := func(batch auditlog.Batch) error {
		select {
		case read.batches <- batch:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if read.part.hasAllRecords {
		batch, found, err := s.loadRecords(ctx, read.part)
		if err != nil {
			return err
		}
		if found && read.overlap != read.part.nameRange {
			batch = s.filterBatch(batch, read.dayStart, read.overlap)
		}
		if found {
			return sendBatch(batch)
		}
	}
	stored, _, err := s.loadPart[partContent](ctx, read.part)
	if err != nil {
		return err
	}
	listing, err := s.startListing(ctx, read.dayStart, read.overlap)
	if err != nil {
		return err
	}
	for from := read.overlap.from; ; {
		r, err := listing.findRange(ctx, from, s.getMaxPartSize())
		if err != nil {
			return err
		}
		content, _, err := s.buildContent(ctx, read.dayStart, r, stored, listing)
		if err == nil {
			err = sendBatch(content.Batch)
		}
		if from = r.to; err != nil || r.to == read.overlap.to {
			return err
		}
	}
}
