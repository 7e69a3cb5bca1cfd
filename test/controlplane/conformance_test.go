package controlplane_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/emulator/kubernetes"
	"example.com/curfew/test/controlplane"
)

const (
	clusterName    = "local-dev/us-central1/local"
	restrictedUser = "restricted@example.com"
	scaler         = "scaler" // a field manager
)

// testEnv is one namespace on one of the two API servers.
type testEnv struct {
	*testing.T
	admin, restricted *controlplane.Client
	setPodFailure     func(kubernetes.Ref, kubernetes.PodFailure)
	namespace         string
}

// conformanceTests holds the behaviors that the emulator must share with a real control plane. Each name is
// also the test's namespace.
var conformanceTests = map[string]func(*testEnv){
	"list-pages":            testListIsPaged,
	"list-selectors":        testListSelectors,
	"errors":                testErrorReasons,
	"kinds":                 testKindsAreListable,
	"scale-preconditions":   testScalePreconditions,
	"scale-json-patch":      testScaleJSONPatch,
	"scale-only":            testScaleDropsOtherFields,
	"rbac":                  testRBAC,
	"annotations":           testAnnotationPatch,
	"owners-zero":           testScaleToZeroLeavesNoManager,
	"owners-partial":        testPartialScaleTakesOwnership,
	"owners-scale-apply":    testApplyOnScaleTakesOwnership,
	"owners-apply-at-zero":  testApplyAtZero,
	"suspend-apply":         testSuspendByApplyLeavesNoManager,
	"suspend-merge":         testSuspendByMergePatchTakesOwnership,
	"readiness":             testReadiness,
	"claims":                testClaimRetention,
	"budget":                testScaleIgnoresDisruptionBudget,
	"hpa":                   testHPAPausesAtZero,
	"jobs":                  testJobSuspensionAndCompletion,
	"cronjob-resume":        testCronJobResume,
	"webhook-pods":          testWebhookBlocksItsOwnPods,
	"webhook-scale":         testWebhookOnScale,
	"custom-resource-scale": testCustomResourceScale,
}

func newCloud(t *testing.T, mode emulator.TimeMode) *emulator.Emulator {
	cloud := emulator.New(emulator.Options{Time: mode})
	t.Cleanup(cloud.Close)
	expectNoError(t, cloud.AddClusters(emulator.NewCluster(clusterName).WithAutopilot()))
	return cloud
}

func newEmulatorClient(t *testing.T, cloud *emulator.Emulator, user string) *controlplane.Client {
	client := controlplane.NewClient(t, &rest.Config{Host: emulator.GetEndpoint(user) + "/kubernetes/" + clusterName, Transport: cloud, QPS: -1})
	client.Sleep = cloud.Advance
	return client
}

func TestEmulatorConforms(t *testing.T) {
	for name, test := range conformanceTests {
		t.Run(name, func(t *testing.T) {
			cloud := newCloud(t, emulator.ManualTime)
			cloud.SetAuthorizer(func(caller, permission, _ string) bool {
				return caller == controlplane.Admin || permission == "container.clusters.get"
			})
			cluster := cloud.GetKubernetes(clusterName)
			expectNoError(t, cluster.InstallKinds(kubernetes.Rollout))
			admin := newEmulatorClient(t, cloud, controlplane.Admin)
			admin.Sleep = func(d time.Duration) { cloud.Advance(10 * d) } // Emulated pods take 30 s to start.
			test(&testEnv{t, admin, newEmulatorClient(t, cloud, restrictedUser), func(ref kubernetes.Ref, failure kubernetes.PodFailure) {
				expectNoError(t, cluster.SetPodFailure(ref, failure))
			}, name})
		})
	}
}

func TestRealControlPlaneConforms(t *testing.T) {
	plane := controlplane.Start(t, controlplane.Options{Users: []string{restrictedUser}})
	plane.InstallKinds(t, kubernetes.Rollout)
	// The restricted user calls through the emulator, as curfew does with an attached cluster.
	cloud := newCloud(t, emulator.SystemTime)
	plane.Attach(t, cloud, clusterName, restrictedUser)
	for name, test := range conformanceTests {
		t.Run(name, func(t *testing.T) {
			test(&testEnv{t, plane.Client, newEmulatorClient(t, cloud, "anyone"), plane.SetPodFailure, name})
		})
	}
}

func expectNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (env *testEnv) expectEqual(label string, actual, expected any) {
	env.Helper()
	if diff := cmp.Diff(expected, actual); diff != "" {
		env.Errorf("%s differs (-expected +actual):\n%s", label, diff)
	}
}

// expectReason checks that err has the given reason and contains text.
func (env *testEnv) expectReason(err error, reason metav1.StatusReason, text string) {
	env.Helper()
	if err == nil || apierrors.ReasonForError(err) != reason || !strings.Contains(err.Error(), text) {
		env.Errorf("got error %v with reason %q, expected reason %q and text %q", err, apierrors.ReasonForError(err), reason, text)
	}
}

func (env *testEnv) expectManagers(o kubernetes.Object, field string, expected ...string) {
	env.Helper()
	env.expectEqual("managers of spec."+field, env.get(o).ListManagers("spec", field), expected)
}

func (env *testEnv) get(o kubernetes.Object) kubernetes.Object { return env.admin.Get(env, o.Ref()) }

func (env *testEnv) scale(o kubernetes.Object, replicas int) {
	env.Helper()
	env.admin.Scale(env, scaler, o.Ref(), replicas)
}

// apply applies o as the manager that created it.
func (env *testEnv) apply(o kubernetes.Object) error {
	return env.admin.Apply(env.Context(), kubernetes.DefaultManager, o)
}

// patch patches o as scaler.
func (env *testEnv) patch(o kubernetes.Object, patchType types.PatchType, patch string, subresource ...string) error {
	options := metav1.PatchOptions{FieldManager: scaler}
	if patchType == types.ApplyYAMLPatchType {
		options.Force = new(true)
	}
	_, err := env.admin.Patch(env.Context(), o.Ref(), patchType, patch, options, subresource...)
	return err
}

func (env *testEnv) mustPatch(o kubernetes.Object, patchType types.PatchType, patch string, subresource ...string) {
	env.Helper()
	expectNoError(env.T, env.patch(o, patchType, patch, subresource...))
}

// addDeployment creates the Deployment web, and waits until it is Ready and therefore stops changing.
func (env *testEnv) addDeployment(replicas int) kubernetes.Object {
	env.Helper()
	web := kubernetes.NewDeployment(env.namespace, "web", replicas)
	env.admin.Add(env, web)
	env.admin.WaitUntilReady(env, web)
	return web
}

func (env *testEnv) listNames(kind kubernetes.Kind) []string {
	var names []string
	for _, o := range env.admin.List(env, kind, env.namespace) {
		names = append(names, o.Ref().Name)
	}
	return names
}

func getError[T any](_ T, err error) error { return err }
