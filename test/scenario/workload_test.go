package scenario

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/emulator/kubernetes"
	"example.com/curfew/shared/alert"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/state"
)

var (
	webDeployment    = kubernetes.NewDeployment("shop", "web", 3)
	queueStatefulSet = kubernetes.NewStatefulSet("shop", "queue", 3)
	exportCronJob    = kubernetes.NewCronJob("shop", "export", "*/5 * * * *")
	policyBackend    = kubernetes.NewDeployment("policy", "admission", 2)
)

func TestAutopilotClusterSleepsAndWakesOnSchedule(t *testing.T) {
	t.Parallel()
	objects := []kubernetes.Object{webDeployment.WithRequests("250m", "1Gi"), queueStatefulSet}
	runWorkloadScenario(t, workloadOptions{targetKeys: "workloads: true, schedule: berlin", objects: objects}, func(env workloadEnv) {
		env.deliverAllTicks.Store(false)
		env.advanceUntil("Mon 20:05")
		env.expectPhase(dev, state.Asleep)
		env.expectReplicas(0, webDeployment, queueStatefulSet)
		env.expectNoError(env.SetConfig("version: 1\ntargets: []\n"))
		env.advanceUntil("Tue 07:00")
		env.expectPhase(dev, state.Awake)
		env.expectReplicas(3, webDeployment, queueStatefulSet)
		env.expectEachWriteRecordedOnce()
		env.expectWorkloadDifferences(nil)
		expectedUsage := map[string]audit.Usage{
			"web": {Region: "europe-west3", MilliCPU: 750, MemoryMiB: 3072}, "queue": {Region: "europe-west3", MilliCPU: 1500, MemoryMiB: 6144},
		}
		for _, record := range env.listRecords(audit.Scale, audit.Succeeded) {
			if record.Usage != expectedUsage[record.Resource] {
				env.Errorf("the record of %s has the usage %+v, expected %+v", record.Resource, record.Usage, expectedUsage[record.Resource])
			}
		}
	})
}

func TestWorkloadsThatMustNotBeScaledAreSkipped(t *testing.T) {
	t.Parallel()
	claimDeleter := kubernetes.NewStatefulSet("shop", "claim-deleter", 3).WithClaimDeletion()
	autoscaled := kubernetes.NewStatefulSet("shop", "autoscaled", 3).WithClaimDeletion()
	running := []kubernetes.Object{
		claimDeleter, autoscaled,
		kubernetes.NewDeployment("shop", "owned", 3).WithController(kubernetes.PostgresCluster, "operator"),
		kubernetes.NewDeployment("shop", "annotated", 3).WithAnnotation("curfew/exclude", "true"),
		kubernetes.NewDeployment("kept", "web", 3), kubernetes.NewDeployment("istio-system", "web", 3), kubernetes.NewDeployment("kube-system", "dns", 3),
	}
	stopped := kubernetes.NewDeployment("shop", "stopped", 0)
	objects := slices.Concat([]kubernetes.Object{kubernetes.NewNamespace("kept").WithAnnotation("curfew/exclude", "true"), stopped, kubernetes.NewScaledObject(autoscaled, 3)}, running)
	runWorkloadScenario(t, workloadOptions{targetKeys: `workloads: {exclude_namespaces: ["istio-*"]}`, objects: objects}, func(env workloadEnv) {
		env.runSleep()
		env.runWake()
		env.expectWriteOrder()
		env.expectReplicas(3, running...)
		env.expectWorkloadDifferences(map[string]string{
			"claim-deleter": "would delete its volume claims", "autoscaled": "would delete its volume claims",
			"owned": "controlled by Cluster operator", "annotated": "curfew/exclude", "stopped": "already 0",
		})
	})
}

