package cli_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/store"
)

func TestWakeWaitsForNodesAndHoldExpires(t *testing.T) {
	runWithSleepingFleet(t, func(env *testEnv) {
		env.expectCommand(0, `wake dev --for 2h --wait --reason tests`, `dev  waking`, `awake until Tue 22:10 CET, 9 nodes running`)
		env.expectNodeCount(devCluster, 9)
		env.expectCommand(0, "status dev", `Hold +wake until Tue 22:10 CET, by on-call \(unverified\): tests`)
		time.Sleep(2*time.Hour + 5*time.Minute)
		env.expectNodeCount(devCluster, 0)
	})
}

func TestSleepWaitsUntilNodesAreStopped(t *testing.T) {
	runWithDeployment(t, officeConfig, sandbox.DeployOptions{}, func(env *testEnv) {
		env.expectCommand(0, "sleep dev --wait", `draining`, `asleep until Wed 06:45 CET, 0 nodes running`)
		env.expectNodeCount(devCluster, 0)
		env.expectCommand(0, "resume dev --wait", `awake until Tue 20:00 CET`)
		env.expectNodeCount(devCluster, 9)
	})
}

func TestSleepWaitsForExternallyResizedPool(t *testing.T) {
	runWithSleepingFleet(t, func(env *testEnv) {
		env.expectNoError(env.Cloud.NewActor("admin@example.com").Resize(devCluster, "batch", 1))
		time.Sleep(3 * time.Minute)
		env.expectCommand(0, "sleep dev --wait")
		env.expectNodeCount(devCluster, 0)
	})
}

func TestInvalidRequestsFailWithoutPublishing(t *testing.T) {
	runWithDeployment(t, officeConfig, sandbox.DeployOptions{}, func(env *testEnv) {
		env.expectCommand(2, "sleep", `requires a TARGET argument, --selector, --schedule or --all`)
		env.expectCommand(2, `sleep ""`, `TARGET argument 1 is empty`)
		env.expectCommand(2, `sleep --schedule ""`, `schedule is empty`)
		env.expectCommand(2, `wake dev --for ""`, `for is empty`)
		env.expectCommand(2, `wake dev --until ""`, `until: "" is not a time`)
		env.expectCommand(2, "sleep dev --all", `--all cannot be combined`)
		env.expectCommand(2, "wake dev --for 2", `for: `)
		env.expectCommand(2, "wake dev --for 2h --until 23:00", `not both`)
		env.expectCommand(2, "wake dev --until 2020-01-01T00:00:00Z", `must end after`)
		env.expectCommand(2, "wake dev --timeout 2h", `use --for to set the duration`)
		env.expectCommand(1, "wake deb", `no cluster named deb is managed`)
		env.expectCommand(1, "sleep pay-dev/europe-west3-b/dev", `the name matches pay-dev/europe-west3/dev`)
		env.expectCommand(1, "sleep docs", `Autopilot`)
		env.expectCommand(1, "sleep --schedule ofice", `no schedule "ofice"`)
		if n := env.countUserWrites(); n > 0 {
			t.Errorf("%d API writes were made, expected 0", n)
		}
	})
}

func TestLocalUntilRequiresSingleTimeZone(t *testing.T) {
	const config = `version: 1
schedules:
  berlin: {timezone: Europe/Berlin, awake: ["Mon-Fri 07:00-20:00"]}
  india: {timezone: Asia/Kolkata, awake: ["Mon-Sun 00:00-24:00"]}
targets:
  - {project: pay-dev, location: europe-west3, cluster: dev, schedule: berlin}
  - {project: web-dev, location: europe-west3, cluster: web, schedule: india}
  - {project: pay-dev, location: europe-west3-a, cluster: ci}
`
	runWithDeployment(t, config, sandbox.DeployOptions{}, func(env *testEnv) {
		env.expectCommand(0, `wake dev --until "Wed 23:00"`, `will be awake until Wed 23:00 CET`)
		env.expectCommand(0, `sleep web --until 09:00`, `will be asleep until Wed 09:00 IST`)
		env.expectCommand(2, `wake --all --until 23:00`, `"23:00" is ambiguous`)
		env.expectCommand(2, `wake ci --until 23:00`, `do not define a single time zone`)
	})
}

