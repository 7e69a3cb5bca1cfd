package emulator_test

import (
	"testing"
	"testing/synctest"
	"time"

	"example.com/curfew/internal/emulator"
)

func TestManualClockRunsAfterStartClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		env := newTestEnv(t, emulator.Options{Time: emulator.ManualTime})
		env.expectNoError(env.AddClusters(newDevCluster(emulator.NewPool("main", 1))))
		start := env.Now()
		advanceTime(time.Hour)
		env.StartClock(emulator.DefaultTimings().WithSpeedup(40))
		env.resizeMainPool(0)
		advanceTime(3 * time.Second)
		env.expectEqual("elapsed time", env.Now().Sub(start), 3*time.Second)
		env.expectEqual("running nodes", env.CountRunningNodes(dev), 0)
	})
}
