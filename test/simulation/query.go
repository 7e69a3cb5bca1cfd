package simulation

import (
	"context"
	"fmt"
	"time"

	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/report"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/service"
)

const (
	// readerAccount is the caller of the status and report queries. Its calls have no latency and no faults.
	readerAccount = "reader@example.com"
	// statusPeriod is not a divisor of Day, so the samples fall at different points of each sleep and wake.
	statusPeriod = 11*time.Minute + 7*time.Second
)

// StatusSample is the result of `curfew status CLUSTER`, which ran during Interval.
type StatusSample struct {
	Interval
	service.TargetStatus
}

// advanceWithQueries runs the script to its end. It queries the status of one cluster
// in each statusPeriod, in rotation, and the report of the whole run at the end.
func (r *runner) advanceWithQueries(ctx context.Context) ([]StatusSample, *report.Report, error) {
	clients, err := r.NewServices(ctx, readerAccount)
	if err != nil {
		return nil, nil, err
	}
	reader := clients.NewService()
	var samples []StatusSample
	for i, t := 0, r.Start.Add(statusPeriod); t.Before(r.End); i, t = i+1, t.Add(statusPeriod) {
		r.Cloud.AdvanceTo(t)
		c := r.Clusters[i%len(r.Clusters)]
		if status, err := reader.GetTargetStatus(ctx, resource.NewClusterRef(cluster.Ref{Project: c.Project, Location: c.Location, Name: c.Name})); err == nil { // fails if c is not managed
			samples = append(samples, StatusSample{Interval{t, r.Cloud.Now()}, status})
		}
	}
	r.Cloud.AdvanceTo(r.End)
	savings, err := reader.BuildReport(ctx, report.Options{From: r.Start, To: r.End})
	if err != nil {
		return nil, nil, fmt.Errorf("building the report: %w", err)
	}
	return samples, savings, nil
}
