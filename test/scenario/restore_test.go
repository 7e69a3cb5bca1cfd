package scenario

import (
	"slices"
	"testing"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/alert"
	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/state"
	"example.com/curfew/shared/store"
)

// newEveningOptions starts shortly before the first sleep of one cluster.
func newEveningOptions(cluster emulator.Cluster) envOptions {
	return envOptions{start: "Mon 19:30", clusters: []emulator.Cluster{cluster}}
}

func TestPoolWithMixedLocalSSDIsSkipped(t *testing.T) {
	t.Parallel()
	cluster := newDevCluster(dev, emulator.NewPool("main", 1), emulator.NewPool("database", 2).WithMixedLocalSSD())
	runScenario(t, newEveningOptions(cluster), func(env *testEnv) {
		env.advanceUntil("Mon 20:10")
		env.expectNodeCounts(dev, "main", 0)
		env.expectNodeCounts(dev, "database", 2)
	})
}

func TestSurgeUpgradeDuringWake(t *testing.T) {
	t.Parallel()
	options := newEveningOptions(newDevCluster(regional, emulator.NewPool("main", 2).WithInitialNodeCount(1)))
	options.config = newNameConfig(regional, "schedule: berlin, pools: {main: {night_size: 1}}")
	runScenario(t, options, func(env *testEnv) {
		env.advanceUntil("Tue 06:30")
		_, err := env.Cloud.StartMaintenance(emulator.SurgeUpgrade, regional, "main", 25*time.Minute)
		env.expectNoError(err)
		env.advanceUntil("Tue 06:50")
		env.expectPhase(regional, state.Waking)
		env.advanceUntil("Tue 07:00")
		env.expectNodeCounts(regional, "main", 2, 2, 2)
		env.expectRestored(regional)
	})
}

func TestInitialNodeCountAboveSavedSizeLeavesNoSurplus(t *testing.T) {
	t.Parallel()
	options := newEveningOptions(newDevCluster(regional,
		emulator.NewPool("fixed", 1).WithInitialNodeCount(10),
		emulator.NewPool("limited", 1, 1, 0).WithTotalAutoscaling(0, 2).WithInitialNodeCount(1),
	))
	forEachBehavior(t, options, func(env *testEnv) {
		env.advanceUntil("Tue 07:00")
		env.expectNodeCounts(regional, "fixed", 1, 1, 1)
		env.expectNodeCounts(regional, "limited", 1, 1, 0)
		env.expectRestored(regional)
		env.expectDifferences()
	})
	for name, mode := range map[string]emulator.GroupResizeMode{"rejected": emulator.GroupResizeRejected, "reverted": emulator.GroupResizeReverted} {
		t.Run("group resize "+name, func(t *testing.T) {
			options := newEveningOptions(newDevCluster(dev, emulator.NewPool("main", 1).WithInitialNodeCount(3)))
			options.behavior.GroupResize = mode
			runScenario(t, options, func(env *testEnv) {
				env.advanceUntil("Tue 07:00")
				env.expectRestored(dev)
				env.expectDifferences("has 3 nodes instead of 1")
			})
		})
	}
}

func TestAutoscalingEnabledAndThenDisabledExternally(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ enabledAt, disabledAt string }{
		"disabled during the wake":  {"Tue 06:30", "Tue 06:45"},
		"disabled during the sleep": {"Mon 22:30", "Tue 03:00"},
	} {
		t.Run(name, func(t *testing.T) {
			options := newEveningOptions(newDevCluster(dev, emulator.NewPool("main", 3).WithAutoscaling(0, 5).WithInitialNodeCount(0)))
			runScenario(t, options, func(env *testEnv) {
				env.advanceUntil(test.enabledAt)
				env.expectNoError(env.Cloud.NewActor(owner).SetAutoscaling(dev, "main", emulator.Autoscaling{Enabled: true, Max: 4}))
				env.advanceUntil(test.disabledAt)
				env.expectNoError(env.Cloud.NewActor(owner).SetAutoscaling(dev, "main", emulator.Autoscaling{}))
				env.advanceUntil("Tue 07:00")
				env.expectPhase(dev, state.Awake)
				env.expectDifferences("autoscaling was set externally")
				if env.Cloud.IsAutoscalerActive(dev, "main") {
					env.Error("the wake enabled autoscaling")
				}
			})
		})
	}
}

