package simulation

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"strings"
	"sync"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/report"
	"example.com/curfew/shared/request"
	"example.com/curfew/shared/store"
)

// Run is a script and its results.
type Run struct {
	*Script
	emulator.History
	AppliedEvents   []Event // the events that the emulator accepted
	Faults          []InjectedFault
	RequestIDs      map[time.Time]string // the message IDs, keyed by Request.At
	DelayedMessages []emulator.Message   // the ticks and batches that a fault window lost or delayed
	// InvocationClusters has, for each invocation, the set of clusters whose state object it read.
	InvocationClusters map[string]map[string]bool
	Observations       []Observation
	Records            []audit.Record // the content of the audit bucket at End
	StatusSamples      []StatusSample
	Report             *report.Report // of the whole run
}

// InjectedFault is a call and the fault that was injected into it. Fault is zero if the call was only slow.
type InjectedFault struct {
	emulator.Call
	emulator.Fault
}

// Observation is a cluster as GKE reports it at Start, at End, or immediately before a write of its state object.
type Observation struct {
	At time.Time
	emulator.Cluster
	AutoscaledPools []string // the pools that the autoscaler manages, regardless of their reported settings
}

// runner executes one script.
type runner struct {
	*Script
	*sandbox.Deployment
	clusterByStateKey map[string]string // the values are full cluster names

	mu  sync.Mutex
	run Run
}

// Play executes a script. Each call needs its own synctest bubble.
func Play(ctx context.Context, s *Script) (*Run, error) {
	time.Sleep(time.Until(s.Start))
	cloud := emulator.New(emulator.Options{Behavior: s.Behavior, Timings: s.Timings, Seed: s.Seed})
	defer cloud.Close()
	if err := cloud.AddClusters(s.Clusters...); err != nil {
		return nil, err
	}
	deployed, err := sandbox.Deploy(ctx, cloud, sandbox.DeployOptions{})
	if err != nil {
		return nil, err
	}
	r := &runner{Script: s, Deployment: deployed, clusterByStateKey: map[string]string{}, run: Run{Script: s, RequestIDs: map[time.Time]string{}, InvocationClusters: map[string]map[string]bool{}}}
	for _, c := range s.Clusters {
		r.clusterByStateKey[getStateKey(c.FullName())] = c.FullName()
		r.observeCluster(c.FullName())
	}
	cloud.SetFaultInjector(r.interceptCall)
	cloud.SetDeliveryPolicy(r.interceptMessage)
	r.scheduleScript()

	samples, savings, err := r.advanceWithQueries(ctx)
	if err != nil {
		return nil, err
	}
	for _, c := range s.Clusters {
		r.observeCluster(c.FullName())
	}
	history := cloud.GetHistory()
	records, err := deployed.ListRecords()
	r.mu.Lock()
	defer r.mu.Unlock()
	run := r.run
	run.History, run.Records, run.StatusSamples, run.Report = history, records, samples, savings
	return &run, err
}

// getStateKey returns the common prefix, up to the first dot, of the names of a cluster's state object and fallback object.
func getStateKey(clusterName string) string {
	parts := strings.Split(clusterName, "/")
	return fmt.Sprintf("clusters/%s/%s/%s", parts[1], parts[3], parts[5])
}

// parseStateKey extracts the state key from an object name or resource name.
func parseStateKey(objectName string) string {
	key, _, _ := strings.Cut(objectName[max(strings.Index(objectName, "clusters/"), 0):], ".")
	return key
}

