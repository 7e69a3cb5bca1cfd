package scenario

import (
	"fmt"
	"testing"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/shared/alert"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/state"
)

func TestSizesArePerZone(t *testing.T) {
	t.Parallel()
	clusters := []emulator.Cluster{newDevCluster(regional,
		emulator.NewPool("even", 2),
		emulator.NewPool("uneven", 2, 1, 0).WithAutoscaling(0, 3).WithInitialNodeCount(1),
		emulator.NewPool("total", 0, 3, 1).WithTotalAutoscaling(1, 6),
		emulator.NewPool("empty", 0),
	)}
	expectFiveCycles := func(uneven, total []int) func(*testEnv) {
		return func(env *testEnv) {
			for _, morning := range []string{"Tue", "Wed", "Thu", "Fri", "Mon"} {
				env.advanceUntil(morning + " 05:00")
				if n := env.Cloud.CountRunningNodes(regional); n != 0 {
					env.Errorf("%d nodes run at night", n)
				}
				env.advanceUntil(morning + " 07:05")
				env.expectNodeCounts(regional, "even", 2, 2, 2)
				env.expectNodeCounts(regional, "uneven", uneven...)
				env.expectNodeCounts(regional, "total", total...)
				env.expectNodeCounts(regional, "empty", 0, 0, 0)
				env.expectPhase(regional, state.Awake)
			}
			env.expectEachChangeRecordedOnce()
		}
	}
	forEachBehavior(t, envOptions{clusters: clusters}, func(env *testEnv) {
		env.expectCommand("plan dev", 0, "uneven", "europe-west3-a")
		expectFiveCycles([]int{2, 1, 0}, []int{0, 3, 1})(env)
		env.expectRestored(regional)
		env.expectDifferences()
	})
	for name, mode := range map[string]emulator.GroupResizeMode{"group resize rejected": emulator.GroupResizeRejected, "group resize reverted": emulator.GroupResizeReverted} {
		t.Run(name, func(t *testing.T) {
			runScenario(t, envOptions{clusters: clusters, behavior: emulator.Behavior{GroupResize: mode}}, func(env *testEnv) {
				expectFiveCycles([]int{2, 2, 2}, []int{3, 3, 3})(env)
				if len(env.listRecords(audit.Difference, audit.Noted)) == 0 {
					env.Error("the uniform resize is not recorded as a difference")
				}
			})
		})
	}
}

func TestPoolRules(t *testing.T) {
	t.Parallel()
	clusters := []emulator.Cluster{newDevCluster(regional,
		emulator.NewPool("gpu", 1), emulator.NewPool("ssd", 1).WithLocalSSD(), emulator.NewPool("scratch", 1).WithLocalSSD(),
		emulator.NewPool("system", 3), emulator.NewPool("small", 1), emulator.NewPool("unbalanced", 3, 0, 0),
		emulator.NewPool("batch", 1).WithAutoscaling(0, 9).WithInitialNodeCount(5),
	)}
	rules := "pools: {gpu: {skip: true}, scratch: {skip: false}, system: {night_size: 1}, small: {night_size: 2}, unbalanced: {night_size: 2}, batch: {restore: size}}"
	runScenario(t, envOptions{clusters: clusters, config: newLabelConfig(rules, "pay-dev")}, func(env *testEnv) {
		env.advanceUntil("Mon 22:00")
		for pool, n := range map[string]int{"gpu": 1, "ssd": 1, "scratch": 0, "system": 1, "small": 1, "batch": 0} {
			env.expectNodeCounts(regional, pool, n, n, n)
		}
		env.expectNodeCounts(regional, "unbalanced", 3, 0, 0)
		env.advanceUntil("Tue 07:00")
		for pool, n := range map[string]int{"scratch": 1, "system": 3, "small": 1, "batch": 1} {
			env.expectNodeCounts(regional, pool, n, n, n)
		}
		env.expectDifferences("not less than 3/0/0", "restore: size")
		for _, write := range env.listChanges() {
			if write.Pool != "scratch" && write.Pool != "system" && write.Pool != "batch" {
				env.Errorf("%s was changed", write.Resource)
			}
		}
	})
}

