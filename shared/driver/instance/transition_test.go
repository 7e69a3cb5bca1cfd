package instance_test

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/driver"
	"example.com/curfew/shared/resource"
)

func TestWakeUndoesOnlyOwnSleep(t *testing.T) {
	forEachKind(t, func(env *testEnv) {
		managed, started := env.addRunning("managed"), env.addRunning("started")
		stopped := env.addInstance("stopped", emulator.InstanceStopped, map[string]string{"env": "dev"})
		unselected := env.addInstance("unselected", emulator.InstanceRunning, map[string]string{"env": "test"})
		env.runTransition(resource.Sleep)
		env.expectPhase(emulator.InstanceStopped, managed, started, stopped)
		env.expectPhase(emulator.InstanceRunning, unselected)

		env.advanceTime(time.Hour)
		env.expectNoError(env.user.StartInstance(started))
		env.reconcileFor(time.Hour)
		env.advanceTime(time.Hour)
		env.reconcile()
		env.expectPhase(emulator.InstanceRunning, started)

		env.runTransition(resource.Wake)
		env.expectPhase(emulator.InstanceRunning, managed, started)
		env.expectPhase(emulator.InstanceStopped, stopped)
		env.expectRecords("/stopped difference noted skipped", "/managed stop succeeded", "/started stop succeeded", "/started difference noted modified externally", "/managed start succeeded")
	})
}

func TestWakeAwaitsExternalStart(t *testing.T) {
	forEachKind(t, func(env *testEnv) {
		name := env.addRunning("main")
		env.runTransition(resource.Sleep)
		env.advanceTime(time.Hour)
		env.expectNoError(env.user.StartInstance(name))
		env.runTransition(resource.Wake)
		env.expectPhase(emulator.InstanceRunning, name)
	})
}

func TestWakeInterruptsStop(t *testing.T) {
	forEachKind(t, func(env *testEnv) {
		name := env.addRunning("main")
		env.startTransition(resource.Sleep)
		env.reconcileFor(30 * time.Second)
		env.expectPhase(emulator.InstanceStopping, name)
		env.runTransition(resource.Wake)
		env.expectPhase(emulator.InstanceRunning, name)
		env.expectRecords("stop succeeded", "start succeeded")
	})
}

func TestWakeNeedsNoLabelOrConfig(t *testing.T) {
	forEachKind(t, func(env *testEnv) {
		unlabeled, protected := env.addRunning("unlabeled"), env.addRunning("protected")
		env.runTransition(resource.Sleep)
		env.advanceTime(time.Hour)
		env.expectNoError(env.user.SetInstanceLabels(unlabeled, nil))
		env.expectNoError(env.user.SetInstanceLabels(protected, map[string]string{"env": "dev", "tier": "prod"}))
		env.advanceTime(time.Hour)
		env.reconcile()
		env.target.Settings = nil
		env.runTransition(resource.Wake)
		env.expectPhase(emulator.InstanceRunning, unlabeled, protected)
	})
}

func TestFailedStartIsRetried(t *testing.T) {
	forEachKind(t, func(env *testEnv) {
		name := env.addRunning("main")
		env.runTransition(resource.Sleep)
		env.advanceTime(time.Hour)
		removeFault := env.cloud.InjectStartFault(name)
		env.startTransition(resource.Wake)
		if plan := env.reconcileFor(25 * time.Minute); plan.Done || plan.Ready {
			env.Errorf("plan = %+v, expected an incomplete wake", plan)
		}
		removeFault()
		env.startInvocation()
		env.finishTransition()
		env.expectPhase(emulator.InstanceRunning, name)
		env.records = []audit.Record{env.records[1], env.records[len(env.records)-1]}
		env.expectRecords("not have enough resources", "start succeeded")
	})
}

func TestWriteWithoutResponseIsRecordedOnce(t *testing.T) {
	for name, fault := range map[string]emulator.Fault{
		"response is lost": {Kind: emulator.FaultDropResponse},
		"request is lost":  {Kind: emulator.FaultError},
		"request is late":  {Kind: emulator.FaultApplyLate, Delay: 20 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			forEachKind(t, func(env *testEnv) {
				name := env.addRunning("main")
				env.injectWriteFault(fault)
				env.runTransition(resource.Sleep)
				env.expectPhase(emulator.InstanceStopped, name)
				env.advanceTime(time.Hour)
				env.injectWriteFault(fault)
				env.runTransition(resource.Wake)
				env.expectPhase(emulator.InstanceRunning, name)
				env.expectRecords("stop succeeded", "start succeeded")
			})
		})
	}
}

func TestWakeOutlastsLateStop(t *testing.T) {
	forEachKind(t, func(env *testEnv) {
		name := env.addRunning("main")
		env.injectWriteFault(emulator.Fault{Kind: emulator.FaultApplyLate, Delay: 4 * time.Minute})
		env.startTransition(resource.Sleep)
		env.reconcile()
		env.runTransition(resource.Wake)
		env.advanceTime(10 * time.Minute)
		env.expectPhase(emulator.InstanceRunning, name)
		env.expectRecords("stop succeeded", "start succeeded")
	})
}

