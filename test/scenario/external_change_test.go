package scenario

import (
	"testing"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/alert"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/state"
)

// The deployment tests check that the real OpenTofu then plans no change.
func TestTerraformManagedPool(t *testing.T) {
	t.Parallel()
	clusters := []emulator.Cluster{newDevCluster(dev, emulator.NewPool("main", 4).WithInitialNodeCount(3).WithAutoscaling(1, 6)).WithLabel("goog-terraform-provisioned", "true")}
	forEachBehavior(t, envOptions{clusters: clusters}, func(env *testEnv) {
		env.expectCommand("plan", 0, "ignore_changes", "initial_node_count")
		env.advanceUntil("Tue 07:00")
		env.expectNodeCounts(dev, "main", 4)
		env.expectRestored(dev)

		env.advanceUntil("Tue 22:00")
		env.expectNoError(env.Cloud.NewActor(owner).RecreatePool(dev, emulator.NewPool("main", 2).WithMachineType("n2-standard-8")))
		env.expectNoChangesDuring(func() { env.advanceUntil("Wed 07:00") })
		env.expectNodeCounts(dev, "main", 2)
		env.expectPhase(dev, state.Awake)
		env.expectDifferences("recreated", "scaled up externally")
	})
}

func TestAnotherControllerRevertsScaleDown(t *testing.T) {
	t.Parallel()
	forEachBehavior(t, envOptions{}, func(env *testEnv) {
		env.advanceUntil("Mon 20:04")
		env.expectPhase(dev, state.Asleep)
		env.expectNoError(env.Cloud.NewActor(owner).Resize(dev, "main", 3))
		env.expectNoChangesDuring(func() {
			env.advanceUntil("Mon 23:10")
			env.expectNoError(env.SetConfig(newLabelConfig("grace: 2h", "pay-dev"))) // a config edit does not repeat the sleep either
			env.advanceUntil("Tue 07:00")
		})
		env.expectRestored(dev)
		env.expectDifferences("scaled up externally")
		env.expectAlerts(alert.StuckSleep, "main")
		env.advanceUntil("Tue 20:04")
		env.expectNodeCounts(dev, "main", 0)
	})
}

func TestExternalChangesDuringSleepTakePrecedence(t *testing.T) {
	t.Parallel()
	clusters := []emulator.Cluster{newDevCluster(dev,
		emulator.NewPool("grown", 3), emulator.NewPool("limited", 4).WithAutoscaling(1, 6), emulator.NewPool("deleted", 1), emulator.NewPool("by-group", 2),
	)}
	runScenario(t, envOptions{clusters: clusters}, func(env *testEnv) {
		env.advanceUntil("Tue 01:00")
		actor, limits := env.Cloud.NewActor(owner), emulator.Autoscaling{Enabled: true, Max: 2, LocationPolicy: "BALANCED"}
		env.expectNoError(actor.Resize(dev, "grown", 5))
		env.expectNoError(actor.ResizeGroup(dev, "by-group", "europe-west3-a", 4))
		env.expectNoError(actor.SetAutoscaling(dev, "limited", limits))
		env.expectNoError(actor.DeletePool(dev, "deleted"))
		env.expectNoError(actor.AddPool(dev, emulator.NewPool("added", 1)))
		env.advanceUntil("Tue 07:00")
		env.expectPhase(dev, state.Awake)
		for pool, n := range map[string]int{"grown": 5, "by-group": 4, "limited": 2, "added": 1} {
			env.expectNodeCounts(dev, pool, n)
		}
		if c, _ := env.Cloud.GetCluster(dev); *c.GetPool("limited").Autoscaling != limits {
			env.Errorf("the limits are %+v, expected %+v", c.GetPool("limited").Autoscaling, limits)
		}
	})
}

func TestClusterRecreatedWithSameName(t *testing.T) {
	t.Parallel()
	runScenario(t, envOptions{}, func(env *testEnv) {
		env.advanceUntil("Tue 06:10")
		env.expectNoError(env.Cloud.NewActor(owner).RecreateCluster(newDevCluster(dev, emulator.NewPool("main", 1))))
		env.expectNoChangesDuring(func() { env.advanceUntil("Tue 12:00") })
		env.expectNodeCounts(dev, "main", 1)
		env.advanceUntil("Wed 07:00")
		env.expectNodeCounts(dev, "main", 1)
		env.expectDifferences("recreated")
		env.expectEachChangeRecordedOnce()
	})
}

