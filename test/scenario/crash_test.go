package scenario

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/state"
)

// crashInjector kills the invocation that makes API call number callNumber of a sleep and wake cycle.
type crashInjector struct {
	callNumber  int64
	afterCall   bool
	callCount   atomic.Int64
	crashedCall atomic.Pointer[emulator.Call]
}

func (c *crashInjector) injectFault(call emulator.Call) emulator.Fault {
	if c.callCount.Add(1) != c.callNumber {
		return emulator.Fault{}
	}
	c.crashedCall.Store(&call)
	if c.afterCall {
		return emulator.Fault{Kind: emulator.FaultDropResponse, Kill: true}
	}
	return emulator.Fault{Kind: emulator.FaultError, Kill: true}
}

func TestCrashBeforeAndAfterEveryCall(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		cluster emulator.Cluster
		nodes   []int
	}{
		"autoscaled pool":          {newDevCluster(dev, emulator.NewPool("main", 4).WithAutoscaling(2, 6).WithInitialNodeCount(2)), []int{4}},
		"auto-provisioned cluster": {newDevCluster(dev, emulator.NewPool("main", 2).WithAutoprovisioning()).WithNAP(), []int{2}},
	} {
		for _, after := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s, after=%t", name, after), func(t *testing.T) {
				t.Parallel()
				for n, crashed := int64(1), true; crashed && !t.Failed(); n++ {
					c := &crashInjector{callNumber: n, afterCall: after}
					runScenario(t, envOptions{clusters: []emulator.Cluster{test.cluster}, config: newNameConfig(dev, ""), fastOperations: true}, func(env *testEnv) {
						env.runCycleWithCrash(c, test.nodes)
					})
					if crashed = c.crashedCall.Load() != nil; !crashed && n < 50 {
						t.Errorf("a sleep and a wake made only %d calls", n)
					}
				}
			})
		}
	}
}

// runCycleWithCrash checks that one crash delays a sleep and wake cycle but does not change its result.
func (env *testEnv) runCycleWithCrash(c *crashInjector, nodes []int) {
	env.advanceUntil("Mon 12:00")
	for _, transition := range []struct {
		function deployment.Function
		phase    state.Phase
		nodes    []int
	}{{deployment.ScaleDown, state.Asleep, []int{0}}, {deployment.ScaleUp, state.Awake, nodes}} {
		// Ticks are delivered only after the crash, so that every counted call belongs to the request.
		env.Cloud.SetTickFilter(func(string, time.Time) bool { return c.crashedCall.Load() != nil })
		env.Cloud.SetFaultInjector(c.injectFault)
		env.publishMessage(transition.function, `{"cluster":"dev"}`)
		for range 30 {
			time.Sleep(time.Minute)
			if s := env.readState(dev); s.Phase == transition.phase && len(s.NodePools.Pending)+len(s.Outbox.Records) == 0 && s.NodePools.RecheckAt.IsZero() {
				break
			}
			env.Cloud.SetTickFilter(nil)
		}
		env.expectPhase(dev, transition.phase)
		env.expectNodeCounts(dev, "main", transition.nodes...)
	}
	env.expectRestored(dev)
	env.expectDifferences()
	env.expectEachChangeRecordedOnce()
	if call := c.crashedCall.Load(); call != nil {
		env.expectWorkResumed(*call)
		if env.Failed() {
			env.Logf("crashed at call %d: %s %s", c.callNumber, call.Method, call.Resource)
		}
	}
}

// expectWorkResumed checks that, if the crashed invocation held the lease, another one took over within 3 minutes.
func (env *testEnv) expectWorkResumed(crash emulator.Call) {
	leased := false
	for _, write := range env.Cloud.GetHistory().Objects {
		if write.Bucket != sandbox.Project.StateBucket() || write.Name != devStateObject {
			continue
		}
		if write.Invocation == crash.Invocation {
			leased = strings.Contains(string(write.Data), `"lease"`)
		} else if leased {
			if gap := write.Time.Sub(crash.Time); gap > 3*time.Minute {
				env.Errorf("work resumed %s after the crash", gap)
			}
			return
		}
	}
}
