package cli_test

import (
	"testing"
	"testing/synctest"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/sandbox"
)

// runWithClockSkew runs test with the local clock an hour ahead of Google's, and an hour behind.
// Google's time starts at 19:00 on a Tuesday in Berlin.
func runWithClockSkew(t *testing.T, test func(*testEnv)) {
	for name, skew := range map[string]time.Duration{"local clock ahead": time.Hour, "local clock behind": -time.Hour} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				start := time.Date(2027, time.January, 5, 18, 0, 0, 600e6, time.UTC)
				time.Sleep(time.Until(start.Add(skew)))
				env := newTestEnv(t, emulator.Options{Time: emulator.OffsetTime, Start: start}, sandbox.DeployOptions{})
				env.expectNoError(env.SetConfig(officeConfig))
				time.Sleep(70 * time.Second)
				test(env)
			})
		})
	}
}

func TestWakeAfterDirectSleepSucceedsDespiteClockSkew(t *testing.T) {
	runWithClockSkew(t, func(env *testEnv) {
		env.expectCommand(0, "status dev", `Desired +awake`)
		env.expectCommand(0, "sleep dev --direct")
		env.expectNodeCount(devCluster, 0)
		env.expectCommand(0, "wake dev --for 2h", `will be awake until Tue 21:0\d CET`)
		time.Sleep(5 * time.Minute)
		env.expectNodeCount(devCluster, 9)

		records, err := env.ListRecords()
		env.expectNoError(err)
		for _, record := range records {
			if age := env.Cloud.Now().Sub(record.Time); age < 0 || age > 15*time.Minute {
				env.t.Errorf("the %s record has the time %v, but Google's time is %v", record.Action, record.Time, env.Cloud.Now())
			}
		}
	})
}

func TestDirectRequestFollowsUndeliveredRequestDespiteClockSkew(t *testing.T) {
	runWithClockSkew(t, func(env *testEnv) {
		env.Cloud.SetDeliveryPolicy(func(emulator.Message) []time.Duration { return []time.Duration{30 * time.Second} })
		env.expectCommand(0, "wake dev --for 3h")
		env.expectCommand(0, "sleep dev --direct")
		time.Sleep(5 * time.Minute)
		env.expectNodeCount(devCluster, 0)
		env.expectCommand(0, "wake dev --direct --for 30m", `awake until Tue 19:38 CET, 9 nodes running`)
	})
}
