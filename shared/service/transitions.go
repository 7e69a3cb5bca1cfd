package service

import (
	"cmp"
	"context"
	"slices"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/audit/auditlog"
	"example.com/curfew/shared/resource"
)

// ListTransitions returns the headers of the sleeps and wakes of target that ended since a time, oldest
// first. It lists all days concurrently and usually reads no record, so its cost is independent of the fleet.
func (s *Service) ListTransitions(ctx context.Context, target resource.Ref, since time.Time) ([]auditlog.Header, error) {
	var days []time.Time
	for day := since.UTC().Truncate(audit.Day); !day.After(s.Clock.Now()); day = day.Add(audit.Day) {
		days = append(days, day)
	}
	entries, err := listEntries(ctx, s.Rollups.Archive, HistoryQuery{Targets: []resource.Ref{target}, Since: since}, days, nil)
	if err != nil {
		return nil, err
	}
	headers, _, err := readHeaders(ctx, s.Rollups.Archive, entries)
	headers = slices.DeleteFunc(headers, func(h auditlog.Header) bool {
		return h.Action != audit.Sleep && h.Action != audit.Wake || h.Outcome == audit.DryRun || h.Target != target || h.Time.Before(since)
	})
	slices.SortFunc(headers, func(a, b auditlog.Header) int { return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Seq, b.Seq)) })
	return headers, err
}
