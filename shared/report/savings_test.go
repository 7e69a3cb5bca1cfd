package report_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"example.com/curfew/internal/cli/render"
	"example.com/curfew/internal/emulator"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/report"
)

// expectSavingsMatchVMs compares the reported savings with ranNodeHours, the emulator's VM usage in the period.
// An increase is dated to the previous hourly check, so the report may be up to maxShortfall node-hours lower.
func expectSavingsMatchVMs(t *testing.T, r *report.Report, baselineNodes, ranNodeHours, maxShortfall float64) {
	t.Helper()
	expected := max(baselineNodes*r.To.Sub(r.From).Hours()-ranNodeHours, 0)
	if actual := r.Total.NodeHours; actual > expected+0.5 || actual < expected-maxShortfall {
		t.Errorf("saved %.1f node-hours, expected %.1f minus at most %.1f", actual, expected, maxShortfall)
	}
}

func TestSkippedPoolThatRunsEvictedPodsCancelsSavings(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t, getMarchTime(1, 19, 30), emulator.NewCluster(shopCluster, emulator.NewPool("main", 6), emulator.NewPool("tools", 1).WithAutoscaling(1, 9)))
	env.advanceTo(getMarchTime(2, 6, 0))
	if count := env.Cloud.CountRunningNodes(shopCluster); count != 7 {
		t.Fatalf("%d nodes are running, expected 7", count)
	}
	r := env.buildReport(newOptions(getMarchTime(1, 0, 0), getMarchTime(2, 6, 0)))
	if r.Total.NodeHours > 0.5 || *r.Total.Estimate > 0.1 {
		t.Errorf("saved %v node-hours and $%v, expected about 0", r.Total.NodeHours, *r.Total.Estimate)
	}
	if diff := cmp.Diff([]report.ScaledUpPool{{Cluster: r.Clusters[0].Cluster, Pool: "tools", SleepCount: 1, FromNodes: 1, ToNodes: 7}}, r.ScaledUpPools); diff != "" {
		t.Errorf("(-expected +actual):\n%s", diff)
	}
}

func TestPoolCreatedByComputeClassIsReportedAndSubtracted(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t, getMarchTime(1, 19, 30), emulator.NewCluster(shopCluster, emulator.NewPool("main", 4)).WithComputeClass("batch"))
	env.advanceTo(getMarchTime(2, 6, 0))
	records, err := env.ListRecords()
	env.expectNoError(err)
	var runningCounts []int
	var alerts []string
	for _, record := range records {
		if record.Action == audit.Difference && len(record.Pools) == 1 {
			runningCounts = append(runningCounts, record.Pools[0].Running.Total())
		} else if record.Is(audit.Alert, audit.Raised) {
			alerts = append(alerts, record.Detail)
		}
	}
	if !cmp.Equal(runningCounts, []int{4}) || len(alerts) != 1 || !strings.Contains(alerts[0], "nap-") {
		t.Errorf("actual node counts %v and alerts %q, expected one record of 4 nodes and one alert for the new pool", runningCounts, alerts)
	}
	env.advanceTo(getMarchTime(2, 9, 0))
	r := env.buildReport(newOptions(getMarchTime(1, 0, 0), getMarchTime(2, 9, 0)))
	if r.Total.NodeHours > 1 || len(r.ScaledUpPools) != 1 || r.ScaledUpPools[0].FromNodes != 0 || r.ScaledUpPools[0].ToNodes != 4 {
		t.Errorf("saved %v node-hours with scaled-up pools %+v, expected about 0 and one pool from 0 to 4 nodes", r.Total.NodeHours, r.ScaledUpPools)
	}
}

func TestSavingsFollowEachSizeChangeDuringSleep(t *testing.T) {
	t.Parallel()
	start, end := getMarchTime(5, 19, 30), getMarchTime(8, 9, 0) // a weekend, so that rollups carry the records
	env := newTestEnv(t, start, emulator.NewCluster(shopCluster, emulator.NewPool("main", 8), emulator.NewPool("tools", 1)))
	for _, change := range []struct {
		at        time.Time
		nodeCount int
	}{{getMarchTime(5, 23, 10), 3}, {getMarchTime(6, 4, 10), 6}, {getMarchTime(7, 15, 50), 1}, {getMarchTime(8, 6, 10), 2}} {
		env.expectNoError(env.advanceTo(change.at).Resize(shopCluster, "tools", change.nodeCount))
	}
	env.advanceTo(end)
	// The node added at 06:10 keeps running after the wake, which is outside the sleep.
	ranNodeHours := env.Cloud.GetNodeHours(shopCluster, "") - end.Sub(getMarchTime(8, 7, 2)).Hours()
	options := newOptions(start, end)
	expectSavingsMatchVMs(t, env.buildReport(options), 9, ranNodeHours, 3)
	options.From = getMarchTime(7, 1, 0)
	if actual := env.buildReport(options); actual.Total.NodeHours > 8*30-5*14 {
		t.Errorf("saved %v node-hours since Sunday, expected the 5 extra nodes of Saturday to be subtracted", actual.Total.NodeHours)
	}
}

