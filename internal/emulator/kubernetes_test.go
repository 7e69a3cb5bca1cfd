package emulator_test

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/emulator/kubernetes"
)

const (
	kubernetesPath = "/kubernetes/pay/europe-west3-a/dev"
	webScalePath   = "/apis/apps/v1/namespaces/shop/deployments/web/scale"
	user           = "dev@example.com"
)

var web = kubernetes.NewDeployment("shop", "web", 2)

// runWithKubernetes runs test on a Standard cluster with one node and the given objects.
func runWithKubernetes(t *testing.T, objects []kubernetes.Object, test func(*testEnv, kubernetes.Cluster)) {
	t.Helper()
	runWithFakeTime(t, emulator.Behavior{}, func(env *testEnv) {
		cluster := env.GetKubernetes(dev)
		env.expectNoError(cluster.Add(objects...))
		test(env, cluster)
	}, newDevCluster(emulator.NewPool("main", 1)))
}

// callKubernetes returns the response's status and body. The status is 0 if the connection is aborted.
func (env *testEnv) callKubernetes(method, path, body string) (int, string) {
	request := must(http.NewRequest(method, emulator.GetEndpoint("scaler")+kubernetesPath+path, strings.NewReader(body)))
	request.Header.Set("Content-Type", "application/merge-patch+json")
	response, err := env.NewClient().Do(request)
	if err != nil {
		return 0, ""
	}
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body)))
}

func (env *testEnv) scaleWeb(replicas string) int {
	status, _ := env.callKubernetes(http.MethodPatch, webScalePath, `{"spec":{"replicas":`+replicas+`}}`)
	return status
}

func (env *testEnv) resizeMainPool(nodeCount int) {
	env.expectNoError(env.NewActor(user).Resize(dev, "main", nodeCount))
}

func TestPodsRunOnlyWhileTheClusterHasNodes(t *testing.T) {
	barePod := kubernetes.NewPod("shop", "debug")
	migration := kubernetes.NewJob("shop", "migration").WithRunDuration(time.Hour).With(0, "spec", "backoffLimit")
	runWithKubernetes(t, []kubernetes.Object{web, barePod, migration}, func(env *testEnv, cluster kubernetes.Cluster) {
		env.expectEqual("running pods", cluster.CountRunningPods(""), 4)
		env.resizeMainPool(0)
		advanceTime(3 * time.Minute)
		env.expectEqual("running pods without nodes", cluster.CountRunningPods(""), 0)
		env.expectEqual("pod condition", cluster.List(kubernetes.Pod, "shop")[0].GetCondition("PodScheduled")["reason"], "Unschedulable")
		env.expectEqual("Job condition", cluster.Get(migration.Ref()).GetCondition("Failed")["reason"], "BackoffLimitExceeded")

		env.resizeMainPool(1)
		advanceTime(2*time.Minute + 29*time.Second)
		env.expectEqual("Ready replicas before the start time", cluster.Get(web.Ref()).GetReadyReplicas(), 0)
		advanceTime(time.Second)
		env.expectEqual("Ready replicas", cluster.Get(web.Ref()).GetReadyReplicas(), 2)
		env.expectEqual("bare pod", cluster.Get(barePod.Ref()), kubernetes.Object(nil))
	})
}

func TestPodStaysPendingWithoutANodeInTheZoneOfItsVolume(t *testing.T) {
	database := kubernetes.NewStatefulSet("shop", "db", 2)
	objects := []kubernetes.Object{database, kubernetes.NewZonalVolume("shop", "data-db-0", "europe-west3-a"), kubernetes.NewZonalVolume("shop", "data-db-1", "europe-west3-b")}
	runWithKubernetes(t, objects, func(env *testEnv, cluster kubernetes.Cluster) {
		pods := cluster.List(kubernetes.Pod, "shop")
		env.expectEqual("phases", []string{pods[0].GetString("status", "phase"), pods[1].GetString("status", "phase")}, []string{"Running", "Pending"})
	})
}

func TestDisruptionBudgetDelaysADrainUntilItsPodsAreGone(t *testing.T) {
	for name, c := range map[string]struct {
		minAvailable          int
		scaleDownAt, expected time.Duration
	}{
		"no eviction allowed":      {2, 2 * time.Hour, time.Hour},
		"last pod cannot move":     {1, 2 * time.Hour, time.Hour},
		"no pod required":          {0, 2 * time.Hour, 2 * time.Minute},
		"scaled down first":        {2, 0, 2 * time.Minute},
		"scaled down in the drain": {2, 10 * time.Minute, 10*time.Minute + 30*time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			runWithKubernetes(t, []kubernetes.Object{web, kubernetes.NewDisruptionBudget(web, c.minAvailable)}, func(env *testEnv, cluster kubernetes.Cluster) {
				env.resizeMainPool(0)
				advanceTime(c.scaleDownAt)
				env.expectNoError(cluster.Scale(user, web.Ref(), 0))
				advanceTime(time.Hour)
				operation := env.GetHistory().Operations[0]
				env.expectEqual("drain duration", operation.End.Sub(operation.Start), c.expected)
			})
		})
	}
}

