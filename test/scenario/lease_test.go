package scenario

import (
	"bytes"
	"sync/atomic"
	"testing"
	"time"

	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/clock"
	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/request"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/state"
)

// pausingClock calls maybePause before it returns the time, which simulates a suspended process.
type pausingClock struct {
	clock.Clock
	maybePause func()
}

func (c pausingClock) Now() time.Time {
	c.maybePause()
	return c.Clock.Now()
}

func TestInvocationSendsNoChangeAfterItsLeaseExpired(t *testing.T) {
	t.Parallel()
	runScenario(t, envOptions{}, func(env *testEnv) {
		env.advanceUntil("Mon 12:05")
		env.deliverAllTicks.Store(true)
		services, err := env.NewServices(env.Context(), "on-call@example.com")
		env.expectNoError(err)
		var hasPaused atomic.Bool
		services.Clock = pausingClock{services.Clock, func() {
			// Pause between storing the scale-down and sending it, until another invocation has completed a wake.
			if object, _ := env.Cloud.GetObject(sandbox.Project.StateBucket(), devStateObject); bytes.Contains(object.Data, []byte(`"pending"`)) && !hasPaused.Swap(true) {
				_, err := env.Publish(deployment.ScaleUp, `{"cluster":"dev"}`)
				if err != nil {
					env.Error(err)
				}
				time.Sleep(30 * time.Minute)
			}
		}}
		ref, err := cluster.Parse(dev)
		env.expectNoError(err)
		sleep := request.Request{ID: "1", Published: time.Now().Add(-time.Second), Kind: request.KindSleep, Scope: request.Scope{Cluster: ref.Name}}
		env.expectNoChangesDuring(func() {
			env.expectNoError(services.NewController().RunDirect(env.Context(), &sleep, []resource.Ref{{Cluster: ref}}))
			env.advanceUntil("Mon 12:45")
		})
		if !hasPaused.Load() {
			env.Error("the invocation stored no pending change")
		}
		env.expectNodeCounts(dev, "main", 3)
		env.expectRestored(dev)
	})
}

func TestWakeRequestTakesOverLeaseAndInterruptsSleep(t *testing.T) {
	t.Parallel()
	runScenario(t, envOptions{}, func(env *testEnv) {
		env.advanceUntil("Mon 12:05")
		env.publishMessage(deployment.ScaleDown, `{"cluster":"dev"}`)
		time.Sleep(20 * time.Second)
		if lease := env.readState(dev).Lease; !lease.Until.After(time.Now()) {
			env.Fatalf("the sleep holds no lease: %+v", lease)
		}
		env.publishMessage(deployment.ScaleUp, `{"cluster":"dev"}`)
		time.Sleep(5 * time.Second)
		env.expectPhase(dev, state.Waking)
		env.advanceUntil("Mon 12:31")
		env.expectRestored(dev)
		if count := len(env.listRecords(audit.Sleep, audit.Interrupted)); count != 1 {
			env.Errorf("%d records of an interrupted sleep, expected 1", count)
		}
	})
}
