package instance_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/resource"
)

func newDevDatabase(name string) emulator.SQLInstance {
	return emulator.NewSQLInstance(databaseKind.prefix+name).WithLabel("env", "dev")
}

func TestDatabasePlan(t *testing.T) {
	env := newTestEnv(t, databaseKind, emulator.InstanceBehavior{})
	primary, suspended := newDevDatabase("main"), newDevDatabase("suspended")
	primary.HighAvailability, primary.PublicIP, suspended.State = true, true, "SUSPENDED"
	env.expectNoError(env.cloud.AddSQLInstances(primary, suspended, newDevDatabase("pool").WithReadPool("main"), newDevDatabase("replica").WithPrimary("main")))

	simulation := env.simulateSleep()
	env.expectConditions(simulation.Skipped, "/pool: it is a read pool", "/replica: it is a read replica", "/suspended: its state is SUSPENDED")
	env.expectConditions(simulation.Warnings, "/main: has replicas", "ignore_changes = [settings[0].activation_policy]")
	env.expectEqual("usage", simulation.Stages[0][0].Usage,
		audit.Usage{Region: "europe-west3", Tier: "db-custom-2-7680", Edition: "ENTERPRISE", HighAvailability: true, StaticIPCount: 1})

	env.setTargets(strings.Replace(labelTargets, "berlin", "short", 1))
	env.expectConditions(env.simulateSleep().Warnings, "has replicas", "lead is 5m, but starting the databases takes about 10m", "ignore_changes")
}

func TestDatabasePatchNamesOnlyActivationPolicy(t *testing.T) {
	env := newTestEnv(t, databaseKind, emulator.InstanceBehavior{})
	env.addRunning("main")
	env.runTransition(resource.Sleep)
	env.expectEqual("body", strings.TrimSpace(string(env.cloud.GetHistory().Writes[0].Body)), `{"settings":{"activationPolicy":"NEVER"}}`)
}

func TestDatabaseSleepWaitsForBackupAndMaintenance(t *testing.T) {
	env := newTestEnv(t, databaseKind, emulator.InstanceBehavior{})
	inBackup, inMaintenance := env.addRunning("backup"), env.addRunning("maintenance")
	env.expectNoError(env.cloud.StartSQLBackup(inBackup, 20*time.Minute))
	env.expectNoError(env.cloud.StartSQLMaintenance(inMaintenance, 30*time.Minute))
	env.runTransition(resource.Sleep)
	env.expectRecords("/backup stop succeeded", "/maintenance stop succeeded")
}

func TestRejectedStopOfPrimaryIsReported(t *testing.T) {
	env := newTestEnv(t, databaseKind, emulator.InstanceBehavior{SQLRejectsStopWithReplicas: true})
	env.expectNoError(env.cloud.AddSQLInstances(newDevDatabase("main"), emulator.NewSQLInstance("tools-dev/replica").WithPrimary("main")))
	env.runTransition(resource.Sleep)
	env.expectRecords("stop failed", "skipped: cannot stop")
}

func TestExternalUpdateIsNotTakenForLateStop(t *testing.T) {
	env := newTestEnv(t, databaseKind, emulator.InstanceBehavior{})
	name := env.addRunning("main")
	env.injectWriteFault(emulator.Fault{Kind: emulator.FaultApplyLate, Delay: 4 * time.Minute})
	env.startTransition(resource.Sleep)
	env.reconcile()
	env.expectNoError(env.user.SetInstanceLabels(name, map[string]string{"env": "dev", "team": "tools"}))
	env.runTransition(resource.Wake)
	env.advanceTime(10 * time.Minute)
	env.expectPhase(emulator.InstanceRunning, name)
	env.expectRecords("stop succeeded", "start succeeded")
	for _, write := range env.cloud.GetHistory().Writes {
		if write.Caller != caller && write.Operation == env.records[0].Operation {
			t.Errorf("the record of the stop names the operation of %s", write.Caller)
		}
	}
}

func TestLostResponseToDirectCommandIsIdentifiedByEffect(t *testing.T) {
	env := newTestEnv(t, databaseKind, emulator.InstanceBehavior{})
	env.connectAs("on-call@example.com")
	env.addRunning("main")
	env.injectWriteFault(emulator.Fault{Kind: emulator.FaultDropResponse})
	env.runTransition(resource.Sleep)
	env.expectRecords("stop succeeded")
	env.expectEqual("operation", env.records[0].Operation, env.cloud.GetHistory().Writes[0].Operation)
}

func TestPollsOfManyDatabasesStayWithinQuota(t *testing.T) {
	env := newTestEnv(t, databaseKind, emulator.InstanceBehavior{})
	for i := range 150 {
		env.addRunning(fmt.Sprint("db-", i))
	}
	env.startTransition(resource.Sleep)
	for range 12 {
		env.reconcile()
		env.advanceTime(5 * time.Second)
	}
	if callCount := env.countCalls("operations"); callCount < 150 || callCount > 500 {
		t.Errorf("%d operation reads in a minute, expected 150 to 500", callCount)
	}
}
