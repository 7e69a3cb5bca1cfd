package cli_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/deployment"
)

const adminEmail = "admin@example.com"

// routeAuditLogs sends Cloud Audit Logs entries to the Audit function, as the log sinks of a deployment do.
func (env *testEnv) routeAuditLogs() {
	for _, project := range []string{"pay-dev", "web-dev"} {
		env.Cloud.RouteAuditLogs(project, sandbox.Project.Topic(deployment.Audit))
	}
}

func TestStatusReportsRunningNodesWithoutAuditRecord(t *testing.T) {
	runWithSleepingFleet(t, func(env *testEnv) {
		env.expectNoError(env.Cloud.NewActor(adminEmail).Resize(devCluster, "batch", 1))
		time.Sleep(3 * time.Minute)
		env.expectCommand(1, "status dev", `Current +3 nodes running, started externally`, `actor unknown`)
	})
}

func TestStatusReportsExternalResizeDuringSleep(t *testing.T) {
	runWithSleepingFleet(t, func(env *testEnv) {
		env.routeAuditLogs()
		env.expectNoError(env.Cloud.NewActor(adminEmail).Resize(devCluster, "batch", 2))
		time.Sleep(5 * time.Minute)
		env.expectCommand(1, "status dev", `Current +6 nodes running, started by admin@example.com$`, `node pool batch: scaled up .*; modified by admin@example.com`)
		env.expectCommand(1, "status", `dev +asleep +6 nodes running, started by admin@example.com`, `problems in 1 of 4 targets`)
		env.expectGolden("status-fleet-running-while-asleep", 1, "status --problems")

		time.Sleep(2 * time.Hour) // the wake readiness check has now stored the same finding
		if output := env.expectCommand(1, "status dev"); strings.Count(output, "scaled up") != 1 {
			t.Error("expected exactly one problem for the resize")
		}
		env.expectNoError(env.Cloud.NewActor(adminEmail).Resize(devCluster, "batch", 0))
		time.Sleep(5 * time.Minute)
		env.expectCommand(0, "status", `dev +asleep +asleep`)
	})
}

func TestStatusReportsPoolCreatedDuringSleep(t *testing.T) {
	runWithSleepingFleet(t, func(env *testEnv) {
		env.routeAuditLogs()
		env.expectNoError(env.Cloud.NewActor(adminEmail).AddPool(webCluster, emulator.NewPool("extra", 1)))
		time.Sleep(10 * time.Minute)
		for _, command := range []string{"status web", "status"} {
			env.expectCommand(1, command, `3 nodes running, started by admin@example.com`, `node pool extra: created during the sleep`)
		}
	})
}

func TestStatusReportsAwakeClusterWithoutNodes(t *testing.T) {
	const config = "version: 1\ntargets:\n  - {project: web-dev, location: europe-west3, cluster: live}\n  - {project: pay-dev, location: us-east1, cluster: idle}\n"
	runWithDeployment(t, config, sandbox.DeployOptions{}, func(env *testEnv) {
		env.routeAuditLogs()
		env.expectNoError(env.Cloud.AddClusters(emulator.NewCluster("pay-dev/us-east1/idle", emulator.NewPool("main", 0).WithAutoscaling(0, 3))))
		env.expectNoError(env.Cloud.NewActor(adminEmail).Resize("web-dev/europe-west3/live", "default", 0))
		time.Sleep(5 * time.Minute)
		env.expectCommand(1, "status live", `Current +no nodes running`, `modified by admin@example.com`)
		env.expectCommand(1, "status", `live +awake +no nodes running`, `idle +awake +awake`, `problems in 1 of 2 targets`)
	})
}

func TestStatusExpectsTheNodesThatTheSleepLeftRunning(t *testing.T) {
	config := officeConfig + "    pools: {main: {night_size: 1}, runners: {skip: true}}\n"
	runWithDeployment(t, config, sandbox.DeployOptions{}, func(env *testEnv) {
		time.Sleep(19 * time.Minute)
		patterns := []string{`dev +asleep +asleep +3 `, `ci +asleep +asleep +5 `}
		env.expectCommand(0, "status", patterns...)
		env.expectNoError(env.SetConfig(officeConfig)) // a config change does not repeat the sleep
		time.Sleep(3 * time.Minute)
		env.expectCommand(0, "status", patterns...)
		env.expectCommand(0, "status ci", `runners +a +4 .*skipped`)
	})
}

func TestFleetStatusIsUndeterminedWithoutNodeCounts(t *testing.T) {
	runWithSleepingFleet(t, func(env *testEnv) {
		env.denyPermissions("compute.")
		env.expectCommand(2, "status", `dev +asleep +asleep`, `reading the node counts: .*compute.instanceGroupManagers.list`)
	})
}

func TestFleetStatusCallCountIsIndependentOfClusterCount(t *testing.T) {
	runWithDeployment(t, officeConfig, sandbox.DeployOptions{}, func(env *testEnv) {
		for i := range 8 {
			name := fmt.Sprint("pay-dev/europe-west3/extra-", i)
			env.expectNoError(env.Cloud.AddClusters(emulator.NewCluster(name, emulator.NewPool("main", 1)).WithLabel("env", "dev")))
		}
		time.Sleep(20 * time.Minute)
		env.expectCommand(0, "status", `extra-7 +asleep +asleep`)
		callCount := 0
		for key, count := range env.Cloud.GetCallCounts() {
			if key.Caller == userEmail {
				callCount += count
			}
		}
		// Four calls to the state bucket; per project, two to GKE and one to each of three zones.
		if expected := 4 + 2*(2+3); callCount > expected {
			t.Errorf("status made %d API calls, expected at most %d", callCount, expected)
		}
	})
}
