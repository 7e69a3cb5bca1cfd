package bench

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/curfew/deploy"
	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/inventory"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/state"
)

// TestLimits runs the largest inputs of one invocation. TestMatrix has the typical ones.
func TestLimits(t *testing.T) {
	skipUnlessSelected(t, groupLimits)
	const all = `{"all":true,"for":"1d"}`
	runCase := func(name, title string, run func(*testing.T, table)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			wrapInCgroup(t, deploy.LoadManifest().Limits, "") // skips the case before its set-up
			run(t, newTable(t, groupLimits, title+", under the deployed limits"))
		})
	}
	runCase("batch", "50 clusters of six pools in one invocation, at the assumed durations of GKE", func(t *testing.T, table table) {
		s := newTestEnv(t, newSixPoolSpec().newFleet(50, 1), alwaysAwakeSchedule, newPastOptions()).serve(emulator.DefaultTimings())
		for _, dir := range listDirections() {
			s.measureLimitedRequest(table, dir, all)
			s.expectTransition(dir)
		}
	})
	runCase("outage", "50 clusters of 30 pools in one invocation, after the Audit function was down for seven days", func(t *testing.T, table table) {
		env := newTestEnv(t, newThirtyPoolSpec().newFleet(50, 1), alwaysAwakeSchedule, newPastOptions())
		env.Triggers[deployment.Audit].SetRetry(false)
		env.Triggers[deployment.Audit].SetUnavailable(true)
		env.publishRequest(directionSleep, all)
		env.cloud.Advance(10*time.Minute + 30*time.Second)
		env.addOutageDays(7)
		s := env.serve(emulator.DefaultTimings().WithSpeedup(30))
		s.measureLimitedRequest(table, directionWake, all)
		s.expectTransition(directionWake)
	})
	runCase("instances", "one target with 1,000 VMs and 200 databases", func(t *testing.T, table table) {
		target := newLargeTarget(t, newPastOptions())
		s := target.serve(emulator.DefaultTimings().WithSpeedup(30))
		for i, phase := range []emulator.InstancePhase{emulator.InstanceStopped, emulator.InstanceRunning} {
			s.measureLimitedRequest(table, listDirections()[i], largeTargetRequest)
			target.getLastPhaseChangeTime(slices.Concat(target.vms, target.databases), phase)
		}
	})
	runCase("deployments", "10,000 Deployments on a real API server", func(t *testing.T, table table) {
		b := newWorkloadBench(t)
		b.addDeployments(10_000)
		for _, dir := range listDirections() {
			b.measureLimitedRequest(table, dir, workloadRequest)
			b.expectAllScaled("curfew", dir)
		}
	})
	runCase("tick", fmt.Sprint("the maximum of ", inventory.MaxClusters, " clusters, of two pools"), func(t *testing.T, table table) {
		s := newTestEnv(t, newTwoPoolSpec().newFleet(inventory.MaxClusters, inventory.MaxClusters/100), alwaysAwakeSchedule, newPastOptions()).serve(getFastTimings())
		s.isLimited = true
		function := s.startInstance(deployment.ScaleUp)
		for _, label := range []string{"first tick", "second tick", "third tick"} {
			table.addLimitTarget(t, label, deployment.ScaleUp, function.handleMessages(newMessage(deployment.TickPayload)))
		}
		table.addWarningsTarget("ticks", function)
	})
}

// addLimitTarget adds an invocation whose target is to stay within the timeout and the memory of function.
func (t table) addLimitTarget(test *testing.T, label string, function deployment.Function, usage resourceUsage) {
	_, limits := getManifestEntry(function)
	t.addTarget(label, usage.String(), fmt.Sprintf("under %d s and %sB", limits.TimeoutSeconds, limits.Memory),
		usage.wallTime.Seconds() < float64(limits.TimeoutSeconds) && usage.peakMiB < getInstanceSize(test, limits).mib)
}

// addWarningsTarget adds a row if function has logged a failure that it retries.
func (t table) addWarningsTarget(label string, function instance) {
	if warnings := function.listLoggedFailures(); len(warnings) > 0 {
		t.addTarget(label+", warnings", fmt.Sprintf("%d, such as %.300s", len(warnings), warnings[0]), "none", false)
	}
}

func (s servedEnv) measureLimitedRequest(table table, dir direction, data string) {
	s.isLimited = true
	start := s.cloud.Now()
	function := s.startInstance(dir.getFunction())
	defer function.stop()
	table.addLimitTarget(s.t, string(dir), dir.getFunction(), function.handleMessages(newMessage(data)))
	table.addWarningsTarget(string(dir), function)
	margin := s.computeLeaseMargin(start)
	table.addTarget(string(dir)+", shortest remaining lease", fmt.Sprintf("%.1f s", margin.Seconds()), "above 0", margin > 0)
}

// expectTransition fails the test unless the VMs show a complete sleep, or an exact restore.
func (s servedEnv) expectTransition(dir direction) {
	if _, reached := s.getCompletionTime(dir); !reached {
		s.t.Fatalf("the VM counts differ from their targets after the %s", dir)
	}
	if differences := s.listDifferences(); dir == directionWake && len(differences) > 0 {
		s.t.Fatalf("state after the wake differs from the original: %.10q", differences)
	}
}

// computeLeaseMargin returns the shortest time that a lease had left at the next write of its state object, since start.
func (s servedEnv) computeLeaseMargin(start time.Time) time.Duration {
	var margins []time.Duration
	leaseEnds := map[string]time.Time{}
	for _, write := range s.cloud.GetHistory().Objects {
		name, isState := strings.CutPrefix(write.Name, "clusters/")
		if !isState || write.Bucket != sandbox.Project.StateBucket() || write.Time.Before(start) {
			continue
		}
		if end := leaseEnds[name]; !end.IsZero() {
			margins = append(margins, end.Sub(write.Time))
		}
		ref, err := resource.ParseRef(strings.TrimSuffix(name, ".json"))
		expectNoError(s.t, err)
		stored, err := state.Decode(write.Data, ref)
		expectNoError(s.t, err)
		leaseEnds[name] = stored.Lease.Until
	}
	if len(margins) == 0 {
		s.t.Fatal("the invocation took no lease")
	}
	return slices.Min(margins)
}
