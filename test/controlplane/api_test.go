package controlplane_test

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"example.com/curfew/internal/emulator/kubernetes"
)

func listItemNames(list *unstructured.UnstructuredList) (names []string) {
	for _, item := range list.Items {
		names = append(names, item.GetName())
	}
	return names
}

func testListIsPaged(env *testEnv) {
	for _, name := range []string{"e", "b", "a", "d", "c"} {
		env.admin.Add(env, kubernetes.NewDeployment(env.namespace, name, 0))
	}
	env.admin.Add(env, kubernetes.NewDeployment(env.namespace+"-other", "other", 0))
	var pages [][]string
	for options := (metav1.ListOptions{Limit: 2}); len(pages) == 0 || options.Continue != ""; {
		list, err := env.admin.GetResource(kubernetes.Deployment, env.namespace).List(env.Context(), options)
		expectNoError(env.T, err)
		pages, options.Continue = append(pages, listItemNames(list)), list.GetContinue()
	}
	env.expectEqual("pages", pages, [][]string{{"a", "b"}, {"c", "d"}, {"e"}})
}

func testListSelectors(env *testEnv) {
	env.admin.Add(env, kubernetes.NewDeployment(env.namespace, "api", 0).WithLabel("tier", "backend"), kubernetes.NewDeployment(env.namespace, "web", 0))
	for labelSelector, expected := range map[string][]string{"": {"api", "web"}, "tier=backend": {"api"}, "!tier": {"web"}, "tier in (cache)": nil} {
		options := metav1.ListOptions{LabelSelector: labelSelector, FieldSelector: "metadata.namespace=" + env.namespace}
		list, err := env.admin.GetResource(kubernetes.Deployment, "").List(env.Context(), options)
		expectNoError(env.T, err)
		env.expectEqual("items with selector "+labelSelector, listItemNames(list), expected)
	}
	_, err := env.admin.GetResource(kubernetes.Deployment, "").List(env.Context(), metav1.ListOptions{FieldSelector: "spec.replicas=0"})
	env.expectReason(err, metav1.StatusReasonBadRequest, "")
	env.expectEqual("name label", env.get(kubernetes.NewNamespace(env.namespace)).GetString("metadata", "labels", "kubernetes.io/metadata.name"), env.namespace)
}

func testErrorReasons(env *testEnv) {
	web, missing := env.addDeployment(0), kubernetes.NewDeployment(env.namespace, "missing", 0)
	deployments := env.admin.GetResource(kubernetes.Deployment, env.namespace)
	env.expectReason(env.patch(missing, types.MergePatchType, "{}", "scale"), metav1.StatusReasonNotFound, `deployments.apps "missing" not found`)
	env.expectReason(getError(env.admin.GetResource(kubernetes.ScaledObject, "").List(env.Context(), metav1.ListOptions{})), metav1.StatusReasonNotFound, "")
	env.expectReason(getError(deployments.Create(env.Context(), &unstructured.Unstructured{Object: web}, metav1.CreateOptions{})), metav1.StatusReasonAlreadyExists, "")
	env.expectReason(env.apply(kubernetes.NewDeployment("missing", "web", 0)), metav1.StatusReasonNotFound, `namespaces "missing" not found`)
	env.expectReason(env.patch(web, types.MergePatchType, `{"spec":{"replicas":-1}}`, "scale"), metav1.StatusReasonInvalid, "spec.replicas")
	env.expectReason(env.patch(web, types.MergePatchType, `{"spec":`), metav1.StatusReasonBadRequest, "")

	uid := env.get(web).GetUID()
	env.expectReason(deployments.Delete(env.Context(), "web", *metav1.NewPreconditionDeleteOptions("other")), metav1.StatusReasonConflict, "")
	expectNoError(env.T, deployments.Delete(env.Context(), "web", *metav1.NewPreconditionDeleteOptions(uid)))
	env.expectReason(env.apply(web.With(uid, "metadata", "uid")), metav1.StatusReasonConflict, "uid mismatch")
	expectNoError(env.T, env.apply(web))
	env.expectEqual("a recreated object keeps its UID", env.get(web).GetUID() == uid, false)
}

func testKindsAreListable(env *testEnv) {
	web := kubernetes.NewDeployment(env.namespace, "web", 0).WithRequests("250m", "1Gi")
	ignored := kubernetes.Webhook{Backend: web, Resources: []string{"secrets"}, IgnoresFailure: true, ExcludedNamespaces: []string{"kube-system"}}
	manifests := []kubernetes.Object{
		web, kubernetes.NewService(web), kubernetes.NewPod(env.namespace, "debug"), kubernetes.NewZonalVolume(env.namespace, "data", "us-central1-a"),
		kubernetes.NewWebhook(kubernetes.MutatingWebhook, env.namespace, ignored), kubernetes.NewWebhook(kubernetes.ValidatingWebhook, env.namespace, ignored),
	}
	env.admin.Add(env, manifests...)
	for _, manifest := range manifests {
		ref := manifest.Ref()
		list, err := env.admin.GetResource(ref.Kind, ref.Namespace).List(env.Context(), metav1.ListOptions{FieldSelector: "metadata.name=" + ref.Name})
		expectNoError(env.T, err)
		env.expectEqual(ref.Kind.Resource(), listItemNames(list), []string{ref.Name})
	}
}

func formatScalePatch(uid, resourceVersion string, replicas int) string {
	return fmt.Sprintf(`{"metadata":{"uid":%q,"resourceVersion":%q},"spec":{"replicas":%d}}`, uid, resourceVersion, replicas)
}

