package scenario

import (
	"strings"
	"testing"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/alert"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/state"
)

func TestInvalidRequestsAreRejected(t *testing.T) {
	t.Parallel()
	clusters := []emulator.Cluster{newDevCluster(dev), emulator.NewCluster("pay-dev/europe-west3-a/prod", emulator.NewPool("main", 3))}
	runScenario(t, envOptions{clusters: clusters}, func(env *testEnv) {
		env.Cloud.SetDeliveryPolicy(func(emulator.Message) []time.Duration { return []time.Duration{0, time.Minute} })
		var expected []string
		env.expectNoChangesDuring(func() {
			for data, cause := range map[string]string{
				`{}`:                               "empty",
				`dev`:                              "JSON object",
				`{"clutser":"dev"}`:                "unknown key",
				`{"cluster":"prod"}`:               "no cluster named prod is managed",
				`{"schedule":"paris"}`:             `no schedule "paris"`,
				`{"cluster":"dev","for":"soon"}`:   "for:",
				`{"tick":true,"cluster":"dev"}`:    "unknown key",
				`{"batch":{"clusters":["a/b/c"]}}`: "must be a string",
			} {
				env.publishMessage(deployment.ScaleDown, data)
				expected = append(expected, cause)
				time.Sleep(2 * time.Minute)
			}
		})
		var actual []string
		for _, r := range env.listRecords(audit.Request, audit.Rejected) {
			actual = append(actual, r.Error)
		}
		env.expectSubstrings("rejections", actual, expected)
	})
}

func TestForgedBatchDoesNotModifyUnselectedCluster(t *testing.T) {
	t.Parallel()
	const prod = "pay-dev/europe-west3-a/prod"
	runScenario(t, envOptions{clusters: []emulator.Cluster{emulator.NewCluster(prod, emulator.NewPool("main", 3))}}, func(env *testEnv) {
		env.expectNoChangesDuring(func() {
			env.publishMessage(deployment.ScaleDown, `{"batch":{"clusters":["`+prod+`"],"request":{"id":"1","published":"2027-01-04T10:00:00Z","kind":"sleep","scope":{"cluster":"prod"}}}}`)
			env.advanceUntil("Mon 21:00")
		})
		if objects := env.Cloud.ListObjects(sandbox.Project.StateBucket(), "clusters/"); len(objects) > 0 {
			env.Errorf("%s was written", objects[0].Name)
		}
	})
}

func TestRequestIsRedeliveredAfterStorageOutage(t *testing.T) {
	t.Parallel()
	runScenario(t, envOptions{}, func(env *testEnv) {
		env.advanceUntil("Mon 12:05")
		env.Cloud.SetFaultInjector(func(c emulator.Call) emulator.Fault {
			if c.Method == "storage.objects.insert" {
				return emulator.Fault{Kind: emulator.FaultError}
			}
			return emulator.Fault{}
		})
		env.expectNoChangesDuring(func() {
			env.publishMessage(deployment.ScaleDown, `{"cluster":"dev"}`)
			env.advanceUntil("Mon 12:20")
		})
		env.Cloud.SetFaultInjector(nil)
		env.advanceUntil("Mon 12:40")
		env.expectNodeCounts(dev, "main", 0)
	})
}

func TestShortWakeRequestDoesNotShortenLongHold(t *testing.T) {
	t.Parallel()
	runScenario(t, envOptions{}, func(env *testEnv) {
		env.publishMessage(deployment.ScaleUp, `{"cluster":"dev","until":"2027-01-06T22:00:00+01:00","actor":"on-call"}`)
		env.expectNoChangesDuring(func() {
			env.advanceUntil("Mon 21:00")
			env.publishMessage(deployment.ScaleUp, `{"cluster":"dev","for":"2h"}`)
			env.publishMessage(deployment.ScaleDown, `{"all":true,"for":"1h"}`)
			env.advanceUntil("Wed 21:59")
		})
		env.advanceUntil("Wed 22:05")
		env.expectNodeCounts(dev, "main", 0)
	})
}

