package scenario

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"

	"example.com/curfew/internal/cli"
	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/emulator/kubernetes"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/state"
)

// workloadOptions configures a workloadEnv.
type workloadOptions struct {
	isStandard bool   // the default is an Autopilot cluster
	targetKeys string // the default is "workloads: true"
	objects    []kubernetes.Object
	// fastOperations divides the times in which pods start and stop by 10.
	fastOperations bool
}

// workloadEnv is a testEnv whose cluster dev has workloads, and no schedule.
type workloadEnv struct {
	*testEnv
	kubernetes.Cluster
}

func runWorkloadScenario(t *testing.T, options workloadOptions, test func(workloadEnv)) {
	t.Helper()
	cluster := emulator.NewCluster(dev).WithAutopilot()
	if options.isStandard {
		cluster = newDevCluster(dev)
	}
	if options.targetKeys == "" {
		options.targetKeys = "workloads: true"
	}
	runScenario(t, envOptions{clusters: []emulator.Cluster{cluster}, config: newNameConfig(dev, options.targetKeys), fastOperations: options.fastOperations}, func(base *testEnv) {
		env := workloadEnv{base, base.Cloud.GetKubernetes(dev)}
		env.expectNoError(env.Add(options.objects...))
		env.deliverAllTicks.Store(true)
		env.advanceUntil("Mon 12:00")
		test(env)
	})
}

func (env workloadEnv) requestSleep() { env.publishMessage(deployment.ScaleDown, `{"cluster":"dev"}`) }
func (env workloadEnv) requestWake()  { env.publishMessage(deployment.ScaleUp, `{"cluster":"dev"}`) }

// waitForPhase returns when the target is in phase and its records are stored.
func (env workloadEnv) waitForPhase(target string, phase state.Phase) {
	env.Helper()
	for deadline := time.Now().Add(20 * time.Minute); ; time.Sleep(10 * time.Second) {
		s := env.readState(target)
		if s.Phase == phase && len(s.Outbox.Records) == 0 {
			return
		}
		if time.Now().After(deadline) {
			env.Fatalf("%s is %s (%s) with %d records in its outbox, expected %s", target, s.Phase, s.Conditions, len(s.Outbox.Records), phase)
		}
	}
}

func (env workloadEnv) runSleep() {
	env.Helper()
	env.requestSleep()
	env.waitForPhase(dev, state.Asleep)
}

func (env workloadEnv) runWake() {
	env.Helper()
	env.requestWake()
	env.waitForPhase(dev, state.Awake)
}

// expectReplicas checks both spec.replicas and status.readyReplicas.
func (env workloadEnv) expectReplicas(expected int, workloads ...kubernetes.Object) {
	env.Helper()
	for _, workload := range workloads {
		if current := env.Get(workload.Ref()); current.GetReplicas() != expected || current.GetReadyReplicas() != expected {
			env.Errorf("%s has %d replicas, %d of them Ready, expected %d", workload.Ref(), current.GetReplicas(), current.GetReadyReplicas(), expected)
		}
	}
}

// expectCondition checks that the cluster is in phase, and that its conditions contain substrings.
func (env workloadEnv) expectCondition(phase state.Phase, substrings ...string) {
	env.Helper()
	env.expectPhase(dev, phase)
	for _, substring := range substrings {
		if conditions := env.readState(dev).Conditions.String(); !strings.Contains(conditions, substring) {
			env.Errorf("the conditions are %q, expected %q in them", conditions, substring)
		}
	}
}

// listObjectWrites returns curfew's applied writes to Kubernetes objects, without those to a status.
func (env workloadEnv) listObjectWrites() []emulator.Write {
	return slices.DeleteFunc(slices.Clone(env.Cloud.GetHistory().Writes), func(write emulator.Write) bool {
		return write.Service() != "kubernetes" || write.Status != http.StatusOK || strings.Contains(write.Method, "/status")
	})
}

// expectWriteOrder checks the names of the objects that curfew has written, oldest first.
func (env workloadEnv) expectWriteOrder(expected ...string) {
	env.Helper()
	var actual []string
	for _, write := range env.listObjectWrites() {
		_, name, _ := strings.CutLast(write.Resource, "/")
		actual = append(actual, name)
	}
	if !slices.Equal(actual, expected) {
		env.Errorf("curfew wrote %q, expected %q", actual, expected)
	}
}

// expectEachWriteRecordedOnce compares the successful scale and suspend records with the applied writes, by object name.
func (env workloadEnv) expectEachWriteRecordedOnce() {
	env.Helper()
	written, recorded := map[string]int{}, map[string]int{}
	for _, write := range env.listObjectWrites() {
		_, name, _ := strings.CutLast(write.Resource, "/")
		written[name]++
	}
	for _, record := range slices.Concat(env.listRecords(audit.Scale, audit.Succeeded), env.listRecords(audit.Suspend, audit.Succeeded)) {
		recorded[record.Resource]++
	}
	if diff := gocmp.Diff(written, recorded); diff != "" || len(written) == 0 {
		env.Errorf("the records differ from the writes to %d objects (-written +recorded):\n%s", len(written), diff)
	}
}

// expectWorkloadDifferences checks that there is one difference record for each name in expected, with that substring.
func (env workloadEnv) expectWorkloadDifferences(expected map[string]string) {
	env.Helper()
	remaining := maps.Clone(expected)
	for _, record := range env.listRecords(audit.Difference, audit.Noted) {
		if substring, isExpected := remaining[record.Resource]; !isExpected || !strings.Contains(record.Detail, substring) {
			env.Errorf("unexpected difference of %q: %s", record.Resource, record.Detail)
		}
		delete(remaining, record.Resource)
	}
	if len(remaining) > 0 {
		env.Errorf("missing differences: %q", remaining)
	}
}

// removeOptionalRights leaves every caller the Kubernetes permissions of the default role.
func (env workloadEnv) removeOptionalRights() {
	env.Cloud.SetAuthorizer(func(_, permission, _ string) bool {
		return !slices.ContainsFunc([]string{"cronJobs.", "thirdPartyObjects."}, func(part string) bool { return strings.Contains(permission, part) }) &&
			permission != "container.deployments.update" && permission != "container.statefulSets.update"
	})
}

// applyRBACManifest applies the output of `curfew rbac`.
func (env workloadEnv) applyRBACManifest() {
	env.Helper()
	var output bytes.Buffer
	exitCode := cli.Run(env.Context(), []string{"rbac", "--project", string(sandbox.Project)}, cli.Environment{Stdout: &output, Stderr: &output, Getenv: func(string) string { return "" }})
	manifests, err := kubernetes.ParseManifests(output.Bytes())
	if exitCode != 0 {
		err = fmt.Errorf("curfew rbac exited with %d: %s", exitCode, &output)
	}
	env.expectNoError(err)
	env.expectNoError(env.Add(manifests...))
}

// newWebhookObjects returns a backend with its Service and a fail-closed webhook on resource.
func newWebhookObjects(backend kubernetes.Object, resource string, excludedNamespaces ...string) []kubernetes.Object {
	webhook := kubernetes.Webhook{Backend: backend, Resources: []string{resource}, ExcludedNamespaces: excludedNamespaces}
	return []kubernetes.Object{backend, kubernetes.NewService(backend), kubernetes.NewWebhook(kubernetes.ValidatingWebhook, backend.Ref().Name, webhook)}
}
