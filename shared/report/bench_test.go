package report_test

import (
	"fmt"
	"testing"
	"time"

	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/deployment"
)

// BenchmarkThousandDeployments reports on a week of one Autopilot cluster that writes 2,000 records on each working day.
func BenchmarkThousandDeployments(b *testing.B) {
	env := newIdleEnv(b, getMarchTime(8, 1, 0))
	writer := env.newResourceWriter(autopilotCluster)
	for i := range 1000 {
		workload := newWorkload(fmt.Sprint("team-", i%50))
		workload.Resource, workload.Usage.MilliCPU = fmt.Sprint("service-", i), int64(250*(1+i%8))
		writer.resources = append(writer.resources, workload)
	}
	for day := 1; day <= 5; day++ {
		writer.writeWake(getMarchTime(day, 7, 15), -15*time.Minute, "")
		writer.writeSleep(getMarchTime(day, 20, 0))
	}
	_, err := env.Cloud.Publish(sandbox.Project.Topic(deployment.Audit), nil, map[string]string{audit.KindAttribute: audit.KindSweep})
	env.expectNoError(err)
	env.Cloud.Advance(time.Minute)
	for b.Loop() {
		if r := env.buildReport(newOptions(getMarchTime(2, 0, 0), getMarchTime(8, 0, 0))); r.Total.ResourceHours != 1000*(7+3*11+52) {
			b.Fatalf("saved %v hours", r.Total.ResourceHours)
		}
	}
	rollup, _ := env.Cloud.GetObject(sandbox.Project.WorkBucket(), "summaries/v1/2027-03-03.json.gz")
	b.ReportMetric(float64(len(rollup.Data))/1024, "KiB/rollup")
}
