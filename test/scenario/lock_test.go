package scenario

import (
	"fmt"
	"testing"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/shared/alert"
)

func listGroupResizeModes() map[string]emulator.GroupResizeMode {
	return map[string]emulator.GroupResizeMode{
		"persists": emulator.GroupResizePersists, "rejected": emulator.GroupResizeRejected,
		"reverted": emulator.GroupResizeReverted, "overwritten": emulator.GroupResizeOverwritten,
	}
}

// expectNoNodeRemovedDuring fails if a group has fewer running VMs at any time during wait than before.
func (env *testEnv) expectNoNodeRemovedDuring(wait func()) {
	env.Helper()
	before, running := len(env.Cloud.GetHistory().Nodes), map[string]int{}
	wait()
	for _, change := range env.Cloud.GetHistory().Nodes[before:] {
		group := change.Pool + " in " + change.Zone
		if count := change.Running - change.Deleting; count < running[group] {
			env.Errorf("%s: %s removed a running node of %s", change.Time.In(berlin).Format("15:04:05"), change.By, group)
		} else {
			running[group] = count
		}
	}
}

func TestWakeUnderClusterLockStartsAllPoolsTogether(t *testing.T) {
	t.Parallel()
	var pools []emulator.Pool
	for i := range 6 {
		pools = append(pools, emulator.NewPool(fmt.Sprint("pool-", i), 1+i%3))
	}
	for name, mode := range listGroupResizeModes() {
		options := envOptions{
			start: "Mon 19:59", clusters: []emulator.Cluster{newDevCluster(regional, pools...)},
			behavior: emulator.Behavior{LockScope: emulator.LockCluster, GroupResize: mode},
		}
		t.Run(name, func(t *testing.T) {
			runScenario(t, options, func(env *testEnv) {
				env.advanceUntil("Tue 06:44")
				env.expectNoNodeRemovedDuring(func() {
					env.advanceUntil("Tue 06:47") // one resize after the start
					for i, pool := range pools {
						if size := 1 + i%3; mode == emulator.GroupResizePersists || mode == emulator.GroupResizeOverwritten {
							env.expectNodeCounts(regional, pool.Name, size, size, size)
						}
					}
					env.advanceUntil("Tue 07:00")
				})
				for i, pool := range pools {
					env.expectNodeCounts(regional, pool.Name, 1+i%3, 1+i%3, 1+i%3)
				}
				env.expectRestored(regional)
				env.expectDifferences()
				env.expectEachChangeRecordedOnce()
			})
		})
	}
}

func TestWakeUnderClusterLockRestoresUnevenPoolsWithoutRemovingNodes(t *testing.T) {
	t.Parallel()
	c := newDevCluster(regional,
		emulator.NewPool("above", 3, 1, 2).WithInitialNodeCount(1).WithAutoscaling(0, 6),
		emulator.NewPool("below", 2, 1, 0).WithInitialNodeCount(3),
		emulator.NewPool("even", 2).WithAutoscaling(1, 5),
		emulator.NewPool("grown", 3).WithInitialNodeCount(1))
	for _, mode := range []emulator.GroupResizeMode{emulator.GroupResizePersists, emulator.GroupResizeOverwritten} {
		options := envOptions{start: "Mon 19:59", clusters: []emulator.Cluster{c}, behavior: emulator.Behavior{LockScope: emulator.LockCluster, GroupResize: mode}}
		runScenario(t, options, func(env *testEnv) {
			env.advanceUntil("Tue 06:44")
			if mode == emulator.GroupResizePersists {
				env.expectNoNodeRemovedDuring(func() { env.advanceUntil("Tue 07:00") })
			} else {
				env.advanceUntil("Tue 07:00") // GKE itself removes the nodes above initialNodeCount
			}
			env.expectNodeCounts(regional, "above", 3, 1, 2)
			env.expectNodeCounts(regional, "below", 2, 1, 0)
			env.expectNodeCounts(regional, "grown", 3, 3, 3)
			env.expectRestored(regional)
		})
	}
}

func TestControlPlaneUpgradeDoesNotDelayNodes(t *testing.T) {
	t.Parallel()
	runScenario(t, envOptions{start: "Mon 19:59"}, func(env *testEnv) {
		env.advanceUntil("Tue 06:40")
		_, err := env.Cloud.StartMaintenance(emulator.ControlPlaneUpgrade, dev, "", 25*time.Minute)
		env.expectNoError(err)
		env.advanceUntil("Tue 06:47")
		env.expectNodeCounts(dev, "main", 3)
		env.advanceUntil("Tue 07:10")
		env.expectRestored(dev)
		env.expectAlerts(alert.LateWake, "main: its nodes are running, and its initialNodeCount is not restored yet")
	})
}
