package bench

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/state"
)

func TestLoadFailingStateWrites(t *testing.T) {
	table := newTable(t, groupEmulated, "state reads succeed and state writes fail, in emulated time")
	const schedule, maxAttempts = `{timezone: UTC, awake: ["Mon-Sun 00:00-01:00"]}`, 60
	runInFakeTime(t, newSixPoolSpec().newSingleClusterFleet(), schedule, emulator.LockPool, func(env testEnv) {
		env.cloud.AdvanceTo(env.cloud.Now().Truncate(time.Hour).Add(time.Hour - time.Second))
		attempts := env.cloud.CountWrites(sandbox.Project.StateBucket(), func() emulator.Fault { return emulator.Fault{Kind: emulator.FaultError} })
		env.cloud.Advance(10 * time.Minute)
		env.cloud.SetFaultInjector(nil)
		env.waitForPhase(state.Asleep)
		table.addTarget("write attempts for one cluster in 10 minutes", fmt.Sprint(attempts.Load()), fmt.Sprint("at most ", maxAttempts), attempts.Load() <= maxAttempts)
	})
}

func TestLoadTwoHundredPools(t *testing.T) {
	table := newTable(t, groupEmulated, "one regional cluster with 200 pools, in emulated time")
	spec := clusterSpec{name: "200 pools", location: region}
	for i := range 200 {
		spec.pools = append(spec.pools, emulator.NewPool(fmt.Sprint("pool-", i), 1))
	}
	// GKE runs at most 100 operations per cluster, so the resizes take two rounds. The nodes of the second start through their groups.
	lowerBounds := map[direction]time.Duration{directionSleep: 2 * getModelTimings().Resize, directionWake: getModelTimings().Resize}
	quota := getModelTimings().ComputeReadQuota
	runInFakeTime(t, spec.newSingleClusterFleet(), alwaysAwakeSchedule, emulator.LockPool, func(env testEnv) {
		for _, dir := range listDirections() {
			var mu sync.Mutex
			readsByMinute, peakReads, totalReads := map[time.Time]int{}, 0, 0
			env.cloud.SetFaultInjector(func(call emulator.Call) emulator.Fault {
				if strings.HasPrefix(call.Method, "compute.") && !call.Write {
					mu.Lock()
					defer mu.Unlock()
					minute := call.Time.Truncate(time.Minute)
					readsByMinute[minute]++
					peakReads, totalReads = max(peakReads, readsByMinute[minute]), totalReads+1
				}
				return env.meter.recordCall(call)
			})
			result := env.measureRequest(dir, `{"cluster":"dev-0","for":"1d"}`)
			table.addLowerBoundTarget(fmt.Sprint(dir), result.duration, lowerBounds[dir], 10)
			mu.Lock()
			table.addTarget(fmt.Sprint(dir, ", Compute reads"), fmt.Sprintf("%d in total, at most %d in a minute", totalReads, peakReads), fmt.Sprintf("%d a minute", quota), peakReads <= quota)
			mu.Unlock()
			table.addRowf("", "%s", result)
		}
	})
}
