package report_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/emulator/kubernetes"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/config"
	"example.com/curfew/shared/report"
)

const environmentsConfig = `
version: 1
schedules:
  office: {timezone: UTC, awake: ["Mon-Fri 07:15-20:00"]}
  short: {timezone: UTC, awake: ["Mon-Fri 09:15-17:00"]}
teams:
  payments: {members: [dev@example.com]}
  web: {members: [dev@example.com]}
targets:
  - {project: pay-dev, location: europe-west3, cluster: api, schedule: office, team: payments, databases: [pay-dev/main-db], pools: {system: {night_size: 1}}}
  - {project: web-dev, location: us-central1, cluster: auto, schedule: office, team: web, namespaces: [{names: [preview], schedule: short}]}
  - {name: tools, schedule: short, vms: [pay-dev/europe-west3-a/bastion]}
`

// newEnvironmentsEnv deploys curfew for one target of each kind.
func newEnvironmentsEnv(t testing.TB, start time.Time) testEnv {
	const autopilot = "web-dev/us-central1/auto"
	env := newTestEnv(t, start, emulator.NewCluster(apiCluster, emulator.NewPool("main", 2), emulator.NewPool("system", 2)), emulator.NewCluster(autopilot, emulator.NewPool("default", 1)).WithAutopilot())
	env.expectNoError(env.Cloud.GetKubernetes(autopilot).Add(
		kubernetes.NewNamespace("shop"), kubernetes.NewDeployment("shop", "api", 6).WithRequests("1", "4Gi"),
		kubernetes.NewNamespace("preview"), kubernetes.NewDeployment("preview", "api", 4).WithRequests("500m", "2Gi"),
	))
	env.expectNoError(env.Cloud.AddSQLInstances(emulator.NewSQLInstance("pay-dev/main-db")))
	env.expectNoError(env.Cloud.AddVMs(emulator.NewVM("pay-dev/europe-west3-a/bastion")))
	env.expectNoError(env.SetConfig(environmentsConfig))
	env.Cloud.SetTickFilter(func(_ string, at time.Time) bool {
		return slices.Contains([]int{7, 9, 17, 20}, at.Hour()) || at.Sub(start) < time.Hour
	})
	return env
}

func (env testEnv) buildEstimate(configText string, options report.EstimateOptions) *report.Estimate {
	env.t.Helper()
	cfg, err := config.Parse([]byte(configText))
	env.expectNoError(err)
	services, err := env.NewServices(env.t.Context(), "reader@example.com")
	env.expectNoError(err)
	estimate, err := services.NewService().Estimate(env.t.Context(), cfg, options)
	env.expectNoError(err)
	if len(estimate.Errors) > 0 {
		env.t.Fatal(estimate.Errors)
	}
	return estimate
}

// expectEstimateMatchesReport runs period, which starts on a working day, and returns the relative difference of the totals.
func expectEstimateMatchesReport(t testing.TB, period report.Period) float64 {
	env := newEnvironmentsEnv(t, period.From.Add(-8*time.Hour))
	options := report.EstimateOptions{Month: period}
	estimate := env.buildEstimate(environmentsConfig, options)
	env.advanceTo(period.From)
	if asleep := env.buildEstimate(environmentsConfig, options); asleep.Total != estimate.Total {
		t.Errorf("the estimate is %+v while asleep, and %+v while awake", asleep.Total, estimate.Total)
	}
	env.advanceTo(period.To)
	r := env.buildReport(report.Options{Period: period})
	reported := getTargetAmounts(r.Clusters)
	if len(estimate.Targets) != 4 || len(r.Kinds) != 4 {
		t.Errorf("expected 4 targets and 4 kinds: %+v, %+v", estimate.Targets, r.Kinds)
	}
	for _, target := range estimate.Targets {
		if actual := reported[target.Target.String()]; actual == 0 || math.Abs(target.MonthlySavings-actual) > 0.02*actual {
			t.Errorf("%s: estimated %v, reported %v", target.Target, target.MonthlySavings, actual)
		}
	}
	return estimate.Total.MonthlySavings / *r.Total.Estimate - 1
}

func TestEstimateMatchesReportOfAWeekend(t *testing.T) {
	t.Parallel()
	expectEstimateMatchesReport(t, report.Period{From: getMarchTime(5, 0, 0), To: getMarchTime(9, 0, 0)})
}

func BenchmarkEstimateAgainstReportOfAMonth(b *testing.B) {
	for b.Loop() {
		b.ReportMetric(100*expectEstimateMatchesReport(b, report.Period{From: getMarchTime(32, 0, 0), To: getMarchTime(62, 0, 0)}), "%difference")
	}
}

func TestExternalStartsAreRecordedAndEndTheSavings(t *testing.T) {
	t.Parallel()
	env := newEnvironmentsEnv(t, getMarchTime(1, 16, 0))
	env.expectNoError(env.Cloud.AddVMs(emulator.NewVM("pay-dev/europe-west3-a/unmanaged")))
	actor := env.advanceTo(getMarchTime(1, 23, 0))
	env.expectNoError(actor.StartInstance("pay-dev/main-db"))
	env.expectNoError(actor.StartInstance("pay-dev/europe-west3-a/bastion"))
	env.expectNoError(actor.StopInstance("pay-dev/europe-west3-a/unmanaged"))
	env.advanceTo(getMarchTime(2, 10, 0))

	records, err := env.ListRecords()
	env.expectNoError(err)
	var actual []string
	for _, r := range records {
		if r.Cause == audit.External && r.Seq == 0 {
			actual = append(actual, r.FormatTargets()+": "+string(r.Action)+" "+r.FormatResource()+" by "+r.Actor)
		}
	}
	expected := []string{apiCluster + ": start database pay-dev/main-db by dev@example.com", "tools: start vm pay-dev/europe-west3-a/bastion by dev@example.com"}
	if slices.Sort(actual); !slices.Equal(actual, expected) {
		t.Errorf("external records are %q, expected %q", actual, expected)
	}
	hours := map[string]float64{}
	for _, kind := range env.buildReport(newOptions(getMarchTime(1, 21, 0), getMarchTime(2, 7, 0))).Kinds {
		hours[kind.Name] = kind.ResourceHours
	}
	expectAmounts(t, map[string]float64{"databases": 2, "VMs": 2, "Autopilot pods": 20, "nodes": 0}, hours)
}

func TestNamespaceSavesUntilItsDeletion(t *testing.T) {
	t.Parallel()
	env := newEnvironmentsEnv(t, getMarchTime(1, 15, 0))
	env.advanceTo(getMarchTime(1, 19, 55))
	env.expectNoError(env.Cloud.GetKubernetes("web-dev/us-central1/auto").Delete("ci", kubernetes.NewNamespace("preview").Ref()))
	env.advanceTo(getMarchTime(2, 10, 0))
	r := env.buildReport(newOptions(getMarchTime(1, 15, 0), getMarchTime(2, 10, 0)))
	i := slices.IndexFunc(r.Clusters, func(c report.Cluster) bool { return c.Target.IsNamespace() })
	if i < 0 || math.Abs(r.Clusters[i].ResourceHours-3) > 0.1 || r.Clusters[i].Wakes.Total() != 0 {
		t.Errorf("expected 3 saved hours and no wake of the namespace: %+v", r.Clusters)
	}
}
