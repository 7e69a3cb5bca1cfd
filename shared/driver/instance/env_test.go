package instance_test

import (
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/config"
	"example.com/curfew/shared/driver"
	"example.com/curfew/shared/driver/cloudsql"
	"example.com/curfew/shared/driver/generic"
	"example.com/curfew/shared/driver/vm"
	"example.com/curfew/shared/gcp"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/snapshot"
)

const (
	caller       = "curfew-scaleup@ops-tools.iam.gserviceaccount.com"
	labelTargets = "- {name: tools, projects: [tools-dev], schedule: berlin, databases: {labels: {env: dev}}, vms: {labels: {env: dev}}}\n"
)

// testKind lets one test run for both kinds.
type testKind struct {
	name, prefix string // prefix precedes an instance's short name
	writeMethods []string
	newAPI       func(*testEnv) generic.API
	add          func(cloud *emulator.Emulator, name string, phase emulator.InstancePhase, labels map[string]string) error
}

var databaseKind = testKind{
	name: "databases", prefix: "tools-dev/", writeMethods: []string{"sqladmin.instances.patch"},
	newAPI: func(env *testEnv) generic.API { return cloudsql.New(env.services.SQL, env.services.GKE, env.cloud) },
	add: func(cloud *emulator.Emulator, name string, phase emulator.InstancePhase, labels map[string]string) error {
		spec := emulator.NewSQLInstance(name).WithPhase(phase)
		spec.Labels, spec.CreateTime = labels, cloud.Now()
		return cloud.AddSQLInstances(spec)
	},
}

var vmKind = testKind{
	name: "vms", prefix: "tools-dev/europe-west3-a/", writeMethods: []string{"compute.instances.start", "compute.instances.stop"},
	newAPI: func(env *testEnv) generic.API { return vm.New(env.services.GKE.Compute, env.services.GKE) },
	add: func(cloud *emulator.Emulator, name string, phase emulator.InstancePhase, labels map[string]string) error {
		spec := emulator.NewVM(name).WithPhase(phase)
		spec.Labels = labels
		return cloud.AddVMs(spec)
	},
}

// testEnv runs one kind's driver on the emulator, in place of the controller.
type testEnv struct {
	*testing.T
	kind     testKind
	cloud    *emulator.Emulator
	services *gcp.Services
	user     emulator.Actor

	target  driver.Target
	saved   snapshot.Set
	driver  *generic.Driver
	records []audit.Record
}

func newTestEnv(t *testing.T, kind testKind, behavior emulator.InstanceBehavior) *testEnv {
	cloud := emulator.New(emulator.Options{Time: emulator.ManualTime, Start: time.Date(2027, 1, 4, 19, 0, 0, 0, time.UTC), Behavior: emulator.Behavior{Instances: behavior}})
	t.Cleanup(cloud.Close)
	env := &testEnv{T: t, kind: kind, cloud: cloud, user: cloud.NewActor("dev@example.com")}
	env.connectAs(caller)
	env.setTargets(labelTargets)
	env.startInvocation()
	return env
}

func (env *testEnv) connectAs(principal string) {
	connection := gcp.Connection{HTTP: env.cloud.NewClientAs(principal), Endpoint: emulator.GetEndpoint(principal)}
	var err error
	env.services, err = gcp.New(env.Context(), "ops-tools", connection, env.cloud, gcp.NewLogger(io.Discard))
	env.expectNoError(err)
}

// forEachKind runs test for both kinds, with the default behavior and with each alternative.
func forEachKind(t *testing.T, test func(*testEnv)) {
	for _, kind := range []testKind{databaseKind, vmKind} {
		for name, behavior := range map[string]emulator.InstanceBehavior{
			"default":        {},
			"policy is kept": {SQLStartFailure: emulator.SQLStartKeepsPolicy, SQLBackupAfterStop: true, VMQueuesOperations: true},
			"policy at end":  {SQLStartFailure: emulator.SQLStartRejected, SQLPolicyAtEnd: true, VMReportsStopped: true},
		} {
			t.Run(kind.name+", "+name, func(t *testing.T) { test(newTestEnv(t, kind, behavior)) })
		}
	}
}

// setTargets replaces the config. The driver's target is the one named tools.
func (env *testEnv) setTargets(targets string) {
	env.Helper()
	parsed, err := config.Parse([]byte(`version: 1
schedules:
  berlin: {timezone: Europe/Berlin, awake: ["Mon-Fri 07:00-20:00"]}
  short: {timezone: Europe/Berlin, awake: ["Mon-Fri 07:00-20:00"], lead: 5m}
protect: {labels: {tier: prod}}
targets:
` + targets))
	env.expectNoError(err)
	env.target = driver.Target{Ref: resource.Ref{Name: "tools"}, Config: parsed, Settings: parsed.FindTarget("tools")}
}