func TestSleepAwaitsRunningJobsUpToJobTimeout(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		runDuration time.Duration
		differences map[string]string
	}{
		"Job ends":        {5 * time.Minute, nil},
		"timeout expires": {time.Hour, map[string]string{"": "stopped waiting after 6m: 1 Job running"}},
	} {
		t.Run(name, func(t *testing.T) {
			objects := []kubernetes.Object{webDeployment, exportCronJob, kubernetes.NewJob("shop", "migration").WithRunDuration(test.runDuration)}
			runWorkloadScenario(t, workloadOptions{targetKeys: "workloads: {job_timeout: 6m}", objects: objects}, func(env workloadEnv) {
				env.requestSleep()
				time.Sleep(4 * time.Minute)
				env.expectCondition(state.Sleeping, "shop/migration")
				env.expectWriteOrder("export")
				time.Sleep(4 * time.Minute)
				env.expectPhase(dev, state.Asleep)
				env.expectWriteOrder("export", "web")
				env.expectWorkloadDifferences(test.differences)
			})
		})
	}
}

func TestCronJobResumesWithoutMissedRunOrFieldManager(t *testing.T) {
	t.Parallel()
	cronJob := kubernetes.NewCronJob("shop", "export", "10 * * * *")
	runWorkloadScenario(t, workloadOptions{objects: []kubernetes.Object{cronJob}}, func(env workloadEnv) {
		env.runSleep()
		env.advanceUntil("Mon 12:12")
		env.runWake()
		time.Sleep(time.Minute)
		current := env.Get(cronJob.Ref())
		if jobs := env.List(kubernetes.Job, "shop"); len(jobs) > 0 || current.IsSuspended() || len(current.ListManagers("spec", "suspend")) > 0 {
			env.Errorf("%d Jobs were created; suspend is %t with the managers %q", len(jobs), current.IsSuspended(), current.ListManagers("spec", "suspend"))
		}
	})
}

func TestWebhookBackendSleepsLastAndIsReadyBeforeOthersWake(t *testing.T) {
	t.Parallel()
	objects := append(newWebhookObjects(policyBackend, "*/*", "policy"), webDeployment)
	runWorkloadScenario(t, workloadOptions{objects: objects}, func(env workloadEnv) {
		env.runSleep()
		env.runWake()
		env.expectWriteOrder("web", "admission", "admission", "web")
		env.expectReplicas(3, webDeployment)
		for _, write := range env.Cloud.GetHistory().Writes {
			if write.Service() == "kubernetes" && write.Error != "" {
				env.Errorf("%s was rejected: %s", write.Resource, write.Error)
			}
		}
	})
}

func TestBackendThatWouldBlockItsOwnRestartKeepsRunning(t *testing.T) {
	t.Parallel()
	otherBackend := kubernetes.NewDeployment("mesh", "injector", 2)
	for name, test := range map[string]struct {
		options    workloadOptions
		keepsNodes bool
	}{
		"pods on Standard":   {workloadOptions{isStandard: true, objects: newWebhookObjects(policyBackend, "pods")}, true},
		"pods on Autopilot":  {workloadOptions{objects: newWebhookObjects(policyBackend, "pods")}, false},
		"scale on Autopilot": {workloadOptions{objects: newWebhookObjects(policyBackend, "deployments/scale")}, false},
		"excluded namespace": {workloadOptions{isStandard: true, targetKeys: "workloads: {exclude_namespaces: [policy]}", objects: newWebhookObjects(policyBackend, "pods")}, true},
		"two backends that block each other": {
			workloadOptions{isStandard: true, objects: slices.Concat(newWebhookObjects(policyBackend, "pods", "policy"), newWebhookObjects(otherBackend, "pods", "mesh"))}, true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			test.options.objects = append([]kubernetes.Object{webDeployment}, test.options.objects...)
			runWorkloadScenario(t, test.options, func(env workloadEnv) {
				env.requestSleep()
				time.Sleep(2 * time.Minute)
				env.expectReplicas(0, webDeployment)
				env.expectReplicas(2, policyBackend)
				if test.keepsNodes {
					env.expectCondition(state.Sleeping, "the node pools keep running", "admission.example.com", "namespaceSelector")
					env.expectNoChangesDuring(func() { time.Sleep(5 * time.Minute) })
					env.expectNodeCounts(dev, "main", 3)
				} else {
					env.expectPhase(dev, state.Asleep)
				}
				env.runWake()
				env.expectReplicas(3, webDeployment)
			})
		})
	}
}

