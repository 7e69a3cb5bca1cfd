package simulation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/emulator/kubernetes"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/request"
	"example.com/curfew/shared/store"
)

// EnvironmentRun is an environment script and its results.
type EnvironmentRun struct {
	*EnvironmentScript
	emulator.History
	WorkloadChanges map[string][]kubernetes.Change // by project
	AppliedEvents   []EnvironmentEvent
	Faults          []InjectedFault
	DelayedMessages []emulator.Message
	Samples         []EnvironmentSample
	Records         []audit.Record
}

// EnvironmentSample is what runs in one environment when curfew sends a write to it or to one of its state objects.
type EnvironmentSample struct {
	At        time.Time
	Project   string
	NodeCount int
	IsReady   map[string]bool // by Resource.Name
	PodCounts map[string]int  // by Resource.Name; includes terminating pods
}

// environmentRunner executes one script.
type environmentRunner struct {
	*EnvironmentScript
	*sandbox.Deployment

	mu  sync.Mutex
	run EnvironmentRun
}

// PlayEnvironments executes a script. Each call needs its own synctest bubble.
func PlayEnvironments(ctx context.Context, s *EnvironmentScript) (*EnvironmentRun, error) {
	time.Sleep(time.Until(s.Start.Add(-time.Hour)))
	cloud := emulator.New(emulator.Options{Behavior: s.Behavior, Timings: s.Timings, Seed: s.Seed})
	defer cloud.Close()
	r := &environmentRunner{EnvironmentScript: s, Deployment: &sandbox.Deployment{Cloud: cloud}, run: EnvironmentRun{EnvironmentScript: s}}
	var errs []error
	for _, e := range s.Environments {
		if e.Cluster != nil {
			errs = append(errs, cloud.AddClusters(*e.Cluster))
		}
		for _, resource := range e.Resources {
			errs = append(errs, r.addResource(resource, resource.Value))
		}
	}
	time.Sleep(time.Until(s.Start))
	deployed, err := sandbox.Deploy(ctx, cloud, sandbox.DeployOptions{})
	if err := errors.Join(append(errs, err)...); err != nil {
		return nil, err
	}
	r.Deployment = deployed
	cloud.SetFaultInjector(r.interceptCall)
	cloud.SetDeliveryPolicy(r.interceptMessage)
	r.scheduleScript()
	cloud.AdvanceTo(s.End)

	history, changes := cloud.GetHistory(), map[string][]kubernetes.Change{}
	for _, e := range s.Environments {
		changes[e.Project] = r.getKubernetes(e.Project).ListChanges()
	}
	records, err := deployed.ListRecords()
	r.mu.Lock()
	defer r.mu.Unlock()
	run := r.run
	run.History, run.WorkloadChanges, run.Records = history, changes, records
	return &run, err
}

func (r *environmentRunner) getKubernetes(project string) kubernetes.Cluster {
	return r.Cloud.GetKubernetes(r.getEnvironment(project).getRootTarget())
}

func (r *environmentRunner) addResource(resource Resource, value int) error {
	labels, phase := map[string]string{"env": "dev"}, emulator.InstanceRunning
	if resource.IsExempt {
		labels[protectLabel] = "yes"
	}
	if value == 0 {
		phase = emulator.InstanceStopped
	}
	switch resource.Kind {
	case KindDatabase:
		database := emulator.NewSQLInstance(resource.getName()).WithPhase(phase)
		database.Labels, database.CreateTime = labels, r.Cloud.Now()
		return r.Cloud.AddSQLInstances(database)
	case KindVM:
		vm := emulator.NewVM(resource.getName()).WithPhase(phase)
		vm.Labels = labels
		return r.Cloud.AddVMs(vm)
	}
	return r.getKubernetes(resource.Project).Add(resource.newManifest(value))
}

// scheduleScript registers the script with the emulator's clock. The config writes
// and publishes cannot fail, because the bucket and the topics exist.
func (r *environmentRunner) scheduleScript() {
	for _, c := range r.Configs {
		r.Cloud.RunAt(c.From, func() {
			if c.Missing {
				_ = r.Cloud.NewActor(externalUser).DeleteObject(sandbox.Project.StateBucket(), store.ConfigName)
			} else {
				_ = r.SetConfig(r.formatConfig(c.Invalid))
			}
		})
	}
	for _, scripted := range r.Requests {
		r.Cloud.RunAt(scripted.At, func() { _, _ = r.Publish(encodeTargetRequest(scripted)) })
	}
	for _, e := range r.EnvironmentEvents {
		r.Cloud.RunAt(e.At, func() {
			if r.applyEvent(e) == nil {
				r.updateRun(func(run *EnvironmentRun) { run.AppliedEvents = append(run.AppliedEvents, e) })
			}
		})
	}
}

func encodeTargetRequest(r Request) (deployment.Function, string) {
	scope := fmt.Sprintf(`"cluster":%q`, r.Cluster)
	if parts := strings.Split(r.Cluster, "/"); len(parts) == 1 {
		scope = fmt.Sprintf(`"target":%q`, r.Cluster)
	} else if len(parts) == 4 {
		scope = fmt.Sprintf(`"cluster":%q,"namespace":%q`, strings.Join(parts[:3], "/"), parts[3])
	}
	function, hold := deployment.ScaleUp, fmt.Sprintf(`"for":"%.0fm"`, r.For.Minutes())
	switch r.Kind {
	case request.KindSleep:
		function = deployment.ScaleDown
	case request.KindResume:
		hold = `"resume":true`
	}
	return function, fmt.Sprintf(`{%s,%s,"actor":%q}`, scope, hold, externalUser)
}

var errEventSkipped = errors.New("the event does not apply in the current state")

