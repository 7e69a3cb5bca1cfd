package report_test

import (
	"testing"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/audit/auditlog"
	"example.com/curfew/shared/audit/rollup"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/report"
	"example.com/curfew/shared/store"
)

// getMarchTime returns a time in March 2027, which starts on a Monday.
func getMarchTime(day, hour, minute int) time.Time {
	return time.Date(2027, time.March, day, hour, minute, 0, 0, time.UTC)
}

const (
	apiCluster  = "pay-dev/europe-west3/api"
	shopCluster = "web-dev/europe-west3-a/shop"
)

const officeHoursConfig = `
version: 1
schedules:
  office: {timezone: UTC, awake: ["Mon-Fri 07:15-20:00"]}
targets:
  - projects: [pay-dev, web-dev]
    labels: {env: dev}
    schedule: office
    pools:
      system: {night_size: 1}
      tools: {skip: true}
`

// testEnv runs the functions on the emulator, with hourly ticks.
type testEnv struct {
	*sandbox.Deployment
	t testing.TB
}

func newTestEnv(t testing.TB, start time.Time, clusters ...emulator.Cluster) testEnv {
	t.Helper()
	cloud := emulator.New(emulator.Options{Time: emulator.ManualTime, Start: start, NoHistory: true})
	t.Cleanup(cloud.Close)
	d, err := sandbox.Deploy(t.Context(), cloud, sandbox.DeployOptions{TickSchedule: "*/30 * * * *"})
	cloud.SetTickFilter(func(_ string, at time.Time) bool { return at.Minute() == 0 })
	env := testEnv{Deployment: d, t: t}
	env.expectNoError(err)
	for _, c := range clusters {
		env.expectNoError(cloud.AddClusters(c.WithLabel("env", "dev")))
	}
	for _, project := range []string{"pay-dev", "web-dev"} {
		cloud.RouteAuditLogs(project, sandbox.Project.Topic(deployment.Audit))
	}
	env.expectNoError(d.SetConfig(officeHoursConfig))
	return env
}

func (env testEnv) expectNoError(err error) {
	env.t.Helper()
	if err != nil {
		env.t.Fatal(err)
	}
}

// advanceTo advances the emulator to t, and returns an actor for external changes.
func (env testEnv) advanceTo(t time.Time) emulator.Actor {
	env.Cloud.AdvanceTo(t)
	return env.Cloud.NewActor("dev@example.com")
}

func (env testEnv) publishRequest(at time.Time, function deployment.Function, data string) {
	env.t.Helper()
	env.advanceTo(at)
	_, err := env.Publish(function, data)
	env.expectNoError(err)
}

func (env testEnv) buildReport(options report.Options) *report.Report {
	env.t.Helper()
	services, err := env.NewServices(env.t.Context(), "reader@example.com")
	env.expectNoError(err)
	rollups := rollup.Store{Archive: auditlog.Archive{Bucket: services.Audit}, WorkBucket: services.Work, Clock: services.Clock}
	r, err := report.Build(env.t.Context(), rollups, store.Store{Bucket: services.State}, options)
	env.expectNoError(err)
	return r
}

func newOptions(from, to time.Time) report.Options {
	return report.Options{From: from, To: to}
}
