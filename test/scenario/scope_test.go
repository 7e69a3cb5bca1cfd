package scenario

import (
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/alert"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/state"
)

// revokePermissions denies each permission in project for which denied returns true.
func (env *testEnv) revokePermissions(project string, denied func(caller, permission string) bool) {
	env.Cloud.SetAuthorizer(func(caller, permission, resource string) bool {
		return !strings.HasPrefix(resource+"/", "projects/"+project+"/") || !denied(caller, permission)
	})
}

func TestPermissionsRevokedInOneProject(t *testing.T) {
	t.Parallel()
	clusters, projects := newFleet(12, 5)
	runScenario(t, envOptions{start: "Fri 19:30", clusters: clusters, config: newLabelConfig("", projects...)}, func(env *testEnv) {
		env.advanceUntil("Sat 10:10")
		env.revokePermissions("team-07", func(string, string) bool { return true })
		env.advanceUntil("Sat 11:35")
		env.expectAlerts(alert.WakeCheckFailed, "wake readiness check (5)")
		env.expectCommand("status", 1, "unknown", "last seen asleep")
		env.advanceUntil("Mon 06:50")
		for _, c := range clusters {
			if c.Project != "team-07" {
				env.expectRestored(c.FullName())
			}
		}
		env.expectAlerts(alert.WakeCheckFailed, "container.clusters.update")
		env.expectAlerts(alert.InvalidConfig)
	})
}

func TestUnresponsiveProjectDoesNotDelayOthers(t *testing.T) {
	t.Parallel()
	clusters, projects := newFleet(2, 1)
	runScenario(t, envOptions{clusters: clusters, config: newLabelConfig("", projects...)}, func(env *testEnv) {
		env.advanceUntil("Tue 06:44")
		env.Cloud.SetFaultInjector(func(c emulator.Call) emulator.Fault {
			if strings.HasPrefix(c.Resource, "projects/team-01/") {
				return emulator.Fault{Kind: emulator.FaultHang}
			}
			return emulator.Fault{}
		})
		env.advanceUntil("Tue 06:50")
		if changes := env.listChanges(); changes[len(changes)-1].Time.In(berlin).Format("15:04:05") != "06:45:00" {
			env.Errorf("the other project's wake started at %s", changes[len(changes)-1].Time)
		}
	})
}

func TestConfigBecomesInvalidDuringSleep(t *testing.T) {
	t.Parallel()
	for name, invalidConfig := range map[string]string{
		"renamed schedule": strings.Replace(newLabelConfig("", "pay-dev"), "berlin: {", "germany: {", 1),
		"invalid time":     strings.Replace(newLabelConfig("", "pay-dev"), "07:00", "27:00", 1),
	} {
		t.Run(name, func(t *testing.T) {
			file := filepath.Join(t.TempDir(), "curfew.yaml")
			if err := os.WriteFile(file, []byte(invalidConfig), 0o600); err != nil {
				t.Fatal(err)
			}
			runScenario(t, envOptions{}, func(env *testEnv) {
				env.advanceUntil("Mon 22:10")
				env.expectCommand("validate "+file, 1)
				env.expectCommand("apply --yes "+file, 1)
				env.advanceUntil("Mon 22:40")
				env.expectAlerts(alert.InvalidConfig)
				env.expectNoError(env.SetConfig(invalidConfig))
				env.advanceUntil("Tue 06:44")
				env.expectNodeCounts(dev, "main", 0)
				env.advanceUntil("Tue 07:00")
				env.expectRestored(dev)
				env.expectNoChangesDuring(func() {
					env.publishMessage(deployment.ScaleDown, `{"all":true}`)
					env.advanceUntil("Tue 23:00")
				})
				env.expectAlerts(alert.InvalidConfig, "config.yaml is not valid")
			})
		})
	}
}

func TestScheduleChangeUpdatesStoredWakeTime(t *testing.T) {
	t.Parallel()
	runScenario(t, envOptions{}, func(env *testEnv) {
		env.advanceUntil("Mon 22:10")
		env.expectNoError(env.SetConfig(strings.Replace(newLabelConfig("", "pay-dev"), "07:00", "09:15", 1)))
		env.advanceUntil("Mon 23:10")
		env.expectNoError(env.SetConfig("invalid"))
		env.expectNoChangesDuring(func() { env.advanceUntil("Tue 08:59") })
		env.advanceUntil("Tue 09:05")
		env.expectRestored(dev)
	})
}

