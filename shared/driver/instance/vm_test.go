package instance_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/driver/vm"
	"example.com/curfew/shared/resource"
)

func newDevVM(name string) emulator.VM {
	return emulator.NewVM(vmKind.prefix+name).WithLabel("env", "dev")
}

func TestUnsuitableVMIsSkipped(t *testing.T) {
	for reason, modify := range map[string]func(*emulator.VM){
		`managed instance group "web"`:         func(v *emulator.VM) { *v = v.WithManagedGroup("web") },
		"GKE node":                             func(v *emulator.VM) { *v = v.WithManagedGroup("gke-dev-main-grp").WithLabel("goog-gke-node", "") },
		`Dataproc cluster "etl"`:               func(v *emulator.VM) { *v = v.WithLabel("goog-dataproc-cluster-name", "etl") },
		"local SSD":                            func(v *emulator.VM) { v.LocalSSD = true },
		"customer-supplied key":                func(v *emulator.VM) { v.CustomerSuppliedKey = true },
		`own instance schedule "office-hours"`: func(v *emulator.VM) { v.PlacementPolicy, v.InstanceSchedule = true, true },
		"termination action is DELETE":         func(v *emulator.VM) { v.TerminationAction = "DELETE" },
		"FLEX_START":                           func(v *emulator.VM) { v.ProvisioningModel = "FLEX_START" },
		"RESERVATION_BOUND":                    func(v *emulator.VM) { v.ProvisioningModel = "RESERVATION_BOUND" },
		"TPU":                                  func(v *emulator.VM) { v.MachineType = "ct6e-standard-4t" },
		"suspended":                            func(v *emulator.VM) { v.Phase = emulator.InstanceSuspended },
	} {
		t.Run(reason, func(t *testing.T) {
			env := newTestEnv(t, vmKind, emulator.InstanceBehavior{VMStopDeletes: true})
			spec := newDevVM("main")
			modify(&spec)
			env.expectNoError(env.cloud.AddVMs(spec))
			env.runTransition(resource.Sleep)
			env.runTransition(resource.Wake)
			env.expectRecords(reason)
			env.expectEqual("writes", len(env.cloud.GetHistory().Writes), 0)
		})
	}
}

func TestVMPlan(t *testing.T) {
	env := newTestEnv(t, vmKind, emulator.InstanceBehavior{})
	spot := newDevVM("spot").WithExternalIP(emulator.StaticIP).WithLabel("goog-terraform-provisioned", "true")
	spot.ProvisioningModel, spot.TerminationAction, spot.PlacementPolicy, spot.Metadata = "SPOT", "STOP", true, map[string]string{"created-by": "ci"}
	env.expectNoError(env.cloud.AddVMs(newDevVM("bastion").WithExternalIP(emulator.EphemeralIP), newDevVM("private"), spot))
	env.cloud.SetAuthorizer(func(_, permission, _ string) bool { return slices.Contains(vm.ListPermissions(), permission) })

	simulation := env.simulateSleep()
	env.expectConditions(simulation.Warnings, "/bastion: its external IP address is ephemeral", "ignore_changes = [desired_status]")
	env.expectEqual("usage", simulation.Stages[0][2].Usage, audit.Usage{Region: "europe-west3", StaticIPCount: 1})
	env.expectEqual("machine", simulation.Stages[0][2].Machine, audit.Machine{MachineType: "e2-standard-2", Spot: true})
	env.runTransition(resource.Sleep)
	env.runTransition(resource.Wake)
}

func TestUnreadablePolicyAndAddresses(t *testing.T) {
	env := newTestEnv(t, vmKind, emulator.InstanceBehavior{})
	withPolicy := newDevVM("policy")
	withPolicy.PlacementPolicy = true
	env.expectNoError(env.cloud.AddVMs(withPolicy, newDevVM("bastion").WithExternalIP(emulator.StaticIP)))
	env.cloud.SetAuthorizer(func(_, permission, _ string) bool {
		return permission != "compute.resourcePolicies.get" && permission != "compute.addresses.list"
	})
	simulation := env.simulateSleep()
	env.expectConditions(simulation.Skipped, "may be an instance schedule")
	env.expectConditions(simulation.Warnings, "unless it is static")
}

func TestTransientPolicyErrorDelaysStop(t *testing.T) {
	env := newTestEnv(t, vmKind, emulator.InstanceBehavior{})
	spec := newDevVM("main")
	spec.PlacementPolicy = true
	env.expectNoError(env.cloud.AddVMs(spec))
	env.cloud.SetFaultInjector(func(call emulator.Call) emulator.Fault {
		if call.Method == "compute.resourcePolicies.get" {
			return emulator.Fault{Kind: emulator.FaultError}
		}
		return emulator.Fault{}
	})
	env.startTransition(resource.Sleep)
	env.expectConditions(env.reconcileFor(time.Minute).Conditions, "0 of 1", "cannot read its resource policy")
	env.cloud.SetFaultInjector(nil)
	env.finishTransition()
	env.expectPhase(emulator.InstanceStopped, spec.FullName())
}

func TestOperationsOfManyVMsAreListedByZone(t *testing.T) {
	const vmCount = 520 // more than one page of VMs and of operations
	env := newTestEnv(t, vmKind, emulator.InstanceBehavior{})
	for i := range vmCount {
		env.addRunning(fmt.Sprint("vm-", i))
	}
	env.injectWriteFault(emulator.Fault{Kind: emulator.FaultDropResponse})
	env.startTransition(resource.Sleep)
	env.reconcile()
	env.advanceTime(2 * time.Minute)
	env.expectEqual("done", env.reconcile().Done, true)
	env.expectEqual("operation reads", env.countCalls("zoneOperations"), 2)
	env.expectRecords(slices.Repeat([]string{"stop succeeded"}, vmCount)...)
}
