package bench

import (
	"fmt"
	"testing"
	"time"

	"example.com/curfew/internal/emulator"
)

func listLockScopes() []emulator.LockScope {
	return []emulator.LockScope{emulator.LockPool, emulator.LockCluster}
}

func formatLockScope(locks emulator.LockScope) string {
	return map[emulator.LockScope]string{emulator.LockPool: "pool locks", emulator.LockCluster: "cluster lock"}[locks]
}

// computeOperationTime returns the duration of the shortest sequence of operations that drains the nodes or
// restores them exactly. Uneven zone sizes add no time, because an instance group resize takes no lock.
func (s clusterSpec) computeOperationTime(locks emulator.LockScope) time.Duration {
	resizes, updates := len(s.pools), s.countAutoscaledPools()
	if locks == emulator.LockPool {
		resizes, updates = 1, min(updates, 1)
	}
	return time.Duration(resizes)*getModelTimings().Resize + time.Duration(updates)*getModelTimings().Update
}

// computeLowerBound returns the shortest time until the last VM is deleted or running.
func (s clusterSpec) computeLowerBound(dir direction, locks emulator.LockScope) time.Duration {
	if dir == directionWake {
		return getModelTimings().Resize // instance groups start all nodes at once, under either lock scope
	}
	return s.computeOperationTime(locks)
}

// measureRequestedCycle measures a requested sleep and wake of one cluster.
func measureRequestedCycle(t *testing.T, s clusterSpec, locks emulator.LockScope) map[direction]transitionResult {
	results := map[direction]transitionResult{}
	runInFakeTime(t, s.newSingleClusterFleet(), alwaysAwakeSchedule, locks, func(env testEnv) {
		for _, dir := range listDirections() {
			results[dir] = env.measureRequest(dir, `{"cluster":"dev-0","for":"1d"}`)
		}
	})
	return results
}

func TestOneCluster(t *testing.T) {
	table := newTable(t, groupEmulated, "one cluster against the lower bound, in emulated time")
	for _, s := range []clusterSpec{newSixPoolSpec(), newSixPlainPoolSpec(), newThirtyPoolSpec(), newEightZoneSpec()} {
		for _, locks := range listLockScopes() {
			results, label := measureRequestedCycle(t, s, locks), s.name+", "+formatLockScope(locks)
			table.addLowerBoundTarget(label+", sleep", results[directionSleep].duration, s.computeLowerBound(directionSleep, locks), 10)
			table.addLowerBoundTarget(label+", nodes run", results[directionWake].duration, s.computeLowerBound(directionWake, locks), 10)
			table.addLowerBoundTarget(label+", restore is exact", results[directionWake].totalDuration, s.computeOperationTime(locks), 10)
		}
	}
}

func TestCalls(t *testing.T) {
	table := newTable(t, groupEmulated, "API calls of all functions per cluster of two pools, for a scheduled transition, excluding the ticks")
	const maxWakeCalls = 48
	for _, clusterCount := range []int{1, 100} {
		results := measureScheduledCycle(t, newTwoPoolSpec().newFleet(clusterCount, 1))
		for _, dir := range listDirections() {
			callCount := float64(results[dir].countTransitionCalls()) / float64(clusterCount)
			label, measurement := fmt.Sprintf("%s, fleet of %d", dir, clusterCount), fmt.Sprintf("%.1f calls in %s", callCount, formatDuration(results[dir].duration))
			if dir == directionWake {
				table.addTarget(label, measurement, fmt.Sprint("at most ", maxWakeCalls), callCount <= maxWakeCalls)
			} else {
				table.addRowf(label, "%s", measurement)
			}
		}
	}
}

func TestFirstWrite(t *testing.T) {
	table := newTable(t, groupEmulated, "from a request's delivery to the first write to GKE, in emulated time")
	const byShortName, all = `{"cluster":"dev-0","for":"1d"}`, `{"all":true,"for":"1d"}`
	for _, c := range []struct {
		label string
		fleet fleetSpec
		data  string
	}{
		{"the only cluster", newSixPoolSpec().newSingleClusterFleet(), byShortName},
		{"one of 1,000 in 500 projects, by short name", newTwoPoolSpec().newFleet(1000, 500), byShortName},
		{"all of 1,000", newTwoPoolSpec().newSkewedFleet(), all},
	} {
		runInFakeTime(t, c.fleet, alwaysAwakeSchedule, emulator.LockPool, func(env testEnv) {
			start := env.cloud.Now()
			env.publishRequest(directionSleep, c.data)
			env.cloud.Advance(3 * time.Second)
			first, accepted, _ := env.countWritesSince(start)
			if accepted == 0 {
				env.t.Fatalf("%s: no write within three seconds", c.label)
			}
			table.addDurationTarget(c.label, first, time.Second, "")
		})
	}
}