func (env *testEnv) startInvocation() { env.driver = generic.New(env.kind.newAPI(env), &env.saved) }

// addRunning adds a running instance that labelTargets selects, and returns its full name.
func (env *testEnv) addRunning(name string) string {
	return env.addInstance(name, emulator.InstanceRunning, map[string]string{"env": "dev"})
}

func (env *testEnv) addInstance(name string, phase emulator.InstancePhase, labels map[string]string) string {
	env.Helper()
	env.expectNoError(env.kind.add(env.cloud, env.kind.prefix+name, phase, labels))
	return env.kind.prefix + name
}

func (env *testEnv) advanceTime(d time.Duration) { env.cloud.Advance(d) }

// reconcile observes, plans and applies once.
func (env *testEnv) reconcile() driver.Plan {
	if env.driver.LookUpOperations(env.Context()) {
		return driver.Plan{}
	}
	if err := env.driver.Observe(env.Context(), env.target); err != nil {
		return driver.Plan{Conditions: resource.Conditions{{Message: err.Error()}}}
	}
	now := env.cloud.Now()
	resolved := env.driver.ResolveChanges(now)
	plan := env.driver.Plan(driver.PlanInput{Now: now})
	rejected := env.driver.RecordResults(env.driver.Apply(env.Context(), plan.ChangeIDs), now)
	env.records = slices.Concat(env.records, resolved, plan.Records, rejected)
	return plan
}

// reconcileFor reconciles every 15 seconds until the plan is done or timeout has passed, and returns the last plan.
func (env *testEnv) reconcileFor(timeout time.Duration) driver.Plan {
	for deadline := env.cloud.Now().Add(timeout); ; env.advanceTime(15 * time.Second) {
		if plan := env.reconcile(); plan.Done || !env.cloud.Now().Before(deadline) {
			return plan
		}
	}
}

func (env *testEnv) startTransition(direction resource.Direction) {
	env.startInvocation()
	env.driver.StartTransition(direction, env.cloud.Now())
}

func (env *testEnv) finishTransition() {
	env.Helper()
	if plan := env.reconcileFor(time.Hour); !plan.Done {
		env.Fatalf("the transition is incomplete after an hour: %s", plan.Conditions)
	}
}

func (env *testEnv) runTransition(direction resource.Direction) {
	env.Helper()
	env.startTransition(direction)
	env.finishTransition()
}

func (env *testEnv) simulateSleep() driver.Simulation {
	env.Helper()
	env.expectNoError(env.driver.Observe(env.Context(), env.target))
	return env.driver.Simulate(driver.PlanInput{Now: env.cloud.Now()}, resource.Sleep)[0]
}

// injectWriteFault applies fault to the next write.
func (env *testEnv) injectWriteFault(fault emulator.Fault) {
	env.cloud.SetFaultInjector(func(call emulator.Call) emulator.Fault {
		if !slices.Contains(env.kind.writeMethods, call.Method) {
			return emulator.Fault{}
		}
		env.cloud.SetFaultInjector(nil)
		return fault
	})
}

func (env *testEnv) countCalls(methodSubstring string) (callCount int) {
	for key, count := range env.cloud.GetCallCounts() {
		if key.Caller == caller && strings.Contains(key.Method, methodSubstring) {
			callCount += count
		}
	}
	return callCount
}

func (env *testEnv) expectNoError(err error) {
	env.Helper()
	if err != nil {
		env.Fatal(err)
	}
}

func (env *testEnv) expectEqual(label string, actual, expected any) {
	env.Helper()
	if diff := cmp.Diff(expected, actual); diff != "" {
		env.Errorf("%s (-expected +actual):\n%s", label, diff)
	}
}

func (env *testEnv) expectPhase(expected emulator.InstancePhase, names ...string) {
	env.Helper()
	for _, name := range names {
		env.expectEqual("phase of "+name, env.cloud.GetInstancePhase(name), expected)
	}
}

// expectRecords checks that there is one record for each of substrings, in order. A record
// is matched as "RESOURCE ACTION OUTCOME DETAILERROR".
func (env *testEnv) expectRecords(substrings ...string) {
	env.Helper()
	var actual []string
	for _, r := range env.records {
		actual = append(actual, strings.Join([]string{r.Resource, string(r.Action), string(r.Outcome), r.Detail + r.Error}, " "))
	}
	env.expectSubstrings("records", actual, substrings)
}

func (env *testEnv) expectConditions(conditions resource.Conditions, substrings ...string) {
	env.Helper()
	var actual []string
	for _, condition := range conditions {
		actual = append(actual, condition.String())
	}
	env.expectSubstrings("conditions", actual, substrings)
}

func (env *testEnv) expectSubstrings(label string, actual, substrings []string) {
	env.Helper()
	if !slices.EqualFunc(actual, substrings, strings.Contains) {
		env.Errorf("%s: actual %q, expected one containing each of %q", label, actual, substrings)
	}
}