func TestStateOfDeletedClusterExpires(t *testing.T) {
	t.Parallel()
	runScenario(t, envOptions{}, func(env *testEnv) {
		env.advanceUntil("Mon 22:10")
		env.expectNoError(env.Cloud.NewActor(owner).DeleteCluster(dev))
		env.advanceUntil("Tue 08:00")
		env.expectPhase(dev, state.Gone)
		env.expectAlerts(alert.LateWake)
		time.Sleep(8 * 24 * time.Hour)
		if _, err := env.ReadState(dev); err == nil {
			env.Error("the state object was not deleted")
		}
	})
}

func TestExternalResizeOfSleepOnlyCluster(t *testing.T) {
	t.Parallel()
	forEachBehavior(t, envOptions{config: newNameConfig(dev, "schedule: sandbox")}, func(env *testEnv) {
		env.expectNoChangesDuring(func() { env.advanceUntil("Mon 19:59") }) // the previous 20:00 precedes the cluster's selection
		env.advanceUntil("Tue 10:00")
		env.expectNodeCounts(dev, "main", 0)
		env.expectSavedSize(dev, "3")
		env.expectNoError(env.Cloud.NewActor(owner).Resize(dev, "main", 2))
		env.expectNoChangesDuring(func() { env.advanceUntil("Tue 19:59") })
		env.advanceUntil("Wed 10:00")
		env.expectNodeCounts(dev, "main", 0)
		env.publishMessage(deployment.ScaleUp, `{"cluster":"dev"}`)
		env.advanceUntil("Wed 19:59")
		env.expectNodeCounts(dev, "main", 2)
		env.advanceUntil("Wed 20:05")
		env.expectNodeCounts(dev, "main", 0)
	})
}

func TestClusterIsCreatedAtNight(t *testing.T) {
	t.Parallel()
	const ci = "pay-dev/europe-west3-a/ci"
	runScenario(t, envOptions{}, func(env *testEnv) {
		env.advanceUntil("Mon 21:00")
		env.deliverAllTicks.Store(true)
		env.expectNoError(env.Cloud.AddClusters(newDevCluster(ci).WithCreateTime(time.Now().Truncate(time.Minute))))
		env.expectNoChangesDuring(func() { env.advanceUntil("Mon 21:59") })
		env.advanceUntil("Mon 22:03")
		env.expectNodeCounts(ci, "main", 0)
	})
}

func TestStateOfIdleClusterDoesNotExpire(t *testing.T) {
	t.Parallel()
	runScenario(t, envOptions{config: newNameConfig(dev, "")}, func(env *testEnv) {
		env.advanceUntil("Mon 12:05")
		env.Cloud.SetTickFilter(func(_ string, at time.Time) bool { return at.Minute() == 0 && at.Hour() == 0 })
		before, _ := env.Cloud.GetObject(sandbox.Project.StateBucket(), devStateObject)
		time.Sleep(9 * 24 * time.Hour)
		if after, exists := env.Cloud.GetObject(sandbox.Project.StateBucket(), devStateObject); !exists || after.Generation != before.Generation {
			env.Errorf("the state object has generation %d, expected %d", after.Generation, before.Generation)
		}
	})
}

func TestRecreatedClusterDoesNotInheritSnapshot(t *testing.T) {
	t.Parallel()
	runScenario(t, envOptions{start: "Mon 19:30", clusters: []emulator.Cluster{newDevCluster(dev).WithNAP()}}, func(env *testEnv) {
		env.advanceUntil("Mon 22:10")
		env.expectNoError(env.Cloud.NewActor(owner).RecreateCluster(newDevCluster(dev, emulator.NewPool("main", 1))))
		env.advanceUntil("Mon 22:35")
		if saved := env.readState(dev).NodePools; saved.NeedsRestore() {
			env.Errorf("the state of the new cluster has the snapshot %+v", saved)
		}
		env.advanceUntil("Tue 07:00")
		env.expectPhase(dev, state.Awake)
		env.expectNodeCounts(dev, "main", 1)
		if c, _ := env.Cloud.GetCluster(dev); c.Autoscaling != nil && c.Autoscaling.Enabled {
			env.Error("the auto-provisioning settings of the deleted cluster were applied to the new one")
		}
	})
}
