package report_test

import (
	"math"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/report"
)

const parkedCluster = "web-dev/europe-west3-a/parked"

func TestMonthlySavingsMatchEmulatorNodeHours(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t, getMarchTime(-4, 12, 30),
		emulator.NewCluster(apiCluster, emulator.NewPool("main", 2), emulator.NewPool("web", 1, 2, 3).WithAutoscaling(0, 5)),
		emulator.NewCluster(shopCluster, emulator.NewPool("main", 4), emulator.NewPool("system", 3).WithMachineType("n2-standard-2")),
		emulator.NewCluster(parkedCluster, emulator.NewPool("main", 5)),
	)
	originalCounts := map[string]float64{apiCluster: 12, shopCluster: 7, parkedCluster: 5}
	env.publishRequest(getMarchTime(-4, 14, 0), deployment.ScaleDown, `{"cluster":"parked","for":"60d"}`)

	from, to := getMarchTime(1, 0, 0), getMarchTime(31, 0, 0)
	env.advanceTo(from)
	baselineHours := map[string]float64{}
	for name := range originalCounts {
		baselineHours[name] = originalCounts[name]*to.Sub(from).Hours() + env.Cloud.GetNodeHours(name, "")
	}

	// Holds: one wakes a cluster, one prevents a sleep.
	env.publishRequest(getMarchTime(6, 10, 10), deployment.ScaleUp, `{"cluster":"api","for":"5h50m","actor":"ci","reason":"release"}`)
	env.publishRequest(getMarchTime(9, 15, 0), deployment.ScaleUp, `{"cluster":"shop","until":"2027-03-11T12:00:00Z","reason":"soak test"}`)
	// External changes: a reverted resize during a sleep, an instance group resize, and a new size while awake.
	env.expectNoError(env.advanceTo(getMarchTime(13, 9, 20)).Resize(shopCluster, "main", 3))
	env.expectNoError(env.advanceTo(getMarchTime(14, 18, 20)).Resize(shopCluster, "main", 0))
	env.expectNoError(env.advanceTo(getMarchTime(15, 22, 20)).ResizeGroup(apiCluster, "main", "europe-west3-b", 2))
	env.expectNoError(env.advanceTo(getMarchTime(17, 11, 20)).Resize(shopCluster, "main", 6))
	baselineHours[shopCluster] += 2 * to.Sub(getMarchTime(17, 11, 22)).Hours()
	// Failures: a temporary stockout in one zone, a quota error that lasts until the next sleep, and rejected GKE writes.
	env.advanceTo(getMarchTime(18, 6, 0))
	clearFault := env.Cloud.InjectProvisioningFault(emulator.ProvisioningFault{Kind: emulator.Stockout, Cluster: apiCluster, Pool: "main", Zone: "europe-west3-c"})
	env.advanceTo(getMarchTime(18, 12, 55))
	clearFault()
	env.advanceTo(getMarchTime(22, 6, 0))
	clearFault = env.Cloud.InjectProvisioningFault(emulator.ProvisioningFault{Kind: emulator.QuotaExceeded, Cluster: shopCluster, Pool: "main"})
	env.advanceTo(getMarchTime(23, 3, 0))
	clearFault()
	env.advanceTo(getMarchTime(24, 6, 30))
	env.Cloud.SetFaultInjector(func(c emulator.Call) emulator.Fault {
		if c.Service() == "container" && c.Write && strings.Contains(c.Resource, "pay-dev") {
			return emulator.Fault{Kind: emulator.FaultError, Status: http.StatusForbidden}
		}
		return emulator.Fault{}
	})
	env.advanceTo(getMarchTime(24, 10, 30))
	env.Cloud.SetFaultInjector(nil)
	// The Audit function is unavailable across midnight, so records arrive after their day has ended.
	env.advanceTo(getMarchTime(25, 19, 0))
	env.Triggers[deployment.Audit].SetUnavailable(true)
	env.advanceTo(getMarchTime(26, 5, 0))
	env.Triggers[deployment.Audit].SetUnavailable(false)
	env.advanceTo(to)

	r := env.buildReport(newOptions(from, to))
	if len(r.Clusters) != len(originalCounts) {
		t.Fatalf("actual %d clusters, expected %d", len(r.Clusters), len(originalCounts))
	}
	for _, c := range r.Clusters {
		name := c.Cluster.String()
		expected := baselineHours[name] - env.Cloud.GetNodeHours(name, "")
		t.Logf("%s: %.1f node-hours, emulator %.1f: %+.2f%%", name, c.NodeHours, expected, 100*(c.NodeHours/expected-1))
		if math.Abs(c.NodeHours/expected-1) > 0.01 {
			t.Errorf("%s differs from the emulator by more than 1%%", name)
		}
	}
	// There are 22 working days. A hold prevented two wakes of shopCluster, and a request added one wake of apiCluster.
	if expected := (report.WakeCounts{OnTime: 22 + 20 + 1 - 3, Late: 2, Failed: 1}); r.Total.Wakes != expected {
		t.Errorf("wakes = %+v, expected %+v", r.Total.Wakes, expected)
	}
	holds := map[string]float64{}
	for _, h := range r.Holds {
		holds[h.Reason] = h.NodeHours
	}
	if diff := cmp.Diff(map[string]float64{"soak test": 2 * 11 * 6, "release": 5.8 * 12}, holds, cmpopts.EquateApprox(0.01, 0)); diff != "" {
		t.Errorf("node-hours of holds (-expected +actual):\n%s", diff)
	}

	t.Run("rollups and records give the same report", func(t *testing.T) {
		for _, o := range []report.Options{newOptions(from, to), newOptions(getMarchTime(14, 3, 0), getMarchTime(22, 13, 0)), newOptions(getMarchTime(26, 1, 0), to)} {
			expected := env.buildReport(o)
			o.FromRecords = true
			if diff := cmp.Diff(expected, env.buildReport(o), cmpopts.IgnoreUnexported(report.Report{}, report.Cluster{})); diff != "" {
				t.Errorf("from %s (-rollups +records):\n%s", o.From, diff)
			}
		}
	})
	t.Run("subperiods sum to the full period", func(t *testing.T) {
		var sum float64
		var wakes int
		for start := from; start.Before(to); start = start.Add(30 * time.Hour) {
			part := env.buildReport(newOptions(start, start.Add(30*time.Hour))).Total
			sum, wakes = sum+part.NodeHours, wakes+part.Wakes.Total()
		}
		if math.Abs(sum-r.Total.NodeHours) > 0.2 || wakes != r.Total.Wakes.Total() {
			t.Errorf("subperiods have %.2f node-hours and %d wakes, expected %.2f and %d", sum, wakes, r.Total.NodeHours, r.Total.Wakes.Total())
		}
	})
}