func TestWakeNamesWorkloadThatDoesNotBecomeReady(t *testing.T) {
	t.Parallel()
	broken := kubernetes.NewDeployment("shop", "broken", 1)
	runWorkloadScenario(t, workloadOptions{objects: []kubernetes.Object{webDeployment, queueStatefulSet}}, func(env workloadEnv) {
		env.expectNoError(env.SetPodFailure(broken.Ref(), kubernetes.CrashLoopBackOff))
		env.expectNoError(env.Apply(owner, broken))
		env.runSleep()
		env.expectNoError(env.SetPodFailure(webDeployment.Ref(), kubernetes.ImagePullBackOff))
		env.requestWake()
		time.Sleep(20 * time.Minute)
		const reason = "Deployment shop/web: not ready: 0 of 3 pods Ready: ImagePullBackOff"
		env.expectCondition(state.Waking, "2 of 3 workloads ready", reason)
		env.expectCommand("status dev", 1, reason)
		env.expectAlerts(alert.LateWake, reason)
		env.expectReplicas(3, queueStatefulSet)

		env.expectNoError(env.SetPodFailure(webDeployment.Ref(), kubernetes.NoFailure))
		env.waitForPhase(dev, state.Awake)
	})
}

func TestExternalChangesToWorkloadsAreKept(t *testing.T) {
	t.Parallel()
	newDeployment := func(name string) kubernetes.Object { return kubernetes.NewDeployment("shop", name, 3) }
	scaled, declared, recreated, deleted := newDeployment("scaled"), newDeployment("declared"), newDeployment("recreated"), newDeployment("deleted")
	argo, configSync, redeployed := newDeployment("argo").WithArgoCD(), newDeployment("config-sync").WithConfigSync(), newDeployment("redeployed").WithoutReplicas()
	runWorkloadScenario(t, workloadOptions{objects: []kubernetes.Object{scaled, declared, recreated, deleted, argo, configSync, redeployed}}, func(env workloadEnv) {
		env.runSleep()
		env.expectNoError(env.Scale(owner, scaled.Ref(), 1))
		env.expectNoError(env.Apply(owner, declared.WithReplicas(0)))
		env.expectNoError(env.Recreate(owner, recreated.WithReplicas(0)))
		env.expectNoError(env.Delete(owner, deleted.Ref()))
		env.expectNoError(env.Apply(kubernetes.DefaultManager, redeployed.WithLabel("version", "2")))
		env.runWake()
		env.expectReplicas(0, declared, recreated)
		env.expectReplicas(1, scaled, redeployed)
		env.expectReplicas(3, argo, configSync)
		env.expectWorkloadDifferences(map[string]string{
			"scaled": "modified externally from 0 to 1", "declared": owner + " has declared the value 0", "recreated": "recreated", "deleted": "deleted",
			"argo": "RespectIgnoreDifferences=true", "config-sync": "client.lifecycle.config.k8s.io/mutation: ignore",
		})
		if writeCount := len(env.listObjectWrites()); writeCount != 8 {
			env.Errorf("%d writes, expected one for each of the 7 Deployments, and one restore", writeCount)
		}
	})
}

