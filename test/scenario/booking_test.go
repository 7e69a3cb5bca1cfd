package scenario

import (
	"testing"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/state"
)

func TestBookedWakeIsReadyAtItsStart(t *testing.T) {
	t.Parallel()
	runScenario(t, envOptions{start: "Mon 22:00", fastOperations: true}, func(env *testEnv) {
		env.deliverAllTicks.Store(true)
		env.publishMessage(deployment.ScaleUp, `{"cluster":"dev","from":"2027-01-04T22:20:00+01:00","for":"5m"}`)
		env.advanceUntil("Mon 22:04")
		env.expectPhase(dev, state.Asleep)
		env.expectNoError(env.SetConfig("targets: [")) // the booking needs no config
		env.advanceUntil("Mon 22:07")
		env.expectRestored(dev)
		if wakes := env.listRecords(audit.Wake, audit.Succeeded); len(wakes) != 1 || wakes[0].ReadyBy.In(berlin).Format("15:04") != "22:20" {
			env.Errorf("the wakes are %+v, expected one that is due at 22:20", wakes)
		}
	})
}

func TestCancelledBookingDoesNotWake(t *testing.T) {
	t.Parallel()
	runScenario(t, envOptions{start: "Mon 22:00", fastOperations: true}, func(env *testEnv) {
		env.deliverAllTicks.Store(true)
		id, err := env.Publish(deployment.ScaleUp, `{"cluster":"dev","from":"2027-01-04T22:20:00+01:00"}`)
		env.expectNoError(err)
		env.advanceUntil("Mon 22:03")
		env.publishMessage(deployment.ScaleUp, `{"cluster":"dev","cancel":"`+id+`"}`)
		env.expectNoChangesDuring(func() { env.advanceUntil("Mon 22:08") })
		env.expectPhase(dev, state.Asleep)
	})
}