func TestStaleSleepMessageDoesNotUndoWake(t *testing.T) {
	t.Parallel()
	t.Run("duplicate delivery", func(t *testing.T) {
		runScenario(t, envOptions{start: "Thu 12:00"}, func(env *testEnv) {
			env.advanceUntil("Thu 19:59")
			env.Cloud.SetDeliveryPolicy(func(emulator.Message) []time.Duration {
				return []time.Duration{0, 13*time.Hour + 30*time.Minute}
			})
			env.publishMessage(deployment.ScaleDown, `{"cluster":"dev"}`)
			env.advanceUntil("Thu 20:10")
			env.Cloud.SetDeliveryPolicy(nil)
			env.advanceUntil("Fri 07:00")
			env.expectNoChangesDuring(func() { env.advanceUntil("Fri 12:00") })
			env.expectRestored(dev)
			env.expectEachChangeRecordedOnce()
		})
	})
	t.Run("stalled invocation", func(t *testing.T) {
		forEachBehavior(t, envOptions{config: newNameConfig(dev, "")}, func(env *testEnv) {
			env.advanceUntil("Mon 12:05")
			env.deliverAllTicks.Store(true)
			var stalled atomic.Bool
			env.Cloud.SetFaultInjector(func(c emulator.Call) emulator.Fault {
				if c.Method == "container.SetNodePoolSize" && !stalled.Swap(true) {
					return emulator.Fault{Kind: emulator.FaultApplyLate, Delay: 4 * time.Minute}
				}
				return emulator.Fault{}
			})
			env.publishMessage(deployment.ScaleDown, `{"cluster":"dev"}`)
			time.Sleep(5 * time.Second)
			env.publishMessage(deployment.ScaleUp, `{"cluster":"dev"}`)
			env.advanceUntil("Mon 12:08")
			env.expectPhase(dev, state.Waking) // the nodes run, but a scale-down is still pending
			env.advanceUntil("Mon 12:20")
			env.expectNodeCounts(dev, "main", 3)
			env.expectRestored(dev)
			env.expectEachChangeRecordedOnce()
		})
	})
}

func TestLocationMismatchIsRejected(t *testing.T) {
	t.Parallel()
	runScenario(t, envOptions{clusters: []emulator.Cluster{newDevCluster(regional)}, config: newNameConfig(dev, "schedule: berlin")}, func(env *testEnv) {
		env.expectNoChangesDuring(func() {
			env.publishMessage(deployment.ScaleDown, `{"cluster":"dev"}`)
			env.advanceUntil("Mon 22:00")
		})
		const message = "cluster dev does not exist in europe-west3-a of project pay-dev; a cluster with that name exists in europe-west3,"
		if rejected := env.listRecords(audit.Request, audit.Rejected); len(rejected) != 1 || !strings.Contains(rejected[0].Error, message) {
			env.Errorf("the rejections are %+v, expected one containing %q", rejected, message)
		}
		env.expectAlerts(alert.InvalidConfig, message)
		env.expectCommand("status", 1, "europe-west3,")
	})
}

func TestSameNameClustersAreDistinguished(t *testing.T) {
	t.Parallel()
	const otherProject = "web-dev/europe-west3-a/dev"
	clusters := []emulator.Cluster{newDevCluster(dev), newDevCluster(regional, emulator.NewPool("main", 2)), newDevCluster(otherProject, emulator.NewPool("main", 5))}
	runScenario(t, envOptions{clusters: clusters, config: newLabelConfig("", "pay-dev", "web-dev")}, func(env *testEnv) {
		env.expectNoChangesDuring(func() {
			env.publishMessage(deployment.ScaleDown, `{"cluster":"dev"}`)
			env.publishMessage(deployment.ScaleDown, `{"cluster":"dev","project":"pay-dev"}`)
			env.advanceUntil("Mon 12:10")
		})
		if n := len(env.listRecords(audit.Request, audit.Rejected)); n != 2 {
			env.Errorf("%d rejections, expected 2", n)
		}
		env.publishMessage(deployment.ScaleDown, `{"cluster":"dev","project":"pay-dev","location":"europe-west3"}`)
		env.advanceUntil("Mon 12:20")
		env.expectNodeCounts(regional, "main", 0, 0, 0)
		env.expectNodeCounts(dev, "main", 3)
		env.expectNodeCounts(otherProject, "main", 5)
		env.advanceUntil("Tue 07:00")
		for _, c := range clusters {
			env.expectRestored(c.FullName())
		}
	})
}

func TestConflictingTargetsBlockSleep(t *testing.T) {
	t.Parallel()
	config := newLabelConfig("", "pay-dev") + "- {projects: [pay-dev], labels: {team: pay}, schedule: sandbox}\n"
	runScenario(t, envOptions{clusters: []emulator.Cluster{newDevCluster(dev).WithLabel("team", "pay")}, config: config}, func(env *testEnv) {
		env.expectNoChangesDuring(func() { env.advanceUntil("Mon 23:00") })
		env.expectAlerts(alert.InvalidConfig, "not put to sleep")
	})
}

