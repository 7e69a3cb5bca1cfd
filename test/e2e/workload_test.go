package e2e

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/curfew/internal/cli"
	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/emulator/kubernetes"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/state"
	"example.com/curfew/test/controlplane"
)

const (
	attachedCluster = "local-dev/us-central1/local"
	kubernetesUser  = "curfew"
	workloadConfig  = `version: 1
targets:
- {project: local-dev, location: us-central1, cluster: local, namespaces: [{names: [preview]}]}
`
	chartDeployment = `apiVersion: apps/v1
kind: Deployment
metadata: {name: chart}
spec:
  {{- if .Values.replicas }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  selector: {matchLabels: {app: chart}}
  template:
    metadata: {labels: {app: chart}}
    spec: {containers: [{name: app, image: "example.com/app:{{ .Release.Revision }}"}]}
`
)

// controlPlaneEnv is a deployment on the emulator, whose cluster is a real control plane.
type controlPlaneEnv struct {
	*controlplane.ControlPlane
	t          *testing.T
	deployment *sandbox.Deployment
}

// grantRights applies the output of `curfew rbac` for rights.
func (env controlPlaneEnv) grantRights(rights string) {
	var output bytes.Buffer
	arguments := []string{"rbac", "--project", string(sandbox.Project), "--user", kubernetesUser, "--rights", rights}
	if cli.Run(env.t.Context(), arguments, cli.Environment{Stdout: &output, Stderr: &output, Getenv: func(string) string { return "" }}) != 0 {
		env.t.Fatal(output.String())
	}
	env.Add(env.t, must(kubernetes.ParseManifests(output.Bytes()))(env.t)...)
}

// runTransition requests a sleep or a wake of the cluster or of its namespace, and waits for its end.
func (env controlPlaneEnv) runTransition(namespace string, phase state.Phase) {
	env.t.Helper()
	function := map[state.Phase]deployment.Function{state.Asleep: deployment.ScaleDown, state.Awake: deployment.ScaleUp}[phase]
	request, target := `{"cluster":"local"}`, attachedCluster
	if namespace != "" {
		request, target = fmt.Sprintf(`{"cluster":"local","namespace":%q}`, namespace), attachedCluster+"/"+namespace
	}
	must(env.deployment.Publish(function, request))(env.t)
	env.WaitUntil(env.t, fmt.Sprint(target, " is ", phase), func() bool {
		s, err := env.deployment.ReadState(target)
		return err == nil && s.Phase == phase
	})
}

func (env controlPlaneEnv) expectReplicas(expected int, workloads ...kubernetes.Object) {
	env.t.Helper()
	for _, workload := range workloads {
		if current := env.Get(env.t, workload.Ref()); current.GetReplicas() != expected || current.GetReadyReplicas() != expected {
			env.t.Errorf("%s has %d replicas, %d of them Ready, expected %d", workload.Ref(), current.GetReplicas(), current.GetReadyReplicas(), expected)
		}
	}
}

func (env controlPlaneEnv) listClaimUIDs() (uids []string) {
	for _, claim := range env.List(env.t, kubernetes.VolumeClaim, "") {
		if claim.GetString("metadata", "deletionTimestamp") == "" {
			uids = append(uids, claim.GetUID())
		}
	}
	return uids
}

// upgradeChart installs or upgrades the release in namespace, with a new image. Zero omits replicas from the manifest.
func (env controlPlaneEnv) upgradeChart(namespace string, replicas int) {
	env.t.Helper()
	directory := env.t.TempDir()
	expectNoError(env.t, os.CopyFS(directory, fstest.MapFS{
		"Chart.yaml":                {Data: []byte("{apiVersion: v2, name: chart, version: 1.0.0}")},
		"templates/deployment.yaml": {Data: []byte(chartDeployment)},
	}))
	command := exec.CommandContext(env.t.Context(), controlplane.FindProgram(env.t, "helm"), "upgrade", "--install", "chart", directory,
		"--namespace", namespace, "--create-namespace", "--set", fmt.Sprint("replicas=", replicas), "--kubeconfig", env.WriteKubeconfig(env.t, controlplane.Admin))
	command.Env = []string{"HOME=" + env.t.TempDir()}
	if output, err := command.CombinedOutput(); err != nil {
		env.t.Fatalf("helm upgrade in %s: %v\n%s", namespace, err, output)
	}
}

func TestWorkloadsOnRealControlPlane(t *testing.T) {
	controlplane.FindProgram(t, "helm")
	plane := controlplane.Start(t, controlplane.Options{Users: []string{kubernetesUser}})
	cloud := emulator.New(emulator.Options{Time: emulator.SystemTime})
	t.Cleanup(cloud.Close)
	expectNoError(t, cloud.AddClusters(emulator.NewCluster(attachedCluster).WithAutopilot()))
	plane.Attach(t, cloud, attachedCluster, kubernetesUser)
	d := must(sandbox.Deploy(t.Context(), cloud, sandbox.DeployOptions{}))(t)
	expectNoError(t, d.SetConfig(workloadConfig))
	controlPlaneEnv{plane, t, d}.grantRights("default")

	// Each test continues with the objects of the previous one.
	for _, test := range []struct {
		name string
		run  func(controlPlaneEnv)
	}{
		{"default rights", controlPlaneEnv.testDefaultRights},
		{"namespace", controlPlaneEnv.testNamespace},
		{"cluster", controlPlaneEnv.testCluster},
		{"optional rights", controlPlaneEnv.testOptionalRights},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(controlPlaneEnv{plane, t, d}) })
	}
	for _, record := range must(d.ListRecords())(t) {
		if record.Outcome == audit.Failed || record.Outcome == audit.Unknown {
			t.Errorf("%s of %s has the outcome %s: %s", record.Action, record.Resource, record.Outcome, record.Error)
		}
	}
}

