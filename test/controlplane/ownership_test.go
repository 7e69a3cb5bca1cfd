package controlplane_test

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"example.com/curfew/internal/emulator/kubernetes"
)

// formatApplyPatch returns a manifest with the name of o, the given type and spec.
func formatApplyPatch(o kubernetes.Object, apiVersion, kind, spec string) string {
	return fmt.Sprintf(`{"apiVersion":%q,"kind":%q,"metadata":{"name":%q}%s}`, apiVersion, kind, o.Ref().Name, spec)
}

func expectScaleToZeroLeavesNoManager(env *testEnv, workload kubernetes.Object) {
	env.admin.Add(env, workload)
	env.expectManagers(workload, "replicas", kubernetes.DefaultManager)
	env.scale(workload, 0)
	env.expectManagers(workload, "replicas")
	env.scale(workload, 3)
	env.expectManagers(workload, "replicas")
	expectNoError(env.T, env.apply(workload.WithReplicas(2)))
	env.expectEqual("replicas", env.get(workload).GetReplicas(), 2)
}

func testScaleToZeroLeavesNoManager(env *testEnv) {
	expectScaleToZeroLeavesNoManager(env, kubernetes.NewDeployment(env.namespace, "web", 3))
	expectScaleToZeroLeavesNoManager(env, kubernetes.NewStatefulSet(env.namespace, "db", 3))
}

func testCustomResourceScale(env *testEnv) {
	expectScaleToZeroLeavesNoManager(env, kubernetes.NewRollout(env.namespace, "api", 3))
}

func testPartialScaleTakesOwnership(env *testEnv) {
	web := env.addDeployment(3)
	env.scale(web, 1)
	env.scale(web, 3)
	env.expectManagers(web, "replicas", scaler)
	env.expectReason(env.apply(web.WithReplicas(2)), metav1.StatusReasonConflict, ".spec.replicas")
	expectNoError(env.T, env.apply(web))
}

func testApplyOnScaleTakesOwnership(env *testEnv) {
	web := env.addDeployment(1)
	env.scale(web, 0)
	env.mustPatch(web, types.ApplyYAMLPatchType, formatApplyPatch(web, "autoscaling/v1", "Scale", `,"spec":{"replicas":1}`), "scale")
	env.expectReason(env.apply(web.WithReplicas(2)), metav1.StatusReasonConflict, ".spec.replicas")
	env.mustPatch(web, types.ApplyYAMLPatchType, formatApplyPatch(web, "autoscaling/v1", "Scale", ""), "scale")
	env.expectEqual("replicas after the field is released", env.get(web).GetReplicas(), 0)
}

func testApplyAtZero(env *testEnv) {
	web := env.addDeployment(2)
	env.scale(web, 0)
	expectNoError(env.T, env.apply(web.WithoutReplicas()))
	env.expectEqual("replicas after an apply without them", env.get(web).GetReplicas(), 0)
	expectNoError(env.T, env.apply(web.WithReplicas(0)))
	env.expectManagers(web, "replicas", kubernetes.DefaultManager)
	expectNoError(env.T, env.apply(web))
	env.expectEqual("replicas after an apply with them", env.get(web).GetReplicas(), 2)
}

const yearly = "0 0 1 1 *"

func testSuspendByApplyLeavesNoManager(env *testEnv) {
	export := kubernetes.NewCronJob(env.namespace, "export", yearly).With(false, "spec", "suspend")
	env.admin.Add(env, export)
	env.mustPatch(export, types.ApplyYAMLPatchType, formatApplyPatch(export, "batch/v1", "CronJob", `,"spec":{"suspend":true}`))
	env.expectManagers(export, "suspend", scaler)
	env.expectReason(env.apply(export), metav1.StatusReasonConflict, ".spec.suspend")
	env.mustPatch(export, types.ApplyYAMLPatchType, formatApplyPatch(export, "batch/v1", "CronJob", ""))
	env.expectEqual("suspend", env.get(export).Get("spec", "suspend"), false)
	env.expectManagers(export, "suspend")
	expectNoError(env.T, env.apply(export.With(true, "spec", "suspend")))

	// An apply creates a missing object, which fails here because the manifest is incomplete.
	missing := kubernetes.NewCronJob(env.namespace, "missing", yearly)
	env.expectReason(env.patch(missing, types.ApplyYAMLPatchType, formatApplyPatch(missing, "batch/v1", "CronJob", `,"spec":{"suspend":true}`)), metav1.StatusReasonInvalid, "spec.schedule")
}

func testSuspendByMergePatchTakesOwnership(env *testEnv) {
	export := kubernetes.NewCronJob(env.namespace, "export", yearly)
	env.admin.Add(env, export)
	env.mustPatch(export, types.MergePatchType, `{"spec":{"suspend":true}}`)
	env.mustPatch(export, types.MergePatchType, `{"spec":{"suspend":null}}`)
	env.expectEqual("suspend", env.get(export).Get("spec", "suspend"), false)
	env.expectManagers(export, "suspend", scaler)
	env.expectReason(env.apply(export.With(true, "spec", "suspend")), metav1.StatusReasonConflict, ".spec.suspend")
}