func testScalePreconditions(env *testEnv) {
	web := kubernetes.NewDeployment(env.namespace, "web", 2)
	env.admin.Add(env, web)
	created, err := env.admin.Patch(env.Context(), web.Ref(), types.MergePatchType, `{"spec":{"replicas":3}}`, metav1.PatchOptions{}, "scale")
	expectNoError(env.T, err)
	env.admin.WaitUntilReady(env, web)
	uid, version := created.GetUID(), env.get(web).GetString("metadata", "resourceVersion")

	// Only status updates have followed the first version.
	env.expectReason(env.patch(web, types.MergePatchType, formatScalePatch(uid, created.GetString("metadata", "resourceVersion"), 0), "scale"), metav1.StatusReasonConflict, "")
	env.expectReason(env.patch(web, types.MergePatchType, formatScalePatch("other", version, 0), "scale"), metav1.StatusReasonConflict, "")
	scale, err := env.admin.Patch(env.Context(), web.Ref(), types.MergePatchType, formatScalePatch(uid, version, 1), metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}}, "scale")
	expectNoError(env.T, err)
	env.expectEqual("replicas of the dry run and the object", []int{scale.GetReplicas(), env.get(web).GetReplicas()}, []int{1, 3})

	env.mustPatch(web, types.MergePatchType, formatScalePatch(uid, version, 0), "scale")
	env.expectEqual("replicas", env.get(web).Get("spec", "replicas"), 0.0)
	env.expectEqual("generation", env.get(web).GetInt("metadata", "generation"), 3)
}

func testScaleJSONPatch(env *testEnv) {
	web := env.addDeployment(0)
	const setReplicas = `{"op":"add","path":"/spec/replicas","value":2}`
	env.expectReason(env.patch(web, types.JSONPatchType, `[{"op":"test","path":"/spec/replicas","value":0},`+setReplicas+`]`, "scale"), metav1.StatusReasonInvalid, "")
	env.expectReason(env.patch(web, types.JSONPatchType, `[{"op":"test","path":"/metadata/uid","value":"other"},`+setReplicas+`]`, "scale"), metav1.StatusReasonInvalid, "")
	env.mustPatch(web, types.JSONPatchType, `[{"op":"test","path":"/spec","value":{}},`+setReplicas+`]`, "scale")
	env.expectEqual("replicas", env.get(web).GetReplicas(), 2)
}

func testScaleDropsOtherFields(env *testEnv) {
	web := env.addDeployment(0)
	env.mustPatch(web, types.MergePatchType, `{"metadata":{"annotations":{"saved":"3"}},"spec":{"replicas":1,"template":{"spec":{"hostname":"changed"}}}}`, "scale")
	o := env.get(web)
	env.expectEqual("fields", []any{o.GetReplicas(), o.GetAnnotation("saved"), o.GetString("spec", "template", "spec", "hostname")}, []any{1, "", ""})
}

func testRBAC(env *testEnv) {
	web := env.addDeployment(1)
	list := func(kind kubernetes.Kind) error {
		return getError(env.restricted.GetResource(kind, "").List(env.Context(), metav1.ListOptions{}))
	}
	env.expectReason(list(kubernetes.Deployment), metav1.StatusReasonForbidden, `cannot list resource "deployments" in API group "apps" at the cluster scope`)
	env.admin.Add(env, kubernetes.NewGrant(env.namespace, []string{restrictedUser},
		kubernetes.Rule{APIGroups: []string{"apps"}, Resources: []string{"deployments"}, Verbs: []string{"list"}},
		kubernetes.Rule{APIGroups: []string{"apps"}, Resources: []string{"deployments/scale"}, Verbs: []string{"patch"}})...)
	env.admin.WaitUntil(env, "the grant applies", func() bool { return list(kubernetes.Deployment) == nil })

	env.restricted.Scale(env, scaler, web.Ref(), 0)
	env.expectEqual("replicas", env.get(web).GetReplicas(), 0)
	env.expectReason(getError(env.restricted.Patch(env.Context(), web.Ref(), types.MergePatchType, "{}", metav1.PatchOptions{})), metav1.StatusReasonForbidden, "")
	env.expectReason(list(kubernetes.Secret), metav1.StatusReasonForbidden, "")
	// Authorization precedes routing, so a kind that is not installed is forbidden too.
	env.expectReason(list(kubernetes.ScaledObject), metav1.StatusReasonForbidden, "")
}

func testAnnotationPatch(env *testEnv) {
	web := env.addDeployment(0)
	env.expectReason(env.patch(web, types.MergePatchType, `{"metadata":{"resourceVersion":"1","annotations":{"paused":"true"}}}`), metav1.StatusReasonConflict, "")
	env.expectReason(env.patch(web, types.MergePatchType, `{"metadata":{"uid":"other","annotations":{"paused":"true"}}}`), metav1.StatusReasonInvalid, "metadata.uid")
	env.mustPatch(web, types.MergePatchType, `{"metadata":{"annotations":{"paused":"true"}}}`)
	expectNoError(env.T, env.apply(web))
	o := env.get(web)
	env.expectEqual("annotation after an apply without it", o.GetAnnotation("paused"), "true")
	env.expectEqual("managers", o.ListManagers("metadata", "annotations", "paused"), []string{scaler})
	env.expectEqual("generation", o.GetInt("metadata", "generation"), 2)
	env.mustPatch(web, types.MergePatchType, `{"metadata":{"annotations":{"paused":null}}}`)
	o = env.get(web)
	env.expectEqual("removed annotation and its managers", []any{o.GetAnnotation("paused"), o.ListManagers("metadata", "annotations", "paused")}, []any{"", []string(nil)})
}