func TestCronJobQueuesJobsWithoutNodes(t *testing.T) {
	allow := kubernetes.NewCronJob("allow", "export", "*/5 * * * *")
	forbid := kubernetes.NewCronJob("forbid", "export", "*/5 * * * *").With("Forbid", "spec", "concurrencyPolicy")
	runWithKubernetes(t, []kubernetes.Object{allow, forbid}, func(env *testEnv, cluster kubernetes.Cluster) {
		env.resizeMainPool(0)
		advanceTime(time.Hour)
		env.expectEqual("Jobs with Allow", len(cluster.List(kubernetes.Job, "allow")), 12)
		env.expectEqual("Jobs with Forbid", len(cluster.List(kubernetes.Job, "forbid")), 1)
		env.resizeMainPool(1)
		advanceTime(4 * time.Minute)
		env.expectEqual("finished Jobs that are kept", len(cluster.List(kubernetes.Job, "allow")), 3)
	})
}

func TestPodFailureIsReportedUntilItIsCleared(t *testing.T) {
	runWithKubernetes(t, nil, func(env *testEnv, cluster kubernetes.Cluster) {
		env.expectNoError(cluster.SetPodFailure(web.Ref(), kubernetes.ImagePullBackOff))
		env.expectNoError(cluster.Add(web))
		container := cluster.List(kubernetes.Pod, "shop")[0].GetList("status", "containerStatuses")[0]
		env.expectEqual("reason", container.GetString("state", "waiting", "reason"), "ImagePullBackOff")
		env.expectEqual("Ready replicas", cluster.Get(web.Ref()).GetReadyReplicas(), 0)
		env.expectNoError(cluster.SetPodFailure(web.Ref(), kubernetes.NoFailure))
		advanceTime(time.Second)
		env.expectEqual("Ready replicas after the fix", cluster.Get(web.Ref()).GetReadyReplicas(), 2)
	})
}

func TestOtherControllersRevertAScaleToZero(t *testing.T) {
	scaledObject := kubernetes.NewScaledObject(web, 2)
	annotate := func(ref kubernetes.Ref, key, value string) func(kubernetes.Cluster) error {
		return func(cluster kubernetes.Cluster) error {
			return cluster.Edit(user, ref, func(o kubernetes.Object) kubernetes.Object { return o.WithAnnotation(key, value) })
		}
	}
	for controller, c := range map[string]struct {
		objects []kubernetes.Object
		remedy  func(kubernetes.Cluster) error
	}{
		kubernetes.KEDAOperator: {[]kubernetes.Object{web, scaledObject}, annotate(scaledObject.Ref(), "autoscaling.keda.sh/paused-replicas", "0")},
		kubernetes.Flux:         {[]kubernetes.Object{web.WithFlux()}, annotate(web.Ref(), "kustomize.toolkit.fluxcd.io/reconcile", "disabled")},
		kubernetes.ArgoCD:       {[]kubernetes.Object{web.WithArgoCD()}, func(c kubernetes.Cluster) error { return c.Add(web.WithArgoCD().WithoutReplicas()) }},
		kubernetes.ConfigSync: {[]kubernetes.Object{web.WithConfigSync()}, func(c kubernetes.Cluster) error {
			return c.Add(web.WithConfigSync().WithAnnotation("client.lifecycle.config.k8s.io/mutation", "ignore"))
		}},
	} {
		t.Run(controller, func(t *testing.T) {
			runWithKubernetes(t, c.objects, func(env *testEnv, cluster kubernetes.Cluster) {
				env.scaleWeb("0")
				advanceTime(2 * time.Minute)
				changes := cluster.ListChanges()
				last := changes[len(changes)-1]
				env.expectEqual("last change", []any{last.By, last.Before.GetReplicas(), last.After.GetReplicas()}, []any{controller, 0, 2})
				env.expectNoError(c.remedy(cluster))
				env.scaleWeb("0")
				advanceTime(2 * time.Minute)
				env.expectEqual("replicas with the remedy", cluster.Get(web.Ref()).GetReplicas(), 0)
			})
		})
	}
}

