package scenario

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/emulator/kubernetes"
	"example.com/curfew/shared/alert"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/state"
)

const (
	mainDatabase = "pay-dev/main-db"
	bastionVM    = "pay-dev/europe-west3-a/bastion"

	instanceKeys = "databases: [" + mainDatabase + "], vms: [" + bastionVM + "]"
	// toolsConfig has a target without a cluster, which selects mainDatabase and bastionVM.
	toolsConfig = schedules + "targets:\n- {name: tools, projects: [pay-dev], schedule: berlin, databases: {labels: {env: dev}}, vms: {labels: {env: dev}}}\n"
)

// nightEnd is a start time shortly before the tick of 06:00, which starts a short sleep.
const nightEnd = "Tue 05:59"

func newEnvironmentOptions() envOptions {
	return envOptions{start: nightEnd, config: newNameConfig(dev, "schedule: berlin, workloads: true, "+instanceKeys)}
}

// addEnvironment adds mainDatabase, bastionVM, and a Deployment in the cluster dev.
func (env *testEnv) addEnvironment() {
	env.Helper()
	env.expectNoError(env.Cloud.AddSQLInstances(emulator.NewSQLInstance(mainDatabase).WithLabel("env", "dev")))
	env.expectNoError(env.Cloud.AddVMs(emulator.NewVM(bastionVM).WithLabel("env", "dev").WithExternalIP(emulator.EphemeralIP)))
	env.expectNoError(env.Cloud.GetKubernetes(dev).Add(kubernetes.NewDeployment("shop", "api", 2)))
}

func (env *testEnv) expectInstancePhase(expected emulator.InstancePhase, names ...string) {
	env.Helper()
	for _, name := range names {
		if actual := env.Cloud.GetInstancePhase(name); actual != expected {
			env.Errorf("%s: %s is %s, expected %s", time.Now().In(berlin).Format("Mon 15:04"), name, actual, expected)
		}
	}
}

func (env *testEnv) expectShopPodCount(expected int) {
	env.Helper()
	if actual := env.Cloud.GetKubernetes(dev).CountRunningPods("shop"); actual != expected {
		env.Errorf("%s: %d pods run, expected %d", time.Now().In(berlin).Format("Mon 15:04"), actual, expected)
	}
}

// expectInstancesStoppedAfterNodes checks that the cluster dev had no node whenever an instance began to stop.
func (env *testEnv) expectInstancesStoppedAfterNodes() {
	env.Helper()
	history, stopCount := env.Cloud.GetHistory(), 0
	for _, change := range history.Instances {
		if change.Phase != emulator.InstanceStopping {
			continue
		}
		stopCount++
		nodeCount := 0
		for _, nodes := range history.Nodes {
			if !nodes.Time.After(change.Time) {
				nodeCount = nodes.Running
			}
		}
		if nodeCount > 0 {
			env.Errorf("%s began to stop while %d nodes ran", change.Name, nodeCount)
		}
	}
	if stopCount == 0 {
		env.Error("no instance was stopped")
	}
}

func TestEnvironmentWithSlowDatabaseIsReadyOnTime(t *testing.T) {
	t.Parallel()
	runScenario(t, newEnvironmentOptions(), func(env *testEnv) {
		env.addEnvironment()
		env.advanceUntil("Tue 06:15")
		env.expectPhase(dev, state.Asleep)
		env.expectInstancePhase(emulator.InstanceStopped, mainDatabase, bastionVM)
		env.expectInstancesStoppedAfterNodes()

		dueAt := findNextTime("Tue 06:45")
		env.advanceUntil("Tue 06:54")
		env.expectNodeCounts(dev, "main", 3)
		env.expectInstancePhase(emulator.InstanceRunning, bastionVM)
		env.expectInstancePhase(emulator.InstanceStarting, mainDatabase)
		env.expectShopPodCount(0)
		env.expectPhase(dev, state.Waking)

		env.advanceUntil("Tue 07:00")
		env.expectRestored(dev)
		env.expectShopPodCount(2)
		env.expectDifferences()
		env.expectEachChangeRecordedOnce()
		timings := emulator.DefaultTimings()
		slowestChain := timings.Instances.SQLStart + timings.Kubernetes.PodStart
		duration := env.listRecords(audit.Wake, audit.Succeeded)[0].Time.Sub(dueAt)
		if duration < slowestChain || duration > slowestChain+slowestChain/10 {
			t.Errorf("the wake took %s of emulated time, expected %s to 10%% more", duration, slowestChain)
		}
		t.Logf("the wake took %s; the slowest chain of operations takes %s", duration, slowestChain)
	})
}

