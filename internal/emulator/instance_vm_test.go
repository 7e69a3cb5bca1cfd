package emulator_test

import (
	"net/http"
	"testing"
	"time"
	"uuid"

	"google.golang.org/api/compute/v1"
	"google.golang.org/api/googleapi"

	"example.com/curfew/internal/emulator"
)

const (
	bastionZone = "europe-west3-a"
	bastion     = "pay/" + bastionZone + "/bastion"
)

func runWithVMs(t *testing.T, b emulator.InstanceBehavior, test func(*testEnv), vms ...emulator.VM) {
	t.Helper()
	runWithFakeTime(t, emulator.Behavior{Instances: b}, func(env *testEnv) {
		env.expectNoError(env.AddVMs(vms...))
		test(env)
	})
}

func (env *testEnv) getBastion() *compute.Instance {
	return must(env.compute.Instances.Get("pay", bastionZone, "bastion").Do())
}

func (env *testEnv) stopBastion() (*compute.Operation, error) {
	return env.compute.Instances.Stop("pay", bastionZone, "bastion").Do()
}

func (env *testEnv) startBastion() (*compute.Operation, error) {
	return env.compute.Instances.Start("pay", bastionZone, "bastion").Do()
}

func TestVMRestartChangesOnlyEphemeralAddress(t *testing.T) {
	for _, kind := range []emulator.ExternalIPKind{emulator.EphemeralIP, emulator.StaticIP} {
		runWithVMs(t, emulator.InstanceBehavior{}, func(env *testEnv) {
			getAddress := func() string { return env.getBastion().NetworkInterfaces[0].AccessConfigs[0].NatIP }
			before := getAddress()
			must(env.stopBastion())
			env.expectEqual("status", env.getBastion().Status, "STOPPING")
			env.expectAPIError(getError(env.startBastion()), http.StatusBadRequest, "resourceNotReady")
			advanceTime(106 * time.Second)
			env.expectEqual("status", env.getBastion().Status, "TERMINATED")
			must(env.startBastion())
			advanceTime(30 * time.Second)
			env.expectEqual("status", env.getBastion().Status, "RUNNING")
			env.expectEqual("address is unchanged", getAddress() == before, kind == emulator.StaticIP)
			env.expectEqual("address is reserved", len(must(env.compute.Addresses.AggregatedList("pay").Do()).Items) == 1, kind == emulator.StaticIP)
		}, emulator.NewVM(bastion).WithExternalIP(kind))
	}
}

func TestVMIgnoresRepeatedRequestID(t *testing.T) {
	runWithVMs(t, emulator.InstanceBehavior{VMQueuesOperations: true}, func(env *testEnv) {
		requestID := uuid.New().String()
		stop := env.compute.Instances.Stop("pay", bastionZone, "bastion").RequestId(requestID)
		first := must(stop.Do())
		env.expectEqual("status of the queued start", must(env.startBastion()).Status, "PENDING")
		advanceTime(3 * time.Minute)
		env.expectEqual("operation", must(stop.Do()).Name, first.Name)
		env.expectEqual("phase", env.GetInstancePhase(bastion), emulator.InstanceRunning)
		listed := must(env.compute.ZoneOperations.List("pay", bastionZone).Filter(`clientOperationId = "` + requestID + `"`).Do())
		env.expectEqual("status of the stop", listed.Items[0].Status, "DONE")
	}, emulator.NewVM(bastion))
}

func TestVMStartWithoutCapacityFails(t *testing.T) {
	runWithVMs(t, emulator.InstanceBehavior{VMReportsStopped: true}, func(env *testEnv) {
		env.InjectStartFault("")
		op := must(env.startBastion())
		advanceTime(time.Minute)
		env.expectEqual("error", must(env.compute.ZoneOperations.Wait("pay", bastionZone, op.Name).Do()).Error.Errors[0].Code, "ZONE_RESOURCE_POOL_EXHAUSTED")
		env.expectEqual("status", env.getBastion().Status, "STOPPED")
	}, emulator.NewVM(bastion).WithPhase(emulator.InstanceStopped))
}

func TestStopOfUnsuitableVM(t *testing.T) {
	withLocalSSD, withDeleteAction := emulator.NewVM(bastion), emulator.NewVM(bastion)
	withLocalSSD.LocalSSD, withDeleteAction.TerminationAction = true, "DELETE"
	for name, test := range map[string]struct {
		vm         emulator.VM
		isRejected bool
		phase      emulator.InstancePhase
	}{
		"local SSD":            {withLocalSSD, true, emulator.InstanceRunning},
		"termination action":   {withDeleteAction, false, emulator.InstanceDeleted},
		"managed group member": {emulator.NewVM(bastion).WithManagedGroup("web"), false, emulator.InstanceRunning},
	} {
		runWithVMs(t, emulator.InstanceBehavior{VMStopDeletes: true}, func(env *testEnv) {
			env.expectEqual(name+": stop is rejected", getError(env.stopBastion()) != nil, test.isRejected)
			advanceTime(2 * time.Minute)
			env.expectEqual(name+": phase", env.GetInstancePhase(bastion), test.phase)
		}, test.vm)
	}
}

func TestAggregatedVMListIsFilteredAndPartial(t *testing.T) {
	newLabeled := func(name string) emulator.VM { return emulator.NewVM(name).WithLabel("env", "dev") }
	runWithVMs(t, emulator.InstanceBehavior{}, func(env *testEnv) {
		env.SetUnreachableRegions("pay", "us-east1")
		list := env.compute.Instances.AggregatedList("pay").Filter(`labels.env = "dev"`).MaxResults(1).Fields("items/*/instances(name),nextPageToken,unreachables")
		env.expectAPIError(getError(list.Do()), http.StatusServiceUnavailable, "us-east1")
		var listed []string
		for range 2 {
			page := must(list.Do(googleapi.QueryParameter("returnPartialSuccess", "true")))
			for scope, scoped := range page.Items {
				listed = append(listed, scope+" "+scoped.Instances[0].Name+scoped.Instances[0].Status+" "+page.Unreachables[0])
			}
			list.PageToken(page.NextPageToken)
		}
		env.expectEqual("pages", listed, []string{"zones/europe-west3-a a zones/us-east1-a", "zones/europe-west3-b b zones/us-east1-a"})
	}, emulator.NewVM(bastion), newLabeled("pay/europe-west3-a/a"), newLabeled("pay/europe-west3-b/b"), newLabeled("pay/us-east1-b/c"))
}
