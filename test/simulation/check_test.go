package simulation

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/request"
)

// TestEachCheckerCanFail plays a script that passes, then mutates the history or
// the script to simulate one kind of bug in curfew.
func TestEachCheckerCanFail(t *testing.T) {
	newBaseScript := func() *Script { return newScript(emulator.NewPool("main", 3).WithAutoscaling(1, 5)).withNAP() }
	newModifiedScript := func() *Script {
		return newBaseScript().withEvent("30m", Event{Kind: SetAutoscaling, Pool: "main", Value: 9})
	}
	newLateWakeScript := func() *Script { return newBaseScript().withFault("39m", "50m", "pubsub", errorResponse) }
	newResizedScript := func() *Script {
		return newBaseScript().withEvent("20m", Event{Kind: ResizePool, Pool: "main", Value: 5}).withRequest("25m", Request{Kind: request.KindSleep})
	}
	newDeletedStateScript := func() *Script {
		s := newBaseScript().withEvent("30m", Event{Kind: DeleteState})
		s.Configs, s.End = append(s.Configs, Config{From: parseOffset("20m")}), parseOffset("1h15m")
		return s
	}
	newComputeClassScript := func() *Script {
		s := newScript(emulator.NewPool("main", 3).WithComputeClass("spot")).withBehavior(emulator.Behavior{ComputeClassRejectsAutoprovisioned: true})
		s.Clusters[0] = s.Clusters[0].WithComputeClass("spot")
		return s
	}
	tests := []struct {
		name              string
		script            *Script
		mutate            func(*Run)
		expectedGuarantee Guarantee
		expectedMessage   string
	}{
		{"a skipped pool is modified", newBaseScript(), func(r *Run) { r.withEntry(Entry{Pools: map[string]PoolRule{"main": {Skip: true}}}) }, OptIn, "does not allow"},
		{"an unselected cluster is modified", newBaseScript(), func(r *Run) { r.Configs[0].Entries = nil }, OptIn, "does not allow"},
		{"a pool is deleted", newBaseScript(), func(r *Run) { findFirstResize(r, deployment.ScaleDown).Method = "container.DeleteNodePool" }, OptIn, "DeleteNodePool"},
		{"the snapshot has too few nodes", newBaseScript(), func(r *Run) { replaceInStates(r, `"europe-west3-b": 3`, `"europe-west3-b": 0`) }, SnapshotFirst, "snapshot has 3/0/3"},
		{"no snapshot is stored before the write", newBaseScript(), func(r *Run) { replaceInStates(r, `"main": {`, `"other": {`) }, SnapshotFirst, "no snapshot is stored"},
		{"a corrupt state object is overwritten", newBaseScript(), func(r *Run) {
			r.AppliedEvents = []Event{{At: parseOffset("30m"), Kind: TruncateState, Cluster: devCluster, For: time.Hour}}
		}, SnapshotFirst, "overwritten"},
		{"autoscaling stays disabled", newBaseScript(), func(r *Run) { getLastObservation(r).Pools[0].Autoscaling = nil }, ExactRestore, "autoscaling of pool main"},
		{"a field of auto-provisioning is lost", newBaseScript(), func(r *Run) { getLastObservation(r).Autoscaling.UnknownFields = nil }, ExactRestore, "auto-provisioning is"},
		{"too few nodes are restored", newBaseScript(), func(r *Run) { mutateWakeNodeChanges(r, func(n *emulator.NodeChange) { n.Target = 2 }) }, ExactRestore, "woke to 2/2/2"},
		{"a difference is not recorded", newBaseScript().withEntry(Entry{Pools: map[string]PoolRule{"main": {SizeOnly: true}}}), func(r *Run) {
			r.Records = slices.DeleteFunc(r.Records, func(record audit.Record) bool { return record.Action == audit.Difference })
		}, ExactRestore, "no difference record"},
		{"a rejected autoprovisioned flag is not recorded", newComputeClassScript(), func(r *Run) {
			r.Records = slices.DeleteFunc(r.Records, func(record audit.Record) bool { return record.Action == audit.Difference })
		}, ExactRestore, "lost its autoprovisioned flag"},
		{"status does not report nodes that run during the sleep", newBaseScript().withEvent("25m", Event{Kind: ResizePool, Pool: "main", Value: 2}), func(r *Run) {
			r.StatusSamples[2].NodeMismatch = nil
		}, AccurateStatus, "status reports asleep"},
		{"no VM boots", newBaseScript(), func(r *Run) { mutateWakeNodeChanges(r, func(n *emulator.NodeChange) { n.Running = 0 }) }, AwakeMeansReady, "0/0/0 of 3/3/3"},
		{"a drain is still running", newBaseScript(), func(r *Run) {
			r.Operations[slices.IndexFunc(r.Operations, func(op emulator.Operation) bool { return op.Type == "SET_NODE_POOL_SIZE" })].End = parseOffset("1h")
		}, AwakeMeansReady, "had not ended"},
		{"the wake is late without a fault", newLateWakeScript(), func(r *Run) { r.Faults, r.FaultWindows = nil, nil }, SleepUndone, "wake stalled"},
		{"the wake is late after the entry is removed", newLateWakeScript(), func(r *Run) {
			r.Faults, r.FaultWindows, r.Configs = nil, nil, append(r.Configs, Config{From: parseOffset("30m")})
		}, SleepUndone, "wake stalled"},
		{"a deleted state of a deselected cluster is not recovered", newDeletedStateScript(), func(r *Run) {
			r.Objects = slices.DeleteFunc(r.Objects, func(o emulator.ObjectWrite) bool { return o.Time.After(parseOffset("31m")) })
		}, SleepUndone, "wake stalled"},
		{"a hold is ignored", newBaseScript(), func(r *Run) { r.withRequest("5m", Request{Kind: request.KindWake, For: time.Hour}) }, AnyDelivery, "desired phase is awake"},
		{"a sleep request is ignored", newBaseScript(), func(r *Run) { r.withRequest("50m", Request{Kind: request.KindSleep}) }, AnyDelivery, "sleep stalled"},
		{"external autoscaling limits are overwritten", newModifiedScript(), func(r *Run) {
			for _, o := range r.Observations {
				if o.At.After(parseOffset("41m")) {
					o.Pools[0].Autoscaling.Max = 5
				}
			}
		}, ExternalChanges, "autoscaling of pool main"},
		{"a wake scales a pool down", newBaseScript(), func(r *Run) {
			i := slices.IndexFunc(r.Nodes, func(n emulator.NodeChange) bool { return n.Time.After(parseOffset("40m")) })
			r.Nodes = slices.Insert(r.Nodes, i, emulator.NodeChange{Time: parseOffset("30m"), Cluster: devCluster, Pool: "main", Zone: "europe-west3-a", Target: 5, By: externalUser})
		}, ExternalChanges, "scaled down from 5/0/0"},
		{"a sleep reverts an external resize", newResizedScript(), func(r *Run) { r.Requests = nil }, ExternalChanges, "reverts an external resize"},
		{"a record is missing", newBaseScript(), func(r *Run) { r.Records = r.Records[1:] }, Recorded, "has 0 records"},
		{"a request has no record", newResizedScript(), func(r *Run) {
			r.Records = slices.DeleteFunc(r.Records, isRequestRecord)
		}, Recorded, "request of 00:25:00 has 0 records"},
		{"a request is recorded twice", newResizedScript(), func(r *Run) {
			r.Records = append(r.Records, r.Records[slices.IndexFunc(r.Records, isRequestRecord)])
			r.Records[len(r.Records)-1].Seq = 0
		}, Recorded, "request of 00:25:00 has 2 records"},
		{"a record is duplicated", newBaseScript(), func(r *Run) { r.Records = append(r.Records, r.Records[0]) }, Recorded, "has 2 records"},
		{"a record has the wrong outcome", newBaseScript(), func(r *Run) { r.Records[0].Outcome = audit.Failed }, Recorded, "mismatched record"},
		{"a sleep continues with an invalid config", newBaseScript(), func(r *Run) { r.Configs[0].Invalid = true }, Uncertainty, "selection was undetermined"},
		{"a fault in another project delays the wake", newLateWakeScript(), func(r *Run) {
			moveFaults(r, "container.ListClusters", "projects/web-dev/locations/-")
		}, Uncertainty, "wake stalled"},
		{"a fault in the audit path delays the wake", newLateWakeScript(), func(r *Run) {
			moveFaults(r, "pubsub.Publish", sandbox.Project.Topic(deployment.Audit))
		}, Uncertainty, "wake stalled"},
		{"a fault window in which no call failed delays the wake", newLateWakeScript(), func(r *Run) { r.Faults = nil }, Uncertainty, "wake stalled"},
		{"a fault in another cluster delays the wake", newLateWakeScript(), func(r *Run) {
			r.Clusters = append(r.Clusters, emulator.NewCluster("pay-dev/europe-west3/other").WithNAP())
			r.Observations = slices.Insert(r.Observations, 0, Observation{At: r.Start, Cluster: r.Clusters[1]})
			moveFaults(r, "container.GetCluster", r.Clusters[1].FullName())
		}, Uncertainty, "wake stalled"},
		{"status shows nodes that do not run", newBaseScript(), func(r *Run) {
			r.StatusSamples[1].Pools[0].RunningSizes["europe-west3-a"] = 3
		}, AccurateStatus, "status shows 3/0/0 of 0/0/0"},
		{"the report overstates the savings", newBaseScript(), func(r *Run) { r.Report.Clusters[0].NodeHours *= 1.2 }, AccurateReport, "expected between"},
		{"the report understates the savings", newBaseScript(), func(r *Run) { r.Report.Clusters[0].NodeHours *= 0.8 }, AccurateReport, "expected between"},
		{"three times the saved size is restored", newBaseScript(), func(r *Run) {
			mutateWakeNodeChanges(r, func(n *emulator.NodeChange) { n.Target, n.Running = 9, 9 })
		}, ExactRestore, "woke to 9/9/9 nodes, expected at most 3/3/3"},
		{"a surplus is recorded although it could be removed", newBaseScript().withEntry(Entry{Pools: map[string]PoolRule{"main": {SizeOnly: true, FallbackSize: 9}}}), func(r *Run) {
			mutateWakeNodeChanges(r, func(n *emulator.NodeChange) { n.Target, n.Running = 9, 9 })
		}, ExactRestore, "expected at most 3/3/3"},
		{"the snapshot has too many nodes", newBaseScript(), func(r *Run) {
			replaceInStates(r, `"europe-west3-b": 3`, `"europe-west3-b": 4`)
		}, SnapshotFirst, "snapshot has 3/4/3 nodes, expected at most 3/3/3"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			run := expectGuarantees(t, test.script)
			test.mutate(run)
			violations := run.CheckGuarantees().Violations
			if !slices.ContainsFunc(violations, func(v Violation) bool {
				return v.Guarantee == test.expectedGuarantee && strings.Contains(v.Message, test.expectedMessage)
			}) {
				t.Errorf("expected a violation of %q containing %q, actual violations: %v", test.expectedGuarantee, test.expectedMessage, violations)
			}
		})
	}
}