func TestDrainSkipShrinksTheGroups(t *testing.T) {
	t.Parallel()
	clusters := []emulator.Cluster{newDevCluster(regional, emulator.NewPool("main", 2, 1, 0).WithAutoscaling(0, 3))}
	forEachBehavior(t, envOptions{clusters: clusters, config: newLabelConfig("drain: skip", "pay-dev")}, func(env *testEnv) {
		env.expectNoError(env.Cloud.SetDrainDuration(regional, "main", time.Hour))
		env.advanceUntil("Mon 20:10")
		env.expectNodeCounts(regional, "main", 0, 0, 0)
		env.advanceUntil("Tue 07:00")
		env.expectNodeCounts(regional, "main", 2, 1, 0)
		env.expectRestored(regional)
		env.expectEachChangeRecordedOnce()
	})
}

func TestUnsupportedClustersAndPoolsAreSkipped(t *testing.T) {
	t.Parallel()
	const autopilot = "pay-dev/europe-west3/autopilot"
	clusters := []emulator.Cluster{
		newDevCluster(autopilot).WithAutopilot(),
		newDevCluster(dev, emulator.NewPool("main", 3), emulator.NewPool("flex", 0).WithFlexStart(), emulator.NewPool("tpu", 4).WithTPUSlice(),
			emulator.NewPool("queued", 0).WithQueuedProvisioning(), emulator.NewPool("managed", 1).WithAutopilot()),
	}
	runScenario(t, envOptions{clusters: clusters}, func(env *testEnv) {
		env.expectCommand("plan", 0, "Autopilot", "flex-start", "TPU", "queued")
		env.advanceUntil("Mon 20:03")
		env.expectPhase(dev, state.Asleep)
		env.expectNodeCounts(dev, "main", 0)
		env.advanceUntil("Tue 07:00")
		env.expectRestored(dev)
		for _, write := range env.Cloud.GetHistory().Writes {
			if write.Cluster != "" && write.Pool != "main" {
				env.Errorf("%s was written to", write.Resource)
			}
		}
	})
}

func TestConflictingOperationDelaysWake(t *testing.T) {
	t.Parallel()
	var pools []emulator.Pool
	for i := range 7 {
		pools = append(pools, emulator.NewPool(fmt.Sprintf("pool-%d", i), 1))
	}
	runScenario(t, envOptions{clusters: []emulator.Cluster{newDevCluster(dev, pools...)}, behavior: emulator.Behavior{MaxRunningOperations: 5, ConflictMessage: emulator.ConflictUnnamed}}, func(env *testEnv) {
		env.advanceUntil("Tue 06:30")
		env.deliverAllTicks.Store(true)
		upgrade, err := env.Cloud.StartMaintenance(emulator.ControlPlaneUpgrade, dev, "", 70*time.Minute)
		env.expectNoError(err)
		env.advanceUntil("Tue 07:10")
		env.expectCommand("status", 1, upgrade)
		env.advanceUntil("Tue 07:47")
		env.expectRestored(dev)
		env.expectAlerts(alert.LateWake, upgrade)
		env.expectEachChangeRecordedOnce()
	})
	t.Run("permanent errors are not retried", func(t *testing.T) {
		runScenario(t, envOptions{}, func(env *testEnv) {
			env.advanceUntil("Mon 19:59")
			env.Cloud.SetFaultInjector(func(c emulator.Call) emulator.Fault {
				if c.Method == "container.SetNodePoolSize" {
					return emulator.Fault{Kind: emulator.FaultError, Status: 400}
				}
				return emulator.Fault{}
			})
			env.advanceUntil("Tue 08:00")
			attemptCount := 0
			for key, n := range env.Cloud.GetCallCounts() {
				if key.Method == "container.SetNodePoolSize" {
					attemptCount += n
				}
			}
			if attemptCount != 1 || len(env.listRecords(audit.Resize, audit.Failed)) != 1 {
				env.Errorf("%d resize attempts, expected 1 with a failed record", attemptCount)
			}
			env.expectDifferences("skipped")
		})
	})
}

