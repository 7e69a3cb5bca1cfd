package controlplane_test

import (
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"example.com/curfew/internal/emulator/kubernetes"
)

func (env *testEnv) waitForCondition(o kubernetes.Object, conditionType, status string) kubernetes.Object {
	env.Helper()
	var condition kubernetes.Object
	env.admin.WaitUntil(env, fmt.Sprintf("%s has %s=%s", o.Ref(), conditionType, status), func() bool {
		condition = env.get(o).GetCondition(conditionType)
		return condition["status"] == status
	})
	return condition
}

func (env *testEnv) waitForNames(kind kubernetes.Kind, expected ...string) {
	env.Helper()
	env.admin.WaitUntil(env, fmt.Sprintf("the %s are %q", kind.Resource(), expected), func() bool { return slices.Equal(env.listNames(kind), expected) })
}

func (env *testEnv) waitForStatusCount(o kubernetes.Object, field string, expected int) {
	env.Helper()
	env.admin.WaitUntil(env, fmt.Sprintf("status.%s of %s is %d", field, o.Ref(), expected), func() bool { return env.get(o).GetInt("status", field) == expected })
}

func testReadiness(env *testEnv) {
	web := env.addDeployment(2)
	owner := env.admin.List(env, kubernetes.Pod, env.namespace)[0].GetList("metadata", "ownerReferences")[0]
	env.expectEqual("owner of a pod", []any{owner["kind"], owner["controller"]}, []any{"ReplicaSet", true})
	env.scale(web, 0)
	env.waitForNames(kubernetes.Pod)
	env.admin.WaitUntilReady(env, web)
	env.waitForCondition(web, "Available", "True")
	env.expectEqual("readyReplicas at 0", env.get(web).Get("status", "readyReplicas"), nil)

	env.setPodFailure(web.Ref(), kubernetes.ImagePullBackOff)
	env.scale(web, 1)
	env.admin.WaitUntil(env, "the pod reports its failure", func() bool {
		return slices.ContainsFunc(env.admin.List(env, kubernetes.Pod, env.namespace), func(pod kubernetes.Object) bool {
			containers := pod.GetList("status", "containerStatuses")
			return len(containers) > 0 && containers[0].GetString("state", "waiting", "reason") == "ImagePullBackOff"
		})
	})
	env.waitForCondition(web, "Available", "False")
	o := env.get(web)
	env.expectEqual("Ready replicas and Progressing", []any{o.GetReadyReplicas(), o.GetCondition("Progressing")["status"]}, []any{0, "True"})
	env.setPodFailure(web.Ref(), kubernetes.NoFailure)
	env.admin.WaitUntilReady(env, web)
}

func testClaimRetention(env *testEnv) {
	retained, deleted := kubernetes.NewStatefulSet(env.namespace, "retained", 2), kubernetes.NewStatefulSet(env.namespace, "deleted", 2).WithClaimDeletion()
	env.admin.Add(env, retained, deleted)
	env.admin.WaitUntilReady(env, retained, deleted)
	env.expectEqual("claims", env.listNames(kubernetes.VolumeClaim), []string{"data-deleted-0", "data-deleted-1", "data-retained-0", "data-retained-1"})
	env.expectEqual("default policy", env.get(retained).GetString("spec", "persistentVolumeClaimRetentionPolicy", "whenScaled"), "Retain")
	env.scale(retained, 0)
	env.scale(deleted, 0)
	env.waitForNames(kubernetes.Pod)
	env.waitForNames(kubernetes.VolumeClaim, "data-retained-0", "data-retained-1")
	env.scale(retained, 2)
	env.waitForNames(kubernetes.Pod, "retained-0", "retained-1")
}

func testScaleIgnoresDisruptionBudget(env *testEnv) {
	web := env.addDeployment(2)
	budget := kubernetes.NewDisruptionBudget(web, 2)
	env.admin.Add(env, budget)
	env.waitForStatusCount(budget, "currentHealthy", 2)
	status := env.get(budget).GetObject("status")
	env.expectEqual("status", []any{status["desiredHealthy"], status["expectedPods"], status["disruptionsAllowed"]}, []any{2.0, 2.0, 0.0})
	env.scale(web, 0)
	env.waitForNames(kubernetes.Pod)
	env.waitForStatusCount(budget, "currentHealthy", 0)
}

func testHPAPausesAtZero(env *testEnv) {
	web := env.addDeployment(0)
	hpa := kubernetes.NewHPA(web, 3, 5)
	env.admin.Add(env, hpa)
	env.expectEqual("reason", env.waitForCondition(hpa, "ScalingActive", "False")["reason"], "ScalingDisabled")
	env.expectEqual("replicas", env.get(web).GetReplicas(), 0)
	env.scale(web, 1)
	env.waitForStatusCount(web, "readyReplicas", 3)
}

func testJobSuspensionAndCompletion(env *testEnv) {
	long := kubernetes.NewJob(env.namespace, "long").WithRunDuration(time.Hour)
	env.admin.Add(env, long)
	env.waitForStatusCount(long, "ready", 1)
	env.expectEqual("active pods", env.get(long).GetInt("status", "active"), 1)
	env.mustPatch(long, types.MergePatchType, `{"spec":{"suspend":true}}`)
	env.waitForCondition(long, "Suspended", "True")
	env.waitForNames(kubernetes.Pod)

	short := kubernetes.NewJob(env.namespace, "short").WithRunDuration(time.Second)
	env.admin.Add(env, short)
	env.waitForCondition(short, "Complete", "True")
	status := env.get(short).GetObject("status")
	env.expectEqual("succeeded and active pods", []any{status["succeeded"], status["active"]}, []any{1.0, nil})
}