func (r *environmentRunner) applyEvent(e EnvironmentEvent) error {
	if e.Resource.isWorkload() {
		return r.applyWorkloadEvent(e)
	}
	user, name := r.Cloud.NewActor(externalUser), e.Resource.getName()
	switch {
	case e.Kind == FailStart:
		r.Cloud.RunAt(e.At.Add(e.For), r.Cloud.InjectStartFault(name))
	case e.Kind == LockDatabase:
		return r.Cloud.StartSQLBackup(name, e.For)
	case e.Kind == MakeUnreachable:
		r.Cloud.SetUnreachableRegions(e.Resource.Project, regionalLocation)
		r.Cloud.RunAt(e.At.Add(e.For), func() { r.Cloud.SetUnreachableRegions(e.Resource.Project) })
	case e.Kind == RecreateResource:
		// The deletion of a running VM takes time.
		if e.Resource.Kind == KindVM && r.Cloud.GetInstancePhase(name) != emulator.InstanceStopped {
			return errEventSkipped
		} else if err := user.DeleteInstance(name); err != nil {
			return err
		}
		return r.addResource(e.Resource, e.Value)
	case e.Value == 0:
		return user.StopInstance(name)
	case r.mayStartFail(e):
		return errEventSkipped // the API may then report a stopped database as running, with no trace of curfew's
	default:
		return user.StartInstance(name)
	}
	return nil
}

func (r *environmentRunner) mayStartFail(start EnvironmentEvent) bool {
	return slices.ContainsFunc(r.EnvironmentEvents, func(e EnvironmentEvent) bool {
		return e.Kind == FailStart && e.Resource == start.Resource && e.getInterval().overlaps(Interval{start.At, start.At.Add(r.Timings.Instances.SQLStart)})
	})
}

func (r *environmentRunner) applyWorkloadEvent(e EnvironmentEvent) error {
	environment, cluster := r.getEnvironment(e.Resource.Project), r.getKubernetes(e.Resource.Project)
	manifest := e.Resource.newManifest(e.Value)
	switch e.Kind {
	case FailStart:
		r.Cloud.RunAt(e.At.Add(e.For), func() { _ = cluster.SetPodFailure(manifest.Ref(), kubernetes.NoFailure) })
		return cluster.SetPodFailure(manifest.Ref(), kubernetes.CrashLoopBackOff)
	case MakeUnreachable:
		r.Cloud.RunAt(e.At.Add(e.For), func() { _ = r.Cloud.SetKubernetesUnreachable(environment.getRootTarget(), false) })
		return r.Cloud.SetKubernetesUnreachable(environment.getRootTarget(), true)
	case RecreateResource:
		return cluster.Recreate(externalUser, manifest)
	case RecreateNamespace:
		errs := []error{cluster.Recreate(externalUser, kubernetes.NewNamespace(e.Resource.Namespace))}
		for _, resource := range environment.Resources {
			if resource.Namespace == e.Resource.Namespace {
				errs = append(errs, cluster.Apply(externalUser, resource.newManifest(resource.Value)))
			}
		}
		return errors.Join(errs...)
	}
	if e.Resource.isScalable() {
		return cluster.Scale(externalUser, manifest.Ref(), e.Value)
	}
	return cluster.Edit(externalUser, manifest.Ref(), func(o kubernetes.Object) kubernetes.Object { return o.With(e.Value == 0, "spec", "suspend") })
}

// interceptCall applies latency and chooses the fault for each of curfew's calls.
func (r *environmentRunner) interceptCall(c emulator.Call) emulator.Fault {
	latency, fault := r.chooseLatencyAndFault(c)
	if fault != (emulator.Fault{}) || latency > maxLatency {
		r.updateRun(func(run *EnvironmentRun) { run.Faults = append(run.Faults, InjectedFault{c, fault}) })
	}
	if c.Write && isCurfewAccount(c.Caller) && !strings.Contains(c.Resource, sandbox.Project.AuditBucket()) {
		for _, e := range r.Environments {
			if strings.Contains(c.Resource, e.Project) {
				r.takeSample(e)
			}
		}
	}
	time.Sleep(latency)
	return fault
}

// interceptMessage chooses the delivery delays of each published message.
func (r *environmentRunner) interceptMessage(m emulator.Message) []time.Duration {
	delays, isFault := r.chooseDeliveryDelays(m)
	if isFault && m.Topic != sandbox.Project.Topic(deployment.Audit) {
		r.updateRun(func(run *EnvironmentRun) { run.DelayedMessages = append(run.DelayedMessages, m) })
	}
	return delays
}

func (r *environmentRunner) takeSample(e Environment) {
	sample := EnvironmentSample{At: r.Cloud.Now(), Project: e.Project, IsReady: map[string]bool{}, PodCounts: map[string]int{}}
	cluster := r.getKubernetes(e.Project)
	for _, resource := range e.Resources {
		if !resource.isWorkload() {
			sample.IsReady[resource.Name] = r.Cloud.GetInstancePhase(resource.getName()) == emulator.InstanceRunning
		} else if object := cluster.Get(resource.getWorkloadRef()); object != nil {
			sample.IsReady[resource.Name] = object.GetReadyReplicas() >= object.GetReplicas()
		}
	}
	if e.Cluster != nil && e.Cluster.Autopilot.Enabled {
		for _, pod := range cluster.List(kubernetes.Pod, "") {
			sample.PodCounts[pod.GetString("metadata", "labels", "app")]++
		}
	} else if e.Cluster != nil {
		sample.NodeCount = r.Cloud.CountRunningNodes(e.getRootTarget())
	}
	r.updateRun(func(run *EnvironmentRun) { run.Samples = append(run.Samples, sample) })
}

func (r *environmentRunner) updateRun(update func(*EnvironmentRun)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	update(&r.run)
}