func TestOtherControllersSleepOnlyWithOptionalRights(t *testing.T) {
	t.Parallel()
	worker, fluxManaged := kubernetes.NewDeployment("shop", "worker", 3), kubernetes.NewDeployment("shop", "flux-managed", 3).WithFlux()
	database, rollout := kubernetes.NewPostgresCluster("shop", "orders", 2), kubernetes.NewRollout("shop", "canary", 3)
	scaler := kubernetes.NewScaledObject(worker, 3)
	objects := []kubernetes.Object{webDeployment, exportCronJob, worker, scaler, fluxManaged, database, rollout}
	runWorkloadScenario(t, workloadOptions{objects: objects}, func(env workloadEnv) {
		env.removeOptionalRights()
		env.runSleep()
		time.Sleep(2 * time.Minute)
		env.expectReplicas(0, webDeployment)
		env.expectReplicas(3, worker, fluxManaged, rollout)
		env.runWake()
		env.expectWorkloadDifferences(map[string]string{"": "curfew rbac", "worker": "modified externally", "flux-managed": "curfew rbac"})

		env.applyRBACManifest()
		env.runSleep()
		time.Sleep(2 * time.Minute)
		if podCount := env.CountRunningPods("shop"); podCount > 0 || !env.Get(exportCronJob.Ref()).IsSuspended() {
			env.Errorf("%d pods run during the sleep, expected none and a suspended CronJob", podCount)
		}
		env.runWake()
		env.expectReplicas(3, webDeployment, worker, fluxManaged, rollout)
		if readyCount := env.Get(database.Ref()).GetInt("status", "readyInstances"); readyCount != 2 {
			env.Errorf("%d database instances are Ready after the wake, expected 2", readyCount)
		}
		for object, annotation := range map[kubernetes.Ref]string{
			scaler.Ref(): "autoscaling.keda.sh/paused-replicas", database.Ref(): "cnpg.io/hibernation", fluxManaged.Ref(): "kustomize.toolkit.fluxcd.io/reconcile",
		} {
			if value := env.Get(object).GetAnnotation(annotation); value != "" {
				env.Errorf("%s keeps the annotation %s: %s", object, annotation, value)
			}
		}
		env.expectEachWriteRecordedOnce()
	})
}

func TestDisruptionBudgetDoesNotDelaySleepOfNodePools(t *testing.T) {
	t.Parallel()
	objects := []kubernetes.Object{webDeployment, kubernetes.NewDisruptionBudget(webDeployment, 3)}
	for targetKeys, expectedNodeCount := range map[string]int{"workloads: true": 0, "workloads: false": 3} {
		runWorkloadScenario(t, workloadOptions{isStandard: true, targetKeys: targetKeys, objects: objects}, func(env workloadEnv) {
			env.requestSleep()
			time.Sleep(5 * time.Minute)
			env.expectNodeCounts(dev, "main", expectedNodeCount)
		})
	}
}

func TestUnreachableKubernetesAPIBlocksSleepButNotWakeOfNodes(t *testing.T) {
	t.Parallel()
	runWorkloadScenario(t, workloadOptions{isStandard: true, objects: []kubernetes.Object{webDeployment}}, func(env workloadEnv) {
		env.expectNoError(env.Cloud.SetAccess(dev, emulator.Access{PublicIP: true, AuthorizedNetworks: true}))
		env.requestSleep()
		time.Sleep(5 * time.Minute)
		env.expectNodeCounts(dev, "main", 3)
		env.expectCondition(state.Sleeping, "--enable-dns-access")

		env.expectNoError(env.Cloud.SetAccess(dev, emulator.Access{DNS: true}))
		env.waitForPhase(dev, state.Asleep)
		env.expectNoError(env.Cloud.SetKubernetesUnreachable(dev, true))
		env.requestWake()
		time.Sleep(5 * time.Minute)
		env.expectNodeCounts(dev, "main", 3)
		env.expectPhase(dev, state.Waking)

		env.expectNoError(env.Cloud.SetKubernetesUnreachable(dev, false))
		env.waitForPhase(dev, state.Awake)
		env.expectReplicas(3, webDeployment)
	})
}

