package bench

import (
	"fmt"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/state"
)

// testEnv is an emulated fleet managed by a curfew deployment.
type testEnv struct {
	fleetVerifier
	*sandbox.Deployment
	t     *testing.T
	meter *meter
}

func newTestEnv(t *testing.T, f fleetSpec, schedule string, o emulator.Options) testEnv {
	env := testEnv{fleetVerifier: newFleetVerifier(t, f, o), t: t}
	var err error
	env.Deployment, err = sandbox.Deploy(t.Context(), env.cloud, sandbox.DeployOptions{})
	expectNoError(t, err)
	env.meter = newMeter(env.cloud)
	expectNoError(t, env.SetConfig(f.buildConfig(schedule)))
	env.waitForPhase(state.Awake)
	return env
}

// runInFakeTime calls run in a synctest bubble, whose clock starts on a Saturday at 00:00 UTC.
func runInFakeTime(t *testing.T, f fleetSpec, schedule string, locks emulator.LockScope, run func(testEnv)) {
	synctest.Test(t, func(t *testing.T) {
		run(newTestEnv(t, f, schedule, emulator.Options{Timings: getModelTimings(), Behavior: emulator.Behavior{LockScope: locks}}))
	})
}

// waitForPhase advances time until every cluster is in phase and has no pending work.
func (env testEnv) waitForPhase(phase state.Phase) {
	for deadline := env.cloud.Now().Add(3 * time.Hour); env.countIdleTargets(phase) < len(env.originalSettings); env.cloud.Advance(20 * time.Second) {
		if env.cloud.Now().After(deadline) {
			env.t.Fatalf("only %d of %d clusters are %s", env.countIdleTargets(phase), len(env.originalSettings), phase)
		}
	}
}

func (env testEnv) countIdleTargets(phase state.Phase) (n int) {
	for _, object := range env.cloud.ListObjects(sandbox.Project.StateBucket(), "clusters/") {
		if s, _ := state.DecodeSummary(object.Metadata); s.Phase == phase && s.OldestRecordAt.IsZero() && s.RecheckAt.IsZero() {
			n++
		}
	}
	return n
}

// transitionResult is one sleep or wake, timed from the request's delivery or the scheduled time.
type transitionResult struct {
	usage
	firstWriteDelay              time.Duration
	duration                     time.Duration // until the last VM is deleted or running
	totalDuration                time.Duration // until the last operation has ended too
	acceptedCount, rejectedCount int           // GKE writes
}

func (t transitionResult) String() string {
	return fmt.Sprintf("%d calls, %d GKE writes accepted and %d rejected, total invocation time %s", t.countCalls(), t.acceptedCount, t.rejectedCount, formatDuration(t.sumDurations()))
}

// measureRequest publishes data and measures the resulting transition of the fleet.
func (env testEnv) measureRequest(dir direction, data string) transitionResult {
	return env.measureTransition(dir, func() { env.publishRequest(dir, data) })
}

func (env testEnv) publishRequest(dir direction, data string) {
	_, err := env.Publish(dir.getFunction(), data)
	expectNoError(env.t, err)
}

// measureScheduledTransition advances to time at and measures the transition scheduled then.
func (env testEnv) measureScheduledTransition(dir direction, at time.Time) transitionResult {
	if !env.cloud.Now().Before(at) {
		env.t.Fatalf("the previous transition ended after %s", at)
	}
	env.cloud.AdvanceTo(at)
	return env.measureTransition(dir, func() {})
}

func (env testEnv) measureTransition(dir direction, begin func()) transitionResult {
	env.meter.collectUsage()
	start := env.cloud.Now()
	begin()
	env.waitForPhase(dir.getPhase())
	end, reached := env.getCompletionTime(dir)
	if !reached {
		env.t.Fatalf("the state reports a completed %s, but the VM counts differ from their targets", dir)
	}
	if dir == directionWake {
		if found := env.listDifferences(); len(found) > 0 {
			env.t.Fatalf("state after the wake differs from the original: %.10q", found)
		}
	}
	t := transitionResult{usage: env.meter.collectUsage(), duration: end.Sub(start), totalDuration: env.getLastChangeTime().Sub(start)}
	t.firstWriteDelay, t.acceptedCount, t.rejectedCount = env.countWritesSince(start)
	return t
}

func (verifier fleetVerifier) countWritesSince(start time.Time) (first time.Duration, accepted, refused int) {
	for _, write := range verifier.cloud.GetHistory().Writes {
		switch {
		case write.Time.Before(start) || write.Service() != "container":
		case write.Status != http.StatusOK:
			refused++
		default:
			if accepted++; accepted == 1 {
				first = write.Time.Sub(start)
			}
		}
	}
	return first, accepted, refused
}
