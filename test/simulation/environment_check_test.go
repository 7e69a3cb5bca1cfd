package simulation

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/emulator/kubernetes"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/request"
)

const directedProject = "pay-dev"

var (
	directedDatabase   = Resource{Kind: KindDatabase, Project: directedProject, Name: "db", Value: 1}
	directedVM         = Resource{Kind: KindVM, Project: directedProject, Name: "bastion", Value: 1}
	directedDeployment = Resource{Kind: KindDeployment, Project: directedProject, Namespace: "shop", Name: "api", Value: 3}
	directedPreview    = Resource{Kind: KindDeployment, Project: directedProject, Namespace: "preview", Name: "web", Value: 2}
)

// newEnvironmentScript returns a script in which a cluster and its namespace target sleep from offset 15m to 40m.
func newEnvironmentScript() *EnvironmentScript {
	return &EnvironmentScript{
		Script: &Script{
			Timings: newEnvironmentTimings(), Start: parseOffset("0s"), End: parseOffset("1h5m"), Configs: []Config{{From: parseOffset("0s")}},
			Schedules: []Schedule{{Name: "office", Zone: time.UTC, WindowStart: 40 * time.Minute, WindowEnd: 15*time.Minute + Day}},
		},
		Environments: []Environment{{
			Project: directedProject, Schedule: "office", Namespaces: []NamespaceEntry{{"preview", "office"}},
			Cluster:   new(emulator.NewCluster(directedProject+"/"+zonalLocation+"/dev", emulator.NewPool("main", 2))),
			Resources: []Resource{directedDatabase, directedVM, directedDeployment, directedPreview},
		}},
	}
}

// clone returns a copy whose slices a test can modify. Their elements are shallow copies.
func (r *EnvironmentRun) clone() *EnvironmentRun {
	run, script, base := *r, *r.EnvironmentScript, *r.Script
	run.EnvironmentScript, script.Script = &script, &base
	script.Environments = slices.Clone(script.Environments)
	script.Environments[0].Resources = slices.Clone(script.Environments[0].Resources)
	run.Writes, run.Objects, run.Nodes, run.Instances = slices.Clone(r.Writes), slices.Clone(r.Objects), slices.Clone(r.Nodes), slices.Clone(r.Instances)
	run.Samples, run.Records = slices.Clone(r.Samples), slices.Clone(r.Records)
	run.WorkloadChanges = map[string][]kubernetes.Change{directedProject: slices.Clone(r.WorkloadChanges[directedProject])}
	return &run
}

func (r *EnvironmentRun) replaceInStates(old, replacement string) {
	for i := range r.Objects {
		r.Objects[i].Data = bytes.ReplaceAll(r.Objects[i].Data, []byte(old), []byte(replacement))
	}
}

func (r *EnvironmentRun) findWrite(caller, resourceName string) *emulator.Write {
	return &r.Writes[slices.IndexFunc(r.Writes, func(w emulator.Write) bool {
		return w.Caller == caller && strings.HasSuffix(w.Resource, "/"+resourceName)
	})]
}

func (r *EnvironmentRun) findWorkloadChange(caller string, workload Resource) *kubernetes.Change {
	changes := r.WorkloadChanges[directedProject]
	return &changes[slices.IndexFunc(changes, func(c kubernetes.Change) bool { return c.By == caller && c.Ref.Name == workload.Name })]
}

func (r *EnvironmentRun) addWorkloadChange(offset string, workload Resource, replicas int) {
	manifest := workload.newManifest(replicas)
	changes := r.WorkloadChanges[directedProject]
	changes = append(changes, kubernetes.Change{Time: parseOffset(offset), Ref: manifest.Ref(), By: externalUser, Before: manifest, After: manifest})
	slices.SortStableFunc(changes, func(a, b kubernetes.Change) int { return a.Time.Compare(b.Time) })
	r.WorkloadChanges[directedProject] = changes
}

func (r *EnvironmentRun) setNeverReady(resource Resource, from string) {
	for i, sample := range r.Samples {
		if sample.At.After(parseOffset(from)) {
			r.Samples[i].IsReady = maps.Clone(sample.IsReady)
			r.Samples[i].IsReady[resource.Name] = false
		}
	}
}

func (r *EnvironmentRun) deleteInstanceChanges(caller string) {
	r.Instances = slices.DeleteFunc(r.Instances, func(c emulator.InstanceChange) bool { return c.By == caller })
}