func TestFailedListBlocksSleepButNotWakeOfOtherKinds(t *testing.T) {
	t.Parallel()
	failList := func(method string) func(emulator.Call) emulator.Fault {
		return func(call emulator.Call) emulator.Fault {
			if call.Method == method {
				return emulator.Fault{Kind: emulator.FaultError}
			}
			return emulator.Fault{}
		}
	}
	runWorkloadScenario(t, workloadOptions{objects: []kubernetes.Object{webDeployment, queueStatefulSet}}, func(env workloadEnv) {
		env.Cloud.SetFaultInjector(failList("kubernetes.validatingwebhookconfigurations.list"))
		env.requestSleep()
		time.Sleep(time.Minute)
		env.expectCondition(state.Sleeping, "cannot list validatingwebhookconfigurations")
		env.expectWriteOrder()

		env.Cloud.SetFaultInjector(nil)
		env.waitForPhase(dev, state.Asleep)
		env.Cloud.SetFaultInjector(failList("kubernetes.statefulsets.list"))
		env.requestWake()
		time.Sleep(time.Minute)
		env.expectCondition(state.Waking, "cannot list statefulsets")
		env.expectReplicas(3, webDeployment)

		env.Cloud.SetFaultInjector(nil)
		env.waitForPhase(dev, state.Awake)
		env.expectReplicas(3, queueStatefulSet)
	})
}

func TestWakeReadinessCheckDetectsMissingScalePermission(t *testing.T) {
	t.Parallel()
	runWorkloadScenario(t, workloadOptions{objects: []kubernetes.Object{webDeployment}}, func(env workloadEnv) {
		env.runSleep()
		env.Cloud.SetAuthorizer(func(_, permission, _ string) bool { return permission != "container.deployments.updateScale" })
		time.Sleep(65 * time.Minute)
		env.expectAlerts(alert.WakeCheckFailed, "deployments/scale")
		env.expectReplicas(0, webDeployment)
	})
}

func TestIdleTickListsOnlyNamespaces(t *testing.T) {
	t.Parallel()
	countCalls := func(env workloadEnv) (count int) {
		for key, callCount := range env.Cloud.GetCallCounts() {
			if strings.HasPrefix(key.Method, "kubernetes.") {
				count += callCount
			}
		}
		return count
	}
	const tickCount = 2 * 5 // two functions, for five minutes
	for targetKeys, maxCallCount := range map[string]int{"workloads: true": 0, "namespaces: [{names: [shop]}]": tickCount} {
		runWorkloadScenario(t, workloadOptions{targetKeys: targetKeys, objects: []kubernetes.Object{webDeployment}}, func(env workloadEnv) {
			for _, reachPhase := range []func(){func() {}, env.runSleep} {
				reachPhase()
				time.Sleep(time.Minute)
				before := countCalls(env)
				time.Sleep(5 * time.Minute)
				if callCount := countCalls(env) - before; callCount > maxCallCount {
					env.Errorf("with %s, %d idle ticks made %d Kubernetes calls, expected at most %d", targetKeys, tickCount, callCount, maxCallCount)
				}
			}
		})
	}
}

func TestNamespaceSleepLeavesWebhookBackendAndOtherNamespacesRunning(t *testing.T) {
	t.Parallel()
	backend, other := kubernetes.NewDeployment("shop", "admission", 3), kubernetes.NewDeployment("search", "indexer", 3)
	objects := append(newWebhookObjects(backend, "pods", "shop"), webDeployment, other)
	runWorkloadScenario(t, workloadOptions{targetKeys: "namespaces: [{names: [shop]}]", objects: objects}, func(env workloadEnv) {
		env.publishMessage(deployment.ScaleDown, `{"cluster":"dev","namespace":"shop"}`)
		env.waitForPhase(dev+"/shop", state.Asleep)
		env.expectReplicas(0, webDeployment)
		env.expectReplicas(3, backend, other)
		env.expectWorkloadDifferences(map[string]string{"admission": "serves the webhook admission.example.com"})
	})
}