func TestAutoscalerChangesWithoutAuditLogAreSubtracted(t *testing.T) {
	t.Parallel()
	start, end := getMarchTime(1, 19, 30), getMarchTime(2, 6, 0)
	env := newTestEnv(t, start, emulator.NewCluster(shopCluster, emulator.NewPool("main", 8), emulator.NewPool("tools", 1).WithAutoscaling(1, 3)))
	env.advanceTo(getMarchTime(1, 23, 30))
	env.expectNoError(env.Cloud.AutoscalePool(shopCluster, "tools", 1))
	env.advanceTo(getMarchTime(2, 2, 30))
	env.expectNoError(env.Cloud.AutoscalePool(shopCluster, "tools", 2))
	env.advanceTo(end)
	expectSavingsMatchVMs(t, env.buildReport(newOptions(start, end)), 9, env.Cloud.GetNodeHours(shopCluster, ""), 3)
}

func TestReservedPoolSavesNoMoney(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t, getMarchTime(1, 19, 30), emulator.NewCluster(shopCluster, emulator.NewPool("main", 2).WithSpecificReservation("reservation-1")))
	env.advanceTo(getMarchTime(2, 9, 0))
	r := env.buildReport(newOptions(getMarchTime(1, 0, 0), getMarchTime(2, 9, 0)))
	if total := r.Total; *total.Estimate != 0 || total.NodeHours < 21 || total.ReservedNodeHours != total.NodeHours {
		t.Errorf("actual %+v with estimate %v, expected about 22 reserved node-hours and an estimate of 0", total, *total.Estimate)
	}
	if table := renderReport(t, r, render.WriteReport); !strings.Contains(table, "specific reservation") {
		t.Errorf("expected the table to give the reason:\n%s", table)
	}
}

func TestTimeAsleepCoversOnlyManagedTimeOfClustersThatCanSleep(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t, getMarchTime(17, 11, 30),
		emulator.NewCluster(shopCluster, emulator.NewPool("main", 2)), emulator.NewCluster(apiCluster).WithAutopilot())
	env.publishRequest(getMarchTime(17, 15, 0), deployment.ScaleUp, `{"cluster":"api","for":"12h"}`)
	env.advanceTo(getMarchTime(18, 11, 30))
	options := newOptions(getMarchTime(1, 0, 0), getMarchTime(31, 0, 0))
	r := env.buildReport(options)
	// The cluster was asleep from 20:00 to 07:00 in the 24 hours since the deployment.
	if table := renderReport(t, r, render.WriteReport); !strings.Contains(table, "Time asleep: 46%") {
		t.Errorf("expected 46%% time asleep:\n%s", table)
	}

	env.expectNoError(env.SetConfig("version: 1\ntargets: []\n"))
	env.advanceTo(getMarchTime(19, 11, 30))
	// Without the schedule, managed time extends from the first sleep to the last wake.
	if actual := env.buildReport(options).Clusters[0].ManagedHours; math.Abs(actual-11) > 0.2 {
		t.Errorf("managed for %v hours after the cluster was deselected, expected 11", actual)
	}
}

func TestSurplusRemovalDuringWakeIsNotCountedAsSleep(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t, getMarchTime(1, 19, 30), emulator.NewCluster(shopCluster, emulator.NewPool("main", 2).WithInitialNodeCount(10)))
	env.advanceTo(getMarchTime(3, 12, 0))
	r := env.buildReport(newOptions(getMarchTime(1, 0, 0), getMarchTime(3, 12, 0)))
	if expected := 2 * 2 * 11.0; r.Total.NodeHours > expected || r.Total.NodeHours < expected-0.5 {
		t.Errorf("saved %.2f node-hours, expected about %v for 2 nodes in two sleeps of 11 hours", r.Total.NodeHours, expected)
	}
}