// TestEachEnvironmentCheckerCanFail plays a script that passes, then mutates the history or the script to simulate one kind of bug in curfew.
func TestEachEnvironmentCheckerCanFail(t *testing.T) {
	passing := playEnvironments(t, newEnvironmentScript())
	expectNoEnvironmentViolations(t, passing)
	addRequest := func(r *EnvironmentRun, offset string, kind request.Kind) {
		r.Requests = []Request{{At: parseOffset(offset), Kind: kind, Cluster: r.Environments[0].getRootTarget(), For: time.Hour, Delays: []time.Duration{0}}}
	}
	for _, test := range []struct {
		name              string
		mutate            func(*EnvironmentRun)
		expectedGuarantee Guarantee
		expectedMessage   string
	}{
		{"a protected database is stopped", func(r *EnvironmentRun) { r.Environments[0].Resources[0].IsExempt = true }, OptIn, "exempt"},
		{"a VM is deleted", func(r *EnvironmentRun) { r.findWrite(sleepAccount, "bastion").Method = "compute.instances.delete" }, OptIn, "unexpected call"},
		{"a VM that was already stopped is started", func(r *EnvironmentRun) { r.findWrite(sleepAccount, "bastion").Caller = externalUser }, OptIn, "no sleep had stopped it"},
		{"no snapshot is stored", func(r *EnvironmentRun) { r.replaceInStates("pay-dev/db", "pay-dev/other") }, SnapshotFirst, "without a stored snapshot"},
		{"the snapshot has the sleep value", func(r *EnvironmentRun) { r.replaceInStates("ALWAYS", "NEVER") }, SnapshotFirst, "the value NEVER"},
		{"the snapshot is stale", func(r *EnvironmentRun) { r.addWorkloadChange("5m", directedDeployment, 4) }, SnapshotFirst, "the value 3"},
		{"too few replicas are restored", func(r *EnvironmentRun) {
			r.findWorkloadChange(wakeAccount, directedPreview).After = directedPreview.newManifest(1)
		}, ExactRestore, "the value is 1"},
		{"a workload never becomes Ready", func(r *EnvironmentRun) { r.setNeverReady(directedPreview, "30m") }, AwakeMeansReady, "not ready"},
		{"a database is still starting", func(r *EnvironmentRun) { r.setNeverReady(directedDatabase, "30m") }, AwakeMeansReady, "not ready"},
		{"a stop is applied after the wake", func(r *EnvironmentRun) { r.findWrite(sleepAccount, "db").Time = parseOffset("1h") }, AwakeMeansReady, "a stop was applied"},
		{"the instances are never started", func(r *EnvironmentRun) { r.deleteInstanceChanges(wakeAccount) }, SleepUndone, "not restored"},
		{"a workload is never restored", func(r *EnvironmentRun) { r.findWorkloadChange(wakeAccount, directedDeployment).After = nil }, SleepUndone, "not restored"},
		{"the instances are never stopped", func(r *EnvironmentRun) { r.deleteInstanceChanges(sleepAccount) }, AnyDelivery, "not stopped"},
		{"a wake hold is ignored", func(r *EnvironmentRun) { addRequest(r, "5m", request.KindWake) }, AnyDelivery, "stopped while the desired phase is awake"},
		{"a sleep hold is ignored", func(r *EnvironmentRun) { addRequest(r, "30m", request.KindSleep) }, AnyDelivery, "restored while the desired phase is asleep"},
		{"a target does not react to a request", func(r *EnvironmentRun) { addRequest(r, "20m", request.KindWake) }, AnyDelivery, "although another has been desired"},
		{"the nodes wait for the database", func(r *EnvironmentRun) { addRequest(r, "20m", request.KindWake) }, Uncertainty, "no nodes are requested"},
		{"a user's replica count is overwritten", func(r *EnvironmentRun) { r.addWorkloadChange("30m", directedDeployment, 5) }, ExternalChanges, "overwrote the value 5"},
		{"a VM that a user started is stopped again", func(r *EnvironmentRun) {
			repeated := *r.findWrite(sleepAccount, "bastion")
			repeated.Sent, repeated.Time = parseOffset("30m"), parseOffset("30m")
			r.Writes = append(r.Writes, repeated)
			r.Instances = append(r.Instances, emulator.InstanceChange{Time: parseOffset("25m"), Name: directedVM.getName(), Phase: emulator.InstanceRunning, By: externalUser})
			slices.SortStableFunc(r.Instances, func(a, b emulator.InstanceChange) int { return a.Time.Compare(b.Time) })
		}, ExternalChanges, "stopped again"},
		{"a scale is not recorded", func(r *EnvironmentRun) {
			r.Records = slices.DeleteFunc(r.Records, func(record audit.Record) bool { return record.Action == audit.Scale && record.After.Value == "0" })
		}, Recorded, "has no record"},
		{"a start is recorded twice", func(r *EnvironmentRun) {
			r.Records = append(r.Records, r.Records[slices.IndexFunc(r.Records, func(record audit.Record) bool { return record.Action == audit.Start })])
		}, Recorded, "has no change"},
		{"a record is lost", func(r *EnvironmentRun) {
			r.Records = slices.DeleteFunc(r.Records, func(record audit.Record) bool { return record.Action == audit.Sleep })
		}, Recorded, "has seq"},
		{"a database stops before the nodes", func(r *EnvironmentRun) {
			r.findWrite(sleepAccount, "db").Sent = r.findWrite(sleepAccount, "main").Time.Add(time.Second)
		}, TierOrder, "while 2 nodes run"},
		{"a database stops before a namespace", func(r *EnvironmentRun) { r.findWorkloadChange(sleepAccount, directedPreview).After = nil }, TierOrder, "while Deployment web runs"},
		{"a workload starts before its database", func(r *EnvironmentRun) { r.setNeverReady(directedDatabase, "30m") }, TierOrder, "restored before database db"},
	} {
		t.Run(test.name, func(t *testing.T) {
			run := passing.clone()
			test.mutate(run)
			violations := run.CheckGuarantees().Violations
			if !slices.ContainsFunc(violations, func(v Violation) bool {
				return v.Guarantee == test.expectedGuarantee && strings.Contains(v.Message, test.expectedMessage)
			}) {
				t.Errorf("violations: %v; expected one of %q that contains %q", violations[:min(len(violations), 5)], test.expectedGuarantee, test.expectedMessage)
			}
		})
	}
}