func TestCustomResourcesStopAndStartTheirPods(t *testing.T) {
	postgres, rollout := kubernetes.NewPostgresCluster("shop", "db", 2), kubernetes.NewRollout("shop", "api", 3)
	runWithKubernetes(t, []kubernetes.Object{postgres, rollout}, func(env *testEnv, cluster kubernetes.Cluster) {
		env.expectNoError(cluster.Apply(user, postgres.WithAnnotation("cnpg.io/hibernation", "on")))
		env.expectNoError(cluster.Scale(user, rollout.Ref(), 0))
		advanceTime(time.Minute)
		env.expectEqual("running pods", cluster.CountRunningPods("shop"), 0)
		env.expectEqual("hibernation", cluster.Get(postgres.Ref()).GetCondition("cnpg.io/hibernation")["status"], "True")
		env.expectNoError(cluster.Apply(user, postgres))
		env.expectNoError(cluster.Scale(user, rollout.Ref(), 3))
		advanceTime(time.Minute)
		env.expectEqual("Ready instances", cluster.Get(postgres.Ref()).GetInt("status", "readyInstances"), 2)
		env.expectEqual("Ready replicas", cluster.Get(rollout.Ref()).GetReadyReplicas(), 3)
	})
}

func TestKubernetesCallsAreSubjectToFaultInjection(t *testing.T) {
	for name, c := range map[string]struct {
		fault                                  emulator.Fault
		expectedStatus, replicas, lateReplicas int
	}{
		"none":             {emulator.Fault{}, http.StatusOK, 0, 0},
		"error":            {emulator.Fault{Kind: emulator.FaultError, Status: http.StatusTooManyRequests}, http.StatusTooManyRequests, 2, 2},
		"dropped response": {emulator.Fault{Kind: emulator.FaultDropResponse}, 0, 0, 0},
		"applied late":     {emulator.Fault{Kind: emulator.FaultApplyLate, Delay: time.Second}, http.StatusServiceUnavailable, 2, 0},
	} {
		t.Run(name, func(t *testing.T) {
			runWithKubernetes(t, []kubernetes.Object{web}, func(env *testEnv, cluster kubernetes.Cluster) {
				env.SetFaultInjector(func(emulator.Call) emulator.Fault { return c.fault })
				env.expectEqual("status", env.scaleWeb("0"), c.expectedStatus)
				env.expectEqual("replicas", cluster.Get(web.Ref()).GetReplicas(), c.replicas)
				advanceTime(time.Second)
				env.expectEqual("replicas after 1s", cluster.Get(web.Ref()).GetReplicas(), c.lateReplicas)
				env.expectEqual("calls", env.GetCallCounts(), map[emulator.CallKey]int{{"scaler", "kubernetes.deployments/scale.patch"}: 1})
				isRecorded := slices.ContainsFunc(env.GetHistory().Writes, func(w emulator.Write) bool {
					return w.Resource == dev+"/k8s/namespaces/shop/deployments/web" && w.Status == http.StatusOK
				})
				env.expectEqual("write is recorded", isRecorded, c.lateReplicas == 0)
			})
		})
	}
}

func TestKubernetesAllowsWhatIAMOrRBACAllows(t *testing.T) {
	const cronJobPath = "/apis/batch/v1/namespaces/shop/cronjobs/export"
	runWithKubernetes(t, []kubernetes.Object{web, kubernetes.NewCronJob("shop", "export", "@daily")}, func(env *testEnv, cluster kubernetes.Cluster) {
		granted := []string{"container.clusters.get", "container.deployments.updateScale"}
		env.SetAuthorizer(func(_, permission, _ string) bool { return slices.Contains(granted, permission) })
		env.expectEqual("scale", env.scaleWeb("0"), http.StatusOK)
		_, body := env.callKubernetes(http.MethodPatch, cronJobPath, "{}")
		env.expectContains(body, "container.cronJobs.update")
		_, body = env.callKubernetes(http.MethodGet, "/apis/keda.sh/v1alpha1/scaledobjects", "")
		env.expectContains(body, "container.thirdPartyObjects.list")

		env.expectNoError(cluster.Add(kubernetes.NewGrant("optional", []string{"scaler"}, kubernetes.Rule{APIGroups: []string{"batch"}, Resources: []string{"cronjobs"}, Verbs: []string{"patch"}})...))
		status, _ := env.callKubernetes(http.MethodPatch, cronJobPath, "{}")
		env.expectEqual("CronJob patch with RBAC", status, http.StatusOK)

		env.expectNoError(env.SetAccess(dev, emulator.Access{DNS: true}))
		_, body = env.callKubernetes(http.MethodPatch, cronJobPath, "{}")
		env.expectContains(body, "container.clusters.connect")
	})
}

