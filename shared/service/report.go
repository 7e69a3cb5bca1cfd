package service

import (
	"cmp"
	"context"
	"time"

	"example.com/curfew/shared/gcs"
	"example.com/curfew/shared/report"
)

// defaultReportDays is the length of a report's period if options.From is zero.
const defaultReportDays = 30

// BuildReport computes the savings report. If options.To is zero, the period ends now.
func (s *Service) BuildReport(ctx context.Context, options report.Options) (*report.Report, error) {
	options.To = cmp.Or(options.To, s.Clock.Now())
	options.From = cmp.Or(options.From, options.To.AddDate(0, 0, -defaultReportDays))
	r, err := report.Build(ctx, s.Rollups, s.Store, options)
	return r, s.ExplainMissingBucket(err)
}

// ExplainMissingBucket adds the usual cause to err if it reports a missing bucket.
func (s *Service) ExplainMissingBucket(err error) error {
	if gcs.IsBucketMissing(err) {
		return s.newDeploymentError(err)
	}
	return err
}

// computeHoldCosts returns what the holds have cost from since until now, at list prices.
func (s *Service) computeHoldCosts(ctx context.Context, since time.Time) (report.HoldCosts, error) {
	now := s.Clock.Now()
	if !since.Before(now) {
		since = now.Add(-time.Second) // every hold starts later, and the period must not be empty
	}
	r, err := s.BuildReport(ctx, report.Options{From: since, To: now})
	if err != nil {
		return report.HoldCosts{}, err
	}
	return r.GetHoldCosts(), nil
}