func TestFailingOperationLookupDoesNotEndTransitionEarly(t *testing.T) {
	forEachKind(t, func(env *testEnv) {
		name := env.addRunning("main")
		env.cloud.SetFaultInjector(func(call emulator.Call) emulator.Fault {
			if strings.HasSuffix(call.Method, "perations.get") {
				return emulator.Fault{Kind: emulator.FaultError, Status: http.StatusTooManyRequests}
			}
			return emulator.Fault{}
		})
		env.runTransition(resource.Sleep)
		env.expectPhase(emulator.InstanceStopped, name)
		env.runTransition(resource.Wake)
		env.expectPhase(emulator.InstanceRunning, name)
	})
}

func TestUnreachableInstanceKeepsSnapshot(t *testing.T) {
	forEachKind(t, func(env *testEnv) {
		name := env.addRunning("main")
		env.runTransition(resource.Sleep)
		env.cloud.SetUnreachableRegions("tools-dev", "europe-west3")
		env.startTransition(resource.Wake)
		if plan := env.reconcileFor(time.Minute); plan.Done || !strings.Contains(plan.Conditions.String(), "unreachable") {
			env.Errorf("plan = %+v, expected a wake that waits for the region", plan)
		}
		env.cloud.SetUnreachableRegions("tools-dev")
		env.finishTransition()
		env.expectPhase(emulator.InstanceRunning, name)
	})
}

func TestDeletedAndRecreatedInstancesAreNotStarted(t *testing.T) {
	forEachKind(t, func(env *testEnv) {
		deleted, recreated := env.addRunning("deleted"), env.addRunning("recreated")
		env.runTransition(resource.Sleep)
		env.advanceTime(time.Hour)
		env.expectNoError(errors.Join(env.user.DeleteInstance(deleted), env.user.DeleteInstance(recreated)))
		env.addInstance("recreated", emulator.InstanceStopped, map[string]string{"env": "dev"})
		env.records = nil
		env.runTransition(resource.Wake)
		env.expectPhase(emulator.InstanceStopped, recreated)
		env.expectRecords("deleted during the sleep", "recreated during the sleep")
	})
}

func TestProtectedAndConflictingInstancesAreSkipped(t *testing.T) {
	forEachKind(t, func(env *testEnv) {
		conflicting, protected := env.addRunning("conflicting"), env.addInstance("protected", emulator.InstanceRunning, map[string]string{"env": "dev", "tier": "prod"})
		env.setTargets(labelTargets + fmt.Sprintf("- {name: other, %s: [%s]}\n", env.kind.name, conflicting))
		env.runTransition(resource.Sleep)
		env.expectPhase(emulator.InstanceRunning, conflicting, protected)
		env.expectRecords("both match "+conflicting, "protect label")
	})
}

func TestNamedInstancesAreReadWithFewCalls(t *testing.T) {
	for instanceCount, expectedCalls := range map[int][2]int{1: {2, 0}, 20: {0, 1}} {
		forEachKind(t, func(env *testEnv) {
			env.addRunning("unnamed")
			names := []string{env.kind.prefix + "absent"}
			for i := range instanceCount {
				names = append(names, env.addRunning(fmt.Sprint("named-", i)))
			}
			env.setTargets(fmt.Sprintf("- {name: tools, %s: [%s]}\n", env.kind.name, strings.Join(names, ", ")))
			simulation := env.simulateSleep()
			env.expectEqual("get and list calls", [2]int{env.countCalls("instances.get"), env.countCalls("ist")}, expectedCalls)
			env.expectEqual("planned stops", len(simulation.Stages[0]), instanceCount)
			env.expectConditions(simulation.Differences, "/absent: is named in the config, but does not exist")
		})
	}
}

func TestFailingProjectDelaysNoOther(t *testing.T) {
	forEachKind(t, func(env *testEnv) {
		name := env.addRunning("main")
		env.setTargets(strings.Replace(labelTargets, "[tools-dev]", "[tools-dev, other-dev]", 1))
		env.cloud.SetAuthorizer(func(_, _, resource string) bool { return !strings.Contains(resource, "other-dev") })
		env.startTransition(resource.Sleep)
		env.expectConditions(env.reconcileFor(3*time.Minute).Conditions, "of project other-dev")
		env.expectPhase(emulator.InstanceStopped, name)
		env.runTransition(resource.Wake)
		env.expectPhase(emulator.InstanceRunning, name)
	})
}

func TestTargetWithoutKindMakesNoCall(t *testing.T) {
	forEachKind(t, func(env *testEnv) {
		env.addRunning("main")
		env.setTargets("- {project: tools-dev, location: europe-west3, cluster: dev}\n")
		env.target.Settings = env.target.Config.Targets[0]
		env.runTransition(resource.Sleep)
		env.expectNoError(env.driver.CheckPermissions(env.Context()))
		env.runTransition(resource.Wake)
		env.expectEqual("calls", env.countCalls(""), 0)
	})
}

func TestCheckPermissionsNamesMissingWritePermission(t *testing.T) {
	forEachKind(t, func(env *testEnv) {
		env.addRunning("main")
		env.runTransition(resource.Sleep)
		env.expectNoError(env.driver.CheckPermissions(env.Context()))
		env.cloud.SetAuthorizer(func(_, permission, _ string) bool {
			return !slices.Contains([]string{"cloudsql.instances.update", "compute.instances.start"}, permission)
		})
		env.startInvocation()
		if err := env.driver.CheckPermissions(env.Context()); !errors.Is(err, driver.ErrMissingPermission) || !strings.Contains(err.Error(), "in project tools-dev: c") {
			env.Errorf("CheckPermissions() = %v, expected the missing permission", err)
		}
	})
}