func findFirstResize(r *Run, f deployment.Function) *emulator.Write {
	return &r.Writes[slices.IndexFunc(r.Writes, func(w emulator.Write) bool {
		return w.Caller == sandbox.GetServiceAccount(f) && w.Method == "container.SetNodePoolSize"
	})]
}

func isRequestRecord(r audit.Record) bool { return r.Action == audit.Request }

// moveFaults attributes every injected fault to another call.
func moveFaults(r *Run, method, resource string) {
	for i := range r.Faults {
		r.Faults[i].Method, r.Faults[i].Resource = method, resource
	}
}

func getLastObservation(r *Run) *Observation { return &r.Observations[len(r.Observations)-1] }

func replaceInStates(r *Run, old, replacement string) {
	for i, o := range r.Objects {
		r.Objects[i].Data = bytes.ReplaceAll(o.Data, []byte(old), []byte(replacement))
	}
}

func mutateWakeNodeChanges(r *Run, mutate func(*emulator.NodeChange)) {
	for i, n := range r.Nodes {
		if n.Time.After(parseOffset("40m")) {
			mutate(&r.Nodes[i])
		}
	}
}

func TestTraceListsHistoryBeforeViolation(t *testing.T) {
	run := expectGuarantees(t, newScript(emulator.NewPool("main", 3)).withFault("10m", "10m10s", "container.SetNodePoolSize", droppedResponse))
	trace := run.FormatTrace(Violation{Cluster: devCluster, At: parseOffset("20m")}, 30)
	for _, expected := range []string{"phase: sleeping", "main: response dropped", "curfew-scaledown resizes main to 0", "target size of main is 0/0/0"} {
		if !strings.Contains(trace, expected) {
			t.Errorf("the trace does not contain %q:\n%s", expected, trace)
		}
	}
	if strings.Contains(trace, "waking") {
		t.Errorf("the trace continues past the violation:\n%s", trace)
	}
}