func TestAutopilotManagedPoolIsNeverWritten(t *testing.T) {
	t.Parallel()
	cluster := newDevCluster(dev, emulator.NewPool("main", 2), emulator.NewPool("managed", 1).WithAutopilot()).WithNAP()
	runScenario(t, newEveningOptions(cluster), func(env *testEnv) {
		env.advanceUntil("Tue 07:05")
		env.expectRestored(dev)
		env.expectAlerts(alert.LateWake)
		if slices.ContainsFunc(env.Cloud.GetHistory().Writes, func(write emulator.Write) bool { return write.Pool == "managed" }) {
			env.Error("a write was sent to the Autopilot-managed pool")
		}
	})
}

func TestRejectedAutoProvisioningRestore(t *testing.T) {
	t.Parallel()
	cluster := newDevCluster(dev, emulator.NewPool("main", 2), emulator.NewPool("nap", 1).WithAutoprovisioning()).
		WithNAP().WithNAPServiceAccount("nodes@pay-dev.iam.gserviceaccount.com")
	options := newEveningOptions(cluster)
	options.behavior.NAPUpdateRejectsServiceAccount = true
	t.Run("unchanged defaults are omitted", func(t *testing.T) {
		runScenario(t, options, func(env *testEnv) {
			env.advanceUntil("Tue 06:59")
			env.expectRestored(dev)
			env.expectDifferences()
		})
	})
	// Without its defaults, auto-provisioning would create nodes under another service account.
	t.Run("cleared defaults stay required", func(t *testing.T) {
		options.behavior.NAPOffClearsSettings = true
		runScenario(t, options, func(env *testEnv) {
			env.advanceUntil("Tue 07:05")
			env.expectAlerts(alert.LateWake, "cannot enable node auto-provisioning")
			if !env.Cloud.IsAutoscalerActive(dev, "nap") {
				env.Error("autoscaling of the auto-provisioned pool is still disabled")
			}
		})
	})
}

func TestRejectedAutoprovisionedFlag(t *testing.T) {
	t.Parallel()
	options := newEveningOptions(newDevCluster(dev, emulator.NewPool("main", 1), emulator.NewPool("class", 2).WithComputeClass("batch")))
	options.behavior.ComputeClassRejectsAutoprovisioned = true
	runScenario(t, options, func(env *testEnv) {
		env.advanceUntil("Tue 06:59")
		env.expectPhase(dev, state.Awake)
		env.expectDifferences("without the autoprovisioned flag")
		if !env.Cloud.IsAutoscalerActive(dev, "class") {
			env.Error("autoscaling is still disabled")
		}
	})
}

func TestDeletedStateOfExternallyEmptiedPoolIsNotLost(t *testing.T) {
	t.Parallel()
	options := newEveningOptions(newDevCluster(dev))
	options.config = newNameConfig(dev, "schedule: berlin, pools: {main: {fallback_size: 2}}")
	runScenario(t, options, func(env *testEnv) {
		env.advanceUntil("Mon 19:31")
		env.expectNoError(env.Cloud.NewActor(owner).Resize(dev, "main", 0))
		env.expectNoChangesDuring(func() {
			env.advanceUntil("Mon 21:00")
			ref, _ := cluster.Parse(dev)
			env.expectNoError(env.Cloud.NewActor(owner).DeleteObject(sandbox.Project.StateBucket(), store.ObjectName(resource.NewClusterRef(ref))))
			env.advanceUntil("Tue 07:00")
		})
		env.expectPhase(dev, state.Awake)
	})
}