func testCronJobResume(env *testEnv) {
	// The latest scheduled time is about half a year ago, and the next one half a year ahead.
	schedule := fmt.Sprintf("0 0 1 %d *", (time.Now().Month()+5)%12+1)
	addSuspended := func(name string, lastScheduleTime time.Time, deadlineSeconds any) kubernetes.Object {
		cronJob := kubernetes.NewCronJob(env.namespace, name, schedule).WithRunDuration(time.Hour).With(deadlineSeconds, "spec", "startingDeadlineSeconds")
		env.admin.Add(env, cronJob.With(true, "spec", "suspend"))
		env.mustPatch(cronJob, types.MergePatchType, fmt.Sprintf(`{"status":{"lastScheduleTime":%q}}`, lastScheduleTime.UTC().Format(time.RFC3339)), "status")
		return cronJob
	}
	fiveYearsAgo := time.Now().AddDate(-5, 0, 0)
	missed := addSuspended("missed", fiveYearsAgo, nil)
	env.admin.Add(env, addSuspended("moved", time.Now(), nil), addSuspended("deadline", fiveYearsAgo, 60))
	env.admin.Add(env, missed)
	env.admin.WaitUntil(env, "a Job runs", func() bool {
		return slices.ContainsFunc(env.admin.List(env, kubernetes.Job, env.namespace), func(job kubernetes.Object) bool { return job.GetInt("status", "ready") == 1 })
	})

	env.mustPatch(missed, types.MergePatchType, `{"spec":{"suspend":true}}`)
	env.admin.Sleep(time.Second)
	jobs := env.admin.List(env, kubernetes.Job, env.namespace)
	env.expectEqual("Jobs", len(jobs), 1)
	env.expectEqual("owner", jobs[0].GetList("metadata", "ownerReferences")[0]["name"], "missed")
	env.expectEqual("active pods after the CronJob is suspended", jobs[0].GetInt("status", "active"), 1)
	env.expectEqual("active Jobs", len(env.get(missed).GetList("status", "active")), 1)
}

// newWebhook returns a fail-closed webhook that covers only the test's namespace.
func (env *testEnv) newWebhook(backend kubernetes.Object, resources ...string) kubernetes.Object {
	configuration := kubernetes.NewWebhook(kubernetes.ValidatingWebhook, env.namespace, kubernetes.Webhook{Backend: backend, Resources: resources})
	webhook := configuration.GetList("webhooks")[0].With(env.namespace, "namespaceSelector", "matchLabels", "kubernetes.io/metadata.name")
	// A namespace selector does not exclude cluster-scoped objects.
	rule := webhook.GetList("rules")[0].With("Namespaced", "scope")
	return configuration.With([]any{webhook.With([]any{rule}, "rules")}, "webhooks")
}

// waitForDryRun waits until a dry run of a patch of o has the given result, because webhook changes apply
// asynchronously. It returns the error.
func (env *testEnv) waitForDryRun(o kubernetes.Object, isRejected bool, subresource ...string) (err error) {
	env.Helper()
	env.admin.WaitUntil(env, fmt.Sprintf("rejected=%t for %s %s", isRejected, o.Ref(), subresource), func() bool {
		_, err = env.admin.Patch(env.Context(), o.Ref(), types.MergePatchType, `{"spec":{"replicas":1}}`, metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}}, subresource...)
		return (err != nil) == isRejected
	})
	return err
}

func testWebhookBlocksItsOwnPods(env *testEnv) {
	backend := env.addDeployment(0)
	probe := kubernetes.NewStatefulSet(env.namespace, "probe", 0)
	env.admin.Add(env, kubernetes.NewService(backend), probe)
	webhook := env.newWebhook(backend, "pods", "statefulsets")
	env.admin.Add(env, webhook)
	_ = env.waitForDryRun(probe, true)

	env.scale(backend, 1)
	condition := env.waitForCondition(backend, "ReplicaFailure", "True")
	env.expectEqual("reason", condition["reason"], "FailedCreate")
	env.expectEqual("the message names the webhook", strings.Contains(condition.GetString("message"), `failed calling webhook "webhook-pods.example.com"`), true)
	env.expectEqual("pods", env.listNames(kubernetes.Pod), []string(nil))
	expectNoError(env.T, env.admin.GetResource(kubernetes.ValidatingWebhook, "").Delete(env.Context(), webhook.Ref().Name, metav1.DeleteOptions{}))
	env.admin.WaitUntilReady(env, backend)
}

func testWebhookOnScale(env *testEnv) {
	backend := env.addDeployment(0)
	env.admin.Add(env, kubernetes.NewService(backend))
	for _, c := range []struct {
		resource                  string
		coversObject, coversScale bool
	}{{"deployments", true, false}, {"deployments/scale", false, true}, {"*", true, false}, {"*/*", true, true}} {
		env.admin.Add(env, env.newWebhook(backend, c.resource))
		_ = env.waitForDryRun(backend, c.coversObject)
		if err := env.waitForDryRun(backend, c.coversScale, "scale"); c.coversScale {
			env.expectReason(err, metav1.StatusReasonInternalError, "failed calling webhook")
		}
	}
}