func TestMissingZoneIsNotTreatedAsDeletion(t *testing.T) {
	t.Parallel()
	runScenario(t, envOptions{}, func(env *testEnv) {
		env.advanceUntil("Mon 22:10")
		env.Cloud.SetMissingZones("pay-dev", "europe-west3-a")
		env.expectNoChangesDuring(func() { env.advanceUntil("Tue 06:44") })
		env.advanceUntil("Tue 07:00")
		env.expectRestored(dev)
	})
}

func TestAuditOutageDuringSleepAndWake(t *testing.T) {
	t.Parallel()
	for name, setAuditOutage := range map[string]func(env *testEnv, down bool){
		"function": func(env *testEnv, down bool) {
			env.Triggers[deployment.Audit].SetRetry(false)
			env.Triggers[deployment.Audit].SetUnavailable(down)
		},
		"topic": func(env *testEnv, down bool) {
			env.Cloud.SetFaultInjector(func(c emulator.Call) emulator.Fault {
				if down && c.Resource == sandbox.Project.Topic(deployment.Audit) {
					return emulator.Fault{Kind: emulator.FaultHang}
				}
				return emulator.Fault{}
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			runScenario(t, envOptions{}, func(env *testEnv) {
				setAuditOutage(env, true)
				env.advanceUntil("Mon 20:02")
				env.expectNodeCounts(dev, "main", 0)
				env.advanceUntil("Tue 06:47")
				env.expectRestored(dev)
				env.expectAlerts(alert.AuditBacklog, "dev")
				setAuditOutage(env, false)
				env.advanceUntil("Tue 09:10")
				env.expectEachChangeRecordedOnce()
				if outbox := env.readState(dev).Outbox; len(outbox.Records) > 0 {
					env.Errorf("%d records are still in the outbox", len(outbox.Records))
				}
			})
		})
	}
}

func TestCombinedFailuresOverOneWeekend(t *testing.T) {
	t.Parallel()
	const unlabelled, upgrading, stockout = "team-01/europe-west3-a/dev-1", "team-02/europe-west3-a/dev-1", "team-04/europe-west3/wide"
	clusters, projects := newFleet(4, 5)
	clusters = append(clusters, newDevCluster(stockout, emulator.NewPool("main", 2)))
	runScenario(t, envOptions{start: "Fri 19:30", clusters: clusters, config: newLabelConfig("", projects...)}, func(env *testEnv) {
		env.Cloud.SetDeliveryPolicy(func(emulator.Message) []time.Duration { return []time.Duration{0, 3 * time.Minute} })
		env.advanceUntil("Sat 10:10")
		env.Cloud.SetDeliveryPolicy(nil)
		env.expectSavedSize(stockout, "2/2/2")
		env.expectNoError(env.Cloud.NewActor(owner).SetLabels(unlabelled, nil))
		env.revokePermissions("team-03", func(caller, permission string) bool {
			return strings.HasPrefix(caller, "curfew-") && permission == "container.clusters.update"
		})
		env.advanceUntil("Sat 11:35")
		env.expectAlerts(alert.WakeCheckFailed, "missing permission in project team-03: container.clusters.update")
		env.advanceUntil("Sun 12:00")
		env.Cloud.SetAuthorizer(nil)

		env.advanceUntil("Mon 06:31")
		env.deliverAllTicks.Store(true)
		upgrade, err := env.Cloud.StartMaintenance(emulator.ControlPlaneUpgrade, upgrading, "", time.Hour)
		env.expectNoError(err)
		clearFault := env.Cloud.InjectProvisioningFault(emulator.ProvisioningFault{Zone: "europe-west3-b"})
		env.advanceUntil("Mon 07:00")
		env.expectNodeCounts(unlabelled, "main", 3)
		env.expectAlerts(alert.LateWake, "19 of 21")
		env.expectCommand("status", 1, upgrade, "2/0/2", "europe-west3-b")
		env.expectCommand("wake team-03/europe-west3-a/dev-1 --direct", 0)
		env.advanceUntil("Mon 08:00")
		env.expectSavedSize(stockout, "2/2/2")
		clearFault()
		env.advanceUntil("Mon 08:15")
		for _, c := range clusters[1:] {
			env.expectRestored(c.FullName())
		}
		env.expectNodeCounts(stockout, "main", 2, 2, 2)
		env.expectAlerts(alert.LateWake, "19 of 21")
		env.expectAlerts(alert.WakeCheckFailed, "(5)")
		env.expectEachChangeRecordedOnce()
		changes := env.listChanges()
		env.expectCommand("history --verify", 0)
		env.expectCommand("history --json", 0, changes[0].Operation, changes[len(changes)-1].Operation)
	})
}
