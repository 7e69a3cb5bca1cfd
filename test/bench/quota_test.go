package bench

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"example.com/curfew/internal/emulator"
)

// shortSleepSchedule is asleep from 00:05 to 00:20.
const shortSleepSchedule = `{timezone: UTC, awake: ["Mon-Sun 00:20-00:05"], lead: 0m}`

// measureScheduledCycle measures a sleep and a wake that are scheduled for all clusters at the same time.
func measureScheduledCycle(t *testing.T, f fleetSpec) map[direction]transitionResult {
	results := map[direction]transitionResult{}
	runInFakeTime(t, f, shortSleepSchedule, emulator.LockPool, func(env testEnv) {
		midnight := env.cloud.Now().Truncate(24 * time.Hour)
		results[directionSleep] = env.measureScheduledTransition(directionSleep, midnight.Add(5*time.Minute))
		results[directionWake] = env.measureScheduledTransition(directionWake, midnight.Add(20*time.Minute))
	})
	return results
}

// computeQuotaLowerBound returns the start of the quota window that contains the largest
// project's last write, plus the duration of one resize.
func (f fleetSpec) computeQuotaLowerBound(dir direction) time.Duration {
	writes := len(f.pools)
	if dir == directionSleep {
		writes += f.countAutoscaledPools()
	}
	windows := (slices.Max(f.clustersPerProject)*writes - 1) / getModelTimings().WriteQuota
	return max(time.Duration(windows)*getModelTimings().QuotaWindow+getModelTimings().Resize, f.computeLowerBound(dir, emulator.LockPool))
}

func TestQuota(t *testing.T) {
	table := newTable(t, groupEmulated, "simultaneous transitions limited by the write quota, in emulated time")
	for _, c := range []struct {
		label string
		fleet fleetSpec
	}{
		{"1,000 of six pools, 300 in one project", newSixPoolSpec().newSkewedFleet()},
		{"70 of 30 pools in one project", newThirtyPoolSpec().newFleet(70, 1)},
	} {
		t.Run(c.label, func(t *testing.T) {
			results := measureScheduledCycle(t, c.fleet)
			for _, dir := range listDirections() {
				table.addLowerBoundTarget(fmt.Sprintf("%s, %s", c.label, dir), results[dir].duration, c.fleet.computeQuotaLowerBound(dir), 20)
				table.addRowf("", "%s", results[dir])
			}
		})
	}
}
