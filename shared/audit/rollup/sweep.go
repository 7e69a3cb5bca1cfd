package rollup

import (
	"context"
	"slices"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/audit/tasks"
	"example.com/curfew/shared/gcs"
)

const (
	// refreshInterval limits the records that a report must read individually.
	refreshInterval = time.Hour
	// renewalAge is less than the 90 days after which the work bucket deletes an object.
	renewalAge = 60 * audit.Day
	// defaultMaxPartSize is the number of records above which a part is split.
	defaultMaxPartSize = 4000
	// carriedWeight is the size of a carried record, which describes every pool, relative to an average record.
	carriedWeight = 4
)

// refreshTask stores the time of the last refresh.
const refreshTask tasks.Kind = "refresh"

// Sweep refreshes the rollups every refreshInterval and after a late record.
// Otherwise it makes no API call.
func (s Store) Sweep(ctx context.Context, pending map[tasks.Kind][]tasks.Task) error {
	now := s.Clock.Now()
	isFresh := slices.ContainsFunc(pending[refreshTask], func(task tasks.Task) bool { return now.Sub(task.AddedAt).Abs() < refreshInterval })
	dueTasks := slices.DeleteFunc(slices.Clone(pending[lateRecordTask]), func(task tasks.Task) bool { return now.Before(getCompletionTime(task)) })
	if isFresh && len(dueTasks) == 0 {
		return nil
	}
	err := s.refreshDays(ctx, pending, now)
	if gcs.IsContended(err) {
		return nil // a concurrent sweep is refreshing
	}
	if err != nil {
		return err
	}
	queue := tasks.Queue{Bucket: s.WorkBucket}
	for _, task := range slices.Concat(dueTasks, pending[refreshTask]) {
		if err := queue.Delete(ctx, task); err != nil {
			return err
		}
	}
	_, err = queue.Add(ctx, refreshTask, now.Format(time.RFC3339), now, nil)
	return err
}

// refreshDays rebuilds the outdated parts, oldest day first, and renews the others.
func (s Store) refreshDays(ctx context.Context, pending map[tasks.Kind][]tasks.Task, now time.Time) error {
	days, err := s.listDays(ctx, pending, now)
	if err != nil {
		return err
	}
	for i, d := range days {
		var parts []part
		for _, p := range d.parts {
			refreshed := []part{p}
			if !p.hasValidCarried {
				refreshed, err = s.rebuildPart(ctx, days[:i], d.start, p, now)
			} else if now.Sub(p.object.WrittenAt) >= renewalAge {
				err = s.renewPart(ctx, &refreshed[0])
			}
			if err != nil {
				return err
			}
			parts = append(parts, refreshed...)
		}
		days[i].parts = parts
	}
	return nil
}

// rebuildPart adds the missing records to old, splits it if it is too large, and returns the resulting parts.
func (s Store) rebuildPart(ctx context.Context, earlierDays []day, dayStart time.Time, old part, now time.Time) ([]part, error) {
	stored, _, err := s.loadPart[partContent](ctx, old)
	if err != nil {
		return nil, err
	}
	listing, err := s.startListing(ctx, dayStart, old.nameRange)
	if err != nil {
		return nil, err
	}
	isFinal := !now.Before(dayStart.Add(audit.Day + finalizeDelay))
	var parts []part
	for from := old.from; ; {
		p := part{from: from, isFinal: isFinal, builtAt: now, hasAllRecords: isFinal, hasValidCarried: isFinal}
		content, changed, err := s.buildNextPart(ctx, earlierDays, dayStart, listing, stored, &p)
		if err != nil {
			return nil, err
		}
		if p.nameRange == old.nameRange && !changed && !isFinal {
			return []part{old}, nil
		}
		if p.object.Name = getObjectName(dayStart, p.nameRange); p.object.Name == old.object.Name {
			p.object = old.object
		} else if len(parts) == 0 && old.object.Generation != 0 {
			err = s.WorkBucket.Delete(ctx, old.object) // the first split of a day changes the object name
		}
		if err == nil {
			err = s.savePart(ctx, &p, content)
		}
		if parts = append(parts, p); err != nil || p.to == old.to {
			return parts, err
		}
		from = p.to
	}
}

// buildNextPart sets p.to, so that p fits the size limit, and returns the content of p.
func (s Store) buildNextPart(ctx context.Context, earlierDays []day, dayStart time.Time, listing *dayListing, stored partContent, p *part) (content partContent, changed bool, err error) {
	r, err := listing.findRange(ctx, p.from, s.getMaxPartSize())
	var carried []audit.Record
	if err == nil && p.isFinal {
		carried, r, err = s.loadCarried(ctx, earlierDays, r, s.getMaxPartSize()/carriedWeight)
	}
	if err != nil {
		return partContent{}, false, err
	}
	p.nameRange = r
	content, changed, err = s.buildContent(ctx, dayStart, r, stored, listing)
	if p.isFinal {
		content.Carried = carryForward(carried, content.Records, dayStart.Add(audit.Day))
	}
	return content, changed, err
}

// renewPart rewrites p, so that the lifecycle rule does not delete it.
func (s Store) renewPart(ctx context.Context, p *part) error {
	content, found, err := s.loadPart[partContent](ctx, *p)
	if !found {
		return err
	}
	return s.savePart(ctx, p, content)
}