func TestFailingDatabaseDelaysWorkloadsOnlyUntilTimeout(t *testing.T) {
	t.Parallel()
	options := newEnvironmentOptions()
	options.behavior.Instances.SQLStartFailure = emulator.SQLStartKeepsPolicy
	runScenario(t, options, func(env *testEnv) {
		env.addEnvironment()
		env.advanceUntil("Tue 06:30")
		removeFault := env.Cloud.InjectStartFault(mainDatabase)
		env.deliverAllTicks.Store(true)
		env.advanceUntil("Tue 06:59")
		env.expectNodeCounts(dev, "main", 3)
		env.expectShopPodCount(0)
		env.advanceUntil("Tue 07:10")
		env.expectShopPodCount(2)
		env.expectPhase(dev, state.Waking)
		env.expectDifferences("although their infrastructure is not ready")
		env.expectCommand("status dev", 1, mainDatabase)

		removeFault()
		env.advanceUntil("Tue 07:30")
		env.expectInstancePhase(emulator.InstanceRunning, mainDatabase)
		env.expectRestored(dev)
		env.expectEachChangeRecordedOnce()
	})
}

func TestDeletedDatabaseDelaysNothing(t *testing.T) {
	t.Parallel()
	runScenario(t, newEnvironmentOptions(), func(env *testEnv) {
		env.addEnvironment()
		env.advanceUntil("Tue 06:40")
		env.expectNoError(env.Cloud.NewActor(owner).DeleteInstance(mainDatabase))
		env.advanceUntil("Tue 06:49")
		env.expectRestored(dev)
		env.expectShopPodCount(2)
		env.expectDifferences("deleted during the sleep")
	})
}

func TestDatabaseRunsUntilSlowDrainEnds(t *testing.T) {
	t.Parallel()
	runScenario(t, newEnvironmentOptions(), func(env *testEnv) {
		env.addEnvironment()
		env.expectNoError(env.Cloud.SetDrainDuration(dev, "main", 20*time.Minute))
		env.advanceUntil("Tue 06:19")
		env.expectInstancePhase(emulator.InstanceRunning, mainDatabase, bastionVM)
		env.advanceUntil("Tue 06:35")
		env.expectInstancePhase(emulator.InstanceStopped, mainDatabase, bastionVM)
		env.expectInstancesStoppedAfterNodes()
	})
}

func TestInstancesWakeWithoutConfig(t *testing.T) {
	t.Parallel()
	for name, config := range map[string]string{"cluster": newNameConfig(dev, "schedule: berlin, "+instanceKeys), "named target": toolsConfig} {
		t.Run(name, func(t *testing.T) {
			runScenario(t, envOptions{start: nightEnd, config: config, fastOperations: true}, func(env *testEnv) {
				env.addEnvironment()
				env.advanceUntil("Tue 06:15")
				env.expectInstancePhase(emulator.InstanceStopped, mainDatabase, bastionVM)
				env.expectNoError(env.SetConfig(newLabelConfig("", "other-dev")))
				env.advanceUntil("Tue 07:00")
				env.expectInstancePhase(emulator.InstanceRunning, mainDatabase, bastionVM)
			})
		})
	}
}

func TestInstancesWakeAfterClusterDeletion(t *testing.T) {
	t.Parallel()
	runScenario(t, newEnvironmentOptions(), func(env *testEnv) {
		env.addEnvironment()
		env.advanceUntil("Tue 06:15")
		env.expectNoError(env.Cloud.NewActor(owner).DeleteCluster(dev))
		env.advanceUntil("Tue 07:00")
		env.expectInstancePhase(emulator.InstanceRunning, mainDatabase, bastionVM)
	})
}

func TestTargetWithoutCluster(t *testing.T) {
	t.Parallel()
	runScenario(t, envOptions{start: "Mon 19:59", config: toolsConfig, fastOperations: true}, func(env *testEnv) {
		env.addEnvironment()
		env.expectCommand("plan tools", 0, mainDatabase, bastionVM, "is ephemeral", "ignore_changes = [settings[0].activation_policy]")
		env.advanceUntil("Mon 20:01")
		env.expectPhase("tools", state.Asleep)
		env.expectNodeCounts(dev, "main", 3)

		env.expectNoError(env.Cloud.NewActor(owner).StartInstance(bastionVM))
		env.advanceUntil("Mon 21:00")
		env.expectInstancePhase(emulator.InstanceRunning, bastionVM)
		env.expectDifferences("modified externally")

		env.expectCommand("wake tools --for 20m --wait", 0)
		env.expectInstancePhase(emulator.InstanceRunning, mainDatabase, bastionVM)
		env.expectCommand("status tools", 0, "awake")
		env.advanceUntil("Mon 21:35")
		env.expectInstancePhase(emulator.InstanceStopped, mainDatabase, bastionVM)
		env.expectCommand("report", 0, "tools")
		env.expectCommand("history tools", 0, mainDatabase, bastionVM)
		env.expectEachChangeRecordedOnce()
	})
}

