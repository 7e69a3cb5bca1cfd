package simulation

import (
	"testing"
	"time"

	"example.com/curfew/internal/emulator"
)

const devCluster = "projects/pay-dev/locations/europe-west3/clusters/dev"

// parseOffset returns the time at an offset, such as "1h2m", from the start of a directed test.
func parseOffset(offset string) time.Time {
	d, err := time.ParseDuration(offset)
	if err != nil {
		panic(err)
	}
	return time.Date(2027, time.January, 11, 0, 0, 0, 0, time.UTC).Add(d)
}

// newScript returns a script in which devCluster sleeps from offset 10m to 40m.
func newScript(pools ...emulator.Pool) *Script {
	return &Script{
		Start: parseOffset("0s"), End: parseOffset("1h10m"),
		Clusters:  []emulator.Cluster{emulator.NewCluster(devCluster, pools...)},
		Schedules: []Schedule{{Name: "office", Zone: time.UTC, WindowStart: 40 * time.Minute, WindowEnd: 10*time.Minute + Day}},
		Configs:   []Config{{From: parseOffset("0s"), Entries: map[string]Entry{devCluster: {Schedule: "office"}}}},
	}
}

func (s *Script) withEntry(e Entry) *Script {
	e.Schedule = "office"
	s.Configs[0].Entries = map[string]Entry{devCluster: e}
	return s
}

func (s *Script) withNAP() *Script {
	s.Clusters[0] = s.Clusters[0].WithNAP()
	return s
}

func (s *Script) withBehavior(b emulator.Behavior) *Script {
	s.Behavior = b
	return s
}

func (s *Script) withEvent(offset string, e Event) *Script {
	e.At, e.Cluster = parseOffset(offset), devCluster
	s.Events = append(s.Events, e)
	return s
}

func (s *Script) withRequest(offset string, r Request) *Script {
	r.At, r.Cluster, r.Delays = parseOffset(offset), devCluster, []time.Duration{0}
	s.Requests = append(s.Requests, r)
	return s
}

// withFault injects fault into every call that matches methodPrefix between two offsets.
func (s *Script) withFault(from, to, methodPrefix string, fault emulator.Fault) *Script {
	s.FaultWindows = append(s.FaultWindows, FaultWindow{Interval: Interval{parseOffset(from), parseOffset(to)}, Kind: FixedFault, MethodPrefix: methodPrefix, Rate: 1, Fault: fault})
	return s
}

var (
	errorResponse   = emulator.Fault{Kind: emulator.FaultError}
	droppedResponse = emulator.Fault{Kind: emulator.FaultDropResponse}
)

func newDelayedWrite(delay time.Duration) emulator.Fault {
	return emulator.Fault{Kind: emulator.FaultApplyLate, Delay: delay}
}

// expectGuarantees plays s, and fails the test if a guarantee is violated or the script's events and faults do not occur.
func expectGuarantees(t *testing.T, s *Script) *Run {
	t.Helper()
	run := playScript(t, s)
	result := expectNoViolations(t, run)
	if result.ClusterNights == 0 || len(run.AppliedEvents) != len(s.Events) || len(run.Faults) < len(s.FaultWindows) {
		t.Errorf("the script was not fully exercised: %d cluster-nights, %d of %d events applied, %d faults in %d windows",
			result.ClusterNights, len(run.AppliedEvents), len(s.Events), len(run.Faults), len(s.FaultWindows))
	}
	return run
}

func expectFinalSizes(t *testing.T, run *Run, pool, expected string) {
	t.Helper()
	if targets, _ := run.buildClusterHistories()[0].getSizes(pool, run.End); targets.String() != expected {
		t.Errorf("pool %s ends with %s nodes, expected %s", pool, targets, expected)
	}
}