func TestKubernetesIsReachableOnlyThroughAPublicEndpoint(t *testing.T) {
	runWithKubernetes(t, []kubernetes.Object{web}, func(env *testEnv, _ kubernetes.Cluster) {
		for access, expectedStatus := range map[emulator.Access]int{
			{PublicIP: true}: http.StatusOK,
			{DNS: true, PublicIP: true, AuthorizedNetworks: true}: http.StatusOK,
			{PublicIP: true, AuthorizedNetworks: true}:            0,
			{}: 0,
		} {
			env.expectNoError(env.SetAccess(dev, access))
			env.expectEqual("status", env.scaleWeb("1"), expectedStatus)
			_, body := env.sendRequest(http.MethodGet, "/container/v1/"+dev, "")
			env.expectEqual("allowExternalTraffic", strings.Contains(body, `"allowExternalTraffic":true`), access.DNS)
			env.expectContains(body, `"clusterCaCertificate":"LS0t`)
		}
		env.expectNoError(env.SetAccess(dev, emulator.Access{DNS: true}))
		env.expectNoError(env.SetKubernetesUnreachable(dev, true))
		env.expectEqual("status while unreachable", env.scaleWeb("1"), 0)
	})
}

func TestAutopilotRunsPodsWithoutNodesAndProtectsItsNamespaces(t *testing.T) {
	dns := kubernetes.NewDeployment("kube-system", "kube-dns", 1)
	runWithFakeTime(t, emulator.Behavior{}, func(env *testEnv) {
		cluster := env.GetKubernetes(dev)
		env.expectNoError(cluster.Add(dns))
		env.expectEqual("Ready replicas", cluster.Get(dns.Ref()).GetReadyReplicas(), 1)
		_, body := env.callKubernetes(http.MethodPatch, "/apis/apps/v1/namespaces/kube-system/deployments/kube-dns/scale", `{"spec":{"replicas":0}}`)
		env.expectContains(body, "managed-namespaces-limitation")
	}, newDevCluster().WithAutopilot())
}

func TestAttachedKubernetesReceivesCallsAndIsRecorded(t *testing.T) {
	runWithKubernetes(t, nil, func(env *testEnv, _ kubernetes.Cluster) {
		env.expectNoError(env.AttachKubernetes(dev, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.WriteHeader(http.StatusConflict)
			must(io.WriteString(w, r.Method+" "+r.URL.String()+" "+string(must(io.ReadAll(r.Body)))))
		})))
		status, body := env.callKubernetes(http.MethodPatch, webScalePath+"?fieldManager=test", "{}")
		env.expectEqual("response", []any{status, body}, []any{http.StatusConflict, "PATCH " + webScalePath + "?fieldManager=test {}"})
		writes := env.GetHistory().Writes
		env.expectEqual("writes", []int{len(writes), writes[0].Status}, []int{1, http.StatusConflict})
	})
}

func TestDiscoveryListsOnlyInstalledKinds(t *testing.T) {
	runWithKubernetes(t, []kubernetes.Object{kubernetes.NewRollout("shop", "api", 1)}, func(env *testEnv, _ kubernetes.Cluster) {
		for path, expected := range map[string]string{
			"/api/v1": `"name":"pods"`, "/apis": `"name":"argoproj.io"`, "/apis/argoproj.io/v1alpha1": `"name":"rollouts/scale"`, "/apis/keda.sh/v1alpha1": `"code":404`,
		} {
			_, body := env.callKubernetes(http.MethodGet, path, "")
			env.expectContains(body, expected)
		}
	})
}

func TestDeploymentReportsTerminatingPodsUnlessSwitchedOff(t *testing.T) {
	for isOmitted, expected := range map[bool]any{false: 2.0, true: nil} {
		runWithFakeTime(t, emulator.Behavior{OmitsTerminatingReplicas: isOmitted}, func(env *testEnv) {
			cluster := env.GetKubernetes(dev)
			env.expectNoError(cluster.Add(web))
			env.scaleWeb("0")
			advanceTime(5 * time.Second)
			status := cluster.Get(web.Ref()).GetObject("status")
			env.expectEqual("replicas, terminatingReplicas and running pods", []any{status["replicas"], status["terminatingReplicas"], cluster.CountRunningPods("")}, []any{nil, expected, 2})
		}, newDevCluster().WithAutopilot())
	}
}