func TestUpgradesOvernight(t *testing.T) {
	t.Parallel()
	clusters := []emulator.Cluster{newDevCluster(regional, emulator.NewPool("main", 2, 1, 3).WithAutoscaling(0, 4).WithInitialNodeCount(1))}
	for name, test := range map[string]struct {
		kind emulator.MaintenanceKind
		from string
	}{
		"groups are replaced":         {emulator.NodeUpgrade, "Tue 02:00"},
		"blue-green during the sleep": {emulator.BlueGreenUpgrade, "Mon 19:40"},
		"blue-green during the wake":  {emulator.BlueGreenUpgrade, "Tue 06:30"},
		"surge during the sleep":      {emulator.SurgeUpgrade, "Mon 19:40"},
	} {
		t.Run(name, func(t *testing.T) {
			runScenario(t, envOptions{clusters: clusters}, func(env *testEnv) {
				env.Cloud.RunAt(findNextTime(test.from), func() {
					if _, err := env.Cloud.StartMaintenance(test.kind, regional, "main", 40*time.Minute); err != nil {
						env.Error(err)
					}
				})
				env.advanceUntil("Tue 01:00")
				env.expectNodeCounts(regional, "main", 0, 0, 0)
				env.advanceUntil("Tue 08:00")
				env.expectNodeCounts(regional, "main", 2, 1, 3)
				env.expectRestored(regional)
			})
		})
	}
}

func TestWakeRequestDuringALongDrain(t *testing.T) {
	t.Parallel()
	forEachBehavior(t, envOptions{}, func(env *testEnv) {
		env.expectNoError(env.Cloud.SetDrainDuration(dev, "main", time.Hour))
		env.advanceUntil("Mon 20:20")
		env.deliverAllTicks.Store(true)
		env.publishMessage(deployment.ScaleUp, `{"cluster":"dev","for":"3h"}`)
		env.advanceUntil("Mon 20:30")
		env.expectPhase(dev, state.Waking)
		env.expectCommand("status dev", 0, "draining")
		env.expectNoError(env.Cloud.SetDrainDuration(dev, "main", 0))
		env.advanceUntil("Mon 21:05")
		env.expectNodeCounts(dev, "main", 3)
		env.expectRestored(dev)
		env.expectNoChangesDuring(func() { env.advanceUntil("Mon 23:19") })
		env.advanceUntil("Mon 23:25")
		env.expectNodeCounts(dev, "main", 0)
		env.expectEachChangeRecordedOnce()
	})
}

func TestAutoProvisioningIsDisabledAndRestored(t *testing.T) {
	t.Parallel()
	clusters := []emulator.Cluster{newDevCluster(dev, emulator.NewPool("main", 3), emulator.NewPool("nap-e2", 2).WithAutoprovisioning()).WithNAP()}
	forEachBehavior(t, envOptions{clusters: clusters}, func(env *testEnv) {
		env.advanceUntil("Tue 06:00")
		if c, _ := env.Cloud.GetCluster(dev); len(c.Pools) != 2 || env.Cloud.CountRunningNodes(dev) != 0 {
			env.Errorf("at night there are %d pools and %d nodes", len(c.Pools), env.Cloud.CountRunningNodes(dev))
		}
		env.advanceUntil("Tue 07:00")
		env.expectRestored(dev)
		if !env.Cloud.IsAutoscalerActive(dev, "nap-e2") {
			env.Error("autoscaling of the auto-provisioned pool was not restored")
		}
		env.advanceUntil("Wed 02:00")
		env.expectNoError(env.Cloud.NewActor(owner).DeletePool(dev, "nap-e2"))
		env.advanceUntil("Wed 07:00")
		env.expectNodeCounts(dev, "main", 3)
		env.expectPhase(dev, state.Awake)
		env.expectDifferences("no longer exists")
		if c, _ := env.Cloud.GetCluster(dev); !c.Autoscaling.Enabled {
			env.Error("auto-provisioning is still off")
		}
	})
}