func TestSupersededRequestIsRecordedOnce(t *testing.T) {
	t.Parallel()
	runScenario(t, envOptions{}, func(env *testEnv) {
		env.Cloud.SetDeliveryPolicy(func(emulator.Message) []time.Duration { return []time.Duration{0, 2 * time.Hour} })
		for range 2 {
			env.publishMessage(deployment.ScaleUp, `{"cluster":"dev"}`)
			time.Sleep(time.Minute)
		}
		env.advanceUntil("Mon 16:00")
		if n := len(env.listRecords(audit.Request, audit.Accepted)); n != 2 {
			env.Errorf("%d request records, expected 2", n)
		}
		env.expectAlerts(alert.AuditBacklog)
	})
}

func TestPermissionDeniedInOneProjectCausesNoRedelivery(t *testing.T) {
	t.Parallel()
	runScenario(t, envOptions{config: newLabelConfig("", "pay-dev", "locked")}, func(env *testEnv) {
		env.revokePermissions("locked", func(string, string) bool { return true })
		env.publishMessage(deployment.ScaleDown, `{"all":true}`)
		env.publishMessage(deployment.ScaleUp, `{"cluster":"typo"}`)
		env.advanceUntil("Mon 12:20")
		env.expectNodeCounts(dev, "main", 0)
		if rejected := env.listRecords(audit.Request, audit.Rejected); len(rejected) != 1 || !strings.Contains(rejected[0].Error, "project locked") {
			env.Errorf("the rejections are %+v", rejected)
		}
		if n := env.Cloud.GetCallCounts()[emulator.CallKey{Caller: sandbox.GetServiceAccount(deployment.ScaleDown), Method: "container.ListClusters"}]; n != 4 {
			env.Errorf("%d listings, expected two for the tick and two for one delivery of the request", n)
		}
	})
}

func TestSleepHoldAppliesAgainAfterWakeHoldExpires(t *testing.T) {
	t.Parallel()
	runScenario(t, envOptions{}, func(env *testEnv) {
		env.publishMessage(deployment.ScaleDown, `{"cluster":"dev","for":"10d"}`)
		env.advanceUntil("Tue 10:00")
		env.expectNodeCounts(dev, "main", 0)
		env.expectCommand("wake dev --for 2h --wait", 0)
		env.expectNodeCounts(dev, "main", 3)
		env.advanceUntil("Tue 12:40")
		env.expectNodeCounts(dev, "main", 0)
		for _, to := range []deployment.Function{deployment.ScaleDown, deployment.ScaleUp} {
			env.publishMessage(to, `{"cluster":"dev","resume":true}`)
			time.Sleep(3 * time.Minute) // no tick is delivered in this interval
			env.expectRestored(dev)
			env.publishMessage(deployment.ScaleDown, `{"cluster":"dev"}`)
			time.Sleep(3 * time.Minute)
			env.expectPhase(dev, state.Asleep)
		}
	})
}

func TestRequestForAFleetIsFannedOut(t *testing.T) {
	t.Parallel()
	clusters, projects := newFleet(2, 55)
	runScenario(t, envOptions{clusters: clusters, config: newLabelConfig("", projects...)}, func(env *testEnv) {
		env.advanceUntil("Mon 12:05")
		env.publishMessage(deployment.ScaleDown, `{"schedule":"berlin","reason":"offsite"}`)
		env.advanceUntil("Mon 12:08")
		for _, c := range clusters {
			env.expectNodeCounts(c.FullName(), "main", 0)
		}
		env.expectEachChangeRecordedOnce()
		if r := env.listRecords(audit.Resize, audit.Succeeded)[0]; r.Cause != audit.ByRequest || r.Reason != "offsite" || r.RequestID == "" {
			env.Errorf("the record's origin is %+v", r.Origin)
		}
	})
}