func TestRequestRequiresOnlyPublishPermission(t *testing.T) {
	runWithSleepingFleet(t, func(env *testEnv) {
		env.denyPermissions("storage.", "container.", "compute.")
		env.expectCommand(0, "wake dev --for 1h", `Published wake request`, `could not be validated`)
		env.expectCommand(2, "wake web --for 1h --wait", `Published wake request`, `cannot wait for the request`)
		time.Sleep(5 * time.Minute)
		env.expectNodeCount(devCluster, 9)
		env.expectNodeCount(webCluster, 5)
	})
}

func TestWaitRequiresNoClusterPermissions(t *testing.T) {
	runWithSleepingFleet(t, func(env *testEnv) {
		env.denyPermissions("container.", "compute.")
		env.expectCommand(0, "wake dev --for 1h --wait")
		env.expectNodeCount(devCluster, 9)
		env.expectCommand(0, "sleep dev --wait")
		env.expectNodeCount(devCluster, 0)
		env.expectCommand(0, "wake dev --for 1h --wait")
		env.expectCommand(0, "resume dev --wait")
		env.expectNodeCount(devCluster, 0)
	})
}

func TestSleepAllReportsBlockingHold(t *testing.T) {
	runWithDeployment(t, officeConfig, sandbox.DeployOptions{}, func(env *testEnv) {
		env.expectCommand(0, "wake dev --for 3h --wait")
		env.expectCommand(1, "sleep --all --wait", `dev +stays awake because of a hold \(wake until Tue 22:51 CET`, `web +asleep`, `1 of 3 targets did not complete`)
		env.expectNodeCount(devCluster, 9)
		env.expectNodeCount(webCluster, 0)
	})
}

func TestWakeSupersededByLaterSleepFails(t *testing.T) {
	for name, delay := range map[string]time.Duration{"after it has started": 0, "before it is delivered": time.Minute} {
		t.Run(name, func(t *testing.T) {
			runWithSleepingFleet(t, func(env *testEnv) {
				env.Cloud.SetDeliveryPolicy(func(m emulator.Message) []time.Duration {
					if strings.Contains(string(m.Data), `"for"`) {
						return []time.Duration{delay}
					}
					return []time.Duration{0}
				})
				time.AfterFunc(20*time.Second, func() { _, _ = env.Publish(deployment.ScaleDown, `{"cluster":"dev"}`) })
				env.expectCommand(1, "wake dev --for 1h --wait", `a later request cancelled it`)
			})
		})
	}
}

func TestWaitFailsIfRequestIsNotAccepted(t *testing.T) {
	runWithDeployment(t, officeConfig, sandbox.DeployOptions{}, func(env *testEnv) {
		env.stopFunctions()
		// The cluster is awake, but it would sleep at 20:00.
		env.expectCommand(1, "wake dev --for 2h --wait", `30s  no function has accepted`, "Run `curfew doctor`")
	})
}

func TestIncompleteWakeTimesOutWithAPIError(t *testing.T) {
	runWithSleepingFleet(t, func(env *testEnv) {
		env.Cloud.InjectProvisioningFault(emulator.ProvisioningFault{Kind: emulator.Stockout, Zone: "europe-west3-b"})
		env.expectCommand(1, "wake dev --for 2h --wait --timeout 20m", `did not complete within 20m`, `dev +waking: .*europe-west3-b.*resources`)
		env.expectCommand(1, "status dev", `main +a/b/c +2/0/2 of 2/2/2 +2/2/2`, `main has 0 of 2 nodes running in europe-west3-b: .*resources`)
		env.expectCommand(1, "status --problems", `problems in 1 of 4 targets`)
	})
}

func TestWakeOfClusterExternallyScaledToZeroFails(t *testing.T) {
	const config = "version: 1\ntargets:\n  - {project: web-dev, location: europe-west3, cluster: live}\n"
	runWithDeployment(t, config, sandbox.DeployOptions{}, func(env *testEnv) {
		env.expectNoError(env.Cloud.NewActor("admin@example.com").Resize("web-dev/europe-west3/live", "default", 0))
		time.Sleep(3 * time.Minute)
		env.expectCommand(1, "wake live --wait", `has 0 nodes and was not scaled down by curfew`)
	})
}