// scheduleScript registers the script with the emulator's clock. The config writes
// and publishes cannot fail, because the bucket and the topics exist.
func (r *runner) scheduleScript() {
	for _, c := range r.Configs {
		r.Cloud.RunAt(c.From, func() {
			if c.Missing {
				_ = r.Cloud.NewActor(externalUser).DeleteObject(sandbox.Project.StateBucket(), store.ConfigName)
			} else {
				_ = r.SetConfig(r.formatConfig(c))
			}
		})
	}
	for _, scripted := range r.Requests {
		r.Cloud.RunAt(scripted.At, func() {
			id, _ := r.Publish(scripted.encodeMessage())
			r.updateRun(func(run *Run) { run.RequestIDs[scripted.At] = id })
		})
	}
	for _, e := range r.Events {
		r.Cloud.RunAt(e.At, func() {
			if r.applyEvent(e) == nil {
				r.updateRun(func(run *Run) { run.AppliedEvents = append(run.AppliedEvents, e) })
			}
		})
	}
	for _, w := range r.FaultWindows {
		r.Cloud.RunAt(w.From, func() { r.setWindowActive(w, true) })
		r.Cloud.RunAt(w.To, func() { r.setWindowActive(w, false) })
	}
}

// setWindowActive starts or ends a fault window that is an emulator setting rather than a per-call fault.
func (r *runner) setWindowActive(w FaultWindow, active bool) {
	switch {
	case w.Kind == AuditOutage && w.Rate == 0:
		r.Triggers[deployment.Audit].SetUnavailable(active)
	case w.Kind == MissingZones && active:
		r.Cloud.SetMissingZones(w.Project, zonalLocation)
	case w.Kind == MissingZones:
		r.Cloud.SetMissingZones(w.Project)
	}
}

func (r Request) encodeMessage() (function deployment.Function, data string) {
	body := struct {
		Cluster  string `json:"cluster,omitzero"`
		Schedule string `json:"schedule,omitzero"`
		All      bool   `json:"all,omitzero"`
		For      string `json:"for,omitzero"`
		Resume   bool   `json:"resume,omitzero"`
		DryRun   bool   `json:"dry_run,omitzero"`
		Actor    string `json:"actor"`
	}{r.Cluster, r.Schedule, r.Cluster == "" && r.Schedule == "", "", r.Kind == request.KindResume, r.DryRun, externalUser}
	if r.For > 0 {
		body.For = fmt.Sprintf("%.0fm", r.For.Minutes())
	}
	if function = deployment.ScaleUp; r.Kind == request.KindSleep {
		function = deployment.ScaleDown
	}
	encoded, _ := json.Marshal(body) // cannot fail for strings and booleans
	return function, string(encoded)
}

// interceptCall applies latency and chooses the fault for each of curfew's calls.
func (r *runner) interceptCall(c emulator.Call) emulator.Fault {
	if c.Caller == readerAccount {
		return emulator.Fault{}
	}
	latency, fault := r.chooseLatencyAndFault(c)
	if fault != (emulator.Fault{}) || latency > maxLatency {
		r.updateRun(func(run *Run) { run.Faults = append(run.Faults, InjectedFault{c, fault}) })
	}
	name, isStateCall := r.clusterByStateKey[parseStateKey(c.Resource)]
	if isStateCall && !c.Write {
		r.updateRun(func(run *Run) {
			if run.InvocationClusters[c.Invocation] == nil {
				run.InvocationClusters[c.Invocation] = map[string]bool{}
			}
			run.InvocationClusters[c.Invocation][name] = true
		})
	}
	time.Sleep(latency)
	if isStateCall && c.Write {
		r.observeCluster(name)
	}
	return fault
}

// interceptMessage chooses the delivery delays of each published message.
func (r *runner) interceptMessage(m emulator.Message) []time.Duration {
	delays, isFault := r.chooseDeliveryDelays(m)
	if isFault && m.Topic != sandbox.Project.Topic(deployment.Audit) {
		r.updateRun(func(run *Run) { run.DelayedMessages = append(run.DelayedMessages, m) })
	}
	return delays
}

func (r *runner) observeCluster(name string) {
	c, exists := r.Cloud.GetCluster(name)
	if !exists {
		return
	}
	o := Observation{At: r.Cloud.Now(), Cluster: c}
	for _, p := range c.Pools {
		if r.Cloud.IsAutoscalerActive(name, p.Name) {
			o.AutoscaledPools = append(o.AutoscaledPools, p.Name)
		}
	}
	r.updateRun(func(run *Run) { run.Observations = append(run.Observations, o) })
}

func (r *runner) updateRun(update func(*Run)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	update(&r.run)
}