func TestDryRunsRecordThePlanAndChangeNothing(t *testing.T) {
	t.Parallel()
	clusters := []emulator.Cluster{newDevCluster(dev, emulator.NewPool("main", 3).WithAutoscaling(1, 5))}
	listPlannedActions := func(env *testEnv) (actions []string) {
		records, err := env.ListRecords()
		env.expectNoError(err)
		for _, r := range records {
			if r.Outcome == audit.DryRun {
				actions = append(actions, string(r.Action))
			}
		}
		return actions
	}
	t.Run("request", func(t *testing.T) {
		runScenario(t, envOptions{clusters: clusters}, func(env *testEnv) {
			env.Cloud.SetDeliveryPolicy(func(emulator.Message) []time.Duration { return []time.Duration{0, time.Minute} })
			env.publishMessage(deployment.ScaleUp, `{"cluster":"dev","for":"12h"}`)
			env.expectNoChangesDuring(func() {
				env.advanceUntil("Mon 12:05")
				env.publishMessage(deployment.ScaleDown, `{"cluster":"dev","dry_run":true}`)
				env.advanceUntil("Mon 23:00") // the dry run has not cancelled the wake request
			})
			env.expectSubstrings("planned actions", listPlannedActions(env), strings.Fields("autoscaling resize sleep"))
		})
	})
	t.Run("target", func(t *testing.T) {
		runScenario(t, envOptions{clusters: clusters, config: newLabelConfig("dry_run: true", "pay-dev")}, func(env *testEnv) {
			env.expectNoChangesDuring(func() { env.advanceUntil("Tue 12:00") })
			env.expectSubstrings("planned actions", listPlannedActions(env), strings.Fields("autoscaling resize sleep resize autoscaling wake"))
			env.advanceUntil("Tue 21:10")
			env.expectNoError(env.SetConfig(newLabelConfig("", "pay-dev")))
			env.advanceUntil("Tue 21:40")
			env.expectNodeCounts(dev, "main", 0)
		})
	})
}

func TestRepeatedSleepIsNoTransition(t *testing.T) {
	t.Parallel()
	clusters := []emulator.Cluster{newDevCluster(dev,
		emulator.NewPool("main", 3).WithAutoscaling(1, 5), emulator.NewPool("system", 2), emulator.NewPool("ssd", 1).WithLocalSSD(),
	).WithNAP()}
	config := newNameConfig(dev, "schedule: sandbox, pools: {system: {night_size: 1}}")
	forEachBehavior(t, envOptions{start: "Mon 19:30", clusters: clusters, config: config}, func(env *testEnv) {
		env.advanceUntil("Mon 21:05")
		asleepSince := env.readState(dev).EndedAt
		env.expectNoChangesDuring(func() {
			env.expectCommand("sleep dev --wait", 0)
			env.expectCommand("sleep dev --direct", 0)
			env.publishMessage(deployment.ScaleDown, `{"all":true}`)
			env.advanceUntil("Tue 21:00") // includes the next sleep_at
		})
		if actual, count := env.readState(dev).EndedAt, len(env.listRecords(audit.Sleep, audit.Succeeded)); !actual.Equal(asleepSince) || count != 1 {
			env.Errorf("asleep since %s with %d sleep records, expected %s and 1", actual, count, asleepSince)
		}
		if count := len(env.listRecords(audit.Request, audit.Accepted)); count != 3 {
			env.Errorf("%d request records, expected 3", count)
		}
		// The requests are complete, so they do not undo a later external resize.
		env.expectNoError(env.Cloud.NewActor(owner).Resize(dev, "system", 2))
		env.expectNoChangesDuring(func() { env.advanceUntil("Tue 22:05") })
		env.expectCommand("sleep dev --wait", 0)
		env.expectNodeCounts(dev, "system", 1)
		env.expectCommand("wake dev --direct", 0)
		env.expectRestored(dev)
	})
}
