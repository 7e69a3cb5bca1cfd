package emulator_test

import (
	"encoding/json/v2"
	"fmt"
	"net/http"
	"testing"
	"time"

	"google.golang.org/api/sqladmin/v1"

	"example.com/curfew/internal/emulator"
)

const mainDatabase = "pay/main"

type sqlTestEnv struct {
	*testEnv
	sql *sqladmin.Service
}

// runWithDatabases runs test on an emulator that has mainDatabase and the other instances.
func runWithDatabases(t *testing.T, b emulator.InstanceBehavior, test func(sqlTestEnv), others ...emulator.SQLInstance) {
	t.Helper()
	runWithFakeTime(t, emulator.Behavior{Instances: b}, func(env *testEnv) {
		env.expectNoError(env.AddSQLInstances(append([]emulator.SQLInstance{emulator.NewSQLInstance(mainDatabase)}, others...)...))
		test(sqlTestEnv{env, must(sqladmin.NewService(env.ctx, env.newClientOptions("/sqladmin/")...))})
	})
}

func (env sqlTestEnv) setPolicy(instance, policy string) (*sqladmin.Operation, error) {
	return env.sql.Instances.Patch("pay", instance, &sqladmin.DatabaseInstance{Settings: &sqladmin.Settings{ActivationPolicy: policy}}).Do()
}

func (env sqlTestEnv) expectDatabase(policy string, phase emulator.InstancePhase) {
	env.t.Helper()
	instance := must(env.sql.Instances.Get("pay", "main").Do())
	env.expectEqual("state, activationPolicy and phase",
		[]string{instance.State, instance.Settings.ActivationPolicy, string(env.GetInstancePhase(mainDatabase))}, []string{"RUNNABLE", policy, string(phase)})
}

func TestSQLInstanceStopsAndStarts(t *testing.T) {
	runWithDatabases(t, emulator.InstanceBehavior{}, func(env sqlTestEnv) {
		stop := must(env.setPolicy("main", "NEVER"))
		env.expectDatabase("NEVER", emulator.InstanceStopping)
		env.expectAPIError(getError(env.setPolicy("main", "ALWAYS")), http.StatusConflict, "operationInProgress")
		advanceTime(104 * time.Second)
		env.expectDatabase("NEVER", emulator.InstanceStopped)

		start := must(env.setPolicy("main", "ALWAYS"))
		advanceTime(9 * time.Minute)
		env.expectDatabase("ALWAYS", emulator.InstanceStarting)
		var listed []string
		env.expectNoError(env.sql.Operations.List("pay").Instance("main").MaxResults(1).Pages(env.ctx, func(page *sqladmin.OperationsListResponse) error {
			listed = append(listed, page.Items[0].Name+" "+page.Items[0].Status+" "+page.Items[0].User)
			return nil
		}))
		env.expectEqual("operations", listed, []string{start.Name + " RUNNING tool", stop.Name + " DONE tool"})
		advanceTime(time.Minute)
		env.expectDatabase("ALWAYS", emulator.InstanceRunning)
		env.expectEqual("history length", len(env.GetHistory().Instances), 5)
	})
}

func TestSQLStartWithoutCapacity(t *testing.T) {
	for mode, expectedPolicy := range map[emulator.SQLStartFailureMode]string{
		emulator.SQLStartRevertsPolicy: "NEVER", emulator.SQLStartKeepsPolicy: "ALWAYS", emulator.SQLStartRejected: "NEVER",
	} {
		runWithDatabases(t, emulator.InstanceBehavior{SQLStartFailure: mode}, func(env sqlTestEnv) {
			must(env.setPolicy("main", "NEVER"))
			advanceTime(2 * time.Minute)
			removeFault := env.InjectStartFault(mainDatabase)
			op, err := env.setPolicy("main", "ALWAYS")
			advanceTime(10 * time.Minute)
			if mode == emulator.SQLStartRejected {
				env.expectAPIError(err, http.StatusBadRequest, "enough resources")
			} else {
				env.expectContains(must(env.sql.Operations.Get("pay", op.Name).Do()).Error.Errors[0].Message, "enough resources")
			}
			env.expectDatabase(expectedPolicy, emulator.InstanceStopped)

			removeFault()
			must(env.setPolicy("main", "ALWAYS"))
			advanceTime(10 * time.Minute)
			env.expectDatabase("ALWAYS", emulator.InstanceRunning)
		})
	}
}