func (env controlPlaneEnv) testDefaultRights() {
	web := kubernetes.NewDeployment("default", "web", 0)
	client := controlplane.NewClient(env.t, env.NewConfig(kubernetesUser))
	_, listErr := client.GetResource(kubernetes.Secret, "").List(env.t.Context(), metav1.ListOptions{})
	env.Add(env.t, web)
	for action, err := range map[string]error{"list Secrets": listErr, "change a Deployment": client.Apply(env.t.Context(), kubernetes.DefaultManager, web.WithLabel("a", "b"))} {
		if err == nil || !strings.Contains(err.Error(), "forbidden") {
			env.t.Errorf("an attempt to %s with the default rights gave the error %v, expected forbidden", action, err)
		}
	}
}

func (env controlPlaneEnv) testNamespace() {
	preview, other := kubernetes.NewDeployment("preview", "web", 2), kubernetes.NewDeployment("other", "web", 2)
	env.Add(env.t, preview, other)
	env.WaitUntilReady(env.t, preview, other)
	env.runTransition("preview", state.Asleep)
	env.expectReplicas(0, preview)
	env.expectReplicas(2, other)
	env.runTransition("preview", state.Awake)
	env.expectReplicas(2, preview, other)
}

func (env controlPlaneEnv) testCluster() {
	t := env.t
	web, applied, autoscaled := kubernetes.NewDeployment("shop", "web", 2), kubernetes.NewDeployment("shop", "applied", 2), kubernetes.NewDeployment("shop", "autoscaled", 1).WithoutReplicas()
	queue, claimDeleter := kubernetes.NewStatefulSet("shop", "queue", 2), kubernetes.NewStatefulSet("shop", "claim-deleter", 2).WithClaimDeletion()
	newChart := func(namespace string) kubernetes.Object { return kubernetes.NewDeployment(namespace, "chart", 0) }
	env.Add(t, web, applied, autoscaled, queue, claimDeleter, kubernetes.NewHPA(autoscaled, 2, 5), kubernetes.NewDisruptionBudget(web, 2))
	chartReplicas := map[string]int{"upgraded-asleep": 2, "upgraded-awake": 2, "without-replicas": 0}
	for namespace, replicas := range chartReplicas {
		env.upgradeChart(namespace, replicas)
	}
	env.WaitUntil(t, "the HPA has scaled to its minimum", func() bool { return env.Get(t, autoscaled.Ref()).GetReadyReplicas() == 2 })
	env.WaitUntilReady(t, web, applied, queue, claimDeleter, newChart("upgraded-asleep"), newChart("upgraded-awake"), newChart("without-replicas"))
	claimUIDs := env.listClaimUIDs()

	env.runTransition("", state.Asleep)
	expectNoError(t, env.Apply(t.Context(), kubernetes.DefaultManager, applied.WithReplicas(1)))
	expectNoError(t, env.Apply(t.Context(), kubernetes.DefaultManager, autoscaled.WithLabel("version", "2")))
	env.upgradeChart("upgraded-asleep", 3)
	env.upgradeChart("without-replicas", 0)
	env.expectReplicas(0, web, autoscaled, queue, newChart("upgraded-awake"), newChart("without-replicas"))
	env.expectReplicas(2, claimDeleter)

	env.runTransition("", state.Awake)
	env.expectReplicas(1, applied, newChart("without-replicas"))
	env.expectReplicas(2, web, autoscaled, queue, claimDeleter, newChart("upgraded-awake"))
	env.expectReplicas(3, newChart("upgraded-asleep"))
	if current := env.listClaimUIDs(); len(claimUIDs) != 4 || !slices.Equal(current, claimUIDs) {
		t.Errorf("the volume claims are %q, expected the four from before the sleep, %q", current, claimUIDs)
	}
	// A different count would conflict if curfew owned the field.
	expectNoError(t, env.Apply(t.Context(), kubernetes.DefaultManager, web.WithReplicas(3)))
	env.upgradeChart("upgraded-awake", 3)
	env.Add(t, kubernetes.NewHPA(autoscaled, 3, 5))
	env.WaitUntil(t, "the HPA has resumed", func() bool { return env.Get(t, autoscaled.Ref()).GetReplicas() == 3 })
}

func (env controlPlaneEnv) testOptionalRights() {
	t := env.t
	env.runTransition("preview", state.Awake) // it slept with its cluster, and would otherwise wake at the next tick
	cronJob := kubernetes.NewCronJob("preview", "export", "0 0 29 2 *").With(false, "spec", "suspend")
	fluxManaged := kubernetes.NewDeployment("preview", "flux-managed", 1).WithFlux()
	env.Add(t, cronJob, fluxManaged)
	env.grantRights("cronjobs,flux")
	env.WaitUntilReady(t, fluxManaged)
	for _, phase := range []state.Phase{state.Asleep, state.Awake} {
		env.runTransition("preview", phase)
		isSuspended, annotation := env.Get(t, cronJob.Ref()).IsSuspended(), env.Get(t, fluxManaged.Ref()).GetAnnotation("kustomize.toolkit.fluxcd.io/reconcile")
		if isAsleep := phase == state.Asleep; isSuspended != isAsleep || (annotation == "disabled") != isAsleep {
			t.Errorf("while %s, suspend is %t and Flux's annotation is %q", phase, isSuspended, annotation)
		}
	}
	if env.Get(t, cronJob.Ref()).GetString("status", "lastScheduleTime") == "" {
		t.Error("the wake has not moved the CronJob's lastScheduleTime")
	}
	expectNoError(t, env.Apply(t.Context(), kubernetes.DefaultManager, cronJob.With(true, "spec", "suspend")))
}