func TestDryRunPrintsAndRecordsPlanWithoutChanges(t *testing.T) {
	for _, flag := range []string{"--wait", "--direct"} {
		t.Run(flag, func(t *testing.T) {
			runWithDeployment(t, officeConfig, sandbox.DeployOptions{}, func(env *testEnv) {
				if output := env.expectCommand(0, "sleep dev --dry-run "+flag, `main +resize from 2/2/2 to 0/0/0`, `nothing was changed`); strings.Contains(output, "Wake") {
					t.Error("the dry run of a sleep printed wake steps")
				}
				time.Sleep(5 * time.Minute)
				env.expectNodeCount(devCluster, 9)
				records, err := env.ListRecords()
				if env.expectNoError(err); !slices.ContainsFunc(records, func(r audit.Record) bool { return r.Is(audit.Sleep, audit.DryRun) }) {
					t.Error("the dry run has no audit record")
				}
			})
		})
	}
}

func TestDirectWakeRequiresNoConfigTopicJobOrFunction(t *testing.T) {
	runWithSleepingFleet(t, func(env *testEnv) {
		env.stopFunctions()
		env.expectNoError(env.Cloud.NewActor("admin@example.com").DeleteObject(sandbox.Project.StateBucket(), store.ConfigName))
		env.denyPermissions("pubsub.", "cloudscheduler.")
		env.expectCommand(2, "wake --all", `use --direct to execute it locally`)
		env.expectCommand(0, "wake --all --direct", `dev +awake, 9 nodes running`, `records of 3 targets are queued`)
		env.expectNodeCount(devCluster, 9)
		env.expectNodeCount(ciCluster, 5)
		env.expectNodeCount(webCluster, 5)
	})
}

func TestDirectSleepReportsAutoscalerRecheck(t *testing.T) {
	runWithDeployment(t, officeConfig, sandbox.DeployOptions{}, func(env *testEnv) {
		const idle = "pay-dev/us-east1/idle"
		env.stopFunctions()
		env.expectNoError(env.Cloud.AddClusters(emulator.NewCluster(idle, emulator.NewPool("main", 0).WithAutoscaling(0, 3)).WithLabel("env", "dev")))
		env.expectCommand(0, "sleep idle --direct", `verifying for up to 1m`, `idle +asleep`)
		env.expectCommand(0, "sleep dev --direct", `dev +asleep until Wed 06:45 CET, 0 nodes`)
		env.expectNodeCount(devCluster, 0)
	})
}

func TestDirectWakeNamesMissingPermission(t *testing.T) {
	runWithSleepingFleet(t, func(env *testEnv) {
		env.stopFunctions()
		env.denyPermissions("container.clusters.update", "compute.instanceGroupManagers.update")
		env.expectCommand(1, "wake dev --direct --timeout 10m", `container.clusters.update`)
	})
}

func TestReleaseWakesAllClustersAndApplyRevertsIt(t *testing.T) {
	runWithSleepingFleet(t, func(env *testEnv) {
		env.expectCommand(1, "release", `wake 3 targets now\?`, `nothing was changed`)
		env.expectNodeCount(devCluster, 0)
		env.stdin = strings.NewReader("y\n")
		env.expectCommand(0, "release", `Released: no target is asleep`)
		env.expectNodeCount(devCluster, 9)
		time.Sleep(10 * time.Minute)
		env.expectNodeCount(webCluster, 5)
		env.expectCommand(0, "status", `The deployment is released`)
		env.expectCommand(0, "release", `Released`)
		env.expectCommand(0, "apply --yes "+env.writeFile(officeConfig), `will manage clusters again`, `Will sleep immediately:\n.*/dev `)
		time.Sleep(5 * time.Minute)
		env.expectNodeCount(devCluster, 0)
	})
}

func TestReleaseReportsUnrestoredClusters(t *testing.T) {
	runWithSleepingFleet(t, func(env *testEnv) {
		env.stopFunctions()
		clearFault := env.Cloud.InjectProvisioningFault(emulator.ProvisioningFault{Kind: emulator.Stockout, Cluster: ciCluster})
		env.expectCommand(1, "release --yes --timeout 10m", `not awake yet: pay-dev/europe-west3-a/ci\. Do not uninstall`)
		clearFault()
		env.expectCommand(0, "release", `Audit records of .* are still queued in the state bucket`, `Released`)
		env.expectNodeCount(ciCluster, 5)
	})
}