func TestReadinessCheckFindsMissingInstancePermission(t *testing.T) {
	t.Parallel()
	for _, denied := range []string{"cloudsql.instances.update", "compute.instances.start"} {
		t.Run(denied, func(t *testing.T) {
			runScenario(t, envOptions{start: "Mon 19:59", config: toolsConfig, fastOperations: true}, func(env *testEnv) {
				env.addEnvironment()
				env.advanceUntil("Mon 20:15")
				env.Cloud.SetAuthorizer(func(_, permission, _ string) bool { return permission != denied })
				env.advanceUntil("Mon 22:05")
				env.expectAlerts(alert.WakeCheckFailed, denied)
			})
		})
	}
}

func TestConfigWithoutInstancesCallsNeitherAPI(t *testing.T) {
	t.Parallel()
	runScenario(t, envOptions{start: nightEnd, fastOperations: true}, func(env *testEnv) {
		env.addEnvironment()
		env.Cloud.SetAuthorizer(func(caller, permission, _ string) bool {
			if strings.HasPrefix(permission, "cloudsql.") || strings.HasPrefix(permission, "compute.instances.") {
				t.Errorf("%s used or tested the permission %s", caller, permission)
			}
			return true
		})
		env.expectCommand("plan", 0)
		env.advanceUntil("Tue 06:15")
		env.expectCommand("status dev", 0, "asleep")
		env.advanceUntil("Tue 07:00")
		env.expectRestored(dev)
		env.expectInstancePhase(emulator.InstanceRunning, mainDatabase, bastionVM)
		for key := range env.Cloud.GetCallCounts() {
			if slices.ContainsFunc([]string{"sqladmin.", "compute.instances.", "compute.addresses.", "compute.resourcePolicies."}, func(prefix string) bool {
				return strings.HasPrefix(key.Method, prefix)
			}) {
				t.Errorf("%s called %s", key.Caller, key.Method)
			}
		}
	})
}

func TestInstanceCrashBeforeAndAfterEveryCall(t *testing.T) {
	t.Parallel()
	for _, after := range []bool{false, true} {
		t.Run(fmt.Sprintf("after=%t", after), func(t *testing.T) {
			t.Parallel()
			for n, crashed := int64(1), true; crashed && !t.Failed(); n++ {
				c := &crashInjector{callNumber: n, afterCall: after}
				runScenario(t, envOptions{config: strings.Replace(toolsConfig, " schedule: berlin,", "", 1), fastOperations: true}, func(env *testEnv) {
					env.runInstanceCycleWithCrash(c)
				})
				if crashed = c.crashedCall.Load() != nil; !crashed && n < 30 {
					t.Errorf("a sleep and a wake made only %d calls", n)
				}
			}
		})
	}
}

// runInstanceCycleWithCrash checks that one crash delays a sleep and wake of the target tools, but does not change the result.
func (env *testEnv) runInstanceCycleWithCrash(c *crashInjector) {
	// Short starts need fewer polls, each of which is another call to crash at.
	database, vm := emulator.NewSQLInstance(mainDatabase).WithLabel("env", "dev"), emulator.NewVM(bastionVM).WithLabel("env", "dev")
	database.StartDuration = 5 * time.Second
	env.expectNoError(errors.Join(env.Cloud.AddSQLInstances(database), env.Cloud.AddVMs(vm)))
	env.advanceUntil("Mon 12:00")
	for _, transition := range []struct {
		function      deployment.Function
		phase         state.Phase
		instancePhase emulator.InstancePhase
	}{{deployment.ScaleDown, state.Asleep, emulator.InstanceStopped}, {deployment.ScaleUp, state.Awake, emulator.InstanceRunning}} {
		// Ticks are delivered only after the crash, so that every counted call belongs to the request.
		env.Cloud.SetTickFilter(func(string, time.Time) bool { return c.crashedCall.Load() != nil })
		env.Cloud.SetFaultInjector(c.injectFault)
		env.publishMessage(transition.function, `{"target":"tools"}`)
		for range 30 {
			time.Sleep(2 * time.Minute)
			if s := env.readState("tools"); s.Phase == transition.phase && len(s.Outbox.Records) == 0 {
				break
			}
			env.Cloud.SetTickFilter(nil)
		}
		env.expectPhase("tools", transition.phase)
		env.expectInstancePhase(transition.instancePhase, mainDatabase, bastionVM)
	}
	env.expectDifferences()
	env.expectEachChangeRecordedOnce()
	if call := c.crashedCall.Load(); call != nil && env.Failed() {
		env.Logf("crashed at call %d: %s %s", c.callNumber, call.Method, call.Resource)
	}
}