func TestSQLBackupAndMaintenanceDelayStart(t *testing.T) {
	runWithDatabases(t, emulator.InstanceBehavior{SQLBackupAfterStop: true, SQLPolicyAtEnd: true}, func(env sqlTestEnv) {
		must(env.setPolicy("main", "NEVER"))
		env.expectDatabase("ALWAYS", emulator.InstanceStopping)
		advanceTime(2 * time.Minute)
		env.expectAPIError(getError(env.setPolicy("main", "ALWAYS")), http.StatusConflict, "already in progress")
		advanceTime(2 * time.Minute)
		env.expectNoError(env.StartSQLMaintenance(mainDatabase, 5*time.Minute))
		must(env.setPolicy("main", "ALWAYS"))
		advanceTime(14 * time.Minute)
		env.expectDatabase("NEVER", emulator.InstanceStarting)
		advanceTime(time.Minute)
		env.expectDatabase("ALWAYS", emulator.InstanceRunning)
	})
}

func TestSQLReplicaCannotStop(t *testing.T) {
	runWithDatabases(t, emulator.InstanceBehavior{SQLRejectsStopWithReplicas: true}, func(env sqlTestEnv) {
		env.expectAPIError(getError(env.setPolicy("replica", "NEVER")), http.StatusBadRequest, "READ_REPLICA_INSTANCE")
		env.expectAPIError(getError(env.setPolicy("main", "NEVER")), http.StatusBadRequest, "has replicas")
	}, emulator.NewSQLInstance("pay/replica").WithPrimary("main"))
}

func TestSQLListIsFilteredAndPartial(t *testing.T) {
	newLabeled := func(name string) emulator.SQLInstance { return emulator.NewSQLInstance(name).WithLabel("env", "dev") }
	runWithDatabases(t, emulator.InstanceBehavior{}, func(env sqlTestEnv) {
		env.SetUnreachableRegions("pay", "us-east1")
		var listed []string
		env.expectNoError(env.sql.Instances.List("pay").Filter("settings.userLabels.env:dev").MaxResults(1).Pages(env.ctx, func(page *sqladmin.InstancesListResponse) error {
			listed = append(listed, page.Items[0].Name+" "+page.Warnings[0].Code)
			return nil
		}))
		env.expectEqual("pages", listed, []string{"a REGION_UNREACHABLE", "c REGION_UNREACHABLE"})
		env.expectAPIError(getError(env.setPolicy("b", "NEVER")), http.StatusServiceUnavailable, "us-east1")
	}, newLabeled("pay/a"), newLabeled("pay/b").WithRegion("us-east1"), newLabeled("pay/c"))
}

func TestSQLWriteQuotaCountsRejectedWrites(t *testing.T) {
	runWithDatabases(t, emulator.InstanceBehavior{}, func(env sqlTestEnv) {
		for range 180 {
			env.expectAPIError(getError(env.setPolicy("absent", "NEVER")), http.StatusNotFound, "instanceDoesNotExist")
		}
		env.expectAPIError(getError(env.setPolicy("main", "NEVER")), http.StatusTooManyRequests, "rateLimitExceeded")
		advanceTime(time.Minute)
		must(env.setPolicy("main", "NEVER"))
	})
}

func TestInstanceWritesAppearInAuditLog(t *testing.T) {
	runWithDatabases(t, emulator.InstanceBehavior{}, func(env sqlTestEnv) {
		env.expectNoError(env.AddVMs(emulator.NewVM(bastion)))
		var entries []string
		env.OnAuditLog(func(_ string, data []byte) {
			var entry struct {
				Severity     string
				Operation    struct{ Last bool }
				ProtoPayload struct{ MethodName, ResourceName string }
			}
			env.expectNoError(json.Unmarshal(data, &entry, json.MatchCaseInsensitiveNames(true)))
			entries = append(entries, fmt.Sprint(entry))
		})
		user := env.NewActor("dev@example.com")
		env.expectNoError(user.StopInstance(mainDatabase))
		env.expectAPIError(user.StartInstance(mainDatabase), http.StatusConflict, "in progress")
		env.expectNoError(user.StopInstance(bastion))
		advanceTime(2 * time.Minute)
		const database, vm = "{cloudsql.instances.update projects/pay/instances/main}}", "{v1.compute.instances.stop projects/pay/zones/europe-west3-a/instances/bastion}}"
		env.expectEqual("entries", entries, []string{
			"{NOTICE {false} " + database, "{ERROR {false} " + database, "{NOTICE {false} " + vm, "{NOTICE {true} " + database, "{NOTICE {true} " + vm,
		})
	})
}