func TestPlanWarnsBeforeFirstSleepOfWorkloads(t *testing.T) {
	t.Parallel()
	kept := kubernetes.NewDeployment("monitoring", "prometheus", 1)
	objects := append(newWebhookObjects(policyBackend, "pods", "policy"),
		webDeployment.WithArgoCD(), kubernetes.NewDisruptionBudget(webDeployment, 3), queueStatefulSet.WithClaimDeletion(),
		kept, kubernetes.NewDisruptionBudget(kept, 1), kubernetes.NewCronJob("monitoring", "probe", "0 0 * * *"),
		kubernetes.NewJob("shop", "migration").WithRunDuration(time.Hour), kubernetes.NewPod("shop", "debug"), kubernetes.NewZonalVolume("shop", "data", "europe-west3-c"))
	runWorkloadScenario(t, workloadOptions{isStandard: true, targetKeys: "schedule: berlin, workloads: {exclude_namespaces: [monitoring]}", objects: objects}, func(env workloadEnv) {
		env.expectCommand("plan dev", 0, "would delete its volume claims", "It manages: Deployment shop/web", "by an hour: monitoring/prometheus\n", "Forbid: monitoring/probe",
			"shop/migration", "node is removed: shop/debug", "shop/data (europe-west3-c)", "cover pods in kube-system", "rejected during a sleep: Deployment policy/admission")
		env.expectWriteOrder()
	})
}

func TestGitOpsControllerThatAppliesLiveReplicaCountDoesNotPreventWake(t *testing.T) {
	t.Parallel()
	managed := webDeployment.WithArgoCD()
	runWorkloadScenario(t, workloadOptions{objects: []kubernetes.Object{managed}}, func(env workloadEnv) {
		env.expectNoError(env.DisableSelfHeal(managed.Ref()))
		env.runSleep()
		env.expectNoError(env.Apply(kubernetes.ArgoCD, managed.WithReplicas(0)))
		env.runWake()
		env.expectReplicas(3, managed)
	})
}

func TestRecordsOfLargeSleepLeaveStateObjectAndAreStoredOnce(t *testing.T) {
	t.Parallel()
	var objects []kubernetes.Object
	for i := range 210 { // more than one batch
		objects = append(objects, kubernetes.NewDeployment("shop", fmt.Sprint("web-", i), 1))
	}
	runWorkloadScenario(t, workloadOptions{objects: objects}, func(env workloadEnv) {
		env.requestSleep()
		time.Sleep(8 * time.Second)
		if s := env.readState(dev); s.Phase != state.Sleeping || !s.Outbox.HasOverflow() || len(s.Outbox.Records) > 200 {
			env.Errorf("the cluster is %s with %d records in its state, expected a sleep with overflow objects", s.Phase, len(s.Outbox.Records))
		}
		env.waitForPhase(dev, state.Asleep)
		env.expectEachWriteRecordedOnce()
	})
}

func TestClusterKeepsWebhookBackendUntilItsNamespacesSleep(t *testing.T) {
	t.Parallel()
	objects := append(newWebhookObjects(policyBackend, "*/*", "policy"), webDeployment, kubernetes.NewJob("shop", "migration").WithRunDuration(3*time.Minute))
	runWorkloadScenario(t, workloadOptions{targetKeys: "namespaces: [{names: [shop]}]", objects: objects}, func(env workloadEnv) {
		env.runSleep()
		env.runWake()
		env.waitForPhase(dev+"/shop", state.Awake)
		env.expectWriteOrder("web", "admission", "admission", "web")
	})
}

func TestSleepCompletesOnlyAfterPodsHaveTerminated(t *testing.T) {
	t.Parallel()
	runWorkloadScenario(t, workloadOptions{objects: []kubernetes.Object{webDeployment}}, func(env workloadEnv) {
		env.requestSleep()
		time.Sleep(8 * time.Second)
		env.expectCondition(state.Sleeping, "shop/web: stopping: its pods are terminating")
		env.waitForPhase(dev, state.Asleep)
	})
}
