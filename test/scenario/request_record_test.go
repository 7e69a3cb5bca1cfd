package scenario

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/request"
	"example.com/curfew/shared/state"
)

type testRequest struct {
	topic deployment.Function
	keys  string
}

// publishWithDelays publishes a request from actor, and delivers it once after each of delays.
func (env *testEnv) publishWithDelays(r testRequest, actor string, delays ...time.Duration) {
	env.Helper()
	env.Cloud.SetDeliveryPolicy(func(m emulator.Message) []time.Duration {
		if m.Topic == sandbox.Project.Topic(r.topic) && strings.Contains(string(m.Data), `{"actor"`) {
			return delays
		}
		return []time.Duration{0}
	})
	env.publishMessage(r.topic, fmt.Sprintf(`{"actor":%q,%s}`, actor, r.keys))
	time.Sleep(time.Second)
	env.Cloud.SetDeliveryPolicy(nil)
}

// expectRequestRecords checks the actor, outcome and end time of every request record, and that the sequence has no gap.
func (env *testEnv) expectRequestRecords(expected ...string) {
	env.Helper()
	records, err := env.ListRecords()
	env.expectNoError(err)
	var actual []string
	for _, r := range records {
		if r.Action == audit.Request {
			until := strings.Replace(r.Until.In(berlin).Format("Mon 15:04"), time.Time{}.In(berlin).Format("Mon 15:04"), "-", 1)
			actual = append(actual, fmt.Sprint(r.Actor, " ", r.Outcome, " ", until))
		}
	}
	if slices.Sort(actual); !slices.Equal(actual, expected) {
		env.Errorf("request records %q, expected %q", actual, expected)
	}
	env.expectCommand("history --verify", 0)
}

func TestEachRequestHasOneRecordInAnyDeliveryOrder(t *testing.T) {
	t.Parallel()
	wake := func(keys string) testRequest { return testRequest{deployment.ScaleUp, `"cluster":"dev"` + keys} }
	sleep := func(keys string) testRequest { return testRequest{deployment.ScaleDown, keys} }
	for name, test := range map[string]struct {
		first, second       testRequest
		firstEnd, secondEnd string
		phase               state.Phase
	}{
		"superseded":              {wake(`,"for":"4h"`), wake(`,"for":"6h"`), "Mon 16:05", "Mon 18:05", state.Awake},
		"superseded, default end": {wake(""), wake(""), "Mon 20:00", "Mon 20:00", state.Awake},
		"expired on arrival":      {wake(`,"for":"1m"`), wake(`,"for":"2m"`), "Mon 12:06", "Mon 12:07", state.Awake},
		"cancelled by a sleep":    {wake(`,"for":"4h"`), sleep(`"cluster":"dev"`), "Mon 16:05", "Tue 06:45", state.Asleep},
		"cancelled by sleep all":  {wake(""), sleep(`"all":true`), "Mon 20:00", "Tue 06:45", state.Asleep},
		"cancelled by a resume":   {sleep(`"cluster":"dev"`), wake(`,"resume":true`), "Tue 06:45", "-", state.Awake},
		"two resumes":             {wake(`,"resume":true`), wake(`,"resume":true`), "-", "-", state.Awake},
		"both stay active":        {wake(`,"for":"6h"`), wake(`,"for":"4h"`), "Mon 18:05", "Mon 16:05", state.Awake},
	} {
		for order, firstDelay := range map[string]time.Duration{"in order": 0, "reversed": 5 * time.Minute} {
			t.Run(name+", "+order, func(t *testing.T) {
				runScenario(t, envOptions{fastOperations: true}, func(env *testEnv) {
					env.advanceUntil("Mon 12:05")
					// The duplicates arrive while the record is in the outbox, and after it has left.
					env.publishWithDelays(test.first, "first", firstDelay, firstDelay+1500*time.Millisecond, 20*time.Minute)
					env.publishWithDelays(test.second, "second", 0, 0, 15*time.Minute)
					env.advanceUntil("Mon 12:31")
					env.expectRequestRecords("first accepted "+test.firstEnd, "second accepted "+test.secondEnd)
					env.expectPhase(dev, test.phase)
				})
			})
		}
	}
}

func TestSupersededRequestIsRecordedAfterAuditOutage(t *testing.T) {
	t.Parallel()
	runScenario(t, envOptions{}, func(env *testEnv) {
		env.advanceUntil("Mon 12:05")
		env.Triggers[deployment.Audit].SetRetry(false)
		env.Triggers[deployment.Audit].SetUnavailable(true)
		env.publishWithDelays(testRequest{deployment.ScaleUp, `"cluster":"dev","for":"1h"`}, "first", time.Minute, 10*time.Minute)
		env.publishWithDelays(testRequest{deployment.ScaleUp, `"cluster":"dev","for":"3h"`}, "second", 0, 10*time.Minute)
		env.advanceUntil("Mon 12:45")
		env.Triggers[deployment.Audit].SetUnavailable(false)
		env.advanceUntil("Mon 14:01")
		env.expectRequestRecords("first accepted Mon 13:05", "second accepted Mon 15:05")
	})
}

func TestDuplicateOfAcceptedRequestIsNotRejected(t *testing.T) {
	t.Parallel()
	runScenario(t, envOptions{}, func(env *testEnv) {
		env.publishWithDelays(testRequest{deployment.ScaleDown, `"cluster":"dev"`}, "first", 0, 20*time.Minute)
		env.advanceUntil("Mon 12:10")
		env.expectNoError(env.SetConfig("invalid"))
		env.advanceUntil("Mon 12:31")
		env.expectRequestRecords("first accepted Tue 06:45")
	})
}

func TestRequestOverHoldLimitIsRejectedOnce(t *testing.T) {
	t.Parallel()
	runScenario(t, envOptions{}, func(env *testEnv) {
		for i := range request.MaxHolds + 1 {
			env.publishWithDelays(testRequest{deployment.ScaleUp, fmt.Sprintf(`"cluster":"dev","for":"%dh"`, 100-i)}, "ci", 0, 10*time.Minute)
			time.Sleep(5 * time.Second)
		}
		env.advanceUntil("Mon 12:31")
		if accepted, rejected := len(env.listRecords(audit.Request, audit.Accepted)), len(env.listRecords(audit.Request, audit.Rejected)); accepted != request.MaxHolds || rejected != 1 {
			env.Errorf("%d accepted and %d rejected records, expected %d and 1", accepted, rejected, request.MaxHolds)
		}
		env.expectCommand("history --verify", 0)
	})
}

func TestRequestInBatchForDeletedOrUnselectedClusterIsRecorded(t *testing.T) {
	t.Parallel()
	const prod, deleted = "pay-dev/europe-west3-a/prod", "pay-dev/europe-west3-a/deleted"
	runScenario(t, envOptions{clusters: []emulator.Cluster{emulator.NewCluster(prod, emulator.NewPool("main", 3))}}, func(env *testEnv) {
		env.expectNoChangesDuring(func() {
			for range 2 {
				env.publishMessage(deployment.ScaleDown, fmt.Sprintf(
					`{"batch":{"clusters":[%q,%q],"request":{"id":"1","published":"2027-01-04T10:00:00Z","kind":"sleep","scope":{"all":true},"actor":"ci"}}}`, deleted, prod))
				time.Sleep(time.Minute)
			}
		})
		env.expectRequestRecords("ci rejected -", "ci rejected -")
	})
}
