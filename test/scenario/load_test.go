package scenario

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/gke"
	"example.com/curfew/shared/state"
)

func TestFailingStateWritesAreRetriedWithBackoff(t *testing.T) {
	t.Parallel()
	runScenario(t, envOptions{start: "Mon 19:30"}, func(env *testEnv) {
		env.advanceUntil("Mon 19:59")
		attempts := env.Cloud.CountWrites(sandbox.Project.StateBucket(), func() emulator.Fault { return emulator.Fault{Kind: emulator.FaultError} })
		env.advanceUntil("Mon 20:09")
		if count := attempts.Load(); count == 0 || count > 60 {
			env.Errorf("%d write attempts in 10 minutes, expected 1 to 60", count)
		}
		env.Cloud.SetFaultInjector(nil)
		env.advanceUntil("Mon 20:19")
		env.expectPhase(dev, state.Asleep)
	})
}

func TestClusterWithManyPoolsIsReadWithListCalls(t *testing.T) {
	t.Parallel()
	var pools []emulator.Pool
	for i := range 40 {
		pools = append(pools, emulator.NewPool(fmt.Sprint("pool-", i), 1))
	}
	runScenario(t, envOptions{clusters: []emulator.Cluster{newDevCluster(regional, pools...)}, fastOperations: true}, func(env *testEnv) {
		env.expectCommand("sleep dev --wait", 0)
		env.expectCommand("wake dev --wait", 0)
		env.expectRestored(regional)
		for key, count := range env.Cloud.GetCallCounts() {
			if key.Method == "compute.instanceGroupManagers.get" || key.Method == "container.GetOperation" && count > 1 {
				env.Errorf("%s made %d calls to %s, expected only list calls, and a poll of one operation", key.Caller, count, key.Method)
			}
		}
	})
}

func TestResizesOverOperationLimitStartInRounds(t *testing.T) {
	t.Parallel()
	const operationLimit = 5
	var pools []emulator.Pool
	for i := range 3 * operationLimit {
		pools = append(pools, emulator.NewPool(fmt.Sprint("pool-", i), 1))
	}
	runScenario(t, envOptions{clusters: []emulator.Cluster{newDevCluster(dev, pools...)}, behavior: emulator.Behavior{MaxRunningOperations: operationLimit}}, func(env *testEnv) {
		env.expectCommand("sleep dev --wait", 0)
		changes := env.listChanges()
		if len(changes) != len(pools) {
			env.Fatalf("%d operations, expected %d", len(changes), len(pools))
		}
		for round := range slices.Chunk(changes, operationLimit) {
			if first, last := round[0].Time, round[len(round)-1].Time; !last.Equal(first) {
				env.Errorf("one round of resizes started between %s and %s, expected all together", first, last)
			}
		}
	})
}

func TestExhaustedListQuotaDoesNotDelaySleep(t *testing.T) {
	t.Parallel()
	clusters, projects := newFleet(1, gke.BatchListThreshold)
	runScenario(t, envOptions{start: "Mon 19:59", clusters: clusters, config: newLabelConfig("", projects...)}, func(env *testEnv) {
		env.Cloud.SetFaultInjector(func(call emulator.Call) emulator.Fault {
			if call.Method == "compute.instanceGroupManagers.list" {
				return emulator.Fault{Kind: emulator.FaultError, Status: http.StatusTooManyRequests}
			}
			return emulator.Fault{}
		})
		env.advanceUntil("Mon 20:03")
		for _, c := range clusters {
			env.expectNodeCounts(c.FullName(), "main", 0)
		}
	})
}
