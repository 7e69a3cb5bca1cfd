package bench

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/state"
)

const (
	largeTargetVMCount       = 1000
	largeTargetDatabaseCount = 200
	largeTargetRequest       = `{"target":"tools","for":"1d"}`
)

// largeTarget is one target without a cluster, whose VMs and databases are in one project and region.
type largeTarget struct {
	testEnv
	vms, databases []string
}

func newLargeTarget(t *testing.T, o emulator.Options) largeTarget {
	target := largeTarget{fleetVerifier: newFleetVerifier(t, fleetSpec{}, o), t: t}
	for i := range largeTargetVMCount {
		vm := emulator.NewVM(fmt.Sprintf("tools-dev/%s-%c/vm-%d", region, 'a'+i%3, i)).WithLabel("env", "dev").WithExternalIP(emulator.EphemeralIP)
		vm.Metadata = map[string]string{"startup-script": strings.Repeat("#", 4096)}
		expectNoError(t, target.cloud.AddVMs(vm))
		target.vms = append(target.vms, vm.FullName())
	}
	for i := range largeTargetDatabaseCount {
		database := emulator.NewSQLInstance(fmt.Sprint("tools-dev/db-", i)).WithLabel("env", "dev")
		expectNoError(t, target.cloud.AddSQLInstances(database))
		target.databases = append(target.databases, database.FullName())
	}
	var err error
	target.Deployment, err = sandbox.Deploy(t.Context(), target.cloud, sandbox.DeployOptions{})
	expectNoError(t, err)
	target.meter = newMeter(target.cloud)
	expectNoError(t, target.SetConfig("version: 1\ntargets:\n- {name: tools, projects: [tools-dev], databases: {labels: {env: dev}}, vms: {labels: {env: dev}}}\n"))
	return target
}

// advanceUntilPhase advances time until the target is in phase and its records are stored.
func (target largeTarget) advanceUntilPhase(phase state.Phase) {
	for deadline := target.cloud.Now().Add(time.Hour); target.countIdleTargets(phase) == 0; target.cloud.Advance(20 * time.Second) {
		if target.cloud.Now().After(deadline) {
			target.t.Fatalf("the target is not %s after an hour", phase)
		}
	}
}

// getLastPhaseChangeTime returns when the last of names reached phase, which all of them must be in.
func (target largeTarget) getLastPhaseChangeTime(names []string, phase emulator.InstancePhase) (changedAt time.Time) {
	for _, name := range names {
		if actual := target.cloud.GetInstancePhase(name); actual != phase {
			target.t.Fatalf("%s is %s, expected %s", name, actual, phase)
		}
	}
	for _, change := range slices.Backward(target.cloud.GetHistory().Instances) {
		if slices.Contains(names, change.Name) {
			return change.Time
		}
	}
	return changedAt
}

func (target largeTarget) countRejectedWritesSince(start time.Time) (rejectedCount int) {
	for _, write := range target.cloud.GetHistory().Writes {
		if isInstanceWrite := write.Service() == "sqladmin" || write.Service() == "compute"; isInstanceWrite && !write.Time.Before(start) && write.Status != http.StatusOK {
			rejectedCount++
		}
	}
	return rejectedCount
}

func TestLargeTarget(t *testing.T) {
	table := newTable(t, groupEmulated, "one target with 1,000 VMs and 200 databases, in emulated time")
	timings := getModelTimings()
	// The requests arrive at the start of a quota window, and the last databases must wait for the next.
	quotaDelay := time.Duration((largeTargetDatabaseCount-1)/timings.Instances.SQLWriteQuota) * timings.QuotaWindow
	synctest.Test(t, func(t *testing.T) {
		target := newLargeTarget(t, emulator.Options{Timings: timings})
		for _, transition := range []struct {
			direction            direction
			phase                state.Phase
			action               audit.Action
			instancePhase        emulator.InstancePhase
			vmTime, databaseTime time.Duration
		}{
			{directionSleep, state.Asleep, audit.Sleep, emulator.InstanceStopped, timings.Instances.VMStop, timings.Instances.SQLStop},
			{directionWake, state.Awake, audit.Wake, emulator.InstanceRunning, timings.Instances.VMStart, timings.Instances.SQLStart},
		} {
			start := target.cloud.Now().Truncate(time.Minute).Add(2 * time.Minute)
			target.cloud.AdvanceTo(start)
			target.meter.collectUsage()
			target.publishRequest(transition.direction, largeTargetRequest)
			target.advanceUntilPhase(transition.phase)
			used := target.meter.collectUsage()

			records, err := target.ListRecords()
			expectNoError(t, err)
			records = slices.DeleteFunc(records, func(r audit.Record) bool { return r.Time.Before(start) || r.Outcome != audit.Succeeded })
			if expected := largeTargetVMCount + largeTargetDatabaseCount + 1; len(records) != expected {
				t.Fatalf("the %s has %d records of success, expected %d", transition.direction, len(records), expected)
			}
			completion := records[slices.IndexFunc(records, func(r audit.Record) bool { return r.Action == transition.action })]
			table.addLowerBoundTarget(fmt.Sprint(transition.direction, ", until the target is ", transition.phase), completion.Time.Sub(start), quotaDelay+transition.databaseTime, 20)
			table.addLowerBoundTarget("until the last database is "+string(transition.instancePhase),
				target.getLastPhaseChangeTime(target.databases, transition.instancePhase).Sub(start), quotaDelay+transition.databaseTime, 20)
			table.addLowerBoundTarget("until the last VM is "+string(transition.instancePhase),
				target.getLastPhaseChangeTime(target.vms, transition.instancePhase).Sub(start), transition.vmTime, 20)
			table.addRowf("", "%d calls, %d writes rejected, total invocation time %s", used.countCalls(), target.countRejectedWritesSince(start), formatDuration(used.sumDurations()))
		}
	})
}
