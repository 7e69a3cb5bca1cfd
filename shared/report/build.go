package report

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/audit/auditlog"
	"example.com/curfew/shared/audit/rollup"
	"example.com/curfew/shared/report/price"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/schedule"
	"example.com/curfew/shared/store"
)

// lookahead is how far past Options.To records are read, because the final
// record of a wake can correct the node counts derived from its resizes.
const lookahead = audit.Day

// Options selects the report's period and inputs. Only Period is required.
type Options struct {
	Period
	Prices   *price.List    // default: the built-in list
	Location *time.Location // time zone for display; default: UTC
	GroupBy  GroupBy
	// FromRecords ignores the daily rollups. It is slower and gives the same result.
	FromRecords bool
}

// Build computes the report for the elapsed part of options.Period. It writes nothing.
func Build(ctx context.Context, rollups rollup.Store, states store.Store, options Options) (*Report, error) {
	if options.isEmpty() {
		return nil, errors.New("invalid period: the start must be before the end")
	}
	pricer, err := newPricer(options.Prices)
	if err != nil {
		return nil, err
	}
	if options.FromRecords {
		rollups.WorkBucket = nil
	}
	report := &Report{
		Period:     Period{options.From.UTC(), minTime(options.To, schedule.MaxTime(rollups.Clock.Now(), options.From)).UTC()},
		Prices:     pricer.list.Metadata,
		GroupBy:    options.GroupBy,
		Exclusions: listExclusions(),
		location:   cmp.Or(options.Location, time.UTC),
	}
	histories, dryRuns := map[resource.Ref]*targetHistory{}, map[resource.Ref]*targetHistory{}
	applyBatch := func(batch auditlog.Batch) {
		report.Unreadable = append(report.Unreadable, batch.Unreadable...)
		for _, record := range batch.Records {
			ref := record.GetTarget()
			if record.Outcome == audit.DryRun || dryRuns[ref] != nil && record.EndsDryRunSleep() {
				getHistory(dryRuns, ref).applyDryRun(record)
			}
			if record.Outcome != audit.DryRun {
				getHistory(histories, ref).applyRecord(record)
			}
		}
	}
	err = rollups.Replay(ctx, report.From, report.To.Add(lookahead), applyBatch)
	if err != nil && !options.FromRecords {
		return nil, fmt.Errorf("%w\nwith --from-records, the report does not read the work bucket", err)
	} else if err != nil {
		return nil, err
	}
	// No record says when a held cluster would have slept, so hold costs use the current schedules.
	stored := states.LoadConfig(ctx)
	entries, err := states.List(ctx)
	if err != nil {
		entries = nil
		report.Caveats = append(report.Caveats, fmt.Sprintf("Managed time includes clusters that are no longer managed, because the state bucket could not be listed: %v", err))
	}
	aggregator{report, pricer, histories, stored, entries}.addTargets()
	report.DryRun = aggregator{&Report{Period: report.Period}, pricer, dryRuns, stored, entries}.computeDryRunSavings()
	report.Unpriced = pricer.unpriced
	if (stored.Err != nil || stored.Released) && len(report.Holds) > 0 {
		report.Caveats = append(report.Caveats, "Hold costs include working hours, because no valid config is available to provide the schedules.")
	}
	return report, nil
}

// getHistory returns the history of ref, which it adds if necessary.
func getHistory(histories map[resource.Ref]*targetHistory, ref resource.Ref) *targetHistory {
	if histories[ref] == nil {
		histories[ref] = newTargetHistory(ref)
	}
	return histories[ref]
}

// computeDryRunSavings sums histories of dry runs. It returns nil if none slept in the period.
func (a aggregator) computeDryRunSavings() *DryRunSavings {
	for ref, history := range a.histories {
		if history.sleptAt.IsZero() || a.states[ref].DryRunAsleep {
			continue
		}
		// No wake is recorded for a target that stops being a dry_run target while it would be asleep.
		wakeAt := history.sleptAt
		if s := a.findSchedule(history, history.schedule); s != nil {
			wakeAt = cmp.Or(s.NextWake(wakeAt), wakeAt)
		}
		history.endDryRunSleep(wakeAt, false)
	}
	if a.addTargets(); len(a.Clusters) == 0 {
		return nil
	}
	return &DryRunSavings{a.Total.Usage, a.Clusters}
}
