package scenario

import (
	"sync"
	"testing"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/emulator/kubernetes"
	"example.com/curfew/shared/state"
)

func TestCrashBeforeAndAfterEveryCallLosesNoReplicaCount(t *testing.T) {
	t.Parallel()
	calls := runWorkloadCycleWithCrash(t, &crashInjector{})
	if len(calls) < 50 {
		t.Fatalf("a sleep and a wake made only %d calls", len(calls))
	}
	isList := func(call emulator.Call) bool { return call.Service() == "kubernetes" && !call.Write }
	for i, call := range calls {
		// A crash after a read has the same effect as one before it, and the lists of one observation are concurrent.
		for _, isAfterCall := range []bool{false, true} {
			if isAfterCall && !call.Write || isList(call) && isList(calls[i-1]) || t.Failed() {
				continue
			}
			injector := &crashInjector{callNumber: int64(i + 1), afterCall: isAfterCall}
			if runWorkloadCycleWithCrash(t, injector); injector.crashedCall.Load() == nil {
				t.Errorf("call %d of %d was not made again", i+1, len(calls))
			}
		}
	}
}

// runWorkloadCycleWithCrash returns the calls that the cycle has made.
func runWorkloadCycleWithCrash(t *testing.T, injector *crashInjector) (calls []emulator.Call) {
	var mu sync.Mutex
	objects := []kubernetes.Object{webDeployment, kubernetes.NewCronJob("shop", "export", "0 0 * * *")}
	runWorkloadScenario(t, workloadOptions{objects: objects, fastOperations: true}, func(env workloadEnv) {
		// Ticks are delivered only after the crash, so that every counted call belongs to a request.
		env.Cloud.SetTickFilter(func(string, time.Time) bool { return injector.crashedCall.Load() != nil })
		env.Cloud.SetFaultInjector(func(call emulator.Call) emulator.Fault {
			mu.Lock()
			defer mu.Unlock()
			calls = append(calls, call)
			return injector.injectFault(call)
		})
		env.runSleep()
		env.expectReplicas(0, webDeployment)
		env.runWake()
		env.expectReplicas(3, webDeployment)
		env.expectWriteOrder("export", "web", "web", "export")
		env.expectEachWriteRecordedOnce()
		env.expectWorkloadDifferences(nil)
		if call := injector.crashedCall.Load(); call != nil && env.Failed() {
			env.Logf("crashed at call %d (afterCall=%t): %s %s", injector.callNumber, injector.afterCall, call.Method, call.Resource)
		}
	})
	return calls
}

func TestDelayedScaleDownDoesNotOutlastWake(t *testing.T) {
	t.Parallel()
	for name, wakeDelay := range map[string]time.Duration{"before the resend": 10 * time.Second, "after the resend": 2 * time.Minute} {
		t.Run(name, func(t *testing.T) {
			runWorkloadScenario(t, workloadOptions{objects: []kubernetes.Object{webDeployment}}, func(env workloadEnv) {
				env.Cloud.SetFaultInjector(func(call emulator.Call) emulator.Fault {
					if call.Method == "kubernetes.deployments/scale.patch" {
						return emulator.Fault{Kind: emulator.FaultApplyLate, Delay: 4 * time.Minute}
					}
					return emulator.Fault{}
				})
				env.requestSleep()
				time.Sleep(5 * time.Second)
				env.Cloud.SetFaultInjector(nil)
				time.Sleep(wakeDelay)
				env.requestWake()
				time.Sleep(5 * time.Second)
				env.waitForPhase(dev, state.Awake)
				for range 10 {
					env.expectReplicas(3, webDeployment)
					time.Sleep(30 * time.Second)
				}
				env.expectWriteOrder("web", "web")
				env.expectEachWriteRecordedOnce()
			})
		})
	}
}
